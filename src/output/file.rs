//! A file that appears whole or not at all.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, IoSlice, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::compress::ByName;
use super::preallocate::Preallocator;
use super::system::{close, restricted, sync_folder};
use crate::content::Inputs;
use crate::error::{Error, ErrorKind, InFile, Result, message};

/// How an [`OutputFile`] is made. By default it replaces nothing and does not wait for the disk.
#[derive(Clone, Copy, Debug, Default)]
pub struct OutputOptions {
    replace: bool,
    sync: bool,
    mode: Option<u32>,
}

impl OutputOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether a file that is there already is replaced, and not an error.
    #[must_use]
    pub fn replace(mut self, replace: bool) -> Self {
        self.replace = replace;
        self
    }

    /// Whether [`OutputFile::commit`] waits until the file and its name are on the disk.
    #[must_use]
    pub fn sync(mut self, sync: bool) -> Self {
        self.sync = sync;
        self
    }

    /// The Unix permissions of a new file, less the umask. A file that replaces another keeps that one's, and
    /// its owners where that is allowed.
    #[must_use]
    pub fn mode(mut self, mode: u32) -> Self {
        self.mode = Some(mode);
        self
    }

    /// Starts the file. A symbolic link is followed. Devices, FIFOs and `/dev/stdout` are written directly.
    ///
    /// # Errors
    /// If the file cannot be made, or is there already and may not be replaced.
    pub fn create(self, path: impl AsRef<Path>) -> Result<OutputFile> {
        self.create_from(path, &Inputs::default())
    }

    /// [`create`](Self::create), for a file that is made from `inputs`. It is never one of them and, unless `mode` is
    /// given, no more readable than they are.
    #[doc(hidden)]
    pub fn create_from(self, path: impl AsRef<Path>, inputs: &Inputs) -> Result<OutputFile> {
        self.open(path.as_ref(), inputs).in_file(path)
    }

    fn open(self, path: &Path, inputs: &Inputs) -> Result<OutputFile> {
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?),
        };
        let target = follow_links(path)?;
        if existing.as_ref().is_some_and(|existing| inputs.contains(&target, existing)) {
            return Err(among_inputs());
        }
        let output = |file, name, target| OutputFile::new(file, name, target, path, self);
        if names_descriptor(&target) || existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // Appending keeps what a shell's `>>` has there.
            let append = existing.is_some_and(|metadata| metadata.is_file());
            let file = OpenOptions::new().write(true).append(append).open(path)?;
            return Ok(output(file, Name::Final, target));
        }
        if existing.is_some() && !self.replace {
            return Err(already_there());
        }
        let (mut open, mode) = (OpenOptions::new(), self.mode.unwrap_or_else(|| inputs.mode_at(&target)));
        // A file that replaces another is private until it has that one's owners.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut open, if existing.is_some() { 0o600 } else { mode & 0o777 });
        let (file, name) = match unnamed::open(open.read(true).write(true), &target) {
            Some(file) => (file, Name::None),
            None => {
                let temporary = temporary_beside(&target);
                (open.create_new(true).open(&temporary)?, Name::Temporary(temporary))
            }
        };
        if let Some(existing) = &existing {
            copy_permissions(&file, existing);
        }
        let mut output = output(file, name, target);
        output.follows = (existing.is_none() && self.mode.is_none()).then(|| (inputs.clone().replaceable(), mode));
        Ok(output)
    }
}

fn temporary_beside(target: &Path) -> PathBuf {
    target.with_file_name(format!(".fragmenta-{}.tmp", Uuid::new_v4().simple()))
}

/// Gives `file` the owners and permissions of the one that it replaces. If the group cannot be set, the
/// group gets no access.
#[cfg(unix)]
fn copy_permissions(file: &File, old: &Metadata) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    let has_group = fchown(file, None, Some(old.gid())).is_ok();
    let _ = file.set_permissions(PermissionsExt::from_mode(old.mode() & if has_group { 0o777 } else { 0o707 }));
    let _ = fchown(file, Some(old.uid()), None);
}

#[cfg(not(unix))]
fn copy_permissions(file: &File, old: &Metadata) {
    let _ = file.set_permissions(old.permissions());
}

fn among_inputs() -> Error {
    Error::new(ErrorKind::InvalidOption, "the output would replace the input").with_hint("write to another file")
}

fn already_there() -> Error {
    Error::from(io::Error::new(io::ErrorKind::AlreadyExists, "exists already"))
        .with_hint(message!("choose another name, or allow it with `replace`"))
}

fn names_descriptor(path: &Path) -> bool {
    let lists_descriptors =
        |folder: &Path| folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd");
    ["/dev/stdout", "/dev/stderr"].map(Path::new).contains(&path) || path.parent().is_some_and(lists_descriptors)
}

/// Where `path` leads, whether or not a file is there.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    // The system has refused a loop already; the bound is for links that change meanwhile.
    for _ in 0..64 {
        match fs::read_link(&path) {
            Ok(next) if !names_descriptor(&path) => path = path.with_file_name(next),
            _ => break,
        }
    }
    Ok(path)
}

/// A file that is written under a temporary name, and gets its own on [`commit`](Self::commit). Dropping it before
/// then removes it, and on Linux so does the end of the process.
///
/// The file that it replaces is never written to, so that one may still be mapped. Writes are not buffered.
#[derive(Debug)]
pub struct OutputFile {
    file: File,
    name: Name,
    /// Where the file is to be, with links followed.
    target: PathBuf,
    /// What errors call it.
    shown: PathBuf,
    options: OutputOptions,
    preallocator: Preallocator,
    compressor: Option<Box<ByName>>,
    /// The inputs that decide its permissions, if they do, and what they had decided when it was made.
    follows: Option<(Inputs, u32)>,
}

#[derive(Debug)]
enum Name {
    None,
    Temporary(PathBuf),
    /// After the commit, and where the target is written directly.
    Final,
}

impl OutputFile {
    fn new(file: File, name: Name, target: PathBuf, shown: &Path, options: OutputOptions) -> Self {
        let (shown, preallocator) = (shown.into(), Preallocator::default());
        Self { file, name, target, shown, options, preallocator, compressor: None, follows: None }
    }

    /// Has the content compressed if the file's name ends in `.gz`, `.zst`, `.bz2` or `.xz`, unless the content is
    /// compressed already. Call it before the first write, and do not seek afterwards.
    #[must_use]
    pub fn compressed_as_named(mut self) -> Self {
        self.compressor = ByName::of(&self.shown).map(Box::new);
        self
    }

    /// Writes straight to a file that is open already, such as standard output. Errors call it `name`.
    ///
    /// # Errors
    /// If it is one of `inputs`, as a shell's `>>` can make it.
    #[doc(hidden)]
    pub fn direct(file: File, name: &str, inputs: &Inputs) -> Result<Self> {
        #[cfg(unix)]
        if inputs.has_files()
            && let Ok(metadata) = file.metadata()
        {
            let link = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
            let path = fs::read_link(link).unwrap_or_else(|_| name.into());
            if inputs.contains(&path, &metadata) {
                return Err(among_inputs().in_file(path));
            }
        }
        #[cfg(not(unix))]
        let _ = inputs;
        Ok(Self::new(file, Name::Final, name.into(), name.as_ref(), OutputOptions::new()))
    }

    /// Lets `write` fill the file, and commits it if that succeeds.
    ///
    /// # Errors
    /// Those of `write` and of [`commit`](Self::commit). An I/O error that names no file is given this one's name.
    pub fn fill<T>(mut self, write: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match write(&mut self) {
            Ok(done) => self.commit().map(|()| done),
            Err(error) if error.kind() == ErrorKind::Io => Err(error.in_file(&self.shown)),
            Err(error) => Err(error),
        }
    }

    /// The open file, for writing at offsets.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives the file its name.
    ///
    /// # Errors
    /// If that fails, the system reports that an earlier write was lost, or a file that may not be replaced
    /// has appeared meanwhile.
    pub fn commit(mut self) -> Result<()> {
        self.rename().in_file(&self.shown)
    }

    fn rename(&mut self) -> Result<()> {
        self.compressor.take().map(|compressor| compressor.finish(&self.file)).transpose()?;
        if let Some((inputs, first_mode)) = &self.follows
            && let mode = inputs.mode_at(&self.target)
            && mode != *first_mode
        {
            self.file.set_permissions(restricted(&self.file.metadata()?, mode))?;
        }
        let is_direct = matches!(self.name, Name::Final);
        if self.options.sync && !is_direct {
            self.file.sync_all()?;
        }
        // A file without a name must stay open until it is linked. Closing a copy of the handle reports the same errors.
        close(self.file.try_clone()?)?;
        if is_direct {
            return Ok(());
        }
        // A link is never made over another file.
        if let Name::None = self.name
            && unnamed::link(&self.file, &self.target).is_err()
        {
            let temporary = temporary_beside(&self.target);
            unnamed::link(&self.file, &temporary)?;
            self.name = Name::Temporary(temporary);
        }
        if let Name::Temporary(temporary) = &self.name {
            if !self.options.replace && fs::hard_link(temporary, &self.target).is_ok() {
                fs::remove_file(temporary)?;
            // Where the file system has no hard links, checking first is the best that can be done.
            } else if !self.options.replace && fs::symlink_metadata(&self.target).is_ok() {
                return Err(already_there());
            } else {
                fs::rename(temporary, &self.target)?;
            }
        }
        self.name = Name::Final;
        Ok(self.target.parent().filter(|_| self.options.sync).map_or(Ok(()), sync_folder)?)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        if let Some(compressor) = &mut self.compressor {
            return slices.iter().map(|slice| compressor.write(&self.file, slice).map(|()| slice.len())).sum();
        }
        self.preallocator.before_write(&self.file, slices.iter().map(|slice| slice.len()).sum());
        self.file.write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for OutputFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

impl Drop for OutputFile {
    fn drop(&mut self) {
        if let Name::Temporary(temporary) = &self.name {
            // There is nobody to tell of a failure here.
            let _ = fs::remove_file(temporary);
        }
    }
}

/// A file that has no name until it is linked, so that a killed process leaves nothing behind.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, linkat};

    fn alias(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    /// `None` where the file system has no such files, or there is no `/proc` to link them through.
    pub fn open(options: &OpenOptions, beside: &Path) -> Option<File> {
        let file = options.clone().custom_flags(libc::O_TMPFILE).open(beside.parent()?).ok()?;
        Path::new(&alias(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, alias(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::path::Path;

    pub fn open(_: &OpenOptions, _: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
