//! Keeps memory flat: large bytes that are not in a file go to one, and mapped pages are let go once they have passed.

use std::io::{self, Write};
use std::ops::Range;

use bytes::Bytes;
use tempfile::NamedTempFile;

use crate::content::Content;
use crate::error::{Error, Result};

/// The most bytes that a spool holds in memory.
pub(super) const MOST_IN_MEMORY: usize = 64 << 20;
/// Mapped pages are let go in stretches of this size.
const WINDOW: usize = 8 << 20;

pub(super) fn temporary_file() -> io::Result<NamedTempFile> {
    NamedTempFile::with_prefix("fragmenta-")
}

/// Collects bytes in memory, and in a temporary file once they are many.
#[derive(Default)]
pub(super) struct Spool {
    memory: Vec<u8>,
    file: Option<NamedTempFile>,
}

impl Spool {
    /// The bytes. A file loses its name at once, and lives on in its mapping.
    pub fn finish(self) -> Result<Content> {
        self.file.map_or_else(|| Ok(self.memory.into()), |file| Content::open(file.path()))
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.file.is_none() && self.memory.len() + bytes.len() > MOST_IN_MEMORY {
            self.file.insert(temporary_file()?).write_all(&std::mem::take(&mut self.memory))?;
        }
        match &mut self.file {
            Some(file) => file.write_all(bytes),
            None => self.memory.write_all(bytes),
        }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        crate::interrupt::check()?;
        let hint = "a large entry passes through a temporary file; TMPDIR says where";
        self.append(bytes).map_err(|error| Error::from(error).with_hint(hint))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Cuts slices from content that is passed from front to back.
pub(super) struct Windows {
    pub content: Content,
    start: usize,
    window: Bytes,
}

impl Windows {
    pub fn new(content: Content) -> Self {
        Self { content, start: 0, window: Bytes::new() }
    }

    /// Makes the pages from `offset` on leave in their turn, where headers are read and no slice is cut.
    pub fn reach(&mut self, offset: usize) {
        if offset >= self.start + self.window.len() {
            self.slice(offset..self.content.len().min(offset + 1));
        }
    }

    pub fn slice(&mut self, range: Range<usize>) -> Bytes {
        if range.is_empty() {
            return Bytes::new();
        }
        if range.start < self.start || range.end > self.start + self.window.len() {
            let end = range.end.max(self.content.len().min(range.start + WINDOW));
            (self.start, self.window) = (range.start, self.content.passing(range.start..end));
        }
        self.window.slice(range.start - self.start..range.end - self.start)
    }
}
