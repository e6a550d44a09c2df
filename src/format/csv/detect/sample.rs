//! The first rows as one delimiter cuts them, and whether the first two already settle everything.

use std::ops::Range;

use super::cells::{Kind, kind};
use super::header::long_delimiter;
use super::{Detected, is_delimiter};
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

/// What decides whether a row is sure to be the header.
#[derive(Default)]
struct FirstRow {
    cells: usize,
    /// The cells that have text other than a number or a date.
    names: usize,
    has_typed_cell: bool,
    /// Whether another likely delimiter stands outside quotes.
    has_rival: bool,
}

impl FirstRow {
    fn of(dialect: Dialect, bytes: &[u8]) -> Self {
        let mut row = Self::default();
        for field in dialect.fields(bytes) {
            match kind(&dialect.unquote(field)) {
                Kind::Text => row.names += 1,
                Kind::Empty => {}
                Kind::Number | Kind::Date => row.has_typed_cell = true,
            }
            row.has_rival |= dialect.unquoted_part(field).iter().any(is_delimiter);
            row.cells += 1;
        }
        row
    }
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

    /// Whether these rows, of which there are at most two, settle all that `options` leave open. `plain_width` is their
    /// number of cells, where [`PlainWidth`](super::plain::PlainWidth) has found them plain.
    #[inline(always)]
    pub fn is_conclusive(&self, options: Options, plain_width: Option<usize>) -> bool {
        let [first, second, ..] = self.rows else { return true };
        let (first, second) = (self.window.get(first.clone()), self.window.get(second.clone()));
        let dialect = self.dialect;
        let FirstRow { cells, names, has_typed_cell, has_rival } = match plain_width {
            Some(cells) => FirstRow { cells, names: cells, ..FirstRow::default() },
            None => FirstRow::of(dialect, first),
        };
        let is_delimiter_sure = options.delimiter.is_some()
            || (cells > 1
                && !has_rival
                && (plain_width.is_some()
                    || (dialect.fields(second).count() == cells && long_delimiter(dialect, first).is_none())));
        if !is_delimiter_sure {
            return false;
        }
        let is_header_sure = options.header_rows.is_some() || (!has_typed_cell && names == cells);
        let may_be_header = !first.starts_with(b"#") && !has_typed_cell;
        let lacks_title = !options.may_have_title() || (may_be_header && names >= MIN_SURE_NAMES);
        if is_header_sure && lacks_title {
            return true;
        }
        // Each line of a title starts with a label, so a value at the start of the second row settles what is left.
        (is_header_sure || !has_typed_cell)
            && (lacks_title || (may_be_header && names > 1))
            && dialect
                .fields(second)
                .next()
                .is_some_and(|cell| matches!(kind(&dialect.unquote(cell)), Kind::Number | Kind::Date))
    }

    pub fn has_leading_space(&self) -> bool {
        self.bytes().any(|row| self.dialect.fields(row).any(|field| field.starts_with(b" ")))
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

/// Whether over half of the rows pass `test`.
pub(super) fn most(rows: &[Row], test: impl Fn(&Row) -> bool) -> bool {
    2 * rows.iter().filter(|row| test(row)).count() > rows.len()
}
