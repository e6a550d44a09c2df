//! Merging one set, and what comes of a merge.

use std::ffi::c_int;

use fragmenta::internal::check_all_mapped;
use fragmenta::settings::MergeSettings;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMemoryView, PyRange};

use crate::buffer::{self, Owner};
use crate::call::{Options, configure, without_gil};
use crate::error::OrRaise;
use crate::fragment::{Fragment, to_map, unwrap_all, wrap_all};
use crate::fragments::Fragments;
use crate::io::write_to;
use crate::plan::to_ranges;
use crate::source::Attributes;

#[pyfunction]
#[pyo3(signature = (fragments: "Iterable[Fragment]", options))]
pub(crate) fn merge(fragments: &Bound<'_, PyAny>, options: Options) -> PyResult<Merged> {
    let (py, options) = (fragments.py(), configure(MergeSettings::default(), &options)?.build().or_raise()?);
    if let Ok(split) = fragments.cast::<Fragments>() {
        let split = &split.get().0;
        return without_gil(py, || options.merge(split)).map(Merged);
    }
    let fragments = unwrap_all(fragments)?;
    without_gil(py, || options.merge(fragments)).map(Merged)
}

#[pyfunction]
#[pyo3(signature = (fragments: "Iterable[Fragment]", options))]
pub(crate) fn join(fragments: &Bound<'_, PyAny>, options: Options) -> PyResult<Merged> {
    let options = configure(MergeSettings::default(), &options)?.build().or_raise()?;
    let (py, fragments) = (fragments.py(), unwrap_all(fragments)?);
    without_gil(py, || options.join(fragments)).map(Merged)
}

/// Merged content, as slices of its fragments. `write` copies nothing in memory, and `bytes(merged)` copies once.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct Merged(pub fragmenta::Merged);

impl Merged {
    /// Follows a copy.
    fn check(&self) -> PyResult<()> {
        check_all_mapped(self.0.slices().iter().map(|slice| &**slice)).or_raise()
    }
}

#[pymethods]
impl Merged {
    /// Writes to a binary file object, or to a path. That file appears whole or not at all, in place of any other.
    #[pyo3(signature = (target: "Target"))]
    fn write(&self, target: &Bound<'_, PyAny>) -> PyResult<()> {
        write_to(target, self.0.inputs(), |out| self.0.write_to(out))
    }

    /// The content in order, without a copy.
    #[getter]
    fn slices<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyMemoryView>>> {
        self.0.slices().iter().map(|slice| buffer::view(py, slice.clone())).collect()
    }

    /// The attributes that were kept, with `merge.count`.
    #[getter]
    fn attributes(&self) -> Attributes {
        to_map(&self.0.attributes())
    }

    /// The identifier of its first fragment.
    #[getter]
    fn identifier(&self) -> &str {
        self.0.identifier()
    }

    /// The number of fragments in it.
    #[getter]
    fn count(&self) -> usize {
        self.0.count()
    }

    /// The fragments as they were given, in order.
    #[getter]
    fn fragments(&self) -> Vec<Fragment> {
        wrap_all(self.0.fragments())
    }

    /// Fragments that a late count put out of range. They are not in the content.
    #[getter]
    fn strays(&self) -> Vec<Fragment> {
        wrap_all(self.0.strays().iter().cloned())
    }

    pub(crate) fn __bytes__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let copy = buffer::concatenate(py, &self.0.slices().iter().map(|slice| &**slice).collect::<Vec<_>>())?;
        self.check().map(|()| copy)
    }

    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut pyo3::ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let bytes = this.get().0.to_bytes();
        this.get().check()?;
        // SAFETY: the view is the one that Python passed.
        unsafe { Owner::export(this.py(), bytes, view, flags) }
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// True even if it is empty, so that `if merged := merger.push(fragment):` drops none.
    fn __bool__(&self) -> bool {
        true
    }

    fn __repr__(&self) -> String {
        format!("<Merged: {} fragments, {} bytes>", self.0.count(), self.0.len())
    }
}

/// What had arrived of a set that was closed before it was complete.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct Partial(pub fragmenta::Partial);

#[pymethods]
impl Partial {
    /// The set's identifier.
    #[getter]
    fn identifier(&self) -> &str {
        &self.0.identifier
    }

    /// The size of the whole set, if a fragment told it.
    #[getter]
    fn count(&self) -> Option<u64> {
        self.0.count
    }

    /// What arrived, in order.
    #[getter]
    fn fragments(&self) -> Vec<Fragment> {
        wrap_all(self.0.fragments.iter().cloned())
    }

    /// Fragments that a late count put out of range.
    #[getter]
    fn strays(&self) -> Vec<Fragment> {
        wrap_all(self.0.strays.iter().cloned())
    }

    /// The indexes that did not arrive. Without a count, the last range stops at `2**64 - 1`.
    #[getter]
    fn missing<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyRange>>> {
        to_ranges(py, &self.0.missing)
    }

    /// Why the set was closed: `TIMEOUT`, `BIN_MANAGER_FULL` (by `evict`) or `DRAINED`.
    #[getter]
    fn reason(&self) -> &'static str {
        self.0.reason.name()
    }

    /// The attributes that a merge of what arrived would have, with `eviction.reason`.
    #[getter]
    fn attributes(&self) -> Attributes {
        to_map(&self.0.attributes())
    }

    /// Joins what arrived, under the defragmenter's framing. Nothing in the bytes marks the holes.
    fn join(&self, py: Python<'_>) -> PyResult<Merged> {
        without_gil(py, || self.0.join()).map(Merged)
    }

    fn __repr__(&self) -> String {
        format!("<Partial {:?}: {} fragments, {}>", self.0.identifier, self.0.fragments.len(), self.reason())
    }
}

/// A document that lacks some of its derived content.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct PartialDocument(pub fragmenta::PartialDocument);

#[pymethods]
impl PartialDocument {
    /// The document, with what had arrived.
    #[getter]
    fn document(&self) -> Merged {
        Merged(self.0.document.clone())
    }

    /// The indexes that did not arrive. Without a count, the last range stops at `2**64 - 1`.
    #[getter]
    fn missing<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyRange>>> {
        to_ranges(py, &self.0.missing)
    }

    /// Why the set was closed: `TIMEOUT`, `BIN_MANAGER_FULL` (by `evict`) or `DRAINED`.
    #[getter]
    fn reason(&self) -> &'static str {
        self.0.reason.name()
    }

    fn __repr__(&self) -> String {
        format!("<PartialDocument {:?}: {}>", self.0.document.identifier(), self.reason())
    }
}
