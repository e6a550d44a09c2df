//! What delimited pieces need once they are split.

use super::edit::Delimited;
use crate::format::lines::rules::text_extension;
use crate::fragment::{Editor, FormatRules, Wrapper};

pub(crate) struct DelimiterRules;

impl FormatRules for DelimiterRules {
    fn name(&self) -> &'static str {
        "delimiter"
    }

    fn extension<'a>(&self, _: &Wrapper, of_source: Option<&'a str>) -> &'a str {
        text_extension(of_source)
    }

    fn editor(&self) -> Box<dyn Editor> {
        Box::<Delimited>::default()
    }
}
