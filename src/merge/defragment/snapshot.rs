//! Copies out what a defragmenter knows, and puts it back. `store/checkpoint.rs` turns that into bytes.

use std::collections::HashMap;

use super::outcome::Pushed;
use super::push::{Merger, Pusher};
use super::set::{NewSet, Set};
use super::sets::Sets;
use super::state::{REMEMBERED, Status};
use super::sync::{AtomicPtr, Guard, pin};
use crate::fragment::Fragment;

/// Both lists have their oldest first.
#[derive(Default)]
pub(crate) struct Snapshot {
    pub merged: Vec<String>,
    pub open: Vec<OpenSet>,
}

pub(crate) struct OpenSet {
    /// The nanoseconds since its first fragment came.
    pub age: u64,
    pub count: Option<u64>,
    /// With the strays and the pieces.
    pub fragments: Vec<Fragment>,
}

impl Sets {
    /// Has the effect of every call that returned before this one began. Each set is looked at once, so one that is
    /// merged meanwhile is in exactly one of the lists.
    pub fn snapshot(&self) -> Snapshot {
        let guard = &pin();
        let (mut merged, mut open) = (Vec::new(), Vec::new());
        for set in self.directory.all(guard) {
            let contents = set.read().map(|reader| reader.contents());
            // The contents are whole if the set is still live after they were read.
            match (set.status(), contents) {
                (Status::Merged, _) => merged.push(set),
                (Status::Live, Some(contents)) => open.push((set.created(), contents)),
                _ => {}
            }
        }
        open.sort_by_key(|&(created, _)| created);
        self.sort_by_merge(&mut merged, guard);
        let now = self.clock.now();
        let open = open.into_iter().map(|(created, contents)| OpenSet {
            age: now.saturating_sub(created),
            count: contents.count,
            fragments: contents.into_pushed().collect(),
        });
        let merged = merged.into_iter().map(|set| String::from_utf8_lossy(set.identifier()).into_owned());
        Snapshot { merged: merged.collect(), open: open.collect() }
    }

    /// Puts merged sets in the order of the ring. One that is not in it yet goes last.
    fn sort_by_merge(&self, merged: &mut [Set], guard: &Guard) {
        let next = self.merges.0.load().checked_rem(self.limits.remember).unwrap_or(0);
        let ring = self.remembered.slots(AtomicPtr::load, guard);
        let ranks: HashMap<_, _> = ring.map(|(at, slot)| (slot.load(), at.wrapping_sub(next))).collect();
        merged.sort_by_cached_key(|set| ranks.get(&set.word()).copied().unwrap_or(u64::MAX));
    }

    /// Adds a snapshot to the sets that are here. Returns each answer but pending and retry.
    pub fn restore(&self, snapshot: Snapshot, merger: &dyn Merger) -> Vec<Pushed> {
        for identifier in snapshot.merged {
            self.restore_merged(identifier.as_bytes());
        }
        let (now, mut answers) = (self.clock.now(), Vec::new());
        for OpenSet { age, count, mut fragments } in snapshot.open {
            // Strays were taken only because the count was not known yet.
            fragments.sort_by_key(|fragment| (fragment.count().is_some(), fragment.index()));
            // A count that came with a retry is on none of the fragments, so that retry is made again.
            if let (Some(count), Some(first), Some(last)) = (count, fragments.first(), fragments.last())
                && last.count().is_none()
            {
                fragments.push(first.clone().with_count(count));
            }
            let pusher = Pusher { sets: self, merger, guard: &pin(), resumed: Some(now.saturating_sub(age)) };
            for fragment in fragments {
                let hash = self.hash(fragment.set().as_bytes());
                match pusher.push(fragment, hash, None) {
                    Pushed::Pending | Pushed::Retry => {}
                    answer => answers.push(answer),
                }
            }
        }
        // The list assumes that every set that it lacks is younger than those on it.
        self.drop_age_list(&pin());
        answers
    }

    fn restore_merged(&self, identifier: &[u8]) {
        let (guard, hash) = (&pin(), self.hash(identifier));
        let new =
            NewSet { identifier, hash, count: Some(1), created: 0, state: REMEMBERED, charged: 0, takes_room: false };
        let set = Set::allocate(new, guard);
        if self.directory.insert(set, guard) {
            self.directory.note_closed(set);
            self.remember(set, guard);
        } else {
            // SAFETY: the set was never shared.
            unsafe { Set::free(set.word()) };
        }
    }
}
