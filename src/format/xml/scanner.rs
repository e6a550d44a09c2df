//! Finds elements, and checks that the XML around and in them is well-formed, namespaces included.
//!
//! The [`exact`](super::exact) scanner reads one token at a time, and reports every error. The [`fast`](super::fast)
//! scanner makes an [`Index`] of a chunk, on any thread. The exact scanner then skips the elements and the text that the
//! index shows to be well-formed, which is nearly all of them.

use std::cell::Cell;
use std::ops::Range;

use super::exact::Parser;
use super::exact::tree::Tree;
use super::fast::{Assumptions, Index, SHORTEST};
use super::select::target::Target;
use super::select::wrappers::Shape;
use crate::error::Result;
use crate::simd::{Isa, STRIDE};
use crate::split::scanner::{Items, Scanner, Window};

/// A scanner that has read more than this does not leave its buffers to the next one, as they may be large.
const LARGEST_SPARE: u64 = 64 << 10;

thread_local! {
    /// The buffers of the last scanner. Allocating them takes longer than scanning a small document.
    static SPARE: Cell<(Option<Box<Index>>, Tree)> = Cell::default();
}

pub(crate) struct XmlScanner {
    isa: Isa,
    parser: Parser,
    /// The index of bytes that no scout has covered.
    own: Option<Box<Index>>,
}

impl XmlScanner {
    #[inline(always)]
    pub fn new(
        isa: Isa,
        target: Target,
        multiple: bool,
        allow_unmatched: bool,
        max_depth: usize,
        shape: Shape,
    ) -> Self {
        let (own, tree) = SPARE.try_with(Cell::take).unwrap_or_default();
        Self { isa, parser: Parser::new(target, multiple, allow_unmatched, max_depth, shape, tree), own }
    }

    fn assumptions(&self) -> Assumptions {
        Assumptions { isa: self.isa, charset: self.parser.doctype.charset(), section: self.parser.lexer.section }
    }

    /// Indexes from where the exact scanner stands. Returns the offset before which indexing again would not pay.
    fn build_index(&mut self, window: Window, until: u64) -> u64 {
        let assumptions = self.assumptions();
        let own = self.own.get_or_insert_with(|| Box::new(Index::new(assumptions)));
        own.assumptions = assumptions;
        if own.build(window, self.parser.lexer.at..until) { own.end() } else { own.end() + STRIDE as u64 }
    }
}

impl Drop for XmlScanner {
    fn drop(&mut self) {
        if self.parser.lexer.frontier() <= LARGEST_SPARE && self.parser.tree.depth() == 0 {
            if let Some(own) = &mut self.own {
                own.len = 0;
            }
            let _ = SPARE.try_with(|spare| spare.set((self.own.take(), std::mem::take(&mut self.parser.tree))));
        }
    }
}

impl Scanner for XmlScanner {
    type Scout = Index;

    fn set_utf16(&mut self) {
        self.parser.is_utf16 = true;
    }

    fn scan(&mut self, window: Window, until: u64, mut scouted: Option<&mut Index>, items: &mut Items) -> Result<()> {
        let (mut next_index, mut section) = (0, self.parser.lexer.section);
        while self.parser.lexer.at < until {
            let at = self.parser.lexer.at;
            if self.parser.may_skip() {
                let scouted = scouted.as_deref_mut().filter(|index| self.parser.can_use(index));
                if scouted.is_none() && at >= next_index && until - at >= SHORTEST {
                    next_index = self.build_index(window, until);
                }
                if let Some(index) = scouted.or(self.own.as_deref_mut().filter(|own| self.parser.can_use(own))) {
                    self.parser.skip(index, window, items)?;
                }
            }
            if self.parser.lexer.at >= until || !self.parser.step(window, until, items)? {
                break;
            }
            section = section.filter(|_| self.parser.lexer.section.is_some());
        }
        // A section that has filled a chunk is likely to fill the next.
        if let Some(scout) = scouted {
            scout.assumptions = Assumptions { section, ..self.assumptions() };
        }
        Ok(())
    }

    fn finish(&mut self, window: Window, _: &mut Items) -> Result<()> {
        self.parser.finish(window)
    }

    fn scout(&self) -> Option<Index> {
        Some(Index::new(Assumptions { section: None, ..self.assumptions() }))
    }

    fn hold(&self) -> u64 {
        self.parser.hold()
    }

    fn open_item(&self) -> Option<Range<u64>> {
        self.parser.open_item()
    }

    fn has_gaps(&self) -> bool {
        true
    }
}
