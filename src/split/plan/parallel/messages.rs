//! Tasks and summaries: what the caller and the workers tell each other.

use std::ops::Range;

use bytes::Bytes;

use super::batches::Batches;
use super::index::{DecodedStretch, Stretches};
use crate::error::Error;
use crate::split::plan::SourceRange;
use crate::split::plan::decoded::AccessPoint;
use crate::split::plan::resume::Checkpoint;

pub(super) struct Task {
    /// That of the plan's fragments, which keeps the summaries of other plans out.
    pub identifier: String,
    pub source_len: u64,
    pub source_version: String,
    /// The size that blocks should have.
    pub size: u64,
    /// The offsets of the block in the content or, for [`Access::Unindexed`], those of a stretch in the file.
    pub block: Range<u64>,
    pub access: Access,
    pub start: Start,
}

/// How a worker gets at the content.
#[derive(Clone, Copy)]
pub(super) enum Access {
    Plain,
    /// The source is compressed, and it is not known yet where its pieces lie.
    Unindexed(Stretches),
    Decoded(AccessPoint),
}

/// Where the scan of a block starts.
#[derive(Clone, PartialEq)]
pub(super) enum Start {
    /// At the start of the source, to find its first item.
    Beginning,
    /// At the block's true entry.
    Known(Checkpoint, LinePosition),
    /// At the exit of a scan that is not confirmed yet.
    Likely(Checkpoint),
    /// Wherever an item with this context seems to start.
    Guessed(Bytes),
}

pub(super) enum Summary {
    /// The whole plan, for a splitter that cannot be planned in blocks.
    Planned(Vec<SourceRange>),
    /// The source is small, has no item, or has to be decoded from its start.
    OneRange,
    FirstItem(FirstItem),
    Decoded(DecodedStretch),
    Scanned(BlockScan),
    /// The guess has led to an error, or to no item.
    Failed,
}

pub(super) struct FirstItem {
    pub has_gaps: bool,
    pub item: Checkpoint,
    pub position: LinePosition,
    /// For a compressed source.
    pub stretches: Option<Stretches>,
}

pub(super) struct BlockScan {
    pub entry: Checkpoint,
    /// `None` if the source has no later item, and is valid to its end.
    pub exit: Option<Checkpoint>,
    /// The way from the entry to the exit.
    pub lines: LinePosition,
    /// Whether the exit's item may not share a batch with the one before it.
    pub ends_run: bool,
    pub last_item_end: u64,
    pub batches: Batches,
}

impl BlockScan {
    /// Moves the offsets on, where the scan has counted them from `base`.
    pub fn shift(&mut self, base: u64) {
        self.entry.offset += base;
        if let Some(exit) = &mut self.exit {
            exit.offset += base;
        }
        self.last_item_end += base;
        self.batches.shift(base);
    }
}

/// A line and a column. As the way between two places, it is the line ends on that way and then the column, which
/// counts from the first place if there are none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct LinePosition {
    pub line: u64,
    pub column: u64,
}

impl LinePosition {
    pub fn of(error: &Error) -> Option<Self> {
        Some(Self { line: error.line()?, column: error.column()? })
    }

    pub fn since(self, earlier: Self) -> Self {
        let line = self.line.saturating_sub(earlier.line);
        Self { line, column: if line == 0 { self.column.saturating_sub(earlier.column) } else { self.column } }
    }

    pub fn after(self, way: Self) -> Self {
        Self { line: self.line + way.line, column: if way.line == 0 { self.column + way.column } else { way.column } }
    }
}
