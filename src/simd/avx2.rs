//! The path for x86-64 with AVX2, BMI1, BMI2 and POPCNT.
//!
//! Only [`Avx2::detect`] makes an `Avx2`, and only an `Avx2` makes a `Ymm`: holding either proves the features.

use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute};
use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::planes::{Planes, exchange};
use super::{
    Aligned, Bits, ByteSet, Carry, FULL_WORDS, Kernel, STRIDE, Simd, carries_into_words, parity_before_words,
    prefix_xor_words,
};

/// For intrinsics that touch no memory, in a method of `Avx2` or `Ymm`.
macro_rules! in_registers {
    ($intrinsics:expr) => {
        // SAFETY: `self` proves that the processor has the instructions, which is all that these need.
        unsafe { $intrinsics }
    };
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }

    #[inline(always)]
    fn matches(self, bytes: &[u8; 64], byte: u8) -> [Ymm; 2] {
        // SAFETY: both types are 64 bytes, of which any value is valid.
        let [low, high] = unsafe { transmute::<[u8; 64], [__m256i; 2]>(*bytes) };
        in_registers!({
            let byte = _mm256_set1_epi8(byte.cast_signed());
            [Ymm(_mm256_cmpeq_epi8(low, byte)), Ymm(_mm256_cmpeq_epi8(high, byte))]
        })
    }

    #[inline(always)]
    fn mask(self, [low, high]: [Ymm; 2]) -> u64 {
        let [low, high] = in_registers!([_mm256_movemask_epi8(low.0), _mm256_movemask_epi8(high.0)]);
        u64::from(low.cast_unsigned()) | u64::from(high.cast_unsigned()) << 32
    }
}

impl Simd for Avx2 {
    type Bits = Ymm;

    #[inline(never)]
    fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn enabled<K: Kernel>(avx2: Avx2, kernel: K) -> K::Output {
            // This aligns the frame. Otherwise spilled vectors cross cache lines, or pages, by the luck of the stack.
            std::hint::black_box(&Aligned(MaybeUninit::<u8>::uninit()));
            kernel.run(avx2)
        }
        // SAFETY: `detect` found these four features.
        unsafe { enabled(self, kernel) }
    }

    #[inline(always)]
    fn bits(self, words: [u64; 4]) -> Ymm {
        Ymm::of(words)
    }

    /// Byte shuffles stay within 128-bit lanes, so the low lanes take the first 128 bytes and the high lanes the rest.
    /// Shuffles and exchanges take turns, as they need different parts of the processor.
    #[inline(always)]
    fn planes(self, bytes: &[u8; STRIDE]) -> Planes<Ymm> {
        // SAFETY: both types are 256 bytes, of which any value is valid.
        let lanes = unsafe { transmute::<[u8; STRIDE], [__m128i; 16]>(*bytes) };
        const PAIR_UP: [u64; 2] = [0x0B03_0A02_0901_0800, 0x0F07_0E06_0D05_0C04];
        let pair_up = Ymm::of([PAIR_UP[0], PAIR_UP[1], PAIR_UP[0], PAIR_UP[1]]).0;
        in_registers!({
            let mut rows = [self.splat(0); 8];
            for (at, row) in rows.iter_mut().enumerate() {
                *row = Ymm(_mm256_shuffle_epi8(_mm256_set_m128i(lanes[8 + at], lanes[at]), pair_up));
            }
            macro_rules! round {
                ($low:ident, $high:ident, $distance:expr, $([$first:expr, $second:expr]),*) => {
                    let pairs = [$({
                        let (first, second) = (rows[$first].0, rows[$second].0);
                        exchange(self, [Ymm($low(first, second)), Ymm($high(first, second))], $distance)
                    }),*];
                    rows.copy_from_slice(pairs.as_flattened());
                };
            }
            round!(_mm256_unpacklo_epi16, _mm256_unpackhi_epi16, 4, [0, 1], [2, 3], [4, 5], [6, 7]);
            round!(_mm256_unpacklo_epi32, _mm256_unpackhi_epi32, 2, [0, 2], [1, 3], [4, 6], [5, 7]);
            round!(_mm256_unpacklo_epi64, _mm256_unpackhi_epi64, 1, [0, 4], [1, 5], [2, 6], [3, 7]);
            Planes(rows)
        })
    }

    #[inline(always)]
    fn equal(self, bytes: &[u8; 64], byte: u8) -> u64 {
        self.mask(self.matches(bytes, byte))
    }

    #[inline(always)]
    fn one_of(self, bytes: &[u8; 64], set: &ByteSet) -> u64 {
        // SAFETY: each pair of types has one size, and any value of them is valid.
        let ([low, high], table) =
            unsafe { (transmute::<[u8; 64], [__m256i; 2]>(*bytes), transmute::<[[u8; 16]; 2], __m256i>([set.0; 2])) };
        // A byte beyond ASCII looks up zero.
        self.mask(in_registers!([
            Ymm(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, low), low)),
            Ymm(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, high), high))
        ]))
    }

    #[inline(always)]
    fn has(self, bytes: &[u8; 64], byte: u8) -> Ymm {
        let [low, high] = self.matches(bytes, byte);
        low | high
    }

    #[inline(always)]
    fn all_equal(self, blocks: [&[u8; 64]; 3], bytes: [u8; 3]) -> u64 {
        let (a, b, c) =
            (self.matches(blocks[0], bytes[0]), self.matches(blocks[1], bytes[1]), self.matches(blocks[2], bytes[2]));
        self.mask([a[0] & b[0] & c[0], a[1] & b[1] & c[1]])
    }

    #[inline(always)]
    fn pick(self, bytes: [u8; 8], places: [u8; 8]) -> [u8; 8] {
        let (bytes, places) = (i64::from_le_bytes(bytes), i64::from_le_bytes(places));
        in_registers!(_mm_cvtsi128_si64(_mm_shuffle_epi8(_mm_cvtsi64_si128(bytes), _mm_cvtsi64_si128(places))))
            .to_le_bytes()
    }

    #[inline(always)]
    fn extract(self, word: u64, mask: u64) -> u64 {
        in_registers!(_pext_u64(word, mask))
    }

    #[inline(always)]
    fn deposit(self, packed: u64, mask: u64) -> u64 {
        in_registers!(_pdep_u64(packed, mask))
    }

    #[inline(always)]
    fn prefetch(self, bytes: &[u8], ahead: usize) {
        // SAFETY: a prefetch reads nothing that the program can see, and never faults, whatever the address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(ahead).cast()) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Ymm(__m256i);

impl Ymm {
    #[inline(always)]
    fn of(words: [u64; 4]) -> Self {
        // SAFETY: both types are 32 bytes, of which any value is valid.
        Self(unsafe { transmute::<[u64; 4], __m256i>(words) })
    }

    /// The top bit of each word.
    #[inline(always)]
    fn tops(self) -> u32 {
        in_registers!(_mm256_movemask_pd(_mm256_castsi256_pd(self.0))).cast_unsigned()
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $intrinsic:ident) => {
        impl $name for Ymm {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(in_registers!($intrinsic(self.0, other.0)))
            }
        }
    };
}
operator!(BitAnd, bitand, _mm256_and_si256);
operator!(BitOr, bitor, _mm256_or_si256);
operator!(BitXor, bitxor, _mm256_xor_si256);

impl Not for Ymm {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::of([u64::MAX; 4])
    }
}

impl Bits for Ymm {
    #[inline(always)]
    fn words(self) -> [u64; 4] {
        // SAFETY: both types are 32 bytes, of which any value is valid.
        unsafe { transmute::<__m256i, [u64; 4]>(self.0) }
    }

    #[inline(always)]
    fn any(self) -> bool {
        in_registers!(_mm256_testz_si256(self.0, self.0)) == 0
    }

    #[inline(always)]
    fn occupied_words(self) -> u32 {
        Self(in_registers!(_mm256_cmpeq_epi64(self.0, _mm256_setzero_si256()))).tops() ^ 15
    }

    #[inline(always)]
    fn shift_words_up(self, by: u32) -> Self {
        Self(in_registers!(_mm256_sll_epi64(self.0, _mm_cvtsi64_si128(by.into()))))
    }

    #[inline(always)]
    fn shift_words_down(self, by: u32) -> Self {
        Self(in_registers!(_mm256_srl_epi64(self.0, _mm_cvtsi64_si128(by.into()))))
    }

    #[inline(always)]
    fn words_before(self, previous: Self) -> Self {
        Self(in_registers!(_mm256_alignr_epi8::<8>(self.0, _mm256_permute2x128_si256::<0x21>(previous.0, self.0))))
    }

    #[inline(always)]
    fn add_to(self, runs: Self, carry: &mut Carry) -> Self {
        let sum = Self(in_registers!(_mm256_add_epi64(self.0, runs.0)));
        let all_ones = Self(in_registers!(_mm256_cmpeq_epi64(sum.0, _mm256_set1_epi64x(-1))));
        let minus_one =
            Self::of(FULL_WORDS.0[carries_into_words((self | (runs & !sum)).tops(), all_ones.tops(), carry)]);
        Self(in_registers!(_mm256_sub_epi64(sum.0, minus_one.0)))
    }

    #[inline(always)]
    fn prefix_xor(self, carry: &mut Carry) -> Self {
        let within = prefix_xor_words(self);
        within ^ Self::of(FULL_WORDS.0[parity_before_words(within.tops(), carry)])
    }
}
