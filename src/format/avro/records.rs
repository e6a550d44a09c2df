//! The records of an Avro container, a few blocks at a time.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::Arc;

use super::writer::frame;
use super::{Block, Container, Decoder, Schema};
use crate::error::{Error, Result};
use crate::fragment::{Rows, Table};
use crate::threads::in_order;
use crate::value::Wanted;
use crate::value::read::{RecordReader, RecordSource, table_of};
use crate::value::tape::Tape;
use crate::value::write::{Copier, CopyStyle};

/// Tiny records must not fill memory with their ranges.
const MOST_ROWS: usize = 1 << 19;
const EMPTY_RECORDS_PER_BLOCK: u64 = 1 << 16;
/// What a block costs apart from its bytes, as if in bytes.
const BLOCK_COST: usize = 256;

pub(crate) struct AvroRecords {
    container: Container,
    /// Those that have been read, and are in no table yet.
    waiting: VecDeque<Block>,
    table_size: usize,
    threads: usize,
    /// What is left of a block whose records take no bytes.
    empty_records: Option<Block>,
    records: u64,
    /// For each block of the last table, its first row and its offset in the file.
    starts: Vec<(usize, u64)>,
}

/// The bytes of a block's records, unless they are the stored ones, and where each record ends.
type Unpacked = (Option<Vec<u8>>, Vec<usize>);

fn unpack(block: &Block, schema: &Schema) -> Result<Unpacked> {
    let bytes = block.decompress()?;
    let mut decoder = Decoder::new(schema, &bytes);
    let ends = (0..block.count).map(|_| decoder.skip_record().map(|()| bytes.len() - decoder.rest.len()));
    let ends = ends.collect::<Result<_>>().map_err(|error| error.at(block.offset))?;
    if !decoder.rest.is_empty() {
        return Err(Error::format(block.offset, "broken Avro data: a block has bytes after its last record"));
    }
    Ok((if let Cow::Owned(bytes) = bytes { Some(bytes) } else { None }, ends))
}

impl AvroRecords {
    pub fn new(container: Container, table_size: usize, threads: usize) -> Self {
        Self {
            container,
            waiting: VecDeque::new(),
            table_size,
            threads,
            empty_records: None,
            records: 0,
            starts: Vec::new(),
        }
    }

    /// A block of records that take no bytes may have any number of them, so it is given in pieces.
    fn next_block(&mut self) -> Result<Option<Block>> {
        let Some(mut block) =
            self.empty_records.take().map_or_else(|| self.container.next_block(), |rest| Ok(Some(rest)))?
        else {
            return Ok(None);
        };
        if block.count > EMPTY_RECORDS_PER_BLOCK
            && Decoder::new(&self.container.header.schema, &[]).skip_record().is_ok()
        {
            let mut rest = block.clone();
            (block.count, rest.count) = (EMPTY_RECORDS_PER_BLOCK, rest.count - EMPTY_RECORDS_PER_BLOCK);
            self.empty_records = Some(rest);
        }
        Ok(Some(block))
    }
}

impl RecordSource for AvroRecords {
    fn next_table(&mut self) -> Result<Option<Table>> {
        let cost = |block: &Block| block.stored.len() + BLOCK_COST;
        let mut stored: usize = self.waiting.iter().map(cost).sum();
        while stored <= self.table_size / 2
            && let Some(block) = self.next_block()?
        {
            stored += cost(&block);
            self.waiting.push_back(block);
        }
        let (waiting, schema) = (&self.waiting, &*self.container.header.schema);
        let (mut bytes, mut rows) = (Vec::with_capacity(stored), Rows::default());
        self.starts.clear();
        let work = |job: usize, unpacked: &mut Result<Unpacked>| *unpacked = unpack(&waiting[job], schema);
        // Only unpacking tells how many blocks fill a table. It then stops with no error.
        let commit = |job: usize, unpacked: &mut Result<Unpacked>| {
            let (own, ends) = unpacked.as_ref().map_err(|error| Some(error.clone()))?;
            self.starts.push((rows.bodies.len(), waiting[job].offset));
            let mut start = bytes.len() as u64;
            for end in ends.iter().map(|end| (bytes.len() + end) as u64) {
                rows.bodies.push(std::mem::replace(&mut start, end)..end);
            }
            bytes.extend_from_slice(own.as_ref().unwrap_or(&waiting[job].stored));
            (bytes.len() <= self.table_size && rows.bodies.len() < MOST_ROWS).then_some(()).ok_or(None)
        };
        let threads = if stored > 64 << 10 { self.threads } else { 1 };
        let workspaces = vec![Ok(Unpacked::default()); 2 * threads - 1];
        if let Err(Some(error)) = in_order(threads, waiting.len(), workspaces, work, commit) {
            return Err(error);
        }
        self.waiting.drain(..self.starts.len());
        let first = self.records;
        self.records += rows.bodies.len() as u64;
        Ok((!self.starts.is_empty()).then(|| table_of(bytes.into(), 0, first, rows)))
    }

    fn position(&self) -> u64 {
        self.starts.last().map_or(0, |&(_, offset)| offset)
    }

    /// A record's place is its number, and the offset of its block.
    fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        let (_, offset) = self.starts[self.starts.partition_point(|&(first, _)| first <= row) - 1];
        error.prefixed(format!("record {}: ", table.first_index + row as u64 + 1)).at(offset)
    }

    fn reader(&self, wanted: Wanted) -> Box<dyn RecordReader> {
        Box::new(AvroReader { schema: self.container.header.schema.clone(), wanted })
    }

    fn copier(&self, _: CopyStyle) -> Copier {
        frame(&self.container.header).into()
    }

    fn avro_schema(&self) -> Option<&str> {
        Some(&self.container.header.schema.text)
    }

    fn record_overhead(&self) -> usize {
        self.field_names().iter().flatten().map(|name| name.len() + 4).sum()
    }

    fn field_names(&self) -> Option<Vec<String>> {
        self.container.header.schema.field_names()
    }
}

#[derive(Clone)]
struct AvroReader {
    schema: Arc<Schema>,
    wanted: Wanted,
}

impl RecordReader for AvroReader {
    fn read(&mut self, table: &Table, row: usize, tape: &mut Tape) -> Result<()> {
        Decoder::new(&self.schema, &table.bytes[table.body(row)]).record(&self.wanted, tape)
    }

    fn fork(&self) -> Box<dyn RecordReader> {
        Box::new(self.clone())
    }
}
