//! What the first stage finds in a span: where its brackets and commas are, and two packed bits for each bracket.
//!
//! ```text
//! bytes       ,{"a":[1,2]}
//! brackets    .1....1...11    one bit for each byte
//! commas      1.......1...
//! opens        1    1   00    one bit for each bracket
//! in_object    0    1   01
//! ```

use super::{BLOCK, BLOCK_STRIDES, Block, BlockMask, Text};
use crate::simd::{Aligned, BEFORE, STRIDE, Simd};

#[derive(Default)]
pub(super) struct Masks {
    /// The length of the span.
    pub len: usize,
    /// One entry for each block. It may be longer than the span needs.
    pub blocks: Vec<Aligned<BlockMasks>>,
    /// A bit for each bracket: whether it opens.
    pub opens: Vec<u8>,
    /// A bit for each bracket: whether the tokens before it are in an object. Without validation: whether it is a brace.
    pub in_object: Vec<u8>,
    pub bracket_count: usize,
    /// Whether the tokens after the last bracket are in an object, if they show it.
    pub ends_in_object: Option<bool>,
    /// How many values have no comma, colon or opening bracket before them. Only top-level values may.
    pub unseparated: usize,
    /// How many record separators validation has taken for whitespace. They may only stand between top-level values.
    pub record_separators: usize,
}

/// The brackets and commas of one block that are outside strings.
#[derive(Clone, Default)]
#[repr(C)]
pub(super) struct BlockMasks {
    pub brackets: BlockMask,
    pub commas: BlockMask,
    /// The number of brackets in the span before each stride, and after the last.
    pub brackets_before: [u32; BLOCK_STRIDES + 1],
}

/// The bits of [`Masks::opens`] and [`Masks::in_object`] before they are packed: each still lies at its bracket's byte.
#[derive(Default)]
pub(super) struct BracketBits {
    pub opens: BlockMask,
    pub objects: BlockMask,
}

impl Masks {
    #[inline]
    pub fn prepare(&mut self, text: &Text) {
        let blocks = text.blocks();
        self.len = text.bytes.len();
        if self.blocks.len() < blocks {
            self.blocks.resize_with(blocks, Default::default);
            // Room for any number of brackets, and for reading and writing whole words at the end.
            self.opens.resize(blocks * BLOCK / 8 + 16, 0);
            self.in_object.resize(blocks * BLOCK / 8 + 16, 0);
        }
        (self.bracket_count, self.unseparated, self.record_separators, self.ends_in_object) = (0, 0, 0, None);
    }

    /// Takes out the comma that [`Text`] adds.
    #[inline]
    pub fn forget_comma(&mut self) {
        let at = self.len;
        self.blocks[at / BLOCK].0.commas.as_flattened_mut()[at % BLOCK / 64] &= !(1 << (at % 64));
    }

    /// The number of brackets before an offset.
    #[inline(always)]
    pub fn rank(&self, at: usize) -> usize {
        let (block, stride) = (&self.blocks[at / BLOCK].0, at % BLOCK / STRIDE);
        let earlier = block.brackets[stride].iter().zip(&BEFORE[at % STRIDE]);
        earlier.fold(block.brackets_before[stride], |rank, (word, before)| rank + (word & before).count_ones()) as usize
    }

    /// The offset of the bracket that has `rank` brackets before it. It must exist, and not lie before `from`.
    #[inline(always)]
    pub fn select<S: Simd>(&self, simd: S, rank: usize, from: usize) -> usize {
        let mut number = from / STRIDE;
        loop {
            let (block, stride) = (&self.blocks[number / BLOCK_STRIDES].0, number % BLOCK_STRIDES);
            if block.brackets_before[stride + 1] as usize > rank {
                let (words, rank) = (&block.brackets[stride], rank as u32 - block.brackets_before[stride]);
                let (first, second, third) = (words[0].count_ones(), words[1].count_ones(), words[2].count_ones());
                let before = [0, first, first + second, first + second + third];
                let word =
                    usize::from(before[1] <= rank) + usize::from(before[2] <= rank) + usize::from(before[3] <= rank);
                let bit = simd.deposit(1 << (rank - before[word]), words[word]).trailing_zeros();
                return STRIDE * number + 64 * word + bit as usize;
            }
            number += 1;
        }
    }

    /// The brackets and commas among the 64 bytes from `64 * word` on.
    #[inline(always)]
    pub fn structurals(&self, word: usize) -> u64 {
        let (block, word) = (&self.blocks[word / (BLOCK / 64)].0, word % (BLOCK / 64));
        block.brackets.as_flattened()[word] | block.commas.as_flattened()[word]
    }

    /// Appends the two bits of each bracket in a block.
    #[inline(always)]
    pub fn pack<S: Simd>(&mut self, simd: S, number: usize, block: Block, bracket_bits: &BracketBits) {
        let BlockMasks { brackets, brackets_before, .. } = &mut self.blocks[number].0;
        let mut writer = BitWriter::new(&mut self.opens, &mut self.in_object, self.bracket_count);
        brackets_before[0] = writer.len as u32;
        let mut most = 0;
        for stride in block.strides() {
            block.read_ahead(simd, stride, 3..4);
            let (mut opens, mut objects, mut count) = (0_u64, 0_u64, 0);
            for word in (0..4).rev() {
                let (brackets, room) = (brackets[stride][word], brackets[stride][word].count_ones());
                opens = opens.wrapping_shl(room) | simd.extract(bracket_bits.opens[stride][word], brackets);
                objects = objects.wrapping_shl(room) | simd.extract(bracket_bits.objects[stride][word], brackets);
                count += room;
            }
            writer.write([opens, objects], count);
            (brackets_before[stride + 1], most) = (writer.len as u32, most.max(count));
        }
        if most > BitWriter::MOST {
            // A stride had more brackets than one write takes, so the block is done again, 32 bytes at a time.
            writer = BitWriter::new(&mut self.opens, &mut self.in_object, self.bracket_count);
            for half in 0..8 * block.strides().len() {
                let [brackets, opens, objects] = [&*brackets, &bracket_bits.opens, &bracket_bits.objects]
                    .map(|masks| masks.as_flattened()[half / 2] & (0xFFFF_FFFF << (half % 2 * 32)));
                writer.write([simd.extract(opens, brackets), simd.extract(objects, brackets)], brackets.count_ones());
            }
        }
        self.bracket_count = writer.len;
    }
}

/// Appends to two bit strings at once, without a branch. The unused bits of their last bytes are zeros.
struct BitWriter<'a> {
    strings: [&'a mut [u8]; 2],
    len: usize,
}

impl<'a> BitWriter<'a> {
    /// The most bits in one write: with up to seven in the last byte, they must fit a word.
    const MOST: u32 = 56;

    #[inline(always)]
    fn new(first: &'a mut [u8], second: &'a mut [u8], len: usize) -> Self {
        let second = &mut second[..first.len()];
        first[len / 8] &= (1 << (len % 8)) - 1;
        second[len / 8] &= (1 << (len % 8)) - 1;
        Self { strings: [first, second], len }
    }

    #[inline(always)]
    fn write(&mut self, bits: [u64; 2], count: u32) {
        for (string, bits) in self.strings.iter_mut().zip(bits) {
            let end = &mut string[self.len / 8..self.len / 8 + 8];
            end.copy_from_slice(&(u64::from(end[0]) | bits << (self.len % 8)).to_le_bytes());
        }
        self.len += count as usize;
    }
}
