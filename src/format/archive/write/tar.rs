//! Tar headers in GNU's format, which has no limit on a name or a size and takes a name as any bytes.

use ::tar::{EntryType, Header};

use crate::error::{Error, ErrorKind, Result};
use crate::format::archive::entry::{DosTime, Entry, Kind};

const BLOCK: usize = 512;
const LONGEST_NAME: usize = 1 << 20;
pub(super) static END: [u8; 2 * BLOCK] = [0; 2 * BLOCK];

/// What follows `size` bytes, to fill their last block.
pub(super) fn padding(size: usize) -> &'static [u8] {
    &END[..size.wrapping_neg() % BLOCK]
}

/// Writes what comes before an entry's `size` bytes.
pub(super) fn tar_header(entry: &Entry, size: usize, out: &mut Vec<u8>) -> Result<()> {
    let (kind, link) = match &entry.kind {
        Kind::File => (EntryType::Regular, &[][..]),
        Kind::Folder => (EntryType::Directory, &[][..]),
        Kind::Symlink(target) => (EntryType::Symlink, &target[..]),
        Kind::HardLink(target) => (EntryType::Link, &target[..]),
        Kind::Special(flag, _) => (EntryType::new(*flag), &[][..]),
    };
    if [&entry.name, link].iter().any(|name| name.contains(&0) || name.len() > LONGEST_NAME) {
        let problem = format!("a tar cannot hold the name {:.200?}: it has a NUL, or is over 1 MiB", entry.text());
        return Err(Error::new(ErrorKind::Unsupported, problem));
    }
    let mut header = new_header(kind, entry.mode_or_default(), size);
    set_name(&mut header.as_old_mut().linkname, link, EntryType::GNULongLink, out);
    set_name(&mut header.as_old_mut().name, &entry.name, EntryType::GNULongName, out);
    if let Kind::Special(_, [major, minor]) = entry.kind {
        header.set_device_major(major).and_then(|()| header.set_device_minor(minor))?;
    }
    header.set_uid(entry.uid);
    header.set_gid(entry.gid);
    // A name that is too long for its field is left out, and the number stands for it.
    let _ = header.set_username(entry.owner.as_deref().unwrap_or_default());
    let _ = header.set_groupname(entry.group.as_deref().unwrap_or_default());
    match entry.modified.unwrap_or(0) {
        seconds @ 0.. => header.set_mtime(seconds as u64),
        seconds => header.as_old_mut().mtime.copy_from_slice(&i128::from(seconds).to_be_bytes()[4..]),
    }
    header.set_cksum();
    out.extend_from_slice(header.as_bytes());
    Ok(())
}

/// Adds a folder or a link to a fragment's gap, which is a tar without its end marker, whatever the archive's format.
pub(in crate::format::archive) fn put_in_gap(entry: &Entry, gap: &mut Vec<u8>) -> Result<()> {
    if let Some(time) = entry.dos_time {
        // A PAX record starts with its own length, which has two digits here.
        let record = format!(" {}={time}\n", DosTime::PAX_KEY);
        let record = format!("{}{record}", record.len() + 2);
        let mut header = new_header(EntryType::XHeader, 0o644, record.len());
        header.set_cksum();
        gap.extend([header.as_bytes(), record.as_bytes(), padding(record.len())].concat());
    }
    tar_header(entry, 0, gap)
}

fn new_header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header
}

/// Puts `name` in its field and, if it is longer, in an entry of `kind` before this one.
fn set_name(field: &mut [u8; 100], name: &[u8], kind: EntryType, out: &mut Vec<u8>) {
    let fitting = name.len().min(field.len());
    field[..fitting].copy_from_slice(&name[..fitting]);
    if fitting < name.len() {
        let mut header = new_header(kind, 0o644, name.len() + 1);
        set_name(&mut header.as_old_mut().name, b"././@LongLink", kind, out);
        header.set_uid(0);
        header.set_gid(0);
        header.set_cksum();
        out.extend([header.as_bytes(), name, &[0], padding(name.len() + 1)].concat());
    }
}
