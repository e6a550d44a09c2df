//! The lines of JSON Lines that do not parse, from when the splitter reports them until their turn among the records.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::error::Error;

#[derive(Default)]
pub(crate) struct BadLines {
    bytes: Vec<u8>,
    lines: VecDeque<Line>,
    taken: usize,
}

/// A table may have millions, so those with one message share it.
struct Line {
    offset: u64,
    len: usize,
    error: Arc<Error>,
    /// The offset, the line and the column of this line's own error.
    place: [u64; 3],
}

impl BadLines {
    /// The next line and its error, if it starts before `offset`.
    pub fn next_before(&mut self, offset: u64) -> Option<(&[u8], Error)> {
        self.lines.front().filter(|line| line.offset < offset)?;
        let Line { len, error, place: [offset, line, column], .. } = self.lines.pop_front()?;
        self.taken += len;
        Some((&self.bytes[self.taken - len..self.taken], Arc::unwrap_or_clone(error).at(offset).on_line(line, column)))
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn push(&mut self, offset: u64, bytes: &[u8], error: Error) {
        let place = [error.offset(), error.line(), error.column()].map(Option::unwrap_or_default);
        let same = self.lines.back().map(|last| &last.error).filter(|last| last.message() == error.message());
        let error = same.cloned().unwrap_or_else(|| error.into());
        self.lines.push_back(Line { offset, len: bytes.len(), error, place });
        self.bytes.extend_from_slice(bytes);
    }
}
