//! Finds the cells of a key with bit masks.

use std::ops::Range;

use crate::format::csv::dialect::Dialect;
use crate::simd::{Simd, short};
use crate::value::key::{FindKey, before_first, encode_cell, encode_text};

pub(super) struct KeyColumns {
    pub dialect: Dialect,
    pub positions: Vec<usize>,
}

impl FindKey for KeyColumns {
    #[inline(always)]
    fn encode(&self, simd: impl Simd, bytes: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()> {
        for &position in &self.positions {
            let is_encoded = match &bytes[cell(simd, self.dialect, bytes, len, position)?] {
                [first, quoted @ ..] if Some(*first) == self.dialect.quote => {
                    // A doubled quote, a line end, or a space after the closing quote is left to the reader.
                    let len = short::find(quoted, 0..quoted.len(), [*first], b' ');
                    len + 1 == quoted.len() && quoted[len] == *first && encode_text(&quoted[..len], out)
                }
                plain => encode_cell(plain, out),
            };
            is_encoded.then_some(())?;
        }
        Some(())
    }
}

/// The cell at `position` of the row that `bytes` start with, if no escape or bare quote comes before its end.
#[inline(always)]
fn cell(simd: impl Simd, dialect: Dialect, bytes: &[u8], row_len: usize, position: usize) -> Option<Range<usize>> {
    let Dialect { delimiter, quote, escape, .. } = dialect;
    let (mut start, mut left, mut base) = (0, position, 0);
    let (mut was_inside, mut may_open) = (0_u64, 1);
    while base < row_len {
        let block = bytes[base..].first_chunk()?;
        let in_row = u64::MAX >> (base + 64).saturating_sub(row_len);
        let quotes = if let Some(quote) = quote { simd.equal(block, quote) } else { 0 };
        let mut special = if let Some(escape) = escape { simd.equal(block, escape) } else { 0 };
        let mut ends = simd.equal(block, delimiter) | simd.equal(block, b'\n') | simd.equal(block, b'\r');
        let edges = ends | quotes;
        if quotes | was_inside != 0 {
            // A quote opens only at a cell's start, or as the second of a doubled pair.
            let inside = short::running_xor(quotes) ^ was_inside;
            special |= quotes & inside & !(edges << 1 | may_open);
            (ends, was_inside) = (ends & !inside, (inside >> 63).wrapping_neg());
        }
        (ends, may_open) = (ends & in_row & before_first(special), edges >> 63);
        while ends != 0 {
            let end = base + ends.trailing_zeros() as usize;
            if left == 0 {
                return Some(start..end);
            }
            (start, left, ends) = (end + 1, left - 1, ends & (ends - 1));
        }
        if special != 0 {
            break;
        }
        base += 64;
    }
    None
}
