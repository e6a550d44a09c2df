//! Reads a folder back. Other threads read and check the parts, and the caller's thread merges them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::index::{Decoder, Entry};
use super::manifest::{GAPS, Head, INDEX, Manifest, checksum, damaged};
use super::part::read_inside;
use super::pipeline::{self, FILE_COST, JOB_BYTES};
use crate::attributes::Attributes;
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::fragment::{Edit, Format, Fragment, Frame, Gaps, Parts, Rows, Table};
use crate::merge::{Framing, Gather, Part, Restorer, Sink};
use crate::split::thread_count;

/// How much a compressed part may have grown by editing.
const MOST_GROWTH: u64 = 1 << 30;

/// A folder that a [`Writer`](super::Writer) wrote. Each part is checked against the manifest as it is read.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    manifest: Manifest,
    start: Cursor,
    size: u64,
    edited: bool,
    framing: Framing,
    threads: usize,
}

/// A place in the manifest.
#[derive(Clone, Debug)]
struct Cursor {
    records: Decoder,
    gaps: Bytes,
    index: u64,
}

/// A part as the manifest has it.
struct Listed {
    index: u64,
    gap: Bytes,
    entry: Entry,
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
    /// If this is not a folder of fragments, or its manifest is damaged or from a later release.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let Head::Parts(manifest) = Head::read(&path)? else {
            let error = Error::new(ErrorKind::Merge, "this folder holds results, and not the fragments of a split");
            return Err(error.in_file(path).with_hint("to join its files, name them: merge FILE... --format FORMAT"));
        };
        let ledger = |name, expected| {
            let path = path.join(name);
            let bytes = if expected == checksum(&[]) { Bytes::new() } else { read_inside(&path)? };
            if checksum(&bytes) == expected { Ok(bytes) } else { Err(damaged(&path)) }
        };
        let records = Decoder::new(ledger(INDEX, manifest.index_checksum)?);
        let start = Cursor { records, gaps: ledger(GAPS, manifest.gaps_checksum)?, index: 0 };
        let mut end = start.clone();
        let size = end.by_ref().fold(start.gaps.len() as u64, |size, part| size.saturating_add(part.entry.length));
        if end.index != manifest.count || !end.records.is_done() {
            return Err(damaged(&path.join(INDEX)));
        }
        let surplus = path.join(manifest.naming.name(manifest.count, None));
        if surplus.exists() {
            let problem = format!("the manifest lists {} fragments, and this is one more", manifest.count);
            let hint = "put what it holds in one of the parts, and merge with --edited";
            return Err(Error::new(ErrorKind::Merge, problem).in_file(surplus).with_hint(hint));
        }
        Ok(Self { path, manifest, start, size, edited: false, framing: Framing::new(), threads: 0 })
    }

    /// Takes a changed part as an edit of its fragment, and not as an error.
    #[must_use]
    pub fn edited(mut self, edited: bool) -> Self {
        self.edited = edited;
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

    /// The folder's path, as it was given.
    pub fn path(&self) -> &Path {
        &self.path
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

    /// Writes the content that was split, in memory that does not grow with it.
    ///
    /// # Errors
    /// If a part is missing, or changed and not [`edited`](Self::edited), or an edit does not fit, or writing fails.
    pub fn merge_to(&self, out: impl Write) -> Result<()> {
        let Framing { header, demarcator, footer } = self.framing.clone();
        let mut sink = Gather::new(out);
        if self.framing.is_given() {
            sink.put(header.unwrap_or_default())?;
            self.for_each(|listed, whole, _| {
                sink.put(demarcator.clone().filter(|_| listed.index > 0).unwrap_or_default())?;
                sink.put(whole)
            })?;
            sink.put(footer.unwrap_or_default())?;
            return sink.finish().map(drop);
        }
        let mut restorer = Restorer::new(self.format(), self.manifest.origin.encoding, sink);
        let last_gap = self.for_each(|Listed { index, gap, entry }, whole, is_changed| {
            if entry.loose.as_ref().is_some_and(|(_, own)| own.get(Attributes::FORMAT).is_some()) {
                let error = Error::new(ErrorKind::Merge, "these fragments were written without their gaps");
                return Err(error.in_file(&self.path).with_hint("join them under a header, a demarcator or a footer"));
            }
            let part = match is_changed {
                true => Part::Replaced { whole, line_end: entry.line_end },
                false => Part::Unchanged(body(&entry, &whole)),
            };
            let is_about_part = |error: &Error| !matches!(error.kind(), ErrorKind::Io | ErrorKind::Interrupted);
            restorer.push(index, gap, &entry.wrapper, part).map_err(|error| {
                if is_about_part(&error) { error.in_file(self.part_path(index, &entry)) } else { error }
            })
        })?;
        restorer.finish(last_gap)?.finish().map(drop)
    }

    /// Gives `take` each whole part, and whether it has changed. Returns the last gap.
    fn for_each(&self, mut take: impl FnMut(Listed, Bytes, bool) -> Result<()>) -> Result<Bytes> {
        let mut cursor = self.start.clone();
        let next = || {
            let (mut job, mut bytes) = (Vec::new(), 0_u64);
            while bytes < JOB_BYTES
                && let Some(listed) = cursor.next()
            {
                bytes = bytes.saturating_add(listed.entry.size()).saturating_add(FILE_COST);
                job.push(listed);
            }
            Ok((!job.is_empty()).then_some((job, bytes)))
        };
        let work = |job: Vec<Listed>| job.into_iter().map(|listed| Ok((self.load(&listed)?, listed))).collect();
        let commit = |loaded: Vec<_>| {
            loaded.into_iter().try_for_each(|((whole, is_changed), listed)| take(listed, whole, is_changed))
        };
        pipeline::run(thread_count(self.threads), next, work, commit)?;
        Ok(cursor.gaps)
    }

    fn part_path(&self, index: u64, entry: &Entry) -> PathBuf {
        self.path.join(self.manifest.naming.name(index, entry.extension()))
    }

    /// The whole part, and whether it has changed.
    fn load(&self, Listed { index, entry, .. }: &Listed) -> Result<(Bytes, bool)> {
        let path = self.part_path(*index, entry);
        let fault = |problem: &str| Error::new(ErrorKind::Merge, format!("fragment {index} {problem}")).in_file(&path);
        let mut whole = read_inside(&path).map_err(|error| match error.io_error().map(io::Error::kind) {
            Some(io::ErrorKind::NotFound) => fault("is missing"),
            _ => error,
        })?;
        if let Some(compression) = self.manifest.naming.compression {
            let most = entry.size().saturating_add(if self.edited { MOST_GROWTH } else { 1 });
            whole = compression.decompress(&whole, most).in_file(&path)?.into();
            if self.edited && whole.len() as u64 == most {
                let problem = format!("fragment {index} has grown by {MOST_GROWTH} bytes or more");
                return Err(Error::new(ErrorKind::Limit, problem).in_file(path));
            }
        }
        let is_changed = whole.len() as u64 != entry.size() || checksum(&whole) != entry.checksum;
        if is_changed && !self.edited {
            return Err(fault("has changed since the split").with_hint("if that was on purpose, merge with --edited"));
        }
        Ok((whole, is_changed))
    }

    fn fragment(&self, listed: Listed, after: Bytes, offset: u64) -> Result<Fragment> {
        let (whole, is_changed) = self.load(&listed)?;
        let Listed { index, gap, entry } = listed;
        let origin = &self.manifest.origin;
        let (identifier, count) = (origin.identifier.clone(), Some(self.count()));
        if let Some((_, attributes)) = entry.loose {
            let frame =
                (origin.format != Format::Bytes).then(|| Box::new(Frame { format: origin.format, ..Frame::default() }));
            return Ok(Parts { identifier, index, count, body: whole, attributes, frame }.into());
        }
        // Of a body that was edited, only its line end is known.
        let (body, edit) = match is_changed {
            true => (Bytes::from_static(entry.line_end), Some(Edit::Replaced(whole))),
            false => (body(&entry, &whole), None),
        };
        let attributes = self.attributes(&gap, &entry);
        let gaps = Some(Gaps { before: gap, after });
        let frame =
            Frame { format: origin.format, encoding: origin.encoding, offset, wrapper: entry.wrapper, gaps, edit };
        Ok(Parts { identifier, index, count, body, attributes, frame: Some(Box::new(frame)) }.into())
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

/// Takes the wrapper off a part that has its size.
fn body(entry: &Entry, whole: &Bytes) -> Bytes {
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
