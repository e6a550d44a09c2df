//! Cuts a `str` into a list of `str`.
//!
//! Converting would take longer than cutting. So ASCII is cut where it lies, and other text is encoded in pieces that
//! stay in the cache. The chunks are sliced from the `str` itself, which needs no decoding.

use fragmenta::internal::count_characters;
use fragmenta::settings::{AnySplitter, Settings};
use fragmenta::{Bytes, Compression, Fragments};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString};
use pyo3::{ffi, intern};

use crate::call::{SMALL_INPUT, without_gil};
use crate::error::OrRaise;

/// The characters that are encoded and cut at a time.
const PIECE: usize = 64 << 10;
/// How many characters tell whether a text starts like a compressed file.
const SIGNATURE: usize = 10;
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

pub(crate) fn chunks<'py>(splitter: &AnySplitter, text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
    let py = text.py();
    // This gives a plain `str` for a subclass, whose own methods could say anything.
    let text = &slice(text, 0, isize::MAX as usize)?;
    let (len, is_ascii) = (text.len()?, text.call_method0(intern!(py, "isascii"))?.is_truthy()?);
    let head = slice(text, 0, SIGNATURE)?.encode_utf8()?;
    // A `str` is never compressed, whatever it starts with.
    let mut plain = None;
    if Compression::of(head.as_bytes()).is_some() {
        plain.insert(splitter.clone()).set("decompress", "false").or_raise()?;
    }
    let splitter = plain.as_ref().unwrap_or(splitter);
    let has_mark = head.as_bytes().starts_with(BYTE_ORDER_MARK.as_bytes());
    let mut chunks = Chunks { text, is_ascii, list: PyList::empty(py), end: has_mark.into() };

    if is_ascii {
        let content = Bytes::from_owner(PyBackedStr::try_from(text.clone())?).into();
        chunks.extend(&run(py, len, || splitter.split(&content))?)?;
        return Ok(chunks.list);
    }
    let mut feeder = splitter.feeder().or_raise()?;
    for start in (0..len).step_by(PIECE) {
        // The error for a lone surrogate must give its place in the whole text.
        let piece = slice(text, start, start + PIECE)?.encode_utf8();
        let piece = piece.map_err(|error| text.encode_utf8().err().unwrap_or(error))?;
        let bytes = piece.as_bytes();
        let found = run(py, bytes.len(), || {
            feeder.feed(bytes);
            if start + PIECE >= len {
                feeder.finish();
            }
            std::iter::from_fn(|| feeder.next_many()).collect::<fragmenta::Result<Vec<_>>>()
        })?;
        found.iter().try_for_each(|fragments| chunks.extend(fragments))?;
    }
    Ok(chunks.list)
}

/// Runs work on this many bytes, without the GIL if that pays.
fn run<T: Send>(py: Python<'_>, len: usize, work: impl FnOnce() -> fragmenta::Result<T> + Send) -> PyResult<T> {
    if len < SMALL_INPUT { work().or_raise() } else { without_gil(py, work) }
}

/// As `text[start..end]`, in characters.
fn slice<'py>(text: &Bound<'py, PyString>, start: usize, end: usize) -> PyResult<Bound<'py, PyString>> {
    // SAFETY: the object is a live `str`, the GIL is held, and the function clamps the range. The result is a `str`.
    unsafe {
        let part = ffi::PyUnicode_Substring(text.as_ptr(), start.try_into()?, end.try_into()?);
        Ok(Bound::from_owned_ptr_or_err(text.py(), part)?.cast_into_unchecked())
    }
}

struct Chunks<'a, 'py> {
    text: &'a Bound<'py, PyString>,
    is_ascii: bool,
    list: Bound<'py, PyList>,
    /// The character at which the last chunk ended, and the next one's body starts.
    end: usize,
}

impl Chunks<'_, '_> {
    fn extend(&mut self, fragments: &Fragments) -> PyResult<()> {
        let characters = |bytes: &[u8]| if self.is_ascii { bytes.len() } else { count_characters(bytes) };
        for (body, [overlap, ..]) in fragments.bodies().zip(fragments.slices()) {
            let start = self.end - characters(overlap);
            self.end += characters(body);
            self.list.append(slice(self.text, start, self.end)?)?;
            self.text.py().check_signals()?;
        }
        Ok(())
    }
}
