//! Groups items into fragments, under `batch`, `max_size`, `parts` and `trim`.
//!
//! It jumps from one fragment's end to the next by counting or bisecting, so its time goes with the fragments.

use std::ops::Range;
use std::sync::{Arc, PoisonError};

use super::options::{Common, Oversize};
use super::parts::Pass;
use super::scanner::{Items, Window};
use crate::error::{Error, Result, message};
use crate::fragment::{Rows, Wrapper};

pub(super) struct Batcher {
    max_items: u64,
    max_size: u64,
    oversize: Oversize,
    trim: bool,
    pass: Option<Box<Pass>>,
    open: Option<Batch>,
    pub done: Rows,
}

struct Batch {
    body: Range<u64>,
    items: u64,
    max_items: u64,
    wrapper: Option<Arc<Wrapper>>,
    /// The furthest that the body may end.
    limit: u64,
}

impl Batcher {
    pub fn new(common: &Common, trim: bool, pass: Option<Box<Pass>>) -> Self {
        Self {
            max_items: common.batch.unwrap_or(if common.is_batched() { u64::MAX } else { 1 }),
            max_size: common.max_size.unwrap_or(u64::MAX),
            oversize: common.oversize,
            trim,
            pass,
            open: None,
            done: Rows::default(),
        }
    }

    /// The start of the batch that is not full yet.
    pub fn hold(&self) -> Option<u64> {
        self.open.as_ref().map(|batch| batch.body.start)
    }

    /// Takes every item out of `items`.
    pub fn take(&mut self, window: Window, items: &mut Items) -> Result<()> {
        let (found, mut next) = (&items.found, 0);
        for &run_end in items.breaks.iter().filter(|&&at| at <= found.bodies.len()) {
            self.take_siblings(window, found, next..run_end)?;
            self.close(window);
            match self.pass.as_deref_mut() {
                Some(Pass::Measuring(measures)) => measures.lock().unwrap_or_else(PoisonError::into_inner).end_parent(),
                Some(Pass::MarkingRuns { begins_run }) => *begins_run = true,
                _ => {}
            }
            next = run_end;
        }
        self.take_siblings(window, found, next..found.bodies.len())?;
        items.breaks.clear();
        items.found.clear();
        Ok(())
    }

    fn take_siblings(
        &mut self,
        window: Window,
        found: &Rows,
        Range { start: mut next, end }: Range<usize>,
    ) -> Result<()> {
        if let Some(Pass::Measuring(measures)) = self.pass.as_deref() {
            return measures.lock().unwrap_or_else(PoisonError::into_inner).add(&found.bodies, next..end);
        }
        if self.max_items == 1 && self.max_size == u64::MAX {
            (next..end).for_each(|item| self.add(window, found.bodies.get(item), 1, found.wrapper(item)));
            return Ok(());
        }
        while next < end {
            let batch = match &mut self.open {
                Some(batch) => batch,
                None => {
                    let first = self.begin(found, next)?;
                    next += 1;
                    self.open.insert(first)
                }
            };
            let room = usize::try_from(batch.max_items - batch.items).unwrap_or(usize::MAX);
            let candidates = &found.bodies.ends()[next..end.min(next.saturating_add(room))];
            let fitting = &candidates[..count_up_to(batch.limit, candidates)];
            batch.body.end = fitting.last().map_or(batch.body.end, |&end| end);
            batch.items += fitting.len() as u64;
            next += fitting.len();
            if next < end || batch.items == batch.max_items || batch.body.end > batch.limit {
                self.close(window);
            }
        }
        Ok(())
    }

    fn begin(&mut self, found: &Rows, first: usize) -> Result<Batch> {
        let (body, wrapper) = (found.bodies.get(first), found.wrapper(first).cloned());
        let wrapper_len = wrapper.as_ref().map_or(0, |wrapper| wrapper.len() as u64);
        let limit = body.start.saturating_add(self.max_size - wrapper_len);
        if body.end > limit && self.oversize == Oversize::Error {
            let (size, cap) = (body.end - body.start + wrapper_len, self.max_size);
            let hint = message!("raise `max_size`, or give such items a fragment of their own with `oversize=allow`");
            let problem = message!("this item needs a fragment of {} bytes, over `max_size` {}", size, cap);
            return Err(Error::limit(body.start, problem).with_hint(hint));
        }
        let max_items = match self.pass.as_deref_mut() {
            Some(Pass::Cutting(counts)) => counts.next().unwrap_or(u64::MAX),
            _ => self.max_items,
        };
        Ok(Batch { body, items: 1, max_items, wrapper, limit })
    }

    /// Ends the open batch.
    pub fn close(&mut self, window: Window) {
        if let Some(Batch { body, items, wrapper, .. }) = self.open.take() {
            self.add(window, body, items, wrapper.as_ref());
        }
    }

    #[inline(always)]
    fn add(&mut self, window: Window, mut body: Range<u64>, items: u64, wrapper: Option<&Arc<Wrapper>>) {
        if self.trim {
            let Some(last) = window.get(body.clone()).iter().rposition(|byte| !matches!(byte, b'\r' | b'\n')) else {
                return;
            };
            body.end = body.start + last as u64 + 1;
        }
        if let Some(wrapper) = wrapper {
            self.done.wrap(wrapper);
        }
        self.done.bodies.push(body);
        if let Some(Pass::MarkingRuns { begins_run }) = self.pass.as_deref_mut() {
            self.done.item_counts.push(u64::from(std::mem::take(begins_run)));
        } else if self.max_items > 1 {
            self.done.item_counts.push(items);
        }
    }
}

/// How many of the ascending `ends` are within `limit`, in time that goes with the logarithm of the answer.
pub(super) fn count_up_to(limit: u64, ends: &[u64]) -> usize {
    if ends.last().is_none_or(|&last| last <= limit) {
        return ends.len();
    }
    let mut bound = 1;
    while bound < ends.len() && ends[bound] <= limit {
        bound *= 2;
    }
    ends[..bound.min(ends.len())].partition_point(|&end| end <= limit)
}
