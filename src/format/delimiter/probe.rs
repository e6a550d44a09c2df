//! Finds a short sequence: it marks where three of its bytes are, and then checks each mark with one comparison.

use memchr::arch::all::packedpair::Pair;

use crate::simd::{Simd, last_block, ones};

/// A longer sequence goes to `memmem`, which stays linear however the sequence overlaps itself.
const LONGEST_PROBED: usize = 16;

/// What a search needs to know of a sequence. It is worked out once for a splitter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Probe {
    pub len: usize,
    /// The two bytes that are rarest in most text. They may be common in this one, so the third is as far from them as
    /// it can be.
    places: [usize; 3],
    /// The bytes at `places`.
    pub wanted: [u8; 3],
    /// The sequence and the bits that it covers, as numbers.
    pattern: (u128, u128),
}

impl Probe {
    /// `None` if the sequence is empty or too long.
    pub fn new(sequence: &[u8]) -> Option<Self> {
        if sequence.len() > LONGEST_PROBED {
            return None;
        }
        let pair = Pair::new(sequence).map_or([0, 0], |pair| [pair.index1(), pair.index2()].map(usize::from));
        let distance = |at: &usize| at.abs_diff(pair[0]).min(at.abs_diff(pair[1]));
        let places = [pair[0], pair[1], (0..sequence.len()).max_by_key(distance)?];
        let pattern = sequence
            .iter()
            .rev()
            .fold((0, 0), |(bytes, bits), &byte| (bytes << 8 | u128::from(byte), bits << 8 | 0xFF));
        Some(Self { len: sequence.len(), places, wanted: places.map(|at| sequence[at]), pattern })
    }

    /// The blocks to compare with `wanted`, for each whole 64 of the first `tried` starts.
    #[inline(always)]
    pub fn blocks<'a>(&self, bytes: &'a [u8], tried: usize) -> [&'a [[u8; 64]]; 3] {
        let [a, b, c] = self.places;
        [bytes[a..][..tried].as_chunks().0, bytes[b..][..tried].as_chunks().0, bytes[c..][..tried].as_chunks().0]
    }

    /// Marks the candidates among the `count` starts before `end`. There are 1 to 64, and each has room for the sequence.
    #[inline(always)]
    pub fn candidates_before(&self, simd: impl Simd, bytes: &[u8], end: usize, count: usize) -> u64 {
        let [a, b, c] = self.places;
        let blocks = [&last_block(&bytes[..a + end]), &last_block(&bytes[..b + end]), &last_block(&bytes[..c + end])];
        simd.all_equal(blocks, self.wanted) >> (64 - count)
    }

    /// Gives the start of each match among the `candidates`, which mark the bytes from `offset` on. A match may not start
    /// before `free`, and moves that to its own end.
    #[inline(always)]
    pub fn keep_matches(
        &self,
        bytes: &[u8],
        offset: usize,
        candidates: u64,
        free: &mut usize,
        mut found: impl FnMut(usize),
    ) {
        for start in ones(candidates).map(|at| offset + at) {
            // A sequence of up to two bytes has no byte that was not probed.
            if start >= *free && (self.len <= 2 || self.is_at(bytes, start)) {
                found(start);
                *free = start + self.len;
            }
        }
    }

    /// Whether the sequence is at `start`, which has room for it.
    #[inline(always)]
    pub fn is_at(&self, bytes: &[u8], start: usize) -> bool {
        match bytes[start..].first_chunk() {
            Some(&next) => u128::from_le_bytes(next) & self.pattern.1 == self.pattern.0,
            None => bytes[start..].starts_with(&self.pattern.0.to_le_bytes()[..self.len]),
        }
    }
}
