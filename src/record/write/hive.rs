//! Names folders as Hive does, `state=NY/city=Albany`, so that no value can leave its folder or take another's.

use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use crate::record::key::{self, Key};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// What file systems allow in one name.
const LONGEST_NAME: usize = 255;
const HASH_LEN: usize = 16;

/// Where a file system ignores case, `ny` would land in the folder of `NY`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Spelling {
    /// The values that come later are encoded in full, so the layout can be copied anywhere.
    #[default]
    FirstIsPlain,
    /// For runs that share a folder, and must spell a value alike whatever else they see.
    AllArePlain,
    /// The same, on a file system that ignores case.
    CapitalsEncoded,
}

#[derive(Default)]
pub(super) struct Hive {
    spelling: Spelling,
    /// Each folder's spelling, by its path in lower case.
    spellings: HashMap<String, String>,
    /// The place in `next_numbers` of each folder that has files, by its path in lower case.
    places: HashMap<String, usize>,
    next_numbers: Vec<u64>,
    pub has_shortened: bool,
}

/// Where a group's files go. Keys that differ only in type share a folder, and so its numbers. So do folders that
/// differ only in case, which a copy may join.
#[derive(Clone, Debug)]
pub(super) struct Folder {
    /// Empty, or with a `/` at its end.
    pub path: Arc<str>,
    place: usize,
}

/// Says of a byte and its place that it is to be encoded, though it need not be.
type Forced<'a> = &'a dyn Fn(usize, u8) -> bool;

/// Everything but ASCII letters, digits, `-`, `_` and `.` is encoded.
fn percent_encode(text: &str, forced: Forced, out: &mut String) {
    for (at, byte) in text.bytes().enumerate() {
        // Windows drops a final dot.
        let is_plain =
            byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_') || (byte == b'.' && at + 1 < text.len());
        let _ = if is_plain && !forced(at, byte) {
            write!(out, "{}", char::from(byte))
        } else {
            write!(out, "%{byte:02X}")
        };
    }
}

/// `name=value`, and whether it had to be cut short. A hash then keeps it apart from the others.
fn level(name: &str, value: &str, forced: Forced) -> (String, bool) {
    let mut level = String::new();
    percent_encode(name, &|_, _| false, &mut level);
    level.push('=');
    let start = level.len();
    percent_encode(&value[..floor_boundary(value, LONGEST_NAME)], forced, &mut level);
    if level.len() <= LONGEST_NAME {
        return (level, false);
    }
    let mut kept = LONGEST_NAME;
    while level.len() > LONGEST_NAME - 1 - 2 * HASH_LEN {
        kept = floor_boundary(value, kept - 1);
        level.truncate(start);
        percent_encode(&value[..kept], forced, &mut level);
    }
    level.push('~');
    Sha256::digest(value)[..HASH_LEN].iter().for_each(|byte| _ = write!(level, "{byte:02x}"));
    (level, true)
}

fn floor_boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

impl Hive {
    pub fn new(spelling: Spelling) -> Self {
        Self { spelling, ..Self::default() }
    }

    pub fn folder(&mut self, keys: &[Key], key: &[u8]) -> Folder {
        let mut path = String::new();
        for (Key { name, .. }, value) in keys.iter().zip(key::values(key)) {
            let text = value.text.as_deref();
            // Readers take these for null as they stand, and not once they are encoded.
            let looks_null = text.is_some_and(|text| [NULL, "null"].iter().any(|null| text.eq_ignore_ascii_case(null)));
            let hides_capitals = text.is_some() && self.spelling == Spelling::CapitalsEncoded;
            let forced = |at, byte: u8| (looks_null && at == 0) || (hides_capitals && byte.is_ascii_uppercase());
            let (mut own, mut is_short) = level(name, text.unwrap_or(NULL), &forced);
            if self.spelling == Spelling::FirstIsPlain
                && *self.spellings.entry(format!("{path}{own}").to_ascii_lowercase()).or_insert_with(|| own.clone())
                    != own
            {
                (own, is_short) = level(name, text.unwrap_or(NULL), &|_, _| true);
            }
            self.has_shortened |= is_short;
            path = format!("{path}{own}/");
        }
        let (path, fresh) = (Arc::<str>::from(path), self.next_numbers.len());
        let place = *self.places.entry(path.to_ascii_lowercase()).or_insert(fresh);
        self.next_numbers.resize(fresh.max(place + 1), 0);
        Folder { path, place }
    }

    /// The number of the folder's next file.
    pub fn number(&mut self, folder: &Folder) -> u64 {
        self.next_numbers[folder.place] += 1;
        self.next_numbers[folder.place] - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::RecordPath;

    #[test]
    fn where_case_is_ignored_shared_folders_have_no_capitals() {
        let keys = [Key::new("k", RecordPath::new("k").unwrap())];
        let folders = [&b"Ny"[..], b"ny", b"null", b""].map(|cell| {
            let mut key = Vec::new();
            key::encode_cell(cell, &mut key);
            Hive::new(Spelling::CapitalsEncoded).folder(&keys, &key).path.to_string()
        });
        assert_eq!(folders, ["k=%4Ey/", "k=ny/", "k=%6Eull/", "k=__HIVE_DEFAULT_PARTITION__/"]);
    }
}
