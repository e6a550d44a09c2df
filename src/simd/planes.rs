//! Bytes as eight bit planes, on which a test of 256 bytes is a few logic operations.

use super::{Bits, Simd};

/// Bit `i` of plane `k` is bit `k` of byte `i`.
///
/// ```text
/// bytes     a1"     0x61, 0x31, 0x22
/// plane 0   11.
/// plane 1   ..1
/// plane 4   .1.
/// plane 5   111
/// plane 6   1..
/// ```
///
/// The tests take constants, and the compiler shares the terms that they have in common.
#[derive(Clone, Copy)]
pub(crate) struct Planes<B>(pub [B; 8]);

impl<B: Bits> Planes<B> {
    /// Byte `i` of row `k` must be byte `8 * i + k` of the input. Each square of 8 bytes by 8 bits is transposed.
    #[inline(always)]
    pub(super) fn of_rows<S: Simd<Bits = B>>(simd: S, mut rows: [B; 8]) -> Self {
        for (distance, firsts) in [(1, [0, 2, 4, 6]), (2, [0, 1, 4, 5]), (4, [0, 1, 2, 3])] {
            for first in firsts {
                let second = first + distance as usize;
                [rows[first], rows[second]] = exchange(simd, [rows[first], rows[second]], distance);
            }
        }
        Self(rows)
    }

    /// The bytes whose bit `k` is as in `byte`.
    #[inline(always)]
    fn agree(&self, k: usize, byte: u8) -> B {
        if byte >> k & 1 == 1 { self.0[k] } else { !self.0[k] }
    }

    /// The bytes whose low four bits are as in `byte`.
    #[inline(always)]
    pub fn low(&self, byte: u8) -> B {
        (self.agree(0, byte) & self.agree(1, byte)) & (self.agree(2, byte) & self.agree(3, byte))
    }

    /// The bytes whose high four bits are as in `byte`.
    #[inline(always)]
    pub fn high(&self, byte: u8) -> B {
        (self.agree(4, byte) & self.agree(5, byte)) & (self.agree(6, byte) & self.agree(7, byte))
    }

    #[inline(always)]
    pub fn is(&self, byte: u8) -> B {
        self.high(byte) & self.low(byte)
    }

    /// The bytes below the space.
    #[inline(always)]
    pub fn control(&self) -> B {
        !(self.0[7] | self.0[6] | self.0[5])
    }

    /// Space, tab, LF and CR.
    #[inline(always)]
    pub fn whitespace(&self) -> B {
        self.is(b' ') | (self.high(0) & (self.low(b'\t') | self.low(b'\n') | self.low(b'\r')))
    }

    #[inline(always)]
    pub fn digit(&self) -> B {
        self.high(b'0') & !(self.0[3] & (self.0[2] | self.0[1]))
    }

    #[inline(always)]
    pub fn hex_digit(&self) -> B {
        let [b0, b1, b2, b3, b4, _, b6, b7] = self.0;
        self.digit() | (b6 & !(b7 | b4 | b3) & ((b0 ^ b1) | (b1 ^ b2)))
    }

    /// Marks where the bytes stop being UTF-8. `previous` is for the stride before; a stride of ASCII that follows
    /// three bytes of ASCII may be left out.
    ///
    /// Each lead byte says where continuation bytes are expected, and they must be exactly there.
    ///
    /// ```text
    /// bytes           C3 A9 E2 82 41 80
    /// expected        .  1  .  1  1  .
    /// continuations   .  1  .  1  .  1
    /// result          .  .  .  .  1  1
    /// ```
    #[inline(always)]
    pub fn bad_utf8(&self, previous: &mut Utf8Carry<B>) -> B {
        let [b0, b1, b2, b3, b4, b5, b6, b7] = self.0;
        let lead = b7 & b6;
        let lead_of_3 = lead & b5;
        let lead_of_4 = lead_of_3 & b4;
        // After E0 and F0 a low second byte is overlong. After ED a high one is a surrogate, and after F4 too big.
        let low_is_bad = lead_of_3 & self.low(0);
        let high_is_bad = (lead_of_3 & !b4 & self.low(0xD)) | (lead_of_4 & b2);
        let was = std::mem::replace(previous, Utf8Carry { lead, lead_of_3, lead_of_4, low_is_bad, high_is_bad });
        let expected =
            lead.shifted(was.lead, 1) | lead_of_3.shifted(was.lead_of_3, 2) | lead_of_4.shifted(was.lead_of_4, 3);
        let is_high = b5 | (lead_of_4.shifted(was.lead_of_4, 1) & b4);
        let no_such_lead = (lead & !(b5 | b4 | b3 | b2 | b1)) | (lead_of_4 & (b3 | (b2 & (b1 | b0))));
        (expected ^ (b7 & !b6))
            | no_such_lead
            | (low_is_bad.shifted(was.low_is_bad, 1) & !is_high)
            | (high_is_bad.shifted(was.high_is_bad, 1) & is_high)
    }
}

/// The lead bytes of the stride before.
#[derive(Clone, Copy)]
pub(crate) struct Utf8Carry<B> {
    lead: B,
    lead_of_3: B,
    lead_of_4: B,
    low_is_bad: B,
    high_is_bad: B,
}

impl<B: Bits> Utf8Carry<B> {
    #[inline(always)]
    pub fn new(none: B) -> Self {
        Self { lead: none, lead_of_3: none, lead_of_4: none, low_is_bad: none, high_is_bad: none }
    }
}

/// In groups of `distance` bits, which is 1, 2 or 4, swaps the odd groups of one row with the even ones of the other.
/// Three rounds of this transpose a square of 8 by 8 bits.
///
/// ```text
/// first    aabbccdd   becomes   aaeeccgg    with a distance of 2
/// second   eeffgghh   becomes   bbffddhh
/// ```
#[inline(always)]
pub(super) fn exchange<S: Simd>(simd: S, [first, second]: [S::Bits; 2], distance: u32) -> [S::Bits; 2] {
    let even_groups = simd.splat(u64::MAX / ((1 << distance) + 1));
    let differing = (first.shift_words_down(distance) ^ second) & even_groups;
    [first ^ differing.shift_words_up(distance), second ^ differing]
}
