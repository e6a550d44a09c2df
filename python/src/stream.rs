//! Streams and feeders.

use std::sync::{Mutex, PoisonError};

use fragmenta::{FragmentsIter, Result};
use pyo3::prelude::*;

use crate::buffer;
use crate::call::without_gil;
use crate::error::{OrRaise, raise};
use crate::fragment::{Fragment, wrap};
use crate::fragments::Fragments;
use crate::io::{READ_SIZE, Reader};

pub(crate) enum Producer {
    Stream(fragmenta::Stream),
    /// Of content that is too short to release the GIL for.
    Small(fragmenta::Stream),
    /// A file object is read here and not by the library, which would read ahead on a thread of its own. The file is
    /// gone once it has ended.
    File(fragmenta::Feeder, Option<Reader>),
    Folder(Box<fragmenta::folder::FolderIter>),
    Taken,
}

/// The mutex only makes the class `Sync`: Python's own borrow of the object keeps other threads out.
fn inner<T>(mutex: &mut Mutex<T>) -> &mut T {
    mutex.get_mut().unwrap_or_else(PoisonError::into_inner)
}

/// Yields each fragment once it is complete. Bad input raises after the fragments that come before it, and ends the
/// stream. As with a generator, one thread at a time may use it.
#[pyclass(module = "fragmenta")]
pub(crate) struct Stream {
    producer: Mutex<Producer>,
    ready: Option<FragmentsIter>,
}

impl Stream {
    pub(crate) fn new(producer: Producer) -> Self {
        Self { producer: producer.into(), ready: None }
    }

    /// Takes a splitter's stream that has not begun, so that its gaps can be kept.
    pub(crate) fn take_whole(&mut self) -> Option<fragmenta::Stream> {
        let producer = inner(&mut self.producer);
        match std::mem::replace(producer, Producer::Taken) {
            Producer::Stream(stream) | Producer::Small(stream) if fragmenta::Stream::position(&stream) == 0 => {
                Some(stream)
            }
            other => {
                *producer = other;
                None
            }
        }
    }

    pub(crate) fn without_items(&mut self) -> Option<fragmenta::Fragments> {
        match inner(&mut self.producer) {
            Producer::Stream(stream) | Producer::Small(stream) => stream.without_items(),
            Producer::File(feeder, _) => feeder.without_items(),
            Producer::Folder(_) | Producer::Taken => None,
        }
    }

    fn pull(&mut self, py: Python<'_>) -> PyResult<Option<fragmenta::Fragments>> {
        let (feeder, file) = match inner(&mut self.producer) {
            Producer::Stream(stream) => return without_gil(py, || stream.next_many().transpose()),
            Producer::Small(stream) => return stream.next_many().transpose().or_raise(),
            Producer::Folder(folder) => {
                return without_gil(py, || Ok(folder.next().transpose()?.map(|one| [one].into_iter().collect())));
            }
            Producer::File(feeder, file) => (feeder, file),
            Producer::Taken => return Ok(None),
        };
        let mut piece = None::<fragmenta::Bytes>;
        loop {
            let found = without_gil(py, || {
                match piece.take() {
                    Some(end) if end.is_empty() => feeder.finish(),
                    Some(bytes) => feeder.feed(&bytes),
                    None => feeder,
                }
                .next_many()
                .transpose()
            });
            if let Some(found) = found.inspect_err(|_| *file = None)? {
                return Ok(Some(found));
            }
            let Some(reader) = file else { return Ok(None) };
            let bytes = reader.next(py, READ_SIZE)?;
            file.take_if(|_| bytes.is_empty());
            piece = Some(bytes);
        }
    }
}

#[pymethods]
impl Stream {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, Fragment>>> {
        if let Some(fragment) = self.ready.as_mut().and_then(Iterator::next) {
            return wrap(py, fragment).map(Some);
        }
        self.ready = None;
        self.ready = self.pull(py)?.map(IntoIterator::into_iter);
        self.ready.as_mut().and_then(Iterator::next).map(|fragment| wrap(py, fragment)).transpose()
    }

    /// Many fragments at once, which costs less than one at a time, or `None` at the end.
    fn next_many(&mut self, py: Python<'_>) -> PyResult<Option<Fragments>> {
        let rest = self.ready.take().map(|ready| ready.rest()).filter(|rest| !rest.is_empty());
        Ok(if rest.is_some() { rest } else { self.pull(py)? }.map(Fragments::from))
    }

    /// What a person should be told about the content so far, such as a title above a CSV header.
    #[getter]
    fn notes(&mut self) -> Vec<String> {
        match inner(&mut self.producer) {
            Producer::Stream(stream) | Producer::Small(stream) => crate::error::notes(&stream.notes()),
            Producer::File(feeder, _) => crate::error::notes(&feeder.notes()),
            Producer::Folder(_) | Producer::Taken => Vec::new(),
        }
    }

    /// The number of bytes that have been scanned, after decoding. A folder is not scanned.
    #[getter]
    fn position(&mut self) -> u64 {
        match inner(&mut self.producer) {
            Producer::Stream(stream) | Producer::Small(stream) => fragmenta::Stream::position(stream),
            Producer::File(feeder, _) => fragmenta::Feeder::position(feeder),
            Producer::Folder(_) | Producer::Taken => 0,
        }
    }
}

/// Splits bytes that come in pieces, and does no I/O: for sockets and async code.
///
/// An error's `fragments` are those that the failing call had completed.
#[pyclass(module = "fragmenta")]
pub(crate) struct Feeder(pub Mutex<fragmenta::Feeder>);

impl Feeder {
    fn step(&mut self, py: Python<'_>, step: impl FnOnce(&mut fragmenta::Feeder) + Send) -> PyResult<Vec<Fragment>> {
        let (feeder, mut done) = (inner(&mut self.0), Vec::new());
        let outcome: Result<()> = without_gil(py, || {
            step(feeder);
            Ok(feeder.try_for_each(|fragment| fragment.map(|fragment| done.push(Fragment(fragment)))))
        })?;
        let Err(error) = outcome else { return Ok(done) };
        let raised = raise(&error);
        raised.value(py).setattr("fragments", done)?;
        Err(raised)
    }
}

#[pymethods]
impl Feeder {
    /// Copies the next bytes in, and gives the fragments that they complete.
    #[pyo3(signature = (piece: "Buffer"))]
    fn feed(&mut self, piece: &Bound<'_, PyAny>) -> PyResult<Vec<Fragment>> {
        let bytes = buffer::borrow(piece)?;
        self.step(piece.py(), |feeder| _ = feeder.feed(&bytes))
    }

    /// Says that there are no more bytes, and gives the last fragments. Input that is cut off raises here.
    fn finish(&mut self, py: Python<'_>) -> PyResult<Vec<Fragment>> {
        self.step(py, |feeder| _ = feeder.finish())
    }

    /// What a person should be told about the content so far, such as a title above a CSV header.
    #[getter]
    fn notes(&mut self) -> Vec<String> {
        crate::error::notes(&inner(&mut self.0).notes())
    }

    /// The number of bytes that have been scanned, after decoding.
    #[getter]
    fn position(&mut self) -> u64 {
        fragmenta::Feeder::position(inner(&mut self.0))
    }
}

impl Feeder {
    pub(crate) fn without_items(&mut self) -> Option<fragmenta::Fragments> {
        inner(&mut self.0).without_items()
    }
}
