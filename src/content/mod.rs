//! What gets split: bytes at hand ([`Content`]), or bytes that may have to be read first ([`Source`]).

pub(crate) mod decode;
mod guard;
mod mapping;
mod provenance;
mod readers;
#[cfg(unix)]
mod sigbus;
mod snapshot;
mod source;
mod spool;

use std::fmt;
use std::ops::{Deref, Range};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

pub(crate) use self::decode::Encoding;
pub use self::guard::{check_all_mapped, check_mapped};
pub(crate) use self::guard::{check_unchanged, release_pages};
use self::mapping::Mapping;
pub(crate) use self::mapping::prefer_huge_pages;
pub use self::provenance::{Inputs, Provenance};
pub use self::readers::ForkGuard;
pub use self::source::Source;
pub(crate) use self::source::SourceKind;
pub(crate) use self::spool::{Rereadable, Spool};
use crate::attributes::Attributes;
use crate::error::{Error, Result};

/// What is known of a source besides its bytes. Its fragments and its errors inherit this.
#[derive(Clone, Debug, Default)]
pub(crate) struct Label {
    pub path: Option<Arc<Path>>,
    pub identifier: Option<Arc<str>>,
    pub attributes: Attributes,
    pub provenance: Provenance,
    /// Whether the source, and any temporary file that is made from it, must be read and not mapped.
    pub no_map: bool,
}

impl Label {
    pub fn of_file(path: &Path, map: bool) -> Self {
        let attributes =
            path.file_name().map(|name| (Attributes::FILENAME, name.to_string_lossy())).into_iter().collect();
        Self { path: Some(path.into()), attributes, no_map: !map, ..Self::default() }
    }

    /// Names the content's file in `error`.
    pub fn add_path(&self, error: Error) -> Error {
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

    /// Checks that the bytes are still those that the file had when it was opened.
    ///
    /// # Errors
    /// If they are mapped, and the file has been truncated or rewritten.
    pub fn check(&self) -> Result<()> {
        self.check_length()?;
        self.mapping.as_ref().map_or(Ok(()), Mapping::check_unchanged)
    }

    /// The quick part of [`check`](Self::check), which finds only truncation. It must come before the bytes are read.
    #[inline]
    fn check_length(&self) -> Result<()> {
        self.mapping.as_ref().map_or_else(|| check_mapped(self), Mapping::check_length)
    }

    /// Runs `work`, which reads the content. If the file changes meanwhile, that is the error, whatever `work` made of
    /// the bytes that changed under it.
    #[inline]
    pub(crate) fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_length()?;
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        self.check()?;
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }

    /// The bytes as [`passing`](Self::passing) slices, so that a pass over a large file takes little memory.
    #[cfg(feature = "archive")]
    pub(crate) fn in_steps(&self) -> impl Iterator<Item = Bytes> {
        const STEP: usize = 8 << 20;
        (0..self.len()).step_by(STEP).map(|start| self.passing(start..self.len().min(start + STEP)))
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
