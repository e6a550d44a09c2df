//! Reads strings and line ends in JSON text that is known to be valid.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::Deserializer as _;
use serde::de::Visitor;

/// The text of a JSON string, given with its quotes. Half a surrogate pair becomes U+FFFD.
pub(crate) fn unquote(string: &[u8]) -> Option<Cow<'_, str>> {
    /// Asks for bytes, since serde_json then lets lone surrogates through, as RFC 8259 does.
    struct Lossy;
    impl<'de> Visitor<'de> for Lossy {
        type Value = Cow<'de, str>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
            Ok(String::from_utf8_lossy(bytes))
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
            let mut text = String::with_capacity(bytes.len());
            for chunk in bytes.utf8_chunks() {
                text.push_str(chunk.valid());
                // A surrogate is three invalid chunks, of which only the first is not a continuation byte.
                text.extend(chunk.invalid().first().filter(|&&byte| byte >= 0xC0).map(|_| char::REPLACEMENT_CHARACTER));
            }
            Ok(text.into())
        }
    }
    let mut parser = serde_json::Deserializer::from_slice(string);
    parser.deserialize_bytes(Lossy).ok().filter(|_| parser.end().is_ok())
}

/// The place of the last string in valid JSON text that ends outside a string, with its quotes.
pub(crate) fn last_string(text: &[u8]) -> Option<Range<usize>> {
    let mut quotes = memchr::memrchr_iter(b'"', text);
    let close = quotes.next()?;
    // A quote inside a string has a backslash before it, and an opening quote never has.
    let open = quotes.find(|&at| at == 0 || text[at - 1] != b'\\')?;
    Some(open..close + 1)
}

/// Inside a value, whitespace always has a bracket, a comma or a colon on one side that could not end or start one.
pub(crate) fn has_value_over_lines(json: &[u8]) -> bool {
    let mut rest = json;
    while let Some(at) = memchr::memchr2(b'\n', b'\r', rest) {
        let (before, after) = (rest[..at].trim_ascii_end(), rest[at..].trim_ascii_start());
        if matches!(before, [.., b'{' | b'[' | b',' | b':']) || matches!(after, [b'}' | b']' | b',' | b':', ..]) {
            return true;
        }
        rest = after;
    }
    false
}
