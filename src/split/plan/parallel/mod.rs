//! Plans on all workers: each scans one block from a guess, and the caller checks the guesses in order.
//!
//! A block owns the items that start in it. Its scan has an *entry*, the [`Checkpoint`] of its first item, and an
//! *exit*, that of the first item after it. A scan is right if its entry is the exit of a scan that is right.
//!
//! ```text
//!            |   block 0   |   block 1   |   block 2   |
//!   items    [ {...},{....},{.......},{....},{...},{...} ]
//!   scan 0     ^entry       ^exit
//!   scan 1                  ^entry           ^exit           right: its entry is the exit of scan 0
//!   scan 2                                 ^entry            wrong: it is done again, from the exit of scan 1
//! ```
//!
//! The first round finds the first item, whose context is the guess for every block. Most sources then take one more.

mod batches;
mod index;
mod item_scan;
mod messages;
mod wire;
mod worker;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use bytes::Bytes;

use self::batches::{Limits, OpenBatch};
use self::index::{DecodedStretch, Index};
use self::messages::{Access, BlockScan, FirstItem, LinePosition, Start, Summary, Task};
pub(super) use self::worker::run;
use self::worker::run_up;
use super::range::{Method, Set};
use super::resume::Checkpoint;
use super::{Cuts, Planner, RangeSource, SourceRange};
use crate::error::{Error, ErrorKind, Result};
use crate::split::at_least_one;

/// A plan that is being made on many workers, from [`Splitter::planning`](crate::Splitter::planning).
///
/// It goes in rounds. Give each of the [`tasks`](Self::tasks) to a worker, which calls
/// [`run_task`](crate::Splitter::run_task), and [`submit`](Self::submit) what that returns. When there are no more
/// tasks, [`finish`](Self::finish) gives the ranges. The caller reads nothing of the source.
///
/// ```
/// use fragmenta::{Content, Json, RangeSource};
///
/// let (splitter, source) = (Json::new(), RangeSource::from(Content::from("[100, 200, 300, 400]")));
/// let mut planning = splitter.planning(&source, 10)?;
/// while !planning.is_done() {
///     for task in planning.tasks() {
///         planning.submit(&splitter.run_task(&source, &task)?)?;
///     }
/// }
/// let ranges = planning.finish()?;
/// assert_eq!(splitter.split_range(&source, &ranges[1])?.len(), 2);
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub struct Planning {
    set: Set,
    block_size: u64,
    /// Of a compressed source, once all of it has been decoded.
    index: Option<Index>,
    limits: Limits,
    stage: Stage,
    /// By number, the blocks that have been tried and are not passed yet.
    blocks: BTreeMap<u64, Block>,
    /// How many blocks the next round may scan from a guess.
    allowance: u64,
    cuts: Cuts,
    /// The first item of the range that is still growing, and its fragments so far.
    range: Option<(Checkpoint, u64)>,
    batch: Option<OpenBatch>,
    last_item_end: u64,
}

enum Stage {
    Unstarted,
    /// The stretches of a compressed source are being decoded. These are done, by number.
    Decoding(FirstItem, BTreeMap<u64, DecodedStretch>),
    /// All that comes before this item has been checked.
    At(Checkpoint, LinePosition),
    Done,
}

#[derive(Default)]
struct Block {
    tried: Vec<Start>,
    scans: Vec<BlockScan>,
}

impl Planning {
    pub(crate) fn new(planner: &Planner, source: &RangeSource, size: u64) -> Result<Self> {
        at_least_one("size", size)?;
        let setup = planner.resumable().map(|_| planner.setup(None)).transpose()?;
        Ok(Self {
            // Without a setup, the first summary tells the format.
            set: Set::new(source, setup.as_ref().map(|setup| setup.format).unwrap_or_default()),
            block_size: size,
            index: None,
            limits: setup.map(|setup| Limits::of(&setup.common)).unwrap_or_default(),
            stage: Stage::Unstarted,
            blocks: BTreeMap::new(),
            allowance: u64::MAX,
            cuts: Cuts::default(),
            range: None,
            batch: None,
            last_item_end: 0,
        })
    }

    /// Whether the whole source has been checked, so that there are no more tasks.
    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done)
    }

    /// The tasks of the next round, which can all run at once. There are none only when the plan is done.
    ///
    /// A task whose summary is lost can be run again, or left out: a later round then makes up for it.
    pub fn tasks(&mut self) -> Vec<Vec<u8>> {
        let (entry, position) = match &self.stage {
            Stage::Unstarted => return vec![self.encode(0..0, Access::Plain, Start::Beginning)],
            Stage::Decoding(first, done) => return self.decoding_tasks(first, done),
            Stage::At(entry, position) => (entry.clone(), *position),
            Stage::Done => return Vec::new(),
        };
        let first = self.block_at(entry.offset);
        let mut tasks = vec![self.task(first, Start::Known(entry.clone(), position))];
        // Follows the scans that there are, to expect each later block's entry as well as can be done now.
        let (mut offset, mut context) = (Some(entry.offset), entry.context);
        for number in first..=self.block_at(self.set.content_len) {
            if tasks.len() as u64 > self.allowance {
                break;
            } else if offset.is_some_and(|offset| self.block_at(offset) > number) || self.block(number).is_empty() {
                continue;
            }
            let block = self.blocks.entry(number).or_default();
            let is_expected = |scan: &&BlockScan| {
                scan.entry.context == context && offset.is_none_or(|offset| offset == scan.entry.offset)
            };
            let expected = block.scans.iter().find(is_expected);
            let start = match offset {
                Some(offset) => Start::Likely(Checkpoint { offset, context: context.clone() }),
                None => Start::Guessed(context.clone()),
            };
            let needs_scan = expected.is_none() && number > first && !block.tried.contains(&start);
            // A scan from a wrong entry mostly falls into step. Its exit tells of the context only if that changed.
            let scan = expected.or(block.scans.last());
            let exit = scan.and_then(|scan| scan.exit.as_ref());
            offset = exit.map(|exit| exit.offset);
            if let Some((scan, exit)) = scan.zip(exit)
                && exit.context != scan.entry.context
            {
                context = exit.context.clone();
            }
            if needs_scan {
                block.tried.push(start.clone());
                tasks.push(self.task(number, start));
            }
        }
        self.allowance = 0;
        tasks
    }

    fn decoding_tasks(&self, first: &FirstItem, done: &BTreeMap<u64, DecodedStretch>) -> Vec<Vec<u8>> {
        let Some(stretches) = first.stretches else { return Vec::new() };
        let task = |number: u64| {
            let start = if number == 0 {
                Start::Likely(first.item.clone())
            } else {
                Start::Guessed(first.item.context.clone())
            };
            self.encode(number * stretches.len..(number + 1) * stretches.len, Access::Unindexed(stretches), start)
        };
        (0..self.set.source_len.div_ceil(stretches.len)).filter(|number| !done.contains_key(number)).map(task).collect()
    }

    fn task(&self, number: u64, start: Start) -> Vec<u8> {
        let block = self.block(number);
        let access = match (&self.index, &start) {
            (None, _) => Access::Plain,
            (Some(index), Start::Known(entry, _) | Start::Likely(entry)) => {
                Access::Decoded(index.point_before(entry.offset))
            }
            (Some(index), _) => {
                Access::Decoded(index.point_before(block.start.saturating_sub(run_up(self.block_size))))
            }
        };
        self.encode(block, access, start)
    }

    fn encode(&self, block: Range<u64>, access: Access, start: Start) -> Vec<u8> {
        let Set { identifier, source_len, source_version, .. } = &self.set;
        let (identifier, source_version) = (identifier.to_string(), source_version.clone());
        Task { identifier, source_len: *source_len, source_version, size: self.block_size, block, access, start }
            .encode()
    }

    /// The offsets of a block in the content. That of a compressed source starts a run-up after its stretch does.
    fn block(&self, number: u64) -> Range<u64> {
        let start = |number: u64| match &self.index {
            Some(index) if number > 0 => {
                index.stretch_starts.get(number as usize).map_or(u64::MAX, |start| start + run_up(self.block_size))
            }
            _ => number.saturating_mul(self.block_size),
        };
        let end = self.set.content_len;
        start(number).min(end)..start(number + 1).min(end)
    }

    fn block_at(&self, offset: u64) -> u64 {
        match &self.index {
            Some(index) => {
                index.stretch_starts[1..].partition_point(|start| start + run_up(self.block_size) <= offset) as u64
            }
            None => offset / self.block_size,
        }
    }

    /// Takes what a worker has made of a task. Summaries may come in any order, and more than once.
    ///
    /// # Errors
    /// If these bytes are not the summary of one of this plan's tasks.
    pub fn submit(&mut self, summary: &[u8]) -> Result<()> {
        let summary = Summary::decode(Bytes::copy_from_slice(summary), &self.set.identifier)?;
        match (summary, &self.stage) {
            (Summary::Planned(ranges), Stage::Unstarted) => {
                for SourceRange { set, bytes, numbers, method, .. } in ranges {
                    (self.set.format, self.cuts.has_gaps) = (set.format, set.has_gaps);
                    self.cuts.ranges.push((bytes.end, numbers.map(|numbers| numbers.count), method));
                }
                self.stage = Stage::Done;
            }
            (Summary::FirstItem(first), Stage::Unstarted) => {
                self.cuts.has_gaps = first.has_gaps;
                self.stage = match first.stretches {
                    Some(_) => Stage::Decoding(first, BTreeMap::new()),
                    None => Stage::At(first.item, first.position),
                };
            }
            (Summary::Decoded(stretch), Stage::Decoding(..)) => self.add_stretch(stretch),
            (Summary::OneRange, Stage::Unstarted | Stage::Decoding(..) | Stage::At(..)) => {
                (self.cuts, self.stage) = (Cuts::default(), Stage::Done)
            }
            (Summary::Scanned(scan), Stage::At(entry, _)) if scan.entry.offset >= entry.offset => {
                let number = self.block_at(scan.entry.offset);
                self.blocks.entry(number).or_default().scans.push(scan);
                self.advance();
            }
            _ => {}
        }
        Ok(())
    }

    /// Once all of a compressed source is decoded, its offsets are known and the checks can start.
    fn add_stretch(&mut self, stretch: DecodedStretch) {
        let Stage::Decoding(FirstItem { item, position, stretches: Some(stretches), .. }, done) = &mut self.stage
        else {
            return;
        };
        done.insert(stretch.number, stretch);
        if (done.len() as u64) < self.set.source_len.div_ceil(stretches.len) {
            return;
        }
        let Some(index) = Index::join(stretches.compression, done.values(), self.set.source_len) else {
            self.stage = Stage::Done;
            return;
        };
        for (number, stretch) in std::mem::take(done) {
            if let Some(mut scan) = stretch.scan {
                scan.shift(index.stretch_starts[number as usize]);
                self.blocks.entry(number).or_default().scans.push(scan);
            }
        }
        self.stage = Stage::At(item.clone(), *position);
        (self.set.content_len, self.index, self.allowance) = (index.content_len, Some(index), u64::MAX);
        self.advance();
    }

    /// Passes each block that has a scan from the right entry.
    fn advance(&mut self) {
        while let Stage::At(entry, position) = &self.stage {
            let (number, position) = (self.block_at(entry.offset), *position);
            let Some(block) = self.blocks.get_mut(&number) else { return };
            let Some(right) = block.scans.iter().position(|scan| scan.entry == *entry) else { return };
            let scan = block.scans.swap_remove(right);
            self.blocks = self.blocks.split_off(&(number + 1));
            // Guessing goes on at the pace at which it succeeds, which bounds the wasted work on any input.
            self.allowance = self.allowance.saturating_add(2);
            self.add(&scan);
            self.stage = match scan.exit {
                Some(exit) => Stage::At(exit, position.after(scan.lines)),
                None => {
                    self.close_range(self.set.content_len);
                    Stage::Done
                }
            };
        }
    }

    /// Starts a range at the first fragment that begins in this block, if one does.
    fn add(&mut self, scan: &BlockScan) {
        let joined = scan.batches.join(self.limits, self.batch);
        self.batch = Some(joined.last).filter(|_| !scan.ends_run);
        if let Some(first) = joined.first {
            self.close_range(first.previous_end.unwrap_or(self.last_item_end));
            let context = first.context.unwrap_or_else(|| scan.entry.context.clone());
            self.range = Some((Checkpoint { offset: first.offset, context }, joined.count));
        }
        self.last_item_end = scan.last_item_end;
    }

    fn close_range(&mut self, end: u64) {
        if let Some((first, count)) = self.range.take() {
            self.cuts.ranges.push((end, Some(count), Method::Resume(first)));
        }
    }

    /// The ranges, none of which needs a count.
    ///
    /// # Errors
    /// If the plan is not [done](Self::is_done).
    pub fn finish(&self) -> Result<Vec<SourceRange>> {
        if !self.is_done() {
            return Err(Error::new(ErrorKind::InvalidOption, "the plan still has tasks to run"));
        }
        let mut ranges = self.cuts.clone().into_ranges(self.set.clone())?;
        if let Some(index) = &self.index {
            for range in ranges.iter_mut().filter(|range| !range.is_whole()) {
                range.compressed = Some(index.locate(&range.bytes));
            }
        }
        Ok(ranges)
    }
}

impl fmt::Debug for Planning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planning").field("is_done", &self.is_done()).finish_non_exhaustive()
    }
}
