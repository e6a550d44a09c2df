//! File system calls that the standard library lacks, or that differ between systems.

use std::fs::{self, File};
use std::io;
use std::path::Path;

pub(super) use self::platform::{folder_builder, is_mount_point, is_ours, is_unlinked, kept_mode};

/// Closes a file that was written. NFS and other network file systems may report a lost write only now, and dropping
/// a `File` would ignore that.
pub(crate) fn close(file: File) -> io::Result<()> {
    #[cfg(unix)]
    {
        // SAFETY: the descriptor is open, and `into_raw_fd` has given up its ownership.
        let status = unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(file)) };
        // After `EINTR` the descriptor is closed, but the data may not have arrived, so that is an error too.
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
    #[cfg(not(unix))]
    {
        drop(file);
        Ok(())
    }
}

/// `old` without the Unix permissions that `mode` lacks.
#[cfg_attr(not(unix), allow(unused_variables))]
pub(super) fn restricted(old: &fs::Metadata, mode: u32) -> fs::Permissions {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::from_mode(std::os::unix::fs::MetadataExt::mode(old) & (mode | !0o777));
    #[cfg(not(unix))]
    old.permissions()
}

/// Waits until the names in a folder are on the disk, where the system can.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(not(unix)) {
        return Ok(());
    }
    match File::open(folder)?.sync_all() {
        // Some network file systems sync only files.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        outcome => outcome,
    }
}

/// Visits everything in and below `root`, and follows no link.
pub(crate) fn walk(
    root: &Path,
    mut visit: impl FnMut(&fs::DirEntry, fs::FileType) -> io::Result<()>,
) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            visit(&entry, kind)?;
            if kind.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn count_files(root: &Path) -> io::Result<u64> {
    let mut files = 0;
    walk(root, |_, kind| {
        files += u64::from(!kind.is_dir());
        Ok(())
    })?;
    Ok(files)
}

pub(super) fn sync_tree(root: &Path) -> io::Result<()> {
    // Each file's own sync waits for the disk, so for many it is quicker to write out the whole file system.
    #[cfg(target_os = "linux")]
    if count_files(root)? > 1000 {
        return Ok(rustix::fs::syncfs(File::open(root)?)?);
    }
    walk(root, |entry, kind| {
        crate::interrupt::check()?;
        match kind {
            _ if kind.is_dir() => sync_folder(&entry.path()),
            // A link is on the disk once its folder is, and may lead nowhere.
            _ if kind.is_symlink() => Ok(()),
            _ => File::options().read(true).write(cfg!(windows)).open(entry.path())?.sync_all(),
        }
    })?;
    sync_folder(root)
}

/// Swaps two folders in one step.
pub(super) fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
    }
    #[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
    {
        let _ = (one, other);
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(unix)]
mod platform {
    use std::fs::{DirBuilder, Metadata};
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    use std::path::Path;

    pub fn folder_builder(mode: u32) -> DirBuilder {
        let mut builder = DirBuilder::new();
        builder.mode(mode);
        builder
    }

    /// A folder that replaces another is no more open than that one.
    pub fn kept_mode(target: &Path) -> u32 {
        target.metadata().map_or(0o777, |old| old.mode() | 0o700)
    }

    pub fn is_ours(folder: &Metadata) -> bool {
        folder.is_dir() && folder.uid() == rustix::process::geteuid().as_raw()
    }

    pub fn is_unlinked(file: &Metadata) -> bool {
        file.nlink() == 0
    }

    pub fn is_mount_point(path: &Path) -> bool {
        let device = |path: &Path| path.metadata().ok().filter(Metadata::is_dir).map(|folder| folder.dev());
        device(path).zip(path.parent().and_then(device)).is_some_and(|(inside, outside)| inside != outside)
    }
}

#[cfg(not(unix))]
mod platform {
    use std::fs::{DirBuilder, Metadata};
    use std::path::Path;

    pub fn folder_builder(_mode: u32) -> DirBuilder {
        DirBuilder::new()
    }

    pub fn kept_mode(_target: &Path) -> u32 {
        0o777
    }

    pub fn is_ours(folder: &Metadata) -> bool {
        folder.is_dir()
    }

    pub fn is_unlinked(_file: &Metadata) -> bool {
        false
    }

    pub fn is_mount_point(_path: &Path) -> bool {
        false
    }
}
