//! Reads edited CSV in the dialect of its source.

use std::collections::HashSet;

use bytes::Bytes;

use super::Csv;
use super::dialect::Dialect;
use crate::content::decode::Compression;
use crate::error::Result;
use crate::format::lines::edit::RowSyntax;
use crate::fragment::shape::line_end;
use crate::fragment::{Fragments, Part, Replacement, Resplitter, SplitOptions, Syntax, Wrapper};
use crate::merge::edit::{decoded, emptied, misfit, quoted, threads_for, to_check};
use crate::split::scanner::UTF8_MARK;
use crate::split::{Scanned, item_finder};

pub(super) const SKIPS_EMPTY: u8 = 1;

pub(super) struct CsvRows {
    pub skips_empty: bool,
}

impl RowSyntax for CsvRows {
    const CAN_BE_TRIMMED: bool = false;

    fn header(wrapper: &Wrapper) -> Bytes {
        wrapper.prefix.slice(if wrapper.prefix.starts_with(UTF8_MARK) { UTF8_MARK.len().. } else { 0.. })
    }

    /// The title and the header are left out. A blank line stands for them, after which no byte order mark can come.
    fn resplitter(&self, _: &[u8], wrapper: &Wrapper) -> Result<Resplitter> {
        let items = item_finder(Csv::of_dialect(dialect_of(wrapper)).skip_empty(self.skips_empty).setup(None)?);
        Ok(Resplitter { items, lead: Some(b"\n"), starts_at_item: true })
    }

    fn difference(&self, header: &[u8], agreed: &[u8], wrapper: &Wrapper) -> Option<String> {
        header_difference(dialect_of(wrapper), header, agreed)
    }
}

/// Takes the header off an edit.
pub(super) fn unwrap(edit: Replacement, options: &SplitOptions) -> Result<Part> {
    let Replacement { whole, shape, wrapper, .. } = edit;
    let part = |header, body| Ok(Part::Edited { body, header: Some(header), shape });
    // Where the result is split again, that checks the rows. They are read here only to explain what looks wrong.
    if options.flags.is_some()
        && let Syntax::Csv { quote, .. } = wrapper.syntax
        && let Some(rows) = whole.strip_prefix(&wrapper.prefix[..])
        && looks_like_rows(rows, quote)
    {
        return part(CsvRows::header(wrapper), whole.slice_ref(rows));
    }
    let csv = Csv::of_dialect(dialect_of(wrapper)).threads(threads_for(&whole));
    let header_rows = csv.split(&to_check(CsvRows::header(wrapper)))?.len() as u64;
    let (csv, layout) = csv.header_rows(header_rows).batch(u64::MAX).observed();
    let rows = csv.split(&to_check(whole))?;
    let header = layout.get().ok_or_else(emptied)?.header.clone();
    let Some(body) = rows.ranges().next() else { return part(header, Bytes::new()) };
    let owns_mark = shape.is_marked() && wrapper.prefix.is_empty();
    let body = decoded(&rows).slice(if owns_mark { 0 } else { body.start as usize }..body.end as usize);
    if options.flags.is_none() && escapes_its_line_end(&body, shape.line_end(), dialect_of(wrapper))? {
        return Err(misfit("it ends in an escape, so it would run into the row after it"));
    }
    part(header, body)
}

/// Whether valid rows would take in a row after them. This is the only way in which they can move a neighbour, so it
/// stands in for splitting the result again where the options for that were not stored. `old_end` closed the old rows.
fn escapes_its_line_end(rows: &[u8], old_end: &[u8], dialect: Dialect) -> Result<bool> {
    if dialect.escape.is_none() || old_end.is_empty() {
        return Ok(false);
    }
    let followed = [rows, if line_end(rows).is_empty() { old_end } else { b"" }, b"x"].concat();
    Ok(Csv::of_dialect(dialect).split(&to_check(followed.into()))?.bodies().last() != Some(b"x"))
}

/// Whether an edit starts with one of its old rows, as it does after `grep` has dropped the header.
pub(super) fn starts_with_old_row(whole: &[u8], wrapper: &Wrapper, old_body: &[u8]) -> bool {
    let line_len = |text: &[u8]| memchr::memchr2(b'\r', b'\n', text).unwrap_or(text.len());
    let (first, header) = (&whole[..line_len(whole)], CsvRows::header(wrapper));
    let is_edge = |byte: Option<&u8>| matches!(byte, None | Some(b'\r' | b'\n'));
    let is_row = |at: usize| is_edge(old_body[..at].last()) && is_edge(old_body.get(at + first.len()));
    !first.is_empty()
        && !header.is_empty()
        && first.strip_prefix(UTF8_MARK).unwrap_or(first) != &header[..line_len(&header)]
        && memchr::memmem::find_iter(old_body, first).any(is_row)
}

/// The same where the old rows are gone, and only their number is known. A new header has as many rows under it as the
/// old one had, or else one of the old names.
pub(super) fn seems_headless(whole: &[u8], wrapper: &Wrapper, old_rows: u64) -> bool {
    let dialect = dialect_of(wrapper);
    let rows_of = |text: &[u8]| Csv::of_dialect(dialect).split(&to_check(Bytes::copy_from_slice(text))).ok();
    let names = |rows: &Fragments, count: usize| -> HashSet<Vec<u8>> {
        let cells = rows.bodies().take(count).flat_map(|row| dialect.fields(row));
        cells
            .map(|cell| dialect.unquote(cell).trim_ascii().to_ascii_lowercase())
            .filter(|name| !name.is_empty())
            .collect()
    };
    let old_header = CsvRows::header(wrapper);
    !whole.starts_with(&wrapper.prefix)
        && rows_of(&old_header).zip(rows_of(whole)).is_some_and(|(header, rows)| {
            let has_fewer_rows = (rows.len() as u64) < old_rows.saturating_add(header.len() as u64);
            has_fewer_rows && names(&header, header.len()).is_disjoint(&names(&rows, header.len()))
        })
}

/// Whether text starts and ends with a row, has no byte order mark or signature, and seems to close its quotes.
fn looks_like_rows(text: &[u8], quote: Option<u8>) -> bool {
    let last_row = &text[..text.len() - line_end(text).len()];
    let is_plain = |byte: Option<&u8>| byte.is_some_and(|byte| (b'!'..=b'~').contains(byte));
    is_plain(text.first())
        && Compression::of(text).is_none()
        && last_row.last().is_some_and(|byte| !byte.is_ascii_whitespace())
        && quote.is_none_or(|quote| memchr::memchr_iter(quote, text).count().is_multiple_of(2))
}

pub(super) fn dialect_of(wrapper: &Wrapper) -> Dialect {
    match wrapper.syntax {
        Syntax::Csv { delimiter, quote, escape } => {
            let (plain, header) = (Dialect { delimiter, quote, escape, skips_spaces: false }, CsvRows::header(wrapper));
            // The header is whole rows. If a quote after a space would never close, the scan took that quote as text.
            let fitted = plain.fitted_to(&header);
            if fitted.fields(&header).all(|field| fitted.quoted_len(field).is_some()) { fitted } else { plain }
        }
        _ => Dialect::default(),
    }
}

/// The first cell in which `header` has other text than `agreed`, which has as many rows.
pub(crate) fn header_difference(dialect: Dialect, header: &[u8], agreed: &[u8]) -> Option<String> {
    if header == agreed {
        return None;
    }
    let rows = |header: &[u8]| Csv::of_dialect(dialect).split(&to_check(Bytes::copy_from_slice(header)));
    match (rows(header), rows(agreed)) {
        (Ok(rows), Ok(others)) => {
            rows.bodies().zip(others.bodies()).find_map(|(row, other)| column_difference(dialect, row, other))
        }
        (Err(error), _) | (_, Err(error)) => Some(error.message().into()),
    }
}

/// The first column in which `row` has other text than `expected`.
fn column_difference(dialect: Dialect, row: &[u8], expected: &[u8]) -> Option<String> {
    let [mut cells, mut others] = [row, expected].map(|row| dialect.fields(row).map(|field| dialect.unquote(field)));
    (1_u64..).find_map(|column| match (cells.next(), others.next()) {
        (None, None) => Some(None),
        (Some(cell), Some(other)) if cell == other => None,
        (Some(cell), Some(other)) => {
            Some(Some(format!("column {column} is {}, not {}", quoted(&cell), quoted(&other))))
        }
        (Some(cell), None) => Some(Some(format!("column {column}, {}, is extra", quoted(&cell)))),
        (None, Some(other)) => Some(Some(format!("column {column}, {}, is missing", quoted(&other)))),
    })?
}
