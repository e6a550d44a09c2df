use fragmenta::internal::Tuning;
use fragmenta::{Content, Csv, ErrorKind, Fragments, Json, Lines, Source, Xml, merge};
use proptest::prelude::*;

use crate::support::seeded;

fn lines(sizes: &[usize]) -> Content {
    sizes.iter().map(|size| "x".repeat(size - 1) + "\n").collect::<String>().into()
}

fn texts(fragments: &Fragments) -> Vec<String> {
    fragments.iter().map(|fragment| fragment.text().unwrap().into()).collect()
}

/// The size of the largest part under the best cuts, by trying them all.
fn smallest_largest(sizes: &[usize], parts: usize) -> usize {
    if parts == 1 {
        return sizes.iter().sum();
    }
    let with_first = |len: usize| sizes[..len].iter().sum::<usize>().max(smallest_largest(&sizes[len..], parts - 1));
    (1..=sizes.len() + 1 - parts).map(with_first).min().unwrap()
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_largest_part_is_as_small_as_it_can_be(
        sizes in proptest::collection::vec(prop_oneof![4 => 1..9usize, 1 => 1..200usize], 1..14),
        parts in 1..7usize,
        chunk in 1..90u32,
    ) {
        let (content, tuning) = (lines(&sizes), Tuning { isa: None, chunk, window: 200 });
        let splitter = Lines::new().parts(parts as u64).tuning(tuning);
        let (split, parts) = (splitter.split(&content).unwrap(), parts.min(sizes.len()));
        assert_eq!(split.len(), parts);
        assert_eq!(split.iter().map(|part| part.len()).max(), Some(smallest_largest(&sizes, parts)));
        let streamed = splitter.restorable(true).stream(&content).unwrap().map(Result::unwrap).collect();
        assert_eq!(texts(&streamed), texts(&split));
        assert_eq!(merge(streamed).unwrap().to_bytes(), content.bytes());
    }
}

#[test]
fn the_parts_beside_a_giant_item_are_even_too() {
    let sizes = [vec![1; 99], vec![1000]].concat();
    assert_eq!(Lines::new().parts(4).split(&lines(&sizes)).unwrap().lengths(), [33, 33, 33, 1000]);
}

#[test]
fn more_items_than_are_measured_singly_are_cut_evenly() {
    let split = Lines::new().parts(7).split(&"\n".repeat(7 * 400_000).into()).unwrap();
    assert_eq!(split.len(), 7);
    assert!(split.lengths().iter().all(|len| len.abs_diff(400_000) <= 4), "{:?}", split.lengths());
}

#[test]
fn each_part_stands_alone() {
    let csv = Csv::new().parts(2).split(&"n\n1\n2\n3\n4\n".into()).unwrap();
    assert_eq!(texts(&csv), ["n\n1\n2\n", "n\n3\n4\n"]);
    let xml = Xml::new().envelope(true).parts(2).split(&"<r v='1'><a/><b/></r>".into()).unwrap();
    assert_eq!(texts(&xml), ["<r v='1'><a/></r>", "<r v='1'><b/></r>"]);
    let json = Json::new().path("$.a").unwrap().envelope(true).parts(2).split(&r#"{"a":[1,2,3,4]}"#.into()).unwrap();
    assert_eq!(texts(&json), [r#"{"a":[1,2]}"#, r#"{"a":[3,4]}"#]);
    assert!(Json::new().parts(3).split(&"[]".into()).unwrap().is_empty());
}

#[test]
fn a_part_stays_within_its_parent() {
    let (splitter, content) = (Json::new().path("$[*][*]").unwrap(), Content::from("[[1],[],[2,3,4,5],[6]]"));
    assert_eq!(texts(&splitter.clone().parts(4).split(&content).unwrap()), ["[1]", "[2,3]", "[4,5]", "[6]"]);
    let error = splitter.parts(2).split(&content).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Limit, Some(19)));
}

#[test]
fn a_pipe_and_other_sizes_are_refused() {
    let error = Lines::new().parts(2).stream(Source::reader(&b"a\nb\n"[..])).unwrap_err();
    assert!(error.to_string().starts_with("parts: reads the source twice"), "{error}");
    assert_eq!(Lines::new().parts(2).batch(1).split(&"a".into()).unwrap_err().kind(), ErrorKind::InvalidOption);
}
