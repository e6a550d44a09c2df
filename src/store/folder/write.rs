//! Writes a split as a folder. The caller's thread scans and keeps the manifest, and other threads write the parts.

use std::path::PathBuf;

use super::index::{Encoder, Entry};
use super::jobs::{ManifestFile, Planner};
use super::manifest::{HEAD, Head, INDEX, Naming, TREE};
use super::replace::check_replaceable;
use crate::content::Inputs;
use crate::content::decode::Compression;
use crate::error::{Error, Result, message};
use crate::fragment::GapSharing;
use crate::output::{FolderOptions, Staging};
use crate::split::{Stream, Summary, Tally};
use crate::threads::pipeline;

/// Writes one file for each fragment, in names that sort in order, and a manifest. The folder appears whole or not at
/// all, and memory does not grow with the number of parts.
#[derive(Clone, Debug)]
pub struct Writer {
    pub(super) options: FolderOptions,
    compress: Option<Compression>,
    threads: usize,
}

impl Writer {
    /// A writer of the folder `path`, which must be absent or empty.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let options = FolderOptions {
            path: path.into(),
            force: false,
            sync: false,
            max_files: 1_000_000,
            mode: None,
            reserved_names: &[HEAD, TREE],
            check_replaceable,
        };
        Self { options, compress: None, threads: 0 }
    }

    /// Replaces a folder that holds nothing but fragmenta's own files, and none of the input. It stays until the new
    /// one is whole.
    #[must_use]
    pub fn force(mut self, force: bool) -> Self {
        self.options.force = force;
        self
    }

    /// Waits until everything is on the disk before the folder gets its name.
    #[must_use]
    pub fn sync(mut self, sync: bool) -> Self {
        self.options.sync = sync;
        self
    }

    /// Refuses to write more parts than this. The default is 1,000,000.
    #[must_use]
    pub fn max_files(mut self, files: u64) -> Self {
        self.options.max_files = files;
        self
    }

    /// The Unix permissions of the files, less the umask. By default the files are no more readable than their source.
    #[must_use]
    pub fn mode(mut self, mode: u32) -> Self {
        self.options.mode = Some(mode);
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
        Staging::begin(&self.options, &Inputs::default()).map(drop)
    }

    /// Writes the folder. A stream need not be `restorable`: its gaps are written as they pass. Only where a JSONPath
    /// filter or `omit` left data out does the folder lack them, unless the splitter was `restorable`.
    ///
    /// # Errors
    /// If the folder's place is taken, the content is broken, there are more than `max_files` fragments, or writing
    /// fails. Nothing is left behind then.
    pub fn write(&self, fragments: impl Into<Stream>) -> Result<Summary> {
        let mut stream = fragments.into();
        // Finding the inputs takes a fragment from the caller's iterator, so a folder that is in the way is refused first.
        if stream.producer.is_loose() {
            self.check()?;
        }
        let staging = Staging::begin(&self.options, &stream.inputs())?;
        let (mut index, mut encoder, mut record) = (ManifestFile::new(&staging, INDEX), Encoder::default(), Vec::new());
        let holds_copies = stream.producer.copies() && self.compress.is_none();
        let budget = if holds_copies { pipeline::MOST_COPIED_BYTES } else { pipeline::MOST_BYTES };
        let mut tally = Tally::new(stream);
        let mut planner = Planner::new(self, &staging, &mut tally);
        let commit = |entries: Vec<Entry>| {
            record.clear();
            entries.into_iter().for_each(|entry| encoder.encode(entry, &mut record));
            index.append(&record)
        };
        pipeline::run(self.threads, budget, || planner.next_job(), |job| job.write(&staging), commit)?;
        let manifest = planner.finish(index.finish()?)?;
        if manifest.lacks_gaps && manifest.origin.options.gaps == GapSharing::Nowhere {
            tally.summary.notes.push(message!("what was left out is not in the folder, so it cannot be merged back; to keep it, split with `restorable`"));
        }
        staging.commit_with(&Head::Parts(manifest))?;
        Ok(tally.finish())
    }

    /// This writer without its compression, for a caller who compresses the files itself.
    #[cfg(feature = "record")]
    pub(crate) fn take_compression(&self) -> (Self, Option<Compression>) {
        (Self { compress: None, ..self.clone() }, self.compress)
    }

    /// Starts a folder of results, which have their own names and bytes. [`Staging::commit_tree`] ends it.
    pub(crate) fn begin_results(&self, inputs: &Inputs) -> Result<Staging> {
        if self.compress.is_some() {
            return Err(Error::option("compress", "is only for the parts of a split"));
        }
        Staging::begin(&self.options, inputs)
    }

    #[cfg(any(feature = "archive", feature = "record"))]
    pub(crate) fn path(&self) -> &std::path::Path {
        &self.options.path
    }

    pub(super) fn naming(&self, extension: Option<String>) -> Naming {
        let digits = self.options.max_files.saturating_sub(1).max(999_999).ilog10() as usize + 1;
        Naming { digits, extension, compression: self.compress }
    }
}
