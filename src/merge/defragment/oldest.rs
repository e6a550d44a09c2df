//! Closes incomplete sets by age.
//!
//! Pushes keep no order of age, as that would be one more thing for threads to fight over. The first call that needs
//! it lists the open sets, oldest first, and later calls work through that roster: any set that is not on it is younger.

use std::time::Instant;

use super::outcome::EvictionReason;
use super::set::{Contents, Set};
use super::sets::Sets;
use super::sync::{EMPTY, Guard, Number, pin};

/// A set that was closed before it was complete.
pub(crate) struct Closed {
    pub contents: Contents,
    pub reason: EvictionReason,
}

struct Roster {
    made: u64,
    /// When each set was born, and its hash. A pointer would not outlive the guard.
    sets: Vec<(u64, u64)>,
    /// The sets before this one have closed.
    next: Number,
}

impl Sets {
    /// The open sets, oldest first.
    fn by_age<'g>(&'g self, guard: &'g Guard) -> Vec<Set<'g>> {
        let mut sets = self.directory.open_sets(guard);
        sets.sort_by_cached_key(|set| set.born());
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
        let cutoff = self.limits.timeout.and_then(|timeout| self.clock.at(now.checked_sub(timeout)?));
        // With `now` in the future, sets that start during the call would keep it going.
        let Some(cutoff) = cutoff.map(|cutoff| cutoff.min(self.clock.now())) else { return Vec::new() };
        std::iter::from_fn(|| self.close_oldest(cutoff, EvictionReason::Timeout)).collect()
    }

    fn close(&self, set: Set, reason: EvictionReason, guard: &Guard) -> Option<Closed> {
        let contents = set.take_if_incomplete()?;
        self.release(set, &contents, guard);
        Some(Closed { contents, reason })
    }

    /// Closes the oldest set, if it was born by `cutoff`.
    fn close_oldest(&self, cutoff: u64, reason: EvictionReason) -> Option<Closed> {
        let guard = &pin();
        loop {
            let word = self.roster.get();
            // SAFETY: the slot is empty or holds a roster, which is freed only once no thread is pinned.
            if let Some(roster) = unsafe { word.cast::<Roster>().as_ref() } {
                let next = roster.next.get();
                match roster.sets.get(next as usize) {
                    Some(&(born, _)) if born > cutoff => return None,
                    Some(&(born, hash)) => {
                        let is_listed = |set: Set| set.born() == born && set.is_open();
                        let set = self.directory.leaf(hash, guard).find(hash, is_listed);
                        let closed = set.and_then(|set| self.close(set, reason, guard));
                        roster.next.raise(next + 1);
                        if closed.is_some() {
                            return closed;
                        }
                        continue;
                    }
                    None if roster.made > cutoff => return None,
                    None => {}
                }
            }
            let made = self.clock.now();
            let listed = self.by_age(guard).into_iter().take_while(|set| set.born() <= made);
            let sets: Vec<_> = listed.map(|set| (set.born(), set.hash())).collect();
            let is_empty = sets.is_empty();
            let fresh = Box::into_raw(Box::new(Roster { made, sets, next: Number::new(0) }));
            let unused = self.roster.replace(word, fresh.cast()).map_or(fresh, |old| old.cast());
            if !unused.is_null() {
                // SAFETY: the box is not in the slot, so only threads that are pinned now can still reach it.
                unsafe { guard.defer_unchecked(move || drop(Box::from_raw(unused))) };
                guard.flush();
            }
            if is_empty {
                return None;
            }
        }
    }

    pub(super) fn drop_roster(&mut self) {
        let word = self.roster.swap(EMPTY);
        if word != EMPTY {
            // SAFETY: the slot held a boxed roster, and no other thread is in any call.
            drop(unsafe { Box::from_raw(word.cast::<Roster>()) });
        }
    }
}
