//! The path for any processor: 64-bit words, which the compiler may vectorise.

use std::array;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::{Bits, Carry, FULL_WORDS, Kernel, Planes, STRIDE, Simd, parity_before_words, prefix_xor_words};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Simd for Portable {
    type Bits = Words;

    #[inline(never)]
    fn run<K: Kernel>(self, kernel: K) -> K::Output {
        kernel.run(self)
    }

    #[inline(always)]
    fn bits(self, words: [u64; 4]) -> Words {
        Words(words)
    }

    #[inline]
    fn planes(self, bytes: &[u8; STRIDE]) -> Planes<Words> {
        let word = |row: usize, word: usize| u64::from_le_bytes(array::from_fn(|at| bytes[64 * word + 8 * at + row]));
        Planes::of_rows(self, array::from_fn(|row| Words(array::from_fn(|at| word(row, at)))))
    }

    #[inline]
    fn equal(self, bytes: &[u8; 64], byte: u8) -> u64 {
        const LOW_SEVEN: u64 = u64::from_ne_bytes([0x7F; 8]);
        /// Multiplying by this gathers the top bit of each byte in the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        bytes.as_chunks::<8>().0.iter().rev().fold(0, |mask, &eight| {
            let difference = u64::from_le_bytes(eight) ^ u64::from_ne_bytes([byte; 8]);
            let is_zero = !(((difference & LOW_SEVEN) + LOW_SEVEN) | difference | LOW_SEVEN);
            mask << 8 | is_zero.wrapping_mul(GATHER) >> 56
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Words([u64; 4]);

macro_rules! operator {
    ($name:ident, $method:ident) => {
        impl $name for Words {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
                Self([a.$method(e), b.$method(f), c.$method(g), d.$method(h)])
            }
        }
    };
}
operator!(BitAnd, bitand);
operator!(BitOr, bitor);
operator!(BitXor, bitxor);

impl Not for Words {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        self ^ Self([u64::MAX; 4])
    }
}

impl Bits for Words {
    #[inline]
    fn words(self) -> [u64; 4] {
        self.0
    }

    #[inline]
    fn any(self) -> bool {
        self.0 != [0; 4]
    }

    #[inline]
    fn shift_words_up(self, by: u32) -> Self {
        let [a, b, c, d] = self.0;
        Self([a << by, b << by, c << by, d << by])
    }

    #[inline]
    fn shift_words_down(self, by: u32) -> Self {
        let [a, b, c, d] = self.0;
        Self([a >> by, b >> by, c >> by, d >> by])
    }

    #[inline]
    fn words_before(self, previous: Self) -> Self {
        Self([previous.0[3], self.0[0], self.0[1], self.0[2]])
    }

    #[inline]
    fn add_to(self, runs: Self, carry: &mut Carry) -> Self {
        Self(array::from_fn(|at| {
            let sum = u128::from(self.0[at]) + u128::from(runs.0[at]) + u128::from(*carry);
            *carry = (sum >> 64) as Carry;
            sum as u64
        }))
    }

    #[inline]
    fn prefix_xor(self, carry: &mut Carry) -> Self {
        let within = prefix_xor_words(self);
        let odd = within.0.iter().rev().fold(0, |odd, word| odd << 1 | (word >> 63) as u32);
        within ^ Self(FULL_WORDS.0[parity_before_words(odd, carry)])
    }
}
