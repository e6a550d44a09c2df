//! Writes segments straight to their place in a file, so that a set may be bigger than memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::outcome::{RejectReason, Rejected, missing_ranges};
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::fragment::{Format, Fragment};
use crate::output::{OutputFile, OutputOptions};

/// The bytes of a repeated segment that are read back at a time.
const COMPARED_AT_ONCE: usize = 64 << 10;

/// The answer to [`Reassembler::push`].
#[derive(Debug)]
#[must_use = "it may hold a fragment that is handed back"]
pub enum Placed {
    /// The segment is written, and others are missing.
    Pending,
    /// The same bytes were written there already.
    Retry,
    /// The file is whole, and has its name.
    Complete,
    /// The fragment was not written.
    Rejected(Rejected),
}

/// Puts one set of [`Segments`](crate::Segments) together in a file, in any order, and keeps none of them in memory.
///
/// The file has a temporary name until it is complete, and is removed if the reassembler is dropped before then. The
/// first fragment decides which set it is. Threads may share a reassembler, and take turns.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("digits");
/// let file = fragmenta::Reassembler::create(&path)?;
/// for segment in fragmenta::Segments::new(4).split(&"0123456789".into())?.iter().rev() {
///     let _ = file.push(&segment)?;
/// }
/// assert!(file.is_complete());
/// assert_eq!(std::fs::read(&path)?, b"0123456789");
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Debug)]
pub struct Reassembler {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    /// `None` once it has been committed, or that has failed.
    output: Option<OutputFile>,
    is_committed: bool,
    identifier: Option<String>,
    count: Option<u64>,
    /// The length of every segment but the last.
    size: Option<u64>,
    /// The index and length of a segment shorter than `size`, which can only be the last.
    short: Option<(u64, u64)>,
    /// The start and end of each run of indexes that are written.
    runs: BTreeMap<u64, u64>,
}

impl Reassembler {
    /// Starts a file that must not exist yet.
    ///
    /// # Errors
    /// If the file cannot be made, or is there already.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::create_with(path, OutputOptions::new())
    }

    /// Starts a file that may replace another, or be flushed to the disk, as `options` say.
    ///
    /// # Errors
    /// If the file cannot be made, or the path is not that of a regular file.
    pub fn create_with(path: impl AsRef<Path>, options: OutputOptions) -> Result<Self> {
        let path = path.as_ref();
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(
                Error::new(ErrorKind::Unsupported, "segments need a regular file to be placed in").in_file(path)
            );
        }
        let output = Some(options.create(path)?);
        let runs = BTreeMap::new();
        let state = State { output, is_committed: false, identifier: None, count: None, size: None, short: None, runs };
        Ok(Self { path: path.into(), state: Mutex::new(state) })
    }

    /// Gives the size of the segments, before the first push. Fragments made by hand or from NiFi's attributes need it,
    /// as they have no offset.
    ///
    /// # Errors
    /// If `bytes` is 0, or a segment has been written.
    pub fn segment_size(self, bytes: u64) -> Result<Self> {
        if bytes == 0 || self.state().identifier.is_some() {
            return Err(Error::option("segment_size", "must be at least 1, and be given before the first push"));
        }
        self.state().size = Some(bytes);
        Ok(self)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        // A segment is recorded only after it is written, so a panic leaves nothing half done.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes a segment, and names the file if that completes it. An edited segment must have kept its length.
    ///
    /// # Errors
    /// If writing fails, after which the segment is still missing and may be pushed again. If the file cannot be given
    /// its name, it is removed, and later pushes fail too.
    pub fn push(&self, fragment: &Fragment) -> Result<Placed> {
        self.state().push(fragment).in_file(&self.path)
    }

    /// The indexes that are still missing. While the count is unknown, the last range ends at `u64::MAX`.
    pub fn missing(&self) -> Vec<Range<u64>> {
        let state = self.state();
        missing_ranges(state.runs.iter().map(|(&start, &end)| start..end), state.count)
    }

    /// Whether the file is whole and has its name.
    pub fn is_complete(&self) -> bool {
        self.state().is_committed
    }
}

impl State {
    fn push(&mut self, fragment: &Fragment) -> Result<Placed> {
        let reject = |reason| Ok(Placed::Rejected(Rejected { fragment: fragment.clone(), reason }));
        let Some(output) = &self.output else {
            let removed = || Err(Error::new(ErrorKind::Merge, "the file could not be given its name, and was removed"));
            return if self.is_committed { reject(RejectReason::Late) } else { removed() };
        };
        let size = match self.check(fragment) {
            Ok(size) => size,
            Err(reason) => return reject(reason),
        };
        let (index, body, mut file) = (fragment.index(), fragment.body(), output.file());
        let is_repeat = self.runs.range(..=index).next_back().is_some_and(|(_, &end)| index < end);
        file.seek(SeekFrom::Start(index * size.unwrap_or(0)))?;
        if !is_repeat {
            let len = file.metadata()?.len();
            let written = file.write_all(body).map_err(Error::from);
            // What a failed write added must not outlast a shorter segment at this index.
            crate::content::check_all_mapped([body]).and(written).inspect_err(|_| _ = file.set_len(len))?;
            self.record(fragment, size);
        } else if self.len_at(index) != Some(body.len() as u64) || !file_continues_with(file, body)? {
            return reject(RejectReason::Conflict);
        }
        self.count = self.count.or(fragment.count());
        if self.count.is_none() || self.runs.get(&0) != self.count.as_ref() {
            return Ok(if is_repeat { Placed::Retry } else { Placed::Pending });
        }
        self.output.take().map_or(Ok(()), OutputFile::commit)?;
        self.is_committed = true;
        Ok(Placed::Complete)
    }

    /// Checks a fragment against what is known of the file. Returns the size of the segments, unless this is the only one.
    fn check(&self, fragment: &Fragment) -> Result<Option<u64>, RejectReason> {
        let require = |holds: bool, reason| if holds { Ok(()) } else { Err(reason) };
        let (index, len) = (fragment.index(), fragment.len() as u64);
        let is_ours = self.identifier.as_ref().is_none_or(|identifier| identifier == fragment.identifier());
        let has_offset = fragment.format().rules().is_byte_ranges();
        let is_plain = has_offset || (fragment.format() == Format::Bytes && self.size.is_some());
        // An edit that has travelled has lost its old body, so its place alone must tell.
        let is_unshifted = fragment.old_body().map_or(!fragment.is_skipped(), |old| old.len() as u64 == len);
        require(is_ours && is_plain && is_unshifted, RejectReason::Misfit)?;

        // A count may not cut off what is written: unlike a fragment in memory, that could not be handed back.
        let written = self.runs.last_key_value().map_or(0, |(_, &end)| end);
        let agrees = |count| self.count.map_or(written <= count, |known| known == count);
        require(fragment.count().is_none_or(agrees), RejectReason::CountMismatch)?;
        let count = self.count.or(fragment.count());
        require(index < count.unwrap_or(u64::MAX), RejectReason::OutOfRange)?;

        let is_last = count == Some(index + 1);
        let size = self.size.or(fragment.offset().checked_div(index)).or(Some(len).filter(|_| !is_last));
        let Some(step) = size else { return require(fragment.offset() == 0, RejectReason::Misfit).map(|()| None) };
        let offset = index.checked_mul(step).filter(|offset| offset.saturating_add(len) <= i64::MAX as u64);
        let is_in_place = offset.is_some_and(|offset| !has_offset || offset == fragment.offset());
        let may_be_short = (is_last || count.is_none()) && written <= index + 1 && (len > 0 || index == 0);
        let is_by_the_end = |(last, _): (u64, u64)| index <= last && count.is_none_or(|count| count == last + 1);
        let fits = (len == step || (len < step && may_be_short)) && self.short.is_none_or(is_by_the_end);
        require(step > 0 && is_in_place && fits, RejectReason::Misfit).map(|()| size)
    }

    /// The length of the segment that is written at `index`.
    fn len_at(&self, index: u64) -> Option<u64> {
        self.short.filter(|&(last, _)| last == index).map(|(_, len)| len).or(self.size)
    }

    fn record(&mut self, fragment: &Fragment, size: Option<u64>) {
        let (index, len) = (fragment.index(), fragment.len() as u64);
        self.identifier.get_or_insert_with(|| fragment.identifier().into());
        self.size = size;
        if size != Some(len) {
            self.short = Some((index, len));
        }
        let before = self.runs.range(..index).next_back().filter(|&(_, &end)| end == index);
        let start = before.map_or(index, |(&start, _)| start);
        let end = self.runs.remove(&(index + 1)).unwrap_or(index + 1);
        self.runs.insert(start, end);
    }
}

/// Whether the file has these bytes at its current position.
fn file_continues_with(mut file: &File, bytes: &[u8]) -> io::Result<bool> {
    let mut buffer = vec![0; bytes.len().min(COMPARED_AT_ONCE)];
    for expected in bytes.chunks(COMPARED_AT_ONCE) {
        let found = &mut buffer[..expected.len()];
        file.read_exact(found)?;
        if found != expected {
            return Ok(false);
        }
    }
    Ok(true)
}
