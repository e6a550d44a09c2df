//! Opens files, pipes and readers, and decides which are mapped.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use super::mapping::Mapping;
use super::readers::{ForkGuard, OneProcess, Pipe, RegularFile};
use super::{Content, Label, Provenance, label_setters};
use crate::error::{Error, ErrorKind, InFile, Result};

/// Below this size, setting up a mapping costs more than reading. Files in `/proc` claim to be smaller still.
pub(super) const SMALLEST_MAPPED: u64 = 256 << 10;

/// What a stream splits: [`Content`], or a reader that is passed once.
pub struct Source(pub(crate) SourceKind);

pub(crate) enum SourceKind {
    Content(Content),
    /// A regular file that is not mapped.
    File(RegularFile, Label),
    Reader(Box<dyn Read + Send>, Label),
}

impl Source {
    /// Maps a large file and reads a small one. What is not a regular file, such as a FIFO, is read as it comes.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, true)
    }

    /// Reads a file as it comes, and never maps it.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, false)
    }

    /// [`open`](Self::open) if `map` is true, and otherwise [`read`](Self::read).
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn open_with(path: impl AsRef<Path>, map: bool) -> Result<Self> {
        let path = path.as_ref();
        Self::of_file(File::open(path).in_file(path)?, Label::of_file(path, map)).in_file(path)
    }

    /// Standard input, which is mapped if it is a large file. Nothing must have been read from it through
    /// [`io::stdin`], which reads ahead.
    ///
    /// # Errors
    /// If it is closed.
    pub fn stdin() -> Result<Self> {
        Self::stdin_with(true)
    }

    /// [`stdin`](Self::stdin), which is mapped only if `map` is true.
    ///
    /// # Errors
    /// If it is closed.
    pub fn stdin_with(map: bool) -> Result<Self> {
        #[cfg(unix)]
        {
            let file = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into();
            Self::of_file(file, Label { no_map: !map, ..Label::default() })
        }
        #[cfg(not(unix))]
        Ok(Self::reader(io::stdin()).with_map(map))
    }

    /// A file that is open already, from its current position. `label` says whether it may be mapped.
    pub(crate) fn of_file(mut file: File, label: Label) -> Result<Self> {
        let metadata = file.metadata()?;
        let label = Label { provenance: Provenance::of(&metadata), ..label };
        // Some files that claim to be regular cannot seek, and are read as pipes are.
        let Some(position) = file.stream_position().ok().filter(|_| metadata.is_file()) else {
            return Ok(Self(SourceKind::Reader(Box::new(OneProcess(Pipe::new(file), ForkGuard::default())), label)));
        };
        let is_small = metadata.len() < SMALLEST_MAPPED;
        // Some file systems cannot map, and those can still read.
        if !label.no_map
            && !is_small
            && position == 0
            && let Ok(mapping) = Mapping::of(&file, &metadata, label.path.as_deref())
        {
            return Ok(Content { bytes: mapping.bytes(), label, mapping: Some(mapping) }.into());
        }
        let is_read_at_once = is_small && !label.no_map;
        let source = Self(SourceKind::File(RegularFile::new(file, &metadata, position), label));
        if is_read_at_once { source.into_content().map(Self::from) } else { Ok(source) }
    }

    /// A pipe, a socket or any other reader.
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        Self(SourceKind::Reader(Box::new(OneProcess(reader, ForkGuard::default())), Label::default()))
    }

    /// Whether temporary files that are made from this source, such as a large file inflated from an archive, may be
    /// mapped. They may unless the source came from [`read`](Self::read).
    #[must_use]
    pub fn with_map(mut self, map: bool) -> Self {
        self.label_mut().no_map = !map;
        self
    }

    label_setters!();

    pub(crate) fn label_mut(&mut self) -> &mut Label {
        match &mut self.0 {
            SourceKind::Content(content) => &mut content.label,
            SourceKind::File(_, label) | SourceKind::Reader(_, label) => label,
        }
    }

    #[doc(hidden)]
    pub fn provenance(&self) -> Provenance {
        self.label().provenance
    }

    pub(crate) fn label(&self) -> &Label {
        match &self.0 {
            SourceKind::Content(content) => &content.label,
            SourceKind::File(_, label) | SourceKind::Reader(_, label) => label,
        }
    }

    /// The bytes as they are, passed once.
    pub(crate) fn into_reader(self) -> (Box<dyn Read + Send>, Label) {
        match self.0 {
            SourceKind::Content(content) => (Box::new(content.reader()), content.label),
            SourceKind::File(file, label) => (Box::new(file), label),
            SourceKind::Reader(reader, label) => (reader, label),
        }
    }

    /// Whether a read may have to wait for another program.
    pub(crate) fn is_pipe(&self) -> bool {
        matches!(self.0, SourceKind::Reader(..))
    }

    pub(crate) fn content(&self) -> Option<&Content> {
        if let SourceKind::Content(content) = &self.0 { Some(content) } else { None }
    }

    /// Reads a reader to its end.
    ///
    /// # Errors
    /// If reading fails.
    pub fn into_content(self) -> Result<Content> {
        let expected = match self.0 {
            SourceKind::Content(content) => return Ok(content),
            SourceKind::File(ref file, _) => file.len(),
            SourceKind::Reader(..) => 0,
        };
        let (mut reader, label) = self.into_reader();
        let mut bytes = Vec::new();
        if bytes.try_reserve_exact(usize::try_from(expected).unwrap_or(usize::MAX)).is_err() {
            return Err(label.add_path(Error::new(ErrorKind::Limit, "the file does not fit in memory")));
        }
        reader.read_to_end(&mut bytes).map_err(|error| label.add_path(error.into()))?;
        Ok(Content::labelled(bytes.into(), label))
    }
}

impl From<Content> for Source {
    fn from(content: Content) -> Self {
        Self(SourceKind::Content(content))
    }
}

impl From<&Content> for Source {
    fn from(content: &Content) -> Self {
        content.clone().into()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            SourceKind::Content(content) => content.fmt(f),
            SourceKind::File(_, label) | SourceKind::Reader(_, label) => {
                f.debug_struct("Reader").field("path", &label.path).finish_non_exhaustive()
            }
        }
    }
}
