//! Fragments as an array of bytes or text of Arrow's C data interface.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use fragmenta::{Error, ErrorKind, Fragments};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::call::without_gil;

#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const c_void,
    children: *mut *mut Self,
    dictionary: *mut Self,
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

// SAFETY: it points only to static text.
unsafe impl Send for Schema {}
// SAFETY: it points only into the `Held` that it owns, whose fields may go to any thread.
unsafe impl Send for Array {}

/// What an array's buffers point into.
struct Held {
    buffers: [*const c_void; 3],
    _owners: Box<dyn Send>,
}

unsafe extern "C" fn release_schema(schema: *mut Schema) {
    // SAFETY: the consumer passes a live schema.
    unsafe { (*schema).release = None };
}

unsafe extern "C" fn release_array(array: *mut Array) {
    // SAFETY: the consumer passes a live array, once, and `export` made its private data from a box.
    unsafe {
        drop(Box::from_raw((*array).private_data.cast::<Held>()));
        (*array).release = None;
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // A consumer that takes the array clears this.
        if let Some(release) = self.release {
            // SAFETY: the array is live, and has not been released.
            unsafe { release(self) };
        }
    }
}

/// The format string of the type that a consumer has asked for.
fn requested_format(schema: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    let schema = schema.cast::<PyCapsule>()?.pointer_checked(Some(c"arrow_schema"))?.cast::<Schema>();
    // SAFETY: a capsule of this name holds a schema. Until that is released, its format is text that ends in a NUL.
    unsafe {
        let schema = schema.as_ref();
        Ok(if schema.release.is_some() { CStr::from_ptr(schema.format).to_bytes().to_vec() } else { Vec::new() })
    }
}

/// The capsules of the schema and of the array. The type is `binary`, `string` or `large_string` if that is requested,
/// and otherwise `large_binary`, which the interface leaves to the consumer to cast.
pub(crate) fn export<'py>(
    py: Python<'py>,
    fragments: Fragments,
    requested: Option<&Bound<'py, PyAny>>,
) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
    let requested = requested.map(requested_format).transpose()?.unwrap_or_default();
    let is_text = matches!(&*requested, b"u" | b"U");
    let (offsets, copy) = without_gil(py, || lay_out(&fragments, is_text))?;
    let narrow_offsets: Option<Vec<i32>> = match &*requested {
        b"z" | b"u" => offsets.iter().map(|&offset| offset.try_into().ok()).collect(),
        _ => None,
    };
    let (format, offsets_buffer) = match &narrow_offsets {
        Some(narrow) => (if is_text { c"u" } else { c"z" }, narrow.as_ptr().cast()),
        None => (if is_text { c"U" } else { c"Z" }, offsets.as_ptr().cast()),
    };
    let data = copy.as_deref().or_else(|| fragments.bodies().next()).unwrap_or_default().as_ptr();
    let length = fragments.len().try_into()?;
    let buffers = [ptr::null(), offsets_buffer, data.cast()];
    let held = Box::into_raw(Box::new(Held { buffers, _owners: Box::new((fragments, offsets, narrow_offsets, copy)) }));
    let array = Array {
        length,
        null_count: 0,
        offset: 0,
        n_buffers: 3,
        n_children: 0,
        // SAFETY: `held` is a live box.
        buffers: unsafe { &raw const (*held).buffers }.cast(),
        children: ptr::null_mut(),
        dictionary: ptr::null_mut(),
        release: Some(release_array),
        private_data: held.cast(),
    };
    let schema = Schema {
        format: format.as_ptr(),
        name: c"".as_ptr(),
        metadata: ptr::null(),
        flags: 0,
        n_children: 0,
        children: ptr::null_mut(),
        dictionary: ptr::null_mut(),
        release: Some(release_schema),
        private_data: ptr::null_mut(),
    };
    Ok((PyCapsule::new_with_value(py, schema, c"arrow_schema")?, PyCapsule::new_with_value(py, array, c"arrow_array")?))
}

/// Where each value starts, and a copy of the values unless they already lie end to end, as Arrow needs them.
/// Text is always copied, since it must stay valid and the source may change.
fn lay_out(fragments: &Fragments, is_text: bool) -> fragmenta::Result<(Vec<i64>, Option<Vec<u8>>)> {
    let start = fragments.bodies().next().map_or(0, |body| body.as_ptr().addr());
    let (mut offsets, mut end, mut is_tiled) = (Vec::with_capacity(fragments.len() + 1), 0, !is_text);
    offsets.push(0);
    for (body, slices) in fragments.bodies().zip(fragments.slices()) {
        let len: usize = slices.iter().map(|slice| slice.len()).sum();
        is_tiled &= len == body.len() && body.as_ptr().addr() == start + end;
        end += len;
        offsets.push(end as i64);
    }
    let copy = (!is_tiled).then(|| {
        let mut copy = Vec::with_capacity(end);
        fragments.slices().flatten().for_each(|slice| copy.extend_from_slice(slice));
        copy
    });
    fragmenta::internal::check_all_mapped(fragments.bodies())?;
    if let Some(text) = copy.as_ref().filter(|_| is_text)
        && let Some(position) =
            offsets.windows(2).position(|ends| str::from_utf8(&text[ends[0] as usize..ends[1] as usize]).is_err())
    {
        let error = Error::new(ErrorKind::Format, format!("the fragment at position {position} is not UTF-8"));
        return Err(error.with_hint("ask for a binary type"));
    }
    Ok((offsets, copy))
}
