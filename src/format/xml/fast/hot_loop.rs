//! The inner loop of `nesting`: it handles events for as long as they are simple, with short names and known prefixes.
//!
//! Its speed is limited by the number of instructions. It calls nothing, so that its state stays in registers.

use super::names::{Names, key_of, word};
use super::nesting::{Element, State, Text};
use crate::simd::{Bits, Kernel, Simd};

/// The bytes that are compared at once.
const VECTOR: usize = 32;
pub(super) const SLOTS: usize = 1024;

pub(super) struct Tables {
    /// A hash table of the places of attributes' local names, plus the epoch. Those before the current tag count as empty.
    pub attributes: [u32; SLOTS],
    pub prefixes: Names,
}

/// Returns the events that are left, from the first one that it cannot handle.
pub(super) struct HotLoop<'a, 'b> {
    pub text: Text<'a>,
    pub events: &'b [u32],
    pub state: &'a mut State,
    pub elements: &'a mut [Element],
    pub tables: &'a mut Tables,
}

/// The bytes from the one before an event on.
type Near = [u8; VECTOR + 16];

impl<'b> Kernel for HotLoop<'_, 'b> {
    type Output = &'b [u32];

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> &'b [u32] {
        let Self { text, mut events, state: saved, elements, tables } = self;
        let mut state = *saved;
        while let &[at, ref later @ ..] = events
            && let before = at.wrapping_sub(1) as usize
            && let Some(near) = text
                .bytes
                .get(before..before + size_of::<Near>())
                .and_then(<[u8]>::first_chunk::<{ size_of::<Near>() }>)
            && let Some(()) = match near {
                [_, b'/', ..] => end(simd, text, at, near, &mut state, elements),
                _ => tables.name(text, at, near, &mut state, elements),
            }
        {
            events = later;
        }
        *saved = state;
        events
    }
}

/// The length of the name at `at`, up to any colon, if that is under `VECTOR`.
#[inline(always)]
fn len_at(text: Text, at: u32) -> Option<usize> {
    let byte = at as usize / 8;
    let ends = (word(text.name_ends.get(byte..byte + 8)?, 0) >> (at % 8)) as u32;
    (ends != 0).then_some(ends.trailing_zeros() as usize)
}

impl Tables {
    #[inline(always)]
    fn name(&mut self, text: Text, at: u32, near: &Near, state: &mut State, elements: &mut [Element]) -> Option<()> {
        let (len, is_tag) = (len_at(text, at)?, near[0] == b'<');
        if near[1 + len] != b':' {
            return if is_tag { state.start(elements, at, len, 0) } else { self.attribute(at, near, 1, len, state) };
        }
        let prefix = (len < 8).then(|| word(near, 1) & !(u64::MAX << (8 * len)))?;
        let (needs, local) = (1 << (self.prefixes.recent(prefix.into())? % 64), at + len as u32 + 1);
        let local_len = len_at(text, local)?;
        if near[2 + len + local_len] == b':' {
            return None;
        } else if is_tag {
            return state.start(elements, at, len + 1 + local_len, needs);
        }
        elements.get_mut(state.open)?.needs |= needs;
        self.attribute(local, near, 2 + len, local_len, state)
    }

    #[inline(always)]
    fn attribute(&mut self, at: u32, near: &Near, start: usize, len: usize, state: &State) -> Option<()> {
        const XMLNS: u64 = (key_of(b"xmlns") as u64).wrapping_mul(FACTORS[5]);
        let hash = hash(near, start, len);
        let slot = &mut self.attributes[slot(hash)];
        (hash != XMLNS && *slot <= state.tag).then(|| *slot = state.epoch + at)
    }
}

/// Handles a `/`. One vector comparison checks that an end tag has the name of the open element.
#[inline(always)]
fn end(simd: impl Simd, text: Text, at: u32, near: &Near, state: &mut State, elements: &mut [Element]) -> Option<()> {
    let &Element { name, name_len, .. } = elements.get(state.open)?;
    if near[2] == b'>' {
        return state.end(elements, at + 2);
    }
    let (name, len) = (name as usize, name_len as usize);
    if len >= VECTOR || near[2 + len] != b'>' {
        return None;
    }
    let differences = load(simd, text.bytes.get(name..name + VECTOR)?) ^ load(simd, &near[2..]);
    if (differences & load(simd, &FIRST_BYTES[VECTOR - len..])).any() {
        return None;
    }
    state.end(elements, at + 2 + name_len)
}

/// For each length up to 8, a factor that drops the bytes after those.
const FACTORS: [u64; 9] = {
    let (mut factors, mut len) = ([0; 9], 1);
    while len <= 8 {
        factors[len] = 0x9E37_79B9_7F4A_7C15 << (64 - 8 * len);
        len += 1;
    }
    factors
};

/// Hashes a name of up to eight bytes whole, and a longer one by its first and last eight.
#[inline(always)]
pub(super) fn hash(bytes: &[u8], at: usize, len: usize) -> u64 {
    match FACTORS.get(len) {
        Some(&factor) => word(bytes, at).wrapping_mul(factor),
        None => (word(bytes, at).rotate_left(5) ^ word(bytes, at + len - 8)).wrapping_mul(FACTORS[8]),
    }
}

#[inline(always)]
pub(super) fn slot(hash: u64) -> usize {
    (hash >> (64 - SLOTS.ilog2())) as usize
}

/// From `VECTOR - n` on, the mask of `n` bytes.
static FIRST_BYTES: [u8; 2 * VECTOR] = {
    let (mut bytes, mut at) = ([0; 2 * VECTOR], 0);
    while at < VECTOR {
        bytes[at] = 0xFF;
        at += 1;
    }
    bytes
};

#[inline(always)]
fn load<S: Simd>(simd: S, bytes: &[u8]) -> S::Bits {
    let words = bytes[..VECTOR].as_chunks().0;
    simd.bits([0, 1, 2, 3].map(|word| u64::from_ne_bytes(words[word])))
}
