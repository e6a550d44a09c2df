//! The envelope of a stored message, which shows when it has been cut off or changed.
//!
//! ```text
//! magic (4)   version (1)   total length (8)   fields ...   CRC-32 (4)
//! ```

use bytes::{Buf, Bytes};

use crate::error::{Error, ErrorKind, Result};

const MAGIC_LEN: usize = 4;
const HEAD_LEN: usize = MAGIC_LEN + 1 + size_of::<u64>();
pub(super) const CHECKSUM_LEN: usize = size_of::<u32>();

/// One kind of message.
pub(super) struct Envelope {
    pub magic: &'static [u8; MAGIC_LEN],
    /// The version to write, and the latest that can be read.
    pub version: u8,
    /// What errors call it.
    pub name: &'static str,
}

impl Envelope {
    /// The start of a message, for the fields to be appended to.
    pub fn start(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(256);
        out.extend_from_slice(self.magic);
        out.push(self.version);
        out.resize(HEAD_LEN, 0);
        out
    }

    /// Adds the length and the checksum.
    pub fn finish(&self, mut out: Vec<u8>) -> Bytes {
        let total = (out.len() + CHECKSUM_LEN) as u64;
        out[MAGIC_LEN + 1..HEAD_LEN].copy_from_slice(&total.to_le_bytes());
        out.extend_from_slice(&crc32fast::hash(&out).to_le_bytes());
        out.into()
    }

    /// Checks a message, and has `read_fields` take all of its fields. That returns `None` at an invalid one.
    pub fn read<T>(&self, message: &Bytes, read_fields: impl FnOnce(&mut Bytes) -> Option<T>) -> Result<T> {
        let (Self { magic, version, name }, len) = (self, message.len() as u64);
        if !magic.starts_with(&message[..message.len().min(MAGIC_LEN)]) {
            return Err(Error::format(0, format!("this is not a {name}")));
        }
        if let Some(found) = message.get(MAGIC_LEN).filter(|&found| !(1..=*version).contains(found)) {
            let problem = format!("the {name} has version {found}, and this release reads up to {version}");
            return Err(Error::new(ErrorKind::Unsupported, problem).with_hint("upgrade fragmenta"));
        }
        if message.len() < HEAD_LEN + CHECKSUM_LEN {
            return Err(Error::format(len, format!("the {name} is cut off")));
        }
        let total = (&message[MAGIC_LEN + 1..]).get_u64_le();
        if total != len {
            let problem = if total > len { "is cut off" } else { "has bytes after its end" };
            return Err(Error::format(total.min(len), format!("the {name} of {total} bytes {problem}")));
        }
        let (checked, mut checksum) = message.split_at(message.len() - CHECKSUM_LEN);
        if crc32fast::hash(checked) != checksum.get_u32_le() {
            return Err(Error::new(ErrorKind::Format, format!("the {name} is damaged: its checksum does not match")));
        }
        let mut fields = message.slice(HEAD_LEN..checked.len());
        let value = read_fields(&mut fields).filter(|_| fields.is_empty());
        let stopped = (checked.len() - fields.len()) as u64;
        value.ok_or_else(|| Error::format(stopped, format!("the {name} has an invalid field")))
    }
}
