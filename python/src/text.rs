//! Cuts a `str` into a list of `str`.
//!
//! Converting would take longer than cutting. So the text is encoded in pieces that stay in the cache, and the chunks are
//! sliced from the `str` itself, which needs no decoding.

use fragmenta::internal::count_characters;
use fragmenta::settings::{AnySplitter, Settings};
use fragmenta::{Compression, Feeder, Fragments};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString};
use pyo3::{ffi, intern};

use crate::call::{SMALL_INPUT, without_gil};
use crate::error::OrRaise;

/// The characters that are encoded and cut at a time.
const PIECE: usize = 64 << 10;
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

pub(crate) fn chunks<'py>(splitter: &AnySplitter, text: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyList>> {
    let py = text.py();
    // This gives a plain `str` for a subclass, whose own methods could say anything.
    let text = &slice(text, 0, isize::MAX as usize)?;
    let (len, is_ascii) = (text.len()?, text.call_method0(intern!(py, "isascii"))?.is_truthy()?);
    let first = encode(text, 0)?;
    let has_mark = first.as_bytes().starts_with(BYTE_ORDER_MARK.as_bytes());
    let mut feeder = feeder(splitter, first.as_bytes()).or_raise()?;
    let mut chunks = Chunks { text, is_ascii, list: PyList::empty(py), end: has_mark.into() };

    let (mut piece, mut start) = (first, 0);
    loop {
        start += PIECE;
        let (bytes, is_last) = (piece.as_bytes(), start >= len);
        let mut cut = || {
            feeder.feed(bytes);
            if is_last {
                feeder.finish();
            }
            std::iter::from_fn(|| feeder.next_many()).collect::<fragmenta::Result<Vec<_>>>()
        };
        let found = if bytes.len() < SMALL_INPUT { cut().or_raise() } else { without_gil(py, cut) }?;
        found.iter().try_for_each(|fragments| chunks.extend(fragments))?;
        if is_last {
            return Ok(chunks.list);
        }
        py.check_signals()?;
        piece = encode(text, start)?;
    }
}

/// A `str` is never compressed, even if it starts like a compressed file.
fn feeder(splitter: &AnySplitter, start: &[u8]) -> fragmenta::Result<Feeder> {
    if Compression::of(start).is_none() {
        return splitter.feeder();
    }
    let mut plain = splitter.clone();
    plain.set("decompress", "false")?;
    plain.feeder()
}

/// The UTF-8 of the piece that starts at this character.
fn encode<'py>(text: &Bound<'py, PyString>, start: usize) -> PyResult<Bound<'py, PyBytes>> {
    // The error for a lone surrogate must give its place in the whole text.
    slice(text, start, start + PIECE)?.encode_utf8().map_err(|error| text.encode_utf8().err().unwrap_or(error))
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
        }
        Ok(())
    }
}
