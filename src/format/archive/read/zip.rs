//! Reads a zip by its central directory, and inflates its entries on all cores.
//!
//! `rawzip` finds the entries without a copy, repeated names too. What is stored or deflated is read here, from the
//! slice; the `zip` crate reads what is encrypted or compressed otherwise.

use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;

use ::zip::ZipReadOptions;
use ::zip::result::ZipError;
use bytes::Bytes;
use flate2::{Crc, Decompress, FlushDecompress, Status};
use jiff::tz::{Offset, TimeZone};
use rawzip::extra_fields::ExtraFieldId;
use rawzip::time::ZipDateTimeKind;
use rawzip::{CompressionMethod, CreatorSystem, ReaderAt, ZipFileHeaderRecord, ZipLocator};

use super::Archive;
use super::filter::Filter;
use super::windows::Windows;
use crate::content::{Rereadable, Spool};
use crate::error::{Error, ErrorKind, Result, message};
use crate::format::archive::entry::{DosTime, Entry, Kind, Member};
use crate::threads::{thread_count, try_in_order};

/// Each thread inflates about this much for one batch.
const BATCH_PER_THREAD: u64 = 8 << 20;
/// The bytes that a thread takes at a time.
const JOB: u64 = 256 << 10;
/// What an entry costs apart from its bytes, as if in bytes.
const ENTRY_COST: u64 = 2 << 10;
const LONGEST_LINK: u64 = 64 << 10;

const IBM437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
                      └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";

/// An entry of the central directory.
struct Listed {
    entry: Entry,
    /// From the local header to the end of the data.
    span: Range<usize>,
    data_start: usize,
    method: CompressionMethod,
    size: u64,
    crc: u32,
}

/// The zip, which is read at any offset.
struct ZipBytes {
    source: Rereadable,
    /// Only for content that is at hand.
    windows: Option<Windows>,
}

impl ZipBytes {
    fn new(source: &Rereadable) -> Self {
        let windows =
            if let Rereadable::Content(content) = source { Some(Windows::new(content.clone())) } else { None };
        Self { source: source.clone(), windows }
    }

    fn slice(&mut self, range: Range<usize>) -> Result<Bytes> {
        match &mut self.windows {
            Some(windows) => Ok(windows.slice(range)),
            None => self.source.slice(range.start as u64..range.end as u64),
        }
    }
}

impl ReaderAt for ZipBytes {
    fn read_at(&self, output: &mut [u8], offset: u64) -> io::Result<usize> {
        self.source.read_at(output, offset)
    }
}

pub(super) struct ZipMembers {
    options: Archive,
    zip: ZipBytes,
    listed: std::vec::IntoIter<Listed>,
    pub offset: u64,
}

impl ZipMembers {
    /// Reads the directory. An archive whose stated sizes pass the limit is refused here, before anything is inflated.
    pub fn open(zip: Rereadable, options: &Archive) -> Result<Self> {
        // The buffer holds one record of the directory, with its name, extra field and comment of 64 KiB each.
        let (len, mut buffer) = (zip.len(), vec![0; zip.len().min(200 << 10) as usize + 128]);
        let archive = ZipLocator::new().locate_in_reader(ZipBytes::new(&zip), &mut buffer, len).map_err(|_| {
            Error::format(len, "the zip archive has no central directory").with_hint("the file may be cut off")
        })?;
        let (mut listed, mut spans, mut decoded) = (Vec::new(), Vec::new(), 0_u64);
        let (zone, mut filter, mut headers) = (TimeZone::system(), Filter::new(options), ZipBytes::new(&zip).windows);
        let broken = |error| Error::format(archive.directory_offset(), format!("the zip directory is broken: {error}"));
        let mut records = archive.entries(&mut buffer);
        while let Some(record) = records.next_entry().map_err(broken)? {
            let entry = entry_of(&record, options, &zone);
            let start = record.local_header_offset();
            let misplaced = |cause: &dyn std::fmt::Display| {
                Error::format(start.min(len), format!("{:?} is not where the directory says: {cause}", entry.text()))
            };
            let local = archive.get_entry(record.wayfinder()).map_err(|error| misplaced(&error))?;
            let (data_start, end) = local.compressed_data_range();
            if end < data_start || end > len {
                return Err(misplaced(&"it runs past the end of the file"));
            }
            let span = start as usize..end as usize;
            if let Some(headers) = &mut headers {
                headers.reach(span.start);
            }
            spans.push(span.clone());
            if filter.selects(&entry) {
                let (method, size) = (record.compression_method(), record.uncompressed_size_hint());
                let one = Listed { entry, span, data_start: data_start as usize, method, size, crc: record.crc32() };
                decoded = decoded.saturating_add(if one.is_slice() { 0 } else { size });
                options.allow_decoded(decoded, len, start)?;
                listed.push(one);
            }
        }
        // Programs that know no Zip64 let the count wrap around.
        if spans.len() as u16 != archive.entries_hint() as u16 && archive.entries_hint() != u64::from(u16::MAX) {
            let problem = format!("the zip directory has {} of {} entries", spans.len(), archive.entries_hint());
            return Err(Error::format(archive.directory_offset(), problem));
        }
        spans.sort_unstable_by_key(|span| span.start);
        if let Some(pair) = spans.windows(2).find(|pair| pair[1].start < pair[0].end) {
            return Err(Error::format(pair[1].start as u64, "two zip entries overlap, as in a zip bomb"));
        }
        filter.check_matched()?;
        Ok(Self { options: options.clone(), zip: ZipBytes::new(&zip), listed: listed.into_iter(), offset: 0 })
    }

    /// Adds the next members to `members`, up to any error, and none at the end.
    pub fn next_batch(&mut self, members: &mut Vec<Member>) -> Result<()> {
        let threads = thread_count(self.options.threads);
        let (mut jobs, mut cost, mut job_cost) = (Vec::<Vec<(Listed, Bytes)>>::new(), 0, JOB);
        // Large entries make a batch larger, so that each thread has one.
        while (cost < BATCH_PER_THREAD * threads as u64 || jobs.len() < threads)
            && let Some(listed) = self.listed.next()
        {
            if job_cost >= JOB {
                jobs.push(Vec::new());
                job_cost = 0;
            }
            let own_cost = listed.size.min(Spool::MOST_IN_MEMORY as u64) + ENTRY_COST;
            (cost, job_cost, self.offset) = (cost + own_cost, job_cost + own_cost, listed.span.end as u64);
            let bytes = self.zip.slice(listed.span.clone())?;
            jobs.last_mut().expect("a job has just been started").push((listed, bytes));
        }
        if self.listed.len() == 0 {
            self.offset = self.zip.source.len();
        }
        let options = &self.options;
        let work = |job: usize, (inflater, done): &mut (Option<Decompress>, Vec<Result<Member>>)| {
            done.extend(jobs[job].iter().map(|(listed, bytes)| listed.member(bytes, options, inflater)));
            Ok(())
        };
        try_in_order(threads, jobs.len(), work, |_, (_, done)| {
            done.drain(..).try_for_each(|member| member.map(|member| members.push(member)))
        })
    }
}

impl Listed {
    fn is_encrypted(&self) -> bool {
        self.entry.encryption != Some("NONE")
    }

    fn is_slice(&self) -> bool {
        self.method == CompressionMethod::STORE && !self.is_encrypted()
    }

    fn error(&self, kind: ErrorKind, problem: impl std::fmt::Display) -> Error {
        Error::new(kind, format!("{:?} {problem}", self.entry.text())).at(self.span.start as u64)
    }

    /// `bytes` are those of the span.
    fn member(&self, bytes: &Bytes, options: &Archive, inflater: &mut Option<Decompress>) -> Result<Member> {
        let mut member = Member { entry: self.entry.clone(), body: Bytes::new(), offset: self.data_start as u64 };
        match &mut member.entry.kind {
            Kind::Folder => {}
            Kind::Symlink(_) if self.size > LONGEST_LINK => return Err(self.error(ErrorKind::Format, "is a bad link")),
            Kind::Symlink(target) => *target = self.body(bytes, options, inflater)?.into(),
            _ => member.body = self.body(bytes, options, inflater)?,
        }
        Ok(member)
    }

    fn body(&self, bytes: &Bytes, options: &Archive, inflater: &mut Option<Decompress>) -> Result<Bytes> {
        let data = bytes.slice(self.data_start - self.span.start..);
        let is_plain_deflate = self.method == CompressionMethod::DEFLATE && !self.is_encrypted();
        let body = if self.is_slice() || (data.is_empty() && !self.is_encrypted()) {
            data
        } else if is_plain_deflate && self.size <= Spool::MOST_IN_MEMORY as u64 {
            let inflater = inflater.get_or_insert_with(|| Decompress::new(false));
            inflater.reset(false);
            // The spare bytes let the fast loop run to the end, and show an entry that is longer than it says.
            let mut body = Vec::with_capacity(self.size as usize + 272);
            match inflater.decompress_vec(&data, &mut body, FlushDecompress::Finish) {
                Ok(Status::StreamEnd) => body.into(),
                _ => return Err(self.error(ErrorKind::Format, "does not inflate to its stated size")),
            }
        } else {
            return self.decode(bytes, data.len() as u64, options).and_then(|body| self.check_size(body));
        };
        let body = self.check_size(body)?;
        let mut crc = Crc::new();
        crc.update(&body);
        if crc.sum() == self.crc {
            Ok(body)
        } else {
            Err(self.error(ErrorKind::Format, "is damaged: its CRC is wrong"))
        }
    }

    fn check_size(&self, body: Bytes) -> Result<Bytes> {
        if body.len() as u64 == self.size { Ok(body) } else { Err(self.error(ErrorKind::Format, "has a wrong size")) }
    }

    /// The `zip` crate checks the CRC, or the authentication code that AES has in its place.
    fn decode(&self, mut bytes: &[u8], stored: u64, options: &Archive) -> Result<Bytes> {
        let (password, spool) = (options.password.as_deref(), options.spool());
        if self.is_encrypted() && password.is_none() {
            return Err(self.error(ErrorKind::Format, "is encrypted").with_hint(message!("give its `password`")));
        }
        let options = ZipReadOptions::new().password(password).override_crc(self.crc);
        let options = options.override_compressed_size(stored).override_uncompressed_size(self.size);
        let damaged = |cause: &dyn std::fmt::Display| {
            let or_password = if self.is_encrypted() { ", or the password is wrong" } else { "" };
            self.error(ErrorKind::Format, format!("is damaged{or_password}: {cause}"))
        };
        let unsupported = |what: String| self.error(ErrorKind::Unsupported, format!("is not supported: {what}"));
        let mut file = match ::zip::read::read_zipfile_from_stream_with_options(&mut bytes, options) {
            Ok(Some(file)) => file,
            Ok(None) => return Err(damaged(&"it has no header")),
            Err(ZipError::InvalidPassword) => return Err(self.error(ErrorKind::Format, "has another password")),
            Err(ZipError::UnsupportedArchive(what)) => return Err(unsupported(what.into())),
            Err(ZipError::CompressionMethodNotSupported(_)) => return Err(unsupported(self.method.to_string())),
            Err(error) => return Err(damaged(&error)),
        };
        if !::zip::SUPPORTED_COMPRESSION_METHODS.contains(&file.compression()) {
            return Err(unsupported(format!("its compression method is {}", self.method)));
        }
        let mut spool = BufWriter::with_capacity(self.size.clamp(1, 1 << 20) as usize, spool);
        let copied = io::copy(&mut file.by_ref().take(self.size.saturating_add(1)), &mut spool);
        // The spool's errors are ours, and the others are the entry's.
        copied.and_then(|_| spool.flush()).map_err(|error| error.downcast().unwrap_or_else(|error| damaged(&error)))?;
        Ok(spool.into_parts().0.into_content()?.bytes)
    }
}

fn entry_of(record: &ZipFileHeaderRecord, options: &Archive, zone: &TimeZone) -> Entry {
    let field = |wanted| record.extra_fields().find(|(id, _)| *id == wanted).map(|(_, data)| data);
    let raw = record.file_path().as_bytes();
    // Info-ZIP's second name counts as long as the first has the checksum that it had.
    let unicode = field(ExtraFieldId::INFO_ZIP_UNICODE_PATH)
        .and_then(|data| data.strip_prefix(&[1])?.strip_prefix(&rawzip::crc32(raw).to_le_bytes()))
        .filter(|name| !name.is_empty())
        .or(record.flags().is_utf8().then_some(raw));
    let mut name = unicode.map(Vec::from).or_else(|| options.recode(raw)).unwrap_or_else(|| {
        let character =
            |&byte: &u8| byte.checked_sub(128).and_then(|at| IBM437.chars().nth(at.into())).unwrap_or(byte.into());
        if str::from_utf8(raw).is_ok() { raw.into() } else { raw.iter().map(character).collect::<String>().into() }
    });
    let is_unix = matches!(record.version_made_by().creator_system(), CreatorSystem::UNIX | CreatorSystem::MACOS);
    if !is_unix {
        // Windows has no backslash in a name, and some of its programs write one for a slash.
        name.iter_mut().filter(|byte| **byte == b'\\').for_each(|byte| *byte = b'/');
    }
    let attributes = record.external_attributes();
    let kind = if name.ends_with(b"/") && record.uncompressed_size_hint() == 0 {
        Kind::Folder
    } else if record.mode().is_symlink() {
        Kind::Symlink(Vec::new())
    } else {
        Kind::File
    };
    let read_only = (attributes & 1 == 1 && kind == Kind::File).then_some(0o444);
    let encryption = match (record.flags().is_encrypted(), field(ExtraFieldId::AES)) {
        (false, _) => "NONE",
        (true, None) => "ZIP_STANDARD",
        (true, Some(_)) => "AES",
    };
    let clock = clock_time(record);
    let exact = if let ZipDateTimeKind::Utc(time) = record.last_modified() { Some(time.to_unix()) } else { None };
    // A time without a zone is local, as for `unzip`.
    let modified = exact.or_else(|| Some(zone.to_timestamp(clock?).ok()?.as_second()));
    let offset = || Some(Offset::UTC.to_timestamp(clock?).ok()?.as_second() - modified?);
    Entry {
        name,
        kind,
        mode: if is_unix && attributes >> 16 != 0 { Some(attributes >> 16 & 0o7777) } else { read_only },
        modified,
        dos_time: offset().map(|offset| DosTime { offset, is_the_only_one: exact.is_none() }),
        is_stored: record.compression_method() == CompressionMethod::STORE,
        encryption: Some(encryption),
        ..Entry::default()
    }
}

/// The entry's DOS time.
fn clock_time(record: &ZipFileHeaderRecord) -> Option<jiff::civil::DateTime> {
    let time = record.last_modified_dos();
    let [month, day, hour, minute, second] =
        [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as i8);
    jiff::civil::DateTime::new(time.year() as i16, month, day, hour, minute, second, 0).ok()
}
