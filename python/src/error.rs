//! The library's errors as Python's, and Python's on their way through the library.

use std::io;
use std::path::Path;

use fragmenta::{Error, ErrorKind, Rejected, Unmerged};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;

use crate::fragment::{Fragment, to_map, wrap_all};

pub(crate) trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for fragmenta::Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| raise(&error))
    }
}

/// Carries an exception of a callback through the library, to be raised as it is.
pub(crate) fn carry(exception: PyErr) -> io::Error {
    io::Error::other(exception)
}

/// Spells an option as a keyword argument: `max_size`, `oversize="allow"` or `validate=False`.
pub(crate) fn keyword(name: &str, value: Option<&str>) -> String {
    match value {
        None => name.into(),
        Some("true") => format!("{name}=True"),
        Some("false") => format!("{name}=False"),
        Some(number) if number.parse::<u64>().is_ok() => format!("{name}={number}"),
        Some(text) => format!("{name}={text:?}"),
    }
}

pub(crate) fn notes(notes: &[fragmenta::Message]) -> Vec<String> {
    notes.iter().map(|note| note.spelled(keyword).into()).collect()
}

#[cold]
pub(crate) fn raise(error: &Error) -> PyErr {
    Python::attach(|py| {
        let class = match error.kind() {
            ErrorKind::Io => return os_error(py, error).unwrap_or_else(|failure| failure),
            ErrorKind::Interrupted => return PyKeyboardInterrupt::new_err(()),
            ErrorKind::Format => "FormatError",
            ErrorKind::Limit => "LimitError",
            ErrorKind::Unsupported => "UnsupportedError",
            ErrorKind::InvalidOption => "OptionError",
            ErrorKind::Merge => "MergeError",
            _ => "Error",
        };
        exception(py, class, error).map_or_else(|failure| failure, PyErr::from_value)
    })
}

fn os_error(py: Python<'_>, error: &Error) -> PyResult<PyErr> {
    let error = error.clone().spelled(keyword);
    let cause = error.io_error();
    if let Some(carried) = cause.and_then(|cause| cause.get_ref()?.downcast_ref::<PyErr>()) {
        return Ok(carried.clone_ref(py));
    }
    let Some(number) = cause.and_then(io::Error::raw_os_error).filter(|_| cfg!(unix)) else {
        return Ok(io::Error::new(cause.map_or(io::ErrorKind::Other, io::Error::kind), error.to_string()).into());
    };
    let text = error.message().trim_end_matches(&format!(" (os error {number})"));
    let raised = py.get_type::<PyOSError>().call1((number, text, error.path().map(|path| path.as_os_str())))?;
    let looks_like_content = |path: &str| path.starts_with(['[', '{', '<']) || path.contains('\n');
    let slip = error.path().and_then(Path::to_str).filter(|path| looks_like_content(path));
    let hint = error.hint().or(slip.and(Some("a str is a path; to split the text itself, give text.encode()")));
    hint.map(|hint| raised.call_method1("add_note", (format!("hint: {hint}"),))).transpose()?;
    Ok(PyErr::from_value(raised))
}

fn exception<'py>(py: Python<'py>, class: &str, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let error = error.clone().spelled(keyword);
    let raised = py.import("fragmenta._errors")?.call_method1(class, (error.to_string(),))?;
    raised.setattr("message", error.message())?;
    raised.setattr("hint", error.hint())?;
    raised.setattr("option", error.option_name())?;
    raised.setattr("path", error.path().map(|path| path.as_os_str()))?;
    raised.setattr("offset", error.offset())?;
    raised.setattr("line", error.line())?;
    raised.setattr("column", error.column())?;
    Ok(raised)
}

/// An error as a value, not raised.
pub(crate) fn value<'py>(py: Python<'py>, error: &Error) -> Bound<'py, PyAny> {
    raise(error).into_value(py).into_bound(py).into_any()
}

pub(crate) fn rejected(py: Python<'_>, rejected: Rejected) -> PyResult<Bound<'_, PyAny>> {
    let raised = exception(py, "Rejected", &rejected.clone().into())?;
    raised.setattr("reason", rejected.reason.name())?;
    raised.setattr("fragment", Fragment(rejected.fragment))?;
    Ok(raised)
}

pub(crate) fn unmerged(py: Python<'_>, unmerged: Unmerged) -> PyResult<Bound<'_, PyAny>> {
    let raised = exception(py, "Unmerged", &unmerged.error)?;
    raised.setattr("attributes", to_map(&unmerged.attributes()))?;
    raised.setattr("reason", unmerged.reason.map(|reason| reason.name()))?;
    raised.setattr("fragments", wrap_all(unmerged.fragments))?;
    raised.setattr("strays", wrap_all(unmerged.strays))?;
    Ok(raised)
}
