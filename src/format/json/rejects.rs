//! JSON Lines in which a bad line is set aside and the rest goes on.
//!
//! Whole lines are checked first, which needs no state. Those that pass are then split as trusted input.

use std::ops::Range;
use std::sync::Arc;

use super::scanner::{JsonScanner, Rules};
use super::select::{Selection, Wrappers};
use crate::error::{Error, Message, Result, message};
use crate::simd::Isa;
use crate::split::scanner::{Items, LineCounter, Scanner, Scout, Window};

/// A line that is not JSON.
#[derive(Debug)]
#[non_exhaustive]
pub struct BadLine<'a> {
    /// What is wrong with it, with the line, the column and the byte.
    pub error: Error,
    /// The offset of its first byte.
    pub offset: u64,
    /// The line, without its end.
    pub bytes: &'a [u8],
}

impl BadLine<'_> {
    /// A line of JSON with `line`, `column`, `offset`, `error` and the bytes: as `text`, or as `hex` if they are not
    /// UTF-8.
    pub fn to_json_line(&self) -> String {
        let (key, value) = match str::from_utf8(self.bytes) {
            Ok(text) => ("text", serde_json::Value::from(text)),
            Err(_) => ("hex", self.bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()),
        };
        let (line, column) = self.error.line().zip(self.error.column()).unwrap_or_default();
        let (offset, error) = (self.offset, serde_json::Value::from(self.error.message()));
        format!("{{\"line\":{line},\"column\":{column},\"offset\":{offset},\"error\":{error},\"{key}\":{value}}}\n")
    }
}

pub(crate) type RejectSink = Arc<dyn Fn(BadLine) -> Result<()> + Send + Sync>;

/// Finds the bad lines in a range of whole lines.
pub(crate) struct LineChecker {
    isa: Isa,
    rules: Rules,
    lines: Range<u64>,
    bad: Vec<(Range<u64>, Error)>,
}

impl LineChecker {
    fn new(isa: Isa, rules: Rules) -> Self {
        Self { isa, rules, lines: 0..0, bad: Vec::new() }
    }

    fn check(&mut self, window: Window, lines: Range<u64>) {
        self.bad.clear();
        self.lines = lines.clone();
        let is_on_one_line = |value: Range<u64>| first_line_end(window, value).is_none();
        let values = self.values(window, lines.clone());
        if values
            .is_ok_and(|Items { found, .. }| (0..found.bodies.len()).all(|row| is_on_one_line(found.bodies.get(row))))
        {
            return;
        }
        let mut start = lines.start;
        while start < lines.end {
            let line = start..first_line_end(window, start..lines.end).unwrap_or(lines.end);
            start = line.end + 1;
            self.bad.extend(self.values(window, line.clone()).err().map(|error| (line, error)));
        }
    }

    /// The top-level values of `text`, taken as a whole input.
    fn values(&self, window: Window, text: Range<u64>) -> Result<Items> {
        let (window, mut values) = (window.until(text.end), Items::unlimited());
        let mut scanner = JsonScanner::new(self.isa, self.rules, Selection::TopLevel, Wrappers::Bare);
        scanner.skip_to(text.start, &mut values);
        scanner.scan(window, text.end, None, &mut values)?;
        scanner.finish(window, &mut values).map(|()| values)
    }
}

fn first_line_end(window: Window, range: Range<u64>) -> Option<u64> {
    memchr::memchr2(b'\n', b'\r', window.get(range.clone())).map(|at| range.start + at as u64)
}

fn last_line_start(window: Window, range: Range<u64>) -> Option<u64> {
    memchr::memrchr2(b'\n', b'\r', window.get(range.clone())).map(|at| range.start + at as u64 + 1)
}

impl Scout for LineChecker {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        let ends = first_line_end(window, chunk.clone()).zip(last_line_start(window, chunk));
        self.check(window, ends.map_or(window.base..window.base, |(first, last)| first + 1..last));
    }
}

pub(crate) struct RejectingScanner {
    checker: LineChecker,
    router: Router,
    /// There is no line end between the router's position and this offset.
    searched: u64,
}

/// Sends good lines to the trusting scanner, and bad ones to the sink.
struct Router {
    trusting: JsonScanner,
    sink: RejectSink,
    /// The start of the first line that has not been sent on.
    position: u64,
    lines: LineCounter,
    rejected: u64,
    /// Whether the input will be an error if it ends now, as every line so far has been rejected.
    fails_at_end: bool,
}

impl RejectingScanner {
    pub fn may_reject_all(mut self, is_allowed: bool) -> Self {
        self.router.fails_at_end = !is_allowed;
        self
    }

    pub fn new(isa: Isa, rules: Rules, selection: Selection, wrappers: Wrappers, sink: RejectSink) -> Self {
        let rules = Rules { allow_empty: true, ..rules };
        let trusting = JsonScanner::new(isa, Rules { validate: false, ..rules }, selection, wrappers);
        let router =
            Router { trusting, sink, position: 0, lines: LineCounter::default(), rejected: 0, fails_at_end: true };
        Self { checker: LineChecker::new(isa, rules), router, searched: 0 }
    }

    fn route_to(&mut self, window: Window, end: u64, items: &mut Items) -> Result<()> {
        self.checker.check(window, self.router.position..end);
        self.router.route(window, &mut self.checker, items)
    }
}

impl Router {
    fn route(&mut self, window: Window, checker: &mut LineChecker, items: &mut Items) -> Result<()> {
        for (line, error) in checker.bad.drain(..) {
            self.accept_until(window, line.start, items)?;
            items.check_size("item", line.clone())?;
            self.lines.advance(checker.isa, window, error.offset().unwrap_or(line.start));
            let (number, column) = self.lines.line_and_column();
            (self.sink)(BadLine {
                error: error.on_line(number, column),
                offset: line.start,
                bytes: window.get(line.clone()),
            })?;
            self.rejected += 1;
            self.trusting.skip_to(line.end, items);
            self.position = line.end;
        }
        self.lines.advance(checker.isa, window, checker.lines.end);
        self.accept_until(window, checker.lines.end, items)
    }

    fn accept_until(&mut self, window: Window, end: u64, items: &mut Items) -> Result<()> {
        self.fails_at_end = self.fails_at_end && !window.get(self.position..end).iter().any(u8::is_ascii_graphic);
        self.position = end;
        self.trusting.scan(window.until(end), end, None, items)
    }
}

impl Scanner for RejectingScanner {
    type Scout = LineChecker;

    fn mute(&mut self) {
        self.router.sink = Arc::new(|_| Ok(()));
    }

    fn scan(&mut self, window: Window, until: u64, scouted: Option<&mut LineChecker>, items: &mut Items) -> Result<()> {
        let unsearched = std::mem::replace(&mut self.searched, until)..until;
        let outcome = match scouted.filter(|scout| !scout.lines.is_empty()) {
            Some(scout) => {
                self.route_to(window, scout.lines.start, items)?;
                self.router.route(window, scout, items)
            }
            None => last_line_start(window, unsearched).map_or(Ok(()), |end| self.route_to(window, end, items)),
        };
        if outcome.is_err() {
            self.searched = self.router.position;
        }
        outcome
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        self.route_to(window, window.end(), items)?;
        if self.router.rejected > 0 && self.router.fails_at_end {
            let error =
                Error::format(window.end(), format!("every line was rejected, {} in all", self.router.rejected));
            return Err(error.with_hint(message!("with `rejects`, each JSON value must be on one line")));
        }
        self.router.trusting.finish(window, items)
    }

    fn scout(&self) -> Option<LineChecker> {
        Some(LineChecker::new(self.checker.isa, self.checker.rules))
    }

    fn hold(&self) -> u64 {
        self.router.trusting.hold()
    }

    fn open_item(&self) -> Option<Range<u64>> {
        Some(self.router.position..self.searched)
    }

    fn has_gaps(&self) -> bool {
        true
    }

    fn notes(&self) -> Vec<Message> {
        match self.router.rejected {
            0 => Vec::new(),
            1 => vec!["1 bad line was set aside".into()],
            lines => vec![format!("{lines} bad lines were set aside").into()],
        }
    }
}
