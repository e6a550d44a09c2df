//! File descriptors that the caller lends.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Read};
use std::process;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Result, misuse};

#[cfg(unix)]
pub(crate) fn duplicate(descriptor: c_int) -> Result<File> {
    if descriptor < 0 {
        return Err(misuse("descriptor is negative"));
    }
    // SAFETY: it is not -1, and the caller lends it for the call. One that is not open fails to be duplicated.
    Ok(unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?.into())
}

#[cfg(not(unix))]
pub(crate) fn duplicate(_: c_int) -> Result<File> {
    Err(misuse("descriptors are only for Unix"))
}

/// A reader of `file`, and a guard that closes the file when it is dropped.
///
/// A thread that reads ahead can outlive its stream. Left in a blocking read, it would take the next bytes away from
/// the caller, who has the same pipe or socket. So it only reads what is there already, and only while the guard lives.
pub(crate) fn closable(file: File) -> (impl Read + Send, CloseOnDrop) {
    let shared = Arc::new(Shared { file: Mutex::new(Some(file)), is_closing: AtomicBool::new(false) });
    (Reader(shared.clone()), CloseOnDrop { shared, process: process::id() })
}

struct Shared {
    file: Mutex<Option<File>>,
    /// Keeps the reader from taking the lock again while the guard waits for it. It guards no data, so it is relaxed.
    is_closing: AtomicBool,
}

struct Reader(Arc<Shared>);

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.0.is_closing.load(Ordering::Relaxed) {
            if let Some(file) = &mut *self.0.file.lock().unwrap_or_else(PoisonError::into_inner)
                && becomes_readable(file)?
            {
                return file.read(buffer);
            }
        }
        Err(io::Error::other("the stream has been freed"))
    }
}

/// Waits for a moment, which is also the longest that a guard has to wait.
#[cfg(unix)]
fn becomes_readable(file: &File) -> io::Result<bool> {
    const MILLISECONDS: c_int = 20;
    let mut request = libc::pollfd { fd: std::os::fd::AsRawFd::as_raw_fd(file), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one valid `pollfd`.
    match unsafe { libc::poll(&raw mut request, 1, MILLISECONDS) } {
        ..0 => Err(io::Error::last_os_error()),
        ready => Ok(ready > 0),
    }
}

#[cfg(not(unix))]
fn becomes_readable(_: &File) -> io::Result<bool> {
    Ok(true)
}

pub(crate) struct CloseOnDrop {
    shared: Arc<Shared>,
    process: u32,
}

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        // A fork may have copied the lock while the reader held it.
        if process::id() == self.process {
            self.shared.is_closing.store(true, Ordering::Relaxed);
            *self.shared.file.lock().unwrap_or_else(PoisonError::into_inner) = None;
        }
    }
}
