//! Runs programs, and digests the files that any runner wrote.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fragmenta::archive::Archive;
use fragmenta::{Content, Source};

use crate::serve;

/// All but a manifest, in order.
fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let entries = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"_manifest"));
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The names of the parts. A worker runs in their folder.
pub fn parts(folder: &Path) -> Vec<PathBuf> {
    children(folder).iter().map(|path| path.file_name().unwrap().into()).collect()
}

fn each_file(path: &Path, are_archives: bool, visit: &mut impl FnMut(&[u8])) {
    if path.is_dir() {
        children(path).iter().for_each(|child| each_file(child, are_archives, visit));
    } else if are_archives {
        Archive::new().stream(Source::open(path).unwrap()).unwrap().for_each(|entry| visit(entry.unwrap().body()));
    } else {
        visit(&Content::open(path).unwrap());
    }
}

/// Prints sums that do not depend on the files' names or order. That of the lines is of their squares, so that it
/// depends on how they are grouped.
pub fn digest(folder: &Path, are_archives: bool) {
    let (mut crc, mut lines) = (0, 0);
    each_file(folder, are_archives, &mut |bytes| {
        crc += u64::from(crc32fast::hash(bytes));
        lines += memchr::memchr_iter(b'\n', bytes).count().pow(2);
    });
    println!("crc={crc} lines={lines}");
}

fn peak_megabytes_of_children() -> i64 {
    // SAFETY: all zeros is a valid `rusage`, and the pointer is to a local.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    usage.ru_maxrss * 1024 / 1_000_000
}

/// After a last word `>` the program prints to a file, after `?` it prints a count, and otherwise to nowhere.
pub fn run_command(words: &[String], output: &Path) {
    let (last, words) = match words.split_last() {
        Some((last, words)) if last == ">" || last == "?" => (&**last, words),
        _ => ("", words),
    };
    let work = || {
        let printed = match last {
            ">" => File::create(output.join("result")).unwrap().into(),
            "?" => Stdio::piped(),
            _ => Stdio::null(),
        };
        let done = Command::new(&words[0]).args(&words[1..]).stdout(printed).output().unwrap();
        assert!(done.status.success(), "{:?}: {}", &words[..2], String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap()
    };
    serve(work, |printed| {
        let count = printed.split_whitespace().next().map(|count| format!("count={count}"));
        format!("peak_mb={} {}", peak_megabytes_of_children(), count.unwrap_or_default())
    });
}
