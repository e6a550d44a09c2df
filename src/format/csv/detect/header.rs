//! Refuses a first row that would be misread as the header: one of data, one that only heads groups of columns, or one
//! with a delimiter of several bytes.

use std::borrow::Cow;

use super::cells::{Kind, kind};
use super::sample::Sample;
use crate::error::{Error, Result, message};
use crate::format::csv::dialect::{Dialect, offset_in};
use crate::format::csv::scanner::Options;

/// The bytes that a delimiter of several bytes is made of.
pub(super) const LONG_DELIMITER_PARTS: [u8; 7] = *b"~^*#@|\t";

pub(super) fn check(sample: &Sample, title_rows: usize, options: Options) -> Result<()> {
    let (dialect, mut body) = (sample.dialect, sample.bytes().skip(title_rows));
    let Some(header) = body.next() else { return Ok(()) };
    let offset = sample.rows[title_rows].start;
    if options.delimiter.is_none()
        && let Some(long) = long_delimiter(dialect, header)
        && body.clone().all(|row| memchr::memmem::find(row, long).is_some())
        // A spreadsheet may have empty columns between the others, and then its rows line up.
        && (long != [dialect.delimiter; 2]
            || dialect.delimiter == b'|'
            || body.clone().any(|row| dialect.fields(row).count() != dialect.fields(header).count()))
    {
        let problem =
            format!("the delimiter seems to be {:?}, and it can only be one byte", String::from_utf8_lossy(long));
        let hint = message!(
            "replace it first with a byte that the file lacks; or to cut at every single one, set `delimiter`"
        );
        return Err(Error::format(offset, problem).with_hint(hint));
    }
    if options.header_rows.is_none() && looks_like_data(dialect, header, body.clone()) {
        let mut hint =
            message!("if there is no header, set `header_rows=0`; if this is the header, set `header_rows=1`");
        if title_rows > 0 {
            hint = hint + message!("; if the header is above this row, set `skip_rows={}`", title_rows - 1);
        }
        let problem = "this row has numbers or dates wherever the rows below do, so it may not be a header";
        return Err(Error::format(offset, problem).with_hint(hint));
    }
    if options.header_rows.is_none() && heads_groups(dialect, header, body) {
        let problem = "this row leaves columns unnamed, and the next has only names, so the header may have two rows";
        let hint = message!(
            "to join their names, set `header_rows=2`; to take the second alone, set `skip_rows={}`; \
             if the second is data, set `header_rows=1`",
            options.skip_rows.unwrap_or(title_rows as u64) + 1
        );
        return Err(Error::format(offset, problem).with_hint(hint));
    }
    Ok(())
}

/// Whether `first` is what a spreadsheet makes of merged cells above the real names:
///
/// ```text
/// Customer,,Order,
/// id,name,day,total
/// 1,Ada,2026-01-02,3.50
/// ```
fn heads_groups<'a>(dialect: Dialect, first: &[u8], mut body: impl Iterator<Item = &'a [u8]>) -> bool {
    let kinds = |row: &[u8]| dialect.fields(row).map(|field| kind(&dialect.unquote(field))).collect::<Vec<_>>();
    let (first, Some(second)) = (kinds(first), body.next().map(kinds)) else { return false };
    // A first column with no name is an index, as pandas and R write it.
    let has_gap = first.iter().zip(&second).skip(1).any(|pair| pair == (&Kind::Empty, &Kind::Text));
    if !has_gap || second.iter().any(|kind| matches!(kind, Kind::Number | Kind::Date)) {
        return false;
    }
    let rows: Vec<_> = body.map(kinds).collect();
    let is_typed = |column: usize| {
        let mut cells = rows.iter().filter_map(|row| row.get(column)).filter(|&&kind| kind != Kind::Empty).peekable();
        cells.peek().is_some() && cells.all(|&kind| kind != Kind::Text)
    };
    (0..second.len()).any(|column| second[column] == Kind::Text && is_typed(column))
}

/// The run of punctuation that stands between all the row's cells, if it is more than the delimiter: `||`, `|~|` or `~|~`.
pub(super) fn long_delimiter(dialect: Dialect, row: &[u8]) -> Option<&[u8]> {
    let is_part = |byte: &&u8| {
        **byte == dialect.delimiter
            || (LONG_DELIMITER_PARTS.iter().any(|part| part == *byte)
                && ![dialect.quote, dialect.escape].contains(&Some(**byte)))
    };
    let first = dialect.fields(row).next()?;
    let at = offset_in(row, first) + first.len();
    let start = at - row[..at].iter().rev().take_while(is_part).count();
    let end = at + row[at..].iter().take_while(is_part).count();
    let long = &row[start..end];
    if long.len() < 2 || start == 0 || row[end..].trim_ascii().is_empty() || !long.iter().eq(long.iter().rev()) {
        return None;
    }
    let delimiters = |bytes: &[u8]| memchr::memchr_iter(dialect.delimiter, bytes).count();
    (memchr::memmem::find_iter(row, long).count() * delimiters(long) == delimiters(row)).then_some(long)
}

/// What the rows below the first have in one column.
#[derive(Clone, Default)]
struct Column {
    has_number: bool,
    has_date: bool,
    has_text: bool,
    has_other_than_year: bool,
}

fn year(cell: &[u8]) -> Option<i64> {
    integer(cell).filter(|year| (1500..2500).contains(year))
}

fn integer(cell: &[u8]) -> Option<i64> {
    str::from_utf8(cell.trim_ascii()).ok()?.parse().ok()
}

/// Whether some columns are numbers or dates, and so is `first` in every one of them.
fn looks_like_data<'a>(dialect: Dialect, first: &[u8], body: impl Iterator<Item = &'a [u8]>) -> bool {
    let first: Vec<Cow<[u8]>> = dialect.fields(first).map(|field| dialect.unquote(field)).collect();
    if first.iter().all(|cell| matches!(kind(cell), Kind::Empty | Kind::Text)) {
        return false;
    }
    let mut columns = vec![Column::default(); first.len()];
    for row in body {
        for (column, field) in columns.iter_mut().zip(dialect.fields(row)) {
            let cell = dialect.unquote(field);
            match kind(&cell) {
                Kind::Empty => continue,
                Kind::Number => column.has_number = true,
                Kind::Date => column.has_date = true,
                Kind::Text => column.has_text = true,
            }
            column.has_other_than_year |= year(&cell).is_none();
        }
    }
    let is_typed = |(cell, column): &(&Cow<[u8]>, &Column)| {
        (column.has_number || column.has_date) && !column.has_text && kind(cell) != Kind::Empty
    };
    let typed: Vec<_> = first.iter().zip(&columns).filter(is_typed).collect();
    // A date above numbers names a period.
    let fits = |(cell, column): &(&Cow<[u8]>, &Column)| match kind(cell) {
        Kind::Date => column.has_date,
        other => other == Kind::Number,
    };
    let years: Option<Vec<i64>> = typed.iter().map(|(cell, _)| year(cell)).collect();
    let is_run_of_years = years
        .is_some_and(|years| years.is_sorted_by(|a, b| a < b) || years.is_sorted_by(|a, b| a > b))
        && typed.iter().any(|(_, column)| column.has_other_than_year);
    // pandas numbers the columns that have no names.
    let counts_from_zero = |cells: Vec<&Cow<[u8]>>, fewest: usize| {
        cells.len() >= fewest && cells.iter().zip(0..).all(|(cell, place)| integer(cell) == Some(place))
    };
    let is_numbering = counts_from_zero(first.iter().filter(|cell| !cell.is_empty()).collect(), 2)
        || counts_from_zero(typed.iter().map(|(cell, _)| *cell).collect(), 3);
    !typed.is_empty() && typed.iter().all(fits) && !is_run_of_years && !is_numbering
}
