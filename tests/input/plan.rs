use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use fragmenta::{
    Bytes, Compression, Content, Csv, Delimiter, ErrorKind, Fragment, Json, Keep, Lines, Newline, RangeSource,
    Segments, SourceRange, Xml, merge,
};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Grouping, grouped, grouping, seeded};
use crate::{compress, numbered_lines};

/// A source that is read in ranges, and the number of bytes that it has given.
pub fn remote(bytes: &[u8]) -> (RangeSource, Arc<AtomicU64>) {
    let (bytes, given) = (Bytes::copy_from_slice(bytes), Arc::new(AtomicU64::new(0)));
    let counter = given.clone();
    let source = RangeSource::new(bytes.len() as u64, "v1", move |range| {
        counter.fetch_add(range.end - range.start, Relaxed);
        Ok(bytes.slice(range.start as usize..range.end as usize))
    });
    (source.with_identifier("set").with_attributes([("filename", "input")]), given)
}

/// Checks that the ranges, each sent as text and read alone, give the fragments of a whole split down to their gaps
/// and attributes, or its error. Gives the ranges.
macro_rules! planned {
    ($splitter:expr, $input:expr, $size:expr) => {{
        let (splitter, input) = ($splitter, &Vec::from($input)[..]);
        crate::planning::assert_as_whole_split(&splitter, input, $size);
        let (source, given) = remote(input);
        let content = Content::from(input.to_vec()).with_identifier("set").with_attributes([("filename", "input")]);
        let mut ranges = Vec::new();
        let mut work = || -> fragmenta::Result<Vec<Fragment>> {
            ranges = splitter.plan(&source, $size)?;
            let sent = |range: &SourceRange| SourceRange::from_json(&range.to_json()).unwrap();
            if ranges[0].needs_count() {
                let counts = ranges.iter().map(|range| splitter.count_range(&source, &sent(range)));
                let counts = counts.collect::<Result<Vec<_>, _>>()?;
                SourceRange::number(&mut ranges, &counts)?;
            }
            let mut fragments = Vec::new();
            for range in &ranges {
                given.store(0, Relaxed);
                fragments.extend(splitter.split_range(&source, &sent(range))?);
                assert_eq!(given.load(Relaxed), range.bytes().end - range.bytes().start);
            }
            Ok(fragments)
        };
        match (work(), splitter.split(&content)) {
            (Ok(found), Ok(whole)) => {
                assert_eq!(found.len(), whole.len());
                for (found, whole) in found.iter().zip(&whole) {
                    assert_eq!(found.pack().unwrap(), whole.pack().unwrap());
                }
                assert!(found.is_empty() || merge(found).unwrap().to_bytes() == merge(whole).unwrap().to_bytes());
            }
            (Err(found), Err(whole)) => {
                assert_eq!((found.message(), found.offset()), (whole.message(), whole.offset()))
            }
            (found, whole) => panic!("{found:?} is not {whole:?}"),
        }
        ranges
    }};
}

fn made_of(bits: &'static [&'static str]) -> impl Strategy<Value = Vec<&'static str>> {
    proptest::collection::vec(select(bits), 0..150)
}

fn size() -> impl Strategy<Value = u64> {
    prop_oneof![1..8u64, 1..400u64]
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn segments(len in 0..300usize, segment in 1..40u64, size in size()) {
        planned!(Segments::new(segment), &numbered_lines(50)[..len], size);
    }

    #[test]
    fn delimiters(
        bits in made_of(&["a", "-", "--", "b", "aba", "\x1F\u{8B}"]),
        sequence in select(&["-", "--", "aba", "---"][..]),
        keep in select(&[Keep::None, Keep::Leading, Keep::Trailing][..]),
        skip_empty: bool,
        grouping in grouping(),
        size in size(),
    ) {
        planned!(grouped!(Delimiter::new(sequence).keep(keep).skip_empty(skip_empty), grouping), bits.concat(), size);
    }

    #[test]
    fn lines(
        bits in made_of(&["a", "word", "\n", "\n", "\r", "\r\n", "#", "\u{FEFF}"]),
        newline in select(&[Newline::Any, Newline::Lf][..]),
        header in 0..4u64,
        record_start in proptest::option::of(select(&["^a", "^$", "d$"][..])),
        trim: bool,
        grouping in grouping(),
        size in size(),
    ) {
        let lines = if header == 3 { Lines::new().header_prefix("#") } else { Lines::new().header_lines(header) };
        let lines = record_start.into_iter().fold(lines, |lines, pattern| lines.record_start(pattern).unwrap());
        // The line end that a range leaves to the next one does not count towards `max_item`.
        let grouping = Grouping { max_item: grouping.max_item.filter(|_| !trim), ..grouping };
        planned!(grouped!(lines.newline(newline).trim(trim), grouping), bits.concat(), size);
    }

    #[test]
    fn csv(rows in made_of(&["1,2\n", "\"x\n\",\"\"\"\"\r\n", "\n", "a;b,c\"\n"]), grouping in grouping(), size in 1..900u64) {
        planned!(grouped!(Csv::new(), grouping), ["\u{FEFF}h,i\n", &rows.concat().repeat(3)].concat(), size);
    }

    #[test]
    fn json(
        items in made_of(&["1", " 23", r#""],""#, "[4,5]", r#"{"a":[6,{"a":7}],"b":8}"#, r#"{"b":[]}"#]),
        path in select(&["$.r", "$.r[*].a", "$.r[*].*", "$.r[3:70:2]", "$..a", "$.r[?@.b == 8]"][..]),
        grouping in grouping(),
        size in size(),
    ) {
        let items = items.join(",");
        planned!(grouped!(Json::new().path(path).unwrap(), grouping), format!(r#"{{"r":[{items}],"z":0}}"#), size);
        planned!(grouped!(Json::new(), grouping), format!("[{items}]\n"), size);
    }

    #[test]
    fn xml(
        items in made_of(&["<a/>", "<a/>", "<p:a b='>'>x</p:a>", "\n", "<!--<a/>-->", "</g><g xmlns:p='v'>", "<b><a/></b>"]),
        by_name: bool,
        grouping in grouping(),
        size in size(),
    ) {
        let xml = if by_name { Xml::new().element("a").unwrap() } else { Xml::new().depth(2) };
        planned!(grouped!(xml, grouping), format!("<r xmlns:p='u'><g>{}</g></r>", items.concat()), size);
    }
}

#[test]
fn the_ranges_of_usual_documents_are_small_and_about_the_size() {
    let repeated = |head: &str, item: &str, tail: &str| [head, &item.repeat(60_000 / item.len()), tail].concat();
    for ranges in [
        planned!(Lines::new().header_lines(1), repeated("h\n", "line\n", ""), 14_000),
        planned!(Lines::new().batch(2), repeated("", "line\n", ""), 14_000),
        planned!(Csv::new(), repeated("h,i\n", "1,\"\n\"\n", ""), 14_000),
        planned!(Json::new(), repeated("", "{\"a\":1}\n", ""), 14_000),
        planned!(Json::new().path("$.r").unwrap(), repeated("{\"r\":[", "12345,", "0]}"), 14_000),
        planned!(Xml::new(), repeated("<r xmlns='u'>", "<a>1</a>\n", "</r>"), 14_000),
    ] {
        assert_eq!(ranges.len(), 5);
        assert!(ranges[..4].iter().all(|range| (14_000..14_020).contains(&range.bytes().count())), "{ranges:?}");
        assert!(ranges.iter().all(|range| range.to_json().len() < 600), "{}", ranges[1].to_json());
    }
}

#[test]
fn a_range_need_not_be_long_enough_to_show_the_delimiter() {
    assert!(planned!(Csv::new(), format!("id\n{}", "12345\n".repeat(500)), 300).len() > 5);
    assert!(planned!(Csv::new(), format!("a,b,c\n{}", "xxxxxxxxxxxxxxxxxxxx,2\n".repeat(500)), 1000).len() > 5);
}

#[test]
fn lines_are_planned_from_a_small_part_of_the_source() {
    let (source, given) = remote(&b"a line\n".repeat(2_000_000));
    let ranges = Lines::new().plan(&source, 4_000_000).unwrap();
    assert_eq!(ranges.len(), 4);
    assert!(given.load(Relaxed) < 200_000);
    assert_eq!(Lines::new().split_range(&source, &ranges[1]).unwrap_err().kind(), ErrorKind::InvalidOption);
    assert!(SourceRange::number(&mut ranges[1..].to_vec(), &[1, 1, 1]).is_err());
}

#[test]
fn each_bad_line_is_rejected_once_and_at_its_place() {
    let (sender, rejects) = std::sync::mpsc::channel();
    let splitter = Json::new().rejects(move |reject| {
        sender.send(reject.offset).unwrap();
        Ok(())
    });
    let source = remote(("1\n".repeat(99) + "bad\n").repeat(5).as_bytes()).0;
    let ranges = splitter.plan(&source, 300).unwrap();
    assert_eq!(ranges.iter().map(|range| splitter.split_range(&source, range).unwrap().len()).sum::<usize>(), 495);
    assert!(ranges.len() > 2 && rejects.try_iter().eq([198, 400, 602, 804, 1006]));

    let mut whole = splitter.plan(&source, 5000).unwrap();
    let count = splitter.count_range(&source, &whole[0]).unwrap();
    SourceRange::number(&mut whole, &[count]).unwrap();
    assert_eq!(splitter.split_range(&source, &whole[0]).unwrap().len(), 495);
    assert!(rejects.try_iter().eq([198, 400, 602, 804, 1006]));
}

#[test]
fn a_compressed_source_is_one_range() {
    let ranges = planned!(Lines::new(), compress(Compression::Zstd, numbered_lines(500).as_bytes()), 10);
    assert!(matches!(&ranges[..], [range] if range.is_whole()));
}

#[test]
fn a_changed_source_or_another_splitter_is_an_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, numbered_lines(500)).unwrap();
    let (lines, opened) = (Lines::new().batch(2), RangeSource::open(&file).unwrap());
    let range = &lines.plan(&opened, 1000).unwrap()[1];
    assert_eq!(lines.split_range(&opened, range).unwrap().get(0).unwrap().index(), range.indexes().unwrap().start);
    assert!(Lines::new().batch(3).split_range(&opened, range).is_err());
    file.as_file().set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1)).unwrap();
    for source in [opened, RangeSource::open(&file).unwrap()] {
        let error = lines.split_range(&source, range).unwrap_err();
        assert!(error.message().contains("has changed") && error.path() == Some(file.path()), "{error}");
    }
}

const FIRST_VERSION: &str = include_str!("../data/range-v1.json");

fn first_version_source() -> RangeSource {
    remote(b"h\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n19\n20\n").0
}

#[test]
fn a_range_of_the_first_version_still_splits() {
    let lines = Lines::new().header_lines(1).batch(1);
    let fragments =
        lines.split_range(&first_version_source(), &SourceRange::from_json(FIRST_VERSION).unwrap()).unwrap();
    assert!(fragments.iter().map(|fragment| fragment.to_bytes()).eq((12..20).map(|line| format!("h\n{line}\n"))));
    let later = FIRST_VERSION.replace(r#""fragmenta.range":1"#, r#""fragmenta.range":99"#);
    assert_eq!(SourceRange::from_json(&later).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn a_damaged_range_causes_no_panic() {
    for (at, digit) in (0..FIRST_VERSION.len()).flat_map(|at| [(at, "0"), (at, "9"), (at, "18446744073709551615")]) {
        if let Ok(range) = SourceRange::from_json(&[&FIRST_VERSION[..at], digit, &FIRST_VERSION[at + 1..]].concat())
            && let Ok(fragments) = Lines::new().header_lines(1).batch(1).split_range(&first_version_source(), &range)
        {
            assert!(fragments.iter().all(|fragment| fragment.pack().is_ok()));
        }
    }
}

/// The file has a line for each kind of plan, with the ranges that the first release made.
#[test]
fn plans_of_the_first_version_give_the_fragments_of_a_whole_split() {
    let mut plans = include_str!("../data/ranges-v1.jsonl").lines();
    macro_rules! check {
        ($splitter:expr, $input:expr) => {
            let (splitter, input) = ($splitter, Vec::from($input));
            let ranges: Vec<serde_json::Value> = serde_json::from_str(plans.next().unwrap()).unwrap();
            let ranges = ranges.iter().map(|range| SourceRange::from_json(&range.to_string()).unwrap());
            let found = ranges.flat_map(|range| splitter.split_range(&remote(&input).0, &range).unwrap());
            let content = Content::from(input.clone()).with_identifier("set").with_attributes([("filename", "input")]);
            let packed = |fragment: Fragment| fragment.pack().unwrap();
            assert!(found.map(packed).eq(splitter.split(&content).unwrap().iter().map(packed)), "{splitter:?}");
        };
    }
    let numbered = |item: fn(usize) -> String| (0..90).map(item).collect::<String>();
    let rows = numbered(|n| format!("{n};\"a\r\nb\"\r\n"));
    let elements = numbered(|n| format!("<p:a>{n}</p:a>{}", if n == 70 { "</g><g xmlns:p='v'>" } else { "\n" }));
    let document = format!("<!DOCTYPE r [<!ENTITY e 'x'>]><r xmlns:p='u'><g>{elements}</g></r>");
    let members = format!(r#"{{"r":{{{}"z":0}},"n":1}}"#, numbered(|n| format!(r#""k{n}":[{n}], "#)));
    check!(Lines::new(), "a\nb\n");
    check!(Segments::new(100), &rows[..]);
    check!(Delimiter::new(";").keep(Keep::Leading), &rows[..]);
    check!(Lines::new().header_lines(1).trim(true), &rows[..]);
    check!(Csv::new(), format!("\u{FEFF}Title;\r\n\r\nk;v\r\n{rows}"));
    check!(Csv::new(), format!("k;v\r\n{rows}"));
    check!(Json::new().path("$.r.*").unwrap(), &members[..]);
    check!(Json::new().path("$.r.*").unwrap().batch(2), &members[..]);
    check!(Xml::new().depth(2), &document[..]);
    check!(Xml::new().element("a").unwrap().batch(2), &document[..]);
    assert_eq!(plans.next(), None);
}
