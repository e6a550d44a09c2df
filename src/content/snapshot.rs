//! Notices a file that is rewritten in place while it is being read. Appending to it is harmless.
//!
//! A file that has kept its size but has a new modification time was rewritten. One that has grown was either appended
//! to or rewritten with more bytes, and a few samples of its old bytes tell which.

use std::fs::Metadata;
use std::hash::Hasher;
use std::ops::Range;
use std::thread;
use std::time::{Duration, SystemTime};

use twox_hash::XxHash3_64;

use crate::error::{Error, ErrorKind, Result};

pub(super) const SAMPLE_LEN: usize = 4096;
/// An append sets the time a moment before it sets the size. A second look this much later sees both.
const APPEND_TAKES: Duration = Duration::from_millis(20);

/// A file as it was when it was opened.
#[derive(Clone, Copy, Debug)]
pub(super) struct Snapshot {
    pub len: u64,
    modified: Option<SystemTime>,
    /// The result of [`hash_samples`], unless the file is small enough to be read at once.
    samples: Option<u64>,
}

/// Hashes the start, the middle and the end of a file's first `len` bytes. `feed` gives a range to the hasher.
pub(super) fn hash_samples(len: u64, mut feed: impl FnMut(Range<u64>, &mut dyn Hasher)) -> u64 {
    let mut hasher = XxHash3_64::new();
    for start in [0, len / 2, len.saturating_sub(SAMPLE_LEN as u64)] {
        feed(start..len.min(start + SAMPLE_LEN as u64), &mut hasher);
    }
    hasher.finish()
}

impl Snapshot {
    pub fn new(metadata: &Metadata, samples: Option<u64>) -> Self {
        Self { len: metadata.len(), modified: metadata.modified().ok(), samples }
    }

    /// Compares the file with the snapshot. `metadata` gives `None` if the file can no longer be looked at.
    pub fn check(&self, metadata: impl Fn() -> Option<Metadata>, samples: impl FnOnce() -> u64) -> Result<()> {
        // Files in `/proc` have no size, and their times mean nothing.
        let is_rewritten =
            |now: &Metadata| self.len > 0 && now.len() == self.len && now.modified().ok() != self.modified;
        let mut now = metadata();
        if now.as_ref().is_some_and(is_rewritten) {
            thread::sleep(APPEND_TAKES);
            now = metadata();
        }
        if now.as_ref().is_some_and(|now| now.len() < self.len) {
            return Err(truncated());
        }
        if now.as_ref().is_some_and(is_rewritten) || self.samples.is_some_and(|before| before != samples()) {
            return Err(changed("the file was rewritten while it was being read"));
        }
        Ok(())
    }
}

#[cold]
pub(super) fn truncated() -> Error {
    changed("the file was truncated, or its storage failed, while it was being read")
}

fn changed(problem: &str) -> Error {
    Error::new(ErrorKind::Io, problem).with_hint("if another program rewrites or rotates it, split a copy")
}
