//! The SIGBUS handler. It takes only faults inside our mappings, and passes every other signal on.
//!
//! Another handler, such as Python's faulthandler, may be installed over ours, and would end the process. So ours is
//! installed again before a mapping is used. The other handler still passes signals on to our old one. To keep signals
//! from going round in a circle, there are several copies of our handler, each of which passes signals only to the
//! handler that it displaced.
//!
//! Reading a single fragment cannot afford that system call, so the other handler may still get one of our faults. It
//! reports the fault, restores our handler and raises the signal again, but without the address. Our handler then
//! returns, and the read faults again, this time into our handler.

use std::ffi::{c_int, c_void};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::{io, mem, process, ptr};

use libc::{SA_ONSTACK, SA_RESTART, SA_SIGINFO, SIG_DFL, SIG_IGN, SIGBUS, sigaction, siginfo_t};

use super::guard;

type Handler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

const COPIES: usize = 8;
/// A static, so that each address is taken once: a generic function may have several.
static HANDLERS: [Handler; COPIES] =
    [handle::<0>, handle::<1>, handle::<2>, handle::<3>, handle::<4>, handle::<5>, handle::<6>, handle::<7>];
/// What each of `HANDLERS` displaced. Reading one that is set is a plain atomic load.
static DISPLACED: [OnceLock<sigaction>; COPIES] = [const { OnceLock::new() }; COPIES];
static PAGE_SIZE: OnceLock<usize> = OnceLock::new();

/// Makes ours the handler, unless it is.
pub(super) fn install() -> io::Result<()> {
    let current = swap(None)?;
    if HANDLERS.iter().any(|&ours| ours as usize == current.sa_sigaction) {
        return Ok(());
    }
    crate::threads::keep_library_loaded();
    // SAFETY: `sysconf` has no requirements.
    PAGE_SIZE.get_or_init(|| unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize);
    let copy = DISPLACED.iter().position(|other| other.get_or_init(|| current).sa_sigaction == current.sa_sigaction);
    let copy = copy.ok_or_else(|| io::Error::other("too many other SIGBUS handlers"))?;
    swap(Some(&action(HANDLERS[copy] as usize, SA_SIGINFO | SA_ONSTACK | SA_RESTART))).map(drop)
}

fn action(handler: usize, flags: c_int) -> sigaction {
    // SAFETY: all zeros is a valid `sigaction`, with an empty mask.
    let mut action: sigaction = unsafe { mem::zeroed() };
    (action.sa_sigaction, action.sa_flags) = (handler, flags);
    action
}

fn swap(new: Option<&sigaction>) -> io::Result<sigaction> {
    let mut old = action(SIG_DFL, 0);
    // SAFETY: both pointers are valid or null, and our handlers have the signature that their flags announce.
    let status = unsafe { libc::sigaction(SIGBUS, new.map_or(ptr::null(), ptr::from_ref), &mut old) };
    if status == 0 { Ok(old) } else { Err(io::Error::last_os_error()) }
}

/// Uses only atomics and bare system calls.
unsafe extern "C" fn handle<const COPY: usize>(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, and so does a handler that passes a signal down, if it passes any.
    let details = unsafe { info.as_ref() };
    let fault = details.filter(|info| (libc::BUS_ADRALN..=LAST_FAULT_CODE).contains(&info.si_code));
    let is_ours = match fault {
        // SAFETY: a fault has an address.
        Some(fault) => cover_with_zeros(unsafe { fault.si_addr() }.addr()),
        None => {
            // SAFETY: a signal that was sent has a sender.
            let is_from_us = details.is_some_and(|sent| unsafe { sent.si_pid() } as u32 == process::id());
            is_from_us && guard::any_truncated(faults)
        }
    };
    if is_ours {
        return;
    }
    let Some(displaced) = DISPLACED[COPY].get() else { return };
    match displaced.sa_sigaction {
        SIG_IGN if fault.is_none() => {}
        SIG_DFL | SIG_IGN => {
            let _ = swap(Some(&action(SIG_DFL, 0)));
            // SAFETY: `raise` is async-signal-safe. The signal arrives when this handler returns.
            unsafe { libc::raise(signal) };
        }
        // SAFETY: the address was installed as a handler, and the flag tells which signature it has.
        other if displaced.sa_flags & SA_SIGINFO != 0 => unsafe {
            mem::transmute::<usize, Handler>(other)(signal, info, context);
        },
        // SAFETY: as above.
        other => unsafe { mem::transmute::<usize, unsafe extern "C" fn(c_int)>(other)(signal) },
    }
}

/// Linux's codes for failed memory follow the three of POSIX.
const LAST_FAULT_CODE: c_int = libc::BUS_OBJERR + 1;

/// Whether reading `address` would fault. The kernel tries it, as another thread may unmap it at any moment.
fn faults(address: usize) -> bool {
    // SAFETY: `write` checks the address itself, and the pipe is open and empty.
    io::pipe()
        .is_ok_and(|(_out, into)| unsafe { libc::write(into.as_raw_fd(), ptr::without_provenance(address), 1) } < 0)
}

/// Replaces our mapping from the page of `address` to its end. Gives false if the address is not ours.
fn cover_with_zeros(address: usize) -> bool {
    let Some(((entry, end), page_size)) = guard::find(address).zip(PAGE_SIZE.get()) else { return false };
    // Before the zeros appear, so that no thread can read them and then pass a check.
    entry.mark_truncated();
    let start = address / page_size * page_size;
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON;
    // SAFETY: the range is part of a mapping of ours, which the faulting thread keeps alive. It stays readable, and is
    // unmapped with the rest.
    unsafe {
        libc::mmap(ptr::without_provenance_mut(start), end - start, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED
    }
}
