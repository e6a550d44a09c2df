//! Checks what follows each `&`.

use super::names::{LONGEST_KEY, Names, key, key_of, word};
use crate::format::xml::exact::chars::Charset;
use crate::format::xml::exact::cursor::{Cursor, Reference};

#[derive(Default)]
pub(crate) struct References {
    /// The offsets of the references to the document's own entities, in order.
    pub places: Vec<u32>,
    pub entities: Names,
}

impl References {
    pub(super) fn run(&mut self, bytes: &[u8], ampersands: &[u32], not_text: &mut [u64], unverified: &mut Vec<u32>) {
        self.entities.clear();
        self.places.clear();
        for at in ampersands.iter().map(|&at| at as usize).filter(|&at| !is_predefined(word(bytes, at))) {
            match read(bytes, at) {
                Some(Reference::Char(_)) => continue,
                Some(Reference::Entity(name))
                    if self.entities.number(key(bytes, at + 1, name.len()), 256).is_some() =>
                {
                    self.places.push(at as u32);
                }
                _ => unverified.push(at as u32),
            }
            not_text[at / 64] |= 1 << (at % 64);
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

/// Reads a reference. Returns `None` if it is malformed, long or not ASCII.
#[inline(never)]
fn read(bytes: &[u8], at: usize) -> Option<Reference<'_>> {
    Cursor::new(&bytes[at..at + LONGEST_KEY + 2], 0, Charset::Ascii).well_formed_reference()
}
