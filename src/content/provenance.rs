//! Keeps output from being more readable than its source.

use std::fs::Metadata;
use std::path::Path;

/// Who may read a source, as it was when it was opened. Its fragments carry this to the files that are made of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Provenance(Readers);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(unix), allow(dead_code))]
enum Readers {
    #[default]
    Everyone,
    Group(u32),
    Owner,
}

impl Provenance {
    /// What is not a file or a folder, such as a pipe, restricts nothing, and neither does anything outside Unix.
    pub fn of(source: &Metadata) -> Self {
        #[cfg(unix)]
        if source.is_file() || source.is_dir() {
            use std::os::unix::fs::MetadataExt;
            return Self(match source.mode() & 0o044 {
                0o044 => Readers::Everyone,
                0o040 => Readers::Group(source.gid()),
                _ => Readers::Owner,
            });
        }
        let _ = source;
        Self::default()
    }

    /// Those who may read all of these files. A file that cannot be looked at restricts nothing.
    pub fn of_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        paths.into_iter().filter_map(|path| Some(Self::of(&path.as_ref().metadata().ok()?))).collect()
    }

    /// The Unix permissions for a file at `destination` that let nobody else read it.
    pub fn mode_at(self, destination: &Path) -> u32 {
        let _ = destination;
        match self.0 {
            Readers::Everyone => 0o666,
            #[cfg(unix)]
            Readers::Group(group) if group_at(destination) == group => 0o660,
            _ => 0o600,
        }
    }
}

/// Those who are in all of them.
impl FromIterator<Provenance> for Provenance {
    fn from_iter<I: IntoIterator<Item = Self>>(audiences: I) -> Self {
        Self(audiences.into_iter().fold(Readers::Everyone, |so_far, Self(next)| match (so_far, next) {
            (Readers::Everyone, only) | (only, Readers::Everyone) => only,
            _ if so_far == next => next,
            _ => Readers::Owner,
        }))
    }
}

/// The Unix permissions for a file at `destination` that let nobody read it who could not read `source`.
pub fn mode_like(source: &Metadata, destination: impl AsRef<Path>) -> u32 {
    Provenance::of(source).mode_at(destination.as_ref())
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
