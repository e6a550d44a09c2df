//! Sets bad records aside as they were, in a document of the input's format.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::part::{Frame, Part};
use crate::content::Content;
use crate::error::{Error, InFile, Result};
use crate::output::OutputFile;
use crate::record::options::Rejects;

const BUFFERED: usize = 64 << 10;

pub(in crate::record) struct RejectSink {
    target: Target,
    part: Option<Part>,
}

enum Target {
    Memory(Vec<u8>),
    File(OutputFile, PathBuf),
    /// The file of an earlier try: those of its bytes that this run has not yet repeated.
    Earlier(Bytes, PathBuf),
}

fn other_rejects(path: &Path) -> Error {
    let error = Error::from(io::Error::new(io::ErrorKind::AlreadyExists, "exists already, with other rejects"));
    error.in_file(path).with_hint("give each run that adds to a folder a file of its own for rejects")
}

impl RejectSink {
    /// `None` where a bad record is an error. A run that `may_be_retry` accepts a file that has its very rejects.
    pub fn new(rejects: &Rejects, may_be_retry: bool) -> Result<Option<Self>> {
        let target = match rejects {
            Rejects::Fail => return Ok(None),
            Rejects::Keep => Target::Memory(Vec::new()),
            Rejects::File(path, options) => match options.create(path) {
                Err(_) if may_be_retry && path.is_file() => Target::Earlier(Content::open(path)?.bytes, path.clone()),
                file => Target::File(file?, path.clone()),
            },
        };
        Ok(Some(Self { target, part: None }))
    }

    pub fn push(&mut self, frame: &Arc<Frame>, record: &[u8]) -> Result<()> {
        if self.part.as_ref().is_some_and(|part| !part.accepts(frame)) {
            self.end_document()?;
        }
        let part = self.part.get_or_insert_with(|| Part::new(frame));
        part.push(frame, record);
        let full = (part.buffer.len() >= BUFFERED).then(|| part.take(Vec::new()).1);
        full.map_or(Ok(()), |bytes| self.write(&bytes))
    }

    /// Writes all that is left.
    pub fn finish(&mut self) -> Result<()> {
        self.end_document()?;
        match &self.target {
            Target::Earlier(rest, path) if !rest.is_empty() => Err(other_rejects(path)),
            _ => Ok(()),
        }
    }

    fn end_document(&mut self) -> Result<()> {
        self.part.take().map_or(Ok(()), |part| self.write(&part.finish().1))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.target {
            Target::Memory(kept) => kept.extend_from_slice(bytes),
            Target::File(file, path) => file.write_all(bytes).in_file(path)?,
            Target::Earlier(rest, _) if rest.starts_with(bytes) => rest.advance(bytes.len()),
            Target::Earlier(_, path) => return Err(other_rejects(path)),
        }
        Ok(())
    }

    /// Gives the file its name, or else gives the rejects.
    pub fn commit(self) -> Result<Bytes> {
        match self.target {
            Target::Memory(kept) => Ok(kept.into()),
            Target::File(file, _) => file.commit().map(|()| Bytes::new()),
            Target::Earlier(..) => Ok(Bytes::new()),
        }
    }
}
