//! Gives a tar's hard links the bytes of their targets.
//!
//! Few archives have hard links, so nothing is remembered until the first one. The tar is then read again from its
//! start, this time with a [`Targets`] that notes where each file is.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::Archive;
use super::sequence::Record;
use super::sparse::Sparse;
use crate::content::Rereadable;
use crate::error::{Error, Result};
use crate::format::archive::entry::{Entry, Kind, LinkTarget, Member, components, text_of};

pub(super) struct Targets {
    tar: Rereadable,
    by_path: HashMap<Vec<u8>, Target>,
    /// The index of the next fragment.
    files: u64,
    /// The bytes that hard links have repeated.
    linked: u64,
}

#[derive(Clone)]
struct Target {
    kind: Kind,
    data: Range<u64>,
    sparse: Option<Arc<Sparse>>,
    /// A fragment that has this file under one of its names, unless the filter has left all out so far.
    fragment: Option<LinkTarget>,
}

/// A link with its target's bytes, and the map that expands them if the target is sparse.
pub(super) type Resolved = (Member, Option<Arc<Sparse>>);

impl Targets {
    pub fn new(tar: Rereadable) -> Self {
        Self { tar, by_path: HashMap::new(), files: 0, linked: 0 }
    }

    /// Notes a record whose data starts at `offset`. If it is a hard link that the filter selects, this resolves it.
    pub fn push(
        &mut self,
        record: &Record,
        offset: u64,
        is_selected: bool,
        options: &Archive,
    ) -> Result<Option<Resolved>> {
        let (entry, header_offset) = (&record.entry, offset - record.header as u64);
        let Kind::HardLink(path) = &entry.kind else {
            let data = offset..offset.saturating_add(record.size).min(self.tar.len());
            let fragment = self.number(entry, &entry.kind, is_selected);
            let target =
                Target { kind: entry.kind.clone(), data, sparse: record.sparse.clone().map(Arc::new), fragment };
            self.by_path.insert(key(&entry.name), target);
            return Ok(None);
        };
        let Some(target) = self.by_path.get(&key(path)).cloned() else {
            let (name, path) = (entry.text(), text_of(path));
            let problem = format!("{name:?} is a hard link to {path:?}, which is not in the archive before it");
            return if is_selected { Err(Error::format(header_offset, problem)) } else { Ok(None) };
        };
        // A later entry may have taken the name of the fragment that was noted.
        let is_current = |fragment: &LinkTarget| {
            fragment.spellings().any(|name| self.by_path.get(&key(&name)).is_some_and(|now| now.data == target.data))
        };
        let link = target.fragment.clone().filter(is_current);
        let fragment = self.number(entry, &target.kind, is_selected).or_else(|| link.clone());
        if link.is_none() {
            self.by_path.insert(key(path), Target { fragment: fragment.clone(), ..target.clone() });
        }
        self.by_path.insert(key(&entry.name), Target { fragment, ..target.clone() });
        if !is_selected {
            return Ok(None);
        }
        let Target { kind, data, sparse, .. } = target;
        self.linked += data.end - data.start;
        options.allow_linked(self.linked, self.tar.len(), header_offset)?;
        let entry = Entry { kind, has_holes: sparse.is_some(), link, ..entry.clone() };
        Ok(Some((Member { entry, offset: data.start, body: self.tar.slice(data)? }, sparse)))
    }

    /// Counts the entries that become fragments.
    fn number(&mut self, entry: &Entry, kind: &Kind, is_selected: bool) -> Option<LinkTarget> {
        if !is_selected || *kind != Kind::File {
            return None;
        }
        self.files += 1;
        Some(LinkTarget { index: self.files - 1, name: entry.text().into() })
    }
}

/// A link may spell its target with or without `./` and `/`.
fn key(path: &[u8]) -> Vec<u8> {
    components(path).collect::<Vec<_>>().join(&b'/')
}
