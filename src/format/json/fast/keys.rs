//! Finds the keys that have one of a few names, without visiting the other keys.
//!
//! The bit planes show which keys have the length and the first letter of a name. Only those are compared with it, and
//! the few keys that have an escape, which could spell any name.

use super::masks::Masks;
use super::{BLOCK, Block, BlockMask, Mask};
use crate::format::json::exact::tokens::{skip_whitespace, string_is};
use crate::format::json::text::last_string;
use crate::simd::{Bits, Carry, Offsets, Planes, Simd};

/// Each name takes a pass of its own, so with more than these it is quicker to read every key.
pub(crate) const MOST_NAMES: usize = 32;

/// A name to search for.
#[derive(Debug)]
pub(crate) struct KeyPattern {
    name: String,
    /// The key as it is written without escapes, with its quotes. Empty if the name cannot be written so.
    plain: Vec<u8>,
    /// The last eight bytes of `plain`, and the mask of those bytes if it has fewer. Nothing matches `(1, 0)`.
    tail: (u64, u64),
}

impl KeyPattern {
    /// Returns `None` if the names are too many, or one is longer than a mask can be shifted.
    pub fn for_names(names: &[String]) -> Option<Vec<Self>> {
        let is_searchable = names.len() <= MOST_NAMES && names.iter().all(|name| name.len() < 63);
        is_searchable.then(|| names.iter().map(|name| Self::new(name)).collect())
    }

    fn new(name: &str) -> Self {
        let needs_escape = name.contains(|letter| matches!(letter, ..' ' | '"' | '\\'));
        let plain = if needs_escape { Vec::new() } else { format!("\"{name}\"").into_bytes() };
        let shift_in =
            |(tail, mask): (u64, u64), &byte: &u8| (tail >> 8 | u64::from(byte) << 56, mask >> 8 | 0xFF << 56);
        let tail = if needs_escape { (1, 0) } else { plain.iter().fold((0, 0), shift_in) };
        Self { name: name.into(), tail, plain }
    }

    /// Whether an escape other than `\u` can stand for a letter of the name.
    pub(super) fn has_short_escape(&self) -> bool {
        self.plain.is_empty() || self.plain.contains(&b'/')
    }

    /// Where this key starts, if it ends at `end`. `last` are the eight bytes before that, the last a closing quote.
    #[inline(always)]
    fn start_in(&self, bytes: &[u8], end: usize, last: u64) -> Option<usize> {
        if last & self.tail.1 != self.tail.0 || (self.plain.len() > 8 && !bytes[..end].ends_with(&self.plain)) {
            return None;
        }
        // After a backslash, the quote is inside a longer key.
        let start = end - self.plain.len();
        (bytes.get(start.wrapping_sub(1)) != Some(&b'\\')).then_some(start)
    }
}

/// A key that has one of the names. Offsets and depths count from the start of the span.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    /// Where the key starts.
    pub head: u32,
    /// Where its value starts.
    pub value: u32,
    /// The number of brackets before it.
    pub rank: u32,
    pub depth: i32,
    /// The position of its name among the patterns.
    pub name: u32,
}

/// The masks of one stride that the search needs from validation.
pub(super) struct Tokens<B> {
    pub bytes: Planes<B>,
    pub quotes: B,
    pub insides: B,
    pub colons_and_blanks: B,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Keys {
    /// The first byte inside each string of a block.
    firsts: BlockMask,
    /// The byte after each string of a block that may be a key.
    ends: BlockMask,
    hits: BlockMask,
    carries: Carries,
    pub found: Vec<Key>,
    /// The offsets just after the strings that may be wanted keys, and after those that need a closer look:
    /// they have an escape, or lie at an edge of the span.
    plain_ends: Offsets,
    awkward_ends: Offsets,
    /// For each 64 brackets, the number of opening ones before them, and which of them open.
    opens: Vec<(u32, u64)>,
}

/// Masks of the stride before, and whether it ended in a string that has an escape.
#[derive(Default)]
struct Carries {
    opening: Mask,
    closing: Mask,
    first_letters: [Mask; MOST_NAMES],
    escaped_closing: Mask,
    in_escaped_string: Carry,
}

impl Keys {
    pub fn clear(&mut self) {
        self.plain_ends.truncate(0);
        self.awkward_ends.truncate(0);
        self.carries = Carries::default();
    }

    /// Lists the strings in a block that may be wanted keys. `has_escapes` says whether any escape could be in one.
    ///
    /// ```text
    /// bytes           {"id":1,"in":"id","idea":2}    searching for "id"
    /// firsts          ..1......1....1....1.......
    /// ends            .....1......1...........1..    after a string, and a colon or a blank
    /// first_letters   ..1......1....1....1.......
    /// hits            .....1......1..............    `first_letters` moved on by 3, and `ends`
    /// ```
    #[inline(always)]
    pub fn mark<S: Simd>(
        &mut self,
        simd: S,
        (number, block): (usize, Block),
        patterns: &[KeyPattern],
        has_escapes: bool,
        tokens: impl Fn(usize) -> Tokens<S::Bits>,
    ) {
        let Self { firsts, ends, hits, carries, .. } = self;
        let (mut opening, mut closing) = (simd.bits(carries.opening), simd.bits(carries.closing));
        for stride in block.strides() {
            let Tokens { quotes, insides, colons_and_blanks, .. } = tokens(stride);
            firsts[stride] = (quotes & insides).advance(&mut opening).words();
            ends[stride] = ((quotes & !insides).advance(&mut closing) & colons_and_blanks).words();
            hits[stride] = [0; 4];
        }
        (carries.opening, carries.closing) = (opening.words(), closing.words());

        for (pattern, carry) in patterns.iter().zip(&mut carries.first_letters) {
            let Some(&letter) = pattern.plain.get(1) else { continue };
            let (mut previous, distance) = (simd.bits(*carry), pattern.plain.len() as u32 - 1);
            for stride in block.strides() {
                // The low five bits tell the letters apart.
                let (Planes(planes), mut first_letters) = (tokens(stride).bytes, simd.bits(firsts[stride]));
                for (bit, &plane) in planes[..5].iter().enumerate() {
                    first_letters = first_letters & (plane ^ simd.splat(u64::from(letter >> bit & 1).wrapping_sub(1)));
                }
                let moved = first_letters.shifted(std::mem::replace(&mut previous, first_letters), distance);
                hits[stride] = (simd.bits(hits[stride]) | (moved & simd.bits(ends[stride]))).words();
            }
            *carry = previous.words();
        }
        let base = (number * BLOCK) as u32;
        self.plain_ends.extend(base, hits[block.strides()].as_flattened());

        let mut previous = simd.bits(carries.escaped_closing);
        if has_escapes || carries.in_escaped_string != 0 || previous.any() {
            let (mut carry, mut any) = (carries.in_escaped_string, simd.splat(0));
            for stride in block.strides() {
                let Tokens { bytes, insides, .. } = tokens(stride);
                let closing = (bytes.is(b'\\') & insides).add_to(insides, &mut carry) & !insides;
                let escaped = closing.advance(&mut previous) & simd.bits(ends[stride]);
                (hits[stride], any) = (escaped.words(), any | escaped);
            }
            (carries.escaped_closing, carries.in_escaped_string) = (previous.words(), carry);
            if any.any() {
                self.awkward_ends.extend(base, hits[block.strides()].as_flattened());
            }
        }
    }

    /// Compares the listed strings with the names, and fills `found`.
    #[inline(always)]
    pub fn confirm(&mut self, bytes: &[u8], masks: &Masks, patterns: &[KeyPattern]) {
        let Self { found, plain_ends, awkward_ends, opens, .. } = self;
        let mut total = 0;
        opens.clear();
        for &word in &masks.opens.as_chunks::<8>().0[..=masks.bracket_count / 64] {
            opens.push((total, u64::from_le_bytes(word)));
            total += u64::from_le_bytes(word).count_ones();
        }
        let depths = Depths { masks, opens };
        found.clear();
        for end in plain_ends.as_slice().iter().map(|&end| end as usize) {
            let Some(&[ref last @ .., colon, next]) =
                bytes.get(end.wrapping_sub(8)..).and_then(<[u8]>::first_chunk::<10>)
            else {
                awkward_ends.push(end as u32);
                continue;
            };
            for (name, pattern) in patterns.iter().enumerate() {
                if let Some(head) = pattern.start_in(bytes, end, u64::from_le_bytes(*last)) {
                    if let Some(value) =
                        if colon == b':' && next > b' ' { Some(end + 1) } else { value_after(bytes, end) }
                    {
                        found.push(depths.key(head, value, name));
                    }
                    break;
                }
            }
        }
        let plain = found.len();
        for end in awkward_ends.as_slice().iter().map(|&end| end as usize) {
            if let Some(value) = value_after(bytes, end)
                && let Some(key) = last_string(&bytes[..end])
                && let Some(name) = patterns.iter().position(|pattern| string_is(&bytes[key.clone()], &pattern.name))
            {
                found.push(depths.key(key.start, value, name));
            }
        }
        if found.len() > plain {
            found.sort_by_key(|key| key.head);
            found.dedup_by_key(|key| key.head);
        }
    }
}

/// Where the value starts, if the string that ends at `end` is a key.
#[inline(always)]
fn value_after(bytes: &[u8], end: usize) -> Option<usize> {
    let colon = skip_whitespace(bytes, end);
    (bytes.get(colon) == Some(&b':')).then(|| skip_whitespace(bytes, colon + 1))
}

/// What it takes to find the depth at any offset.
struct Depths<'a> {
    masks: &'a Masks,
    opens: &'a [(u32, u64)],
}

impl Depths<'_> {
    #[inline(always)]
    fn key(&self, head: usize, value: usize, name: usize) -> Key {
        let rank = self.masks.rank(head);
        let (opens_before, opens) = self.opens[rank / 64];
        let depth = 2 * (opens_before + (opens & ((1 << (rank % 64)) - 1)).count_ones()) as i32 - rank as i32;
        Key { head: head as u32, value: value as u32, rank: rank as u32, depth, name: name as u32 }
    }
}
