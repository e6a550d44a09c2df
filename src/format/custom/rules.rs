//! What the items of a user's format need once they are split, and how a stored fragment finds that format again.

use std::sync::{PoisonError, RwLock};

use bytes::Bytes;

use super::ItemFormat;
use super::edit::{self, CustomEditor, Uneditable};
use crate::error::Result;
use crate::fragment::{Editor, Format, FormatRules, Fragment, SplitOptions, Wrapper};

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

    /// An item's prefix is a separator. What the format calls a gap may be a comment.
    fn is_separator(&self, gap: &[u8], _: &Wrapper) -> bool {
        gap[..edit::prefix_start(self, gap)].trim_ascii().is_empty()
    }

    fn join(&'static self, fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        edit::join(self, fragments).map(Some)
    }

    fn join_overhead(&self, fragment: &Fragment) -> usize {
        let prefix = || self.prefix_for(fragment.body(), &edit::old_prefix(self, fragment));
        if fragment.wrapper().batched { 0 } else { prefix().map_or(0, |prefix| prefix.len()) }
    }

    fn editor(&'static self, _: &SplitOptions) -> Box<dyn Editor> {
        Box::new(CustomEditor(self))
    }
}

struct Unknown;

impl FormatRules for Unknown {
    fn name(&self) -> &'static str {
        "unknown"
    }

    fn editor(&'static self, _: &SplitOptions) -> Box<dyn Editor> {
        Box::new(Uneditable)
    }
}
