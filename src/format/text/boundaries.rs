//! Finds the places where a text may be cut, and reads as little around them as it can.
//!
//! A boundary is the offset at which the next chunk would start. The ranges here are inclusive, and need not start or
//! end at a character.

use std::ops::{Range, RangeInclusive};

use unicode_segmentation::{GraphemeCursor, UnicodeSegmentation};

use super::classes::Class;

/// The bytes in which a word boundary is first looked for.
pub(super) const WORD_BLOCK: usize = 16;

/// A kind of boundary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    /// After a line that has nothing but spaces and tabs.
    Paragraph,
    /// After LF, CRLF or CR.
    Line,
    Sentence,
    Word,
    Grapheme,
}

impl Level {
    pub const LARGEST_FIRST: [Self; 5] = [Self::Paragraph, Self::Line, Self::Sentence, Self::Word, Self::Grapheme];
}

/// The boundaries of this text. Its start and its end are none.
#[derive(Clone, Copy)]
pub(super) struct Boundaries<'a>(pub &'a str);

impl Boundaries<'_> {
    /// The last boundary of this kind in the range.
    pub fn last(self, level: Level, range: RangeInclusive<usize>) -> Option<usize> {
        let (first, last) = self.clamp(range)?.into_inner();
        let is_grapheme = |&at: &usize| self.is_grapheme(at);
        match level {
            Level::Paragraph | Level::Line => self.line_ends(level, first, last).next_back(),
            Level::Grapheme => (first..=last).rfind(is_grapheme),
            Level::Sentence => {
                // A sentence ends between a terminator and the next letter, so only those stretches are looked at.
                let (start, mut end) = (self.letter_before(first), self.floor(last));
                while let Some(terminator) = self.rfind(Class::Terminator, start..end) {
                    let stretch = self.letter_before(terminator)..self.past_letter(terminator);
                    end = stretch.start.max(start);
                    let found = self.sentence_ends(stretch).into_iter().filter(|at| (first..=last).contains(at));
                    if let Some(at) = found.rev().find(is_grapheme) {
                        return Some(at);
                    }
                }
                None
            }
            Level::Word => {
                let (mut end, mut block) = (last, WORD_BLOCK);
                while end >= first {
                    let start = end.saturating_sub(block).max(first);
                    if let Some(at) = self.all(level, start..=end).into_iter().rfind(is_grapheme) {
                        return Some(at);
                    }
                    (end, block) = (start - 1, block * 2);
                }
                None
            }
        }
    }

    /// All the boundaries of this kind in the range, in order. A rare one of a sentence or a word lies inside a
    /// grapheme, so the caller checks the one that it picks with [`is_grapheme`](Self::is_grapheme).
    pub fn all(self, level: Level, range: RangeInclusive<usize>) -> Vec<usize> {
        let Some(range) = self.clamp(range) else { return Vec::new() };
        let (text, first, last) = (self.0, *range.start(), *range.end());
        let context = || self.letter_before(first)..self.past_letter(last);
        let mut found: Vec<_> = match level {
            Level::Paragraph | Level::Line => self.line_ends(level, first, last).collect(),
            Level::Sentence => self.sentence_ends(context()),
            Level::Word => {
                let context = context();
                text[context.clone()].split_word_bound_indices().map(|(at, _)| context.start + at).collect()
            }
            Level::Grapheme => text.grapheme_indices(true).map(|(at, _)| at).take_while(|&at| at <= last).collect(),
        };
        found.retain(|at| range.contains(at));
        found
    }

    pub fn is_grapheme(self, at: usize) -> bool {
        self.0.is_char_boundary(at) && GraphemeCursor::new(at, self.0.len(), true).is_boundary(self.0, 0) == Ok(true)
    }

    /// The start of the character that has this offset.
    pub fn floor(self, at: usize) -> usize {
        (0..=at.min(self.0.len())).rfind(|&at| self.0.is_char_boundary(at)).unwrap_or(0)
    }

    fn clamp(self, range: RangeInclusive<usize>) -> Option<RangeInclusive<usize>> {
        let inside = (*range.start()).max(1)..=(*range.end()).min(self.0.len().checked_sub(1)?);
        (!inside.is_empty()).then_some(inside)
    }

    fn line_ends(self, level: Level, first: usize, last: usize) -> impl DoubleEndedIterator<Item = usize> {
        let bytes = self.0.as_bytes();
        let follows_blank_line = |before: &[u8]| {
            let line = before.strip_suffix(b"\r\n").unwrap_or(&before[..before.len() - 1]);
            matches!(line.iter().rfind(|byte| !matches!(byte, b' ' | b'\t')), Some(b'\n' | b'\r'))
        };
        memchr::memchr2_iter(b'\n', b'\r', &bytes[first - 1..last])
            .map(move |at| first + at)
            .filter(move |&at| &bytes[at - 1..=at] != b"\r\n")
            .filter(move |&at| level == Level::Line || follows_blank_line(&bytes[..at]))
    }

    /// The boundaries inside a stretch that starts and ends with a letter, or with the text.
    fn sentence_ends(self, stretch: Range<usize>) -> Vec<usize> {
        // After a full stop, the library looks ahead anew from each space or bracket, which takes quadratic time. A run
        // of either means the same as one, so it is shown only one.
        let (mut shown, mut previous) = (String::with_capacity(stretch.len()), Class::Other);
        // For each character that is left out: the length of `shown` there, and all the bytes left out so far.
        let mut left_out = Vec::new();
        for (at, character) in self.0[stretch.clone()].char_indices() {
            let class = Class::of(character);
            if class == previous && matches!(class, Class::Space | Class::Close) {
                left_out.push((shown.len(), at + character.len_utf8() - shown.len()));
            } else {
                shown.push(character);
            }
            if class != Class::Extend {
                previous = class;
            }
        }
        let offset_in_text = |at: usize| {
            let earlier = &left_out[..left_out.partition_point(|&(place, _)| place <= at)];
            stretch.start + at + earlier.last().map_or(0, |&(_, bytes)| bytes)
        };
        shown.split_sentence_bound_indices().skip(1).map(|(at, _)| offset_in_text(at)).collect()
    }

    fn rfind(self, class: Class, range: Range<usize>) -> Option<usize> {
        self.0[range.clone()].rfind(|character| Class::of(character) == class).map(|at| range.start + at)
    }

    /// The start of the last letter that ends by `at`, or of the text.
    fn letter_before(self, at: usize) -> usize {
        self.rfind(Class::Letter, 0..self.floor(at)).unwrap_or(0)
    }

    /// The end of the first letter that ends after `at`, or of the text.
    fn past_letter(self, at: usize) -> usize {
        let at = self.floor(at);
        let letter = self.0[at..].char_indices().find(|&(_, character)| Class::of(character) == Class::Letter);
        letter.map_or(self.0.len(), |(offset, letter)| at + offset + letter.len_utf8())
    }
}
