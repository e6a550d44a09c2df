//! The one error type: a kind, a message and, for bad input, a place.

mod message;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

pub use self::message::Message;
pub(crate) use crate::message;

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for code that handles errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is broken, cut off, or lacks what was asked for.
    Format,
    /// The input passes a limit, such as `max_item` or `max_size`.
    Limit,
    /// The input may be valid, but cannot be split safely.
    Unsupported,
    /// An option has a bad value, or contradicts another.
    InvalidOption,
    /// Fragments are missing, changed, or do not belong together.
    Merge,
    /// Reading or writing failed.
    Io,
    /// The check given to [`interruptible`](crate::interruptible) asked to stop.
    Interrupted,
}

/// An error. It prints as `orders.json:3:17: expected ',' or ']' (byte 88)`, with the hint on a second line.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: Message,
    hint: Option<Message>,
    path: Option<PathBuf>,
    offset: Option<u64>,
    line_and_column: Option<(u64, u64)>,
    io: Option<Arc<io::Error>>,
}

impl Error {
    /// An error with no place. Add one with [`at`](Self::at) and [`in_file`](Self::in_file).
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<Message>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, hint: None, path: None, offset: None, line_and_column: None, io: None }))
    }

    #[cold]
    pub(crate) fn format(offset: u64, message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Format, message).at(offset)
    }

    #[cold]
    pub(crate) fn limit(offset: u64, message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Limit, message).at(offset)
    }

    /// A bad value of the option `name`.
    #[cold]
    pub fn option(name: &str, problem: impl Into<Message>) -> Self {
        Self::new(ErrorKind::InvalidOption, Message::option(name) + ": " + problem)
    }

    /// Places the error at a byte of the input.
    #[must_use]
    pub fn at(mut self, offset: u64) -> Self {
        self.0.offset = Some(offset);
        self
    }

    /// Names the file, unless the error names one already.
    #[must_use]
    pub fn in_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.path.get_or_insert_with(|| path.into());
        self
    }

    /// Says what the user can do about it. To name an option, make the hint with [`message!`](crate::message!).
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<Message>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Puts text before the message, such as the number of the record that it is about.
    #[must_use]
    pub fn prefixed(mut self, prefix: impl Into<Message>) -> Self {
        self.0.message = prefix.into() + self.0.message;
        self
    }

    /// The same error, with the options in its message and its hint spelled as [`Message::spelled`] does.
    #[must_use]
    pub fn spelled(mut self, spell: impl Fn(&str, Option<&str>) -> String) -> Self {
        self.0.message = self.0.message.spelled(&spell);
        self.0.hint = self.0.hint.map(|hint| hint.spelled(&spell));
        self
    }

    /// Moves the error's place on, where it was found in bytes that start at `base`.
    pub(crate) fn shifted(mut self, base: u64) -> Self {
        self.0.offset = self.0.offset.map(|offset| base.saturating_add(offset));
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Moves a place that is in other bytes than the source's into the message. `bytes` says which those are.
    pub(crate) fn with_place_in_message(mut self, bytes: &str) -> Self {
        let place = match (self.0.line_and_column.take(), self.0.offset.take()) {
            (Some((line, column)), _) => format!(", at line {line}, column {column} of {bytes}"),
            (None, Some(offset)) => format!(", at byte {offset} of {bytes}"),
            (None, None) => return self,
        };
        self.0.message = self.0.message + place;
        self
    }

    pub(crate) fn without_hint(mut self) -> Self {
        self.0.hint = None;
        self
    }

    pub(crate) fn on_line(mut self, line: u64, column: u64) -> Self {
        self.0.line_and_column = Some((line, column));
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place and the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What the user can do about it.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The option that has a bad value, or whose limit was passed: the first that the message names.
    pub fn option_name(&self) -> Option<&str> {
        self.0.message.options().next()
    }

    /// The file that the error is about.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The first byte of the offending token, from 0, or the input's length where it ends too soon.
    pub fn offset(&self) -> Option<u64> {
        self.0.offset
    }

    /// The line of [`offset`](Self::offset), from 1. A line ends at LF, CRLF or CR.
    pub fn line(&self) -> Option<u64> {
        self.0.line_and_column.map(|(line, _)| line)
    }

    /// The column of [`offset`](Self::offset), in bytes from 1.
    pub fn column(&self) -> Option<u64> {
        self.0.line_and_column.map(|(_, column)| column)
    }

    /// The system's error, where the kind is [`ErrorKind::Io`].
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path(), self.0.line_and_column) {
            (Some(path), Some((line, column))) => write!(f, "{}:{line}:{column}: ", path.display())?,
            (Some(path), None) => write!(f, "{}: ", path.display())?,
            (None, Some((line, column))) => write!(f, "line {line}, column {column}: ")?,
            (None, None) => {}
        }
        f.write_str(self.message())?;
        if let Some(offset) = self.offset() {
            write!(f, " (byte {offset})")?;
        }
        self.hint().map_or(Ok(()), |hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.io_error()?)
    }
}

/// Takes back an `Error` that travelled through a `Read` or a `Write`.
impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| {
            let mut wrapped = Self::new(ErrorKind::Io, error.to_string());
            wrapped.0.io = Some(error.into());
            wrapped
        })
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = error.io_error().map_or(io::ErrorKind::InvalidData, io::Error::kind);
        Self::new(kind, error)
    }
}

/// Names the file in the error of a result.
pub(crate) trait InFile<T> {
    fn in_file(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| error.into().in_file(path.as_ref()))
    }
}
