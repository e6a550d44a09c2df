//! Decompresses on one thread: all the members of a file, one after the other.

use std::io::{self, Read};

use super::blocks::Boundary;
use super::codec::{Codec, Fault, LARGEST_WINDOW, Step};
use super::lookahead::Lookahead;
use super::{Compression, Decompress};
use crate::error::{Error, ErrorKind};

/// Reads decompressed bytes, or the input's own if it is not compressed. Its faults are an [`Error`] in an `io::Error`.
pub(crate) struct Decompressor<R> {
    input: Lookahead<R>,
    state: State,
}

enum State {
    Unknown,
    Plain,
    Compressed(Box<Members>),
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

impl<R: Read> Decompress for Decompressor<R> {
    fn is_compressed(&self) -> bool {
        self.compression().is_some()
    }
}

impl<R: Read> Read for Decompressor<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if let State::Unknown = self.state {
            self.state = self
                .input
                .sniff(Compression::sniff)?
                .map_or(State::Plain, |found| State::Compressed(Members::new(found).into()));
        }
        match &mut self.state {
            State::Compressed(members) => {
                Ok(members.read(&mut self.input, output)?.expect("it was not asked to pause"))
            }
            _ => self.input.read(output),
        }
    }
}

/// The bytes at the start of `bytes` that may follow a member. Tapes and xz pad with zeros, and `echo` adds white space.
pub(super) fn padding_len(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte == 0 || byte.is_ascii_whitespace()).count()
}

/// Decodes the members of one compressed file.
pub(super) struct Members {
    pub compression: Compression,
    codec: Option<Codec>,
    is_in_member: bool,
    /// Whether the codec stopped for lack of room, and so may have more to give without more input.
    was_full: bool,
    pub read: u64,
    pub written: u64,
    /// Reading pauses at each boundary once this many bytes have been read.
    pub pause_at: u64,
    fault: Option<Error>,
}

impl Members {
    pub fn new(compression: Compression) -> Self {
        let (read, written, pause_at) = (0, 0, u64::MAX);
        Self { compression, codec: None, is_in_member: false, was_full: false, read, written, pause_at, fault: None }
    }

    /// Where the decoder is, if that is a place at which another could go on.
    pub fn boundary(&self) -> Option<Boundary> {
        if self.is_in_member { self.codec.as_ref()?.boundary() } else { Some(Boundary::BetweenMembers) }
    }

    /// Goes on at a boundary up to which others have decoded the input.
    pub fn resume(&mut self, boundary: Boundary, input: &mut Lookahead<impl Read>) {
        (self.is_in_member, self.was_full) = (false, false);
        match Codec::resume(boundary, input.unread()) {
            Ok(None) => {}
            Ok(Some((codec, read))) => {
                input.consume(read);
                (self.codec, self.is_in_member, self.read) = (Some(codec), true, self.read + read as u64);
            }
            Err(fault) => self.fault = Some(self.describe(fault)),
        }
    }

    /// Reads as [`Read::read`] does. `None` says that it has paused at a boundary, with more input at hand.
    pub fn read(&mut self, input: &mut Lookahead<impl Read>, output: &mut [u8]) -> io::Result<Option<usize>> {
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
            if self.read >= self.pause_at && !input.unread().is_empty() && self.boundary().is_some() {
                return Ok((len > 0).then_some(len));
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
            _ => Ok(Some(len)),
        }
    }

    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        if let Some(codec) = self.codec.as_mut().filter(|_| self.is_in_member) {
            return codec.step(input, output);
        }
        let padding = padding_len(input);
        if padding > 0 {
            return Step { read: padding, written: 0, outcome: Ok(true) };
        }
        let codec = if self.compression.may_start_with(input[0]) {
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
