//! Walks JSON that the splitter has found valid. It counts on that for its answers, but not to stay in bounds.

use std::ops::Range;

/// The places of the tokens from `at` on.
pub(super) struct Walk<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl Walk<'_> {
    /// The next whole value or key, unless a bracket closes first.
    pub fn value(&mut self) -> Option<Range<usize>> {
        let (mut start, mut depth) = (None, 0_usize);
        loop {
            let token = self.next()?;
            match self.text[token.start] {
                b',' | b':' => continue,
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth = depth.checked_sub(1)?,
                _ => {}
            }
            let start = *start.get_or_insert(token.start);
            if depth == 0 {
                return Some(start..token.end);
            }
        }
    }
}

impl Iterator for Walk<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let rest = self.text.get(self.at..)?.trim_ascii_start();
        let ends_scalar = |byte: &u8| b"[]{},:".contains(byte) || byte.is_ascii_whitespace();
        let len = if *rest.first()? == b'"' {
            let mut len = 1;
            loop {
                len += memchr::memchr2(b'"', b'\\', rest.get(len..)?)? + 1;
                if rest[len - 1] == b'"' {
                    break len;
                }
                len += 1;
            }
        } else {
            rest.iter().position(ends_scalar).unwrap_or(rest.len()).max(1)
        };
        let start = self.text.len() - rest.len();
        self.at = start + len;
        Some(start..self.at)
    }
}
