//! Stops one thread before each step of a call in turn, and shows that another finishes its work meanwhile.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::*;

struct Stop {
    steps_left: usize,
    stopped: Sender<()>,
    resume: Receiver<()>,
}

thread_local! {
    static STOP: RefCell<Option<Stop>> = const { RefCell::new(None) };
}

/// Runs before every atomic access.
pub(super) fn step() {
    let is_due = |stop: &mut Stop| stop.steps_left.checked_sub(1).map(|left| stop.steps_left = left).is_none();
    if let Some(stop) = STOP.with_borrow_mut(|stop| stop.take_if(is_due)) {
        stop.stopped.send(()).unwrap();
        stop.resume.recv_timeout(Duration::from_secs(60)).expect("the other thread is held up");
    }
}

/// Its body is its own name, less the count.
fn piece(set: &str, index: u64, count: Option<u64>) -> Fragment {
    let fragment = Fragment::new(format!("{set}{index}"), set, index);
    match count {
        Some(count) => fragment.with_count(count),
        None => fragment,
    }
}

fn name(fragment: &Fragment) -> String {
    fragment.text().unwrap().into()
}

/// The names of all that came back, where a retry gives back itself.
fn push(merger: &Defragmenter, fragment: Fragment) -> Vec<String> {
    match merger.push(fragment.clone()) {
        Pushed::Pending => Vec::new(),
        Pushed::Retry => vec![name(&fragment)],
        Pushed::Rejected(rejected) => vec![name(&rejected.fragment)],
        Pushed::Failed(unmerged) => panic!("{unmerged:?}"),
        Pushed::Merged(merged) => {
            assert!(merged.fragments().map(|held| held.index()).eq(0..merged.count() as u64));
            let mut back: Vec<_> = merged.fragments().chain(merged.strays().to_vec()).collect();
            // A retry may be the push that finds its set complete.
            if back.iter().all(|held| held.as_word() != fragment.as_word()) {
                back.push(fragment);
            }
            back.iter().map(name).collect()
        }
    }
}

fn names(partials: impl IntoIterator<Item = Partial>) -> Vec<String> {
    let whole = |partial: Partial| {
        assert!(!partial.missing.is_empty());
        partial.fragments.into_iter().chain(partial.strays)
    };
    partials.into_iter().flat_map(whole).map(|held| name(&held)).collect()
}

/// What the running thread does to the set `a`, which the stopped one is in. It notes what it gives.
type Rival = fn(&Defragmenter, &mut Vec<String>) -> Vec<String>;

const RIVALS: [Rival; 5] = [
    |_, _| Vec::new(),
    |merger, given| {
        let all = (0..5).map(|index| piece("a", index, Some(5))).inspect(|fragment| given.push(name(fragment)));
        let back = all.flat_map(|fragment| push(merger, fragment)).collect();
        // The stopped thread may have told another count, and otherwise cannot keep the set open.
        assert!(merger.missing("a").is_none_or(|missing| missing.iter().all(|range| range.end <= 2)));
        back
    },
    |merger, _| names(merger.evict()),
    |merger, _| {
        Defragmenter::new().resume(merger.checkpoint().unwrap()).unwrap();
        Vec::new()
    },
    |merger, _| names(merger.expire(Instant::now())),
];

/// Stops `call` before each of its steps, against each rival, and gives the number of steps that it has.
fn stop_everywhere(
    held: &[Fragment],
    pushed: &[Fragment],
    call: impl Fn(&Defragmenter) -> Vec<String> + Sync,
) -> usize {
    let run = |steps: usize, rival: Rival| {
        let options = DefragmenterOptions::new().timeout(Duration::ZERO).max_sets(20).max_bytes(500).remember(2);
        let merger = options.build().unwrap();
        let mut given: Vec<_> = held.iter().chain(pushed).map(name).collect();
        let mut back: Vec<_> = held.iter().flat_map(|fragment| push(&merger, fragment.clone())).collect();
        let ((stopped, has_stopped), (wake, resume)) = (channel(), channel());
        let was_stopped = std::thread::scope(|scope| {
            let sleeper = scope.spawn(|| {
                STOP.set(Some(Stop { steps_left: steps, stopped, resume }));
                let back = call(&merger);
                STOP.set(None);
                back
            });
            let was_stopped = has_stopped.recv().is_ok();
            back.extend(rival(&merger, &mut given));
            // These share buckets with `a`, split them, and turn the ring of closed sets over.
            let others = ["i", "k", "m", "o", "q", "y"];
            for index in 0..4 {
                let done: BTreeSet<_> =
                    others.iter().flat_map(|set| push(&merger, piece(set, index, Some(4)))).collect();
                assert_eq!(done.len(), if index == 3 { 24 } else { 0 }, "stopped at step {steps}");
            }
            _ = wake.send(());
            back.extend(sleeper.join().unwrap());
            was_stopped
        });
        back.extend(names(merger.drain()));
        given.sort();
        back.sort();
        assert_eq!(given, back, "stopped at step {steps}");
        assert_eq!(merger.held_bytes(), 0, "stopped at step {steps}");
        was_stopped
    };
    (0..).find(|&steps| RIVALS.map(|rival| run(steps, rival)) == [false; 5]).unwrap()
}

#[test]
fn a_push_that_stops_at_any_step_holds_up_no_other() {
    let uncounted = |indexes: &[u64]| indexes.iter().map(|&index| piece("a", index, None)).collect::<Vec<_>>();
    let closed = || ["c", "e", "g"].map(|set| piece(set, 0, Some(1))).to_vec();
    let cases = [
        ("opens a set", Vec::new(), piece("a", 0, Some(5))),
        ("splits a bucket", vec![piece("c", 0, None), piece("e", 0, None)], piece("a", 3, None)),
        ("adds a page", uncounted(&[0]), piece("a", 4, None)),
        ("completes a set and forgets another", [closed(), uncounted(&[0, 1, 2, 3])].concat(), piece("a", 4, Some(5))),
        ("makes a stray", uncounted(&[0, 9]), piece("a", 1, Some(2))),
        ("is a retry", uncounted(&[0, 3]), piece("a", 3, None)),
        ("is a retry with the count", uncounted(&[0, 1]), piece("a", 1, Some(2))),
        ("is a conflict", uncounted(&[0, 3]), Fragment::new("other", "a", 3)),
    ];
    for (what, held, fragment) in cases {
        let steps = stop_everywhere(&held, std::slice::from_ref(&fragment), |merger| push(merger, fragment.clone()));
        assert!(steps > 5, "a push that {what} has only {steps} steps");
    }
}

#[test]
fn an_eviction_that_stops_at_any_step_holds_up_no_push() {
    let held = [piece("a", 0, None), piece("a", 3, None)];
    assert!(stop_everywhere(&held, &[], |merger| names(merger.evict())) > 20);
}

#[test]
fn garbage_is_not_shared_with_other_users_of_crossbeam() {
    let garbage = std::sync::Arc::new(());
    let ours = sync::pin();
    assert_ne!(ours.collector(), Some(crossbeam_epoch::default_collector()));

    // While this thread is pinned, it would hold back the garbage of any collector that it shared.
    let theirs = garbage.clone();
    crossbeam_epoch::pin().defer(move || drop(theirs));
    (0..100).for_each(|_| crossbeam_epoch::pin().flush());
    assert_eq!(std::sync::Arc::strong_count(&garbage), 1);
}

#[test]
fn a_checkpoint_that_stops_at_any_step_holds_up_no_push() {
    let checkpoint = |merger: &Defragmenter| merger.checkpoint().map(|_| Vec::new()).unwrap();
    assert!(stop_everywhere(&[piece("a", 0, None), piece("a", 3, None)], &[], checkpoint) > 10);
}
