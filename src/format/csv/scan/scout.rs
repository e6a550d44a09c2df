//! Finds the row ends of a chunk without knowing what came before it.
//!
//! A lone quote that follows text either closes a field or is bare, so what comes after it is never quoted. The scout
//! starts at the first such quote. Where none is near, it has to guess.

use std::ops::Range;

use super::dialect::Dialect;
use super::row_ends::{RowEnds, State};
use crate::split::scanner::{Scout, Window};

/// Looking at more quotes than this, one by one, would cost more than a wrong guess.
const MOST_QUOTES: usize = 256;

pub(crate) struct CsvScout {
    pub(super) found: RowEnds,
    /// The state that it assumed at the start of what it searched.
    pub(super) assumed: State,
    /// How far into a chunk to look for a sure start. The in-order scan has to do the bytes before that.
    reach: usize,
    expects_quoted: bool,
}

impl CsvScout {
    pub(super) fn new(leader: &RowEnds) -> Self {
        let found = RowEnds::new(leader.isa, leader.dialect, 0);
        Self { found, assumed: State::ROW_START, reach: 2048, expects_quoted: false }
    }

    /// Learns from a wrong guess that quoted fields are long here.
    pub(super) fn correct(&mut self, actual: State) {
        (self.reach, self.expects_quoted) = (self.reach.saturating_mul(4), actual.is_quoted);
    }
}

impl Scout for CsvScout {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        let (dialect, bytes) = (self.found.dialect, window.get(chunk.clone()));
        let sure = first_unquoted(dialect, &bytes[..bytes.len().min(self.reach)]);
        let (last, is_quoted) = sure.map_or((0, self.expects_quoted), |at| (at, false));
        // The middle of a CRLF is no field's start.
        let last = last + usize::from(bytes[last..].starts_with(b"\r\n"));
        let byte = Some(bytes[last]);
        self.assumed = State {
            is_quoted,
            may_open: !is_quoted && (dialect.separates(bytes[last]) || byte == dialect.quote),
            is_escaped: byte == dialect.escape,
        };
        let start = chunk.start + last as u64 + 1;
        (self.found.searched, self.found.state) = (start..start, self.assumed);
        self.found.advance(window, chunk.end);
    }
}

/// The place of the byte after the first lone quote that follows text.
fn first_unquoted(dialect: Dialect, bytes: &[u8]) -> Option<usize> {
    let quote = dialect.quote?;
    let is_text = |byte: u8| byte != quote && !dialect.separates(byte) && Some(byte) != dialect.escape;
    let is_sure =
        |&at: &usize| at > 0 && is_text(bytes[at - 1]) && bytes.get(at + 1).is_some_and(|&next| next != quote);
    memchr::memchr_iter(quote, bytes).take(MOST_QUOTES).find(is_sure).map(|at| at + 1)
}
