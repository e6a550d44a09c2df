//! Checks numbers on bit planes, and literals one by one.

use super::BlockMask;
use crate::format::json::exact::tokens;
use crate::format::json::exact::tokens::{Scalar, ends_scalar};
use crate::simd::{Bits, Carry, Planes, ones};

/// Checks all of a number but its exponent.
#[derive(Clone, Copy)]
pub(super) struct Numbers<B> {
    /// The digits, dots, minus signs and leading zeros of the stride before.
    previous: [B; 4],
    fraction: Carry,
}

/// What [`Numbers`] finds in a stride.
pub(super) struct Found<B> {
    pub faults: B,
    pub literal_starts: B,
    /// The letters after digits, and the bytes that only an exponent's sign may be.
    pub exponent_marks: B,
}

impl<B: Bits> Numbers<B> {
    #[inline(always)]
    pub fn new(none: B) -> Self {
        Self { previous: [none; 4], fraction: 0 }
    }

    #[inline(always)]
    pub fn check(&mut self, bytes: &Planes<B>, scalar: B, start: B, may_be_infinity: B) -> Found<B> {
        // A letter is in a literal, or is the `e` after a digit, or follows something that wants a digit.
        let (letter, digit) = (scalar & bytes.0[6], scalar & bytes.digit());
        let (dot, minus) = (scalar & bytes.is(b'.'), start & bytes.is(b'-'));
        let [previous_digit, previous_dot, previous_minus, previous_zero] = &mut self.previous;
        let (after_digit, after_dot) = (digit.advance(previous_digit), dot.advance(previous_dot));
        let after_minus = minus.advance(previous_minus);
        let first = start | after_minus;
        let after_leading_zero = (first & digit & bytes.low(0)).advance(previous_zero);
        let after_fraction = dot.add_to(digit | dot, &mut self.fraction);
        Found {
            faults: (dot & (!after_digit | after_fraction))
                | ((after_dot | (after_minus & !(letter & may_be_infinity))) & !digit)
                | (after_leading_zero & digit),
            literal_starts: first & letter,
            exponent_marks: (letter & after_digit) | (scalar & !(letter | digit | dot | minus)),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Exponents<B> {
    /// The `e`s and their signs in the stride before.
    previous: [B; 2],
    digits: Carry,
}

impl<B: Bits> Exponents<B> {
    #[inline(always)]
    pub fn new(none: B) -> Self {
        Self { previous: [none; 2], digits: 0 }
    }

    /// Whether strides without marks may be left out.
    #[inline(always)]
    pub fn is_at_rest(&self) -> bool {
        self.digits == 0 && !(self.previous[0] | self.previous[1]).any()
    }

    /// Gives the faults.
    #[inline(always)]
    pub fn check(&mut self, bytes: &Planes<B>, scalar: B, marks: B) -> B {
        let [previous_e, previous_sign] = &mut self.previous;
        let e = marks & (bytes.is(b'e') | bytes.is(b'E'));
        let after_e = e.advance(previous_e);
        let sign = after_e & (bytes.is(b'+') | bytes.is(b'-'));
        let (digit, first_digit) = (bytes.digit(), (after_e & !sign) | sign.advance(previous_sign));
        (marks & !(e | sign)) | (first_digit & !digit) | (first_digit.skip(digit, &mut self.digits) & scalar)
    }
}

/// Checks the literals of the block at `start`, whose `marks` are in the given `words`. Each round takes one from every
/// word that has any left, so that no branch depends on how they are spread.
#[inline(always)]
pub(super) fn are_literals(bytes: &[u8], start: usize, mut words: u64, marks: &mut BlockMask, allow_nan: bool) -> bool {
    let marks = marks.as_flattened_mut();
    // With NaN allowed, a minus sign may have come before.
    let block = if allow_nan { &[] } else { &bytes[start..] };
    while words != 0 {
        for word in ones(std::mem::take(&mut words)) {
            let at = 64 * word + marks[word].trailing_zeros() as usize;
            marks[word] &= marks[word].wrapping_sub(1);
            words |= u64::from(marks[word] != 0) << word;
            let is_common = block.get(at..at + 8).and_then(<[u8]>::first_chunk).is_some_and(is_common_literal);
            if !is_common && !is_literal(bytes, start + at, allow_nan) {
                return false;
            }
        }
    }
    true
}

#[inline(always)]
fn is_common_literal(next: &[u8; 8]) -> bool {
    /// By bits 3 and 4 of the first letter: the text, the bits that it covers, and their number.
    static WORDS: [[u64; 4]; 4] = {
        const fn word(text: &[u8; 8], len: u64) -> [u64; 4] {
            [u64::from_le_bytes(*text), (1 << (8 * len)) - 1, 8 * len, 0]
        }
        [word(b"false\0\0\0", 5), word(b"null\0\0\0\0", 4), word(b"true\0\0\0\0", 4), word(b"?\0\0\0\0\0\0\0", 0)]
    };
    let next = u64::from_le_bytes(*next);
    let [text, covered, bits, _] = WORDS[(next >> 3 & 3) as usize];
    next & covered == text && ends_scalar(next.wrapping_shr(bits as u32) as u8)
}

#[cold]
#[inline(never)]
fn is_literal(bytes: &[u8], at: usize, allow_nan: bool) -> bool {
    let is_signed = bytes.get(at.wrapping_sub(1)) == Some(&b'-');
    let token = bytes.get(at..).unwrap_or_default().split(|&byte| ends_scalar(byte)).next().unwrap_or_default();
    if is_signed { allow_nan && token == b"Infinity" } else { tokens::judge_scalar(token, allow_nan) == Scalar::Valid }
}
