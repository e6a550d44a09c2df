//! Plans that are made in blocks, on input that is built to mislead every guess.

use std::sync::atomic::Ordering::Relaxed;

use crate::{COMPRESSIONS, compress};
use fragmenta::{Compression, Content, Csv, Json, Lines, RangeSource, Result, SourceRange, Splitter, Xml};
use proptest::prelude::*;
use proptest::sample::select;

use crate::plan::remote;
use crate::support::{grouped, grouping, seeded};

/// What it took to make a plan.
#[derive(Debug, Default)]
pub struct Effort {
    rounds: usize,
    tasks: usize,
    summary_bytes: usize,
}

/// Runs each round's tasks from the last to the first, since their order must not matter.
pub fn plan_in_blocks(splitter: &dyn Splitter, source: &RangeSource, size: u64) -> Result<(Vec<SourceRange>, Effort)> {
    let (mut planning, mut effort) = (splitter.planning(source, size)?, Effort::default());
    while !planning.is_done() {
        effort.rounds += 1;
        for task in planning.tasks().iter().rev() {
            let summary = splitter.run_task(source, task)?;
            (effort.tasks, effort.summary_bytes) = (effort.tasks + 1, effort.summary_bytes + summary.len());
            planning.submit(&summary)?;
        }
    }
    Ok((planning.finish()?, effort))
}

/// Checks that the ranges give the fragments of a whole split, or that planning gives its very error.
pub fn assert_as_whole_split(splitter: &dyn Splitter, input: impl AsRef<[u8]>, size: u64) -> Effort {
    let (input, source) = (input.as_ref(), remote(input.as_ref()).0);
    let content = Content::from(input.to_vec()).with_identifier("set").with_attributes([("filename", "input")]);
    let found = plan_in_blocks(splitter, &source, size).and_then(|(ranges, effort)| {
        let mut fragments = Vec::new();
        for range in &ranges {
            fragments.extend(splitter.split_range(&source, &SourceRange::from_json(&range.to_json())?)?);
        }
        Ok((fragments, effort))
    });
    match (found, splitter.split(&content)) {
        (Ok((found, effort)), Ok(whole)) => {
            assert_eq!(found.len(), whole.len());
            for (found, whole) in found.iter().zip(&whole) {
                assert_eq!((found.to_bytes(), found.pack().unwrap()), (whole.to_bytes(), whole.pack().unwrap()));
            }
            let restored = |fragments: Vec<_>| fragmenta::merge(fragments).map(|merged| merged.to_bytes()).ok();
            assert!(found.is_empty() || restored(found) == restored(whole.iter().collect()));
            effort
        }
        (Err(found), Err(whole)) => {
            assert_eq!((found.kind(), found.to_string()), (whole.kind(), whole.to_string()));
            Effort::default()
        }
        (found, whole) => panic!("{found:?} is not {whole:?}"),
    }
}

/// Some of `pieces`, of which a few are repeated until they span many blocks.
fn made_of(pieces: &'static [&'static str]) -> impl Strategy<Value = Vec<String>> {
    let piece = (select(pieces), prop_oneof![15 => Just(1), 1 => 2..60usize]);
    let stretched = piece.prop_map(|(piece, times)| match piece.split('~').collect::<Vec<_>>()[..] {
        [start, middle, end] => [start, &middle.repeat(times), end].concat(),
        _ => piece.into(),
    });
    proptest::collection::vec(stretched, 0..80)
}

/// Leaves most input as it is, and cuts the rest off or changes one of its bytes.
fn damage() -> impl Strategy<Value = Option<(prop::sample::Index, Option<u8>)>> {
    proptest::option::weighted(0.3, (any::<prop::sample::Index>(), proptest::option::of(select(&b"\"<]}\n\xFFx"[..]))))
}

fn damaged(text: impl Into<Vec<u8>>, damage: Option<(prop::sample::Index, Option<u8>)>) -> Vec<u8> {
    let mut bytes = text.into();
    match damage.filter(|_| !bytes.is_empty()) {
        Some((place, Some(byte))) => *place.get_mut(&mut bytes) = byte,
        Some((place, None)) => bytes.truncate(place.index(bytes.len())),
        None => {}
    }
    bytes
}

fn size() -> impl Strategy<Value = u64> {
    prop_oneof![1 => 1..20u64, 4 => 20..500u64]
}

const JSON_VALUES: &[&str] = &[
    "1",
    " -2.5e3\r\n",
    r#""~],[1,2,{\"a\":3},\\~""#,
    r#""~, 4, 5~""#,
    "[~4,[5],~6]",
    r#"{"a":[~6,{"a":7},~0],"b":8}"#,
    r#"{"\"{":"[","a":{"a":"}\n"},"b":[]}"#,
    r#"{"r":[~{"a":1},~2]}"#,
    "null",
];
const XML_PIECES: &[&str] = &[
    "<a/>",
    "\r\n",
    "<p:a b='>' c=\"'\">&e;</p:a>",
    "<!--~<a/></g><g>~-->",
    "<a><![CDATA[~</a><a>x</a><a>~]]></a>",
    "<![CDATA[~<a/>]]~]]>",
    "<?pi ~<a/> ' ~?>",
    "<a>~<a>1</a>~</a>",
    "text",
    "</g><g xmlns:p='v' x='/>'>",
    "</g><h><a/><a/></h><g>",
    "<b>~<a/>~</b>",
];
const XML_PROLOGS: &[&str] = &[
    "<!DOCTYPE r [<!-- ' <r> --><!ENTITY e '<i/>]>'> <?p \"?>]>",
    "\u{FEFF}<?xml version='1.0' encoding='UTF-8'?>\n<!--<r>--><!DOCTYPE r SYSTEM '['>\n",
    "<?xml version='1.0' encoding='US-ASCII'?><!DOCTYPE r [<!ENTITY e 'x'><!ATTLIST g xmlns CDATA 'd'>]>",
];
const CSV_ROWS: &[&str] = &[
    "1,2\n",
    "\"~3,4\n~\",x\r\n",
    "\"\"\"\n\",\"~\n\"\"a\"\",b~\"\n",
    "\n",
    "5\" disk,6\r",
    "\u{FEFF}a,\"\"\n",
    ",\n",
    "a;b;c,d\\\n\n",
];

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn json(
        values in made_of(JSON_VALUES),
        path in select(&["$.r", "$.*[*]", "$.r[*].a", "$.m.*", "$.*.*.a", "$..a", "$.r[?@.b == 8]", "$.r[3:]", "$..['a','y']", "$[?@.r]"][..]),
        (grouping, damage, size) in (grouping(), damage(), size()),
    ) {
        let (elements, lines) = (values.join(","), values.join("\n"));
        let members: Vec<_> = values.iter().enumerate().map(|(number, value)| format!(r#""k{number}" :{value}"#)).collect();
        let document = format!(r#"{{"r":[{elements}],"m":{{{}}}, "z":[{elements}]}}"#, members.join(","));
        let by_path = grouped!(Json::new().path(path).unwrap(), grouping);
        assert_as_whole_split(&by_path, damaged(format!("{document}\n{document}"), damage), size);
        assert_as_whole_split(&grouped!(Json::new(), grouping), damaged(format!("\u{FEFF}[{elements}]\n"), damage), size);
        assert_as_whole_split(&grouped!(Json::new(), grouping), damaged(lines, damage), size);
        let sequence = format!("\u{1E}{}", values.join("\n\u{1E}"));
        assert_as_whole_split(&grouped!(Json::new(), grouping), damaged(sequence, damage), size);
    }

    #[test]
    fn xml(
        pieces in made_of(XML_PIECES),
        prolog in select(XML_PROLOGS),
        depth in proptest::option::of(0..4usize),
        documents in 1..3usize,
        (grouping, damage, size) in (grouping(), damage(), size()),
    ) {
        let xml = depth.map_or(Xml::new().element("a").unwrap(), |depth| Xml::new().depth(depth)).multiple(documents > 1);
        let document = format!("{prolog}<r xmlns:p='u'><g>{}</g></r><!--end-->\n", pieces.concat());
        assert_as_whole_split(&grouped!(xml, grouping), damaged(document.repeat(documents), damage), size);
    }

    #[test]
    fn csv(
        rows in made_of(CSV_ROWS),
        head in select(&["h,i\r", "\u{FEFF}Title\n\nh,i\n", "h, \"i\"\n", "h;i;j\n"][..]),
        header_rows in proptest::option::of(0..3u64),
        (skip_empty, has_escape) in any::<(bool, bool)>(),
        (grouping, damage, size) in (grouping(), damage(), size()),
    ) {
        let csv = header_rows.map_or(Csv::new(), |rows| Csv::new().header_rows(rows)).skip_empty(skip_empty);
        let csv = if has_escape { csv.escape(b'\\') } else { csv };
        assert_as_whole_split(&grouped!(csv, grouping), damaged([head, &rows.concat()].concat(), damage), size);
    }
}

/// Compresses `input` in members of these lengths, the last of which is repeated.
fn in_members(compression: Compression, mut input: &[u8], lengths: &[usize]) -> Vec<u8> {
    let mut lengths = lengths.iter().chain(lengths.last().into_iter().cycle());
    let mut file = Vec::new();
    while !input.is_empty() {
        file.extend(compress(compression, input.split_off(..input.len().min(*lengths.next().unwrap())).unwrap()));
    }
    file
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn compressed_members(
        values in made_of(JSON_VALUES),
        compression in select(&COMPRESSIONS[..]),
        lengths in (proptest::collection::vec(0..300usize, 0..5), 40..300usize),
        (grouping, damage_inside, damage, size) in (grouping(), damage(), damage(), size()),
    ) {
        let content = damaged(format!("[{}]", values.join(",")), damage_inside);
        let file = in_members(compression, &content, &[&lengths.0[..], &[lengths.1]].concat());
        assert_as_whole_split(&grouped!(Json::new(), grouping), damaged(file, damage), size);
    }
}

/// Lines of letters that compress badly, so that one stream of bzip2 has several blocks.
fn noise(len: usize, letters: &[u8]) -> Vec<u8> {
    let mut state = 1u64;
    let letter = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        letters[(state >> 33) as usize % letters.len()]
    };
    (0..len).map(letter).collect()
}

#[test]
fn a_byte_order_mark_below_a_blank_line_is_text_in_every_range() {
    for header in ["\u{FEFF}\n", "\u{FEFF}\"a\n", "\u{FEFF}id\n"] {
        let csv = format!("\n{header}{}", "a long row\n".repeat(9));
        assert_eq!(Csv::new().split(&csv.clone().into()).unwrap().len(), 9);
        assert_as_whole_split(&Csv::new().batch(2), csv, 10);
    }
}

#[test]
fn one_stream_of_bzip2_is_cut_at_its_blocks() {
    let (splitter, file) =
        (Lines::new().batch(50), compress(Compression::Bzip2, &noise(450_000, b"abcdefghijklmnopqrstuvw\n")));
    let effort = assert_as_whole_split(&splitter, &file, 100_000);
    let ranges = plan_in_blocks(&splitter, &remote(&file).0, 100_000).unwrap().0;
    assert!(effort.rounds == 2 && ranges.len() >= 4, "{effort:?} {ranges:?}");
    assert!(ranges.iter().all(|range| range.bytes().count() < file.len() * 3 / 4), "{ranges:?}");

    // A block in the middle, and then the checksum of the whole stream, which no block shows to be wrong.
    for place in [file.len() / 2, file.len() - 2] {
        let mut corrupt = file.clone();
        corrupt[place] ^= 1;
        assert!(splitter.split(&corrupt.clone().into()).is_err());
        assert_as_whole_split(&splitter, corrupt, 100_000);
    }
}

#[test]
fn a_mark_of_bzip2_that_occurs_by_chance_changes_nothing() {
    // A block's header has a bit for each byte value in use. With just these, three words of it spell the mark.
    let used = |word: u16, first: u8| (0..16).filter(move |bit| word << bit >> 15 == 1).map(move |bit| first + bit);
    let letters: Vec<u8> = used(0x3141, 0x40).chain(used(0x5926, 0x50)).chain(used(0x5359, 0x60)).collect();
    let mut content = noise(500_000, &letters);
    // Runs are stored with their lengths, which would be further byte values.
    content.dedup();
    let file = compress(Compression::Bzip2, &content);
    let splitter = fragmenta::Delimiter::new(&letters[..1]).decompress(true).batch(1000);
    assert_as_whole_split(&splitter, &file, 100_000);
    assert!(plan_in_blocks(&splitter, &remote(&file).0, 100_000).unwrap().0.len() >= 4);
}

#[test]
fn members_of_gzip_and_zstd_take_two_rounds() {
    let rows = repeated("id,note\n", |n| format!("{n},\"a\n{}\"\n", n * n), "");
    for compression in [Compression::Gzip, Compression::Zstd] {
        let effort = assert_as_whole_split(&Csv::new(), in_members(compression, rows.as_bytes(), &[5000]), 30_000);
        assert!(effort.rounds == 2 && effort.tasks > 4, "{effort:?}");
    }
}

fn repeated(head: &str, item: impl Fn(usize) -> String, tail: &str) -> String {
    [head, &(0..12_000).map(item).collect::<String>(), tail].concat()
}

#[test]
fn usual_documents_take_two_rounds_and_small_summaries() {
    let record = |n| format!(r#"{{"id":{n},"tags":["a, b",[{n},2]],"at":{{"x":"{}"}}}}"#, "y".repeat(n % 90));
    let page = |n| format!("<page><id>{n}</id><text><![CDATA[<b>{}</b>]]></text></page>\n", "y".repeat(n % 90));
    let orders = repeated(r#"{"orders":["#, |n| record(n) + ",", "0]}");
    let rows = repeated("id,note\n", |n| format!("{n},\"a\n{},\"\"b\"\"\"\n", "y".repeat(n % 150)), "");
    let cases: [(&dyn Splitter, &String); 7] = [
        (&Json::new().path("$.orders").unwrap(), &orders),
        (&Json::new().path("$.orders[*].id").unwrap(), &orders),
        (&Json::new().batch(50), &repeated("", |n| record(n) + "\n", "")),
        (&Xml::new().element("page").unwrap().max_size(4000), &repeated("<wiki><site/>", page, "</wiki>")),
        (&Csv::new(), &rows),
        (&Csv::new().batch(100), &rows),
        (&Lines::new().header_lines(1).batch(7), &rows),
    ];
    for (splitter, input) in cases {
        let size = input.len() as u64 / 8 + 1;
        let effort = assert_as_whole_split(splitter, input, size);
        assert_eq!((effort.rounds, effort.tasks), (2, 9), "{splitter:?}");
        assert!(effort.summary_bytes < input.len() / 200, "{effort:?} of {splitter:?}");
    }
}

#[test]
fn a_second_parent_costs_one_more_round() {
    let half = repeated("[", |n| format!(r#"{{"id":{n}}},"#), "0]");
    let document = format!(r#"{{"a":{half},"b":{half}}}"#);
    let effort = assert_as_whole_split(&Json::new().path("$.*[*]").unwrap(), &document, document.len() as u64 / 21);
    assert_eq!(effort.rounds, 3);
}

#[test]
fn wrong_guesses_waste_no_more_than_a_few_passes() {
    // The items' parent has another name in every block.
    let group = |n| format!("<g{n}>{}</g{n}>", "<a>some text</a>".repeat(9000));
    let document = format!("<r>{}</r>", (0..12).map(group).collect::<String>());
    let (source, given) = remote(document.as_bytes());
    let (ranges, effort) = plan_in_blocks(&Xml::new().depth(2), &source, 100_000).unwrap();
    assert!(effort.tasks <= 5 * ranges.len() && given.load(Relaxed) < 8 * document.len() as u64, "{effort:?}");
}

#[test]
fn summaries_may_be_lost_or_repeated_but_not_damaged_or_of_another_plan() {
    let (splitter, source) = (Lines::new(), RangeSource::from(Content::from("line\n".repeat(100))));
    let [mut planning, mut other] = [(); 2].map(|()| splitter.planning(&source, 50).unwrap());
    while !planning.is_done() {
        assert!(planning.finish().is_err());
        for task in planning.tasks().iter().step_by(2) {
            let summary = splitter.run_task(&source, task).unwrap();
            assert!(planning.submit(&summary[1..]).is_err() && other.submit(&summary).is_err());
            assert!(splitter.run_task(&source, &summary).is_err());
            planning.submit(&summary).and_then(|()| planning.submit(&summary)).unwrap();
        }
    }
    let indexes: Vec<_> = planning.finish().unwrap().iter().map(|range| range.indexes().unwrap()).collect();
    assert_eq!(indexes, (0..10).map(|block| 10 * block..10 * block + 10).collect::<Vec<_>>());
}

/// The file has a line for each kind of context, with the ranges that version 2 was released with.
#[test]
fn plans_of_the_second_version_give_the_fragments_of_a_whole_split() {
    let rows = "1; \"a\r\nb\"\r\n".repeat(9);
    let cases: [(&dyn Splitter, String); 6] = [
        (&Lines::new().header_lines(1).batch(2), rows.clone()),
        (&fragmenta::Delimiter::new(";"), rows.clone()),
        (&Csv::new(), format!("\u{FEFF}Title;\r\n\r\nk; v\r\n{rows}")),
        (&Json::new(), "1 [2]\n".repeat(20)),
        (&Json::new().path("$.r.*").unwrap(), format!(r#"{{"r":{{{}"z":0}}}}"#, r#""k":[1], "#.repeat(12))),
        (
            &Xml::new().batch(2),
            format!("<!DOCTYPE r [<!ENTITY e 'x'>]><r xmlns:p='u'>{}</r>", "<p:a>&e;</p:a>".repeat(7)),
        ),
    ];
    let plans: Vec<_> = include_str!("../data/ranges-v2.jsonl").lines().collect();
    assert_eq!(plans.len(), cases.len());
    for ((splitter, input), plan) in cases.into_iter().zip(plans) {
        let ranges: Vec<serde_json::Value> = serde_json::from_str(plan).unwrap();
        let ranges = ranges.iter().map(|range| SourceRange::from_json(&range.to_string()).unwrap());
        let found = ranges.flat_map(|range| splitter.split_range(&remote(input.as_bytes()).0, &range).unwrap());
        let whole = splitter.split(&Content::from(input.clone())).unwrap();
        assert!(found.map(|fragment| fragment.to_bytes()).eq(whole.iter().map(|fragment| fragment.to_bytes())));
    }
}

/// Each line has the bytes of a compressed file, and its ranges.
#[test]
fn stored_plans_inside_compressed_files_give_their_content() {
    for line in include_str!("../data/ranges-v2-compressed.jsonl").lines() {
        let (file, ranges): (Vec<u8>, Vec<serde_json::Value>) = serde_json::from_str(line).unwrap();
        let ranges: Vec<_> = ranges.iter().map(|range| SourceRange::from_json(&range.to_string()).unwrap()).collect();
        let found = ranges.iter().flat_map(|range| Lines::new().split_range(&remote(&file).0, range).unwrap());
        assert!(ranges.len() > 1 && fragmenta::merge(found).unwrap().to_bytes() == crate::numbered_lines(30));
    }
}

#[test]
fn a_damaged_range_of_the_second_version_causes_no_panic() {
    let line = include_str!("../data/ranges-v2-compressed.jsonl").lines().nth(2).unwrap();
    let (file, ranges): (Vec<u8>, Vec<serde_json::Value>) = serde_json::from_str(line).unwrap();
    let text = ranges[1].to_string();
    for (at, digits) in (0..text.len()).flat_map(|at| [(at, "0"), (at, "9"), (at, "18446744073709551615")]) {
        if let Ok(range) = SourceRange::from_json(&[&text[..at], digits, &text[at + 1..]].concat())
            && let Ok(fragments) = Lines::new().split_range(&remote(&file).0, &range)
        {
            assert!(fragments.iter().all(|fragment| fragment.pack().is_ok()));
        }
    }
}

#[test]
fn what_cannot_be_planned_in_blocks_is_planned_by_one_task() {
    let text = "Some words. ".repeat(200);
    let cases: [(&dyn Splitter, &str); 3] = [
        (&fragmenta::Segments::new(70), &text),
        (&fragmenta::Text::new(50), &text),
        (&Json::new().validate(false), &"[1, 2]\n".repeat(200).replacen('[', "0 [", 1)),
    ];
    for (splitter, input) in cases {
        assert_eq!(assert_as_whole_split(splitter, input, 500).tasks, 1);
    }
}
