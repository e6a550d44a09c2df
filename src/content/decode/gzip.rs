//! Inflates gzip members, and gives the same bytes before a fault however the input is cut.

use std::ops::Range;

use sirocco::Format;
use sirocco::inflate::Decoder;

use super::codec::{Fault, Step};
use super::whole::Output;

/// The library decodes into a buffer that also holds its 32 KiB of history.
const BUFFER: usize = 192 << 10;

pub(super) struct Gzip {
    decoder: Decoder,
    buffer: Vec<u8>,
    /// The part of `buffer` that has not been given yet.
    pending: Range<usize>,
    is_full: bool,
    is_complete: bool,
    /// A call that fails does not say what it wrote. So it is undone, and the fault is approached byte by byte.
    is_near_fault: bool,
}

impl Gzip {
    pub fn new() -> Self {
        let (decoder, buffer) = (Decoder::new(Format::Gzip), vec![0; BUFFER]);
        Self { decoder, buffer, pending: 0..0, is_full: false, is_complete: false, is_near_fault: false }
    }

    pub fn step(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        let (mut read, mut written) = (0, 0);
        let outcome = loop {
            let len = self.pending.len().min(output.len() - written);
            output[written..][..len].copy_from_slice(&self.buffer[self.pending.start..][..len]);
            (self.pending.start, written) = (self.pending.start + len, written + len);
            if self.pending.is_empty() && std::mem::take(&mut self.is_complete) {
                break Ok(true);
            }
            if written == output.len() || (read == input.len() && !self.is_full) {
                break Ok(false);
            }
            match self.inflate(&input[read..]) {
                Ok(len) => read += len,
                Err(error) => break Err(Fault::Corrupt(error.to_string())),
            }
        };
        Step { read, written, outcome }
    }

    /// Inflates the first member of `input` straight into `output`, and gives its compressed length.
    pub fn decode_member(&mut self, input: &[u8], output: &mut Output) -> Option<usize> {
        let (start, mut read) = (output.len, 0);
        loop {
            output.make_room()?;
            let progress = self.decoder.decompress(&input[read..], &mut output.buffer[start..], true).ok()?;
            (read, output.len) = (read + progress.consumed, output.len + progress.output.len());
            if progress.done {
                return Some(read);
            }
        }
    }

    /// Gives the number of bytes that it took.
    fn inflate(&mut self, input: &[u8]) -> Result<usize, sirocco::inflate::Error> {
        if self.is_full {
            self.decoder.make_room(&mut self.buffer);
        }
        let input = if self.is_near_fault { &input[..input.len().min(1)] } else { input };
        let before = (input.len() > 1).then(|| self.decoder.clone());
        let base = self.buffer.as_ptr().addr();
        match self.decoder.decompress(input, &mut self.buffer, false) {
            Ok(progress) => {
                let start = progress.output.as_ptr().addr() - base;
                self.pending = start..start + progress.output.len();
                (self.is_full, self.is_complete) = (progress.full, progress.done);
                Ok(progress.consumed)
            }
            Err(error) => {
                (self.decoder, self.is_full, self.is_near_fault) = (before.ok_or(error)?, false, true);
                Ok(0)
            }
        }
    }
}
