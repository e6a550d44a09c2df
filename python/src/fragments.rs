//! The fragments of a split, as a sequence.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fragmenta::Delimiter;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyMemoryView, PySlice, PyTuple};

use crate::call::without_gil;
use crate::error::OrRaise;
use crate::fragment::{Fragment, unwrap_all, wrap, wrap_all};
use crate::merged::Merged;
use crate::{arrow, buffer};

/// How many objects are made between two looks for Ctrl-C.
const STRETCH: usize = 1 << 16;

/// The fragments of a split, as a sequence. They are columns over one content: a `Fragment` is made when asked for.
#[pyclass(frozen, sequence, module = "fragmenta")]
pub(crate) struct Fragments(pub fragmenta::Fragments);

impl From<fragmenta::Fragments> for Fragments {
    fn from(fragments: fragmenta::Fragments) -> Self {
        Self(fragments)
    }
}

#[pymethods]
impl Fragments {
    #[new]
    #[pyo3(signature = (fragments: "Iterable[Fragment]"))]
    fn new(fragments: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(fragmenta::Fragments::from_iter(unwrap_all(fragments)?).into())
    }

    /// Each body's offset in the source, as 64-bit integers. `numpy.asarray` does not copy them.
    #[getter]
    fn offsets(this: Bound<'_, Self>) -> PyResult<Bound<'_, PyMemoryView>> {
        buffer::numbers(this.py(), this.unbind(), |this| this.get().0.offsets())
    }

    /// Each body's length, as 64-bit integers. `numpy.asarray` does not copy them.
    #[getter]
    fn lengths(this: Bound<'_, Self>) -> PyResult<Bound<'_, PyMemoryView>> {
        buffer::numbers(this.py(), this.unbind(), |this| this.get().0.lengths())
    }

    /// A copy of each whole fragment.
    #[pyo3(signature = () -> "list[bytes]")]
    fn to_list<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        // A list that is made at its full length has each page read and then written, which is two faults for one.
        let list = PyList::empty(py);
        self.0.slices().enumerate().try_for_each(|(position, slices)| {
            list.append(buffer::concatenate(py, &slices)?)?;
            if position % STRETCH == STRETCH - 1 { py.check_signals() } else { Ok(()) }
        })?;
        fragmenta::internal::check_all_mapped(self.0.bodies()).map(|()| list).or_raise()
    }

    /// The whole fragments as an Arrow array of `large_binary`. They are copied unless they lie end to end.
    #[pyo3(signature = (requested_schema: "object" = None) -> "tuple[object, object]")]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        arrow::export(py, self.0.clone(), requested_schema)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let (py, len) = (key.py(), self.0.len().try_into()?);
        let at = |position: isize| self.0.get(position.try_into().ok()?);
        let Ok(slice) = key.cast::<PySlice>() else {
            let position: isize = key.extract()?;
            let fragment = at(if position < 0 { position + len } else { position });
            let fragment = fragment.ok_or_else(|| PyIndexError::new_err("fragment index out of range"))?;
            return Ok(Bound::new(py, Fragment(fragment))?.into_any());
        };
        let chosen = slice.indices(len)?;
        let fragments = match chosen.step {
            1 => self.0.slice(chosen.start as usize..chosen.start as usize + chosen.slicelength),
            step => (0..chosen.slicelength as isize).filter_map(|nth| at(chosen.start + nth * step)).collect(),
        };
        Ok(Bound::new(py, Self::from(fragments))?.into_any())
    }

    fn __iter__(&self) -> FragmentsIterator {
        FragmentsIterator { fragments: self.0.clone(), position: 0.into() }
    }

    #[pyo3(signature = () -> "tuple[Any, tuple[Any, ...]]")]
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let class = py.get_type::<Self>();
        // A whole split with no fragments is one gap, which no fragment carries.
        if let Some(Ok(gap)) = self.0.is_empty().then(|| fragmenta::merge(&self.0)) {
            return Ok((class.getattr("_of_gap")?, (Merged(gap).__bytes__(py)?,).into_pyobject(py)?));
        }
        Ok((class.into_any(), (wrap_all(&self.0),).into_pyobject(py)?))
    }

    #[staticmethod]
    fn _of_gap(py: Python<'_>, gap: &[u8]) -> PyResult<Self> {
        let splitter = Delimiter::new(if gap.is_empty() { b"-" } else { gap }).skip_empty(true).threads(1);
        without_gil(py, || splitter.split(&gap.to_vec().into())).map(Self::from)
    }

    fn __repr__(&self) -> String {
        format!("<Fragments: {}>", self.0.len())
    }
}

/// Iterates over `Fragments`.
#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct FragmentsIterator {
    fragments: fragmenta::Fragments,
    /// The GIL orders its uses, so it needs no atomic addition, nor the borrow flag of a class that is not frozen.
    position: AtomicUsize,
}

#[pymethods]
impl FragmentsIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, Fragment>>> {
        let position = self.position.load(Relaxed);
        let next = self.fragments.get(position).inspect(|_| self.position.store(position + 1, Relaxed));
        next.map(|fragment| wrap(py, fragment)).transpose()
    }

    fn __length_hint__(&self) -> usize {
        self.fragments.len() - self.position.load(Relaxed)
    }
}
