//! Takes each record to its group. Keys and conversions are worked out on all cores, and then placed in order.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};

use bytes::Bytes;

use super::cells::{KeyColumns, PlainKeys};
use super::for_rows;
use super::unmatched::Matches;
use crate::content::Label;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Table;
use crate::record::format::RecordFormat;
use crate::record::options::Partition;
use crate::record::read::{BadLines, Input, Reader, Syntax};
use crate::record::summary::{MOST_REASONS, Summary};
use crate::record::value::{Value, Wanted};
use crate::record::write::{Disk, Encoder, Frames, Groups, Listing, RejectSink};
use crate::report::compact;
use crate::simd::Isa;
use crate::split::{parallel, thread_count};

pub(super) struct Router<'a> {
    pub options: &'a Partition,
    pub label: &'a Label,
    pub to: RecordFormat,
    pub isa: Isa,
    /// `None` where records keep their bytes.
    pub encoder: Option<Encoder>,
    pub disk: Option<&'a Disk>,
}

/// How keys are got from the input.
struct Reading {
    reader: Reader,
    is_xml: bool,
    /// The shortcut, where there is one.
    columns: Option<KeyColumns>,
}

/// What one thread has worked out for some rows.
#[derive(Default)]
struct Prepared {
    keys: Vec<u8>,
    /// The records whose bytes are not those of the input.
    records: Vec<u8>,
    /// For each row, where its key ends and, if it has new bytes, where those do.
    ends: Vec<(usize, Option<usize>)>,
    bad: VecDeque<(usize, Error)>,
    /// For each key, the bits of its paths that have matched.
    matched: Vec<u64>,
    write_failure: Option<Error>,
}

/// The side that sees the records in order.
struct Placer<'a> {
    groups: Groups<'a>,
    frames: Frames,
    rejects: Option<&'a mut RejectSink>,
    reject_frames: Frames,
    matches: Matches<'a>,
    records_in: u64,
    rejected: u64,
    reasons: Vec<Error>,
    /// The reasons from the current table, with their rows where they have no position yet.
    unplaced: Vec<(Option<usize>, Error)>,
    bad_lines: BadLines,
    /// The row that the run's error is about.
    failed_row: Option<usize>,
}

impl Router<'_> {
    pub fn run(&self, mut input: Input, rejects: Option<&mut RejectSink>) -> Result<(Summary, Vec<Bytes>)> {
        let Self { options, label, to, .. } = *self;
        let mut wanted = if self.encoder.is_some() { Wanted::All } else { Wanted::Only(Vec::new()) };
        options.keys.iter().for_each(|key| key.path.want(&mut wanted));
        let reading = Reading {
            reader: Reader::new(&input.syntax, wanted, self.encoder.is_none()),
            is_xml: matches!(input.syntax, Syntax::Xml),
            columns: KeyColumns::new(&input.syntax, &options.keys).filter(|_| self.encoder.is_none()),
        };
        let mut next = input.next_table()?;
        let keeping = |to| Frames::keeping(&input.syntax, to, next.as_ref());
        let mut placer = Placer {
            groups: Groups::new(options, Listing::new(options, label, to, self.encoder.is_none()), self.disk),
            frames: self.encoder.as_ref().map_or_else(|| keeping(to), Encoder::frames),
            rejects,
            reject_frames: keeping(input.syntax.format()),
            matches: Matches::new(options),
            records_in: 0,
            rejected: 0,
            reasons: Vec::new(),
            unplaced: Vec::new(),
            bad_lines: BadLines::default(),
            failed_row: None,
        };
        while let Some(table) = next {
            placer.matches.sample(&input.syntax, &table).map_err(|error| label.blame(error))?;
            placer.bad_lines = input.bad_lines();
            let prepare = |rows, prepared: &mut Prepared| {
                prepared.write_failure = self.disk.and_then(|disk| disk.drain().err());
                self.prepare(&reading, &table, rows, prepared);
            };
            let outcome = for_rows(options, &table, prepare, |rows, prepared| placer.place(&table, rows, prepared));
            outcome.map_err(|error| match placer.failed_row {
                Some(row) => input.place(&table, row, error),
                None => label.blame(error),
            })?;
            placer.reject_lines(&table, u64::MAX)?;
            placer.reasons.extend(placer.unplaced.drain(..).map(|(row, error)| match row {
                Some(row) => input.place(&table, row, error),
                None => label.blame(error),
            }));
            drop(table);
            next = input.next_table()?;
        }
        self.finish(placer, input.notes())
    }

    fn prepare(&self, reading: &Reading, table: &Table, mut rows: Range<usize>, prepared: &mut Prepared) {
        let Prepared { keys, records, ends, bad, matched, .. } = prepared;
        keys.clear();
        records.clear();
        ends.clear();
        matched.resize(self.options.keys.len(), reading.columns.is_some().into());
        let mut spare = Vec::new();
        loop {
            if let Some(columns) = &reading.columns {
                rows.start = self.isa.run(PlainKeys { columns, table, rows: rows.clone(), keys, ends });
            }
            let Some(row) = rows.next() else { return };
            let written = reading.reader.read(table, row, std::mem::take(&mut spare)).and_then(|record| {
                for (key, matched) in self.options.keys.iter().zip(&mut *matched) {
                    *matched |= key.encode(&record, reading.is_xml, keys)?;
                }
                let is_new = self.rewrite(&record, &table.bytes[table.body(row)], records)?;
                if let Value::Record(mut fields) = record {
                    fields.clear();
                    spare = fields;
                }
                Ok(is_new)
            });
            ends.push((keys.len(), (*written.as_ref().unwrap_or(&true)).then_some(records.len())));
            if let Err(error) = written {
                bad.push_back((row, error));
            }
        }
    }

    /// Appends the record's new bytes, and says whether it has any.
    #[inline]
    fn rewrite<'v>(&self, record: &'v Value<'v>, original: &[u8], out: &mut Vec<u8>) -> Result<bool> {
        if let Some(encoder) = &self.encoder {
            return encoder.encode(record, out).map(|()| true);
        }
        let spans_lines = self.to == RecordFormat::JsonLines && memchr::memchr2(b'\n', b'\r', original).is_some();
        if spans_lines {
            compact(self.isa, original, out);
        }
        Ok(spans_lines)
    }

    fn finish(&self, placer: Placer, mut notes: Vec<String>) -> Result<(Summary, Vec<Bytes>)> {
        let Placer { groups, rejects, matches, records_in, rejected, reasons, .. } = placer;
        let unmatched = matches.finish(records_in > rejected).map_err(|error| self.label.blame(error))?;
        rejects.map_or(Ok(()), RejectSink::finish)?;
        notes.extend(groups.notes());
        let partitions = groups.len() as u64;
        let (listing, bodies) = groups.finish();
        notes.extend(listing.null_notes());
        if let Some(disk) = self.disk {
            let (threads, mut outcome) =
                (thread_count(self.options.threads).min(partitions.div_ceil(8).max(1) as usize), Ok(()));
            let drain = |_, drained: &mut Result<()>| *drained = disk.drain();
            parallel::in_order(threads, threads, vec![Ok(()); threads], drain, |_, drained| {
                outcome = outcome.clone().and(drained.clone());
                ControlFlow::Continue(())
            });
            outcome?;
        }
        let summary = Summary {
            records_in,
            records_out: listing.records(),
            rejected,
            partitions,
            outputs: listing.entries.len() as u64,
            format: self.to,
            rejects: Bytes::new(),
            reasons,
            unmatched,
            notes,
            listing,
        };
        Ok((summary, bodies))
    }
}

impl Placer<'_> {
    fn place(&mut self, table: &Table, rows: Range<usize>, prepared: &mut Prepared) -> Result<()> {
        prepared.write_failure.take().map_or(Ok(()), Err)?;
        self.matches.add(&prepared.matched);
        self.records_in += rows.len() as u64;
        let (mut key_start, mut record_start) = (0, 0);
        for (row, &(key_end, record_end)) in rows.zip(&prepared.ends) {
            let original = &table.bytes[table.body(row)];
            let placed = if prepared.bad.front().is_some_and(|(bad, _)| *bad == row) {
                prepared.bad.pop_front().map_or(Ok(()), |(_, error)| self.reject(table, row, error))
            } else {
                let record = record_end.map_or(original, |end| &prepared.records[record_start..end]);
                self.groups.push(&prepared.keys[key_start..key_end], self.frames.of(table, row), record)
            };
            placed.inspect_err(|error| {
                self.failed_row = (error.kind() != ErrorKind::Io && error.path().is_none()).then_some(row)
            })?;
            (key_start, record_start) = (key_end, record_end.unwrap_or(record_start));
        }
        Ok(())
    }

    /// Sets aside the bad lines that start before `offset`.
    fn reject_lines(&mut self, table: &Table, offset: u64) -> Result<()> {
        while let Some(((line, error), rejects)) = self.bad_lines.next_before(offset).zip(self.rejects.as_mut()) {
            (self.records_in, self.rejected) = (self.records_in + 1, self.rejected + 1);
            let has_room = self.reasons.len() + self.unplaced.len() < MOST_REASONS;
            self.unplaced.extend(error.filter(|_| has_room).map(|error| (None, error)));
            rejects.push(self.reject_frames.of(table, 0), line)?;
        }
        Ok(())
    }

    #[cold]
    fn reject(&mut self, table: &Table, row: usize, error: Error) -> Result<()> {
        self.reject_lines(table, table.rows.bodies.start(row))?;
        let Some(rejects) = &mut self.rejects else {
            return Err(if error.hint().is_some() {
                error
            } else {
                error.with_hint("--rejects FILE sets bad records aside")
            });
        };
        self.rejected += 1;
        if self.reasons.len() + self.unplaced.len() < MOST_REASONS {
            self.unplaced.push((Some(row), error));
        }
        rejects.push(self.reject_frames.of(table, row), &table.bytes[table.body(row)])
    }
}
