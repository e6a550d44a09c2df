//! The types of options, each of which reads a value from its text.

use std::path::PathBuf;
use std::time::Duration;

use super::{ValueType, parse_size};
use crate::error::{Error, Result};

/// What a user gave for the option `name`.
#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    pub name: &'static str,
    pub bytes: &'a [u8],
}

impl<'a> Value<'a> {
    fn text(self) -> Result<&'a str> {
        str::from_utf8(self.bytes).map_err(|_| self.must_be("UTF-8 text"))
    }

    #[cfg(unix)]
    fn path(self) -> Result<PathBuf> {
        Ok(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(self.bytes).into())
    }

    #[cfg(not(unix))]
    fn path(self) -> Result<PathBuf> {
        self.text().map(PathBuf::from)
    }

    pub fn choose<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let chosen = choices.iter().find(|(name, _)| name.as_bytes() == self.bytes);
        chosen.map(|(_, choice)| *choice).ok_or_else(|| {
            self.must_be(&format!("one of {}", choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")))
        })
    }

    fn must_be(self, expected: &str) -> Error {
        Error::option(self.name, format_args!("must be {expected}, not {:?}", String::from_utf8_lossy(self.bytes)))
    }
}

/// The type of an option: a plain Rust type, or a marker such as [`Size`] where one Rust type has several readings.
pub(crate) trait OptionType {
    const TYPE: ValueType;

    /// What the option's setter is given.
    type Parsed<'a>;

    fn parse(value: Value<'_>) -> Result<Self::Parsed<'_>>;
}

/// A number of bytes, which may have a unit.
pub(crate) struct Size;
/// UTF-8 text.
pub(crate) struct Text;
/// A regular expression or a Grok pattern.
pub(crate) struct Pattern;
/// `NAME=VALUE`, as the text on each side of the first `=`.
pub(crate) struct Pair;
/// Any bytes.
pub(crate) struct Literal;
/// Bytes that must not be shown.
#[cfg_attr(not(feature = "archive"), allow(dead_code))]
pub(crate) struct Secret;

macro_rules! option_types {
    ($($type:ty: $kind:ident, |$value:ident| -> $parsed:ty $body:block)*) => {$(
        impl OptionType for $type {
            const TYPE: ValueType = ValueType::$kind;
            type Parsed<'a> = $parsed;

            fn parse($value: Value<'_>) -> Result<Self::Parsed<'_>> $body
        }
    )*};
}

option_types! {
    bool: Switch, |value| -> bool { value.choose(&[("true", true), ("false", false), ("1", true), ("0", false)]) }
    u64: Count, |value| -> u64 { value.text()?.parse().map_err(|_| value.must_be("a whole number from 0")) }
    u32: Count, |value| -> u32 { u64::parse(value)?.try_into().map_err(|_| value.must_be("smaller")) }
    usize: Count, |value| -> usize { u64::parse(value)?.try_into().map_err(|_| value.must_be("smaller")) }
    Size: Size, |value| -> u64 { parse_size(value.text()?).map_err(|error| Error::option(value.name, error.message())) }
    Duration: Seconds, |value| -> Duration {
        let seconds = value.text()?.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        seconds.ok_or_else(|| value.must_be("a number of seconds from 0"))
    }
    Text: Text, |value| -> &'a str { value.text() }
    Pattern: Pattern, |value| -> &'a str { value.text() }
    Pair: Text, |value| -> (&'a str, &'a str) { value.text()?.split_once('=').ok_or_else(|| value.must_be("NAME=VALUE")) }
    Literal: Bytes, |value| -> &'a [u8] { Ok(value.bytes) }
    Secret: Secret, |value| -> &'a [u8] { Ok(value.bytes) }
    u8: Byte, |value| -> u8 { if let [byte] = *value.bytes { Ok(byte) } else { Err(value.must_be("one byte")) } }
    Option<u8>: OptionalByte, |value| -> Option<u8> { if value.bytes.is_empty() { Ok(None) } else { u8::parse(value).map(Some) } }
    PathBuf: Path, |value| -> PathBuf { value.path() }
}

/// The type of an option that takes one of a few names.
pub trait Choice: Copy {
    /// Each name, with what it stands for.
    fn all() -> Vec<(&'static str, Self)>;
}

impl<T: Choice> OptionType for T {
    const TYPE: ValueType = ValueType::Choice(|| T::all().into_iter().map(|(name, _)| name).collect());
    type Parsed<'a> = T;

    fn parse(value: Value<'_>) -> Result<T> {
        value.choose(&T::all())
    }
}

/// Implements [`Choice`] for an enum, from the name of each variant.
macro_rules! choices {
    ($type:ty { $($name:literal => $variant:ident),* $(,)? }) => {
        impl $crate::options::Choice for $type {
            fn all() -> Vec<(&'static str, Self)> {
                vec![$(($name, Self::$variant)),*]
            }
        }
    };
}
pub(crate) use choices;
