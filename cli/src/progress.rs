//! The progress bar. It shows only on a terminal, and only once the work has taken a moment.

use std::io::{self, IoSlice, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const DELAY: Duration = Duration::from_millis(300);
const WITH_TOTAL: &str = "{wide_bar} {decimal_bytes}/{decimal_total_bytes}  {decimal_bytes_per_sec}  {eta} left  {msg}";
const WITHOUT_TOTAL: &str = "{spinner} {decimal_bytes}  {decimal_bytes_per_sec}  {msg}";

/// Dropping it clears the bar.
pub(crate) struct Progress(Option<ProgressBar>);

impl Progress {
    /// `uses_stdout` says that data is printed, which a bar on the same terminal would garble.
    pub fn new(total: Option<u64>, uses_stdout: bool) -> Self {
        let is_wanted = io::stderr().is_terminal() && !(uses_stdout && io::stdout().is_terminal());
        let bar = || ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        Self(is_wanted.then(|| bar().with_finish(ProgressFinish::AndClear)))
    }

    pub fn show(&self, done: u64, message: impl FnOnce() -> String) {
        let Some(bar) = self.0.as_ref().filter(|bar| bar.elapsed() >= DELAY) else { return };
        let is_overrun = bar.length().is_some_and(|total| done > total);
        if is_overrun {
            bar.unset_length();
        }
        if bar.is_hidden() || is_overrun {
            let template = if bar.length().is_some() { WITH_TOTAL } else { WITHOUT_TOTAL };
            bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        bar.set_position(done);
        bar.set_message(message());
    }

    /// Shows the bytes that pass through `out`.
    pub fn watch<W: Write>(self, out: W) -> Watched<W> {
        Watched { out, progress: self, written: 0 }
    }
}

pub(crate) struct Watched<W> {
    out: W,
    progress: Progress,
    written: u64,
}

impl<W> Watched<W> {
    fn add(&mut self, len: usize) {
        self.written += len as u64;
        self.progress.show(self.written, String::new);
    }
}

impl<W: Write> Write for Watched<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&len| self.add(len))
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.out.write_vectored(slices).inspect(|&len| self.add(len))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
