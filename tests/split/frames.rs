use fragmenta::{ErrorKind, Fragment, Frames, Prefix, merge};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Siblings, assert_one_answer, cuts, grouped, grouping, seeded};

const PREFIXES: &[Prefix] = {
    use Prefix::{U8, U16Be, U16Le, U32Be, U32Le, U64Be, U64Le, Varint};
    &[U8, U16Be, U16Le, U32Be, U32Le, U64Be, U64Le, Varint]
};

/// For lengths below 16,384.
fn length(prefix: Prefix, len: usize) -> Vec<u8> {
    match prefix {
        Prefix::U8 => vec![len as u8],
        Prefix::U16Be => (len as u16).to_be_bytes().into(),
        Prefix::U16Le => (len as u16).to_le_bytes().into(),
        Prefix::U32Be => (len as u32).to_be_bytes().into(),
        Prefix::U32Le => (len as u32).to_le_bytes().into(),
        Prefix::U64Be => (len as u64).to_be_bytes().into(),
        Prefix::U64Le => (len as u64).to_le_bytes().into(),
        _ if len < 128 => vec![len as u8],
        _ => vec![128 + (len % 128) as u8, (len / 128) as u8],
    }
}

fn framed(prefix: Prefix, payloads: &[Vec<u8>]) -> Vec<u8> {
    payloads.iter().flat_map(|payload| [length(prefix, payload.len()), payload.clone()].concat()).collect()
}

fn payloads() -> impl Strategy<Value = Vec<Vec<u8>>> {
    let payload = (any::<u8>(), prop_oneof![0..4usize, 120..256usize]).prop_map(|(byte, len)| vec![byte; len]);
    prop::collection::vec(payload, 0..20)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn frames_are_the_payloads_that_were_written(
        prefix in select(PREFIXES),
        payloads in payloads(),
        grouping in grouping(),
        cuts in cuts(),
    ) {
        let (input, mut items, mut at) = (framed(prefix, &payloads), Vec::new(), 0);
        for payload in &payloads {
            let start = at + length(prefix, payload.len()).len();
            items.push(if grouping.is_batched() { at } else { start }..start + payload.len());
            at = start + payload.len();
        }
        let expected = grouping.apply(&input, &[Siblings { items, ..Siblings::default() }]);
        assert_one_answer(&grouped!(Frames::new(prefix), grouping), &input, &cuts, &expected);
    }

    #[test]
    fn an_edit_gets_its_length_even_after_a_journey(prefix in select(PREFIXES), old in payloads(), new in payloads()) {
        prop_assume!(!old.is_empty());
        let frames = Frames::new(prefix).split(&framed(prefix, &old).into()).unwrap();
        let edit = |(at, frame): (usize, Fragment)| new.get(at).map_or(frame.skip(), |new| frame.replace(new.clone()));
        let arrived = frames.iter().enumerate().map(edit).map(|frame| Fragment::unpack(frame.pack().unwrap()).unwrap());
        prop_assert_eq!(merge(arrived).unwrap().to_bytes(), framed(prefix, &new[..new.len().min(old.len())]));
    }
}

#[test]
fn input_that_ends_inside_a_frame_is_an_error() {
    for &prefix in PREFIXES {
        let input = framed(prefix, &[vec![7; 200]]);
        for len in 1..input.len() {
            let error = Frames::new(prefix).split(&input[..len].to_vec().into()).unwrap_err();
            assert_eq!((error.kind(), error.offset()), (ErrorKind::Format, Some(len as u64)));
        }
    }
}

#[test]
fn a_huge_length_is_refused_before_its_payload() {
    let varint = |last: u8| [vec![0xFF; 9], vec![last]].concat();
    let cases = [
        (Prefix::U32Le, vec![0xFF; 4], ErrorKind::Limit),
        (Prefix::U64Be, vec![0xFF; 8], ErrorKind::Limit),
        (Prefix::Varint, varint(1), ErrorKind::Limit),
        (Prefix::Varint, varint(2), ErrorKind::Format),
        (Prefix::Varint, vec![0x80; 10], ErrorKind::Format),
    ];
    for (prefix, input, kind) in cases {
        assert_eq!(Frames::new(prefix).feeder().unwrap().feed(&input).next().unwrap().unwrap_err().kind(), kind);
        let unlimited = Frames::new(prefix).max_item(u64::MAX);
        assert_eq!(unlimited.split(&input.into()).unwrap_err().kind(), ErrorKind::Format);
    }
}

#[test]
fn an_edit_that_does_not_fit_is_an_error() {
    let edited = |splitter: Frames, edit: Vec<u8>| {
        let frames = splitter.split(&"\x01a\x01b\x01c".into()).unwrap();
        merge(frames.iter().map(|frame| frame.replace(edit.clone()))).map(|merged| merged.len())
    };
    assert_eq!(edited(Frames::new(Prefix::U8), vec![0; 255]).unwrap(), 3 * 256);
    assert!(edited(Frames::new(Prefix::U8), vec![0; 256]).unwrap_err().message().contains("at most 255"));
    assert_eq!(edited(Frames::new(Prefix::U8).batch(2), b"\x02hi\x00".into()).unwrap(), 8);
    assert_eq!(edited(Frames::new(Prefix::U8).batch(2), b"\x02hi\x01".into()).unwrap_err().kind(), ErrorKind::Merge);
}

#[test]
fn map_gives_each_frame_its_new_length() {
    let payloads: Vec<_> = (0..2000).map(|n| vec![n as u8; n % 100]).collect();
    let doubled: Vec<_> = payloads.iter().map(|payload| payload.repeat(2)).collect();
    for &prefix in PREFIXES {
        let (source, mut mapped) = (fragmenta::Content::from(framed(prefix, &payloads)), Vec::new());
        Frames::new(prefix).map(source, &mut mapped, |frame| Ok(frame.body().repeat(2))).unwrap();
        assert!(mapped == framed(prefix, &doubled));
    }
}
