//! Searches and comparisons for text that mostly ends sooner than a call to `memchr` or `memcmp` has started.

use std::ops::Range;

/// The first position in `range` whose byte is one of `needles` or is less than `below`, or else the range's end.
///
/// It may look at bytes past the range, so that a short range within a longer text takes one load.
#[inline(always)]
pub(crate) fn find<const N: usize>(bytes: &[u8], range: Range<usize>, needles: [u8; N], below: u8) -> usize {
    let mut at = range.start;
    while at < range.end {
        let Some(block) = bytes.get(at..at + 16).and_then(<[u8]>::first_chunk) else {
            return find_near_end(bytes, at..range.end, needles, below);
        };
        if let Some(found) = first_in(block, needles, below) {
            return range.end.min(at + found);
        }
        at += 16;
    }
    range.end
}

/// The same, where fewer than 16 bytes are left.
#[inline]
fn find_near_end<const N: usize>(bytes: &[u8], range: Range<usize>, needles: [u8; N], below: u8) -> usize {
    let Some(last) = bytes.last_chunk().filter(|_| range.start < bytes.len()) else {
        let is_needle = |byte: &u8| *byte < below || needles.iter().any(|needle| needle == byte);
        let rest = bytes.get(range.clone()).unwrap_or_default();
        return rest.iter().position(is_needle).map_or(range.end, |found| range.start + found);
    };
    // What the shift fills in lies past the range, so it does no harm if it matches.
    let block = (u128::from_le_bytes(*last) >> (8 * (range.start + 16 - bytes.len()))).to_le_bytes();
    first_in(&block, needles, below).map_or(range.end, |found| range.end.min(range.start + found))
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn first_in<const N: usize>(block: &[u8; 16], needles: [u8; N], below: u8) -> Option<usize> {
    let marks = marks(block, needles, below);
    (marks != 0).then_some(marks.trailing_zeros() as usize)
}

/// The 16 bytes from `at` on, with zeros after the end of `bytes`. `None` if there is no byte at `at`.
#[inline(always)]
pub(crate) fn block(bytes: &[u8], at: usize) -> Option<[u8; 16]> {
    let rest = bytes.get(at..).filter(|rest| !rest.is_empty())?;
    Some(rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    }))
}

/// One bit for each byte of the block that is one of `needles` or is less than `below`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn marks<const N: usize>(block: &[u8; 16], needles: [u8; N], below: u8) -> u64 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2. `block` is 16 readable bytes, and this load needs no alignment.
    unsafe {
        let block = _mm_loadu_si128(block.as_ptr().cast());
        let mut marks = match below.checked_sub(1) {
            Some(highest) => _mm_cmpeq_epi8(_mm_min_epu8(block, _mm_set1_epi8(highest as i8)), block),
            None => _mm_setzero_si128(),
        };
        for needle in needles {
            marks = _mm_or_si128(marks, _mm_cmpeq_epi8(block, _mm_set1_epi8(needle as i8)));
        }
        _mm_movemask_epi8(marks) as u64
    }
}

#[cfg(not(target_arch = "x86_64"))]
use self::first_in_words as first_in;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use self::marks_in_words as marks;

/// `below` must be at most 128.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn first_in_words<const N: usize>(block: &[u8; 16], needles: [u8; N], below: u8) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    // A borrow can mark a byte falsely, but only above one that is truly marked.
    let less = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
    for (number, word) in block.as_chunks().0.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let mut marks = less(word, below);
        for needle in needles {
            marks |= less(word ^ (ONES * u64::from(needle)), 1);
        }
        if marks != 0 {
            return Some(8 * number + marks.trailing_zeros() as usize / 8);
        }
    }
    None
}

/// `below` must be at most 128.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub(crate) fn marks_in_words<const N: usize>(block: &[u8; 16], needles: [u8; N], below: u8) -> u64 {
    const ONES: u64 = u64::MAX / 255;
    const HIGH: u64 = ONES << 7;
    // With the high bits set beforehand, no byte borrows from the next.
    let less = |word: u64, limit: u8| !((word | HIGH) - ONES * u64::from(limit)) & !word & HIGH;
    let mut all = 0;
    for (number, word) in block.as_chunks().0.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let mut marks = less(word, below);
        for needle in needles {
            marks |= less(word ^ (ONES * u64::from(needle)), 1);
        }
        // The product gathers the eight high bits in its top byte.
        all |= (marks >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * number);
    }
    all
}

/// For each bit, the XOR of the marks up to it. Given quotes, that marks each string without its closing quote.
#[inline(always)]
pub(crate) fn running_xor(marks: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(marks, |marks, by| marks ^ marks << by)
}

/// Appends `bytes[range]` to `out`.
#[inline(always)]
pub(crate) fn append(bytes: &[u8], range: Range<usize>, out: &mut Vec<u8>) {
    // A copy of fixed length is one load and one store. What it takes too much is cut off again.
    match bytes.get(range.start..).and_then(<[u8]>::first_chunk::<16>) {
        Some(block) if range.len() <= 16 => {
            let len = out.len() + range.len();
            out.extend_from_slice(block);
            out.truncate(len);
        }
        _ => out.extend_from_slice(&bytes[range]),
    }
}

/// As `==`.
#[inline(always)]
pub(crate) fn equal(left: &[u8], right: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(left: &[u8], right: &[u8]) -> bool {
        left.first_chunk::<N>() == right.first_chunk() && left.last_chunk::<N>() == right.last_chunk()
    }
    left.len() == right.len()
        && match left.len() {
            0 => true,
            1 => left[0] == right[0],
            2..4 => same_ends::<2>(left, right),
            4..8 => same_ends::<4>(left, right),
            8..=16 => same_ends::<8>(left, right),
            _ => left == right,
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_is_found_at_each_place_or_passed_over() {
        for (byte, at) in (0..=255).flat_map(|byte| (0..40).map(move |at| (byte, at))) {
            let mut bytes = [b'x'; 40];
            bytes[at] = byte;
            let expected = matches!(byte, 0..0x20 | b'"' | 0xE9).then_some(at);
            for end in [17, 40] {
                assert_eq!(find(&bytes, 0..end, [b'"', 0xE9], 0x20), expected.unwrap_or(end).min(end));
            }
            let block = bytes.first_chunk().unwrap();
            assert_eq!(first_in_words(block, [b'"', 0xE9], 0x20), expected.filter(|&at| at < 16));
            let bit = expected.filter(|&at| at < 16).map_or(0, |at| 1 << at);
            assert_eq!([marks, marks_in_words].map(|marks| marks(block, [b'"', 0xE9], 0x20)), [bit; 2]);
            assert!((0..40).all(|len| equal(&bytes[..len], &[b'x'; 40][..len]) == (byte == b'x' || at >= len)));
        }
    }
}
