//! What lines need once they are split.

use super::edit::{Headed, TextLines};
use crate::fragment::{Editor, FormatRules, Wrapper};

pub(crate) struct LinesRules;

impl FormatRules for LinesRules {
    fn name(&self) -> &'static str {
        "lines"
    }

    fn extension<'a>(&self, _: &Wrapper, of_source: Option<&'a str>) -> &'a str {
        text_extension(of_source)
    }

    fn has_lines(&self) -> bool {
        true
    }

    fn editor(&self) -> Box<dyn Editor> {
        Box::<Headed<TextLines>>::default()
    }
}

/// The source's own extension, unless that is a number, as in `syslog.1`.
pub(crate) fn text_extension(of_source: Option<&str>) -> &str {
    of_source.filter(|own| own.parse::<u64>().is_err()).unwrap_or("txt")
}
