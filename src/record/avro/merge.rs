//! Joins Avro containers block by block.

use std::io::Write;

use super::container::{Container, Header, SYNC_LEN, frame_block};
use crate::content::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::interrupt;
use crate::record::read::open_avro;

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
        let container = open_avro(source, u64::MAX).map_err(|error| label.blame(error))?;
        if first.is_none() {
            let stored = container.header.to_bytes();
            out.write_all(&stored)?;
            first = Some((container.header.clone(), stored[stored.len() - SYNC_LEN..].to_vec()));
        }
        let (header, sync) = first.as_ref().expect("it was just set");
        if container.header.schema != header.schema {
            let error = Error::new(ErrorKind::Merge, "its Avro schema is not that of the first file");
            return Err(label.blame(error.with_hint("`partition` with a schema converts a file to that schema")));
        }
        let mut blocks = Blocks { container, header, sync };
        while let Some((count, block)) = blocks.next().map_err(|error| label.blame(error))? {
            out.write_all(&block)?;
            records = records.saturating_add(count);
        }
    }
    out.flush()?;
    first.map(|_| records).ok_or_else(|| Error::new(ErrorKind::Merge, "there are no Avro files to merge"))
}

/// One container's blocks, framed for the result.
struct Blocks<'a> {
    container: Container,
    header: &'a Header,
    sync: &'a [u8],
}

impl Blocks<'_> {
    fn next(&mut self) -> Result<Option<(u64, Vec<u8>)>> {
        interrupt::check()?;
        let Some(mut block) = self.container.next_block()? else { return Ok(None) };
        if self.container.header.codec != self.header.codec {
            let mut plain = Vec::new();
            self.container.decompress(&block, &mut plain)?;
            block.stored = self.header.codec.compress(&plain)?;
        }
        frame_block(&mut block.stored, 0, block.count, self.sync);
        Ok(Some((block.count, block.stored)))
    }
}
