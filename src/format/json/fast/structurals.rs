//! Lists the structural characters that the selector must see: the brackets and commas that lie outside items.
//!
//! The *level* is the depth of the containers that hold the items. The brackets and commas of containers down to that
//! depth are listed. At level 0 the items are top-level values, and their own outer brackets are listed.
//!
//! ```text
//! bytes     [{"a":[1,2]},{"b":3}]
//! level 0   1...................1
//! level 1   1...........1.......1
//! level 2   11.........111.....11
//! ```

use super::masks::{BlockMasks, Masks};
use super::{BLOCK, BLOCK_STRIDES, BlockMask};
use crate::simd::{Aligned, Kernel, Offsets, STRIDE, Simd, apart, ones};

#[derive(Default)]
pub(super) struct Structurals {
    pub offsets: Offsets,
    /// The lowest and the highest depth in the span.
    pub depths: (i64, i64),
    /// The starting depth and the level for which `offsets` and `depths` were worked out.
    pub found_for: Option<(i64, usize)>,
    /// Bit `n + 7` says whether the depth after `n` brackets is at most the level. So the first byte is for the start,
    /// and each later byte is for eight brackets.
    shallow: Vec<u8>,
    listed: Aligned<BlockMask>,
}

impl Structurals {
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, masks: &Masks, depth: i64, level: usize) {
        if self.found_for != Some((depth, level)) {
            self.found_for = Some((depth, level));
            self.depths = apart!(simd, self.mark_shallow(masks, depth, level));
            if level == 0 {
                apart!(simd, self.spread::<S, true>(simd, masks));
            } else {
                apart!(simd, self.spread::<S, false>(simd, masks));
            }
        }
    }

    /// Fills `shallow`, eight brackets at a time. Returns the lowest and the highest depth.
    #[inline(always)]
    fn mark_shallow(&mut self, masks: &Masks, mut depth: i64, level: usize) -> (i64, i64) {
        let (opens, count) = (&masks.opens, masks.bracket_count);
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

    /// Spreads the bits of `shallow` over the bytes, and lists the structurals. `TOP_LEVEL` says that the level is 0.
    #[inline(always)]
    fn spread<S: Simd, const TOP_LEVEL: bool>(&mut self, simd: S, masks: &Masks) {
        let Self { shallow, offsets, listed: Aligned(listed), .. } = self;
        let (shallow, strides) = (&shallow[..], masks.len / STRIDE + 1);
        offsets.truncate(0);
        for (block, Aligned(places)) in masks.blocks[..strides.div_ceil(BLOCK_STRIDES)].iter().enumerate() {
            let BlockMasks { brackets, commas, brackets_before } = places;
            // A stride that lies wholly inside one item has nothing to list.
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
                    // `after` marks the brackets after which the depth is at most the level. Adding it sends a carry
                    // from each of them to the next bracket, which marks the bytes before which the same is true.
                    //
                    //   bytes    ,{"a":[1,2]},{"b":3},    at level 1, starting at depth 1
                    //   after    ...........1.......1.
                    //   before   11..........11......1
                    //   mask     1...........1.......1
                    let after = simd.deposit(after, brackets);
                    let before = (!brackets | after).wrapping_add(after).wrapping_add(depths & 1) ^ !brackets;
                    let mask =
                        if TOP_LEVEL { brackets & (before ^ after) } else { before & (commas[stride][word] | after) };
                    listed[stride][word] = mask;
                    occupied |= u64::from(mask != 0) << (4 * stride + word);
                    (depths, total) = (depths.wrapping_shr(count), total + mask.count_ones() as usize);
                }
            }
            offsets.extend_from_some((BLOCK * block) as u32, listed.as_flattened(), occupied, total);
        }
    }
}

/// Finds the structurals before the starting depth is known, on the guess that its lowest depth is `lowest`.
pub(super) struct Guess<'a> {
    pub structurals: &'a mut Structurals,
    pub masks: &'a Masks,
    pub lowest: i64,
    pub level: usize,
}

impl Kernel for Guess<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        self.structurals.find(simd, self.masks, self.lowest - deepest_fall(self.masks), self.level);
    }
}

/// The lowest depth in a span, relative to its start: zero or less.
fn deepest_fall(masks: &Masks) -> i64 {
    let (whole, rest) = (&masks.opens[..masks.bracket_count / 8], masks.bracket_count % 8);
    // The last byte is filled up with opening brackets, which cannot lower the depth.
    let eights = whole.iter().copied().chain([masks.opens[whole.len()] | 0xFF << rest]);
    let step = |(lowest, depth): (i64, i64), eight| {
        let [fall, _, change, _] = SLOPES[usize::from(eight)];
        (lowest.min(depth + i64::from(fall)), depth + i64::from(change))
    };
    eights.fold((0, 0), step).0
}

/// At least 57 bits of [`Structurals::shallow`], starting with the one for `passed` brackets.
#[inline(always)]
fn bits_from(shallow: &[u8], passed: usize) -> u64 {
    let at = passed + 7;
    shallow[at / 8..at / 8 + 8].try_into().map_or(0, u64::from_le_bytes) >> (at % 8)
}

/// What eight brackets do to the depth: its lowest, its highest and its final value, relative to the start.
/// The index has a one for each opening bracket. For `]][[[[][` the entry is `[-2, 2, 2, 0]`.
pub(super) static SLOPES: [[i8; 4]; 256] = {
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

/// `SHALLOW[depth - level + 8][opens]` marks those of eight brackets after which the depth is at most the level.
/// Eight brackets move the depth by at most eight, so a start that is further from the level is like the first or last row.
///
/// ```text
/// brackets   ]][[[]]]    starting one deeper than the level
/// opens      ..111...
/// shallow    111...11
/// ```
pub(super) static SHALLOW: [[u8; 256]; 18] = {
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
