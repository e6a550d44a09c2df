//! A buffered reader that can look at the first bytes, and costs nothing once it only passes bytes on.

use std::io::{self, Read};
use std::ops::Range;

/// Enough for the longest signature.
const START: usize = 16;
const SMALLEST_BUFFER: usize = 2 << 10;
const LARGEST_BUFFER: usize = 128 << 10;

pub(super) struct Lookahead<R> {
    pub input: R,
    buffer: Vec<u8>,
    unread: Range<usize>,
    /// Remembered, since a terminal would wait for a second end.
    pub has_ended: bool,
}

impl<R: Read> Lookahead<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), unread: 0..0, has_ended: false }
    }

    /// Reads until `recognise`, which is told whether it sees the whole input, has an answer. Consumes nothing.
    pub fn sniff<T>(&mut self, recognise: impl Fn(&[u8], bool) -> Option<T>) -> io::Result<T> {
        self.buffer.resize(START, 0);
        loop {
            if let Some(found) = recognise(self.unread(), self.has_ended) {
                return Ok(found);
            }
            self.read_more()?;
        }
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    pub fn consume(&mut self, len: usize) {
        self.unread.start += len;
    }

    /// Reads once if nothing is unread. Gives whether there are bytes, which is false only at the end.
    pub fn fill(&mut self) -> io::Result<bool> {
        if self.unread.is_empty() && !self.has_ended {
            if self.unread.end == self.buffer.len() {
                self.buffer.resize((4 * self.buffer.len()).clamp(SMALLEST_BUFFER, LARGEST_BUFFER), 0);
            }
            self.unread = 0..0;
            self.read_more()?;
        }
        Ok(!self.unread.is_empty())
    }

    /// Reads once, and keeps what is unread.
    pub fn append(&mut self) -> io::Result<()> {
        let room = self.unread.len().clamp(SMALLEST_BUFFER, 2 * LARGEST_BUFFER);
        if self.buffer.len() - self.unread.end < room {
            // Moving the bytes to the front only once they are the smaller part keeps that cost linear.
            if self.unread.start >= self.unread.len() {
                self.buffer.copy_within(self.unread.clone(), 0);
                self.unread = 0..self.unread.len();
            }
            self.buffer.resize(self.buffer.len().max(self.unread.end + room), 0);
        }
        self.read_more()
    }

    fn read_more(&mut self) -> io::Result<()> {
        let end = self.buffer.len().min(self.unread.end + 2 * LARGEST_BUFFER);
        let len = self.input.read(&mut self.buffer[self.unread.end..end])?;
        self.unread.end += len;
        self.has_ended = len == 0;
        Ok(())
    }
}

impl<R: Read> Read for Lookahead<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() && !self.has_ended {
            return self.input.read(output);
        }
        let len = self.unread().read(output)?;
        self.consume(len);
        Ok(len)
    }
}
