//! Bytes across the boundary, in both directions, without a copy.

use std::ffi::{CStr, c_int};
use std::ptr;

use fragmenta::Bytes;
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyMemoryView};

use crate::error::OrRaise;

/// A contiguous buffer. While it is held, its owner can be neither resized nor closed.
struct Exported(PyUntypedBuffer);

impl AsRef<[u8]> for Exported {
    fn as_ref(&self) -> &[u8] {
        match self.0.len_bytes() {
            0 => &[],
            // SAFETY: the export keeps this many contiguous bytes in place. They may change, as mapped bytes may, and
            // the library trusts none to read the same twice.
            len => unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast(), len) },
        }
    }
}

/// The bytes of any buffer, where they lie.
pub(crate) fn borrow(object: &Bound<'_, PyAny>) -> PyResult<Bytes> {
    take(object, false)
}

/// The bytes of any buffer, to keep. One that can be written to is copied, since callers use such buffers again.
pub(crate) fn keep(object: &Bound<'_, PyAny>) -> PyResult<Bytes> {
    take(object, true)
}

#[inline]
pub(crate) fn share(bytes: &Bound<'_, PyBytes>) -> Bytes {
    Bytes::from_owner(PyBackedBytes::from(bytes.clone()))
}

#[inline]
fn take(object: &Bound<'_, PyAny>, copy_writable: bool) -> PyResult<Bytes> {
    if let Ok(bytes) = object.cast_exact::<PyBytes>() {
        return Ok(share(bytes));
    }
    // Through a memoryview, which fills in the shape and the strides that some exporters leave out.
    let view = PyMemoryView::from(object)?;
    match PyUntypedBuffer::get(&view) {
        Ok(buffer) if buffer.format() == c"O" => Err(PyTypeError::new_err("an array of objects holds no content")),
        Ok(buffer) if buffer.is_c_contiguous() && (buffer.readonly() || !copy_writable) => {
            Ok(Bytes::from_owner(Exported(buffer)))
        }
        _ => take(&view.call_method0("tobytes")?, false),
    }
}

pub(crate) fn is_buffer(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: the object is alive, and the GIL is held.
    unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) != 0 }
}

/// Copies slices into one `bytes`. The caller checks afterwards that mapped ones were true to their file.
#[inline(always)]
pub(crate) fn concatenate<'py>(py: Python<'py>, slices: &[&[u8]]) -> PyResult<Bound<'py, PyBytes>> {
    let len: usize = slices.iter().map(|slice| slice.len()).sum();
    if let Some(only) = slices.iter().find(|slice| slice.len() == len) {
        let (start, len) = (only.as_ptr().cast(), len as ffi::Py_ssize_t);
        // SAFETY: the pointer and the length are a slice's, and the result is a `bytes`.
        return Ok(unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyBytes_FromStringAndSize(start, len))?.cast_into_unchecked()
        });
    }
    // SAFETY: a null pointer asks for `len` bytes to fill, which nobody else has yet, and the slices have that many.
    unsafe {
        let object = Bound::from_owned_ptr_or_err(py, ffi::PyBytes_FromStringAndSize(ptr::null(), len.try_into()?))?;
        let mut next = ffi::PyBytes_AsString(object.as_ptr()).cast::<u8>();
        for slice in slices.iter().filter(|slice| !slice.is_empty()) {
            ptr::copy_nonoverlapping(slice.as_ptr(), next, slice.len());
            next = next.add(slice.len());
        }
        Ok(object.cast_into_unchecked())
    }
}

/// Keeps alive what a memoryview shows.
#[pyclass(frozen, module = "fragmenta._native")]
pub(crate) struct Owner {
    bytes: Bytes,
    format: &'static CStr,
    item_size: ffi::Py_ssize_t,
    items: ffi::Py_ssize_t,
}

#[pymethods]
impl Owner {
    unsafe fn __getbuffer__(this: Bound<'_, Self>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        let Self { bytes, format, item_size, items } = this.get();
        if flags & ffi::PyBUF_WRITABLE != 0 {
            return Err(PyBufferError::new_err("fragments are read-only"));
        }
        let (start, len) = (bytes.as_ptr().cast_mut().cast(), bytes.len().try_into()?);
        // SAFETY: Python passes a view to fill. The view holds `this`, which is frozen and holds all that it points to.
        unsafe {
            if ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, len, 1, flags) != 0 {
                return Err(PyErr::fetch(this.py()));
            }
            if !(*view).format.is_null() && !(*view).shape.is_null() {
                (*view).format = format.as_ptr().cast_mut();
                (*view).itemsize = *item_size;
                (*view).shape = ptr::from_ref(items).cast_mut();
            }
        }
        Ok(())
    }
}

impl Owner {
    fn of(py: Python<'_>, bytes: Bytes) -> PyResult<Bound<'_, Self>> {
        fragmenta::check_mapped(&bytes).or_raise()?;
        Bound::new(py, Self { items: bytes.len().try_into()?, bytes, format: c"B", item_size: 1 })
    }

    /// Answers another object's `__getbuffer__` with `bytes`.
    ///
    /// # Safety
    /// `view` must be the view that Python passed.
    pub(crate) unsafe fn export(py: Python<'_>, bytes: Bytes, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
        // SAFETY: the caller vouches for the view.
        unsafe { Self::__getbuffer__(Self::of(py, bytes)?, view, flags) }
    }
}

/// A read-only memoryview that keeps `bytes` alive.
pub(crate) fn view(py: Python<'_>, bytes: Bytes) -> PyResult<Bound<'_, PyMemoryView>> {
    PyMemoryView::from(Owner::of(py, bytes)?.as_any())
}

/// A read-only memoryview of the numbers that `column` finds in `owner`.
pub(crate) fn numbers<T: Send + 'static>(
    py: Python<'_>,
    owner: T,
    column: fn(&T) -> &[u64],
) -> PyResult<Bound<'_, PyMemoryView>> {
    struct Column<T>(T, fn(&T) -> &[u64]);
    impl<T> AsRef<[u8]> for Column<T> {
        fn as_ref(&self) -> &[u8] {
            let numbers = self.1(&self.0);
            // SAFETY: the bytes are those of the numbers, which have no padding.
            unsafe { std::slice::from_raw_parts(numbers.as_ptr().cast(), size_of_val(numbers)) }
        }
    }
    let bytes = Bytes::from_owner(Column(owner, column));
    // Signed, since numpy makes floats of the sum of an unsigned and a signed number.
    let owner = Owner { items: (bytes.len() / 8).try_into()?, bytes, format: c"q", item_size: 8 };
    PyMemoryView::from(Bound::new(py, owner)?.as_any())
}
