//! The vector scan: finds the elements and the text of a chunk that are well-formed.
//!
//! A well-formed element is so wherever it stands, but for the prefixes and entities that it leaves undeclared. So a
//! survey need not know what came before its chunk: what it finds is of use if the plain scan gets to the very `<` or
//! into the very text. It never says that anything is wrong. What it cannot vouch for is left to the plain scan.
//!
//! `lexical` turns the bytes into masks, whose marks `references` and `nesting` then visit.

mod lexical;
mod masks;
mod names;
mod nesting;
mod references;
mod sections;
mod tags;
mod usual;
mod wide;

use std::ops::Range;

use memchr::memmem;

use self::lexical::Lexical;
use self::masks::{List, Masks, first_one};
use self::names::Names;
pub(super) use self::nesting::Element;
use self::nesting::{Nesting, Text};
use self::references::References;
use self::sections::Sections;
use super::exact::chars::Charset;
use super::exact::lexer::Section;
use super::exact::skip::Progress;
use crate::simd::{Isa, Offsets, STRIDE};
use crate::split::scanner::{Scout, Window};

/// The bytes that must follow a survey, so that a name is read in whole words.
const SLACK: usize = 48;
/// The plain scan is as quick for fewer bytes.
pub(super) const SHORTEST: u64 = 64;
/// Keeps offsets within 32 bits.
const LONGEST: u64 = 1 << 30;
/// The end of a window has no slack after it, so up to this much of it is copied.
const LONGEST_COPY: usize = 4096;

/// What a survey takes for granted.
#[derive(Clone, Copy)]
pub(super) struct Premise {
    pub isa: Isa,
    pub charset: Charset,
    /// What its first byte is inside, if not text.
    pub section: Option<Section>,
}

/// Offsets within a survey are from its `base`. Its lists only grow, so that they need not be cleared.
pub(crate) struct Survey {
    pub(super) premise: Premise,
    pub(super) base: u64,
    /// The bytes that have been surveyed.
    pub(super) len: usize,
    /// The section that it started in, and the place of what stops that.
    pub(super) opening: Option<(Section, usize)>,
    /// The places that may not be well-formed, in order.
    pub(super) doubts: Vec<u32>,
    pub(super) references: References,
    pub(super) progress: Progress,
    masks: Masks,
    nesting: Nesting,
    places: Offsets,
    copy: Vec<u8>,
}

impl Survey {
    pub(super) fn new(premise: Premise) -> Self {
        Self {
            premise,
            base: 0,
            len: 0,
            opening: None,
            doubts: Vec::new(),
            references: References::default(),
            progress: Progress::default(),
            masks: Masks::default(),
            nesting: Nesting::new(),
            places: Offsets::default(),
            copy: Vec::new(),
        }
    }

    pub(super) fn end(&self) -> u64 {
        self.base + self.len as u64
    }

    /// In the order of their start tags. The first stands for what is around the survey.
    #[inline]
    pub(super) fn elements(&self) -> &[Element] {
        self.nesting.elements()
    }

    /// Surveys `range`, or all but its last few hundred bytes. Gives false if it has stopped at a fault.
    pub(super) fn take(&mut self, window: Window, range: Range<u64>) -> bool {
        let Self { premise, masks, doubts, references, nesting, places, copy, .. } = self;
        let Premise { isa, charset, section } = *premise;
        let (mut bytes, wanted) = (window.from(range.start), (range.end - range.start).min(LONGEST) as usize);
        let whole_strides = wanted.next_multiple_of(STRIDE);
        if bytes.len() < whole_strides + SLACK && wanted <= LONGEST_COPY {
            copy.clear();
            copy.extend(&bytes[..wanted]);
            copy.resize(whole_strides + SLACK, b' ');
            bytes = copy;
        }
        let reach = whole_strides.min((bytes.len() - SLACK) / STRIDE * STRIDE);
        let bytes = &bytes[..reach + SLACK];
        doubts.clear();
        let mut sections = Sections::new(bytes, charset, section);
        let len = isa.run(Lexical { bytes: &bytes[..reach], charset, sections: &mut sections, masks, doubts });
        let ampersands = isa.run(List { mask: &masks.ampersands, len, places });
        references.run(bytes, ampersands, masks.not_text.as_flattened_mut(), doubts);
        let text = Text { bytes, name_ends: masks.not_names.as_flattened().as_flattened() };
        nesting.run(isa, text, isa.run(List { mask: &masks.events, len, places }), doubts);
        doubts.sort();
        (self.base, self.len) = (range.start, len.min(wanted));
        self.opening = section.map(|section| (section, sections.first_stop));
        self.progress.restart();
        len == reach
    }

    pub(super) fn prefixes(&self) -> &Names {
        self.nesting.prefixes()
    }

    /// The place after the start tag of an element that is well-formed.
    #[inline]
    pub(super) fn content_start(&self, element: Element) -> usize {
        first_one(self.masks.closers.as_flattened(), element.name as usize).map_or(self.len, |closer| closer + 1)
    }

    /// The end of the good text from `at` on, where `bytes` start.
    #[inline]
    pub(super) fn text_end(&self, bytes: &[u8], at: usize) -> usize {
        first_one(self.masks.not_text[..self.len.div_ceil(STRIDE)].as_flattened(), at)
            .filter(|&end| end + 3 < self.len)
            .unwrap_or_else(|| self.last_cut(bytes, at))
    }

    /// The last place from `at` on, where `bytes` start, that cuts no character and no closer such as `]]>`.
    pub(super) fn last_cut(&self, bytes: &[u8], at: usize) -> usize {
        (at..self.len.saturating_sub(3)).rfind(|&end| self.premise.charset.is_start(bytes[end - at])).unwrap_or(at)
    }
}

impl Scout for Survey {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        let bytes = window.get(chunk.clone());
        let skipped = bytes.iter().take_while(|&&byte| !self.premise.charset.is_start(byte)).count();
        let range = chunk.start + skipped as u64..chunk.end;
        self.len = 0;
        // A fault most often means that the chunk starts in CDATA or a comment, where anything may stand.
        if range.end - range.start >= SHORTEST && !self.take(window, range.clone()) {
            let ends_here = |section: &Section| memmem::find(bytes, section.closers().1.as_bytes()).is_some();
            self.premise.section = [Section::Cdata, Section::Comment].into_iter().find(ends_here);
            if self.premise.section.is_some() {
                self.take(window, range);
            }
        }
    }
}
