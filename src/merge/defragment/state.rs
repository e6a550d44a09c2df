//! The life of a set: who owns its fragments, who may read them, and how it ends.
//!
//! One atomic word holds the flags below, which are only ever set, and the number of readers.
//!
//! ```text
//!          a push finds it complete              the merge succeeds
//!   open ────────────────────────────► CLAIMED ─────────────────────► MERGED
//!     │                                 ▲   │    the merge fails
//!     │ evict, expire, drain            │   └───────────────────────► ABANDONED
//!     ▼           it proves complete    │                               ▲
//!   CLOSING ────────────────────────────┘                               │
//!     └──────────────────────────────► CLAIMED ─────────────────────────┘
//!                 it is incomplete
//! ```
//!
//! The thread that sets `CLAIMED` is the only one to end the set. The fragments stay in their slots, where other threads
//! can read them, until it sets `MERGED` or `ABANDONED`. So a duplicate that comes during a merge is told `Retry`, and
//! `Late` is never said of a set whose merge then fails.

use std::mem::ManuallyDrop;

use super::contents::Contents;
use super::pages::{is_filled, seal};
use super::set::{Key, Set, UNKNOWN, prefetch_parts};
use super::sync::{AtomicPtr, EMPTY, prefetch_to_write};
use crate::fragment::Fragment;

/// A thread has begun to seal the empty slots, in order to hand the set over as it is.
const CLOSING: u64 = 1;
const CLAIMED: u64 = 1 << 1;
const MERGED: u64 = 1 << 2;
const ABANDONED: u64 = 1 << 3;
/// Even when the set is complete, a push may be about to fill a slot: that of a piece, or one beyond a late count.
const NEEDS_SEALING: u64 = 1 << 4;
/// The rest of the word counts the threads that are reading held fragments, in units of this.
const READER: u64 = 1 << 5;

const ENDED: u64 = MERGED | ABANDONED;

/// In `charged`: the bytes have been released, and whoever adds more must release those.
const RELEASED: u64 = 1 << 63;

/// The count of a set that was closed before any fragment told it. No set with this count is ever complete.
const SEALED_COUNT: u64 = u64::MAX;

/// The state of a new set. `is_plain` says that its first fragment has the count, and is no piece.
pub(super) fn initial(is_plain: bool) -> u64 {
    if is_plain { 0 } else { NEEDS_SEALING }
}

/// The state of a set that is only remembered.
pub(super) const REMEMBERED: u64 = CLAIMED | MERGED;

/// What a set means to a fragment that has its identifier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// The set takes the fragment, or compares it with the one that it holds.
    Live,
    /// The fragment is late.
    Merged,
    /// The set will never be merged, so the fragment starts a new one.
    Abandoned,
}

impl<'g> Set<'g> {
    /// Whether no thread has begun to end the set.
    #[inline]
    pub fn is_open(self) -> bool {
        self.header().state.load() & (CLOSING | CLAIMED) == 0
    }

    /// The set's status. If a thread is closing it, this does that thread's sealing too, and does not wait for it.
    pub fn status(self) -> Status {
        let mut state = self.header().state.load();
        let mut is_incomplete = false;
        if state & (CLOSING | ENDED) == CLOSING {
            self.seal();
            is_incomplete = !self.is_complete(0);
            // A set that was merged meanwhile has given up its pages, and only looks incomplete.
            state = self.header().state.load();
        }
        match state & ENDED {
            MERGED => Status::Merged,
            0 if !is_incomplete => Status::Live,
            _ => Status::Abandoned,
        }
    }

    /// Announces that a piece is about to be placed. Returns false if it is too late for that.
    pub fn expect_piece(self) -> bool {
        self.header().state.fetch_or(NEEDS_SEALING) & CLAIMED == 0
    }

    /// The bytes that the set holds, where `max_bytes` is set. It lags behind the pushes that are under way.
    pub fn charged(self) -> u64 {
        self.header().charged.load() & !RELEASED
    }

    /// Makes reserved bytes the set's. Returns false if it has closed, and the caller must release them.
    pub fn charge(self, bytes: u64) -> bool {
        self.header().charged.fetch_add(bytes) & RELEASED == 0
    }

    /// Takes the reserved bytes from the set, for the caller to release.
    pub fn discharge(self) -> u64 {
        self.header().charged.fetch_or(RELEASED)
    }

    /// Ends all change, even by pushes that found the set open. Any number of threads may do this at once.
    fn seal(self) {
        _ = self.header().count.compare_exchange(UNKNOWN, SEALED_COUNT);
        for (_, slot) in self.slots(seal).chain(self.header().pieces.slots(seal, self.guard)) {
            seal(slot);
        }
    }

    /// Claims a complete set, unless another thread was first.
    #[inline]
    pub fn claim_complete(self) -> Option<Claim<'g>> {
        let before = self.header().state.fetch_or(CLAIMED);
        if before & CLAIMED != 0 {
            return None;
        }
        if before & NEEDS_SEALING != 0 {
            self.seal();
        }
        Some(Claim { set: self, contents: self.view(self.count()) })
    }

    /// Closes and claims the set, unless another thread was first. A set that proves complete is left to the push that
    /// completed it.
    pub fn claim_incomplete(self) -> Option<Claim<'g>> {
        let known = self.count();
        self.header().state.fetch_or(CLOSING);
        self.seal();
        if self.is_complete(0) || self.header().state.fetch_or(CLAIMED) & CLAIMED != 0 {
            return None;
        }
        let count = self.count().filter(|&count| count != SEALED_COUNT).or(known);
        Some(Claim { set: self, contents: self.view(count) })
    }

    /// The fragments in the slots, without a reference of their own. They may be used only by the thread that has
    /// claimed the set, and by a [`Reader`].
    fn view(self, count: Option<u64>) -> ManuallyDrop<Contents> {
        let (header, inline) = (self.header(), self.inline_slots());
        let fragment_in = |(index, slot): (u64, &AtomicPtr)| {
            let word = Some(slot.load()).filter(|&word| is_filled(word))?;
            // SAFETY: a filled slot has the reference that its push forgot. The caller keeps it alive, and only
            // `Claim::end` lets the copy that is made here be dropped.
            let fragment = unsafe { Fragment::from_word(word, index) };
            // The merge reads the parts, and dropping them writes the reference count that lies before them.
            prefetch_parts(&fragment);
            prefetch_to_write(word.wrapping_byte_sub(2 * size_of::<usize>()));
            Some(fragment)
        };
        let fragments = Vec::with_capacity(inline.len());
        let mut contents = ManuallyDrop::new(Contents { fragments, strays: Vec::new(), count, pieces: Vec::new() });
        contents.fragments.extend((0..).zip(inline).filter_map(fragment_in));
        if !header.pages.is_empty() {
            contents.fragments.extend(header.pages.slots(AtomicPtr::load, self.guard).filter_map(fragment_in));
        }
        if let Some(count) = count.filter(|_| header.state.load() & NEEDS_SEALING != 0) {
            let in_range = contents.fragments.partition_point(|fragment| fragment.index() < count);
            contents.strays = contents.fragments.split_off(in_range);
        }
        if !header.pieces.is_empty() {
            // A piece is never a row of a table, so its word does not need its index.
            contents.pieces.extend(header.pieces.slots(AtomicPtr::load, self.guard).filter_map(fragment_in));
        }
        contents
    }

    /// Keeps the held fragments alive for this thread to read, unless the set has ended.
    pub fn read(self) -> Option<Reader<'g>> {
        let has_ended = self.header().state.fetch_add(READER) & ENDED != 0;
        let reader = Reader(self);
        (!has_ended).then_some(reader)
    }
}

/// The right to end a set. One thread gets it.
pub(super) struct Claim<'g> {
    pub set: Set<'g>,
    contents: ManuallyDrop<Contents>,
}

impl Claim<'_> {
    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// Marks the set as merged or as abandoned, and takes its fragments out.
    #[inline]
    pub fn end(self, is_merged: bool) -> Contents {
        let Self { set, contents } = self;
        let header = set.header();
        if header.state.fetch_or(if is_merged { MERGED } else { ABANDONED }) >= READER {
            // Other threads may be reading the fragments. This one joins them, so that one of them all is the last to
            // leave, and drops the clones.
            header.state.fetch_add(READER);
            header.kept.swap(Box::into_raw(Box::new(Contents::clone(&contents))).cast());
            drop(Reader(set));
        }
        for pages in [&header.pages, &header.pieces] {
            if !pages.is_empty() {
                pages.retire(set.guard);
            }
        }
        ManuallyDrop::into_inner(contents)
    }
}

/// While this lives, so does every fragment that the set has held.
pub(super) struct Reader<'g>(Set<'g>);

impl Reader<'_> {
    /// A clone of the fragment with this key and index.
    pub fn get(&self, key: Key, index: u64) -> Option<Fragment> {
        let word = self.0.get(key);
        // SAFETY: a filled slot has a reference, which lives as long as the reader. It is not dropped here.
        let held = is_filled(word).then(|| ManuallyDrop::new(unsafe { Fragment::from_word(word, index) }))?;
        Some(Fragment::clone(&held))
    }

    /// Clones of all that the set holds. Some may be missing if the set has ended since the reader was made.
    pub fn contents(&self) -> Contents {
        let mut view = self.0.view(self.0.count());
        let clones = Contents::clone(&view);
        let Contents { fragments, strays, pieces, .. } = &mut *view;
        // This frees the lists, but leaves the fragments' references to their slots.
        [fragments, strays, pieces].into_iter().flat_map(std::mem::take).for_each(std::mem::forget);
        clones
    }
}

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        let header = self.0.header();
        let before = header.state.fetch_sub(READER);
        if before & ENDED != 0 && before / READER == 1 {
            let kept = header.kept.swap(EMPTY);
            if kept != EMPTY {
                // SAFETY: `Claim::end` boxed it, and the swap gave it to this thread alone. All readers from before the
                // end have left, and later ones read nothing.
                drop(unsafe { Box::from_raw(kept.cast::<Contents>()) });
            }
        }
    }
}
