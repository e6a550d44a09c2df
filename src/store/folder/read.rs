//! Opens a folder, and reads and checks its parts.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;

use super::gaps::GapFile;
use super::index::{Decoder, Entry, State};
use super::manifest::{GAPS, Head, INDEX, Manifest, checksum, damaged};
use super::part::{decompress, read_inside};
use crate::attributes::Attributes;
use crate::content::{Inputs, Provenance};
use crate::error::{Error, ErrorKind, InFile, Result, message};
use crate::fragment::{Edit, Format, Fragment, Frame, Gaps, Mistake, OldBody, Origin, Parts, Rows, Table};
use crate::merge::Framing;

/// How much a compressed part may have grown by editing.
const MOST_GROWTH: u64 = 1 << 30;

/// A folder that a [`Writer`](super::Writer) wrote. Each part is checked against the manifest as it is read.
#[derive(Clone, Debug)]
pub struct Folder {
    pub(super) path: PathBuf,
    pub(super) manifest: Manifest,
    pub(super) start: Cursor,
    pub(super) gaps: GapFile,
    size: u64,
    pub(super) edited: bool,
    pub(super) skip_missing: bool,
    pub(super) framing: Framing,
    pub(super) threads: usize,
    map: bool,
    /// For some parts, a file with the same number and another extension.
    lookalikes: Arc<HashMap<u64, Vec<String>>>,
    /// Whether the folder has a file for only one of its parts.
    has_one_part: bool,
}

/// A place in the manifest.
#[derive(Clone, Debug)]
pub(super) struct Cursor {
    records: Decoder,
    /// The range of the gaps' file that has not been passed.
    pub gaps: Range<u64>,
    lacks_gaps: bool,
    index: u64,
    /// Where the last body ended in the source.
    offset: u64,
}

/// A part as the manifest has it.
pub(super) struct Listed {
    pub index: u64,
    pub offset: u64,
    /// In the gaps' file.
    pub gap: Range<u64>,
    pub entry: Entry,
}

/// A part as it is on the disk.
pub(super) enum Found {
    Unchanged(Bytes),
    Edited(Bytes),
    Skipped,
}

impl Iterator for Cursor {
    type Item = Listed;

    fn next(&mut self) -> Option<Listed> {
        let entry = self.records.decode()?;
        let stored = if self.lacks_gaps { 0 } else { entry.gap };
        let gap = self.gaps.start..self.gaps.start.checked_add(stored).filter(|&end| end <= self.gaps.end)?;
        self.gaps.start = gap.end;
        let offset = self.offset.saturating_add(entry.gap).min(i64::MAX as u64);
        (self.index, self.offset) = (self.index + 1, offset.saturating_add(entry.length));
        Some(Listed { index: self.index - 1, offset, gap, entry })
    }
}

impl Folder {
    /// Reads and checks the manifest.
    ///
    /// # Errors
    /// If this is not a folder of fragments, its manifest is damaged or from a later release, or it has a part
    /// that the manifest lacks.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        Self::open_with(path, true)
    }

    /// [`open`](Self::open). Unless `map` is true, the folder's files are read and never mapped.
    ///
    /// # Errors
    /// As for [`open`](Self::open).
    pub fn open_with(path: impl Into<PathBuf>, map: bool) -> Result<Self> {
        let path = path.into();
        let Head::Parts(mut manifest) = Head::read(&path)? else {
            let error = Error::new(ErrorKind::Merge, "this folder holds results, and not the fragments of a split");
            return Err(error
                .in_file(path)
                .with_hint(message!("to join its files, name them and give their `format`")));
        };
        let index =
            if manifest.index_checksum == checksum(&[]) { Bytes::new() } else { read_inside(&path.join(INDEX), map)? };
        if checksum(&index) != manifest.index_checksum {
            return Err(damaged(&path.join(INDEX)));
        }
        let gaps = GapFile::open(&path.join(GAPS), manifest.gaps_checksum, map)?;
        let start = Cursor {
            records: Decoder::new(index),
            gaps: 0..gaps.len(),
            lacks_gaps: manifest.lacks_gaps,
            index: 0,
            offset: 0,
        };
        let mut end = start.clone();
        // Reading on would pass a broken record at the end, and the last part would not know that it is the last.
        let listed = end.by_ref().take(usize::try_from(manifest.count).unwrap_or(usize::MAX));
        let size = listed.fold(gaps.len(), |size, part| size.saturating_add(part.entry.length));
        if end.index != manifest.count || !end.records.is_done() {
            return Err(damaged(&path.join(INDEX)));
        }
        let (lookalikes, present) = list_parts(&path, &manifest, start.clone())?;
        manifest.origin.provenance = Provenance::of_path(&path);
        Ok(Self {
            path,
            manifest,
            start,
            gaps,
            size,
            edited: false,
            skip_missing: false,
            framing: Framing::new(),
            threads: 0,
            map,
            lookalikes: lookalikes.into(),
            has_one_part: present == 1,
        })
    }

    /// Takes a changed part as an edit of its fragment, and not as an error.
    #[must_use]
    pub fn edited(mut self, edited: bool) -> Self {
        self.edited = edited;
        self
    }

    /// Takes a missing part as a [skipped](Fragment::skip) fragment, and not as an error.
    #[must_use]
    pub fn skip_missing(mut self, skip_missing: bool) -> Self {
        self.skip_missing = skip_missing;
        self
    }

    /// Joins the whole parts under this framing, if any of it is given, and leaves the gaps out.
    #[must_use]
    pub fn framing(mut self, framing: Framing) -> Self {
        self.framing = framing;
        self
    }

    /// The most threads to read with. The default, 0, is the available cores.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// The number of fragments.
    pub fn count(&self) -> u64 {
        self.manifest.count
    }

    /// The size of the content that was split, after decoding.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The kind of split.
    pub fn format(&self) -> Format {
        self.manifest.origin.format
    }

    /// What the fragments have in common.
    pub fn identifier(&self) -> &str {
        self.manifest.origin.identifier.as_str()
    }

    /// The fragments in order, each read when it is asked for. They have their attributes, gaps and wrappers.
    pub fn fragments(&self) -> FolderIter {
        FolderIter { folder: self.clone(), cursor: self.start.clone() }
    }

    /// The parts and the manifest, which the merged file must not replace.
    #[doc(hidden)]
    pub fn inputs(&self) -> Inputs {
        Inputs::in_folder(self.manifest.origin.provenance, |name| {
            ["part-", "_manifest."].iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        })
    }

    pub(super) fn part_path(&self, index: u64, entry: &Entry) -> PathBuf {
        self.path.join(self.manifest.naming.name(index, entry.extension()))
    }

    /// Reads a part. Also gives whether it is other than the manifest says: changed, or missing.
    pub(super) fn load(&self, Listed { index, entry, .. }: &Listed) -> Result<(Found, bool)> {
        let path = self.part_path(*index, entry);
        let fault = |problem: &str| Error::new(ErrorKind::Merge, format!("fragment {index} {problem}")).in_file(&path);
        let read = read_inside(&path, self.map);
        let is_missing = read
            .as_ref()
            .is_err_and(|error| error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound));
        if self.edited || self.skip_missing {
            self.refuse_lookalikes(*index, &path, is_missing)?;
        }
        if is_missing {
            let hint = message!("if it was removed on purpose, merge with `skip_missing`");
            return if self.skip_missing {
                Ok((Found::Skipped, true))
            } else {
                Err(fault("is missing").with_hint(hint))
            };
        }
        let mut whole = read?;
        if self.manifest.naming.compression.is_some() && !whole.is_empty() {
            let most = entry.size().saturating_add(if self.edited { MOST_GROWTH } else { 1 });
            whole = decompress(&whole, most).in_file(&path)?.into();
            if self.edited && whole.len() as u64 == most {
                let problem = format!("fragment {index} has grown by {MOST_GROWTH} bytes or more");
                return Err(Error::new(ErrorKind::Limit, problem).in_file(path));
            }
        }
        if whole.len() as u64 == entry.size() && checksum(&whole) == entry.checksum {
            let found = match entry.state {
                State::AsSplit => Found::Unchanged(whole),
                State::Edited => Found::Edited(whole),
                State::Skipped => Found::Skipped,
            };
            Ok((found, false))
        } else if whole.is_empty() {
            // That is what `command part > part` leaves.
            Err(fault("has become empty")
                .with_hint(message!("to leave it out, remove it and merge with `skip_missing`")))
        } else if self.edited {
            match self.mistake_in(&whole, entry) {
                Some(mistake) => Err(mistake.error(*index).in_file(&path)),
                None => Ok((Found::Edited(whole), true)),
            }
        } else {
            Err(fault("has changed since the split").with_hint(message!("if that was on purpose, merge with `edited`")))
        }
    }

    /// What [`Fragment::replace`] would find wrong with an edit, as far as the manifest shows it.
    fn mistake_in(&self, whole: &[u8], entry: &Entry) -> Option<Mistake> {
        let Entry { wrapper, shape, .. } = entry;
        if whole.len() as u64 == entry.length && checksum(&wrapper.around(whole).concat()) == entry.checksum {
            return Mistake::in_whole(whole, wrapper, whole);
        }
        let old_body = OldBody::Lost { shape: *shape, items_if_alone: self.has_one_part.then_some(entry.items) };
        Mistake::of_format(self.format(), whole, wrapper, old_body)
    }

    /// An edit that was saved under another extension would be left out without a word. A backup holds no edit.
    fn refuse_lookalikes(&self, index: u64, part: &Path, is_missing: bool) -> Result<()> {
        let is_backup = |name: &str| !is_missing && [".bak", ".orig", "~"].iter().any(|end| name.ends_with(end));
        let Some(name) = self.lookalikes.get(&index).into_iter().flatten().filter(|name| !is_backup(name)).min() else {
            return Ok(());
        };
        let own = part.file_name().unwrap_or_default().display();
        let error =
            Error::new(ErrorKind::Merge, format!("this would be ignored, since fragment {index} is read from {own}"));
        Err(error
            .in_file(self.path.join(name))
            .with_hint("save the edit under that name, or move this out of the folder"))
    }

    fn fragment(&mut self, listed: Listed, after: Range<u64>) -> Result<Fragment> {
        let (gap, after) = (self.gaps.read(listed.gap.clone())?, self.gaps.read(after)?);
        let (body, edit) = match self.load(&listed)?.0 {
            Found::Unchanged(whole) => (body(&listed.entry, &whole), None),
            Found::Edited(whole) => (Bytes::new(), Some(Edit::Replaced(whole))),
            Found::Skipped => (Bytes::new(), Some(Edit::Skipped)),
        };
        let (Listed { index, offset, entry, .. }, origin) = (listed, &self.manifest.origin);
        let (attributes, has_gaps) = match &entry.loose {
            Some((_, attributes)) => (attributes.clone(), origin.has_gaps),
            None => (self.attributes(&gap, &entry), true),
        };
        let gaps = (has_gaps && !self.manifest.lacks_gaps).then_some(Gaps { before: gap, after });
        let Origin { format, encoding, provenance, .. } = *origin;
        let options = origin.options.clone();
        let lost_body = edit.is_some().then_some(entry.shape);
        let frame =
            Frame { format, encoding, options, offset, wrapper: entry.wrapper, gaps, edit, lost_body, mistake: None };
        let (identifier, count) = (origin.identifier.clone(), Some(self.count()));
        Ok(Parts { identifier, index, count, body, attributes, frame: Some(Box::new(frame)), provenance }.into())
    }

    /// The attributes that the split gave, which follow from the gap, the wrapper and the number of items.
    fn attributes(&self, gap: &Bytes, entry: &Entry) -> Attributes {
        let mut rows = Rows { item_counts: vec![entry.items], ..Rows::default() };
        rows.wrap(&entry.wrapper);
        rows.bodies.push(gap.len() as u64..gap.len() as u64);
        let origin = self.manifest.origin.clone();
        Table { origin, bytes: gap.clone(), base: 0, first_index: 0, count: None, restorable: true, rows }.attributes(0)
    }
}

/// The files that have a part's number and not its name, and the number of parts that are there. A part that someone
/// has added is an error, as it would be left out without a word.
fn list_parts(folder: &Path, manifest: &Manifest, parts: Cursor) -> Result<(HashMap<u64, Vec<String>>, u64)> {
    let (mut lookalikes, mut present) = (HashMap::<_, Vec<_>>::new(), 0);
    for entry in fs::read_dir(folder).in_file(folder)? {
        let name = entry.in_file(folder)?.file_name();
        if manifest.is_surplus(&name.to_string_lossy()) {
            let problem = format!("the manifest lists {} fragments, and this is one more", manifest.count);
            let hint =
                message!("move it out of the folder, or put what it holds in one of the parts and merge with `edited`");
            return Err(Error::new(ErrorKind::Merge, problem).in_file(folder.join(name)).with_hint(hint));
        }
        let name = name.to_string_lossy();
        let number = name.strip_prefix("part-").and_then(|rest| rest.split('.').next()?.parse().ok());
        present += u64::from(number.is_some());
        if let Some(index) = number.filter(|&index| manifest.naming.name(index, None) != name) {
            lookalikes.entry(index).or_default().push(name.into_owned());
        }
    }
    // Only the index knows the extensions of loose parts.
    for Listed { index, entry, .. } in parts.take_while(|_| manifest.naming.extension.is_none()) {
        let own = manifest.naming.name(index, entry.extension());
        let mut others = lookalikes.remove(&index).unwrap_or_default();
        others.retain(|name| *name != own);
        lookalikes.extend((!others.is_empty()).then_some((index, others)));
    }
    present -= lookalikes.values().map(|names| names.len() as u64).sum::<u64>();
    Ok((lookalikes, present))
}

/// Takes the wrapper off a part that has its size.
pub(super) fn body(entry: &Entry, whole: &Bytes) -> Bytes {
    let wrapper = &entry.wrapper;
    let inner = whole.slice(wrapper.prefix.len()..whole.len() - wrapper.suffix.len());
    if wrapper.insertion.is_empty() {
        return inner;
    }
    let at = wrapper.insertion_point(&inner).min(inner.len() - wrapper.insertion.len());
    [&inner[..at], &inner[at + wrapper.insertion.len()..]].concat().into()
}

/// Iterates over the fragments of a [`Folder`].
#[derive(Clone, Debug)]
pub struct FolderIter {
    folder: Folder,
    cursor: Cursor,
}

impl Iterator for FolderIter {
    type Item = Result<Fragment>;

    fn next(&mut self) -> Option<Result<Fragment>> {
        let listed = self.cursor.next()?;
        let after =
            if self.cursor.records.is_done() { self.cursor.gaps.clone() } else { listed.gap.end..listed.gap.end };
        Some(self.folder.fragment(listed, after))
    }
}
