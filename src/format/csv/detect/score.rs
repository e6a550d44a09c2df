//! Scores how well each delimiter explains the first rows, and finds a title above the header.

use std::cmp::Reverse;
use std::ops::Range;

use crate::error::{Error, Result, message};
use crate::format::csv::dialect::Dialect;
use crate::format::csv::scan::Options;
use crate::split::scanner::Window;

/// The delimiters that are detected. The first is for a file of one column.
pub(crate) const DELIMITERS: [u8; 4] = *b",;\t|";

pub(crate) struct Detected {
    pub dialect: Dialect,
    pub title_rows: u64,
}

/// The first rows, as one delimiter cuts them. Any blank lines lie between the ranges.
pub(crate) struct Sample<'a> {
    pub dialect: Dialect,
    pub window: Window<'a>,
    pub rows: &'a [Range<u64>],
}

struct Row<'a> {
    bytes: &'a [u8],
    cells: usize,
    cells_with_text: usize,
    has_text_past_first_cell: bool,
    /// The cells with a quote outside their quoted part, as a wrong delimiter leaves them.
    misquoted_cells: usize,
    is_above_blank_line: bool,
}

/// How well a delimiter explains the rows, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Nothing,
    /// Most rows have it, but not the header.
    Body,
    /// The rows are a table under a title that has no sign of being one, or they are one column.
    Ambiguous,
    Header,
    /// The header, the row after it and most others have it.
    Table,
}

/// The delimiter with the greatest score wins. A field counts only where those above it are equal.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    fit: Fit,
    title_rows: Reverse<usize>,
    rows_as_wide_as_header: usize,
    misquoted_cells: Reverse<usize>,
    columns: usize,
    /// Of the delimiters these are the least likely to be text.
    is_tab_or_semicolon: bool,
}

pub(crate) fn choose(samples: &[Sample], options: Options) -> Result<Detected> {
    let declared = samples.iter().find(|sample| sample.declares_its_delimiter());
    let contenders = declared.map_or(samples, std::slice::from_ref);
    let scores = contenders.iter().filter_map(|sample| Some((sample.score(options)?, sample)));
    let Some((score, sample)) = scores.rev().max_by(|a, b| a.0.cmp(&b.0)) else {
        return Ok(Detected { dialect: contenders[0].dialect, title_rows: 0 });
    };
    let title_rows = score.title_rows.0;
    if score.fit == Fit::Ambiguous {
        let (rows, delimiter) =
            (crate::format::csv::scan::count_rows(title_rows as u64), char::from(sample.dialect.delimiter));
        let other = if delimiter == ';' { ',' } else { ';' };
        let problem = format!("this is either a title of {rows} above a table, or one column with {delimiter:?} in it");
        let hint = message!(
            "for a title, set `skip_rows={}`; for one column, set a delimiter that it lacks, as in `delimiter={}`",
            title_rows,
            other
        );
        return Err(Error::format(sample.rows[0].start, problem).with_hint(hint));
    }
    Ok(Detected { dialect: sample.dialect, title_rows: title_rows as u64 })
}

impl Sample<'_> {
    /// Whether no later row could change the detected. The second row is there where the delimiter is in question.
    pub fn is_conclusive(&self) -> bool {
        let mut rows = self.rows.iter().map(|row| self.window.get(row.clone()));
        let Some(first) = rows.next() else { return true };
        let (mut cells, mut has_text_past_first_cell, mut has_rival) = (0, false, false);
        for field in self.dialect.fields(first) {
            has_text_past_first_cell = has_text_past_first_cell || (cells > 0 && self.dialect.has_text(field));
            has_rival |= self.unquoted_part(field).iter().any(|byte| DELIMITERS.contains(byte));
            cells += 1;
        }
        let agrees = |second| !has_rival && self.dialect.fields(second).count() == cells;
        has_text_past_first_cell && !is_comment(first) && rows.next().is_none_or(agrees)
    }

    /// Whether the first row is the `sep=;` that Excel reads.
    fn declares_its_delimiter(&self) -> bool {
        let named = |row: &Range<u64>| self.window.get(row.clone()).strip_prefix(b"sep=");
        let named = self.rows.first().and_then(named);
        matches!(named, Some([byte] | [byte, b'\r' | b'\n', ..]) if *byte == self.dialect.delimiter)
    }

    /// `None` if the delimiter plays no part.
    fn score(&self, options: Options) -> Option<Score> {
        let rows: Vec<Row> = (0..self.rows.len()).filter_map(|number| self.row(number)).collect();
        let least = usize::from(self.declares_its_delimiter());
        let title_rows = if options.may_have_title() { count_title_rows(&rows).max(least) } else { 0 };
        let (title, table) = rows.split_at(title_rows);
        let (header, body) = table.split_first()?;
        let is_divided = |row: &Row| row.cells > 1;
        let fit = match (is_divided(header), most(body, is_divided)) {
            _ if !has_signs_of_title(title) => Fit::Ambiguous,
            (true, true) if is_divided(&body[0]) => Fit::Table,
            (true, _) => Fit::Header,
            (false, true) => Fit::Body,
            (false, false) => Fit::Nothing,
        };
        (fit > Fit::Nothing || title_rows > 0).then(|| Score {
            fit,
            title_rows: Reverse(title_rows),
            rows_as_wide_as_header: body.iter().filter(|row| row.cells == header.cells).count(),
            misquoted_cells: Reverse(table.iter().map(|row| row.misquoted_cells).sum()),
            columns: header.cells,
            is_tab_or_semicolon: matches!(self.dialect.delimiter, b'\t' | b';'),
        })
    }

    fn row(&self, number: usize) -> Option<Row<'_>> {
        let range = self.rows.get(number)?;
        let mut row = Row {
            bytes: self.window.get(range.clone()),
            cells: 0,
            cells_with_text: 0,
            has_text_past_first_cell: false,
            misquoted_cells: 0,
            is_above_blank_line: self.rows.get(number + 1).is_some_and(|next| next.start > range.end),
        };
        for field in self.dialect.fields(row.bytes) {
            let has_text = self.dialect.has_text(field);
            row.has_text_past_first_cell |= has_text && row.cells > 0;
            row.cells += 1;
            row.cells_with_text += usize::from(has_text);
            let is_misquoted = self.unquoted_part(field).iter().any(|&byte| Some(byte) == self.dialect.quote);
            row.misquoted_cells += usize::from(is_misquoted);
        }
        Some(row)
    }

    #[inline(always)]
    fn unquoted_part<'a>(&self, field: &'a [u8]) -> &'a [u8] {
        &field[self.dialect.quoted_len(field).unwrap_or(field.len())..]
    }
}

/// `#id,name` is a header, and `# made on May 1, 2024` is not.
fn is_comment(row: &[u8]) -> bool {
    row.starts_with(b"# ") || row.starts_with(b"##")
}

/// The leading rows with text in at most their first cell, if most rows below have text in several. A comment counts
/// whatever it holds, unless it is as wide as the table.
fn count_title_rows(rows: &[Row]) -> usize {
    let is_narrow = |row: &Row| !row.has_text_past_first_cell;
    let columns = rows.iter().find(|row| !is_narrow(row) && !is_comment(row.bytes)).map(|row| row.cells);
    let is_remark = |row: &Row| is_comment(row.bytes) && columns.is_some_and(|columns| columns != row.cells);
    let leading = rows.iter().take_while(|row| is_narrow(row) || is_remark(row)).count();
    if most(&rows[leading..], |row| row.cells_with_text > 1) { leading } else { 0 }
}

/// Whether each row is padded with delimiters, starts with `#` or `sep=`, or has a blank row somewhere below it.
fn has_signs_of_title(title: &[Row]) -> bool {
    let mut below_last_blank = title.iter().rev().take_while(|row| !row.is_above_blank_line && row.cells_with_text > 0);
    below_last_blank.all(|row| row.cells > 1 || row.bytes.starts_with(b"#") || row.bytes.starts_with(b"sep="))
}

fn most(rows: &[Row], has_it: impl Fn(&Row) -> bool) -> bool {
    2 * rows.iter().filter(|row| has_it(row)).count() > rows.len()
}
