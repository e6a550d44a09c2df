//! Knows a compressed stream by its first bytes, and reads all its members.

use std::io::{self, Read};

use super::codec::{Codec, Fault, LARGEST_WINDOW, Step};
use super::lookahead::Lookahead;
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
    /// The compression of content that begins with `start`. Ten bytes are enough.
    pub fn of(start: &[u8]) -> Option<Self> {
        Self::sniff(start, true).flatten()
    }

    #[inline]
    pub(super) fn sniff(start: &[u8], is_whole: bool) -> Option<Option<Self>> {
        recognise(&SIGNATURES, start, is_whole)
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

/// Reads decompressed bytes, or the input's own if it is not compressed. Its faults are an [`Error`] in an `io::Error`.
pub(crate) struct Decompressor<R> {
    input: Lookahead<R>,
    state: State,
}

enum State {
    Unknown,
    Plain,
    Compressed(Members),
}

impl<R: Read> Decompressor<R> {
    pub fn new(input: R) -> Self {
        Self { input: Lookahead::new(input), state: State::Unknown }
    }

    pub(super) fn passing(input: R) -> Self {
        Self { input: Lookahead::new(input), state: State::Plain }
    }

    /// Known once a read has succeeded.
    pub fn compression(&self) -> Option<Compression> {
        if let State::Compressed(members) = &self.state { Some(members.compression) } else { None }
    }

    pub(super) fn input_mut(&mut self) -> &mut R {
        &mut self.input.input
    }
}

impl<R: Read> Read for Decompressor<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if let State::Unknown = self.state {
            self.state =
                self.input.sniff(Compression::sniff)?.map(Members::new).map_or(State::Plain, State::Compressed);
        }
        match &mut self.state {
            State::Compressed(members) => members.read(&mut self.input, output),
            _ => self.input.read(output),
        }
    }
}

struct Members {
    compression: Compression,
    codec: Option<Codec>,
    is_in_member: bool,
    /// Whether the codec stopped for lack of room, and so may have more to give without more input.
    was_full: bool,
    read: u64,
    written: u64,
    fault: Option<Error>,
}

impl Members {
    fn new(compression: Compression) -> Self {
        Self { compression, codec: None, is_in_member: false, was_full: false, read: 0, written: 0, fault: None }
    }

    fn read(&mut self, input: &mut Lookahead<impl Read>, output: &mut [u8]) -> io::Result<usize> {
        let mut len = 0;
        while len < output.len() && self.fault.is_none() {
            if input.unread().is_empty() && !self.was_full {
                if len > 0 {
                    break;
                }
                if !input.fill()? {
                    self.fault = self.is_in_member.then(|| self.cut_off());
                    break;
                }
            }
            let Step { read, written, outcome } = self.step(input.unread(), &mut output[len..]);
            input.consume(read);
            len += written;
            (self.read, self.written) = (self.read + read as u64, self.written + written as u64);
            match outcome {
                Ok(is_complete) => self.is_in_member = !is_complete,
                Err(fault) => self.fault = Some(self.describe(fault)),
            }
            self.was_full = self.is_in_member && len == output.len();
        }
        match &self.fault {
            Some(fault) if len == 0 => Err(fault.clone().into()),
            _ => Ok(len),
        }
    }

    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        if let Some(codec) = self.codec.as_mut().filter(|_| self.is_in_member) {
            return codec.step(input, output);
        }
        // Tapes and xz pad a member with zeros, and editors and `echo` add white space.
        let padding = input.iter().take_while(|&&byte| byte == 0 || byte.is_ascii_whitespace()).count();
        if padding > 0 {
            return Step { read: padding, written: 0, outcome: Ok(true) };
        }
        let may_begin = |&(signature, compression): &(&[Byte], _)| {
            compression == self.compression && (signature[0].0..=signature[0].1).contains(&input[0])
        };
        let codec = if SIGNATURES.iter().any(may_begin) {
            Codec::new(self.compression, self.codec.take())
        } else {
            Err(Fault::Corrupt(format!("other data follows its first {} bytes", self.read)))
        };
        match codec {
            Ok(codec) => self.codec.insert(codec).step(input, output),
            Err(fault) => Step { read: 0, written: 0, outcome: Err(fault) },
        }
    }

    #[cold]
    fn cut_off(&self) -> Error {
        let problem = format!("the {} stream is cut off after {} compressed bytes", self.compression.name(), self.read);
        Error::format(self.written, problem).with_hint("the file may not have been copied or downloaded whole")
    }

    #[cold]
    fn describe(&self, fault: Fault) -> Error {
        let (kind, problem) = match fault {
            Fault::FeatureIsOff => return self.compression.feature_is_off(),
            Fault::Corrupt(cause) => (ErrorKind::Format, format!("is corrupt: {cause}")),
            Fault::Window => (ErrorKind::Limit, format!("needs a window of over {} GiB", LARGEST_WINDOW >> 30)),
            Fault::Memory => (ErrorKind::Limit, "needs more memory for its window than there is".into()),
        };
        Error::new(kind, format!("the {} stream {problem}", self.compression.name())).at(self.written)
    }
}
