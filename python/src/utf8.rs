//! Encodes code points as UTF-8, a block at a time. CPython's encoder takes one at a time, which costs more than
//! cutting the text does.

use std::hint::{black_box, select_unpredictable};

const BLOCK: usize = 16;

/// Encodes into `buffer`, and gives the part of it that was filled. `None` if there is a surrogate.
pub(crate) fn encode<'a>(points: &[u32], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    buffer.resize(buffer.len().max(4 * points.len()), 0);
    let (blocks, rest) = points.as_chunks::<BLOCK>();
    let mut len = 0;
    for block in blocks {
        len += encode_block(block, buffer[len..].first_chunk_mut()?)?;
    }
    len += encode_each(rest, &mut buffer[len..])?;
    Some(&buffer[..len])
}

/// The tests and the words of a block are plain arithmetic, so that the compiler makes vector code of them.
#[inline(always)]
fn encode_block(block: &[u32; BLOCK], out: &mut [u8; 4 * BLOCK]) -> Option<usize> {
    if union(block, |point| point) < 0x80 {
        for (byte, &point) in out.iter_mut().zip(block) {
            *byte = point as u8;
        }
        return Some(BLOCK);
    }
    // Each of these is negative for the characters that it is named after.
    let surrogate_or_long = |point: u32| (point >> 11 ^ 0xD800 >> 11).wrapping_sub(1) | 0xFFFF_u32.wrapping_sub(point);
    let short = |point: u32| point.wrapping_sub(0x800);
    if union(block, |point| surrogate_or_long(point) | short(point)).cast_signed() >= 0 {
        return Some(write_three_bytes_each(block, out));
    }
    if union(block, surrogate_or_long).cast_signed() >= 0 {
        return Some(write_up_to_three_bytes_each(block, out));
    }
    encode_each(block, out)
}

#[inline(always)]
fn union(block: &[u32; BLOCK], bits: impl Fn(u32) -> u32) -> u32 {
    block.iter().fold(0, |union, &point| union | bits(point))
}

/// Each character is stored as four bytes, and the next one overwrites the byte that is too many.
#[inline(never)]
fn write_three_bytes_each(block: &[u32; BLOCK], out: &mut [u8; 4 * BLOCK]) -> usize {
    let mut words = *block;
    words.iter_mut().for_each(|word| *word = three_bytes(*word));
    // Without this, the compiler would work each word out on its own.
    for (number, word) in black_box(&words).iter().enumerate() {
        out[3 * number..][..4].copy_from_slice(&word.to_le_bytes());
    }
    3 * BLOCK
}

#[inline(never)]
fn write_up_to_three_bytes_each(block: &[u32; BLOCK], out: &mut [u8; 4 * BLOCK]) -> usize {
    let (mut words, mut lens) = ([0; BLOCK], [0; BLOCK]);
    for ((word, len), &point) in words.iter_mut().zip(&mut lens).zip(block) {
        let two_bytes = 0x80C0 | point >> 6 | (point & 0x3F) << 8;
        let short = select_unpredictable(point < 0x80, point, two_bytes);
        *word = select_unpredictable(point < 0x800, short, three_bytes(point));
        *len = 1 + u32::from(point >= 0x80) + u32::from(point >= 0x800);
    }
    let mut at = 0;
    for (word, &len) in black_box(&words).iter().zip(black_box(&lens)) {
        out[at..][..4].copy_from_slice(&word.to_le_bytes());
        at += len as usize;
    }
    at
}

/// `1110xxxx 10xxxxxx 10xxxxxx`, with the first byte lowest.
#[inline(always)]
fn three_bytes(point: u32) -> u32 {
    0x80_80E0 | point >> 12 | (point & 0xFC0) << 2 | (point & 0x3F) << 16
}

fn encode_each(points: &[u32], out: &mut [u8]) -> Option<usize> {
    points.iter().try_fold(0, |len, &point| Some(len + char::from_u32(point)?.encode_utf8(&mut out[len..]).len()))
}
