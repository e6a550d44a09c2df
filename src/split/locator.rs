//! Gives an error its file, line and column, after the stream has moved on.

use bytes::Bytes;

use super::scanner::{LineCounter, Window};
use crate::content::Label;
use crate::error::Error;
use crate::simd::Isa;

/// What is needed to place an offset in one stretch of a stream.
#[derive(Default)]
pub(crate) struct Locator {
    pub(super) label: Label,
    pub(super) bytes: Bytes,
    pub(super) base: u64,
    /// The lines before `bytes`. `None` for a format that has no lines.
    pub(super) lines: Option<(Isa, LineCounter)>,
}

impl Locator {
    pub fn starts_by(&self, offset: u64) -> bool {
        self.base <= offset
    }

    #[cold]
    pub fn place(&self, error: Error, offset: u64) -> Error {
        let (error, window) = (self.label.add_path(error.at(offset)), Window { bytes: &self.bytes, base: self.base });
        let Some((isa, mut lines)) = self.lines.filter(|(_, lines)| (lines.offset()..=window.end()).contains(&offset))
        else {
            return error;
        };
        lines.advance(isa, window, offset);
        let (line, column) = lines.line_and_column();
        error.on_line(line, column)
    }
}
