//! Where the pieces of a compressed source lie, in the file and in its content.
//!
//! No offset in the content is known until all that comes before it has been decoded. So each worker takes a stretch of
//! the file, decodes the pieces that start in it, and scans them with offsets from the first. The caller checks that the
//! pieces follow each other, adds up their lengths, and from then on plans as for any other source.

use std::ops::Range;

use super::messages::BlockScan;
use crate::content::decode::Compression;
use crate::content::decode::seek::{MARK_BYTES, Place, StreamCheck};
use crate::split::plan::decoded::AccessPoint;

/// How a compressed source is shared out.
#[derive(Clone, Copy)]
pub(super) struct Stretches {
    pub compression: Compression,
    /// [`Place::stream`] of the first piece, which is the guess for all.
    pub stream: u8,
    /// The compressed bytes that are expected to decode to one block.
    pub len: u64,
}

pub(super) struct PieceInfo {
    pub place: Place,
    pub decoded_len: u64,
    pub check: StreamCheck,
}

/// What a worker has found in one stretch of the file.
pub(super) struct DecodedStretch {
    pub number: u64,
    pub pieces: Vec<PieceInfo>,
    /// Where the piece after the last starts.
    pub next: Place,
    pub scan: Option<BlockScan>,
}

pub(super) struct Index {
    /// The pieces that hold data.
    points: Vec<AccessPoint>,
    source_len: u64,
    pub content_len: u64,
    /// Where the content of each stretch starts.
    pub stretch_starts: Vec<u64>,
}

impl Index {
    /// `None` unless the pieces are the whole file, each once, and each stream passes its check.
    pub fn join<'a>(
        compression: Compression,
        stretches: impl Iterator<Item = &'a DecodedStretch>,
        source_len: u64,
    ) -> Option<Self> {
        let mut index = Self { points: Vec::new(), source_len, content_len: 0, stretch_starts: Vec::new() };
        let (mut expected, mut checksum) = (Place::default(), 0);
        for stretch in stretches {
            index.stretch_starts.push(index.content_len);
            let Some(first) = stretch.pieces.first() else { continue };
            if first.place != expected {
                return None;
            }
            for &PieceInfo { place, decoded_len, check } in &stretch.pieces {
                if decoded_len > 0 {
                    index.points.push(AccessPoint { compression, place, offset: index.content_len });
                }
                (index.content_len, checksum) = (index.content_len + decoded_len, check.after(checksum)?);
            }
            expected = stretch.next;
        }
        (expected == Place { offset: source_len, ..Place::default() } && !index.points.is_empty()).then_some(index)
    }

    /// The last point at or before this offset in the content.
    pub fn point_before(&self, offset: u64) -> AccessPoint {
        self.points[self.points.partition_point(|point| point.offset <= offset) - 1]
    }

    /// Where to start decoding this part of the content, and where in the file the bytes that it needs end.
    pub fn locate(&self, content: &Range<u64>) -> (AccessPoint, u64) {
        let end = match self.points.get(self.points.partition_point(|point| point.offset < content.end)) {
            Some(AccessPoint { place, .. }) if place.stream > 0 => place.offset + MARK_BYTES,
            Some(AccessPoint { place, .. }) => place.offset,
            None => self.source_len,
        };
        (self.point_before(content.start), end)
    }
}
