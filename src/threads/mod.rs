//! Work on several threads whose results are taken in order. The threads end with the call, so a fork finds none.
//!
//! [`in_order`] is for a known number of short jobs that keep the cores busy. [`pipeline`] is for jobs that are made one
//! by one and wait on files, under a budget of memory.

mod ordered;
pub(crate) mod pipeline;
mod team;

use std::num::NonZero;
use std::sync::LazyLock;

pub(crate) use self::ordered::in_order;
#[cfg(any(feature = "archive", feature = "record"))]
pub(crate) use self::ordered::try_in_order;
pub(crate) use self::team::move_away;

/// The number of threads to use, where 0 asks for the available cores.
pub(crate) fn thread_count(asked: usize) -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    // Each thread gets buffers, so an absurd number is capped.
    if asked == 0 { *CORES } else { asked.min(CORES.max(256)) }
}

/// Keeps `dlclose` from unloading the shared library that holds this code. Call it before leaving anything behind that
/// runs the code later: a signal handler, or a thread that is not waited for.
pub(crate) fn keep_library_loaded() {
    #[cfg(all(unix, not(target_feature = "crt-static"), not(miri)))]
    {
        static PINNED: std::sync::Once = std::sync::Once::new();
        // SAFETY: all zeros is a valid `Dl_info`, and `dladdr` fills it with a name that lives as long as this code.
        // `RTLD_NOLOAD` runs no initialiser. In a program's own executable `dlopen` fails, and there is nothing to do.
        PINNED.call_once(|| unsafe {
            let mut library: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr(keep_library_loaded as *const _, &mut library) != 0 {
                libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE);
                libc::dlerror();
            }
        });
    }
}
