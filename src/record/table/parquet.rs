//! Writes Arrow batches as Parquet. The columns of a row group are encoded on all cores, a few batches at a time, so
//! only encoded pages wait for the row group's end.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowLeafColumn, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::Compression as Codec;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::{Layout, library_error};
use crate::content::decode::Compression;
use crate::error::{Error, Result};
use crate::record::options::Partition;
use crate::threads::in_order;

/// A row group ends once its encoders hold this much memory, or once it has this many rows.
pub(super) const ROW_GROUP_MEMORY: usize = 32 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;
/// An empty dictionary takes some tens of kilobytes, which is too much for each of very many columns.
const MOST_DICTIONARIES: usize = 500;

/// The size at which a column's dictionary is given up. A number takes little more room than its index, and a text much more.
const NUMBER_DICTIONARY: usize = 512 << 10;
const TEXT_DICTIONARY: usize = 4 << 20;

pub(super) struct ParquetFile<W: Write + Send> {
    writer: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    threads: usize,
    batches_at_once: usize,
    /// The open row group: an encoder for each leaf column, and the batches that those have not had yet.
    encoders: Vec<Mutex<ArrowColumnWriter>>,
    waiting: Vec<RecordBatch>,
    rows: usize,
}

pub(super) fn codec(compression: Option<Compression>) -> Result<Codec> {
    match compression {
        None => Ok(Codec::SNAPPY),
        Some(Compression::Gzip) if cfg!(feature = "gzip") => Ok(Codec::GZIP(Default::default())),
        Some(Compression::Zstd) if cfg!(feature = "zstd") => {
            Ok(Codec::ZSTD(parquet::basic::ZstdLevel::try_new(3).map_err(library_error)?))
        }
        Some(other) => Err(Error::option(
            "compress",
            format!("Parquet cannot have {}: it takes gzip or zstd, and else has snappy", other.name()),
        )),
    }
}

/// Calls `work` for each of `0..jobs` on all threads, and gives the results in order. No job waits for a slow one.
fn for_each<T: Send>(
    threads: usize,
    jobs: usize,
    work: impl Fn(usize) -> parquet::errors::Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut results = Vec::with_capacity(jobs);
    in_order(
        threads,
        jobs,
        (0..jobs).map(|_| None).collect(),
        |job, result| *result = Some(work(job)),
        |_, result| result.take().expect("the job is done").map(|result| results.push(result)),
    )
    .map_err(library_error)?;
    Ok(results)
}

impl<W: Write + Send> ParquetFile<W> {
    pub fn new(out: W, layout: &Layout, options: &Partition, threads: usize) -> Result<Self> {
        let schema =
            ArrowSchemaConverter::new().with_coerce_types(true).convert(&layout.schema).map_err(library_error)?;
        let mut properties = WriterProperties::builder()
            .set_compression(codec(options.compress)?)
            .set_dictionary_enabled(layout.leaf_count() <= MOST_DICTIONARIES)
            .set_dictionary_page_size_limit(NUMBER_DICTIONARY)
            // An index of the pages would stay in memory until the file's end.
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_coerce_types(true);
        for text in schema.columns().iter().filter(|column| column.physical_type() == parquet::basic::Type::BYTE_ARRAY)
        {
            properties = properties.set_column_dictionary_page_size_limit(text.path().clone(), TEXT_DICTIONARY);
        }
        let properties = properties.build();
        let writer =
            SerializedFileWriter::new(out, schema.root_schema_ptr(), Arc::new(properties)).map_err(library_error)?;
        let factory = ArrowRowGroupWriterFactory::try_new(&writer, layout.schema.clone()).map_err(library_error)?;
        Ok(Self {
            writer,
            factory,
            threads,
            batches_at_once: layout.batching(options).1,
            encoders: Vec::new(),
            waiting: Vec::new(),
            rows: 0,
        })
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        let is_huge = batch.get_array_memory_size() > ROW_GROUP_MEMORY;
        self.waiting.push(batch);
        if self.waiting.len() >= self.batches_at_once || is_huge {
            self.encode()?;
            let encoders =
                self.encoders.iter_mut().map(|encoder| encoder.get_mut().unwrap_or_else(PoisonError::into_inner));
            if self.rows >= ROW_GROUP_ROWS
                || encoders.map(|encoder| encoder.memory_size()).sum::<usize>() >= ROW_GROUP_MEMORY
            {
                let chunks = self.end_row_group()?;
                self.append(chunks)?;
            }
        }
        Ok(())
    }

    /// Gives the waiting batches to the encoders.
    fn encode(&mut self) -> Result<()> {
        crate::interrupt::check()?;
        let batches = std::mem::take(&mut self.waiting);
        let Some(first) = batches.first() else { return Ok(()) };
        if self.encoders.is_empty() {
            let encoders = self.factory.create_column_writers(self.writer.flushed_row_groups().len());
            self.encoders = encoders.map_err(library_error)?.into_iter().map(Mutex::new).collect();
        }
        let (fields, threads) =
            (first.schema_ref().fields(), if self.rows > 1 << 10 || batches.len() > 1 { self.threads } else { 1 });
        let leaves: Vec<Vec<ArrowLeafColumn>> = for_each(threads, batches.len(), |batch| {
            let leaves = fields.iter().zip(batches[batch].columns()).map(|(field, array)| compute_leaves(field, array));
            Ok(leaves.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        })?;
        // The largest columns go first, so that the threads end together.
        let encoder = |column: usize| self.encoders[column].lock().unwrap_or_else(PoisonError::into_inner);
        let mut order: Vec<_> = (0..self.encoders.len()).collect();
        order.sort_by_cached_key(|&column| std::cmp::Reverse(encoder(column).get_estimated_total_bytes()));
        for_each(threads, order.len(), |job| {
            leaves.iter().try_for_each(|batch| encoder(order[job]).write(&batch[order[job]]))
        })
        .map(drop)
    }

    /// Ends the open row group, and gives its columns without writing them.
    fn end_row_group(&mut self) -> Result<Vec<ArrowColumnChunk>> {
        self.encode()?;
        let threads = if std::mem::take(&mut self.rows) > 1 << 10 { self.threads } else { 1 };
        let encoders: Vec<_> = self.encoders.drain(..).map(|encoder| Mutex::new(encoder.into_inner().ok())).collect();
        for_each(threads, encoders.len(), |column| {
            let encoder = encoders[column].lock().unwrap_or_else(PoisonError::into_inner).take();
            encoder.expect("each is closed once").close()
        })
    }

    /// A whole row group of these batches, which is not written yet. No row group may be open.
    pub fn row_group_of(&mut self, batches: Vec<RecordBatch>) -> Result<Vec<ArrowColumnChunk>> {
        (self.rows, self.waiting) = (batches.iter().map(RecordBatch::num_rows).sum(), batches);
        self.end_row_group()
    }

    pub fn append(&mut self, chunks: Vec<ArrowColumnChunk>) -> Result<()> {
        let mut row_group = self.writer.next_row_group().map_err(library_error)?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut row_group)).map_err(library_error)?;
        row_group.close().map(drop).map_err(library_error)
    }

    pub fn finish(mut self) -> Result<W> {
        if self.rows > 0 {
            let chunks = self.end_row_group()?;
            self.append(chunks)?;
        }
        self.writer.into_inner().map_err(library_error)
    }
}

/// The most that a row group adds to a file, with its part of the footer.
pub(super) fn stored_size(chunks: &[ArrowColumnChunk]) -> u64 {
    /// In the footer, for the fixed fields of a row group or of a column: their tags, and their numbers at full length.
    const FIXED: usize = 160;
    let of_chunk = |chunk: &ArrowColumnChunk| {
        let column = &chunk.close().metadata;
        let bounds = column.statistics().into_iter().flat_map(|found| [found.min_bytes_opt(), found.max_bytes_opt()]);
        let path = column.column_path().parts().iter().map(|part| part.len() + 3);
        // The bounds of numbers are stored twice, and there is a count for each level of nesting.
        let levels = 10 * (column.column_descr().max_def_level() + column.column_descr().max_rep_level() + 2) as usize;
        column.compressed_size() as usize
            + FIXED
            + levels
            + path.sum::<usize>()
            + 2 * bounds.flatten().map(<[u8]>::len).sum::<usize>()
    };
    (FIXED + chunks.iter().map(of_chunk).sum::<usize>()) as u64
}
