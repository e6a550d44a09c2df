//! The start of a source, and a way to run splitters over bytes that may be cut off.

use std::io::Read;

use bytes::Bytes;

use crate::content::decode::{Compression, Decoder, Decoding, Decompressor};
use crate::content::{Encoding, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Fragments;
use crate::split::Feeder;
use crate::split::scanner::UTF8_MARK;

/// The slowest decompressor gives this much in a fraction of a second.
const MOST_BYTES: usize = 8 << 20;
/// Text that fails as JSON or XML within this many bytes only happens to start with a bracket, as log lines do.
const TELLING_BYTES: u64 = 64;

pub(super) struct Head {
    /// Decompressed.
    pub bytes: Bytes,
    /// The same, with UTF-16 as UTF-8.
    text: Bytes,
    encoding: Encoding,
    pub compression: Option<Compression>,
    pub is_whole: bool,
    /// Why decoding stopped early.
    pub fault: Option<Error>,
    /// Those of the file's name, in lower case: `csv` and `gz` for `a.CSV.gz`.
    extensions: Vec<String>,
}

impl Head {
    pub fn read(source: Source) -> Result<Self> {
        let (reader, label) = source.into_reader();
        let (mut input, mut bytes) = (Decompressor::new(reader), Vec::new());
        let mut fault = fault_of((&mut input).take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))?;
        let is_whole = bytes.len() <= MOST_BYTES && fault.is_none();
        bytes.truncate(MOST_BYTES);
        let bytes = Bytes::from(bytes);
        let (mut text, mut encoding) = (bytes.clone(), Encoding::Unchanged);
        if Compression::of(&bytes).is_none() && Decoding::Text.applies_to(&bytes, true) == Some(true) {
            let (mut decoder, mut decoded) = (Decoder::new(&bytes[..], Decoding::Text), Vec::new());
            // A head may stop inside a character.
            let stopped = fault_of(decoder.read_to_end(&mut decoded))?;
            fault = fault.or(stopped.filter(|_| is_whole));
            (text, encoding) = (decoded.into(), decoder.encoding());
        }
        let name = label.path.as_deref().and_then(|path| path.file_name()).unwrap_or_default();
        let extensions = name.to_string_lossy().split('.').skip(1).map(str::to_lowercase).collect();
        Ok(Self { bytes, text, encoding, compression: input.compression(), is_whole, fault, extensions })
    }

    /// The text without its byte order mark and leading whitespace.
    pub fn trimmed(&self) -> &[u8] {
        self.text.strip_prefix(UTF8_MARK).unwrap_or(&self.text).trim_ascii_start()
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_named(&self, extensions: &[&str]) -> bool {
        self.extensions.iter().rev().take(2).any(|extension| extensions.contains(&extension.as_str()))
    }

    pub fn is_binary(&self) -> bool {
        let start = &self.text[..self.text.len().min(8192)];
        let controls = start.iter().filter(|byte| byte.is_ascii_control() && !b"\t\n\r\x1B".contains(byte)).count();
        20 * controls > start.len() || Compression::of(&self.bytes).is_some()
    }

    /// Whether `problem` comes so soon that the text is of another format, rather than broken or cut off.
    pub fn is_ruled_out_by(&self, problem: Option<&Error>) -> bool {
        problem.and_then(Error::offset).is_some_and(|offset| offset < TELLING_BYTES.min(self.text.len() as u64))
    }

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
pub(super) fn scan(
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
pub(super) fn gets_further(with: Option<&Error>, without: Option<&Error>) -> bool {
    without.is_some_and(|without| with.is_none_or(|with| with.offset() > without.offset()))
}
