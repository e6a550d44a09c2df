//! The little that restoring must know of a body once an edit has replaced it.

use super::{Format, SplitOptions, Wrapper};

const UTF8_MARK: &[u8] = "\u{FEFF}".as_bytes();
const LINE_ENDS: [&[u8]; 4] = [b"", b"\n", b"\r\n", b"\r"];
const LINE_END: u8 = 0b11;
const FORMAT_FLAG: u8 = 1 << 2;
const MARKED: u8 = 1 << 3;

/// How a body began and ended, with one flag for its format to use. The byte is stored, so its bits are fixed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shape(u8);

impl Shape {
    pub fn of(format: Format, options: &SplitOptions, wrapper: &Wrapper, body: &[u8]) -> Self {
        let marked = body.starts_with(UTF8_MARK) || starts_as_utf16(body);
        let shape = Self(if marked { MARKED } else { 0 }).with_line_end(line_end(body));
        if format.rules().flags_body(body, wrapper, options) { shape.flagged() } else { shape }
    }

    pub fn with_line_end(self, end: &[u8]) -> Self {
        Self(self.0 & !LINE_END | LINE_ENDS.iter().position(|&known| known == end).unwrap_or(0) as u8)
    }

    pub fn flagged(self) -> Self {
        Self(self.0 | FORMAT_FLAG)
    }

    pub fn to_byte(self) -> u8 {
        self.0
    }

    pub fn from_byte(byte: u8) -> Option<Self> {
        (byte <= LINE_END | FORMAT_FLAG | MARKED).then_some(Self(byte))
    }

    pub(crate) fn line_end(self) -> &'static [u8] {
        LINE_ENDS[usize::from(self.0 & LINE_END)]
    }

    /// What [`FormatRules::flags_body`](super::FormatRules::flags_body) said.
    pub(crate) fn is_flagged(self) -> bool {
        self.0 & FORMAT_FLAG != 0
    }

    /// Whether the body itself began with what looks like a byte order mark.
    pub(crate) fn is_marked(self) -> bool {
        self.0 & MARKED != 0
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
