//! One temporary file for the pieces of all the outputs, where those are not yet in their final format.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;

use crate::error::{InFile, Result};

pub(in crate::record) struct Spool(Mutex<Contents>);

struct Contents {
    file: File,
    len: u64,
    /// The pieces of each output, by its serial number.
    extents: Vec<Vec<Extent>>,
}

#[derive(Clone, Copy)]
pub(in crate::record) struct Extent {
    /// Where the piece is in its output, and where in the file.
    offset: u64,
    position: u64,
    len: usize,
}

impl Spool {
    pub fn new(folder: &Path) -> Result<Self> {
        Ok(Self(Mutex::new(Contents {
            file: tempfile::tempfile_in(folder).in_file(folder)?,
            len: 0,
            extents: Vec::new(),
        })))
    }

    /// All pieces are written before the first is read.
    pub(super) fn write(&self, serial: usize, offset: u64, bytes: &[u8]) -> Result<()> {
        let Contents { file, len, extents } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.write_all(bytes)?;
        extents.resize_with(extents.len().max(serial + 1), Vec::new);
        extents[serial].push(Extent { offset, position: *len, len: bytes.len() });
        *len += bytes.len() as u64;
        Ok(())
    }

    /// Takes the list of an output's pieces, in order.
    pub fn extents(&self, serial: usize) -> Vec<Extent> {
        let mut extents = std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner).extents[serial]);
        extents.sort_by_key(|extent| extent.offset);
        extents
    }

    pub fn read(&self, extent: Extent) -> Result<Bytes> {
        let (file, mut bytes) = (&mut self.0.lock().unwrap_or_else(PoisonError::into_inner).file, vec![0; extent.len]);
        file.seek(SeekFrom::Start(extent.position))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
