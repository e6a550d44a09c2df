//! Takes each record to its group or to the rejects. Records are prepared on all cores, and then placed in order.

use std::ops::Range;

use bytes::Bytes;

use super::pass::Pass;
use super::pipeline::{Pipeline, Scratch};
use crate::error::{Result, message};
use crate::fragment::{Parent, Table};
use crate::record::format::RecordFormat;
use crate::record::formats;
use crate::record::summary::PartitionSummary;
use crate::record::write::{Groups, Listing, Queue};
use crate::threads::{thread_count, try_in_order};
use crate::value::write::{Copier, Frames, RecordWriter, Respell, Written};

/// Files that are worth a thread to write.
const FILES_PER_THREAD: usize = 8;

/// Fails for a key whose record is bad.
type CheckKey<'a> = dyn Fn(&[u8]) -> Result<()> + Sync + 'a;

/// What is done to each record of one input on its way to an output.
struct Rewriter {
    pipeline: Pipeline,
    rewrite: Rewrite,
    /// The bytes that an output may have for a record beyond the record's own, such as a comma for each column.
    overhead: usize,
}

enum Rewrite {
    Copy(Option<Respell>),
    /// The record's values are written anew.
    Write(Box<dyn RecordWriter>),
}

/// What one thread has made of a job's rows.
#[derive(Default)]
struct Prepared {
    scratch: Scratch,
    /// The records whose bytes are not those of the input.
    written: Written,
    /// For each row, where its new bytes are, if it has any. It is empty if all the rows keep theirs.
    places: Vec<Option<Range<usize>>>,
}

impl Rewriter {
    fn new(pass: &Pass, to: RecordFormat) -> Result<(Self, Frames)> {
        if pass.plan.copies(pass.input.format) {
            let Copier { frames, respell } = pass.input.records.copier(pass.plan.style(&pass.options, to));
            return Ok((
                Self { pipeline: Pipeline::for_copying(pass)?, rewrite: Rewrite::Copy(respell), overhead: 0 },
                frames,
            ));
        }
        let writer = formats::writer(pass, to)?;
        let (pipeline, frame) =
            (Pipeline::for_writing(pass, writer.wanted(), to == RecordFormat::Avro)?, writer.frame());
        let overhead = pass.plan.schema.as_ref().map_or(frame.head.len(), |schema| schema.text.len()) / 4;
        Ok((Self { pipeline, rewrite: Rewrite::Write(writer), overhead }, Frames::Fixed(frame.into())))
    }

    fn prepare(&self, table: &Table, rows: Range<usize>, Prepared { scratch, written, places }: &mut Prepared) {
        written.bytes.clear();
        places.clear();
        match &self.rewrite {
            Rewrite::Copy(respell) => {
                self.pipeline.find_keys(table, rows.clone(), scratch);
                let Some(respell) = respell else { return };
                for row in rows {
                    let start = written.bytes.len();
                    places.push(respell(&table.bytes[table.body(row)], written).then_some(start..written.bytes.len()));
                }
            }
            Rewrite::Write(writer) => {
                places.resize(rows.len(), None);
                self.pipeline.write_each(table, rows.clone(), scratch, |row, record, original| {
                    let start = written.bytes.len();
                    writer.write(record, original, written)?;
                    places[row - rows.start] = Some(start..written.bytes.len());
                    Ok(())
                });
            }
        }
    }
}

/// Gives the summary and, where there is no queue, the outputs' bytes by serial number. If it fails because the records
/// have outgrown a guessed shape, `failed_table` is the table in which they did. A record is bad if `check_key` fails.
pub(in crate::record) fn route(
    pass: &mut Pass,
    queue: Option<&Queue>,
    check_key: &CheckKey,
    failed_table: &mut Option<Table>,
) -> Result<(PartitionSummary, Vec<Bytes>)> {
    let options = pass.options.clone();
    let to = options.to.unwrap_or(pass.input.format);
    let (mut rewriter, mut frames) = Rewriter::new(pass, to)?;
    let keeps_bytes = matches!(rewriter.rewrite, Rewrite::Copy(None));
    let mut groups = Groups::new(&options, Listing::new(&options, &pass.input.label, to, keeps_bytes), queue);
    let (mut index, mut formulas, mut drops_names) = (pass.index, frames.last().formulas, false);
    let drain = || queue.map_or(Ok(()), Queue::drain);

    while let Some(table) = pass.next_table()? {
        if std::mem::replace(&mut index, pass.index) != pass.index {
            (rewriter, frames) = Rewriter::new(pass, to)?;
        }
        let is_copied = matches!(rewriter.rewrite, Rewrite::Copy(_));
        drops_names |= is_copied && pass.input.records.has_named_records() && table.wrapper(0).parent == Parent::Object;
        let jobs = pass.jobs(&table, rewriter.overhead, options.tuning.chunk.into());
        let prepare = |rows, prepared: &mut Prepared| drain().map(|()| rewriter.prepare(&table, rows, prepared));
        let placed = super::in_parallel(&options, &table, &jobs, prepare, |job, prepared| {
            formulas += std::mem::take(&mut prepared.written.formulas);
            place(pass, (&mut groups, check_key), &mut frames, &table, job.rows.clone(), prepared)
        });
        if let Err(error) = placed {
            *failed_table = Some(table);
            return Err(error);
        }
        pass.reject_lines(&table, u64::MAX)?;
        if !pass.input.may_be_misread() && groups.flush_stream() {
            drain().and_then(|()| queue.map_or(Ok(()), Queue::flush))?;
        }
    }

    // CSV with no records and no known fields has no header either.
    let has_no_columns =
        to == RecordFormat::Csv && pass.plan.shape.as_ref().is_some_and(|shape| shape.field_names().is_empty());
    groups.end_stream(&if has_no_columns { Default::default() } else { frames.last().clone() });
    for note in groups.notes() {
        pass.note(note);
    }
    if formulas > 0 {
        pass.note(message!(
            "cells that a spreadsheet would run as formulas start with ': {}; `formulas=keep` turns that off",
            formulas
        ));
    }
    if drops_names {
        pass.note("the records keep their bytes, so the names that they have in their object are not in the output");
    }
    let (listing, bodies) = groups.finish();
    let summary = pass.finish(listing)?;
    let files = if options.compress.is_some() { usize::MAX } else { summary.outputs as usize };
    let threads = thread_count(options.threads).min(files.div_ceil(FILES_PER_THREAD).max(1));
    try_in_order(threads, threads, |_, _: &mut ()| drain(), |_, _| Ok(()))?;
    queue.map_or(Ok(()), Queue::flush)?;
    Ok((summary, bodies))
}

fn place(
    pass: &mut Pass,
    (groups, check_key): (&mut Groups, &CheckKey),
    frames: &mut Frames,
    table: &Table,
    rows: Range<usize>,
    Prepared { scratch, written, places }: &mut Prepared,
) -> Result<()> {
    pass.accept(scratch)?;
    let (mut key_start, is_table) = (0, pass.plan.to == RecordFormat::Parquet);
    for (number, (row, &key_end)) in rows.zip(&scratch.keys.ends).enumerate() {
        if scratch.bad.front().is_some_and(|(bad, _)| *bad == row) {
            scratch.bad.pop_front().map_or(Ok(()), |(_, error)| pass.reject(table, row, error))?;
        } else if scratch.left_out.front() == Some(&row) {
            scratch.left_out.pop_front();
        } else if is_table && let Err(error) = check_key(&scratch.keys.bytes[key_start..key_end]) {
            pass.reject(table, row, error)?;
        } else {
            let record = match places.get(number) {
                Some(Some(place)) => &written.bytes[place.clone()],
                _ => &table.bytes[table.body(row)],
            };
            let pushed = groups.push(&scratch.keys.bytes[key_start..key_end], frames.of(table, row), record);
            pushed.map_err(|error| pass.input.place(table, row, error))?;
        }
        key_start = key_end;
    }
    Ok(())
}
