//! Records as a stream of Arrow batches, which the caller pulls.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::Layout;
use super::batches::Batches;
use crate::error::{Error, Result};
use crate::record::format::RecordFormat;
use crate::record::options::{BadRecords, Partition};
use crate::record::run::{Pass, Plan, judge_rejects};
use crate::record::sources::{SourceList, Sources};
use crate::record::summary::PartitionSummary;
use crate::record::write::RejectSink;

/// The records of some inputs as Arrow batches, in flat memory. See [`Partition::records`].
///
/// An error is an [`ArrowError::ExternalError`] that holds an [`Error`], and it ends the stream.
pub struct Records {
    options: Arc<Partition>,
    sources: Arc<SourceList>,
    plan: Plan,
    batches: Batches,
    ready: VecDeque<RecordBatch>,
    /// It begins with the first batch that is asked for.
    pass: Option<Pass>,
    has_ended: bool,
    summary: Option<PartitionSummary>,
}

impl Partition {
    /// The records as Arrow batches, with one schema that fits them all. Unless an Avro [`schema`](Self::schema) gives
    /// that, this call reads all the input to find it, and copies a pipe to a temporary file.
    ///
    /// ```
    /// use fragmenta::record::Partition;
    /// use fragmenta::record::arrow_array::RecordBatchReader;
    ///
    /// let records = Partition::new().records(fragmenta::Content::from("id,zip\n1,02134\n2,10001\n"))?;
    /// let types: Vec<_> = records.schema().fields().iter().map(|field| field.data_type().to_string()).collect();
    /// assert_eq!(types, ["Int64", "Utf8"]);
    /// assert_eq!(records.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 2);
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an option is bad or is about outputs, or an input is broken or passes a limit.
    pub fn records(&self, sources: impl Into<Sources>) -> Result<Records> {
        self.check_one_output()?;
        if let Some(option) = [self.to.map(|_| "to"), self.compress.map(|_| "compress")].into_iter().flatten().next() {
            return Err(Error::option(option, "is for files, and these records are Arrow batches"));
        }
        let options = Arc::new(self.clone().to(RecordFormat::Parquet));
        let sources = Arc::new(SourceList::new(&options, sources.into())?);
        let mut plan = Plan::new(&options, &sources, None)?;
        plan.find_shape(&options, &sources, None, false)?;
        Ok(Records::new(options, sources, Layout::of(&plan).into(), plan))
    }
}

impl Records {
    fn new(options: Arc<Partition>, sources: Arc<SourceList>, layout: Arc<Layout>, plan: Plan) -> Self {
        let batches = Batches::new(layout);
        Self { options, sources, plan, batches, ready: VecDeque::new(), pass: None, has_ended: false, summary: None }
    }

    /// Another stream of the same records, from the first, without a new search for their schema. It fails at its first
    /// batch if an input is a pipe that has been read and was not copied. It replaces a file of rejects.
    pub fn again(&self) -> Self {
        let mut options = Partition::clone(&self.options);
        if let BadRecords::File(_, file) = &mut options.rejects {
            *file = file.replace(true);
        }
        Self::new(options.into(), self.sources.clone(), self.batches.layout.clone(), self.plan.clone())
    }

    /// What became of the records, once the stream has ended well.
    pub fn summary(&self) -> Option<&PartitionSummary> {
        self.summary.as_ref()
    }

    /// As [`next`](Iterator::next), with this crate's error.
    ///
    /// # Errors
    /// As [`Partition::split`].
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.ready.is_empty() && !self.has_ended {
            self.advance().inspect_err(|_| self.has_ended = true)?;
        }
        Ok(self.ready.pop_front())
    }

    fn advance(&mut self) -> Result<()> {
        let pass = match &mut self.pass {
            Some(pass) => pass,
            None => {
                let rejects = RejectSink::new(&self.options.rejects, &self.sources.inputs(), &self.sources, None)?;
                self.pass.insert(Pass::new(&self.options, &self.sources, &self.plan, rejects, false)?)
            }
        };
        if let Some(few) = self.batches.next_few(pass)? {
            self.ready = few.into();
            return Ok(());
        }
        let mut summary = self.batches.summary(pass)?;
        summary.rejects = pass.rejects.take().map(RejectSink::commit).transpose()?.unwrap_or_default();
        judge_rejects(&self.options, &summary)?;
        self.ready.extend(self.batches.last());
        (self.has_ended, self.pass, self.summary) = (true, None, Some(summary));
        Ok(())
    }
}

impl Drop for Records {
    fn drop(&mut self) {
        // A reader that has had enough is no reason to lose the bad records that came before.
        if let Some(rejects) = self.pass.take().filter(|_| !self.has_ended).and_then(|pass| pass.rejects) {
            let _ = rejects.commit();
        }
    }
}

impl Iterator for Records {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().map_err(ArrowError::from).transpose()
    }
}

impl RecordBatchReader for Records {
    fn schema(&self) -> SchemaRef {
        self.batches.layout.schema.clone()
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Records").field("schema", &self.batches.layout.schema).finish_non_exhaustive()
    }
}
