//! The second stage: checks what follows each `&`.

use super::lexical::Masks;
use super::names::{LONGEST_KEY, Names, key, key_of, word};
use super::needs::{DOUBT, ENTITIES};
use crate::scan::xml::chars::Charset;
use crate::scan::xml::cursor::{Cursor, Reference};
use crate::simd::{Kernel, Offsets, STRIDE, Simd};

const MOST_ENTITIES: usize = 256;

pub(super) struct Check<'a> {
    pub bytes: &'a [u8],
    pub len: usize,
    pub masks: &'a mut Masks,
    pub doubts: &'a mut Vec<(u32, u64)>,
    pub entities: &'a mut Names,
}

impl Kernel for Check<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let Self { bytes, len, masks, doubts, entities } = self;
        entities.clear();
        let mut places = Offsets::default();
        for (group, words) in masks.ampersands[..len / STRIDE].as_flattened().chunks(64).enumerate() {
            if words.iter().fold(0, |any, word| any | word) == 0 {
                continue;
            }
            places.truncate(0);
            places.extend(4096 * group as u32, words);
            for at in places.as_slice().iter().map(|&at| at as usize) {
                if !is_predefined(word(bytes, at))
                    && let Some(need) = need(bytes, at, entities)
                {
                    doubts.push((at as u32, need));
                    masks.not_text.as_flattened_mut()[at / 64] |= 1 << (at % 64);
                }
            }
        }
    }
}

/// Whether eight bytes start with one of the five references that need no declaration.
#[inline(always)]
fn is_predefined(word: u64) -> bool {
    /// The two bytes after the `&` tell the five apart.
    const fn slot(word: u64) -> usize {
        ((word >> 8).wrapping_add(word >> 16) & 31) as usize
    }
    /// A mask, and what must be under it.
    static TABLE: [(u64, u64); 32] = {
        let references: [&[u8]; 5] = [b"&lt;", b"&gt;", b"&amp;", b"&quot;", b"&apos;"];
        let (mut table, mut at) = ([(0, 1); 32], 0);
        while at < references.len() {
            let word = key_of(references[at]) as u64;
            assert!(table[slot(word)].0 == 0);
            table[slot(word)] = ((1 << (8 * references[at].len())) - 1, word);
            at += 1;
        }
        table
    };
    let (mask, reference) = TABLE[slot(word)];
    word & mask == reference
}

/// What the reference at `at` leaves to the plain scan.
#[inline(never)]
fn need(bytes: &[u8], at: usize, entities: &mut Names) -> Option<u64> {
    match Cursor::new(&bytes[at..at + LONGEST_KEY + 2], 0, Charset::Ascii).well_formed_reference() {
        Some(Reference::Char(_)) => None,
        Some(Reference::Entity(name)) => {
            Some(entities.number(key(bytes, at + 1, name.len()), MOST_ENTITIES).map_or(DOUBT, |_| ENTITIES))
        }
        None => Some(DOUBT),
    }
}
