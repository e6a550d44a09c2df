//! Decodes from the middle of a compressed file, which is possible at a block of bzip2 or xz and at a member of gzip or zstd.
//!
//! It reports no faults, only that there is one. The serial decoder is the one to say what is wrong.

use std::ops::Range;

use bytes::{Buf, Bytes};
use crc32fast::Hasher;

use super::Compression;
use super::blocks::{self, Boundary, Cut, Cutter, MOST_FALSE_MARKS};
use super::bzip2::{self, AtMark};
use super::whole::{Output, WholeDecoder};
use super::xz::{self, BetweenBlocks};
use crate::error::Result;
use crate::interrupt;

/// The smallest and the largest read.
const READ_SIZES: Range<u64> = 256 << 10..16 << 20;
/// Small members are decoded together, up to this many compressed bytes.
const USUAL_PIECE: u64 = 256 << 10;
/// A file whose members are larger than this, compressed or decoded, is better streamed.
const LARGEST_PIECE: usize = 16 << 20;
const LARGEST_DECODED: usize = 128 << 20;
/// The longest thing that the start of a piece is known by, which is the header of a block of xz.
const LONGEST_HEADER: usize = 1024;
/// A block of bzip2 is cut off by seeing the mark after it, which can reach into this many bytes.
pub(crate) const MARK_BYTES: u64 = 7;

/// A place in a compressed file at which decoding can start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub offset: u64,
    /// Inside a stream, what its header says: for bzip2 the digit of its level, and for xz 1 more than its kind of
    /// checksum. Between streams or members it is 0.
    pub stream: u8,
    /// How many bits of the byte at `offset` belong to the block before.
    pub bit: u8,
}

/// What a piece adds to the check of a whole stream: the combined checksum of bzip2, or the index of xz.
/// Only someone who sees all the pieces can verify that.
#[derive(Clone, Copy, Debug)]
pub(crate) enum StreamCheck {
    Nothing,
    /// The checksum of a block of bzip2.
    Block(u32),
    /// The CRC-32 and the length of the record that a block of xz must have in the index.
    Record(u32, u64),
    /// What the end of the stream states.
    End(u32),
}

impl StreamCheck {
    /// The combined checksum after this piece. `None` if the stream ends here, and states another.
    pub fn after(self, combined: u32) -> Option<u32> {
        match self {
            Self::Nothing => Some(combined),
            Self::Block(crc) => Some(combined.rotate_left(1) ^ crc),
            Self::Record(crc, len) => {
                let mut records = Hasher::new_with_initial(combined);
                records.combine(&Hasher::new_with_initial_len(crc, len));
                Some(records.finalize())
            }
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
        self.place.offset >= self.len && self.place.stream == 0
    }

    /// Whether the next piece holds data. Only such a piece is found by [`seek`](Self::seek).
    pub fn is_at_data(&mut self) -> Result<bool> {
        if self.buffer.len() < MARK_BYTES as usize {
            self.read_more()?;
        }
        Ok(match self.boundary() {
            Boundary::Bzip2(at) => bzip2::starts_block(at, &self.buffer),
            Boundary::Xz(_) => self.buffer.first().is_some_and(|&first| first != 0),
            Boundary::BetweenMembers => matches!(self.compression, Compression::Gzip | Compression::Zstd),
        })
    }

    fn boundary(&self) -> Boundary {
        let Place { stream, bit, .. } = self.place;
        match self.compression {
            _ if stream == 0 => Boundary::BetweenMembers,
            Compression::Xz => {
                let at = BetweenBlocks::with_check((stream - 1) % 16);
                Boundary::Xz(if self.buffer.first() == Some(&0) { at.as_listed_in(&self.buffer) } else { at })
            }
            _ => Boundary::Bzip2(AtMark { level: stream, bit, crc: None }),
        }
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
        let mut failed = None;
        for _ in 0..=MOST_FALSE_MARKS {
            let Some(blocks::Piece { len, file, next, .. }) = self.cut(failed)? else { break };
            let Some(decoded) = file.as_deref().map_or(Some(Bytes::new()), |file| self.decode(file)) else {
                if self.compression == Compression::Xz {
                    break;
                }
                failed = Some((len, next));
                continue;
            };
            let check = match (self.boundary(), next) {
                (Boundary::BetweenMembers, _) => StreamCheck::Nothing,
                (Boundary::Bzip2(at), Boundary::Bzip2(_)) => StreamCheck::Block(bzip2::stated_crc(at, &self.buffer)),
                (Boundary::Bzip2(at), _) => StreamCheck::End(bzip2::stated_crc(at, &self.buffer)),
                (Boundary::Xz(_), Boundary::Xz(after)) => StreamCheck::Record(after.records().0, after.records().1),
                (Boundary::Xz(listed), _) => StreamCheck::End(listed.records().0),
            };
            let piece = Piece { place: self.place, decoded, check };
            self.advance(len);
            (self.place.stream, self.place.bit) = match next {
                Boundary::BetweenMembers => (0, 0),
                Boundary::Bzip2(at) => (at.level, at.bit),
                Boundary::Xz(at) => (at.check() + 1, 0),
            };
            return Ok(Some(piece));
        }
        Ok(None)
    }

    /// Whether all that is left is one piece, which is found out without decoding it.
    pub fn is_at_last_piece(&mut self) -> Result<bool> {
        Ok(self.cut(None)?.is_some_and(|piece| self.place.offset + piece.len as u64 == self.len))
    }

    /// Finds the end of the next piece, past that of one that has `failed` to decode.
    fn cut(&mut self, failed: Option<(usize, Boundary)>) -> Result<Option<blocks::Piece>> {
        let target = self.goal.saturating_sub(self.place.offset).clamp(1, USUAL_PIECE) as usize;
        let largest = if self.compression == Compression::Xz { LARGEST_DECODED } else { LARGEST_PIECE };
        loop {
            interrupt::check()?;
            // Reads double, so to search from the start after each of them is still linear.
            let cutter = Cutter::new(self.compression, self.boundary(), largest);
            let mut cutter = match failed {
                Some((len, next)) => cutter.past(len, next),
                None => cutter,
            };
            match cutter.cut(&self.buffer, self.place.offset + self.buffer.len() as u64 >= self.len, target) {
                Cut::Piece(piece) => return Ok(Some(piece)),
                Cut::NeedMore if self.read_more()? => {}
                Cut::NeedMore | Cut::Impossible => return Ok(None),
            }
        }
    }

    fn decode(&self, file: &[u8]) -> Option<Bytes> {
        let mut output = Output { most: LARGEST_DECODED, ..Output::default() };
        WholeDecoder::new(self.compression).decode(file, &mut output, || true)?;
        output.buffer.truncate(output.len);
        Some(output.buffer.into_boxed_slice().into())
    }

    /// The first piece with data that starts from here on and before `goal`, by its mark or its signature.
    /// `stream` is a guess at [`Place::stream`]. What seems to be a piece and does not decode is passed over.
    pub fn seek(&mut self, stream: u8) -> Result<Option<Piece>> {
        let (mut from_bit, mut false_marks) = (0, 0);
        while self.place.offset < self.goal && false_marks <= MOST_FALSE_MARKS {
            let found = match self.compression {
                Compression::Bzip2 => bzip2::find_mark(&self.buffer, from_bit),
                Compression::Xz => {
                    let is_aligned = |at: &usize| (self.place.offset + *at as u64).is_multiple_of(4);
                    (from_bit.div_ceil(8)..self.buffer.len())
                        .filter(is_aligned)
                        .find(|&at| xz::starts_block(&self.buffer[at..]))
                        .map(|at| 8 * at)
                }
                other => blocks::find_member(other, &self.buffer, from_bit.div_ceil(8)).map(|at| 8 * at),
            };
            let Some(found) = found else {
                let searched = self.buffer.len().saturating_sub(LONGEST_HEADER);
                self.advance(searched);
                from_bit = from_bit.saturating_sub(8 * searched);
                if self.read_more()? { continue } else { break }
            };
            self.advance(found / 8);
            (self.place.stream, self.place.bit, from_bit) = (stream, (found % 8) as u8, found % 8 + 1);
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
