//! Fragments that travel as several messages.

use fragmenta::{Bytes, Defragmenter, DefragmenterOptions, ErrorKind, Fragment, Json, Pushed, RejectReason, merge};
use proptest::prelude::*;

use crate::piece;
use crate::support::seeded;

fn unpacked(fragment: &Fragment, limit: usize) -> Vec<Fragment> {
    let messages = fragment.pack_within(limit).unwrap();
    assert!(messages.iter().all(|message| message.len() <= limit));
    messages.into_iter().map(|message| Fragment::unpack(message).unwrap()).collect()
}

fn reasons(answers: &[Pushed]) -> Vec<Option<RejectReason>> {
    answers
        .iter()
        .map(|answer| if let Pushed::Rejected(rejected) = answer { Some(rejected.reason) } else { None })
        .collect()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_document_arrives_whole_under_any_limit_and_in_any_order(
        gap in 0..3000usize,
        items in proptest::collection::vec(0..1500usize, 1..6),
        limit in 130..2000usize,
        order in proptest::collection::vec(any::<u32>(), 64),
        restart_at in 0..40usize,
    ) {
        let items: Vec<_> = items.into_iter().map(|len| format!("{:?}", "i".repeat(len))).collect();
        let document = format!(r#"{{"before": "{0}", "items": [{1}], "after": "{0}"}}"#, "g".repeat(gap), items.join(", "));
        let split = Json::new().path("$.items").unwrap().restorable(true).split(&document.clone().into()).unwrap();
        let sent: Vec<_> = split.iter().flat_map(|fragment| unpacked(&fragment, limit)).collect();
        prop_assert!(sent.iter().all(|arrived| arrived.identifier() == sent[0].identifier()));

        // Every third message comes twice.
        let mut arrivals: Vec<_> = sent.iter().chain(sent.iter().step_by(3)).cloned().enumerate().collect();
        arrivals.sort_by_key(|(at, _)| order[at % 64].wrapping_mul(*at as u32 + 1));
        let (mut merger, mut merged) = (Defragmenter::new(), Vec::new());
        for (at, (_, arrived)) in arrivals.into_iter().enumerate() {
            if at == restart_at {
                let checkpoint = merger.checkpoint().unwrap();
                merger = Defragmenter::new();
                prop_assert!(merger.resume(checkpoint).unwrap().is_empty());
            }
            match merger.push(arrived) {
                Pushed::Merged(set) => merged.push((set.to_bytes(), set.count(), set.strays().len())),
                Pushed::Pending | Pushed::Retry => prop_assert!(merged.is_empty()),
                other => prop_assert_eq!(reasons(&[other]), [Some(RejectReason::Late)]),
            }
        }
        prop_assert_eq!(merged, [(Bytes::from(document), items.len(), 0)]);
    }
}

#[test]
fn a_fragment_that_fits_is_packed_as_usual() {
    let fragment = piece(vec![1; 500], "a", 0, None);
    let packed = fragment.pack().unwrap();
    assert_eq!(fragment.pack_within(packed.len()).unwrap(), std::slice::from_ref(&packed));
    assert_eq!(fragment.pack_within(packed.len() - 1).unwrap().len(), 2);
}

#[test]
fn a_limit_that_is_too_small_says_what_would_do() {
    let fragment = piece(vec![1; 500], "a", 0, Some(1));
    let error = fragment.pack_within(0).unwrap_err();
    let least: usize = error.message().split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert_eq!(fragment.pack_within(least - 1).unwrap_err().kind(), ErrorKind::InvalidOption);
    let [Pushed::Merged(merged)] = &Defragmenter::new().push_many(unpacked(&fragment, least))[..] else { panic!() };
    assert_eq!(merged.to_bytes(), fragment.body());
}

#[test]
fn an_evicted_set_hands_back_its_pieces_and_can_be_sent_again() {
    let [first, second] = [0, 1].map(|index| unpacked(&piece(vec![index as u8; 500], "a", index, Some(2)), 300));
    let merger = Defragmenter::new();
    assert!(merger.push_many(first.iter().chain(&second[1..]).cloned()).is_empty());
    assert_eq!(merger.missing("a").unwrap(), std::slice::from_ref(&(1..2)));
    let partial = merger.evict().unwrap();
    assert_eq!((partial.identifier.as_str(), partial.fragments[0].body()), ("a", &[0; 500][..]));
    assert!(partial.strays.iter().map(Fragment::body).eq(second[1..].iter().map(Fragment::body)));
    let again = partial.fragments.into_iter().chain(partial.strays).chain([second[0].clone()]);
    assert!(matches!(merger.push_many(again)[..], [Pushed::Merged(_)]));
}

#[test]
fn pieces_obey_the_limits_but_the_last_of_a_set_is_always_taken() {
    let pieces = unpacked(&piece(vec![7; 600], "a", 0, Some(1)), 300);
    let (last, others) = pieces.split_last().unwrap();
    let room = others.iter().map(|piece| piece.len() as u64).sum();
    let merger = DefragmenterOptions::new().max_bytes(room).max_sets(1).build().unwrap();
    assert!(merger.push_many(others.to_vec()).is_empty());
    assert_eq!(merger.held_bytes(), room);
    assert_eq!(reasons(&merger.push_many([piece("", "b", 0, None)])), [Some(RejectReason::Full)]);
    assert!(matches!(merger.push(last.clone()), Pushed::Merged(_)));
    assert_eq!(merger.held_bytes(), 0);

    let small = DefragmenterOptions::new().max_bytes(room - 1).build().unwrap();
    assert_eq!(reasons(&small.push_many(others.to_vec())), [Some(RejectReason::TooLarge)]);
}

#[test]
fn a_fragment_is_a_retry_however_it_was_cut() {
    let [same, other] = [7, 8].map(|byte| piece(vec![byte; 600], "a", 0, Some(2)));
    for held in [200, 1000] {
        let merger = Defragmenter::new();
        assert!(merger.push_many(unpacked(&same, held)).is_empty());
        for limit in [200, 300, 1000] {
            assert!(unpacked(&same, limit).into_iter().all(|again| matches!(merger.push(again), Pushed::Retry)));
            let others = unpacked(&other, limit);
            assert_eq!(reasons(&merger.push_many(others.clone())), vec![Some(RejectReason::Conflict); others.len()]);
        }
    }
}

#[test]
fn a_piece_never_passes_for_its_fragment() {
    let pieces = unpacked(&piece(vec![7; 600], "a", 0, Some(1)), 300);
    assert!(merge([pieces[0].clone()]).unwrap_err().message().contains("only a piece"));
    assert!(fragmenta::MergeOptions::new().join(pieces.clone()).unwrap_err().message().contains("only a piece"));
    assert!(matches!(Defragmenter::new().push(pieces[0].replace("edited")), Pushed::Failed(_)));

    // One piece is changed on the way, and given a checksum that fits.
    let mut forged = pieces[1].pack().unwrap().to_vec();
    let end = forged.len() - 4;
    forged[end - 1] ^= 1;
    let checksum = crc32fast::hash(&forged[..end]);
    forged[end..].copy_from_slice(&checksum.to_le_bytes());
    let mut arrived = pieces.clone();
    arrived[1] = Fragment::unpack(forged).unwrap();
    let merger = Defragmenter::new();
    let [Pushed::Failed(unmerged)] = &merger.push_many(arrived)[..] else { panic!() };
    assert_eq!((unmerged.fragments.len(), unmerged.strays.len()), (0, pieces.len()));
    assert!(matches!(merger.push_many(pieces)[..], [Pushed::Merged(_)]));
}
