//! The kinds of compression, and the first bytes by which each is known.

use super::{Byte, exactly, recognise};
use crate::error::{Error, ErrorKind};

/// A kind of compression that is undone before splitting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// gzip, BGZF included.
    Gzip,
    /// Zstandard.
    Zstd,
    /// bzip2.
    Bzip2,
    /// xz.
    Xz,
}

/// "BZh" alone is also text, so the block size and the mark of the first block, or of the end, must follow.
const fn bzip2(signature: &[u8; 10]) -> [Byte; 10] {
    let mut signature = exactly(signature);
    signature[3] = (b'1', b'9');
    signature
}

const SIGNATURES: [(&[Byte], Compression); 6] = [
    (&exactly(b"\x1F\x8B"), Compression::Gzip),
    (&exactly(b"\x28\xB5\x2F\xFD"), Compression::Zstd),
    // A skippable frame, which pzstd starts with.
    (&[(0x50, 0x5F), (0x2A, 0x2A), (0x4D, 0x4D), (0x18, 0x18)], Compression::Zstd),
    (&bzip2(b"BZh?1AY&SY"), Compression::Bzip2),
    (&bzip2(b"BZh?\x17\x72\x45\x38\x50\x90"), Compression::Bzip2),
    (&exactly(b"\xFD7zXZ\0"), Compression::Xz),
];

impl Compression {
    pub(crate) const LONGEST_SIGNATURE: usize = 10;

    /// The compression of content that begins with `start`. Ten bytes are enough.
    pub fn of(start: &[u8]) -> Option<Self> {
        Self::sniff(start, true).flatten()
    }

    #[inline]
    pub(super) fn sniff(start: &[u8], is_whole: bool) -> Option<Option<Self>> {
        recognise(&SIGNATURES, start, is_whole)
    }

    /// Whether a member in this format can start with `byte`.
    pub(super) fn may_start_with(self, byte: u8) -> bool {
        let matches =
            |&(signature, of): &(&[Byte], Self)| of == self && (signature[0].0..=signature[0].1).contains(&byte);
        SIGNATURES.iter().any(matches)
    }

    pub(crate) const ALL: [Self; 4] = [Self::Gzip, Self::Zstd, Self::Bzip2, Self::Xz];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|compression| compression.name() == name)
    }

    /// The end of a compressed file's name, with the dot.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
            Self::Bzip2 => ".bz2",
            Self::Xz => ".xz",
        }
    }

    /// Takes `a.csv.gz` apart into `a.csv` and gzip.
    pub(crate) fn split_suffix(name: &str) -> (&str, Option<Self>) {
        let split = |compression: Self| Some((name.strip_suffix(compression.suffix())?, Some(compression)));
        Self::ALL.into_iter().find_map(split).unwrap_or((name, None))
    }

    /// The error of a build that lacks this codec.
    #[cold]
    pub(crate) fn feature_is_off(self) -> Error {
        let name = self.name();
        Error::new(ErrorKind::Unsupported, format!("{name} needs the cargo feature \"{name}\", which this build lacks"))
            .with_hint(format!("add \"{name}\" to the features of fragmenta in Cargo.toml"))
    }

    /// The name of its usual program, and of the cargo feature that supports it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
        }
    }
}
