//! Plans: sources that are read in ranges, and the ranges.

use std::ops::Range;
use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyRange};

use crate::buffer;
use crate::call::without_gil;
use crate::error::OrRaise;
use crate::io::call_back;
use crate::source::{Attributes, Input, Label, labelled};

/// Python's `range`.
pub(crate) fn to_range<'py>(py: Python<'py>, range: &Range<u64>) -> PyResult<Bound<'py, PyRange>> {
    Ok(py.get_type::<PyRange>().call1((range.start, range.end))?.cast_into()?)
}

pub(crate) fn to_ranges<'py>(py: Python<'py>, ranges: &[Range<u64>]) -> PyResult<Vec<Bound<'py, PyRange>>> {
    ranges.iter().map(|range| to_range(py, range)).collect()
}

/// What is planned, and then read range by range: a file, a buffer or, with `from_reader`, any store.
///
/// The fragments inherit `attributes`, and get `identifier` or else a random UUID.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct RangeSource(pub fragmenta::RangeSource);

impl RangeSource {
    pub(crate) fn of(source: &Bound<'_, PyAny>) -> PyResult<fragmenta::RangeSource> {
        if let Ok(ranges) = source.cast::<Self>() {
            return Ok(ranges.get().0.clone());
        }
        match Input::new(source)? {
            Input::Content(content) => Ok(content.into()),
            Input::Path(path) => without_gil(source.py(), || fragmenta::RangeSource::open(path)),
            _ => Err(PyTypeError::new_err("a file object cannot be read in ranges: use RangeSource.from_reader")),
        }
    }
}

#[pymethods]
impl RangeSource {
    #[new]
    #[pyo3(signature = (source: "StrPath | Buffer", *, attributes = None, identifier = None))]
    fn new(source: &Bound<'_, PyAny>, attributes: Option<Attributes>, identifier: Option<String>) -> PyResult<Self> {
        Ok(Self(labelled!(Self::of(source)?, Label { attributes, identifier, name: None })))
    }

    /// A source of `size` bytes, of which `read(start, end)` gives any range, on any thread. `version` is text that
    /// changes whenever the bytes do, such as an ETag. `name` is the file name that errors mention.
    #[staticmethod]
    #[pyo3(signature = (
        read: "Callable[[int, int], Buffer]", size, version, *, attributes = None, identifier = None, name = None
    ))]
    fn from_reader(
        read: Py<PyAny>,
        size: u64,
        version: String,
        attributes: Option<Attributes>,
        identifier: Option<String>,
        name: Option<PathBuf>,
    ) -> Self {
        let read =
            move |range: Range<u64>| call_back(|py| buffer::keep(&read.bind(py).call1((range.start, range.end))?));
        Self(labelled!(fragmenta::RangeSource::new(size, version, read), Label { attributes, identifier, name }))
    }
}

/// A stretch of a source, with what a worker needs to split it alone. The ranges of a plan tile their source.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct SourceRange(pub fragmenta::SourceRange);

#[pymethods]
impl SourceRange {
    /// The offset of its first byte.
    #[getter]
    fn start(&self) -> u64 {
        self.0.bytes().start
    }

    /// The offset past its last byte.
    #[getter]
    fn end(&self) -> u64 {
        self.0.bytes().end
    }

    /// The identifier of the fragments.
    #[getter]
    fn identifier(&self) -> &str {
        self.0.identifier()
    }

    /// Whether this is its plan's only range, as for a small or a compressed source. A large one is better streamed.
    #[getter]
    fn is_whole(&self) -> bool {
        self.0.is_whole()
    }

    /// Whether it was found by seeking, and waits for `number`.
    #[getter]
    fn needs_count(&self) -> bool {
        self.0.needs_count()
    }

    /// The indexes of its fragments. Unknown for a whole source, and before counting.
    #[getter]
    fn indexes<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyRange>>> {
        self.0.indexes().map(|indexes| to_range(py, &indexes)).transpose()
    }

    /// All the ranges of one plan with their indexes, from what `count_range` found in each.
    #[staticmethod]
    fn number(ranges: Vec<Bound<'_, Self>>, counts: Vec<u64>) -> PyResult<Vec<Self>> {
        let mut ranges: Vec<_> = ranges.iter().map(|range| range.get().0.clone()).collect();
        fragmenta::SourceRange::number(&mut ranges, &counts).or_raise()?;
        Ok(ranges.into_iter().map(Self).collect())
    }

    /// The versioned form that travels to a worker.
    fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// The range that `to_json` made this text of.
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        fragmenta::SourceRange::from_json(text).map(Self).or_raise()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        Ok((py.get_type::<Self>().getattr("from_json")?, (self.to_json(),)))
    }

    fn __repr__(&self) -> String {
        format!("<SourceRange: bytes {} to {}>", self.start(), self.end())
    }
}

/// A plan that is being made on many workers, from `Splitter.planning`.
///
/// Give each of its `tasks()` to a worker, which calls `Splitter.run_task`, and `submit` what that returns. Do so until
/// there are no more tasks, and then `finish`.
#[pyclass(module = "fragmenta")]
pub(crate) struct Planning(pub fragmenta::Planning);

#[pymethods]
impl Planning {
    /// The tasks of the next round, which can all run at once. There are none only when the plan is done.
    fn tasks<'py>(&mut self, py: Python<'py>) -> Vec<Bound<'py, PyBytes>> {
        self.0.tasks().iter().map(|task| PyBytes::new(py, task)).collect()
    }

    /// Takes what a worker has made of a task. Summaries may come in any order, and more than once.
    fn submit(&mut self, summary: &[u8]) -> PyResult<()> {
        self.0.submit(summary).or_raise()
    }

    /// Whether the whole source has been checked.
    #[getter]
    fn is_done(&self) -> bool {
        self.0.is_done()
    }

    /// The ranges, none of which needs a count.
    fn finish(&self) -> PyResult<Vec<SourceRange>> {
        Ok(self.0.finish().or_raise()?.into_iter().map(SourceRange).collect())
    }
}
