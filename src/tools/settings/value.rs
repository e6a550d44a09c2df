//! Reads an option's value as the type that its method takes.

use std::path::PathBuf;
use std::time::Duration;

use super::Choice;
use crate::error::{Error, Result};
use crate::parse_size;

/// The options that count bytes, and so take a unit.
const SIZES: [&str; 6] = ["size", "min_size", "max_size", "max_item", "max_decoded", "max_bytes"];

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
}

impl<'a> Value<'a> {
    pub fn parse<T: Parse>(self) -> Result<T> {
        T::parse(self)
    }

    pub fn text(self) -> Result<&'a str> {
        str::from_utf8(self.bytes).map_err(|_| self.not("UTF-8 text"))
    }

    /// The text on each side of the first `=`.
    pub fn pair(self, form: &str) -> Result<(&'a str, &'a str)> {
        self.text()?.split_once('=').ok_or_else(|| self.not(form))
    }

    #[cfg(unix)]
    pub fn path(self) -> Result<PathBuf> {
        Ok(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(self.bytes).into())
    }

    #[cfg(not(unix))]
    pub fn path(self) -> Result<PathBuf> {
        self.text().map(PathBuf::from)
    }

    pub fn choose<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let chosen = choices.iter().find(|(name, _)| name.as_bytes() == self.bytes);
        chosen.map(|(_, choice)| *choice).ok_or_else(|| {
            self.not(&format!("one of {}", choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")))
        })
    }

    pub fn not(self, expected: &str) -> Error {
        Error::option(self.name, format_args!("must be {expected}, not {:?}", String::from_utf8_lossy(self.bytes)))
    }
}

pub(super) trait Parse: Sized {
    fn parse(value: Value) -> Result<Self>;
}

impl<T: Choice> Parse for T {
    fn parse(value: Value) -> Result<Self> {
        value.choose(&T::all())
    }
}

macro_rules! parse {
    ($($type:ty: |$value:ident| $body:expr;)*) => {$(
        impl Parse for $type {
            fn parse($value: Value) -> Result<Self> {
                $body
            }
        }
    )*};
}

parse! {
    u64: |value| match SIZES.contains(&value.name) {
        true => parse_size(value.text()?).map_err(|error| Error::option(value.name, error.message())),
        false => value.text()?.parse().map_err(|_| value.not("a whole number from 0")),
    };
    u32: |value| value.parse::<u64>()?.try_into().map_err(|_| value.not("smaller"));
    usize: |value| value.parse::<u64>()?.try_into().map_err(|_| value.not("smaller"));
    u8: |value| if let [byte] = *value.bytes { Ok(byte) } else { Err(value.not("one byte")) };
    Option<u8>: |value| (!value.bytes.is_empty()).then(|| value.parse()).transpose();
    Duration: |value| {
        let seconds = value.text()?.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        seconds.ok_or_else(|| value.not("a number of seconds from 0"))
    };
}
