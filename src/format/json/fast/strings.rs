//! Finds escapes and strings.

use super::{Block, BlockMask};
use crate::simd::{Bits, Carry, Simd};

/// Masks the bytes that a backslash escapes. `previous` carries the escaping backslashes from stride to stride.
#[inline(always)]
pub(super) fn escaped<S: Simd>(simd: S, backslash: S::Bits, previous: &mut S::Bits) -> S::Bits {
    let before = std::mem::replace(previous, backslash);
    let escaped = backslash.shifted(before, 1);
    if !(escaped & backslash).any() {
        return escaped;
    }
    // In a run of backslashes, those at an even distance from its start escape the next byte. Adding a mark to a
    // run clears it, so the sum keeps only the runs that start at an odd position.
    //
    //   bytes      a\\\"b\\"
    //   even       1.1.1.1.1
    //   starts     .1....1..
    //   sum        .111....1    of `starts & even` and the runs
    //   escaping   .1.1..1..    `runs & (sum ^ even)`
    //   result     ..1.1..1.
    let (none, even) = (simd.splat(0), simd.splat(0x5555_5555_5555_5555));
    let runs = backslash & !none.shifted(before, 1);
    let starts = runs & !runs.shifted(none, 1);
    *previous = runs & ((starts & even).add_to(runs, &mut 0) ^ even);
    previous.shifted(before, 1)
}

/// Given the quotes of a block that are not escaped, marks each string from its opening quote up to its closing one.
/// Returns the next `carry`.
///
/// ```text
/// bytes     {"a":"x,y",1}
/// quotes    .1.1.1...1...
/// insides   .11..1111....
/// ```
#[inline(always)]
pub(super) fn find_insides<S: Simd>(
    simd: S,
    block: Block,
    quotes: &BlockMask,
    insides: &mut BlockMask,
    mut carry: Carry,
) -> Carry {
    for stride in block.strides() {
        insides[stride] = simd.bits(quotes[stride]).prefix_xor(&mut carry).words();
    }
    carry
}
