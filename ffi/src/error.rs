//! Statuses, the last error of each thread, and the one guard that keeps panics from C.

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, ptr};

use fragmenta::ErrorKind;

use crate::{FRAGMENTA_UNKNOWN, c_string};

/// How a call ended. The numbers never change, and later releases may add others.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It succeeded.
    FRAGMENTA_OK = 0,
    /// The input is broken, cut off, or lacks what was asked for.
    FRAGMENTA_FORMAT = 1,
    /// The input passes a limit, such as `max_item` or `max_size`.
    FRAGMENTA_LIMIT = 2,
    /// The input may be valid, but cannot be split safely.
    FRAGMENTA_UNSUPPORTED = 3,
    /// An option has a bad value, or contradicts another.
    FRAGMENTA_INVALID_OPTION = 4,
    /// Fragments are missing, changed, or do not belong together.
    FRAGMENTA_MERGE = 5,
    /// Reading or writing failed, or a callback did.
    FRAGMENTA_IO = 6,
    /// The check given to `fragmenta_interruptible` asked to stop.
    FRAGMENTA_INTERRUPTED = 7,
    /// An argument is NULL, out of range, not UTF-8, or used up.
    FRAGMENTA_MISUSE = 8,
    /// A fault in the library. The handles of the call are only good for freeing.
    FRAGMENTA_INTERNAL = 9,
}

/// What went wrong, and where. Only the library makes one, and later releases may add members at its end.
#[repr(C)]
pub struct Error {
    /// The kind of error.
    pub status: Status,
    /// The system's `errno`, or 0.
    pub os_error: c_int,
    /// All of it for a person: `orders.json:3:17: expected ',' or ']' (byte 88)`, with any hint on a second line.
    pub text: *const c_char,
    /// The cause alone.
    pub message: *const c_char,
    /// What the user can do about it, or NULL.
    pub hint: *const c_char,
    /// The file, or NULL.
    pub path: *const c_char,
    /// The byte, from 0, or `FRAGMENTA_UNKNOWN`.
    pub offset: u64,
    /// The line, from 1, or 0.
    pub line: u64,
    /// The column, in bytes from 1, or 0.
    pub column: u64,
    /// The option that has a bad value or whose limit was passed, or NULL.
    pub option: *const c_char,
}

pub(crate) struct Failure(Status, fragmenta::Error);

pub(crate) type Result<T> = std::result::Result<T, Failure>;

impl From<fragmenta::Error> for Failure {
    #[cold]
    fn from(error: fragmenta::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Format => Status::FRAGMENTA_FORMAT,
            ErrorKind::Limit => Status::FRAGMENTA_LIMIT,
            ErrorKind::Unsupported => Status::FRAGMENTA_UNSUPPORTED,
            ErrorKind::InvalidOption => Status::FRAGMENTA_INVALID_OPTION,
            ErrorKind::Merge => Status::FRAGMENTA_MERGE,
            ErrorKind::Io => Status::FRAGMENTA_IO,
            ErrorKind::Interrupted => Status::FRAGMENTA_INTERRUPTED,
            _ => Status::FRAGMENTA_INTERNAL,
        };
        Self(status, error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        fragmenta::Error::from(error).into()
    }
}

#[cold]
pub(crate) fn misuse(message: impl Into<fragmenta::Message>) -> Failure {
    Failure(Status::FRAGMENTA_MISUSE, fragmenta::Error::new(ErrorKind::InvalidOption, message))
}

#[inline]
pub(crate) fn need<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| misuse(format!("{name} is NULL")))
}

/// An [`Error`], with the texts that it points into.
pub(crate) struct HeldError {
    pub view: Error,
    _texts: [Option<CString>; 5],
}

impl HeldError {
    pub fn new(failure: impl Into<Failure>) -> Self {
        let Failure(status, error) = failure.into();
        let texts = [
            Some(c_string(error.to_string())),
            Some(c_string(error.message())),
            error.hint().map(c_string),
            error.path().map(|path| c_string(path.as_os_str().as_encoded_bytes())),
            error.option_name().map(c_string),
        ];
        let [text, message, hint, path, option] =
            texts.each_ref().map(|text| text.as_ref().map_or(ptr::null(), |it| it.as_ptr()));
        let view = Error {
            status,
            os_error: error.io_error().and_then(io::Error::raw_os_error).unwrap_or(0),
            text,
            message,
            hint,
            path,
            offset: error.offset().unwrap_or(FRAGMENTA_UNKNOWN),
            line: error.line().unwrap_or(0),
            column: error.column().unwrap_or(0),
            option,
        };
        Self { view, _texts: texts }
    }
}

thread_local! {
    static LAST: Cell<Option<HeldError>> = const { Cell::new(None) };
}

/// The error of the last call that failed on this thread, or NULL. It is valid until the next one fails there.
#[unsafe(no_mangle)]
pub extern "C" fn fragmenta_last_error() -> *const Error {
    // SAFETY: only this thread reaches its cell, and nothing changes it while the reference lives.
    let last = LAST.try_with(|last| unsafe { &*last.as_ptr() }.as_ref().map(|held| &raw const held.view));
    last.ok().flatten().unwrap_or(ptr::null())
}

/// Runs the work of an entry point. No panic passes it.
#[inline]
pub(crate) fn guard(work: impl FnOnce() -> Result<()>) -> Status {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => Status::FRAGMENTA_OK,
        Ok(Err(failure)) => record(failure),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let message = format!("a fault in fragmenta: {}", cause.unwrap_or("unknown"));
            record(Failure(Status::FRAGMENTA_INTERNAL, fragmenta::Error::new(ErrorKind::Unsupported, message)))
        }
    }
}

#[cold]
fn record(failure: Failure) -> Status {
    let status = failure.0;
    // A thread that is ending has no place for the error, and still gets the status.
    let _ = LAST.try_with(|last| last.set(Some(HeldError::new(failure))));
    status
}

/// [`guard`], for work with a result. The work does not start without a place for it.
#[inline]
pub(crate) fn give<T>(out: Option<&mut MaybeUninit<T>>, work: impl FnOnce() -> Result<T>) -> Status {
    guard(|| {
        need(out, "out")?.write(work()?);
        Ok(())
    })
}

/// [`give`], for a new handle.
#[inline]
pub(crate) fn make<T>(out: Option<&mut MaybeUninit<Box<T>>>, work: impl FnOnce() -> Result<T>) -> Status {
    give(out, || work().map(Box::new))
}

#[inline]
pub(crate) fn free<T>(handle: T) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_is_a_status_and_writes_no_result() {
        let mut out = MaybeUninit::new(7);
        assert_eq!(give(Some(&mut out), || panic!("row {}", 3 + 4)), Status::FRAGMENTA_INTERNAL);
        // SAFETY: a call has just failed on this thread, and `out` was made with a value.
        let (text, out) = unsafe { (CStr::from_ptr((*fragmenta_last_error()).text), out.assume_init()) };
        assert_eq!((text, out), (c"a fault in fragmenta: row 7", 7));
    }
}
