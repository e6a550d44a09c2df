//! The commonest keys, plain columns of CSV, found with bit masks and without making values of them.

use std::ops::Range;

use crate::fragment::Table;
use crate::record::key::{self, Key};
use crate::record::read::Syntax;
use crate::scan::csv::Dialect;
use crate::simd::{Kernel, Simd};

pub(super) struct KeyColumns {
    dialect: Dialect,
    positions: Vec<usize>,
}

impl KeyColumns {
    /// `None` unless every key is a column that the header names.
    pub fn new(syntax: &Syntax, keys: &[Key]) -> Option<Self> {
        let Syntax::Csv(columns) = syntax else { return None };
        let position = |key: &Key| match key.names.as_deref()? {
            [name] => columns.names.iter().position(|own| own == name),
            _ => None,
        };
        Some(Self { dialect: columns.dialect, positions: keys.iter().map(position).collect::<Option<_>>()? })
    }

    /// The cell at `position` of the row that `bytes` start with, if no quote or escape comes before its end.
    #[inline(always)]
    fn cell<'b>(&self, simd: impl Simd, bytes: &'b [u8], row_len: usize, position: usize) -> Option<&'b [u8]> {
        let Dialect { delimiter, quote, escape } = self.dialect;
        let (mut start, mut left, mut base) = (0, position, 0);
        while base < row_len {
            let block = bytes[base..].first_chunk()?;
            let in_row = u64::MAX >> (base + 64).saturating_sub(row_len);
            let mut special = 0;
            for byte in [quote, escape].into_iter().flatten() {
                special |= simd.equal(block, byte);
            }
            let ends = simd.equal(block, delimiter) | simd.equal(block, b'\n') | simd.equal(block, b'\r');
            let mut ends = ends & in_row & !special & special.wrapping_sub(1);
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
}

/// Appends the keys of `rows` and where they end, up to the first row that needs the reader. Gives that row.
pub(super) struct PlainKeys<'a> {
    pub columns: &'a KeyColumns,
    pub table: &'a Table,
    pub rows: Range<usize>,
    pub keys: &'a mut Vec<u8>,
    pub ends: &'a mut Vec<(usize, Option<usize>)>,
}

impl Kernel for PlainKeys<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        for row in self.rows.clone() {
            let (body, key_start) = (self.table.body(row), self.keys.len());
            let bytes = &self.table.bytes[body.start..];
            simd.prefetch(bytes, 2048);
            simd.prefetch(bytes, 2048 + 64);
            for &position in &self.columns.positions {
                match self.columns.cell(simd, bytes, body.len(), position) {
                    Some(cell) if key::encode_cell(cell, self.keys) => {}
                    _ => {
                        self.keys.truncate(key_start);
                        return row;
                    }
                }
            }
            self.ends.push((self.keys.len(), None));
        }
        self.rows.end
    }
}
