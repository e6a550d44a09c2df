//! Takes each record to its group or to the rejects. Records are prepared on all cores, and then placed in order.

use std::ops::Range;

use bytes::Bytes;

use super::for_rows;
use super::prepare::{Prepared, Preparer, Rewrite};
use super::unmatched::Matches;
use crate::error::{Error, Message, Result, message};
use crate::fragment::Table;
use crate::record::input::Input;
use crate::record::options::Partition;
use crate::record::summary::PartitionSummary;
use crate::record::write::{Groups, Listing, Queue, RejectSink};
use crate::simd::Isa;
use crate::threads::{thread_count, try_in_order};
use crate::value::bad_lines::BadLines;
use crate::value::write::{CopyStyle, Frames};

/// Files that are worth a thread to write.
const FILES_PER_THREAD: usize = 8;

/// The side that sees the records in order.
struct Placer<'a, 'q> {
    input: Input,
    groups: Groups<'a, 'q>,
    frames: Frames,
    rejects: Option<&'a mut RejectSink>,
    reject_frames: Frames,
    matches: Matches<'a>,
    records_in: u64,
    bad_lines: BadLines,
}

/// Gives the summary and, where there is no disk, the outputs' bytes by serial number.
pub(super) fn route(
    options: &Partition,
    input: Input,
    (rewrite, frames): (Rewrite, Frames),
    queue: Option<&Queue>,
    rejects: Option<&mut RejectSink>,
) -> Result<(PartitionSummary, Vec<Bytes>)> {
    let (label, format) = (input.label.clone(), options.to.unwrap_or(input.format));
    let listing = Listing::new(options, &label, format, matches!(rewrite, Rewrite::Copy(None)));
    let preparer = Preparer::new(&options.keys, &input, rewrite, options.tuning.isa.map_or_else(Isa::chosen, Ok)?);
    let drain = || queue.map_or(Ok(()), Queue::drain);
    let mut placer = Placer {
        groups: Groups::new(options, listing, queue),
        frames,
        rejects,
        reject_frames: input.records.copier(CopyStyle::AsFound).frames,
        matches: Matches::new(options),
        records_in: 0,
        bad_lines: BadLines::default(),
        input,
    };
    while let Some((table, bad_lines)) = placer.input.next_table()? {
        placer.matches.sample(&*placer.input.records, &table).map_err(|error| label.add_path(error))?;
        placer.bad_lines = bad_lines;
        let prepare = |rows, prepared: &mut Prepared| drain().map(|()| preparer.prepare(&table, rows, prepared));
        for_rows(options, &table, prepare, |rows, prepared| placer.place(&table, rows, prepared))
            .map_err(|error| label.add_path(error))?;
        placer.reject_lines(&table, u64::MAX)?;
        if let Some(stream) = queue.filter(|queue| queue.disk().is_none() && queue.compression.is_none()) {
            placer.groups.flush_stream();
            stream.drain().and_then(|()| stream.flush())?;
        }
        (options.on_progress.0)(placer.input.progress(placer.records_in, false));
    }

    placer.groups.end_stream(placer.frames.last());
    let Placer { input, groups, mut rejects, matches, records_in, .. } = placer;
    let rejected = rejects.as_ref().map_or(0, |rejects| rejects.count);
    let unmatched = matches.finish(records_in > rejected).map_err(|error| label.add_path(error))?;
    rejects.as_deref_mut().map_or(Ok(()), RejectSink::finish)?;
    let (partitions, mut notes) = (groups.len(), input.records.notes());
    notes.extend(groups.notes().map(Message::from));
    let (listing, bodies) = groups.finish();
    notes.extend(listing.null_notes().chain(rejects.as_ref().and_then(|rejects| rejects.note())).map(Message::from));
    let threads = thread_count(options.threads).min(listing.entries.len().div_ceil(FILES_PER_THREAD).max(1));
    try_in_order(threads, threads, |_, _: &mut ()| drain(), |_, _| Ok(()))?;
    queue.map_or(Ok(()), Queue::flush)?;
    let summary = PartitionSummary {
        records_in,
        records_out: listing.records(),
        rejected,
        partitions: partitions as u64,
        outputs: listing.entries.len() as u64,
        format,
        rejects: Bytes::new(),
        reasons: rejects.map(|rejects| std::mem::take(&mut rejects.reasons)).unwrap_or_default(),
        unmatched,
        notes,
        listing,
    };
    Ok((summary, bodies))
}

impl Placer<'_, '_> {
    fn place(&mut self, table: &Table, rows: Range<usize>, prepared: &mut Prepared) -> Result<()> {
        self.matches.add(&prepared.matched);
        self.records_in += rows.len() as u64;
        let (mut key_start, mut record_start) = (0, 0);
        for (number, (row, &key_end)) in rows.zip(&prepared.keys.ends).enumerate() {
            let record_end = prepared.ends.get(number).copied().flatten();
            if prepared.bad.front().is_some_and(|(bad, _)| *bad == row) {
                prepared.bad.pop_front().map_or(Ok(()), |(_, error)| self.reject(table, row, error))?;
            } else {
                let record = match record_end {
                    Some(end) => &prepared.records[record_start..end],
                    None => &table.bytes[table.body(row)],
                };
                let pushed =
                    self.groups.push(&prepared.keys.bytes[key_start..key_end], self.frames.of(table, row), record);
                pushed.map_err(|error| self.input.place(table, row, error))?;
            }
            (key_start, record_start) = (key_end, record_end.unwrap_or(record_start));
        }
        Ok(())
    }

    /// Sets aside the bad lines that start before `offset`.
    fn reject_lines(&mut self, table: &Table, offset: u64) -> Result<()> {
        while let Some(((line, error), rejects)) = self.bad_lines.next_before(offset).zip(self.rejects.as_mut()) {
            self.records_in += 1;
            rejects.push(self.reject_frames.of(table, 0), line, self.input.label.add_path(error))?;
        }
        Ok(())
    }

    #[cold]
    fn reject(&mut self, table: &Table, row: usize, error: Error) -> Result<()> {
        self.reject_lines(table, table.rows.bodies.start(row))?;
        let error = self.input.place(table, row, error);
        match &mut self.rejects {
            Some(rejects) => rejects.push(self.reject_frames.of(table, row), &table.bytes[table.body(row)], error),
            None if error.hint().is_some() => Err(error),
            None => Err(error.with_hint(message!("`rejects` sets bad records aside"))),
        }
    }
}
