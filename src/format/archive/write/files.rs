//! Finds files on disk, and loads them as entries.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::packing::SMALL;
use super::{ArchiveWriter, packing, without_escapes};
use crate::attributes::Attributes;
use crate::content::{Content, Label, Source};
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::format::archive::ArchiveFormat;
use crate::format::archive::entry::{Entry, Kind};
use crate::interrupt;

/// Below this size, reading costs less than mapping.
const SMALLEST_MAPPED: u64 = 1 << 20;
/// More files than this are worth a thread, whatever their size.
const FEW: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Found {
    File,
    Folder,
    Link,
}

/// Files to pack. Find them before making the output, so that it cannot be among them.
#[derive(Clone, Debug, Default)]
pub struct Files(Vec<(PathBuf, Found)>);

impl Files {
    /// These paths, and all that is in the folders among them, in order of name. A symbolic link that is named is
    /// followed, and one in a folder is kept as a link.
    ///
    /// # Errors
    /// If a path or a folder cannot be read, or a folder has a device, a socket or a FIFO.
    pub fn find(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut found = Vec::new();
        for path in paths {
            let path = path.as_ref();
            let is_folder = fs::metadata(path).in_file(path)?.is_dir();
            let mut left = vec![(path.to_owned(), if is_folder { Found::Folder } else { Found::File })];
            while let Some((path, kind)) = left.pop() {
                if kind == Found::Folder {
                    interrupt::check()?;
                    left.extend(children(&path).in_file(&path)?.into_iter().rev());
                }
                found.push((path, kind));
            }
        }
        Ok(Self(found))
    }

    /// The number of files, folders and links.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_small(&self) -> bool {
        let size = |(path, _): &(PathBuf, Found)| fs::metadata(path).map_or(0, |metadata| metadata.len());
        self.len() <= FEW && self.0.iter().map(size).sum::<u64>() < SMALL
    }

    pub(crate) fn slice(&self, positions: Range<usize>) -> Self {
        Self(self.0[positions].into())
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.0.iter().map(|(path, _)| path.clone()).collect()
    }

    /// The most that each adds to an archive.
    pub(crate) fn most_bytes(&self, writer: &ArchiveWriter) -> Result<Vec<u64>> {
        let one = |path: &Path, found: Found| {
            interrupt::check()?;
            let Some(kind) = found.kind(path, writer)? else { return Ok(0) };
            let metadata = metadata_of(path, &kind)?;
            let is_stored = kind == Kind::File || (kind != Kind::Folder && writer.format == ArchiveFormat::Zip);
            let size = if is_stored { metadata.len() as usize } else { 0 };
            let entry = entry_of(path, kind, &metadata, size, writer);
            entry.map_or(Ok(0), |entry| packing::most_bytes(writer.format, &entry, size))
        };
        self.0.iter().map(|(path, found)| one(path, *found).in_file(path)).collect()
    }

    /// The entry at `position` and its bytes, unless `writer` has no use for it.
    pub(super) fn load(&self, position: usize, writer: &ArchiveWriter) -> Result<Option<(Entry, Content)>> {
        let (path, found) = &self.0[position];
        let load = || -> Result<_> {
            let Some(kind) = found.kind(path, writer)? else { return Ok(None) };
            let (metadata, content) = if kind == Kind::File {
                read(path, writer.map)?
            } else {
                (metadata_of(path, &kind)?, Content::default())
            };
            Ok(entry_of(path, kind, &metadata, content.len(), writer).map(|entry| (entry, content)))
        };
        load().in_file(path)
    }
}

impl Found {
    fn kind(self, path: &Path, writer: &ArchiveWriter) -> Result<Option<Kind>> {
        let is_flowfile = writer.format.is_flowfile();
        Ok(match self {
            Self::Folder => (writer.keep_path && !is_flowfile).then_some(Kind::Folder),
            // A FlowFile cannot be a link, so it gets the target's bytes.
            Self::Link if !is_flowfile => Some(Kind::Symlink(bytes_of(&fs::read_link(path)?))),
            _ => Some(Kind::File),
        })
    }
}

fn metadata_of(path: &Path, kind: &Kind) -> io::Result<Metadata> {
    if let Kind::Symlink(_) = kind { fs::symlink_metadata(path) } else { fs::metadata(path) }
}

fn read(path: &Path, map: bool) -> Result<(Metadata, Content)> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.len() >= SMALLEST_MAPPED {
        return Ok((metadata, Source::of_file(file, Label::of_file(path, map))?.into_content()?));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    // Through `take`, the file is not asked for its size again.
    file.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok((metadata, bytes.into()))
}

fn children(folder: &Path) -> Result<Vec<(PathBuf, Found)>> {
    let child = |child: io::Result<fs::DirEntry>| {
        let child = child?;
        let found = match child.file_type()? {
            kind if kind.is_file() => Found::File,
            kind if kind.is_dir() => Found::Folder,
            kind if kind.is_symlink() => Found::Link,
            _ => return Err(Error::new(ErrorKind::Unsupported, "is no file, folder or link")).in_file(child.path()),
        };
        Ok((child.path(), found))
    };
    let mut children = fs::read_dir(folder)?.map(child).collect::<Result<Vec<_>>>()?;
    children.sort_unstable_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    Ok(children)
}

fn entry_of(path: &Path, kind: Kind, metadata: &Metadata, size: usize, writer: &ArchiveWriter) -> Option<Entry> {
    let mut name = without_escapes(&bytes_of(if writer.keep_path { path } else { path.file_name()?.as_ref() }));
    if kind == Kind::Folder {
        name.first()?;
        name.push(b'/');
    }
    let modified = metadata.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
    let mut entry = Entry { name, kind, modified: modified.map(jiff::Timestamp::as_second), ..Entry::default() };
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (entry.mode, entry.uid, entry.gid) =
            (Some(metadata.mode() & 0o7777), metadata.uid().into(), metadata.gid().into());
    }
    if writer.format.is_flowfile() {
        let mut attributes = Attributes::new();
        entry.describe(size, &mut attributes);
        entry.packaged = Some(attributes);
    }
    Some(entry)
}

fn bytes_of(path: &Path) -> Vec<u8> {
    if cfg!(unix) {
        path.as_os_str().as_encoded_bytes().into()
    } else {
        path.to_string_lossy().replace('\\', "/").into()
    }
}
