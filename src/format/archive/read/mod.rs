//! Takes archives apart.
//!
//! `tar` and `flowfile` read headers and do no I/O, and `sequence` takes them through bytes as these arrive. `zip` works
//! from the directory at the archive's end. `members` picks among them for a source, and `stream` makes fragments.

mod filter;
mod flowfile;
mod links;
mod members;
mod sequence;
mod sparse;
mod stream;
mod tar;
mod windows;
mod zip;

use std::fmt;

use bytes::Bytes;
use encoding_rs::Encoding;
use regex_automata::meta::Regex;

pub(super) use self::members::Members;
pub(super) use self::sequence::entries_in_gap;
use self::stream::{Entries, FedEntries};
pub(super) use self::tar::tar_header;
use super::ArchiveFormat;
use crate::attributes::Attributes;
use crate::content::{Content, Source, Spool};
use crate::error::{Error, Result, message};
use crate::fragment::Fragments;
use crate::split::{Feeder, Splitter, Stream, Tuning};

/// What `split` may decode, as it holds it all.
const MOST_HELD: u64 = 4 << 30;
/// A stream may decode this much, and `MOST_GROWTH` times the archive's size on top.
const MOST_STREAMED: u64 = 16 << 30;
const MOST_GROWTH: u64 = 200;

/// Splits a tar, a zip or a FlowFile package into its files. Stored files are slices of the archive.
///
/// A hard link is a file with its target's bytes, and merging makes it a link again. Folders and symbolic links are gaps: merging the fragments gives an
/// archive with the same entries, though not with the same bytes.
#[derive(Clone)]
pub struct Archive {
    format: Option<ArchiveFormat>,
    filter: Option<Regex>,
    allow_unmatched: bool,
    password: Option<Bytes>,
    charset: Option<&'static Encoding>,
    max_decoded: Option<u64>,
    /// Whether all that is decoded is held at once.
    holds_all: bool,
    /// Whether temporary files must be read and not mapped. The source says so.
    no_map: bool,
    restorable: bool,
    pub(super) max_files: u64,
    pub(super) threads: usize,
}

impl Default for Archive {
    fn default() -> Self {
        Self {
            format: None,
            filter: None,
            allow_unmatched: false,
            password: None,
            charset: None,
            max_decoded: None,
            holds_all: false,
            no_map: false,
            restorable: false,
            max_files: u64::MAX,
            threads: 0,
        }
    }
}

impl Archive {
    /// Every file, of whichever format the content has.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads this format, and does not detect it.
    #[must_use]
    pub fn format(mut self, format: ArchiveFormat) -> Self {
        self.format = Some(format);
        self
    }

    /// Takes only the entries with a match of `regex` anywhere in their path. The others are left out of a merge too.
    ///
    /// # Errors
    /// If the regex is bad.
    pub fn filter(mut self, regex: &str) -> Result<Self> {
        let compiled = Regex::new(regex).map_err(|error| match error.syntax_error() {
            Some(syntax) => Error::option("filter", syntax.to_string()),
            None => Error::option("filter", error.to_string()),
        });
        self.filter = Some(compiled?);
        Ok(self)
    }

    /// Gives no fragments where the filter matches none of the archive's files. By default that is an error.
    #[must_use]
    pub fn allow_unmatched(mut self, allow_unmatched: bool) -> Self {
        self.allow_unmatched = allow_unmatched;
        self
    }

    /// Opens zip entries that are encrypted with AES or ZipCrypto.
    #[must_use]
    pub fn password(mut self, password: impl AsRef<[u8]>) -> Self {
        self.password = Some(Bytes::copy_from_slice(password.as_ref()));
        self
    }

    /// The encoding of names that the archive does not declare as UTF-8, such as `shift_jis` or `ibm866`. By default
    /// they are UTF-8 if they can be, and otherwise IBM437 in a zip, and their own bytes in a tar.
    ///
    /// # Errors
    /// If the encoding is not known.
    pub fn charset(mut self, label: &str) -> Result<Self> {
        let is_default = ["ibm437", "cp437"].iter().any(|name| label.eq_ignore_ascii_case(name));
        self.charset = Encoding::for_label_no_replacement(label.as_bytes());
        if self.charset.is_none() && !is_default {
            return Err(Error::option("charset", format!("{label:?} is not a known encoding")));
        }
        Ok(self)
    }

    /// Refuses an archive that inflates to more. The default is 4 GiB for [`split`](Self::split), which holds what it
    /// inflates, and otherwise 16 GiB plus 200 times the archive's size.
    #[must_use]
    pub fn max_decoded(mut self, bytes: u64) -> Self {
        self.max_decoded = Some(bytes);
        self
    }

    /// Makes [`extract`](Self::extract) refuse to make more files, folders and links. By default there is no limit.
    #[must_use]
    pub fn max_files(mut self, files: u64) -> Self {
        self.max_files = files;
        self
    }

    /// Makes streams and feeders keep the folders and links and hold one fragment back, so that the last knows the
    /// count and merging gives the archive again. The fragments of `split` always have them, but only with this
    /// do they travel with [`pack`](crate::Fragment::pack).
    #[must_use]
    pub fn restorable(mut self, restorable: bool) -> Self {
        self.restorable = restorable;
        self
    }

    /// The most threads to inflate and extract with. The default, 0, is the available cores. Small inputs start none.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Splits an archive that is at hand.
    ///
    /// # Errors
    /// If it is no archive, is broken or cut off, needs another password, or inflates past the limit.
    pub fn split(&self, content: &Content) -> Result<Fragments> {
        let options = Self { holds_all: true, ..self.clone() };
        Entries::new(options, content.into()).into_fragments()
    }

    /// Splits an archive of any size, and yields each file once it is complete. A zip's directory is at its end, so a
    /// zip from a pipe is read whole first, into a temporary file. A file that has to be inflated or read is held in
    /// memory up to 64 MiB, and otherwise in a temporary file.
    ///
    /// # Errors
    /// Never. Bad input is an error of the stream, after the fragments that come before it.
    pub fn stream(&self, source: impl Into<Source>) -> Result<Stream> {
        Ok(Stream::new(Entries::new(self.clone(), source.into()), None, self.threads))
    }

    /// Splits a tar or a FlowFile package that the caller feeds in pieces, and does no I/O. It looks neither back nor
    /// ahead, so a zip, a compressed archive or a hard link is an error.
    ///
    /// # Errors
    /// If the format is zip.
    pub fn feeder(&self) -> Result<Feeder> {
        if self.format == Some(ArchiveFormat::Zip) {
            return Err(Error::option("format", "a zip cannot be fed, as its directory is at its end"));
        }
        Ok(Feeder::new(FedEntries::new(self.clone())))
    }

    fn format_of(&self, head: &[u8], attributes: &Attributes) -> Result<ArchiveFormat> {
        self.format.or_else(|| ArchiveFormat::detect(head, attributes)).ok_or_else(|| {
            Error::format(0, "this is not a tar, a zip or a FlowFile package, or its start is damaged")
                .with_hint("flowfile-v2, and a zip with something before it, are read only if the format is named")
        })
    }

    fn spool(&self) -> Spool {
        Spool::new(self.no_map)
    }

    /// `name` as UTF-8, if a charset was given and the name is valid in it.
    fn recode(&self, name: &[u8]) -> Option<Vec<u8>> {
        Some(self.charset?.decode_without_bom_handling_and_without_replacement(name)?.into_owned().into_bytes())
    }

    /// Checks that `stored` bytes of archive may give `decoded` bytes. An error is placed at `offset`.
    fn allow_decoded(&self, decoded: u64, stored: u64, offset: u64) -> Result<()> {
        self.allow(decoded, if self.holds_all { MOST_HELD } else { most_streamed(stored) }, offset)
    }

    /// The same for the bytes that hard links repeat. They take no memory, but whoever gets them may write them out.
    fn allow_linked(&self, linked: u64, stored: u64, offset: u64) -> Result<()> {
        self.allow(linked, most_streamed(stored), offset)
    }

    fn allow(&self, decoded: u64, default_limit: u64, offset: u64) -> Result<()> {
        let limit = self.max_decoded.unwrap_or(default_limit);
        if decoded <= limit {
            return Ok(());
        }
        Err(Error::limit(offset, format!("the archive inflates to more than the limit of {limit} bytes"))
            .with_hint(message!("if you trust it, raise `max_decoded`")))
    }
}

impl Splitter for Archive {
    fn split(&self, content: &Content) -> Result<Fragments> {
        Self::split(self, content)
    }

    fn stream(&self, source: Source) -> Result<Stream> {
        Self::stream(self, source)
    }

    fn feeder(&self) -> Result<Feeder> {
        Self::feeder(self)
    }

    fn to_restorable(&self) -> Box<dyn Splitter> {
        Box::new(self.clone().restorable(true))
    }

    fn tuned(&self, threads: usize, _: Tuning) -> Box<dyn Splitter> {
        Box::new(self.clone().threads(threads))
    }
}

fn most_streamed(stored: u64) -> u64 {
    MOST_STREAMED.saturating_add(stored.saturating_mul(MOST_GROWTH))
}

/// Leaves the password out.
impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive")
            .field("format", &self.format)
            .field("max_decoded", &self.max_decoded)
            .field("restorable", &self.restorable)
            .finish_non_exhaustive()
    }
}
