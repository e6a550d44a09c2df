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

use std::ops::Range;

use self::document::Document;
pub(crate) use self::envelope::{Recorder, Recording};
use self::survey::{Rules, Survey};
pub(crate) use self::target::{Pattern, Target};
pub(crate) use self::wrappers::Shape;
use super::{Items, Scanner, Window};
use crate::error::Result;
use crate::simd::{Isa, STRIDE};

pub(crate) struct XmlScanner {
    isa: Isa,
    document: Document,
    /// For what no scout has surveyed.
    own: Option<Box<Survey>>,
}

impl XmlScanner {
    pub fn new(isa: Isa, target: Target, multiple: bool, max_depth: usize, shape: Shape) -> Self {
        Self { isa, document: Document::new(target, multiple, max_depth, shape), own: None }
    }
}

impl Scanner for XmlScanner {
    type Scout = Survey;

    fn set_utf16(&mut self) {
        self.document.is_utf16 = true;
    }

    fn scan(&mut self, window: Window, until: u64, mut scouted: Option<&mut Survey>, items: &mut Items) -> Result<()> {
        let Self { isa, document, own } = self;
        // A survey that stops at a fault is not followed by another until the plain scan has passed that stride.
        let mut next_survey = 0;
        while document.lexer.at < until {
            if document.may_leap() {
                let (at, charset) = (document.lexer.at, document.doctype.charset());
                let is_of_use = |survey: &&mut Survey| at < survey.end() && survey.rules.charset == charset;
                let scouted = scouted.as_deref_mut().filter(is_of_use);
                if scouted.is_none() && at >= next_survey && Survey::reach(window, at..until) > 0 {
                    let own = own.get_or_insert_with(|| Box::new(Survey::new(*isa, Rules::default())));
                    own.rules = document.rules();
                    own.take(window, at..until);
                    next_survey = own.end() + STRIDE as u64;
                }
                if let Some(survey) = scouted.or_else(|| own.as_deref_mut().filter(is_of_use)) {
                    document.leap(survey, window, items)?;
                }
            }
            if document.lexer.at >= until || !document.step(window, until, items)? {
                break;
            }
        }
        if let Some(scout) = scouted.filter(|scout| scout.rules.charset != document.doctype.charset()) {
            *scout = Survey::new(*isa, document.rules());
        }
        Ok(())
    }

    fn finish(&mut self, window: Window, _: &mut Items) -> Result<()> {
        self.document.finish(window)
    }

    fn scout(&self) -> Option<Survey> {
        self.document.can_be_surveyed().then(|| Survey::new(self.isa, self.document.rules()))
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
