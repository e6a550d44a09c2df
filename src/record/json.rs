//! JSON text to values and back. Numbers keep their spelling, and fields that nobody wants are stepped over.
//!
//! The splitter has validated the text. Bytes that changed since then give an error or a wrong value, never a panic.

use std::borrow::Cow;

use super::value::{Fields, MAX_DEPTH, Value, Wanted, bad_record, too_deep};
use crate::error::{Error, Result};
use crate::fragment::json_text::unquote;

/// Reads a valid value. Of an object, it adds the `wanted` fields to `fields` and looks no further than the last.
#[inline]
pub(super) fn read<'a>(bytes: &'a [u8], wanted: &Wanted, mut fields: Fields<'a>) -> Result<Value<'a>> {
    let mut parser = Parser { bytes, at: 0 };
    let (Wanted::Only(names), b'{') = (wanted, parser.peek()?) else { return parser.value(0) };
    while fields.len() < names.len() && parser.has_next(b'}')? {
        let quoted = parser.quoted()?;
        let spelled = &quoted[1..quoted.len() - 1];
        let is_wanted = spelled.contains(&b'\\') || names.iter().any(|name| name.as_bytes() == spelled);
        parser.step()?;
        match is_wanted.then(|| string(quoted)).transpose()? {
            Some(name) if wanted.has(&name) && fields.iter().all(|(seen, _)| *seen != name) => {
                fields.push((name, parser.value(1)?));
            }
            _ => parser.skip()?,
        }
    }
    Ok(Value::Record(fields))
}

/// Refuses valid JSON with half a surrogate pair, which reads as U+FFFD: no other format can hold it.
#[inline]
pub(super) fn check_surrogates(mut rest: &[u8]) -> Result<()> {
    let unit =
        |escape: &[u8]| u16::from_str_radix(str::from_utf8(escape.strip_prefix(br"\u")?.get(..4)?).ok()?, 16).ok();
    while let Some(start) = memchr::memchr(b'\\', rest) {
        let escape = &rest[start..];
        let len = match unit(escape) {
            Some(0xD800..0xDC00) if matches!(unit(&escape[6..]), Some(0xDC00..0xE000)) => 12,
            Some(half @ 0xD800..0xE000) => {
                return Err(bad_record(format!("\\u{half:04x} is half a surrogate pair, so it cannot be converted")));
            }
            _ => 2,
        };
        rest = escape.get(len..).unwrap_or_default();
    }
    Ok(())
}

/// Reads text that nothing has validated.
pub(super) fn parse(text: &str) -> Result<Value<'_>> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| bad_record(format!("not JSON: {error}")))?;
    read(text.as_bytes(), &Wanted::All, Vec::new())
}

struct Parser<'a> {
    bytes: &'a [u8],
    at: usize,
}

#[cold]
fn changed() -> Error {
    bad_record("the input changed while it was read")
}

#[inline]
fn string(quoted: &[u8]) -> Result<Cow<'_, str>> {
    let spelled = &quoted[1..quoted.len() - 1];
    if spelled.contains(&b'\\') { unquote(quoted) } else { str::from_utf8(spelled).ok().map(Cow::from) }
        .ok_or_else(changed)
}

impl<'a> Parser<'a> {
    /// The next byte that is not whitespace.
    #[inline]
    fn peek(&mut self) -> Result<u8> {
        loop {
            match *self.bytes.get(self.at).ok_or_else(changed)? {
                ..=b' ' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    /// Takes one punctuation mark.
    #[inline]
    fn step(&mut self) -> Result<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    /// Steps over the bracket or the comma before a member, or else to after `close`.
    #[inline]
    fn has_next(&mut self, close: u8) -> Result<bool> {
        if self.step()? == close {
            return Ok(false);
        }
        let is_empty = self.peek()? == close;
        self.at += usize::from(is_empty);
        Ok(!is_empty)
    }

    /// The next string, with its quotes.
    #[inline]
    fn quoted(&mut self) -> Result<&'a [u8]> {
        self.step()?;
        let start = self.at - 1;
        loop {
            let rest = self.bytes.get(self.at..).ok_or_else(changed)?;
            let stop = memchr::memchr2(b'"', b'\\', rest).ok_or_else(changed)?;
            if rest[stop] == b'"' {
                self.at += stop + 1;
                return Ok(&self.bytes[start..self.at]);
            }
            self.at += stop + 2;
        }
    }

    /// The next number or literal.
    #[inline]
    fn word(&mut self) -> &'a [u8] {
        let rest = &self.bytes[self.at..];
        let len = rest.iter().position(|byte| matches!(byte, 0..=b' ' | b',' | b']' | b'}')).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    #[inline]
    fn skip(&mut self) -> Result<()> {
        let mut depth = 0usize;
        loop {
            match self.peek()? {
                b'"' => _ = self.quoted()?,
                b'[' | b'{' => (depth, self.at) = (depth + 1, self.at + 1),
                b']' | b'}' => (depth, self.at) = (depth.saturating_sub(1), self.at + 1),
                _ if depth == 0 => _ = self.word(),
                _ => self.at += 1,
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    fn value(&mut self, depth: usize) -> Result<Value<'a>> {
        Ok(match self.peek()? {
            b'"' => Value::Text(string(self.quoted()?)?),
            b'[' | b'{' if depth >= MAX_DEPTH => return Err(too_deep()),
            b'[' => {
                let mut items = Vec::new();
                while self.has_next(b']')? {
                    items.push(self.value(depth + 1)?);
                }
                Value::Array(items)
            }
            b'{' => {
                let mut fields = Vec::new();
                while self.has_next(b'}')? {
                    let name = string(self.quoted()?)?;
                    self.step()?;
                    fields.push((name, self.value(depth + 1)?));
                }
                Value::Record(fields)
            }
            _ => match str::from_utf8(self.word()).map_err(|_| changed())? {
                "null" => Value::Null,
                "true" => Value::Bool(true),
                "false" => Value::Bool(false),
                // No JSON number is one of these, so they travel as text.
                word @ ("NaN" | "Infinity" | "-Infinity") => Value::text_of(word),
                word => Value::Number(word.into()),
            },
        })
    }
}

/// Writes the value on one line.
pub(super) fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => {
            out.extend_from_slice(value.text().as_deref().unwrap_or("null").as_bytes());
        }
        Value::Text(_) | Value::Bytes(_) | Value::Instant(_) => write_string(&value.text().unwrap_or_default(), out),
        Value::Array(items) => write_list(*b"[]", items, out, write),
        Value::Record(fields) => write_list(*b"{}", fields, out, |(name, value), out| {
            write_string(name, out);
            out.push(b':');
            write(value, out);
        }),
    }
}

fn write_list<T>([open, close]: [u8; 2], items: &[T], out: &mut Vec<u8>, write: impl Fn(&T, &mut Vec<u8>)) {
    out.push(open);
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            out.push(b',');
        }
        write(item, out);
    }
    out.push(close);
}

fn write_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a vector takes any text");
}

pub(super) fn to_text(value: &Value) -> String {
    let mut out = Vec::new();
    write(value, &mut out);
    String::from_utf8(out).expect("JSON is made of text")
}
