//! Segments written straight to a file.

#![expect(clippy::single_range_in_vec_init, reason = "these are lists of ranges")]

use std::fs;

use fragmenta::{Content, Fragment, Lines, OutputOptions, Placed, Reassembler, Segments};
use proptest::prelude::*;

use crate::piece;
use crate::support::{Trickle, seeded};

fn push(file: &Reassembler, fragment: &Fragment) -> &'static str {
    match file.push(fragment).unwrap() {
        Placed::Pending => "pending",
        Placed::Retry => "retry",
        Placed::Complete => "complete",
        Placed::Rejected(rejected) => rejected.reason.name(),
    }
}

fn segments(text: &'static str, size: u64) -> Vec<Fragment> {
    Segments::new(size).split(&Content::from(text).with_identifier("set")).unwrap().into_iter().collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_order_with_retries_gives_the_file(
        input in proptest::collection::vec(any::<u8>(), 0..60),
        size in 1..20u64,
        picks in proptest::collection::vec(any::<prop::sample::Index>(), 0..40),
        by_hand: bool,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("whole");
        let mut file = Reassembler::create(&path).unwrap();
        let mut fragments: Vec<_> = Segments::new(size).stream(Trickle::source(&input, &[7])).unwrap().flatten().collect();
        if by_hand {
            file = file.segment_size(size).unwrap();
            fragments = fragments.iter().map(|one| piece(one.to_bytes(), "set", one.index(), one.count())).collect();
        }
        let mut lacking: std::collections::BTreeSet<_> = (0..fragments.len() as u64).collect();
        for fragment in picks.iter().map(|pick| pick.get(&fragments)).chain(&fragments) {
            let expected = match (lacking.remove(&fragment.index()), lacking.is_empty()) {
                (true, false) => "pending",
                (true, true) => "complete",
                (false, false) => "retry",
                (false, true) => "late",
            };
            prop_assert_eq!(push(&file, fragment), expected);
            prop_assert!(file.missing().into_iter().flatten().take_while(|&at| at < fragments.len() as u64).eq(lacking.clone()));
            prop_assert_eq!((path.exists(), file.is_complete()), (lacking.is_empty(), lacking.is_empty()));
        }
        prop_assert_eq!(fs::read(&path).unwrap(), input);
        prop_assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    /// Whatever is thrown at it, a file that gets its name is the accepted segments end to end.
    #[test]
    fn nonsense_never_gives_a_wrong_file(
        throws in proptest::collection::vec((0..4u64, 0..4usize, proptest::option::of(0..5u64), 1..3u8), 0..60),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("whole");
        let file = Reassembler::create(&path).unwrap().segment_size(2).unwrap();
        let mut accepted = std::collections::BTreeMap::new();
        for (index, len, count, byte) in throws {
            if ["pending", "retry", "complete"].contains(&push(&file, &piece(vec![byte; len], "set", index, count))) {
                prop_assert_eq!(&*accepted.entry(index).or_insert(vec![byte; len]), &vec![byte; len]);
            }
        }
        prop_assert_eq!(fs::read(&path).ok(), file.is_complete().then(|| accepted.into_values().flatten().collect()));
    }
}

#[test]
fn what_does_not_belong_is_handed_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("whole");
    let (file, good) = (Reassembler::create(&path).unwrap(), segments("0123456789", 4));
    assert_eq!(file.missing(), [0..u64::MAX]);
    assert_eq!(push(&file, &piece("0123", "set", 0, Some(3))), "misfit");
    assert_eq!(push(&file, &good[2]), "pending");
    let refused = [
        (segments("01234567xy", 4).remove(2), "conflict"),
        (segments("012345678", 4).remove(2), "conflict"),
        (segments("0123456789abc", 4).remove(0), "count_mismatch"),
        (segments("0123456789abc", 5).remove(1), "misfit"),
        (Segments::new(4).split(&"0123456789".into()).unwrap().get(0).unwrap(), "misfit"),
        (Lines::new().split(&Content::from("012\n456\n89").with_identifier("set")).unwrap().get(0).unwrap(), "misfit"),
        (good[0].replace("01"), "misfit"),
        (good[0].skip(), "misfit"),
        (piece("0123", "set", 3, None), "out_of_range"),
    ];
    for (fragment, reason) in refused {
        assert_eq!(push(&file, &fragment), reason, "{fragment:?}");
    }
    assert_eq!(file.missing(), [0..2]);
    assert_eq!([push(&file, &good[0].replace("abcd")), push(&file, &good[1])], ["pending", "complete"]);
    assert_eq!(fs::read(path).unwrap(), b"abcd456789");
}

#[test]
fn an_unfinished_file_leaves_nothing_and_replaces_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("whole");
    fs::write(&path, "old").unwrap();
    assert!(Reassembler::create(&path).is_err());
    assert!(Reassembler::create(folder.path()).is_err());
    let file = Reassembler::create_with(&path, OutputOptions::new().replace(true)).unwrap().segment_size(2).unwrap();
    assert_eq!(push(&file, &piece("ab", "set", u64::MAX / 2, None)), "misfit");
    assert_eq!(push(&file, &piece("ab", "set", 1, None)), "pending");
    drop(file);
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"old".into(), 1));
}

#[test]
fn an_edited_segment_may_have_travelled() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("whole");
    let (file, good) = (Reassembler::create(&path).unwrap(), segments("012\n456789", 4));
    let sent = |index: usize, text: &'static str| Fragment::unpack(good[index].replace(text).pack().unwrap()).unwrap();
    let answers =
        [(1, "e"), (1, "efgh"), (0, "abcde"), (0, "abcd"), (2, "ij")].map(|(at, text)| push(&file, &sent(at, text)));
    assert_eq!(answers, ["misfit", "pending", "misfit", "pending", "complete"]);
    assert_eq!(fs::read(path).unwrap(), b"abcdefghij");
}
