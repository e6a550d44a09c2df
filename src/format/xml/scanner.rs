//! Finds elements, and checks that the XML around and in them is well-formed, namespaces included.
//!
//! `document` is the plain scan, which is exact and gives every error. A `survey` of a chunk, made on any thread, finds
//! the elements and the text that are surely good, and the plain scan `leap`s over those.

use std::cell::Cell;
use std::ops::Range;

use super::exact::Document;
use super::exact::tree::Tree;
use super::fast::{Premise, SHORTEST, Survey};
use super::select::target::Target;
use super::select::wrappers::Shape;
use crate::error::Result;
use crate::simd::{Isa, STRIDE};
use crate::split::scanner::{Items, Scanner, Window};

/// What a scan of more than this has allocated is not kept.
const LARGEST_SPARE: u64 = 64 << 10;

thread_local! {
    /// What the last scanner had allocated, as that takes longer than to scan a small document.
    static SPARE: Cell<(Option<Box<Survey>>, Tree)> = Cell::default();
}

pub(crate) struct XmlScanner {
    isa: Isa,
    document: Document,
    /// For what no scout has surveyed.
    own: Option<Box<Survey>>,
}

impl XmlScanner {
    #[inline(always)]
    pub fn new(isa: Isa, target: Target, multiple: bool, max_depth: usize, shape: Shape) -> Self {
        let (own, tree) = SPARE.try_with(Cell::take).unwrap_or_default();
        Self { isa, document: Document::new(target, multiple, max_depth, shape, tree), own }
    }

    fn premise(&self) -> Premise {
        Premise { isa: self.isa, charset: self.document.doctype.charset(), section: self.document.lexer.section }
    }

    /// Surveys from where the plain scan stands. Gives how far that must get before it is worth doing again.
    fn survey(&mut self, window: Window, until: u64) -> u64 {
        let premise = self.premise();
        let own = self.own.get_or_insert_with(|| Box::new(Survey::new(premise)));
        own.premise = premise;
        if own.take(window, self.document.lexer.at..until) { own.end() } else { own.end() + STRIDE as u64 }
    }
}

impl Drop for XmlScanner {
    fn drop(&mut self) {
        if self.document.lexer.frontier() <= LARGEST_SPARE && self.document.tree.depth() == 0 {
            self.own.iter_mut().for_each(|own| own.len = 0);
            let _ = SPARE.try_with(|spare| spare.set((self.own.take(), std::mem::take(&mut self.document.tree))));
        }
    }
}

impl Scanner for XmlScanner {
    type Scout = Survey;

    fn set_utf16(&mut self) {
        self.document.is_utf16 = true;
    }

    fn scan(&mut self, window: Window, until: u64, mut scouted: Option<&mut Survey>, items: &mut Items) -> Result<()> {
        let (mut next_survey, mut section) = (0, self.document.lexer.section);
        while self.document.lexer.at < until {
            let at = self.document.lexer.at;
            if self.document.may_leap() {
                let scouted = scouted.as_deref_mut().filter(|survey| self.document.can_use(survey));
                if scouted.is_none() && at >= next_survey && until - at >= SHORTEST {
                    next_survey = self.survey(window, until);
                }
                if let Some(survey) = scouted.or(self.own.as_deref_mut().filter(|own| self.document.can_use(own))) {
                    self.document.leap(survey, window, items)?;
                }
            }
            if self.document.lexer.at >= until || !self.document.step(window, until, items)? {
                break;
            }
            section = section.filter(|_| self.document.lexer.section.is_some());
        }
        // A section that has filled a chunk is likely to fill the next.
        scouted.into_iter().for_each(|scout| scout.premise = Premise { section, ..self.premise() });
        Ok(())
    }

    fn finish(&mut self, window: Window, _: &mut Items) -> Result<()> {
        self.document.finish(window)
    }

    fn scout(&self) -> Option<Survey> {
        Some(Survey::new(Premise { section: None, ..self.premise() }))
    }

    fn hold(&self) -> u64 {
        self.document.hold()
    }

    fn open_item(&self) -> Option<Range<u64>> {
        self.document.open_item()
    }

    fn has_gaps(&self) -> bool {
        true
    }
}
