//! The limits that take a gigabyte to reach, at their defaults. `--nocapture` shows what each refusal took.

use std::fs;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter};
use fragmenta::folder::{Folder, Writer};
use fragmenta::record::{Partition, RecordFormat};
use fragmenta::{Compression, Content, Csv, Delimiter, Fragment, Json, Lines, Result, Source, Xml};
use tar::EntryType;

use crate::archives::tar_header;
use crate::records::{by, long};
use crate::{bomb, drain, within};

const GB: u64 = 1_000_000_000;

/// A limit on the whole process's heap, which the C libraries have too. One test has it at a time.
struct Cap {
    _turn: MutexGuard<'static, ()>,
}

impl Cap {
    fn at(bytes: u64) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let cap = Self { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) };
        Self::set(bytes);
        cap
    }

    fn set(bytes: u64) {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the pointer is to a valid `rlimit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_DATA, &limit) }, 0);
    }

    #[track_caller]
    fn assert_refused<T>(&self, cause: &str, work: impl FnOnce() -> Result<T>) {
        let (started, error) = (Instant::now(), work().err().expect("a refusal"));
        eprintln!("{:.1} s: {}", started.elapsed().as_secs_f64(), error.message());
        assert!(error.message().contains(cause), "{error}");
    }
}

impl Drop for Cap {
    fn drop(&mut self) {
        Self::set(libc::RLIM_INFINITY);
    }
}

fn endless(start: impl AsRef<[u8]>, unit: impl AsRef<[u8]>) -> Source {
    let block = unit.as_ref().repeat((64_usize << 10).div_ceil(unit.as_ref().len()));
    within(2 * GB, start, move |_| block.clone())
}

fn assert_endless_items_refused(cap: &Cap, cause: &str) {
    cap.assert_refused(cause, || drain(Lines::new().stream(endless("", "x"))));
    cap.assert_refused(cause, || drain(Lines::new().stream(Content::from(bomb(2000)))));
    cap.assert_refused(cause, || drain(Lines::new().header_prefix("#").stream(endless("#", "x"))));
    cap.assert_refused(cause, || drain(Delimiter::new(",").stream(endless("", "x"))));
    cap.assert_refused(cause, || drain(Csv::new().stream(endless("k\n\"", "x\n"))));
    cap.assert_refused(cause, || drain(Json::new().stream(endless("[\"", "x"))));
    cap.assert_refused(cause, || drain(Json::new().path("$.a")?.stream(endless("{\"", "k"))));
    cap.assert_refused(cause, || drain(Json::new().restorable(true).stream(endless("[1,", " "))));
    cap.assert_refused(cause, || drain(Xml::new().stream(endless("<r><e>", "x"))));
    cap.assert_refused(cause, || drain(Xml::new().stream(endless("<r a='", "x"))));
    cap.assert_refused(cause, || by("/a").split(endless("{\"a\":\"", "x")));
    let more = format!(" {}\n", "x".repeat(4000));
    cap.assert_refused(cause, || Partition::new().grok("^%{INT:a}").split(endless("1\n", &more)));
    cap.assert_refused(cause, || {
        let (mut feeder, block) = (Lines::new().feeder()?, [b'x'; 1 << 16]);
        (0..1 << 15).try_for_each(|_| drain(Ok(feeder.feed(&block))))
    });
}

#[test]
#[ignore = "slow"]
fn slow_max_item_is_reached_in_one_and_a_half_gigabytes() {
    assert_endless_items_refused(&Cap::at(3 * GB / 2), "max_item");
}

#[test]
#[ignore = "slow"]
fn slow_a_gigabyte_that_runs_out_first_is_an_error() {
    let cap = Cap::at(GB);
    assert_endless_items_refused(&cap, "memory");
    cap.assert_refused("memory", || Lines::new().split(&bomb(5000).into()));
    cap.assert_refused("memory", || endless("", "x").into_content());
    cap.assert_refused("memory", || Lines::new().split(&b"\x28\xB5\x2F\xFD\x00\xA8\x01\0\0".to_vec().into()));
    let block = [&b"Obj\x01\x02\x16avro.schema\x0A\"int\""[..], &[0; 17], &long(1), &long(1 << 30)].concat();
    cap.assert_refused("memory", || Partition::new().to(RecordFormat::JsonLines).split(endless(block, "\0")));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut gzip, &tar_header(EntryType::Regular, 32 << 20)).unwrap();
    let tar = Content::from([gzip.finish().unwrap(), bomb(32)].concat().repeat(100));
    cap.assert_refused("memory", || Archive::new().split(&tar));
}

#[test]
#[ignore = "slow"]
fn slow_max_decoded() {
    Cap::at(9 * GB).assert_refused("max_decoded", || Lines::new().max_item(u64::MAX).split(&bomb(5000).into()));
}

#[test]
#[ignore = "slow"]
fn slow_archives() {
    let cap = Cap::at(GB);
    let link = [tar_header(EntryType::GNULongLink, 1 << 19), vec![b'n'; 1 << 19], tar_header(EntryType::Symlink, 0)];
    cap.assert_refused("256 MiB", || drain(Archive::new().restorable(true).stream(endless("", link.concat()))));
    let file = Fragment::new("x", "set", 0).with_attributes([("a", "v".repeat(64 << 20))]);
    cap.assert_refused("64 MiB", || ArchiveWriter::new(ArchiveFormat::FlowFileV3).write([Ok(file)], std::io::sink()));

    let file = [tar_header(EntryType::Regular, 1 << 20), vec![0; 1 << 20]].concat();
    let entries = move |number| if number <= 1024 { file.clone() } else { tar_header(EntryType::Link, 0) };
    cap.assert_refused("hard link", || drain(Archive::new().stream(within(2 * GB, "", entries))));
}

#[test]
#[ignore = "slow"]
fn slow_keys_of_groups() {
    let keys = within(GB, "", |number| format!("{{\"a\":\"{number}{}\"}}\n", "k".repeat(1 << 20)).into());
    Cap::at(GB).assert_refused("128 MiB", || by("/a").split(keys));
}

#[test]
#[ignore = "slow"]
fn slow_an_edited_part_that_inflates() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("parts");
    Writer::new(&folder).compress(Compression::Gzip).write(Lines::new().split(&"x".into()).unwrap()).unwrap();
    fs::write(folder.join("part-000000.txt.gz"), bomb(2000)).unwrap();
    let merge = || Folder::open(&folder)?.edited(true).merge_to(std::io::sink());
    Cap::at(3 * GB).assert_refused("has grown", merge);
    Cap::at(GB).assert_refused("memory", merge);
}
