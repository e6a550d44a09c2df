//! The values of options: choices, literal text and bytes in hex.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, PathBufValueParser, PossibleValuesParser, TypedValueParser};
use fragmenta::Bytes;
use fragmenta::settings::Choice;

/// Text with `\n`, `\r`, `\t`, `\0`, `\\` and `\xNN`.
pub(crate) fn literal() -> impl TypedValueParser<Value = Bytes> {
    OsStringValueParser::new().try_map(unescape)
}

/// A file or folder to write, where standard output cannot stand in.
pub(crate) fn output() -> impl TypedValueParser<Value = PathBuf> {
    let problem = "this cannot be standard output; for the name itself, write ./-";
    PathBufValueParser::new().try_map(move |path| if path.as_os_str() == "-" { Err(problem) } else { Ok(path) })
}

fn names<T: Choice>() -> PossibleValuesParser {
    PossibleValuesParser::new(T::all().into_iter().map(|(name, _)| name))
}

/// One of the library's enums, by name.
pub(crate) fn choice<T: Choice + Send + Sync + 'static>() -> impl TypedValueParser<Value = T> {
    names::<T>().map(|chosen| T::all().into_iter().find(|(name, _)| *name == chosen).expect("only these names pass").1)
}

fn unescape(text: OsString) -> Result<Bytes, &'static str> {
    let (mut rest, mut bytes) = (text.as_encoded_bytes(), Vec::new());
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return Ok(bytes.into()),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'0', rest @ ..] => (0, rest),
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            // A backslash on its own can mean nothing else.
            [b'\\'] if bytes.is_empty() => (b'\\', &rest[1..]),
            [b'\\', b'x', high, low, rest @ ..] => (hex_byte(&[*high, *low]).ok_or(r"\x needs two hex digits")?, rest),
            [b'\\', ..] => return Err(r"a backslash must start \n, \r, \t, \0, \\ or \xNN"),
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
    }
}

pub(crate) fn hex(text: &str) -> Result<Bytes, &'static str> {
    let digits: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
    digits.chunks(2).map(hex_byte).collect::<Option<_>>().ok_or("must be pairs of hex digits, such as 0d0a")
}

fn hex_byte(digits: &[u8]) -> Option<u8> {
    let [high, low] = <[u8; 2]>::try_from(digits).ok()?.map(|digit| char::from(digit).to_digit(16));
    Some((high? << 4 | low?) as u8)
}
