//! Splits restored content again, to see that no edit has run into its neighbours.
//!
//! The content is fed to a splitter with the options of the source. Every item that it finds must lie inside one
//! fragment, and an unchanged fragment must start and end with an item. Here `x|` has replaced the first piece:
//!
//! ```text
//! content     x|||b
//! fragments   xx..b     the dots are the gap, which is the delimiter ||
//! items       x..bb     the second item starts in the gap, so the edit is refused
//! ```

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;

use super::edit::misfit;
use super::splice::Place;
use crate::error::{Error, ErrorKind};
use crate::fragment::{ItemFinder, Resplitter};

/// Bytes are scanned once this many have been fed, while they are still in the cache.
const STEP: usize = 128 << 10;

/// An error, and the edited or skipped fragment that caused it. Without one, nothing had been changed so far.
pub(super) type Refusal = (Error, Option<Place>);

/// Where a fragment's body is in the content.
struct Extent {
    range: Range<u64>,
    place: Place,
    is_edited: bool,
    /// This fragment, if it is edited, or else the last one before it that was edited or skipped.
    last_change: Option<Place>,
}

pub(super) struct ResplitCheck {
    items: Box<dyn ItemFinder>,
    starts_at_item: bool,
    fed: u64,
    unscanned: usize,
    /// The fragments whose items may still come.
    extents: VecDeque<Extent>,
    /// The start of the first item and the end of the last, of those found so far in the first extent.
    found: Option<Range<u64>>,
    last_change: Option<Place>,
}

impl ResplitCheck {
    /// `lead` is the content before the first body.
    pub fn new(resplitter: Resplitter, lead: &[Bytes], last_change: Option<Place>) -> Self {
        let Resplitter { mut items, lead: stand_in, starts_at_item } = resplitter;
        let lead = stand_in.map_or_else(|| lead.concat(), Vec::from);
        items.feed(&lead);
        let fed = lead.len() as u64;
        Self { items, starts_at_item, fed, unscanned: 0, extents: VecDeque::new(), found: None, last_change }
    }

    pub fn note_change(&mut self, place: Place) {
        self.last_change = Some(place);
    }

    pub fn body(&mut self, place: Place, is_edited: bool, body: &[u8]) -> Result<(), Refusal> {
        let range = self.fed..self.fed + body.len() as u64;
        // Edits that leave nothing give no item to end them, so they must not pile up.
        if self.extents.len() > 1 && self.extents.back().is_some_and(|last| last.is_edited && last.range == range) {
            self.extents.pop_back();
        }
        self.extents.push_back(Extent { range, place, is_edited, last_change: self.last_change });
        self.gap(body)
    }

    pub fn gap(&mut self, gap: &[u8]) -> Result<(), Refusal> {
        for step in gap.chunks(STEP) {
            self.items.feed(step);
            self.fed += step.len() as u64;
            self.unscanned += step.len();
            if self.unscanned >= STEP {
                self.scan()?;
            }
        }
        Ok(())
    }

    /// Checks the items that are complete.
    pub fn scan(&mut self) -> Result<(), Refusal> {
        self.unscanned = 0;
        while let Some(items) = self.items.next_many() {
            items.map_err(|error| self.broken(error))?.ranges().try_for_each(|item| self.take(item))?;
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<(), Refusal> {
        self.items.finish();
        self.scan()?;
        while !self.extents.is_empty() {
            self.close_first()?;
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, item: Range<u64>) -> Result<(), Refusal> {
        loop {
            let Some(extent) = self.extents.front() else {
                return Err((fused("the bytes after the last fragment would become an item"), self.last_change));
            };
            if extent.range.start <= item.start && item.end <= extent.range.end {
                self.found.get_or_insert(item.clone()).end = item.end;
                return Ok(());
            }
            if item.start < extent.range.end || self.extents.len() == 1 {
                return Err(self.crossed(item.start < extent.range.start));
            }
            let closed = self.close_first()?;
            if closed.is_edited && item.start < self.extents[0].range.start {
                return Err((fused("it would run into the bytes after it"), Some(closed.place)));
            }
        }
    }

    /// Ends the search for the items of the first extent.
    #[inline]
    fn close_first(&mut self) -> Result<Extent, Refusal> {
        let (extent, found) = (self.extents.pop_front().expect("the caller has seen one"), self.found.take());
        let fills = |found: Range<u64>| {
            found.end == extent.range.end && (found.start == extent.range.start || !self.starts_at_item)
        };
        if extent.is_edited || found.is_some_and(fills) {
            return Ok(extent);
        }
        Err((changed(&extent), extent.last_change.or(self.last_change)))
    }

    /// The refusal for an item that lies across the start of the first extent, or else across its end.
    #[cold]
    fn crossed(&self, is_at_start: bool) -> Refusal {
        let (extent, next) = (&self.extents[0], self.extents.get(1));
        let culprit = match next {
            Some(next) if !is_at_start && (next.is_edited || !extent.is_edited) => next.last_change,
            None if !is_at_start && !extent.is_edited => self.last_change,
            _ => extent.last_change,
        };
        let error = match next.filter(|_| !is_at_start) {
            Some(next) => {
                fused(&format!("fragments {} and {} would run together", extent.place.index, next.place.index))
            }
            None if extent.is_edited => fused("it would run into the bytes beside it"),
            None => changed(extent),
        };
        (error, culprit)
    }

    #[cold]
    fn broken(&self, error: Error) -> Refusal {
        if error.kind() == ErrorKind::Interrupted {
            return (error, self.last_change);
        }
        let at = error.offset().unwrap_or(self.fed);
        let culprit = self.extents.iter().take_while(|extent| extent.range.start <= at).last();
        let error = misfit(format!("the result could not be split again: {}", error.message()));
        (error, culprit.map_or(self.last_change, |extent| extent.last_change))
    }
}

fn changed(neighbour: &Extent) -> Error {
    fused(&format!("fragment {} would no longer be read as it was", neighbour.place.index))
}

fn fused(problem: &str) -> Error {
    misfit(problem)
        .with_hint("the result must split into the same neighbours, so look at how the fragments start and end")
}
