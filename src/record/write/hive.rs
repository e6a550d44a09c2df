//! Names each group's files: as Hive does, `state=NY/city=Albany/part-000000.csv`, or by a template. No value can leave
//! its folder or take another's file.

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::template::{Piece, Template};
use crate::error::{Error, ErrorKind, Message, Result, message};
use crate::record::key::{self, Key};
use crate::record::options::Partition;

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// What file systems allow in one name.
const MAX_NAME_LEN: usize = 255;
const HASH_LEN: usize = 16;
/// Stands for the file's number in a path from a template. No name has this character.
const INDEX: char = '\0';

/// What the names must allow for where they are written.
#[derive(Clone, Default)]
pub(super) struct Site {
    /// The folder, if other runs add to it too. They must all spell a value alike, whatever other values they see.
    pub shared: Option<PathBuf>,
    /// Whether the file system takes `ny` for `NY`.
    pub ignores_case: bool,
}

#[derive(Default)]
pub(super) struct Hive {
    site: Site,
    /// The first spelling of each path, by that path in lower case.
    spellings: HashMap<String, String>,
    /// The place in `next_numbers` of each folder that has files, by its path in lower case.
    places: HashMap<String, usize>,
    next_numbers: Vec<u64>,
    has_shortened: bool,
    /// The first folder of an earlier run that was used though its name would be another today.
    kept_name: Option<String>,
}

/// Where a group's files go. Keys that differ only in type share a folder, and so its numbers. So do folders that
/// differ only in case, which a copy may join.
#[derive(Clone, Debug)]
pub(super) struct Folder {
    /// Empty, or with a `/` at its end. From a template it is the file's whole path, with `INDEX` for its number.
    path: Arc<str>,
    place: usize,
}

impl Folder {
    pub fn file(&self, prefix: &str, number: u64, extension: &str) -> String {
        if self.path.is_empty() || self.path.ends_with('/') {
            return format!("{}{prefix}{number:06}.{extension}", self.path);
        }
        // Runs that share a folder differ only in their prefixes.
        let prefix = if prefix == Partition::DEFAULT_PREFIX { "" } else { prefix };
        self.path.replace(INDEX, &format!("{prefix}{number:06}"))
    }
}

/// The characters that are percent-encoded though a name could have them.
///
/// Spark makes one character of each `%XX`, so what is not ASCII stays as it is wherever that is safe.
#[derive(Clone, Copy, Default)]
struct Encoded {
    /// The first character, where the name would otherwise be hidden or be taken for null.
    first: bool,
    ascii: bool,
    non_ascii: bool,
    capitals: bool,
    /// Combining marks, since a file system that ignores case may also take `e` and an accent for `é`.
    marks: bool,
}

impl Encoded {
    fn includes(self, character: char) -> bool {
        let is_mark = matches!(character, '\u{300}'..='\u{36F}' | '\u{1100}'..='\u{11FF}' | '\u{3099}' | '\u{309A}');
        (if character.is_ascii() { self.ascii } else { self.non_ascii })
            || (self.capitals && character.to_lowercase().ne([character]))
            || (self.marks && is_mark)
    }

    /// Of ASCII, only letters, digits, `-`, `_` and `.` can stay as they are.
    fn apply(self, text: &str) -> String {
        let mut out = String::new();
        for (at, character) in text.char_indices() {
            // Windows drops a final dot.
            let is_plain = !character.is_ascii()
                || character.is_ascii_alphanumeric()
                || matches!(character, '-' | '_')
                || (character == '.' && at + 1 < text.len());
            if is_plain && !self.includes(character) && !(self.first && at == 0) {
                out.push(character);
            } else {
                character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| _ = write!(out, "%{byte:02X}"));
            }
        }
        out
    }

    /// A value in at most `room` bytes, and whether it had to be cut short. A hash then keeps it apart from the others.
    fn value(self, text: Option<&str>, room: usize) -> (String, bool) {
        let Some(text) = text else { return (NULL.into(), false) };
        // Readers take these for null as they stand, and not once they are encoded.
        let looks_null = [NULL, "null"].iter().any(|null| text.eq_ignore_ascii_case(null));
        let encoded = Self { first: self.first || looks_null, ..self };
        let mut kept = floor_boundary(text, room);
        let mut name = encoded.apply(&text[..kept]);
        if kept == text.len() && name.len() <= room {
            return (name, false);
        }
        while kept > 0 && name.len() + 1 + 2 * HASH_LEN > room {
            kept = floor_boundary(text, kept - 1);
            name = encoded.apply(&text[..kept]);
        }
        name.push('~');
        Sha256::digest(text)[..HASH_LEN].iter().for_each(|byte| _ = write!(name, "{byte:02x}"));
        (name, true)
    }
}

fn floor_boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// `name=value`. Version 0.1.0 wrote it with `non_ascii` encoded, and with no care for the name's first character.
fn level(name: &str, value: Option<&str>, encoded: Encoded, is_old: bool) -> (String, bool) {
    // pyarrow and others pass over a folder that starts with one of these.
    let first = !is_old && name.starts_with(['_', '.']);
    let name = Encoded { first, non_ascii: is_old, ..Encoded::default() }.apply(name);
    let (value, is_short) =
        Encoded { non_ascii: encoded.non_ascii || is_old, ..encoded }.value(value, MAX_NAME_LEN - name.len() - 1);
    (format!("{name}={value}"), is_short)
}

/// Whether readers get a value back from its folder's name. Empty text reads as null, and a long one is cut short.
#[cfg(feature = "arrow")]
pub(in crate::record) fn gives_back(name: &str, text: &str) -> bool {
    // A value may be encoded in full, where another differs from it only in case.
    let is_short = 3 * (name.len() + text.len()) < MAX_NAME_LEN;
    !text.is_empty() && (is_short || !level(name, Some(text), Encoded::default(), false).1)
}

/// One folder's or file's name from a template.
fn filled(pieces: &[Piece], keys: &[Key], values: &[Option<&str>], encoded: Encoded, room: usize) -> (String, bool) {
    let (mut name, mut is_short) = (String::new(), false);
    for piece in pieces {
        match piece {
            Piece::Text(text) => name += text,
            Piece::Index => name.push(INDEX),
            Piece::Key(key) => {
                let value = keys.iter().position(|own| own.name == *key).and_then(|place| values[place]);
                let first = value.is_some_and(|text| text.starts_with('.') || text.starts_with("_manifest"));
                let (value, is_cut) = Encoded { first, ..encoded }.value(value, room);
                name += &value;
                is_short |= is_cut;
            }
        }
    }
    (name, is_short)
}

impl Hive {
    pub fn new(site: Site) -> Self {
        Self { site, ..Self::default() }
    }

    pub fn folder(&mut self, options: &Partition, key: &[u8]) -> Folder {
        let texts: Vec<_> = key::values(key).map(|value| value.text).collect();
        let path = match &options.name {
            Some(template) => self.template_path(template, options, &texts),
            None => self.hive_path(&options.keys, &texts),
        };
        let fresh = self.next_numbers.len();
        let place = *self.places.entry(path.to_lowercase()).or_insert(fresh);
        self.next_numbers.resize(fresh.max(place + 1), 0);
        Folder { path: path.into(), place }
    }

    fn hive_path(&mut self, keys: &[Key], texts: &[Option<impl AsRef<str>>]) -> String {
        let mut path = String::new();
        for (Key { name, .. }, text) in keys.iter().zip(texts) {
            let text = text.as_ref().map(AsRef::as_ref);
            // Spark cannot read a layout that has `k=`.
            let own = self.spell(&path, |encoded| level(name, text.filter(|text| !text.is_empty()), encoded, false));
            let earlier = self.earlier_spelling(&path, &own, name, text);
            if let Some(earlier) = &earlier {
                self.kept_name.get_or_insert_with(|| format!("{path}{earlier}"));
            }
            path = format!("{path}{}/", earlier.unwrap_or(own));
        }
        path
    }

    fn template_path(&mut self, template: &Template, options: &Partition, texts: &[Option<impl AsRef<str>>]) -> String {
        let values: Vec<_> =
            texts.iter().map(|text| text.as_ref().map(AsRef::as_ref).filter(|text| !text.is_empty())).collect();
        let mut path = String::new();
        for pieces in &template.names {
            let room = Template::room_for_a_value(pieces, &options.prefix, MAX_NAME_LEN);
            let own = self.spell(&path, |encoded| filled(pieces, &options.keys, &values, encoded, room));
            path = format!("{path}{own}/");
        }
        path.pop();
        path
    }

    /// The name that `write` gives below `parent`, encoded so that it differs from the others in more than case.
    fn spell(&mut self, parent: &str, write: impl Fn(Encoded) -> (String, bool)) -> String {
        let Site { shared, ignores_case } = &self.site;
        let plain = Encoded { capitals: *ignores_case && shared.is_some(), marks: *ignores_case, ..Encoded::default() };
        let (mut name, mut is_short) = write(plain);
        // The values that come later are encoded, so that the layout can be copied anywhere.
        if shared.is_none()
            && *self.spellings.entry(format!("{parent}{name}").to_lowercase()).or_insert_with(|| name.clone()) != name
        {
            (name, is_short) = write(Encoded { ascii: true, non_ascii: *ignores_case, ..plain });
        }
        self.has_shortened |= is_short;
        name
    }

    /// The folder that a shared layout already has for this value under another name than `own`. To add to that one
    /// keeps the group in one place.
    fn earlier_spelling(&self, parent: &str, own: &str, name: &str, value: Option<&str>) -> Option<String> {
        let parent = self.site.shared.as_ref()?.join(parent);
        let (plain, all) = (Encoded::default(), Encoded { ascii: true, ..Encoded::default() });
        let old_plain = Encoded { capitals: self.site.ignores_case, ..plain };
        let spellings = [(all, true), (all, false), (old_plain, true)]
            .map(|(encoded, is_old)| level(name, value, encoded, is_old).0);
        spellings.into_iter().find(|spelling| spelling != own && parent.join(spelling).is_dir())
    }

    /// The number of the folder's next file.
    pub fn number(&mut self, folder: &Folder) -> Result<u64> {
        self.next_numbers.resize(self.next_numbers.len().max(folder.place + 1), 0);
        let number = self.next_numbers[folder.place];
        self.next_numbers[folder.place] += 1;
        if number > 0 && !folder.path.is_empty() && !folder.path.ends_with('/') && !folder.path.contains(INDEX) {
            let problem = message!("this record needs a second file that `name` would call {}", folder.path);
            return Err(Error::new(ErrorKind::Format, problem).with_hint("put {index} in the template"));
        }
        Ok(number)
    }

    pub fn notes(&self) -> impl Iterator<Item = Message> + use<> {
        let shortened = "values too long for a folder's name are cut short there, and end in ~ and a hash";
        let kept =
            |name| format!("files were added to folders that an earlier run has named in another way, such as {name}");
        self.has_shortened
            .then(|| shortened.into())
            .into_iter()
            .chain(self.kept_name.as_ref().map(|name| kept(name).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folders(shared: Option<PathBuf>, cells: &[&str]) -> Vec<String> {
        let (options, mut hive) =
            (Partition::new().by("k", "k").unwrap(), Hive::new(Site { shared, ignores_case: true }));
        let folder = |cell: &&str| {
            let mut key = Vec::new();
            key::encode_cell(cell.as_bytes(), &mut key);
            hive.folder(&options, &key).path.to_string()
        };
        cells.iter().map(folder).collect()
    }

    #[test]
    fn where_case_is_ignored_no_two_values_share_a_folder() {
        let cells = ["Ny", "ny", "null", "Я", "я", "e\u{301}"];
        let shared = folders(Some("nowhere".into()), &cells);
        assert_eq!(shared, ["k=%4Ey/", "k=ny/", "k=%6Eull/", "k=%D0%AF/", "k=я/", "k=e%CC%81/"]);
        assert_eq!(folders(None, &cells), ["k=Ny/", "k=%6E%79/", "k=%6Eull/", "k=Я/", "k=%D1%8F/", "k=e%CC%81/"]);
    }
}
