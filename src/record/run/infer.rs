//! The first pass, for a writer that must know every field before it writes the first record.

use super::for_rows;
use crate::error::{Error, ErrorKind, Result};
use crate::format::avro::Shape;
use crate::record::format::RecordFormat;
use crate::record::input::{Input, copy_rows};
use crate::record::options::Partition;
use crate::value::{Wanted, as_record};

/// Every row has every column, so records whose names are data would take space that grows with their square.
const MOST_FIELDS: usize = 20_000;

/// Bad records are passed over: the second pass deals with them.
pub(super) fn shape(options: &Partition, mut input: Input, to: RecordFormat) -> Result<Shape> {
    // CSV has nothing but text, whose type is that of a field with no values.
    let names_only = to == RecordFormat::Csv || input.format == RecordFormat::Csv;
    let reader = input.records.reader(if names_only { Wanted::Names } else { Wanted::All }, names_only);
    let mut shape = Shape::default();
    let mut records = 0;
    while let Some((table, _)) = input.next_table()? {
        let work = |rows: std::ops::Range<usize>, (found, copy): &mut (Shape, Vec<u8>)| {
            let (bytes_of, mut spare) = (copy_rows(&table, &rows, copy), Vec::new());
            for row in rows.filter(|&row| row == 0 || reader.may_add_fields(bytes_of(row))) {
                let Ok(record) = reader.read(bytes_of(row), table.wrapper(row), std::mem::take(&mut spare)) else {
                    continue;
                };
                found.add_record(&as_record(&record), names_only);
                spare = record.into_spare();
            }
            Ok(())
        };
        for_rows(options, &table, work, |_, (found, _)| {
            shape.merge_records(std::mem::take(found));
            if shape.field_names().len() <= MOST_FIELDS {
                return Ok(());
            }
            let error =
                Error::new(ErrorKind::Limit, format!("the records have more than {MOST_FIELDS} different fields"));
            Err(error.with_hint("write them as jsonl, or give a schema with a map"))
        })?;
        records += table.len() as u64;
        (options.on_progress.0)(input.progress(records, true));
    }
    Ok(shape)
}
