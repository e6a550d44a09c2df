//! What gets split: bytes at hand ([`Content`]), or bytes that may have to be read first ([`Source`]).

mod guard;
mod mapping;
mod readers;
#[cfg(unix)]
mod sigbus;

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::{Deref, Range};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

pub use self::guard::{check_all_mapped, check_mapped};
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
        Source::read(path)?.into_content()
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

    /// Says whether the bytes are still those of the file. See [`check_mapped`].
    ///
    /// # Errors
    /// If they are mapped, and the file has been truncated.
    pub fn check(&self) -> Result<()> {
        self.mapping.as_ref().map_or_else(|| check_mapped(self), Mapping::check)
    }

    /// Runs `work`, which reads the content. If the file is truncated meanwhile, that is the error, whatever `work`
    /// made of the bytes that changed under it.
    #[inline]
    pub(crate) fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check()?;
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        self.check()?;
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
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
        // Some file systems cannot map, and those can still read.
        if metadata.is_file()
            && metadata.len() >= SMALLEST_MAPPED
            && file.stream_position()? == 0
            && let Ok(mapping) = Mapping::of(&file, label.path.as_deref().unwrap_or(Path::new("standard input")))
        {
            return Ok(Content { bytes: mapping.bytes(), label, mapping: Some(mapping) }.into());
        }
        let source = Self(Supply::Reader(readers::of_file(file, &metadata), label));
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
        Ok(Self(Supply::Reader(readers::of_file(file, &metadata), Label::of_file(path))))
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

    pub(crate) fn label(&self) -> &Label {
        match &self.0 {
            Supply::Content(content) => &content.label,
            Supply::Reader(_, label) => label,
        }
    }

    /// The bytes as they are, passed once.
    pub(crate) fn into_reader(self) -> (Box<dyn Read + Send>, Label) {
        match self.0 {
            Supply::Content(content) => (Box::new(content.reader()), content.label),
            Supply::Reader(reader, label) => (reader, label),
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
