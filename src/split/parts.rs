//! The option `parts`: a first pass measures the items, and decides how many of them each fragment gets.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::batch::count_up_to;
use super::driver::Setup;
use super::stream::Stream;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::Ranges;

/// Up to this many items are measured one by one. Beyond that, small neighbours are measured together, so that memory
/// stays flat. A cut is then off by at most a few millionths of the content.
const MOST_GROUPS: usize = 1 << 20;
/// The most times that a cut is moved to even out the parts on its two sides.
const MOST_MOVES: usize = 1 << 22;

/// A scan that batches in a way of its own: one of the two passes of `parts`, or the scan of a block for a plan.
pub(crate) enum Pass {
    Measuring(Arc<Mutex<Measures>>),
    /// The number of items in each fragment.
    Cutting(std::vec::IntoIter<u64>),
    /// Each row is one item. In place of its count of items it has 1 if it begins a run of siblings, and otherwise 0.
    MarkingRuns {
        begins_run: bool,
    },
}

/// Scans `content` with `setup`, and gives the pass that cuts it into `parts` fragments.
pub(super) fn measure(mut setup: Setup, content: &Content, parts: u64) -> Result<Pass> {
    let parts = usize::try_from(parts).unwrap_or(usize::MAX);
    let measures = Arc::new(Mutex::new(Measures { parts, ..Measures::default() }));
    setup.pass = Some(Box::new(Pass::Measuring(measures.clone())));
    setup.common.restorable = false;
    setup.scanner.mute();
    let mut stream = Stream::scanning(setup, content.into());
    while stream.next_table().transpose()?.is_some() {}
    let measures = measures.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(Pass::Cutting(measures.item_counts().into_iter()))
}

/// Items that follow each other in one parent. A cut can only fall between two groups.
#[derive(Clone, Copy)]
struct Group {
    start: u64,
    end: u64,
    items: u64,
    /// The number of parents before its own.
    parent: usize,
}

impl Group {
    /// Takes in the next group, if both together have at most `grain` bytes. Returns whether it has.
    fn join(&mut self, next: Self, grain: u64) -> bool {
        let fits = self.parent == next.parent && next.end - self.start <= grain && grain > 0;
        if fits {
            (self.end, self.items) = (next.end, self.items + next.items);
        }
        fits
    }
}

#[derive(Default)]
pub(crate) struct Measures {
    parts: usize,
    groups: Vec<Group>,
    /// The most bytes in a group of several items. It is 0 until there are too many groups.
    grain: u64,
    parent: usize,
}

impl Measures {
    /// Adds items of the current parent.
    pub(super) fn add(&mut self, items: &Ranges, mut rows: Range<usize>) -> Result<()> {
        while let Some(first) = rows.next() {
            let Range { start, end } = items.get(first);
            if self.parent >= self.parts {
                let problem = message!(
                    "the items lie under more than {} parents, or in as many runs with other values between them",
                    self.parts
                );
                let hint = message!(
                    "a fragment holds only items that follow each other in one parent; raise `parts`, or select otherwise"
                );
                return Err(Error::new(ErrorKind::Limit, problem).at(start).with_hint(hint));
            }
            self.push(Group { start, end, items: 1, parent: self.parent });
            if let Some(last) = self.groups.last_mut().filter(|_| self.grain > 0) {
                let ends = &items.ends()[rows.clone()];
                let joining = &ends[..count_up_to(last.start + self.grain, ends)];
                (last.end, last.items) = (*joining.last().unwrap_or(&last.end), last.items + joining.len() as u64);
                rows.start += joining.len();
            }
            // Doubling the grain joins at most four groups into one, so there stay more groups than parts.
            while self.groups.len() > MOST_GROUPS.max(self.parts.saturating_mul(8)) {
                self.grain = (2 * self.grain).max(1);
                self.groups.dedup_by(|next, last| last.join(*next, self.grain));
            }
        }
        Ok(())
    }

    pub(super) fn end_parent(&mut self) {
        self.parent = self.groups.last().map_or(0, |last| last.parent + 1);
    }

    fn push(&mut self, group: Group) {
        if !self.groups.last_mut().is_some_and(|last| last.join(group, self.grain)) {
            self.groups.push(group);
        }
    }

    fn item_counts(&self) -> Vec<u64> {
        let cuts = even_cuts(&self.groups, self.parts.min(self.groups.len()));
        cuts.windows(2).map(|part| self.groups[part[0]..part[1]].iter().map(|group| group.items).sum()).collect()
    }
}

/// Where each of `parts` parts starts among the groups, and where the last ends. The largest part is as small as it
/// can be, and the others are about equal.
fn even_cuts(groups: &[Group], parts: usize) -> Vec<usize> {
    let Some(content_end) = groups.last().map(|last| last.end) else { return Vec::new() };
    // Bisect for the smallest size under which that many parts can hold all the groups.
    let (mut too_small, mut size) = (0, content_end);
    while too_small < size {
        let middle = too_small.midpoint(size);
        if earliest_starts(groups, parts, middle)[0] == 0 { size = middle } else { too_small = middle + 1 }
    }
    let earliest = earliest_starts(groups, parts, size);
    let mut cuts = vec![0];
    for part in 0..parts {
        let (start, parts_left) = (cuts[part], parts - part);
        let Group { start: offset, parent, .. } = groups[start];
        let fitting = groups[start..].partition_point(|group| group.parent == parent && group.end - offset <= size);
        let latest = (start + fitting).min(groups.len() - (parts_left - 1));
        let share = (content_end - offset) / parts_left as u64;
        cuts.push(nearest_cut(groups, offset + share).clamp(earliest[part + 1].max(start + 1), latest));
    }
    even_out(groups, &mut cuts);
    cuts
}

/// Fills the parts from the last to the first with up to `size` bytes each, and gives where each then starts.
fn earliest_starts(groups: &[Group], parts: usize, size: u64) -> Vec<usize> {
    let mut starts = vec![groups.len(); parts + 1];
    for part in (0..parts).rev() {
        let before = &groups[..starts[part + 1]];
        starts[part] = before.last().map_or(0, |last| {
            before.partition_point(|group| group.parent < last.parent || group.start.saturating_add(size) < last.end)
        });
    }
    starts
}

/// The number of groups before the boundary that is nearest to `offset`.
fn nearest_cut(groups: &[Group], offset: u64) -> usize {
    groups.partition_point(|group| group.start.midpoint(group.end) < offset)
}

/// A giant item leaves the parts before it uneven. This moves each cut to the middle of its two parts, while that
/// makes the larger one smaller.
fn even_out(groups: &[Group], cuts: &mut [usize]) {
    let size = |from: usize, to: usize| groups[to - 1].end - groups[from].start;
    for _ in 0..MOST_MOVES / cuts.len() {
        let mut has_moved = false;
        for at in 1..cuts.len() - 1 {
            let (from, to) = (cuts[at - 1], cuts[at + 1]);
            let middle = nearest_cut(groups, groups[from].start.midpoint(groups[to - 1].end)).clamp(from + 1, to - 1);
            let larger = |cut: usize| size(from, cut).max(size(cut, to));
            if groups[from].parent == groups[to - 1].parent && larger(middle) < larger(cuts[at]) {
                (cuts[at], has_moved) = (middle, true);
            }
        }
        if !has_moved {
            break;
        }
    }
}
