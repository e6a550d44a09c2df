use std::fs;
use std::os::unix::fs::MetadataExt;

use fragmenta::archive::{Archive, ArchiveWriter, Extracted, Files};
use fragmenta::{Content, ErrorKind, Result};
use tar::EntryType::{self, Directory, Link, Regular, Symlink};
use tempfile::{TempDir, tempdir};

use crate::common::*;

fn extract(entries: &[(&str, EntryType, &str)]) -> (TempDir, Result<Extracted>) {
    let scratch = tempdir().unwrap();
    let outcome = Archive::new().extract(Content::from(tar_of(entries)), scratch.path().join("out"));
    (scratch, outcome)
}

#[test]
fn the_tree_has_its_modes_times_and_links() {
    let (scratch, outcome) = extract(&[
        ("./", Directory, ""),
        ("./d/", Directory, ""),
        ("./d/a", Regular, "one"),
        ("/rooted/b", Link, "d/a"),
        ("d/up", Symlink, "../rooted/b"),
        ("empty/", Directory, ""),
    ]);
    let (made, out) = (outcome.unwrap(), scratch.path().join("out"));
    assert_eq!((made.files, made.bytes, made.folders, made.links), (2, 6, 3, 1));
    assert_eq!(fs::read(out.join("d/up")).unwrap(), b"one");
    for path in ["d", "d/a", "empty"] {
        let metadata = fs::metadata(out.join(path)).unwrap();
        assert_eq!((metadata.mode() & 0o707, metadata.mtime()), (0o700, TIME as i64), "{path}");
    }
}

#[test]
fn nothing_is_written_outside_through_a_link_or_over_an_entry() {
    let hostile: [&[_]; 7] = [
        &[("../a", Regular, "x")],
        &[("d/../../a", Regular, "x")],
        &[("a", Regular, "1"), ("./a", Regular, "2")],
        &[("a", Regular, "1"), ("a/b", Regular, "2")],
        &[("d/", Directory, ""), ("l", Symlink, "d"), ("l/a", Regular, "x")],
        &[("b", Regular, "1"), ("a", Symlink, "b"), ("a", Regular, "2")],
        &[(".", Regular, "x")],
    ];
    for entries in hostile {
        let (scratch, outcome) = extract(entries);
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Unsupported, "{entries:?}");
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0, "{entries:?}");
    }
}

#[test]
fn links_that_could_lead_out_are_named_and_not_made() {
    let (scratch, outcome) = extract(&[
        ("a", Symlink, "/x"),
        ("b", Symlink, "../x"),
        ("d/here", Symlink, ".."),
        ("c", Symlink, "d/here/.."),
    ]);
    assert_eq!(outcome.unwrap().skipped_links, ["a", "b", "c"]);
    assert_eq!(fs::read_dir(scratch.path().join("out")).unwrap().count(), 1);
}

#[test]
fn a_folder_with_files_is_left_alone_and_max_files_holds() {
    let (scratch, tar) = (tempdir().unwrap(), Content::from(tar_of(&[("d/a", Regular, "1")])));
    assert_eq!(Archive::new().max_files(1).extract(&tar, &scratch).unwrap_err().kind(), ErrorKind::Limit);
    Archive::new().max_files(2).extract(&tar, &scratch).unwrap();
    assert_eq!(Archive::new().extract(&tar, &scratch).unwrap_err().kind(), ErrorKind::Io);
    assert!(scratch.path().join("d/a").exists());
}

#[test]
fn files_come_back_from_every_format() {
    let (scratch, _) = extract(&[("d/a", Regular, "one"), ("d/e/é", Regular, ""), ("d/l", Symlink, "a")]);
    let tree = scratch.path().join("out");
    for format in FORMATS {
        let (mut bytes, again) = (Vec::new(), tempdir().unwrap());
        ArchiveWriter::new(format).write_files(&Files::find([&tree]).unwrap(), &mut bytes).unwrap();
        Archive::new().format(format).extract(Content::from(bytes), &again).unwrap();
        for path in ["d/a", "d/e/é", "d/l"].map(|path| tree.join(path)) {
            let view = |path: &std::path::Path| {
                let metadata = fs::metadata(path).unwrap();
                (fs::read(path).unwrap(), metadata.mode(), metadata.mtime())
            };
            assert_eq!(view(&again.path().join(path.strip_prefix("/").unwrap())), view(&path), "{format:?}");
        }
    }
}

#[test]
fn an_entry_may_have_the_name_of_the_manifest() {
    let (scratch, tar) = (tempdir().unwrap(), Content::from(tar_of(&[("_manifest.json", Regular, "theirs")])));
    let writer = fragmenta::folder::Writer::new(scratch.path().join("out")).force(true);
    assert_eq!(Archive::new().extract_with(&tar, &writer).unwrap().files, 1);
    assert!(Archive::new().extract_with(&tar, &writer).is_err(), "the folder is not marked as one to replace");
    assert_eq!(fs::read(scratch.path().join("out/_manifest.json")).unwrap(), b"theirs");
}
