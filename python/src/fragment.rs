//! One fragment.

use std::ffi::c_int;

use fragmenta::check_mapped;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyMemoryView, PyString};

use crate::buffer::{self, Owner};
use crate::error::OrRaise;
use crate::source::Attributes;

/// One item or a batch of items, with its place in a set. It never changes, and keeps its source alive.
///
/// `bytes(fragment)` copies the whole fragment, wrapper included, and `len(fragment)` is that length.
///
/// To make one by hand, give its bytes and its place. At least one fragment of a set needs the `count`.
#[pyclass(frozen, module = "fragmenta")]
pub(crate) struct Fragment(pub fragmenta::Fragment);

#[pymethods]
impl Fragment {
    #[new]
    #[pyo3(signature = (body: "Buffer", *, identifier, index, count = None, attributes = None))]
    fn new(
        body: &Bound<'_, PyAny>,
        identifier: &str,
        index: u64,
        count: Option<u64>,
        attributes: Option<Attributes>,
    ) -> PyResult<Self> {
        let fragment = fragmenta::Fragment::new(buffer::keep(body)?, identifier, index);
        let fragment = count.into_iter().fold(fragment, fragmenta::Fragment::with_count);
        Ok(Self(attributes.into_iter().fold(fragment, fragmenta::Fragment::with_attributes)))
    }

    /// The fragment that `fragment.identifier`, `fragment.index` and perhaps `fragment.count` describe.
    /// `first_index` is 1 for those of NiFi's splitters that count from 1.
    ///
    /// The attributes are a mapping or pairs, such as a message's headers. A value may be UTF-8 `bytes` or an `int`.
    #[staticmethod]
    #[pyo3(signature = (body: "Buffer", attributes: "Headers", *, first_index = 0))]
    fn from_attributes(body: &Bound<'_, PyAny>, attributes: &Bound<'_, PyAny>, first_index: u64) -> PyResult<Self> {
        let headers = attributes.py().get_type::<PyDict>().call1((attributes,))?.cast_into::<PyDict>()?;
        let attributes = headers.iter().filter(|(_, value)| !value.is_none()).map(|(name, value)| {
            let name = header_text(&name)?;
            let value =
                header_text(&value).inspect_err(|error| _ = error.add_note(body.py(), format!("in {name:?}")))?;
            Ok((name, value))
        });
        let attributes = attributes.collect::<PyResult<_>>()?;
        fragmenta::Fragment::from_attributes(buffer::keep(body)?, attributes, first_index).map(Self).or_raise()
    }

    /// The fragment that `pack` made these bytes of.
    #[staticmethod]
    #[pyo3(signature = (packed: "Buffer"))]
    pub(crate) fn unpack(packed: &Bound<'_, PyAny>) -> PyResult<Self> {
        fragmenta::Fragment::unpack(buffer::keep(packed)?).map(Self).or_raise()
    }

    /// The versioned, checksummed form for a queue. Gaps that hold more than separators are left out, unless the
    /// splitter was `restorable`.
    fn pack<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        buffer::concatenate(py, &[&self.0.pack().or_raise()?])
    }

    /// `pack`, as one or more messages of at most `limit` bytes. A `Defragmenter` takes what each of them unpacks to.
    #[pyo3(signature = (limit: "int | str"))]
    fn pack_within<'py>(&self, limit: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyBytes>>> {
        let size = fragmenta::parse_size(limit.str()?.to_str()?);
        let size = size.map_err(|error| fragmenta::Error::option("limit", error.message())).or_raise()?;
        let messages = self.0.pack_within(size.try_into().unwrap_or(usize::MAX)).or_raise()?;
        messages.iter().map(|message| buffer::concatenate(limit.py(), &[message])).collect()
    }

    /// A copy that shares no memory with the source, so that holding it does not keep a large buffer alive.
    fn detach(&self) -> PyResult<Self> {
        self.0.detach().map(Self).or_raise()
    }

    /// What the fragments of one set have in common.
    #[getter]
    fn identifier(&self) -> &str {
        self.0.identifier()
    }

    /// The place in the set, from 0.
    #[getter]
    fn index(&self) -> u64 {
        self.0.index()
    }

    /// The number of fragments in the set. Of a stream, only the last of a restorable one knows it.
    #[getter]
    fn count(&self) -> Option<u64> {
        self.0.count()
    }

    /// The body's offset in the source, after decoding.
    #[getter]
    fn offset(&self) -> u64 {
        self.0.offset()
    }

    /// The body's length.
    #[getter]
    fn length(&self) -> usize {
        self.0.body().len()
    }

    /// The fragment's one range of the source, without the wrapper and without a copy. If edited, its new bytes.
    #[getter]
    fn body<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyMemoryView>> {
        buffer::view(py, self.0.body_bytes())
    }

    /// A new dict of the inherited attributes and the fragment's own, such as `fragment.index`.
    #[getter]
    fn attributes(&self) -> Attributes {
        to_map(&self.0.attributes())
    }

    /// The kind of split that it comes from, such as `json`.
    #[getter]
    fn format(&self) -> &'static str {
        self.0.format().name()
    }

    /// Whether `skip` made it.
    #[getter]
    fn is_skipped(&self) -> bool {
        self.0.is_skipped()
    }

    /// The whole fragment as text. A JSON string gives its value, without quotes or escapes.
    fn text<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        // Python checks the bytes again, as they may have changed.
        let text = self.0.text().map(|text| PyString::from_bytes(py, text.as_bytes()));
        check_mapped(self.0.body()).and(text).or_raise()?
    }

    /// This fragment with other bytes, given whole: with the wrapper, if it has one.
    #[pyo3(signature = (content: "Buffer"))]
    fn replace<'py>(&self, content: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Self>> {
        wrap_edit(content.py(), self.0.replace(buffer::keep(content)?))
    }

    /// This fragment with another body, in the same wrapper.
    #[pyo3(signature = (body: "Buffer"))]
    fn replace_body<'py>(&self, body: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Self>> {
        wrap_edit(body.py(), self.0.replace_body(buffer::keep(body)?))
    }

    /// This fragment as one that counts as arrived and adds nothing. A restored document stays valid without it.
    fn skip(&self) -> Self {
        Self(self.0.skip())
    }

    /// This fragment with more attributes. Identifier, index and count are not changed this way.
    fn with_attributes(&self, attributes: Attributes) -> Self {
        Self(self.0.clone().with_attributes(attributes))
    }

    /// This fragment, saying how many its set has.
    fn with_count(&self, count: u64) -> Self {
        Self(self.0.clone().with_count(count))
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let copy = buffer::concatenate(py, &self.0.slices())?;
        check_mapped(self.0.body()).map(|()| copy).or_raise()
    }

    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut pyo3::ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let bytes = this.get().0.to_bytes();
        check_mapped(this.get().0.body()).or_raise()?;
        // SAFETY: the view is the one that Python passed.
        unsafe { Owner::export(this.py(), bytes, view, flags) }
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    /// True even if it is empty, so that `if fragment:` drops none.
    fn __bool__(&self) -> bool {
        true
    }

    #[expect(clippy::type_complexity, reason = "pickle asks for this shape")]
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>, u64))> {
        let packed = buffer::concatenate(py, &[&self.0.pack_private().or_raise()?])?;
        Ok((py.get_type::<Self>().getattr("_unpickle")?, (packed, self.0.provenance().readers_code())))
    }

    /// A pickle remembers who may read the source, so that what is written from it is no more readable.
    #[staticmethod]
    fn _unpickle(packed: &Bound<'_, PyBytes>, readers: u64) -> PyResult<Self> {
        let fragment = fragmenta::Fragment::unpack(buffer::share(packed)).or_raise()?;
        Ok(Self(if readers == 0 {
            fragment
        } else {
            fragment.with_provenance(fragmenta::internal::Provenance::of_readers_code(readers))
        }))
    }

    fn __repr__(&self) -> String {
        let start: Vec<u8> = self.0.slices().into_iter().flatten().copied().take(40).collect();
        let count = self.0.count().map(|count| format!(" of {count}")).unwrap_or_default();
        let (index, len, more) = (self.0.index(), self.0.len(), if start.len() < self.0.len() { "..." } else { "" });
        format!("<Fragment {index}{count}, {len} bytes: {:?}{more}>", String::from_utf8_lossy(&start))
    }
}

impl Fragment {
    pub(crate) fn to_content(&self) -> PyResult<fragmenta::Content> {
        let content = self.0.to_content();
        check_mapped(self.0.body()).map(|()| content).or_raise()
    }
}

fn header_text(value: &Bound<'_, PyAny>) -> PyResult<String> {
    if value.is_instance_of::<PyBytes>() {
        value.call_method0("decode")?.extract()
    } else if value.is_exact_instance_of::<PyInt>() {
        value.str()?.extract()
    } else {
        value.extract()
    }
}

pub(crate) fn unwrap(object: &Bound<'_, PyAny>) -> PyResult<fragmenta::Fragment> {
    Ok(object.cast::<Fragment>()?.get().0.clone())
}

pub(crate) fn unwrap_all(iterable: &Bound<'_, PyAny>) -> PyResult<Vec<fragmenta::Fragment>> {
    iterable.try_iter()?.map(|item| iterable.py().check_signals().and_then(|()| unwrap(&item?))).collect()
}

/// For fragments that are made by the million. The collector can find no cycle through one, and would visit each again
/// and again while a list of them grows.
#[inline]
pub(crate) fn wrap(py: Python<'_>, fragment: fragmenta::Fragment) -> PyResult<Bound<'_, Fragment>> {
    let object = Bound::new(py, Fragment(fragment))?;
    // SAFETY: the object is alive and tracked, and untracking it again when it is freed does nothing.
    unsafe {
        if pyo3::ffi::PyObject_GC_IsTracked(object.as_ptr()) != 0 {
            pyo3::ffi::PyObject_GC_UnTrack(object.as_ptr().cast());
        }
    }
    Ok(object)
}

fn wrap_edit(py: Python<'_>, edited: fragmenta::Fragment) -> PyResult<Bound<'_, Fragment>> {
    edited.check_edit().or_raise()?;
    wrap(py, edited)
}

pub(crate) fn wrap_all(fragments: impl IntoIterator<Item = fragmenta::Fragment>) -> Vec<Fragment> {
    fragments.into_iter().map(Fragment).collect()
}

pub(crate) fn to_map(attributes: &fragmenta::Attributes) -> Attributes {
    attributes.iter().map(|(name, value)| (name.into(), value.into())).collect()
}
