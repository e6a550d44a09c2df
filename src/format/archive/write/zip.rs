//! Deflates in chunks that threads can share, and writes them as zip entries with `rawzip`.
//!
//! A chunk starts with the 32 KiB before it as its dictionary and ends on a whole byte, so the chunks of an entry join
//! into one deflate stream.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::{Compress, Compression, Crc, FlushCompress, Status};
use rawzip::extra_fields::ExtraFieldId;
use rawzip::path::EntryPath;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, Header, ZipArchiveWriter};

use super::{ArchiveWriter, with_suffix};
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::format::archive::entry::{Entry, Kind};
use crate::interrupt;
use crate::output::Sink;
use crate::threads::{thread_count, try_in_order};

const CHUNK: usize = 256 << 10;
const DICTIONARY: usize = 32 << 10;
/// A larger entry is shared among the threads. Smaller ones are deflated side by side.
const LARGEST_FOR_ONE_THREAD: usize = 4 * CHUNK;
const STORED_BLOCK: usize = u16::MAX as usize;
/// What a repeated name may grow by.
const LONGEST_SUFFIX: usize = 21;
/// The end record, with Zip64's and its locator.
pub(super) const MOST_FIXED_BYTES: u64 = 22 + 56 + 20;

/// The most that an entry of `size` bytes adds to a zip.
pub(super) fn most_bytes(entry: &Entry, size: usize) -> Result<u64> {
    let name = entry.name.len() + LONGEST_SUFFIX;
    if name > u16::MAX.into() {
        return Err(Error::new(
            ErrorKind::Unsupported,
            format!("the name {:.200?} is too long for a zip", entry.text()),
        ));
    }
    let name = if needs_second_name(&entry.name) { 2 * name + 9 } else { name };
    let (local, descriptor, central) = (30 + name + 9, 24, 46 + name + 9 + 28);
    let blocks = size / STORED_BLOCK + size / CHUNK + 1;
    Ok((local + size + 5 * blocks + descriptor + central) as u64)
}

/// The name, if `rawzip` would leave it as it is. Only such a name can be declared as UTF-8.
fn conformant(name: &[u8]) -> Option<&str> {
    let text = str::from_utf8(name).ok()?;
    let mut parts = text.strip_suffix('/').unwrap_or(text).split('/');
    (!text.contains(['\\', ':']) && parts.all(|part| !matches!(part, "" | "." | ".."))).then_some(text)
}

/// Whether it takes Info-ZIP's field to say that the name is UTF-8.
fn needs_second_name(name: &[u8]) -> bool {
    !name.is_ascii() && str::from_utf8(name).is_ok() && conformant(name).is_none()
}

/// Part of a deflate stream, and the checksum of what it inflates to.
#[derive(Default)]
pub(super) struct Deflated {
    bytes: Vec<u8>,
    crc: Crc,
}

/// One thread's compressor.
#[derive(Default)]
pub(super) struct Deflater(Option<Compress>);

impl Deflater {
    /// All of `content`, unless it is large enough to share.
    pub fn if_small(&mut self, content: &[u8], level: u32) -> Option<Deflated> {
        (content.len() <= LARGEST_FOR_ONE_THREAD).then(|| {
            let mut deflated = Deflated::default();
            self.add(&[], content, true, level, &mut deflated);
            deflated
        })
    }

    fn add(&mut self, before: &[u8], chunk: &[u8], is_last: bool, level: u32, out: &mut Deflated) {
        out.crc.update(chunk);
        out.bytes.clear();
        if level > 0 && self.compress(before, chunk, is_last, level, &mut out.bytes) {
            return;
        }
        out.bytes.clear();
        let blocks = chunk.len().div_ceil(STORED_BLOCK).max(1);
        for block in 0..blocks {
            let bytes = &chunk[block * STORED_BLOCK..chunk.len().min((block + 1) * STORED_BLOCK)];
            let len = bytes.len() as u16;
            out.bytes.push((is_last && block + 1 == blocks).into());
            out.bytes.extend([len.to_le_bytes(), (!len).to_le_bytes()].as_flattened());
            out.bytes.extend_from_slice(bytes);
        }
    }

    /// Gives whether that is no longer than storing.
    fn compress(&mut self, before: &[u8], chunk: &[u8], is_last: bool, level: u32, out: &mut Vec<u8>) -> bool {
        // The library's level 1 uses fixed codes, and its 2 is what other programs call 1.
        let compress = self.0.get_or_insert_with(|| Compress::new(Compression::new(level.max(2)), false));
        compress.reset();
        if !before.is_empty() && compress.set_dictionary(before).is_err() {
            return false;
        }
        out.reserve(chunk.len() + 64);
        let status =
            compress.compress_vec(chunk, out, if is_last { FlushCompress::Finish } else { FlushCompress::Sync });
        let is_done = if is_last { matches!(status, Ok(Status::StreamEnd)) } else { status.is_ok() };
        is_done && compress.total_in() >= chunk.len() as u64 && out.len() <= chunk.len() + 5
    }
}

/// Collects `rawzip`'s small writes for a sink.
struct Buffered<'a> {
    sink: &'a mut (dyn Sink + Send),
    buffer: Vec<u8>,
}

impl Write for Buffered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= CHUNK {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(self.sink.put(std::mem::take(&mut self.buffer).into())?)
    }
}

pub(super) struct ZipOut<'a> {
    archive: ZipArchiveWriter<Buffered<'a>>,
    /// How often each name was asked for.
    names: HashMap<Vec<u8>, u64>,
}

impl<'a> ZipOut<'a> {
    pub fn new(sink: &'a mut (dyn Sink + Send)) -> Self {
        Self { archive: ZipArchiveWriter::new(Buffered { sink, buffer: Vec::new() }), names: HashMap::new() }
    }

    /// Writes an entry. `deflated` is its content, unless that is still to do.
    pub fn append(
        &mut self,
        entry: &Entry,
        content: &Content,
        deflated: Option<Deflated>,
        options: &ArchiveWriter,
    ) -> Result<()> {
        most_bytes(entry, content.len())?;
        let keeps_name = options.restores || entry.kind == Kind::Folder;
        let name = if keeps_name { entry.name.clone() } else { self.unused(&entry.name) };
        let text = conformant(&name).filter(|text| entry.kind == Kind::Folder || !text.ends_with('/'));
        let path = text.map_or_else(|| EntryPath::verbatim(&name[..]), EntryPath::conformant);
        let seconds = entry.modified.unwrap_or(0).clamp(0, u32::MAX.into());
        let (time, mode) = (UtcDateTime::from_unix(seconds), entry.mode_or_default());
        // `rawzip` puts the exact time in the directory, and `unzip` looks for it in the local header.
        let exact_time = [&[1][..], &(seconds as u32).to_le_bytes()].concat();
        let mut fields = vec![(ExtraFieldId::EXTENDED_TIMESTAMP, exact_time, Header::LOCAL)];
        if needs_second_name(&name) {
            let second = [&[1][..], &rawzip::crc32(&name).to_le_bytes(), &name].concat();
            fields.push((ExtraFieldId::INFO_ZIP_UNICODE_PATH, second, Header::default()));
        }
        if entry.kind == Kind::Folder {
            let folder = self.archive.new_dir(path).last_modified(time).unix_permissions(0o040_000 | mode);
            let folder = fields.iter().try_fold(folder, |folder, (id, data, at)| folder.extra_field(*id, data, *at));
            return folder.and_then(|folder| folder.create()).map(drop).map_err(own);
        }
        let kind = if entry.kind == Kind::File { 0o100_000 } else { 0o120_000 };
        // Sizes follow the data, and Java reads that only after deflate: so level 0 is deflate's stored blocks.
        let file = self.archive.new_file(path).compression_method(CompressionMethod::DEFLATE);
        let file = file.last_modified(time).unix_permissions(kind | mode);
        let file = fields.iter().try_fold(file, |file, (id, data, at)| file.extra_field(*id, data, *at));
        let (mut file, _) = file.and_then(|file| file.start()).map_err(own)?;
        let crc = match deflated {
            Some(Deflated { bytes, crc }) => file.write_all(&bytes).map(|()| crc)?,
            None => deflate_on_threads(content, options, &mut file)?,
        };
        file.finish(DataDescriptorOutput::new(crc.sum(), content.len() as u64)).map(drop).map_err(own)
    }

    /// `name`, or else `name-2` and so on: unpacking would put one entry over another.
    fn unused(&mut self, name: &[u8]) -> Vec<u8> {
        loop {
            let uses = *self.names.entry(name.into()).and_modify(|uses| *uses += 1).or_insert(1);
            if uses == 1 {
                return name.into();
            }
            let other = with_suffix(name, &format!("-{uses}"));
            if !self.names.contains_key(&other) {
                self.names.insert(other.clone(), 1);
                return other;
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.archive.finish().map_err(own)?.flush()?)
    }
}

fn deflate_on_threads(content: &Content, options: &ArchiveWriter, out: &mut (impl Write + Send)) -> Result<Crc> {
    let (threads, chunks) = (thread_count(options.threads), content.len().div_ceil(CHUNK));
    let work = |chunk: usize, (deflater, deflated): &mut (Deflater, Deflated)| {
        let start = chunk * CHUNK;
        let bytes = content.passing(start.saturating_sub(DICTIONARY)..content.len().min(start + CHUNK));
        let (before, bytes) = bytes.split_at(start.min(DICTIONARY));
        deflated.crc.reset();
        deflater.add(before, bytes, chunk + 1 == chunks, options.level, deflated);
        Ok(())
    };
    let mut crc = Crc::new();
    try_in_order(threads, chunks, work, |_, (_, part)| {
        crc.combine(&part.crc);
        interrupt::check()?;
        Ok(out.write_all(&part.bytes)?)
    })?;
    Ok(crc)
}

fn own(error: rawzip::Error) -> Error {
    match error.into_kind() {
        rawzip::ErrorKind::IO(error) => error.into(),
        other => Error::new(ErrorKind::Unsupported, format!("cannot write the zip: {other}")),
    }
}
