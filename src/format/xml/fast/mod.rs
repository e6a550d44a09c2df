//! The fast scanner. It makes an index of the elements and the text in a chunk that are well-formed.
//!
//! Whether an element is well-formed does not depend on where it stands, except for the prefixes and entities that it
//! uses without declaring them. So an index need not know what came before its chunk. The exact scanner uses an entry
//! only if it arrives at that very `<`, or in that very text.
//!
//! An index never says that anything is wrong. It lists what it could not check as *unverified*, for the exact scanner.
//!
//! `lexical` turns the bytes into masks. `references` then visits each `&`, and `nesting` each name and `/` in a tag.

mod hot_loop;
mod lexical;
mod masks;
mod names;
mod nesting;
mod non_ascii;
mod references;
mod sections;
mod tags;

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

/// This many bytes must follow the indexed ones, so that a name can be read in whole words.
const PADDING: usize = 48;
/// The exact scanner reads fewer bytes than this as quickly as they could be indexed.
pub(super) const SHORTEST: u64 = 64;
/// Keeps offsets within 32 bits.
const LONGEST: u64 = 1 << 30;
/// The end of a window has no padding after it, so up to this much of it is copied.
const LONGEST_COPY: usize = 4096;

/// What an index assumes about its chunk. If that proves wrong, the index is not used.
#[derive(Clone, Copy)]
pub(super) struct Assumptions {
    pub isa: Isa,
    pub charset: Charset,
    /// The comment, CDATA section or processing instruction that the chunk starts in, if any.
    pub section: Option<Section>,
}

/// The index of one chunk. Its offsets count from `base`, and its buffers serve the next chunk too.
pub(crate) struct Index {
    pub(super) assumptions: Assumptions,
    pub(super) base: u64,
    /// The number of bytes that are indexed.
    pub(super) len: usize,
    /// The section that it started in, and the offset of the `--`, `]]>` or `?>` that ends it.
    pub(super) opening: Option<(Section, usize)>,
    /// The places that may not be well-formed, in order.
    pub(super) unverified: Vec<u32>,
    pub(super) references: References,
    pub(super) progress: Progress,
    masks: Masks,
    nesting: Nesting,
    places: Offsets,
    copy: Vec<u8>,
}

impl Index {
    pub(super) fn new(assumptions: Assumptions) -> Self {
        Self {
            assumptions,
            base: 0,
            len: 0,
            opening: None,
            unverified: Vec::new(),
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

    /// The elements, in the order of their start tags. The first is a placeholder for whatever encloses the chunk.
    #[inline]
    pub(super) fn elements(&self) -> &[Element] {
        self.nesting.elements()
    }

    /// Indexes `range`, or all but its last few hundred bytes. Returns false if it has stopped early at a fault.
    pub(super) fn build(&mut self, window: Window, range: Range<u64>) -> bool {
        let Self { assumptions, masks, unverified, references, nesting, places, copy, .. } = self;
        let Assumptions { isa, charset, section } = *assumptions;
        let (mut bytes, wanted) = (window.from(range.start), (range.end - range.start).min(LONGEST) as usize);
        let whole_strides = wanted.next_multiple_of(STRIDE);
        if bytes.len() < whole_strides + PADDING && wanted <= LONGEST_COPY {
            copy.clear();
            copy.extend(&bytes[..wanted]);
            copy.resize(whole_strides + PADDING, b' ');
            bytes = copy;
        }
        let reach = whole_strides.min((bytes.len() - PADDING) / STRIDE * STRIDE);
        let bytes = &bytes[..reach + PADDING];
        unverified.clear();
        let mut sections = Sections::new(bytes, charset, section);
        let len = isa.run(Lexical { bytes: &bytes[..reach], charset, sections: &mut sections, masks, unverified });
        let ampersands = isa.run(List { mask: &masks.ampersands, len, places });
        references.run(bytes, ampersands, masks.not_text.as_flattened_mut(), unverified);
        let text = Text { bytes, name_ends: masks.not_names.as_flattened().as_flattened() };
        nesting.run(isa, text, isa.run(List { mask: &masks.events, len, places }), unverified);
        unverified.sort();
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

    /// The end of the well-formed text from `at` on. `bytes` start at `at`.
    #[inline]
    pub(super) fn text_end(&self, bytes: &[u8], at: usize) -> usize {
        first_one(self.masks.not_text[..self.len.div_ceil(STRIDE)].as_flattened(), at)
            .filter(|&end| end + 3 < self.len)
            .unwrap_or_else(|| self.last_cut(bytes, at))
    }

    /// The last place from `at` on that is not inside a character, nor inside a closer such as `]]>`. `bytes` start at `at`.
    pub(super) fn last_cut(&self, bytes: &[u8], at: usize) -> usize {
        (at..self.len.saturating_sub(3)).rfind(|&end| self.assumptions.charset.is_start(bytes[end - at])).unwrap_or(at)
    }
}

impl Scout for Index {
    fn scan(&mut self, window: Window, chunk: Range<u64>) {
        let bytes = window.get(chunk.clone());
        let skipped = bytes.iter().take_while(|&&byte| !self.assumptions.charset.is_start(byte)).count();
        let range = chunk.start + skipped as u64..chunk.end;
        self.len = 0;
        // A fault most often means that the chunk starts in CDATA or a comment, where anything may stand.
        if range.end - range.start >= SHORTEST && !self.build(window, range.clone()) {
            let ends_here = |section: &Section| memmem::find(bytes, section.closers().1.as_bytes()).is_some();
            self.assumptions.section = [Section::Cdata, Section::Comment].into_iter().find(ends_here);
            if self.assumptions.section.is_some() {
                self.build(window, range);
            }
        }
    }
}
