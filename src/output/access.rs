//! Keeps output from being more readable than its source.

use std::fs::Metadata;
use std::path::Path;

const EVERYONE: u32 = 0o666;

/// The Unix permissions for a file at `destination` that let nobody read it who could not read `source`. What is not
/// a file or a folder, such as a pipe, restricts nothing, and neither does anything on other systems.
pub fn mode_like(source: &Metadata, destination: impl AsRef<Path>) -> u32 {
    #[cfg(unix)]
    if source.is_file() || source.is_dir() {
        use std::os::unix::fs::MetadataExt;
        return match source.mode() & 0o044 {
            0o044 => EVERYONE,
            0o040 if group_at(destination.as_ref()) == source.gid() => 0o660,
            _ => 0o600,
        };
    }
    let _ = (source, destination);
    EVERYONE
}

/// [`mode_like`], for what is made of all these files. Those that cannot be looked at restrict nothing.
pub fn mode_like_all(sources: impl IntoIterator<Item = impl AsRef<Path>>, destination: &Path) -> u32 {
    let known = sources.into_iter().filter_map(|path| path.as_ref().metadata().ok());
    known.fold(EVERYONE, |mode, source| mode & mode_like(&source, destination))
}

/// The group that a new file gets.
#[cfg(unix)]
fn group_at(path: &Path) -> u32 {
    use std::os::unix::fs::MetadataExt;
    const PASSES_GROUP_ON: u32 = 0o2000;
    let parent =
        std::path::absolute(path).ok().and_then(|path| path.ancestors().skip(1).find_map(|up| up.metadata().ok()));
    let parent = parent.filter(|parent| !cfg!(target_os = "linux") || parent.mode() & PASSES_GROUP_ON != 0);
    parent.map_or_else(|| rustix::process::getegid().as_raw(), |parent| parent.gid())
}
