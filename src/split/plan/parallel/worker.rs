//! What a worker does with a task: reads its block, and guesses where to start the scan.

use std::ops::Range;

use bytes::Bytes;

use super::index::{DecodedStretch, PieceInfo, Stretches};
use super::item_scan::ItemScan;
use super::messages::{Access, BlockScan, FirstItem, LinePosition, Start, Summary, Task};
use crate::content::decode::seek::{Piece, Place};
use crate::content::decode::{Compression, Decoding};
use crate::error::{ErrorKind, Result};
use crate::split::plan::decoded::{AccessPoint, DecodedReader};
use crate::split::plan::resume::{Checkpoint, Resumable};
use crate::split::plan::{Planner, RangeSource, other_fragments};

const MOST_GUESSES: u64 = 256;
/// A wrong guess mostly fails at once, so a scan is fed pieces that start small and double.
const FEED_SIZES: Range<usize> = 1 << 10..4 << 20;
/// The smallest read, which is also how far the first read goes past the block, and the largest.
const READ_SIZES: Range<u64> = 32 << 10..32 << 20;

/// A stretch that decodes to more than this many blocks, and this many bytes, would make a range too large to hold.
const MOST_BLOCKS_IN_STRETCH: u64 = 16;
const ALWAYS_HELD: u64 = 256 << 20;

pub(in crate::split::plan) fn run(planner: &Planner, source: &RangeSource, task: &[u8]) -> Result<Vec<u8>> {
    let task = Task::decode(Bytes::copy_from_slice(task))?;
    let summary = source.guarded(|| {
        source.expect(task.source_len, &task.source_version)?;
        let Some(format) = planner.resumable() else {
            let is_first = task.start == Start::Beginning;
            return if is_first {
                planner.plan(source, task.size).map(Summary::Planned)
            } else {
                Err(other_fragments())
            };
        };
        let input = match task.access {
            Access::Plain => Input::Plain(0, Bytes::new()),
            Access::Decoded(start) => Input::Decoded(DecodedReader::new(source, start).into()),
            Access::Unindexed(Stretches { compression, .. }) => {
                let place = Place { offset: task.block.start, ..Place::default() };
                Input::Decoded(DecodedReader::new(source, AccessPoint { compression, place, offset: 0 }).into())
            }
        };
        let mut worker = Worker { format, source, size: task.size, block: task.block.clone(), input };
        let summary = match (&task.start, task.access) {
            (Start::Beginning, _) => worker.find_first_item(),
            (start, Access::Unindexed(stretches)) => worker.decode_and_scan(stretches, start),
            (start, _) => worker.scan(start).map(|scan| scan.map_or(Summary::Failed, Summary::Scanned)),
        };
        // What is wrong with a compressed file is for the serial decoder to say.
        if matches!(worker.input, Input::Decoded(reader) if reader.has_failed) {
            Ok(Summary::OneRange)
        } else {
            summary
        }
    })?;
    Ok(summary.encode(&task.identifier))
}

/// How far before its block a guess starts, so that it has fallen into step by the time it gets there.
pub(super) fn run_up(size: u64) -> u64 {
    (size / 4).clamp(1, 256 << 10)
}

/// Sets apart the errors that a wrong guess can cause, and gives their offset.
fn unless_wrong<T>(outcome: Result<T>) -> Result<Result<T, u64>> {
    match outcome {
        Err(error) if !matches!(error.kind(), ErrorKind::Io | ErrorKind::Interrupted) => {
            Ok(Err(error.offset().unwrap_or(0)))
        }
        outcome => outcome.map(Ok),
    }
}

struct Worker<'a> {
    format: &'a dyn Resumable,
    source: &'a RangeSource,
    /// The size that a block should have, and the offsets in the content of the one at hand.
    size: u64,
    block: Range<u64>,
    input: Input<'a>,
}

enum Input<'a> {
    /// The last bytes that were read, and their offset.
    Plain(u64, Bytes),
    Decoded(Box<DecodedReader<'a>>),
}

impl Worker<'_> {
    fn find_first_item(&mut self) -> Result<Summary> {
        let mut resumed = self.format.resume(None)?;
        let decoding = resumed.setup.decoding;
        let mut stretches = None;
        if decoding.applies_to(&self.bytes_from(0)?, true) == Some(true) {
            stretches = self.start_decoding(decoding)?;
            if stretches.is_none_or(|stretches| stretches.len >= self.source.len()) {
                return Ok(Summary::OneRange);
            }
        } else if self.source.len() <= self.size {
            return Ok(Summary::OneRange);
        }
        resumed.setup.decoding = Decoding::Nothing;
        let mut scan = ItemScan::new(resumed, 0, 0..0);
        self.feed(&mut scan, u64::MAX)?;
        let Some((item, position)) = scan.exit else { return Ok(Summary::OneRange) };
        Ok(Summary::FirstItem(FirstItem { has_gaps: scan.has_gaps, item, position, stretches }))
    }

    /// Decodes the first piece, to learn how well the source is compressed. `None` if it must be read from its start.
    fn start_decoding(&mut self, decoding: Decoding) -> Result<Option<Stretches>> {
        let compression = Compression::of(&self.bytes_from(0)?);
        let Some(compression) = compression else { return Ok(None) };
        let mut reader =
            DecodedReader::new(self.source, AccessPoint { compression, place: Place::default(), offset: 0 });
        reader.pieces.goal = self.size / 16;
        if reader.pieces.is_at_last_piece()? {
            return Ok(None);
        }
        let mut stream = 0;
        while reader.end == 0 && !reader.pieces.is_at_end() {
            match reader.next_piece() {
                Err(_) if reader.has_failed => return Ok(None),
                piece => stream = piece?.place.stream,
            }
        }
        let is_utf16 =
            decoding == Decoding::Text && Decoding::Utf16.applies_to(&reader.bytes_from(0)?, false) != Some(false);
        let (compressed, decoded) = (reader.pieces.place.offset, reader.end.max(1));
        let len = (u128::from(self.size) * u128::from(compressed) / u128::from(decoded)).try_into().unwrap_or(u64::MAX);
        self.input = Input::Decoded(reader.into());
        Ok((!is_utf16).then_some(Stretches { compression, stream, len: compressed.max(len) }))
    }

    /// Decodes the pieces that start in the task's stretch of the file, and scans them as a block.
    fn decode_and_scan(&mut self, stretches: Stretches, start: &Start) -> Result<Summary> {
        let (Input::Decoded(reader), stretch) = (&mut self.input, self.block.clone()) else {
            return Err(other_fragments());
        };
        let number = stretch.start / stretches.len;
        reader.pieces.goal = stretch.end;
        let first = if number == 0 { Some(reader.next_piece()?) } else { reader.pieces.seek(stretches.stream)? };
        let Some(first) = first else {
            return Ok(Summary::Decoded(DecodedStretch {
                number,
                pieces: Vec::new(),
                next: Place::default(),
                scan: None,
            }));
        };
        if number > 0 {
            reader.hold(&first);
        }
        let info = |Piece { place, decoded, check }| PieceInfo { place, decoded_len: decoded.len() as u64, check };
        let mut pieces = vec![info(first)];
        while !reader.pieces.is_at_end() && (reader.pieces.place.offset < stretch.end || !reader.pieces.is_at_data()?) {
            if reader.end > ALWAYS_HELD.max(self.size.saturating_mul(MOST_BLOCKS_IN_STRETCH)) {
                return Ok(Summary::OneRange);
            }
            pieces.push(info(reader.next_piece()?));
        }
        // A guess cannot look before the first piece, so the block starts a run-up later.
        let (next, run_up) = (reader.pieces.place, run_up(self.size));
        self.block = if number == 0 { 0 } else { run_up }..reader.end + run_up;
        Ok(Summary::Decoded(DecodedStretch { number, pieces, next, scan: self.scan(start)? }))
    }

    fn scan(&mut self, start: &Start) -> Result<Option<BlockScan>> {
        match start {
            Start::Beginning => Err(other_fragments()),
            Start::Known(entry, position) => self.scan_known(entry, *position).map(Some),
            Start::Likely(entry) => Ok(unless_wrong(self.scan_guessed(entry))?.ok().flatten()),
            Start::Guessed(context) => self.guess(context),
        }
    }

    /// Any error of this scan is the first in the source.
    fn scan_known(&mut self, entry: &Checkpoint, position: LinePosition) -> Result<BlockScan> {
        let mut scan = ItemScan::new(entry.resume(self.format)?, entry.offset, self.block.clone());
        if let Err(error) = self.feed(&mut scan, u64::MAX) {
            let Some(((_, entry_position), found)) = scan.entry.zip(LinePosition::of(&error)) else {
                return Err(error);
            };
            let LinePosition { line, column } = position.after(found.since(entry_position));
            return Err(error.on_line(line, column));
        }
        scan.finish().filter(|scan| scan.entry == *entry).ok_or_else(other_fragments)
    }

    /// Gives up two blocks further on, so that not every worker reads to the end of a long item or gap.
    fn scan_guessed(&mut self, start: &Checkpoint) -> Result<Option<BlockScan>> {
        let mut scan = ItemScan::new(start.resume(self.format)?, start.offset, self.block.clone());
        let limit = self.block.end.saturating_add(self.size.saturating_mul(2));
        Ok(if self.feed(&mut scan, limit)? { scan.finish() } else { None })
    }

    /// Scans from a place that looks like an item's start, and after an error from the next such place.
    fn guess(&mut self, context: &Bytes) -> Result<Option<BlockScan>> {
        let (mut from, mut guesses) = (self.block.start.saturating_sub(run_up(self.size)), 0);
        while from < self.block.end && guesses < MOST_GUESSES {
            let bytes = self.bytes_from(from)?;
            if bytes.is_empty() {
                break;
            }
            let Some(found) = self.format.guess_item_start(context, &bytes) else {
                from += bytes.len() as u64;
                continue;
            };
            let start = Checkpoint { offset: from + found as u64, context: context.clone() };
            match unless_wrong(self.scan_guessed(&start))? {
                Ok(scan) => return Ok(scan),
                // The steps grow, to get out of a long stretch in which everything looks like an item.
                Err(failed_at) => from = failed_at.max(start.offset + 1 + guesses * guesses),
            }
            guesses += 1;
        }
        Ok(None)
    }

    /// Feeds a scan until it has found its exit or the end of the source. Gives false if it gets to `limit` first.
    fn feed(&mut self, scan: &mut ItemScan, limit: u64) -> Result<bool> {
        let (mut at, mut len) = (scan.start, FEED_SIZES.start);
        while at < limit {
            let bytes = self.bytes_from(at)?;
            // Past the block, little more is needed.
            let wanted = len.min(self.block.end.abs_diff(at).max(FEED_SIZES.start as u64).min(limit - at) as usize);
            let piece = &bytes[..wanted.min(bytes.len())];
            (at, len) = (at + piece.len() as u64, FEED_SIZES.end.min(2 * len));
            let is_end = bytes.is_empty();
            if scan.feed(piece, is_end)? || is_end {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Some of the content from `at` on. There is none only at its end.
    fn bytes_from(&mut self, at: u64) -> Result<Bytes> {
        let (start, bytes) = match &mut self.input {
            Input::Plain(start, bytes) => (start, bytes),
            Input::Decoded(reader) => return reader.bytes_from(at),
        };
        if !(*start..*start + bytes.len() as u64).contains(&at) {
            let len = self.block.end.abs_diff(at).saturating_add(READ_SIZES.start).min(READ_SIZES.end);
            (*start, *bytes) = (at, self.source.read(at..at.saturating_add(len))?);
        }
        Ok(bytes.slice((at - *start) as usize..))
    }
}
