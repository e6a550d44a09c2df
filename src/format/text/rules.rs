//! What chunks of text need once they are split.

use super::edit::TextEditor;
use crate::format::lines::rules::text_extension;
use crate::fragment::{Editor, FormatRules, Wrapper};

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

    fn editor(&self) -> Box<dyn Editor> {
        Box::new(TextEditor)
    }
}
