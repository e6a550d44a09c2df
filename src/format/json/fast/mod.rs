//! Checks a stretch of JSON on bit planes, 256 bytes at a time, and finds the landmarks that the selector must see.
//!
//! The stretch starts and ends just after a value, at any depth. [`validated`] or [`trusted`] makes its [`Marks`] without
//! knowing the open containers, and so on any thread. [`nesting`] then fits them to those containers, in order.
//! [`landmarks`] needs only the depth, which a scout can guess.

pub(super) mod boundary;
mod landmarks;
mod marks;
mod nesting;
pub(super) mod scalar_lines;
mod scalars;
mod strings;
mod trusted;
mod validated;

use std::cell::Cell;
use std::ops::Range;

use self::landmarks::{Guess, Landmarks};
use self::marks::Marks;
use self::nesting::Fit;
use self::trusted::Trusted;
use self::validated::Validated;
use super::exact::stack::Stack;
use super::scanner::Rules;
use crate::simd::{Aligned, Isa, STRIDE, Simd};

const BLOCK_STRIDES: usize = 16;
const BLOCK: usize = BLOCK_STRIDES * STRIDE;

type Mask = [u64; 4];
type BlockMask = [Mask; BLOCK_STRIDES];

#[derive(Default)]
struct Buffers {
    marks: Marks,
    landmarks: Landmarks,
    validated: Aligned<validated::Scratch>,
    trusted: Aligned<trusted::Scratch>,
}

thread_local! {
    /// Setting the buffers up takes longer than a small input does, so a thread keeps one set.
    static SPARE: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

#[derive(Default)]
pub(super) struct Outline(Option<Box<Buffers>>);

impl Outline {
    /// Gives whether the stretch is valid, as far as that shows without the open containers.
    pub fn make(&mut self, isa: Isa, bytes: &[u8], rules: Rules) -> bool {
        let buffers = self.0.get_or_insert_with(|| SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default());
        let Buffers { marks, landmarks, validated, trusted } = &mut **buffers;
        let mut last = Aligned([b' '; STRIDE]);
        let text = &Text::new(bytes, &mut last.0);
        marks.prepare(text);
        landmarks.found_for = None;
        let is_valid = if rules.validate {
            isa.run(Validated { text, marks, scratch: &mut validated.0, allow_nan: rules.allow_nan })
        } else {
            isa.run(Trusted { text, marks, scratch: &mut trusted.0 })
        };
        marks.forget_comma();
        is_valid
    }

    /// Does most of the work of [`fit`](Self::fit) ahead, on the guess that the stretch falls to the depth `lowest`.
    /// Gives the landmarks, were that so.
    pub fn guess(&mut self, isa: Isa, lowest: i64, level: usize) -> &[u32] {
        let Some(Buffers { marks, landmarks, .. }) = self.0.as_deref_mut() else { return &[] };
        isa.run(Guess { landmarks, marks, lowest, level });
        landmarks.offsets.as_slice()
    }

    /// Declines the stretch for a fault, or for a top-level value that is no container.
    pub fn fit(&mut self, isa: Isa, bytes: &[u8], stack: &Stack, level: usize, rules: Rules) -> Option<Fitted<'_>> {
        let Buffers { marks, landmarks, .. } = self.0.as_deref_mut()?;
        let stack = isa.run(Fit { landmarks, marks, bytes, stack, level, rules })?;
        Some(Fitted { stack, landmarks: landmarks.offsets.as_slice(), lowest: landmarks.depths.0 })
    }
}

pub(super) struct Fitted<'a> {
    /// The containers that are open after the stretch.
    pub stack: Stack,
    pub landmarks: &'a [u32],
    /// The lowest depth in the stretch.
    pub lowest: i64,
}

impl Drop for Outline {
    fn drop(&mut self) {
        if let Some(buffers) = self.0.take() {
            let _ = SPARE.try_with(|spare| spare.set(Some(buffers)));
        }
    }
}

/// A stretch as strides. The last is a copy, with a comma after the stretch: that makes every check that waits for the
/// next token come due.
struct Text<'a> {
    bytes: &'a [u8],
    last: &'a [u8; STRIDE],
}

impl<'a> Text<'a> {
    /// `last` must be blank.
    #[inline(always)]
    fn new(bytes: &'a [u8], last: &'a mut [u8; STRIDE]) -> Self {
        let rest = bytes.as_chunks::<STRIDE>().1;
        last[..rest.len()].copy_from_slice(rest);
        last[rest.len()] = b',';
        Self { bytes, last }
    }

    fn blocks(&self) -> usize {
        self.bytes.len() / BLOCK + 1
    }

    #[inline(always)]
    fn block(&self, block: usize) -> Block<'a> {
        let whole = self.bytes[block * BLOCK..].as_chunks().0;
        Block { whole, last: self.last, strides: BLOCK_STRIDES.min(whole.len() + 1) }
    }
}

#[derive(Clone, Copy)]
struct Block<'a> {
    whole: &'a [[u8; STRIDE]],
    last: &'a [u8; STRIDE],
    strides: usize,
}

impl<'a> Block<'a> {
    /// The numbers of the strides, in a form that needs no bounds checks.
    #[inline(always)]
    fn strides(self) -> Range<usize> {
        0..self.strides.min(BLOCK_STRIDES)
    }

    #[inline(always)]
    fn stride(self, stride: usize) -> &'a [u8; STRIDE] {
        self.whole.get(stride).unwrap_or(self.last)
    }

    /// Starts to load some quarters of the next block. The passes share them out, so that memory is busy during all.
    /// Reading further ahead would push the masks out of the first cache.
    #[inline(always)]
    fn read_ahead<S: Simd>(self, simd: S, stride: usize, quarters: Range<usize>) {
        let first = BLOCK + quarters.start * BLOCK / 4 + 64 * quarters.len() * stride;
        for line in 0..quarters.len() {
            simd.prefetch(self.whole.as_flattened(), first + 64 * line);
        }
    }
}
