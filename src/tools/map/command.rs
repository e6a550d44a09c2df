//! Runs a command on one fragment: the fragment goes to its standard input, and it prints the new one.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use bytes::Bytes;

use super::Change;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Fragment;
use crate::interrupt;

const BETWEEN_CHECKS: Duration = Duration::from_millis(20);
/// A command that prints without end must not fill the memory.
const MOST_GROWTH: u64 = 1 << 30;

/// A program that changes fragments. It is started without a shell, once for each.
#[derive(Clone, Debug)]
pub struct MapCommand {
    /// The program's name or path.
    pub program: OsString,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// How many run at once. 0 is the available cores.
    pub jobs: usize,
}

impl MapCommand {
    /// The size of the batches that a command gets by default. Starting it then costs little beside its work.
    pub const BATCH_BYTES: u64 = 4_000_000;

    /// The command is ended if `should_stop` says so, or the call is interrupted.
    pub(super) fn run(&self, fragment: &Fragment, buffers: &Buffers, should_stop: impl Fn() -> bool) -> Result<Change> {
        let check =
            || if should_stop() { Err(Error::new(ErrorKind::Interrupted, "interrupted")) } else { interrupt::check() };
        check()?;
        let ((stdin, mut input), (output, stdout)) = (pipe()?, pipe()?);
        // What the command leaves unread stays in this end.
        let mut unread = stdin.try_clone()?;
        let mut process = self.start(fragment, stdin, stdout)?;

        // Both threads end by themselves once the command has, so neither is waited for.
        let given = fragment.clone();
        thread::Builder::new().spawn(move || given.slices().iter().try_for_each(|slice| input.write_all(slice)))?;
        let ((sender, printed), len) = (mpsc::sync_channel(1), fragment.len());
        let mut bytes = buffers.take(len + len / 8 + 64);
        thread::Builder::new()
            .spawn(move || sender.send(output.take(len as u64 + MOST_GROWTH).read_to_end(&mut bytes).map(|_| bytes)))?;
        let printed = loop {
            match printed.recv_timeout(BETWEEN_CHECKS) {
                Ok(printed) => break printed?,
                // A process that it started may keep its output open.
                Err(RecvTimeoutError::Timeout) => self.refuse_failure(check().and_then(|()| process.status())?)?,
                Err(RecvTimeoutError::Disconnected) => return Err(self.failed("could not be listened to")),
            }
        };
        if printed.len() as u64 == len as u64 + MOST_GROWTH {
            return Err(self.failed(&format!("printed {MOST_GROWTH} bytes more than it was given")));
        }
        self.refuse_failure(Some(process.wait(check)?))?;
        process.has_succeeded = true;

        if !printed.is_empty() || len == 0 {
            Ok(Change::Replace(Bytes::from_owner(Lent(printed, buffers.clone()))))
        } else if io::copy(&mut unread, &mut io::sink())? == len as u64 {
            Err(self.failed("read nothing and printed nothing").with_hint("the fragment is on its standard input"))
        } else if fragment.format().rules().may_be_emptied(fragment.wrapper(), fragment.shape()) {
            Ok(Change::Skip)
        } else {
            Err(self
                .failed("printed nothing")
                .with_hint("to remove the items of a batch, print the batch without them"))
        }
    }

    fn start(&self, fragment: &Fragment, stdin: PipeReader, stdout: PipeWriter) -> Result<Process> {
        let mut command = Command::new(&self.program);
        command.args(&self.args).stdin(stdin).stdout(stdout);
        command.env("FRAGMENTA_INDEX", fragment.index().to_string());
        command.env("FRAGMENTA_OFFSET", fragment.offset().to_string());
        // In a group of its own, it can be ended together with all that it has started.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.spawn().map_err(|error| {
            let error = Error::from(error).prefixed("cannot be run: ").in_file(&self.program);
            let looks_like_script = self.program.as_encoded_bytes().contains(&b' ');
            if looks_like_script { error.with_hint("there is no shell; for one, give: sh -c 'SCRIPT'") } else { error }
        })?;
        Ok(Process { child, has_succeeded: false })
    }

    fn refuse_failure(&self, status: Option<ExitStatus>) -> Result<()> {
        match status.filter(|status| !status.success()) {
            None => Ok(()),
            Some(status) => Err(match status.code() {
                Some(code) => self.failed(&format!("failed with status {code}")),
                None => self.failed(&format!("was ended by {status}")),
            }),
        }
    }

    fn failed(&self, problem: &str) -> Error {
        Error::new(ErrorKind::Merge, format!("{} {problem}", self.program.display()))
    }
}

/// The buffers for the commands' output. Faulting in a new one for each would take longer than filling it.
#[derive(Clone, Default)]
pub(super) struct Buffers(Arc<Mutex<Vec<Vec<u8>>>>);

impl Buffers {
    fn take(&self, capacity: usize) -> Vec<u8> {
        let mut buffer = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        buffer.clear();
        buffer.reserve_exact(capacity);
        buffer
    }
}

/// A buffer that goes back once nothing uses its bytes, unless one large item has made it too large to keep.
struct Lent(Vec<u8>, Buffers);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if self.0.capacity() as u64 <= 4 * MapCommand::BATCH_BYTES {
            self.1.0.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.0));
        }
    }
}

/// A pipe that holds more than the usual 64 kB where the system allows, so that its two ends take turns less often.
fn pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(&writer, 512 << 10);
    Ok((reader, writer))
}

/// A running command. Dropping it before it has succeeded ends it.
struct Process {
    child: Child,
    has_succeeded: bool,
}

impl Process {
    fn status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// A command that has closed its output is nearly always about to exit, so the pauses start short.
    fn wait(&mut self, check: impl Fn() -> Result<()>) -> Result<ExitStatus> {
        let mut pause = Duration::from_micros(20);
        loop {
            if let Some(status) = self.status()? {
                return Ok(status);
            }
            check()?;
            thread::sleep(pause);
            pause = BETWEEN_CHECKS.min(2 * pause);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.has_succeeded {
            // Each of these fails only if there is nothing left to end.
            #[cfg(unix)]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&self.child),
                rustix::process::Signal::KILL,
            );
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
