//! Follows the objects that open and close between the records.

use crate::error::Result;
use crate::format::json::text::unquote;
use crate::format::json::walk::Cursor;
use crate::value::parents::{GapWalker, Nesting};

#[derive(Default)]
pub(super) struct JsonWalker {
    /// Whether a line may be broken, so that each line must start afresh.
    has_bad_lines: bool,
    /// For each open container, whether it is an object, and where the name of its current value starts in `names`.
    open: Vec<(bool, usize)>,
    names: Vec<u8>,
    expects_key: bool,
}

impl JsonWalker {
    pub fn new(has_bad_lines: bool) -> Self {
        Self { has_bad_lines, ..Self::default() }
    }

    fn walk_tokens(&mut self, text: &[u8], offset: u64, is_last: bool, nesting: &mut Nesting) -> Result<usize> {
        let mut at = 0;
        loop {
            // Between top-level values there may be byte order marks and record separators.
            if self.open.is_empty() {
                at += memchr::memchr3(b'{', b'[', b'"', &text[at..]).unwrap_or(text.len() - at);
            }
            match (Cursor { text, at }).next() {
                Some(token) if token.is_empty() => at = token.end + 1,
                Some(token) if token.end < text.len() || is_last => {
                    at = token.end;
                    self.take(&text[token.clone()], offset + token.start as u64, nesting)?;
                }
                _ => return Ok(text.len() - text[at..].trim_ascii_start().len()),
            }
        }
    }

    fn take(&mut self, token: &[u8], offset: u64, nesting: &mut Nesting) -> Result<()> {
        let (is_in_object, name_start) = self.open.last().copied().unwrap_or((false, 0));
        match token[0] {
            b',' | b'}' if is_in_object => nesting.end_field(b",")?,
            b'"' if self.expects_key => {
                self.names.truncate(name_start);
                match token {
                    [_, plain @ .., _] if !plain.contains(&b'\\') => self.names.extend_from_slice(plain),
                    _ => self.names.extend(unquote(token).unwrap_or_default().bytes()),
                }
                nesting.begin_field(&self.names[name_start..]);
            }
            _ => {}
        }
        nesting.push(token)?;
        self.expects_key = token[0] == b'{' || (token[0] == b',' && is_in_object);
        match token[0] {
            b'{' => {
                nesting.open(offset, &self.names[name_start..], b"{");
                self.open.push((true, self.names.len()));
            }
            // The elements of an array have the array's name.
            b'[' => self.open.push((false, name_start)),
            b'}' | b']' => self.close(offset + 1, nesting)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, end: u64, nesting: &mut Nesting) -> Result<()> {
        let Some((true, name_start)) = self.open.pop() else { return Ok(()) };
        self.names.truncate(name_start);
        nesting.end_field(b",")?;
        nesting.close(end, b"}")
    }
}

impl GapWalker for JsonWalker {
    fn walk(&mut self, text: &[u8], offset: u64, is_last: bool, nesting: &mut Nesting) -> Result<usize> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text).take(if self.has_bad_lines { usize::MAX } else { 0 }) {
            self.walk_tokens(&text[start..end], offset + start as u64, true, nesting)?;
            while !self.open.is_empty() {
                self.close(offset + end as u64, nesting)?;
            }
            (start, self.expects_key) = (end + 1, false);
        }
        Ok(start + self.walk_tokens(&text[start..], offset + start as u64, is_last, nesting)?)
    }
}
