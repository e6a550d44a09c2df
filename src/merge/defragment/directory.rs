//! Finds a set by its identifier: a hash trie in which every change is one compare-and-swap of one slot.
//!
//! A slot holds nothing, one set, a bucket of a few sets, or a branch. Buckets are never changed, only replaced. A full
//! one becomes a branch, which is all the resizing there is. Branches stay until the directory is dropped.

use std::array::from_fn;
use std::ops::ControlFlow::{Break, Continue};
use std::{ptr, slice};

use super::set::Set;
use super::sync::{AtomicPtr, AtomicU64, EMPTY, Guard, TINY, Word, prefetch, prefetch_to_write};

/// The bits of the hash that the root takes, and the branches right under it. Those are wide, so that a busy directory
/// is two levels deep and lies in few memory pages.
const WIDE_BITS: u32 = if TINY { 1 } else { 9 };
const NARROW_BITS: u32 = if TINY { 1 } else { 4 };
/// Large enough that chance almost never overflows a bucket, so that a steady load adds no branches.
const BUCKET_SETS: usize = if TINY { 2 } else { 7 };

/// The low bits of a word say what it points to. Neither is set for a set.
const BUCKET: usize = 1;
const BRANCH: usize = 2;

/// A bucket is a boxed slice of entries. The first is a header, whose `hash` is the number of entries after it.
#[derive(Clone, Copy)]
struct Entry {
    hash: u64,
    set: Word,
}

fn tagged<T>(address: *mut T, tag: usize) -> Word {
    address.cast::<()>().map_addr(|address| address | tag)
}

#[inline]
fn untagged<T>(word: Word, tag: usize) -> Option<*mut T> {
    (word.addr() & tag != 0).then(|| word.map_addr(|address| address - tag).cast())
}

/// A depth in the trie, counted in the bits of the hash that the levels above have used. A branch is a boxed slice of
/// slots, as many as its level is wide.
#[derive(Clone, Copy)]
struct Level(u32);

impl Level {
    const ROOT: Self = Self(0);

    #[inline]
    fn bits(self) -> u32 {
        if self.0 <= WIDE_BITS { WIDE_BITS } else { NARROW_BITS }
    }

    #[inline]
    fn width(self) -> usize {
        1 << self.bits()
    }

    #[inline]
    fn below(self) -> Self {
        Self(self.0 + self.bits())
    }

    #[inline]
    fn digit(self, hash: u64) -> usize {
        (hash >> self.0) as usize & (self.width() - 1)
    }

    /// The branch at this level that `word` points to, if it does.
    #[inline]
    fn branch(self, word: Word) -> Option<*mut [AtomicPtr]> {
        untagged(word, BRANCH).map(|first| ptr::slice_from_raw_parts_mut(first, self.width()))
    }
}

/// The end of a path through the trie: nothing, one set or a bucket. All that it points to lives as long as the guard.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'g> {
    word: Word,
    guard: &'g Guard,
}

impl<'g> Leaf<'g> {
    /// Makes the word for a leaf with these entries. Two or more take a new bucket.
    fn allocate(mut entries: impl Iterator<Item = Entry> + Clone) -> Word {
        let len = entries.clone().count();
        if len < 2 {
            return entries.next().map_or(EMPTY, |only| only.set);
        }
        let mut bucket = Vec::with_capacity(len + 1);
        bucket.push(Entry { hash: len as u64, set: EMPTY });
        bucket.extend(entries);
        tagged(Box::into_raw(bucket.into_boxed_slice()).cast::<Entry>(), BUCKET)
    }

    #[inline]
    fn bucket(self) -> Option<&'g [Entry]> {
        // SAFETY: a bucket's first entry counts those that follow, and none of them changes.
        untagged::<Entry>(self.word, BUCKET)
            .map(|first| unsafe { slice::from_raw_parts(first.add(1), (*first).hash as usize) })
    }

    #[inline]
    fn set(self, word: Word) -> Set<'g> {
        // SAFETY: a set is retired only once it is out of the directory, and this one was in it under the guard.
        unsafe { Set::at(word, self.guard) }
    }

    fn entries(self) -> impl Iterator<Item = Entry> + Clone {
        let is_set = self.word != EMPTY && self.bucket().is_none();
        let only = is_set.then(|| Entry { hash: self.set(self.word).hash(), set: self.word });
        self.bucket().unwrap_or_default().iter().copied().chain(only)
    }

    #[inline]
    pub fn find(self, hash: u64, is_wanted: impl Fn(Set<'g>) -> bool) -> Option<Set<'g>> {
        match self.bucket() {
            Some(entries) => entries
                .iter()
                .filter(|entry| entry.hash == hash)
                .map(|entry| self.set(entry.set))
                .find(|&set| is_wanted(set)),
            None => {
                (self.word != EMPTY).then(|| self.set(self.word)).filter(|&set| set.hash() == hash && is_wanted(set))
            }
        }
    }

    /// Starts to fetch the bucket, or the one set.
    #[inline]
    pub fn prefetch(self) {
        prefetch(self.word);
    }

    /// The set that most likely has this hash, found without touching any set.
    #[inline]
    pub fn guess(self, hash: u64) -> Option<Set<'g>> {
        let pick = |guess, entry: &Entry| if entry.hash == hash { entry.set } else { guess };
        let word = self.bucket().map_or(self.word, |entries| entries.iter().fold(EMPTY, pick));
        (word != EMPTY).then(|| self.set(word))
    }
}

/// Frees the buckets and branches from `level` down, but no set.
///
/// # Safety
/// The word belongs at that level, and nobody uses them afterwards.
unsafe fn free(word: Word, level: Level) {
    // SAFETY: each was a box, and a bucket's first entry counts the others.
    unsafe {
        if let Some(first) = untagged::<Entry>(word, BUCKET) {
            drop(Box::from_raw(ptr::slice_from_raw_parts_mut(first, (*first).hash as usize + 1)));
        } else if let Some(branch) = level.branch(word) {
            Box::from_raw(branch).iter().for_each(|slot| free(slot.load(), level.below()));
        }
    }
}

/// Owns its buckets and branches, but not the sets.
pub(super) struct Directory {
    root: Box<[AtomicPtr; 1 << WIDE_BITS]>,
    /// For each slot of the root, an upper bound on the open sets under it. Most sets in the directory are merged ones
    /// that are only remembered, so a search for the open ones skips the slots whose counter is 0.
    open: Box<[AtomicU64; 1 << WIDE_BITS]>,
}

impl Directory {
    pub fn new() -> Self {
        Self { root: Box::new(from_fn(|_| AtomicPtr::default())), open: Box::new(from_fn(|_| AtomicU64::default())) }
    }

    /// The slot that the hash leads to, what it holds, and the level that a branch in it would have.
    #[inline(always)]
    fn descend<'g>(&'g self, hash: u64, guard: &'g Guard) -> (&'g AtomicPtr, Leaf<'g>, Level) {
        let below = |slot: &'g AtomicPtr, level: Level| {
            let word = slot.load();
            match level.branch(word) {
                // SAFETY: a shared branch lives as long as the directory.
                Some(branch) => Continue((&unsafe { &*branch }[level.digit(hash)], level.below())),
                None => Break((slot, Leaf { word, guard }, level)),
            }
        };
        // Nearly every path ends in the first branch. Outside the loop, the widths on the way there are constants.
        let mut next = below(&self.root[Level::ROOT.digit(hash)], Level::ROOT.below());
        if let Continue((slot, level)) = next {
            next = below(slot, level);
        }
        loop {
            match next {
                Continue((slot, level)) => next = below(slot, level),
                Break(end) => return end,
            }
        }
    }

    #[inline(always)]
    pub fn leaf<'g>(&'g self, hash: u64, guard: &'g Guard) -> Leaf<'g> {
        self.descend(hash, guard).1
    }

    /// Starts to fetch the hash's slot in the first branch. The root is small enough to stay in the cache.
    #[inline]
    pub fn prefetch(&self, hash: u64) {
        let word = self.root[Level::ROOT.digit(hash)].load();
        prefetch(word.cast::<AtomicPtr>().wrapping_add(Level::ROOT.below().digit(hash)));
    }

    /// Starts to fetch the counter that changes when a set with this hash opens or closes.
    #[inline]
    pub fn prefetch_open_count(&self, hash: u64) {
        prefetch_to_write(&self.open[Level::ROOT.digit(hash)]);
    }

    /// Tries to put `new`, which is not yet shared, in the place of `old`. Frees whichever of them is left over.
    fn replace(slot: &AtomicPtr, old: Leaf, new: Word, level: Level) -> bool {
        let Leaf { word, guard } = old;
        let is_replaced = slot.compare_exchange(word, new).is_ok();
        if !is_replaced {
            // SAFETY: no other thread has seen it.
            unsafe { free(new, level) };
        } else if old.bucket().is_some() {
            // SAFETY: the bucket was in this slot alone, so only threads that are pinned now can still reach it.
            unsafe { guard.defer_unchecked(move || free(word, level)) };
        }
        is_replaced
    }

    /// Adds an open set, unless there is one with its identifier.
    pub fn insert(&self, set: Set, guard: &Guard) -> bool {
        let hash = set.hash();
        self.open[Level::ROOT.digit(hash)].fetch_add(1);
        loop {
            let (slot, leaf, level) = self.descend(hash, guard);
            // The usual case, which needs no bucket.
            if leaf.word == EMPTY {
                if Self::replace(slot, leaf, set.word(), level) {
                    return true;
                }
                continue;
            }
            if leaf.find(hash, |other| other.identifier() == set.identifier()).is_some() {
                self.note_closed(set);
                return false;
            }
            // Once the hash is used up, a bucket just grows.
            if leaf.bucket().is_some_and(|entries| entries.len() >= BUCKET_SETS) && level.below().0 <= u64::BITS {
                let part = |at| leaf.entries().filter(move |entry| level.digit(entry.hash) == at);
                let branch: Box<[_]> = (0..level.width()).map(|at| AtomicPtr::new(Leaf::allocate(part(at)))).collect();
                Self::replace(slot, leaf, tagged(Box::into_raw(branch).cast::<AtomicPtr>(), BRANCH), level);
            } else if Self::replace(
                slot,
                leaf,
                Leaf::allocate(leaf.entries().chain([Entry { hash, set: set.word() }])),
                level,
            ) {
                return true;
            }
        }
    }

    /// Counts a set as no longer open. It is called once for each `insert`.
    pub fn note_closed(&self, set: Set) {
        self.open[Level::ROOT.digit(set.hash())].fetch_sub(1);
    }

    /// Takes a set out, unless another thread has done so.
    pub fn remove(&self, set: Set, guard: &Guard) {
        loop {
            let (slot, leaf, level) = self.descend(set.hash(), guard);
            let others = match leaf.bucket() {
                None if leaf.word == set.word() => EMPTY,
                Some(entries) if entries.iter().any(|entry| entry.set == set.word()) => {
                    Leaf::allocate(entries.iter().copied().filter(|entry| entry.set != set.word()))
                }
                _ => return,
            };
            if Self::replace(slot, leaf, others, level) {
                return;
            }
        }
    }

    /// Every set that is open throughout the call, once, and perhaps some that open or close meanwhile.
    pub fn open_sets<'g>(&'g self, guard: &'g Guard) -> Vec<Set<'g>> {
        let busy = self.root.chunks(1).zip(&*self.open).filter(|(_, open)| open.load() > 0);
        let mut sets = Self::under(busy.map(|(slot, _)| slot), guard);
        sets.retain(|set| set.is_open());
        sets
    }

    pub fn all<'g>(&'g self, guard: &'g Guard) -> Vec<Set<'g>> {
        Self::under(self.root.chunks(1), guard)
    }

    /// The sets under these parts of the root.
    fn under<'g>(parts: impl Iterator<Item = &'g [AtomicPtr]>, guard: &'g Guard) -> Vec<Set<'g>> {
        let mut branches: Vec<_> = parts.map(|slots| (slots, Level::ROOT.below())).collect();
        let mut sets = Vec::new();
        while let Some((slots, level)) = branches.pop() {
            for word in slots.iter().map(AtomicPtr::load).filter(|&word| word != EMPTY) {
                let leaf = Leaf { word, guard };
                match (level.branch(word), leaf.bucket()) {
                    // SAFETY: a shared branch lives as long as the directory.
                    (Some(branch), _) => branches.push((unsafe { &*branch }, level.below())),
                    (None, Some(entries)) => sets.extend(entries.iter().map(|entry| leaf.set(entry.set))),
                    (None, None) => sets.push(leaf.set(word)),
                }
            }
        }
        sets
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // SAFETY: nobody else has the directory, and each bucket and branch is in one slot.
        self.root.iter().for_each(|slot| unsafe { free(slot.load(), Level::ROOT.below()) });
    }
}
