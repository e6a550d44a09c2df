//! Text, bytes, arrays and the contexts of callbacks, as they cross the boundary.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::path::Path;
use std::{io, ptr, slice};

use crate::error::{Result, Status, guard, misuse, need};

/// A count or an offset that is not known.
pub const FRAGMENTA_UNKNOWN: u64 = u64::MAX;

/// Text that ends in a NUL. It is UTF-8, unless it is a path.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Text<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> From<Option<&'a CStr>> for Text<'a> {
    fn from(text: Option<&'a CStr>) -> Self {
        Self(text.map_or(ptr::null(), CStr::as_ptr), PhantomData)
    }
}

impl<'a> Text<'a> {
    pub(crate) fn given(self) -> Option<Self> {
        (!self.0.is_null()).then_some(self)
    }

    pub(crate) fn bytes(self, name: &str) -> Result<&'a [u8]> {
        // SAFETY: it is not null, and by the header's rules ends in a NUL and outlives the call.
        Ok(unsafe { CStr::from_ptr(need(self.given(), name)?.0) }.to_bytes())
    }

    pub(crate) fn text(self, name: &str) -> Result<&'a str> {
        utf8(self.bytes(name)?, name)
    }

    pub(crate) fn path(self, name: &str) -> Result<&'a Path> {
        #[cfg(unix)]
        return Ok(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(self.bytes(name)?).as_ref());
        #[cfg(not(unix))]
        self.text(name).map(Path::new)
    }
}

pub(crate) fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|_| misuse(format!("{name} is not UTF-8")))
}

/// Text for people or names, in which a NUL is spelled `\0` so that it does not cut the rest off.
pub(crate) fn c_string(text: impl AsRef<[u8]>) -> CString {
    CString::new(text.as_ref().split(|&byte| byte == 0).collect::<Vec<_>>().join(&b"\\0"[..])).unwrap_or_default()
}

/// # Safety
/// Unless `first` is null or `len` is 0, it points to `len` values that stay for `'a`.
pub(crate) unsafe fn array<'a, T>(first: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    need((!first.is_null()).then_some(()), name)?;
    if len > isize::MAX as usize / size_of::<T>() {
        return Err(misuse(format!("{name} is longer than memory")));
    }
    // SAFETY: it is not null, the size fits, and the caller promises the rest.
    Ok(unsafe { slice::from_raw_parts(first, len) })
}

/// Bytes that belong to something else, with no NUL after them. It has the layout of `struct iovec`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    /// The first byte.
    pub data: *const c_char,
    /// The number of bytes.
    pub len: usize,
}

impl From<&[u8]> for Bytes {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr().cast(), len: bytes.len() }
    }
}

/// Fails if these bytes are of a mapped file that has been truncated, and so may have read as zeros. The library checks
/// what it reads itself. Call this after reading through a `fragmenta_bytes`, if the file may shrink.
///
/// # Safety
/// The handle that gave the bytes has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_check_mapped(bytes: Bytes) -> Status {
    // SAFETY: the handle keeps them.
    guard(|| Ok(fragmenta::check_mapped(unsafe { array(bytes.data.cast(), bytes.len, "bytes") }?)?))
}

/// The numbers from `start` up to, and without, `end`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Range {
    /// The first.
    pub start: u64,
    /// One past the last, or `FRAGMENTA_UNKNOWN`.
    pub end: u64,
}

impl From<std::ops::Range<u64>> for Range {
    fn from(range: std::ops::Range<u64>) -> Self {
        Self { start: range.start, end: range.end }
    }
}

/// Says that the library is done with `context`. It may be NULL. Otherwise it is called exactly once, on any thread,
/// even if the call that took it fails.
pub type Release = Option<extern "C" fn(context: *mut c_void)>;

/// The context of a callback that outlives its call. Make it before anything can fail, so that it is always released.
pub(crate) struct Context(*mut c_void, Release);

// SAFETY: the header says that callbacks and releases come on any thread.
unsafe impl Send for Context {}
// SAFETY: as above. Only the address is shared.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(context: *mut c_void, release: Release) -> Self {
        Self(context, release)
    }

    pub fn get(&self) -> *mut c_void {
        self.0
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.1.inspect(|release| release(self.0));
    }
}

/// What a callback returned: 0, or an `errno`.
pub(crate) fn errno(code: c_int) -> io::Result<()> {
    match code {
        0 => Ok(()),
        1.. => Err(io::Error::from_raw_os_error(code)),
        _ => Err(io::Error::other("the callback failed")),
    }
}

/// Bytes that the library is to keep. Make one with `fragmenta_copy` or `fragmenta_borrow`, and pass it to one call.
#[repr(C)]
pub struct Buffer {
    data: *const c_void,
    len: usize,
    is_borrowed: bool,
    context: *mut c_void,
    release: Release,
}

/// Bytes that the call which takes the buffer copies.
///
/// # Safety
/// `data` has `len` bytes until that call returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_copy(data: *const c_void, len: usize) -> Buffer {
    Buffer { data, len, is_borrowed: false, context: ptr::null_mut(), release: None }
}

/// Bytes that are used where they are. `release` is called once nothing that was made from them is left.
///
/// # Safety
/// `data` has `len` bytes that do not change until then. Without a `release`, keep them as long as any such handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fragmenta_borrow(
    data: *const c_void,
    len: usize,
    context: *mut c_void,
    release: Release,
) -> Buffer {
    Buffer { data, len, is_borrowed: true, context, release }
}

struct Borrowed(&'static [u8], #[expect(dead_code, reason = "dropping it releases the bytes")] Buffer);

// SAFETY: the bytes do not change, and the header says that the release comes on any thread.
unsafe impl Send for Borrowed {}

impl AsRef<[u8]> for Borrowed {
    fn as_ref(&self) -> &[u8] {
        self.0
    }
}

impl Buffer {
    #[inline]
    pub(crate) fn keep(self) -> Result<fragmenta::Bytes> {
        // SAFETY: the maker of the buffer promised the bytes for this call or, if borrowed, until it is dropped.
        let bytes = unsafe { array(self.data.cast::<u8>(), self.len, "data") }?;
        Ok(match (self.is_borrowed, self.release) {
            (false, _) => fragmenta::Bytes::copy_from_slice(bytes),
            (true, None) => fragmenta::Bytes::from_static(bytes),
            (true, Some(_)) => fragmenta::Bytes::from_owner(Borrowed(bytes, self)),
        })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.release.inspect(|release| release(self.context));
    }
}
