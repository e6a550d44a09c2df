//! What staging asks of the file system.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;

pub(super) use self::platform::{folder_builder, is_mount_point, is_ours, is_unlinked, kept_mode};

/// Visits everything in and below `root`, and follows no link.
fn walk(root: &Path, mut visit: impl FnMut(&fs::DirEntry, bool) -> io::Result<()>) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let is_folder = entry.file_type()?.is_dir();
            visit(&entry, is_folder)?;
            folders.extend(is_folder.then(|| entry.path()));
        }
    }
    Ok(())
}

pub(super) fn count_files(root: &Path) -> io::Result<u64> {
    let mut files = 0;
    walk(root, |_, is_folder| {
        files += u64::from(!is_folder);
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
    let sync = |path: &Path, is_folder: bool| match (cfg!(unix), is_folder) {
        (true, _) => File::open(path)?.sync_all(),
        (false, false) => OpenOptions::new().write(true).open(path)?.sync_all(),
        (false, true) => Ok(()),
    };
    walk(root, |entry, is_folder| {
        crate::interrupt::check()?;
        sync(&entry.path(), is_folder)
    })?;
    sync(root, true)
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
