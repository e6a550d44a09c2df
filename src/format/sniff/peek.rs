//! Reads the start of a source without using it up.

use std::io::{self, Cursor, Read};

use super::{Head, SNIFFED_LEN};
use crate::content::{Source, SourceKind};
use crate::error::Result;

impl Head {
    /// Reads as much as the sniffer needs, and gives the source back with nothing taken from it.
    pub fn peek(source: Source) -> Result<(Self, Source)> {
        let limit = SNIFFED_LEN as u64;
        let (reader, label) = match &source.0 {
            SourceKind::Content(content) => return Ok((Self::read(content.reader(), source.label(), limit)?, source)),
            // It stays a file, which a second pass can read again without a copy.
            SourceKind::File(file, label) if file.len() > 0 => {
                return Ok((Self::read(file.clone(), label, limit)?, source));
            }
            _ => source.into_reader(),
        };
        let mut tee = Tee { reader, copy: Vec::new() };
        let head = Self::read(&mut tee, &label, limit)?;
        Ok((head, Source(SourceKind::Reader(Box::new(Cursor::new(tee.copy).chain(tee.reader)), label))))
    }
}

/// A reader that keeps a copy of what has been read from it.
struct Tee<R> {
    reader: R,
    copy: Vec<u8>,
}

impl<R: Read> Read for Tee<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(output)?;
        self.copy.extend_from_slice(&output[..len]);
        Ok(len)
    }
}
