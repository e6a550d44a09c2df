//! What delimited pieces need once they are split.

use bytes::Bytes;

use super::edit::{self, Delimited};
use crate::error::Result;
use crate::format::lines::rules::text_extension;
use crate::fragment::{Editor, FormatRules, Fragment, Shape, SplitOptions, Wrapper};

pub(crate) struct DelimiterRules;

impl FormatRules for DelimiterRules {
    fn name(&self) -> &'static str {
        "delimiter"
    }

    fn extension<'a>(&self, _: &Wrapper, of_source: Option<&'a str>) -> &'a str {
        text_extension(of_source)
    }

    fn is_separator(&self, _: &[u8], _: &Wrapper) -> bool {
        true
    }

    fn flags_body(&self, body: &[u8], _: &Wrapper, options: &SplitOptions) -> bool {
        edit::has_delimiter(body, options)
    }

    fn may_be_emptied(&self, _: &Wrapper, _: Shape) -> bool {
        true
    }

    fn join(&'static self, fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        edit::join(fragments)
    }

    fn join_overhead(&self, fragment: &Fragment) -> usize {
        let options = fragment.options();
        if edit::has_delimiter(fragment.body(), options) { 0 } else { options.pattern.len() }
    }

    fn editor(&'static self, options: &SplitOptions) -> Box<dyn Editor> {
        Box::new(Delimited::new(options))
    }
}
