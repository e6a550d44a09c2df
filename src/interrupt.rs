//! Lets a caller stop a long call, as Ctrl-C does in Python.

use std::cell::Cell;

use crate::error::{Error, ErrorKind, Result};

type Check = Box<dyn FnMut() -> bool>;

thread_local! {
    static CHECK: Cell<Option<Check>> = const { Cell::new(None) };
}

/// Runs `work`, during which long calls on this thread ask `should_stop` every few milliseconds.
/// Once it says yes, the call fails with [`ErrorKind::Interrupted`].
pub fn interruptible<T>(should_stop: impl FnMut() -> bool + 'static, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Check>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CHECK.set(self.0.take());
        }
    }
    let _outer = Restore(CHECK.replace(Some(Box::new(should_stop))));
    work()
}

/// Long loops call this between steps, on the caller's thread.
pub(crate) fn check() -> Result<()> {
    // Taken out while it runs, as it may call back into the library.
    let Some(mut should_stop) = CHECK.take() else { return Ok(()) };
    let stop = should_stop();
    CHECK.set(Some(should_stop));
    if stop { Err(Error::new(ErrorKind::Interrupted, "interrupted")) } else { Ok(()) }
}
