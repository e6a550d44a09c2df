//! Turns the records of a pass into Arrow batches, one for each job.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;

use super::parquet::ParquetFile;
use super::{Columns, Layout, library_error};
use crate::error::{Error, Result};
use crate::fragment::Table;
use crate::record::format::RecordFormat;
use crate::record::run::{Job, Pass, Pipeline, Scratch, in_parallel};
use crate::record::summary::PartitionSummary;
use crate::record::write::Listing;
use crate::threads::thread_count;
use crate::value::Wanted;

pub(super) struct Batches {
    pub layout: Arc<Layout>,
    /// The table that is being worked on, and the jobs that are left of it.
    open: Option<(Table, VecDeque<Job>)>,
    /// The batch of the last job so far, and that job's input and number. The next table may have the rest of it.
    unfinished: Option<((usize, u64), RecordBatch)>,
    /// The builders that are not in use. They are kept from table to table, since they know how much room they need.
    spare: Mutex<Vec<Columns>>,
    pub rows: u64,
}

#[derive(Default)]
struct Built {
    scratch: Scratch,
    /// A failure may only mean that the records have outgrown a guessed shape, which is found out in order.
    batch: Option<Result<RecordBatch, (usize, Error)>>,
}

impl Batches {
    pub fn new(layout: Arc<Layout>) -> Self {
        Self { layout, open: None, unfinished: None, spare: Mutex::default(), rows: 0 }
    }

    /// The next few batches, of which there may be none yet. `None` once the pass has ended. They are the same however
    /// the input was cut into tables.
    pub fn next_few(&mut self, pass: &mut Pass) -> Result<Option<Vec<RecordBatch>>> {
        let (size, at_once) = self.layout.batching(&pass.options);
        let (table, mut jobs) = match self.open.take() {
            Some(open) => open,
            None => {
                let Some(table) = pass.next_table()? else { return Ok(None) };
                let jobs = pass.jobs(&table, self.layout.record_overhead(), size as u64);
                (table, jobs.into())
            }
        };
        let now: Vec<_> = jobs.drain(..jobs.len().min(2 * at_once)).collect();
        let batches = self.build(pass, &table, &now);
        if batches.is_ok() && jobs.is_empty() {
            pass.reject_lines(&table, u64::MAX)?;
        } else {
            self.open = Some((table, jobs));
        }
        batches.map(Some)
    }

    /// The batches that end within these jobs.
    fn build(&mut self, pass: &mut Pass, table: &Table, jobs: &[Job]) -> Result<Vec<RecordBatch>> {
        let (options, pipeline) = (pass.options.clone(), Pipeline::for_writing(pass, Wanted::All, false)?);
        let Self { layout, unfinished, spare, rows, .. } = self;
        let spare = &*spare;
        let spare = || spare.lock().unwrap_or_else(PoisonError::into_inner);
        let build = |rows: std::ops::Range<usize>, built: &mut Built| {
            let spare_columns = spare().pop();
            let (mut columns, mut failure) = (spare_columns.unwrap_or_else(|| Columns::new(layout.clone())), None);
            pipeline.write_each(table, rows.clone(), &mut built.scratch, |row, record, _| {
                if failure.is_none() {
                    failure = columns.push(record).err().map(|error| (row, error));
                }
                Ok(())
            });
            let batch = failure.map_or_else(|| columns.finish().map_err(|error| (rows.start, error)), Err);
            if batch.is_ok() {
                spare().push(columns);
            }
            built.batch = Some(batch);
            Ok(())
        };
        let mut batches = Vec::new();
        in_parallel(&options, table, jobs, build, |job, Built { scratch, batch }| {
            pass.accept(scratch)?;
            let batch =
                batch.take().expect("the job is done").map_err(|(row, error)| pass.input.place(table, row, error))?;
            pass.reject_all(table, scratch)?;
            *rows += batch.num_rows() as u64;
            let key = (pass.index, job.number);
            let batch = match unfinished.take() {
                Some((own, start)) if own == key => {
                    arrow_select::concat::concat_batches(&layout.schema, [&start, &batch]).map_err(library_error)?
                }
                earlier => {
                    batches.extend(earlier.map(|(_, batch)| batch).filter(|batch| batch.num_rows() > 0));
                    batch
                }
            };
            *unfinished = Some((key, batch));
            Ok(())
        })?;
        Ok(batches)
    }

    /// The last batch, once there are no more tables.
    pub fn last(&mut self) -> Option<RecordBatch> {
        self.unfinished.take().map(|(_, batch)| batch).filter(|batch| batch.num_rows() > 0)
    }

    pub fn summary(&self, pass: &mut Pass) -> Result<PartitionSummary> {
        let listing = Listing::new(&pass.options, &pass.input.label, RecordFormat::Parquet, false);
        Ok(PartitionSummary { is_conversion: true, ..pass.finish(listing.with_one_output(self.rows))? })
    }
}

/// Writes all the records as one Parquet file. If it fails because they have outgrown a guessed shape, `failed_table` is
/// the table in which they did.
pub(super) fn write_one_file(
    pass: &mut Pass,
    out: &mut (dyn Write + Send),
    failed_table: &mut Option<Table>,
) -> Result<PartitionSummary> {
    let mut batches = Batches::new(Layout::of(&pass.plan).into());
    let mut file = ParquetFile::new(out, &batches.layout, &pass.options, thread_count(pass.options.threads))?;
    while let Some(few) =
        batches.next_few(pass).inspect_err(|_| *failed_table = batches.open.take().map(|(table, _)| table))?
    {
        few.into_iter().try_for_each(|batch| file.push(batch))?;
    }
    batches.last().map_or(Ok(()), |batch| file.push(batch))?;
    let summary = batches.summary(pass)?;
    file.finish()?.flush()?;
    Ok(summary)
}
