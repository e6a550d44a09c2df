//! Packing and unpacking a tree of files, beside Info-ZIP's `zip` and `unzip` and GNU tar.
//!
//! The peers are programs and fragmenta is called as a library, which saves it a start-up of about a millisecond.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use fragmenta::archive::{Archive, ArchiveFormat, ArchiveWriter, Files};
use fragmenta::{Content, Source};
use fragmenta_benches::{Race, data_folder, digest, input, input_size, is_picked, run};

/// Cuts text of three kinds into files whose sizes spread around `mean`, a hundred to a folder.
fn make_tree(mean: usize) -> usize {
    let (mut files, mut bytes) = (0, 0);
    for kind in ["log", "jsonl", "xml-records"] {
        let content = Content::open(input(kind)).unwrap();
        let mut rest = &content[..input_size() / 3];
        while !rest.is_empty() {
            let file = rest.split_off(..rest.len().min(1 + files * 7919 % 200 * mean / 100)).unwrap();
            let folder = format!("tree/{:04}", files / 100);
            fs::create_dir_all(&folder).unwrap();
            fs::write(format!("{folder}/{files}.{kind}"), file).unwrap();
            (files, bytes) = (files + 1, bytes + file.len());
        }
    }
    bytes
}

fn program(line: &str) {
    let mut words = line.split(' ');
    run(Command::new(words.next().unwrap()).args(words));
}

fn pack(writer: &ArchiveWriter, path: &str) {
    writer.write_files(&Files::find(["tree"]).unwrap(), File::create(path).unwrap()).unwrap();
}

/// Digests the files in an archive, in any order, and removes it.
fn packed(path: &str) -> u64 {
    let files = Archive::new().stream(Source::open(path).unwrap()).unwrap().map(Result::unwrap);
    let sum = files.map(|file| digest([file.body()])).fold(0, u64::wrapping_add);
    fs::remove_file(path).unwrap();
    sum
}

/// Digests the files that were unpacked, and removes them.
fn unpacked((): ()) -> u64 {
    fn sum(path: &Path) -> u64 {
        match fs::read_dir(path) {
            Ok(children) => children.map(|child| sum(&child.unwrap().path())).fold(0, u64::wrapping_add),
            Err(_) => digest([fs::read(path).unwrap()]),
        }
    }
    let sum = sum("out".as_ref());
    fs::remove_dir_all("out").unwrap();
    sum
}

fn race_packing(job: &str, tree: &str, bytes: usize, peer: &str, writer: ArchiveWriter) {
    let sizes = std::cell::Cell::new([0; 2]);
    let check = |runner: usize| {
        let sizes = &sizes;
        move |()| {
            let mut known = sizes.get();
            known[runner] = fs::metadata("packed.out").unwrap().len();
            sizes.set(known);
            packed("packed.out")
        }
    };
    Race::counting(job, tree, bytes as f64 / 1e6, "MB/s")
        .peer(&peer[..3], || program(peer), check(0))
        .ours("1 thread", || pack(&writer.clone().threads(1), "packed.out"), check(1))
        .ours("all threads", || pack(&writer, "packed.out"), check(1))
        .run();
    let [theirs, ours] = sizes.get();
    if theirs > 0 {
        eprintln!("{job}, {tree}: our output has {:.3} times the peer's size", ours as f64 / theirs as f64);
    }
}

fn race_unpacking(job: &str, tree: &str, bytes: usize, make: &str, peer: &str) {
    if !is_picked(job, tree) {
        return;
    }
    program(make);
    let extract =
        |threads| drop(Archive::new().threads(threads).extract(Source::open("given.in").unwrap(), "out").unwrap());
    let theirs = || {
        fs::create_dir("out").unwrap();
        program(peer);
    };
    Race::counting(job, tree, bytes as f64 / 1e6, "MB/s")
        .peer(peer.split(' ').next().unwrap(), theirs, unpacked)
        .ours("1 thread", || extract(1), unpacked)
        .ours("all threads", || extract(0), unpacked)
        .run();
    fs::remove_file("given.in").unwrap();
}

fn main() {
    let jobs = ["write zip -1", "write zip -6", "write tar", "extract zip", "extract tar"];
    for (tree, mean) in [("files of 16 kB", 16_000), ("files of 2 MB", 2_000_000)] {
        if !jobs.iter().any(|job| is_picked(job, tree)) {
            continue;
        }
        let (home, scratch) =
            (std::env::current_dir().unwrap(), data_folder().join(format!("archive-{}", std::process::id())));
        fs::create_dir(&scratch).unwrap();
        std::env::set_current_dir(&scratch).unwrap();
        let bytes = make_tree(mean);
        for (job, level) in [(jobs[0], 1), (jobs[1], 6)] {
            let writer = ArchiveWriter::new(ArchiveFormat::Zip).level(level).unwrap();
            race_packing(job, tree, bytes, &format!("zip -qr -{level} packed.out tree"), writer);
        }
        race_packing(jobs[2], tree, bytes, "tar -cf packed.out tree", ArchiveWriter::new(ArchiveFormat::Tar));
        race_unpacking(jobs[3], tree, bytes, "zip -qr given.in tree", "unzip -q given.in -d out");
        race_unpacking(jobs[4], tree, bytes, "tar -cf given.in tree", "tar -xf given.in -C out");
        std::env::set_current_dir(home).unwrap();
        fs::remove_dir_all(scratch).unwrap();
    }
}
