//! Python's file objects and iterables, as the library reads and writes them.

use std::io::{self, BufWriter, Read, Write};

use fragmenta::internal::{ForkGuard, Inputs};
use fragmenta::{Bytes, OutputOptions};
use pyo3::exceptions::{PyBlockingIOError, PyOSError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyIterator, PyString};

use crate::buffer;
use crate::call::without_gil;
use crate::error::{OrRaise, carry};
use crate::fragment::Fragment;
use crate::source::as_path;

/// The most bytes that are asked of a file object, or given to one, at a time.
pub(crate) const READ_SIZE: usize = 1 << 20;

/// Calls Python from inside the library, on any thread.
pub(crate) fn call_back<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> io::Result<T> {
    Python::try_attach(work)
        .map_or_else(|| Err(io::Error::other("Python is shutting down")), |done| done.map_err(carry))
}

enum Pieces {
    /// The method `read` of a binary file object.
    File(Py<PyAny>),
    Iterator(Py<PyIterator>),
}

/// A binary file object, or an iterable of bytes.
pub(crate) struct Reader {
    pieces: Pieces,
    /// What a read gave beyond the room for it.
    left: Bytes,
    process: ForkGuard,
}

impl Reader {
    pub fn new(file: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        // `read1` gives what has come, where `read` would wait for more. `BufferedIOBase` has one that only raises.
        let stub = file.py().import("io")?.getattr("BufferedIOBase")?.getattr("read1")?;
        let has_read1 = file.get_type().getattr_opt("read1")?.is_some_and(|read1| !read1.is(&stub));
        let read = file.getattr_opt(if has_read1 { "read1" } else { "read" })?;
        let pieces = match read {
            Some(read) => Pieces::File(read.unbind()),
            None if file.hasattr("__iter__")? => Pieces::Iterator(file.try_iter()?.unbind()),
            None => return Ok(None),
        };
        Ok(Some(Self { pieces, left: Bytes::new(), process: ForkGuard::default() }))
    }

    /// Empty at the end.
    pub fn next(&mut self, py: Python<'_>, most: usize) -> PyResult<Bytes> {
        py.check_signals()?;
        self.process.check().or_raise()?;
        let read = match &self.pieces {
            Pieces::File(read) => read,
            Pieces::Iterator(pieces) => return next_piece(pieces.bind(py).clone()),
        };
        match read.bind(py).call1((most,))? {
            text if text.is_instance_of::<PyString>() => {
                Err(PyTypeError::new_err("open the file in binary mode, 'rb'"))
            }
            nothing if nothing.is_none() => Err(PyBlockingIOError::new_err("the file does not block: use a feeder")),
            bytes => buffer::keep(&bytes),
        }
    }
}

/// An iterator may give an empty piece before its end, which a file never does.
fn next_piece(pieces: Bound<'_, PyIterator>) -> PyResult<Bytes> {
    for piece in pieces {
        let piece = piece?;
        // Fragments end to end would fuse, as 1 and 2 do into 12.
        if !buffer::is_buffer(&piece) || piece.is_instance_of::<Fragment>() {
            let found = piece.get_type().name()?;
            return Err(PyTypeError::new_err(format!("an iterable source must give bytes, not {found}")));
        }
        let bytes = buffer::keep(&piece)?;
        if !bytes.is_empty() {
            return Ok(bytes);
        }
    }
    Ok(Bytes::new())
}

impl Read for Reader {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.left.is_empty() && !output.is_empty() {
            self.left = call_back(|py| self.next(py, READ_SIZE))?;
        }
        (&*self.left.split_to(output.len().min(self.left.len()))).read(output)
    }
}

/// The method `write` of a binary file object, and whether the file is raw, so that `None` means nothing was written.
struct Writer(Py<PyAny>, bool);

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(READ_SIZE)];
        call_back(|py| match self.0.bind(py).call1((PyBytes::new(py, piece),))?.extract::<Option<usize>>()? {
            None if self.1 => Err(PyBlockingIOError::new_err("the file does not block, and is full")),
            Some(written) if written > piece.len() => Err(PyOSError::new_err("write() claims more than it was given")),
            written => Ok(written.unwrap_or(piece.len())),
        })
    }

    /// One call of Python costs more than joining the slices does.
    fn write_vectored(&mut self, slices: &[io::IoSlice<'_>]) -> io::Result<usize> {
        let mut joined = Vec::new();
        for slice in slices {
            joined.extend_from_slice(&slice[..slice.len().min(READ_SIZE - joined.len())]);
        }
        self.write(&joined)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Lets `fill` write to a file object, or to a path. That file appears whole or not at all, in place of any other.
/// It is no more readable than `inputs`, and is never one of them.
pub(crate) fn write_to<T: Send>(
    target: &Bound<'_, PyAny>,
    inputs: Inputs,
    fill: impl FnOnce(&mut (dyn Write + Send)) -> fragmenta::Result<T> + Send,
) -> PyResult<T> {
    let py = target.py();
    if let Some(path) = as_path(target)? {
        return without_gil(py, || {
            OutputOptions::new().replace(true).create_from(path, &inputs)?.compressed_as_named().fill(|file| fill(file))
        });
    }
    let mut out = BufWriter::with_capacity(READ_SIZE / 4, file_writer(target)?);
    without_gil(py, move || fill(&mut out).and_then(|done| Ok(out.flush().map(|()| done)?)))
}

/// A binary file object as a writer, with no buffer.
pub(crate) fn file_writer(target: &Bound<'_, PyAny>) -> PyResult<impl Write + Send + use<>> {
    let write = target.getattr_opt("write")?;
    let write = write.ok_or_else(|| PyTypeError::new_err("the target must be a path or a binary file object"))?;
    let is_raw = target.is_instance(&target.py().import("io")?.getattr("RawIOBase")?)?;
    Ok(Writer(write.unbind(), is_raw))
}

/// An iterable's items, each converted when the library asks for it.
pub(crate) fn pull<T>(
    iterable: &Bound<'_, PyAny>,
    convert: fn(&Bound<'_, PyAny>) -> PyResult<T>,
) -> PyResult<impl Iterator<Item = fragmenta::Result<T>> + Send + use<T>> {
    let iterator: Py<PyIterator> = iterable.try_iter()?.unbind();
    Ok(std::iter::from_fn(move || {
        let next = call_back(|py| iterator.bind(py).clone().next().map(|item| convert(&item?)).transpose());
        next.map_err(fragmenta::Error::from).transpose()
    }))
}
