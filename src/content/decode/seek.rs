//! Decodes from the middle of a compressed file, which is possible at a block of bzip2 and at a member of gzip or zstd.
//!
//! It reports no faults, only that there is one. The serial decoder is the one to say what is wrong.

use std::ops::Range;

use bytes::{Buf, Bytes};

use super::Compression;
use super::blocks::{self, Boundary, Cut, Cutter};
use super::bzip2::{self, AtMark, BLOCK_MARK};
use super::serial::Members;
use crate::error::Result;
use crate::interrupt;

/// The smallest and the largest read.
const READ_SIZES: Range<u64> = 256 << 10..16 << 20;
/// Small members are decoded together, up to this many compressed bytes.
const USUAL_PIECE: u64 = 256 << 10;
/// A file whose members are larger than this, compressed or decoded, is better streamed.
const LARGEST_PIECE: usize = 16 << 20;
const LARGEST_DECODED: usize = 128 << 20;
/// How often a mark or a signature may turn out to have occurred by chance, before the file is taken to be damaged.
const MOST_FALSE_MARKS: usize = 8;
/// A block of bzip2 is cut off by seeing the mark after it, which can reach into this many bytes.
pub(crate) const MARK_BYTES: u64 = 7;

/// A place in a compressed file at which decoding can start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub offset: u64,
    /// Inside a stream of bzip2, the digit from its header. Elsewhere it is 0.
    pub level: u8,
    /// How many bits of the byte at `offset` belong to the block before.
    pub bit: u8,
}

/// What a piece adds to the combined checksum of a bzip2 stream. Only someone who sees all the pieces can verify that.
#[derive(Clone, Copy, Debug)]
pub(crate) enum StreamCheck {
    Nothing,
    Block(u32),
    End(u32),
}

impl StreamCheck {
    /// The combined checksum after this piece. `None` if the stream ends here, and states another.
    pub fn after(self, combined: u32) -> Option<u32> {
        match self {
            Self::Nothing => Some(combined),
            Self::Block(crc) => Some(combined.rotate_left(1) ^ crc),
            Self::End(stated) => (stated == combined).then_some(0),
        }
    }
}

pub(crate) struct Piece {
    pub place: Place,
    /// Empty for a header or a trailer.
    pub decoded: Bytes,
    pub check: StreamCheck,
}

/// Decodes one piece after the other.
pub(crate) struct PieceReader<'a> {
    compression: Compression,
    read: Box<dyn Fn(Range<u64>) -> Result<Bytes> + 'a>,
    len: u64,
    /// Where the next piece starts, and the bytes that have been read from there.
    pub place: Place,
    buffer: Bytes,
    /// How far the caller expects to decode. Reads are long up to there, and a group of members ends there.
    pub goal: u64,
}

impl<'a> PieceReader<'a> {
    /// Whether decoding can start inside a file of this kind.
    pub fn supports(compression: Compression) -> bool {
        compression != Compression::Xz
    }

    /// `read` gives a range of the file, which has `len` bytes.
    pub fn new(
        compression: Compression,
        read: impl Fn(Range<u64>) -> Result<Bytes> + 'a,
        len: u64,
        place: Place,
    ) -> Self {
        Self { compression, read: Box::new(read), len, place, buffer: Bytes::new(), goal: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.place.offset >= self.len && self.place.level == 0
    }

    /// Whether the next piece holds data. Only such a piece is found by [`seek`](Self::seek).
    pub fn is_at_data(&mut self) -> Result<bool> {
        if self.buffer.len() < MARK_BYTES as usize {
            self.read_more()?;
        }
        let is_block = self.place.level > 0 && bzip2::bits(&self.buffer, self.place.bit.into(), 48) == Some(BLOCK_MARK);
        Ok(is_block || self.compression != Compression::Bzip2)
    }

    pub fn go_to(&mut self, place: Place) {
        (self.place, self.buffer) = (place, Bytes::new());
    }

    fn advance(&mut self, len: usize) {
        self.buffer.advance(len);
        self.place.offset += len as u64;
    }

    /// Gives false at the end of the file.
    fn read_more(&mut self) -> Result<bool> {
        let from = self.place.offset + self.buffer.len() as u64;
        let wanted = self.goal.saturating_sub(from).max(self.buffer.len() as u64) + READ_SIZES.start;
        let more = (self.read)(from.min(self.len)..self.len.min(from + wanted.min(READ_SIZES.end)))?;
        let has_more = !more.is_empty();
        self.buffer = if self.buffer.is_empty() { more } else { [&self.buffer[..], &more].concat().into() };
        Ok(has_more)
    }

    /// The next piece. `None` means that the file is damaged there, or has a piece that is too large.
    pub fn next_piece(&mut self) -> Result<Option<Piece>> {
        let Place { offset, level, bit } = self.place;
        let boundary =
            if level == 0 { Boundary::BetweenMembers } else { Boundary::Bzip2(AtMark { level, bit, crc: None }) };
        let target = Some(self.goal.saturating_sub(offset)).filter(|&left| left > 0).unwrap_or(1).min(USUAL_PIECE);
        let mut cutter = Cutter::new(self.compression, boundary, LARGEST_PIECE);
        let mut false_marks = 0;
        loop {
            interrupt::check()?;
            let has_ended = offset + self.buffer.len() as u64 >= self.len;
            let blocks::Piece { len, file, next, .. } = match cutter.cut(&self.buffer, has_ended, target as usize) {
                Cut::Piece(piece) => piece,
                Cut::NeedMore if self.read_more()? => continue,
                Cut::NeedMore | Cut::Impossible => return Ok(None),
            };
            let Some(decoded) = file.as_deref().map_or(Some(Bytes::new()), |file| self.decode(file)) else {
                if false_marks == MOST_FALSE_MARKS {
                    return Ok(None);
                }
                false_marks += 1;
                cutter = Cutter::new(self.compression, boundary, LARGEST_PIECE).past(len, next);
                continue;
            };
            let check = match bzip2::bits(&self.buffer, usize::from(bit) + 48, 32).filter(|_| level > 0) {
                None => StreamCheck::Nothing,
                Some(crc) if file.is_some() => StreamCheck::Block(crc as u32),
                Some(crc) => StreamCheck::End(crc as u32),
            };
            let piece = Piece { place: self.place, decoded, check };
            self.advance(len);
            (self.place.level, self.place.bit) =
                if let Boundary::Bzip2(at) = next { (at.level, at.bit) } else { (0, 0) };
            return Ok(Some(piece));
        }
    }

    fn decode(&self, file: &[u8]) -> Option<Bytes> {
        let mut decoded = Vec::new();
        let lens = LARGEST_DECODED.min(4 * file.len())..LARGEST_DECODED;
        let len = Members::new(self.compression).decode_all(file, &mut decoded, lens, || true)?;
        decoded.truncate(len);
        Some(decoded.into())
    }

    /// The first piece with data that starts from here on and before `goal`, by its mark or its signature. For bzip2,
    /// `level` is a guess at the stream's. What seems to be a piece and does not decode is passed over.
    pub fn seek(&mut self, level: u8) -> Result<Option<Piece>> {
        let (mut from_bit, mut false_marks) = (0, 0);
        while self.place.offset < self.goal && false_marks <= MOST_FALSE_MARKS {
            let found = match self.compression {
                Compression::Bzip2 => bzip2::find_mark(&self.buffer, from_bit),
                other => blocks::find_member(other, &self.buffer, from_bit.div_ceil(8)).map(|at| 8 * at),
            };
            let Some(found) = found else {
                let searched = self.buffer.len().saturating_sub(MARK_BYTES as usize);
                self.advance(searched);
                from_bit = from_bit.saturating_sub(8 * searched);
                if self.read_more()? { continue } else { break }
            };
            self.advance(found / 8);
            (self.place.level, self.place.bit, from_bit) = (level, (found % 8) as u8, found % 8 + 1);
            if self.place.offset < self.goal && self.is_at_data()? {
                match self.next_piece()? {
                    Some(piece) => return Ok(Some(piece)),
                    None => false_marks += 1,
                }
            }
        }
        Ok(None)
    }
}
