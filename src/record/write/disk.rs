//! Puts parts in files. Any thread writes any queued piece at its offset, and has its file open only meanwhile.

use std::collections::VecDeque;
use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::listing::{Entry, Listing};
use crate::content::Content;
use crate::error::{Error, InFile, Result};
use crate::folder::{Staging, Writer};
use crate::interrupt;

/// Lists each file with its attributes, as JSON Lines. Its extension keeps it out of a reader's `*.jsonl`.
const LISTING: &str = "_manifest.parts";
const MOST_SPARE_BUFFERS: usize = 64;

pub(in crate::record) struct Disk {
    staging: Staging,
    /// The folder that the files are added to, if they do not make a new one. Until then their names are numbers,
    /// which no reader of that folder takes for data.
    shared: Option<PathBuf>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    pieces: VecDeque<(String, u64, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
    /// The capacity of the buffers that are worth keeping.
    spare_size: usize,
}

impl Disk {
    pub fn new_folder(writer: &Writer) -> Result<Self> {
        Ok(Self { staging: Staging::begin(writer)?, shared: None, queue: Mutex::default() })
    }

    pub fn shared_folder(folder: &Path, prefix: &str, source: Option<&Path>) -> Result<Self> {
        // It is never committed. Its name only keeps this run's workshop apart from those of the others.
        let writer = Writer::new(folder.join(format!(".adding-{prefix}"))).like(source);
        Ok(Self { shared: Some(folder.into()), ..Self::new_folder(&writer)? })
    }

    pub fn is_shared(&self) -> bool {
        self.shared.is_some()
    }

    /// A folder for files that do not outlive the run.
    pub fn scratch(&self) -> &Path {
        self.staging.path()
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn staged_name(&self, listing: &Listing, entry: &Entry) -> String {
        listing.path(entry).filter(|_| self.shared.is_none()).unwrap_or_else(|| entry.serial.to_string())
    }

    pub(super) fn create(&self, listing: &Listing, entry: &Entry) -> Result<()> {
        self.staging.create(self.staged_name(listing, entry)).map(drop)
    }

    pub(super) fn queue(&self, listing: &Listing, entry: &Entry, offset: u64, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            let name = self.staged_name(listing, entry);
            self.lock().pieces.push_back((name, offset, bytes));
        }
    }

    /// An empty buffer whose pages are already in memory, if there is one.
    pub(super) fn buffer(&self, capacity: usize) -> Vec<u8> {
        let mut queue = self.lock();
        queue.spare_size = capacity;
        queue.spare.pop().unwrap_or_else(|| Vec::with_capacity(capacity))
    }

    /// Writes queued pieces until there are none.
    pub fn drain(&self) -> Result<()> {
        let mut queue = self.lock();
        while let Some((name, offset, mut bytes)) = queue.pieces.pop_front() {
            drop(queue);
            write_at(&self.staging.path().join(&name), offset, &bytes).map_err(|e| self.staging.blame(&name, e))?;
            bytes.clear();
            queue = self.lock();
            if bytes.capacity() == queue.spare_size && queue.spare.len() < MOST_SPARE_BUFFERS {
                queue.spare.push(bytes);
            }
        }
        Ok(())
    }

    /// Gives the files their places. Everything must have been drained.
    pub fn commit(self, listing: &Listing) -> Result<()> {
        if let Some(folder) = &self.shared {
            return self.add_to(folder, listing);
        }
        let mut out = BufWriter::new(self.staging.create(LISTING)?);
        let written = listing.entries.iter().enumerate().try_for_each(|(index, entry)| {
            let attributes = listing.attributes(index);
            let attributes: serde_json::Map<_, _> =
                attributes.iter().map(|(name, value)| (name.into(), value.into())).collect();
            writeln!(out, "{}", serde_json::json!({"path": listing.path(entry), "attributes": attributes}))
        });
        written.and_then(|()| out.flush()).map_err(|error| self.staging.blame(LISTING, error))?;
        drop(out);
        self.staging.commit_tree()
    }

    /// Moves nothing unless every name is free or holds the same bytes.
    fn add_to(&self, folder: &Path, listing: &Listing) -> Result<()> {
        let mut missing = Vec::new();
        for entry in &listing.entries {
            interrupt::check()?;
            let staged = self.staging.path().join(self.staged_name(listing, entry));
            let target = folder.join(listing.path(entry).unwrap_or_default());
            if !fs::exists(&target).in_file(&target)? {
                missing.push((staged, target));
            } else if *Content::open(&staged)? != *Content::open(&target)? {
                let error =
                    Error::from(io::Error::new(io::ErrorKind::AlreadyExists, "exists already, with other records"));
                return Err(error.in_file(target).with_hint("give each run that adds to a folder a prefix of its own"));
            }
        }
        missing.into_iter().try_for_each(|(staged, target)| {
            let parent = target.parent().unwrap_or(folder);
            self.make_folders(parent).and_then(|()| fs::rename(staged, &target)).in_file(&target)
        })
    }

    /// A folder's name is data too, so the new ones are no more open than the staging folder.
    fn make_folders(&self, path: &Path) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, MetadataExt};
            builder.mode(self.staging.path().metadata()?.mode() & 0o777);
        }
        builder.recursive(true).create(path)
    }
}

fn write_at(path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(path)?;
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}
