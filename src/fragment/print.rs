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

/// Adds each whole fragment as a line.
pub(super) fn push_fragments(table: &Table, rows: Range<usize>, text: &mut Vec<u8>) {
    for row in rows {
        let (wrapper, body) = (table.wrapper(row), &table.bytes[table.body(row)]);
        if wrapper.len() == 0 { push_line(&[body], text) } else { push_line(&wrapper.around(body), text) }
    }
}
