//! Folders of fragments: what is written comes back, and what is damaged is noticed.

use std::fs;
use std::path::Path;

use fragmenta::folder::{Folder, Writer};
use fragmenta::internal::Tuning;
use fragmenta::{
    Compression, Content, Csv, Delimiter, ErrorKind, Fragment, Framing, Json, Lines, Result, Segments, Source, Xml,
};
use proptest::prelude::*;

const XML: &str = "<r xmlns:p='urn:p'><g xmlns='urn:g'><p:a k='1'/> <b>x</b></g><!-- c --><g><c/></g></r>\n";

fn merged(folder: &Folder) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    folder.merge_to(&mut bytes).map(|_| bytes)
}

/// Checks that a folder written from `stream` has the fragments of `split`, and restores `content` in both ways.
macro_rules! assert_round_trip {
    ($splitter:expr, $content:expr) => {{
        let (splitter, content) = ($splitter, Content::from($content).with_identifier("set"));
        let expected: Vec<_> =
            splitter.split(&content).unwrap().iter().map(|fragment| fragment.pack().unwrap()).collect();
        let scratch = tempfile::tempdir().unwrap();
        let writer = Writer::new(scratch.path().join("parts")).force(true);
        let piped = Source::reader(std::io::Cursor::new(content.to_vec())).with_identifier("set");
        let tiny_steps = splitter.clone().tuning(Tuning { isa: None, chunk: 3, window: 5 });
        let feeds: [fragmenta::Stream; 3] = [
            splitter.split(&content).unwrap().into(),
            tiny_steps.stream(&content).unwrap().into(),
            tiny_steps.stream(piped).unwrap().into(),
        ];
        for feed in feeds {
            assert_eq!(writer.write(feed).unwrap().fragments, expected.len() as u64);
            let folder = Folder::open(scratch.path().join("parts")).unwrap();
            assert_eq!(
                folder.fragments().map(|fragment| fragment.unwrap().pack().unwrap()).collect::<Vec<_>>(),
                expected
            );
            assert_eq!(merged(&folder).unwrap(), *content);
        }
    }};
}

#[test]
fn every_format_comes_back_with_its_attributes_gaps_and_wrappers() {
    let utf16: Vec<u8> = "\u{FEFF}a;b\r\né;𝄞\r\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_round_trip!(Segments::new(4), "0123456789");
    assert_round_trip!(Segments::new(4), "");
    assert_round_trip!(Json::new().path("$.*").unwrap(), "{\"a\": 1, \"b\\n\": [2]} ");
    assert_round_trip!(Json::new().batch(2), "[1, 2 ,3]");
    assert_round_trip!(Json::new(), " [ ] ");
    assert_round_trip!(Xml::new().depth(2), XML);
    assert_round_trip!(Xml::new().depth(2).batch(2), XML);
    assert_round_trip!(Csv::new(), "title,,\n\na,b,c\n1,2,3\n\n4,5,6");
    assert_round_trip!(Csv::new(), utf16);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_comes_back(text in "[ab,\r\n]{0,30}", batch in 1..4_u64, flag: bool) {
        assert_round_trip!(Lines::new().batch(batch).trim(flag), text.clone());
        assert_round_trip!(Delimiter::new(",").batch(batch).skip_empty(flag), text);
    }
}

#[test]
fn many_and_large_parts_keep_their_order_on_any_number_of_threads() {
    let text: String =
        (0..600).map(|line| format!("{line}").repeat(if line % 97 == 0 { 150_000 } else { 9 }) + "\n").collect();
    let scratch = tempfile::tempdir().unwrap();
    for threads in [1, 2, 7] {
        let path = scratch.path().join(threads.to_string());
        Writer::new(&path).threads(threads).write(Lines::new().stream(Content::from(text.clone())).unwrap()).unwrap();
        assert_eq!(fs::read_to_string(path.join("part-000599.txt")).unwrap(), "599".repeat(9) + "\n");
        assert!(merged(&Folder::open(&path).unwrap().threads(threads)).unwrap() == text.as_bytes());
    }
}

#[test]
fn a_compressed_part_of_compressed_bytes_loses_one_layer() {
    let scratch = tempfile::tempdir().unwrap();
    let writer = Writer::new(scratch.path().join("parts")).force(true).compress(Compression::Gzip);
    let mut content = b"text".to_vec();
    for _ in 0..2 {
        writer.write(Segments::new(100).split(&content.clone().into()).unwrap()).unwrap();
        assert_eq!(merged(&Folder::open(scratch.path().join("parts")).unwrap()).unwrap(), content);
        content = fs::read(scratch.path().join("parts/part-000000.bin.gz")).unwrap();
    }
}

#[test]
fn loose_fragments_keep_their_attributes_and_never_pass_for_a_restorable_split() {
    let scratch = tempfile::tempdir().unwrap();
    let (path, names) = (scratch.path().join("parts"), ["a.png", "../b./x", "c.d e"]);
    let named = names.map(|name| Ok(Fragment::new(name, "set", 0).with_attributes([("filename", name)])));
    Writer::new(&path).write(fragmenta::Stream::loose(named.into_iter())).unwrap();
    assert!(["part-000000.png", "part-000001.bin", "part-000002.bin"].iter().all(|name| path.join(name).exists()));
    let fragments = Folder::open(&path).unwrap().fragments();
    assert!(fragments.map(|fragment| fragment.unwrap().attributes().get("filename").unwrap().to_owned()).eq(names));

    let items = Json::new().stream(Content::from("[1,2]")).unwrap();
    Writer::new(&path).force(true).write(fragmenta::Stream::loose(items)).unwrap();
    assert!(path.join("part-000001.json").exists());
    let folder = Folder::open(&path).unwrap();
    assert_eq!(merged(&folder).unwrap_err().kind(), ErrorKind::Merge);
    assert_eq!(fragmenta::merge(folder.fragments().map(Result::unwrap)).unwrap_err().kind(), ErrorKind::Merge);
    assert_eq!(merged(&folder.framing(Framing::new().demarcator(" "))).unwrap(), b"1 2");
}

#[test]
fn no_damage_to_any_file_gives_other_content() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("parts");
    Writer::new(&path).write(Xml::new().depth(2).split(&XML.into()).unwrap()).unwrap();
    for file in fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()) {
        let intact = fs::read(&file).unwrap();
        for at in 0..intact.len() {
            let mut flipped = intact.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&flipped[..], &intact[..at]] {
                fs::write(&file, damaged).unwrap();
                // The head has text, such as the identifier, on which the content does not depend.
                if let Ok(content) = Folder::open(&path).and_then(|folder| merged(&folder)) {
                    assert!(file.ends_with("_manifest.json") && content == XML.as_bytes(), "{file:?} at {at}");
                }
            }
        }
        fs::write(&file, intact).unwrap();
    }
    fs::write(path.join("_manifest.json"), "{\"fragmenta\": 3}").unwrap();
    assert_eq!(Folder::open(&path).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn an_added_part_is_refused_and_other_files_are_not() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("parts");
    Writer::new(&path).write(Json::new().split(&"[1,2]".into()).unwrap()).unwrap();
    for name in ["notes.json", "part-000001.json~", "part-000001.clean.json", "part-000007.log"] {
        fs::write(path.join(name), "3").unwrap();
    }
    assert_eq!(merged(&Folder::open(&path).unwrap()).unwrap(), b"[1,2]");
    for name in ["part-000002.json", "part-000009.json.gz", "part-1.json", "part-000001b.json"] {
        fs::write(path.join(name), "3").unwrap();
        let error = Folder::open(&path).unwrap_err();
        assert!(error.message().contains("one more") && error.path() == Some(&path.join(name)), "{error}");
        fs::remove_file(path.join(name)).unwrap();
    }
}

#[test]
fn an_index_with_a_stray_byte_is_damaged_whatever_its_checksum() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("parts");
    Writer::new(&path).write(Xml::new().split(&XML.into()).unwrap()).unwrap();
    let (index, head) = (path.join("_manifest.index"), path.join("_manifest.json"));
    let intact = fs::read(&index).unwrap();
    let longer = [&intact[..], b"j"].concat();
    let [old, new] = [&intact, &longer].map(|bytes| format!("{:016x}", twox_hash::XxHash3_64::oneshot(bytes)));
    fs::write(&head, fs::read_to_string(&head).unwrap().replace(&old, &new)).unwrap();
    fs::write(&index, longer).unwrap();
    assert_eq!(Folder::open(&path).unwrap_err().message(), "the manifest is damaged");
}

#[cfg(unix)]
#[test]
fn a_source_that_is_truncated_meanwhile_leaves_no_folder() {
    let scratch = tempfile::tempdir().unwrap();
    let (source, path) = (scratch.path().join("log"), scratch.path().join("parts"));
    fs::write(&source, "line\n".repeat(200_000)).unwrap();
    let feed = Lines::new().batch(50_000).stream(Source::open(&source).unwrap()).unwrap();
    let error = Writer::new(&path).write(feed.on_progress(move |_| fs::write(&source, "").unwrap())).unwrap_err();
    assert!(error.message().contains("truncated") && !path.exists(), "{error}");
}

#[cfg(unix)]
#[test]
fn parts_of_a_private_file_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let (source, scratch) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    let path = scratch.path().join("parts");
    Writer::new(&path).write(Segments::new(1).stream(Source::open(source.path()).unwrap()).unwrap()).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

/// These folders are never written again: every release must open them.
#[test]
fn folders_of_version_1_open() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/folder/version-1");
    let open = |name| Folder::open(samples.join(name)).unwrap();
    assert_eq!(merged(&open("xml")).unwrap(), XML.as_bytes());
    let utf16: Vec<u8> = "\u{FEFF}id;name\r\n1;é\r\n2;b".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(merged(&open("csv-utf16-gzip")).unwrap(), utf16);
    assert_eq!(merged(&open("json-edited").edited(true)).unwrap(), b"{\"n\": [1, 2, 30]}\n");
    let entry = open("archive").fragments().next().unwrap().unwrap();
    assert_eq!((entry.body(), entry.attributes().get("filename")), (&b"A"[..], Some("a.txt")));
    #[cfg(feature = "archive")]
    {
        let restored = merged(&open("archive")).unwrap();
        assert!(fragmenta::archive::Archive::new().split(&restored.into()).unwrap().bodies().eq([b"A"]));
    }
}

#[test]
fn edits_inside_json_lines_stay_on_their_lines() {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("parts");
    let lines = Content::from("{\"a\":1}\n{\"b\":2}\n");
    Writer::new(&path).write(Json::new().path("$.a").unwrap().stream(lines).unwrap()).unwrap();
    fs::write(path.join("part-000000.json"), "[\n  3\n]\n").unwrap();
    assert_eq!(merged(&Folder::open(&path).unwrap().edited(true)).unwrap(), b"{\"a\":[3]}\n{\"b\":2}\n");
}

#[cfg(all(unix, feature = "archive"))]
#[test]
fn a_tree_with_a_link_to_nothing_can_be_synced() {
    use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter, Files};
    let (scratch, mut tar) = (tempfile::tempdir().unwrap(), Vec::new());
    std::os::unix::fs::symlink("absent", scratch.path().join("link")).unwrap();
    ArchiveWriter::new(ArchiveFormat::Tar).write_files(&Files::find([scratch.path()]).unwrap(), &mut tar).unwrap();
    let writer = Writer::new(scratch.path().join("new/parents/tree")).sync(true);
    assert_eq!(Archive::new().extract_with(Content::from(tar), &writer).unwrap().links, 1);
}

/// Merges a folder whose first part has been overwritten, and whose other parts are gone unless `keeps_others`.
fn with_first_part(split: fragmenta::Fragments, part: &[u8], keeps_others: bool) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("parts");
    Writer::new(&path).write(split).unwrap();
    for file in fs::read_dir(&path).unwrap().map(|entry| entry.unwrap()) {
        match file.file_name().to_str().unwrap().strip_prefix("part-") {
            Some(name) if name.starts_with("000000") => fs::write(file.path(), part).unwrap(),
            Some(_) if !keeps_others => fs::remove_file(file.path()).unwrap(),
            _ => {}
        }
    }
    let folder = Folder::open(&path).unwrap().edited(true).skip_missing(true);
    let by_fragments = folder.fragments().collect::<Result<Vec<_>>>().and_then(fragmenta::merge);
    assert_eq!(by_fragments.ok().map(|whole| whole.to_bytes().to_vec()), merged(&folder).ok());
    merged(&folder)
}

#[test]
fn a_row_does_not_become_the_header() {
    let edit = |part: &str, keeps_others| {
        with_first_part(
            Csv::new().batch(2).split(&"id,n\n1,a\n2,b\n3,c\n".into()).unwrap(),
            part.as_bytes(),
            keeps_others,
        )
    };
    for (part, keeps_others) in [("1,a\n2,b\n", true), ("1,a\n2,b\n", false), ("2,b\n", false), ("1,A\n2,B\n", false)] {
        let error = edit(part, keeps_others).unwrap_err();
        assert!(error.message().contains("without") && error.path().unwrap().ends_with("part-000000.csv"), "{error}");
    }
    assert!(edit("2,b\n", true).unwrap_err().message().contains("header"));
    for part in ["id,n\n2,b\n", "ID,name\n2,b\n", "key,name\n1,A\n2,B\n"] {
        assert_eq!(edit(part, false).unwrap(), part.as_bytes());
    }
}

#[test]
fn utf8_does_not_go_into_a_document_of_another_encoding() {
    let declared = |rest: &[u8]| [br#"<?xml version="1.0" encoding="ISO-8859-1"?>"#, rest].concat();
    let edit = |source: &str, part: &[u8]| {
        with_first_part(Xml::new().split(&declared(source.as_bytes()).into()).unwrap(), &declared(part), true)
    };
    assert!(edit("<r><i>x</i></r>", "<i>é</i>".as_bytes()).unwrap_err().message().contains("another encoding"));
    assert_eq!(edit("<r><i>x</i></r>", b"<i>\xE9</i>").unwrap(), declared(b"<r><i>\xE9</i></r>"));
    // This source was UTF-8 all along.
    assert_eq!(edit("<r><i>ü</i></r>", "<i>é</i>".as_bytes()).unwrap(), declared("<r><i>é</i></r>".as_bytes()));
}

#[test]
fn gaps_longer_than_one_read_come_back_with_and_without_mapping() {
    let text = |len: usize| "0123456789".repeat(len / 10);
    let source = format!(
        r#"{{"a":"{}","b":[1,2],"c":"{}","d":{{"b":[3]}},"e":"{}"}}"#,
        text(9 << 20),
        text(3 << 20),
        text(5 << 20)
    );
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("parts");
    Writer::new(&path).write(Json::new().path("$..b[*]").unwrap().split(&source.clone().into()).unwrap()).unwrap();
    for map in [true, false] {
        let folder = Folder::open_with(&path, map).unwrap();
        assert!(merged(&folder).unwrap() == source.as_bytes());
        assert!(fragmenta::merge(folder.fragments().map(Result::unwrap)).unwrap().to_bytes() == source);
    }
}

#[test]
fn an_edit_in_version_1_does_not_escape_its_line_end() {
    let folder = Folder::open(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/folder/version-1/csv-escape")).unwrap();
    let edit = |row: &'static str| {
        let mut fragments: Vec<_> = folder.fragments().map(Result::unwrap).collect();
        fragments[1] = fragments[1].replace_body(row);
        fragmenta::merge(fragments).map(|merged| merged.to_bytes())
    };
    for row in ["3,C:\\", "3,C:\\\n"] {
        assert_eq!(edit(row).unwrap_err().kind(), ErrorKind::Merge);
    }
    assert_eq!(edit("3,C:\\\\").unwrap(), "a,b\n1,2\n,\n3,C:\\\\\n5,6");
}
