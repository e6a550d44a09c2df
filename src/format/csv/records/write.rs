//! Rows of CSV as RFC 4180 has them, but for their line ends.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::error::Result;
use crate::format::csv::dialect::Dialect;
use crate::value::write::{Frame, RecordWriter};
use crate::value::{SOLE_FIELD, Value, Wanted, as_record, bad_record, changed};

pub(crate) struct CsvWriter {
    columns: Vec<String>,
    places: HashMap<String, usize>,
}

impl CsvWriter {
    pub fn new(mut columns: Vec<String>) -> Self {
        if columns.is_empty() {
            columns.push(SOLE_FIELD.into());
        }
        Self { places: columns.iter().cloned().zip(0..).collect(), columns }
    }
}

impl RecordWriter for CsvWriter {
    fn frame(&self) -> Frame {
        let mut header = Vec::new();
        write_row(self.columns.iter().map(|name| Some(name.as_bytes().into())), &mut header);
        Frame::lines(&header)
    }

    /// A cell holds a nested value as JSON text.
    fn wanted(&self) -> Wanted {
        Wanted::Flat(Vec::new())
    }

    fn write<'v>(&self, record: &'v Value<'v>, out: &mut Vec<u8>) -> Result<()> {
        let Self { columns, places } = self;
        let record = as_record(record);
        let Value::Record(fields) = &*record else { unreachable!("it was made a record") };
        if fields.iter().map(|(name, _)| name).eq(columns) {
            write_row(fields.iter().map(|(_, value)| value.text().map(into_bytes)), out);
            return Ok(());
        }
        let mut cells = vec![None; places.len()];
        for (name, value) in fields {
            let place = places.get(&**name).ok_or_else(changed)?;
            if cells[*place].replace(value).is_some() {
                return Err(bad_record(format!("the field {name:?} is there twice, and CSV has one column for it")));
            }
        }
        write_row(cells.into_iter().map(|cell| cell?.text().map(into_bytes)), out);
        Ok(())
    }
}

#[inline]
fn into_bytes(text: Cow<'_, str>) -> Cow<'_, [u8]> {
    match text {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}

/// Null is nothing, and empty text is `""`.
#[inline]
fn write_row<'t>(cells: impl Iterator<Item = Option<Cow<'t, [u8]>>>, out: &mut Vec<u8>) {
    let (start, mut count) = (out.len(), 0);
    for cell in cells {
        match cell {
            Some(text) if text.is_empty() || has_any(&text, b",\"\r\n") => write_quoted(&text, out),
            Some(text) => out.extend_from_slice(&text),
            None => {}
        }
        out.push(b',');
        count += 1;
    }
    out.pop();
    // One column has no commas to show that another character is not the delimiter, and an empty line is no row.
    if count == 1 && out.get(start).is_none_or(|&first| first != b'"' && has_any(&out[start..], b";\t|")) {
        out.insert(start, b'"');
        out.push(b'"');
    }
    out.push(b'\n');
}

/// Writes a row of another dialect. Its text may be in any encoding.
pub(super) fn write_with_commas(dialect: Dialect, row: &[u8], out: &mut Vec<u8>) {
    write_row(dialect.fields(row).map(|field| (!field.is_empty()).then(|| dialect.unquote(field))), out);
}

#[inline(always)]
fn has_any<const N: usize>(text: &[u8], bytes: &[u8; N]) -> bool {
    text.iter().fold(false, |has, byte| has | bytes.iter().fold(false, |is, wanted| is | (byte == wanted)))
}

fn write_quoted(text: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + 2 * text.len() + 2, b'"');
    // Nested JSON is dense with quotes, so this takes no branch for them: a doubled one is there already.
    let (room, mut at) = (&mut out[start..], 1);
    for &byte in text {
        room[at] = byte;
        at += 1 + usize::from(byte == b'"');
    }
    out.truncate(start + at + 1);
}
