//! The masks that the first stage leaves for the later ones, and how they read them.
//!
//! ```text
//! bytes       <p:a b="1">x<c/></p:a>
//! events      .1...1.......11..1....
//! closers     ..........1....1.....1
//! not_text    11111111111.1111111111
//! not_names   1.1.1.1111111.1111.1.1
//! ```

use crate::simd::{Kernel, Offsets, STRIDE, Simd};

/// One element for each stride.
#[derive(Default)]
pub(super) struct Masks {
    /// The first byte of a start tag's name or an attribute's, and the `/` of an end tag or an empty element.
    pub events: Vec<[u64; 4]>,
    pub ampersands: Vec<[u64; 4]>,
    /// Markup, and the references that are not plain characters.
    pub not_text: Vec<[u64; 4]>,
    /// The `>` that end tags.
    pub closers: Vec<[u64; 4]>,
    /// The colons, and the bytes outside names. It is stored as bytes, so that a word can be loaded from any offset,
    /// and a stride of ones follows it.
    pub not_names: Vec<[[u8; 8]; 4]>,
}

impl Masks {
    pub fn make_room(&mut self, strides: usize) {
        if self.not_names.len() <= strides {
            for mask in [&mut self.events, &mut self.ampersands, &mut self.not_text, &mut self.closers] {
                mask.resize(strides, [0; 4]);
            }
            self.not_names.resize(strides + 1, [[0; 8]; 4]);
        }
    }
}

/// The first mark from `at` on.
#[inline]
pub(super) fn first_one(words: &[u64], at: usize) -> Option<usize> {
    let (mut word, mut marks) = (at / 64, words.get(at / 64)? & u64::MAX << (at % 64));
    while marks == 0 {
        word += 1;
        marks = *words.get(word)?;
    }
    Some(64 * word + marks.trailing_zeros() as usize)
}

/// Lists the places of the marks in the first `len` bytes of a mask.
pub(super) struct List<'a> {
    pub mask: &'a [[u64; 4]],
    pub len: usize,
    pub places: &'a mut Offsets,
}

impl<'a> Kernel for List<'a> {
    type Output = &'a [u32];

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> &'a [u32] {
        self.places.truncate(0);
        for (page, words) in self.mask[..self.len / STRIDE].as_flattened().chunks(64).enumerate() {
            self.places.extend(4096 * page as u32, words);
        }
        self.places.as_slice()
    }
}
