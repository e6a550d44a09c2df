//! Gaps leave the process only where that was asked for, and a folder says what it holds and what became of it.

use std::fs;
use std::path::Path;

use fragmenta::folder::{Folder, Writer};
use fragmenta::{Content, Csv, Delimiter, Fragment, Json, Lines, Result, Splitter, Stream, Xml, merge};

use crate::assert_refused;

fn has_secret(bytes: &[u8]) -> bool {
    bytes.windows(6).any(|window| window == b"SECRET")
}

fn sent(splitter: &dyn Splitter, source: &'static str) -> Vec<Fragment> {
    splitter.split(&source.into()).unwrap().iter().map(|part| Fragment::unpack(part.pack().unwrap()).unwrap()).collect()
}

#[test]
fn a_packed_fragment_has_unselected_data_only_if_it_is_restorable() {
    let json = |path| Json::new().path(path).unwrap();
    let cases: [(&dyn Splitter, _); 8] = [
        (&json("$.users"), r#"{"key": "SECRET", "users": [1, 2]}"#),
        (&json("$.*.a"), r#"{"SECRET": {"a": 1}}"#),
        (&json("$.users").envelope(true).omit("$.key").unwrap(), r#"{"users": [1, 2], "key": "SECRET"}"#),
        (&Xml::new(), "<r key='SECRET'><a/></r>"),
        (&Xml::new(), "<r><a/><!--SECRET--></r>"),
        (&Xml::new().batch(1), "<r><a/>SECRET<a/></r>"),
        (&Xml::new().element("a").unwrap(), "<r><SECRET/><a/></r>"),
        (&Csv::new().skip_rows(1), "SECRET\na,b\n1,2\n"),
    ];
    for (splitter, source) in cases {
        for part in splitter.split(&source.into()).unwrap() {
            let pickled = Fragment::unpack(part.pack_private().unwrap()).unwrap();
            assert!(!has_secret(&part.pack().unwrap()) && !has_secret(&pickled.pack().unwrap()), "{source}");
        }
        assert_refused(merge(sent(splitter, source)), "restorable");
        assert_eq!(merge(sent(&*splitter.to_restorable(), source)).unwrap().to_bytes(), source);
    }
}

#[test]
fn separators_travel() {
    let cases: [(&dyn Splitter, _); 7] = [
        (&Json::new(), "\u{FEFF}[1, 2]\n"),
        (&Json::new().path("$.*").unwrap(), r#"{"a": 1, "b": 2}"#),
        (&Json::new().path("$.a").unwrap().envelope(true), r#"{"k": 0, "a": [1, 2], "z": 3}"#),
        (&Xml::new(), "<?xml version='1.0'?>\n<r xmlns='u'>\n<a/>\n<a/>\n</r>\n"),
        (&Csv::new(), "\u{FEFF}a,b\n\n1,2\n\n3,4\n"),
        (&Lines::new().header_lines(1).trim(true), "h\na\n\nb\n"),
        (&Delimiter::new("END"), "aENDbEND"),
    ];
    for (splitter, source) in cases {
        assert_eq!(merge(sent(splitter, source)).unwrap().to_bytes(), source);
    }
}

fn restored(folder: Folder) -> Result<(String, String)> {
    let mut out = Vec::new();
    let parts = folder.merge_to(&mut out)?;
    Ok((String::from_utf8(out).unwrap(), parts.to_string()))
}

fn holds_secret(folder: &Path) -> bool {
    fs::read_dir(folder).unwrap().any(|entry| has_secret(&fs::read(entry.unwrap().path()).unwrap()))
}

#[test]
fn a_folder_lacks_what_a_filter_left_out() {
    let scratch = tempfile::tempdir().unwrap();
    let (path, source) = (scratch.path().join("p"), r#"{"x": {"ok": true}, "y": {"ssn": "SECRET"}}"#);
    let write = |json: Json| Writer::new(&path).force(true).write(json.stream(Content::from(source)).unwrap()).unwrap();
    let filter = Json::new().path("$[?@.ok]").unwrap();

    assert_eq!(write(filter.clone()).gaps, 0);
    assert!(!holds_secret(&path));
    assert_refused(restored(Folder::open(&path).unwrap()), "restorable");
    let part = Folder::open(&path).unwrap().fragments().next().unwrap().unwrap();
    assert_eq!((part.offset(), part.attributes().get("json.key")), (6, Some("x")));

    assert_eq!(write(filter.restorable(true)).gaps as usize, source.len() - part.len());
    assert_eq!(restored(Folder::open(&path).unwrap()).unwrap().0, source);
}

#[test]
fn loose_fragments_keep_their_gaps_only_as_a_whole_set() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("p");
    let parts = Json::new().path("$.o").unwrap().batch(1).split(&r#"{"k": "SECRET", "o": [1, 2, 3]}"#.into()).unwrap();
    let write =
        |parts: Vec<Fragment>| Writer::new(&path).force(true).write(Stream::loose(parts.into_iter().map(Ok))).unwrap();
    let [first, second, third] = [0, 1, 2].map(|index| parts.get(index).unwrap());

    write(vec![first.replace("[7, 8]"), second.skip(), third.clone()]);
    let expected = r#"{"k": "SECRET", "o": [7, 8, 3]}"#;
    assert_eq!(restored(Folder::open(&path).unwrap()).unwrap().0, expected);
    let read: Result<Vec<_>> = Folder::open(&path).unwrap().fragments().collect();
    assert_eq!(merge(read.unwrap()).unwrap().to_bytes(), expected);

    for subset in [vec![first.clone(), second], vec![first, third]] {
        write(subset);
        assert!(!holds_secret(&path));
        assert_refused(restored(Folder::open(&path).unwrap()), "without their gaps");
    }
}

#[test]
fn an_edit_in_a_folder_is_counted_or_refused() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("p");
    Writer::new(&path).write(Lines::new().record_start("^[a-z]").unwrap().split(&"a\nb\nc\n".into()).unwrap()).unwrap();
    let merged = || restored(Folder::open(&path)?.edited(true).skip_missing(true));
    let save = |name: &str, text: &str| fs::write(path.join(name), text).unwrap();
    assert_eq!(merged().unwrap().1, "3 parts: 0 edited, 0 missing");

    save("part-000001.txt", "");
    assert_refused(merged(), "part-000001.txt: fragment 1 has become empty");
    save("part-000001.txt", " indented\n");
    assert_refused(merged(), "part-000001.txt: edited fragment 1");
    save("part-000001.txt", "x");
    save("part-000001.txt.bak", "b\n");
    fs::rename(path.join("part-000002.txt"), path.join("part-000002.log")).unwrap();
    assert_refused(merged(), "part-000002.log");
    fs::remove_file(path.join("part-000002.log")).unwrap();
    assert_eq!(merged().unwrap(), ("a\nx\n".into(), "3 parts: 1 edited, 1 missing".into()));
}
