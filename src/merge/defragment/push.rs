//! The rules of a push: where a fragment goes, when it is handed back, and who merges a complete set.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::contents::Contents;
use super::outcome::{Pushed, RejectReason, Rejected, Unmerged};
use super::set::{Key, NewSet, Set};
use super::sets::Sets;
use super::state::{self, Claim, Status};
use super::sync::{EMPTY, Guard, pin};
use crate::fragment::{Fragment, Piece};

/// What makes the result of a complete set.
pub(crate) trait Merger {
    /// Answers [`Pushed::Merged`] or [`Pushed::Failed`].
    fn merge(&self, contents: Contents) -> Pushed;

    /// Whether two fragments with the same index and bytes also mean the same, so that the second is a retry.
    fn is_same_use(&self, _held: &Fragment, _new: &Fragment) -> bool {
        true
    }

    /// Whether merging these is sure to succeed. It then gets the fragments themselves, and otherwise clones of them.
    fn cannot_fail(&self, _fragments: &[Fragment]) -> bool {
        false
    }
}

/// What came of one try to put a fragment in its set. It is far smaller than a [`Pushed`], which is made only once.
enum Step<'g> {
    /// The set holds the fragment, which has this index.
    Held(Set<'g>, u64),
    /// The set holds the same bytes already.
    Retry(Set<'g>),
    /// The set does not take the fragment, for a reason that holds only if the set is still live.
    Refused(Set<'g>, Fragment, RejectReason),
    /// As `Refused`, after the fragment has given the set its count.
    RefusedButCounted(Set<'g>, Fragment, RejectReason),
    /// There is no room for a new set.
    NoRoom(Fragment, RejectReason),
    /// The fragment's set has to be looked up.
    LookUp(Fragment),
}

/// What one or more pushes by one thread have in common.
pub(super) struct Pusher<'g> {
    pub sets: &'g Sets,
    pub merger: &'g dyn Merger,
    pub guard: &'g Guard,
    /// For the fragments of a checkpoint: when their set was created. They are taken even past the limits.
    pub resumed: Option<u64>,
}

impl Sets {
    #[inline]
    pub fn push(&self, fragment: Fragment, merger: &dyn Merger) -> Pushed {
        let hash = self.hash(fragment.set().as_bytes());
        self.directory.prefetch(hash);
        let pusher = Pusher { sets: self, merger, guard: &pin(), resumed: None };
        let guess = pusher.guess(&fragment, hash);
        pusher.push(fragment, hash, guess)
    }
}

impl<'g> Pusher<'g> {
    /// The set that most likely is the fragment's. Starts to fetch the parts of it that a push touches.
    #[inline(always)]
    pub fn guess(&self, fragment: &Fragment, hash: u64) -> Option<Set<'g>> {
        let set = self.sets.directory.leaf(hash, self.guard).guess(hash)?;
        set.prefetch(fragment);
        Some(set)
    }

    #[inline(always)]
    pub fn push(&self, fragment: Fragment, hash: u64, guess: Option<Set<'g>>) -> Pushed {
        if fragment.index() >= fragment.count().unwrap_or(u64::MAX) {
            return Pushed::Rejected(Rejected { fragment, reason: RejectReason::OutOfRange });
        }
        // A guess may be stale, but a set that is open is still in the directory.
        let step = match guess.filter(|set| set.is_open() && set.identifier() == fragment.set().as_bytes()) {
            Some(set) => self.add(set, fragment),
            None => Step::LookUp(fragment),
        };
        match step {
            Step::Held(set, index) if !set.is_complete(index) => Pushed::Pending,
            step => self.answer(step, hash),
        }
    }

    /// Goes on from one step until there is an answer.
    #[inline(never)]
    fn answer(&self, mut step: Step<'g>, hash: u64) -> Pushed {
        loop {
            step = match step {
                Step::Held(set, index) => match self.claim_if_complete(set, index) {
                    Some(claim) => return self.merge(claim, None),
                    None => return Pushed::Pending,
                },
                Step::Retry(set) => match self.claim_if_complete(set, 0) {
                    Some(claim) => return self.merge(claim, None),
                    None => return Pushed::Retry,
                },
                // The count may have been all that the set lacked, and then no other push need come by to see it.
                Step::RefusedButCounted(set, fragment, reason) => match self.claim_if_complete(set, 0) {
                    Some(claim) => return self.merge(claim, Some(fragment)),
                    None => Step::Refused(set, fragment, reason),
                },
                Step::Refused(set, fragment, reason) => match set.status() {
                    Status::Live => return Pushed::Rejected(Rejected { fragment, reason }),
                    Status::Merged => return Pushed::Rejected(Rejected { fragment, reason: RejectReason::Late }),
                    Status::Abandoned => {
                        // The thread that is ending the set does this too, but it is not waited for.
                        self.sets.directory.remove(set, self.guard);
                        Step::LookUp(fragment)
                    }
                },
                Step::NoRoom(fragment, reason) => return Pushed::Rejected(Rejected { fragment, reason }),
                Step::LookUp(fragment) => match self.sets.find(fragment.set().as_bytes(), hash, self.guard) {
                    None => self.open(fragment, hash),
                    Some(set) if set.status() == Status::Live => self.add(set, fragment),
                    Some(set) => Step::Refused(set, fragment, RejectReason::Late),
                },
            };
        }
    }

    /// Starts a set with its first fragment.
    fn open(&self, fragment: Fragment, hash: u64) -> Step<'g> {
        let Self { sets, guard, resumed, .. } = *self;
        let (identifier, count, piece) = (fragment.set().as_bytes(), fragment.count(), fragment.piece());
        sets.directory.prefetch_open_count(hash);

        // A set of one is complete at once, and needs no room.
        let takes_room = count != Some(1) || piece.is_some();
        let bytes = if takes_room { self.size(&fragment) } else { 0 };
        let has_place = sets.open.reserve(takes_room.into(), resumed.is_some());
        if !has_place || !sets.bytes.reserve(bytes, resumed.is_some()) {
            sets.open.release((has_place && takes_room).into());
            if sets.find(identifier, hash, guard).is_some() {
                return Step::LookUp(fragment);
            }
            return Step::NoRoom(fragment, self.lack_of_room(bytes));
        }

        let created = resumed.unwrap_or_else(|| sets.clock.now());
        let state = state::initial(count.is_some() && piece.is_none());
        let set = Set::allocate(NewSet { identifier, hash, count, created, state, charged: bytes, takes_room }, guard);
        set.place(&fragment, key(&fragment, piece));
        if sets.directory.insert(set, guard) {
            mem::forget(fragment);
            return Step::Held(set, 0);
        }
        // SAFETY: the set was never shared.
        unsafe { Set::free(set.word()) };
        sets.open.release(takes_room.into());
        sets.bytes.release(bytes);
        Step::LookUp(fragment)
    }

    /// Adds a fragment to a set that was found live.
    #[inline(always)]
    fn add(&self, set: Set<'g>, fragment: Fragment) -> Step<'g> {
        let (index, count, known) = (fragment.index(), fragment.count(), set.count());
        match known {
            Some(known) if count.is_some_and(|count| count != known) => {
                return Step::Refused(set, fragment, RejectReason::CountMismatch);
            }
            Some(known) if index >= known => return Step::Refused(set, fragment, RejectReason::OutOfRange),
            _ => {}
        }
        let is_usual = (known.is_some() || count.is_none()) && self.sets.bytes.cap.is_none();
        if !is_usual || fragment.piece().is_some() {
            return self.add_with_care(set, fragment, count.filter(|_| known.is_none()));
        }
        if !set.place(&fragment, Key::Index(index)) {
            return self.repeat(set, fragment, false);
        }
        mem::forget(fragment);
        Step::Held(set, index)
    }

    /// The rest of `add` for a fragment that needs room under `max_bytes`, brings the set's count, or is a piece.
    #[inline(never)]
    fn add_with_care(&self, set: Set<'g>, fragment: Fragment, new_count: Option<u64>) -> Step<'g> {
        let (index, piece, budget) = (fragment.index(), fragment.piece(), &self.sets.bytes);
        let key = key(&fragment, piece);
        let is_repeat = || set.get(Key::Index(index)) != EMPTY || (piece.is_some() && set.get(key) != EMPTY);
        if is_repeat() {
            return self.repeat(set, fragment, false);
        }

        let mut bytes = self.size(&fragment);
        if !budget.reserve(bytes, self.resumed.is_some()) {
            let completes_set = set.count().or(new_count).is_some_and(|count| set.lacks_only(index, count))
                && piece.is_none_or(|piece| set.has_other_pieces(&piece));
            if !completes_set {
                // The set's size is read first: if a twin of this fragment is part of it, the slot then shows that.
                let reason = self.lack_of_room(set.charged() + bytes);
                return if is_repeat() {
                    self.repeat(set, fragment, false)
                } else {
                    Step::Refused(set, fragment, reason)
                };
            }
            // The fragment leaves again at once, and takes the rest of its set along.
            bytes = 0;
        }

        if new_count.is_some_and(|count| !set.set_count(count)) {
            budget.release(bytes);
            return Step::Refused(set, fragment, RejectReason::CountMismatch);
        }
        let stand_in = piece.map(|_| fragment.clone());
        if (piece.is_some() && !set.expect_piece()) || !set.place(&fragment, key) {
            budget.release(bytes);
            return self.repeat(set, fragment, new_count.is_some());
        }
        mem::forget(fragment);
        if bytes > 0 && !set.charge(bytes) {
            budget.release(bytes);
        }
        if let Some(stand_in) = stand_in {
            place_stand_in(set, stand_in);
        }
        Step::Held(set, index)
    }

    /// Answers a fragment whose slot is not empty. `told_count` says that it has just given the set its count.
    #[cold]
    fn repeat(&self, set: Set<'g>, fragment: Fragment, told_count: bool) -> Step<'g> {
        let index = fragment.index();
        let held = set.read().and_then(|reader| {
            let same_piece = fragment.piece().and_then(|piece| reader.get(Key::Piece(piece.key()), index));
            same_piece.or_else(|| reader.get(Key::Index(index), index))
        });
        let reason = match held {
            // The slot is sealed. If the set is live all the same, it is complete without this index.
            None => RejectReason::OutOfRange,
            Some(held) if !(is_retry(&held, &fragment) && self.merger.is_same_use(&held, &fragment)) => {
                RejectReason::Conflict
            }
            Some(_) if fragment.count().is_some_and(|count| !set.set_count(count)) => RejectReason::CountMismatch,
            Some(held) => {
                // The thread that placed the last piece may have stopped before it placed the stand-in.
                place_stand_in(set, held);
                return Step::Retry(set);
            }
        };
        if told_count { Step::RefusedButCounted(set, fragment, reason) } else { Step::Refused(set, fragment, reason) }
    }

    /// The bytes that the fragment counts for under `max_bytes`.
    #[inline]
    fn size(&self, fragment: &Fragment) -> u64 {
        if self.sets.bytes.cap.is_some() { fragment.held_len() } else { 0 }
    }

    /// Why there is no room for a fragment that would bring its set to this size.
    fn lack_of_room(&self, set_bytes: u64) -> RejectReason {
        let is_too_large = self.sets.bytes.cap.is_some_and(|cap| set_bytes > cap);
        if is_too_large { RejectReason::TooLarge } else { RejectReason::Full }
    }

    /// Claims the set if it is complete after a push at `index`, unless another thread was first.
    #[inline]
    fn claim_if_complete(&self, set: Set<'g>, index: u64) -> Option<Claim<'g>> {
        if !set.is_complete(index) {
            return None;
        }
        self.sets.prefetch_counters(set);
        set.claim_complete()
    }

    fn merge(&self, claim: Claim<'g>, stray: Option<Fragment>) -> Pushed {
        let set = claim.set;
        self.sets.release_room(set);
        if claim.contents().pieces.is_empty() && self.merger.cannot_fail(&claim.contents().fragments) {
            let mut contents = claim.end(true);
            contents.strays.extend(stray);
            self.sets.remember(set, self.guard);
            return self.merger.merge(contents);
        }

        // The slots keep their fragments until the outcome is known. A merger may run the user's code, and so panic.
        let mut contents = claim.contents().clone();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let assembled = contents.assemble();
            contents.strays.extend(stray);
            match assembled {
                Ok(()) => self.merger.merge(contents),
                Err(error) => {
                    let Contents { fragments, strays, .. } = contents;
                    Pushed::Failed(Unmerged { error, fragments, strays, reason: None })
                }
            }
        }));
        let is_merged = matches!(outcome, Ok(Pushed::Merged(_)));
        let originals = claim.end(is_merged);
        if is_merged {
            self.sets.remember(set, self.guard);
        } else {
            self.sets.forget(set, self.guard);
        }
        drop(originals);
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

fn key(fragment: &Fragment, piece: Option<Piece>) -> Key {
    piece.map_or(Key::Index(fragment.index()), |piece| Key::Piece(piece.key()))
}

/// Given a clone of a piece that the set holds: if it has all the others too, puts the clone in the slot of their index.
fn place_stand_in(set: Set, clone: Fragment) {
    let key = Key::Index(clone.index());
    if clone.piece().is_some_and(|piece| set.get(key) == EMPTY && set.has_other_pieces(&piece))
        && set.place(&clone, key)
    {
        mem::forget(clone);
    }
}

/// Whether two fragments at one index have the same bytes. Either may be a piece.
fn is_retry(held: &Fragment, new: &Fragment) -> bool {
    match (held.piece(), new.piece()) {
        (None, None) => {
            held.is_skipped() == new.is_skipped()
                && held.len() == new.len()
                && (held.slices() == new.slices() || held.to_bytes() == new.to_bytes())
        }
        (Some(first), Some(second)) if first.key() == second.key() => held.body() == new.body(),
        _ => Piece::digest_of(held) == Piece::digest_of(new),
    }
}
