use std::io::{Cursor, Write};

use fragmenta::archive::{self, Archive, ArchiveFormat, ArchiveWriter, packaged_attributes};
use fragmenta::{Container, Content, ErrorKind, Fragment, Lines, MergeOptions, merge};
use proptest::prelude::*;
use tar::EntryType::{Directory, Regular, Symlink};

use crate::common::*;
use crate::support::seeded;

fn written(writer: &ArchiveWriter, fragments: &[Fragment]) -> Vec<u8> {
    let mut bytes = Vec::new();
    writer.write(fragments.iter().cloned().map(Ok), &mut bytes).unwrap();
    bytes
}

fn named(path: &str, filename: &str) -> Fragment {
    Fragment::new("x", "s", 0).with_attributes([("path", path), ("filename", filename)])
}

fn zip_names(fragments: &[Fragment]) -> Vec<String> {
    let entries = list_zip(&written(&ArchiveWriter::new(ArchiveFormat::Zip), fragments));
    entries.into_iter().map(|entry| String::from_utf8(entry.name).unwrap()).collect()
}

fn tar_with_gaps() -> Vec<u8> {
    tar_of(&[
        ("./d/", Directory, ""),
        ("./d/a", Regular, "one"),
        ("l", Symlink, "/x"),
        ("../b", Regular, "two"),
        ("e/", Directory, ""),
    ])
}

#[test]
fn merging_a_tar_gives_the_same_entries() {
    let mut odd = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(0);
    header.set_mode(0o4711);
    header.set_mtime(TIME);
    odd.append_data(&mut header, "long/".repeat(60) + "é", &[][..]).unwrap();
    header.as_old_mut().name = [0; 100];
    header.as_old_mut().name[..3].copy_from_slice(b"\xe9\x81\xff");
    header.set_cksum();
    odd.append(&header, &[][..]).unwrap();
    for tar in [tar_with_gaps(), odd.into_inner().unwrap(), tar_of(&[("only/", Directory, "")]), tar_of(&[])] {
        let files = Archive::new().split(&gzip(&tar).into()).unwrap();
        assert_eq!(list_tar(&merge(&files).unwrap().to_bytes()), list_tar(&tar));
    }
}

#[test]
fn merging_a_zip_gives_the_same_entries() {
    let (mut writer, options) = (zip::ZipWriter::new(Cursor::new(Vec::new())), method(zip::CompressionMethod::Stored));
    writer.add_directory("é", options).unwrap();
    writer.start_file("é/a", options.unix_permissions(0o600)).unwrap();
    writer.write_all(b"one").unwrap();
    writer.add_symlink("l", "é/a", options).unwrap();
    let zip = writer.finish().unwrap().into_inner();
    assert_eq!(
        list_zip(&merge(Archive::new().split(&zip.clone().into()).unwrap()).unwrap().to_bytes()),
        list_zip(&zip)
    );
}

#[test]
fn edits_skips_and_the_wire_keep_the_other_entries() {
    let files = read(&Archive::new().restorable(true), &tar_with_gaps()).unwrap();
    let travelled =
        [files[1].replace("three"), files[0].skip()].map(|file| Fragment::unpack(file.pack().unwrap()).unwrap());
    let mut expected = list_tar(&tar_with_gaps());
    expected.remove(1);
    expected[2].0.data = b"three".into();
    assert_eq!(list_tar(&merge(travelled.to_vec()).unwrap().to_bytes()), expected);
}

#[test]
fn folders_and_links_are_packed_only_if_restorable() {
    let mut tar = tar::Builder::new(Vec::new());
    let mut link = tar::Header::new_gnu();
    link.set_entry_type(tar::EntryType::Symlink);
    link.set_size(0);
    tar.append_link(&mut link, "link", "SECRET").unwrap();
    let mut file = tar::Header::new_gnu();
    file.set_size(1);
    tar.append_data(&mut file, "a", &b"A"[..]).unwrap();
    let tar = Content::from(tar.into_inner().unwrap());
    for restorable in [false, true] {
        let files = Archive::new().restorable(restorable).split(&tar).unwrap();
        let packed = files.get(0).unwrap().pack().unwrap();
        assert_eq!(packed.windows(6).any(|bytes| bytes == b"SECRET"), restorable);
        let restored = merge([Fragment::unpack(packed).unwrap()]);
        assert_eq!(restored.is_err_and(|error| error.hint().unwrap().contains("restorable")), !restorable);
        assert_eq!(list_tar(&merge(files).unwrap().to_bytes()).len(), 2);
    }
}

#[test]
fn a_stream_restores_only_whole_and_with_its_gaps() {
    let stream = |restorable| Archive::new().restorable(restorable).stream(Content::from(tar_with_gaps())).unwrap();
    let mut tar = Vec::new();
    archive::restore(stream(true), &mut tar).unwrap();
    assert_eq!(list_tar(&tar), list_tar(&tar_with_gaps()));
    for broken in [stream(false).collect::<Vec<_>>(), stream(true).take(1).collect(), stream(true).skip(1).collect()] {
        assert_eq!(archive::restore(broken, Vec::new()).unwrap_err().kind(), ErrorKind::Merge);
    }
}

#[test]
fn names_are_distinct_and_stay_in_the_folder() {
    let fragments =
        [named("/a/../../b", "c.txt"), named("./b/", "c.txt"), named("b", "c-2.txt"), named("", ""), named("é", "a:b")];
    assert_eq!(zip_names(&fragments), ["b/c.txt", "b/c-2.txt", "b/c-2-2.txt", "part-000000", "é/a:b"]);
    let lines = Lines::new().split(&Content::from("a\nb\n").with_attributes([("filename", "in.log")])).unwrap();
    assert_eq!(zip_names(&lines.iter().collect::<Vec<_>>()), ["in-000000.log", "in-000001.log"]);
}

#[test]
fn what_a_format_cannot_hold_is_an_error() {
    let cases = [
        (ArchiveFormat::Tar, "a\0b".into()),
        (ArchiveFormat::Zip, "n".repeat(70_000)),
        (ArchiveFormat::FlowFileV1, "\u{1}".into()),
    ];
    for (format, name) in cases {
        let joined = MergeOptions::new().container(ArchiveWriter::new(format)).join([named("", &name)]);
        assert_eq!(joined.unwrap_err().kind(), ErrorKind::Unsupported, "{format:?}");
    }
    assert_eq!(ArchiveWriter::new(ArchiveFormat::Zip).level(10).unwrap_err().kind(), ErrorKind::InvalidOption);
}

#[test]
fn a_large_entry_is_deflated_in_chunks_that_join() {
    // Text, and then noise that is stored.
    let noise = std::iter::successors(Some(1_u32), |n| Some(n.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)));
    let mut body = "all work and no play ".repeat(40_000).into_bytes();
    body.extend(noise.map(|n| (n >> 24) as u8).take(600_000));
    let file =
        [Fragment::new(body.clone(), "s", 0).with_attributes([("file.lastModifiedTime", "2020-01-01T00:00:00Z")])];
    for level in [0, 1] {
        let writer = ArchiveWriter::new(ArchiveFormat::Zip).level(level).unwrap();
        let zip = written(&writer.clone().threads(3), &file);
        assert!(list_zip(&zip)[0].data == body && zip == written(&writer.clone().threads(1), &file));
        assert_eq!(zip.len() < 620_000, level > 0);
        assert!(zip.len() as u64 <= writer.size_bound(&file[0]) + writer.trailer_bound());
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn every_format_gives_back_what_it_was_given(
        format in prop::sample::select(&FORMATS[..]),
        files in prop::collection::vec((prop::collection::vec(any::<u8>(), 0..1100), "[aé<&\n ]{1,120}", 1..4_000_000_000_i64), 1..5),
    ) {
        let fragment = |(index, (body, name, seconds)): (usize, &(Vec<u8>, String, i64))| {
            let time = jiff::Timestamp::from_second(*seconds).unwrap().to_string().replace('Z', "+0000");
            let attributes = [("filename", format!("{index}{name}")), ("file.lastModifiedTime", time), ("file.permissions", "rw-r-----".into())];
            Fragment::new(body.clone(), "s", index as u64).with_attributes(attributes)
        };
        let (fragments, writer) = (files.iter().enumerate().map(fragment).collect::<Vec<_>>(), ArchiveWriter::new(format));
        let bytes = written(&writer, &fragments);
        prop_assert!(bytes.len() as u64 <= fragments.iter().map(|file| writer.size_bound(file)).sum::<u64>() + writer.trailer_bound());
        let archive = Archive::new().format(format);
        let merged = merge(read(&archive, &bytes).unwrap()).unwrap();
        let back = read(&archive, &merged.to_bytes()).unwrap();
        prop_assert_eq!(bodies(&back), bodies(&fragments));
        for (back, given) in back.iter().zip(&fragments) {
            let kept = packaged_attributes(back);
            let is_stored = |(name, _): &(&str, &str)| format.extension() == "pkg" || !name.starts_with("fragment.");
            for (name, value) in given.attributes().iter().filter(is_stored) {
                prop_assert_eq!(kept.get(name), Some(value));
            }
        }
    }
}

#[test]
fn restoring_keeps_odd_names_and_devices() {
    let names = ["/a", "//b", "d//e", "./é", "../up", "f/./g", "a:é", "file/"];
    let mut entries: Vec<_> = names.iter().map(|&name| (name, tar::EntryType::Regular, "text")).collect();
    entries.extend([("pipe", tar::EntryType::Fifo, ""), ("null", tar::EntryType::Char, "")]);
    let restored = |archive: &[u8]| fragmenta::merge(&read(&Archive::new(), archive).unwrap()).unwrap().to_bytes();
    let tar = tar_of(&entries);
    assert_eq!(list_tar(&restored(&tar)), list_tar(&tar));
    let zip = zip_of(method(zip::CompressionMethod::Stored), &names.map(|name| (name, &b"text"[..])));
    let mut again = zip::ZipArchive::new(std::io::Cursor::new(restored(&zip))).unwrap();
    assert_eq!(
        (0..again.len()).map(|at| again.by_index(at).unwrap().name_raw().to_vec()).collect::<Vec<_>>(),
        names.map(Vec::from)
    );
    assert_eq!(again.by_index(3).unwrap().name().unwrap(), "./é");

    let file = read(&Archive::new(), &tar_of(&entries[..1])).unwrap().remove(0);
    let renamed = fragmenta::merge(&[file.with_attributes([("filename", "z")])]).unwrap().to_bytes();
    assert_eq!(list_tar(&renamed)[0].0.name, b"z");
}

#[test]
fn an_edit_reaches_every_name_of_a_hard_linked_file_or_is_refused() {
    use tar::EntryType::Link;
    let tar = tar_of(&[("a", Regular, "secret"), ("d/", Directory, ""), ("b", Link, "a"), ("c", Link, "./b")]);
    let files = read(&Archive::new(), &tar).unwrap();
    // What each name holds after a merge. `None` leaves a fragment as it is, and "" skips it.
    let merged = |edits: [Option<&'static str>; 3]| {
        let edited = files.iter().zip(edits).map(|(file, edit)| match edit {
            None => file.clone(),
            Some("") => file.skip(),
            Some(text) => file.replace(text),
        });
        let tar = merge(edited.collect::<Vec<_>>())?.to_bytes();
        let files = read(&Archive::new(), &tar)?;
        let texts: Vec<_> = files.iter().map(|file| String::from_utf8_lossy(file.body())).collect();
        Ok::<_, fragmenta::Error>((texts.join(" "), tar.windows(6).filter(|bytes| bytes == b"secret").count()))
    };
    assert_eq!(merged([None; 3]).unwrap(), ("secret secret secret".into(), 1));
    assert_eq!(merged([Some("x"), None, None]).unwrap(), ("x x x".into(), 0));
    assert_eq!(merged([Some("x"), Some("x"), Some("y")]).unwrap(), ("x x y".into(), 0));
    assert_eq!(merged([Some(""), None, None]).unwrap(), ("secret secret".into(), 1));
    assert_eq!(merged([Some(""), Some("x"), None]).unwrap(), ("x x".into(), 0));
    for edits in [[None, Some("x"), None], [None, None, Some("x")]] {
        assert!(merged(edits).unwrap_err().message().contains("would keep the old bytes"));
    }
    let renamed = [files[0].replace("x").with_attributes([("filename", "z")]), files[1].clone(), files[2].clone()];
    assert_eq!(merge(renamed).unwrap_err().kind(), ErrorKind::Merge);
}

#[test]
fn a_link_does_not_follow_a_name_that_a_later_file_has_taken() {
    use tar::EntryType::Link;
    let tar = tar_of(&[("a", Regular, "one"), ("b", Link, "a"), ("b", Regular, "two"), ("c", Link, "a")]);
    for filter in [".", "b|c"] {
        let files = read(&Archive::new().filter(filter).unwrap(), &tar).unwrap();
        let again = read(&Archive::new(), &merge(files.clone()).unwrap().to_bytes()).unwrap();
        assert_eq!(bodies(&again), bodies(&files));
    }
}

#[test]
fn an_epub_starts_with_its_media_type() {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, kind) in [("mimetype", zip::CompressionMethod::Stored), ("text", zip::CompressionMethod::Deflated)] {
        writer.start_file(name, method(kind)).unwrap();
        writer.write_all(b"application/epub+zip").unwrap();
    }
    let epub = writer.finish().unwrap().into_inner();
    let files = read(&Archive::new(), &epub).unwrap();
    let restored = merge(files.clone()).unwrap().to_bytes();
    // All of the first entry, from its flags on.
    assert_eq!(restored[6..58], epub[6..58]);
    assert_eq!(written(&ArchiveWriter::new(ArchiveFormat::Zip), &files)[6..58], epub[6..58]);
    let mut restored = zip::ZipArchive::new(Cursor::new(restored)).unwrap();
    assert_eq!(restored.by_index(1).unwrap().compression(), zip::CompressionMethod::Deflated);
}
