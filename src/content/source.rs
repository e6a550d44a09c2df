//! Opens files, pipes and readers, and decides which are mapped.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use super::mapping::Mapping;
use super::{Content, Label, Provenance, label_setters, readers};
use crate::error::{InFile, Result};

/// Below this size, setting up a mapping costs more than reading. Files in `/proc` claim to be smaller still.
const SMALLEST_MAPPED: u64 = 256 << 10;

/// What a stream splits: [`Content`], or a reader that is passed once.
pub struct Source(pub(crate) SourceKind);

pub(crate) enum SourceKind {
    Content(Content),
    Reader(Box<dyn Read + Send>, Label),
}

impl Source {
    /// Maps a large file and reads a small one. What is not a regular file, such as a FIFO, is read as it comes.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::of_file(File::open(path).in_file(path)?, Label::of_file(path)).in_file(path)
    }

    /// Standard input, which is mapped if it is a large file. Nothing must have been read from it through
    /// [`io::stdin`], which reads ahead.
    ///
    /// # Errors
    /// If it is closed.
    pub fn stdin() -> Result<Self> {
        #[cfg(unix)]
        return Self::of_file(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into(), Label::default());
        #[cfg(not(unix))]
        Ok(Self::reader(io::stdin()))
    }

    fn of_file(mut file: File, label: Label) -> Result<Self> {
        let metadata = file.metadata()?;
        let label = Label { provenance: Provenance::of(&metadata), ..label };
        // Some file systems cannot map, and those can still read.
        if metadata.is_file()
            && metadata.len() >= SMALLEST_MAPPED
            && file.stream_position()? == 0
            && let Ok(mapping) = Mapping::of(&file, label.path.as_deref().unwrap_or(Path::new("standard input")))
        {
            return Ok(Content { bytes: mapping.bytes(), label, mapping: Some(mapping) }.into());
        }
        let source = Self(SourceKind::Reader(readers::of_file(file, &metadata), label));
        if metadata.is_file() && metadata.len() < SMALLEST_MAPPED {
            source.into_content().map(Self::from)
        } else {
            Ok(source)
        }
    }

    /// Reads a file as it comes, and never maps it.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).in_file(path)?;
        let metadata = file.metadata().in_file(path)?;
        let label = Label { provenance: Provenance::of(&metadata), ..Label::of_file(path) };
        Ok(Self(SourceKind::Reader(readers::of_file(file, &metadata), label)))
    }

    /// A pipe, a socket or any other reader.
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        Self(SourceKind::Reader(Box::new(reader), Label::default()))
    }

    label_setters!();

    fn label_mut(&mut self) -> &mut Label {
        match &mut self.0 {
            SourceKind::Content(content) => &mut content.label,
            SourceKind::Reader(_, label) => label,
        }
    }

    /// Who may read it.
    pub fn provenance(&self) -> Provenance {
        self.label().provenance
    }

    pub(crate) fn label(&self) -> &Label {
        match &self.0 {
            SourceKind::Content(content) => &content.label,
            SourceKind::Reader(_, label) => label,
        }
    }

    /// The bytes as they are, passed once.
    pub(crate) fn into_reader(self) -> (Box<dyn Read + Send>, Label) {
        match self.0 {
            SourceKind::Content(content) => (Box::new(content.reader()), content.label),
            SourceKind::Reader(reader, label) => (reader, label),
        }
    }

    pub(crate) fn content(&self) -> Option<&Content> {
        if let SourceKind::Content(content) = &self.0 { Some(content) } else { None }
    }

    /// Reads a reader to its end.
    ///
    /// # Errors
    /// If reading fails.
    pub fn into_content(self) -> Result<Content> {
        match self.0 {
            SourceKind::Content(content) => Ok(content),
            SourceKind::Reader(mut reader, label) => {
                let mut bytes = Vec::new();
                reader.read_to_end(&mut bytes).map_err(|error| label.add_path(error.into()))?;
                Ok(Content::labelled(bytes.into(), label))
            }
        }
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
            SourceKind::Reader(_, label) => f.debug_struct("Reader").field("path", &label.path).finish_non_exhaustive(),
        }
    }
}
