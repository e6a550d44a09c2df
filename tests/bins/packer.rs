use std::time::{Duration, Instant};

use fragmenta::{BinPackerOptions, Ending, ErrorKind, Fragment, Framing, Oversize, Released};
use proptest::prelude::*;

use crate::support::seeded;

fn fragment(body: &str) -> Fragment {
    Fragment::new(body.to_owned(), "s", 0).with_attributes([("body", body)])
}

fn summary(released: Vec<Released>) -> Vec<String> {
    let one = |bin: fragmenta::Merged| {
        format!("{} {}", str::from_utf8(&bin.to_bytes()).unwrap(), bin.attributes().get("merge.reason").unwrap())
    };
    released.into_iter().map(|bin| one(bin.unwrap())).collect()
}

#[test]
fn the_cap_counts_the_framing() {
    let framing = Framing::new().header("[").demarcator(",").footer("]");
    let mut packer = BinPackerOptions::new().framing(framing).max_size(7).build().unwrap();
    let released = ["11", "222", "33"].into_iter().flat_map(|body| packer.push(fragment(body))).collect();
    assert_eq!(summary(released), ["[11,33] MAX_BYTES_THRESHOLD_REACHED"]);
    assert_eq!(summary(packer.drain()), ["[222] DRAINED"]);
}

#[test]
fn a_bin_below_its_minimums_waits_for_its_age() {
    let (start, second) = (Instant::now(), Duration::from_secs(1));
    let mut packer = BinPackerOptions::new().min_size(2).max_age(2 * second).build().unwrap();
    assert!(packer.push_at(fragment("a"), start).is_empty() && packer.poll(start + second).is_empty());
    let bin = packer.poll(start + 2 * second).remove(0).unwrap().attributes();
    assert_eq!((bin.get("merge.reason"), bin.get("merge.bin.age")), (Some("TIMEOUT"), Some("2000")));
}

#[test]
fn an_ending_closes_every_bin_of_its_group_and_comes_last() {
    let mut packer = BinPackerOptions::new().max_size(5).end_on("body", ".", Ending::Last).build().unwrap();
    let released = ["aaa", "bbb", "."].into_iter().flat_map(|body| packer.push(fragment(body))).collect();
    assert_eq!(summary(released), ["aaa BIN_TERMINATION_SIGNAL", "bbb. BIN_TERMINATION_SIGNAL"]);
}

#[test]
fn bad_options_are_refused() {
    let options = BinPackerOptions::new;
    let framed = options().framing(Framing::new().header("123")).max_size(2);
    for bad in [
        options().max_bins(0),
        options().max_entries(0),
        options().min_entries(1001),
        options().min_size(3).max_size(2),
        framed,
    ] {
        assert_eq!(bad.build().unwrap_err().kind(), ErrorKind::InvalidOption);
    }
}

#[cfg(feature = "archive")]
#[test]
fn what_a_container_cannot_hold_comes_back_alone() {
    use fragmenta::archive::{ArchiveFormat, ArchiveWriter};
    let mut packer = BinPackerOptions::new().container(ArchiveWriter::new(ArchiveFormat::Tar)).build().unwrap();
    assert!(packer.push(fragment("good")).is_empty());
    let refused = packer.push(fragment("bad").with_attributes([("filename", "a\0b")])).remove(0).unwrap_err();
    assert_eq!(refused.fragments.iter().map(Fragment::body).collect::<Vec<_>>(), [b"bad"]);
    assert_eq!(packer.drain().remove(0).unwrap().count(), 1);
}

/// A framing, or a container with sizes to match.
fn merging(options: BinPackerOptions, kind: usize) -> (BinPackerOptions, u64) {
    #[cfg(feature = "archive")]
    if let Some(format) = ["tar", "zip", "flowfile"].get(kind) {
        let writer = fragmenta::archive::ArchiveWriter::new(fragmenta::archive::ArchiveFormat::named(format).unwrap());
        return (options.container(writer), [150, 20, 10][kind]);
    }
    (options.framing(Framing::new().header("<").demarcator("||".repeat(kind % 2)).footer(">")), 1)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_fragment_comes_back_exactly_once(
        (min_entries, more_entries, min_size, max_size, max_bins) in (1..4_u64, 0..5_u64, 0..10_u64, 10..40_u64, 1..5_u64),
        (kind, hands_back) in (0..6_usize, any::<bool>()),
        ending in prop::sample::select(&[Ending::Last, Ending::First, Ending::Alone][..]),
        calls in prop::collection::vec((0..20_usize, 0..4_u8, 0..10_u8), 0..60),
    ) {
        let (options, scale) = merging(BinPackerOptions::new(), kind);
        let (max_entries, max_size) = (min_entries + more_entries, max_size * scale);
        let options = options.min_entries(min_entries).max_entries(max_entries).min_size(min_size).max_size(max_size);
        let options = options.correlation("group").max_bins(max_bins).max_age(Duration::from_secs(5));
        let options = options.oversize(if hands_back { Oversize::Error } else { Oversize::Allow });
        let mut packer = options.end_on("call", "0", ending).build().unwrap();
        let (start, mut released) = (Instant::now(), Vec::new());
        for (index, &(len, group, call)) in calls.iter().enumerate() {
            let now = start + Duration::from_secs(index as u64);
            let attributes = [("call", call), ("group", group)].map(|(name, value)| (name, value.to_string()));
            let fragment = Fragment::new(vec![b'x'; len], "s", index as u64).with_attributes(attributes);
            released.extend(packer.push_at(fragment, now));
            released.extend(if call == 1 { packer.poll(now) } else { Vec::new() });
            prop_assert!(packer.len() as u64 <= max_bins);
        }
        released.extend(packer.drain());
        prop_assert!(packer.is_empty());

        let mut seen = Vec::new();
        for bin in released {
            let members = match bin {
                Ok(merged) => {
                    prop_assert!(merged.len() as u64 <= max_size || (merged.count() == 1 && !hands_back));
                    prop_assert!(merged.count() as u64 <= max_entries && merged.attributes().get("group").is_some());
                    merged.fragments().collect()
                }
                Err(unmerged) => {
                    prop_assert!(hands_back && unmerged.error.kind() == ErrorKind::Limit);
                    unmerged.fragments
                }
            };
            prop_assert!(!members.is_empty() && members.is_sorted_by_key(Fragment::index));
            seen.extend(members.iter().map(Fragment::index));
        }
        seen.sort_unstable();
        prop_assert!(seen.into_iter().eq(0..calls.len() as u64));
    }
}
