//! Chooses where a chunk ends, and where the overlap of the next one starts.
//!
//! The text here begins with the chunk's own overlap, which counts towards its size, and goes on past where it can end:
//!
//! ```text
//! 0         body               half full            full
//! | overlap | ................ | where the cut falls | lookahead |
//! ```

use std::ops::RangeInclusive;

use super::Measure;
use super::boundaries::{Boundaries, Level, WORD_BLOCK};
use super::search::{Sample, Search};
use crate::error::Result;

pub(super) type Function<'a> = &'a (dyn Fn(&str) -> Result<u64> + Send + Sync);

/// The end of the chunk, for a measure that says at once which lengths are from half full to full. `None` if not even
/// one grapheme fits.
pub(super) fn counted(text: &str, body: usize, half_to_full: RangeInclusive<usize>) -> Option<usize> {
    let (boundaries, (half, full)) = (Boundaries(text), half_to_full.into_inner());
    let best = Level::LARGEST_FIRST.into_iter().find_map(|level| boundaries.last(level, half.max(body + 1)..=full));
    best.or_else(|| boundaries.last(Level::Grapheme, body + 1..=half.min(full)))
}

/// As [`counted`], for a function. The search knows already that the length `too_long` does not fit.
pub(super) fn measured(
    text: &str,
    body: usize,
    too_long: usize,
    search: &mut Search,
    function: Function,
) -> Result<Option<Sample>> {
    let (boundaries, half) = (Boundaries(text), search.max_size.div_ceil(2));
    for level in Level::LARGEST_FIRST {
        let lengths = boundaries.all(level, body + 1..=too_long);
        let min_size = if level == Level::Grapheme { 0 } else { half };
        let found = search.longest(lengths, min_size, |at| boundaries.is_grapheme(at), |at| function(&text[..at]))?;
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// Where the overlap of the next chunk starts: at the first word from which the rest of this one fits, or else at the
/// first such grapheme.
pub(super) fn counted_overlap(chunk: &str, overlap: u64, measure: Measure) -> usize {
    let overlap = usize::try_from(overlap).unwrap_or(usize::MAX);
    let earliest = match measure {
        Measure::Bytes => chunk.len().saturating_sub(overlap),
        Measure::Characters => chunk.char_indices().rev().take(overlap).last().map_or(chunk.len(), |(at, _)| at),
    };
    if earliest == 0 {
        return 0;
    }
    let boundaries = Boundaries(chunk);
    let (mut start, mut block) = (earliest, WORD_BLOCK);
    while start < chunk.len() {
        let words = boundaries.all(Level::Word, start..=start + block);
        if let Some(at) = words.into_iter().find(|&at| starts_word(chunk, at) && boundaries.is_grapheme(at)) {
            return at;
        }
        (start, block) = (start + block + 1, block * 2);
    }
    (earliest..chunk.len()).find(|&at| boundaries.is_grapheme(at)).unwrap_or(chunk.len())
}

/// As [`counted_overlap`], for a function. `size` is that of the chunk.
pub(super) fn measured_overlap(chunk: &str, size: u64, overlap: u64, function: Function) -> Result<usize> {
    if size <= overlap {
        return Ok(0);
    }
    let (boundaries, end) = (Boundaries(chunk), chunk.len());
    let mut search = Search { max_size: overlap, samples: vec![Sample { len: end, size }] };
    for level in [Level::Word, Level::Grapheme] {
        let starts = boundaries.all(level, 1..=end).into_iter().rev();
        let lengths = starts.filter(|&at| level == Level::Grapheme || starts_word(chunk, at)).map(|at| end - at);
        let is_allowed = |len| boundaries.is_grapheme(end - len);
        if let Some(found) = search.longest(lengths.collect(), 0, is_allowed, |len| function(&chunk[end - len..]))? {
            return Ok(end - found.len);
        }
    }
    Ok(end)
}

fn starts_word(text: &str, boundary: usize) -> bool {
    !text[boundary..].starts_with(char::is_whitespace)
}

/// The offset at which `bytes` have had `count` characters, or else how many they lack. The bytes need not be valid.
pub(super) fn skip_characters(bytes: &[u8], count: usize) -> Result<usize, usize> {
    let (mut at, mut left) = (0, count);
    skip_blocks::<128>(bytes, count, &mut at, &mut left);
    skip_blocks::<16>(bytes, count, &mut at, &mut left);
    // A character has at least one byte, so taking as many bytes as there are characters left never goes too far.
    // Bytes that are not UTF-8 may have no character at all, which the last condition is for.
    while left > 0 && at < bytes.len() && at / 4 < count {
        let step = &bytes[at..bytes.len().min(at.saturating_add(left))];
        left -= count_characters(step);
        at += step.len();
    }
    if left > 0 && at / 4 < count {
        return Err(left);
    }
    Ok(at + bytes[at..].iter().take(3).take_while(|&&byte| is_continuation(byte)).count())
}

/// Passes over whole blocks for as long as each has fewer characters than are left.
#[inline(always)]
fn skip_blocks<const LEN: usize>(bytes: &[u8], count: usize, at: &mut usize, left: &mut usize) {
    for block in bytes[*at..].as_chunks::<LEN>().0 {
        let characters = count_characters(block);
        if characters >= *left || *at / 4 >= count {
            return;
        }
        (*at, *left) = (*at + LEN, *left - characters);
    }
}

/// The number of characters that start in these bytes of UTF-8.
#[inline(always)]
pub fn count_characters(bytes: &[u8]) -> usize {
    // Sums of one byte each are what the compiler turns into vector code.
    let starts = |block: &[u8]| block.iter().map(|&byte| u8::from(!is_continuation(byte))).fold(0, u8::wrapping_add);
    let (blocks, rest) = bytes.as_chunks::<128>();
    blocks.iter().map(|block| usize::from(starts(block))).sum::<usize>() + usize::from(starts(rest))
}

#[inline]
pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}
