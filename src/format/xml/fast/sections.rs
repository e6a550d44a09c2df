//! Finds the comments, CDATA sections and processing instructions, in which markup means nothing.

use super::masks::first_one;
use crate::format::xml::exact::chars::Charset;
use crate::format::xml::exact::cursor::Cursor;
use crate::format::xml::exact::lexer::Section;
use crate::simd::{BEFORE, STRIDE};

pub(super) struct Sections<'a> {
    bytes: &'a [u8],
    charset: Charset,
    open: Option<Section>,
    /// Where the search for the end of the open section goes on, or else for the next one.
    from: usize,
    /// The place of the first `--`, `]]>` or `?>` that has stopped a section.
    pub first_stop: usize,
}

impl<'a> Sections<'a> {
    pub fn new(bytes: &'a [u8], charset: Charset, open: Option<Section>) -> Self {
        Self { bytes, charset, open, from: 0, first_stop: usize::MAX }
    }

    #[inline(always)]
    pub fn reach_past(&self, at: usize) -> bool {
        self.open.is_some() | (self.from > at)
    }

    /// Marks the sections in the stride at `base`, less their `<`. `stops` has the `-`, the `]` and the `?`.
    #[inline(always)]
    pub fn mark(
        &mut self,
        base: usize,
        openers: [u64; 4],
        stops: &[[u64; 4]; 3],
        unverified: &mut Vec<u32>,
    ) -> [u64; 4] {
        let (mut marks, mut start) = ([0; 4], base);
        loop {
            while let Some(section) = self.open
                && let Some(place) = first_one(&stops[section as usize], self.from.saturating_sub(base))
            {
                self.stop(section, base + place, unverified);
            }
            let end = if self.open.is_some() { base + STRIDE } else { self.from };
            let [before_start, before_end] = [start, end].map(|at| &BEFORE[at.saturating_sub(base).min(STRIDE)]);
            (0..4).for_each(|word| marks[word] |= before_end[word] & !before_start[word]);
            let Some(place) = first_one(&openers, end.saturating_sub(base)) else { return marks };
            start = base + place;
            self.start(start, unverified);
        }
    }

    /// Handles the `!` or the `?` after a `<`.
    #[inline(always)]
    fn start(&mut self, at: usize, unverified: &mut Vec<u32>) {
        let rest = &self.bytes[at - 1..];
        let (open, len, is_good) = match rest {
            _ if rest.starts_with(b"<![CDATA[") => (Some(Section::Cdata), 8, true),
            _ if rest.starts_with(b"<!--") => (Some(Section::Comment), 3, true),
            [_, b'?', ..] => (Some(Section::Instruction), 1, has_good_target(rest, self.charset)),
            _ => (None, 1, false),
        };
        (self.open, self.from) = (open, at + len);
        if !is_good {
            unverified.push(at as u32);
        }
    }

    /// Handles a byte that may be the first of the section's end.
    #[inline(always)]
    fn stop(&mut self, section: Section, at: usize, unverified: &mut Vec<u32>) {
        let len = match (section, &self.bytes[at + 1..at + 3]) {
            (Section::Comment, b"->") | (Section::Cdata, b"]>") => 3,
            (Section::Instruction, [b'>', _]) => 2,
            (Section::Comment, [b'-', _]) => {
                unverified.push(at as u32);
                2
            }
            _ => return self.from = at + 1,
        };
        (self.open, self.from, self.first_stop) = (None, at + len, self.first_stop.min(at));
    }
}

#[inline(never)]
fn has_good_target(instruction: &[u8], charset: Charset) -> bool {
    // Documents that are joined have many declarations, which are not worth an error each.
    !instruction.starts_with(b"<?xml ") && Cursor::new(instruction, 0, charset).instruction_target().is_ok()
}
