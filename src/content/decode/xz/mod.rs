//! Finds the blocks of an xz stream, and gives the library each of them as a stream of its own.
//!
//! ```text
//! header   block   block   index (two sizes for each block)   footer
//! ```
//!
//! The library checks a stream's index against the blocks that it has decoded itself, so it cannot take over in the
//! middle of a stream. Here the index is checked instead, and so any block may be decoded by any thread.

#[cfg(feature = "xz")]
mod serial;

use crc32fast::Hasher;

#[cfg(feature = "xz")]
pub(super) use self::serial::Xz;
use super::blocks::{Boundary, Cut, Piece};
use crate::varint::put_number;

const HEADER_LEN: usize = 12;

/// A place in a stream where a block or the index is due.
#[derive(Clone, Copy, Debug)]
pub(super) struct BetweenBlocks {
    /// The kind of checksum that the blocks have.
    check: u8,
    blocks: u64,
    /// The length and the CRC-32 of the records that the index must have for those blocks.
    records_len: u64,
    records_crc: u32,
}

impl BetweenBlocks {
    /// The place after a stream's header, if `bytes` start with a valid one.
    pub fn after_header(bytes: &[u8]) -> Option<Self> {
        let start = Self::with_check(*bytes.get(7).filter(|&&check| check < 16)?);
        bytes.starts_with(&start.header()).then_some(start)
    }

    /// The place before a block of a stream that is entered in the middle. It counts only the blocks from there on.
    pub fn with_check(check: u8) -> Self {
        Self { check, blocks: 0, records_len: 0, records_crc: 0 }
    }

    pub fn check(self) -> u8 {
        self.check
    }

    /// The CRC-32 and the length of the index's records for the blocks that have been counted.
    pub fn records(self) -> (u32, u64) {
        (self.records_crc, self.records_len)
    }

    /// The place before the index that `bytes` start with, for a reader that has not seen all the blocks and so takes
    /// the index's word for them. If the index is cut off, the result asks for more bytes than there are.
    pub fn as_listed_in(self, bytes: &[u8]) -> Self {
        let listed = || {
            let mut ends = (1..bytes.len()).filter(|&at| bytes[at] < 0x80).map(|at| at + 1);
            let start = ends.next()?;
            let blocks = bytes[1..start].iter().rev().fold(0_u64, |number, byte| number << 7 | u64::from(byte & 0x7F));
            let end = (0..blocks.saturating_mul(2)).try_fold(start, |_, _| ends.next())?;
            let records = &bytes[start..end];
            Some(Self { blocks, records_len: records.len() as u64, records_crc: crc32fast::hash(records), ..self })
        };
        listed().unwrap_or(Self { records_len: bytes.len() as u64 + 1, ..self })
    }

    fn header(self) -> Vec<u8> {
        let flags = [0, self.check];
        [&b"\xFD7zXZ\0"[..], &flags, &crc32fast::hash(&flags).to_le_bytes()].concat()
    }

    fn after(self, block: &BlockWalk) -> Self {
        let (record, mut crc) = (block.record(), Hasher::new_with_initial(self.records_crc));
        crc.update(&record);
        let records_len = self.records_len + record.len() as u64;
        Self { blocks: self.blocks + 1, records_len, records_crc: crc.finalize(), ..self }
    }

    /// What must follow the last block: the bytes before the index's records, and those after them.
    fn around_records(self) -> (Vec<u8>, Vec<u8>) {
        let before = [vec![0], varints(&[self.blocks])].concat();
        let unpadded = before.len() as u64 + self.records_len;
        let padding = vec![0; unpadded.wrapping_neg() as usize % 4];
        let mut index_crc = Hasher::new();
        index_crc.update(&before);
        index_crc.combine(&Hasher::new_with_initial_len(self.records_crc, self.records_len));
        index_crc.update(&padding);
        let footer = [&(unpadded.div_ceil(4) as u32).to_le_bytes()[..], &[0, self.check]].concat();
        let crcs = [index_crc.finalize(), crc32fast::hash(&footer)].map(u32::to_le_bytes);
        (before, [&padding, crcs.as_flattened(), &footer, b"YZ"].concat())
    }

    /// The index and the footer of a stream that has only this block.
    fn trailer_of_one(self, block: &BlockWalk) -> Vec<u8> {
        let (before, after) = Self::with_check(self.check).after(block).around_records();
        [before, block.record(), after].concat()
    }
}

fn varints(numbers: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    numbers.iter().for_each(|&number| put_number(&mut bytes, number));
    bytes
}

/// Follows a block to its end without decoding it. Its data is LZMA2, whose chunks each start with their two sizes.
#[derive(Clone, Debug, Default)]
pub(super) struct BlockWalk {
    check_len: u64,
    /// The bytes that have been passed, and those that are still to pass before the next chunk's header.
    len: u64,
    to_skip: u64,
    /// As much of that header as has arrived.
    header: Vec<u8>,
    decoded_len: u64,
    /// The block's length without its padding, once its last chunk has been seen.
    unpadded_len: Option<u64>,
}

impl BlockWalk {
    pub fn new(at: BetweenBlocks) -> Self {
        Self { check_len: if at.check == 0 { 0 } else { 4 << ((at.check - 1) / 3) }, ..Self::default() }
    }

    fn is_done(&self) -> bool {
        self.unpadded_len.is_some() && self.to_skip == 0
    }

    /// Takes the next bytes, and returns how many of them belong to the block.
    fn advance(&mut self, bytes: &[u8]) -> usize {
        let start = self.len;
        loop {
            let skipped = self.to_skip.min(start + bytes.len() as u64 - self.len);
            (self.len, self.to_skip) = (self.len + skipped, self.to_skip - skipped);
            let taken = (self.len - start) as usize;
            if taken == bytes.len() || self.is_done() {
                return taken;
            }
            self.len += 1;
            self.header.push(bytes[taken]);
            let size = |high, low| u64::from(u16::from_be_bytes([high, low])) + 1;
            let (stored, decoded) = match self.header[..] {
                // The block's own header starts with its length.
                [words] if self.len == 1 => (4 * u64::from(words) + 3, 0),
                // A chunk that is stored as it is.
                [1 | 2, high, low] => (size(high, low), size(high, low)),
                // A compressed chunk, which may have one more byte of settings.
                [control @ 0x80..=0xFF, a, b, c, d] => {
                    (size(c, d) + u64::from(control >= 0xC0), (u64::from(control & 0x1F) << 16) + size(a, b))
                }
                [1 | 2 | 0x80..=0xFF, ..] => continue,
                // 0 ends the chunks. The library refuses any other value.
                _ => {
                    self.unpadded_len = Some(self.len + self.check_len);
                    (self.len.wrapping_neg() % 4 + self.check_len, 0)
                }
            };
            (self.to_skip, self.decoded_len) = (stored, self.decoded_len + decoded);
            self.header.clear();
        }
    }

    /// The block's record in the index.
    fn record(&self) -> Vec<u8> {
        varints(&[self.unpadded_len.unwrap_or(0), self.decoded_len])
    }
}

/// Compares a stream's index and footer, as they arrive, with what its blocks require.
struct TrailerCheck {
    at: BetweenBlocks,
    before: Vec<u8>,
    after: Vec<u8>,
    records_left: u64,
    records_crc: Hasher,
}

impl TrailerCheck {
    fn new(at: BetweenBlocks) -> Self {
        let (before, after) = at.around_records();
        Self { at, before, after, records_left: at.records_len, records_crc: Hasher::new() }
    }

    fn is_done(&self) -> bool {
        self.after.is_empty()
    }

    /// Takes the next bytes, and returns how many of them belong to the stream. `None` means that they are wrong.
    fn advance(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut rest = bytes;
        let expect = |expected: &mut Vec<u8>, rest: &mut &[u8]| {
            let found = rest.split_off(..expected.len().min(rest.len()))?;
            expected.drain(..found.len()).eq(found.iter().copied()).then_some(())
        };
        expect(&mut self.before, &mut rest)?;
        let records = rest.split_off(..self.records_left.min(rest.len() as u64) as usize)?;
        self.records_crc.update(records);
        self.records_left -= records.len() as u64;
        if self.records_left == 0 && self.records_crc.clone().finalize() != self.at.records_crc {
            return None;
        }
        expect(&mut self.after, &mut rest)?;
        Some(bytes.len() - rest.len())
    }
}

pub(super) fn cut_header(bytes: &[u8]) -> Cut {
    match BetweenBlocks::after_header(bytes) {
        Some(start) => Cut::skip(HEADER_LEN, Boundary::Xz(start)),
        None if bytes.len() < HEADER_LEN => Cut::NeedMore,
        None => Cut::Impossible,
    }
}

/// Whether `bytes` start with a block's header, which ends with its own CRC-32.
pub(super) fn starts_block(bytes: &[u8]) -> bool {
    const RESERVED_FLAGS: u8 = 0x3C;
    let [words @ 1..=0xFF, flags, ..] = *bytes else { return false };
    let header = bytes.get(..4 * usize::from(words) + 4).filter(|_| flags & RESERVED_FLAGS == 0);
    header.and_then(<[u8]>::split_last_chunk).is_some_and(|(fields, crc)| crc32fast::hash(fields).to_le_bytes() == *crc)
}

/// Whether the block that `bytes` start with states its size. Only encoders that make many blocks write that.
pub(super) fn states_its_size(bytes: &[u8]) -> bool {
    matches!(bytes, [1..=0xFF, flags, ..] if flags & 0x40 != 0)
}

/// Cuts off the block, or the index and the footer, that `bytes` start with. `walk` keeps the place between calls.
pub(super) fn cut(at: BetweenBlocks, bytes: &[u8], walk: &mut Option<BlockWalk>, most_decoded: usize) -> Cut {
    if bytes[0] == 0 {
        let mut trailer = TrailerCheck::new(at);
        if (bytes.len() as u64) < at.records_len {
            return Cut::NeedMore;
        }
        return match trailer.advance(bytes) {
            Some(len) if trailer.is_done() => Cut::skip(len, Boundary::BetweenMembers),
            Some(_) => Cut::NeedMore,
            None => Cut::Impossible,
        };
    }
    let block = walk.get_or_insert_with(|| BlockWalk::new(at));
    block.advance(&bytes[block.len as usize..]);
    if block.decoded_len.max(block.len) > most_decoded as u64 {
        return Cut::Impossible;
    }
    if !block.is_done() {
        return Cut::NeedMore;
    }
    let (len, decoded_len) = (block.len as usize, Some(block.decoded_len as usize));
    let file = Some([&at.header()[..], &bytes[..len], &at.trailer_of_one(block)].concat());
    Cut::Piece(Piece { len, file, decoded_len, next: Boundary::Xz(at.after(block)) })
}
