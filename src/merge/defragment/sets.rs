//! Sorts fragments into sets, within the limits, and hands over each set that closes. It merges nothing.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::mem;
use std::ops::Range;

use foldhash::SharedSeed;
use foldhash::quality::SeedableRandomState;

use super::directory::Directory;
use super::options::Limits;
use super::outcome::{RejectReason, Rejected, missing_ranges};
use super::pages::{Pages, is_filled};
use super::set::{Contents, Set};
use super::sync::{AtomicPtr, AtomicU64, Clock, EMPTY, Guard, TINY, pin, prefetch, prefetch_to_write};
use crate::fragment::Fragment;

/// What became of one fragment.
pub(crate) enum Sorted {
    Pending,
    Retry,
    Complete(Contents),
    Rejected(Rejected),
}

fn rejected(fragment: Fragment, reason: RejectReason) -> Sorted {
    Sorted::Rejected(Rejected { fragment, reason })
}

/// A running total, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct PaddedCounter(AtomicU64);

/// A total with a cap. With no cap nothing is counted, so that threads share nothing.
struct Budget {
    cap: Option<u64>,
    used: PaddedCounter,
}

impl Budget {
    #[inline]
    fn reserve(&self, amount: impl FnOnce() -> u64) -> bool {
        let Some(cap) = self.cap else { return true };
        let (amount, mut used) = (amount(), self.used.0.load());
        while amount <= cap - used {
            match self.used.0.compare_exchange(used, used + amount) {
                Ok(_) => return true,
                Err(now) => used = now,
            }
        }
        false
    }

    #[inline]
    fn release(&self, amount: impl FnOnce() -> u64) {
        if self.cap.is_some() {
            self.used.0.fetch_sub(amount());
        }
    }
}

pub(crate) struct Sets {
    pub(super) directory: Directory,
    pub(super) clock: Clock,
    pub(super) limits: Limits,
    /// Null, or the boxed list of the open sets by age, which `oldest` keeps.
    pub(super) age_list: AtomicPtr,
    seed: SeedableRandomState,
    bins: Budget,
    bytes: Budget,
    /// A ring of the closed sets that are still in the directory. Whoever overwrites one forgets it.
    remembered: Pages,
    closings: PaddedCounter,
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
            bins: Budget { cap: limits.max_bins, used: PaddedCounter::default() },
            bytes: Budget { cap: limits.max_bytes, used: PaddedCounter::default() },
            remembered: Pages::default(),
            closings: PaddedCounter::default(),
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
    fn find<'g>(&'g self, identifier: &[u8], hash: u64, guard: &'g Guard) -> Option<Set<'g>> {
        self.directory.leaf(hash, guard).find(hash, |set| set.identifier() == identifier)
    }

    #[inline]
    pub fn push(&self, fragment: Fragment) -> Sorted {
        let hash = self.hash(fragment.set().as_bytes());
        self.directory.prefetch(hash);
        let guard = &pin();
        let guess = self.guess(&fragment, hash, guard);
        self.sort(fragment, hash, guess, guard)
    }

    /// The set that most likely is the fragment's. Starts to fetch the parts of it that a push touches.
    #[inline(always)]
    pub(super) fn guess<'g>(&'g self, fragment: &Fragment, hash: u64, guard: &'g Guard) -> Option<Set<'g>> {
        let set = self.directory.leaf(hash, guard).guess(hash)?;
        set.prefetch(fragment);
        Some(set)
    }

    /// The push itself. `guess` is a set that may be the fragment's.
    #[inline(always)]
    pub(super) fn sort(&self, fragment: Fragment, hash: u64, guess: Option<Set>, guard: &Guard) -> Sorted {
        if fragment.index() >= fragment.count().unwrap_or(u64::MAX) {
            return rejected(fragment, RejectReason::OutOfRange);
        }
        // A guess may be stale, but a set that is open is still in the directory.
        match guess.filter(|set| set.is_open() && set.identifier() == fragment.set().as_bytes()) {
            Some(set) => self.add(set, fragment, guard),
            None => self.find_or_open(fragment, hash, guard),
        }
    }

    #[inline(never)]
    fn find_or_open(&self, mut fragment: Fragment, hash: u64, guard: &Guard) -> Sorted {
        loop {
            if let Some(set) = self.find(fragment.set().as_bytes(), hash, guard) {
                return if set.is_open() {
                    self.add(set, fragment, guard)
                } else {
                    rejected(fragment, RejectReason::Late)
                };
            }
            match self.open(fragment, hash, guard) {
                Ok(sorted) => return sorted,
                Err(unused) => fragment = unused,
            }
        }
    }

    /// Starts a set. Gives the fragment back if another thread has started it meanwhile.
    fn open(&self, fragment: Fragment, hash: u64, guard: &Guard) -> Result<Sorted, Fragment> {
        let bytes = || fragment.len() as u64;
        let bins = || bins_for(fragment.count());
        self.directory.prefetch_open_count(hash);
        let has_bin = self.bins.reserve(bins);
        if !has_bin || !self.bytes.reserve(bytes) {
            if has_bin {
                self.bins.release(bins);
            }
            return match self.find(fragment.set().as_bytes(), hash, guard) {
                Some(_) => Err(fragment),
                None => Ok(rejected(fragment, RejectReason::Full)),
            };
        }
        let set = Set::new(&fragment, hash, self.clock.now(), guard);
        if self.directory.insert(set, guard) {
            mem::forget(fragment);
            return Ok(self.finish(set, 0, guard).map_or(Sorted::Pending, Sorted::Complete));
        }
        // SAFETY: the set was never shared.
        unsafe { Set::free(set.word()) };
        self.bins.release(bins);
        self.bytes.release(bytes);
        Err(fragment)
    }

    /// Adds to a set that was found open.
    #[inline(always)]
    fn add(&self, set: Set, fragment: Fragment, guard: &Guard) -> Sorted {
        let (index, count, known) = (fragment.index(), fragment.count(), set.count());
        match known {
            Some(known) if count.is_some_and(|count| count != known) => {
                return rejected(fragment, RejectReason::CountMismatch);
            }
            Some(known) if index >= known => return rejected(fragment, RejectReason::OutOfRange),
            _ => {}
        }
        let new_count = count.filter(|_| known.is_none());
        if new_count.is_some() && set.get(index) != EMPTY {
            return self.repeat(set, fragment, false, guard);
        }
        let bytes = || fragment.len() as u64;
        if !self.bytes.reserve(bytes) {
            if set.get(index) == EMPTY {
                return rejected(fragment, RejectReason::Full);
            }
            return self.repeat(set, fragment, false, guard);
        }
        if new_count.is_some_and(|count| !set.set_count(count)) {
            self.bytes.release(bytes);
            return rejected(fragment, RejectReason::CountMismatch);
        }
        if set.place(&fragment, index).is_err() {
            self.bytes.release(bytes);
            return self.repeat(set, fragment, new_count.is_some(), guard);
        }
        mem::forget(fragment);
        self.finish(set, index, guard).map_or(Sorted::Pending, Sorted::Complete)
    }

    /// Answers a fragment whose slot is not empty. `told_count` says that it has just given the set its count.
    #[cold]
    fn repeat(&self, set: Set, fragment: Fragment, told_count: bool, guard: &Guard) -> Sorted {
        let reason = match set.held(fragment.index()) {
            None => RejectReason::Late,
            Some(held) if !is_retry(&held, &fragment) => RejectReason::Conflict,
            Some(_) if fragment.count().is_some_and(|count| !set.set_count(count)) => RejectReason::CountMismatch,
            Some(_) => return self.finish(set, 0, guard).map_or(Sorted::Retry, Sorted::Complete),
        };
        // The count may have been all that the set lacked, and then no other push need come by to see it.
        match told_count.then(|| self.finish(set, 0, guard)).flatten() {
            Some(mut contents) => {
                contents.strays.push(fragment);
                Sorted::Complete(contents)
            }
            None => rejected(fragment, reason),
        }
    }

    #[inline(always)]
    fn finish(&self, set: Set, index: u64, guard: &Guard) -> Option<Contents> {
        if set.is_complete(index) { self.complete(set, guard) } else { None }
    }

    #[inline(never)]
    fn complete(&self, set: Set, guard: &Guard) -> Option<Contents> {
        prefetch_to_write(&self.closings);
        self.directory.prefetch_open_count(set.hash());
        set.take_complete().inspect(|contents| self.release(set, contents, guard))
    }

    /// Gives back the room of a set that this thread has emptied, and remembers it in the place of an older one.
    pub(super) fn release(&self, set: Set, contents: &Contents, guard: &Guard) {
        self.directory.note_closed(set);
        self.bins.release(|| bins_for(set.first_count()));
        self.bytes.release(|| contents.fragments.iter().chain(&contents.strays).map(|held| held.len() as u64).sum());
        let forgotten = match self.limits.remember {
            0 => set.word(),
            size => {
                let run = self.remembered.run(self.closings.0.fetch_add(1) % size, true, guard);
                let run = run.expect("the ring is never sealed");
                self.prepare_to_forget(run, guard);
                run[0].swap(set.word())
            }
        };
        if is_filled(forgotten) {
            // SAFETY: a set enters the ring once and leaves it once, and only the thread that takes it out retires it.
            // By then it is out of the directory, so only threads that are pinned now can still reach it.
            unsafe {
                self.directory.remove(Set::at(forgotten, guard), guard);
                guard.defer_unchecked(move || Set::free(forgotten));
            }
        }
    }

    /// The sets that are next in the ring have long left the cache. Fetches them, one pointer further at each closing.
    fn prepare_to_forget(&self, ring: &[AtomicPtr], guard: &Guard) {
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
}

/// The room under `max_bins` for a set whose first fragment has this count. A set of one never waits.
fn bins_for(count: Option<u64>) -> u64 {
    (count != Some(1)).into()
}

/// Whether two fragments at one index have the same bytes.
fn is_retry(held: &Fragment, new: &Fragment) -> bool {
    held.is_skipped() == new.is_skipped()
        && held.len() == new.len()
        && (held.slices() == new.slices() || held.to_bytes() == new.to_bytes())
}

impl Drop for Sets {
    fn drop(&mut self) {
        let guard = &pin();
        for set in self.directory.all(guard) {
            if set.is_open() {
                drop(set.take_if_incomplete());
            }
            // SAFETY: no other thread is in any call, and the directory does not look at its sets again.
            unsafe { Set::free(set.word()) };
        }
        self.drop_age_list();
        #[cfg(loom)]
        super::sync::reclaim();
    }
}
