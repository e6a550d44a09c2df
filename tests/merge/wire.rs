use fragmenta::{Content, Csv, ErrorKind, Fragment, Json, merge};
use proptest::prelude::*;

use crate::support::seeded;
use crate::travelled;

fn examples() -> Vec<Fragment> {
    let content =
        Content::from(r#"{"a": 1, "b": "secret", "c": 3}"#).with_identifier("j").with_attributes([("k", "é")]);
    let members = Json::new().path("$.*").unwrap().split(&content).unwrap();
    let [a, b, c] = [0, 1, 2].map(|index| members.get(index).unwrap());
    let row =
        Csv::new().escape(b'\\').split(&Content::from("x;y\r\n1;2\r\n").with_identifier("c")).unwrap().get(0).unwrap();
    vec![a, b.replace("\"***\""), c.skip(), row, Fragment::new(&b"\0\xFF"[..], "h", 300)]
}

/// Gives a changed message a length and a checksum that fit.
fn sealed(mut packed: Vec<u8>) -> Vec<u8> {
    let (total, end) = (packed.len() as u64, packed.len() - 4);
    packed[5..13].copy_from_slice(&total.to_le_bytes());
    let checksum = crc32fast::hash(&packed[..end]);
    packed[end..].copy_from_slice(&checksum.to_le_bytes());
    packed
}

#[test]
fn everything_travels() {
    for fragment in examples() {
        let arrived = travelled(&fragment);
        let seen = |own: &Fragment| (own.to_bytes(), own.attributes(), own.offset(), own.format(), own.is_skipped());
        assert_eq!(seen(&arrived), seen(&fragment));
        assert_eq!(arrived.pack().unwrap(), fragment.pack().unwrap());
    }
}

#[test]
fn what_was_edited_away_does_not_travel() {
    let secret = &examples()[1];
    for fragment in [secret.clone(), secret.skip()] {
        assert!(!String::from_utf8_lossy(&fragment.pack().unwrap()).contains("secret"));
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_an_error() {
    for packed in examples().iter().map(|fragment| fragment.pack().unwrap()) {
        for len in 0..packed.len() {
            assert!(Fragment::unpack(packed.slice(..len)).unwrap_err().message().contains("cut off"));
        }
        for bit in 0..packed.len() * 8 {
            let mut flipped = packed.to_vec();
            flipped[bit / 8] ^= 1 << (bit % 8);
            Fragment::unpack(flipped).unwrap_err();
        }
        Fragment::unpack([&packed[..], b"\0"].concat()).unwrap_err();
    }
}

#[test]
fn huge_lengths_and_later_versions_are_refused() {
    let mut packed = Fragment::new("", "", 0).pack().unwrap().to_vec();
    // The identifier's length, and the number of attributes.
    for at in [14, 16] {
        let huge = sealed([&packed[..at], &[0xFF; 8], &[0x7F], &packed[at + 1..]].concat());
        assert!(Fragment::unpack(huge).unwrap_err().message().contains("invalid field"));
    }
    packed[4] = 3;
    assert_eq!(Fragment::unpack(packed).unwrap_err().kind(), ErrorKind::Unsupported);
}

/// The sample is what users may have stored. It is never written again.
#[test]
fn version_1_still_opens() {
    let mut rest = &include_bytes!("packed-v1.bin")[..];
    let mut stored = Vec::new();
    while let Some(total) = rest.get(5..13) {
        let total = u64::from_le_bytes(total.try_into().unwrap()) as usize;
        stored.push(Fragment::unpack(rest.split_off(..total).unwrap()).unwrap());
    }
    assert_eq!(merge(&stored[..3]).unwrap().to_bytes(), r#"{"a": 1, "b": "***"}"#);
    assert_eq!((stored[1].attributes().get("k"), stored[1].attributes().get("json.key")), (Some("é"), Some("b")));
    assert_eq!(merge([stored[3].replace("\"x\";\\y\n3;4")]).unwrap().to_bytes(), "x;y\r\n3;4\r\n");
    let by_hand = &stored[4];
    assert_eq!((by_hand.identifier(), by_hand.index(), by_hand.count()), ("h", 300, None));
    assert_eq!(by_hand.body(), b"\0\xFF");
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_wrong_message_with_a_right_checksum_does_not_panic(which in 0..4_usize, changes in any::<[(usize, u8); 2]>()) {
        let mut set = examples();
        let mut packed = set[which].pack().unwrap().to_vec();
        for (at, byte) in changes {
            let at = 13 + at % (packed.len() - 13);
            packed[at] = byte % 128;
        }
        if let Ok(fragment) = Fragment::unpack(sealed(packed)) {
            prop_assert_eq!(fragment.to_bytes().len(), fragment.len());
            for changed in [fragment.skip(), fragment.replace("[1]"), fragment] {
                set[which] = changed;
                let _ = merge(if which < 3 { &set[..3] } else { &set[3..4] });
            }
        }
    }
}
