//! The start of a source, and a way to run splitters over bytes that may be cut off.

use std::io::Read;

use bytes::Bytes;

use super::SNIFFED_LEN;
use crate::attributes::Attributes;
use crate::content::decode::{Compression, Decoder, Decoding, Decompressor};
use crate::content::{Encoding, Label};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Fragments;
use crate::split::Feeder;
use crate::split::scanner::UTF8_MARK;

/// Text that fails as JSON or XML within this many bytes only happens to start with a bracket, as log lines do.
const EARLY_FAULT_LEN: u64 = 64;

#[derive(Clone, Default)]
pub(crate) struct Head {
    /// The bytes, decompressed.
    pub bytes: Bytes,
    /// The same, with UTF-16 turned into UTF-8.
    text: Bytes,
    encoding: Encoding,
    pub compression: Option<Compression>,
    pub is_whole: bool,
    /// Why decoding stopped early.
    pub fault: Option<Error>,
    /// The extensions of the file's name, in lower case: `csv` and `gz` for `a.CSV.gz`.
    extensions: Vec<String>,
}

impl Head {
    /// Reads up to `limit` bytes, after decompression.
    pub fn read(reader: impl Read, label: &Label, limit: usize) -> Result<Self> {
        let (mut input, mut bytes) = (Decompressor::new(reader), Vec::new());
        let outcome = (&mut input).take((limit as u64).saturating_add(1)).read_to_end(&mut bytes);
        let fault = fault_of(outcome).map_err(|error| label.add_path(error))?;
        let is_whole = bytes.len() <= limit && fault.is_none();
        bytes.truncate(limit);
        let file_name = label.path.as_deref().and_then(|path| path.file_name()).map(|name| name.to_string_lossy());
        let name = label.attributes.get(Attributes::FILENAME).or(file_name.as_deref()).unwrap_or_default();
        let extensions = name.split('.').skip(1).map(str::to_lowercase).collect();
        Self { compression: input.compression(), fault, extensions, ..Self::default() }.with(bytes.into(), is_whole)
    }

    /// The part that decides what the file is.
    pub fn start(&self) -> Result<Self> {
        let len = self.bytes.len().min(SNIFFED_LEN);
        self.clone().with(self.bytes.slice(..len), self.is_whole && len == self.bytes.len())
    }

    fn with(mut self, bytes: Bytes, is_whole: bool) -> Result<Self> {
        self.text = bytes.clone();
        if Compression::of(&bytes).is_none() && Decoding::Text.applies_to(&bytes, true) == Some(true) {
            let (mut decoder, mut decoded) = (Decoder::new(&bytes[..], Decoding::Text), Vec::new());
            // A head may stop inside a character.
            let stopped = fault_of(decoder.read_to_end(&mut decoded))?;
            self.fault = self.fault.or(stopped.filter(|_| is_whole));
            (self.text, self.encoding) = (decoded.into(), decoder.encoding());
        }
        Ok(Self { bytes, is_whole, ..self })
    }

    /// The text without its byte order mark and leading whitespace.
    pub fn trimmed(&self) -> &[u8] {
        self.text.strip_prefix(UTF8_MARK).unwrap_or(&self.text).trim_ascii_start()
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// Whether the name ends in one of `extensions`, or has one before its last, as in `a.csv.gz` and `a.log.1`.
    pub fn is_named(&self, extensions: &[&str]) -> bool {
        self.extensions.iter().rev().take(2).any(|extension| extensions.contains(&extension.as_str()))
    }

    /// Whether `problem` comes so soon that the text is of another format, rather than broken or cut off.
    pub fn is_ruled_out_by(&self, problem: Option<&Error>) -> bool {
        problem.and_then(Error::offset).is_some_and(|offset| offset < EARLY_FAULT_LEN.min(self.text.len() as u64))
    }

    /// The encoding in words. `declared` is the one that the text itself names.
    pub fn encoding(&self, declared: Option<String>) -> String {
        let is_utf8 = || str::from_utf8(&self.text).err().is_none_or(|bad| bad.error_len().is_none() && !self.is_whole);
        match (self.encoding, declared) {
            (Encoding::Utf16Le, _) => "UTF-16LE".into(),
            (Encoding::Utf16Be, _) => "UTF-16BE".into(),
            (_, Some(declared)) => declared,
            _ if !is_utf8() => "not UTF-8 (the bytes are kept as they are)".into(),
            _ if self.text.starts_with(UTF8_MARK) => "UTF-8 with a byte order mark".into(),
            _ => "UTF-8".into(),
        }
    }

    /// See [`scan`].
    pub fn scan(&self, feeder: &mut Feeder, visit: impl FnMut(&Fragments)) -> Result<Option<Error>> {
        scan(feeder, &self.bytes, self.is_whole, visit)
    }
}

/// Visits the complete items in `bytes`, and gives the fault of the input that ended the scan, if one did.
pub(crate) fn scan(
    feeder: &mut Feeder,
    bytes: &[u8],
    is_whole: bool,
    mut visit: impl FnMut(&Fragments),
) -> Result<Option<Error>> {
    feeder.feed(bytes);
    if is_whole {
        feeder.finish();
    }
    fault_of(std::iter::from_fn(|| feeder.next_many()).try_for_each(|found| found.map(|found| visit(&found))))
}

/// Tells bad input, which is for the report, from a failure of the call.
fn fault_of<T>(outcome: Result<T, impl Into<Error>>) -> Result<Option<Error>> {
    match outcome.err().map(Into::into) {
        Some(error) if !matches!(error.kind(), ErrorKind::Format | ErrorKind::Limit | ErrorKind::Unsupported) => {
            Err(error)
        }
        fault => Ok(fault),
    }
}

/// Whether an option is called for: a scan fails without it, and gets further with it.
pub(crate) fn gets_further(with: Option<&Error>, without: Option<&Error>) -> bool {
    without.is_some_and(|without| with.is_none_or(|with| with.offset() > without.offset()))
}
