//! What the formats share to print their fragments, one on each line.

use std::ops::Range;

use super::Table;
use crate::simd::Isa;

#[derive(Clone, Copy)]
pub(crate) struct PrintStyle {
    pub isa: Isa,
    /// Whether a quoted string is printed as its text.
    pub raw: bool,
}

/// Adds the slices to `text`, and a newline unless they end in one.
#[inline]
pub(crate) fn push_line(slices: &[&[u8]], text: &mut Vec<u8>) {
    let start = text.len();
    slices.iter().for_each(|slice| text.extend_from_slice(slice));
    if !text[start..].ends_with(b"\n") {
        text.push(b'\n');
    }
}

/// Whether a body is a whole line, and so long that it is better written from where it lies than copied.
pub(crate) fn is_long_line(body: &[u8]) -> bool {
    body.len() >= 64 << 10 && body.ends_with(b"\n")
}

/// Adds each whole fragment as a line, as [`FormatRules::print`](super::FormatRules::print) does.
pub(super) fn push_fragments<'t>(table: &'t Table, rows: Range<usize>, text: &mut Vec<u8>) -> &'t [u8] {
    for row in rows.clone() {
        match (table.wrapper(row), &table.bytes[table.body(row)]) {
            (wrapper, body) if wrapper.len() > 0 => push_line(&wrapper.around(body), text),
            (_, body) if row + 1 == rows.end && is_long_line(body) => return body,
            (_, body) => push_line(&[body], text),
        }
    }
    &[]
}
