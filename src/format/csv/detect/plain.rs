//! Recognises the usual start of a table on masks, which is several times quicker than reading it field by field.

use std::ops::Range;

use super::DELIMITERS;
use super::header::LONG_DELIMITER_PARTS;
use crate::format::csv::dialect::Dialect;
use crate::format::csv::fast::{State, quoted_one_by_one};
use crate::simd::{ByteSet, Kernel, Simd, last_block};
use crate::split::scanner::Window;

const DIGITS: ByteSet = ByteSet::of(b"0123456789");
const WHITESPACE: ByteSet = ByteSet::of(b" \t\n\x0C\r");

/// Gives the number of columns if two rows, which have their line ends, are plain:
///
/// - Each cell of the first is a name that has no digit, no quote, and no byte that may belong to another delimiter.
/// - The second has as many cells.
/// - No cell starts with a space.
pub(super) struct PlainWidth<'a> {
    pub dialect: Dialect,
    pub window: Window<'a>,
    pub rows: &'a [Range<u64>],
}

impl Kernel for PlainWidth<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Option<usize> {
        let (Dialect { escape: None, skips_spaces: false, .. }, [first, second]) = (self.dialect, self.rows) else {
            return None;
        };
        let names = self.count_cells::<true>(simd, first)?;
        (self.count_cells::<false>(simd, second)? == names).then_some(names)
    }
}

impl PlainWidth<'_> {
    /// `None` if the row is not plain.
    #[inline(always)]
    fn count_cells<const IS_HEADER: bool>(&self, simd: impl Simd, row: &Range<u64>) -> Option<usize> {
        let Self { dialect, window, .. } = *self;
        let (mut at, end) = ((row.start - window.base) as usize, (row.end - window.base) as usize);
        let (mut state, mut starts_cell, mut cells) = (State::row_start(dialect), 1, 1);
        while at < end {
            // Near the window's end the block starts before `at`.
            let block_end = window.bytes.len().min(at + 64);
            let (block, in_row) = (&last_block(&window.bytes[..block_end]), u64::MAX >> (at + 64).saturating_sub(end));
            let aligned = |mask: u64| mask >> (at + 64 - block_end) & in_row;

            let mut delimiters = aligned(simd.equal(block, dialect.delimiter));
            let quotes = if let Some(quote) = dialect.quote { aligned(simd.equal(block, quote)) } else { 0 };
            let bad_starts = if IS_HEADER {
                let mut odd = simd.one_of(block, &DIGITS);
                for delimiter in DELIMITERS {
                    odd |= simd.equal(block, delimiter);
                }
                for part in LONG_DELIMITER_PARTS {
                    odd |= simd.equal(block, part);
                }
                if quotes | aligned(odd) & !delimiters != 0 {
                    return None;
                }
                aligned(simd.one_of(block, &WHITESPACE)) | delimiters
            } else {
                let (mut quotes, mut quoted) = ([quotes], [0]);
                quoted_one_by_one(&mut quotes, &[delimiters], state, &mut quoted);
                delimiters &= !quoted[0];
                (state.is_quoted, state.may_open) = (quoted[0] >> 63 != 0, (delimiters | quotes[0]) >> 63 != 0);
                aligned(simd.equal(block, b' '))
            };
            if (delimiters << 1 | starts_cell) & bad_starts != 0 {
                return None;
            }
            (at, starts_cell, cells) = (at + 64, delimiters >> 63, cells + delimiters.count_ones() as usize);
        }
        Some(cells)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::csv::detect::cells::{Kind, kind};
    use crate::format::csv::detect::is_delimiter;
    use crate::simd::Isa;

    #[test]
    fn plain_rows_are_what_their_fields_show() {
        let long = "x".repeat(61);
        let bits = [",", "\"", " ", "7", ";", "a", &long];
        let rows = (0..7_usize.pow(5))
            .map(|number| (0..5).map(|place| bits[number / 7_usize.pow(place) % 7]).chain(["\n"]).collect::<String>());
        let (dialect, isas, mut plain) = (Dialect::default(), Isa::available(), 0);
        for row in rows.filter(|row| dialect.fields(row.as_bytes()).all(|field| dialect.quoted_len(field).is_some())) {
            for (first, second) in [(&*row, "1,2\n"), ("a,b\r\n", &*row)] {
                let (names, cells) = (dialect.fields(first.as_bytes()), dialect.fields(second.as_bytes()));
                let is_odd = |byte: &u8| byte.is_ascii_digit() || *byte == b'"' || is_delimiter(byte);
                let is_plain = names.clone().all(|name| kind(name) == Kind::Text && !name.iter().any(is_odd))
                    && !names.clone().chain(cells.clone()).any(|cell| cell.starts_with(b" "))
                    && (names.count(), cells.count()) == (2, 2);
                let text = [first, second].concat();
                let (window, middle) = (Window { bytes: text.as_bytes(), base: 0 }, first.len() as u64);
                for isa in &isas {
                    let width = isa.run(PlainWidth { dialect, window, rows: &[0..middle, middle..window.end()] });
                    assert_eq!(width, is_plain.then_some(2), "{text:?}");
                }
                plain += usize::from(is_plain);
            }
        }
        assert!(plain > 1000);
    }
}
