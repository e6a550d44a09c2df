//! What XML elements need once they are split.

use super::edit::XmlEditor;
use crate::fragment::{Editor, FormatRules, Wrapper};

pub(crate) struct XmlRules;

impl FormatRules for XmlRules {
    fn name(&self) -> &'static str {
        "xml"
    }

    fn mime_type(&self, _: &Wrapper) -> Option<&'static str> {
        Some("application/xml")
    }

    fn extension<'a>(&self, _: &Wrapper, _: Option<&'a str>) -> &'a str {
        "xml"
    }

    fn has_lines(&self) -> bool {
        true
    }

    fn editor(&self) -> Box<dyn Editor> {
        Box::<XmlEditor>::default()
    }
}
