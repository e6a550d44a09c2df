//! All the sets of one defragmenter: those that are open, the room that they take, and the merged ones that it remembers.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::ops::Range;

use foldhash::SharedSeed;
use foldhash::quality::SeedableRandomState;

use super::budget::Budget;
use super::directory::Directory;
use super::options::Limits;
use super::outcome::missing_ranges;
use super::pages::{Pages, is_filled};
use super::set::Set;
use super::sync::{AtomicPtr, AtomicU64, CachePadded, Clock, Guard, TINY, pin, prefetch, prefetch_to_write};

pub(crate) struct Sets {
    pub(super) directory: Directory,
    pub(super) clock: Clock,
    pub(super) limits: Limits,
    /// Null, or the boxed list of the open sets by age, which `oldest` keeps.
    pub(super) age_list: AtomicPtr,
    seed: SeedableRandomState,
    /// The room under `max_sets`.
    pub(super) open: Budget,
    /// The room under `max_bytes`.
    pub(super) bytes: Budget,
    /// A ring of the merged sets that are still in the directory. Whoever overwrites one forgets it.
    pub(super) remembered: Pages,
    /// How many sets have entered the ring.
    pub(super) merges: CachePadded<AtomicU64>,
}

impl Sets {
    pub fn new(limits: Limits) -> Self {
        Self {
            directory: Directory::new(),
            clock: Clock::new(),
            limits,
            age_list: AtomicPtr::default(),
            // The standard hasher's keys come from the operating system.
            seed: SeedableRandomState::with_seed(RandomState::new().hash_one(0), SharedSeed::global_random()),
            open: Budget::new(limits.max_sets),
            bytes: Budget::new(limits.max_bytes),
            remembered: Pages::default(),
            merges: CachePadded::default(),
        }
    }

    #[inline]
    pub(super) fn hash(&self, identifier: &[u8]) -> u64 {
        if TINY {
            return identifier.iter().map(|&byte| u64::from(byte)).sum();
        }
        let mut hasher = self.seed.build_hasher();
        hasher.write(identifier);
        hasher.finish()
    }

    #[inline]
    pub(super) fn find<'g>(&'g self, identifier: &[u8], hash: u64, guard: &'g Guard) -> Option<Set<'g>> {
        self.directory.leaf(hash, guard).find(hash, |set| set.identifier() == identifier)
    }

    /// Starts to fetch the counters that change when this set is merged.
    #[inline]
    pub(super) fn prefetch_counters(&self, set: Set) {
        prefetch_to_write(&self.merges);
        self.directory.prefetch_open_count(set.hash());
    }

    /// Gives back the room of a set that this thread has claimed.
    #[inline]
    pub(super) fn release_room(&self, set: Set) {
        self.directory.note_closed(set);
        self.open.release(set.header().takes_room.into());
        if self.bytes.cap.is_some() {
            self.bytes.release(set.discharge());
        }
    }

    /// Puts a set that this thread has merged in the ring, and forgets the one whose place it takes.
    pub(super) fn remember(&self, set: Set, guard: &Guard) {
        if self.limits.remember == 0 {
            return self.forget(set, guard);
        }
        let ring = self.remembered.run(self.merges.0.fetch_add(1) % self.limits.remember, true, guard);
        let ring = ring.expect("the ring is never sealed");
        self.prefetch_next_to_forget(ring, guard);
        let oldest = ring[0].swap(set.word());
        if is_filled(oldest) {
            // SAFETY: a set in the ring has not been retired.
            self.forget(unsafe { Set::at(oldest, guard) }, guard);
        }
    }

    /// Takes a set that has ended out of the directory, and retires it. That falls to one thread: the one that
    /// abandoned the set, or that took it out of the ring.
    pub(super) fn forget(&self, set: Set, guard: &Guard) {
        self.directory.remove(set, guard);
        let word = set.word();
        // SAFETY: the set is out of the directory, so only threads that are pinned now can still reach it.
        unsafe { guard.defer_unchecked(move || Set::free(word)) };
    }

    /// The sets that are next in the ring have long left the cache. Fetches them, one pointer further at each merge.
    fn prefetch_next_to_forget(&self, ring: &[AtomicPtr], guard: &Guard) {
        let ahead = |steps: usize| ring.get(steps).map(AtomicPtr::load).filter(|&word| is_filled(word));
        if let Some(word) = ahead(6) {
            prefetch(word);
        }
        // SAFETY: a set in the ring has not been retired.
        let hash_ahead = |steps| ahead(steps).map(|word| unsafe { Set::at(word, guard) }.hash());
        if let Some(hash) = hash_ahead(4) {
            self.directory.prefetch(hash);
        }
        if let Some(hash) = hash_ahead(2) {
            self.directory.leaf(hash, guard).prefetch();
        }
    }

    pub fn missing(&self, identifier: &str) -> Option<Vec<Range<u64>>> {
        let guard = &pin();
        let set = self.find(identifier.as_bytes(), self.hash(identifier.as_bytes()), guard)?;
        Some(missing_ranges(set.arrived().map(|index| index..index + 1), set.count())).filter(|_| set.is_open())
    }

    pub fn held_bytes(&self) -> u64 {
        self.bytes.used().unwrap_or_else(|| {
            let guard = &pin();
            let contents = self.directory.open_sets(guard).into_iter().filter_map(|set| Some(set.read()?.contents()));
            contents.flat_map(|contents| contents.into_pushed()).map(|held| held.held_len()).sum()
        })
    }
}

impl Drop for Sets {
    fn drop(&mut self) {
        let guard = &pin();
        for set in self.directory.all(guard) {
            if set.is_open() {
                drop(set.claim_incomplete().map(|claim| claim.end(false)));
            }
            // SAFETY: no other thread is in any call, and the directory does not look at its sets again.
            unsafe { Set::free(set.word()) };
        }
        self.drop_age_list(guard);
        #[cfg(loom)]
        super::sync::reclaim();
    }
}
