//! Finds the items of JSON, and validates all of it on the way.
//!
//! Most bytes go through [`outline`], which checks a stretch on bit planes without knowing what came before it, and so
//! can run on any thread. It then fits the stretch's brackets to the open containers, in order, and picks out
//! the commas and brackets that are outside items. Those drive the [`Selector`], which follows the path.
//!
//! [`syntax`] reads a byte at a time and drives the same selector. It bridges the stretches, and takes over any that
//! the fast steps decline, so it alone reports errors of syntax.

use std::ops::Range;
use std::sync::Arc;

use super::arrays;
use super::exact::{Listener, Syntax, tokens};
use super::fast::{Fitted, Outline, boundary, scalar_lines};
use super::path::Path;
use super::select::{Selection, Selector, Verdicts, Wrappers};
use crate::error::{Error, ErrorKind, Result, message};
use crate::simd::Isa;
use crate::split::scanner::{Items, Scanner, Scout, Window};

/// A shorter stretch is read faster than its outline is set up.
const SHORTEST_OUTLINED: u64 = 32;
/// Keeps the offsets in an outline small, whatever the scan is asked for.
const LONGEST_OUTLINED: u64 = 1 << 20;

/// What counts as JSON.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    /// Without it, only quotes and brackets are checked.
    pub validate: bool,
    pub allow_nan: bool,
    pub allow_empty: bool,
    pub max_depth: usize,
}

/// The outline of a stretch that starts and ends just after a value, by a guess.
pub(crate) struct Stretch {
    isa: Isa,
    rules: Rules,
    /// Empty if the outline declined.
    range: Range<u64>,
    outline: Outline,
    /// The depth that a scout expects its stretch to fall to, and the level of the landmarks.
    guess: Option<(i64, usize)>,
    /// For a scout, the path whose filter it applies.
    path: Option<Arc<Path>>,
    verdicts: Verdicts,
    /// For a scout among top-level items. Where it has any, they fill the range, and there is no outline.
    scalars: Option<scalar_lines::Lines>,
}

impl Stretch {
    fn new(isa: Isa, rules: Rules) -> Self {
        Self {
            isa,
            rules,
            range: 0..0,
            outline: Outline::default(),
            guess: None,
            path: None,
            verdicts: Verdicts::default(),
            scalars: None,
        }
    }

    /// Outlines from `start` to a place near `until`.
    fn outline(&mut self, window: Window, start: u64, until: u64) {
        let end = boundary::near(window, start, until).filter(|end| end - start >= SHORTEST_OUTLINED);
        let end = end.filter(|&end| self.outline.make(self.isa, window.get(start..end), self.rules));
        self.range = start..end.unwrap_or(start);
    }
}

impl Scout for Stretch {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        if let Some(range) = self.scalars.as_mut().and_then(|lines| lines.find(window, chunk.clone(), self.rules)) {
            self.range = range;
            return;
        }
        match boundary::first(window, chunk.clone()) {
            Some(start) => self.outline(window, start, chunk.end),
            None => self.range = 0..0,
        }
        if let Some((lowest, level)) = self.guess.filter(|_| !self.range.is_empty()) {
            let landmarks = self.outline.guess(self.isa, lowest, level);
            if let Some(filter) = self.path.as_deref().and_then(Path::last_filter) {
                self.verdicts.judge(filter, window, self.range.start, landmarks);
            }
        }
    }
}

pub(crate) struct JsonScanner {
    stretch: Stretch,
    reader: Reader,
    /// The start of the input, kept while the path has not been found, for the error to list its arrays.
    head: Vec<u8>,
}

/// The part of the scan that has to be in order.
struct Reader {
    syntax: Syntax,
    selector: Selector,
    has_value: bool,
    /// The depth that the last stretch fell to.
    lowest: i64,
}

impl JsonScanner {
    #[inline(always)]
    pub fn new(isa: Isa, rules: Rules, selection: Selection, wrappers: Wrappers) -> Self {
        let selector = Selector::new(selection, wrappers, rules);
        let reader = Reader { syntax: Syntax::new(rules, 0), selector, has_value: false, lowest: 0 };
        Self { stretch: Stretch::new(isa, rules), reader, head: Vec::new() }
    }

    /// Between two top-level values, passes over what comes before `offset`.
    pub fn skip_to(&mut self, offset: u64, items: &mut Items) {
        self.reader.syntax.position = offset;
        self.reader.selector.end_run(items);
    }

    fn scan_to(&mut self, window: Window, end: u64, items: &mut Items) -> Result<()> {
        let Self { stretch, reader, .. } = self;
        let mut until = reader.syntax.position;
        while until < end {
            until = end.min(until + LONGEST_OUTLINED);
            reader.syntax.read_to_rest(window, until, &mut reader.selector, items)?;
            if reader.syntax.is_at_rest() && reader.syntax.position + SHORTEST_OUTLINED <= until {
                stretch.outline(window, reader.syntax.position, until);
                reader.adopt(window, stretch, items)?;
            }
            reader.syntax.read(window, until, &mut reader.selector, items)?;
        }
        Ok(())
    }

    fn keep_head(&mut self, window: Window) {
        let end = window.end().min(arrays::SAMPLE);
        if !self.reader.selector.has_found_path() && (window.base..end).contains(&(self.head.len() as u64)) {
            self.head.extend_from_slice(window.get(self.head.len() as u64..end));
        }
    }
}

impl Reader {
    /// Passes the byte order mark, and looks at the first value, on which the depth of the items may depend.
    fn find_first_value(&mut self, window: Window, until: u64, is_whole: bool) -> bool {
        if !self.has_value {
            if self.syntax.position == 0 {
                let Some(mark_len) = window.mark_len(is_whole) else { return false };
                self.syntax.position = mark_len;
            }
            let ahead = window.get(self.syntax.position..until.max(self.syntax.position));
            let blanks = tokens::skip_whitespace(ahead, 0);
            self.syntax.position += blanks as u64;
            if let Some(&first) = ahead.get(blanks) {
                self.selector.start(first);
                self.has_value = true;
            }
        }
        self.has_value
    }

    /// A line of JSON Lines that is not closed takes in the next ones, so the error shows later than its cause.
    #[cold]
    fn explain(&self, window: Window, error: Error) -> Error {
        let start = self.selector.open_item().filter(|_| self.selector.deepest_level() == 0);
        let Some((start, at)) = start.zip(error.offset()).filter(|(start, at)| start < at) else { return error };
        let value = window.get(start..window.end().min(at + 1));
        match memchr::memchr(b'\n', value).map(|end| value.split_at(end + 1)) {
            Some((_, [b'{', ..])) if error.kind() == ErrorKind::Format => error.with_hint(message!(
                "if this is JSON Lines, the line at byte {} is not closed; `rejects` sets such lines aside",
                start
            )),
            _ => error,
        }
    }

    /// Takes a stretch over, if it starts where the scan rests and its brackets fit.
    fn adopt(&mut self, window: Window, stretch: &mut Stretch, items: &mut Items) -> Result<()> {
        let Stretch { isa, rules, range, outline, guess, verdicts, scalars, .. } = stretch;
        if range.is_empty() || range.start != self.syntax.position || !self.syntax.is_at_rest() {
            return Ok(());
        }
        if let Some(scalar_lines::Lines(values)) = scalars.as_ref().filter(|lines| !lines.0.is_empty()) {
            if self.syntax.is_between_items(&self.selector) {
                values.iter().for_each(|value| items.push(value.clone()));
                self.syntax.rest_after(range.end);
            }
            return Ok(());
        }
        let (bytes, level) = (window.get(range.clone()), self.selector.deepest_level());
        let Some(Fitted { stack, landmarks, lowest }) = outline.fit(*isa, bytes, &self.syntax.stack, level, *rules)
        else {
            return Ok(());
        };
        // Among items that are much smaller than a chunk, every stretch falls as far.
        *guess = (std::mem::replace(&mut self.lowest, lowest) == lowest).then_some((lowest, level));
        std::mem::swap(&mut self.selector.verdicts, verdicts);
        self.selector.follow(window, range.start, landmarks, self.syntax.stack.depth(), items)?;
        self.syntax.rest_at(range.end, stack);
        self.syntax.end_value(window, &mut self.selector, items)
    }
}

impl Scanner for JsonScanner {
    type Scout = Stretch;

    fn scan(&mut self, window: Window, until: u64, scouted: Option<&mut Stretch>, items: &mut Items) -> Result<()> {
        if self.reader.find_first_value(window, until, false) {
            let adopted = scouted.map_or(Ok(()), |stretch| {
                self.scan_to(window, stretch.range.start, items)?;
                self.reader.adopt(window, stretch, items)
            });
            adopted
                .and_then(|()| self.scan_to(window, until, items))
                .map_err(|error| self.reader.explain(window, error))?;
        }
        self.keep_head(window);
        Ok(())
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        let reader = &mut self.reader;
        if !reader.find_first_value(window, window.end(), true) {
            let empty = || Error::format(window.end(), "the input is empty: it holds no JSON value");
            let hint = message!("for JSON Lines that may have no lines, set `multiple`");
            return if self.stretch.rules.allow_empty { Ok(()) } else { Err(empty().with_hint(hint)) };
        }
        reader.syntax.finish(window, &mut reader.selector, items).map_err(|error| reader.explain(window, error))?;
        match reader.selector.absent_path() {
            Some(path) => Err(arrays::absent(path, &self.head, self.stretch.rules, window.end())),
            None => Ok(()),
        }
    }

    fn scout(&self) -> Option<Stretch> {
        let selector = &self.reader.selector;
        let (path, scalars) = (Some(selector.path().clone()), selector.takes_all_values().then(Default::default));
        Some(Stretch { path, scalars, ..Stretch::new(self.stretch.isa, self.stretch.rules) })
    }

    fn hold(&self) -> u64 {
        self.reader.syntax.hold().min(self.reader.selector.hold())
    }

    fn open_item(&self) -> Option<Range<u64>> {
        self.reader.selector.open_item().map(|start| start..self.reader.syntax.last_token_end())
    }

    fn has_gaps(&self) -> bool {
        true
    }
}
