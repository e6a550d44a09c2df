//! Bytes in, bit masks out. Scanners are written once over [`Simd`], and [`Isa::run`] compiles them for each
//! instruction set.
//!
//! Bit `i` of a mask is about byte `i`, and a set bit is called a *mark*. Diagrams draw a mask under its bytes, with the
//! lowest bit on the left. So a left shift, like the carry of an addition, moves marks to the right in a diagram.
//!
//! Everything that a [`Kernel`] calls in its loops must be `#[inline(always)]`, closures aside: a function left out of line loses the instruction
//! set, and each intrinsic in it becomes a call.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod neon;
mod offsets;
mod planes;
mod portable;
#[cfg(feature = "record")]
pub(crate) mod short;
#[cfg(test)]
mod tests;

use std::ops::{BitAnd, BitOr, BitXor, Not, Range};
use std::sync::LazyLock;

pub(crate) use self::offsets::{Offsets, ones};
pub(crate) use self::planes::{Planes, Utf8Carry};
use crate::error::{Error, Result};

/// The bytes that one [`Bits`] describes.
pub(crate) const STRIDE: usize = 256;

/// One bit for each of 256 bytes.
pub(crate) trait Bits:
    Copy + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    fn words(self) -> [u64; 4];

    fn any(self) -> bool;

    /// A bit for each word that has a mark.
    #[inline(always)]
    fn occupied_words(self) -> u32 {
        self.words().iter().rev().fold(0, |occupied, &word| occupied << 1 | u32::from(word != 0))
    }

    /// Each word shifted on its own.
    fn shift_words_up(self, by: u32) -> Self;

    /// Each word shifted on its own.
    fn shift_words_down(self, by: u32) -> Self;

    /// Moves the words up by one place: `[previous[3], self[0], self[1], self[2]]`.
    fn words_before(self, previous: Self) -> Self;

    /// The 256-bit sum of `self` and `runs`, which must have every bit of `self`. Adding a mark to a run of ones
    /// clears the run from the mark on, and sets the bit after it.
    ///
    /// ```text
    /// runs   .1111..111.
    /// self   ..1........
    /// sum    .1...1.111.
    /// ```
    fn add_to(self, runs: Self, carry: &mut Carry) -> Self;

    /// The running XOR of the marks: each mark turns the result on or off.
    ///
    /// ```text
    /// bytes    a"bc"d""e
    /// self     .1..1.11.
    /// result   .111..1..
    /// ```
    fn prefix_xor(self, carry: &mut Carry) -> Self;

    /// Moves each mark `by` bytes forward, for `by` in `1..64`. `previous` is this mask for the stride before.
    #[inline(always)]
    fn shifted(self, previous: Self, by: u32) -> Self {
        self.shift_words_up(by) | self.words_before(previous).shift_words_down(64 - by)
    }

    /// Moves each mark one byte forward, and keeps `self` in `previous` for the next stride.
    #[inline(always)]
    fn advance(self, previous: &mut Self) -> Self {
        self.shifted(std::mem::replace(previous, self), 1)
    }

    /// The first byte after each mark that is not in `run`, which must have none of the marks.
    ///
    /// ```text
    /// bytes    1,  2,3
    /// self     .1...1.    the commas
    /// run      ..11...    the spaces
    /// result   ....1.1
    /// ```
    #[inline(always)]
    fn next_after(self, run: Self, carry: &mut Carry) -> Self {
        self.add_to(run | self, carry) & !run
    }

    /// Moves each mark forward to the first byte that is not in `run`. A mark outside `run` stays.
    ///
    /// ```text
    /// self     .1....1.
    /// run      .111....
    /// result   ....1.1.
    /// ```
    #[inline(always)]
    fn skip(self, run: Self, carry: &mut Carry) -> Self {
        ((self & run).add_to(run, carry) | self) & !run
    }
}

/// One bit that passes from a stride to the next: 0 or 1.
pub(crate) type Carry = u32;

/// An instruction set. A value of the type proves that the processor has it.
pub(crate) trait Simd: Copy {
    type Bits: Bits;

    /// Runs a kernel in a function of its own, which is compiled for this instruction set.
    fn run<K: Kernel>(self, kernel: K) -> K::Output;

    fn bits(self, words: [u64; 4]) -> Self::Bits;

    fn planes(self, bytes: &[u8; STRIDE]) -> Planes<Self::Bits>;

    /// Marks the bytes that are `byte`.
    fn equal(self, bytes: &[u8; 64], byte: u8) -> u64;

    /// Marks the bytes that are in `set`.
    #[inline(always)]
    fn one_of(self, bytes: &[u8; 64], set: &ByteSet) -> u64 {
        set.0.iter().filter(|byte| byte.is_ascii()).fold(0, |mask, &byte| mask | self.equal(bytes, byte))
    }

    /// A mask that is not empty if any of the bytes is `byte`. Its marks say nothing of where, which makes it cheaper.
    #[inline(always)]
    fn has(self, bytes: &[u8; 64], byte: u8) -> Self::Bits {
        self.splat(self.equal(bytes, byte))
    }

    /// Marks each position `i` at which `blocks[k][i] == bytes[k]` for all three `k`.
    #[inline(always)]
    fn all_equal(self, blocks: [&[u8; 64]; 3], bytes: [u8; 3]) -> u64 {
        self.equal(blocks[0], bytes[0]) & self.equal(blocks[1], bytes[1]) & self.equal(blocks[2], bytes[2])
    }

    /// The bytes at `places`, which are all below 8.
    #[inline(always)]
    fn pick(self, bytes: [u8; 8], places: [u8; 8]) -> [u8; 8] {
        places.map(|place| bytes[usize::from(place % 8)])
    }

    /// The bits of `word` under `mask`, packed at the low end, as x86's `pext` gives them.
    #[inline(always)]
    fn extract(self, word: u64, mask: u64) -> u64 {
        ones(mask).enumerate().fold(0, |packed, (rank, at)| packed | (word >> at & 1) << rank)
    }

    /// The low bits of `packed`, spread over the ones of `mask`, as x86's `pdep` gives them.
    #[inline(always)]
    fn deposit(self, packed: u64, mask: u64) -> u64 {
        ones(mask).enumerate().fold(0, |word, (rank, at)| word | (packed >> rank & 1) << at)
    }

    /// Starts to load the cache line `ahead` bytes past the start of `bytes`, which need not reach that far.
    #[inline(always)]
    fn prefetch(self, _bytes: &[u8], _ahead: usize) {}

    /// Starts to load cache lines that a pass will reach, which takes `BLOCK` bytes at a time: a power of two, up to a
    /// page. Call it with all four `lines` for each stride.
    ///
    /// It reads four pages side by side, which gives a core about 1.5 times the memory bandwidth of reading one.
    #[inline(always)]
    fn read_ahead<const BLOCK: usize>(self, block: &[u8], stride: usize, lines: Range<usize>) {
        const PAGE: usize = 4096;
        let place = block.as_ptr().addr() % (4 * PAGE);
        let ahead = 4 * PAGE - place + (place - place % BLOCK) / 4;
        for page in lines {
            self.prefetch(block, ahead + page * PAGE + 64 * stride);
        }
    }

    #[inline(always)]
    fn splat(self, word: u64) -> Self::Bits {
        self.bits([word; 4])
    }
}

/// A set of ASCII bytes, as a table that a byte shuffle looks up by the low four bits. So those bits must all differ.
pub(crate) struct ByteSet([u8; 16]);

impl ByteSet {
    pub const fn of(mut bytes: &[u8]) -> Self {
        let mut table = [0x80_u8; 16];
        while let [byte, rest @ ..] = bytes {
            assert!(byte.is_ascii() && !table[*byte as usize % 16].is_ascii());
            (table[*byte as usize % 16], bytes) = (*byte, rest);
        }
        Self(table)
    }
}

/// Work to compile for each instruction set. `run` must be `#[inline(always)]`.
pub(crate) trait Kernel {
    type Output;

    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// Evaluates an expression of a kernel in a function of its own. A loop then has all the registers to itself.
///
/// With `unless`, the expression stays in place where the input is so short that the call would cost more.
macro_rules! apart {
    ($simd:expr, unless $is_short:expr, $work:expr) => {
        if $is_short { $work } else { $crate::simd::apart!($simd, $work) }
    };
    ($simd:expr, $work:expr) => {
        $crate::simd::Simd::run(
            $simd,
            $crate::simd::Apart(
                #[inline(always)]
                || $work,
            ),
        )
    };
}
pub(crate) use apart;

pub(crate) struct Apart<F>(pub F);

impl<T, F: FnOnce() -> T> Kernel for Apart<F> {
    type Output = T;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> T {
        self.0()
    }
}

/// A vector path that this processor can run.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Path);

#[derive(Clone, Copy, Debug)]
enum Path {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    Neon(neon::Neon),
}

impl Isa {
    /// The paths that this processor can run, the fastest last.
    pub fn available() -> Vec<Self> {
        let paths = [
            Some(Path::Portable),
            #[cfg(target_arch = "x86_64")]
            avx2::Avx2::detect().map(Path::Avx2),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            neon::Neon::detect().map(Path::Neon),
        ];
        paths.into_iter().flatten().map(Self).collect()
    }

    /// The path that `FRAGMENTA_SIMD` names, or else the fastest.
    ///
    /// # Errors
    /// If the variable names a path that this build or this processor lacks.
    #[inline(always)]
    pub fn chosen() -> Result<Self> {
        static CHOSEN: LazyLock<Result<Isa>> = LazyLock::new(|| {
            let wanted = std::env::var_os("FRAGMENTA_SIMD").filter(|name| !name.is_empty());
            let available = Isa::available();
            let found = available.iter().rfind(|isa| wanted.as_ref().is_none_or(|name| name == isa.name()));
            found.copied().ok_or_else(|| {
                let names = available.iter().map(|isa| isa.name()).collect::<Vec<_>>().join(", ");
                Error::new(
                    crate::error::ErrorKind::InvalidOption,
                    format!("FRAGMENTA_SIMD: {:?} is not available; use {names}", wanted.unwrap_or_default()),
                )
            })
        });
        match &*CHOSEN {
            Ok(isa) => Ok(*isa),
            Err(error) => Err(error.clone()),
        }
    }

    /// The name in `FRAGMENTA_SIMD`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Path::Portable => "scalar",
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(_) => "avx2",
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Path::Neon(_) => "neon",
        }
    }

    #[inline]
    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Path::Portable => portable::Portable.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(avx2) => avx2.run(kernel),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Path::Neon(neon) => neon.run(kernel),
        }
    }
}

/// The last 64 bytes, with zeros before them if there are fewer.
#[inline(always)]
pub(crate) fn last_block(bytes: &[u8]) -> [u8; 64] {
    bytes.last_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 64];
        padded[64 - bytes.len()..].copy_from_slice(bytes);
        padded
    })
}

/// Given which of four words overflowed and which are all ones, says which words take a carry. It is an addition
/// again, with one bit for each word: a carry passes through a word of all ones as it does through a one bit.
#[inline(always)]
fn carries_into_words(overflowed: u32, all_ones: u32, carry: &mut Carry) -> usize {
    let carries = ((overflowed << 1 | *carry) + all_ones) ^ all_ones;
    *carry = carries >> 4;
    (carries & 15) as usize
}

/// Given which of four words have an odd number of marks, says which words start after an odd number.
#[inline(always)]
fn parity_before_words(odd: u32, carry: &mut Carry) -> usize {
    let pairs = odd ^ odd << 1;
    let through = pairs ^ pairs << 2;
    let before = through << 1 ^ carry.wrapping_neg();
    *carry ^= through >> 3 & 1;
    (before & 15) as usize
}

/// Turns four bits into four words: all ones for a set bit, and zero for a clear one.
static FULL_WORDS: Aligned<[[u64; 4]; 16]> = {
    let mut table = [[0; 4]; 16];
    let mut at = 0;
    while at < 64 {
        table[at / 4][at % 4] = ((at as u64 / 4) >> (at % 4) & 1).wrapping_neg();
        at += 1;
    }
    Aligned(table)
};

/// For each place in a stride, the mask of the bytes before it.
pub(crate) static BEFORE: [[u64; 4]; STRIDE + 1] = {
    let (mut masks, mut at) = ([[0; 4]; STRIDE + 1], 0);
    while at < STRIDE {
        masks[at + 1] = masks[at];
        masks[at + 1][at / 64] |= 1 << (at % 64);
        at += 1;
    }
    masks
};

/// Keeps vector loads within cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(crate) struct Aligned<T>(pub T);

/// The prefix XOR of each word on its own.
#[inline(always)]
fn prefix_xor_words<B: Bits>(mut marks: B) -> B {
    for by in [1, 2, 4, 8, 16, 32] {
        marks = marks ^ marks.shift_words_up(by);
    }
    marks
}
