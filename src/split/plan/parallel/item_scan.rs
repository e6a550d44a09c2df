//! Takes the format's own scanner through one block, and sums up what it finds.

use std::ops::Range;

use bytes::Bytes;

use super::batches::{Batches, ItemList, Limits};
use super::messages::{BlockScan, LinePosition};
use crate::content::Label;
use crate::error::{Error, Result};
use crate::fragment::Table;
use crate::split::feeder::FedProducer;
use crate::split::parts::Pass;
use crate::split::plan::resume::{Checkpoint, ContextTracker, Resumed};
use crate::split::plan::rows::Row;
use crate::split::scan::Scan;

/// One scan, and what it has found of a block.
///
/// The scanner counts its offsets and lines from the start of the prefix. All offsets here are those of the source.
pub(super) struct ItemScan {
    scan: Scan,
    tracker: Box<dyn ContextTracker>,
    limits: Limits,
    block: Range<u64>,
    /// Where the scan starts in the source, and the length of the prefix before that.
    pub start: u64,
    prefix_len: u64,
    pub has_gaps: bool,
    pub entry: Option<(Checkpoint, LinePosition)>,
    pub exit: Option<(Checkpoint, LinePosition)>,
    exit_begins_run: bool,
    count: u64,
    last_item_end: u64,
    /// Only for batches: the block's items, and the context of its second run.
    items: ItemList,
    second_run: Option<Bytes>,
}

impl ItemScan {
    pub fn new(Resumed { mut setup, prefix, wrapper, tracker }: Resumed, start: u64, block: Range<u64>) -> Self {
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
    pub fn feed(&mut self, bytes: &[u8], is_end: bool) -> Result<bool> {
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
    pub fn finish(self) -> Option<BlockScan> {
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
