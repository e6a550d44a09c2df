//! What chunks of text need once they are split.

use bytes::Bytes;

use super::edit;
use crate::error::Result;
use crate::format::lines::rules::text_extension;
use crate::fragment::{FormatRules, Fragment, Part, Replacement, SplitOptions, Wrapper};

pub(crate) struct TextRules;

impl FormatRules for TextRules {
    fn name(&self) -> &'static str {
        "text"
    }

    fn extension<'a>(&self, _: &Wrapper, of_source: Option<&'a str>) -> &'a str {
        text_extension(of_source)
    }

    fn has_lines(&self) -> bool {
        true
    }

    /// A chunk that follows its own neighbour leaves its overlap out, or that text would be there twice.
    fn join(&'static self, chunks: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        let without_repeat = |pair: &[Fragment]| {
            let (whole, overlap) = (pair[1].to_bytes(), &pair[1].wrapper().prefix);
            let follows = pair[0].set() == pair[1].set() && pair[1].index().checked_sub(1) == Some(pair[0].index());
            whole.slice(if follows && whole.starts_with(overlap) { overlap.len().. } else { 0.. })
        };
        Ok(Some([chunks[0].to_bytes()].into_iter().chain(chunks.windows(2).map(without_repeat)).collect()))
    }

    /// The only gap is a byte order mark.
    fn is_separator(&self, _: &[u8], _: &Wrapper) -> bool {
        true
    }

    fn unwrap(&self, edit: Replacement, _: &SplitOptions) -> Result<Part> {
        edit::unwrap(edit)
    }
}
