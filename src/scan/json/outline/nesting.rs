//! Fits the brackets of an outline to the open containers, and finds the landmarks that the selector must see.
//!
//! The brackets are two strings of bits here, so tables take them several at a time.

use super::marks::{Marks, Places};
use super::{BLOCK, BLOCK_STRIDES, BlockMask};
use crate::scan::json::Rules;
use crate::scan::json::stack::{Stack, WORD_DEPTH};
use crate::scan::json::tokens::skip_whitespace;
use crate::simd::{Aligned, Kernel, Offsets, STRIDE, Simd, apart, ones};

#[derive(Default)]
pub(super) struct Nesting {
    shallow: Shallow,
    pub landmarks: Offsets,
    masks: Aligned<BlockMask>,
}

pub(super) struct Fit<'a> {
    pub nesting: &'a mut Nesting,
    pub marks: &'a Marks,
    pub bytes: &'a [u8],
    pub stack: &'a Stack,
    pub level: usize,
    pub rules: Rules,
}

impl Kernel for Fit<'_> {
    type Output = Option<Stack>;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Option<Stack> {
        let (lowest, highest) = apart!(simd, self.mark_shallow());
        if lowest < 0 || highest as usize > self.rules.max_depth {
            return None;
        }
        let stack = apart!(simd, self.match_kinds(highest as usize))?;
        if self.level == 0 {
            apart!(simd, self.find_landmarks::<S, true>(simd));
        } else {
            apart!(simd, self.find_landmarks::<S, false>(simd));
        }
        let is_separated = if lowest == 0 { self.is_top_level_good() } else { self.marks.unseparated == 0 };
        is_separated.then_some(stack)
    }
}

impl Fit<'_> {
    /// Gives the lowest and the highest depth.
    #[inline(always)]
    fn mark_shallow(&mut self) -> (i64, i64) {
        let (opens, count) = (&self.marks.opens, self.marks.bracket_count);
        let shallow = &mut self.nesting.shallow.0;
        if shallow.len() < count / 8 + 24 {
            shallow.resize(count / 8 + 24, 0);
        }
        let level = self.level.min(1 << 48) as i64;
        let mut depth = self.stack.depth() as i64;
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

    /// Checks that each bracket is in the kind of container that the outline saw it in.
    #[inline(always)]
    fn match_kinds(&self, highest: usize) -> Option<Stack> {
        let Marks { opens, in_object, bracket_count: count, ends_in_object, .. } = self.marks;
        let (mut stack, mut done) = (self.stack.clone(), 0);
        if highest <= WORD_DEPTH {
            let steps = if self.rules.validate { &VALIDATED_STEPS } else { &TRUSTED_STEPS };
            let (mut word, mut depth, mut faults) = (stack.word(), stack.depth(), 0);
            // A step looks at the bracket after its own, so the last bracket is in none.
            let eights = count.saturating_sub(1) / 8;
            for (&opens, kinds) in opens[..eights].iter().zip(in_object.windows(2)) {
                let (opens, kinds) = (usize::from(opens), usize::from(u16::from_le_bytes([kinds[0], kinds[1]])));
                for index in [opens & 15 | (kinds & 31) << 4, opens >> 4 | kinds & 31 << 4] {
                    let step = &steps[index];
                    faults |= (word as u8 & step.checked) ^ step.expected;
                    word = (word >> step.pops << step.pushes) | u64::from(step.pushed);
                }
                depth = depth + 2 * opens.count_ones() as usize - 8;
            }
            if faults != 0 {
                return None;
            }
            (stack, done) = (Stack::of_word(word, depth), 8 * eights);
        }
        let bit = |bits: &[u8], at: usize| bits[at / 8] >> (at % 8) & 1 == 1;
        for at in done..*count {
            let (opens, kind) = (bit(opens, at), bit(in_object, at));
            if kind != stack.is_in_object() && (self.rules.validate || !opens) {
                return None;
            }
            match (opens, self.rules.validate) {
                (false, _) => stack.pop(),
                (true, false) => stack.push(kind),
                (true, true) => stack.push(if at + 1 < *count { bit(in_object, at + 1) } else { (*ends_in_object)? }),
            }
        }
        ends_in_object.is_none_or(|kind| kind == stack.is_in_object()).then_some(stack)
    }

    /// Spreads the bits of `shallow` over the bytes. `EDGES` asks for the brackets that cross the level.
    #[inline(always)]
    fn find_landmarks<S: Simd, const EDGES: bool>(&mut self, simd: S) {
        let Nesting { shallow, landmarks, masks: Aligned(masks) } = self.nesting;
        let (shallow, strides) = (&shallow.0[..], self.bytes.len() / STRIDE + 1);
        landmarks.truncate(0);
        for (block, Aligned(places)) in self.marks.places[..strides.div_ceil(BLOCK_STRIDES)].iter().enumerate() {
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
            landmarks.extend_from_some((BLOCK * block) as u32, masks.as_flattened(), occupied, total);
        }
    }

    /// Between the top-level containers there must be only whitespace, and no other value may lack a separator.
    #[inline(always)]
    fn is_top_level_good(&self) -> bool {
        // Of the open containers, the landmarks close only those within the level.
        let (mut depth, mut values, mut blank_from) = (self.stack.depth().min(self.level.max(1)), 0, 0);
        for at in self.nesting.landmarks.as_slice().iter().map(|&at| at as usize) {
            let step = match self.bytes[at] {
                b'[' | b'{' => 1,
                b',' => 0,
                _ => -1,
            };
            if depth == 0 {
                if step != 1 || skip_whitespace(self.bytes, blank_from) != at {
                    return false;
                }
                values += 1;
            }
            (depth, blank_from) = (depth.wrapping_add_signed(step), at + 1);
        }
        (depth > 0 || skip_whitespace(self.bytes, blank_from) == self.bytes.len())
            && (!self.rules.validate || self.marks.unseparated == values)
    }
}

/// A bit for each number of brackets passed, from none on: whether the depth is then within the level in question.
#[derive(Default)]
struct Shallow(Vec<u8>);

/// At least 57 bits of a [`Shallow`].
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

/// What four brackets do to a stack that is one word.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Step {
    /// The bits of the stack that must be as in `expected`, which has a bit beyond them if no stack will do.
    checked: u8,
    expected: u8,
    pops: u8,
    pushes: u8,
    pushed: u8,
}

/// By which of four brackets open, in the low bits, and then by five bits of `Marks::in_object`.
static VALIDATED_STEPS: [Step; 512] = steps(true);
static TRUSTED_STEPS: [Step; 512] = steps(false);

const fn steps(validate: bool) -> [Step; 512] {
    const IMPOSSIBLE: u8 = 0x80;
    let mut table = [Step { checked: 0, expected: 0, pops: 0, pushes: 0, pushed: 0 }; 512];
    let mut at = 0;
    while at < 512 * 4 {
        let (index, bracket) = (at / 4, at % 4);
        let (step, opens, kinds) = (&mut table[index], index >> bracket & 1 == 1, (index >> 4 >> bracket) as u8);
        let kind = kinds & 1;
        if validate || !opens {
            let known = if step.pushes > 0 {
                Some(step.pushed & 1)
            } else if step.checked >> step.pops & 1 == 1 {
                Some(step.expected >> step.pops & 1)
            } else {
                None
            };
            match known {
                Some(known) if known != kind => step.expected |= IMPOSSIBLE,
                Some(_) => {}
                None => {
                    (step.checked, step.expected) = (step.checked | 1 << step.pops, step.expected | kind << step.pops)
                }
            }
        }
        if opens {
            step.pushed = step.pushed << 1 | if validate { kinds >> 1 & 1 } else { kind };
            step.pushes += 1;
        } else if step.pushes > 0 {
            (step.pushed, step.pushes) = (step.pushed >> 1, step.pushes - 1);
        } else {
            step.pops += 1;
        }
        at += 1;
    }
    table
}
