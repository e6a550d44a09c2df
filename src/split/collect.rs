//! Takes a scanner's items after each chunk, holds them to the limits, and makes rows of them.

use std::ops::Range;

use super::batch::Batcher;
use super::options::Common;
use super::parts::Pass;
use super::scanner::{Items, Scanner, Window};
use crate::error::Result;
use crate::fragment::Rows;

/// What a scanner may hold beyond `max_item` to see what comes next.
const LOOKAHEAD: u64 = 64 << 10;

/// Which gaps stay in memory, and so fall under `max_item`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holding {
    /// The content is at hand anyway.
    Nothing,
    /// Those that the scanner or an open batch still needs.
    NeededGaps,
    AllGaps,
}

pub(super) struct Collector {
    pub items: Items,
    /// `None` where each item is a row as it stands.
    batcher: Option<Box<Batcher>>,
    holding: Holding,
    /// The items that have passed the limits.
    checked: usize,
    last_item_end: u64,
}

impl Collector {
    #[inline(always)]
    pub fn new(common: &Common, trim: bool, pass: Option<Box<Pass>>, holding: Holding) -> Self {
        let items = Items {
            found: Rows::default(),
            breaks: Vec::new(),
            batching: common.is_batched(),
            bodies_only: false,
            max_item: common.max_item,
            max_size: common.max_size.unwrap_or(u64::MAX),
        };
        let batcher = (common.is_batched() || trim).then(|| Box::new(Batcher::new(common, trim, pass)));
        Self { items, batcher, holding, checked: 0, last_item_end: 0 }
    }

    #[inline]
    pub fn rows(&mut self) -> &mut Rows {
        self.batcher.as_mut().map_or(&mut self.items.found, |batcher| &mut batcher.done)
    }

    /// See [`Rows::take`].
    pub fn take_rows(&mut self, leave_last: bool) -> Rows {
        let rows = self.rows().take(leave_last);
        self.checked = self.items.found.bodies.len();
        rows
    }

    /// The start of a batch that is not full yet.
    pub fn hold(&self) -> Option<u64> {
        self.batcher.as_ref()?.hold()
    }

    /// Follows a scan up to `until`. Of several errors it gives the one that a scan of single bytes would meet first.
    pub fn settle(&mut self, scanner: &impl Scanner, window: Window, until: u64, scanned: Result<()>) -> Result<()> {
        // Content at hand that is shorter than the limit has nothing that could pass it.
        if self.holding == Holding::Nothing && self.batcher.is_none() && window.end() <= self.items.max_item {
            return scanned;
        }
        self.accept_items(window)?;
        let open_item = scanner.open_item();
        if self.holding == Holding::AllGaps {
            self.items.check_size("gap", self.last_item_end..scanner.hold())?;
        }
        self.items.check_size("item", open_item.clone().unwrap_or_default())?;
        scanned?;
        if self.holding != Holding::Nothing {
            let start = if self.hold().is_some() { self.last_item_end } else { scanner.hold() };
            self.items
                .check_size("gap", start..open_item.map_or(until, |item| item.start).saturating_sub(LOOKAHEAD))?;
        }
        Ok(())
    }

    /// Follows the last `settle`.
    pub fn finish(&mut self, window: Window) -> Result<()> {
        if self.holding == Holding::AllGaps {
            self.items.check_size("gap", self.last_item_end..window.end())?;
        }
        self.close_batch(window);
        Ok(())
    }

    #[inline]
    pub fn close_batch(&mut self, window: Window) {
        if let Some(batcher) = &mut self.batcher {
            batcher.close(window);
        }
    }

    #[inline]
    fn accept_items(&mut self, window: Window) -> Result<()> {
        let within_limits = self.check_new_items();
        if let Some(batcher) = &mut self.batcher {
            self.checked = 0;
            batcher.take(window, &mut self.items)?;
        }
        within_limits
    }

    /// Drops the first item that passes a limit, and those after it.
    #[inline]
    fn check_new_items(&mut self) -> Result<()> {
        let (found, first_new) = (self.items.found.bodies.len(), self.checked);
        let Some(&end) = self.items.found.bodies.ends()[first_new..].last() else { return Ok(()) };
        if end - self.last_item_end > self.items.max_item {
            for row in first_new..found {
                if let Err(error) = self.check_item(self.items.found.bodies.get(row)) {
                    (row..found).for_each(|_| _ = self.items.ranges().pop());
                    return Err(error);
                }
            }
        }
        (self.checked, self.last_item_end) = (found, end);
        Ok(())
    }

    #[cold]
    fn check_item(&mut self, item: Range<u64>) -> Result<()> {
        if self.holding == Holding::AllGaps {
            self.items.check_size("gap", self.last_item_end..item.start)?;
        }
        self.last_item_end = item.end;
        self.items.check_size("item", item)
    }
}
