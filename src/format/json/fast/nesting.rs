//! Checks the brackets of a span against the containers that are open before it.
//!
//! Each bracket is two bits here, and the stack is one word, so a table can take four brackets in one step.

use super::masks::Masks;
use super::structurals::Structurals;
use crate::format::json::exact::stack::{Stack, WORD_DEPTH};
use crate::format::json::exact::tokens::{RECORD_SEPARATOR, skip_whitespace};
use crate::format::json::scanner::Rules;
use crate::simd::{Kernel, Simd, apart};

pub(super) struct CheckNesting<'a> {
    pub structurals: &'a mut Structurals,
    pub masks: &'a Masks,
    pub bytes: &'a [u8],
    pub stack: &'a Stack,
    pub level: usize,
    pub rules: Rules,
}

impl Kernel for CheckNesting<'_> {
    type Output = Option<Stack>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Option<Stack> {
        self.structurals.find(simd, self.masks, self.stack.depth() as i64, self.level);
        let (lowest, highest) = self.structurals.depths;
        if lowest < 0 || highest as usize > self.rules.max_depth {
            return None;
        }
        let stack = apart!(simd, self.match_kinds(highest as usize))?;
        let is_separated = if lowest == 0 {
            self.is_top_level_good()
        } else {
            self.masks.unseparated == 0 && self.masks.record_separators == 0
        };
        is_separated.then_some(stack)
    }
}

impl CheckNesting<'_> {
    /// Checks that each bracket is in the kind of container that the first stage deduced from the tokens before it.
    #[inline(always)]
    fn match_kinds(&self, highest: usize) -> Option<Stack> {
        let Masks { opens, in_object, bracket_count: count, ends_in_object, .. } = self.masks;
        let (mut stack, mut done) = (self.stack.clone(), 0);
        if highest <= WORD_DEPTH {
            let steps = if self.rules.validate { &VALIDATED_STEPS } else { &TRUSTED_STEPS };
            let (mut word, mut depth, mut faults) = (stack.word(), stack.depth(), 0);
            // The kind of an opening bracket is stored with the next bracket, so the last one is left to the loop below.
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

    /// Between the top-level containers there must be only whitespace, and no other value may lack a separator.
    #[inline(always)]
    fn is_top_level_good(&self) -> bool {
        // Only the containers down to the level have their brackets listed, so only those are counted.
        let (mut depth, mut values, mut blank_from) = (self.stack.depth().min(self.level.max(1)), 0, 0);
        let mut record_separators = 0;
        let mut skip_blanks = |mut at| loop {
            at = skip_whitespace(self.bytes, at);
            if !self.rules.is_sequence || self.bytes.get(at) != Some(&RECORD_SEPARATOR) {
                return at;
            }
            (at, record_separators) = (at + 1, record_separators + 1);
        };
        for at in self.structurals.offsets.as_slice().iter().map(|&at| at as usize) {
            let step = match self.bytes[at] {
                b'[' | b'{' => 1,
                b',' => 0,
                _ => -1,
            };
            if depth == 0 {
                if step != 1 || skip_blanks(blank_from) != at {
                    return false;
                }
                values += 1;
            }
            (depth, blank_from) = (depth.wrapping_add_signed(step), at + 1);
        }
        (depth > 0 || skip_blanks(blank_from) == self.bytes.len())
            && (!self.rules.validate
                || (self.masks.unseparated, self.masks.record_separators) == (values, record_separators))
    }
}

/// What four brackets do to a stack that is one word.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Step {
    /// The bits of the stack that must equal `expected`. If the four brackets contradict each other, `expected` has
    /// a bit outside `checked`, so that no stack passes.
    checked: u8,
    expected: u8,
    /// The stack loses `pops` containers, and then gains `pushes`, whose kinds are the bits of `pushed`.
    pops: u8,
    pushes: u8,
    pushed: u8,
}

/// The index is four bits of `Masks::opens`, and above them five bits of `Masks::in_object`.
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
