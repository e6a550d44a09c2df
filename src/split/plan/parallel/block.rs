//! What a worker does with a task: scans one block with the format's own scanner, and sums it up.

use std::ops::Range;

use bytes::Bytes;

use super::batches::{Batches, ItemList, Limits};
use super::messages::{BlockScan, LinePosition, Start, Summary, Task};
use crate::content::Label;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Table;
use crate::split::feeder::FedProducer;
use crate::split::parts::Pass;
use crate::split::plan::resume::{Checkpoint, ContextTracker, Resumable, Resumed};
use crate::split::plan::rows::Row;
use crate::split::plan::{Planner, RangeSource, is_one_range, other_fragments};
use crate::split::scan::Scan;

/// A guess starts up to this far before its block, so that it has fallen into step by the time it gets there.
const LONGEST_RUN_UP: u64 = 256 << 10;
const MOST_GUESSES: u64 = 256;
/// A wrong guess mostly fails at once, so a scan is fed pieces that start small and double.
const FEED_SIZES: Range<usize> = 1 << 10..4 << 20;
/// The smallest read, which is also how far the first read goes past the block, and the largest.
const READ_SIZES: Range<u64> = 32 << 10..32 << 20;

pub(in crate::split::plan) fn run(planner: &Planner, source: &RangeSource, task: &[u8]) -> Result<Vec<u8>> {
    let task = Task::decode(Bytes::copy_from_slice(task))?;
    let summary = source.guarded(|| {
        source.expect(task.source_len, &task.source_version)?;
        let start = task.number.saturating_mul(task.block_size);
        let block = start..start.saturating_add(task.block_size);
        let format = planner.resumable();
        let worker = |block| Some(Worker { format: format?, source, block, read: (0, Bytes::new()) });
        let scan = match (&task.start, worker(block)) {
            (Start::Beginning, Some(worker)) if !is_one_range(&planner.setup(None)?, source, task.block_size)? => {
                return Worker { block: 0..0, ..worker }.find_first_item();
            }
            (Start::Beginning, _) => return planner.plan(source, task.block_size).map(Summary::Planned),
            (_, None) => return Err(other_fragments()),
            (Start::Known(entry, position), Some(mut worker)) => Some(worker.scan_known(entry, *position)?),
            (Start::Likely(entry), Some(mut worker)) => unless_wrong(worker.scan_guessed(entry))?.ok().flatten(),
            (Start::Guessed(context), Some(mut worker)) => worker.guess(context)?,
        };
        Ok(scan.map_or(Summary::Failed, Summary::Scanned))
    })?;
    Ok(summary.encode(&task.identifier))
}

/// Sets apart the errors that a wrong guess can cause, and gives their offset.
fn unless_wrong<T>(outcome: Result<T>) -> Result<Result<T, u64>> {
    match outcome {
        Err(error) if !matches!(error.kind(), ErrorKind::Io | ErrorKind::Interrupted) => {
            Ok(Err(error.offset().unwrap_or(0)))
        }
        outcome => outcome.map(Ok),
    }
}

struct Worker<'a> {
    format: &'a dyn Resumable,
    source: &'a RangeSource,
    block: Range<u64>,
    /// The last bytes that were read, and their offset.
    read: (u64, Bytes),
}

impl Worker<'_> {
    fn find_first_item(&mut self) -> Result<Summary> {
        let resumed = self.format.resume(None)?;
        let format = resumed.setup.format;
        let mut scan = ItemScan::new(resumed, 0, self.block.clone());
        self.feed(&mut scan, u64::MAX)?;
        Ok(Summary::FirstItem { format, has_gaps: scan.has_gaps, item: scan.exit })
    }

    /// Any error of this scan is the first in the source.
    fn scan_known(&mut self, entry: &Checkpoint, position: LinePosition) -> Result<BlockScan> {
        let mut scan = ItemScan::new(entry.resume(self.format)?, entry.offset, self.block.clone());
        if let Err(error) = self.feed(&mut scan, u64::MAX) {
            let Some(((_, entry_position), found)) = scan.entry.zip(LinePosition::of(&error)) else {
                return Err(error);
            };
            let LinePosition { line, column } = position.after(found.since(entry_position));
            return Err(error.on_line(line, column));
        }
        scan.finish().filter(|scan| scan.entry == *entry).ok_or_else(other_fragments)
    }

    /// Gives up two blocks further on, so that not every worker reads to the end of a long item or gap.
    fn scan_guessed(&mut self, start: &Checkpoint) -> Result<Option<BlockScan>> {
        let mut scan = ItemScan::new(start.resume(self.format)?, start.offset, self.block.clone());
        let limit = self.block.end.saturating_add((self.block.end - self.block.start).saturating_mul(2));
        Ok(if self.feed(&mut scan, limit)? { scan.finish() } else { None })
    }

    /// Scans from a place that looks like an item's start, and after an error from the next such place.
    fn guess(&mut self, context: &Bytes) -> Result<Option<BlockScan>> {
        let run_up = ((self.block.end - self.block.start) / 4).clamp(1, LONGEST_RUN_UP);
        let (mut from, mut guesses) = (self.block.start.saturating_sub(run_up), 0);
        while from < self.block.end.min(self.source.len()) && guesses < MOST_GUESSES {
            let bytes = self.bytes_from(from)?;
            let Some(found) = self.format.guess_item_start(context, &bytes) else {
                from += bytes.len() as u64;
                continue;
            };
            let start = Checkpoint { offset: from + found as u64, context: context.clone() };
            match unless_wrong(self.scan_guessed(&start))? {
                Ok(scan) => return Ok(scan),
                // The steps grow, to get out of a long stretch in which everything looks like an item.
                Err(failed_at) => from = failed_at.max(start.offset + 1 + guesses * guesses),
            }
            guesses += 1;
        }
        Ok(None)
    }

    /// Feeds a scan until it has found its exit or the end of the source. Gives false if it gets to `limit` first.
    fn feed(&mut self, scan: &mut ItemScan, limit: u64) -> Result<bool> {
        let (mut at, mut len) = (scan.start, FEED_SIZES.start);
        while at < limit {
            let bytes = self.bytes_from(at)?;
            // Past the block, little more is needed.
            let wanted = len.min(self.block.end.abs_diff(at).max(FEED_SIZES.start as u64).min(limit - at) as usize);
            let piece = &bytes[..wanted.min(bytes.len())];
            (at, len) = (at + piece.len() as u64, FEED_SIZES.end.min(2 * len));
            let is_end = at >= self.source.len();
            if scan.feed(piece, is_end)? || is_end {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Some of the source's bytes from `at` on. There are none only at its end.
    fn bytes_from(&mut self, at: u64) -> Result<Bytes> {
        let (start, bytes) = &self.read;
        if !(*start..start + bytes.len() as u64).contains(&at) {
            let len = self.block.end.abs_diff(at).saturating_add(READ_SIZES.start).min(READ_SIZES.end);
            self.read = (at, self.source.read(at..at.saturating_add(len))?);
        }
        Ok(self.read.1.slice((at - self.read.0) as usize..))
    }
}

/// One scan, and what it has found of a block.
///
/// The scanner counts its offsets and lines from the start of the prefix. All offsets here are those of the source.
struct ItemScan {
    scan: Scan,
    tracker: Box<dyn ContextTracker>,
    limits: Limits,
    block: Range<u64>,
    /// Where the scan starts in the source, and the length of the prefix before that.
    start: u64,
    prefix_len: u64,
    has_gaps: bool,
    entry: Option<(Checkpoint, LinePosition)>,
    exit: Option<(Checkpoint, LinePosition)>,
    exit_begins_run: bool,
    count: u64,
    last_item_end: u64,
    /// Only for batches: the block's items, and the context of its second run.
    items: ItemList,
    second_run: Option<Bytes>,
}

impl ItemScan {
    fn new(Resumed { mut setup, prefix, wrapper, tracker }: Resumed, start: u64, block: Range<u64>) -> Self {
        let limits = Limits::of(&setup.common);
        setup.common.restorable = false;
        // Where batches begin is not known yet, so the items are taken one by one.
        if setup.common.is_batched() {
            (setup.common.batch, setup.pass) = (Some(1), Some(Box::new(Pass::MarkingRuns { begins_run: false })));
        }
        let mut scan = Scan::new(setup, Label::default());
        scan.set_wrapper(wrapper);
        scan.feed(&prefix);
        Self {
            scan,
            tracker,
            limits,
            block,
            start,
            prefix_len: prefix.len() as u64,
            has_gaps: false,
            entry: None,
            exit: None,
            exit_begins_run: false,
            count: 0,
            last_item_end: 0,
            items: ItemList::default(),
            second_run: None,
        }
    }

    fn in_source(&self, offset: u64) -> u64 {
        self.start + offset.saturating_sub(self.prefix_len)
    }

    /// Gives whether the exit has been found.
    fn feed(&mut self, bytes: &[u8], is_end: bool) -> Result<bool> {
        self.scan.feed(bytes);
        if is_end {
            self.scan.finish();
        }
        while let Some(table) = self.scan.next_table() {
            self.take(&table.map_err(|error| match error.offset() {
                Some(offset) => error.at(self.in_source(offset)),
                None => error,
            })?);
            if self.exit.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn take(&mut self, table: &Table) {
        let mut passed = 0;
        self.has_gaps = table.origin.has_gaps;
        for (number, row) in Row::all(&table.rows).enumerate() {
            let (in_table, body) = (table.body(number), self.in_source(row.body.start)..self.in_source(row.body.end));
            self.tracker.pass_gap(&table.bytes[passed..in_table.start]);
            passed = in_table.end;
            let begins_run = row.items == Some(1);
            if body.start >= self.block.end {
                (self.exit, self.exit_begins_run) = (Some(self.checkpoint(table, &row)), begins_run);
                return;
            } else if body.start >= self.block.start {
                if self.entry.is_none() {
                    self.entry = Some(self.checkpoint(table, &row));
                }
                self.add(&row, body, begins_run);
            }
            self.tracker.pass_item();
        }
        self.tracker.pass_gap(&table.bytes[passed..]);
    }

    fn add(&mut self, row: &Row, body: Range<u64>, begins_run: bool) {
        (self.count, self.last_item_end) = (self.count + 1, body.end);
        if self.limits.is_one_item() {
            return;
        }
        let ItemList { bodies, runs } = &mut self.items;
        if begins_run || runs.is_empty() {
            runs.push((bodies.len(), row.wrapper.map_or(0, |wrapper| wrapper.len() as u64)));
            if runs.len() == 2 {
                self.second_run = Some(self.tracker.context(row.wrapper).into());
            }
        }
        bodies.push(body);
    }

    fn checkpoint(&mut self, table: &Table, row: &Row) -> (Checkpoint, LinePosition) {
        // A scan counts lines for its errors, so it is asked where one at this item would be.
        let placed = self.scan.place(table, Error::format(row.body.start, ""));
        let (offset, context) = (self.in_source(row.body.start), self.tracker.context(row.wrapper).into());
        (Checkpoint { offset, context }, LinePosition::of(&placed).unwrap_or_default())
    }

    /// `None` if no item starts in the block.
    fn finish(self) -> Option<BlockScan> {
        let (entry, entry_position) = self.entry?;
        let batches = if self.limits.is_one_item() {
            Batches::of_single_items(entry.offset, self.count)
        } else {
            self.items.summarize(self.limits, self.second_run)
        };
        let lines = self.exit.as_ref().map(|(_, position)| position.since(entry_position)).unwrap_or_default();
        let (exit, ends_run) = (self.exit.map(|(exit, _)| exit), self.exit_begins_run);
        Some(BlockScan { entry, exit, lines, ends_run, last_item_end: self.last_item_end, batches })
    }
}
