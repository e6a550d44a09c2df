//! What the items of a user's format need once they are split, and how a stored fragment finds that format again.

use std::sync::{PoisonError, RwLock};

use super::ItemFormat;
use super::edit::{CustomEditor, Uneditable};
use crate::fragment::{Editor, Format, FormatRules, Wrapper};

/// The formats for which this program has made a splitter.
static KNOWN: RwLock<Vec<Format>> = RwLock::new(Vec::new());

pub(super) fn register(format: Format) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    if !known.contains(&format) {
        known.push(format);
    }
}

/// The user's format of this name, or else one that restores and refuses edits.
pub(in crate::format) fn find(name: &str) -> Format {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    known.iter().copied().find(|format| format.name() == name).unwrap_or(Format::new(&Unknown))
}

impl<F: ItemFormat> FormatRules for F {
    fn name(&self) -> &'static str {
        ItemFormat::name(self)
    }

    fn extension<'a>(&self, _: &Wrapper, of_source: Option<&'a str>) -> &'a str {
        of_source.filter(|_| self.is_text()).unwrap_or("bin")
    }

    fn has_lines(&self) -> bool {
        self.is_text()
    }

    fn editor(&'static self) -> Box<dyn Editor> {
        Box::new(CustomEditor(self))
    }
}

struct Unknown;

impl FormatRules for Unknown {
    fn name(&self) -> &'static str {
        "unknown"
    }

    fn editor(&'static self) -> Box<dyn Editor> {
        Box::new(Uneditable)
    }
}
