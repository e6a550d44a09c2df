//! Counts the batches of a block before it is known how full the batch is that reaches into it.
//!
//! Only the block's leading items can join that batch. So a summary lists those, and tells for each number of them that
//! might join what becomes of the rest. Its size goes with the items in one batch, and not with those in the block.

use std::ops::Range;

use bytes::Bytes;

use crate::split::options::Common;

/// The options `batch` and `max_size`. Without either, a batch is one item.
#[derive(Clone, Copy, Default)]
pub(super) struct Limits {
    items: u64,
    size: u64,
}

impl Limits {
    pub fn of(common: &Common) -> Self {
        let items = common.batch.unwrap_or(if common.is_batched() { u64::MAX } else { 1 });
        Self { items, size: common.max_size.unwrap_or(u64::MAX) }
    }

    pub fn is_one_item(self) -> bool {
        self.items == 1
    }
}

/// A batch that may take more items.
#[derive(Clone, Copy, Default)]
pub(super) struct OpenBatch {
    pub items: u64,
    /// The furthest that its body may end.
    pub limit: u64,
}

/// What a block's items become, from one that begins a batch.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub count: u64,
    pub last: OpenBatch,
}

/// Items in order.
#[derive(Default)]
pub(super) struct ItemList {
    pub bodies: Vec<Range<u64>>,
    /// For each run of siblings, its first item and the length of its wrapper.
    pub runs: Vec<(usize, u64)>,
}

impl ItemList {
    fn run_end(&self, run: usize) -> usize {
        self.runs.get(run + 1).map_or(self.bodies.len(), |&(first, _)| first)
    }

    /// How many of `items` fit in `batch`.
    fn fitting(&self, limits: Limits, batch: OpenBatch, items: Range<usize>) -> usize {
        let room = usize::try_from(limits.items.saturating_sub(batch.items)).unwrap_or(usize::MAX);
        self.bodies[items.start..items.end.min(items.start.saturating_add(room))]
            .partition_point(|body| body.end <= batch.limit)
    }

    /// Batches one run from its item `next` on, as `Batcher` does.
    fn batch_run(&self, limits: Limits, run: usize, mut next: usize) -> Outcome {
        let (mut outcome, end) = (Outcome::default(), self.run_end(run));
        while next < end {
            let limit = self.bodies[next].start.saturating_add(limits.size.saturating_sub(self.runs[run].1));
            let items = 1 + self.fitting(limits, OpenBatch { items: 1, limit }, next + 1..end);
            outcome = Outcome { count: outcome.count + 1, last: OpenBatch { items: items as u64, limit } };
            next += items;
        }
        outcome
    }

    /// `second_run` is the context of the first item that is no sibling of the block's first.
    pub fn summarize(mut self, limits: Limits, second_run: Option<Bytes>) -> Batches {
        let widest = OpenBatch { items: 1, limit: self.bodies[0].start.saturating_add(limits.size) };
        let leading = self.fitting(limits, widest, 0..self.run_end(0));
        // Where a batch is about as long as the block, the items themselves take less room than the outcomes.
        if self.runs.len() == 1 && self.bodies.len() <= 3 * leading {
            return Batches { leading: self, ..Batches::default() };
        }
        let later_runs = (1..self.runs.len()).map(|run| self.batch_run(limits, run, self.runs[run].0));
        let later = later_runs.reduce(|before, run| Outcome { count: before.count + run.count, ..run });
        let outcome_from = |first| {
            let own = self.batch_run(limits, 0, first);
            later.map_or(own, |later| Outcome { count: own.count + later.count, ..later })
        };
        let outcomes = (0..=leading).map(outcome_from).collect();
        let next_context = second_run.filter(|_| leading == self.run_end(0));
        let next_offset = self.bodies[leading].start;
        self.bodies.truncate(leading);
        self.runs.truncate(1);
        Batches { leading: self, next_offset, next_context, outcomes }
    }
}

/// The part of a summary that is about batches.
#[derive(Default)]
pub(super) struct Batches {
    /// The items that could join a batch from an earlier block. Where there are no `outcomes`, all the items.
    pub leading: ItemList,
    /// The start of the item after those, and its context unless that is the entry's.
    pub next_offset: u64,
    pub next_context: Option<Bytes>,
    /// By the number of items that join the earlier batch.
    pub outcomes: Vec<Outcome>,
}

/// The batches that begin in a block.
pub(super) struct Joined {
    pub first: Option<FirstBatch>,
    pub count: u64,
    pub last: OpenBatch,
}

pub(super) struct FirstBatch {
    pub offset: u64,
    /// `None` if it is that of the block's entry.
    pub context: Option<Bytes>,
    /// The end of the item before it, if that is in this block.
    pub previous_end: Option<u64>,
}

impl Batches {
    /// For a block whose `count` items, from `offset` on, are each a fragment.
    pub fn of_single_items(offset: u64, count: u64) -> Self {
        let outcomes = vec![Outcome { count, last: OpenBatch { items: 1, limit: 0 } }];
        Self { next_offset: offset, outcomes, ..Self::default() }
    }

    pub fn shift(&mut self, base: u64) {
        self.next_offset += base;
        for body in &mut self.leading.bodies {
            *body = body.start + base..body.end + base;
        }
        for Outcome { last, .. } in &mut self.outcomes {
            last.limit = last.limit.saturating_add(base);
        }
    }

    /// `earlier` is the batch that is open at the start of the block.
    pub fn join(&self, limits: Limits, earlier: Option<OpenBatch>) -> Joined {
        let bodies = &self.leading.bodies;
        let taken = earlier.map_or(0, |batch| self.leading.fitting(limits, batch, 0..bodies.len()));
        if let Some(batch) = earlier.filter(|_| self.outcomes.is_empty() && taken == bodies.len()) {
            return Joined { first: None, count: 0, last: OpenBatch { items: batch.items + taken as u64, ..batch } };
        }
        let Outcome { count, last } =
            self.outcomes.get(taken).copied().unwrap_or_else(|| self.leading.batch_run(limits, 0, taken));
        let (offset, context) = match bodies.get(taken) {
            Some(body) => (body.start, None),
            None => (self.next_offset, self.next_context.clone()),
        };
        let previous_end = bodies[..taken].last().map(|body| body.end);
        Joined { first: Some(FirstBatch { offset, context, previous_end }), count, last }
    }
}
