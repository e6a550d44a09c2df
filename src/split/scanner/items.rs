//! Where a scanner puts what it finds.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Result, message};
use crate::fragment::{Ranges, Rows, Wrapper};

/// Items in order, with their wrappers and the places where a batch must end.
pub(crate) struct Items {
    pub found: Rows,
    /// The numbers of the items that may not share a batch with the one before. Kept only when batching.
    pub breaks: Vec<usize>,
    pub batching: bool,
    /// Whether the caller takes only the bodies, so that a scanner need not make their wrappers.
    pub bodies_only: bool,
    pub max_item: u64,
    pub max_size: u64,
}

impl Items {
    /// For a scan whose items are not batched or held to any limit.
    pub fn unlimited() -> Self {
        Self {
            found: Rows::default(),
            breaks: Vec::new(),
            batching: false,
            bodies_only: false,
            max_item: u64::MAX,
            max_size: u64::MAX,
        }
    }

    #[inline]
    pub fn push(&mut self, item: Range<u64>) {
        self.found.bodies.push(item);
    }

    #[inline]
    pub fn ranges(&mut self) -> &mut Ranges {
        &mut self.found.bodies
    }

    /// Starts a run of siblings, which get `wrapper`. Pass the same `Arc` while it stays the same.
    /// A wrapper that is over `max_size` on its own is an error at `offset`.
    pub fn begin_run(&mut self, wrapper: &Arc<Wrapper>, offset: u64) -> Result<()> {
        if wrapper.len() as u64 > self.max_size {
            let (size, cap) = (wrapper.len(), self.max_size);
            let problem =
                message!("the header or wrapper that each fragment repeats is {} bytes, over `max_size` {}", size, cap);
            return Err(Error::limit(offset, problem).with_hint(message!("raise `max_size`")));
        }
        self.end_run();
        if !self.bodies_only {
            self.found.wrap(wrapper);
        }
        Ok(())
    }

    /// Says that no later item is a sibling of the last, so that its batch need not wait.
    #[inline]
    pub fn end_run(&mut self) {
        if self.batching && self.breaks.last() != Some(&self.found.bodies.len()) {
            self.breaks.push(self.found.bodies.len());
        }
    }

    /// Refuses a range over `max_item`. The driver checks the items; a scanner checks what else it holds whole.
    #[inline]
    pub fn check_size(&self, what: &str, range: Range<u64>) -> Result<()> {
        if range.end.saturating_sub(range.start) <= self.max_item {
            return Ok(());
        }
        let problem = message!("this {} is longer than `max_item`, {} bytes", what, self.max_item);
        Err(Error::limit(range.start, problem).with_hint(message!("if the input is right, raise `max_item`")))
    }
}
