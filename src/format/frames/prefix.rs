//! The length that stands before each frame. This file uses only the public trait for users' formats.

use crate::error::{Error, ErrorKind, Result};
use crate::format::custom::{ItemFormat, Next};

/// A varint holds 7 bits in each byte, so 64 bits take 10.
const MAX_VARINT_LEN: usize = 10;

/// How a frame's length is written. The length counts the payload, and not the prefix itself.
///
/// ```text
/// U16Be     00 02 'h' 'i'     01 2C and 300 bytes
/// U16Le     02 00 'h' 'i'     2C 01 and 300 bytes
/// Varint    02 'h' 'i'        AC 02 and 300 bytes
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Prefix {
    /// One byte.
    U8,
    /// Two bytes, the most significant first.
    U16Be,
    /// Two bytes, the least significant first.
    U16Le,
    /// Four bytes, the most significant first.
    U32Be,
    /// Four bytes, the least significant first.
    U32Le,
    /// Eight bytes, the most significant first.
    U64Be,
    /// Eight bytes, the least significant first.
    U64Le,
    /// Unsigned LEB128, as before a delimited message of Protocol Buffers.
    Varint,
}

impl Prefix {
    /// The number of bytes, unless that varies.
    fn width(self) -> Option<usize> {
        match self {
            Self::U8 => Some(1),
            Self::U16Be | Self::U16Le => Some(2),
            Self::U32Be | Self::U32Le => Some(4),
            Self::U64Be | Self::U64Le => Some(8),
            Self::Varint => None,
        }
    }

    fn is_big_endian(self) -> bool {
        matches!(self, Self::U16Be | Self::U32Be | Self::U64Be)
    }

    /// The size of the prefix that `bytes` start with, and the length that it states. `None` if it is not all there.
    fn read(self, bytes: &[u8]) -> Result<Option<(usize, u64)>> {
        let Some(width) = self.width() else { return read_varint(bytes) };
        let append = |length: u64, &byte: &u8| length << 8 | u64::from(byte);
        Ok(bytes.get(..width).map(|prefix| {
            let digits = prefix.iter();
            (width, if self.is_big_endian() { digits.fold(0, append) } else { digits.rfold(0, append) })
        }))
    }
}

fn read_varint(bytes: &[u8]) -> Result<Option<(usize, u64)>> {
    let mut length = 0;
    for (at, &byte) in bytes.iter().enumerate() {
        if at == MAX_VARINT_LEN - 1 && byte > 1 {
            return Err(Error::new(ErrorKind::Format, "this varint has more than 64 bits"));
        }
        length |= u64::from(byte & 0x7F) << (7 * at);
        if byte < 0x80 {
            return Ok(Some((at + 1, length)));
        }
    }
    Ok(None)
}

impl ItemFormat for Prefix {
    // A stored frame can be edited only if its format's name says how to write the new length.
    fn name(&self) -> &'static str {
        match self {
            Self::U8 => "frames-u8",
            Self::U16Be => "frames-u16be",
            Self::U16Le => "frames-u16le",
            Self::U32Be => "frames-u32be",
            Self::U32Le => "frames-u32le",
            Self::U64Be => "frames-u64be",
            Self::U64Le => "frames-u64le",
            Self::Varint => "frames-varint",
        }
    }

    fn next_item(&self, bytes: &[u8], _is_end: bool) -> Result<Next> {
        Ok(match self.read(bytes)? {
            Some((width, length)) => Next::Item(width as u64..length.saturating_add(width as u64)),
            None => Next::More,
        })
    }

    fn prefix_for(&self, item: &[u8], old_prefix: &[u8]) -> Result<Vec<u8>> {
        let mut length = item.len() as u64;
        // A varint may be padded, and stays so where the length does not change.
        if self.read(old_prefix)? == Some((old_prefix.len(), length)) {
            return Ok(old_prefix.into());
        }
        let mut prefix = Vec::new();
        if let Some(width) = self.width() {
            let most = u64::MAX >> (64 - 8 * width);
            if length > most {
                let problem = format!("it has {length} bytes, and its prefix can state at most {most}");
                return Err(Error::new(ErrorKind::Merge, problem));
            }
            prefix.extend(&length.to_le_bytes()[..width]);
            if self.is_big_endian() {
                prefix.reverse();
            }
        } else {
            while length >= 0x80 {
                prefix.push(length as u8 | 0x80);
                length >>= 7;
            }
            prefix.push(length as u8);
        }
        Ok(prefix)
    }
}
