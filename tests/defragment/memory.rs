//! What the defragmenter allocates, and its stated sizes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, thread};

use fragmenta::{Defragmenter, Pushed, Segments};

use crate::piece;

static LIVE: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs the calling test again in a process of its own, where no other allocates.
fn alone(test: impl FnOnce()) {
    if env::var_os("FRAGMENTA_TEST_ALONE").is_some() {
        return test();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    let output = command.env("FRAGMENTA_TEST_ALONE", "1").output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
}

#[test]
fn huge_counts_and_indexes_allocate_next_to_nothing() {
    alone(|| {
        let merger = Defragmenter::new();
        // A thread's first call registers it with the garbage collector.
        assert_eq!(merger.missing("a"), None);
        let before = LIVE.load(Relaxed);
        assert!(merger.push_many([piece("", "a", 0, Some(u64::MAX))]).is_empty());
        let taken = LIVE.load(Relaxed) - before;
        assert!(taken < 450, "{taken}");
        assert!(merger.push_many((1..=1000).map(|step| piece("", "a", step << 54, None))).is_empty());
        assert!(LIVE.load(Relaxed) - before < 1000 * 600);
        assert_eq!(merger.missing("a").unwrap().len(), 1001);
    });
}

/// Two threads push sets of 16, some in batches; one set in 64 lacks a fragment, and is evicted.
fn stays_flat(pushes_per_round: u64, rounds: u64) {
    let merger = Defragmenter::new();
    let send = |sender: u64, round: u64| {
        for set in 0..pushes_per_round / 32 {
            let identifier: std::sync::Arc<str> = format!("{sender} {round:03} {set:09}").into();
            let count = 16 + u64::from(set % 64 == 0);
            let fragments =
                (0..16).map(|index| fragmenta::Fragment::new("", identifier.clone(), index).with_count(count));
            match sender {
                0 => drop(merger.push_many(fragments)),
                _ => fragments.for_each(|fragment| drop(merger.push(fragment))),
            }
            if set % 64 == 63 && set > 4096 {
                drop(merger.evict());
            }
        }
    };
    let after_round = |round| {
        thread::scope(|scope| [0, 1].map(|sender| drop(scope.spawn(move || send(sender, round)))));
        drop(merger.drain());
        LIVE.load(Relaxed)
    };
    let live: Vec<_> = (0..rounds).map(after_round).collect();
    eprintln!("bytes after each round of {pushes_per_round} pushes: {live:?}");
    // A thread that loses its core while pinned lets garbage pile up for a while, so the troughs are compared.
    let (early, late) = live[1..].split_at(live.len() / 2);
    assert!(*late.iter().min().unwrap() < early.iter().min().unwrap() * 21 / 20);
    assert!(live.iter().all(|&bytes| bytes < 64 << 20));
}

#[test]
#[ignore = "slow: best in a release build"]
fn slow_memory_is_flat_over_100_million_pushes() {
    alone(|| stays_flat(10_000_000, 10));
}

#[test]
#[ignore = "slow: best in a release build"]
fn slow_a_million_sets_are_open_at_once() {
    let merger = Defragmenter::new();
    let half = |index| (0..1_000_000).map(move |set| piece("x", &format!("set {set}"), index, Some(2)));
    assert!(merger.push_many(half(1)).is_empty());
    assert!((0..500_000).all(|set| merger.evict().unwrap().identifier == format!("set {set}")));
    let answers = merger.push_many(half(0).skip(500_000));
    assert_eq!(answers.iter().filter(|pushed| matches!(pushed, Pushed::Merged(_))).count(), 500_000);
}

#[test]
#[ignore = "slow: best in a release build"]
fn slow_evictions_go_on_among_many_remembered_sets() {
    let merger = Defragmenter::new();
    for identifier in (0..200_000).map(|set| set.to_string()) {
        assert!(matches!(merger.push(piece("x", &identifier, 0, None)), Pushed::Pending));
        assert_eq!(merger.evict().unwrap().identifier, identifier);
    }
}

#[test]
#[ignore = "slow: best in a release build"]
fn slow_one_set_has_ten_million_fragments() {
    const COUNT: usize = 10_000_000;
    let content = (0..COUNT).map(|at| (at % 251) as u8).collect::<Vec<_>>().into();
    let (segments, merger) = (Segments::new(1).split(&content).unwrap(), Defragmenter::new());
    let send = |first| merger.push_many((first..COUNT).step_by(2).map(|at| segments.get(at * 7919 % COUNT).unwrap()));
    let answers = thread::scope(|scope| {
        [0, 1].map(|first| scope.spawn(move || send(first))).map(|sender| sender.join().unwrap())
    });
    let [Pushed::Merged(merged)] = &answers.into_iter().flatten().collect::<Vec<_>>()[..] else { panic!() };
    assert!(merged.to_bytes() == content.bytes());
}
