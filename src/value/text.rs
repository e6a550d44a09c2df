//! Turns the bytes of a record into text.

use std::borrow::Cow;

use super::bad_record;
use crate::error::{Error, Result};

/// Text that is not UTF-8 can still be grouped, as Windows-1252 has a character for each byte, but to convert it would be to guess.
#[inline]
pub(crate) fn decode(bytes: Cow<'_, [u8]>, is_for_keys: bool) -> Result<Cow<'_, str>> {
    let bytes = match bytes {
        Cow::Borrowed(bytes) => match str::from_utf8(bytes) {
            Ok(text) => return Ok(text.into()),
            Err(_) => bytes.to_vec(),
        },
        Cow::Owned(bytes) => bytes,
    };
    match String::from_utf8(bytes) {
        Ok(text) => Ok(text.into()),
        Err(error) if is_for_keys => {
            Ok(encoding_rs::WINDOWS_1252.decode_without_bom_handling(error.as_bytes()).0.into_owned().into())
        }
        Err(_) => Err(not_utf8("record")),
    }
}

#[cold]
pub(crate) fn not_utf8(part: &str) -> Error {
    bad_record(format!("the {part} is not UTF-8, so it cannot be converted"))
        .with_hint("recode the file first, as with iconv -f WINDOWS-1252 -t UTF-8")
}

pub(crate) fn one_line_end(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}
