//! Undoes compression and UTF-16, as readers over readers.
//!
//! Each gives every byte that it can before it asks its input for more, and before it reports a fault. It passes its
//! input's errors on and keeps its place, so an input that says `WouldBlock` turns it into a decoder that is fed.

mod codec;
mod compression;
#[cfg(feature = "gzip")]
mod gzip;
mod lookahead;
mod utf16;

use std::io::{self, Read};

pub use self::compression::Compression;
pub(crate) use self::compression::Decompressor;
use self::utf16::Transcoder;
use crate::error::{Error, message};

/// How the source's text was encoded. Fragments of UTF-16 are UTF-8, and restoring encodes them again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// The fragments have the source's own bytes.
    #[default]
    Unchanged,
    Utf16Le,
    Utf16Be,
}

/// What is undone before content is scanned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decoding {
    Nothing,
    Compression,
    Utf16,
    /// Compression, and then UTF-16.
    Text,
}

impl Decoding {
    /// Whether content that begins with `start` has anything to undo. `None` until that is known.
    #[inline]
    pub fn applies_to(self, start: &[u8], is_whole: bool) -> Option<bool> {
        Some(match self {
            _ if start.first().is_some_and(|&first| !may_start_signature(first)) => false,
            Self::Nothing => false,
            Self::Compression => Compression::sniff(start, is_whole)?.is_some(),
            Self::Utf16 => utf16::sniff(start, is_whole)?.is_some(),
            Self::Text => Compression::sniff(start, is_whole)?.is_some() || utf16::sniff(start, is_whole)?.is_some(),
        })
    }
}

/// A quick test, since every split makes it.
#[inline]
fn may_start_signature(byte: u8) -> bool {
    matches!(byte, 0 | 0x1F | b'(' | b'B' | 0x50..=0x5F | 0xFD..)
}

/// Reads decoded content. Its faults are an [`Error`](crate::Error) in an `io::Error`, placed at the end of what was
/// decoded. The byte order mark of UTF-16 comes out as that of UTF-8.
pub(crate) struct Decoder<R> {
    text: Transcoder<Decompressor<R>>,
    written: u64,
    max_decoded: u64,
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R, decoding: Decoding) -> Self {
        let decompresses = matches!(decoding, Decoding::Compression | Decoding::Text);
        let bytes = if decompresses { Decompressor::new(input) } else { Decompressor::passing(input) };
        let text = Transcoder::new(bytes, matches!(decoding, Decoding::Utf16 | Decoding::Text));
        Self { text, written: 0, max_decoded: u64::MAX }
    }

    /// Fails after this many bytes, if there was anything to decode.
    pub fn max_decoded(self, bytes: Option<u64>) -> Self {
        Self { max_decoded: bytes.unwrap_or(u64::MAX), ..self }
    }

    /// Undoes compression, and then the encoding that the user has named.
    #[cfg(feature = "record")]
    pub fn of_encoding(input: R, encoding: &'static encoding_rs::Encoding) -> Self {
        Self { text: Transcoder::of_encoding(Decompressor::new(input), encoding), written: 0, max_decoded: u64::MAX }
    }

    /// Known once a read has succeeded.
    pub fn encoding(&self) -> Encoding {
        self.text.encoding()
    }

    pub fn input_mut(&mut self) -> &mut R {
        self.text.input_mut().input_mut()
    }

    /// How many of the `len` bytes that have just been decoded are within the limit. If none is, that is the error.
    fn allow(&mut self, len: usize) -> io::Result<usize> {
        let room = self.max_decoded.saturating_sub(self.written);
        self.written += len as u64;
        let is_decoded = self.encoding() != Encoding::Unchanged || self.text.input_mut().compression().is_some();
        if self.written <= self.max_decoded || !is_decoded {
            return Ok(len);
        }
        if room > 0 {
            return Ok(room as usize);
        }
        let problem = message!("the decoded content is longer than `max_decoded`, {} bytes", self.max_decoded);
        let hint = message!("raise `max_decoded`; a stream needs no room for it all, and has no limit by default");
        Err(Error::limit(self.max_decoded, problem).with_hint(hint).into())
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        // A read that was cut short at the limit is followed by the error, whatever the input does next.
        self.allow(0)?;
        let len = self.text.read(output)?;
        self.allow(len)
    }
}

/// The first of `signatures` that `start` begins with, if any. `None` while more bytes could change the answer.
#[inline]
fn recognise<T: Copy>(signatures: &[(&[Byte], T)], start: &[u8], is_whole: bool) -> Option<Option<T>> {
    for &(signature, found) in signatures {
        debug_assert!((signature[0].0..=signature[0].1).all(may_start_signature));
        if signature.iter().zip(start).all(|(&(low, high), byte)| (low..=high).contains(byte)) {
            if signature.len() <= start.len() {
                return Some(Some(found));
            } else if !is_whole {
                return None;
            }
        }
    }
    Some(None)
}

/// The lowest and the highest value of one byte of a signature.
type Byte = (u8, u8);

const fn exactly<const N: usize>(bytes: &[u8; N]) -> [Byte; N] {
    let mut signature = [(0, 0); N];
    let mut at = 0;
    while at < N {
        signature[at] = (bytes[at], bytes[at]);
        at += 1;
    }
    signature
}
