//! Fragments as a `large_binary` array of Arrow's C data interface.

use std::ffi::{c_char, c_void};
use std::ptr;

use fragmenta::Fragments;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::call::released;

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
    _owners: (Fragments, Vec<i64>, Option<Vec<u8>>),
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

/// The capsules of the schema and of the array.
pub(crate) fn export(py: Python<'_>, fragments: Fragments) -> PyResult<(Bound<'_, PyCapsule>, Bound<'_, PyCapsule>)> {
    let (offsets, copy) = released(py, || lay_out(&fragments))?;
    let data = copy.as_deref().or_else(|| fragments.bodies().next()).unwrap_or_default().as_ptr();
    let length = fragments.len().try_into()?;
    let buffers = [ptr::null(), offsets.as_ptr().cast(), data.cast()];
    let held = Box::into_raw(Box::new(Held { buffers, _owners: (fragments, offsets, copy) }));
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
        format: c"Z".as_ptr(),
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
fn lay_out(fragments: &Fragments) -> fragmenta::Result<(Vec<i64>, Option<Vec<u8>>)> {
    let start = fragments.bodies().next().map_or(0, |body| body.as_ptr().addr());
    let (mut offsets, mut end, mut is_tiled) = (Vec::with_capacity(fragments.len() + 1), 0, true);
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
    fragmenta::internal::check_all_mapped(fragments.bodies()).map(|()| (offsets, copy))
}
