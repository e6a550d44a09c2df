//! Puts parts in files. Any thread writes any queued piece at its offset, and has its file open only meanwhile.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::hive::Site;
use super::listing::{Entry, Listing};
use super::queue::Target;
use crate::content::{Inputs, Source};
use crate::error::{Error, InFile, Result};
use crate::interrupt;
use crate::output::Staging;
use crate::store::folder::Writer;

/// Lists each file with its attributes, as JSON Lines. Its extension keeps it out of a reader's `*.jsonl`.
const LISTING: &str = "_manifest.parts";

pub(in crate::record) struct Disk {
    staging: Staging,
    folder: PathBuf,
    /// Whether the files are added to the folder, and do not make a new one. Until then their names are numbers,
    /// which no reader of that folder takes for data.
    is_shared: bool,
}

impl Disk {
    pub fn new_folder(writer: &Writer, inputs: &Inputs) -> Result<Self> {
        let (staging, folder) = (writer.begin_results(inputs)?, writer.path().into());
        Ok(Self { staging, folder, is_shared: false })
    }

    pub fn shared_folder(folder: &Path, prefix: &str, inputs: &Inputs) -> Result<Self> {
        // It is never committed. Its name only keeps this run's temporary folder apart from those of the others.
        let writer = Writer::new(folder.join(format!(".adding-{prefix}")));
        Ok(Self { folder: folder.into(), is_shared: true, ..Self::new_folder(&writer, inputs)? })
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub(super) fn site(&self) -> Site {
        let scratch = self.scratch();
        let ignores_case = scratch.file_name().is_some_and(|name| {
            name != name.to_ascii_uppercase() && scratch.with_file_name(name.to_ascii_uppercase()).exists()
        });
        Site { shared: self.is_shared.then(|| self.folder.clone()), ignores_case }
    }

    /// Where to make a file that is to be at `path`, if that is in the new folder.
    pub fn staged(&self, path: &Path) -> Option<PathBuf> {
        let inside = resolved(path)?.strip_prefix(resolved(&self.folder)?).ok()?.to_owned();
        let is_inside = inside.components().all(|part| matches!(part, Component::Normal(_)));
        (is_inside && !self.is_shared).then(|| self.scratch().join(inside))
    }

    /// A folder for files that do not outlive the run.
    pub fn scratch(&self) -> &Path {
        self.staging.path()
    }

    fn staged_name(&self, listing: &Listing, entry: &Entry) -> String {
        listing.path(entry).filter(|_| !self.is_shared).unwrap_or_else(|| entry.serial.to_string())
    }

    pub(super) fn target(&self, listing: &Listing, entry: &Entry) -> Arc<Target> {
        Target::named(self.staged_name(listing, entry), entry.serial)
    }

    /// Makes an output's file for a caller who writes all of it, and gives its name too.
    #[cfg(feature = "arrow")]
    pub fn create(&self, listing: &Listing, entry: &Entry) -> Result<(fs::File, String)> {
        let name = self.staged_name(listing, entry);
        Ok((self.staging.create(&name)?, name))
    }

    #[cfg(feature = "arrow")]
    pub fn close(&self, name: &str, file: fs::File) -> Result<()> {
        self.staging.close(name, file)
    }

    #[cfg(feature = "arrow")]
    pub fn add_path(&self, name: &str, error: io::Error) -> Error {
        self.staging.add_path(name, error)
    }

    pub(super) fn write(&self, Target { name, made, .. }: &Target, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut new = None;
        made.get_or_init(|| self.staging.create(name).map(|file| new = Some(file))).clone()?;
        let file = new.map_or_else(|| OpenOptions::new().write(true).open(self.scratch().join(name)), Ok);
        let written = file.and_then(|mut file| {
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(bytes)?;
            crate::output::close(file)
        });
        written.map_err(|error| self.staging.add_path(name, error))
    }

    /// Gives the files their places. Everything must have been drained.
    pub fn commit(self, listing: &Listing) -> Result<()> {
        if self.is_shared {
            return self.add_to(&self.folder, listing);
        }
        let mut out = BufWriter::new(self.staging.create(LISTING)?);
        let written = listing.entries.iter().enumerate().try_for_each(|(index, entry)| {
            let attributes = listing.attributes(index);
            let attributes: serde_json::Map<_, _> =
                attributes.iter().map(|(name, value)| (name.into(), value.into())).collect();
            writeln!(out, "{}", serde_json::json!({"path": listing.path(entry), "attributes": attributes}))
        });
        written.and_then(|()| out.flush()).map_err(|error| self.staging.add_path(LISTING, error))?;
        self.staging.close(LISTING, out.into_parts().0)?;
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
            } else if !have_same_bytes(&staged, &target)? {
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

fn have_same_bytes(one: &Path, other: &Path) -> Result<bool> {
    let [mut one, mut other] = [Source::read(one)?, Source::read(other)?].map(|source| source.into_reader().0);
    let next = |reader: &mut dyn Read| {
        let mut block = Vec::with_capacity(256 << 10);
        reader.take(256 << 10).read_to_end(&mut block).map(|_| block)
    };
    loop {
        let (block, other_block) = (next(&mut one)?, next(&mut other)?);
        if block.is_empty() || block != other_block {
            return Ok(block == other_block);
        }
    }
}

/// `path` from the root, through the links in as much of it as exists.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors().find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)))
}
