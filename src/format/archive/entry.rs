//! What an archive says of an entry, and the same as NiFi's attributes.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use encoding_rs::WINDOWS_1252;
use jiff::Timestamp;
use jiff::tz::Offset;

use crate::attributes::Attributes;

const PATH: &str = "path";
const SIZE: &str = "file.size";
const PERMISSIONS: &str = "file.permissions";
/// The mode in octal, where nine letters cannot say it.
const OCTAL_MODE: &str = "tar.permissions";
const MODIFIED: &str = "file.lastModifiedTime";
const CREATED: &str = "file.creationTime";
const ACCESSED: &str = "file.lastAccessTime";
const CHANGED: &str = "file.lastMetadataChange";
const OWNER: &str = "file.owner";
const GROUP: &str = "file.group";
const UID: &str = "file.uid";
const GID: &str = "file.gid";
const ENCRYPTION: &str = "file.encryptionMethod";
/// Says that the name is not UTF-8. Windows-1252 gives each byte a character, so the bytes can be had back.
const NAME_ENCODING: &str = "file.nameEncoding";
/// The whole name, where `path` and `filename` do not give it back: `/a` and `d//e`.
const EXACT_NAME: &str = "archive.name";
const COMPRESSION: &str = "archive.compression";
const DOS_TIME: &str = "archive.dosTime";
const LINK_NAME: &str = "archive.link";
const LINK_INDEX: &str = "archive.link.index";

const MODE_LETTERS: &[u8; 9] = b"rwxrwxrwx";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    File,
    Folder,
    Symlink(Vec<u8>),
    HardLink(Vec<u8>),
    /// A device or a FIFO: its type in a tar, and its major and minor numbers.
    Special(u8, [u32; 2]),
}

/// Times are in seconds since 1970.
#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub name: Vec<u8>,
    pub kind: Kind,
    /// Whether it was stored as a sparse file.
    pub has_holes: bool,
    pub mode: Option<u32>,
    pub modified: Option<i64>,
    pub created: Option<i64>,
    pub accessed: Option<i64>,
    pub changed: Option<i64>,
    pub owner: Option<String>,
    pub group: Option<String>,
    pub uid: u64,
    pub gid: u64,
    pub encryption: Option<&'static str>,
    /// Whether a zip had it without compression.
    pub is_stored: bool,
    pub dos_time: Option<DosTime>,
    /// Set where the file is a hard link, and an earlier fragment has another of its names.
    pub link: Option<LinkTarget>,
    /// All the attributes of a FlowFile.
    pub packaged: Option<Attributes>,
}

/// A zip entry's DOS time, which is what some clock showed, in no stated zone. It is kept relative to the modification
/// time, so that it comes back unchanged wherever the zip is restored, and follows if that time is edited.
#[derive(Clone, Copy, Debug)]
pub(super) struct DosTime {
    /// The seconds by which that clock was ahead of UTC.
    pub offset: i64,
    /// Whether the entry had no exact time besides.
    pub is_the_only_one: bool,
}

impl DosTime {
    /// Its key in the tar headers of a gap.
    pub const PAX_KEY: &str = "FRAGMENTA.dostime";

    pub fn parse(text: &str) -> Option<Self> {
        let offset = text.strip_suffix(" only");
        Some(Self { offset: offset.unwrap_or(text).parse().ok()?, is_the_only_one: offset.is_some() })
    }
}

impl fmt::Display for DosTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:+}{}", self.offset, if self.is_the_only_one { " only" } else { "" })
    }
}

/// The fragment that a hard link points to.
#[derive(Clone, Debug)]
pub(super) struct LinkTarget {
    pub index: u64,
    pub name: String,
}

impl LinkTarget {
    /// The bytes that the name may have had: [`text_of`] reads them as UTF-8, or else as Windows-1252.
    pub fn spellings(&self) -> impl Iterator<Item = Vec<u8>> {
        [self.name.as_bytes().into(), WINDOWS_1252.encode(&self.name).0.into_owned()].into_iter()
    }
}

/// An entry with its bytes.
#[derive(Clone, Debug, Default)]
pub(super) struct Member {
    pub entry: Entry,
    pub body: Bytes,
    /// Where the archive has the bytes.
    pub offset: u64,
}

impl Entry {
    /// The name, for people and for the filter.
    pub fn text(&self) -> Cow<'_, str> {
        text_of(&self.name)
    }

    pub fn mode_or_default(&self) -> u32 {
        self.mode.unwrap_or(if self.kind == Kind::File { 0o644 } else { 0o755 })
    }

    /// Sets the attributes of a file of `size` bytes, and takes out those that described the archive itself.
    pub fn describe(&self, size: usize, attributes: &mut Attributes) {
        let name = self.text();
        let (folder, filename) = parts(&name, self.encryption.is_some());
        let mode = self.mode_or_default();
        let letter = |(at, &letter): (usize, &u8)| if mode & (0o400 >> at) == 0 { '-' } else { char::from(letter) };
        let id = |id: u64| (id != 0).then(|| id.to_string());
        let values = [
            (Attributes::FILENAME, Some(filename.into())),
            (PATH, Some(folder.into())),
            (EXACT_NAME, (filename.is_empty() || joined(folder, filename) != name).then(|| name.to_string())),
            (SIZE, Some(size.to_string())),
            (PERMISSIONS, Some(MODE_LETTERS.iter().enumerate().map(letter).collect())),
            (OCTAL_MODE, (mode == 0 || mode > 0o777).then(|| format!("{mode:o}"))),
            (MODIFIED, self.modified.and_then(time_text)),
            (CREATED, self.created.or(self.modified).and_then(time_text)),
            (ACCESSED, self.accessed.and_then(time_text)),
            (CHANGED, self.changed.and_then(time_text)),
            (OWNER, self.owner.clone()),
            (GROUP, self.group.clone()),
            (UID, id(self.uid)),
            (GID, id(self.gid)),
            (ENCRYPTION, self.encryption.map(Into::into)),
            (COMPRESSION, self.is_stored.then(|| "stored".into())),
            (DOS_TIME, self.dos_time.map(|time| time.to_string())),
            (LINK_NAME, self.link.as_ref().map(|link| link.name.clone())),
            (LINK_INDEX, self.link.as_ref().map(|link| link.index.to_string())),
            (NAME_ENCODING, matches!(name, Cow::Owned(_)).then(|| WINDOWS_1252.name().into())),
        ];
        for (name, value) in values {
            match value {
                Some(value) => attributes.insert(name, value),
                None => drop(attributes.remove(name)),
            }
        }
    }

    /// The file that `attributes` describe, called `filename`.
    pub fn from_attributes(attributes: &Attributes, filename: &str, keep_path: bool) -> Self {
        let name = stored(joined(attributes.get(PATH).filter(|_| keep_path).unwrap_or_default(), filename), attributes);
        let octal = attributes.get(OCTAL_MODE).and_then(|text| u32::from_str_radix(text, 8).ok());
        let id = |name| attributes.get(name).and_then(|text| text.parse().ok()).unwrap_or(0);
        Self {
            name,
            mode: octal.map(|mode| mode & 0o7777).or_else(|| parse_letters(attributes.get(PERMISSIONS)?)),
            modified: attributes.get(MODIFIED).and_then(|text| text.parse().ok()).map(Timestamp::as_second),
            owner: attributes.get(OWNER).map(Into::into),
            group: attributes.get(GROUP).map(Into::into),
            uid: id(UID),
            gid: id(GID),
            is_stored: attributes.get(COMPRESSION) == Some("stored"),
            dos_time: attributes.get(DOS_TIME).and_then(DosTime::parse),
            link: attributes.get(LINK_NAME).map(|name| LinkTarget { index: id(LINK_INDEX), name: name.into() }),
            ..Self::default()
        }
    }
}

/// The name that the entry had in its archive, if that is an odd one and nobody has renamed it since.
pub(super) fn exact_name(attributes: &Attributes) -> Option<Vec<u8>> {
    let name = attributes.get(EXACT_NAME)?;
    let now = (attributes.get(PATH)?, attributes.get(Attributes::FILENAME)?);
    (parts(name, attributes.get(ENCRYPTION).is_some()) == now).then(|| stored(name.into(), attributes))
}

/// `path` and `filename`. NiFi ends a folder with a slash for tar, and not for zip.
fn parts(name: &str, is_zip: bool) -> (&str, &str) {
    let (folder, filename) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    let folder = folder.strip_suffix('/').filter(|_| is_zip).unwrap_or(folder);
    (if folder.is_empty() { "/" } else { folder }, filename)
}

fn joined(folder: &str, filename: &str) -> String {
    match folder.trim_end_matches('/') {
        "" => filename.into(),
        folder => format!("{folder}/{filename}"),
    }
}

/// The bytes that `name` is the text of.
fn stored(name: String, attributes: &Attributes) -> Vec<u8> {
    match attributes.get(NAME_ENCODING).map(|_| WINDOWS_1252.encode(&name)) {
        Some((bytes, _, false)) => bytes.into_owned(),
        _ => name.into_bytes(),
    }
}

/// The parts of a path, without the empty ones and `.`.
pub(super) fn components(path: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    path.split(|&byte| byte == b'/').filter(|part| !matches!(*part, b"" | b"."))
}

/// Borrows UTF-8, and reads anything else as Windows-1252.
pub(super) fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(bytes).0, Cow::Borrowed)
}

fn time_text(seconds: i64) -> Option<String> {
    Some(format!("{}+0000", Offset::UTC.to_datetime(Timestamp::from_second(seconds).ok()?)))
}

/// NiFi writes nine dashes for every zip entry, so those say nothing.
fn parse_letters(text: &str) -> Option<u32> {
    let letters: &[u8; 9] = text.as_bytes().try_into().ok()?;
    let mode = letters.iter().zip(MODE_LETTERS).try_fold(0, |mode, (letter, expected)| {
        (letter == expected || *letter == b'-').then_some(mode << 1 | u32::from(letter == expected))
    });
    mode.filter(|&mode| mode != 0)
}
