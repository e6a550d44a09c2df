//! Merging: restoring, framing, edits and skips, the wire form, joining documents, and output files.

#[path = "../support/mod.rs"]
mod support;

mod fragment_joins;
mod join;
mod json;
mod leaks;
mod map;
mod neighbours;
mod output;
mod rows;
mod sets;
mod wire;
mod xml;

use fragmenta::{ErrorKind, Fragment, Fragments, Result, merge};

fn travelled(fragment: &Fragment) -> Fragment {
    Fragment::unpack(fragment.pack_private().unwrap()).unwrap()
}

/// Merges the changed fragments, both as they are and after a trip through the wire form, to one result.
fn merge_changed(parts: &Fragments, change: impl FnMut(Fragment) -> Fragment) -> Result<Vec<u8>> {
    let changed: Vec<_> = parts.iter().map(change).collect();
    let direct = merge(&changed).map(|merged| merged.to_bytes().to_vec());
    let packed = merge(changed.iter().rev().map(travelled)).map(|merged| merged.to_bytes().to_vec());
    assert_eq!(direct.as_ref().map_err(ToString::to_string), packed.as_ref().map_err(ToString::to_string));
    direct
}

const KEEP: &str = "(keep)";
const SKIP: &str = "(skip)";

/// Each fragment's new text, or `KEEP` or `SKIP`.
fn try_edits(parts: Result<Fragments>, edits: &[&str]) -> Result<String> {
    let parts = parts.unwrap();
    assert_eq!(parts.len(), edits.len());
    let merged = merge_changed(&parts, |part| match edits[part.index() as usize] {
        KEEP => part,
        SKIP => part.skip(),
        text => part.replace(text.to_owned()),
    });
    merged.map(|bytes| String::from_utf8(bytes).unwrap())
}

#[track_caller]
fn edited(parts: Result<Fragments>, edits: &[&str]) -> String {
    try_edits(parts, edits).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Merge, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

/// Nothing changes when fragments are replaced by their own bytes, or when they travel.
fn assert_reversible(parts: &Fragments, content: &[u8]) {
    assert_eq!(merge(parts).unwrap().to_bytes(), content);
    if !parts.is_empty() {
        assert_eq!(merge_changed(parts, |part| part).unwrap(), content);
        assert_eq!(merge_changed(parts, |part| part.replace(part.to_bytes())).unwrap(), content);
    }
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect()
}
