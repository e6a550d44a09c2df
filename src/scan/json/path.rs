//! Compiles the part of RFC 9535 JSONPath that can be followed in one pass.
//!
//! A library judges the syntax, so this only has to take a valid path apart.

use std::fmt;

use serde_json_path::JsonPath;

use super::filter::Filter;
use super::tokens::{string_is, trim_whitespace};
use crate::error::{Error, Result};
use crate::fragment::json_text::unquote;

/// A set of steps is one word, with a bit to spare for a match.
const MOST_STEPS: usize = 63;
/// The library's parser recurses, and goes back over what it has read.
const MOST_NESTED: usize = 12;

#[derive(Debug, Default)]
pub(crate) struct Path {
    text: String,
    pub(super) steps: Vec<Step>,
}

#[derive(Debug)]
pub(super) struct Step {
    /// Whether it applies at any depth: `..`.
    pub descends: bool,
    pub test: Test,
}

#[derive(Debug)]
pub(super) enum Test {
    Name(String),
    Index(u64),
    Slice { start: u64, end: u64, step: u64 },
    Any,
    Filter(Filter),
}

/// What a value is to its container.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    /// With its quotes.
    Key(&'a [u8]),
    Index(u64),
}

impl Test {
    /// A filter gives false here, as it needs the value.
    #[inline]
    pub fn accepts(&self, place: Place) -> bool {
        match (self, place) {
            (Self::Any, _) => true,
            (Self::Name(name), Place::Key(key)) => string_is(key, name),
            (&Self::Index(wanted), Place::Index(index)) => index == wanted,
            (&Self::Slice { start, end, step }, Place::Index(index)) => {
                (start..end).contains(&index) && (index - start).checked_rem(step) == Some(0)
            }
            _ => false,
        }
    }
}

impl Path {
    /// `option` is the name that an error gives.
    pub fn parse(option: &str, text: &str) -> Result<Self> {
        let refuse = |problem: String| Error::option(option, format!("{text:?} {problem}"));
        if structure(text).any(|(_, _, depth)| depth > MOST_NESTED) {
            return Err(refuse(format!("has brackets nested more than {MOST_NESTED} deep")));
        }
        parse_with_library(text).map_err(|error| {
            refuse(format!("is not a JSONPath: {error}"))
                .with_hint("a path looks like $.orders, $.*.items[0] or $['odd key']")
        })?;
        let (mut rest, mut steps) = (text[1..].trim_ascii_start(), Vec::new());
        while !rest.is_empty() {
            let (step, after) = parse_step(rest).map_err(|what| refuse(format!("has {what}, which is unsupported")))?;
            steps.push(step);
            rest = after.trim_ascii_start();
        }
        if steps.len() > MOST_STEPS {
            return Err(refuse(format!("has more than {MOST_STEPS} steps")));
        }
        Ok(Self { text: text.into(), steps })
    }

    /// Whether it has only names and indexes.
    pub fn is_definite(&self) -> bool {
        self.leading_steps() == self.steps.len()
    }

    /// The number of names and indexes that the path starts with.
    pub(super) fn leading_steps(&self) -> usize {
        self.steps
            .iter()
            .take_while(|step| !step.descends && matches!(step.test, Test::Name(_) | Test::Index(_)))
            .count()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The library panics where a path ends inside a `\u` escape, and knows surrogates only in upper case.
pub(super) fn parse_with_library(text: &str) -> Result<JsonPath, String> {
    let (mut spelled, mut at) = (text.to_owned(), 0);
    while let Some(distance) = text[at..].find('\\') {
        at += distance + 1;
        if text[at..].starts_with('u') {
            let digits = spelled.get_mut(at + 1..at + 5).filter(|_| at + 5 < text.len());
            digits.ok_or("a \\u escape needs four digits and a closing quote")?.make_ascii_uppercase();
        }
        at += usize::from(text[at..].starts_with('\\'));
    }
    JsonPath::parse(&spelled).map_err(|error| error.to_string())
}

/// The bytes of `text` that are outside quotes, each with its place and the number of brackets open after it.
pub(super) fn structure(text: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let (mut quote, mut is_escaped, mut depth) = (None, false, 0_usize);
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        match (quote, byte) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), b'\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|&open| open != byte),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, _) => {
                depth = (depth + usize::from(matches!(byte, b'[' | b'(')))
                    .saturating_sub(matches!(byte, b']' | b')').into());
                return Some((at, byte, depth));
            }
        }
        None
    })
}

/// The error names what cannot be followed in one pass.
fn parse_step(text: &str) -> Result<(Step, &str), &'static str> {
    let (descends, text) = (text.starts_with(".."), text.trim_start_matches('.'));
    if !text.starts_with('[') {
        let (name, rest) = text.split_at(text.find(['.', '[', ' ', '\t', '\n', '\r']).unwrap_or(text.len()));
        return Ok((Step { descends, test: if name == "*" { Test::Any } else { Test::Name(name.into()) } }, rest));
    }
    let (close, ..) = structure(text).find(|&(_, _, depth)| depth == 0).ok_or("an open bracket")?;
    let selector = text[1..trim_whitespace(text.as_bytes(), close)].trim_ascii_start();
    if structure(selector).any(|(_, byte, depth)| byte == b',' && depth == 0) {
        return Err("a list of selectors");
    }
    let test = match selector.as_bytes() {
        b"*" => Test::Any,
        [b'?', ..] => Test::Filter(Filter::parse(selector)?),
        [b'\'' | b'"', inner @ .., _] => Test::Name(unquote_name(inner).ok_or("a bad name")?),
        _ => parse_numbers(selector)?,
    };
    Ok((Step { descends, test }, &text[close + 1..]))
}

/// A name has JSON's escapes, but may be in single quotes.
fn unquote_name(mut inner: &[u8]) -> Option<String> {
    let mut json = vec![b'"'];
    loop {
        let (spelled, len): (&[u8], _) = match inner {
            [] => break,
            [b'\\', b'\'', ..] => (b"'", 2),
            [b'\\', _, ..] => (&inner[..2], 2),
            [b'"', ..] => (b"\\\"", 1),
            _ => (&inner[..1], 1),
        };
        json.extend_from_slice(spelled);
        inner = &inner[len..];
    }
    json.push(b'"');
    unquote(&json).map(Into::into)
}

fn parse_numbers(selector: &str) -> Result<Test, &'static str> {
    let mut numbers = selector.split(':').map(str::trim_ascii);
    let mut next = |absent, refusal| match numbers.next() {
        None | Some("") => Ok(absent),
        Some(number) => number.parse::<u64>().map_err(|_| refusal),
    };
    if !selector.contains(':') {
        return Ok(Test::Index(next(0, "a negative index")?));
    }
    let from_the_end = "a slice that counts from the end";
    Ok(Test::Slice {
        start: next(0, from_the_end)?,
        end: next(u64::MAX, from_the_end)?,
        step: next(1, "a backward slice")?,
    })
}
