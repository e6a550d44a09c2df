//! Makes archives of fragments and of files.

mod deflate;
mod files;
mod links;
mod packing;
mod tar;
mod zip;

use std::collections::VecDeque;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;

pub use self::files::Files;
use self::links::HardLinks;
use self::packing::Packer;
pub(super) use self::tar::put_in_gap;
use super::ArchiveFormat;
use super::entry::{Entry, Kind, components, exact_name};
use super::flowfile::packaged_attributes;
use super::read::entries_in_gap;
use crate::attributes::Attributes;
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::{Container, Format, Fragment, Gaps};
use crate::output::{Gather, Sink};

/// Fragments are packed once this many have come, or this many bytes.
const BATCH_LEN: usize = 4096;
const BATCH_BYTES: usize = 32 << 20;

/// Writes a tar, a zip or a FlowFile package. As a [`Container`] it serves `merge`, the defragmenter and the bin packer.
///
/// A fragment's entry gets its name from `path` and `filename`, its mode from `tar.permissions` (in octal) or
/// `file.permissions`, and its time from `file.lastModifiedTime`. The FlowFile formats store every attribute.
#[derive(Clone, Debug)]
pub struct ArchiveWriter {
    format: ArchiveFormat,
    level: u32,
    keep_path: bool,
    threads: usize,
    map: bool,
    /// Whether the fragments are one archive's: their gaps are written, and their names as they are.
    restores: bool,
}

impl ArchiveWriter {
    /// Writes this format.
    pub fn new(format: ArchiveFormat) -> Self {
        Self { format, level: 6, keep_path: true, threads: 0, map: true, restores: false }
    }

    /// How hard a zip is compressed, from 0 (not at all) to 9. The default is 6.
    ///
    /// # Errors
    /// If the level is over 9.
    pub fn level(mut self, level: u32) -> Result<Self> {
        self.level = level;
        if level <= 9 { Ok(self) } else { Err(Error::option("level", "must be from 0 to 9")) }
    }

    /// Whether names in a tar or a zip start with the folder, as they do by default.
    #[must_use]
    pub fn keep_path(mut self, keep_path: bool) -> Self {
        self.keep_path = keep_path;
        self
    }

    /// The most threads to read and compress with. The default, 0, is the available cores. It changes no byte.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Whether [`write_files`](Self::write_files) maps large files, as it does by default. If not, it reads each into memory.
    #[must_use]
    pub fn map(mut self, map: bool) -> Self {
        self.map = map;
        self
    }

    /// Writes an entry for each fragment that is not skipped, as they come, and flushes.
    ///
    /// # Errors
    /// At the first error among `fragments`, if the format cannot hold a name or an attribute, or if writing fails.
    pub fn write(&self, fragments: impl IntoIterator<Item = Result<Fragment>>, out: impl Write + Send) -> Result<()> {
        let mut out = Gather::new(out);
        let unchecked = self.put(&mut fragments.into_iter(), &mut out)?;
        flush(out, &unchecked)
    }

    /// Writes an entry for each of `files`, with its path, mode and time, and flushes.
    ///
    /// # Errors
    /// If a file cannot be read, or writing fails.
    pub fn write_files(&self, files: &Files, out: impl Write + Send) -> Result<()> {
        let mut out = Gather::new(out);
        let mut packer = Packer::new(self, &mut out);
        packer.append(files.len(), files.is_small(), |position| files.load(position, self))?;
        let unchecked = packer.finish()?;
        flush(out, &unchecked)
    }

    /// What writes the archive that `fragment` came out of.
    pub(crate) fn restoring(fragment: &Fragment) -> Result<Self> {
        let format = fragment.parts().attributes.get(ArchiveFormat::ATTRIBUTE).and_then(ArchiveFormat::named);
        let format = format.ok_or_else(|| cannot_restore(fragment, "does not name its archive.format"))?;
        Ok(Self { restores: true, ..Self::new(format) })
    }

    fn put(
        &self,
        fragments: &mut dyn Iterator<Item = Result<Fragment>>,
        out: &mut (dyn Sink + Send),
    ) -> Result<VecDeque<Bytes>> {
        let mut packer = Packer::new(self, out);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        let mut fragments = fragments.peekable();
        let mut links = (self.restores && self.format == ArchiveFormat::Tar).then(HardLinks::default);
        while let Some(fragment) = fragments.next().transpose()? {
            let Gaps { before, after } = self.gaps(&fragment)?;
            batch.extend(gap_entries(&before)?);
            if !fragment.is_skipped() {
                let mut entry = self.entry_of(&fragment);
                if let Some(links) = &mut links {
                    links.push(&fragment, &mut entry)?;
                }
                let content = if entry.kind == Kind::File { fragment.to_bytes().into() } else { Content::default() };
                batch.push((entry, content));
            } else if let Some(links) = &mut links {
                links.skip();
            }
            batch.extend(gap_entries(&after)?);
            bytes += fragment.len();
            if batch.len() >= BATCH_LEN || bytes >= BATCH_BYTES || fragments.peek().is_none() {
                packer.append_all(&batch)?;
                (batch, bytes) = (Vec::new(), 0);
            }
        }
        packer.finish()
    }

    fn gaps(&self, fragment: &Fragment) -> Result<Gaps<Bytes>> {
        if !self.restores {
            return Ok(Gaps::default());
        }
        fragment.parts().frame.as_ref().and_then(|frame| frame.gaps.clone()).ok_or_else(|| {
            cannot_restore(fragment, "has lost the folders and links around it")
                .with_hint(message!("split with `restorable`, or merge with an ArchiveWriter to get the files alone"))
        })
    }

    fn entry_of(&self, fragment: &Fragment) -> Entry {
        let attributes = packaged_attributes(fragment);
        let filename = attributes.get(Attributes::FILENAME).unwrap_or_default().trim_end_matches('/');
        // The fragments of other splits inherit one name.
        let is_inherited = ![Format::Archive, Format::Bytes].contains(&fragment.format())
            && attributes.get(Attributes::ORIGINAL_FILENAME) == Some(filename);
        let mut entry =
            Entry::from_attributes(&attributes, if filename.is_empty() { "part" } else { filename }, self.keep_path);
        if !self.restores {
            entry.name = without_escapes(&entry.name);
        }
        if let Some(name) = exact_name(&attributes).filter(|_| self.restores) {
            entry.name = name;
        } else if filename.is_empty() || is_inherited || entry.name.is_empty() {
            entry.name = with_suffix(&entry.name, &format!("-{:06}", fragment.index()));
        }
        Entry { packaged: self.format.is_flowfile().then_some(attributes), ..entry }
    }
}

impl Container for ArchiveWriter {
    fn write(&self, fragments: &[Fragment], out: &mut dyn FnMut(Bytes) -> Result<()>) -> Result<()> {
        let mut slices = Vec::<Bytes>::new();
        self.put(&mut fragments.iter().cloned().map(Ok), &mut slices)?;
        slices.into_iter().try_for_each(out)
    }

    fn size_bound(&self, fragment: &Fragment) -> u64 {
        packing::most_bytes(self.format, &self.entry_of(fragment), fragment.len()).unwrap_or(u64::MAX)
    }

    fn trailer_bound(&self) -> u64 {
        packing::most_fixed_bytes(self.format)
    }

    fn mime_type(&self) -> &str {
        self.format.mime_type()
    }

    fn extension(&self) -> &str {
        self.format.extension()
    }
}

/// Merges the fragments of an [`Archive`](super::Archive) split, all of them and in order, as they come: into an
/// archive of the same format with the same entries.
///
/// # Errors
/// If there is no fragment, one is missing or does not come from a restorable split, or writing fails.
pub fn restore(fragments: impl IntoIterator<Item = Result<Fragment>>, out: impl Write + Send) -> Result<()> {
    let missing = |index| Error::new(ErrorKind::Merge, format!("fragment {index} of the archive is missing"));
    let mut fragments = fragments.into_iter();
    let first = fragments.next().ok_or_else(|| missing(0))??;
    let writer = ArchiveWriter::restoring(&first)?;
    let identifier: Arc<str> = first.identifier().into();
    let mut all = [Ok(first)].into_iter().chain(fragments);
    let (mut index, mut count) = (0, None);
    let checked = std::iter::from_fn(|| match all.next() {
        None if count == Some(index) => None,
        Some(Ok(fragment)) if fragment.index() == index && fragment.identifier() == &*identifier => {
            (index, count) = (index + 1, fragment.count().or(count));
            Some(Ok(fragment))
        }
        Some(Err(error)) => Some(Err(error)),
        _ => Some(Err(missing(index))),
    });
    writer.write(checked, out)
}

/// An archive of the folders and links in `gap`.
pub(super) fn archive_of_gap(format: ArchiveFormat, gap: &Bytes) -> Result<Bytes> {
    let (writer, mut slices) = (ArchiveWriter { restores: true, ..ArchiveWriter::new(format) }, Vec::<Bytes>::new());
    let mut packer = Packer::new(&writer, &mut slices);
    packer.append_all(&gap_entries(gap)?.collect::<Vec<_>>())?;
    packer.finish()?;
    Ok(slices.concat().into())
}

fn flush(out: Gather<impl Write>, unchecked: &VecDeque<Bytes>) -> Result<()> {
    let flushed = out.finish();
    crate::content::check_unchanged(unchecked.iter().map(|bytes| &bytes[..])).and(flushed.map(drop))
}

fn gap_entries(gap: &Bytes) -> Result<impl Iterator<Item = (Entry, Content)>> {
    Ok(entries_in_gap(gap)?.into_iter().map(|member| (member.entry, Content::default())))
}

fn cannot_restore(fragment: &Fragment, problem: &str) -> Error {
    Error::new(ErrorKind::Merge, format!("fragment {} {problem}", fragment.index()))
}

/// `name` without what could lead whoever unpacks it out of their folder: a root, and all up to the last `..`.
fn without_escapes(name: &[u8]) -> Vec<u8> {
    let parts: Vec<_> = components(name).collect();
    parts.rsplit(|part| *part == b"..").next().unwrap_or_default().join(&b'/')
}

/// `name` with `suffix` before its extension.
fn with_suffix(name: &[u8], suffix: &str) -> Vec<u8> {
    let start = memchr::memrchr(b'/', name).map_or(0, |slash| slash + 1);
    let dot = memchr::memrchr(b'.', name).filter(|&dot| dot > start).unwrap_or(name.len());
    [&name[..dot], suffix.as_bytes(), &name[dot..]].concat()
}
