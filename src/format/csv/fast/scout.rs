//! Finds the row ends of a chunk without knowing what came before it.
//!
//! A single quote that follows text either closes a field, as in `"abc",`, or is text itself, as in `3" pipe`. Either
//! way the next byte is outside quotes, so the scout starts there. Where no such quote is near, it has to guess.

use std::ops::Range;

use super::{RowEnds, State};
use crate::format::csv::dialect::Dialect;
use crate::split::scanner::{Scout, Window};

/// Looking at more quotes than this, one by one, would cost more than a wrong guess.
const MAX_QUOTES: usize = 256;

pub(crate) struct CsvScout {
    pub(crate) found: RowEnds,
    /// The state that it assumed at the start of what it searched.
    pub(crate) assumed: State,
    /// How far into a chunk to look for a sure start. The in-order scan has to do the bytes before that.
    reach: usize,
    expects_quoted: bool,
}

impl CsvScout {
    pub(crate) fn new(leader: &RowEnds) -> Self {
        let found = RowEnds::new(leader.isa, leader.dialect, 0);
        Self { found, assumed: State::row_start(leader.dialect), reach: 2048, expects_quoted: false }
    }

    /// A wrong guess shows that quoted fields are long here, so the next search for a sure start goes further.
    pub(crate) fn correct(&mut self, actual: State) {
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
            is_in_padding: dialect.skips_spaces && dialect.separates(bytes[last]),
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
    let is_text = |byte: u8| {
        byte != quote
            && !dialect.separates(byte)
            && Some(byte) != dialect.escape
            && !(dialect.skips_spaces && byte == b' ')
    };
    let is_sure =
        |&at: &usize| at > 0 && is_text(bytes[at - 1]) && bytes.get(at + 1).is_some_and(|&next| next != quote);
    memchr::memchr_iter(quote, bytes).take(MAX_QUOTES).find(is_sure).map(|at| at + 1)
}
