//! The path for little-endian AArch64.
//!
//! Only [`Neon::detect`] makes a `Neon`, and only a `Neon` makes a `Pair`: holding either proves the feature.

use std::arch::aarch64::*;
use std::mem::transmute;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::{
    Bits, ByteSet, Carry, FULL_WORDS, Kernel, Planes, STRIDE, Simd, carries_into_words, parity_before_words,
    prefix_xor_words,
};

/// For intrinsics that touch no memory, in a method of `Neon` or `Pair`.
macro_rules! in_registers {
    ($intrinsics:expr) => {
        // SAFETY: `self` proves that the processor has the instructions, which is all that these need.
        unsafe { $intrinsics }
    };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(()))
    }

    /// Lane `i` of result `k` is byte `4 * i + k`.
    #[inline(always)]
    fn deal_four(self, bytes: &[u8; 64]) -> [uint8x16_t; 4] {
        // SAFETY: the load reads 64 bytes and needs no alignment, and `self` proves the feature.
        let uint8x16x4_t(a, b, c, d) = unsafe { vld4q_u8(bytes.as_ptr()) };
        [a, b, c, d]
    }

    /// Gathers four neighbours' results in each lane's two nibbles, then keeps one nibble of each lane.
    #[inline(always)]
    fn mask(self, [a, b, c, d]: [uint8x16_t; 4]) -> u64 {
        in_registers!({
            let nibble = vsriq_n_u8::<2>(vsriq_n_u8::<1>(d, c), vsriq_n_u8::<1>(b, a));
            let twice = vreinterpretq_u16_u8(vsriq_n_u8::<4>(nibble, nibble));
            vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(twice)))
        })
    }
}

impl Simd for Neon {
    type Bits = Pair;

    #[inline(never)]
    fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "neon")]
        fn enabled<K: Kernel>(neon: Neon, kernel: K) -> K::Output {
            kernel.run(neon)
        }
        // SAFETY: `detect` found the feature.
        unsafe { enabled(self, kernel) }
    }

    #[inline(always)]
    fn bits(self, words: [u64; 4]) -> Pair {
        Pair::of(words)
    }

    #[inline(always)]
    fn planes(self, bytes: &[u8; STRIDE]) -> Planes<Pair> {
        let blocks = bytes.as_chunks::<64>().0;
        let mut rows = [self.splat(0); 8];
        for half in 0..2 {
            let (first, second) = (self.deal_four(&blocks[2 * half]), self.deal_four(&blocks[2 * half + 1]));
            for row in 0..4 {
                rows[row].0[half] = in_registers!(vreinterpretq_u64_u8(vuzp1q_u8(first[row], second[row])));
                rows[row + 4].0[half] = in_registers!(vreinterpretq_u64_u8(vuzp2q_u8(first[row], second[row])));
            }
        }
        Planes::of_rows(self, rows)
    }

    #[inline(always)]
    fn equal(self, bytes: &[u8; 64], byte: u8) -> u64 {
        let [a, b, c, d] = self.deal_four(bytes);
        self.mask(in_registers!({
            let byte = vdupq_n_u8(byte);
            [vceqq_u8(a, byte), vceqq_u8(b, byte), vceqq_u8(c, byte), vceqq_u8(d, byte)]
        }))
    }

    #[inline(always)]
    fn pick(self, bytes: [u8; 8], places: [u8; 8]) -> [u8; 8] {
        let (bytes, places) = (u64::from_le_bytes(bytes), u64::from_le_bytes(places));
        in_registers!(vget_lane_u64::<0>(vreinterpret_u64_u8(vtbl1_u8(vcreate_u8(bytes), vcreate_u8(places)))))
            .to_le_bytes()
    }

    #[inline(always)]
    fn one_of(self, bytes: &[u8; 64], set: &ByteSet) -> u64 {
        // SAFETY: the load reads 16 bytes and needs no alignment, and `self` proves the feature.
        let table = unsafe { vld1q_u8(set.0.as_ptr()) };
        let mut rows = self.deal_four(bytes);
        for row in &mut rows {
            // A byte beyond ASCII is out of the table's range, and looks up zero.
            *row = in_registers!(vceqq_u8(vqtbl1q_u8(table, vandq_u8(*row, vdupq_n_u8(0x8F))), *row));
        }
        self.mask(rows)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pair([uint64x2_t; 2]);

impl Pair {
    #[inline(always)]
    fn of(words: [u64; 4]) -> Self {
        // SAFETY: both types are 32 bytes, of which any value is valid.
        Self(unsafe { transmute::<[u64; 4], [uint64x2_t; 2]>(words) })
    }

    /// The top bit of each word.
    #[inline(always)]
    fn tops(self) -> u32 {
        in_registers!({
            let high_halves = vuzp2q_u32(vreinterpretq_u32_u64(self.0[0]), vreinterpretq_u32_u64(self.0[1]));
            let places = vcombine_s32(vcreate_s32(1 << 32), vcreate_s32(3 << 32 | 2));
            vaddvq_u32(vshlq_u32(vshrq_n_u32::<31>(high_halves), places))
        })
    }
}

macro_rules! on_both {
    ($intrinsic:ident, $first:expr, $second:expr) => {
        Pair(in_registers!([$intrinsic($first[0], $second[0]), $intrinsic($first[1], $second[1])]))
    };
}

macro_rules! operator {
    ($name:ident, $method:ident, $intrinsic:ident) => {
        impl $name for Pair {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                on_both!($intrinsic, self.0, other.0)
            }
        }
    };
}
operator!(BitAnd, bitand, vandq_u64);
operator!(BitOr, bitor, vorrq_u64);
operator!(BitXor, bitxor, veorq_u64);

impl Not for Pair {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::of([u64::MAX; 4])
    }
}

impl Bits for Pair {
    #[inline(always)]
    fn words(self) -> [u64; 4] {
        // SAFETY: both types are 32 bytes, of which any value is valid.
        unsafe { transmute::<[uint64x2_t; 2], [u64; 4]>(self.0) }
    }

    #[inline(always)]
    fn any(self) -> bool {
        in_registers!(vmaxvq_u32(vreinterpretq_u32_u64(vorrq_u64(self.0[0], self.0[1])))) != 0
    }

    #[inline(always)]
    fn shift_words_up(self, by: u32) -> Self {
        on_both!(vshlq_u64, self.0, [vdupq_n_s64(by.into()); 2])
    }

    #[inline(always)]
    fn shift_words_down(self, by: u32) -> Self {
        on_both!(vshlq_u64, self.0, [vdupq_n_s64(-i64::from(by)); 2])
    }

    #[inline(always)]
    fn words_before(self, previous: Self) -> Self {
        Self(in_registers!([vextq_u64::<1>(previous.0[1], self.0[0]), vextq_u64::<1>(self.0[0], self.0[1])]))
    }

    #[inline(always)]
    fn add_to(self, runs: Self, carry: &mut Carry) -> Self {
        let (sum, full) = (on_both!(vaddq_u64, self.0, runs.0), Self::of([u64::MAX; 4]));
        let all_ones = on_both!(vceqq_u64, sum.0, full.0);
        let minus_one =
            Self::of(FULL_WORDS.0[carries_into_words((self | (runs & !sum)).tops(), all_ones.tops(), carry)]);
        on_both!(vsubq_u64, sum.0, minus_one.0)
    }

    #[inline(always)]
    fn prefix_xor(self, carry: &mut Carry) -> Self {
        let within = prefix_xor_words(self);
        within ^ Self::of(FULL_WORDS.0[parity_before_words(within.tops(), carry)])
    }
}
