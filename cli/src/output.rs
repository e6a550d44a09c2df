//! Standard output for data, and standard error for messages.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};

use fragmenta::OutputFile;
use fragmenta::internal::Inputs;

/// Standard output, without the line buffer. A shell may have made it one of the `inputs`, and that is an error.
pub(crate) fn stdout(inputs: &Inputs) -> fragmenta::Result<OutputFile> {
    OutputFile::direct(duplicate(io::stdout())?, "stdout", inputs)
}

#[cfg(unix)]
pub(crate) fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

#[cfg(windows)]
pub(crate) fn duplicate(stream: impl std::os::windows::io::AsHandle) -> io::Result<File> {
    stream.as_handle().try_clone_to_owned().map(File::from)
}

/// Writes a message. If that fails, there is nowhere left to say so.
pub(crate) fn tell(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}

pub(crate) fn note(notes: impl IntoIterator<Item = impl Into<fragmenta::Message>>) {
    for note in notes {
        tell(format_args!("note: {}", note.into().spelled(crate::spelling::flag)));
    }
}

/// Whether the reader of the output has had enough, as `head` has. That ends a run quietly.
pub(crate) fn is_closed_pipe(error: &fragmenta::Error) -> bool {
    error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
