//! Joins Avro containers block by block.

use std::io::Write;

use super::container::{Container, SYNC_LEN, frame_block};
use crate::content::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::interrupt;

/// Joins Avro containers of one schema into one, and gives its number of records. No record is decoded. The result
/// has the first container's codec and metadata, and only blocks in another codec are compressed again.
///
/// # Errors
/// If there is no container, one is broken, its schema is not the first's, or reading or writing fails.
pub fn merge_avro(sources: impl IntoIterator<Item = Result<Source>>, mut out: impl Write) -> Result<u64> {
    let (mut first, mut records) = (None, 0u64);
    for source in sources {
        let source = source?;
        let label = source.label().clone();
        let mut container = Container::open(source, u64::MAX).map_err(|error| label.add_path(error))?;
        if first.is_none() {
            let stored = container.header.to_bytes();
            out.write_all(&stored)?;
            first = Some((container.header.clone(), stored[stored.len() - SYNC_LEN..].to_vec()));
        }
        let (header, sync) = first.as_ref().expect("it was just set");
        if container.header.schema != header.schema {
            let error = Error::new(ErrorKind::Merge, "its Avro schema is not that of the first file");
            return Err(label.add_path(error.with_hint("`partition` with a schema converts a file to that schema")));
        }
        while let Some(mut block) = container.next_block().map_err(|error| label.add_path(error))? {
            interrupt::check()?;
            if container.header.codec != header.codec {
                block.stored = header.codec.compress(&block.decompress().map_err(|error| label.add_path(error))?)?;
            }
            frame_block(&mut block.stored, 0, block.count, sync);
            out.write_all(&block.stored)?;
            records = records.saturating_add(block.count);
        }
    }
    out.flush()?;
    first.map(|_| records).ok_or_else(|| Error::new(ErrorKind::Merge, "there are no Avro files to merge"))
}
