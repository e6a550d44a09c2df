//! The start of a source, and a way to run splitters over bytes that may be cut off.

use std::io::{self, Read};

use bytes::Bytes;

use super::SNIFFED_LEN;
use crate::attributes::Attributes;
use crate::content::decode::{Compression, Decoder, Decoding, Decompressor};
use crate::content::{Encoding, Label, Source, Spool};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Fragments;
use crate::split::Feeder;
use crate::split::scanner::UTF8_MARK;

/// Text that fails as JSON or XML within this many bytes only happens to start with a bracket, as log lines do.
const EARLY_FAULT_LEN: u64 = 64;
/// A feeder copies what it is fed, so it gets this much at a time.
const FED_LEN: usize = 4 << 20;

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
    /// The extension of the file's name, in lower case: `csv` for `a.CSV.gz`, and `log` for `a.log.1`.
    extension: String,
}

impl Head {
    /// Reads up to `limit` bytes, after decompression.
    pub fn read(reader: impl Read, label: &Label, limit: u64) -> Result<Self> {
        let mut input = Decompressor::new(reader);
        let (mut bytes, fault) =
            collect((&mut input).take(limit.saturating_add(1))).map_err(|error| label.add_path(error))?;
        let is_whole = bytes.len() as u64 <= limit && fault.is_none();
        bytes.truncate(limit.try_into().unwrap_or(usize::MAX));
        Self { compression: input.compression(), fault, ..Self::named(label) }.with(bytes, is_whole)
    }

    /// Takes all of a source. A plain file is used where it lies, and other large input goes to a temporary file.
    pub fn read_all(source: Source) -> Result<Self> {
        match source.content().filter(|content| Compression::of(content).is_none()) {
            Some(content) => Self::named(source.label()).with(content.bytes().clone(), true),
            None => {
                let (reader, label) = source.into_reader();
                Self::read(reader, &label, u64::MAX)
            }
        }
    }

    fn named(label: &Label) -> Self {
        let file_name = label.path.as_deref().and_then(|path| path.file_name()).map(|name| name.to_string_lossy());
        let name =
            label.attributes.get(Attributes::FILENAME).or(file_name.as_deref()).unwrap_or_default().to_lowercase();
        let mut extensions = Compression::split_suffix(&name).0.split('.').skip(1);
        let extension = extensions.by_ref().filter(|extension| extension.parse::<u64>().is_err()).last();
        Self { extension: extension.unwrap_or_default().into(), ..Self::default() }
    }

    /// The part that decides what the file is.
    pub fn start(&self) -> Result<Self> {
        let len = self.bytes.len().min(SNIFFED_LEN);
        self.clone().with(self.bytes.slice(..len), self.is_whole && len == self.bytes.len())
    }

    /// The same bytes, as if the content ended with them.
    pub fn into_whole(self) -> Self {
        Self { is_whole: true, ..self }
    }

    fn with(mut self, bytes: Bytes, is_whole: bool) -> Result<Self> {
        self.text = bytes.clone();
        if Compression::of(&bytes).is_none() && Decoding::Text.applies_to(&bytes, true) == Some(true) {
            let mut decoder = Decoder::new(&bytes[..], Decoding::Text);
            let (text, fault) = collect(&mut decoder)?;
            // A head may stop inside a character.
            self.fault = self.fault.or(fault.filter(|_| is_whole));
            (self.text, self.encoding) = (text, decoder.encoding());
        }
        Ok(Self { bytes, is_whole, ..self })
    }

    /// The text without the byte order marks and the white space at its start.
    pub fn trimmed(&self) -> &[u8] {
        let mut text = &self.text[..];
        while let Some(rest) = text.strip_prefix(UTF8_MARK) {
            text = rest;
        }
        text.trim_ascii_start()
    }

    /// Whether a tool has added a byte order mark to text that had one already.
    pub fn has_doubled_mark(&self) -> bool {
        self.text.strip_prefix(UTF8_MARK).is_some_and(|rest| rest.starts_with(UTF8_MARK))
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn is_named(&self, extensions: &[&str]) -> bool {
        extensions.contains(&self.extension.as_str())
    }

    /// Whether `problem` comes so soon that the text is of another format, rather than broken or cut off.
    pub fn is_ruled_out_by(&self, problem: Option<&Error>) -> bool {
        problem.and_then(Error::offset).is_some_and(|offset| offset < EARLY_FAULT_LEN.min(self.text.len() as u64))
    }

    /// The encoding in words. `declared` is the one that the text itself names.
    pub fn encoding(&self, declared: Option<String>) -> String {
        let is_utf8 = || {
            simdutf8::compat::from_utf8(&self.text).err().is_none_or(|bad| bad.error_len().is_none() && !self.is_whole)
        };
        match (self.encoding, declared) {
            (Encoding::Utf16Le, _) => "UTF-16LE".into(),
            (Encoding::Utf16Be, _) => "UTF-16BE".into(),
            (_, Some(declared)) => declared,
            _ if !is_utf8() => "not UTF-8 (the bytes are kept as they are)".into(),
            _ if self.text.starts_with(UTF8_MARK) => "UTF-8 with a byte order mark".into(),
            _ => "UTF-8".into(),
        }
    }

    /// Visits the complete items, and gives the fault of the input that ended the scan, if one did.
    pub fn scan(&self, feeder: &mut Feeder, mut visit: impl FnMut(&Fragments)) -> Result<Option<Error>> {
        let mut drain = |feeder: &mut Feeder| -> Result<()> {
            while let Some(found) = feeder.next_many() {
                visit(&found?);
            }
            crate::interrupt::check()
        };
        let mut outcome = self.bytes.chunks(FED_LEN).try_for_each(|piece| drain(feeder.feed(piece)));
        if self.is_whole && outcome.is_ok() {
            outcome = drain(feeder.finish());
        }
        fault_of(outcome)
    }
}

/// All that `reader` gives, and the fault of the input that stopped it, if one did.
fn collect(mut reader: impl Read) -> Result<(Bytes, Option<Error>)> {
    let mut spool = Spool::new(false);
    let fault = fault_of(io::copy(&mut reader, &mut spool))?;
    Ok((spool.into_content()?.bytes().clone(), fault))
}

/// Tells bad input, which is for the report, from a failure of the call.
pub(crate) fn fault_of<T>(outcome: Result<T, impl Into<Error>>) -> Result<Option<Error>> {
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
