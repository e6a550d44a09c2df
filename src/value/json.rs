//! JSON text to values and back. Numbers keep their spelling, and fields that nobody wants are stepped over.
//!
//! The splitter has validated the text. Bytes that changed since then give an error or a wrong value, never a panic.

use std::borrow::Cow;
use std::ops::Range;

use super::{Fields, MAX_DEPTH, Value, Wanted, bad_record, changed, too_deep, utf8};
use crate::error::Result;
use crate::format::json::text::unquote;

/// Reads a valid value. Of an object, it adds the `wanted` fields to `fields` and looks no further than the last.
#[inline]
pub(crate) fn read<'a>(bytes: &'a [u8], wanted: &Wanted, mut fields: Fields<'a>) -> Result<Value<'a>> {
    let mut parser = Parser { bytes, text: if let Wanted::Only(_) = wanted { None } else { utf8(bytes) }, at: 0 };
    if parser.peek()? != b'{' {
        return parser.value(0);
    }
    if let Wanted::Only(names) = wanted {
        return parser.pick(names, fields);
    }
    while parser.has_next(b'}')? {
        let name = parser.name()?;
        let value = match wanted {
            Wanted::Names => parser.skip().map(|_| Value::Null)?,
            Wanted::Flat(whole) if !whole.iter().any(|own| *own == name) => parser.flat()?,
            _ => parser.value(1)?,
        };
        fields.push((name, value));
    }
    Ok(Value::Record(fields))
}

/// Calls `take` with the value that the rest of a valid object starts with, if that is short.
#[inline]
pub(crate) fn with_first_value(bytes: &[u8], take: impl FnOnce(&Value)) -> Option<()> {
    let mut parser = Parser { bytes, text: None, at: 0 };
    parser.skip().ok()?;
    let mut copy = [0; 128];
    copy.get_mut(..=parser.at)?.copy_from_slice(bytes.get(..=parser.at)?);
    Parser { bytes: &copy[..=parser.at], text: None, at: 0 }.value(1).ok().map(|value| take(&value))
}

/// Refuses valid JSON with half a surrogate pair, which reads as U+FFFD: no other format can hold it.
#[inline]
pub(crate) fn check_surrogates(mut rest: &[u8]) -> Result<()> {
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
pub(crate) fn parse(text: &str) -> Result<Value<'_>> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| bad_record(format!("not JSON: {error}")))?;
    read(text.as_bytes(), &Wanted::All, Vec::new())
}

/// The number of bytes before the first that a string has to escape. Most strings end sooner than a vector search
/// has started.
#[inline(always)]
fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let (words, rest) = bytes.as_chunks::<8>();
    for (number, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // A borrow can mark a byte falsely, but only above one that is truly marked.
        let equal = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        let marks = (equal(b'"') | equal(b'\\') | word.wrapping_sub(ONES * 0x20)) & !word & (ONES << 7);
        if marks != 0 {
            return 8 * number + marks.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + rest.iter().position(|byte| matches!(byte, 0..0x20 | b'"' | b'\\')).unwrap_or(rest.len())
}

struct Parser<'a> {
    bytes: &'a [u8],
    /// The same, where they have been checked as a whole.
    text: Option<&'a str>,
    at: usize,
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn text(&self, range: Range<usize>) -> Result<&'a str> {
        match self.text {
            Some(text) => text.get(range),
            None => str::from_utf8(&self.bytes[range]).ok(),
        }
        .ok_or_else(changed)
    }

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

    /// Where the next string is between its quotes, and whether it has an escape.
    #[inline(always)]
    fn spelled(&mut self) -> Result<(Range<usize>, bool)> {
        self.step()?;
        let (start, mut has_escape) = (self.at, false);
        loop {
            self.at += plain_len(self.bytes.get(self.at..).ok_or_else(changed)?) + 1;
            if self.bytes.get(self.at - 1) == Some(&b'"') {
                return Ok((start..self.at - 1, has_escape));
            }
            (self.at, has_escape) = (self.at + 1, true);
        }
    }

    #[inline(always)]
    fn unescaped(&self, (inside, has_escape): (Range<usize>, bool)) -> Result<Cow<'a, str>> {
        if has_escape {
            return unquote(&self.bytes[inside.start - 1..inside.end + 1]).ok_or_else(changed);
        }
        self.text(inside).map(Cow::from)
    }

    /// A member's name. It also takes the colon.
    #[inline(always)]
    fn name(&mut self) -> Result<Cow<'a, str>> {
        let spelled = self.spelled()?;
        self.step()?;
        self.unescaped(spelled)
    }

    /// Where the next number or literal is.
    #[inline]
    fn word(&mut self) -> Range<usize> {
        let (start, rest) = (self.at, &self.bytes[self.at..]);
        self.at += rest.iter().position(|byte| matches!(byte, 0..=b' ' | b',' | b']' | b'}')).unwrap_or(rest.len());
        start..self.at
    }

    /// Steps over a value, and says whether [`write`] would spell it the same.
    #[inline]
    fn skip(&mut self) -> Result<bool> {
        match self.peek()? {
            b'"' => return Ok(!self.spelled()?.1),
            b'[' | b'{' => {}
            _ => return Ok(!self.word().is_empty()),
        }
        let (mut depth, mut is_plain) = (0usize, true);
        loop {
            match *self.bytes.get(self.at).ok_or_else(changed)? {
                b'"' => {
                    is_plain &= !self.spelled()?.1;
                    continue;
                }
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.saturating_sub(1),
                byte => is_plain &= !matches!(byte, 0..=b' ' | b'N' | b'I'),
            }
            self.at += 1;
            if depth == 0 {
                return Ok(is_plain);
            }
        }
    }

    /// The first fields of an object that have these names.
    #[inline]
    fn pick(&mut self, names: &[String], mut fields: Fields<'a>) -> Result<Value<'a>> {
        while fields.len() < names.len() && self.has_next(b'}')? {
            let (inside, has_escape) = self.spelled()?;
            self.step()?;
            let is_wanted = has_escape || names.iter().any(|name| *name.as_bytes() == self.bytes[inside.clone()]);
            match is_wanted.then(|| self.unescaped((inside, has_escape))).transpose()? {
                Some(name) if names.iter().any(|own| *own == name) && fields.iter().all(|(seen, _)| *seen != name) => {
                    fields.push((name, self.value(1)?));
                }
                _ => _ = self.skip()?,
            }
        }
        Ok(Value::Record(fields))
    }

    /// A field's value or, where that saves taking it apart, its JSON text.
    fn flat(&mut self) -> Result<Value<'a>> {
        let (is_nested, start) = (matches!(self.peek()?, b'[' | b'{'), self.at);
        if is_nested && self.skip()? {
            return self.text(start..self.at).map(Value::text_of);
        }
        self.at = start;
        self.value(1)
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<Value<'a>> {
        Ok(match self.peek()? {
            b'"' => Value::Text(self.spelled().and_then(|spelled| self.unescaped(spelled))?),
            open @ (b'[' | b'{') => self.nested(open, depth)?,
            _ => {
                let word = self.word();
                match self.text(word)? {
                    "null" => Value::Null,
                    "true" => Value::Bool(true),
                    "false" => Value::Bool(false),
                    // No JSON number is one of these, so they travel as text.
                    word @ ("NaN" | "Infinity" | "-Infinity") => Value::text_of(word),
                    word => Value::Number(word.into()),
                }
            }
        })
    }

    fn nested(&mut self, open: u8, depth: usize) -> Result<Value<'a>> {
        if depth >= MAX_DEPTH {
            return Err(too_deep());
        } else if open == b'[' {
            let mut items = Vec::new();
            while self.has_next(b']')? {
                items.push(self.value(depth + 1)?);
            }
            return Ok(Value::Array(items));
        }
        let mut fields = Vec::new();
        while self.has_next(b'}')? {
            fields.push((self.name()?, self.value(depth + 1)?));
        }
        Ok(Value::Record(fields))
    }
}

/// Writes the value on one line.
#[inline(always)]
pub(crate) fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(truth) => out.extend_from_slice(if *truth { b"true" } else { b"false" }),
        Value::Number(text) => out.extend_from_slice(text.as_bytes()),
        Value::Text(text) => write_string(text, out),
        other => write_other(other, out),
    }
}

fn write_other(value: &Value, out: &mut Vec<u8>) {
    let close = match value {
        Value::Array(items) => {
            out.push(b'[');
            for item in items {
                write(item, out);
                out.push(b',');
            }
            b']'
        }
        Value::Record(fields) => {
            out.push(b'{');
            for (name, value) in fields {
                write_string(name, out);
                out.push(b':');
                write(value, out);
                out.push(b',');
            }
            b'}'
        }
        _ => return write_string(&value.text().unwrap_or_default(), out),
    };
    out.pop_if(|last| *last == b',');
    out.push(close);
}

#[inline(always)]
fn write_string(text: &str, out: &mut Vec<u8>) {
    if plain_len(text.as_bytes()) < text.len() {
        return serde_json::to_writer(out, text).expect("a vector takes any text");
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

pub(crate) fn to_text(value: &Value) -> String {
    let mut out = Vec::new();
    write(value, &mut out);
    String::from_utf8(out).expect("JSON is made of text")
}
