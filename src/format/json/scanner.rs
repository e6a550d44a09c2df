//! Finds the items of JSON, and validates all of it on the way.
//!
//! Most bytes go through the [`fast`](super::fast) scanner, a span at a time and on any thread. The
//! [`exact`](super::exact) scanner reads the bytes between the spans, and any span that the fast one declines, so it
//! alone reports syntax errors. Both drive the same [`Selector`], which follows the path.

use std::ops::Range;
use std::sync::Arc;

use super::exact::{Listener, Parser, tokens};
use super::fast::keys::KeyPattern;
use super::fast::{CheckedSpan, Index, boundary, scalar_lines};
use super::path::Path;
use super::select::search::{Context, Matches, Search};
use super::select::{Selection, Selector, Wrappers};
use crate::error::{Error, ErrorKind, Result, message};
use crate::simd::Isa;
use crate::split::scanner::{Items, Scanner, Scout, UTF8_MARK, Window};

/// The exact scanner reads a shorter span in less time than it takes to set up an index.
const SHORTEST_SPAN: u64 = 32;
/// Keeps the offsets in an index small, whatever the scan is asked for.
const LONGEST_SPAN: u64 = 1 << 20;

/// How much of the input is kept to give a hint for a path that matches nothing.
const HEAD_LEN: u64 = 1 << 20;

/// What counts as good input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    /// Without it, only quotes and brackets are checked.
    pub validate: bool,
    pub allow_nan: bool,
    pub allow_empty: bool,
    /// Whether the caller has said that there may be several top-level values.
    pub multiple: bool,
    pub allow_unmatched: bool,
    /// Whether a record separator stands before the first value, as in RFC 7464. The scanner finds this out.
    pub is_sequence: bool,
    pub max_depth: usize,
}

/// What the in-order scan has learnt from the last span, and expects of the next ones.
#[derive(Clone, Copy)]
struct Guess {
    /// Whether to search for the path's keys, rather than list the structurals.
    searches: bool,
    /// The lowest depth in a span, and the level of its structurals.
    depths: Option<(i64, usize)>,
    /// The selector's state in the longest run of a span.
    context: Option<Context>,
}

/// One span and its index. As a scout, it guesses where in its chunk a span can start.
pub(crate) struct Span {
    isa: Isa,
    rules: Rules,
    /// Empty if the fast scanner declined it.
    range: Range<u64>,
    index: Index,
    guess: Guess,
    /// Whether the index has a tree with the path's keys.
    has_tree: bool,
    /// For a scout, the path that it searches for, and what it has found in its longest run.
    path: Option<Arc<Path>>,
    matches: Matches,
    /// Set for a scout among top-level items. If it holds any values, they fill the range, and there is no index.
    scalars: Option<scalar_lines::Lines>,
}

impl Span {
    fn new(isa: Isa, rules: Rules, guess: Guess) -> Self {
        let (index, matches) = (Index::default(), Matches::default());
        Self { isa, rules, range: 0..0, index, guess, has_tree: false, path: None, matches, scalars: None }
    }

    /// The rules of the index. A search needs valid JSON, so it validates even input that is trusted.
    fn index_rules(&self) -> Rules {
        if self.has_tree && !self.rules.validate {
            Rules { validate: true, allow_nan: true, ..self.rules }
        } else {
            self.rules
        }
    }

    /// Indexes the span from `start` to a boundary near `until`.
    fn index_from(&mut self, window: Window, start: u64, until: u64, patterns: Option<&[KeyPattern]>) {
        self.range = start..start;
        let Some(end) = boundary::near(window, start, until).filter(|end| end - start >= SHORTEST_SPAN) else { return };
        let (bytes, patterns) = (window.get(start..end), patterns.filter(|_| self.guess.searches));
        self.has_tree = patterns.is_some();
        let mut is_valid = self.index.build(self.isa, bytes, self.index_rules(), patterns);
        if !is_valid && self.has_tree && !self.rules.validate {
            self.has_tree = false;
            is_valid = self.index.build(self.isa, bytes, self.rules, None);
        }
        if is_valid {
            self.range.end = end;
        }
    }
}

impl Scout for Span {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        if let Some(range) = self.scalars.as_mut().and_then(|lines| lines.find(window, chunk.clone(), self.rules)) {
            self.range = range;
            return;
        }
        let path = self.path.clone();
        (self.range, self.matches.searched) = (0..0, None);
        if let Some(start) = boundary::first(window, chunk.clone()) {
            self.index_from(window, start, chunk.end, path.as_ref().and_then(|path| path.patterns.as_deref()));
        }
        if self.range.is_empty() {
            return;
        }
        if let Some((lowest, level)) = self.guess.depths {
            self.index.guess(self.isa, lowest, level);
        }
        if self.has_tree
            && let (Some(path), Some(context)) = (&path, self.guess.context)
            && let Some(tree) = &self.index.tree(window.get(self.range.clone()))
            && let Some(run) = tree.longest_run()
        {
            self.isa.run(Search { path, tree, run, context, matches: &mut self.matches });
        }
    }
}

pub(crate) struct JsonScanner {
    span: Span,
    reader: Reader,
    /// The start of the input, kept until the whole path has matched, so that an error can list what there is.
    head: Vec<u8>,
}

/// The part of the scan that has to be in order.
struct Reader {
    parser: Parser,
    selector: Selector,
    has_value: bool,
    /// The lowest depth in the last span.
    lowest: i64,
    guess: Guess,
    /// For the runs that no scout has searched.
    matches: Matches,
}

impl JsonScanner {
    #[inline(always)]
    pub fn new(isa: Isa, rules: Rules, selection: Selection, wrappers: Wrappers) -> Self {
        let selector = Selector::new(selection, wrappers, rules);
        let guess = Guess { searches: selector.starts_with_search(), depths: None, context: None };
        let reader = Reader {
            parser: Parser::new(rules, 0),
            selector,
            has_value: false,
            lowest: 0,
            guess,
            matches: Matches::default(),
        };
        Self { span: Span::new(isa, rules, guess), reader, head: Vec::new() }
    }

    /// For a small message. A search for a path's keys pays only in long spans, and it allocates.
    #[inline(always)]
    pub fn without_search(mut self) -> Self {
        self.reader.guess.searches = false;
        self
    }

    /// Between two top-level values, passes over what comes before `offset`.
    pub fn skip_to(&mut self, offset: u64, items: &mut Items) {
        self.reader.parser.position = offset;
        self.reader.selector.end_run(items);
    }

    fn scan_chunk(&mut self, window: Window, until: u64, scouted: Option<&mut Span>, items: &mut Items) -> Result<()> {
        if let Some(span) = scouted {
            self.scan_to(window, span.range.start, items)?;
            self.reader.adopt(window, span, items)?;
        }
        self.scan_to(window, until, items)
    }

    fn scan_to(&mut self, window: Window, end: u64, items: &mut Items) -> Result<()> {
        let Self { span, reader, .. } = self;
        let mut until = reader.parser.position;
        while until < end {
            until = end.min(until + LONGEST_SPAN);
            reader.parser.read_to_value_end(window, until, &mut reader.selector, items)?;
            if reader.parser.is_after_value() && reader.parser.position + SHORTEST_SPAN <= until {
                span.guess = reader.guess;
                span.index_from(window, reader.parser.position, until, reader.selector.path().patterns.as_deref());
                reader.adopt(window, span, items)?;
            }
            reader.parser.read(window, until, &mut reader.selector, items)?;
        }
        Ok(())
    }

    fn keep_head(&mut self, window: Window) {
        let end = window.end().min(HEAD_LEN);
        if self.reader.selector.may_be_unmatched() && (window.base..end).contains(&(self.head.len() as u64)) {
            self.head.extend_from_slice(window.get(self.head.len() as u64..end));
        }
    }

    /// Skips to the first value, on which the depth of the items may depend. Returns whether it has been found.
    fn find_first_value(&mut self, window: Window, until: u64, is_whole: bool) -> bool {
        let Self { span: Span { rules, .. }, reader: Reader { parser, selector, has_value, .. }, .. } = self;
        while !*has_value && parser.position < until {
            match window.from(parser.position) {
                [tokens::RECORD_SEPARATOR, ..] => (parser.position, rules.is_sequence) = (parser.position + 1, true),
                rest if tokens::is_whitespace(rest[0]) => parser.position += 1,
                rest if rest.starts_with(UTF8_MARK) => parser.position += UTF8_MARK.len() as u64,
                rest if UTF8_MARK.starts_with(rest) && !is_whole => break,
                rest => {
                    selector.start(rest[0], rules.is_sequence);
                    *has_value = true;
                }
            }
        }
        *has_value
    }
}

impl Reader {
    /// Adds a hint for JSON Lines: a line that is not closed swallows the next ones, so the error shows after its cause.
    #[cold]
    fn explain(&self, window: Window, error: Error) -> Error {
        let start = self.selector.open_item().filter(|_| self.selector.deepest_level() == 0);
        let Some((start, at)) = start.zip(error.offset()).filter(|(start, at)| start < at) else { return error };
        let value = window.get(start..window.end().min(at + 1));
        match memchr::memchr(b'\n', value).map(|end| value.split_at(end + 1)) {
            Some((_, [b'{', ..])) if error.kind() == ErrorKind::Format => error.with_hint(message!(
                "if this is JSON Lines, an earlier line is not closed ({} above this one); `rejects` sets such lines aside",
                memchr::memchr_iter(b'\n', &value[..value.len() - 1]).count()
            )),
            _ => error,
        }
    }

    /// Takes the items of a span, if it starts just where the parser stands and its brackets match the open containers.
    fn adopt(&mut self, window: Window, span: &mut Span, items: &mut Items) -> Result<()> {
        let (index_rules, range) = (span.index_rules(), span.range.clone());
        if range.is_empty() || range.start != self.parser.position || !self.parser.is_after_value() {
            return Ok(());
        }
        if let Some(scalar_lines::Lines(values)) = span.scalars.as_ref().filter(|lines| !lines.0.is_empty()) {
            if self.parser.is_between_items(&self.selector) {
                values.iter().for_each(|value| items.push(value.clone()));
                self.parser.resume_after(range.end);
            }
            return Ok(());
        }
        // A search needs no structurals, except those that check the top level.
        let level = if span.has_tree { 0 } else { self.selector.deepest_level() };
        let Some(CheckedSpan { stack, structurals, lowest }) =
            span.index.check_nesting(span.isa, window.get(range.clone()), &self.parser.stack, level, index_rules)
        else {
            return Ok(());
        };
        let first_item = items.found.bodies.len();
        if span.has_tree {
            self.search(window, span, items)?;
        } else {
            self.selector.follow(window, range.start, structurals, self.parser.stack.depth(), items)?;
            self.parser.resume_at(range.end, stack);
            self.parser.end_value(window, &mut self.selector, items)?;
        }
        self.guess.searches = self.selector.prefers_search(lowest as usize, first_item, items);
        let level = if self.guess.searches { 0 } else { self.selector.deepest_level() };
        // Where items are much smaller than a chunk, every span has the same lowest depth.
        self.guess.depths = (lowest == self.lowest).then_some((lowest, level));
        (self.lowest, span.guess) = (lowest, self.guess);
        Ok(())
    }

    /// Takes each run of whole values in a span from a search. The parser reads the few brackets and keys between
    /// the runs, and any run that the search gives up on.
    fn search(&mut self, window: Window, span: &mut Span, items: &mut Items) -> Result<()> {
        let Self { parser, selector, guess, matches: own, .. } = self;
        let (base, Some(tree)) = (span.range.start, &span.index.tree(window.get(span.range.clone()))) else {
            return Ok(());
        };
        let longest = tree.longest_run();
        for &run in tree.runs {
            parser.read(window, base + run.start as u64, selector, items)?;
            let context = selector.context(parser.stack.depth(), items);
            if Some(run) == longest {
                guess.context = context;
            }
            if let Some(context) = context {
                let mut matches = &span.matches;
                if matches.searched != Some((run, context)) {
                    span.isa.run(Search { path: selector.path(), tree, run, context, matches: own });
                    matches = own;
                }
                if matches.searched.is_none() || !selector.take_run(window, base, run, matches, items)? {
                    continue;
                }
            }
            parser.skip_values(base + run.end as u64);
        }
        parser.read(window, span.range.end, selector, items)
    }
}

impl Scanner for JsonScanner {
    type Scout = Span;

    fn scan(&mut self, window: Window, until: u64, scouted: Option<&mut Span>, items: &mut Items) -> Result<()> {
        if self.find_first_value(window, until, false) {
            self.scan_chunk(window, until, scouted, items).map_err(|error| self.reader.explain(window, error))?;
        }
        self.keep_head(window);
        Ok(())
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        if !self.find_first_value(window, window.end(), true) {
            let empty = || Error::format(window.end(), "the input is empty: it holds no JSON value");
            let hint = message!("for JSON Lines that may have no lines, set `multiple`");
            return if self.span.rules.allow_empty { Ok(()) } else { Err(empty().with_hint(hint)) };
        }
        let reader = &mut self.reader;
        reader.parser.finish(window, &mut reader.selector, items).map_err(|error| reader.explain(window, error))?;
        reader.selector.finish(&self.head, window.end())
    }

    fn scout(&self) -> Option<Span> {
        let selector = &self.reader.selector;
        let (path, scalars) = (Some(selector.path().clone()), selector.takes_all_values().then(Default::default));
        Some(Span { path, scalars, ..Span::new(self.span.isa, self.span.rules, self.reader.guess) })
    }

    fn hold(&self) -> u64 {
        self.reader.parser.hold().min(self.reader.selector.hold())
    }

    fn open_item(&self) -> Option<Range<u64>> {
        self.reader.selector.open_item().map(|start| start..self.reader.parser.last_token_end())
    }

    fn has_gaps(&self) -> bool {
        true
    }
}
