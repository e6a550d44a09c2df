//! Masks the brackets and commas outside strings, and checks nothing else.

use super::masks::{BlockMasks, BracketBits, Masks};
use super::strings::escaped;
use super::{Block, BlockMask, Text};
use crate::simd::{Bits, ByteSet, Carry, Kernel, Simd, apart};

/// Seven bytes matter. Each is in a different combination of these sets, so three masks tell them all apart.
///
/// ```text
/// byte   [ ] { } , \ "
/// a      1 . . 1 . 1 1
/// b      . 1 1 . . 1 1
/// c      . . 1 1 1 . 1
/// ```
const SETS: [ByteSet; 3] = [ByteSet::of(br#"[}\""#), ByteSet::of(br#"{]\""#), ByteSet::of(br#"{},""#)];

/// The masks of one block that one pass leaves for the next.
#[derive(Default)]
pub(super) struct Scratch {
    codes: [BlockMask; 3],
    bracket_bits: BracketBits,
}

pub(super) struct Trusted<'a> {
    pub text: &'a Text<'a>,
    pub masks: &'a mut Masks,
    pub scratch: &'a mut Scratch,
}

impl Kernel for Trusted<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let Self { text, masks, scratch } = self;
        let mut strings = Strings { faults: simd.splat(0), escaping: simd.splat(0), in_string: 0 };
        for number in 0..text.blocks() {
            let (block, places) = (text.block(number), &mut masks.blocks[number].0);
            apart!(simd, encode(simd, block, &mut scratch.codes));
            apart!(simd, strings.mark_outside(simd, block, scratch, places));
            apart!(simd, masks.pack(simd, number, block, &scratch.bracket_bits));
        }
        !strings.faults.any() && strings.in_string == 0
    }
}

#[inline(always)]
fn encode<S: Simd>(simd: S, block: Block, codes: &mut [BlockMask; 3]) {
    for stride in block.strides() {
        block.read_ahead(simd, stride, 0..2);
        for (word, &bytes) in block.stride(stride).as_chunks().0.iter().enumerate() {
            for (code, set) in codes.iter_mut().zip(&SETS) {
                code[stride][word] = simd.one_of(&bytes, set);
            }
        }
    }
}

struct Strings<B> {
    faults: B,
    escaping: B,
    in_string: Carry,
}

impl<B: Bits> Strings<B> {
    #[inline(always)]
    fn mark_outside<S: Simd<Bits = B>>(
        &mut self,
        simd: S,
        block: Block,
        scratch: &mut Scratch,
        places: &mut BlockMasks,
    ) {
        let Self { mut faults, mut escaping, mut in_string } = *self;
        let Scratch { codes: [first, second, third], bracket_bits } = scratch;
        for stride in block.strides() {
            block.read_ahead(simd, stride, 2..3);
            let (a, b, c) = (simd.bits(first[stride]), simd.bits(second[stride]), simd.bits(third[stride]));
            let (quote, backslash, bracket, comma) = (a & b & c, a & b & !c, a ^ b, c & !(a | b));
            (bracket_bits.opens[stride], bracket_bits.objects[stride]) = ((a ^ c).words(), c.words());
            let outside = !(quote & !escaped(simd, backslash, &mut escaping)).prefix_xor(&mut in_string);
            // To the exact scanner a backslash outside strings escapes nothing, so such a span is left to it.
            faults = faults | (backslash & outside);
            (places.brackets[stride], places.commas[stride]) = ((bracket & outside).words(), (comma & outside).words());
        }
        *self = Self { faults, escaping, in_string };
    }
}
