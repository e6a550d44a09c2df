//! A folder that appears whole or not at all.
//!
//! It is built inside a private temporary folder beside its place, and then renamed. The temporary folder's name follows
//! from the final one, and it holds a lock, so a later run can tell what a killed run left from what a live one is writing.
//!
//! ```text
//! .fragmenta-1f0c….tmp/lock    locked while a run is alive
//! .fragmenta-1f0c….tmp/new/    the folder that is being built
//! .fragmenta-1f0c….tmp/old/    the folder that it replaces, on systems that cannot swap two folders in one step
//! ```

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use twox_hash::XxHash3_64;

use super::system::{
    close, exchange, folder_builder, is_mount_point, is_ours, is_unlinked, kept_mode, restricted, sync_folder,
    sync_tree, walk,
};
use crate::content::Inputs;
use crate::error::{Error, ErrorKind, InFile, Result, message};

const LOCK: &str = "lock";
const NEW: &str = "new";
const OLD: &str = "old";

/// Where and how a folder is written.
#[derive(Clone, Debug)]
pub(crate) struct FolderOptions {
    pub path: PathBuf,
    pub force: bool,
    pub sync: bool,
    pub max_files: u64,
    /// The permissions of the files. By default they follow those of the inputs.
    pub mode: Option<u32>,
    /// Names that [`Staging::create`] refuses.
    pub reserved_names: &'static [&'static str],
    /// Is given a folder that is in the way and is not empty, and `force`. It fails unless the folder may be replaced.
    pub check_replaceable: fn(&Path, bool) -> Result<()>,
}

impl FolderOptions {
    pub fn check_file_count(&self, files: u64) -> Result<()> {
        if files <= self.max_files {
            return Ok(());
        }
        let problem = message!("this makes more than `max_files`, {} files", self.max_files);
        let hint = message!("put several items in each with `batch` or `max_size`, or raise `max_files`");
        Err(Error::new(ErrorKind::Limit, problem).in_file(&self.path).with_hint(hint))
    }

    /// Whether there is a folder with something in it at `target`. That is an error unless it may be replaced.
    fn check_place(&self, target: &Path) -> Result<bool> {
        match fs::symlink_metadata(target) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error.into()),
            Ok(metadata) if !metadata.is_dir() => {
                Err(refusal(io::ErrorKind::AlreadyExists, "exists, and is not a folder")
                    .with_hint("choose another name"))
            }
            Ok(_) if fs::read_dir(target)?.next().is_none() => Ok(false),
            Ok(_) => (self.check_replaceable)(target, self.force).map(|()| true),
        }
    }
}

/// A folder under construction. Dropping it before the commit removes it.
#[derive(Debug)]
pub(crate) struct Staging {
    options: FolderOptions,
    inputs: Inputs,
    file_mode: u32,
    target: PathBuf,
    new: PathBuf,
    /// How many of the folders above the target were made for it.
    new_parents: usize,
    /// Relaxed, since it is only a count.
    files: AtomicU64,
    temporary: TemporaryFolder,
}

#[derive(Debug)]
struct TemporaryFolder {
    path: PathBuf,
    /// `None` only while the folder is being dropped.
    lock: Option<File>,
}

impl Staging {
    /// Starts a folder that is made from `inputs`. It is no more readable than they are, and does not replace them.
    pub fn begin(options: &FolderOptions, inputs: &Inputs) -> Result<Self> {
        Self::prepare(options, inputs).in_file(&options.path)
    }

    fn prepare(options: &FolderOptions, inputs: &Inputs) -> Result<Self> {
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
        if options.check_place(&target)? && inputs.has_files() {
            refuse_inputs(&options.path, inputs)?;
        }
        let new_parents = parent.ancestors().take_while(|folder| !folder.exists()).count();
        if new_parents > 0 {
            fs::create_dir_all(parent)?;
        }
        let name = XxHash3_64::oneshot(name.as_encoded_bytes());
        let temporary = TemporaryFolder::claim(parent.join(format!(".fragmenta-{name:016x}.tmp")), &target)?;
        let (new, file_mode) = (temporary.path.join(NEW), options.mode.unwrap_or_else(|| inputs.mode_at(&target)));
        folder_builder(folder_mode(file_mode) & kept_mode(&target)).create(&new)?;
        Ok(Self {
            options: options.clone(),
            inputs: inputs.clone().replaceable(),
            file_mode,
            target,
            new,
            new_parents,
            files: AtomicU64::new(0),
            temporary,
        })
    }

    /// Where the files are until the commit.
    pub fn path(&self) -> &Path {
        &self.new
    }

    /// Makes a file that is not there yet, and the folders above it. It counts towards `max_files`.
    pub fn create(&self, name: impl AsRef<Path>) -> Result<File> {
        let name = name.as_ref();
        let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)));
        if !is_inside || self.options.reserved_names.iter().any(|reserved| name == Path::new(reserved)) {
            let error = refusal(io::ErrorKind::InvalidInput, "this name is not allowed in the folder");
            return Err(self.add_path(name, error));
        }
        self.options.check_file_count(self.files.fetch_add(1, Relaxed) + 1)?;
        if let Some(parent) = name.parent().filter(|parent| !parent.as_os_str().is_empty()) {
            let made = folder_builder(folder_mode(self.file_mode)).recursive(true).create(self.new.join(parent));
            made.map_err(|error| self.add_path(parent, error))?;
        }
        self.create_trusted(name)
    }

    /// Makes a file whose name is known to be safe. It is not counted.
    pub fn create_trusted(&self, name: impl AsRef<Path>) -> Result<File> {
        let mut open = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut open, self.file_mode);
        open.write(true).create_new(true).open(self.new.join(&name)).map_err(|error| self.add_path(name, error))
    }

    /// Names a file in `error` as the user would know it.
    pub fn add_path(&self, name: impl AsRef<Path>, error: impl Into<Error>) -> Error {
        error.into().in_file(self.options.path.join(name))
    }

    /// Closes the file `name`. Every file must be closed this way, since closing may report a write that was lost.
    pub fn close(&self, name: impl AsRef<Path>, file: File) -> Result<()> {
        close(file).map_err(|error| self.add_path(name, error))
    }

    /// Puts the folder in its place.
    pub fn commit(self) -> Result<()> {
        self.move_into_place().in_file(&self.options.path)
    }

    fn move_into_place(&self) -> Result<()> {
        // An input that turned up late may be more private than the first ones.
        let mode = self.options.mode.unwrap_or_else(|| self.inputs.mode_at(&self.target));
        if mode != self.file_mode {
            let restrict = |path: &Path| match path.symlink_metadata()? {
                link if link.is_symlink() => Ok(()),
                metadata => fs::set_permissions(path, restricted(&metadata, folder_mode(mode))),
            };
            restrict(&self.new)?;
            walk(&self.new, |entry, _| restrict(&entry.path()))?;
        }
        if self.options.sync {
            sync_tree(&self.new)?;
        }
        crate::interrupt::check()?;
        self.options.check_place(&self.target)?;
        // A rename takes the place of an empty folder too.
        if let Err(error) = fs::rename(&self.new, &self.target)
            && exchange(&self.new, &self.target).is_err()
        {
            fs::symlink_metadata(&self.target).map_err(|_| error)?;
            let old = self.temporary.path.join(OLD);
            fs::rename(&self.target, &old)?;
            fs::rename(&self.new, &self.target).inspect_err(|_| drop(fs::rename(&old, &self.target)))?;
        }
        // The folders above may be new as well.
        let mut above = self.target.ancestors().skip(1).take(1 + self.new_parents).filter(|_| self.options.sync);
        Ok(above.try_for_each(sync_folder)?)
    }
}

impl TemporaryFolder {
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
        // This removes the folder only if it is empty, which a live run's never is.
        let lock = lock.inspect_err(|_| drop(fs::remove_dir(&path)))?;
        // Where the file system has no locks, the newer run wins and the older one fails.
        if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) || is_unlinked(&lock.metadata()?) {
            return Err(busy());
        }
        if path.join(OLD).exists() && !target.exists() {
            fs::rename(path.join(OLD), target)?;
        }
        let claimed = Self { path, lock: Some(lock) };
        claimed.clear()?;
        Ok(claimed)
    }

    fn clear(&self) -> io::Result<()> {
        [NEW, OLD].into_iter().try_for_each(|name| match fs::remove_dir_all(self.path.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        })
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        // There is nobody to tell of a failure, and the next run tries again.
        if self.clear().and_then(|()| fs::remove_file(self.path.join(LOCK))).is_ok() {
            // NFS keeps a deleted file under another name until it is closed, and the folder would not be empty.
            drop(self.lock.take());
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// Whoever may read the files may enter the folder.
fn folder_mode(file_mode: u32) -> u32 {
    0o700 | file_mode | (file_mode & 0o044) >> 2
}

fn refusal(kind: io::ErrorKind, problem: impl Into<String>) -> Error {
    io::Error::new(kind, problem.into()).into()
}

/// Replacing a folder deletes all that is in it, so no input may be there.
fn refuse_inputs(folder: &Path, inputs: &Inputs) -> Result<()> {
    let mut found = None;
    walk(folder, |entry, _| {
        if found.is_none() && inputs.contains(&entry.path(), &entry.metadata()?) {
            found = Some(entry.path());
        }
        Ok(())
    })?;
    let Some(input) = found else { return Ok(()) };
    let error = Error::new(ErrorKind::InvalidOption, "the output folder would replace this input");
    Err(error.in_file(input).with_hint("write to another folder"))
}
