//! Finds the cells of a key with bit masks.

use crate::format::csv::dialect::Dialect;
use crate::simd::Simd;
use crate::value::key::{FindKey, before_first, encode_cell};

pub(super) struct KeyColumns {
    pub dialect: Dialect,
    pub positions: Vec<usize>,
}

impl FindKey for KeyColumns {
    #[inline(always)]
    fn encode(&self, simd: impl Simd, bytes: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()> {
        for &position in &self.positions {
            encode_cell(cell(simd, self.dialect, bytes, len, position)?, out).then_some(())?;
        }
        Some(())
    }
}

/// The cell at `position` of the row that `bytes` start with, if no quote or escape comes before its end.
#[inline(always)]
fn cell(simd: impl Simd, dialect: Dialect, bytes: &[u8], row_len: usize, position: usize) -> Option<&[u8]> {
    let Dialect { delimiter, quote, escape, .. } = dialect;
    let (mut start, mut left, mut base) = (0, position, 0);
    while base < row_len {
        let block = bytes[base..].first_chunk()?;
        let in_row = u64::MAX >> (base + 64).saturating_sub(row_len);
        let mut special = 0;
        for byte in [quote, escape].into_iter().flatten() {
            special |= simd.equal(block, byte);
        }
        let ends = simd.equal(block, delimiter) | simd.equal(block, b'\n') | simd.equal(block, b'\r');
        let mut ends = ends & in_row & before_first(special);
        while ends != 0 {
            let end = base + ends.trailing_zeros() as usize;
            if left == 0 {
                return Some(&bytes[start..end]);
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
