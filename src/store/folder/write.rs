//! Writes a split as a folder. The caller's thread scans and keeps the manifest, and other threads write the parts.

use std::path::PathBuf;

use super::Staging;
use super::index::{Encoder, Entry};
use super::jobs::{Ledger, Planner};
use super::manifest::{Head, INDEX, Naming};
use crate::content::Provenance;
use crate::content::decode::Compression;
use crate::error::{Error, ErrorKind, Result, message};
use crate::split::{Stream, Summary, Tally};
use crate::threads::pipeline;

/// Writes one file for each fragment, in names that sort in order, and a manifest. The folder appears whole or not at
/// all, and memory does not grow with the number of parts.
#[derive(Clone, Debug)]
pub struct Writer {
    pub(crate) path: PathBuf,
    pub(super) force: bool,
    pub(super) sync: bool,
    max_files: u64,
    mode: Option<u32>,
    compress: Option<Compression>,
    threads: usize,
}

impl Writer {
    /// A writer of the folder `path`, which must be absent or empty.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            force: false,
            sync: false,
            max_files: 1_000_000,
            mode: None,
            compress: None,
            threads: 0,
        }
    }

    /// Replaces a folder that holds nothing but fragmenta's own files. It stays until the new one is whole.
    #[must_use]
    pub fn force(mut self, force: bool) -> Self {
        self.force = force;
        self
    }

    /// Waits until everything is on the disk before the folder gets its name.
    #[must_use]
    pub fn sync(mut self, sync: bool) -> Self {
        self.sync = sync;
        self
    }

    /// Refuses to write more parts than this. The default is 1,000,000.
    #[must_use]
    pub fn max_files(mut self, files: u64) -> Self {
        self.max_files = files;
        self
    }

    /// The Unix permissions of the files, less the umask. By default those of the source files are
    /// [matched](super::mode_like).
    #[must_use]
    pub fn mode(mut self, mode: u32) -> Self {
        self.mode = Some(mode);
        self
    }

    /// Compresses each part.
    #[must_use]
    pub fn compress(mut self, compression: Compression) -> Self {
        self.compress = Some(compression);
        self
    }

    /// The most threads to write with. The default, 0, is the available cores.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Tries the folder's place, and leaves nothing there.
    ///
    /// # Errors
    /// If it is taken, or cannot be written to.
    pub fn check(&self) -> Result<()> {
        Staging::begin(self).map(drop)
    }

    /// Writes the folder. A stream need not be `restorable`: its gaps are written as they pass.
    ///
    /// # Errors
    /// If the folder's place is taken, the content is broken, there are more than `max_files` fragments, or writing
    /// fails. Nothing is left behind then.
    pub fn write(&self, fragments: impl Into<Stream>) -> Result<Summary> {
        let mut stream = fragments.into();
        // A refusal must not take a fragment from the caller's iterator.
        if stream.producer.is_loose() {
            self.check()?;
        }
        let staging = Staging::begin(&self.like(stream.provenance()))?;
        let (mut index, mut encoder, mut record) = (Ledger::new(&staging, INDEX), Encoder::default(), Vec::new());
        let is_brief = stream.producer.copies() && self.compress.is_none();
        let budget = if is_brief { pipeline::MOST_COPIED_BYTES } else { pipeline::MOST_BYTES };
        let mut tally = Tally::new(stream);
        let mut planner = Planner::new(self, &staging, &mut tally);
        let commit = |entries: Vec<Entry>| {
            record.clear();
            entries.into_iter().for_each(|entry| encoder.encode(entry, &mut record));
            index.append(&record)
        };
        pipeline::run(self.threads, budget, || planner.next_job(), |job| job.write(&staging), commit)?;
        let manifest = planner.finish(index.finish()?)?;
        staging.commit(&Head::Parts(manifest))?;
        Ok(tally.finish())
    }

    /// For results, which keep their own names and bytes: [`like`](Self::like), unless it was to compress.
    pub(crate) fn of_results(&self, provenance: Provenance) -> Result<Self> {
        let refusal = || Error::option("compress", "is only for the parts of a split");
        self.compress.map_or_else(|| Ok(self.like(provenance)), |_| Err(refusal()))
    }

    /// This writer, with the permissions that suit `provenance` unless it has its own.
    pub(crate) fn like(&self, provenance: Provenance) -> Self {
        Self { mode: Some(self.mode.unwrap_or_else(|| provenance.mode_at(&self.path))), ..self.clone() }
    }

    pub(super) fn naming(&self, extension: Option<String>) -> Naming {
        let digits = self.max_files.saturating_sub(1).max(999_999).ilog10() as usize + 1;
        Naming { digits, extension, compression: self.compress }
    }

    pub(super) fn file_mode(&self) -> u32 {
        self.mode.unwrap_or(0o666)
    }

    /// Whoever may read the files may enter the folder.
    pub(super) fn folder_mode(&self) -> u32 {
        0o700 | self.file_mode() | (self.file_mode() & 0o044) >> 2
    }

    pub(super) fn check_files(&self, files: u64) -> Result<()> {
        if files <= self.max_files {
            return Ok(());
        }
        let error =
            Error::new(ErrorKind::Limit, message!("this makes more than `max_files`, {} files", self.max_files));
        Err(error
            .in_file(&self.path)
            .with_hint(message!("put several items in each with `batch` or `max_size`, or raise `max_files`")))
    }
}
