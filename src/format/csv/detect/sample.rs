//! The first rows as one delimiter cuts them, and whether the first two already settle everything.

use std::ops::Range;

use super::cells::{Kind, kind};
use super::header::long_delimiter;
use super::{DELIMITERS, Detected};
use crate::format::csv::dialect::Dialect;
use crate::format::csv::scanner::Options;
use crate::split::scanner::Window;

/// A row with this many names is a header, and not a line such as `Owner;Ada;Branch;Oslo` above one.
const MIN_SURE_NAMES: usize = 5;

pub(super) struct Sample<'a> {
    pub dialect: Dialect,
    pub window: Window<'a>,
    /// Any blank lines lie between the ranges.
    pub rows: &'a [Range<u64>],
}

/// The measures of one row.
pub(super) struct Row<'a> {
    pub bytes: &'a [u8],
    pub cells: usize,
    pub cells_with_text: usize,
    /// The cells up to the last that has text.
    pub used_cells: usize,
    /// The cells with a quote outside their quoted part, as a wrong delimiter leaves them.
    pub misquoted_cells: usize,
    pub is_above_blank_line: bool,
}

impl<'a> Sample<'a> {
    pub fn bytes(&self) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.rows.iter().map(|row| self.window.get(row.clone()))
    }

    pub fn detected(&self, title_rows: usize, options: Options) -> Detected {
        let dialect = match options.skips_spaces {
            None if options.header_rows() > 0 => {
                self.dialect.fitted_to(self.bytes().nth(title_rows).unwrap_or_default())
            }
            _ => self.dialect,
        };
        Detected { dialect, title_rows: title_rows as u64 }
    }

    /// Whether these rows, of which there are at most two, settle all that `options` leave open.
    pub fn is_conclusive(&self, options: Options) -> bool {
        let mut rows = self.bytes();
        let (Some(first), Some(second)) = (rows.next(), rows.next()) else { return true };
        let dialect = self.dialect;
        let (mut cells, mut names, mut has_typed_cell, mut has_rival) = (0, 0, false, false);
        for field in dialect.fields(first) {
            match kind(&dialect.unquote(field)) {
                Kind::Text => names += 1,
                Kind::Empty => {}
                Kind::Number | Kind::Date => has_typed_cell = true,
            }
            has_rival |= dialect.unquoted_part(field).iter().any(|byte| DELIMITERS.contains(byte));
            cells += 1;
        }
        let is_delimiter_sure = || {
            cells > 1
                && !has_rival
                && dialect.fields(second).count() == cells
                && long_delimiter(dialect, first).is_none()
        };
        // Each line of a title starts with a label.
        let starts_with_value = || {
            dialect
                .fields(second)
                .next()
                .is_some_and(|cell| matches!(kind(&dialect.unquote(cell)), Kind::Number | Kind::Date))
        };
        let lacks_title = || {
            !first.starts_with(b"#")
                && !has_typed_cell
                && (names >= MIN_SURE_NAMES || (names > 1 && starts_with_value()))
        };
        (options.delimiter.is_some() || is_delimiter_sure())
            && (options.header_rows.is_some() || (!has_typed_cell && (names == cells || starts_with_value())))
            && (!options.may_have_title() || lacks_title())
    }

    pub fn has_leading_space(&self) -> bool {
        // The pair alone is quick to rule out, but it may also stand inside quotes.
        let is_padded = |row| {
            has_pair(row, [self.dialect.delimiter, b' '])
                && self.dialect.fields(row).any(|field| field.starts_with(b" "))
        };
        self.bytes().any(|row| row.starts_with(b" ") || is_padded(row))
    }

    /// Whether the first row is the `sep=;` that Excel reads.
    pub fn declares_its_delimiter(&self) -> bool {
        let named = self.bytes().next().and_then(|row| row.strip_prefix(b"sep="));
        matches!(named, Some([byte] | [byte, b'\r' | b'\n', ..]) if *byte == self.dialect.delimiter)
    }

    pub fn measure(&self) -> Vec<Row<'a>> {
        let measure = |(number, bytes): (usize, &'a [u8])| {
            let is_above_blank_line = self.rows.get(number + 1).is_some_and(|next| next.start > self.rows[number].end);
            let mut row =
                Row { bytes, cells: 0, cells_with_text: 0, used_cells: 0, misquoted_cells: 0, is_above_blank_line };
            for field in self.dialect.fields(bytes) {
                row.cells += 1;
                if self.dialect.has_text(field) {
                    (row.cells_with_text, row.used_cells) = (row.cells_with_text + 1, row.cells);
                }
                let is_misquoted =
                    self.dialect.unquoted_part(field).iter().any(|&byte| Some(byte) == self.dialect.quote);
                row.misquoted_cells += usize::from(is_misquoted);
            }
            row
        };
        self.bytes().enumerate().map(measure).collect()
    }
}

/// This has no early exit, so that it compiles to vector code.
#[inline]
fn has_pair(bytes: &[u8], [first, second]: [u8; 2]) -> bool {
    bytes.iter().zip(bytes.iter().skip(1)).fold(false, |has, (&byte, &next)| has | ((byte == first) & (next == second)))
}

/// Whether over half of the rows pass `test`.
pub(super) fn most(rows: &[Row], test: impl Fn(&Row) -> bool) -> bool {
    2 * rows.iter().filter(|row| test(row)).count() > rows.len()
}
