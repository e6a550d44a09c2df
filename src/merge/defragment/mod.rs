//! Collects the fragments of many sets from many threads, without a lock.
//!
//! | file | job |
//! |---|---|
//! | `push`, `batch` | The rules of a push, and many pushes with their cache misses overlapped |
//! | `set`, `pages`, `state` | One set: its slots, those of a large set, and its way from open to merged or abandoned |
//! | `sets`, `directory`, `budget` | All the sets: finding one by its identifier, and the room that they take |
//! | `oldest`, `snapshot` | Closing sets by age, and copying them for a checkpoint |
//! | `sync` | Every atomic access. All are sequentially consistent, so "before" and "last" below mean in one order. |
//!
//! # Where each call takes effect
//!
//! - **A push that is held:** at the compare-and-swap that puts its set in the directory, or itself in its slot. Slots
//!   and the count are written once, so a retry, a conflict or a wrong count stays one from the moment it is seen.
//! - **Completion** is a fact about the slots, and nothing counts towards it. After its write, each push reads the count
//!   and the slots. The push that wrote last reads them all filled, so at least one finds the set complete, and one
//!   `fetch_or` picks which of those merges it. That may be any of the pushes under way at the time, a retry too.
//! - **Closing an incomplete set:** when its empty slots are sealed. A fragment that got to its slot first is in the
//!   result. Any other push helps to seal the set, takes it out of the directory, and starts a new one. If the sealed
//!   set proves complete, the closer leaves it to the push that completed it, so a [`Partial`] always lacks something.
//!
//! Hence each fragment is in one slot, which one thread empties, or it is still with its caller.
//!
//! Two things take a step of their own before the slot's. Room under a limit is reserved, so a push may be told
//! "full" on account of another that is then refused. And a count is set, so of two fragments that race for one index
//! with different bytes, the loser's count may stand; if that completes the set, the loser comes back as a stray.
//!
//! # Progress and memory
//!
//! A loop repeats only when another thread has made progress, and no step waits for a value. A stopped thread keeps the
//! room that it reserved, and the set that it has claimed, from the others, and nothing else. Sets, pages and buckets
//! are freed by an epoch collector of our own. Fragments never are, so collecting runs none of the user's code.

mod batch;
mod budget;
mod contents;
mod directory;
mod oldest;
mod options;
mod outcome;
mod pages;
mod pool;
mod push;
mod reassembler;
mod route;
mod set;
mod sets;
mod snapshot;
mod state;

mod sync;
#[cfg(all(test, not(loom)))]
mod tests;

use std::fmt;
use std::ops::Range;
use std::time::Instant;

pub(crate) use self::contents::Contents;
pub(crate) use self::oldest::Closed;
pub use self::options::DefragmenterOptions;
pub(crate) use self::options::Limits;
pub(crate) use self::outcome::{EVICTION_EXPLANATION, EVICTION_REASON, reason_name};
pub use self::outcome::{EvictionReason, Partial, Pushed, RejectReason, Rejected, Unmerged};
pub(crate) use self::push::Merger;
pub use self::reassembler::{Placed, Reassembler};
pub use self::route::route;
pub(crate) use self::sets::Sets;
pub(crate) use self::snapshot::{OpenSet, Snapshot};
use crate::fragment::Fragment;
use crate::merge::{MergeOptions, Merged};

/// Takes fragments of many sets, in any order and from any number of threads, and merges each set once it is complete.
///
/// No call waits for another thread, and there is no background thread. Each fragment comes back exactly once, unless it
/// is an identical retry: merged, in a [`Partial`], or handed back. Those that are held when the defragmenter is dropped
/// go with it; [`drain`](Self::drain) gets them out first.
///
/// ```
/// use fragmenta::{Defragmenter, Fragment, Pushed};
///
/// let merger = Defragmenter::new();
/// assert!(matches!(merger.push(Fragment::new("world", "a", 1).with_count(2)), Pushed::Pending));
/// assert_eq!(merger.missing("a"), Some(vec![0..1]));
/// let merged = merger.push(Fragment::new("hello ", "a", 0)).merged()?.unwrap();
/// assert_eq!(merged.to_bytes(), "hello world");
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub struct Defragmenter {
    sets: Sets,
    merge: MergeOptions,
}

impl Defragmenter {
    /// A defragmenter that restores each set, and has no limits. [`DefragmenterOptions`] makes others.
    pub fn new() -> Self {
        Self { sets: Sets::new(Limits::default()), merge: MergeOptions::new() }
    }

    /// Adds a fragment to its set.
    pub fn push(&self, fragment: Fragment) -> Pushed {
        self.sets.push(fragment, &self.merge)
    }

    /// Pushes each fragment in turn, and gives every answer but [`Pushed::Pending`] and [`Pushed::Retry`], in order.
    /// From a few dozen fragments on it is faster than single pushes.
    #[must_use = "they hold the merged sets, and the fragments that are handed back"]
    pub fn push_many(&self, fragments: impl IntoIterator<Item = Fragment>) -> Vec<Pushed> {
        self.sets.push_many(fragments, &self.merge)
    }

    /// The bytes that the open sets hold: bodies, wrappers, gaps, edits and attributes. A fragment also keeps its source
    /// alive, which is not counted; see [`Fragment::detach`].
    ///
    /// With `max_bytes` this reads a counter. Without it, it adds up the fragments.
    pub fn held_bytes(&self) -> u64 {
        self.sets.held_bytes()
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        self.sets.snapshot()
    }

    pub(crate) fn restore(&self, snapshot: Snapshot) -> Vec<Pushed> {
        self.sets.restore(snapshot, &self.merge)
    }

    /// The indexes that an open set still lacks, or `None` if no such set is open. While the count is unknown, the last
    /// range ends at `u64::MAX`.
    pub fn missing(&self, identifier: &str) -> Option<Vec<Range<u64>>> {
        self.sets.missing(identifier)
    }

    /// The identifiers of the open sets, oldest first.
    pub fn identifiers(&self) -> Vec<String> {
        self.sets.identifiers()
    }

    /// Closes and hands over the sets that have reached the `timeout` by `now`, oldest first.
    #[must_use = "they hold the sets' fragments"]
    pub fn expire(&self, now: Instant) -> Vec<Partial> {
        self.sets.expire(now).into_iter().map(|closed| Partial::new(closed, &self.merge)).collect()
    }

    /// Closes and hands over the oldest set, which makes room after [`RejectReason::Full`]. The set can be sent again.
    #[must_use = "it holds the set's fragments"]
    pub fn evict(&self) -> Option<Partial> {
        self.sets.evict().map(|closed| Partial::new(closed, &self.merge))
    }

    /// Closes and hands over all open sets, oldest first.
    #[must_use = "they hold the sets' fragments"]
    pub fn drain(&self) -> Vec<Partial> {
        self.sets.drain().into_iter().map(|closed| Partial::new(closed, &self.merge)).collect()
    }
}

impl Merger for MergeOptions {
    fn merge(&self, Contents { fragments, strays, .. }: Contents) -> Pushed {
        match Merged::of_set(fragments, self) {
            Ok(mut merged) => {
                merged.set_reason(reason_name(None));
                merged.set_strays(strays);
                Pushed::Merged(merged)
            }
            Err((error, fragments)) => Pushed::Failed(Unmerged { error, fragments, strays, reason: None }),
        }
    }

    fn cannot_fail(&self, fragments: &[Fragment]) -> bool {
        Merged::needs_no_check(fragments, self)
    }
}

impl Default for Defragmenter {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Defragmenter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Defragmenter")
            .field("limits", &self.sets.limits)
            .field("merge", &self.merge)
            .finish_non_exhaustive()
    }
}
