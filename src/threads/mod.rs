//! Work on several threads whose results are taken in order. The threads end with the call, so a fork finds none.
//!
//! [`in_order`] is for a known number of short jobs that keep the cores busy. [`pipeline`] is for jobs that are made one
//! by one and wait on files, under a budget of memory.

mod ordered;
pub(crate) mod pipeline;

use std::num::NonZero;
use std::sync::LazyLock;

pub(crate) use self::ordered::in_order;
#[cfg(any(feature = "archive", feature = "record"))]
pub(crate) use self::ordered::try_in_order;

/// The number of threads to use, where 0 asks for the available cores.
pub(crate) fn thread_count(asked: usize) -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    // Buffers are made for each thread, so a number that no machine could use must not pass.
    if asked == 0 { *CORES } else { asked.min(CORES.max(256)) }
}
