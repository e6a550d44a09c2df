//! The one cursor over JSON that a scanner has already validated. It gives positions, and builds nothing.
//!
//! Text that is not JSON gives some answer, and never a panic.

use std::ops::Range;

use super::exact::tokens::{StringRead, ends_scalar, read_string, skip_separators, skip_whitespace};

/// A position in a text. As an iterator, it gives the range of each token from there on.
pub(crate) struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

/// A member of an object, or an element of an array.
pub(crate) struct Child<'a> {
    /// The key with its quotes. An element has none.
    pub key: Option<&'a [u8]>,
    pub value: &'a [u8],
    /// The range of the key and the value together.
    pub range: Range<usize>,
}

impl Child<'_> {
    pub fn value_range(&self) -> Range<usize> {
        self.range.end - self.value.len()..self.range.end
    }
}

/// The children of the array or object that starts at `open`. Any other value has none.
#[inline]
pub(crate) fn children(text: &[u8], open: usize) -> impl Iterator<Item = Child<'_>> {
    let is_container = matches!(text.get(open), Some(b'[' | b'{'));
    let mut cursor = Cursor { text, at: if is_container { open } else { text.len() } };
    let in_object = text.get(open) == Some(&b'{');
    std::iter::from_fn(move || cursor.next_child(in_object))
}

/// The top-level values of a text. If it is cut off inside the last one, that runs to the end of the text.
pub(crate) fn top_level_values(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = skip_separators(text, end);
        end = value_end(text, start).unwrap_or(text.len());
        (end > start).then(|| &text[start..end])
    })
}

impl<'a> Cursor<'a> {
    /// Steps over the opening bracket or the comma at the cursor, and over the child after it.
    /// If the text is cut off inside that child, its value runs to the end of the text.
    #[inline]
    fn next_child(&mut self, in_object: bool) -> Option<Child<'a>> {
        let text = self.text;
        if !matches!(text.get(self.at)?, b',' | b'[' | b'{') {
            return None;
        }
        let start = skip_whitespace(text, self.at + 1);
        let (key, value_start) = if in_object {
            read_key(text, start).map(|(key, value_start)| (Some(key), value_start))?
        } else {
            (None, start)
        };
        let end = value_end(text, value_start).unwrap_or(text.len());
        self.at = skip_whitespace(text, end);
        (end > value_start).then(|| Child { key, value: &text[value_start..end], range: start..end })
    }
}

impl Iterator for Cursor<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let start = skip_whitespace(self.text, self.at);
        self.at = match self.text.get(start)? {
            b'[' | b'{' | b']' | b'}' | b',' | b':' => start + 1,
            _ => value_end(self.text, start)?,
        };
        Some(start..self.at)
    }
}

/// Reads the key that starts at `start`. Returns it with its quotes, and the position of its value.
#[inline]
pub(crate) fn read_key(text: &[u8], start: usize) -> Option<(&[u8], usize)> {
    if text.get(start) != Some(&b'"') {
        return None;
    }
    let end = string_end(text, start)?;
    let colon = skip_whitespace(text, end);
    (text.get(colon) == Some(&b':')).then(|| (&text[start..end], skip_whitespace(text, colon + 1)))
}

#[inline]
fn string_end(text: &[u8], quote: usize) -> Option<usize> {
    match read_string(text, quote + 1, text.len(), false) {
        StringRead::Closed(end) => Some(end),
        _ => None,
    }
}

/// The end of the value that starts at `at`, unless the text ends first.
#[inline]
fn value_end(text: &[u8], mut at: usize) -> Option<usize> {
    if !matches!(text.get(at)?, b'"' | b'[' | b'{') {
        return Some(at + text[at..].iter().take_while(|&&byte| !ends_scalar(byte)).count());
    }
    let mut depth = 0_usize;
    loop {
        at += 1;
        match text.get(at - 1)? {
            b'"' => at = string_end(text, at - 1)?,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => continue,
        }
        if depth == 0 {
            return Some(at);
        }
    }
}
