//! `map` and the `Restorer` give what `merge` gives, without holding the set.

use std::io::Cursor;

use fragmenta::internal::Tuning;
use fragmenta::{
    Change, Content, Delimiter, Error, ErrorKind, Fragment, Json, Lines, Restorer, Result, Source, Splitter, Xml, merge,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::assert_refused;
use crate::neighbours::cases;

fn piped(bytes: impl Into<Vec<u8>>) -> Source {
    Source::reader(Cursor::new(bytes.into())).with_name("in")
}

fn mapped(splitter: &dyn Splitter, source: Source, change: impl Fn(&Fragment) -> Change + Sync) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    splitter.map(source, &mut out, |fragment| Ok(change(fragment))).map(|_| out)
}

#[test]
fn all_three_ways_of_restoring_agree() {
    for case in cases() {
        let body = prop::collection::vec(select(case.syntax), 0..3)
            .prop_map(|pieces| Change::ReplaceBody(pieces.concat().into()));
        let changes =
            prop::collection::vec(prop_oneof![3 => Just(Change::Keep), 1 => Just(Change::Skip), 2 => body], 8);
        let inputs = (changes, Just((0..8).collect::<Vec<usize>>()).prop_shuffle(), 1..9_u32);
        let run = TestRunner::new(crate::support::seeded(25)).run(&inputs, |(changes, order, chunk)| {
            let change = |fragment: &Fragment| changes[fragment.index() as usize].clone();
            let edit = |part: Fragment| match change(&part) {
                Change::ReplaceBody(body) => part.replace_body(body),
                Change::Skip => part.skip(),
                _ => part,
            };
            let parts: Vec<_> = case.splitters[0].split(&case.source.into()).unwrap().iter().map(edit).collect();
            let expected = merge(&parts).map(|merged| merged.to_bytes().to_vec()).map_err(|error| error.kind());

            let in_steps = case.splitters[0].tuned(1, Tuning { chunk, window: chunk, isa: None });
            for source in [Content::from(case.source).into(), piped(case.source)] {
                prop_assert_eq!(
                    &mapped(&*in_steps, source, change).map_err(|error| error.kind()),
                    &expected,
                    "{:?}",
                    case.source
                );
            }
            let mut restorer = Restorer::new(Vec::new());
            let pushed = order.iter().filter_map(|&at| parts.get(at)).try_for_each(|part| restorer.push(part.clone()));
            prop_assert_eq!(
                pushed.and_then(|()| restorer.finish()).map_err(|error| error.kind()),
                expected,
                "{:?}",
                case.source
            );
            Ok(())
        });
        run.unwrap();
    }
}

#[test]
fn many_jobs_keep_their_order() {
    let line = |number: u64, secret: &str| {
        format!("{{\"n\": {number}, \"secret\": {secret}, \"pad\": \"{}\"}}\n", "x".repeat(40))
    };
    let source: String = (0..40_000).map(|number| line(number, "0")).collect();
    let expected: String = (0..40_000).map(|number| line(number, &format!("[{number}]"))).collect();
    // The edits have line ends, which JSON Lines must not get.
    let change = |secret: &Fragment| format!("[\n{}\n]", secret.index()).into();
    assert!(mapped(&Json::new().path("$.secret").unwrap(), piped(source), change).unwrap() == expected.as_bytes());
}

#[test]
fn a_gap_that_is_too_long_to_hold_passes_in_pieces() {
    let (numbers, elements) = ("1,".repeat(3 << 20), "<b>é]</b>".repeat(600_000));
    let json = Json::new().path("$..s").unwrap().max_item(1 << 20);
    let source = format!(r#"{{"s":0,"a":[{numbers}1],"s":0}}"#);
    assert!(mapped(&json, piped(source), |_| Change::Skip).unwrap() == format!(r#"{{"a":[{numbers}1]}}"#).as_bytes());

    let utf16 =
        |text: String| ["\u{FEFF}", &text].concat().encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for multiple in [false, true] {
        let xml = Xml::new().element("s").unwrap().multiple(multiple).max_item(1 << 20);
        let source = utf16(format!("<r>{elements}]]<s/>></r>"));
        assert!(
            mapped(&xml, piped(source), |_| Change::Skip).unwrap() == utf16(format!("<r>{elements}]]<!---->></r>"))
        );
    }
}

#[test]
fn an_error_has_the_fragments_line_in_the_source() {
    let source = "\"a\"\n".repeat(300_000);
    let at = |error: Error| (error.path().unwrap().to_str().unwrap().to_owned(), error.line(), error.offset());
    let on_one =
        |bytes: &'static str| move |line: &Fragment| if line.index() == 250_000 { bytes.into() } else { Change::Keep };
    let expected = ("in".to_owned(), Some(250_001), Some(1_000_000));
    for open in [|text: &str| piped(text), |text: &str| Content::from(text.to_owned()).with_name("in").into()] {
        let invalid = mapped(&Json::new(), open(&source), on_one("\n{")).unwrap_err();
        assert!(invalid.message().contains("line 2, column 2 of its new bytes"), "{invalid}");
        assert_eq!(at(invalid), expected);
        let records = Lines::new().record_start("^\"").unwrap();
        assert_eq!(at(mapped(&records, open(&source), on_one("x")).unwrap_err()), expected);

        let fail = |line: &Fragment| {
            if line.index() < 250_000 { Ok(Change::Keep) } else { Err(Error::new(ErrorKind::Limit, "no")) }
        };
        let failed = Lines::new().map(open(&source), std::io::sink(), fail).unwrap_err();
        assert_eq!((failed.kind(), at(failed)), (ErrorKind::Limit, expected.clone()));
    }
}

#[test]
fn a_function_may_give_back_only_its_own_fragment() {
    let pieces = Delimiter::new(",");
    let other = pieces.split(&"x".into()).unwrap().get(0).unwrap();
    assert_refused(mapped(&pieces, piped("a,b"), |_| other.clone().into()), "another fragment");
    let mut out = Vec::new();
    let done = pieces
        .map(piped("a,b,c"), &mut out, |piece| Ok(if piece.index() == 1 { piece.skip() } else { piece.replace("a") }));
    assert_eq!((done.unwrap().to_string().as_str(), &out[..]), ("3 fragments: 1 edited, 1 removed", &b"a,a"[..]));
}

#[cfg(feature = "archive")]
#[test]
fn the_files_of_an_archive_are_changed() {
    use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter};
    let file = |name: &'static str| Ok(Fragment::new(name, "", 0).with_attributes([("filename", name)]));
    let mut tar = Vec::new();
    ArchiveWriter::new(ArchiveFormat::Tar).write(["a", "b", "c"].map(file), &mut tar).unwrap();
    let change = |file: &Fragment| [Change::Keep, Change::Skip, "longer".into()][file.index() as usize].clone();
    let changed = mapped(&Archive::new(), piped(tar), change).unwrap();
    let files = Archive::new().split(&changed.into()).unwrap();
    assert!(files.bodies().eq([&b"a"[..], b"longer"]));

    let mut restorer = Restorer::new(Vec::new());
    files.iter().rev().try_for_each(|file| restorer.push(file)).unwrap();
    assert_eq!(restorer.finish().unwrap(), merge(&files).unwrap().to_bytes());
}

#[test]
fn a_restorer_writes_as_soon_as_it_can_and_survives_a_bad_push() {
    let items = Json::new().split(&"[1, 2, 3]".into()).unwrap();
    let [first, second, third] = [0, 1, 2].map(|index| items.get(index).unwrap());
    let file = tempfile::NamedTempFile::new().unwrap();
    let (mut restorer, written) = (Restorer::new(file.as_file()), || std::fs::read_to_string(file.path()).unwrap());

    restorer.push(third.clone()).unwrap();
    restorer.push(first.clone()).unwrap();
    assert_eq!((written().as_str(), restorer.waiting()), ("[1", 1));
    assert_refused(restorer.push(first), "twice");
    assert_refused(restorer.push(third), "twice");
    assert_refused(restorer.push(Fragment::new("2", "other", 1)), "another set");
    assert_refused(restorer.push(second.replace("{")), "edited fragment 1");
    restorer.push(second.replace("{}")).unwrap();
    restorer.finish().unwrap();
    assert_eq!(written(), "[1, {}, 3]");

    for (given, missing) in [(0, "fragment 1 is missing"), (1, "missing: 0, 2")] {
        let mut restorer = Restorer::new(Vec::new());
        restorer.push(items.get(given).unwrap()).unwrap();
        assert_refused(restorer.finish(), missing);
    }
}

#[test]
fn a_document_without_items_comes_back_whole() {
    let (json, source) = (Json::new().path("$.o").unwrap(), r#"{"o": [], "n": 1}"#);
    assert_eq!(mapped(&json, piped(source), |_| Change::Skip).unwrap(), source.as_bytes());
    let mut stream = json.restorable(true).stream(piped(source)).unwrap();
    assert_refused(Restorer::new(Vec::new()).finish_with(&stream), "no fragments");
    assert!(stream.next().is_none());
    assert_eq!(Restorer::new(Vec::new()).finish_with(&stream).unwrap(), source.as_bytes());
}

#[test]
fn a_row_does_not_become_the_header() {
    let map = |new: &'static str| {
        let rows = fragmenta::Csv::new().batch(9);
        rows.map(fragmenta::Content::from("id,n\n1,a\n2,b\n"), Vec::new(), |batch| Ok(batch.replace(new))).map(drop)
    };
    assert!(map("2,b\n").unwrap_err().message().contains("without their header"));
    assert!(map("ID,N\n2,b\n").is_ok());
}

#[test]
fn utf8_does_not_go_into_a_document_of_another_encoding() {
    let map = |new: &'static [u8]| {
        let document = fragmenta::Content::from(r#"<?xml version="1.0" encoding="ISO-8859-1"?><r><i>x</i></r>"#);
        fragmenta::Xml::new().map(document, Vec::new(), |item| Ok(item.replace_body(new))).map(drop)
    };
    assert!(map("<i>é</i>".as_bytes()).unwrap_err().message().contains("declares another encoding"));
    assert!(map(b"<i>\xE9</i>").is_ok() && map(b"<i>&#233;</i>").is_ok());
}
