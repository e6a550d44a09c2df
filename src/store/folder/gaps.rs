//! Reads `_manifest.gaps`. It can be most of the source, so only a stretch of it is in memory at a time.

use std::ops::Range;
use std::path::Path;
use std::{fmt, io};

use bytes::Bytes;

use super::manifest::{checksum, damaged};
use super::part::{Hashing, open_plain};
use crate::content::{Content, Label, Rereadable, Source, check_mapped, release_pages};
use crate::error::{InFile, Result};

/// How much is read at a time.
pub(super) const STEP: u64 = 4 << 20;

#[derive(Clone)]
pub(super) struct GapFile {
    file: Rereadable,
    /// The stretch that was read last, and where it starts.
    stretch: Bytes,
    start: u64,
}

impl GapFile {
    /// Fails unless the file has the `expected` checksum. A folder with no gaps has no such file.
    pub fn open(path: &Path, expected: u64, map: bool) -> Result<Self> {
        let file = if expected == checksum(&[]) {
            Rereadable::Content(Content::default())
        } else {
            Rereadable::new(Source::of_file(open_plain(path)?.0, Label::of_file(path, map)).in_file(path)?, None)?
        };
        let mut sum = Hashing::new(io::sink());
        io::copy(&mut io::BufReader::with_capacity(256 << 10, file.source().into_reader().0), &mut sum)
            .in_file(path)?;
        if sum.checksum() == expected { Ok(Self { file, stretch: Bytes::new(), start: 0 }) } else { Err(damaged(path)) }
    }

    pub fn len(&self) -> u64 {
        self.file.len()
    }

    /// The bytes of a range within the file. Ranges that follow each other share one read.
    pub fn read(&mut self, range: Range<u64>) -> Result<Bytes> {
        if range.start < self.start || range.end > self.start + self.stretch.len() as u64 {
            self.check()?;
            release_pages(&self.stretch);
            self.stretch = self.file.slice(range.start..range.end.max(range.start + STEP).min(self.len()))?;
            self.start = range.start;
        }
        Ok(self.stretch.slice((range.start - self.start) as usize..(range.end - self.start) as usize))
    }

    /// Fails if the file is mapped, and has been truncated.
    pub fn check(&self) -> Result<()> {
        check_mapped(&self.stretch)
    }
}

impl fmt::Debug for GapFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GapFile").field("len", &self.len()).finish_non_exhaustive()
    }
}
