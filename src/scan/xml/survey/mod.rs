//! The vector scan: finds the elements and the text of a chunk that are well-formed.
//!
//! A well-formed element is so wherever it stands, but for the prefixes and entities that it leaves undeclared. So a
//! survey need not know what came before its chunk: what it finds is of use if the plain scan gets to the very `<` or
//! into the very text. It never says that anything is wrong. What it cannot vouch for is left to the plain scan.

mod lexical;
mod names;
mod nesting;
mod references;
mod tags;

use std::ops::Range;

use memchr::memmem;

use self::lexical::{Lexical, Masks};
use self::names::Names;
use self::nesting::Nesting;
use super::chars::Charset;
use crate::scan::{Scout, Window};
use crate::simd::{Isa, STRIDE};

/// The bytes that must follow a survey, so that a name is read in whole words.
const SLACK: usize = 48;
/// Keeps offsets within 32 bits.
const LONGEST: u64 = 1 << 30;

/// What stands between an element and its being taken as read. One bit each, and one for each prefix.
pub(super) mod needs {
    /// It may not be well-formed.
    pub const DOUBT: u64 = 1;
    /// It refers to some of the survey's entities.
    pub const ENTITIES: u64 = 2;
    /// It or an element in it has the wanted local name.
    pub const HOLDS_WANTED: u64 = 4;
    pub const IS_WANTED: u64 = 8;
    pub const FIRST_PREFIX: u32 = 4;
}

#[derive(Clone, Copy, Default)]
pub(super) struct Element {
    pub start: u32,
    /// `u32::MAX` if it does not end in the survey.
    pub end: u32,
    pub name_len: u32,
    /// The number of the first element after its end. While it is open, that of its parent.
    pub next: u32,
    /// While it is open, its parent's so far.
    pub needs: u64,
    /// The bits of the prefixes that its start tag declares. The default namespace has one too.
    pub declares: u64,
}

/// What a survey must be told of the document.
#[derive(Clone, Default)]
pub(super) struct Rules {
    pub charset: Charset,
    /// The local name of the items, or nothing.
    pub wanted: Vec<u8>,
}

/// Offsets within a survey are from its `base`.
pub(crate) struct Survey {
    isa: Isa,
    pub(super) rules: Rules,
    pub(super) base: u64,
    /// The bytes that have been surveyed.
    pub(super) len: usize,
    masks: Masks,
    /// Places that add to the needs of the element around them.
    doubts: Vec<(u32, u64)>,
    nesting: Nesting,
    pub(super) entities: Names,
    /// How far the plain scan has come in the elements.
    pub(super) next: usize,
    pub(super) settled: Settled,
}

/// The needs that the plain scan has looked into, in one document and scope.
#[derive(Default)]
pub(super) struct Settled {
    pub context: (u64, u64),
    pub met: u64,
    pub unmet: u64,
    /// The prefixes that the last item declared, and the bindings that those hide.
    pub declares: u64,
    pub hidden: Vec<usize>,
}

impl Survey {
    pub(super) fn new(isa: Isa, rules: Rules) -> Self {
        Self {
            isa,
            rules,
            base: 0,
            len: 0,
            masks: Masks::default(),
            doubts: Vec::new(),
            nesting: Nesting::default(),
            entities: Names::default(),
            next: 0,
            settled: Settled::default(),
        }
    }

    pub(super) fn end(&self) -> u64 {
        self.base + self.len as u64
    }

    /// In the order of their start tags.
    pub(super) fn elements(&self) -> &[Element] {
        &self.nesting.elements[..self.nesting.count]
    }

    pub(super) fn prefixes(&self) -> &Names {
        &self.nesting.prefixes
    }

    /// The whole strides of `range` that the window leaves enough slack after.
    pub(super) fn reach(window: Window, range: Range<u64>) -> usize {
        let end = range.end.min(window.end().saturating_sub(SLACK as u64));
        end.saturating_sub(range.start).min(LONGEST) as usize / STRIDE * STRIDE
    }

    /// Surveys `range` as if it started in text. Gives false if that led to a fault, at which it has stopped.
    pub(super) fn take(&mut self, window: Window, range: Range<u64>) -> bool {
        let reach = Self::reach(window, range.clone());
        let bytes = window.get(range.start..window.end().min(range.start + (reach + SLACK) as u64));
        (self.base, self.next, self.settled) = (range.start, 1, Settled::default());
        let Self { isa, masks, doubts, rules, entities, nesting, .. } = self;
        doubts.clear();
        self.len = isa.run(Lexical { bytes: &bytes[..reach], charset: rules.charset, masks, doubts });
        isa.run(references::Check { bytes, len: self.len, masks, doubts, entities });
        doubts.sort_by_key(|&(at, _)| at);
        isa.run(nesting::Match { bytes, len: self.len, masks, doubts, wanted: &rules.wanted, nesting });
        self.len == reach
    }

    /// The length of the start tag at `at`, which is well-formed.
    #[inline]
    pub(super) fn start_tag_len(&self, at: usize) -> usize {
        first_one(self.masks.closers.as_flattened(), at).map_or(0, |closer| closer + 1 - at)
    }

    /// The end of the good text from `at` on, where `bytes` start. It cuts no character and no `]]>`.
    #[inline]
    pub(super) fn text_end(&self, bytes: &[u8], at: usize) -> usize {
        first_one(self.masks.not_text[..self.len / STRIDE].as_flattened(), at)
            .unwrap_or_else(|| (at..self.len - 3).rfind(|&end| !is_continuation(bytes[end - at])).unwrap_or(at))
    }
}

/// The first mark from `at` on.
#[inline]
fn first_one(words: &[u64], at: usize) -> Option<usize> {
    let (mut word, mut marks) = (at / 64, words[at / 64] & u64::MAX << (at % 64));
    while marks == 0 {
        word += 1;
        marks = *words.get(word)?;
    }
    Some(64 * word + marks.trailing_zeros() as usize)
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

impl Scout for Survey {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        let bytes = window.get(chunk.clone());
        let start = chunk.start + bytes.iter().take(3).take_while(|&&byte| is_continuation(byte)).count() as u64;
        // A fault most often means that the chunk starts in CDATA or a comment, where anything may stand.
        if !self.take(window, start..chunk.end)
            && let Some(end) = memmem::find(bytes, b"]]>").or_else(|| memmem::find(bytes, b"-->"))
        {
            self.take(window, chunk.start + end as u64 + 3..chunk.end);
        }
    }
}
