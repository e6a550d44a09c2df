//! Keeps JSON Lines on their lines, when an item inside a line is replaced by text that has line ends.
//!
//! The first line end of the source tells whether it is JSON Lines. An edit that comes before that has to wait.

use bytes::Bytes;

use crate::error::Result;
use crate::format::json::exact::tokens::skip_separators;
use crate::format::json::minify::minified;
use crate::merge::edit::misfit;

/// The most output that waits. A minified document may have no line end at all.
const MOST_HELD: usize = 16 << 20;

#[derive(Default)]
pub(super) struct OneLine {
    is_json_lines: Option<bool>,
    /// The output that waits, and for each slice whether it is an edit with a line end.
    held: Vec<(Bytes, bool)>,
    held_len: usize,
}

impl OneLine {
    /// Looks at the next bytes of the source.
    #[inline]
    pub fn observe(&mut self, source: &[u8]) -> Result<()> {
        if self.is_json_lines.is_some() {
            return Ok(());
        }
        let text = &source[skip_separators(source, 0)..];
        let Some(at) = memchr::memchr2(b'\n', b'\r', text) else { return Ok(()) };
        // Only between top-level values can a bracket open without a comma before it.
        let is_open = matches!(text[..at].trim_ascii_end(), [.., b'{' | b'[' | b',' | b':']);
        let is_json_lines = !is_open && matches!(text[skip_separators(text, at)..], [b'{' | b'[', ..]);
        if is_json_lines && self.held_len > MOST_HELD {
            return Err(misfit("an earlier edit has broken a very long line of JSON Lines")
                .with_hint("give the edits of that line without line ends"));
        }
        self.is_json_lines = Some(is_json_lines);
        Ok(())
    }

    /// Lets `out` through, changes it or holds it back. `is_edit` is about its last slice.
    #[inline]
    pub fn pass(&mut self, out: &mut Vec<Bytes>, is_edit: bool) -> Result<()> {
        let has_line_end = is_edit
            && self.is_json_lines != Some(false)
            && out.last().is_some_and(|edit| memchr::memchr2(b'\n', b'\r', edit).is_some());
        if self.held.is_empty() && !has_line_end {
            return Ok(());
        }
        let count = out.len();
        if self.is_json_lines.is_none() {
            self.held_len += out.iter().map(|slice| slice.len() + size_of::<(Bytes, bool)>()).sum::<usize>();
        }
        self.held.extend((1..).zip(out.drain(..)).map(|(number, slice)| (slice, has_line_end && number == count)));
        if self.is_json_lines.is_some() || self.held_len > MOST_HELD { self.finish(out) } else { Ok(()) }
    }

    /// Puts all that waits before `out`.
    pub fn finish(&mut self, out: &mut Vec<Bytes>) -> Result<()> {
        let later = std::mem::take(out);
        for (slice, has_line_end) in self.held.drain(..) {
            out.push(if has_line_end && self.is_json_lines == Some(true) { minified(&slice)?.into() } else { slice });
        }
        out.extend(later);
        Ok(())
    }
}
