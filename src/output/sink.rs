//! Where merged bytes go: a list of slices, or a writer.

use std::io::{self, IoSlice, Write};

use bytes::{Bytes, BytesMut};

use crate::error::Result;
use crate::interrupt;

/// Takes content in order.
pub(crate) trait Sink {
    fn put(&mut self, bytes: Bytes) -> Result<()>;

    /// [`put`](Self::put), for sinks that may not need a handle of their own.
    fn put_shared(&mut self, bytes: &Bytes) -> Result<()> {
        self.put(bytes.clone())
    }
}

impl Sink for Vec<Bytes> {
    #[inline]
    fn put(&mut self, bytes: Bytes) -> Result<()> {
        if !bytes.is_empty() {
            self.push(bytes);
        }
        Ok(())
    }
}

/// Copying a slice below this size costs less than the kernel's work on one more vector.
const SMALLEST_VECTOR: usize = 1 << 10;
/// Bytes are written once this many wait, which keeps the vectors of a call below `IOV_MAX`.
const BATCH: usize = 256 << 10;
/// The most bytes between two checks for an interrupt.
const LONGEST_VECTOR: usize = 16 << 20;

/// Writes slices with few system calls: small ones are copied together, and large ones are written from where they lie.
pub(crate) struct Gather<W> {
    writer: W,
    vectors: Vec<Bytes>,
    /// What follows `vectors`.
    copied: BytesMut,
    waiting: usize,
}

impl<W: Write> Gather<W> {
    pub fn new(writer: W) -> Self {
        Self { writer, vectors: Vec::new(), copied: BytesMut::new(), waiting: 0 }
    }

    /// Writes what still waits, and flushes. Dropping does neither.
    pub fn finish(mut self) -> Result<W> {
        self.write_waiting()?;
        self.writer.flush()?;
        Ok(self.writer)
    }

    /// Writes the slices that it holds and has not copied.
    pub fn release(&mut self) -> Result<()> {
        if self.vectors.is_empty() { Ok(()) } else { self.write_waiting() }
    }

    fn close_copied(&mut self) {
        if !self.copied.is_empty() {
            self.vectors.push(self.copied.split().freeze());
        }
    }

    #[inline]
    fn added(&mut self, len: usize) -> Result<()> {
        self.waiting += len;
        if self.waiting >= BATCH { self.write_waiting() } else { Ok(()) }
    }

    /// Writes all that it has been given, and does not flush.
    pub fn write_waiting(&mut self) -> Result<()> {
        self.close_copied();
        let mut vectors: Vec<_> = self.vectors.iter().map(|bytes| IoSlice::new(bytes)).collect();
        let mut rest = &mut vectors[..];
        while !rest.is_empty() {
            interrupt::check()?;
            match self.writer.write_vectored(rest) {
                Ok(0) => return Err(io::Error::from(io::ErrorKind::WriteZero).into()),
                Ok(written) => IoSlice::advance_slices(&mut rest, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.vectors.clear();
        self.waiting = 0;
        Ok(())
    }
}

impl<W: Write> Sink for Gather<W> {
    #[inline]
    fn put(&mut self, bytes: Bytes) -> Result<()> {
        self.put_shared(&bytes)
    }

    #[inline]
    fn put_shared(&mut self, bytes: &Bytes) -> Result<()> {
        if bytes.len() < SMALLEST_VECTOR {
            self.copied.extend_from_slice(bytes);
            return self.added(bytes.len());
        }
        self.close_copied();
        bytes.chunks(LONGEST_VECTOR).try_for_each(|chunk| {
            self.vectors.push(bytes.slice_ref(chunk));
            self.added(chunk.len())
        })
    }
}
