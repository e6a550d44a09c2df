//! Turns masks into offsets, without a branch for each bit.

use std::cell::Cell;

/// The most offsets in a buffer that is kept.
const LONGEST_SPARE: usize = 1 << 14;

thread_local! {
    /// Allocating would be a good part of a small input's time, so a thread keeps one buffer.
    static SPARE: Cell<Vec<u32>> = const { Cell::new(Vec::new()) };
}

/// The places of the ones in `word`, lowest first.
#[inline(always)]
pub(crate) fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(at)
    })
}

/// Offsets within one chunk, in a buffer that is used again and again.
#[derive(Debug, Default)]
pub(crate) struct Offsets {
    /// Longer than `len`: a step writes a fixed number of offsets, and counts only the real ones.
    buffer: Vec<u32>,
    len: usize,
}

impl Drop for Offsets {
    #[inline]
    fn drop(&mut self) {
        if (1..=LONGEST_SPARE).contains(&self.buffer.len()) {
            let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.buffer)));
        }
    }
}

impl Offsets {
    #[inline(always)]
    pub fn as_slice(&self) -> &[u32] {
        &self.buffer[..self.len]
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [u32] {
        &mut self.buffer[..self.len]
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    #[inline(always)]
    pub fn push(&mut self, offset: u32) {
        self.reserve(1);
        self.buffer[self.len] = offset;
        self.len += 1;
    }

    #[inline(always)]
    fn reserve(&mut self, more: usize) {
        if self.buffer.len() < self.len + more {
            self.grow(self.len + more);
        }
    }

    fn grow(&mut self, len: usize) {
        if self.buffer.is_empty() {
            self.buffer = SPARE.try_with(Cell::take).unwrap_or_default();
        }
        if self.buffer.len() < len {
            self.buffer.resize(len, 0);
        }
    }

    /// Adds the place of each one in up to 64 masks, of which the first starts at `base`.
    #[inline(always)]
    pub fn extend(&mut self, base: u32, masks: &[u64]) {
        debug_assert!(masks.len() <= 64);
        let total = masks.iter().map(|mask| mask.count_ones() as usize).sum::<usize>();
        if total == 0 {
            return;
        }
        self.reserve(total + 16);
        let out = &mut self.buffer[self.len..];
        self.len += total;
        // Each mask gets a fixed number of writes, chosen so that at this density few masks need a second round.
        let is_under = |sixteenths: usize| 16 * total < sixteenths * masks.len();
        if is_under(6) {
            let occupied = masks.iter().rev().fold(0, |occupied, &mask| occupied << 1 | u64::from(mask != 0));
            write_sparse::<2>(out, base, masks, occupied);
        } else if is_under(20) {
            write_dense::<2>(out, base, masks);
        } else if is_under(44) {
            write_dense::<4>(out, base, masks);
        } else if is_under(104) {
            write_dense::<8>(out, base, masks);
        } else {
            write_dense::<12>(out, base, masks);
        }
    }

    /// Like `extend`, but reads only the masks whose bits are set in `occupied`. Together they have `total` ones.
    #[inline(always)]
    pub fn extend_from_some(&mut self, base: u32, masks: &[u64], occupied: u64, total: usize) {
        self.reserve(total + 16);
        let out = &mut self.buffer[self.len..];
        self.len += total;
        if total <= 2 * occupied.count_ones() as usize {
            write_sparse::<2>(out, base, masks, occupied);
        } else {
            write_sparse::<8>(out, base, masks, occupied);
        }
    }
}

#[inline(always)]
fn write_sparse<const STEP: usize>(out: &mut [u32], base: u32, masks: &[u64], occupied: u64) {
    let mut len = 0;
    for word in ones(occupied) {
        len += write_mask::<STEP>(&mut out[len..], base + 64 * word as u32, masks[word]);
    }
}

#[inline(always)]
fn write_dense<const STEP: usize>(out: &mut [u32], mut base: u32, masks: &[u64]) {
    let mut len = 0;
    for &mask in masks {
        len += write_mask::<STEP>(&mut out[len..], base, mask);
        base += 64;
    }
}

#[inline(always)]
fn write_mask<const STEP: usize>(mut out: &mut [u32], base: u32, mut mask: u64) -> usize {
    let count = mask.count_ones() as usize;
    loop {
        let (step, rest) = out.split_at_mut(STEP);
        for offset in step {
            *offset = base + mask.trailing_zeros();
            mask &= mask.wrapping_sub(1);
        }
        if mask == 0 {
            return count;
        }
        out = rest;
    }
}
