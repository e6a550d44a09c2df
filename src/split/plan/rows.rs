//! Moves rows from one table's columns to another's.

use std::ops::Range;
use std::sync::Arc;

use crate::fragment::{Rows, Wrapper};

#[derive(PartialEq, Eq)]
pub(super) struct Row<'a> {
    pub body: Range<u64>,
    /// `None` where each row is one item.
    pub items: Option<u64>,
    pub wrapper: Option<&'a Arc<Wrapper>>,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn of(rows: &'a Rows, row: usize) -> Self {
        Self { body: rows.bodies.get(row), items: rows.item_counts.get(row).copied(), wrapper: rows.wrapper(row) }
    }

    pub fn all(rows: &'a Rows) -> impl ExactSizeIterator<Item = Self> {
        (0..rows.bodies.len()).map(|row| Self::of(rows, row))
    }

    /// The row as it lies where the offset `from` has become `to`. It must not start before `from`.
    #[inline]
    pub fn moved(self, from: u64, to: u64) -> Self {
        Self { body: self.body.start - from + to..self.body.end - from + to, ..self }
    }

    #[inline]
    pub fn add_to(self, rows: &mut Rows) {
        // Equal wrappers share a run, whichever scan made them.
        if let Some(wrapper) =
            self.wrapper.filter(|&wrapper| rows.runs.last().is_none_or(|run| run.wrapper != *wrapper))
        {
            rows.wrap(wrapper);
        }
        rows.bodies.push(self.body);
        rows.item_counts.extend(self.items);
    }
}
