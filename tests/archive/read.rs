use std::io::Read;

use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter, packaged_attributes};
use fragmenta::{Content, ErrorKind, Fragment, Source};
use proptest::prelude::*;
use tar::EntryType::{Directory, Link, Regular, Symlink, XGlobalHeader, XHeader};
use zip::CompressionMethod::{Bzip2, Deflated, Stored};

use crate::common::*;
use crate::support::seeded;

fn message(archive: &Archive, bytes: &[u8]) -> String {
    read(archive, bytes).unwrap_err().message().into()
}

fn samples() -> Vec<(Archive, Vec<u8>)> {
    let file = |index| Ok(Fragment::new("some text ".repeat(20), "s", index));
    let one = |format| {
        let mut bytes = Vec::new();
        ArchiveWriter::new(format).write((0..2).map(file), &mut bytes).unwrap();
        (Archive::new().format(format), bytes)
    };
    FORMATS.map(one).into()
}

#[test]
fn stored_entries_are_slices() {
    for bytes in [tar_of(&[("a", Regular, "text")]), zip_of(method(Stored), &[("a", b"text")])] {
        let content = Content::from(bytes);
        let file = Archive::new().split(&content).unwrap().get(0).unwrap();
        assert_eq!((file.body(), file.body().as_ptr()), (&b"text"[..], content[file.offset() as usize..].as_ptr()));
    }
}

#[test]
fn a_hard_link_has_the_bytes_that_its_target_had_then() {
    let tar = tar_of(&[
        ("./a", Regular, "old"),
        ("s", Symlink, "a"),
        ("b", Link, "a"),
        ("a", Regular, "new"),
        ("c", Link, "./a"),
        ("t", Link, "s"),
        ("d", Link, "b"),
    ]);
    for bytes in [gzip(&tar), tar] {
        assert_eq!(bodies(&read(&Archive::new(), &bytes).unwrap()), [b"old", b"old", b"new", b"new", b"old"]);
        assert_eq!(bodies(&read(&Archive::new().filter("^[cd]").unwrap(), &bytes).unwrap()), [b"new", b"old"]);
    }
    assert!(message(&Archive::new(), &tar_of(&[("b", Link, "gone")])).contains("not in the archive"));
}

#[test]
fn hard_links_count_towards_the_limit() {
    let tar = tar_of(&[("a", Regular, "12345"), ("b", Link, "a"), ("c", Link, "a")]);
    assert_eq!(read(&Archive::new().max_decoded(10), &tar).unwrap().len(), 3);
    assert_eq!(read(&Archive::new().max_decoded(9), &tar).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn pax_values_may_have_line_ends() {
    let tar = tar_of(&[
        ("g", XGlobalHeader, "13 uname=ann\n"),
        ("x", XHeader, "22 SCHILY.xattr.k=a\nb\n14 path=d/a\nb\n14 mtime=-1.5\n"),
        ("short", Regular, "one"),
        ("next", Regular, "two"),
    ]);
    let files = read(&Archive::new(), &tar).unwrap();
    let seen = |name| files.iter().map(|file| attribute(file, name)).collect::<Vec<_>>();
    assert_eq!(seen("filename"), ["a\nb", "next"]);
    assert_eq!(seen("file.owner"), ["ann", "ann"]);
    assert_eq!(seen("file.lastModifiedTime"), ["1969-12-31T23:59:59+0000", "2020-09-13T12:26:40+0000"]);
}

#[test]
fn a_sparse_file_has_zeros_in_its_holes() {
    let pax = |records: &[&str]| -> String {
        records.iter().map(|record| format!("{} GNU.sparse.{record}\n", record.len() + 15)).collect()
    };
    let in_data = format!("{:\0<512}abc", "2\n1\n2\n5\n1\n");
    let tar_with = |records: &[&str], data: &str| {
        tar_of(&[("x", XHeader, &pax(records)), ("a", Regular, data), ("b", Link, "a"), ("c", Regular, "next")])
    };
    for tar in [
        tar_with(&["size=7", "offset=1", "numbytes=2", "offset=5", "numbytes=1"], "abc"),
        tar_with(&["size=7", "map=1,2,5,1,7,0"], "abc"),
        tar_with(&["major=1", "minor=0", "realsize=7"], &in_data),
    ] {
        assert_eq!(bodies(&read(&Archive::new(), &tar).unwrap()), [&b"\0ab\0\0c\0"[..], b"\0ab\0\0c\0", b"next"]);
    }
    for map in ["map=1,2", "map=1,4", "map=5,1,1,2", "map=1,2,7,1", "map=1,2,5", "major=1"] {
        assert!(message(&Archive::new(), &tar_with(&["size=7", map], "abc")).contains("bad sparse map"), "{map}");
    }
    let large = tar_of(&[("x", XHeader, &pax(&["size=70000000", "map=5,3"])), ("a", Regular, "abc")]);
    assert_eq!(
        Archive::new().feeder().unwrap().feed(&large).next().unwrap().unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    let file = Archive::new().split(&large.into()).unwrap().get(0).unwrap();
    assert_eq!((file.len(), &file.body()[4..9]), (70_000_000, &b"\0abc\0"[..]));
    let terabyte = Content::from(tar_with(&["size=1000000000000", "map=0,3"], "abc"));
    assert_eq!(Archive::new().stream(terabyte).unwrap().next().unwrap().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn joined_tars_lose_nothing() {
    let joined = [tar_of(&[("a", Regular, "1")]), tar_of(&[("d/", Directory, ""), ("b", Regular, "2")])].concat();
    assert_eq!(bodies(&read(&Archive::new(), &joined).unwrap()), [b"1", b"2"]);
    assert!(message(&Archive::new(), &[joined, vec![b'x'; 512]].concat()).contains("after the end"));
}

#[test]
fn an_archive_that_is_cut_off_is_an_error() {
    let tar = tar_of(&[("a", Regular, "1")]);
    for (archive, bytes) in samples().into_iter().chain([(Archive::new(), gzip(&tar))]) {
        let whole = read(&archive, &bytes).unwrap();
        // One block of a tar's end marker will do, and a FlowFile stream has no end marker.
        let needed = bytes.len() - if bytes.ends_with(&[0; 1024]) { 512 } else { 0 };
        let is_between =
            |len| !bytes.ends_with(&[0]) && len == bytes.len() / 2 && whole[0].offset() + 200 == len as u64;
        for len in (0..needed).filter(|&len| (len % 256 == 0 || len % 97 == 0 || len + 4 > needed) && !is_between(len))
        {
            assert_eq!(read(&archive, &bytes[..len]).unwrap_err().kind(), ErrorKind::Format, "{archive:?} at {len}");
        }
    }
}

#[test]
fn zip_methods_and_checksums() {
    let text = "some text ".repeat(50);
    for compression in [Stored, Deflated, Bzip2] {
        let mut zip = zip_of(method(compression).unix_permissions(0o751), &[("é/a", text.as_bytes()), ("empty", b"")]);
        let files = read(&Archive::new(), &zip).unwrap();
        assert_eq!(bodies(&files), [text.as_bytes(), b""]);
        assert_eq!([attribute(&files[0], "path"), attribute(&files[0], "file.permissions")], ["é", "rwxr-x--x"]);
        let directory = memchr::memmem::find(&zip, b"PK\x01\x02").unwrap();
        zip[directory + 16] ^= 1;
        assert!(message(&Archive::new(), &zip).contains("is damaged"), "{compression}");
    }
}

#[test]
fn passwords() {
    use zip::unstable::write::FileOptionsExt;
    let ways = [
        ("AES", method(Deflated).with_aes_encryption(zip::AesMode::Aes256, "secret")),
        ("AES", method(Stored).with_aes_encryption(zip::AesMode::Aes128, "secret")),
        ("ZIP_STANDARD", method(Deflated).with_deprecated_encryption(b"secret").unwrap()),
    ];
    for (name, options) in ways {
        let zip = Content::from(zip_of(options, &[("a", b"for your eyes only")]));
        let file = Archive::new().password("secret").split(&zip).unwrap().get(0).unwrap();
        assert_eq!((file.body(), &*attribute(&file, "file.encryptionMethod")), (&b"for your eyes only"[..], name));
        assert!(Archive::new().split(&zip).unwrap_err().message().contains("is encrypted"));
        assert!(Archive::new().password("guess").split(&zip).unwrap_err().message().contains("password"));
    }
    assert!(!format!("{:?}", Archive::new().password("secret")).contains("secret"));
}

#[test]
fn names_in_other_encodings() {
    let mut zip = zip_of(method(Stored), &[("@@", b"")]);
    while let Some(at) = memchr::memmem::find(&zip, b"@@") {
        zip[at..at + 2].copy_from_slice(b"\x82\xa0");
    }
    assert_eq!(attribute(&read(&Archive::new(), &zip).unwrap()[0], "filename"), "éá");
    assert_eq!(attribute(&read(&Archive::new().charset("shift_jis").unwrap(), &zip).unwrap()[0], "filename"), "あ");
    assert_eq!(Archive::new().charset("klingon").unwrap_err().kind(), ErrorKind::InvalidOption);
}

#[test]
fn bombs_are_refused() {
    let zeros = "\0".repeat(100_000);
    let zip = zip_of(method(Deflated), &[("a", zeros.as_bytes())]);
    for bytes in [&zip, &gzip(&tar_of(&[("a", Regular, &zeros)]))] {
        let refused = Archive::new().max_decoded(99_999).stream(Content::from(bytes.clone())).unwrap().next();
        assert_eq!(refused.unwrap().unwrap_err().kind(), ErrorKind::Limit);
        assert_eq!(Archive::new().max_decoded(110_000).split(&bytes.clone().into()).unwrap().len(), 1);
    }

    let directory = memchr::memmem::find(&zip, b"PK\x01\x02").unwrap();
    let mut understated = zip.clone();
    understated[directory + 24..directory + 28].copy_from_slice(&10_u32.to_le_bytes());
    assert!(message(&Archive::new(), &understated).contains("stated size"));

    let mut overlapping = zip_of(method(Deflated), &[("a", b"same"), ("b", b"same")]);
    let second = memchr::memmem::rfind(&overlapping, b"PK\x01\x02").unwrap();
    overlapping[second + 42..second + 46].fill(0);
    assert!(message(&Archive::new(), &overlapping).contains("overlap"));
}

#[test]
fn a_terabyte_is_refused_by_default_from_its_header() {
    let mut header = tar::Header::new_gnu();
    header.set_size(1 << 40);
    header.set_cksum();
    let refused = Archive::new().stream(Content::from(gzip(header.as_bytes()))).unwrap().next();
    assert_eq!(refused.unwrap().unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_pipe_yields_an_entry_before_it_reads_on() {
    struct Stalled;
    impl Read for Stalled {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("read past the first entry")
        }
    }
    let first = std::io::Cursor::new(tar_of(&[("a", Regular, "1")])).take(1024);
    assert_eq!(
        Archive::new().stream(Source::reader(first.chain(Stalled))).unwrap().next().unwrap().unwrap().body(),
        b"1"
    );
}

#[test]
fn flowfile_v2_is_read_if_named() {
    let package = b"\0\x01\0\x01A\0\x01a\0\0\0\0\0\0\0\x02hi";
    let files = read(&Archive::new().format(ArchiveFormat::FlowFileV2), package).unwrap();
    assert_eq!((files[0].body(), &*attribute(&files[0], "A")), (&b"hi"[..], "a"));
    let typed = Content::from(&package[..]).with_attributes([("mime.type", "application/flowfile-v2")]);
    assert_eq!(Archive::new().split(&typed).unwrap().len(), 1);
    assert!(message(&Archive::new(), package).contains("not a tar"));
}

#[test]
fn flowfile_v1_is_detected() {
    let properties = r#"<?xml version="1.0" encoding="UTF-8"?><!DOCTYPE properties
  SYSTEM "http://java.sun.com/dtd/properties.dtd">
<properties><entry key="a&amp;b">1 &lt; 2</entry><entry key="fragment.index">7</entry></properties>"#;
    let package = tar_of(&[("flowfile.attributes", Regular, properties), ("flowfile.content", Regular, "hi")]);
    let files = read(&Archive::new(), &package).unwrap();
    assert_eq!((files[0].body(), &*attribute(&files[0], "a&b")), (&b"hi"[..], "1 < 2"));
    assert_eq!((files[0].index(), packaged_attributes(&files[0]).get("fragment.index")), (0, Some("7")));
}

#[test]
#[ignore = "needs FRAGMENTA_SUITES"]
fn suite_of_other_programs_archives() {
    let folder = std::path::Path::new(&std::env::var_os("FRAGMENTA_SUITES").unwrap()).join("archives");
    let expected: Vec<serde_json::Value> =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert!(!expected.is_empty());
    for archive in expected {
        let bytes = std::fs::read(folder.join(archive["file"].as_str().unwrap())).unwrap();
        let entries = archive["entries"].as_array().unwrap().iter().filter(|entry| entry["type"] == "file");
        let wanted = entries.map(|entry| (entry["name"].as_str().unwrap().into(), entry["size"].as_u64().unwrap()));
        let found = |file: &Fragment| {
            let name = format!("{}/{}", attribute(file, "path").trim_end_matches('/'), attribute(file, "filename"));
            (name.trim_start_matches('/').to_owned(), file.len() as u64)
        };
        let files = read(&Archive::new(), &bytes).unwrap();
        assert_eq!(files.iter().map(found).collect::<Vec<_>>(), wanted.collect::<Vec<_>>(), "{}", archive["file"]);
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn damage_gives_one_answer_and_no_panic(sample in 0..FORMATS.len(), flips in prop::collection::vec(any::<(usize, u8)>(), 1..4)) {
        let (archive, mut bytes) = samples().swap_remove(sample);
        for (at, value) in flips {
            let at = at % bytes.len();
            bytes[at] = value;
        }
        if let (Ok(files), ArchiveFormat::Zip) = (read(&archive, &bytes), FORMATS[sample]) {
            prop_assert!(files.iter().all(|file| file.body() == "some text ".repeat(20).as_bytes()));
        }
    }
}

#[test]
fn a_filter_that_matches_no_file_is_an_error() {
    let tar = tar_of(&[("logs/", tar::EntryType::Directory, ""), ("logs/a.json", tar::EntryType::Regular, "1")]);
    let zip = zip_of(method(zip::CompressionMethod::Stored), &[("logs/a.json", b"1")]);
    for (archive, filter) in [(&tar, "jsno"), (&tar, "/$"), (&zip, "jsno")] {
        let filtered = Archive::new().filter(filter).unwrap();
        assert!(read(&filtered, archive).unwrap_err().message().contains("the archive has \"logs/a.json\""));
        assert!(read(&filtered.allow_unmatched(true), archive).unwrap().is_empty());
    }
    assert!(read(&Archive::new().filter("jsno").unwrap(), &tar_of(&[])).unwrap().is_empty());
}

#[test]
fn a_file_that_is_not_mapped_gives_the_same_files() {
    use tar::EntryType::{Link, Regular};
    let tar = tar_of(&[("a", Regular, "one"), ("b", Link, "a"), ("c", Regular, "two"), ("d", Link, "c")]);
    let zip = zip_of(method(zip::CompressionMethod::Deflated), &[("a", b"one"), ("b", b"")]);
    for archive in [gzip(&tar), gzip(&zip), tar, zip] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &archive).unwrap();
        let stream = Archive::new().stream(fragmenta::Source::read(&file).unwrap()).unwrap();
        let files: Vec<_> = stream.map(|file| file.unwrap()).collect();
        assert_eq!(bodies(&files), bodies(&read(&Archive::new(), &archive).unwrap()));
    }
}
