//! Temporary files, for input that is too large for memory or must be read twice.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;

use super::readers::RegularFile;
use super::{Content, Label, Source, SourceKind};
use crate::error::{Error, Result};
use crate::interrupt;

/// Collects bytes in memory, and moves them to a temporary file once they are many.
pub(crate) struct Spool {
    memory: Vec<u8>,
    file: Option<File>,
    /// The label of the result. It says whether the file may be mapped.
    label: Label,
}

impl Spool {
    pub const MOST_IN_MEMORY: usize = 64 << 20;

    pub fn new(no_map: bool) -> Self {
        Self { memory: Vec::new(), file: None, label: Label { no_map, ..Label::default() } }
    }

    /// Starts a temporary file at once, in `folder` or else in the system's, for a caller who seeks in it.
    pub fn file(&mut self, folder: Option<&Path>) -> io::Result<&mut File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => folder.map_or_else(tempfile::tempfile, tempfile::tempfile_in)?,
        };
        let file = self.file.insert(file);
        file.write_all(&std::mem::take(&mut self.memory))?;
        Ok(file)
    }

    /// The bytes that were written. The temporary file has no name, and goes when they are dropped.
    fn into_source(self) -> Result<Source> {
        let Some(mut file) = self.file else { return Ok(Content::labelled(self.memory.into(), self.label).into()) };
        file.rewind()?;
        Source::of_file(file, self.label)
    }

    pub fn into_rereadable(self) -> Result<Rereadable> {
        let source = self.into_source()?;
        Ok(Rereadable::in_place(&source).unwrap_or_else(|| Rereadable::Content(Content::default())))
    }

    /// The bytes as one slice: the file is mapped, or read into memory if mapping is off.
    pub fn into_content(self) -> Result<Content> {
        self.into_source()?.into_content()
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check()?;
        if self.file.is_none() && self.memory.len() + bytes.len() <= Self::MOST_IN_MEMORY {
            return self.memory.write(bytes);
        }
        let written = self.file(None).and_then(|file| file.write(bytes));
        let hint = "large input passes through a temporary file; TMPDIR says where";
        written.map_err(|error| Error::from(error).with_hint(hint).into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A source that can be passed any number of times, in flat memory, with the same bytes each time.
#[derive(Clone)]
pub(crate) enum Rereadable {
    Content(Content),
    File(RegularFile, Label),
}

#[cfg_attr(not(all(feature = "archive", feature = "record")), allow(dead_code))]
impl Rereadable {
    /// A file is read again where it lies. A pipe is first copied to a temporary file, in `scratch` if that is given.
    pub fn new(source: Source, scratch: Option<&Path>) -> Result<Self> {
        let (mut reader, label) = match Self::in_place(&source) {
            Some(in_place) => return Ok(in_place),
            None => source.into_reader(),
        };
        let mut spool = Spool::new(label.no_map);
        spool.file(scratch)?;
        let mut spool = io::BufWriter::with_capacity(256 << 10, spool);
        io::copy(&mut reader, &mut spool).map_err(|error| label.add_path(error.into()))?;
        let mut copy = spool.into_inner().map_err(io::Error::from)?.into_rereadable()?;
        match &mut copy {
            Self::Content(Content { label: own, .. }) | Self::File(_, own) => *own = label,
        }
        Ok(copy)
    }

    /// The source as it lies, unless it is a pipe.
    pub fn in_place(source: &Source) -> Option<Self> {
        match &source.0 {
            SourceKind::Content(content) => Some(Self::Content(content.clone())),
            SourceKind::File(file, label) if file.len() > 0 => {
                Some(Self::File(file.clone().without_appended(), label.clone()))
            }
            _ => None,
        }
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Content(content) => content.len() as u64,
            Self::File(file, _) => file.len(),
        }
    }

    /// Reads from `offset` as [`Read::read`](io::Read::read) would.
    pub fn read_at(&self, output: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::Content(content) => io::Read::read(&mut &content[offset.min(self.len()) as usize..], output),
            Self::File(file, _) => io::Read::read(&mut file.part(offset..self.len()), output),
        }
    }

    /// The bytes of a range within the source. Those of a file are read into memory.
    pub fn slice(&self, range: Range<u64>) -> Result<Bytes> {
        match self {
            Self::Content(content) => Ok(content.bytes.slice(range.start as usize..range.end as usize)),
            Self::File(file, label) => {
                Ok(Source(SourceKind::File(file.part(range), label.clone())).into_content()?.bytes)
            }
        }
    }

    /// The source, from its start.
    pub fn source(&self) -> Source {
        match self {
            Self::Content(content) => content.into(),
            Self::File(file, label) => Source(SourceKind::File(file.clone(), label.clone())),
        }
    }
}
