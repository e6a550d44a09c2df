//! Lists parts, and digests the files that any runner wrote.

use std::fs;
use std::path::{Path, PathBuf};

use fragmenta::archive::Archive;
use fragmenta::{Content, Source};
use sonic_rs::{JsonValueTrait, Value, ValueRef};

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

/// A sum of a JSON value that does not depend on how its numbers and escapes are spelled.
fn add_meaning(value: &Value, sum: &mut crc32fast::Hasher) {
    match value.as_ref() {
        ValueRef::Null => sum.update(b"null"),
        ValueRef::Bool(truth) => sum.update(&[truth.into()]),
        ValueRef::Number(_) => sum.update(&value.as_f64().unwrap().to_le_bytes()),
        ValueRef::String(text) => sum.update(text.as_bytes()),
        ValueRef::Array(elements) => elements.iter().for_each(|element| add_meaning(element, sum)),
        ValueRef::Object(members) => members.iter().for_each(|(name, member)| {
            sum.update(name.as_bytes());
            add_meaning(member, sum);
        }),
    }
    sum.update(b",");
}

/// Prints sums that do not depend on the files' names or order. That of the lines is of their squares, so that it
/// depends on how they are grouped. `kind` is `files`, `entries` for archives, or `values` for JSON arrays.
pub fn digest(folder: &Path, kind: &str) {
    let (mut crc, mut lines, mut values) = (0, 0, crc32fast::Hasher::new());
    each_file(folder, kind == "entries", &mut |bytes| {
        crc += u64::from(crc32fast::hash(bytes));
        lines += memchr::memchr_iter(b'\n', bytes).count().pow(2);
        if kind == "values" {
            for element in sonic_rs::to_array_iter(bytes) {
                add_meaning(&sonic_rs::from_str(element.unwrap().as_raw_str()).unwrap(), &mut values);
            }
        }
    });
    println!("crc={crc} lines={lines} values={}", values.finalize());
}
