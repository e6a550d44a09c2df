//! `map` and the `Restorer`.

use std::sync::{Mutex, PoisonError};

use fragmenta::internal::{Changes, RestorerTarget};
use fragmenta::{Change, Error, ErrorKind, OutputOptions};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::buffer;
use crate::call::without_gil;
use crate::fragment::{Fragment, wrap};
use crate::io::file_writer;
use crate::source::as_path;
use crate::stream::{Feeder, Stream};

/// Calls `function` on each of `fragments`, and adds what it returns to `changes`.
pub(crate) fn call_on_each(
    function: &Bound<'_, PyAny>,
    fragments: &fragmenta::Fragments,
    changes: &mut Changes,
) -> PyResult<()> {
    let py = function.py();
    for fragment in fragments {
        let index = fragment.index();
        let changed = function.call1((wrap(py, fragment)?,)).and_then(|result| add_result(&result, changes));
        changed.inspect_err(|error| _ = error.add_note(py, format!("in map, at fragment {index}")))?;
    }
    py.check_signals()
}

/// Bytes are copied, so that the threads which check and write them never need the GIL.
#[inline]
fn add_result(result: &Bound<'_, PyAny>, changes: &mut Changes) -> PyResult<()> {
    if let Ok(bytes) = result.cast_exact::<PyBytes>() {
        changes.push_copy(bytes.as_bytes());
    } else if let Ok(fragment) = result.cast::<Fragment>() {
        changes.push(Change::Fragment(fragment.get().0.clone()));
    } else if let Ok(text) = result.cast::<PyString>() {
        changes.push_copy(text.to_str()?.as_bytes());
    } else if buffer::is_buffer(result) {
        changes.push_copy(&buffer::borrow(result)?);
    } else {
        let problem = format!("the function must return bytes, text or a fragment, not {}", result.get_type().name()?);
        return Err(PyTypeError::new_err(
            problem + "; return the fragment to keep it, or fragment.skip() to remove it",
        ));
    }
    Ok(())
}

/// Restores one set of fragments that come in any order, with their edits and skips. It writes each as soon as all those
/// before it have come, and holds only the ones that came early. Threads may share it.
///
/// The target is a binary file object, or the path of a file that appears whole at `finish` and may be the source.
/// A `with` block finishes it, or after an exception leaves no file.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct Restorer(Mutex<Option<fragmenta::Restorer<RestorerTarget>>>);

impl Restorer {
    /// A writer may need the GIL, so the lock is waited for only without it.
    fn with_inner<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Option<fragmenta::Restorer<RestorerTarget>>) -> fragmenta::Result<T> + Send,
    ) -> PyResult<T> {
        without_gil(py, || work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

fn is_finished() -> Error {
    Error::new(ErrorKind::Merge, "this restorer is finished")
}

#[pymethods]
impl Restorer {
    #[new]
    #[pyo3(signature = (target: "Target"))]
    fn new(target: &Bound<'_, PyAny>) -> PyResult<Self> {
        let target = match as_path(target)? {
            Some(path) => RestorerTarget::Path(path, OutputOptions::new().replace(true)),
            None => RestorerTarget::Writer(Box::new(file_writer(target)?)),
        };
        Ok(Self(Some(fragmenta::Restorer::new(target)).into()))
    }

    /// Takes a fragment. One that is of another set, has come before or has an invalid edit raises, and changes nothing.
    fn push(&self, py: Python<'_>, fragment: &Fragment) -> PyResult<()> {
        self.with_inner(py, |inner| inner.as_mut().ok_or_else(is_finished)?.push_to_target(fragment.0.clone()))
    }

    /// The number of fragments that wait for an earlier one.
    #[getter]
    fn waiting(&self, py: Python<'_>) -> PyResult<usize> {
        self.with_inner(py, |inner| Ok(inner.as_ref().map_or(0, fragmenta::Restorer::waiting)))
    }

    /// Writes the end of the content, or raises if a fragment is missing. Give the restorable `stream` that the fragments
    /// came from, so that a source with no items comes back whole.
    #[pyo3(signature = (stream: "Stream | Feeder | None" = None))]
    fn finish(&self, py: Python<'_>, stream: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let without_items = match stream {
            None => None,
            Some(stream) => match stream.cast::<Feeder>() {
                Ok(feeder) => feeder.try_borrow_mut()?.without_items(),
                Err(_) => stream.cast::<Stream>()?.try_borrow_mut()?.without_items(),
            },
        };
        self.with_inner(py, |inner| inner.take().ok_or_else(is_finished)?.commit(without_items))
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (kind: "object", _value: "object", _traceback: "object", /))]
    fn __exit__(
        &self,
        kind: &Bound<'_, PyAny>,
        _value: &Bound<'_, PyAny>,
        _traceback: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let has_failed = !kind.is_none();
        self.with_inner(kind.py(), |inner| {
            inner.take().filter(|_| !has_failed).map_or(Ok(()), |open| open.commit(None))
        })
    }
}
