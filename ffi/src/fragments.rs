//! Many fragments, read in bulk.

use std::mem::MaybeUninit;

use crate::error::{Result, Status, free, give, guard, make, misuse, need};
use crate::{Bytes, Fragment, array};

/// The fragments of a split, a stretch of a stream, or any list of fragments.
pub struct Fragments(pub(crate) fragmenta::Fragments);

fn some(fragments: Option<&Fragments>, first: usize, len: usize) -> Result<fragmenta::Fragments> {
    let all = &need(fragments, "fragments")?.0;
    let end = first.checked_add(len).filter(|&end| end <= all.len());
    end.map(|end| all.slice(first..end)).ok_or_else(|| misuse(format!("there are only {} fragments", all.len())))
}

/// A list of these fragments, as for a merge. The caller keeps its handles.
///
/// # Safety
/// `each` has `len` handles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_fragments_new(
    each: *const Option<&Fragment>,
    len: usize,
    out: Option<&mut MaybeUninit<Box<Fragments>>>,
) -> Status {
    make(out, || {
        // SAFETY: the caller's promise.
        let each = unsafe { array(each, len, "each") }?;
        each.iter().map(|&fragment| Ok(need(fragment, "a fragment")?.0.clone())).collect::<Result<_>>().map(Fragments)
    })
}

/// The number of fragments. NULL has none.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragments_len(fragments: Option<&Fragments>) -> usize {
    fragments.map_or(0, |fragments| fragments.0.len())
}

/// The fragment at `position`, as a handle of its own.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragments_get(
    fragments: Option<&Fragments>,
    position: usize,
    out: Option<&mut MaybeUninit<Box<Fragment>>>,
) -> Status {
    make(out, || {
        let all = &need(fragments, "fragments")?.0;
        all.get(position).map(Fragment).ok_or_else(|| misuse(format!("there are only {} fragments", all.len())))
    })
}

/// The `len` fragments from `first` on. Nothing is copied.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragments_slice(
    fragments: Option<&Fragments>,
    first: usize,
    len: usize,
    out: Option<&mut MaybeUninit<Box<Fragments>>>,
) -> Status {
    make(out, || some(fragments, first, len).map(Fragments))
}

/// Each body's offset in the source. The array is made on the first call, and lives as long as `fragments`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragments_offsets(
    fragments: Option<&Fragments>,
    out: Option<&mut MaybeUninit<*const u64>>,
) -> Status {
    give(out, || Ok(need(fragments, "fragments")?.0.offsets().as_ptr()))
}

/// Each body's length. The array is made on the first call, and lives as long as `fragments`.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragments_lengths(
    fragments: Option<&Fragments>,
    out: Option<&mut MaybeUninit<*const u64>>,
) -> Status {
    give(out, || Ok(need(fragments, "fragments")?.0.lengths().as_ptr()))
}

/// Gives the bodies of the `len` fragments from `first` on. The bytes live as long as `fragments`.
///
/// # Safety
/// `out` has room for `len`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_fragments_bodies(
    fragments: Option<&Fragments>,
    first: usize,
    len: usize,
    out: *mut Bytes,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { fill(out, some(fragments, first, len)?.bodies().map(Bytes::from)) })
}

/// Gives `FRAGMENTA_SLICES` slices for each of the `len` whole fragments from `first` on, as `writev` takes them. The
/// bytes live as long as `fragments`.
///
/// # Safety
/// `out` has room for `len * FRAGMENTA_SLICES`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_fragments_slices(
    fragments: Option<&Fragments>,
    first: usize,
    len: usize,
    out: *mut Bytes,
) -> Status {
    // SAFETY: the caller's promise. An array of slices has the alignment of one.
    guard(|| unsafe { fill(out.cast(), some(fragments, first, len)?.slices().map(|slices| slices.map(Bytes::from))) })
}

/// # Safety
/// `out` is null, or has room for `values`.
unsafe fn fill<T>(out: *mut T, values: impl ExactSizeIterator<Item = T>) -> Result<()> {
    need((!out.is_null() || values.len() == 0).then_some(()), "out")?;
    // SAFETY: with any value to write, `out` is not null, and the caller promises the room.
    values.enumerate().for_each(|(position, value)| unsafe { out.add(position).write(value) });
    Ok(())
}

/// Frees fragments. The handles that were made from them stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_fragments_free(fragments: Option<Box<Fragments>>) {
    free(fragments);
}
