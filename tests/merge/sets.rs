use std::io::IoSlice;

use bytes::Buf;
use fragmenta::{
    AttributeStrategy, Attributes, Content, Delimiter, Fragment, Framing, Json, Keep, Lines, MergeOptions, Segments,
    merge,
};
use proptest::prelude::*;

use crate::support::{Trickle, seeded};
use crate::{assert_refused, assert_reversible, merge_changed, travelled, utf16};

fn made(index: u64) -> Fragment {
    Fragment::new(index.to_string(), "set", index)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn splits_restore_in_any_order(text in "\u{FEFF}?([ab,\r\n\u{FEFF}]|, ){0,40}", way in 0..7_usize, batch in 1..4_u64, order in any::<u64>()) {
        let content = Content::from(text.clone());
        let parts = match way {
            0 => Segments::new(batch).split(&content),
            1 => Delimiter::new(", ").batch(batch).split(&content),
            2 => Delimiter::new(",").skip_empty(true).split(&content),
            3 => Delimiter::new(",").keep(Keep::Leading).split(&content),
            4 => Lines::new().batch(batch).split(&content),
            5 => Lines::new().trim(true).batch(batch).split(&content),
            _ => Lines::new().header_prefix("a").batch(batch).split(&content),
        }.unwrap();
        assert_reversible(&parts, text.as_bytes());
        let mut shuffled: Vec<_> =
            parts.iter().map(|part| if order >> (part.index() % 64) & 1 == 0 { part } else { travelled(&part) }).collect();
        shuffled.sort_by_key(|part| (part.index() + 1).wrapping_mul(order | 1));
        if !shuffled.is_empty() {
            prop_assert_eq!(merge(shuffled).unwrap().to_bytes(), text);
        }
    }

    #[test]
    fn the_cursor_reads_the_content(steps in proptest::collection::vec(0..5_usize, 0..12)) {
        let mut merged = merge(["ab", "", "c", "defg"].into_iter().zip(0..).map(|(text, index)| {
            Fragment::new(text, "set", index).with_count(4)
        })).unwrap();
        let mut rest = &b"abcdefg"[..];
        for step in steps {
            let mut chunks = [IoSlice::new(b""); 8];
            let filled = merged.chunks_vectored(&mut chunks);
            prop_assert_eq!(chunks[..filled].iter().flat_map(|chunk| chunk.to_vec()).collect::<Vec<_>>(), rest);
            let step = step.min(rest.len());
            prop_assert_eq!(merged.copy_to_bytes(step), rest.copy_to_bytes(step));
            prop_assert_eq!(merged.remaining(), rest.len());
        }
    }
}

#[test]
fn an_untouched_split_is_one_slice_of_its_source() {
    let content = Content::from("[1, 2, 3]");
    let parts = Json::new().split(&content).unwrap();
    for merged in [merge(&parts).unwrap(), merge(parts.iter().rev()).unwrap()] {
        assert_eq!(merged.slices().len(), 1);
        assert_eq!(merged.to_bytes().as_ptr_range(), content.as_ptr_range());
    }
}

#[test]
fn a_split_with_no_fragments_restores() {
    let parts = Json::new().split(&Content::from(" [ ] ").with_attributes([("filename", "a.json")])).unwrap();
    let merged = merge(&parts).unwrap();
    assert_eq!(merged.to_bytes(), " [ ] ");
    assert_eq!(merged.attributes().get("filename"), Some("a.json"));
    assert_refused(merge(parts.iter()), "no fragments");
}

#[test]
fn only_a_restorable_stream_restores() {
    let stream = |restorable| {
        let stream = Json::new().restorable(restorable).stream(Trickle::source(b"[1, 2, 3]\n", &[2])).unwrap();
        stream.map(Result::unwrap)
    };
    assert_eq!(merge(stream(true)).unwrap().to_bytes(), "[1, 2, 3]\n");
    assert_refused(merge(stream(false)), "no fragment has the count");
    assert_refused(merge(stream(false).map(|part| part.with_count(3))), "fragment 0 came without its gaps");
}

#[test]
fn anything_but_one_complete_set_is_refused() {
    assert_refused(merge([made(0), made(1), made(7).with_count(3)]), "fragment 7 is outside its set of 3");
    assert_refused(merge([made(1), made(5).with_count(9)]), "7 of 9 fragments are missing: 0, 2-4, 6-8");
    assert_refused(merge([made(0).with_count(u64::MAX)]), "missing: 1-18446744073709551614");
    assert_refused(merge([made(0), made(0), made(1).with_count(3)]), "fragment 0 is there twice");
    assert_refused(merge([made(0).with_count(2), made(1).with_count(3)]), "fragment 1 has the count 3");
    assert_refused(merge([made(0).with_count(2), Fragment::new("", "other", 1)]), "different sets");
    assert_refused(merge(Json::new().split(&"[1,2,3]".into()).unwrap().slice(..2)), "1 of 3 fragments is missing: 2");
}

#[test]
fn fragments_without_their_gaps_are_not_concatenated() {
    let parts = Json::new().split(&"[1,2]".into()).unwrap();
    let rebuilt = |part: Fragment| Fragment::from_attributes(part.to_bytes(), part.attributes(), 0).unwrap();
    assert_refused(merge(parts.iter().map(rebuilt)), "fragment 0 came without its gaps");
    let by_hand = Fragment::new("2", parts.get(0).unwrap().identifier(), 1);
    assert_refused(merge([parts.get(0).unwrap(), by_hand]), "fragment 1 came without its gaps");
    let framed = MergeOptions::new().framing(Framing::new().demarcator("+"));
    assert_eq!(framed.merge(parts.iter().map(rebuilt)).unwrap().to_bytes(), "1+2");
}

#[test]
fn framing_joins_whole_fragments() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("header"), "<").unwrap();
    let framing = Framing::new().header_file(folder.path().join("header")).unwrap().demarcator("|").footer(">");
    let options = MergeOptions::new().framing(framing);
    let parts = Json::new().batch(2).split(&"[1,2, 3,4, 5]".into()).unwrap();
    assert_eq!(options.merge(&parts).unwrap().to_bytes(), "<[1,2]|[3,4]|[5]>");
    let [first, second, third] = [0, 1, 2].map(|index| parts.get(index).unwrap());
    assert_eq!(options.merge([first.skip(), second.replace("x"), third.clone()]).unwrap().to_bytes(), "<x|[5]>");
    assert_eq!(options.join([third, first]).unwrap().to_bytes(), "<[5]|[1,2]>");
    assert_eq!(options.join([]).unwrap().to_bytes(), "<>");
    assert_eq!(
        MergeOptions::new().framing(Framing::new().header("")).merge(&parts).unwrap().to_bytes(),
        "[1,2][3,4][5]"
    );
}

#[test]
fn strategies_keep_what_is_common_or_what_does_not_conflict() {
    let set = [
        made(0).with_attributes([("all", "1"), ("clash", "a"), ("segment.original.filename", "whole")]),
        made(1).with_attributes([("all", "1"), ("clash", "b"), ("one", "x"), ("mime.type", "text/plain")]),
        made(2).with_attributes([("all", "1"), ("clash", "a")]).with_count(3),
    ];
    let mut expected = Attributes::from_iter([
        ("all", "1"),
        ("filename", "whole"),
        ("fragment.identifier", "set"),
        ("merge.count", "3"),
        ("mime.type", "application/octet-stream"),
    ]);
    assert_eq!(merge(&set).unwrap().attributes(), expected);
    expected.extend([("one", "x"), ("fragment.count", "3"), ("segment.original.filename", "whole")]);
    let unique = MergeOptions::new().attribute_strategy(AttributeStrategy::Unique);
    assert_eq!(unique.merge(&set).unwrap().attributes(), expected);

    let attributes = merge(Json::new().batch(2).split(&"[1,2,3]".into()).unwrap()).unwrap().attributes();
    assert_eq!((attributes.get("record.count"), attributes.get("fragment.format")), (Some("3"), None));
}

#[test]
fn utf16_is_encoded_again() {
    // Long enough that a step of the encoder ends inside a character.
    let long = "é😀".repeat(60_000);
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let content = utf16(&format!("{long}\r\nb\r\n"), unit);
        let parts = Lines::new().split(&content.clone().into()).unwrap();
        assert_reversible(&parts, &content);
        let replaced = |with: &'static [u8]| merge_changed(&parts, |part| part.replace(with));
        assert_eq!(replaced("ü".as_bytes()).unwrap(), utf16("ü\r\nü\r\n", unit));
        assert_refused(replaced(b"\xFC\n"), "fragment 0: it is not UTF-8");
    }
}
