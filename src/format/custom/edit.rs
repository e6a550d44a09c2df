//! Edits of a user's format. An edited item gets a new prefix, and a skipped one takes its prefix with it.

use bytes::Bytes;

use super::scanner::{CustomScanner, ask};
use super::{ItemFormat, Next};
use crate::error::Result;
use crate::fragment::{Editor, Format, Fragment, Part, Resplitter, Wrapper};
use crate::merge::edit::misfit;
use crate::merge::splice::{Place, Splicer};
use crate::split::driver::Setup;
use crate::split::item_finder;
use crate::split::options::Common;

pub(super) struct CustomEditor(pub &'static dyn ItemFormat);

/// Where the prefix of the next item begins, in the gap before that item.
pub(super) fn prefix_start(format: &dyn ItemFormat, gap: &[u8]) -> usize {
    let mut start = 0;
    while start < gap.len()
        && let Ok(Next::Gap(len)) = ask(format, &gap[start..], false)
    {
        start += len;
    }
    start
}

/// Refuses a batch that ends inside an item, which would swallow the start of the next batch.
fn check_batch(format: &dyn ItemFormat, batch: &[u8]) -> Result<()> {
    let mut start = 0;
    while start < batch.len() {
        start += match ask(format, &batch[start..], true).map_err(|error| error.shifted(start as u64))? {
            Next::Gap(len) => len,
            Next::Item(item) if item.end <= (batch.len() - start) as u64 => item.end as usize,
            _ => return Err(misfit(format!("it ends inside the item that starts at byte {start}"))),
        };
    }
    Ok(())
}

impl Editor for CustomEditor {
    fn push(&mut self, mut gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        match part {
            Part::Unchanged(body) => out.extend([gap, body]),
            // A batch has its prefixes in its body.
            Part::Edited { body, .. } if wrapper.batched => {
                check_batch(self.0, &body)?;
                out.extend([gap, body]);
            }
            Part::Skipped if wrapper.batched => out.push(gap),
            Part::Edited { body, .. } => {
                let old_prefix = gap.split_off(prefix_start(self.0, &gap));
                out.extend([gap, self.0.prefix_for(&body, &old_prefix)?.into(), body]);
            }
            Part::Skipped => out.push(gap.slice(..prefix_start(self.0, &gap))),
        }
        Ok(())
    }

    fn has_resplitter(&self) -> bool {
        true
    }

    fn resplitter(&self, wrapper: &Wrapper) -> Result<Option<Resplitter>> {
        let items = item_finder(Setup::new(CustomScanner::new(self.0), Format::Bytes, &Common::default())?);
        Ok(Some(Resplitter { items, lead: None, starts_at_item: !wrapper.batched }))
    }
}

/// The items, each after a prefix of its own.
pub(super) fn join(format: &'static dyn ItemFormat, fragments: &[Fragment]) -> Result<Vec<Bytes>> {
    let mut splicer = Splicer::joining(Box::new(CustomEditor(format)), Vec::new());
    for fragment in fragments {
        let part = Part::Edited { body: fragment.body_bytes(), header: None, shape: fragment.shape() };
        let place = Place { index: fragment.index(), offset: fragment.offset() };
        splicer.push(place, old_prefix(format, fragment), fragment.wrapper(), Ok(part))?;
    }
    splicer.finish(Bytes::new())?;
    Ok(splicer.sink)
}

/// The prefix that an item had in its source, as far as it still has its gap.
pub(super) fn old_prefix(format: &dyn ItemFormat, fragment: &Fragment) -> Bytes {
    let gap = fragment.gaps().filter(|_| !fragment.wrapper().batched).unwrap_or_default().before;
    gap.slice(prefix_start(format, &gap)..)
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
