//! A record's key: the values of the named paths, as bytes that are equal when the values are.
//!
//! Each value is a tag and then its text. No tag occurs in UTF-8, so the tags also separate the values.

use std::borrow::Cow;
use std::ops::Range;

use super::text::is_utf8;
use super::{Value, json, number};
use crate::fragment::Table;
use crate::simd::{Isa, Kernel, Simd};

const NULL: u8 = 0xF8;
const TEXT: u8 = 0xF9;
const NUMBER: u8 = 0xFA;
const BOOL: u8 = 0xFB;
const BYTES: u8 = 0xFC;
const INSTANT: u8 = 0xFD;
const NESTED: u8 = 0xFE;
const SEVERAL: u8 = 0xFF;

/// The keys of some records, end to end.
#[derive(Default)]
pub(crate) struct Keys {
    pub bytes: Vec<u8>,
    pub ends: Vec<usize>,
}

/// Appends what one path gave: nothing, a value, or several.
pub(crate) fn encode_values(values: &[Cow<Value>], out: &mut Vec<u8>) {
    match values {
        [] => out.push(NULL),
        [value] => encode_value(value, out),
        _ => {
            out.push(SEVERAL);
            out.extend(json::to_text(&Value::Array(values.iter().map(|value| value.canonical()).collect())).bytes());
        }
    }
}

#[inline]
pub(crate) fn encode_value(value: &Value, out: &mut Vec<u8>) {
    let (tag, text) = match value {
        Value::Mixed(mixed) => return encode_value(&mixed.written, out),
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

/// Appends text, and says whether it is UTF-8, as it must be.
#[inline]
pub(crate) fn encode_text(text: &[u8], out: &mut Vec<u8>) -> bool {
    out.push(TEXT);
    out.extend_from_slice(text);
    is_utf8(&out[out.len() - text.len()..])
}

/// Appends the value of a CSV cell that has no quotes. Says whether it is UTF-8, as it must be.
#[inline]
pub(crate) fn encode_cell(cell: &[u8], out: &mut Vec<u8>) -> bool {
    if cell.is_empty() {
        out.push(NULL);
    }
    cell.is_empty() || encode_text(cell, out)
}

/// One value of a key.
pub(crate) struct KeyValue<'a> {
    /// `None` for null.
    pub text: Option<Cow<'a, str>>,
    pub is_scalar: bool,
}

pub(crate) fn values(key: &[u8]) -> impl Iterator<Item = KeyValue<'_>> {
    key.chunk_by(|_, &next| next < NULL).map(|value| KeyValue {
        text: (value[0] != NULL).then(|| String::from_utf8_lossy(&value[1..])),
        is_scalar: (TEXT..NESTED).contains(&value[0]),
    })
}

/// Finds the commonest keys, such as a column of CSV, with bit masks and without reading the records.
pub(crate) trait KeyFinder: Send + Sync {
    /// Appends the keys of `rows`, up to the first row that needs the reader. Returns that row.
    fn find(&self, isa: Isa, table: &Table, rows: Range<usize>, keys: &mut Keys) -> usize;
}

/// The part of a [`KeyFinder`] that differs between formats. `encode` must be `#[inline(always)]`.
pub(crate) trait FindKey: Send + Sync {
    /// Appends the key of the record that is the first `len` of `bytes`, or part of it and `None`.
    fn encode(&self, simd: impl Simd, bytes: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()>;
}

impl<F: FindKey> KeyFinder for F {
    fn find(&self, isa: Isa, table: &Table, rows: Range<usize>, keys: &mut Keys) -> usize {
        isa.run(FindKeys { finder: self, table, rows, keys })
    }
}

struct FindKeys<'a, F> {
    finder: &'a F,
    table: &'a Table,
    rows: Range<usize>,
    keys: &'a mut Keys,
}

impl<F: FindKey> Kernel for FindKeys<'_, F> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        for row in self.rows.clone() {
            let (body, key_start) = (self.table.body(row), self.keys.bytes.len());
            let bytes = &self.table.bytes[body.start..];
            simd.prefetch(bytes, 2048);
            simd.prefetch(bytes, 2048 + 64);
            if self.finder.encode(simd, bytes, body.len(), &mut self.keys.bytes).is_none() {
                self.keys.bytes.truncate(key_start);
                return row;
            }
            self.keys.ends.push(self.keys.bytes.len());
        }
        self.rows.end
    }
}

/// The bits below the lowest of `marks`, or all bits if there is none.
#[inline(always)]
pub(crate) fn before_first(marks: u64) -> u64 {
    !marks & marks.wrapping_sub(1)
}
