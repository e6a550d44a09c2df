//! The first pass, for a writer that must know every field before it writes the first record.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tempfile::NamedTempFile;

use super::for_rows;
use crate::content::{Content, Source};
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::record::avro::{Schema, Shape};
use crate::record::format::RecordFormat;
use crate::record::options::Partition;
use crate::record::read::{Input, Reader};
use crate::record::value::Wanted;
use crate::record::write::as_record;

/// Every row has every column, so records whose names are data would take space that grows with their square.
const MOST_FIELDS: usize = 20_000;

/// The source as content. A pipe is copied to a file in `scratch`, or else into memory.
pub(super) fn readable_twice(source: Source, scratch: Option<&Path>) -> Result<(Content, Option<NamedTempFile>)> {
    let Some(scratch) = scratch.filter(|_| source.content().is_none()) else {
        return Ok((source.into_content()?, None));
    };
    let (mut reader, label) = source.into_reader();
    let mut spool = NamedTempFile::new_in(scratch).in_file(scratch)?;
    io::copy(&mut reader, &mut spool).map_err(|error| label.blame(error.into()))?;
    let mut content = Content::open(spool.path())?;
    content.label = label;
    Ok((content, Some(spool)))
}

/// Bad records are passed over: the second pass deals with them.
pub(super) fn shape(options: &Partition, mut input: Input, to: RecordFormat) -> Result<Shape> {
    let (reader, mut shape) = (Reader::new(&input.syntax, Wanted::All, false), Shape::default());
    let mut records = 0;
    while let Some(table) = input.next_table()? {
        drop(input.bad_lines());
        let work = |rows: std::ops::Range<usize>, found: &mut Shape| {
            for record in rows.filter_map(|row| reader.read(&table, row, Vec::new()).ok()) {
                found.add_record(&as_record(&record), to == RecordFormat::Csv);
            }
            Ok(())
        };
        for_rows(options, &table, work, |_, found| {
            shape.merge_records(std::mem::take(found));
            if shape.field_names().len() <= MOST_FIELDS {
                return Ok(());
            }
            let error =
                Error::new(ErrorKind::Limit, format!("the records have more than {MOST_FIELDS} different fields"));
            Err(error.with_hint("write them as jsonl, or give a schema with a map"))
        })?;
        records += table.len() as u64;
        (options.watcher.0)(input.progress(records, true));
    }
    Ok(shape)
}

pub(super) fn schema(shape: &Shape) -> Result<Arc<Schema>> {
    let too_deep = |_| Error::new(ErrorKind::Limit, "the records are nested too deeply for an Avro schema");
    Schema::parse(&shape.schema()).map(Arc::new).map_err(too_deep)
}
