//! Finds the leftmost matches of a byte sequence that do not overlap, and makes items of the pieces between them.

use std::ops::Range;

use bytes::Bytes;
use memchr::memmem;

use super::DelimiterOptions;
use super::kmp::Kmp;
use super::probe::Probe;
use crate::error::Result;
use crate::simd::{Isa, Kernel, Offsets, Simd};
use crate::split::scanner::{Items, Scanner, Scout, Window};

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
    probe: Option<Probe>,
    /// The starts that were tried: the chunk, less those from which the sequence would pass the window's end.
    searched: Range<u64>,
    /// From the start of `searched`.
    starts: Offsets,
}

impl Matches {
    fn new(isa: Isa, sequence: Bytes, probe: Option<Probe>) -> Self {
        Self { isa, sequence, probe, searched: 0..0, starts: Offsets::default() }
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
        if let Some(probe) = &self.probe {
            self.isa.run(Search { bytes, probe, starts: &mut self.starts });
        } else {
            memmem::find_iter(bytes, &self.sequence).for_each(|start| self.starts.push(start as u32));
        }
    }
}

/// Lists the matches in a chunk, a page at a time.
struct Search<'a> {
    bytes: &'a [u8],
    probe: &'a Probe,
    starts: &'a mut Offsets,
}

impl Kernel for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { bytes, probe: &probe, starts } = self;
        let Probe { len, wanted, .. } = probe;
        let tried = bytes.len() + 1 - len;
        let [a, b, c] = probe.blocks(bytes, tried).map(|blocks| blocks.chunks(PAGE / 64));
        let mut masks = [0; PAGE / 64];
        let mut kept = Kept { probe, count: 0, free: 0 };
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
            starts.extend((tried - rest) as u32, &[probe.candidates_before(simd, bytes, tried, rest)]);
            kept.sift(bytes, starts);
        }
    }
}

/// Makes the items of a whole message, without `skip_empty`. It takes a block at a time, as a page of masks does not
/// pay there.
pub(super) struct MessagePieces<'a> {
    pub bytes: &'a [u8],
    pub options: &'a DelimiterOptions,
    pub probe: &'a Probe,
    pub items: &'a mut Items,
}

impl Kernel for MessagePieces<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { bytes, options, probe, items } = self;
        let Pieces { leaves_out_empty, overhang, gap, .. } = Pieces::new(options);
        let ends = items.ranges().restart_spaced(0, gap);
        // Where the last match ends. Only a match at the very start can leave a piece out.
        let mut free = usize::from(leaves_out_empty && bytes.starts_with(&options.sequence)) * probe.len;
        if let tried @ 1.. = (bytes.len() + 1).saturating_sub(probe.len) {
            let ([a, b, c], wanted) = (probe.blocks(bytes, tried), probe.wanted);
            for (number, ((a, b), c)) in a.iter().zip(b).zip(c).enumerate() {
                let candidates = simd.all_equal([a, b, c], wanted);
                probe.keep_matches(bytes, 64 * number, candidates, &mut free, |at| ends.push(at as u64 + overhang));
            }
            if let rest @ 1.. = tried % 64 {
                let candidates = probe.candidates_before(simd, bytes, tried, rest);
                probe.keep_matches(bytes, tried - rest, candidates, &mut free, |at| ends.push(at as u64 + overhang));
            }
        }
        if ends.last().map_or(0, |end| end + gap) < bytes.len() as u64 {
            ends.push(bytes.len() as u64);
        }
    }
}

/// The candidates that have been checked.
struct Kept {
    probe: Probe,
    count: usize,
    /// Where the last match ends.
    free: usize,
}

impl Kept {
    /// Drops the new candidates that are no match, or that overlap the match before.
    #[inline(always)]
    fn sift(&mut self, bytes: &[u8], starts: &mut Offsets) {
        if self.probe.len == 1 {
            return;
        }
        let candidates = starts.as_mut_slice();
        for at in self.count..candidates.len() {
            let start = candidates[at] as usize;
            let is_match = self.probe.is_at(bytes, start) & (start >= self.free);
            candidates[self.count] = start as u32;
            self.count += usize::from(is_match);
            self.free = std::hint::select_unpredictable(is_match, start + self.probe.len, self.free);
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
    /// A piece that starts with its sequence is empty only at the very start, where it is left out too.
    leaves_out_empty: bool,
    skip_empty: bool,
    sequence_len: u64,
    /// How far past the start of a match its piece ends.
    overhang: u64,
    /// How far past that the next piece starts.
    gap: u64,
    start: u64,
    /// No further match starts before this.
    next_start: u64,
}

impl DelimiterScanner {
    /// The sequence must not be empty.
    pub fn new(isa: Isa, options: &DelimiterOptions) -> Self {
        let matches = Matches::new(isa, options.sequence.clone(), options.probe);
        Self { matches, kmp: Kmp::default(), pieces: Pieces::new(options) }
    }

    fn search(&mut self, window: Window, until: u64, items: &mut Items) {
        let (matches, chunk) = (&mut self.matches, self.pieces.next_start..until);
        let len = matches.sequence.len();
        if matches.probe.is_some() || matches.aim(window, chunk.clone()).is_some_and(|bytes| bytes.len() >= 2 * len) {
            matches.scan(window, chunk);
        } else if let Some(bytes) = matches.aim(window, chunk.clone()) {
            let bytes = Window { bytes, base: chunk.start };
            self.kmp.search(&matches.sequence, bytes, |start| matches.starts.push(start as u32));
        }
        self.pieces.take(&self.matches, items);
    }
}

impl Pieces {
    #[inline(always)]
    fn new(options: &DelimiterOptions) -> Self {
        let DelimiterOptions { keep, skip_empty, ref sequence, .. } = *options;
        let sequence_len = sequence.len() as u64;
        let (overhang, gap) = match keep {
            Keep::None => (0, sequence_len),
            Keep::Leading => (0, 0),
            Keep::Trailing => (sequence_len, 0),
        };
        let leaves_out_empty = skip_empty || keep == Keep::Leading;
        Self { leaves_out_empty, skip_empty, sequence_len, overhang, gap, start: 0, next_start: 0 }
    }

    /// Ends a piece with the match that starts at `at`.
    #[inline(always)]
    fn cut(&mut self, at: u64, items: &mut Items) {
        let end = at + self.overhang;
        if self.start < end || !self.leaves_out_empty {
            items.push(self.start..end);
        }
        self.start = end + self.gap;
    }

    fn take(&mut self, matches: &Matches, items: &mut Items) {
        let (base, starts) = (matches.searched.start, matches.starts.as_slice());
        self.next_start = self.next_start.max(matches.searched.end);
        let Some(&last) = starts.last() else { return };
        self.next_start = self.next_start.max(base + u64::from(last) + self.sequence_len);
        // The pieces that cannot be left out are added in bulk.
        let (doubtful, others) = starts.split_at(if self.skip_empty { starts.len() } else { 1 });
        for &start in doubtful {
            self.cut(base + u64::from(start), items);
        }
        let Self { overhang, gap, .. } = *self;
        items.ranges().extend_spaced(self.start, gap, base + overhang, others);
        self.start = base + u64::from(last) + overhang + gap;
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
        Some(Matches::new(self.matches.isa, self.matches.sequence.clone(), self.matches.probe))
    }

    fn hold(&self) -> u64 {
        self.pieces.start
    }

    fn open_item(&self) -> Option<Range<u64>> {
        Some(self.pieces.start..self.pieces.next_start)
    }

    fn has_gaps(&self) -> bool {
        self.pieces.gap > 0
    }
}
