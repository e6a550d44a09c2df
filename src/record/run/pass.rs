//! One pass over all the inputs: the side of a run that sees the records in order. It opens each input in its turn,
//! cuts tables into jobs, checks a shape that was guessed, and sets bad records aside.

use std::ops::Range;
use std::sync::Arc;

use super::infer::check_size;
use super::pipeline::Scratch;
use super::plan::Plan;
use super::unmatched::Matches;
use crate::error::{Error, ErrorKind, Message, Result, message};
use crate::fragment::Table;
use crate::record::input::Input;
use crate::record::options::Partition;
use crate::record::sources::SourceList;
use crate::record::summary::{PartitionSummary, Progress};
use crate::record::write::{Listing, RejectSink};
use crate::value::bad_lines::BadLines;
use crate::value::shape::RecordShape;
use crate::value::write::{CopyStyle, Frames};

/// What a record costs a job apart from its bytes, at least.
const LEAST_OVERHEAD: u64 = 32;

pub(in crate::record) struct Pass {
    pub options: Arc<Partition>,
    pub plan: Arc<Plan>,
    sources: Arc<SourceList>,
    /// The input that is being read, and its position in the list.
    pub input: Input,
    pub index: usize,
    /// Whether this pass only finds the shape.
    pub is_first: bool,
    /// Where the plan's shape is a guess: the shape of the records so far.
    pub seen: Option<RecordShape>,
    /// Set when a record has shown that guess to be wrong.
    pub is_outgrown: bool,
    pub rejects: Option<RejectSink>,
    reject_frames: Frames,
    bad_lines: BadLines,
    matches: Matches,
    /// The records in the tables that have been given, and those before the last table.
    records: u64,
    records_before: u64,
    rejected_lines: u64,
    /// The bytes of the inputs that have ended.
    bytes_before: u64,
    notes: Vec<Message>,
    dialect: Option<String>,
}

/// Some rows of a table, which one thread works on.
pub(in crate::record) struct Job {
    pub rows: Range<usize>,
    /// The same for the last job of a table and the first of the next, if the table's end has cut one job in two.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    pub number: u64,
}

impl Pass {
    pub fn new(
        options: &Arc<Partition>,
        sources: &Arc<SourceList>,
        plan: &Plan,
        rejects: Option<RejectSink>,
        is_first: bool,
    ) -> Result<Self> {
        let input = sources.open(options, 0)?;
        Ok(Self {
            options: options.clone(),
            plan: plan.clone().into(),
            sources: sources.clone(),
            index: 0,
            is_first,
            seen: plan.sample.clone(),
            is_outgrown: false,
            rejects,
            reject_frames: input.records.copier(CopyStyle::AsFound).frames,
            bad_lines: BadLines::default(),
            matches: Matches::new(options.clone()),
            records: 0,
            records_before: 0,
            rejected_lines: 0,
            bytes_before: 0,
            notes: Vec::new(),
            dialect: input.records.dialect(),
            input,
        })
    }

    pub fn has_several_inputs(&self) -> bool {
        self.sources.0.len() > 1
    }

    /// The next records, of this input or of a later one. There may be none, if there are bad lines instead.
    pub fn next_table(&mut self) -> Result<Option<Table>> {
        if self.records > 0 {
            let read = self.bytes_before + self.input.records.position();
            (self.options.on_progress.0)(Progress { read, records: self.records, is_first_pass: self.is_first });
        }
        loop {
            if let Some((table, bad_lines)) = self.input.next_table()? {
                (self.records_before, self.bad_lines) = (self.records, bad_lines);
                self.records += table.len() as u64;
                if !self.is_first {
                    let sampled = self.matches.sample(&self.input, &table, !self.has_several_inputs());
                    sampled.map_err(|error| self.input.label.add_path(error))?;
                }
                return Ok(Some(table));
            } else if self.index + 1 == self.sources.0.len() {
                return Ok(None);
            }
            self.take_notes();
            self.bytes_before += self.input.records.position();
            self.index += 1;
            self.input = self.sources.open(&self.options, self.index)?;
            self.reject_frames = self.input.records.copier(CopyStyle::AsFound).frames;
        }
    }

    fn take_notes(&mut self) {
        let path = self.input.label.path.as_ref().filter(|_| self.has_several_inputs());
        let start = Message::from(path.map(|path| format!("{}: ", path.display())).unwrap_or_default());
        self.notes.extend(self.input.records.notes().into_iter().map(|note| start.clone() + note));
    }

    /// Cuts the last table into jobs of about `size` bytes. A record counts with its `overhead` in the output, so that
    /// short rows under a wide header do not fill memory. The cuts do not depend on where the tables end.
    pub fn jobs(&self, table: &Table, overhead: usize, size: u64) -> Vec<Job> {
        let overhead = LEAST_OVERHEAD.max((overhead + self.input.records.record_overhead()) as u64);
        let ends = table.rows.bodies.ends();
        let number_of = |row: usize| (ends[row] + (self.records_before + row as u64) * overhead) / size;
        let (mut jobs, mut start) = (Vec::new(), 0);
        while start < ends.len() {
            // A binary search for the first row of another job.
            let (number, mut low, mut high) = (number_of(start), start + 1, ends.len());
            while low < high {
                let middle = low.midpoint(high);
                if number_of(middle) == number { low = middle + 1 } else { high = middle }
            }
            jobs.push(Job { rows: start..low, number });
            start = low;
        }
        jobs
    }

    /// Takes in what a job has found. It fails, and sets `is_outgrown`, if the job's records do not have the guessed shape.
    pub fn accept(&mut self, scratch: &mut Scratch) -> Result<()> {
        self.matches.add(&scratch.matched);
        if let (Some(seen), Some(found)) = (&mut self.seen, scratch.new_shape()) {
            seen.merge(found);
            check_size(&self.plan, seen)?;
            self.is_outgrown = self.plan.shape.as_deref() != Some(&self.plan.settle(seen));
        }
        if self.is_outgrown {
            Err(Error::new(ErrorKind::Format, "the records have outgrown their shape"))
        } else {
            Ok(())
        }
    }

    /// Sets aside the bad lines of the last table that start before `offset`.
    pub fn reject_lines(&mut self, table: &Table, offset: u64) -> Result<()> {
        while let Some(((line, error), rejects)) = self.bad_lines.next_before(offset).zip(self.rejects.as_mut()) {
            self.rejected_lines += 1;
            rejects.push(self.reject_frames.of(table, 0), line, self.input.label.add_path(error))?;
        }
        Ok(())
    }

    /// Sets a bad record aside, or else fails with its position.
    #[cold]
    pub fn reject(&mut self, table: &Table, row: usize, error: Error) -> Result<()> {
        self.reject_lines(table, table.rows.bodies.start(row))?;
        let error = self.input.place(table, row, error);
        match &mut self.rejects {
            Some(rejects) => rejects.push(self.reject_frames.of(table, row), &table.bytes[table.body(row)], error),
            None if error.hint().is_some() => Err(error),
            None => Err(error.with_hint(message!("`rejects` sets bad records aside"))),
        }
    }

    /// The same for each of a job's bad records.
    #[cfg(feature = "arrow")]
    pub fn reject_all(&mut self, table: &Table, scratch: &mut Scratch) -> Result<()> {
        scratch.bad.drain(..).try_for_each(|(row, error)| self.reject(table, row, error))
    }

    pub fn note(&mut self, note: impl Into<Message>) {
        self.notes.push(note.into());
    }

    /// Ends the pass, whose outputs are in `listing`.
    pub fn finish(&mut self, listing: Listing) -> Result<PartitionSummary> {
        let (records_in, rejected) =
            (self.records + self.rejected_lines, self.rejects.as_ref().map_or(0, |rejects| rejects.count));
        let unmatched = self.matches.finish(records_in > rejected);
        let (unmatched, unmatched_paths) = unmatched
            .map_err(|error| if self.has_several_inputs() { error } else { self.input.label.add_path(error) })?;
        let own_notes = std::mem::take(&mut self.notes);
        self.take_notes();
        self.notes.extend(own_notes);
        self.notes
            .extend(listing.null_notes().chain(self.rejects.as_ref().and_then(RejectSink::note)).map(Message::from));
        Ok(PartitionSummary {
            records_in,
            records_out: listing.records(),
            rejected,
            partitions: listing.group_count() as u64,
            outputs: listing.entries.len() as u64,
            format: listing.format,
            rejects: Default::default(),
            reasons: self.rejects.as_mut().map(|rejects| std::mem::take(&mut rejects.reasons)).unwrap_or_default(),
            left_out: records_in - rejected - listing.records(),
            unmatched,
            unmatched_paths,
            dialect: self.dialect.take(),
            notes: std::mem::take(&mut self.notes),
            is_conversion: false,
            listing,
        })
    }
}
