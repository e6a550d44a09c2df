//! Finds the landmarks that the selector must see, given the depth at which a stretch starts.
//!
//! For level 0, they are the brackets of the top-level values. Otherwise they are the brackets and commas of the
//! containers that are no deeper than the level.

use super::marks::{Marks, Places};
use super::{BLOCK, BLOCK_STRIDES, BlockMask};
use crate::simd::{Aligned, Kernel, Offsets, STRIDE, Simd, apart, ones};

#[derive(Default)]
pub(super) struct Landmarks {
    pub offsets: Offsets,
    /// The lowest and the highest depth in the stretch.
    pub depths: (i64, i64),
    /// The starting depth and the level that those are for.
    pub found_for: Option<(i64, usize)>,
    /// A bit for each number of brackets passed, from none on: whether the depth is then within the level.
    shallow: Vec<u8>,
    masks: Aligned<BlockMask>,
}

impl Landmarks {
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, marks: &Marks, depth: i64, level: usize) {
        if self.found_for.replace((depth, level)) != self.found_for {
            self.depths = apart!(simd, self.mark_shallow(marks, depth, level));
            if level == 0 {
                apart!(simd, self.spread::<S, true>(simd, marks));
            } else {
                apart!(simd, self.spread::<S, false>(simd, marks));
            }
        }
    }

    /// Gives the lowest and the highest depth.
    #[inline(always)]
    fn mark_shallow(&mut self, marks: &Marks, mut depth: i64, level: usize) -> (i64, i64) {
        let (opens, count) = (&marks.opens, marks.bracket_count);
        let shallow = &mut self.shallow;
        if shallow.len() < count / 8 + 24 {
            shallow.resize(count / 8 + 24, 0);
        }
        let level = level.min(1 << 48) as i64;
        shallow[0] = u8::from(depth <= level) << 7;
        let shallow = &mut shallow[1..];
        let (mut lowest, mut highest) = (depth, depth);
        for (&eight, shallow) in opens[..count / 8].iter().zip(shallow.iter_mut()) {
            let [fall, rise, change, _] = SLOPES[usize::from(eight)];
            *shallow = SHALLOW[((depth - level).clamp(-8, 9) + 8) as usize][usize::from(eight)];
            lowest = lowest.min(depth + i64::from(fall));
            highest = highest.max(depth + i64::from(rise));
            depth += i64::from(change);
        }
        shallow[count / 8] = 0;
        for at in 0..count % 8 {
            depth += 2 * i64::from(opens[count / 8] >> at & 1) - 1;
            shallow[count / 8] |= u8::from(depth <= level) << at;
            (lowest, highest) = (lowest.min(depth), highest.max(depth));
        }
        (lowest, highest)
    }

    /// Spreads the bits of `shallow` over the bytes. `EDGES` asks for the brackets that cross the level.
    #[inline(always)]
    fn spread<S: Simd, const EDGES: bool>(&mut self, simd: S, marks: &Marks) {
        let Self { shallow, offsets, masks: Aligned(masks), .. } = self;
        let (shallow, strides) = (&shallow[..], marks.len / STRIDE + 1);
        offsets.truncate(0);
        for (block, Aligned(places)) in marks.places[..strides.div_ceil(BLOCK_STRIDES)].iter().enumerate() {
            let Places { brackets, commas, brackets_before } = places;
            // A stride that is deep from end to end has no landmark.
            let counts = &brackets_before[..=BLOCK_STRIDES.min(strides - block * BLOCK_STRIDES)];
            let wanted = counts.windows(2).rev().fold(0, |wanted, pair| {
                let first_shallow = (bits_from(shallow, pair[0] as usize) | 1 << 57).trailing_zeros();
                2 * wanted + u64::from(first_shallow <= pair[1] - pair[0])
            });
            let (mut occupied, mut total) = (0, 0);
            for stride in ones(wanted).map(|stride| stride % BLOCK_STRIDES) {
                let (mut at, end) = (brackets_before[stride] as usize, brackets_before[stride + 1] as usize);
                let (mut depths, is_dense) = (bits_from(shallow, at), end - at > 56);
                for word in 0..4 {
                    let (brackets, mut after) = (brackets[stride][word], depths >> 1);
                    let count = brackets.count_ones();
                    if is_dense {
                        (depths, after) =
                            (bits_from(shallow, at), bits_from(shallow, at + 1) | bits_from(shallow, at + 33) << 32);
                        at += count as usize;
                    }
                    let after = simd.deposit(after, brackets);
                    // The carry runs from each bracket that ends shallow to the next that does not.
                    let before = (!brackets | after).wrapping_add(after).wrapping_add(depths & 1) ^ !brackets;
                    let mask =
                        if EDGES { brackets & (before ^ after) } else { before & (commas[stride][word] | after) };
                    masks[stride][word] = mask;
                    occupied |= u64::from(mask != 0) << (4 * stride + word);
                    (depths, total) = (depths.wrapping_shr(count), total + mask.count_ones() as usize);
                }
            }
            offsets.extend_from_some((BLOCK * block) as u32, masks.as_flattened(), occupied, total);
        }
    }
}

/// Finds the landmarks before the starting depth is known, on the guess that the stretch falls to `lowest`.
pub(super) struct Guess<'a> {
    pub landmarks: &'a mut Landmarks,
    pub marks: &'a Marks,
    pub lowest: i64,
    pub level: usize,
}

impl Kernel for Guess<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        self.landmarks.find(simd, self.marks, self.lowest - deepest_fall(self.marks), self.level);
    }
}

/// How far the depth falls in a stretch, at most: zero or less.
fn deepest_fall(marks: &Marks) -> i64 {
    let (whole, rest) = (&marks.opens[..marks.bracket_count / 8], marks.bracket_count % 8);
    // Brackets that open after the last do no harm.
    let eights = whole.iter().copied().chain([marks.opens[whole.len()] | 0xFF << rest]);
    let step = |(lowest, depth): (i64, i64), eight| {
        let [fall, _, change, _] = SLOPES[usize::from(eight)];
        (lowest.min(depth + i64::from(fall)), depth + i64::from(change))
    };
    eights.fold((0, 0), step).0
}

/// At least 57 of the bits in [`Landmarks::shallow`].
#[inline(always)]
fn bits_from(shallow: &[u8], passed: usize) -> u64 {
    // The first byte is for the start, so that each other is for eight brackets.
    let at = passed + 7;
    shallow[at / 8..at / 8 + 8].try_into().map_or(0, u64::from_le_bytes) >> (at % 8)
}

/// For eight brackets, with a one for each that opens: how far the depth falls, how far it rises, and where it ends.
static SLOPES: [[i8; 4]; 256] = {
    let mut table = [[0; 4]; 256];
    let mut at = 0;
    while at < 256 * 8 {
        let [fall, rise, depth, _] = &mut table[at / 8];
        *depth += 2 * ((at / 8) >> (at % 8) & 1) as i8 - 1;
        (*fall, *rise) = (if *depth < *fall { *depth } else { *fall }, if *depth > *rise { *depth } else { *rise });
        at += 1;
    }
    table
};

/// For a start from 8 levels within the level to 9 beyond it, and eight brackets: after which the depth is within.
static SHALLOW: [[u8; 256]; 18] = {
    let mut table = [[0; 256]; 18];
    let mut at = 0;
    while at < 18 * 256 * 8 {
        let (start, opens, bracket) = (at / 2048, at / 8 % 256, at % 8);
        let opened = (opens & ((2 << bracket) - 1_usize)).count_ones() as usize;
        table[start][opens] |= ((start + 2 * opened <= 8 + bracket + 1) as u8) << bracket;
        at += 1;
    }
    table
};
