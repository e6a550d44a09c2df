//! Lets Ctrl-C remove unfinished output before it ends the process.

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

/// The signal that asked us to stop, or 0. It guards no other data, so it orders nothing.
static PENDING: AtomicI32 = AtomicI32::new(0);

pub(crate) fn should_stop() -> bool {
    PENDING.load(Relaxed) != 0
}

/// Makes a closed pipe and a file size limit errors of the write, and not the end of the process.
pub(crate) fn report_write_failures() {
    #[cfg(unix)]
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // SAFETY: ignoring a signal runs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// From now on, the first request to stop interrupts the library, which cleans up. A second ends the process at once.
pub(crate) fn defer() {
    #[cfg(unix)]
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        extern "C" fn note(signal: libc::c_int) {
            PENDING.store(signal, Relaxed);
        }
        // SAFETY: all zeros is a valid `sigaction`, both pointers are valid or null, and the handler only stores to
        // an atomic, which is safe in a signal.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &raw mut action);
            // `nohup` and a shell's background jobs ask for this.
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = note as extern "C" fn(libc::c_int) as libc::sighandler_t;
                // Without `SA_RESTART`, a read that waits on a pipe returns.
                action.sa_flags = libc::SA_RESETHAND;
                libc::sigaction(signal, &raw const action, std::ptr::null_mut());
            }
        }
    }
}

/// Ends the process by the signal that was deferred, if there was one, so that a shell's loop stops too.
pub(crate) fn raise_deferred() {
    #[cfg(unix)]
    if should_stop() {
        // SAFETY: `raise` has no requirements. `SA_RESETHAND` has put the default action back.
        unsafe { libc::raise(PENDING.load(Relaxed)) };
    }
}
