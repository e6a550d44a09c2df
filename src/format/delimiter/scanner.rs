//! Finds the leftmost matches of a byte sequence that do not overlap, and makes items of the pieces between them.

use std::ops::Range;

use bytes::Bytes;
use memchr::arch::all::packedpair::Pair;
use memchr::memmem;

use super::kmp::Kmp;
use crate::error::Result;
use crate::simd::{Isa, Kernel, Offsets, Simd, last_block};
use crate::split::scanner::{Items, Scanner, Scout, Window};

/// A candidate for a sequence up to this long is checked by one comparison. A longer one goes to `memmem`, which
/// stays linear however the sequence overlaps itself.
const LONGEST_PROBED: usize = 16;

/// The bytes whose masks are made in one go.
const PAGE: usize = 2048;

/// Which piece a delimiter stays with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Keep {
    /// Neither: it is a gap.
    #[default]
    None,
    /// It starts the piece after it.
    Leading,
    /// It ends the piece before it.
    Trailing,
}

/// The matches that start in one chunk, on the guess that no earlier match reaches into the first of them.
pub(crate) struct Matches {
    isa: Isa,
    sequence: Bytes,
    /// The starts that were tried: the chunk, less those from which the sequence would pass the window's end.
    searched: Range<u64>,
    /// From the start of `searched`.
    starts: Offsets,
}

impl Matches {
    fn new(isa: Isa, sequence: Bytes) -> Self {
        Self { isa, sequence, searched: 0..0, starts: Offsets::default() }
    }

    /// Begins a search of `chunk`, and gives the bytes that its matches may cover.
    fn aim<'a>(&mut self, window: Window<'a>, chunk: Range<u64>) -> Option<&'a [u8]> {
        let reach = self.sequence.len() as u64 - 1;
        self.searched = chunk.start..chunk.end.min(window.end().saturating_sub(reach)).max(chunk.start);
        self.starts.truncate(0);
        (!self.searched.is_empty()).then(|| window.get(self.searched.start..self.searched.end + reach))
    }

    fn first(&self) -> Option<u64> {
        self.starts.as_slice().first().map(|&start| self.searched.start + u64::from(start))
    }
}

impl Scout for Matches {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        let Some(bytes) = self.aim(window, chunk) else { return };
        if self.sequence.len() <= LONGEST_PROBED {
            self.isa.run(Probe { bytes, sequence: &self.sequence, starts: &mut self.starts });
        } else {
            memmem::find_iter(bytes, &self.sequence).for_each(|start| self.starts.push(start as u32));
        }
    }
}

/// Marks where three of the sequence's bytes are, then keeps the marks that are whole matches.
struct Probe<'a> {
    bytes: &'a [u8],
    sequence: &'a [u8],
    starts: &'a mut Offsets,
}

impl Kernel for Probe<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { bytes, sequence, starts } = self;
        let tried = bytes.len() + 1 - sequence.len();
        let places = probed_places(sequence);
        let wanted = places.map(|at| sequence[at]);
        let [a, b, c] = places.map(|at| bytes[at..][..tried].as_chunks::<64>().0.chunks(PAGE / 64));
        let mut masks = [0; PAGE / 64];
        let mut kept = Kept::new(sequence);
        for (page, ((a, b), c)) in a.zip(b).zip(c).enumerate() {
            for (at, (((first, b), c), mask)) in a.iter().zip(b).zip(c).zip(&mut masks).enumerate() {
                if at % 4 == 0 {
                    simd.read_ahead::<PAGE>(a.as_flattened(), at / 4, 0..4);
                }
                *mask = simd.all_equal([first, b, c], wanted);
            }
            starts.extend((PAGE * page) as u32, &masks[..a.len()]);
            kept.sift(bytes, starts);
        }
        let rest = tried % 64;
        if rest > 0 {
            let last = |which: usize| last_block(&bytes[..places[which] + tried]);
            starts.extend(
                (tried - rest) as u32,
                &[simd.all_equal([&last(0), &last(1), &last(2)], wanted) >> (64 - rest)],
            );
            kept.sift(bytes, starts);
        }
    }
}

/// The two bytes that are rarest in most text. They may be common in this one, so the third is as far from them as
/// it can be.
fn probed_places(sequence: &[u8]) -> [usize; 3] {
    let pair = Pair::new(sequence).map_or([0, 0], |pair| [pair.index1(), pair.index2()].map(usize::from));
    let distance = |at: &usize| at.abs_diff(pair[0]).min(at.abs_diff(pair[1]));
    [pair[0], pair[1], (0..sequence.len()).max_by_key(distance).unwrap_or(0)]
}

/// The candidates that have been checked.
struct Kept<'a> {
    sequence: &'a [u8],
    /// The sequence and the bits that it covers, as numbers.
    pattern: (u128, u128),
    count: usize,
    /// Where the last match ends.
    free: usize,
}

impl<'a> Kept<'a> {
    fn new(sequence: &'a [u8]) -> Self {
        let pattern = sequence
            .iter()
            .rev()
            .fold((0, 0), |(bytes, bits), &byte| (bytes << 8 | u128::from(byte), bits << 8 | 0xFF));
        Self { sequence, pattern, count: 0, free: 0 }
    }

    /// Drops the new candidates that are no match, or that overlap the match before.
    #[inline(always)]
    fn sift(&mut self, bytes: &[u8], starts: &mut Offsets) {
        if self.sequence.len() == 1 {
            return;
        }
        let candidates = starts.as_mut_slice();
        for at in self.count..candidates.len() {
            let start = candidates[at] as usize;
            let is_match = match bytes[start..].first_chunk() {
                Some(&next) => u128::from_le_bytes(next) & self.pattern.1 == self.pattern.0,
                None => bytes[start..].starts_with(self.sequence),
            } & (start >= self.free);
            candidates[self.count] = start as u32;
            self.count += usize::from(is_match);
            self.free = std::hint::select_unpredictable(is_match, start + self.sequence.len(), self.free);
        }
        starts.truncate(self.count);
    }
}

pub(crate) struct DelimiterScanner {
    matches: Matches,
    kmp: Kmp,
    pieces: Pieces,
}

/// The part of the scan that has to be in order.
struct Pieces {
    keep: Keep,
    skip_empty: bool,
    sequence_len: u64,
    start: u64,
    /// No further match starts before this.
    next_start: u64,
}

impl DelimiterScanner {
    /// `sequence` must not be empty.
    pub fn new(isa: Isa, sequence: Bytes, keep: Keep, skip_empty: bool) -> Self {
        let pieces = Pieces { keep, skip_empty, sequence_len: sequence.len() as u64, start: 0, next_start: 0 };
        Self { matches: Matches::new(isa, sequence), kmp: Kmp::default(), pieces }
    }

    fn search(&mut self, window: Window, until: u64, items: &mut Items) {
        let (matches, chunk) = (&mut self.matches, self.pieces.next_start..until);
        let len = matches.sequence.len();
        if len <= LONGEST_PROBED || matches.aim(window, chunk.clone()).is_some_and(|bytes| bytes.len() >= 2 * len) {
            matches.scan(window, chunk);
        } else if let Some(bytes) = matches.aim(window, chunk.clone()) {
            let bytes = Window { bytes, base: chunk.start };
            self.kmp.search(&matches.sequence, bytes, |start| matches.starts.push(start as u32));
        }
        self.pieces.take(&self.matches, items);
    }
}

impl Pieces {
    fn take(&mut self, matches: &Matches, items: &mut Items) {
        let mut starts = matches.starts.as_slice();
        self.next_start = self.next_start.max(matches.searched.end);
        let Some(&last) = starts.last() else { return };
        self.next_start = self.next_start.max(matches.searched.start + u64::from(last) + self.sequence_len);
        if self.keep == Keep::Leading && matches.first() == Some(0) {
            starts = &starts[1..];
        }
        let ends_base = matches.searched.start + if self.keep == Keep::Trailing { self.sequence_len } else { 0 };
        let spacing = if self.keep == Keep::None { self.sequence_len } else { 0 };
        if self.skip_empty {
            for end in starts.iter().map(|&start| ends_base + u64::from(start)) {
                if self.start < end {
                    items.push(self.start..end);
                }
                self.start = end + spacing;
            }
        } else {
            items.ranges().extend_spaced(self.start, spacing, ends_base, starts);
            self.start = ends_base + u64::from(last) + spacing;
        }
    }
}

impl Scanner for DelimiterScanner {
    type Scout = Matches;

    fn scan(&mut self, window: Window, until: u64, scouted: Option<&mut Matches>, items: &mut Items) -> Result<()> {
        if let Some(scout) = scouted {
            self.search(window, scout.searched.start, items);
            if self.pieces.next_start >= scout.searched.start
                && scout.first().is_none_or(|first| first >= self.pieces.next_start)
            {
                self.pieces.take(scout, items);
            }
        }
        self.search(window, until, items);
        Ok(())
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        if self.pieces.start < window.end() {
            items.push(self.pieces.start..window.end());
            self.pieces.start = window.end();
        }
        Ok(())
    }

    fn scout(&self) -> Option<Matches> {
        Some(Matches::new(self.matches.isa, self.matches.sequence.clone()))
    }

    fn hold(&self) -> u64 {
        self.pieces.start
    }

    fn open_item(&self) -> Option<Range<u64>> {
        Some(self.pieces.start..self.pieces.next_start)
    }

    fn has_gaps(&self) -> bool {
        self.pieces.keep == Keep::None
    }
}
