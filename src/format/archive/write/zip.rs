//! Writes the records of a zip, as PKWARE's APPNOTE describes them.
//!
//! The libraries that write a zip without seeking put every entry's sizes after its data, and derive its DOS time from
//! UTC. A restored zip needs both as they were: an EPUB is recognised by a stored first entry that has neither a data
//! descriptor nor an extra field.

use std::collections::HashMap;

use bytes::{BufMut, Bytes};
use jiff::Timestamp;
use jiff::civil::date;
use jiff::tz::{Offset, TimeZone};

use super::deflate::{self, Deflated};
use super::packing::put_content;
use super::{ArchiveWriter, with_suffix};
use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::format::archive::entry::{Entry, Kind};
use crate::output::Sink;

/// What a repeated name may grow by.
const LONGEST_SUFFIX: usize = 21;
/// The end record, with Zip64's and its locator.
pub(super) const MOST_FIXED_BYTES: u64 = 22 + 56 + 20;
/// A 32-bit field with this value says that the number is in a Zip64 field.
const IN_ZIP64: u64 = u32::MAX as u64;
const MADE_ON_UNIX: u16 = 3 << 8;

/// The most that an entry of `size` bytes adds to a zip.
pub(super) fn most_bytes(entry: &Entry, size: usize) -> Result<u64> {
    let name = entry.name.len() + LONGEST_SUFFIX;
    if name > u16::MAX.into() {
        let problem = format!("the name {:.200?} is too long for a zip", entry.text());
        return Err(Error::new(ErrorKind::Unsupported, problem));
    }
    let (local, descriptor, central) = (30 + name + 9 + 20, 24, 46 + name + 9 + 28);
    Ok((local + deflate::most_bytes(size) + descriptor + central) as u64)
}

/// Whether an entry is written without compression.
pub(super) fn is_stored(entry: &Entry, options: &ArchiveWriter) -> bool {
    let was_stored = if options.restores { entry.is_stored } else { is_media_type(entry) };
    was_stored || options.level == 0 || entry.kind != Kind::File
}

/// EPUB and OpenDocument files start with this entry, and programs look for its text at byte 38.
fn is_media_type(entry: &Entry) -> bool {
    entry.name == b"mimetype"
}

/// The fields that an entry has both in its local header and in the central directory.
struct Header {
    name: Vec<u8>,
    is_stored: bool,
    /// Whether the checksum and the sizes follow the data, because they are not known before it.
    has_descriptor: bool,
    /// Whether the sizes may need more than 32 bits.
    is_large: bool,
    dos_time: u32,
    exact_time: Option<u32>,
    crc: u32,
    compressed_size: u64,
    size: u64,
}

impl Header {
    /// Writes the fields from the version needed to the extra field's length, and gives the name and the extra field,
    /// which come later. Only the central directory has an `offset`.
    fn put(&self, out: &mut Vec<u8>, offset: Option<u64>) -> Vec<u8> {
        let sizes = self.is_large.then_some([self.size, self.compressed_size]).into_iter().flatten();
        let wide: Vec<u64> = sizes.chain(offset.filter(|&offset| offset >= IN_ZIP64)).collect();
        let mut rest = self.name.clone();
        if !wide.is_empty() {
            rest.put_u16_le(0x0001);
            rest.put_u16_le(8 * wide.len() as u16);
            rest.extend(wide.iter().flat_map(|number| number.to_le_bytes()));
        }
        if let Some(seconds) = self.exact_time {
            // Info-ZIP's extended timestamp: its length, and the flag for a modification time.
            rest.put_slice(b"UT\x05\x00\x01");
            rest.put_u32_le(seconds);
        }
        let is_utf8 = !self.name.is_ascii() && str::from_utf8(&self.name).is_ok();
        out.put_u16_le(if wide.is_empty() { 20 } else { 45 });
        out.put_u16_le(u16::from(self.has_descriptor) << 3 | u16::from(is_utf8) << 11);
        out.put_u16_le(if self.is_stored { 0 } else { 8 });
        out.put_u32_le(self.dos_time);
        out.put_u32_le(self.crc);
        for size in [self.compressed_size, self.size] {
            out.put_u32_le(if self.is_large { u32::MAX } else { size as u32 });
        }
        out.put_u16_le(self.name.len() as u16);
        out.put_u16_le((rest.len() - self.name.len()) as u16);
        rest
    }

    fn local(&self) -> Vec<u8> {
        let mut out = b"PK\x03\x04".to_vec();
        let rest = self.put(&mut out, None);
        [out, rest].concat()
    }

    fn descriptor(&self) -> Vec<u8> {
        let mut out = b"PK\x07\x08".to_vec();
        out.put_u32_le(self.crc);
        for size in [self.compressed_size, self.size] {
            out.put_uint_le(size, if self.is_large { 8 } else { 4 });
        }
        out
    }

    fn put_central(&self, out: &mut Vec<u8>, entry: &Entry, offset: u64) {
        let (file_type, dos_attributes) = match entry.kind {
            Kind::Folder => (0o040_000, 0x10),
            Kind::Symlink(_) => (0o120_000, 0),
            _ => (0o100_000, 0),
        };
        out.put_slice(b"PK\x01\x02");
        out.put_u16_le(MADE_ON_UNIX | 45);
        let rest = self.put(out, Some(offset));
        // No comment, the first disk, and no internal attributes.
        out.put_bytes(0, 6);
        out.put_u32_le((file_type | entry.mode_or_default()) << 16 | dos_attributes);
        out.put_u32_le(offset.min(IN_ZIP64) as u32);
        out.put_slice(&rest);
    }
}

pub(super) struct ZipWriter<'a> {
    sink: &'a mut (dyn Sink + Send),
    offset: u64,
    directory: Vec<u8>,
    entries: u64,
    /// How often each name was asked for.
    names: HashMap<Vec<u8>, u64>,
    zone: TimeZone,
}

impl<'a> ZipWriter<'a> {
    pub fn new(sink: &'a mut (dyn Sink + Send)) -> Self {
        Self { sink, offset: 0, directory: Vec::new(), entries: 0, names: HashMap::new(), zone: TimeZone::system() }
    }

    /// Writes an entry. `deflated` is its compressed content, unless it is stored or too large for one thread.
    pub fn append(
        &mut self,
        entry: &Entry,
        content: &Content,
        deflated: Option<Deflated>,
        options: &ArchiveWriter,
    ) -> Result<()> {
        most_bytes(entry, content.len())?;
        let keeps_name = options.restores || entry.kind == Kind::Folder;
        let (start, seconds) = (self.offset, entry.modified.unwrap_or(0));
        let has_exact_time = entry.dos_time.map_or(!is_media_type(entry), |time| !time.is_the_only_one);
        let mut header = Header {
            name: if keeps_name { entry.name.clone() } else { self.unused(&entry.name) },
            is_stored: is_stored(entry, options),
            has_descriptor: false,
            is_large: deflate::most_bytes(content.len()) as u64 >= IN_ZIP64,
            dos_time: self.dos_time(entry),
            exact_time: has_exact_time.then(|| seconds.clamp(0, u32::MAX.into()) as u32),
            crc: 0,
            compressed_size: 0,
            size: 0,
        };
        let size = content.len() as u64;
        if header.is_stored {
            (header.crc, header.compressed_size, header.size) = (checksum(content)?, size, size);
            self.put(header.local())?;
            put_content(self.sink, content)?;
            self.offset += size;
        } else if let Some(Deflated { bytes, crc }) = deflated {
            (header.crc, header.compressed_size, header.size) = (crc.finalize(), bytes.len() as u64, size);
            self.put(header.local())?;
            self.put(bytes)?;
        } else {
            header.has_descriptor = true;
            self.put(header.local())?;
            let data_start = self.offset;
            header.crc = deflate::on_threads(content, options, |bytes| self.put(bytes))?;
            (header.compressed_size, header.size) = (self.offset - data_start, size);
            self.put(header.descriptor())?;
        }
        header.put_central(&mut self.directory, entry, start);
        self.entries += 1;
        Ok(())
    }

    fn put(&mut self, bytes: Vec<u8>) -> Result<()> {
        self.offset += bytes.len() as u64;
        self.sink.put(Bytes::from(bytes))
    }

    /// The time as a clock showed it, in MS-DOS's bit fields. An entry that came from a zip keeps the one that it had.
    fn dos_time(&self, entry: &Entry) -> u32 {
        let instant = |seconds: i64| Timestamp::from_second(seconds).unwrap_or(Timestamp::UNIX_EPOCH);
        let seconds = entry.modified.unwrap_or(0);
        let clock = match entry.dos_time {
            Some(time) => Offset::UTC.to_datetime(instant(seconds.saturating_add(time.offset))),
            None => self.zone.to_datetime(instant(seconds)),
        };
        let clock = clock.clamp(date(1980, 1, 1).at(0, 0, 0, 0), date(2107, 12, 31).at(23, 59, 58, 0));
        let [month, day, hour, minute, second] =
            [clock.month(), clock.day(), clock.hour(), clock.minute(), clock.second()].map(|part| part as u32);
        ((clock.year() - 1980) as u32) << 25 | month << 21 | day << 16 | hour << 11 | minute << 5 | (second / 2)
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

    /// Writes the central directory and the records that end the archive.
    pub fn finish(self) -> Result<()> {
        let Self { sink, offset, directory: mut out, entries, .. } = self;
        let len = out.len() as u64;
        if entries >= u16::MAX.into() || offset.max(len) >= IN_ZIP64 {
            out.put_slice(b"PK\x06\x06");
            // The length of the rest, the two versions, and the two disk numbers.
            out.put_u64_le(44);
            out.put_u16_le(MADE_ON_UNIX | 45);
            out.put_u16_le(45);
            out.put_bytes(0, 8);
            out.extend([entries, entries, len, offset].map(u64::to_le_bytes).as_flattened());
            // The locator: the record's disk and offset, and the number of disks.
            out.put_slice(b"PK\x06\x07\0\0\0\0");
            out.put_u64_le(offset + len);
            out.put_u32_le(1);
        }
        out.put_slice(b"PK\x05\x06\0\0\0\0");
        out.extend([entries.min(u16::MAX.into()) as u16; 2].map(u16::to_le_bytes).as_flattened());
        out.extend([len, offset].map(|number| (number.min(IN_ZIP64) as u32).to_le_bytes()).as_flattened());
        // No comment.
        out.put_u16_le(0);
        sink.put(out.into())
    }
}

fn checksum(content: &Content) -> Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    for step in content.in_steps() {
        crate::interrupt::check()?;
        hasher.update(&step);
    }
    Ok(hasher.finalize())
}
