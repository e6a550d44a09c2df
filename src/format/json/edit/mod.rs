//! Edits and skips of JSON values. A skipped item takes its key and one comma with it.

mod items;

use bytes::Bytes;

use self::items::items_of;
use super::minify::minified;
use super::text;
use crate::error::Result;
use crate::fragment::{Editor, Parent, Part, Wrapper};
use crate::merge::edit::misfit;
use crate::split::scanner::UTF8_MARK;

/// What the next gap must make up for.
#[derive(Default)]
enum Debt {
    #[default]
    None,
    /// The first items of an array or object were skipped, so a comma that follows must go. The whitespace that stood
    /// before them goes before whatever comes first now.
    Comma { indent: Bytes },
    /// A top-level value was skipped, and takes the whitespace after it along.
    Whitespace,
    /// A top-level value now ends in a number or literal, which must not touch the next value.
    Separator,
}

#[derive(Default)]
pub(crate) struct JsonEditor {
    debt: Debt,
    /// Whether the items lie inside the values of JSON Lines.
    is_within_lines: bool,
}

impl JsonEditor {
    /// The gap as it is to be written, after the bytes that are to go before it.
    fn settle(&mut self, gap: Bytes) -> (Bytes, Bytes) {
        let trimmed = gap.trim_ascii_start();
        match (std::mem::take(&mut self.debt), trimmed) {
            (Debt::Comma { indent }, [b',', rest @ ..]) => (indent, gap.slice_ref(rest.trim_ascii_start())),
            (Debt::Whitespace, _) => (Bytes::new(), gap.slice_ref(trimmed)),
            (Debt::Separator, _) if trimmed.len() == gap.len() => (Bytes::from_static(b"\n"), gap),
            _ => (Bytes::new(), gap),
        }
    }

    fn skip(&mut self, lead: Bytes, gap: &Bytes, wrapper: &Wrapper, out: &mut Vec<Bytes>) -> Result<()> {
        let before = match (wrapper.parent, wrapper.batched) {
            (Parent::None, _) => {
                out.extend([lead, gap.clone()]);
                self.debt = Debt::Whitespace;
                return Ok(());
            }
            (Parent::Object, false) => &gap[..text::last_string(gap).ok_or_else(|| misfit("it has no key"))?.start],
            _ => gap,
        };
        match before.trim_ascii_end() {
            [] => self.debt = Debt::Comma { indent: lead },
            [kept @ .., b','] => out.extend([lead, gap.slice_ref(kept.trim_ascii_end())]),
            opening => {
                out.extend([lead, gap.slice_ref(opening)]);
                self.debt = Debt::Comma { indent: gap.slice(opening.len()..before.len()) };
            }
        }
        Ok(())
    }
}

impl Editor for JsonEditor {
    /// The first line end decides. Only between top-level values can a bracket open without a comma before it.
    fn preview(&mut self, gaps: &mut dyn Iterator<Item = Bytes>) {
        let first_line_end = |gap: Bytes| {
            let text = gap.strip_prefix(UTF8_MARK).unwrap_or(&gap).trim_ascii_start();
            let (before, after) = text.split_at(memchr::memchr2(b'\n', b'\r', text)?);
            let is_open = matches!(before.trim_ascii_end(), [.., b'{' | b'[' | b',' | b':']);
            Some(!is_open && matches!(after.trim_ascii_start(), [b'{' | b'[', ..]))
        };
        self.is_within_lines = gaps.filter_map(first_line_end).next() == Some(true);
    }

    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        let (lead, gap) = self.settle(gap);
        let body = match part {
            Part::Unchanged(body) => body,
            Part::Edited { whole, shape } => {
                let mut items = items_of(whole, shape, wrapper)?;
                if self.is_within_lines
                    && wrapper.parent != Parent::None
                    && memchr::memchr2(b'\n', b'\r', &items).is_some()
                {
                    items = minified(&items)?.into();
                }
                if wrapper.parent == Parent::None && !matches!(items.last(), Some(b'}' | b']' | b'"')) {
                    self.debt = Debt::Separator;
                }
                items
            }
            Part::Skipped => Bytes::new(),
        };
        if body.is_empty() {
            return self.skip(lead, &gap, wrapper, out);
        }
        out.extend([lead, gap, body]);
        Ok(())
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) {
        if !gap.is_empty() {
            out.extend(<[Bytes; 2]>::from(self.settle(gap)));
        }
    }
}
