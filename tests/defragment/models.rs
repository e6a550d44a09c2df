//! Loom runs the defragmenter's own code through the interleavings of two or three calls.
//!
//! Each model lists every result that may come out, and each of those must come out. Under loom the tables are tiny:
//! `a`, `e` and `i` share a bucket of two, and a set with no count has one slot outside its pages.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fragmenta::{Bytes, Defragmenter, DefragmenterOptions, Fragment, Partial, Pushed};

use crate::piece;

/// Overwrites what is freed, so that reading a fragment after its merge was dropped cannot pass unnoticed.
struct Scribbling;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Scribbling {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller gives up this many bytes, which the system allocated.
        unsafe {
            memory.write_bytes(0x5D, layout.size());
            System.dealloc(std::hint::black_box(memory), layout);
        }
    }
}

#[global_allocator]
static ALLOCATOR: Scribbling = Scribbling;

#[derive(Clone, Copy)]
enum Call {
    /// Set, index, count and body.
    Push(&'static str, u64, Option<u64>, &'static str),
    Expire,
    Evict,
    Drain,
}
use Call::{Drain, Evict, Expire, Push};

/// Bytes whose life shows in a reference count.
struct Tracked(&'static str, #[expect(dead_code, reason = "only its drop matters")] Arc<()>);

impl AsRef<[u8]> for Tracked {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// The bodies, and any strays after a `+`.
fn text(fragments: &[Fragment], strays: &[Fragment]) -> String {
    let join = |list: &[Fragment]| list.iter().map(|fragment| fragment.text().unwrap()).collect::<String>();
    format!("{}+{}", join(fragments), join(strays)).trim_end_matches('+').into()
}

fn make(call: Call, merger: &Defragmenter, alive: &Arc<()>) -> String {
    let partials: Vec<Partial> = match call {
        Expire => merger.expire(Instant::now()),
        Evict => merger.evict().into_iter().collect(),
        Drain => merger.drain(),
        Push(set, index, count, body) => {
            return match merger.push(piece(Bytes::from_owner(Tracked(body, alive.clone())), set, index, count)) {
                Pushed::Pending => "pending".into(),
                Pushed::Retry => "retry".into(),
                Pushed::Rejected(rejected) => rejected.reason.name().into(),
                Pushed::Merged(merged) => {
                    format!("={}", text(&merged.fragments().collect::<Vec<_>>(), merged.strays()))
                }
                Pushed::Failed(unmerged) => panic!("{unmerged:?}"),
            };
        }
    };
    let mut sets: Vec<_> = partials.iter().map(|partial| text(&partial.fragments, &partial.strays)).collect();
    sets.sort();
    format!("[{}]", sets.join(","))
}

/// A result is the answer to each racing call, and then what a last drain finds.
fn check(options: DefragmenterOptions, before: &'static [Call], racing: &'static [Call], expected: &[&str]) {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let (results, options) = (seen.clone(), options.timeout(Duration::ZERO));
    let mut model = loom::model::Builder::new();
    model.max_branches = 10_000;
    model.preemption_bound = model.preemption_bound.or(Some(if racing.len() > 2 { 2 } else { 3 }));
    model.check(move || {
        let (merger, alive) = (Arc::new(options.build().unwrap()), Arc::new(()));
        before.iter().for_each(|&call| drop(make(call, &merger, &alive)));
        let spawn = |&call| {
            let (merger, alive) = (merger.clone(), alive.clone());
            loom::thread::spawn(move || make(call, &merger, &alive))
        };
        let others: Vec<_> = racing[1..].iter().map(spawn).collect();
        let mut answers = vec![make(racing[0], &merger, &alive)];
        answers.extend(others.into_iter().map(|other| other.join().unwrap()));
        answers.push(make(Drain, &merger, &alive));
        drop(merger);
        assert_eq!(Arc::strong_count(&alive), 1, "each fragment is dropped once");
        results.lock().unwrap().insert(answers.join(" "));
    });
    assert_eq!(*seen.lock().unwrap(), expected.iter().map(|&result| result.into()).collect());
}

fn plain() -> DefragmenterOptions {
    DefragmenterOptions::new().remember(2)
}

const FIRST: Call = Push("a", 0, Some(2), "x");
const SECOND: Call = Push("a", 1, Some(2), "y");

#[test]
fn pushes_race_to_open_and_complete_a_set() {
    check(plain(), &[], &[FIRST, SECOND], &["=xy pending []", "pending =xy []"]);
}

#[test]
fn the_last_two_pushes_race_to_add_a_page() {
    let racing = &[Push("a", 2, None, "y"), Push("a", 3, Some(4), "z")];
    check(
        plain(),
        &[Push("a", 0, None, "w"), Push("a", 1, None, "x")],
        racing,
        &["=wxyz pending []", "pending =wxyz []"],
    );
}

#[test]
fn a_retry_races_its_original() {
    check(plain(), &[], &[FIRST, FIRST], &["pending retry [x]", "retry pending [x]"]);
    let expected = ["=xy late []", "late =xy []", "=xy retry []", "retry =xy []", "=xy pending []", "pending =xy []"];
    check(plain(), &[FIRST], &[SECOND, SECOND], &expected);
}

#[test]
fn a_retry_reads_a_fragment_while_its_set_completes() {
    check(plain(), &[FIRST], &[FIRST, SECOND], &["retry =xy []", "late =xy []", "=xy pending []"]);
}

#[test]
fn a_conflict_races_the_completion() {
    let expected = ["=xy late []", "=xy conflict []", "late =xz []", "conflict =xz []"];
    check(plain(), &[FIRST], &[SECOND, Push("a", 1, Some(2), "z")], &expected);
}

#[test]
fn two_counts_race() {
    let expected = ["=xy late []", "=xy count_mismatch []", "count_mismatch pending [xz]"];
    check(plain(), &[Push("a", 0, None, "x")], &[SECOND, Push("a", 2, Some(3), "z")], &expected);
}

#[test]
fn a_late_count_races_a_stray() {
    let expected = ["=xy+z pending []", "=xy out_of_range []", "=xy late []", "pending =xy+z []"];
    check(plain(), &[Push("a", 0, None, "x")], &[SECOND, Push("a", 5, None, "z")], &expected);
}

#[test]
fn the_count_comes_with_the_loser_of_a_conflict() {
    let expected = [
        "=xy late []",
        "=xy conflict []",
        "conflict pending [xz]",
        "=xz+y pending []",
        "late =xz []",
        "conflict =xz []",
    ];
    check(plain(), &[Push("a", 0, None, "x")], &[SECOND, Push("a", 1, None, "z")], &expected);
}

#[test]
fn completion_races_each_way_of_closing() {
    for racing in [&[SECOND, Expire], &[SECOND, Evict], &[SECOND, Drain]] {
        check(plain(), &[FIRST], racing, &["=xy [] []", "late [x] []"]);
    }
    check(plain(), &[Push("a", 0, None, "x")], &[SECOND, Drain], &["=xy [] []", "late [x] []"]);
}

#[test]
fn a_new_page_races_the_seal() {
    check(plain(), &[Push("a", 1, None, "x")], &[Push("a", 6, None, "y"), Evict], &["pending [xy] []", "late [x] []"]);
}

#[test]
fn closers_race_each_other_and_the_completion() {
    check(plain(), &[FIRST, Push("b", 0, None, "z")], &[Evict, Evict], &["[x] [z] []", "[z] [x] []"]);
    check(plain(), &[FIRST], &[SECOND, Expire, Drain], &["=xy [] [] []", "late [x] [] []", "late [] [x] []"]);
}

#[test]
fn a_bucket_splits_while_a_set_leaves_it() {
    let racing = &[SECOND, Push("i", 0, None, "i")];
    check(plain().remember(0), &[FIRST, Push("e", 0, None, "e")], racing, &["=xy pending [e,i]"]);
}

#[test]
fn pushes_race_for_the_last_room() {
    for options in [plain().max_bins(1), plain().max_bytes(1)] {
        check(options, &[], &[FIRST, Push("b", 0, None, "z")], &["pending full [x]", "full pending [z]"]);
    }
}
