//! A column of byte ranges that stores no start which the previous end implies.

use std::ops::Range;

use crate::content::prefer_huge_pages;

/// Enough that a small input allocates once.
const FIRST_CAPACITY: usize = 32;
/// A column with fewer ranges grows quickly enough by itself.
const MANY: usize = 4096;

/// Ranges in ascending order. Those with equal gaps between them cost eight bytes each, and others sixteen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ranges {
    ends: Vec<u64>,
    first_start: u64,
    /// The starts of the ranges from the second on, as far as the gaps differ.
    later_starts: Vec<u64>,
    /// The gap before each range after those.
    spacing: u64,
}

impl Ranges {
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn ends(&self) -> &[u64] {
        &self.ends
    }

    #[inline]
    pub fn start(&self, row: usize) -> u64 {
        match row.checked_sub(1) {
            None => self.first_start,
            Some(previous) => {
                self.later_starts.get(previous).map_or_else(|| self.ends[previous].wrapping_add(self.spacing), |&at| at)
            }
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Range<u64> {
        self.start(row)..self.ends[row]
    }

    /// The length of each range.
    pub fn lens(&self) -> impl Iterator<Item = u64> {
        let starts = self.ends.first().map(|_| &self.first_start).into_iter().chain(&self.later_starts);
        let spaced = self.ends[self.later_starts.len()..].windows(2);
        let stored = starts.zip(&self.ends).map(|(start, end)| end - start);
        stored.chain(spaced.map(|ends| (ends[1] - ends[0]).wrapping_sub(self.spacing)))
    }

    /// An empty column for the ranges that follow these. There are likely to be as many, and growing to that would copy.
    pub fn successor(&self) -> Self {
        let room = |column: &[u64]| Vec::with_capacity(if column.len() < MANY { 0 } else { column.len() * 9 / 8 });
        Self { ends: room(&self.ends), later_starts: room(&self.later_starts), ..Self::default() }
    }

    /// The end of one range and the start of the next, for a walk in order. After the last range, that start means nothing.
    #[inline(always)]
    pub fn end_and_next_start(&self, row: usize) -> Option<(u64, u64)> {
        let end = *self.ends.get(row)?;
        Some((end, self.later_starts.get(row).copied().unwrap_or(end.wrapping_add(self.spacing))))
    }

    /// Starts anew with ranges that have `spacing` bytes between them, from `start` on. The caller pushes their ends.
    #[inline(always)]
    pub fn restart_spaced(&mut self, start: u64, spacing: u64) -> &mut Vec<u64> {
        self.clear();
        (self.first_start, self.spacing) = (start, spacing);
        &mut self.ends
    }

    #[inline]
    pub fn push(&mut self, range: Range<u64>) {
        match self.ends.last() {
            Some(previous) => self.set_spacing(range.start.wrapping_sub(*previous)),
            None => self.begin(range.start),
        }
        self.ends.push(range.end);
    }

    #[inline]
    fn begin(&mut self, start: u64) {
        self.first_start = start;
        if self.ends.capacity() == 0 {
            self.ends = Vec::with_capacity(FIRST_CAPACITY);
        }
    }

    /// There must be a range.
    #[inline]
    fn set_spacing(&mut self, spacing: u64) {
        if spacing != self.spacing {
            let was = std::mem::replace(&mut self.spacing, spacing);
            match &self.ends[self.later_starts.len()..self.ends.len() - 1] {
                [end] => self.later_starts.push(end.wrapping_add(was)),
                ends => self.later_starts.extend(ends.iter().map(|end| end.wrapping_add(was))),
            }
        }
    }

    /// Adds ranges that end at `base` plus each of `ends`. The first starts at `start`, and each other one `spacing`
    /// past the one before.
    #[inline(always)]
    pub fn extend_spaced<T: Copy + Into<u64>>(&mut self, start: u64, spacing: u64, base: u64, ends: &[T]) {
        if let Some((&first, rest)) = ends.split_first() {
            self.push(start..base + first.into());
            self.set_spacing(spacing);
            self.ends.extend(rest.iter().map(|&end| base + end.into()));
        }
    }

    /// Adds many ranges with uneven gaps between them, a column at a time.
    #[inline]
    pub fn extend_uneven(&mut self, mut ranges: impl Iterator<Item = Range<u64>> + Clone) {
        let Some(first) = ranges.next() else { return };
        self.push(first);
        if ranges.clone().next().is_some() {
            // No gap is this long, so every start up to here gets stored.
            self.set_spacing(u64::MAX);
            self.later_starts.extend(ranges.clone().map(|range| range.start));
            self.ends.extend(ranges.map(|range| range.end));
        }
    }

    /// Takes the last range back.
    pub fn pop(&mut self) -> Option<Range<u64>> {
        let last = self.get(self.len().checked_sub(1)?);
        self.ends.pop();
        self.later_starts.truncate(self.len().saturating_sub(1));
        Some(last)
    }

    #[inline]
    pub fn clear(&mut self) {
        self.ends.clear();
        self.later_starts.clear();
    }

    /// Makes room for about `total` ranges, if the system has it: the figure is only a forecast.
    pub fn expect(&mut self, total: usize) {
        let columns = [Some(&mut self.ends), Some(&mut self.later_starts).filter(|starts| !starts.is_empty())];
        for column in columns.into_iter().flatten() {
            if column.try_reserve_exact(total.saturating_sub(column.len())).is_ok() {
                prefer_huge_pages(column);
            }
        }
    }
}
