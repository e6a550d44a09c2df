//! Follows a path through the events of a scan, and makes items of the values that match.
//!
//! The path runs as a nondeterministic automaton. Each value has a set of steps, as bits: bit `i` says that step `i` is
//! to be applied to its children. So the bit past the last step is a match, and a value with no bits is skipped.
//!
//! ```text
//! path $..a.b     {"x": {"a": {"b": 1}}}
//! steps           {0}   {0}   {0,1} {0,2}    `..` keeps bit 0 at every depth, and bit 2 is a match
//! ```

mod key_prefix;
mod runs;
pub(super) mod search;
mod structurals;
mod unmatched;
mod wrappers;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use smallvec::SmallVec;

use self::key_prefix::KeyPrefix;
use self::unmatched::MissingNames;
pub(crate) use self::wrappers::Wrappers;
use super::exact::tokens::{RECORD_SEPARATOR, skip_whitespace, trim_whitespace};
use super::exact::{Listener, Parser};
use super::path::{Path, Place, Test};
use super::scanner::Rules;
use super::walk::read_key;
use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::Parent;
use crate::simd::ones;
use crate::split::scanner::{Items, Window};

/// After a filter has seen a value whole, it is read again for the matches inside it. That recurses, up to this depth.
const MOST_REREADS: usize = 128;

/// Which values are items.
#[derive(Clone, Debug)]
pub(crate) enum Selection {
    /// The elements of a root array, or else each top-level value.
    Natural,
    TopLevel,
    /// A path's matches or, where it has only names and indexes and ends at an array, that array's elements.
    Path(Arc<Path>),
    /// A path's matches, whatever they are.
    Matches(Arc<Path>),
}

/// A container that the path leads into, or the top level.
#[derive(Clone, Copy)]
struct Frame {
    kind: Parent,
    /// Its own steps or, at the top level, those of each value.
    steps: u64,
    /// Whether each value in it is an item.
    takes_all: bool,
    next_index: u64,
    /// Set if its only step is a name, so that other keys can be skipped quickly.
    key_prefix: Option<KeyPrefix>,
}

/// The value that has begun, if it is an item or may turn out to be one.
#[derive(Clone, Copy)]
struct Candidate {
    /// Where its key starts, or its value if it has no key.
    head: u64,
    value: u64,
    steps: u64,
    /// The filter steps that must be applied to it once it has ended.
    filters: u64,
}

pub(super) struct Selector {
    path: Arc<Path>,
    wrappers: Wrappers,
    rules: Rules,
    /// Whether an array that matches stands for its elements.
    unpacks: bool,
    is_natural: bool,
    deepest_level: usize,
    /// The bit that means a match.
    matched: u64,
    /// The bits of the steps that are filters.
    filters: u64,
    /// The bit of a value that the leading names and indexes of the path lead to.
    after_leading: u64,
    has_found_path: bool,
    missing: MissingNames,
    frame: Frame,
    outer: SmallVec<[Frame; 4]>,
    /// The `steps` and `takes_all` of the next frame, if the value that has begun opens one.
    entering: Option<(u64, bool)>,
    /// Caches the key prefix of the last frame, by its steps.
    last_key_prefix: (u64, Option<KeyPrefix>),
    /// The number of open containers that the path does not lead into.
    ignored: usize,
    candidate: Option<Candidate>,
    /// Whether the last value in this container was an item.
    in_run: bool,
    rereads: usize,
}

impl Selector {
    #[inline(always)]
    pub fn new(selection: Selection, wrappers: Wrappers, rules: Rules) -> Self {
        static ROOT: LazyLock<Arc<Path>> = LazyLock::new(Arc::default);
        let is_natural = matches!(selection, Selection::Natural);
        let (path, unpacks) = match selection {
            Selection::Natural | Selection::TopLevel => (ROOT.clone(), false),
            Selection::Path(path) => (path.clone(), path.is_definite()),
            Selection::Matches(path) => (path, false),
        };
        let steps = &path.steps;
        let descends = steps.iter().any(|step| step.descends);
        Self {
            deepest_level: if descends { usize::MAX } else { steps.len() + usize::from(unpacks) },
            matched: 1 << steps.len(),
            filters: path.steps_where(|step| matches!(step.test, Test::Filter(_))),
            after_leading: 1 << path.leading_steps(),
            has_found_path: path.leading_steps() == 0 || rules.allow_unmatched,
            missing: if rules.allow_unmatched { MissingNames::default() } else { MissingNames::of(&path) },
            frame: Frame { kind: Parent::None, steps: 1, takes_all: false, next_index: 0, key_prefix: None },
            outer: SmallVec::new(),
            entering: None,
            last_key_prefix: (0, None),
            ignored: 0,
            candidate: None,
            in_run: false,
            rereads: 0,
            path,
            wrappers,
            rules,
            unpacks,
            is_natural,
        }
    }

    /// Takes the first byte of the first value, which decides whether the items are the elements of a root array.
    pub fn start(&mut self, first: u8, is_sequence: bool) {
        self.rules.is_sequence = is_sequence;
        if self.is_natural && first == b'[' {
            (self.unpacks, self.deepest_level) = (true, 1);
        }
    }

    pub fn path(&self) -> &Arc<Path> {
        &self.path
    }

    /// Whether [`finish`](Self::finish) may still be an error.
    pub fn may_be_unmatched(&self) -> bool {
        !self.has_found_path || self.missing.steps != 0
    }

    /// Fails if part of the path has matched nothing. The input starts with `head`, and has `len` bytes.
    #[inline]
    pub fn finish(&self, head: &[u8], len: u64) -> Result<()> {
        if !self.has_found_path {
            return Err(unmatched::absent_path(&self.path, head, len));
        }
        self.missing.error(&self.path, head, len).map_or(Ok(()), Err)
    }

    /// Fails where a second top-level value shows that the items are not those which the caller meant.
    fn check_second_value(&self, offset: u64) -> Result<()> {
        if self.is_natural && self.unpacks {
            let hint = message!("to make an item of each top-level value, as in JSON Lines of arrays, set `multiple`");
            return Err(Error::format(offset, "a value follows the root array").with_hint(hint));
        }
        if self.refuses_lines() {
            let problem = format!("the filter of {} looks inside each value, and a second one starts here", self.path);
            let hint = message!(
                "to keep whole lines that meet a condition, convert them with `where`; to look inside each, set `multiple`"
            );
            return Err(Error::format(offset, problem).with_hint(hint));
        }
        Ok(())
    }

    /// On JSON Lines, `$[?@.id == 1]` tests the members of each line, where people expect it to test the lines.
    fn refuses_lines(&self) -> bool {
        self.filters & 1 == 1 && !self.path.steps[0].descends && !self.rules.multiple
    }

    pub fn hold(&self) -> u64 {
        self.candidate.map_or(u64::MAX, |candidate| candidate.head)
    }

    pub fn open_item(&self) -> Option<u64> {
        self.candidate.map(|candidate| self.item_start(candidate))
    }

    /// A batch of members has their keys.
    fn item_start(&self, candidate: Candidate) -> u64 {
        if matches!(self.wrappers, Wrappers::Bare) { candidate.value } else { candidate.head }
    }

    #[inline]
    fn is_other(&self, key_prefix: KeyPrefix, value_or_member: &[u8]) -> bool {
        self.frame.kind == Parent::Array || key_prefix.is_not(value_or_member)
    }

    /// The steps of a value in the open container, before filters add theirs.
    #[inline]
    fn steps_of(&self, place: Place) -> u64 {
        if self.frame.takes_all {
            return self.matched;
        }
        if self.frame.kind == Parent::None {
            return self.frame.steps;
        }
        self.path.steps_of_child(self.frame.steps, place)
    }

    #[inline]
    fn start_run(&mut self, offset: u64, items: &mut Items) -> Result<()> {
        if !self.in_run {
            items.begin_run(&self.wrappers.around(self.frame.kind, self.rules, offset), offset)?;
            self.in_run = true;
        }
        Ok(())
    }

    #[inline]
    pub fn end_run(&mut self, items: &mut Items) {
        if std::mem::take(&mut self.in_run) {
            items.end_run();
        }
    }

    /// Works out what the value or member at `head` is to the path.
    fn classify(&mut self, window: Window, head: usize, items: &mut Items) -> Result<()> {
        let (bytes, offset_of) = (window.bytes, |at: usize| window.base + at as u64);
        self.entering = None;
        // Only unvalidated input can lack these.
        let lacks = |what: &str, at| Error::format(offset_of(at), format!("expected {what}"));
        let (place, value) = match self.frame.kind {
            Parent::Object => read_key(bytes, head)
                .map(|(key, value)| (Place::Key(key), value))
                .ok_or_else(|| lacks("a key and ':'", head))?,
            Parent::None if self.frame.next_index > 0 => {
                self.check_second_value(offset_of(head))?;
                (Place::Index(self.frame.next_index), head)
            }
            _ => (Place::Index(self.frame.next_index), head),
        };
        let first = *bytes
            .get(value)
            .filter(|byte| !matches!(byte, b',' | b']' | b'}'))
            .ok_or_else(|| lacks("a value", value))?;
        self.frame.next_index += 1;
        if self.frame.steps & self.missing.steps != 0
            && let Place::Key(key) = place
        {
            self.missing.note_key(&self.path, self.frame.steps, key);
        }
        let mut steps = self.steps_of(place);
        let mut takes_all = false;
        if self.unpacks && steps == self.matched && !self.frame.takes_all {
            takes_all = first == b'[';
            steps = if first == b'n' { 0 } else { steps };
        }
        self.has_found_path |= steps & self.after_leading != 0;
        let filters = if self.frame.kind == Parent::None { 0 } else { self.frame.steps & self.filters };
        let candidate = Candidate { head: offset_of(head), value: offset_of(value), steps, filters };
        if steps & self.matched != 0 && !takes_all {
            self.start_run(self.item_start(candidate), items)?;
            self.candidate = Some(Candidate { filters: 0, ..candidate });
        } else if filters != 0 {
            self.candidate = Some(candidate);
        } else {
            self.end_run(items);
            if steps != 0 && matches!(first, b'[' | b'{') {
                let ends_in_any = self.path.steps.last().is_some_and(|last| matches!(last.test, Test::Any));
                self.entering = Some((steps, takes_all || (ends_in_any && steps & self.matched >> 1 != 0)));
            }
        }
        Ok(())
    }

    /// Applies the filters to a value that has ended, and returns whether it is an item. If not, pushes the items inside it.
    fn apply_filters(&mut self, window: Window, candidate: Candidate, end: u64, items: &mut Items) -> Result<bool> {
        items.check_size("item", self.item_start(candidate)..end)?;
        let (value, mut steps) = (window.get(candidate.value..end), candidate.steps);
        let unsupported = |problem: String| Error::new(ErrorKind::Unsupported, problem).at(candidate.value);
        for number in ones(candidate.filters) {
            if let Test::Filter(filter) = &self.path.steps[number].test {
                let accepts = filter.accepts(&value);
                let accepts =
                    accepts.map_err(|error| unsupported(format!("this value is unsupported in a filter: {error}")))?;
                steps |= u64::from(accepts) << (number + 1);
            }
        }
        if steps & self.matched != 0 {
            return Ok(true);
        }
        self.end_run(items);
        if steps != 0 && matches!(value, [b'[' | b'{', ..]) {
            if self.rereads == MOST_REREADS {
                return Err(unsupported(format!("filters more than {MOST_REREADS} levels deep are unsupported")));
            }
            self.reread(window, candidate.value..end, steps, items)?;
        }
        Ok(false)
    }

    fn reread(&mut self, window: Window, value: Range<u64>, steps: u64, items: &mut Items) -> Result<()> {
        let mut inner = Self::new(
            Selection::Matches(self.path.clone()),
            self.wrappers.clone(),
            Rules { allow_unmatched: true, ..self.rules },
        );
        (inner.frame.steps, inner.rereads) = (steps, self.rereads + 1);
        std::mem::swap(&mut self.missing, &mut inner.missing);
        let outcome = Parser::new(self.rules, value.start).read(window, value.end, &mut inner, items);
        self.missing = inner.missing;
        outcome
    }
}

impl Listener for Selector {
    #[inline]
    fn deepest_level(&self) -> usize {
        self.deepest_level
    }

    #[inline]
    fn takes_all_values(&self) -> bool {
        self.deepest_level == 0 && self.in_run
    }

    /// A batch may hold record separators only if it starts with one, and no byte order mark: other tools refuse those.
    fn separator(&mut self, first: u8, items: &mut Items) {
        if !(first == RECORD_SEPARATOR && self.rules.is_sequence) {
            self.end_run(items);
        }
    }

    #[inline]
    fn begin(&mut self, window: Window, from: u64, items: &mut Items) -> Result<()> {
        if self.ignored > 0 {
            return Ok(());
        }
        let head = skip_whitespace(window.bytes, (from - window.base) as usize);
        match self.frame.key_prefix.filter(|&key_prefix| self.is_other(key_prefix, &window.bytes[head..])) {
            Some(KeyPrefix { steps_of_others: steps, .. }) => {
                self.end_run(items);
                self.entering = (steps != 0).then_some((steps, false));
                Ok(())
            }
            None => self.classify(window, head, items),
        }
    }

    #[inline]
    fn end(&mut self, window: Window, before: u64, items: &mut Items) -> Result<()> {
        if let Some(candidate) = self.candidate.take_if(|_| self.ignored == 0) {
            let end = window.base + trim_whitespace(window.bytes, (before - window.base) as usize) as u64;
            let item = self.item_start(candidate)..end.max(candidate.value);
            if candidate.filters == 0 || self.apply_filters(window, candidate, item.end, items)? {
                self.start_run(item.start, items)?;
                if self.missing.steps != 0 {
                    self.missing.note_item(&self.path, window.get(candidate.value..item.end));
                }
                items.push(item);
            }
        }
        Ok(())
    }

    #[inline]
    fn open(&mut self, is_object: bool) {
        let Some((steps, takes_all)) = self.entering.take() else {
            self.ignored += 1;
            return;
        };
        if self.last_key_prefix.0 != steps {
            self.last_key_prefix = (steps, KeyPrefix::of(&self.path, steps));
        }
        if is_object {
            self.missing.tried |= steps;
        }
        let kind = if is_object { Parent::Object } else { Parent::Array };
        let frame =
            Frame { kind, steps, takes_all, next_index: 0, key_prefix: self.last_key_prefix.1.filter(|_| !takes_all) };
        self.outer.push(std::mem::replace(&mut self.frame, frame));
    }

    #[inline]
    fn close(&mut self, items: &mut Items) {
        if self.ignored > 0 {
            self.ignored -= 1;
        } else if let Some(frame) = self.outer.pop() {
            (self.frame, self.entering) = (frame, None);
            self.end_run(items);
        }
    }
}
