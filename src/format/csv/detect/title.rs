//! Finds the rows that stand above a table's header.

use super::sample::{Row, most};

/// More narrow rows than this are a table of their own.
const MAX_BLOCK_ROWS: usize = 50;

#[derive(Clone, Copy, Default)]
pub(super) struct Title {
    pub rows: usize,
    /// Whether the rows could as well be the start of a file of one column.
    pub is_ambiguous: bool,
}

pub(super) fn find(rows: &[Row]) -> Title {
    let block = block_above_blank_row(rows);
    let rest = &rows[block..];
    let lines = leading_lines(rest);
    Title { rows: block + lines, is_ambiguous: !has_signs_of_title(&rest[..lines]) }
}

/// The rows down to a blank one, if all are narrower than the table below it:
///
/// ```text
/// Account:;12345
/// Balance:;0 EUR
///
/// Date;Text;Amount
/// ```
fn block_above_blank_row(rows: &[Row]) -> usize {
    let (mut block, mut widest) = (0, 0);
    for (number, row) in rows.iter().enumerate().take(MAX_BLOCK_ROWS) {
        widest = widest.max(row.used_cells);
        let table = &rows[number + 1..];
        let is_last_of_block = row.is_above_blank_line || row.cells_with_text == 0;
        let is_header = |header: &Row| {
            // A last row with digits in it is more likely a long row of the table above.
            let is_stray = table.len() == 1 && header.bytes.iter().any(u8::is_ascii_digit);
            header.used_cells > widest && header.cells_with_text > 1 && !is_stray
        };
        if is_last_of_block && table.first().is_some_and(is_header) && most(table, |row| row.used_cells > widest) {
            block = number + 1;
        }
    }
    block
}

/// The leading rows that are comments or have text in at most their first cell, if most rows below have text in several.
fn leading_lines(rows: &[Row]) -> usize {
    let has_one_cell = |row: &Row| row.used_cells <= 1;
    let table = &rows[rows.iter().take_while(|row| has_one_cell(row) || row.bytes.starts_with(b"#")).count()..];
    let is_comment = |number: usize, row: &Row| {
        let is_narrower = most(table, |below| below.cells > row.cells || below.used_cells > row.used_cells);
        // `#id,name,note` may be a header over short rows, but not after other comments or with a space.
        let cannot_be_header = number > 0 || row.bytes.starts_with(b"# ") || row.bytes.starts_with(b"##");
        row.bytes.starts_with(b"#")
            && (is_narrower || (cannot_be_header && most(table, |below| below.cells != row.cells)))
    };
    let leading =
        rows.iter().enumerate().take_while(|&(number, row)| has_one_cell(row) || is_comment(number, row)).count();
    if most(&rows[leading..], |row| row.cells_with_text > 1) { leading } else { 0 }
}

/// Whether each row is padded with delimiters, starts with `#` or `sep=`, or has a blank row somewhere below it.
fn has_signs_of_title(title: &[Row]) -> bool {
    let mut below_last_blank = title.iter().rev().take_while(|row| !row.is_above_blank_line && row.cells_with_text > 0);
    below_last_blank.all(|row| row.cells > 1 || row.bytes.starts_with(b"#") || row.bytes.starts_with(b"sep="))
}
