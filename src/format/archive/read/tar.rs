//! Reads tar headers from bytes that arrive in pieces. The `tar` crate reads their fields.
//!
//! The end marker is required, as nothing else shows that an archive was cut between two entries. Entries after it are
//! read too, so archives that were joined with `cat` lose nothing.

use ::tar::{EntryType, Header};

use super::Archive;
use super::sequence::{Record, Step};
use super::sparse::Sparse;
use crate::error::{Error, ErrorKind, Result};
use crate::format::archive::entry::{DosTime, Entry, Kind, text_of};

pub(super) const BLOCK: usize = 512;
const CHECKSUM: std::ops::Range<usize> = 148..156;
/// For a long name, a PAX header or the map of a sparse file.
const LONGEST_EXTENSION: u64 = 16 << 20;

/// The header that `bytes` start with, if its checksum is right.
pub(in crate::format::archive) fn tar_header(bytes: &[u8]) -> Option<&Header> {
    let block = bytes.get(..BLOCK)?;
    let header = Header::from_byte_slice(block);
    let stated = i32::try_from(header.cksum().ok()?).ok()?;
    // Some old programs added the bytes as signed.
    let sum = |value: fn(u8) -> i32| {
        let total = |bytes: &[u8]| bytes.iter().map(|&byte| value(byte)).sum::<i32>();
        total(block) - total(&block[CHECKSUM]) + total(b"        ")
    };
    (stated == sum(i32::from) || stated == sum(|byte| (byte as i8).into())).then_some(header)
}

/// What extension headers say of the entries that follow.
#[derive(Clone, Default)]
struct Extended {
    /// Only what is `Some` counts.
    entry: Entry,
    name: Option<Vec<u8>>,
    link: Option<Vec<u8>>,
    size: Option<u64>,
    uid: Option<u64>,
    gid: Option<u64>,
    sparse: Option<Sparse>,
}

#[derive(Default)]
pub(super) struct TarHeaders {
    global: Extended,
    next: Option<Extended>,
    is_at_marker: bool,
}

impl TarHeaders {
    /// Reads the block that `bytes` start with, at `offset`.
    pub fn step(&mut self, bytes: &[u8], offset: u64, options: &Archive) -> Result<Step> {
        let Some(block) = bytes.get(..BLOCK) else { return Ok(Step::NeedMore) };
        if block == [0; BLOCK] && self.next.is_none() {
            self.is_at_marker = true;
            return Ok(Step::Skip(BLOCK as u64));
        }
        let header = tar_header(block).ok_or_else(|| match offset {
            0 => Error::format(0, "this is not a tar archive"),
            _ if self.is_at_marker => Error::format(offset, "there is data after the end of the tar archive"),
            _ => Error::format(offset, "a tar header has a wrong checksum"),
        })?;
        self.is_at_marker = false;
        let bad = |field: &str| Error::format(offset, format!("a tar header has a bad {field}"));
        let kind = header.entry_type();
        // `tar -V` leaves the size of its label blank.
        let is_blank = header.as_old().size.iter().all(|byte| matches!(byte, 0 | b' '));
        let size = if is_blank { 0 } else { header.entry_size().map_err(|_| bad("size"))? };
        let too_long = || Error::limit(offset, "an extended tar header is over the limit of 16 MiB");
        if matches!(kind.as_byte(), b'L' | b'K' | b'x' | b'X' | b'g') {
            if size > LONGEST_EXTENSION {
                return Err(too_long());
            }
            let Some(data) = bytes.get(BLOCK..BLOCK + size as usize) else { return Ok(Step::NeedMore) };
            self.extend(kind, data, options).ok_or_else(|| bad("PAX record"))?;
            return Ok(Step::Skip(BLOCK as u64 + size + padding(size)));
        }

        let (mut sparse, mut header_len) = (None, BLOCK);
        if kind.is_gnu_sparse() {
            let gnu = header.as_gnu().ok_or_else(|| bad("sparse map"))?;
            let after = &bytes[BLOCK..bytes.len().min(LONGEST_EXTENSION as usize)];
            let Some(len) = Sparse::blocks_len(gnu, after) else {
                return if bytes.len() as u64 >= LONGEST_EXTENSION { Err(too_long()) } else { Ok(Step::NeedMore) };
            };
            sparse = Some(Sparse::of_header(gnu, &after[..len]).ok_or_else(|| bad("sparse map"))?);
            header_len += len;
        }

        let extended = self.next.take().unwrap_or_else(|| self.global.clone());
        let mut sparse = sparse.or(extended.sparse);
        let name = sparse.as_mut().and_then(|sparse| sparse.name.take()).or(extended.name);
        let name = name.unwrap_or_else(|| recoded(&header.path_bytes(), options));
        let link = || extended.link.unwrap_or_else(|| recoded(&header.link_name_bytes().unwrap_or_default(), options));
        let size = extended.size.unwrap_or(size);
        let (kind, size) = match kind.as_byte() {
            b'M' => {
                let problem = format!("{:?} is continued from another volume, which is not supported", text_of(&name));
                return Err(Error::new(ErrorKind::Unsupported, problem).at(offset));
            }
            // A link's or a folder's size is not followed by data, and devices and FIFOs have no content.
            b'1' => (Kind::HardLink(link()), 0),
            b'2' => (Kind::Symlink(link()), 0),
            b'5' => (Kind::Folder, 0),
            flag @ (b'3' | b'4' | b'6') => {
                let numbers = [header.device_major(), header.device_minor()];
                (Kind::Special(flag, numbers.map(|number| number.ok().flatten().unwrap_or(0))), 0)
            }
            b'V' => return Ok(Step::Skip((BLOCK as u64 + padding(size)).saturating_add(size))),
            b'D' => (Kind::Folder, size),
            _ if name.ends_with(b"/") && size == 0 => (Kind::Folder, 0),
            _ => (Kind::File, size),
        };
        let name_text = |bytes: Option<&[u8]>| Some(text_of(bytes.unwrap_or_default()).into_owned());
        let sparse = sparse.filter(|_| kind == Kind::File);
        let entry = Entry {
            name,
            kind,
            has_holes: sparse.is_some(),
            mode: header.mode().ok().map(|mode| mode & 0o7777),
            // GNU tar writes times before 1970 in two's complement.
            modified: extended.entry.modified.or_else(|| header.mtime().ok().map(|time| time as i64)),
            owner: extended.entry.owner.or_else(|| name_text(header.username_bytes())),
            group: extended.entry.group.or_else(|| name_text(header.groupname_bytes())),
            uid: extended.uid.or_else(|| header.uid().ok()).unwrap_or(0),
            gid: extended.gid.or_else(|| header.gid().ok()).unwrap_or(0),
            ..extended.entry
        };
        Ok(Step::Record(Box::new(Record { entry, header: header_len, size, padding: padding(size), sparse })))
    }

    /// Whether the archive may end with `rest`, which is less than a step.
    pub fn may_end(&self, rest: &[u8]) -> bool {
        self.is_at_marker && rest.iter().all(|&byte| byte == 0)
    }

    fn extend(&mut self, kind: EntryType, data: &[u8], options: &Archive) -> Option<()> {
        if kind.is_pax_global_extensions() {
            let mut global = std::mem::take(&mut self.global);
            global.read_pax(data)?;
            // Every entry gets a copy, so what would be long, or wrong for more than one, is left out.
            let short = |name: Option<String>| name.filter(|name| name.len() <= BLOCK);
            let entry = Entry { owner: short(global.entry.owner), group: short(global.entry.group), ..global.entry };
            self.global = Extended { entry, name: None, link: None, size: None, sparse: None, ..global };
            return Some(());
        }
        let next = self.next.get_or_insert_with(|| self.global.clone());
        let name = || Some(recoded(&data[..memchr::memchr(0, data).unwrap_or(data.len())], options));
        match kind {
            EntryType::GNULongName => next.name = name(),
            EntryType::GNULongLink => next.link = name(),
            _ => next.read_pax(data)?,
        }
        Some(())
    }
}

impl Extended {
    /// Reads records of the form `LENGTH KEY=VALUE\n`. They go by their lengths, as a value may have any bytes.
    fn read_pax(&mut self, mut data: &[u8]) -> Option<()> {
        while data.first().is_some_and(|&byte| byte != 0) {
            let space = memchr::memchr(b' ', data)?;
            let record = data.split_off(..number::<usize>(&data[..space])?)?.get(space + 1..)?.strip_suffix(b"\n")?;
            let equals = memchr::memchr(b'=', record)?;
            let (key, value) = (&record[..equals], &record[equals + 1..]);
            let time = || number(value.split(|&byte| byte == b'.').next()?);
            match key {
                _ if value.is_empty() => {}
                b"path" => self.name = Some(value.into()),
                b"linkpath" => self.link = Some(value.into()),
                b"size" => self.size = Some(number(value)?),
                b"uid" => self.uid = number(value),
                b"gid" => self.gid = number(value),
                b"uname" => self.entry.owner = Some(text_of(value).into()),
                b"gname" => self.entry.group = Some(text_of(value).into()),
                b"mtime" => self.entry.modified = time(),
                b"atime" => self.entry.accessed = time(),
                b"ctime" => self.entry.changed = time(),
                b"LIBARCHIVE.creationtime" => self.entry.created = time(),
                _ if key == DosTime::PAX_KEY.as_bytes() => self.entry.dos_time = DosTime::parse(&text_of(value)),
                _ => {
                    let Some(key) = key.strip_prefix(b"GNU.sparse.") else { continue };
                    self.sparse.get_or_insert_default().read_pax(key, value)?;
                }
            }
        }
        Some(())
    }
}

pub(super) fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

fn recoded(name: &[u8], options: &Archive) -> Vec<u8> {
    options.recode(name).unwrap_or_else(|| name.into())
}

fn padding(size: u64) -> u64 {
    size.wrapping_neg() % BLOCK as u64
}
