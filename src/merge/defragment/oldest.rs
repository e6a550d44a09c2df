//! Closes incomplete sets by age.
//!
//! Pushes keep no order of age, as that would be one more thing for threads to fight over. The first call that needs
//! it lists the open sets, oldest first, and later calls work through that age_list: any set that is not on it is younger.

use std::time::Instant;

use super::contents::Contents;
use super::outcome::EvictionReason;
use super::set::Set;
use super::sets::Sets;
use super::sync::{AtomicU64, EMPTY, Guard, Word, pin};

/// A set that was closed before it was complete.
pub(crate) struct Closed {
    pub contents: Contents,
    pub reason: EvictionReason,
}

/// The open sets at one moment, oldest first.
struct AgeList {
    /// Every set that was open at this time is on the list.
    made: u64,
    /// Each set's creation time and hash, by which it is looked up again. A pointer would dangle once the set is freed.
    sets: Vec<(u64, u64)>,
    /// The sets before this one have closed.
    next: AtomicU64,
}

impl Sets {
    /// The open sets, oldest first.
    fn by_age<'g>(&'g self, guard: &'g Guard) -> Vec<Set<'g>> {
        let mut sets = self.directory.open_sets(guard);
        sets.sort_by_cached_key(|set| set.created());
        sets
    }

    pub fn identifiers(&self) -> Vec<String> {
        self.by_age(&pin()).into_iter().map(|set| String::from_utf8_lossy(set.identifier()).into_owned()).collect()
    }

    pub fn drain(&self) -> Vec<Closed> {
        let guard = &pin();
        self.by_age(guard).into_iter().filter_map(|set| self.close(set, EvictionReason::Drained, guard)).collect()
    }

    pub fn evict(&self) -> Option<Closed> {
        self.close_oldest(u64::MAX, EvictionReason::Evicted)
    }

    pub fn expire(&self, now: Instant) -> Vec<Closed> {
        let cutoff = self.limits.timeout.and_then(|timeout| self.clock.at(now).checked_sub(timeout.as_nanos()));
        // With `now` in the future, sets that start during the call would keep it going.
        let Some(cutoff) = cutoff.map(|cutoff| cutoff.min(self.clock.now().into()) as u64) else { return Vec::new() };
        std::iter::from_fn(|| self.close_oldest(cutoff, EvictionReason::Timeout)).collect()
    }

    fn close(&self, set: Set, reason: EvictionReason, guard: &Guard) -> Option<Closed> {
        let claim = set.claim_incomplete()?;
        self.release_room(set);
        let mut contents = claim.end(false);
        self.forget(set, guard);
        // Pieces that do not fit together come back as strays, which is all that an incomplete set needs to say.
        _ = contents.assemble();
        Some(Closed { contents, reason })
    }

    /// Closes the oldest set, if it was created by `cutoff`.
    fn close_oldest(&self, cutoff: u64, reason: EvictionReason) -> Option<Closed> {
        let guard = &pin();
        loop {
            let word = self.age_list.load();
            // SAFETY: the slot is empty or holds a list, which is freed only once no thread is pinned.
            if let Some(list) = unsafe { word.cast::<AgeList>().as_ref() } {
                let next = list.next.load();
                match list.sets.get(next as usize) {
                    Some(&(created, _)) if created > cutoff => return None,
                    Some(&(created, hash)) => {
                        let is_listed = |set: Set| set.created() == created && set.is_open();
                        let set = self.directory.leaf(hash, guard).find(hash, is_listed);
                        let closed = set.and_then(|set| self.close(set, reason, guard));
                        list.next.fetch_max(next + 1);
                        if closed.is_some() {
                            return closed;
                        }
                        continue;
                    }
                    None if list.made > cutoff => return None,
                    None => {}
                }
            }
            let made = self.clock.now();
            let listed = self.by_age(guard).into_iter().take_while(|set| set.created() <= made);
            let sets: Vec<_> = listed.map(|set| (set.created(), set.hash())).collect();
            let is_empty = sets.is_empty();
            let fresh = Box::into_raw(Box::new(AgeList { made, sets, next: AtomicU64::new(0) }));
            let unused = self.age_list.compare_exchange(word, fresh.cast()).unwrap_or(fresh.cast());
            // SAFETY: it is the list that the slot held, or the one that did not get into it.
            unsafe { retire(unused, guard) };
            if is_empty {
                return None;
            }
        }
    }

    pub(super) fn drop_age_list(&self, guard: &Guard) {
        // SAFETY: the swap took the list out of the slot.
        unsafe { retire(self.age_list.swap(EMPTY), guard) };
    }
}

/// # Safety
/// `list` is null, or a boxed [`AgeList`] that is not in the slot and that no other thread retires.
unsafe fn retire(list: Word, guard: &Guard) {
    if list != EMPTY {
        // SAFETY: only threads that are pinned now can still reach it.
        unsafe { guard.defer_unchecked(move || drop(Box::from_raw(list.cast::<AgeList>()))) };
        guard.flush();
    }
}
