//! Restores the hard links of a tar, so that an edit of a file reaches all of its names.
//!
//! Each name of a file is a fragment with the file's bytes. On the way back, a name that has the same bytes as its target,
//! or has not been edited, becomes a link again.

use std::num::NonZeroU64;

use twox_hash::XxHash3_64;

use crate::error::{Error, ErrorKind, Result};
use crate::format::archive::entry::{Entry, Kind, LinkTarget};
use crate::fragment::Fragment;

/// What has been written for each fragment so far, by index, or `None` where it was skipped. Any of them may turn out
/// to be the target of a link, so only hashes are kept.
#[derive(Default)]
pub(super) struct HardLinks(Vec<Option<Written>>);

#[derive(Clone, Copy)]
struct Written {
    name: NonZeroU64,
    /// `None` if the bytes are the original ones.
    edit: Option<NonZeroU64>,
}

fn hash(bytes: &[u8]) -> NonZeroU64 {
    NonZeroU64::MIN | XxHash3_64::oneshot(bytes)
}

impl HardLinks {
    pub fn skip(&mut self) {
        self.0.push(None);
    }

    /// Takes the next fragment and its entry, and turns the entry into a hard link if it should be one.
    pub fn push(&mut self, fragment: &Fragment, entry: &mut Entry) -> Result<()> {
        let (body, original) = (fragment.body(), fragment.original_body());
        let is_edited = !std::ptr::eq(body, original) && body != original;
        let mut own = Written { name: hash(&entry.name), edit: is_edited.then(|| hash(body)) };
        if let Some(link) = entry.link.take()
            && let Some(target) = usize::try_from(link.index).ok().and_then(|index| self.0.get_mut(index))
        {
            // If the target was skipped, this name holds the bytes in its place.
            let target = *target.get_or_insert(Written { name: NonZeroU64::MIN, ..own });
            let name = link.spellings().find(|name| hash(name) == target.name);
            match name {
                Some(name) if own.edit.is_none() || own.edit == target.edit => {
                    (entry.kind, own.edit) = (Kind::HardLink(name), target.edit);
                }
                _ if own.edit.is_some() != target.edit.is_some() => return Err(half_edited(fragment, entry, &link)),
                _ => {}
            }
        }
        self.0.push(Some(own));
        Ok(())
    }
}

#[cold]
fn half_edited(fragment: &Fragment, entry: &Entry, link: &LinkTarget) -> Error {
    let (name, index) = (entry.text(), fragment.index());
    let problem = format!(
        "fragment {index}, {name:?}, is a hard link to fragment {}, {:?}, and one of them would keep the old bytes",
        link.index, link.name
    );
    Error::new(ErrorKind::Merge, problem).with_hint("edit every name of the file, or only the first and keep its name")
}
