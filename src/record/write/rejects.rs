//! Sets bad records aside as they were, in a document of the input's format.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;

use super::part::{Frame, Part};
use crate::error::{InFile, Result};
use crate::merge::OutputFile;
use crate::record::options::Rejects;

const BUFFERED: usize = 64 << 10;

pub(in crate::record) struct RejectSink {
    /// `None` keeps them in `kept`.
    file: Option<(OutputFile, PathBuf)>,
    kept: Vec<u8>,
    part: Option<Part>,
}

impl RejectSink {
    /// `None` where a bad record is an error.
    pub fn new(rejects: &Rejects) -> Result<Option<Self>> {
        let file = match rejects {
            Rejects::Fail => return Ok(None),
            Rejects::Keep => None,
            Rejects::File(path, options) => Some((options.create(path)?, path.clone())),
        };
        Ok(Some(Self { file, kept: Vec::new(), part: None }))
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
    pub fn end_document(&mut self) -> Result<()> {
        self.part.take().map_or(Ok(()), |part| self.write(&part.finish().1))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match &mut self.file {
            Some((file, path)) => file.write_all(bytes).in_file(path),
            None => Ok(self.kept.write_all(bytes)?),
        }
    }

    /// Gives the file its name, or else gives the rejects.
    pub fn commit(self) -> Result<Bytes> {
        self.file.map_or(Ok(()), |(file, _)| file.commit()).map(|()| self.kept.into())
    }
}
