//! Undoes compression and UTF-16, as readers over readers.
//!
//! Each gives every byte that it can before it asks its input for more, and before it reports a fault. It passes its
//! input's errors on and keeps its place, so an input that says `WouldBlock` turns it into a decoder that is fed.
//!
//! `serial` decompresses on one thread, through `codec`. `blocks` cuts input into pieces that decode alone, with what
//! `bzip2` and `xz` know of their formats, and `whole` decodes one. `parallel` gives such pieces to threads, and `seek`
//! finds them in the middle of a file.

mod blocks;
mod bzip2;
mod codec;
mod compression;
#[cfg(feature = "gzip")]
mod gzip;
mod lookahead;
mod parallel;
pub(crate) mod seek;
mod serial;
mod utf16;
mod whole;
mod xz;

use std::io::{self, Read};

use bytes::Bytes;

pub use self::compression::Compression;
pub(crate) use self::parallel::{ParallelDecompressor, Parallelism};
pub(crate) use self::serial::Decompressor;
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
    fn decompresses(self) -> bool {
        matches!(self, Self::Compression | Self::Text)
    }

    /// Whether content that begins with `start` has anything to undo. `None` until that is known.
    #[inline(always)]
    pub fn applies_to(self, start: &[u8], is_whole: bool) -> Option<bool> {
        if !may_start_signature(start) { Some(false) } else { self.sniff(start, is_whole) }
    }

    fn sniff(self, start: &[u8], is_whole: bool) -> Option<bool> {
        Some(match self {
            Self::Nothing => false,
            Self::Compression => Compression::sniff(start, is_whole)?.is_some(),
            Self::Utf16 => utf16::sniff(start, is_whole)?.is_some(),
            Self::Text => Compression::sniff(start, is_whole)?.is_some() || utf16::sniff(start, is_whole)?.is_some(),
        })
    }
}

/// A quick test, since every split makes it.
#[inline]
fn may_start_signature(start: &[u8]) -> bool {
    // The range is that of a skippable zstd frame. It has `[`, which JSON often starts with, so the next byte counts too.
    matches!(start, [] | [0 | 0x1F | b'(' | b'B' | 0xFD.., ..] | [0x50..=0x5F] | [0x50..=0x5F, 0x2A, ..])
}

/// A reader of decompressed bytes, on one thread or on several.
pub(crate) trait Decompress: Read {
    /// Known once a read has succeeded.
    fn is_compressed(&self) -> bool;
}

/// Reads decoded content. Its faults are an [`Error`](crate::Error) in an `io::Error`, placed at the end of what was
/// decoded. The byte order mark of UTF-16 comes out as that of UTF-8.
pub(crate) struct Decoder<D> {
    text: Transcoder<D>,
    written: u64,
    max_decoded: u64,
}

impl<R: Read> Decoder<Decompressor<R>> {
    pub fn new(input: R, decoding: Decoding) -> Self {
        Self::over(
            if decoding.decompresses() { Decompressor::new(input) } else { Decompressor::passing(input) },
            decoding,
        )
    }

    /// Undoes compression, and then the encoding that the user has named.
    #[cfg(feature = "record")]
    pub fn of_encoding(input: R, encoding: &'static encoding_rs::Encoding) -> Self {
        Self { text: Transcoder::of_encoding(Decompressor::new(input), encoding), written: 0, max_decoded: u64::MAX }
    }

    pub fn input_mut(&mut self) -> &mut R {
        self.text.input_mut().input_mut()
    }
}

impl Decoder<ParallelDecompressor> {
    pub fn parallel(input: Box<dyn Read + Send>, decoding: Decoding, settings: Parallelism) -> Self {
        let bytes = ParallelDecompressor::new(input, settings);
        Self::over(if decoding.decompresses() { bytes } else { bytes.passing() }, decoding)
    }

    /// The next bytes, if a worker has them and so they need no copy. Otherwise `read` gives them.
    pub fn read_shared(&mut self) -> io::Result<Option<Bytes>> {
        if !self.text.is_transparent() {
            return Ok(None);
        }
        self.allow(0)?;
        let Some(bytes) = self.text.input_mut().read_shared()? else { return Ok(None) };
        Ok(Some(bytes.slice(..self.allow(bytes.len())?)))
    }
}

impl<D: Decompress> Decoder<D> {
    fn over(bytes: D, decoding: Decoding) -> Self {
        let text = Transcoder::new(bytes, matches!(decoding, Decoding::Utf16 | Decoding::Text));
        Self { text, written: 0, max_decoded: u64::MAX }
    }

    /// Fails after this many bytes, if there was anything to decode.
    pub fn max_decoded(self, bytes: Option<u64>) -> Self {
        Self { max_decoded: bytes.unwrap_or(u64::MAX), ..self }
    }

    /// Known once a read has succeeded.
    pub fn encoding(&self) -> Encoding {
        self.text.encoding()
    }

    /// How many of the `len` bytes that have just been decoded are within the limit. If none is, that is the error.
    fn allow(&mut self, len: usize) -> io::Result<usize> {
        let room = self.max_decoded.saturating_sub(self.written);
        self.written += len as u64;
        let is_decoded = self.encoding() != Encoding::Unchanged || self.text.input_mut().is_compressed();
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

impl<D: Decompress> Read for Decoder<D> {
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
        debug_assert!((signature[0].0..=signature[0].1).all(|first| may_start_signature(&[first, signature[1].0])));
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
