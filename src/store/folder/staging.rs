//! A folder that appears whole or not at all.
//!
//! It is built in a private workshop beside its place, and renamed. The workshop's name follows from the folder's, and
//! it holds a lock, so a later run can tell what a killed one left from what a live one is writing.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::manifest::{self, HEAD, Head, TREE};
use super::system::{
    count_files, exchange, folder_builder, is_mount_point, is_ours, is_unlinked, kept_mode, sync_tree,
};
use super::write::Writer;
use crate::error::{Error, InFile, Message, Result, message};
use crate::output::sync_folder;

const LOCK: &str = "lock";
const NEW: &str = "new";
const OLD: &str = "old";

/// A folder under construction. Dropping it before the commit removes it.
#[derive(Debug)]
pub(crate) struct Staging {
    options: Writer,
    target: PathBuf,
    new: PathBuf,
    /// How many of the folders above the target were made for it.
    new_parents: usize,
    /// Only a tally, so it orders nothing.
    files: AtomicU64,
    workshop: Workshop,
}

#[derive(Debug)]
struct Workshop {
    path: PathBuf,
    _lock: File,
}

impl Staging {
    pub fn begin(options: &Writer) -> Result<Self> {
        Self::prepare(options).in_file(&options.path)
    }

    fn prepare(options: &Writer) -> Result<Self> {
        let target = fs::canonicalize(&options.path).or_else(|_| std::path::absolute(&options.path))?;
        let Some((parent, name)) = target.parent().zip(target.file_name()) else {
            return Err(refusal(io::ErrorKind::InvalidInput, "this cannot be the name of a new folder"));
        };
        if std::env::current_dir().is_ok_and(|current| current.starts_with(&target)) {
            let error = refusal(io::ErrorKind::InvalidInput, "the output cannot take the place of the current folder");
            return Err(error.with_hint("name a new folder, such as parts"));
        }
        if is_mount_point(&target) {
            let error = refusal(io::ErrorKind::InvalidInput, "the output cannot take the place of a mount point");
            return Err(
                error.with_hint(format!("name a new folder inside it, such as {}", target.join("parts").display()))
            );
        }
        check_place(&target, options.force)?;
        let new_parents = parent.ancestors().take_while(|folder| !folder.exists()).count();
        if new_parents > 0 {
            fs::create_dir_all(parent)?;
        }
        let name = manifest::checksum(name.as_encoded_bytes());
        let workshop = Workshop::claim(parent.join(format!(".fragmenta-{name:016x}.tmp")), &target)?;
        let new = workshop.path.join(NEW);
        folder_builder(options.folder_mode() & kept_mode(&target)).create(&new)?;
        Ok(Self { options: options.clone(), target, new, new_parents, files: AtomicU64::new(0), workshop })
    }

    /// Where the files are until the commit.
    #[cfg(any(feature = "archive", feature = "record"))]
    pub fn path(&self) -> &Path {
        &self.new
    }

    /// Makes a file that is not there yet, and the folders above it. It counts towards `max_files`.
    pub fn create(&self, name: impl AsRef<Path>) -> Result<File> {
        let name = name.as_ref();
        if !name.components().all(|part| matches!(part, Component::Normal(_)))
            || [HEAD, TREE].map(Path::new).contains(&name)
        {
            return Err(
                self.add_path(name, refusal(io::ErrorKind::InvalidInput, "this name is not allowed in the folder"))
            );
        }
        self.options.check_files(self.files.fetch_add(1, Relaxed) + 1)?;
        if let Some(parent) = name.parent().filter(|parent| !parent.as_os_str().is_empty()) {
            let made = folder_builder(self.options.folder_mode()).recursive(true).create(self.new.join(parent));
            made.map_err(|error| self.add_path(parent, error))?;
        }
        self.create_own(name)
    }

    /// Makes a file whose name is known to be safe.
    pub(super) fn create_own(&self, name: impl AsRef<Path>) -> Result<File> {
        let mut open = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut open, self.options.file_mode());
        open.write(true).create_new(true).open(self.new.join(&name)).map_err(|error| self.add_path(name, error))
    }

    /// Names a file in `error` as the user would know it.
    pub fn add_path(&self, name: impl AsRef<Path>, error: impl Into<Error>) -> Error {
        error.into().in_file(self.options.path.join(name))
    }

    /// Puts a folder of files that do not merge in its place. They must be closed or flushed.
    pub fn commit_tree(self) -> Result<()> {
        // An archive may bring a file of such a name, and its entries come first.
        if Head::find(&self.new).is_some() {
            return self.move_into_place().in_file(&self.options.path);
        }
        let files = count_files(&self.new).in_file(&self.options.path)?;
        self.commit(&Head::Tree(files))
    }

    pub(super) fn commit(self, head: &Head) -> Result<()> {
        self.create_own(head.name())?.write_all(&head.to_bytes()).map_err(|error| self.add_path(head.name(), error))?;
        self.move_into_place().in_file(&self.options.path)
    }

    fn move_into_place(&self) -> Result<()> {
        if self.options.sync {
            sync_tree(&self.new)?;
        }
        crate::interrupt::check()?;
        check_place(&self.target, self.options.force)?;
        // A rename takes the place of an empty folder too.
        if let Err(error) = fs::rename(&self.new, &self.target)
            && exchange(&self.new, &self.target).is_err()
        {
            fs::symlink_metadata(&self.target).map_err(|_| error)?;
            let old = self.workshop.path.join(OLD);
            fs::rename(&self.target, &old)?;
            fs::rename(&self.new, &self.target).inspect_err(|_| drop(fs::rename(&old, &self.target)))?;
        }
        // The folders above may be new as well.
        let mut above = self.target.ancestors().skip(1).take(1 + self.new_parents).filter(|_| self.options.sync);
        Ok(above.try_for_each(sync_folder)?)
    }
}

impl Workshop {
    fn claim(path: PathBuf, target: &Path) -> Result<Self> {
        let busy = || refusal(io::ErrorKind::ResourceBusy, "another run is writing this folder");
        match folder_builder(0o700).create(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !is_ours(&fs::symlink_metadata(&path)?) => {
                return Err(busy().with_hint(format!("if none is, remove {}", path.display())));
            }
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
        let lock = OpenOptions::new().write(true).create(true).truncate(false).open(path.join(LOCK));
        // Only an empty folder can be removed, so never that of a live run.
        let lock = lock.inspect_err(|_| drop(fs::remove_dir(&path)))?;
        // Where the file system has no locks, the newer run wins and the older one fails.
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) || is_unlinked(&lock.metadata()?) {
            return Err(busy());
        }
        if path.join(OLD).exists() && !target.exists() {
            fs::rename(path.join(OLD), target)?;
        }
        let workshop = Self { path, _lock: lock };
        workshop.clear()?;
        Ok(workshop)
    }

    fn clear(&self) -> io::Result<()> {
        [NEW, OLD].into_iter().try_for_each(|name| match fs::remove_dir_all(self.path.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        })
    }
}

impl Drop for Workshop {
    fn drop(&mut self) {
        // The lock goes last. There is nobody to tell of a failure, and the next run tries again.
        let _ =
            self.clear().and_then(|()| fs::remove_file(self.path.join(LOCK))).and_then(|()| fs::remove_dir(&self.path));
    }
}

fn refusal(kind: io::ErrorKind, problem: impl Into<String>) -> Error {
    io::Error::new(kind, problem.into()).into()
}

/// Refuses to replace anything but an empty folder or, with `force`, one that holds only what fragmenta wrote.
fn check_place(target: &Path, force: bool) -> Result<()> {
    let taken = |problem: String, hint: Message| Err(refusal(io::ErrorKind::AlreadyExists, problem).with_hint(hint));
    match fs::symlink_metadata(target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Ok(metadata) if !metadata.is_dir() => {
            return taken("exists, and is not a folder".into(), "choose another name".into());
        }
        found => found?,
    };
    if fs::read_dir(target)?.next().is_none() {
        return Ok(());
    }
    let only_own =
        message!("choose another name: `force` replaces only a folder that holds nothing but fragmenta's files");
    match Head::read(target) {
        Err(_) => taken("exists already, and fragmenta did not write it".into(), only_own.clone()),
        Ok(_) if !force => taken("exists already".into(), message!("choose another name, or replace it with `force`")),
        Ok(Head::Tree(files)) if count_files(target)? > files + 1 => {
            taken("holds files that fragmenta did not write".into(), only_own.clone())
        }
        Ok(Head::Tree(_)) => Ok(()),
        Ok(Head::Parts(manifest)) => fs::read_dir(target)?.try_for_each(|entry| {
            let entry = entry?;
            let name = entry.file_name();
            if name.to_str().is_some_and(|name| manifest.owns(name)) && !entry.file_type()?.is_dir() {
                return Ok(());
            }
            taken(format!("holds {}, which fragmenta did not write", name.display()), only_own.clone())
        }),
    }
}
