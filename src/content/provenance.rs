//! Which files some bytes came from, so that output is no more readable than those files and does not replace them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::hash::{BuildHasher, Hash};
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

/// The file that content was read from, as it was when it was opened. Each fragment carries a copy.
///
/// The default stands for a pipe or for bytes in memory, and restricts nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    readers: Readers,
    file: Option<FileId>,
}

impl Provenance {
    /// The default if there is nothing at `path`.
    pub(crate) fn of_path(path: &Path) -> Self {
        path.metadata().map(|metadata| Self::of(&metadata)).unwrap_or_default()
    }

    pub(crate) fn of(metadata: &Metadata) -> Self {
        if !metadata.is_file() && !metadata.is_dir() {
            return Self::default();
        }
        Self { readers: Readers::of(metadata), file: Some(FileId::of(metadata)) }
    }

    /// Who may read the file, as a number that can travel to another process. It is 0 for everyone.
    pub fn readers_code(self) -> u64 {
        match self.readers {
            Readers::Everyone => 0,
            Readers::Group(group) => 2 + u64::from(group),
            Readers::Owner => 1,
        }
    }

    /// Content with those readers, and no file.
    pub fn of_readers_code(code: u64) -> Self {
        let readers = match code.checked_sub(2).and_then(|group| group.try_into().ok()) {
            Some(group) => Readers::Group(group),
            None if code == 0 => Readers::Everyone,
            None => Readers::Owner,
        };
        Self { readers, file: None }
    }

    /// The same file, for content that also holds something from `other`, such as an attribute.
    pub(crate) fn restricted_by(self, other: Self) -> Self {
        Self { readers: self.readers.intersect(other.readers), ..self }
    }
}

/// All the files that one output is made from.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    readers: Readers,
    files: HashSet<FileId>,
    folder: Option<FolderInput>,
    /// Shared by all clones, where more inputs may turn up while the output is being written.
    late_readers: Option<Arc<Mutex<Readers>>>,
}

/// A folder of which only some files are read, and the test of their names.
type FolderInput = (FileId, fn(&OsStr) -> bool);

impl Inputs {
    /// A path that cannot be looked at is left out. Opening it will report the error.
    pub fn of_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        paths.into_iter().map(|path| Provenance::of_path(path.as_ref())).collect()
    }

    /// The files directly in `folder` whose names pass `is_input`. The folder is not listed, as it may be large.
    pub(crate) fn in_folder(folder: Provenance, is_input: fn(&OsStr) -> bool) -> Self {
        Self { readers: folder.readers, folder: folder.file.map(|id| (id, is_input)), ..Self::default() }
    }

    /// For a fragment that is made from all of them. It names the file only if there is just one.
    #[cfg(feature = "record")]
    pub(crate) fn as_provenance(&self) -> Provenance {
        Provenance { readers: self.readers, file: self.files.iter().next().copied().filter(|_| self.files.len() == 1) }
    }

    /// Inputs to which [`add_late`](Self::add_late) can add after the output has been started.
    pub(crate) fn open_ended() -> Self {
        Self { late_readers: Some(Arc::default()), ..Self::default() }
    }

    /// Makes the outputs of all clones no more readable than `input`, once they are committed.
    pub(crate) fn add_late(&self, input: Provenance) {
        if let Some(readers) = self.late_readers.as_ref().filter(|_| input.readers != Readers::Everyone) {
            let mut readers = readers.lock().unwrap_or_else(PoisonError::into_inner);
            *readers = readers.intersect(input.readers);
        }
    }

    /// Adds one more file.
    #[must_use]
    pub fn with(mut self, input: Provenance) -> Self {
        self.readers = self.readers.intersect(input.readers);
        self.files.extend(input.file);
        self
    }

    /// Lets the output take the place of one of the files, as an edited document may replace its original.
    #[must_use]
    pub fn replaceable(self) -> Self {
        Self { readers: self.readers, late_readers: self.late_readers, ..Self::default() }
    }

    /// Whether the file at `path`, which has this metadata, is one of the inputs.
    pub(crate) fn contains(&self, path: &Path, metadata: &Metadata) -> bool {
        let is_in_folder = self.folder.is_some_and(|(folder, is_input)| {
            let parent = path.parent().and_then(|parent| parent.metadata().ok());
            path.file_name().is_some_and(is_input) && parent.is_some_and(|parent| FileId::of(&parent) == folder)
        });
        metadata.is_file() && (is_in_folder || self.files.contains(&FileId::of(metadata)))
    }

    /// Whether any of the inputs is a file. If none is, there is nothing that an output could replace.
    pub(crate) fn has_files(&self) -> bool {
        !self.files.is_empty() || self.folder.is_some()
    }

    /// The Unix permissions for a new file at `destination` that let nobody read it who cannot read all the inputs.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub(crate) fn mode_at(&self, destination: &Path) -> u32 {
        let late = self.late_readers.as_ref().map(|readers| *readers.lock().unwrap_or_else(PoisonError::into_inner));
        match self.readers.intersect(late.unwrap_or_default()) {
            Readers::Everyone => 0o666,
            #[cfg(unix)]
            Readers::Group(group) if group_at(destination) == group => 0o660,
            _ => 0o600,
        }
    }
}

impl From<Provenance> for Inputs {
    fn from(input: Provenance) -> Self {
        Self::default().with(input)
    }
}

impl FromIterator<Provenance> for Inputs {
    fn from_iter<I: IntoIterator<Item = Provenance>>(inputs: I) -> Self {
        inputs.into_iter().fold(Self::default(), Self::with)
    }
}

/// Who may read a file. Outside Unix it is always everyone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(unix), allow(dead_code))]
enum Readers {
    #[default]
    Everyone,
    Group(u32),
    Owner,
}

impl Readers {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        match metadata.mode() & 0o044 {
            0o044 => Self::Everyone,
            0o040 => Self::Group(metadata.gid()),
            _ => Self::Owner,
        }
    }

    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self::Everyone
    }

    fn intersect(self, other: Self) -> Self {
        match (self, other) {
            (Self::Everyone, only) | (only, Self::Everyone) => only,
            _ if self == other => self,
            _ => Self::Owner,
        }
    }
}

/// Tells a file from all others, under any of its names. It is a hash, to keep fragments small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FileId(NonZeroU64);

impl FileId {
    /// The time of creation is part of it, because a deleted file's inode number is soon given to a new file.
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self::hash((metadata.dev(), metadata.ino(), metadata.created().ok()))
    }

    /// The standard library gives no file numbers here, but its times are fine enough to tell files apart.
    #[cfg(not(unix))]
    pub fn of(metadata: &Metadata) -> Self {
        Self::hash((metadata.len(), metadata.created().ok(), metadata.modified().ok()))
    }

    fn hash(identity: impl Hash) -> Self {
        Self(NonZeroU64::MIN | foldhash::quality::FixedState::default().hash_one(identity))
    }
}

/// The group that a new file at `path` gets.
#[cfg(unix)]
fn group_at(path: &Path) -> u32 {
    use std::os::unix::fs::MetadataExt;
    const SET_GROUP_ID: u32 = 0o2000;
    let path = std::path::absolute(path).unwrap_or_default();
    match path.ancestors().skip(1).find_map(|folder| folder.metadata().ok()) {
        // Linux passes a folder's group on only if this bit is set. The BSDs and macOS always do.
        Some(parent) if !cfg!(target_os = "linux") || parent.mode() & SET_GROUP_ID != 0 => parent.gid(),
        _ => rustix::process::getegid().as_raw(),
    }
}
