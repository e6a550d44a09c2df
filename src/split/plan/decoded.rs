//! The content of a compressed source, read from a place inside it.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;

use super::{RangeSource, other_fragments};
use crate::content::decode::Compression;
use crate::content::decode::seek::{Piece, PieceReader, Place};
use crate::error::{Error, ErrorKind, Result};

/// A scan may go back to the place of an error, so this much is kept behind the last read.
const KEPT_BEHIND: u64 = 8 << 20;

/// A place where decoding can start, and the offset in the content that it starts at.
#[derive(Clone, Copy)]
pub(super) struct AccessPoint {
    pub compression: Compression,
    pub place: Place,
    pub offset: u64,
}

impl AccessPoint {
    /// The part `wanted` of the content, from `bytes`, which are the source's from this point on.
    pub fn decode(self, bytes: &Bytes, wanted: Range<u64>) -> Result<Bytes> {
        let read = |range: Range<u64>| Ok(bytes.slice(range.start as usize..range.end as usize));
        let mut pieces =
            PieceReader::new(self.compression, read, bytes.len() as u64, Place { offset: 0, ..self.place });
        pieces.goal = bytes.len() as u64;
        let (mut content, mut offset) = (Vec::new(), self.offset);
        while offset < wanted.end {
            let decoded = pieces.next_piece()?.ok_or_else(other_fragments)?.decoded;
            let within = |at: u64| at.saturating_sub(offset).min(decoded.len() as u64) as usize;
            content.extend_from_slice(&decoded[within(wanted.start)..within(wanted.end)]);
            offset = offset.saturating_add(decoded.len() as u64);
        }
        Ok(content.into())
    }
}

/// Decodes as far as it is asked to.
pub(super) struct DecodedReader<'a> {
    start: AccessPoint,
    pub pieces: PieceReader<'a>,
    /// Decoded pieces that follow each other, with their offsets, and the end of the last.
    held: VecDeque<(u64, Bytes)>,
    pub end: u64,
    /// Whether a piece did not decode.
    pub has_failed: bool,
}

impl<'a> DecodedReader<'a> {
    pub fn new(source: &'a RangeSource, start: AccessPoint) -> Self {
        let pieces = PieceReader::new(start.compression, |range| source.read(range), source.len(), start.place);
        Self { start, pieces, held: VecDeque::new(), end: start.offset, has_failed: false }
    }

    /// Takes the piece that `pieces` has just given.
    pub fn hold(&mut self, piece: &Piece) {
        if self.end == self.start.offset {
            self.start.place = piece.place;
        }
        self.held.push_back((self.end, piece.decoded.clone()));
        self.end += piece.decoded.len() as u64;
    }

    /// Decodes one more piece, and holds it.
    pub fn next_piece(&mut self) -> Result<Piece> {
        let piece = self.pieces.next_piece()?;
        self.has_failed |= piece.is_none();
        let piece = piece.ok_or_else(|| Error::new(ErrorKind::Io, "the source cannot be decoded in pieces"))?;
        self.hold(&piece);
        Ok(piece)
    }

    /// Some of the content from `at` on. There is none only at its end.
    pub fn bytes_from(&mut self, at: u64) -> Result<Bytes> {
        if self.held.front().is_some_and(|&(first, _)| at < first) {
            self.pieces.go_to(self.start.place);
            (self.held, self.end) = (VecDeque::new(), self.start.offset);
        }
        loop {
            while self.held.get(1).is_some_and(|&(second, _)| second + KEPT_BEHIND < at) {
                self.held.pop_front();
            }
            if at < self.end {
                let (offset, bytes) = &self.held[self.held.partition_point(|&(offset, _)| offset <= at).max(1) - 1];
                return Ok(bytes.slice(at.saturating_sub(*offset) as usize..));
            } else if self.pieces.is_at_end() {
                return Ok(Bytes::new());
            }
            self.next_piece()?;
        }
    }
}
