//! Many fragments, held as columns.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::{Arc, OnceLock};

use super::table::Table;
use super::{Fragment, Repr};

/// The fragments of a split, or a stretch of a stream. Nothing is allocated per fragment, and clones share the columns.
#[derive(Clone)]
pub struct Fragments {
    store: Store,
    rows: Range<usize>,
    offsets: OnceLock<Arc<[u64]>>,
    lengths: OnceLock<Arc<[u64]>>,
}

#[derive(Clone)]
enum Store {
    Table(Arc<Table>),
    /// Fragments that are not slices of one content, such as inflated zip entries.
    List(Arc<[Fragment]>),
}

impl Fragments {
    fn new(store: Store, rows: Range<usize>) -> Self {
        Self { store, rows, offsets: OnceLock::new(), lengths: OnceLock::new() }
    }

    /// The number of fragments.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The fragment at `position`.
    #[inline]
    pub fn get(&self, position: usize) -> Option<Fragment> {
        let row = self.rows.clone().nth(position)?;
        Some(match &self.store {
            Store::Table(table) => Fragment(Repr::Row(table.clone(), row)),
            Store::List(list) => list[row].clone(),
        })
    }

    /// The fragments in order.
    pub fn iter(&self) -> FragmentsIter {
        self.clone().into_iter()
    }

    /// Some of the fragments.
    ///
    /// # Panics
    /// If `positions` is out of bounds, as for a slice.
    #[must_use]
    pub fn slice(&self, positions: impl RangeBounds<usize>) -> Self {
        let start = match positions.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match positions.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        assert!(start <= end && end <= self.len(), "{start}..{end} is not within {} fragments", self.len());
        Self::new(self.store.clone(), self.rows.start + start..self.rows.start + end)
    }

    /// Each body's range of the source.
    pub fn ranges(&self) -> impl DoubleEndedIterator<Item = Range<u64>> + ExactSizeIterator {
        self.rows.clone().map(|row| match &self.store {
            Store::Table(table) => table.rows.bodies.get(row),
            Store::List(list) => list[row].offset()..list[row].offset() + list[row].body().len() as u64,
        })
    }

    /// Each body. Unlike [`iter`](Self::iter), this touches no reference count.
    pub fn bodies(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.rows.clone().map(|row| match &self.store {
            Store::Table(table) => &table.bytes[table.body(row)],
            Store::List(list) => list[row].body(),
        })
    }

    /// Each whole fragment, as [`Fragment::slices`] gives it.
    pub fn slices(&self) -> impl DoubleEndedIterator<Item = [&[u8]; 5]> + ExactSizeIterator {
        self.rows.clone().map(|row| match &self.store {
            Store::Table(table) => table.wrapper(row).around(&table.bytes[table.body(row)]),
            Store::List(list) => list[row].slices(),
        })
    }

    /// Each body's offset in the source. The column is made on the first call.
    pub fn offsets(&self) -> &[u64] {
        self.offsets.get_or_init(|| self.ranges().map(|range| range.start).collect())
    }

    /// Each body's length. The column is made on the first call.
    pub fn lengths(&self) -> &[u64] {
        self.lengths.get_or_init(|| self.ranges().map(|range| range.end - range.start).collect())
    }

    /// Lends each fragment in turn. For the rows of a table this touches no reference count, which threads would share.
    #[inline]
    pub(crate) fn try_lend_each<E>(&self, mut take: impl FnMut(&Fragment) -> Result<(), E>) -> Result<(), E> {
        let table = match &self.store {
            Store::Table(table) => table,
            Store::List(list) => return list[self.rows.clone()].iter().try_for_each(take),
        };
        let mut fragment = Fragment(Repr::Row(table.clone(), 0));
        self.rows.clone().try_for_each(|next| {
            if let Repr::Row(_, row) = &mut fragment.0 {
                *row = next;
            }
            take(&fragment)
        })
    }

    /// The size of each whole fragment.
    pub(crate) fn sizes(&self) -> impl ExactSizeIterator<Item = u64> {
        self.slices().map(|slices| slices.iter().map(|slice| slice.len() as u64).sum())
    }

    /// Where a job ends that starts at `start`: after `most` fragments, or once it has about `bytes`.
    pub(crate) fn job_end(&self, start: usize, most: usize, bytes: u64) -> usize {
        let end = self.len().min(start.saturating_add(most));
        let within = match self.table() {
            Some(table) if table.rows.runs.len() <= 1 && table.rows.runs.iter().all(|run| run.wrapper.len() == 0) => {
                let limit = table.rows.bodies.start(start) + bytes;
                table.rows.bodies.ends()[start..end].partition_point(|&end| end < limit)
            }
            _ => {
                let mut total = 0;
                let fits = |size: &u64| {
                    total += size;
                    total < bytes
                };
                self.slice(start..end).sizes().take_while(fits).count()
            }
        };
        end.min(start + within + 1)
    }

    /// Fails if the fragments lie in a mapped file that has been truncated, and so may have read as zeros.
    pub(crate) fn check_mapped(&self) -> crate::error::Result<()> {
        match self.table() {
            Some(table) => crate::content::check_mapped(&table.bytes),
            None => crate::content::check_all_mapped(self.bodies()),
        }
    }

    /// The table behind the fragments, if they are all of its rows.
    pub(crate) fn table(&self) -> Option<&Arc<Table>> {
        match &self.store {
            Store::Table(table) if table.len() == self.len() => Some(table),
            _ => None,
        }
    }
}

impl From<Table> for Fragments {
    #[inline(always)]
    fn from(table: Table) -> Self {
        let rows = 0..table.len();
        Self::new(Store::Table(Arc::new(table)), rows)
    }
}

impl FromIterator<Fragment> for Fragments {
    fn from_iter<I: IntoIterator<Item = Fragment>>(fragments: I) -> Self {
        let list: Arc<[Fragment]> = fragments.into_iter().collect();
        let rows = 0..list.len();
        Self::new(Store::List(list), rows)
    }
}

impl fmt::Debug for Fragments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fragments").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// Iterates over [`Fragments`].
#[derive(Clone, Debug)]
pub struct FragmentsIter(Fragments);

impl FragmentsIter {
    /// The fragments that have not been given yet.
    pub fn rest(&self) -> Fragments {
        self.0.slice(..)
    }
}

impl Iterator for FragmentsIter {
    type Item = Fragment;

    #[inline]
    fn next(&mut self) -> Option<Fragment> {
        let fragment = self.0.get(0)?;
        self.0.rows.start += 1;
        Some(fragment)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.rows.size_hint()
    }
}

impl DoubleEndedIterator for FragmentsIter {
    fn next_back(&mut self) -> Option<Fragment> {
        let fragment = self.0.get(self.0.len().checked_sub(1)?)?;
        self.0.rows.end -= 1;
        Some(fragment)
    }
}

impl ExactSizeIterator for FragmentsIter {}

impl IntoIterator for Fragments {
    type Item = Fragment;
    type IntoIter = FragmentsIter;

    fn into_iter(self) -> FragmentsIter {
        FragmentsIter(self)
    }
}

impl IntoIterator for &Fragments {
    type Item = Fragment;
    type IntoIter = FragmentsIter;

    fn into_iter(self) -> FragmentsIter {
        self.iter()
    }
}
