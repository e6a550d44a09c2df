//! Finds a set by its identifier: a hash trie in which every change is one compare-and-swap of one slot.
//!
//! A slot holds nothing, one set, a bucket of a few sets, or a branch. Buckets are never changed, only replaced. A full
//! one becomes a branch, which is all the resizing there is. Branches stay until the directory is dropped.

use std::{ptr, slice};

use super::set::Set;
use super::sync::{EMPTY, Guard, Slot, TINY, Word, prefetch};

const ROOT_BITS: u32 = if TINY { 1 } else { 12 };
const BRANCH_BITS: u32 = if TINY { 1 } else { 6 };
/// Large enough that chance almost never overflows a bucket, so that a steady load adds no branches.
const BUCKET_SETS: usize = if TINY { 2 } else { 7 };

/// The low bits of a word say what it points to. Neither is set for a set.
const BUCKET: usize = 1;
const BRANCH: usize = 2;

type Branch = [Slot; 1 << BRANCH_BITS];

/// A bucket is a boxed slice of these. Its first has the number of the others in place of a hash.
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

#[inline]
fn digit(hash: u64, shift: u32, bits: u32) -> usize {
    (hash >> shift) as usize & ((1 << bits) - 1)
}

/// What a slot held when it was read, if not a branch. All that it points to lives as long as the guard.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'g> {
    word: Word,
    guard: &'g Guard,
}

impl<'g> Leaf<'g> {
    /// A word for these entries, not yet shared.
    fn of(mut entries: impl Iterator<Item = Entry> + Clone) -> Word {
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

    /// The address of the set that most likely has this hash, found without touching any set.
    #[inline]
    pub fn guess(self, hash: u64) -> Word {
        let pick = |guess, entry: &Entry| if entry.hash == hash { entry.set } else { guess };
        self.bucket().map_or(self.word, |entries| entries.iter().fold(self.word, pick))
    }
}

/// Frees the buckets and branches under a word, but no set.
///
/// # Safety
/// Nobody uses them afterwards.
unsafe fn free(word: Word) {
    // SAFETY: each was a box, and a bucket's first entry counts the others.
    unsafe {
        if let Some(first) = untagged::<Entry>(word, BUCKET) {
            drop(Box::from_raw(ptr::slice_from_raw_parts_mut(first, (*first).hash as usize + 1)));
        } else if let Some(branch) = untagged::<Branch>(word, BRANCH) {
            Box::from_raw(branch).iter().for_each(|slot| free(slot.get()));
        }
    }
}

/// Owns its buckets and branches, but not the sets.
pub(super) struct Directory {
    root: Box<[Slot; 1 << ROOT_BITS]>,
}

impl Directory {
    pub fn new() -> Self {
        Self { root: Box::new(std::array::from_fn(|_| Slot::default())) }
    }

    /// The slot that the hash leads to, what it holds, and the bits of the hash that were used.
    #[inline]
    fn descend<'g>(&'g self, hash: u64, guard: &'g Guard) -> (&'g Slot, Leaf<'g>, u32) {
        let (mut slot, mut used) = (&self.root[digit(hash, 0, ROOT_BITS)], ROOT_BITS);
        loop {
            let word = slot.get();
            let Some(branch) = untagged::<Branch>(word, BRANCH) else { return (slot, Leaf { word, guard }, used) };
            // SAFETY: a shared branch lives as long as the directory.
            slot = unsafe { &(*branch)[digit(hash, used, BRANCH_BITS)] };
            used += BRANCH_BITS;
        }
    }

    #[inline]
    pub fn leaf<'g>(&'g self, hash: u64, guard: &'g Guard) -> Leaf<'g> {
        self.descend(hash, guard).1
    }

    /// Starts to fetch the hash's slot in the first branch. The root is small enough to stay in the cache.
    #[inline]
    pub fn prefetch(&self, hash: u64) {
        let word = self.root[digit(hash, 0, ROOT_BITS)].get();
        prefetch(word.cast::<Slot>().wrapping_add(digit(hash, ROOT_BITS, BRANCH_BITS)));
    }

    /// Puts `new`, which is not yet shared, in the place of `old`, and disposes of the loser.
    fn replace(slot: &Slot, old: Leaf, new: Word) -> bool {
        let Leaf { word, guard } = old;
        let is_replaced = slot.replace(word, new).is_ok();
        if !is_replaced {
            // SAFETY: no other thread has seen it.
            unsafe { free(new) };
        } else if old.bucket().is_some() {
            // SAFETY: the bucket was in this slot alone, so only threads that are pinned now can still reach it.
            unsafe { guard.defer_unchecked(move || free(word)) };
        }
        is_replaced
    }

    /// Adds the set, unless there is one with its identifier.
    pub fn insert(&self, set: Set, guard: &Guard) -> bool {
        let hash = set.hash();
        loop {
            let (slot, leaf, used) = self.descend(hash, guard);
            if leaf.find(hash, |other| other.identifier() == set.identifier()).is_some() {
                return false;
            }
            if leaf.bucket().is_some_and(|entries| entries.len() >= BUCKET_SETS) && used + BRANCH_BITS <= u64::BITS {
                let part = |at| leaf.entries().filter(move |entry| digit(entry.hash, used, BRANCH_BITS) == at);
                let branch: Branch = std::array::from_fn(|at| Slot::new(Leaf::of(part(at))));
                Self::replace(slot, leaf, tagged(Box::into_raw(Box::new(branch)), BRANCH));
            } else if Self::replace(slot, leaf, Leaf::of(leaf.entries().chain([Entry { hash, set: set.word() }]))) {
                return true;
            }
        }
    }

    /// Takes out a set that is in the directory.
    pub fn remove(&self, set: Set, guard: &Guard) {
        loop {
            let (slot, leaf, _) = self.descend(set.hash(), guard);
            if Self::replace(slot, leaf, Leaf::of(leaf.entries().filter(|entry| entry.set != set.word()))) {
                return;
            }
        }
    }

    /// Every set that is there throughout the call, once, and perhaps some that come or go meanwhile.
    pub fn all<'g>(&'g self, guard: &'g Guard) -> Vec<Set<'g>> {
        let (mut sets, mut branches) = (Vec::new(), vec![&self.root[..]]);
        while let Some(slots) = branches.pop() {
            for word in slots.iter().map(Slot::get).filter(|&word| word != EMPTY) {
                let leaf = Leaf { word, guard };
                match (untagged::<Branch>(word, BRANCH), leaf.bucket()) {
                    // SAFETY: a shared branch lives as long as the directory.
                    (Some(branch), _) => branches.push(unsafe { &*branch }),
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
        self.root.iter().for_each(|slot| unsafe { free(slot.get()) });
    }
}
