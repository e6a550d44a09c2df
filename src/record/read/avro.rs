//! The records of an Avro container, a few blocks at a time.

use super::table_of;
use crate::content::Source;
use crate::decode::Decompressor;
use crate::error::{Error, Result};
use crate::fragment::{Rows, Table};
use crate::record::avro::{Container, Decoder};

/// Tiny records must not fill memory with their ranges.
const MOST_ROWS: usize = 1 << 19;

pub(in crate::record) fn open_avro(source: Source, max_item: u64) -> Result<Container> {
    Container::open(Box::new(Decompressor::new(source.into_reader().0)), max_item)
}

pub(super) struct Blocks {
    container: Container,
    table_size: usize,
    records: u64,
    /// For each block of the last table, its first row and its offset in the file.
    starts: Vec<(usize, u64)>,
}

impl Blocks {
    pub fn new(container: Container, table_size: usize) -> Self {
        Self { container, table_size, records: 0, starts: Vec::new() }
    }

    pub fn next_table(&mut self) -> Result<Option<Table>> {
        let (mut bytes, mut rows) = (Vec::new(), Rows::default());
        self.starts.clear();
        while bytes.len() <= self.table_size && rows.bodies.len().max(self.starts.len()) < MOST_ROWS {
            let Some(block) = self.container.next_block()? else { break };
            self.starts.push((rows.bodies.len(), block.offset));
            let mut start = bytes.len();
            self.container.decompress(&block, &mut bytes)?;
            let mut decoder = Decoder::new(&self.container.header.schema, &bytes[start..]);
            for _ in 0..block.count {
                decoder.skip_record().map_err(|error| error.at(block.offset))?;
                let end = bytes.len() - decoder.rest.len();
                rows.bodies.push(start as u64..end as u64);
                start = end;
            }
            if start < bytes.len() {
                return Err(Error::format(block.offset, "broken Avro data: a block has bytes after its last record"));
            }
        }
        let first = self.records;
        self.records += rows.bodies.len() as u64;
        Ok((!self.starts.is_empty()).then(|| table_of(bytes.into(), 0, first, rows)))
    }

    pub fn position(&self) -> u64 {
        self.starts.last().map_or(0, |&(_, offset)| offset)
    }

    /// A record's place is its number, and the offset of its block.
    pub fn place(&self, table: &Table, row: usize, error: &Error) -> Error {
        let (_, offset) = self.starts[self.starts.partition_point(|&(first, _)| first <= row) - 1];
        let message = format!("record {}: {}", table.first_index + row as u64 + 1, error.message());
        error.hint().into_iter().fold(Error::new(error.kind(), message).at(offset), Error::with_hint)
    }
}
