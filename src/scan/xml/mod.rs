//! Finds elements, and checks that the XML around and in them is well-formed, namespaces included.
//!
//! `document` is the plain scan, which is exact and gives every error. A `survey` of a chunk, made on any thread, finds
//! the elements and the text that are surely good, and the plain scan `leap`s over those.

mod chars;
mod cursor;
mod declaration;
mod doctype;
mod document;
mod envelope;
mod leap;
mod lexer;
mod scope;
mod subset;
mod survey;
mod target;
mod tree;
mod wrappers;

use std::cell::Cell;
use std::ops::Range;

pub(crate) use self::declaration::is_utf16;
use self::document::Document;
pub(crate) use self::envelope::{Recorder, Recording};
use self::survey::{Premise, SHORTEST, Survey};
pub(crate) use self::target::{Pattern, Target};
pub(crate) use self::wrappers::Shape;
use super::{Items, Scanner, Window};
use crate::error::Result;
use crate::simd::{Isa, STRIDE};

/// A survey with room for more than this is not kept.
const LARGEST_SPARE: usize = 64 << 10;

thread_local! {
    /// The last scanner's survey, as making one takes longer than a small document does.
    static SPARE: Cell<Option<Box<Survey>>> = const { Cell::new(None) };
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
        Self { isa, document: Document::new(target, multiple, max_depth, shape), own: None }
    }

    fn premise(&self) -> Premise {
        Premise { isa: self.isa, charset: self.document.doctype.charset(), section: self.document.lexer.section }
    }

    /// Surveys from where the plain scan stands. Gives how far that must get before it is worth doing again.
    fn survey(&mut self, window: Window, until: u64) -> u64 {
        let premise = self.premise();
        let spare = || SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(|| Box::new(Survey::new(premise)));
        let own = self.own.get_or_insert_with(spare);
        own.premise = premise;
        if own.take(window, self.document.lexer.at..until) { own.end() } else { own.end() + STRIDE as u64 }
    }
}

impl Drop for XmlScanner {
    fn drop(&mut self) {
        if let Some(own) = self.own.take().filter(|own| own.capacity() <= LARGEST_SPARE) {
            let _ = SPARE.try_with(|spare| spare.set(Some(own)));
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
