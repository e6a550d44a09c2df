//! Finds elements, and checks that the XML around and in them is well-formed, namespaces included.

mod chars;
mod cursor;
mod declaration;
mod doctype;
mod document;
mod envelope;
mod lexer;
mod scope;
mod subset;
mod target;
mod tree;
mod wrappers;

use std::ops::Range;

use self::document::Document;
pub(crate) use self::envelope::{Recorder, Recording};
pub(crate) use self::target::{Pattern, Target};
pub(crate) use self::wrappers::Shape;
use super::{Items, Scanner, Window};
use crate::error::Result;
use crate::simd::Isa;

pub(crate) struct XmlScanner {
    document: Document,
}

impl XmlScanner {
    pub fn new(_: Isa, target: Target, multiple: bool, max_depth: usize, shape: Shape) -> Self {
        Self { document: Document::new(target, multiple, max_depth, shape) }
    }

    /// Says that the text has been decoded from UTF-16, which its declaration must then name.
    pub fn set_utf16(&mut self) {
        self.document.is_utf16 = true;
    }
}

impl Scanner for XmlScanner {
    type Scout = ();

    fn scan(&mut self, window: Window, until: u64, _: Option<&mut ()>, items: &mut Items) -> Result<()> {
        while self.document.lexer.at < until && self.document.step(window, until, items)? {}
        Ok(())
    }

    fn finish(&mut self, window: Window, _: &mut Items) -> Result<()> {
        self.document.finish(window)
    }

    fn scout(&self) -> Option<()> {
        None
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
