//! Finds the items of JSON, and validates all of it on the way.
//!
//! Most bytes go through the [`fast`](super::fast) scanner, a span at a time and on any thread. The
//! [`exact`](super::exact) scanner reads the bytes between the spans, and any span that the fast one declines, so it
//! alone reports syntax errors. Both drive the same [`Selector`], which follows the path.

use std::ops::Range;
use std::sync::Arc;

use super::exact::{Listener, Parser, tokens};
use super::fast::{CheckedSpan, Index, boundary, scalar_lines};
use super::path::Path;
use super::select::{Selection, Selector, Verdicts, Wrappers};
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

/// One span and its index. As a scout, it guesses where in its chunk a span can start.
pub(crate) struct Span {
    isa: Isa,
    rules: Rules,
    /// Empty if the fast scanner declined it.
    range: Range<u64>,
    index: Index,
    /// The lowest depth that a scout expects in its span, and the level of the items.
    guess: Option<(i64, usize)>,
    /// For a scout, the path whose filter it applies.
    path: Option<Arc<Path>>,
    verdicts: Verdicts,
    /// Set for a scout among top-level items. If it holds any values, they fill the range, and there is no index.
    scalars: Option<scalar_lines::Lines>,
}

impl Span {
    fn new(isa: Isa, rules: Rules) -> Self {
        Self {
            isa,
            rules,
            range: 0..0,
            index: Index::default(),
            guess: None,
            path: None,
            verdicts: Verdicts::default(),
            scalars: None,
        }
    }

    /// Indexes the span from `start` to a boundary near `until`.
    fn index_from(&mut self, window: Window, start: u64, until: u64) {
        let end = boundary::near(window, start, until).filter(|end| end - start >= SHORTEST_SPAN);
        let end = end.filter(|&end| self.index.build(self.isa, window.get(start..end), self.rules));
        self.range = start..end.unwrap_or(start);
    }
}

impl Scout for Span {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        if let Some(range) = self.scalars.as_mut().and_then(|lines| lines.find(window, chunk.clone(), self.rules)) {
            self.range = range;
            return;
        }
        match boundary::first(window, chunk.clone()) {
            Some(start) => self.index_from(window, start, chunk.end),
            None => self.range = 0..0,
        }
        if let Some((lowest, level)) = self.guess.filter(|_| !self.range.is_empty()) {
            let structurals = self.index.guess(self.isa, lowest, level);
            if let Some(filter) = self.path.as_deref().and_then(Path::last_filter) {
                self.verdicts.judge(filter, window, self.range.start, structurals);
            }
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
}

impl JsonScanner {
    #[inline(always)]
    pub fn new(isa: Isa, rules: Rules, selection: Selection, wrappers: Wrappers) -> Self {
        let selector = Selector::new(selection, wrappers, rules);
        let reader = Reader { parser: Parser::new(rules, 0), selector, has_value: false, lowest: 0 };
        Self { span: Span::new(isa, rules), reader, head: Vec::new() }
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
                span.index_from(window, reader.parser.position, until);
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
                "if this is JSON Lines, the line {} above this one is not closed; `rejects` sets such lines aside",
                memchr::memchr_iter(b'\n', &value[..value.len() - 1]).count()
            )),
            _ => error,
        }
    }

    /// Takes the items of a span, if it starts just where the parser stands and its brackets match the open containers.
    fn adopt(&mut self, window: Window, span: &mut Span, items: &mut Items) -> Result<()> {
        let Span { isa, rules, range, index, guess, verdicts, scalars, .. } = span;
        if range.is_empty() || range.start != self.parser.position || !self.parser.is_after_value() {
            return Ok(());
        }
        if let Some(scalar_lines::Lines(values)) = scalars.as_ref().filter(|lines| !lines.0.is_empty()) {
            if self.parser.is_between_items(&self.selector) {
                values.iter().for_each(|value| items.push(value.clone()));
                self.parser.resume_after(range.end);
            }
            return Ok(());
        }
        let (bytes, level) = (window.get(range.clone()), self.selector.deepest_level());
        let Some(CheckedSpan { stack, structurals, lowest }) =
            index.check_nesting(*isa, bytes, &self.parser.stack, level, *rules)
        else {
            return Ok(());
        };
        // Where items are much smaller than a chunk, every span has the same lowest depth.
        *guess = (lowest == self.lowest).then_some((lowest, level));
        self.lowest = lowest;
        std::mem::swap(&mut self.selector.verdicts, verdicts);
        self.selector.follow(window, range.start, structurals, self.parser.stack.depth(), items)?;
        self.parser.resume_at(range.end, stack);
        self.parser.end_value(window, &mut self.selector, items)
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
        Some(Span { path, scalars, ..Span::new(self.span.isa, self.span.rules) })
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
