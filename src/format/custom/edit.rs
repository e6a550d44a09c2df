//! Edits of a user's format. An edited item gets a new prefix, and a skipped one takes its prefix with it.

use bytes::Bytes;

use super::scanner::ask;
use super::{ItemFormat, Next};
use crate::error::Result;
use crate::fragment::{Editor, Part, Wrapper};
use crate::merge::edit::misfit;

pub(super) struct CustomEditor(pub &'static dyn ItemFormat);

impl CustomEditor {
    /// Where the prefix of the next item begins, in the gap before that item.
    fn prefix_start(&self, gap: &[u8]) -> usize {
        let mut start = 0;
        while start < gap.len()
            && let Ok(Next::Gap(len)) = ask(self.0, &gap[start..], false)
        {
            start += len;
        }
        start
    }

    /// Refuses a batch that ends inside an item, which would swallow the start of the next batch.
    fn check_batch(&self, batch: &[u8]) -> Result<()> {
        let mut start = 0;
        while start < batch.len() {
            start += match ask(self.0, &batch[start..], true).map_err(|error| error.shifted(start as u64))? {
                Next::Gap(len) => len,
                Next::Item(item) if item.end <= (batch.len() - start) as u64 => item.end as usize,
                _ => return Err(misfit(format!("it ends inside the item that starts at byte {start}"))),
            };
        }
        Ok(())
    }
}

impl Editor for CustomEditor {
    fn push(&mut self, mut gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        match part {
            Part::Unchanged(body) => out.extend([gap, body]),
            // A batch has its prefixes in its body.
            Part::Edited { whole, .. } if wrapper.batched => {
                self.check_batch(&whole)?;
                out.extend([gap, whole]);
            }
            Part::Skipped if wrapper.batched => out.push(gap),
            Part::Edited { whole, .. } => {
                let old_prefix = gap.split_off(self.prefix_start(&gap));
                out.extend([gap, self.0.prefix_for(&whole, &old_prefix)?.into(), whole]);
            }
            Part::Skipped => out.push(gap.slice(..self.prefix_start(&gap))),
        }
        Ok(())
    }
}

/// For a format that this program does not know. Its gaps may state the lengths of its items.
pub(super) struct Uneditable;

impl Editor for Uneditable {
    fn push(&mut self, gap: Bytes, _: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        let Part::Unchanged(body) = part else {
            return Err(misfit("it is of a format that this program does not know, so the edit cannot be checked")
                .with_hint("merge it in a program that has made a Custom splitter of that format"));
        };
        out.extend([gap, body]);
        Ok(())
    }
}
