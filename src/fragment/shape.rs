//! The little that restoring must know of a body once an edit has replaced it.

use bytes::Bytes;

use super::{Format, Wrapper};

const UTF8_MARK: &[u8] = "\u{FEFF}".as_bytes();
const LINE_ENDS: [&[u8]; 4] = [b"", b"\n", b"\r\n", b"\r"];
const LINE_END: u8 = 0b11;
const SPANS_LINES: u8 = 1 << 2;
const MARKED: u8 = 1 << 3;

/// How a body began and ended, and whether it was laid out over lines. The byte is stored, so its bits are fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape(u8);

impl Shape {
    pub fn of(format: Format, wrapper: &Wrapper, body: &[u8]) -> Self {
        let line_end = LINE_ENDS.iter().position(|&end| end == line_end(body)).unwrap_or(0) as u8;
        let spans_lines = format.rules().spans_lines(body, wrapper);
        let marked = body.starts_with(UTF8_MARK) || starts_as_utf16(body);
        Self(line_end | if spans_lines { SPANS_LINES } else { 0 } | if marked { MARKED } else { 0 })
    }

    pub fn to_byte(self) -> u8 {
        self.0
    }

    pub fn from_byte(byte: u8) -> Option<Self> {
        (byte <= LINE_END | SPANS_LINES | MARKED).then_some(Self(byte))
    }

    pub(crate) fn line_end(self) -> &'static [u8] {
        LINE_ENDS[usize::from(self.0 & LINE_END)]
    }

    /// Whether a top-level JSON value had a line end inside it, so that the source was not JSON Lines.
    pub(crate) fn spans_lines(self) -> bool {
        self.0 & SPANS_LINES != 0
    }

    /// Whether the body itself began with what looks like a byte order mark.
    pub(crate) fn is_marked(self) -> bool {
        self.0 & MARKED != 0
    }

    /// A body of this shape that says nothing else.
    pub fn stand_in(self) -> Bytes {
        let mark = if self.is_marked() { UTF8_MARK } else { b"" };
        [mark, if self.spans_lines() { b"[\n]" } else { b"" }, self.line_end()].concat().into()
    }
}

/// The line end that closes `bytes`, or nothing.
pub(crate) fn line_end(bytes: &[u8]) -> &'static [u8] {
    match bytes {
        [.., b'\r', b'\n'] => b"\r\n",
        [.., b'\n'] => b"\n",
        [.., b'\r'] => b"\r",
        _ => b"",
    }
}

pub(crate) fn starts_as_utf16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
}
