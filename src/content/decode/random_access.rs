//! Finds and decodes the blocks in any part of a compressed file, so that several machines can share one file.
//!
//! Each worker calls [`BlockFile::find`] for its range, and then [`BlockFile::decode_at`] for each block's end while that
//! is in the range. What a worker finds first is a guess, since a stored member may hold another file's members. The
//! guess is right if the worker before it ended exactly there, and the first worker starts at [`BlockFile::start`].
//!
//! Each block's own checksum is verified. What covers a whole stream is not: the combined checksum of bzip2, and that
//! the index of xz lists these very blocks.

use std::ops::Range;

use super::blocks::{Boundary, Cut, Cutter, MOST_FALSE_MARKS, find_member};
use super::serial::{Members, padding_len};
use super::{Compression, bzip2, xz};

const LARGEST_BLOCK: usize = 256 << 20;

/// What must be known of a compressed file to decode its blocks. For gzip and zstd, a block is a member.
#[derive(Clone, Copy, Debug)]
pub struct BlockFile {
    compression: Compression,
    /// The boundary before any block, apart from its bit.
    before_block: Boundary,
    start: u64,
}

/// Some of a file's bytes.
#[derive(Clone, Copy, Debug)]
pub struct FileWindow<'a> {
    /// The bytes.
    pub bytes: &'a [u8],
    /// Where the file has them.
    pub offset: u64,
    /// Whether the file ends with them.
    pub is_last: bool,
}

/// The result of looking for a block.
#[derive(Debug, PartialEq, Eq)]
pub enum Found {
    /// A block that has decoded without a fault.
    Block {
        /// Where it is in the file, in bits. It ends where the next block starts, or at the file's end.
        bits: Range<u64>,
        /// What it holds.
        bytes: Vec<u8>,
    },
    /// The window must reach further.
    NeedMore,
    /// There is no block, or it is damaged or holds over 256 MiB. Reading the file from its start tells which.
    Nothing,
}

impl BlockFile {
    /// `head` is the file's first 12 bytes or more. `None` if it is not compressed.
    pub fn new(head: &[u8]) -> Option<Self> {
        let compression = Compression::of(head)?;
        let (before_block, header_len) = match compression {
            // The largest block size serves for all, and a joined file may have several.
            Compression::Bzip2 => (Boundary::Bzip2(bzip2::AtMark { level: b'9', bit: 0, crc: None }), 4),
            Compression::Xz => (Boundary::Xz(xz::BetweenBlocks::after_header(head)?), xz::HEADER_LEN),
            Compression::Gzip | Compression::Zstd => (Boundary::BetweenMembers, 0),
        };
        Some(Self { compression, before_block, start: 8 * header_len as u64 })
    }

    /// The bit at which the first block starts.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// The first block that starts within `bits`. The window must start at or before them.
    pub fn find(&self, window: FileWindow, bits: Range<u64>) -> Found {
        let mut from = (bits.start - 8 * window.offset) as usize;
        loop {
            let Some(candidate) = self.next_candidate(window, from) else {
                // The longest thing that a candidate is known by is the header of an xz block.
                let has_seen_all = 8 * (window.offset + window.bytes.len() as u64) >= bits.end + 8 * 1024;
                return if window.is_last || has_seen_all { Found::Nothing } else { Found::NeedMore };
            };
            match 8 * window.offset + candidate as u64 {
                bit if bit >= bits.end => return Found::Nothing,
                bit => match self.decode_at(window, bit) {
                    Found::Nothing => from = candidate + 1,
                    found => return found,
                },
            }
        }
    }

    fn next_candidate(&self, FileWindow { bytes, offset, .. }: FileWindow, from_bit: usize) -> Option<usize> {
        let from = from_bit.div_ceil(8);
        match self.compression {
            Compression::Bzip2 => bzip2::find_mark(bytes, from_bit),
            Compression::Xz => {
                let is_aligned = |at: &usize| (offset + *at as u64).is_multiple_of(4);
                (from..bytes.len()).filter(is_aligned).find(|&at| xz::starts_block(&bytes[at..])).map(|at| 8 * at)
            }
            Compression::Gzip | Compression::Zstd => find_member(self.compression, bytes, from).map(|at| 8 * at),
        }
    }

    /// The block that starts at exactly this bit. The window must start at or before it.
    pub fn decode_at(&self, window: FileWindow, bit: u64) -> Found {
        let bytes = window.bytes.get((bit / 8 - window.offset) as usize..).unwrap_or_default();
        let boundary = match self.before_block {
            Boundary::Bzip2(at) => Boundary::Bzip2(bzip2::AtMark { bit: (bit % 8) as u8, ..at }),
            other => other,
        };
        let mut cutter = Cutter::new(self.compression, boundary, LARGEST_BLOCK);
        for _ in 0..=MOST_FALSE_MARKS {
            let piece = match cutter.cut(bytes, window.is_last, 0) {
                Cut::Piece(piece) => piece,
                Cut::NeedMore => return Found::NeedMore,
                Cut::Impossible => break,
            };
            let Some(file) = &piece.file else { break };
            let (mut decoded, lens) = (Vec::new(), piece.decoded_len.unwrap_or(0)..LARGEST_BLOCK);
            if let Some(len) = Members::new(self.compression).decode_all(file, &mut decoded, lens, || true) {
                decoded.truncate(len);
                return match self.next_block(&bytes[piece.len..], piece.next, window.is_last) {
                    Ok(distance) => {
                        Found::Block { bits: bit..bit / 8 * 8 + 8 * piece.len as u64 + distance, bytes: decoded }
                    }
                    Err(found) => found,
                };
            }
            if self.compression == Compression::Xz {
                break;
            }
            cutter = Cutter::new(self.compression, boundary, LARGEST_BLOCK).past(piece.len, piece.next);
        }
        Found::Nothing
    }

    /// The number of bits of `bytes` before the next block or the file's end: trailers, padding and headers.
    fn next_block(&self, bytes: &[u8], mut boundary: Boundary, is_last: bool) -> Result<u64, Found> {
        let mut len = 0;
        loop {
            let rest = &bytes[len..];
            let is_member = matches!(self.before_block, Boundary::BetweenMembers) && padding_len(rest) == 0;
            match boundary {
                Boundary::BetweenMembers if rest.is_empty() && is_last => return Ok(8 * len as u64),
                Boundary::BetweenMembers if !rest.is_empty() && is_member => return Ok(8 * len as u64),
                Boundary::Bzip2(at) if bzip2::starts_block(at, rest) => return Ok(8 * len as u64 + u64::from(at.bit)),
                Boundary::Xz(_) if rest.first().is_some_and(|&first| first != 0) => return Ok(8 * len as u64),
                Boundary::Xz(at) => boundary = Boundary::Xz(at.as_listed_in(rest)),
                _ => {}
            }
            match Cutter::new(self.compression, boundary, LARGEST_BLOCK).cut(rest, is_last, 0) {
                Cut::Piece(piece) => (len, boundary) = (len + piece.len, piece.next),
                Cut::NeedMore => return Err(Found::NeedMore),
                Cut::Impossible => return Err(Found::Nothing),
            }
        }
    }
}
