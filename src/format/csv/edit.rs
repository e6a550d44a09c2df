//! Reads edited CSV in the dialect of its source.

use bytes::Bytes;

use super::Csv;
use super::dialect::Dialect;
use crate::error::Result;
use crate::format::lines::edit::Rows;
use crate::fragment::shape::Shape;
use crate::fragment::{Syntax, Wrapper};
use crate::merge::edit::{decoded, emptied, quoted, to_check};
use crate::split::scanner::UTF8_MARK;

#[derive(Default)]
pub(crate) struct CsvRows {
    header_rows: Option<u64>,
}

impl Rows for CsvRows {
    const CAN_BE_TRIMMED: bool = false;

    fn header(wrapper: &Wrapper) -> Bytes {
        wrapper.prefix.slice(if wrapper.prefix.starts_with(UTF8_MARK) { UTF8_MARK.len().. } else { 0.. })
    }

    fn parse(&mut self, whole: Bytes, shape: Shape, _: bool, wrapper: &Wrapper) -> Result<(Bytes, Bytes)> {
        let csv = Csv::of_dialect(dialect_of(wrapper));
        let header_rows = match self.header_rows {
            Some(rows) => rows,
            None => *self.header_rows.insert(csv.split(&to_check(Self::header(wrapper)))?.len() as u64),
        };
        let (csv, layout) = csv.header_rows(header_rows).batch(u64::MAX).observed();
        let rows = csv.split(&to_check(whole))?;
        let header = layout.get().ok_or_else(emptied)?.header.clone();
        let Some(body) = rows.ranges().next() else { return Ok((header, Bytes::new())) };
        let owns_mark = shape.is_marked() && wrapper.prefix.is_empty();
        Ok((header, decoded(&rows).slice(if owns_mark { 0 } else { body.start as usize }..body.end as usize)))
    }

    fn difference(header: &[u8], agreed: &[u8], wrapper: &Wrapper) -> Option<String> {
        header_difference(dialect_of(wrapper), header, agreed)
    }
}

fn dialect_of(wrapper: &Wrapper) -> Dialect {
    match wrapper.syntax {
        Syntax::Csv { delimiter, quote, escape } => {
            Dialect { delimiter, quote, escape, skips_spaces: false }.fitted_to(&CsvRows::header(wrapper))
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
