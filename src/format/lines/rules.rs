//! What lines need once they are split.

use bytes::Bytes;

use super::edit::{self, Headed, TextLines};
use crate::error::Result;
use crate::fragment::{Editor, FormatRules, Fragment, Shape, SplitOptions, Wrapper};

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

    /// A gap of lines holds only a byte order mark, the header and line ends.
    fn is_separator(&self, _: &[u8], _: &Wrapper) -> bool {
        true
    }

    fn flags_body(&self, body: &[u8], _: &Wrapper, _: &SplitOptions) -> bool {
        body.starts_with(b"\n")
    }

    fn may_be_emptied(&self, _: &Wrapper, _: Shape) -> bool {
        true
    }

    fn join(&'static self, fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        edit::join(fragments).map(Some)
    }

    fn join_overhead(&self, fragment: &Fragment) -> usize {
        edit::join_overhead(fragment)
    }

    fn editor(&'static self, options: &SplitOptions) -> Box<dyn Editor> {
        Box::new(Headed::new(TextLines::new(options), options))
    }
}

/// The source's own extension, unless that is a number, as in `syslog.1`.
pub(crate) fn text_extension(of_source: Option<&str>) -> &str {
    of_source.filter(|own| own.parse::<u64>().is_err()).unwrap_or("txt")
}
