//! Edits and skips of JSON values. A skipped item takes its key and one comma with it.

mod items;
mod one_line;
mod same;

use bytes::Bytes;

pub(super) use self::items::{check_in_bulk, unwrap};
use self::one_line::OneLine;
pub(super) use self::same::same_value;
use super::exact::tokens::RECORD_SEPARATOR;
use super::text;
use crate::error::Result;
use crate::fragment::{Editor, Parent, Part, Wrapper};
use crate::merge::edit::misfit;

/// The end of a long gap that stays for the next fragment, since a skip needs its key and its comma.
const GAP_TAIL: usize = 1 << 20;

/// What the next gap must make up for.
#[derive(Default)]
enum Pending {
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
    pending: Pending,
    one_line: OneLine,
}

impl JsonEditor {
    /// The gap as it is to be written, after the bytes that are to go before it.
    fn settle(&mut self, gap: Bytes) -> (Bytes, Bytes) {
        let trimmed = gap.trim_ascii_start();
        match (std::mem::take(&mut self.pending), trimmed) {
            (Pending::Comma { indent }, [b',', rest @ ..]) => (indent, gap.slice_ref(rest.trim_ascii_start())),
            (Pending::Whitespace, _) => (Bytes::new(), gap.slice_ref(trimmed)),
            (Pending::Separator, _) if trimmed.len() == gap.len() => (Bytes::from_static(b"\n"), gap),
            _ => (Bytes::new(), gap),
        }
    }

    fn skip(&mut self, lead: Bytes, gap: &Bytes, wrapper: &Wrapper, out: &mut Vec<Bytes>) -> Result<()> {
        let before = match (wrapper.parent, wrapper.batched) {
            (Parent::None, _) => {
                out.extend([lead, gap.slice_ref(gap.strip_suffix(&[RECORD_SEPARATOR]).unwrap_or(gap))]);
                self.pending = Pending::Whitespace;
                return Ok(());
            }
            (Parent::Object, false) => &gap[..text::last_string(gap).ok_or_else(|| misfit("it has no key"))?.start],
            _ => gap,
        };
        match before.trim_ascii_end() {
            [] => self.pending = Pending::Comma { indent: lead },
            [kept @ .., b','] => out.extend([lead, gap.slice_ref(kept.trim_ascii_end())]),
            opening => {
                out.extend([lead, gap.slice_ref(opening)]);
                self.pending = Pending::Comma { indent: gap.slice(opening.len()..before.len()) };
            }
        }
        Ok(())
    }
}

impl Editor for JsonEditor {
    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        self.one_line.observe(&gap)?;
        let (lead, gap) = self.settle(gap);
        let (body, is_inner_edit) = match part {
            Part::Unchanged(body) => self.one_line.observe(&body).map(|()| (body, false))?,
            Part::Edited { body, .. } => {
                if wrapper.parent == Parent::None && !matches!(body.last(), Some(b'}' | b']' | b'"')) {
                    self.pending = Pending::Separator;
                }
                (body, wrapper.parent != Parent::None)
            }
            Part::Skipped => (Bytes::new(), false),
        };
        if body.is_empty() {
            self.skip(lead, &gap, wrapper, out)?;
            return self.one_line.pass(out, false);
        }
        if !lead.is_empty() {
            out.push(lead);
        }
        out.extend([gap, body]);
        self.one_line.pass(out, is_inner_edit)
    }

    fn pass(&mut self, gap: &mut Bytes, out: &mut Vec<Bytes>) -> Result<()> {
        // Both sides of the cut must have more than whitespace, since that is where a comma is looked for. A quote
        // after the cut could pass for the start of a key.
        let front = &gap[..gap.len().saturating_sub(GAP_TAIL)];
        let cut = front.iter().rposition(|&byte| !byte.is_ascii_whitespace() && byte != b'"');
        let Some(cut) = cut.filter(|&cut| gap[..cut].trim_ascii().len() > 1) else { return Ok(()) };
        if memchr::memchr2(b'\n', b'\r', &gap[..cut]).is_some() {
            self.one_line.observe(gap)?;
        }
        out.extend(<[Bytes; 2]>::from(self.settle(gap.split_to(cut))));
        self.one_line.pass(out, false)
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) -> Result<()> {
        self.one_line.observe(&gap)?;
        if !gap.is_empty() {
            out.extend(<[Bytes; 2]>::from(self.settle(gap)));
        }
        self.one_line.finish(out)
    }
}
