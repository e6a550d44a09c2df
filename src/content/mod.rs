//! What gets split: bytes at hand ([`Content`]), or bytes that may have to be read first ([`Source`]).

mod mapping;

use std::fmt;
use std::fs::{self, File};
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use self::mapping::Mapping;
pub(crate) use self::mapping::prefer_huge_pages;
use crate::attributes::Attributes;
use crate::error::{Error, InFile, Result};

/// Below this size, setting up a mapping costs more than reading. Files in `/proc` claim to be smaller still.
const SMALLEST_MAPPED: u64 = 256 << 10;

/// What content passes on to its fragments and its errors.
#[derive(Clone, Debug, Default)]
pub(crate) struct Label {
    pub path: Option<Arc<Path>>,
    pub identifier: Option<Arc<str>>,
    pub attributes: Attributes,
}

impl Label {
    fn of_file(path: &Path) -> Self {
        let attributes =
            path.file_name().map(|name| (Attributes::FILENAME, name.to_string_lossy())).into_iter().collect();
        Self { path: Some(path.into()), identifier: None, attributes }
    }

    /// Names the content's file in `error`.
    pub fn blame(&self, error: Error) -> Error {
        match &self.path {
            Some(path) => error.in_file(&**path),
            None => error,
        }
    }
}

macro_rules! label_setters {
    () => {
        /// Adds attributes, which the fragments inherit.
        #[must_use]
        pub fn with_attributes<K: Into<String>, V: Into<String>>(
            mut self,
            attributes: impl IntoIterator<Item = (K, V)>,
        ) -> Self {
            self.label_mut().attributes.extend(attributes);
            self
        }

        /// Gives the fragments this identifier, and not a random UUID.
        #[must_use]
        pub fn with_identifier(mut self, identifier: &str) -> Self {
            self.label_mut().identifier = Some(identifier.into());
            self
        }

        /// Sets the file name that errors mention.
        #[must_use]
        pub fn with_name(mut self, name: impl AsRef<::std::path::Path>) -> Self {
            self.label_mut().path = Some(name.as_ref().into());
            self
        }
    };
}
pub(crate) use label_setters;

/// Bytes to split: a mapped file, a vector or a caller's buffer. Clones share the bytes.
#[derive(Clone, Default)]
pub struct Content {
    pub(crate) bytes: Bytes,
    pub(crate) label: Label,
    mapping: Option<Mapping>,
}

impl Content {
    /// Maps a file. Small files, and what is not a regular file, are read.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Source::open(path)?.into_content()
    }

    /// Reads a file into memory, and never maps it.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self::labelled(fs::read(path).in_file(path)?.into(), Label::of_file(path)))
    }

    /// Uses the bytes of `owner`, and drops it once no fragment needs them.
    pub fn from_owner(owner: impl AsRef<[u8]> + Send + 'static) -> Self {
        Bytes::from_owner(owner).into()
    }

    pub(crate) fn labelled(bytes: Bytes, label: Label) -> Self {
        Self { bytes, label, mapping: None }
    }

    label_setters!();

    fn label_mut(&mut self) -> &mut Label {
        &mut self.label
    }

    /// The bytes.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    /// The attributes that fragments inherit. A file starts with `filename`.
    pub fn attributes(&self) -> &Attributes {
        &self.label.attributes
    }

    /// A slice that a stream passes once: mapped pages leave the process's memory when it is dropped.
    pub(crate) fn passing(&self, range: Range<usize>) -> Bytes {
        match &self.mapping {
            Some(mapping) => mapping.passing(range),
            None => self.bytes.slice(range),
        }
    }
}

impl Deref for Content {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for Content {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

macro_rules! content_from {
    ($($bytes:ty),*) => {$(
        impl From<$bytes> for Content {
            fn from(bytes: $bytes) -> Self {
                Self::labelled(bytes.into(), Label::default())
            }
        }
    )*};
}
content_from!(Bytes, Vec<u8>, String, &'static [u8], &'static str);

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Content").field("len", &self.len()).field("path", &self.label.path).finish_non_exhaustive()
    }
}

/// What a stream splits: [`Content`], or a reader that is passed once.
pub struct Source(pub(crate) Supply);

pub(crate) enum Supply {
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
        let file = File::open(path).in_file(path)?;
        let metadata = file.metadata().in_file(path)?;
        let label = Label::of_file(path);
        if metadata.is_file() && metadata.len() < SMALLEST_MAPPED {
            return Self(Supply::Reader(Box::new(file), label)).into_content().map(Self::from);
        }
        // Some file systems cannot map, and those can still read.
        if metadata.is_file()
            && let Ok(mapping) = Mapping::of(&file)
        {
            return Ok(Content { bytes: mapping.bytes(), label, mapping: Some(mapping) }.into());
        }
        Ok(Self(Supply::Reader(Box::new(file), label)))
    }

    /// Reads a file as it comes, and never maps it.
    ///
    /// # Errors
    /// If the file cannot be opened.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self(Supply::Reader(Box::new(File::open(path).in_file(path)?), Label::of_file(path))))
    }

    /// A pipe, a socket or any other reader.
    pub fn reader(reader: impl Read + Send + 'static) -> Self {
        Self(Supply::Reader(Box::new(reader), Label::default()))
    }

    label_setters!();

    fn label_mut(&mut self) -> &mut Label {
        match &mut self.0 {
            Supply::Content(content) => &mut content.label,
            Supply::Reader(_, label) => label,
        }
    }

    pub(crate) fn content(&self) -> Option<&Content> {
        if let Supply::Content(content) = &self.0 { Some(content) } else { None }
    }

    /// Reads a reader to its end.
    ///
    /// # Errors
    /// If reading fails.
    pub fn into_content(self) -> Result<Content> {
        match self.0 {
            Supply::Content(content) => Ok(content),
            Supply::Reader(mut reader, label) => {
                let mut bytes = Vec::new();
                reader.read_to_end(&mut bytes).map_err(|error| label.blame(error.into()))?;
                Ok(Content::labelled(bytes.into(), label))
            }
        }
    }
}

impl From<Content> for Source {
    fn from(content: Content) -> Self {
        Self(Supply::Content(content))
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
            Supply::Content(content) => content.fmt(f),
            Supply::Reader(_, label) => f.debug_struct("Reader").field("path", &label.path).finish_non_exhaustive(),
        }
    }
}
