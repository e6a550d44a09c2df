//! The stored state of a defragmenter. `rules` also restarts from checkpoints, against its model.

use std::time::{Duration, Instant};

use fragmenta::{Content, Defragmenter, DefragmenterOptions, Fragment, Fragments, Json, Pushed, RejectReason};

use crate::piece;

/// Has the merged set `done`, the first of [`orders`] edited, and the first piece of [`large`]. It is never rewritten.
const VERSION_1: &[u8] = include_bytes!("checkpoint-v1.bin");

fn orders() -> Fragments {
    let content = Content::from(r#"{"shop": "north", "orders": [1, 2]}"#).with_identifier("orders");
    Json::new().path("$.orders").unwrap().split(&content).unwrap()
}

fn large() -> Vec<Fragment> {
    let messages = piece("0123456789".repeat(30), "large", 0, Some(1)).pack_within(256).unwrap();
    messages.into_iter().map(|message| Fragment::unpack(message).unwrap()).collect()
}

fn sample() -> Defragmenter {
    let merger = Defragmenter::new();
    let first = orders().get(0).unwrap().replace("10");
    assert_eq!(merger.push_many([piece("x", "done", 0, Some(1)), first, large().remove(0)]).len(), 1);
    merger
}

#[test]
fn version_1_and_the_current_one_resume() {
    for checkpoint in [sample().checkpoint().unwrap(), VERSION_1.into()] {
        let merger = Defragmenter::new();
        assert!(merger.resume(checkpoint).unwrap().is_empty());
        assert_eq!(merger.identifiers(), ["orders", "large"]);
        let answers = merger.push_many([piece("x", "done", 0, Some(1)), orders().get(1).unwrap(), large().remove(1)]);
        let [Pushed::Rejected(late), Pushed::Merged(orders), Pushed::Merged(large)] = &answers[..] else {
            panic!("{answers:?}")
        };
        assert_eq!(late.reason, RejectReason::Late);
        assert_eq!(orders.to_bytes(), r#"{"shop": "north", "orders": [10, 2]}"#);
        assert_eq!(large.to_bytes(), "0123456789".repeat(30));
    }
}

#[test]
fn every_truncation_and_flipped_bit_is_an_error_that_changes_nothing() {
    let merger = Defragmenter::new();
    assert!((0..VERSION_1.len()).all(|len| merger.resume(&VERSION_1[..len]).is_err()));
    assert!(merger.resume([VERSION_1, b"\0"].concat()).is_err());
    for bit in 0..VERSION_1.len() * 8 {
        let mut damaged = VERSION_1.to_vec();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(merger.resume(damaged).is_err(), "bit {bit}");
    }
    assert_eq!(merger.checkpoint().unwrap(), Defragmenter::new().checkpoint().unwrap());
}

#[test]
fn a_changed_checkpoint_with_a_fitting_checksum_does_not_panic() {
    let end = VERSION_1.len() - 4;
    let is_refused = |(at, byte): (usize, u8)| {
        let mut forged = VERSION_1[..end].to_vec();
        forged[at] = byte;
        forged.extend(crc32fast::hash(&forged).to_le_bytes());
        Defragmenter::new().resume(forged).is_err()
    };
    let changes = (13..end).flat_map(|at| [0, 1, 0x7F, 0xFF].map(|byte| (at, byte)));
    assert!(changes.filter(|&change| is_refused(change)).count() > end);
}

#[test]
fn sets_keep_their_age() {
    let pause = Duration::from_millis(20);
    let (before, hour) = (Defragmenter::new(), Duration::from_secs(3600));
    assert!(before.push_many([piece("x", "old", 0, None)]).is_empty());
    std::thread::sleep(pause);
    let checkpoint = before.checkpoint().unwrap();

    let after = DefragmenterOptions::new().timeout(hour).build().unwrap();
    assert!(after.expire(Instant::now() + hour).is_empty());
    after.resume(checkpoint).unwrap();
    assert!(after.expire(Instant::now()).is_empty());
    assert_eq!(after.expire(Instant::now() + hour - pause).len(), 1);
}

#[test]
fn a_checkpoint_is_taken_whole_even_past_the_limits() {
    let merger = DefragmenterOptions::new().max_sets(1).max_bytes(10).build().unwrap();
    assert!(merger.resume(VERSION_1).unwrap().is_empty());
    assert_eq!(merger.identifiers(), ["orders", "large"]);
    let Pushed::Rejected(rejected) = merger.push(piece("x", "new", 0, None)) else { panic!() };
    assert_eq!(rejected.reason, RejectReason::Full);
    assert_eq!((merger.drain().len(), merger.held_bytes()), (2, 0));
    assert!(matches!(merger.push(rejected.fragment), Pushed::Pending));
}

#[test]
fn a_set_that_a_checkpoint_completes_is_handed_over() {
    let merger = Defragmenter::new();
    assert!(merger.push_many(orders().get(1)).is_empty());
    assert!(matches!(merger.resume(VERSION_1).unwrap()[..], [Pushed::Merged(_)]));
}
