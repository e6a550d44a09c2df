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
pub(crate) struct Decoder<R>(Transcoder<Decompressor<R>>);

impl<R: Read> Decoder<R> {
    pub fn new(input: R, decoding: Decoding) -> Self {
        let bytes = if decoding == Decoding::Nothing { Decompressor::passing(input) } else { Decompressor::new(input) };
        Self(Transcoder::new(bytes, decoding == Decoding::Text))
    }

    /// Known once a read has succeeded.
    pub fn encoding(&self) -> Encoding {
        self.0.encoding()
    }

    pub fn input_mut(&mut self) -> &mut R {
        self.0.input_mut().input_mut()
    }
}

impl<R: Read> Read for Decoder<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        self.0.read(output)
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
