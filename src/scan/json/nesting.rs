//! Fits the brackets of an outline to the open containers, and finds the landmarks that the selector must see.
//!
//! The brackets are two strings of bits here, so tables take them several at a time.

use super::Rules;
use super::outline::{Marks, Outline};
use super::stack::{Stack, WORD_DEPTH};
use super::tokens::skip_whitespace;
use crate::simd::{Isa, Kernel, Offsets, Simd};

#[derive(Default)]
pub(super) struct Nesting {
    /// A bit for each bracket: whether the depth after it is within the level in question.
    shallow: Vec<u8>,
    landmarks: Offsets,
}

impl Nesting {
    /// Gives the stack after the stretch, or declines it: for a fault, or for a top-level value that is no container.
    pub fn fit(
        &mut self,
        isa: Isa,
        outline: &Outline,
        bytes: &[u8],
        stack: &Stack,
        level: usize,
        rules: Rules,
    ) -> Option<Stack> {
        isa.run(Fit { nesting: self, marks: outline.marks()?, bytes, stack, level, rules })
    }

    /// For level 0, the brackets of the top-level values. Otherwise the brackets and commas of the containers that
    /// are no deeper than the level.
    pub fn landmarks(&self) -> &[u32] {
        self.landmarks.as_slice()
    }
}

struct Fit<'a> {
    nesting: &'a mut Nesting,
    marks: &'a Marks,
    bytes: &'a [u8],
    stack: &'a Stack,
    level: usize,
    rules: Rules,
}

impl Kernel for Fit<'_> {
    type Output = Option<Stack>;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Option<Stack> {
        let (lowest, highest) = self.mark_shallow(self.level);
        if lowest < 0 || highest as usize > self.rules.max_depth {
            return None;
        }
        let stack = self.match_kinds(highest as usize)?;
        if lowest == 0 {
            if self.level > 0 {
                self.mark_shallow(0);
            }
            self.find_landmarks::<S, true>(simd, 0);
            self.check_top_level()?;
            if self.level == 0 {
                return Some(stack);
            }
            self.mark_shallow(self.level);
        } else if self.marks.unseparated > 0 {
            return None;
        }
        self.find_landmarks::<S, false>(simd, self.level);
        Some(stack)
    }
}

impl Fit<'_> {
    /// Gives the lowest and the highest depth.
    #[inline(always)]
    fn mark_shallow(&mut self, level: usize) -> (i64, i64) {
        let (opens, count) = (&self.marks.opens, self.marks.bracket_count);
        let shallow = &mut self.nesting.shallow;
        shallow.resize(shallow.len().max(count / 8 + 17), 0);
        let level = level.min(1 << 48) as i64;
        let mut depth = self.stack.depth() as i64;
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
    fn find_landmarks<S: Simd, const EDGES: bool>(&mut self, simd: S, level: usize) {
        let Nesting { shallow, landmarks } = self.nesting;
        let words = self.bytes.len() / 64 + 1;
        let brackets = &self.marks.brackets.as_flattened().as_flattened()[..words];
        let commas = &self.marks.commas.as_flattened().as_flattened()[..words];
        let (mut is_shallow, mut passed) = (self.stack.depth() <= level, 0);
        let mut masks = [0; 64];
        landmarks.truncate(0);
        for (block, (brackets, commas)) in brackets.chunks(64).zip(commas.chunks(64)).enumerate() {
            for ((&brackets, &commas), mask) in brackets.iter().zip(commas).zip(&mut masks) {
                let after = simd.deposit(bits_at(shallow, passed, brackets), brackets);
                passed += brackets.count_ones() as usize;
                // The carry runs from each bracket that ends shallow to the next that does not.
                let (sum, first) = (!brackets | after).overflowing_add(after);
                let (sum, second) = sum.overflowing_add(u64::from(is_shallow));
                is_shallow = first | second;
                let before = sum ^ !brackets;
                *mask = if EDGES { brackets & (before ^ after) } else { before & (commas | after) };
            }
            landmarks.extend(4096 * block as u32, &masks[..brackets.len()]);
        }
    }

    /// Between the top-level containers there must be only whitespace, and no other value may lack a separator.
    #[inline(always)]
    fn check_top_level(&self) -> Option<()> {
        let (mut edges, mut from) = (self.nesting.landmarks(), 0);
        if self.stack.depth() > 0 {
            from = *edges.split_off_first()? as usize + 1;
        }
        let values = edges.len().div_ceil(2);
        for pair in edges.chunks(2) {
            if skip_whitespace(self.bytes, from) != pair[0] as usize {
                return None;
            }
            from = pair.get(1).map_or(self.bytes.len(), |&close| close as usize + 1);
        }
        let is_separated = !self.rules.validate || self.marks.unseparated == values;
        (is_separated && skip_whitespace(self.bytes, from) == self.bytes.len()).then_some(())
    }
}

/// From bit `at` on, at least as many bits as `wanted` has ones.
#[inline(always)]
fn bits_at(bits: &[u8], at: usize, wanted: u64) -> u64 {
    let bytes: &[u8; 9] = bits[at / 8..][..9].try_into().unwrap_or(&[0; 9]);
    let [word @ .., ninth] = *bytes;
    let low = u64::from_le_bytes(word) >> (at % 8);
    if wanted.count_ones() <= 57 { low } else { low | u64::from(ninth) << 1 << (63 - at % 8) }
}

/// For eight brackets, with a one for each that opens: how far the depth falls, how far it rises, and where it ends.
static SLOPES: [[i8; 4]; 256] = {
    let mut table = [[0; 4]; 256];
    let mut at = 0;
    while at < 256 * 8 {
        let [fall, rise, depth, _] = &mut table[at / 8];
        *depth += 2 * (at / 8 >> (at % 8) & 1) as i8 - 1;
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
