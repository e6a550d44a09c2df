//! Opens a folder, and reads and checks its parts.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;

use super::index::{Decoder, Entry};
use super::manifest::{GAPS, Head, INDEX, Manifest, checksum, damaged};
use super::part::{decompress, read_inside};
use crate::attributes::Attributes;
use crate::content::{Inputs, Provenance};
use crate::error::{Error, ErrorKind, InFile, Result, message};
use crate::fragment::{Edit, Format, Fragment, Frame, Gaps, Origin, Parts, Rows, Table};
use crate::merge::Framing;

/// How much a compressed part may have grown by editing.
const MOST_GROWTH: u64 = 1 << 30;

/// A folder that a [`Writer`](super::Writer) wrote. Each part is checked against the manifest as it is read.
#[derive(Clone, Debug)]
pub struct Folder {
    pub(super) path: PathBuf,
    pub(super) manifest: Manifest,
    pub(super) start: Cursor,
    size: u64,
    pub(super) edited: bool,
    skip_missing: bool,
    pub(super) framing: Framing,
    pub(super) threads: usize,
    map: bool,
}

/// A place in the manifest.
#[derive(Clone, Debug)]
pub(super) struct Cursor {
    records: Decoder,
    /// Those that have not been passed.
    pub gaps: Bytes,
    index: u64,
}

/// A part as the manifest has it.
pub(super) struct Listed {
    pub index: u64,
    pub gap: Bytes,
    pub entry: Entry,
}

/// A part as it is on the disk.
pub(super) enum Found {
    Unchanged(Bytes),
    Changed(Bytes),
    Missing,
}

impl Iterator for Cursor {
    type Item = Listed;

    fn next(&mut self) -> Option<Listed> {
        let entry = self.records.decode()?;
        let gap = self.gaps.split_to(usize::try_from(entry.gap).ok().filter(|&len| len <= self.gaps.len())?);
        self.index += 1;
        Some(Listed { index: self.index - 1, gap, entry })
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
        let ledger = |name, expected| {
            let path = path.join(name);
            let bytes = if expected == checksum(&[]) { Bytes::new() } else { read_inside(&path, map)? };
            if checksum(&bytes) == expected { Ok(bytes) } else { Err(damaged(&path)) }
        };
        let records = Decoder::new(ledger(INDEX, manifest.index_checksum)?);
        let start = Cursor { records, gaps: ledger(GAPS, manifest.gaps_checksum)?, index: 0 };
        let mut end = start.clone();
        // Reading on would pass a broken record at the end, and the last part would not know that it is the last.
        let listed = end.by_ref().take(usize::try_from(manifest.count).unwrap_or(usize::MAX));
        let size = listed.fold(start.gaps.len() as u64, |size, part| size.saturating_add(part.entry.length));
        if end.index != manifest.count || !end.records.is_done() {
            return Err(damaged(&path.join(INDEX)));
        }
        refuse_surplus(&path, &manifest)?;
        manifest.origin.provenance = Provenance::of_path(&path);
        Ok(Self {
            path,
            manifest,
            start,
            size,
            edited: false,
            skip_missing: false,
            framing: Framing::new(),
            threads: 0,
            map,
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
        FolderIter { folder: self.clone(), cursor: self.start.clone(), offset: 0 }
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

    pub(super) fn load(&self, Listed { index, entry, .. }: &Listed) -> Result<Found> {
        let path = self.part_path(*index, entry);
        let fault = |problem: &str| Error::new(ErrorKind::Merge, format!("fragment {index} {problem}")).in_file(&path);
        let mut whole = match read_inside(&path, self.map) {
            Err(error) if error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound) => {
                let hint = message!("if it was removed on purpose, merge with `skip_missing`");
                return if self.skip_missing { Ok(Found::Missing) } else { Err(fault("is missing").with_hint(hint)) };
            }
            read => read?,
        };
        if self.manifest.naming.compression.is_some() {
            let most = entry.size().saturating_add(if self.edited { MOST_GROWTH } else { 1 });
            whole = decompress(&whole, most).in_file(&path)?.into();
            if self.edited && whole.len() as u64 == most {
                let problem = format!("fragment {index} has grown by {MOST_GROWTH} bytes or more");
                return Err(Error::new(ErrorKind::Limit, problem).in_file(path));
            }
        }
        if whole.len() as u64 == entry.size() && checksum(&whole) == entry.checksum {
            Ok(Found::Unchanged(whole))
        } else if self.edited {
            Ok(Found::Changed(whole))
        } else {
            Err(fault("has changed since the split").with_hint(message!("if that was on purpose, merge with `edited`")))
        }
    }

    fn fragment(&self, listed: Listed, after: Bytes, offset: u64) -> Result<Fragment> {
        let (body, edit) = match self.load(&listed)? {
            Found::Unchanged(whole) => (body(&listed.entry, &whole), None),
            Found::Changed(whole) => (listed.entry.shape.stand_in(), Some(Edit::Replaced(whole))),
            Found::Missing => (listed.entry.shape.stand_in(), Some(Edit::Skipped)),
        };
        let (Listed { index, gap, entry }, origin) = (listed, &self.manifest.origin);
        let (attributes, has_gaps) = match &entry.loose {
            Some((_, attributes)) => (attributes.clone(), origin.has_gaps),
            None => (self.attributes(&gap, &entry), true),
        };
        let gaps = has_gaps.then_some(Gaps { before: gap, after });
        let Origin { format, encoding, provenance, .. } = *origin;
        let frame = Frame { format, encoding, offset, wrapper: entry.wrapper, gaps, edit };
        let (identifier, count) = (origin.identifier.clone(), Some(self.count()));
        Ok(Parts { identifier, index, count, body, attributes, frame: Some(Box::new(frame)), provenance }.into())
    }

    /// The attributes that the split gave, which follow from the gap, the wrapper and the number of items.
    fn attributes(&self, gap: &Bytes, entry: &Entry) -> Attributes {
        let mut rows = Rows { item_counts: vec![entry.items], ..Rows::default() };
        rows.wrap(&entry.wrapper);
        rows.bodies.push(entry.gap..entry.gap);
        let origin = self.manifest.origin.clone();
        Table { origin, bytes: gap.clone(), base: 0, first_index: 0, count: None, restorable: true, rows }.attributes(0)
    }
}

/// A part that someone has added would be left out without a word.
fn refuse_surplus(folder: &Path, manifest: &Manifest) -> Result<()> {
    for entry in fs::read_dir(folder).in_file(folder)? {
        let name = entry.in_file(folder)?.file_name();
        if manifest.is_surplus(&name.to_string_lossy()) {
            let problem = format!("the manifest lists {} fragments, and this is one more", manifest.count);
            let hint =
                message!("move it out of the folder, or put what it holds in one of the parts and merge with `edited`");
            return Err(Error::new(ErrorKind::Merge, problem).in_file(folder.join(name)).with_hint(hint));
        }
    }
    Ok(())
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
    offset: u64,
}

impl Iterator for FolderIter {
    type Item = Result<Fragment>;

    fn next(&mut self) -> Option<Result<Fragment>> {
        let listed = self.cursor.next()?;
        let after = if self.cursor.records.is_done() { self.cursor.gaps.clone() } else { Bytes::new() };
        let offset = self.offset.saturating_add(listed.entry.gap);
        self.offset = offset.saturating_add(listed.entry.length);
        Some(self.folder.fragment(listed, after, offset))
    }
}
