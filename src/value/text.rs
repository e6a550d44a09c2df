//! Turns the bytes of a record into text.

use std::borrow::Cow;

use super::bad_record;
use crate::error::{Error, message};

/// As `str::from_utf8(bytes).is_ok()`, with vectors.
#[inline]
pub(crate) fn is_utf8(bytes: &[u8]) -> bool {
    bytes.is_ascii() || encoding_rs::Encoding::utf8_valid_up_to(bytes) == bytes.len()
}

#[cold]
pub(crate) fn not_utf8(part: &str) -> Error {
    bad_record(format!("the {part} is not UTF-8"))
        .with_hint(message!("name the file's encoding, as in `encoding=windows-1252`"))
}

pub(crate) fn one_line_end(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}
