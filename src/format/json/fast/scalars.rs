//! Checks numbers on bit planes, and literals one by one.

use super::BlockMask;
use crate::format::json::exact::tokens;
use crate::format::json::exact::tokens::{Scalar, ends_scalar};
use crate::simd::{Bits, Carry, Planes, ones};

/// Checks all of a number but its exponent.
#[derive(Clone, Copy)]
pub(super) struct Numbers<B> {
    // These four are masks of the stride before.
    previous_digit: B,
    previous_dot: B,
    previous_minus: B,
    previous_leading_zero: B,
    in_fraction: Carry,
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
        Self {
            previous_digit: none,
            previous_dot: none,
            previous_minus: none,
            previous_leading_zero: none,
            in_fraction: 0,
        }
    }

    #[inline(always)]
    pub fn check(&mut self, bytes: &Planes<B>, scalar: B, start: B, may_be_infinity: B) -> Found<B> {
        // A dot must follow a digit, and not a fraction. A digit must follow each dot and minus, and not a leading zero.
        //
        //   bytes                -1.5,01,2.,1.2.3
        //   after_digit          ..1.1.11.1..1.1.
        //   after_dot            ...1......1..1.1
        //   after_leading_zero   ......1.........
        //   faults               ......1...1...1.    the last is a dot after a fraction
        //
        // A letter that starts a token is checked as a literal, and one after a digit as an exponent.
        let (letter, digit) = (scalar & bytes.0[6], scalar & bytes.digit());
        let (dot, minus) = (scalar & bytes.is(b'.'), start & bytes.is(b'-'));
        let Self { previous_digit, previous_dot, previous_minus, previous_leading_zero, in_fraction } = self;
        let (after_digit, after_dot) = (digit.advance(previous_digit), dot.advance(previous_dot));
        let after_minus = minus.advance(previous_minus);
        let first = start | after_minus;
        let after_leading_zero = (first & digit & bytes.low(0)).advance(previous_leading_zero);
        let after_fraction = dot.add_to(digit | dot, in_fraction);
        Found {
            faults: (dot & (!after_digit | after_fraction))
                | ((after_dot | (after_minus & !(letter & may_be_infinity))) & !digit)
                | (after_leading_zero & digit),
            literal_starts: first & letter,
            exponent_marks: (letter & after_digit) | (scalar & !(letter | digit | dot | minus)),
        }
    }
}

/// Checks exponents, in a pass of its own because most blocks have none.
#[derive(Clone, Copy)]
pub(super) struct Exponents<B> {
    // These two are masks of the stride before.
    previous_e: B,
    previous_sign: B,
    in_digits: Carry,
}

impl<B: Bits> Exponents<B> {
    #[inline(always)]
    pub fn new(none: B) -> Self {
        Self { previous_e: none, previous_sign: none, in_digits: 0 }
    }

    /// Whether no exponent reaches into the next stride, which can then be skipped if it has no marks.
    #[inline(always)]
    pub fn is_idle(&self) -> bool {
        self.in_digits == 0 && !(self.previous_e | self.previous_sign).any()
    }

    /// Returns the faults. An exponent is an `e`, perhaps a sign, and then digits to the end of the token.
    ///
    /// ```text
    /// bytes         1e+5,2e,3e4x,
    /// marks         .11...1..1.1.
    /// first_digit   ...1...1..1..
    /// faults        .......1...1.
    /// ```
    #[inline(always)]
    pub fn check(&mut self, bytes: &Planes<B>, scalar: B, marks: B) -> B {
        let Self { previous_e, previous_sign, in_digits } = self;
        let e = marks & (bytes.is(b'e') | bytes.is(b'E'));
        let after_e = e.advance(previous_e);
        let sign = after_e & (bytes.is(b'+') | bytes.is(b'-'));
        let (digit, first_digit) = (bytes.digit(), (after_e & !sign) | sign.advance(previous_sign));
        (marks & !(e | sign)) | (first_digit & !digit) | (first_digit.skip(digit, in_digits) & scalar)
    }
}

/// Checks the literals of the block at `start`, whose `marks` are in the given `words`. Each round takes one from every
/// word that has any left, so that no branch depends on how they are spread.
#[inline(always)]
pub(super) fn are_literals(bytes: &[u8], start: usize, mut words: u64, marks: &mut BlockMask, allow_nan: bool) -> bool {
    let marks = marks.as_flattened_mut();
    // With NaN allowed, a minus sign may stand before the letter, and only `is_literal` looks for that.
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
    /// Bits 3 and 4 of the first letter tell `false`, `null` and `true` apart. An entry has the text, the mask of its
    /// bytes, and its length in bits.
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
    if is_signed {
        allow_nan && token == b"Infinity"
    } else {
        tokens::classify_scalar(token, allow_nan) == Scalar::Valid
    }
}
