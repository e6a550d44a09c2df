//! Finds the members and the elements of one value in its text, without building anything.
//!
//! The text need not have been validated. What is not JSON gives some answer, and no panic.

use std::ops::Range;

use memchr::memmem::Finder;

use super::exact::tokens::{StringRead, ends_scalar, read_string, skip_whitespace, string_is};
use super::select::read_key;

/// The name of a member.
#[derive(Debug)]
pub(super) struct Name {
    pub text: String,
    /// A key with this name has one of these in it: the name as it is, or an escape that could spell some of it.
    signs: Box<[Finder<'static>; 2]>,
}

impl Name {
    pub fn new(text: String) -> Self {
        let escape = if text.contains(|letter| matches!(letter, ..' ' | '"' | '/' | '\\')) { "\\" } else { "\\u" };
        let signs = [&format!("\"{text}\""), escape].map(|sign| Finder::new(sign).into_owned());
        Self { text, signs: Box::new(signs) }
    }

    /// The value of this member of `object`. Of several it gives the last, as most JSON readers do.
    pub fn find<'a>(&self, object: &'a [u8]) -> Option<&'a [u8]> {
        let mut members = children(object.starts_with(b"{").then_some(object)?);
        let last_ends = self.signs.iter().filter_map(|sign| Some(sign.find_iter(object).last()? + sign.needle().len()));
        let (unmarked, mut found) = (object.len() - last_ends.max()?, None);
        while members.rest.len() > unmarked
            && let Some((key, value)) = members.next()
        {
            found = if string_is(key, &self.text) { Some(value) } else { found };
        }
        found
    }
}

/// A key with its quotes, which is empty in an array, and a value.
pub(super) type Child<'a> = (&'a [u8], &'a [u8]);

pub(super) struct Children<'a> {
    /// From the bracket or the comma before the next.
    rest: &'a [u8],
    have_keys: bool,
}

/// The members of an object or the elements of an array. Any other value has none.
pub(super) fn children(value: &[u8]) -> Children<'_> {
    Children { rest: if matches!(value, [b'[' | b'{', ..]) { value } else { b"" }, have_keys: value.starts_with(b"{") }
}

impl<'a> Iterator for Children<'a> {
    type Item = Child<'a>;

    #[inline]
    fn next(&mut self) -> Option<Child<'a>> {
        let rest = self.rest;
        let head = matches!(rest, [b',' | b'[' | b'{', ..]).then(|| skip_whitespace(rest, 1))?;
        let (key, start) = if self.have_keys { read_key(rest, head)? } else { (&[][..], head) };
        let end = value_end(rest, start).filter(|&end| end > start)?;
        self.rest = &rest[skip_whitespace(rest, end)..];
        Some((key, &rest[start..end]))
    }
}

/// The places of the tokens from `at` on.
pub(crate) struct Walk<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl Walk<'_> {
    /// The next whole value or key, unless a bracket closes first.
    pub fn value(&mut self) -> Option<Range<usize>> {
        let text = self.text;
        let token = self.find(|token| !matches!(text[token.start], b',' | b':'))?;
        match text[token.start] {
            b']' | b'}' => return None,
            b'[' | b'{' => self.at = value_end(text, token.start)?,
            _ => {}
        }
        Some(token.start..self.at)
    }
}

impl Iterator for Walk<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let start = skip_whitespace(self.text, self.at);
        let opens = matches!(self.text.get(start)?, b'[' | b'{');
        self.at = if opens { start } else { value_end(self.text, start)? }.max(start + 1);
        Some(start..self.at)
    }
}

#[inline]
fn value_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    if !matches!(bytes.get(at)?, b'"' | b'[' | b'{') {
        return Some(at + bytes[at..].iter().take_while(|&&byte| !ends_scalar(byte)).count());
    }
    let mut depth = 0_usize;
    loop {
        at += 1;
        match bytes.get(at - 1)? {
            b'"' => {
                let StringRead::Closed(end) = read_string(bytes, at, bytes.len(), false) else { return None };
                at = end;
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => continue,
        }
        if depth == 0 {
            return Some(at);
        }
    }
}
