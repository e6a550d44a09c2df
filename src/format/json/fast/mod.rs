//! The fast scanner. It validates a span of JSON on bit planes, 256 bytes at a time, and indexes its brackets and commas.
//!
//! A *span* starts just after one value and ends just after another, at any depth. It goes through three stages:
//!
//! 1. [`validated`] (or [`trusted`], without validation) turns its bytes into [`Masks`]. This needs to know nothing of
//!    what came before the span, so it runs on any thread.
//! 2. [`structurals`] lists the brackets and commas that lie outside items. This needs the depth at which the span
//!    starts, which a scout can guess.
//! 3. [`nesting`] checks the brackets against the containers that are really open. Only this must run in order.
//!
//! For a path that goes inside the records, the first stage also finds the path's [`keys`], and the selector moves from
//! key to key through a [`tree`] of the span.
//!
//! No stage reports an error. It declines the span, and the exact scanner then reads it.

pub(super) mod boundary;
pub(super) mod keys;
mod masks;
mod nesting;
pub(super) mod scalar_lines;
mod scalars;
mod strings;
mod structurals;
pub(super) mod tree;
mod trusted;
mod validated;

use std::cell::Cell;
use std::ops::Range;

use self::keys::{KeyPattern, Keys};
use self::masks::Masks;
use self::nesting::CheckNesting;
use self::structurals::{Guess, Structurals};
use self::tree::{Run, Tree};
use self::trusted::Trusted;
use self::validated::Validated;
use super::exact::stack::Stack;
use super::scanner::Rules;
use crate::simd::{Aligned, Isa, Kernel, STRIDE, Simd};

/// Each pass covers a block of this many strides, so that its masks stay in the first-level cache for the next pass.
const BLOCK_STRIDES: usize = 16;
const BLOCK: usize = BLOCK_STRIDES * STRIDE;

/// One bit for each byte of a stride.
type Mask = [u64; 4];
type BlockMask = [Mask; BLOCK_STRIDES];

#[derive(Default)]
struct Buffers {
    masks: Masks,
    structurals: Structurals,
    keys: Aligned<Keys>,
    runs: Vec<Run>,
    validated: Aligned<validated::Scratch>,
    trusted: Aligned<trusted::Scratch>,
}

thread_local! {
    /// Setting the buffers up takes longer than a small input does, so a thread keeps one set.
    static SPARE: Cell<Option<Box<Buffers>>> = const { Cell::new(None) };
}

/// The index of one span. Its buffers are allocated at first use, and serve the next span too.
#[derive(Default)]
pub(super) struct Index(Option<Box<Buffers>>);

impl Index {
    /// Indexes a span. Returns whether it is valid, as far as that shows without knowing the open containers.
    /// With `patterns`, which need validation, it also prepares a [`tree`](Self::tree) that has those keys.
    pub fn build(&mut self, isa: Isa, bytes: &[u8], rules: Rules, patterns: Option<&[KeyPattern]>) -> bool {
        let buffers = self.0.get_or_insert_with(|| SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default());
        let Buffers { masks, structurals, keys: Aligned(keys), runs, validated, trusted } = &mut **buffers;
        let mut last = Aligned([b' '; STRIDE]);
        let text = &Text::new(bytes, &mut last.0);
        masks.prepare(text);
        structurals.found_for = None;
        if patterns.is_some() {
            keys.clear();
        }
        let is_valid = if rules.validate {
            isa.run(Validated {
                text,
                masks,
                scratch: &mut validated.0,
                rules,
                keys,
                patterns: patterns.unwrap_or_default(),
            })
        } else {
            isa.run(Trusted { text, masks, scratch: &mut trusted.0 })
        };
        masks.forget_comma();
        if is_valid && let Some(patterns) = patterns {
            isa.run(PrepareTree { bytes, masks, patterns, keys, runs });
        }
        is_valid
    }

    /// The tree of the span `bytes`, which must have been indexed with patterns.
    pub fn tree<'a>(&'a self, bytes: &'a [u8]) -> Option<Tree<'a>> {
        let Buffers { masks, keys, runs, .. } = self.0.as_deref()?;
        Some(Tree { bytes, masks, keys: &keys.0.found, runs })
    }

    /// Lists the structurals ahead of time, on the guess that the lowest depth in the span is `lowest`.
    /// If the guess is right, [`check_nesting`](Self::check_nesting) need not list them again.
    pub fn guess(&mut self, isa: Isa, lowest: i64, level: usize) {
        let Some(Buffers { masks, structurals, .. }) = self.0.as_deref_mut() else { return };
        isa.run(Guess { structurals, masks, lowest, level });
    }

    /// Checks the span against the open containers in `stack`, and lists its structurals down to `level`.
    /// Returns `None` if it is not valid there, or has a top-level value that is not an array or an object.
    #[inline]
    pub fn check_nesting(
        &mut self,
        isa: Isa,
        bytes: &[u8],
        stack: &Stack,
        level: usize,
        rules: Rules,
    ) -> Option<CheckedSpan<'_>> {
        let Buffers { masks, structurals, .. } = self.0.as_deref_mut()?;
        let stack = isa.run(CheckNesting { structurals, masks, bytes, stack, level, rules })?;
        Some(CheckedSpan { stack, structurals: structurals.offsets.as_slice(), lowest: structurals.depths.0 })
    }
}

struct PrepareTree<'a> {
    bytes: &'a [u8],
    masks: &'a Masks,
    patterns: &'a [KeyPattern],
    keys: &'a mut Keys,
    runs: &'a mut Vec<Run>,
}

impl Kernel for PrepareTree<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { bytes, masks, patterns, keys, runs } = self;
        keys.confirm(bytes, masks, patterns);
        runs.clear();
        Tree { bytes, masks, keys: &[], runs: &[] }.find_runs(simd, runs);
    }
}

/// A span that has passed every check.
pub(super) struct CheckedSpan<'a> {
    /// The containers that are open after the span.
    pub stack: Stack,
    pub structurals: &'a [u32],
    /// The lowest depth in the span.
    pub lowest: i64,
}

impl Drop for Index {
    #[inline]
    fn drop(&mut self) {
        if let Some(buffers) = self.0.take() {
            let _ = SPARE.try_with(|spare| spare.set(Some(buffers)));
        }
    }
}

/// A span, cut into strides. The last stride is a padded copy with a comma added after the span, so that the checks
/// which look at the next token also cover the span's last token.
struct Text<'a> {
    bytes: &'a [u8],
    last: &'a [u8; STRIDE],
}

impl<'a> Text<'a> {
    /// `last` must be all spaces.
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

/// Up to [`BLOCK_STRIDES`] strides of a span.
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

    /// Prefetches some quarters of the next block. Each pass takes other quarters, which keeps memory busy during all
    /// of them. Reading further ahead would push the masks out of the first-level cache.
    #[inline(always)]
    fn read_ahead<S: Simd>(self, simd: S, stride: usize, quarters: Range<usize>) {
        let first = BLOCK + quarters.start * BLOCK / 4 + 64 * quarters.len() * stride;
        for line in 0..quarters.len() {
            simd.prefetch(self.whole.as_flattened(), first + 64 * line);
        }
    }
}
