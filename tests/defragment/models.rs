//! Loom runs the defragmenter's own code through the interleavings of two or three calls.
//!
//! Each model lists every result that may come out, and each of those must come out. Under loom the tables are tiny:
//! `a`, `e` and `i` share a bucket of two, and a set with no count has one slot outside its pages.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fragmenta::{Bytes, Content, Defragmenter, DefragmenterOptions, Fragment, Json, Partial, Pushed};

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
    /// Index and new text of an item of `[1,2]`, the set `a`. Its merge is checked, and may fail.
    Edit(usize, &'static str),
    /// One of the two pieces of the set `a`'s only fragment.
    Piece(usize),
    Expire,
    Evict,
    Drain,
    /// Answers with the number of merged sets and of held fragments that it has.
    Checkpoint,
}
use Call::{Checkpoint, Drain, Edit, Evict, Expire, Piece, Push};

/// Bytes whose life shows in a reference count.
struct Tracked(&'static str, #[expect(dead_code, reason = "only its drop matters")] Arc<()>);

impl AsRef<[u8]> for Tracked {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// The bodies, and any strays after a `+`.
fn text(fragments: &[Fragment], strays: &[Fragment]) -> String {
    let show = |fragment: &Fragment| match fragment.len() {
        ..100 => fragment.text().unwrap().into_owned(),
        _ => fragment.format().name().to_owned(),
    };
    let join = |list: &[Fragment]| list.iter().map(show).collect::<String>();
    format!("{}+{}", join(fragments), join(strays)).trim_end_matches('+').into()
}

fn answer(pushed: Pushed) -> String {
    match pushed {
        Pushed::Pending => "pending".into(),
        Pushed::Retry => "retry".into(),
        Pushed::Rejected(rejected) => rejected.reason.name().into(),
        Pushed::Merged(merged) => format!("={}", text(&merged.fragments().collect::<Vec<_>>(), merged.strays())),
        Pushed::Failed(unmerged) => format!("!{}", text(&unmerged.fragments, &unmerged.strays)),
    }
}

fn make(call: Call, merger: &Defragmenter, alive: &Arc<()>) -> String {
    let partials: Vec<Partial> = match call {
        Expire => merger.expire(Instant::now()),
        Evict => merger.evict().into_iter().collect(),
        Drain => merger.drain(),
        Push(set, index, count, body) => {
            return answer(merger.push(piece(Bytes::from_owner(Tracked(body, alive.clone())), set, index, count)));
        }
        Edit(index, text) => {
            let items = Json::new().split(&Content::from("[1,2]").with_identifier("a")).unwrap();
            return answer(
                merger.push(items.get(index).unwrap().replace(Bytes::from_owner(Tracked(text, alive.clone())))),
            );
        }
        Piece(number) => {
            let messages = piece(vec![b'x'; 400], "a", 0, Some(1)).pack_within(300).unwrap();
            assert_eq!(messages.len(), 2);
            return answer(merger.push(Fragment::unpack(messages[number].clone()).unwrap()));
        }
        Checkpoint => {
            // Reading the bytes takes none of the model's steps, as a second defragmenter would.
            let checkpoint = merger.checkpoint().unwrap();
            let fragments = checkpoint.windows(4).filter(|bytes| bytes == b"\x89FRG").count();
            return format!("<{} merged, {fragments} held>", checkpoint[13]);
        }
    };
    let mut sets: Vec<_> = partials.iter().map(|partial| text(&partial.fragments, &partial.strays)).collect();
    sets.sort();
    format!("[{}]", sets.join(","))
}

/// Loom's usual stack is too small for checking an edit.
fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> loom::thread::JoinHandle<T> {
    loom::thread::Builder::new().stack_size(1 << 15).spawn(work).unwrap()
}

/// A result is the answer to each racing call, and then what a last drain finds.
fn check(options: DefragmenterOptions, before: &'static [Call], racing: &'static [Call], expected: &[&str]) {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let (results, options) = (seen.clone(), options.timeout(Duration::ZERO));
    let mut model = loom::model::Builder::new();
    model.max_branches = 10_000;
    model.preemption_bound = model.preemption_bound.or(Some(if racing.len() > 2 { 2 } else { 3 }));
    let run = move || {
        let (merger, alive) = (Arc::new(options.build().unwrap()), Arc::new(()));
        before.iter().for_each(|&call| drop(make(call, &merger, &alive)));
        let start = |&call| {
            let (merger, alive) = (merger.clone(), alive.clone());
            spawn(move || make(call, &merger, &alive))
        };
        let others: Vec<_> = racing[1..].iter().map(start).collect();
        let mut answers = vec![make(racing[0], &merger, &alive)];
        answers.extend(others.into_iter().map(|other| other.join().unwrap()));
        answers.push(make(Drain, &merger, &alive));
        assert_eq!(merger.held_bytes(), 0);
        drop(merger);
        assert_eq!(Arc::strong_count(&alive), 1, "each fragment is dropped once");
        results.lock().unwrap().insert(answers.join(" "));
    };
    model.check(move || spawn(run.clone()).join().unwrap());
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
        check(plain(), &[FIRST], racing, &["=xy [] []", "pending [x] [y]"]);
    }
    check(plain(), &[Push("a", 0, None, "x")], &[SECOND, Drain], &["=xy [] []", "pending [x] [y]"]);
}

#[test]
fn a_new_page_races_the_seal() {
    check(
        plain(),
        &[Push("a", 1, None, "x")],
        &[Push("a", 6, None, "y"), Evict],
        &["pending [xy] []", "pending [x] [y]"],
    );
}

#[test]
fn closers_race_each_other_and_the_completion() {
    check(plain(), &[FIRST, Push("b", 0, None, "z")], &[Evict, Evict], &["[x] [z] []", "[z] [x] []"]);
    check(
        plain(),
        &[FIRST],
        &[SECOND, Expire, Drain],
        &["=xy [] [] []", "pending [x] [] [y]", "pending [] [x] [y]", "pending [x] [y] []", "pending [y] [x] []"],
    );
}

#[test]
fn a_bucket_splits_while_a_set_leaves_it() {
    let racing = &[SECOND, Push("i", 0, None, "i")];
    check(plain().remember(0), &[FIRST, Push("e", 0, None, "e")], racing, &["=xy pending [e,i]"]);
}

#[test]
fn pushes_race_for_the_last_room() {
    for options in [plain().max_sets(1), plain().max_bytes(1)] {
        check(options, &[], &[FIRST, Push("b", 0, None, "z")], &["pending full [x]", "full pending [z]"]);
    }
}

#[test]
fn the_fragment_that_completes_a_set_is_taken_without_room() {
    let full = || plain().max_bytes(1);
    let expected = ["=xy full []", "=xy pending [z]"];
    check(full(), &[FIRST], &[SECOND, Push("b", 0, None, "z")], &expected);
    check(full(), &[FIRST], &[SECOND, Evict], &["=xy [] []", "pending [x] [y]", "full [x] []"]);
}

#[test]
fn a_twin_does_not_make_a_fragment_too_large() {
    let (first, second) = (&[Push("a", 0, Some(3), "x")], Push("a", 1, Some(3), "y"));
    let racing = Box::leak(Box::new([second, second]));
    let expected = ["pending retry [xy]", "retry pending [xy]", "pending full [xy]", "full pending [xy]"];
    check(plain().max_bytes(2), first, racing, &expected);
}

#[test]
fn a_duplicate_is_late_only_if_the_merge_succeeds() {
    let expected = ["=34 late []", "=34 retry []", "pending =34 []"];
    check(plain(), &[Edit(0, "3")], &[Edit(1, "4"), Edit(0, "3")], &expected);
    let expected = ["!3{ pending [3]", "!3{ retry []", "pending !3{ []"];
    check(plain(), &[Edit(0, "3")], &[Edit(1, "{"), Edit(0, "3")], &expected);
}

#[test]
fn pieces_race_each_other_and_an_eviction() {
    check(plain(), &[], &[Piece(0), Piece(1)], &["=bytes pending []", "pending =bytes []"]);
    check(plain(), &[Piece(0)], &[Piece(1), Piece(0)], &["=bytes late []", "=bytes retry []", "pending =bytes []"]);
    let expected = ["=bytes [] []", "pending [+piece] [+piece]", "pending [+piecepiece] []"];
    check(plain(), &[Piece(0)], &[Piece(1), Evict], &expected);
}

#[test]
fn a_checkpoint_has_a_set_as_open_or_as_merged() {
    let expected = ["=xy <0 merged, 1 held> []", "=xy <0 merged, 2 held> []", "=xy <1 merged, 0 held> []"];
    check(plain(), &[FIRST], &[SECOND, Checkpoint], &expected);
}
