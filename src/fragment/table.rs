//! The columns behind the fragments of one stretch of content.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::identifier::Identifier;
use super::ranges::Ranges;
use super::{Format, SplitOptions, Wrapper};
use crate::attributes::Attributes;
use crate::content::{Encoding, Label, Provenance};

/// What all the fragments of one split have in common.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub identifier: Identifier,
    pub inherited: Attributes,
    pub format: Format,
    pub encoding: Encoding,
    pub options: SplitOptions,
    /// Whether joining the fragments' bytes may give something other than the content. Sets `fragment.format`.
    pub has_gaps: bool,
    pub provenance: Provenance,
}

impl Origin {
    #[inline]
    pub fn new(label: &Label, format: Format) -> Self {
        let identifier = label.identifier.clone().map_or_else(Identifier::random, Identifier::Given);
        let (inherited, provenance) = (label.attributes.clone(), label.provenance);
        Self {
            identifier,
            inherited,
            format,
            encoding: Encoding::Unchanged,
            options: SplitOptions::NONE,
            has_gaps: false,
            provenance,
        }
    }
}

/// Says that the rows from `first` on have this wrapper.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub first: usize,
    pub wrapper: Arc<Wrapper>,
}

/// Fragments as columns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rows {
    pub bodies: Ranges,
    /// Rows before the first run have no wrapper.
    pub runs: Vec<Run>,
    /// The number of items in each row. Empty where each row is one item.
    pub item_counts: Vec<u64>,
}

impl Rows {
    /// Gives the rows that follow this wrapper.
    #[inline]
    pub fn wrap(&mut self, wrapper: &Arc<Wrapper>) {
        if self.runs.last().is_none_or(|run| !Arc::ptr_eq(&run.wrapper, wrapper)) {
            let first = self.bodies.len();
            self.runs.pop_if(|run| run.first == first);
            self.runs.push(Run { first, wrapper: wrapper.clone() });
        }
    }

    /// Forgets the rows, and keeps the wrapper for those that follow.
    pub fn clear(&mut self) {
        self.bodies.clear();
        self.item_counts.clear();
        self.runs.drain(..self.runs.len().saturating_sub(1));
        self.runs.iter_mut().for_each(|run| run.first = 0);
    }

    /// Takes the rows out, all or all but the last.
    pub fn take(&mut self, leave_last: bool) -> Self {
        let mut left = Self { bodies: self.bodies.successor(), ..Self::default() };
        if let Some(last) = leave_last.then(|| self.bodies.pop()).flatten() {
            if let Some(wrapper) = self.wrapper(self.bodies.len()) {
                left.wrap(wrapper);
            }
            left.bodies.push(last);
            left.item_counts.extend(self.item_counts.pop());
        }
        if let Some(run) = self.runs.last() {
            left.wrap(&run.wrapper);
        }
        std::mem::replace(self, left)
    }

    #[inline]
    pub fn wrapper(&self, row: usize) -> Option<&Arc<Wrapper>> {
        self.runs[..self.runs.partition_point(|run| run.first <= row)].last().map(|run| &run.wrapper)
    }
}

/// A stretch of content and the fragments in it. The tables of a stream tile their content, gaps included.
#[derive(Debug)]
pub(crate) struct Table {
    pub origin: Origin,
    pub bytes: Bytes,
    /// The offset of `bytes` in the content.
    pub base: u64,
    pub first_index: u64,
    /// The size of the set, in the table that ends the content.
    pub count: Option<u64>,
    /// Whether each gap lies whole in the table of the fragment that it belongs to.
    pub restorable: bool,
    pub rows: Rows,
}

impl Table {
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.bodies.len()
    }

    /// The body's place in `bytes`.
    #[inline]
    pub fn body(&self, row: usize) -> Range<usize> {
        let Range { start, end } = self.rows.bodies.get(row);
        (start - self.base) as usize..(end - self.base) as usize
    }

    /// The place in `bytes` of the gap before a row or, for `len()`, of the gap after the last.
    #[inline]
    pub fn gap(&self, row: usize) -> Range<usize> {
        let start = row.checked_sub(1).map_or(0, |previous| self.body(previous).end);
        start..if row < self.len() { self.body(row).start } else { self.bytes.len() }
    }

    #[inline]
    pub fn wrapper(&self, row: usize) -> &Wrapper {
        static NONE: Wrapper = Wrapper::NONE;
        self.rows.wrapper(row).map_or(&NONE, |wrapper| wrapper)
    }

    /// The inherited attributes and those that the split adds, less identifier, index and count.
    pub fn attributes(&self, row: usize) -> Attributes {
        let (Origin { inherited, format, has_gaps, .. }, wrapper) = (&self.origin, self.wrapper(row));
        let items = self.rows.item_counts.get(row).copied().unwrap_or(1);
        let facts = Facts { format: *format, has_gaps: *has_gaps, items, mime_type: format.rules().mime_type(wrapper) };
        let mut attributes = facts.added_to(inherited);
        attributes.extend(format.rules().attribute_in_gap(&self.bytes[self.gap(row)], wrapper));
        attributes
    }
}

/// What a split says of a row. Rows that follow each other mostly have the same.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Facts {
    format: Format,
    has_gaps: bool,
    items: u64,
    mime_type: Option<&'static str>,
}

impl Facts {
    fn added_to(self, inherited: &Attributes) -> Attributes {
        thread_local! {
            /// The last facts and inherited attributes, with their result. Neighbouring rows then share one map.
            static LAST: RefCell<Option<(Facts, Attributes, Attributes)>> = const { RefCell::new(None) };
        }
        let remembered = LAST.try_with(|last| match &mut *last.borrow_mut() {
            Some((facts, given, answer)) if *facts == self && given == inherited => answer.clone(),
            last => last.insert((self, inherited.clone(), self.spelled_out(inherited))).2.clone(),
        });
        remembered.unwrap_or_else(|_| self.spelled_out(inherited))
    }

    fn spelled_out(self, inherited: &Attributes) -> Attributes {
        let mut attributes = inherited.clone();
        for stale in [Attributes::IDENTIFIER, Attributes::INDEX, Attributes::COUNT, Attributes::FORMAT] {
            attributes.remove(stale);
        }
        attributes.extend(inherited.get(Attributes::FILENAME).map(|name| (Attributes::ORIGINAL_FILENAME, name)));
        attributes.extend(self.has_gaps.then(|| (Attributes::FORMAT, self.format.name())));
        attributes.extend(
            (!self.format.rules().is_byte_ranges()).then(|| (Attributes::RECORD_COUNT, self.items.to_string())),
        );
        attributes.extend(self.mime_type.map(|mime_type| (Attributes::MIME_TYPE, mime_type)));
        attributes
    }
}
