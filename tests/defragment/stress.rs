//! Many threads push, repeat, contradict and evict at once, and every fragment is accounted for.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fragmenta::{Bytes, Defragmenter, DefragmenterOptions, Fragment, Partial, Pushed, RejectReason};

use crate::piece;

const MAX_BYTES: u64 = 800;

fn random(seed: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish()
}

/// Bytes whose life shows in a reference count.
struct Tracked(String, #[expect(dead_code, reason = "only its drop matters")] Arc<()>);

impl AsRef<[u8]> for Tracked {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// Sets of many sizes, shuffled in windows, with retries, conflicts, holes, wrong counts and stray indexes. Each
/// fragment has its own number as its attribute `n`.
fn traffic(seed: u64, sets: u64, alive: &Arc<()>) -> Vec<Fragment> {
    let mut fragments = Vec::new();
    for set in 0..sets {
        let count = [1, 2, 3, 5, 8, 16, 33, 90][random((seed, set)) as usize % 8];
        let mut add = |mark: &str, index, count| {
            let body = Bytes::from_owner(Tracked(format!("{set}.{index}{mark}"), alive.clone()));
            fragments.push(
                piece(body, &set.to_string(), index, count).with_attributes([("n", fragments.len().to_string())]),
            );
        };
        for index in 0..count {
            let told = Some(count).filter(|_| set % 2 == 0 || index == count - 1);
            match random((seed, set, index)) % 200 {
                0 => continue,
                1..20 => add("", index, told),
                20..26 => add("!", index, told),
                26 => add("", index, Some(count + 1)),
                27..30 => add("", count + random(index) % 100, None),
                _ => {}
            }
            add("", index, told);
        }
    }
    fragments.chunks_mut(100).for_each(|window| window.sort_by_cached_key(|fragment| random((seed, number(fragment)))));
    fragments
}

fn number(fragment: &Fragment) -> usize {
    fragment.attributes().get("n").unwrap().parse().unwrap()
}

/// What one thread got back.
#[derive(Default)]
struct Ledger {
    /// What a set had held.
    held: Vec<Fragment>,
    rejected: Vec<usize>,
    /// The identifiers of the sets that were merged, and of those that a fragment was told to be late for.
    merged: HashSet<String>,
    late: HashSet<String>,
    events: HashMap<&'static str, usize>,
}

impl Ledger {
    fn note(&mut self, event: &'static str) {
        *self.events.entry(event).or_default() += 1;
    }

    fn partials(&mut self, partials: impl IntoIterator<Item = Partial>) {
        for partial in partials {
            let lacking: u64 = partial.missing.iter().map(|range| range.end - range.start).sum();
            assert!(lacking > 0 && lacking + partial.fragments.len() as u64 == partial.count.unwrap_or(u64::MAX));
            self.note(partial.reason.name());
            self.held.extend(partial.fragments.into_iter().chain(partial.strays));
        }
    }

    fn answer(&mut self, merger: &Defragmenter, pushed: Pushed) {
        match pushed {
            Pushed::Pending => {}
            Pushed::Retry => self.note("retry"),
            Pushed::Failed(unmerged) => panic!("{unmerged:?}"),
            Pushed::Merged(merged) => {
                for (index, fragment) in (0..).zip(merged.fragments()) {
                    assert_eq!((fragment.identifier(), fragment.index()), (merged.identifier(), index));
                    assert!(fragment.count().is_none_or(|count| count == merged.count() as u64));
                }
                self.merged.insert(merged.identifier().into());
                self.note(if merged.strays().is_empty() { "merged" } else { "strays" });
                self.held.extend(merged.fragments().chain(merged.strays().to_vec()));
            }
            Pushed::Rejected(rejected) => {
                self.note(rejected.reason.name());
                if rejected.reason == RejectReason::Late {
                    self.late.insert(rejected.fragment.identifier().into());
                }
                self.rejected.push(number(&rejected.fragment));
                self.partials((rejected.reason == RejectReason::Full).then(|| merger.evict()).flatten());
            }
        }
    }
}

fn run(seed: u64, options: &DefragmenterOptions, is_tight: bool, in_batches: bool) -> Vec<&'static str> {
    let alive = Arc::new(());
    let fragments = traffic(seed, 1200, &alive);
    let sent: Vec<_> = fragments.iter().map(|fragment| fragment.body().to_vec()).collect();
    let order: Vec<_> = fragments.iter().map(number).collect();
    // Once pushed, a fragment has no other owner, so one that is freed too soon shows under a memory checker.
    let blocks: Vec<_> = fragments.chunks(4).map(|block| std::sync::Mutex::new(block.to_vec())).collect();
    drop(fragments);
    let (merger, next) = (options.build().unwrap(), AtomicUsize::new(0));
    let work = || {
        let mut ledger = Ledger::default();
        loop {
            let turn = next.fetch_add(1, Ordering::Relaxed);
            let Some(block) = blocks.get(turn).map(|block| block.lock().unwrap().split_off(0)) else { return ledger };
            let one_by_one = |block: Vec<_>| block.into_iter().map(|fragment| merger.push(fragment)).collect();
            let answers = if in_batches { merger.push_many(block) } else { one_by_one(block) };
            answers.into_iter().for_each(|pushed| ledger.answer(&merger, pushed));
            match turn % 500 {
                100 => ledger.partials(merger.drain()),
                200 | 400 => ledger.partials(merger.expire(Instant::now())),
                300 => merger.identifiers().iter().for_each(|identifier| _ = merger.missing(identifier)),
                350 => drop(Defragmenter::new().resume(merger.checkpoint().unwrap()).unwrap()),
                _ => assert!(!is_tight || merger.held_bytes() <= MAX_BYTES),
            }
        }
    };
    let mut ledgers: Vec<_> =
        thread::scope(|scope| [(); 6].map(|()| scope.spawn(work)).map(|worker| worker.join().unwrap())).into();
    ledgers[0].partials(merger.drain());

    let mut times_back = vec![0; sent.len()];
    let held = || ledgers.iter().flat_map(|ledger| &ledger.held);
    let rejected = ledgers.iter().flat_map(|ledger| ledger.rejected.iter().copied());
    held().map(number).chain(rejected).for_each(|n| times_back[n] += 1);
    assert!(times_back.iter().all(|&times| times <= 1));
    let twins: HashSet<_> = held().map(Fragment::body).collect();
    let dropped: Vec<_> = order.iter().zip(&sent).filter(|(n, _)| times_back[**n] == 0).collect();
    assert!(dropped.iter().all(|(_, body)| twins.contains(&body[..])), "only identical retries may be dropped");
    // A retry that finds its set complete is answered with the merge.
    let total = |event| ledgers.iter().filter_map(|ledger| ledger.events.get(event)).sum::<usize>();
    assert!(
        in_batches || (total("retry")..=total("retry") + total("merged") + total("strays")).contains(&dropped.len())
    );

    let was_merged = |identifier| ledgers.iter().any(|ledger| ledger.merged.contains(identifier));
    assert!(ledgers.iter().flat_map(|ledger| &ledger.late).all(was_merged), "only a merged set makes a fragment late");

    // All the room has come back.
    assert_eq!(merger.held_bytes(), 0);
    let probes = (0..10).map(|set| piece(vec![0; MAX_BYTES as usize / 10], &format!("probe {set}"), 0, None));
    assert!(merger.push_many(probes).is_empty());
    let events = ledgers.iter().flat_map(|ledger| ledger.events.keys().copied()).collect();
    drop(ledgers);
    assert_eq!(Arc::strong_count(&alive), 1, "fragments have leaked");
    events
}

#[test]
fn every_fragment_comes_back_exactly_once() {
    let open = DefragmenterOptions::new().timeout(Duration::ZERO);
    let tight = open.clone().max_sets(10).max_bytes(MAX_BYTES);
    let all = [open.clone(), open.remember(0), tight.clone(), tight.remember(3)];
    let events: Vec<_> = (0..8).flat_map(|seed| run(seed, &all[seed as usize % 4], seed % 4 >= 2, seed >= 4)).collect();
    let kinds =
        "merged strays retry conflict late full too_large out_of_range count_mismatch TIMEOUT BIN_MANAGER_FULL DRAINED";
    assert_eq!(kinds.split(' ').find(|kind| !events.contains(kind)), None);
}

#[test]
fn threads_that_all_send_everything_merge_each_set_once() {
    let merger = Defragmenter::new();
    let sets = 5000;
    let send = || {
        let all =
            (0..sets * 4).map(|at| piece(vec![at as u8; 9], &(at / 4).to_string(), at % 4, (at % 4 == 2).then_some(4)));
        all.filter(|fragment| matches!(merger.push(fragment.clone()), Pushed::Merged(_))).count() as u64
    };
    let merged = thread::scope(|scope| [(); 4].map(|()| scope.spawn(send)).map(|worker| worker.join().unwrap()));
    assert_eq!(merged.iter().sum::<u64>(), sets);
    assert!(merger.drain().is_empty());
}

#[test]
fn a_checkpoint_has_every_push_that_returned_before_it() {
    const SETS: u64 = 300;
    let fragment = |at: u64| piece(at.to_string(), &(at % SETS).to_string(), at / SETS, Some(40)).replace("x");
    let (merger, pushed) = (Defragmenter::new(), [(); 3].map(|()| AtomicUsize::new(0)));
    let send = |sender: usize| {
        for at in (sender as u64..SETS * 40).step_by(3) {
            merger.push(fragment(at)).merged().unwrap();
            pushed[sender].store(at as usize + 1, Ordering::SeqCst);
        }
    };
    thread::scope(|scope| {
        let senders = [0, 1, 2].map(|sender| scope.spawn(move || send(sender)));
        let mut is_last = false;
        while !is_last {
            is_last = senders.iter().all(|sender| sender.is_finished());
            let before = pushed.each_ref().map(|pushed| pushed.load(Ordering::SeqCst) as u64);
            let resumed = Defragmenter::new();
            resumed.resume(merger.checkpoint().unwrap()).unwrap();
            for at in (0..SETS * 40).filter(|&at| at < before[at as usize % 3]) {
                match resumed.push(fragment(at)) {
                    Pushed::Retry => {}
                    Pushed::Rejected(rejected) if rejected.reason == RejectReason::Late => {}
                    other => panic!("the checkpoint lacks fragment {at}: {other:?}"),
                }
            }
        }
    });
}

#[test]
fn dropping_the_defragmenter_drops_what_it_holds() {
    let (merger, alive) = (Defragmenter::new(), Arc::new(()));
    let tracked = |index| piece(Bytes::from_owner(Tracked("x".into(), alive.clone())), "a", index, None);
    assert!(merger.push_many([0, 50, 1 << 40].map(tracked)).is_empty());
    assert_eq!(Arc::strong_count(&alive), 4);
    drop(merger);
    assert_eq!(Arc::strong_count(&alive), 1);
}
