//! How the library is called: with options by name, and without the GIL.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use fragmenta::settings::Settings;
use pyo3::prelude::*;

use crate::error::OrRaise;

/// Work on fewer bytes keeps the GIL: getting it back from a busy thread would take far longer than the work.
pub(crate) const SMALL_INPUT: usize = 16 << 10;
/// Looking for signals takes the GIL, so it is done no more often than this.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) type Options = Vec<(String, Vec<u8>)>;

pub(crate) fn configure<T: Settings>(mut holder: T, options: &Options) -> PyResult<T> {
    options.iter().try_for_each(|(name, value)| holder.set(name, value)).or_raise()?;
    Ok(holder)
}

/// Runs `work` without the GIL. If a signal's handler raises, as Ctrl-C's does, the work stops with that exception.
///
/// Whatever may start threads must run this way, since they take the GIL to call back and to release buffers.
pub(crate) fn without_gil<T: Send>(py: Python<'_>, work: impl FnOnce() -> fragmenta::Result<T> + Send) -> PyResult<T> {
    let (outcome, signal) = py.detach(|| {
        let signal = Rc::new(Cell::new(None));
        let (noted, mut looked, mut has_stopped) = (signal.clone(), Instant::now(), false);
        let should_stop = move || {
            if !has_stopped && looked.elapsed() >= SIGNAL_INTERVAL {
                let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
                (has_stopped, looked) = (raised.is_some(), Instant::now());
                noted.set(raised);
            }
            has_stopped
        };
        (fragmenta::interruptible(should_stop, work), signal.take())
    });
    signal.map_or_else(|| outcome.or_raise(), Err)
}
