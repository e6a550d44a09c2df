//! A record's key: the values of the named paths, as bytes that are equal when the values are.
//!
//! Each value is a tag and then its text. No tag occurs in UTF-8, so the tags also part the values.

use std::borrow::Cow;

use super::path::{Evaluator, RecordPath};
use crate::error::Result;
use crate::value::{Value, json, number};

const NULL: u8 = 0xF8;
const TEXT: u8 = 0xF9;
const NUMBER: u8 = 0xFA;
const BOOL: u8 = 0xFB;
const BYTES: u8 = 0xFC;
const INSTANT: u8 = 0xFD;
const NESTED: u8 = 0xFE;
const SEVERAL: u8 = 0xFF;

/// A path to group by.
#[derive(Clone, Debug)]
pub(super) struct Key {
    pub name: String,
    pub path: RecordPath,
    /// The path as a chain of names, which needs no evaluator.
    pub names: Option<Vec<String>>,
}

impl Key {
    pub fn new(name: &str, path: RecordPath) -> Self {
        Self { name: name.into(), names: path.names(), path }
    }

    /// Appends the record's value. Gives the bits of the paths that have matched.
    #[inline]
    pub fn encode(&self, record: &Value, singles_are_lists: bool, out: &mut Vec<u8>) -> Result<u64> {
        let Some(names) = &self.names else { return self.evaluate(record, singles_are_lists, out) };
        let found = names.iter().try_fold(record, |value, name| value.field(name));
        encode_value(found.unwrap_or(&Value::Null), out);
        Ok(found.is_some().into())
    }

    fn evaluate(&self, record: &Value, singles_are_lists: bool, out: &mut Vec<u8>) -> Result<u64> {
        let mut evaluator = Evaluator::new(record, singles_are_lists);
        match &evaluator.values(&self.path)?[..] {
            [] => out.push(NULL),
            [value] => encode_value(value, out),
            values => {
                out.push(SEVERAL);
                json::write(&Value::Array(values.iter().map(|value| value.canonical()).collect()), out);
            }
        }
        Ok(evaluator.matched)
    }
}

#[inline]
pub(super) fn encode_value(value: &Value, out: &mut Vec<u8>) {
    let (tag, text) = match value {
        Value::Text(text) => (TEXT, Some(Cow::from(&**text))),
        Value::Number(text) => (NUMBER, Some(number::canonical(text))),
        Value::Null => (NULL, None),
        Value::Bool(_) => (BOOL, value.text()),
        Value::Bytes(_) => (BYTES, value.text()),
        Value::Instant(_) => (INSTANT, value.text()),
        Value::Array(_) | Value::Record(_) => (NESTED, Some(json::to_text(&value.canonical()).into())),
    };
    out.push(tag);
    out.extend_from_slice(text.unwrap_or_default().as_bytes());
}

/// Appends the value of a CSV cell that has no quotes. Says whether it is UTF-8, as it must be.
#[inline]
pub(super) fn encode_cell(cell: &[u8], out: &mut Vec<u8>) -> bool {
    out.push(if cell.is_empty() { NULL } else { TEXT });
    out.extend_from_slice(cell);
    let copy = &out[out.len() - cell.len()..];
    copy.is_ascii() || str::from_utf8(copy).is_ok()
}

/// One value of a key.
pub(super) struct KeyValue<'a> {
    /// `None` for null.
    pub text: Option<Cow<'a, str>>,
    pub is_scalar: bool,
}

pub(super) fn values(key: &[u8]) -> impl Iterator<Item = KeyValue<'_>> {
    key.chunk_by(|_, &next| next < NULL).map(|value| KeyValue {
        text: (value[0] != NULL).then(|| String::from_utf8_lossy(&value[1..])),
        is_scalar: (TEXT..NESTED).contains(&value[0]),
    })
}
