//! What JSON values need once they are split.

use std::ops::Range;

use bytes::Bytes;

use super::edit::{self, JsonEditor};
use super::print::Printer;
use super::text::{has_value_over_lines, last_string, unquote};
use crate::attributes::Attributes;
use crate::error::Result;
use crate::fragment::{
    BulkCheck, Editor, FormatRules, Fragment, Parent, Part, PrintStyle, Replacement, Shape, SplitOptions, Table,
    Wrapper,
};
use crate::split::scanner::UTF8_MARK;

pub(crate) struct JsonRules;

impl FormatRules for JsonRules {
    fn name(&self) -> &'static str {
        "json"
    }

    fn mime_type(&self, wrapper: &Wrapper) -> Option<&'static str> {
        Some(match (is_json_lines(wrapper), is_sequence(wrapper)) {
            (_, true) => "application/json-seq",
            (true, false) => "application/x-ndjson",
            (false, false) => "application/json",
        })
    }

    fn extension<'a>(&self, wrapper: &Wrapper, _: Option<&'a str>) -> &'a str {
        if is_json_lines(wrapper) { "jsonl" } else { "json" }
    }

    fn has_lines(&self) -> bool {
        true
    }

    fn attribute_in_gap(&self, gap: &[u8], wrapper: &Wrapper) -> Option<(&'static str, String)> {
        if wrapper.parent != Parent::Object || wrapper.batched {
            return None;
        }
        Some((Attributes::JSON_KEY, unquote(&gap[last_string(gap)?])?.into()))
    }

    fn unquote(&self, whole: &str) -> Option<String> {
        if whole.starts_with('"') { unquote(whole.as_bytes()).map(Into::into) } else { None }
    }

    fn print<'t>(&self, table: &'t Table, rows: Range<usize>, style: PrintStyle, text: &mut Vec<u8>) -> &'t [u8] {
        Printer(style).print(table, rows, text);
        &[]
    }

    /// A member's own key counts as punctuation, since the fragment has it as an attribute.
    fn is_separator(&self, gap: &[u8], wrapper: &Wrapper) -> bool {
        let has_key = wrapper.parent == Parent::Object && !wrapper.batched;
        let key = last_string(gap).filter(|_| has_key).unwrap_or_default();
        let is_punctuation =
            |byte: &u8| byte.is_ascii_whitespace() || b",:[]{}\x1E".contains(byte) || UTF8_MARK.contains(byte);
        gap[..key.start].iter().chain(&gap[key.end..]).all(is_punctuation)
    }

    /// Whether a top-level value has a line end inside it, so that the source is not JSON Lines.
    fn flags_body(&self, body: &[u8], wrapper: &Wrapper, _: &SplitOptions) -> bool {
        wrapper.parent == Parent::None && has_value_over_lines(body)
    }

    fn may_be_emptied(&self, wrapper: &Wrapper, shape: Shape) -> bool {
        wrapper.parent == Parent::None && !shape.is_flagged()
    }

    fn unwrap(&self, edit: Replacement, _: &SplitOptions) -> Result<Part> {
        edit::unwrap(edit)
    }

    fn bulk_check(&self, wrapper: &Wrapper) -> Option<BulkCheck> {
        wrapper.prefix.is_empty().then_some(edit::check_in_bulk)
    }

    fn join(&'static self, fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        super::join::items(fragments).map(Some)
    }

    fn join_overhead(&self, fragment: &Fragment) -> usize {
        // A value gets a line end or a comma. The first also needs the brackets, unless it has its own.
        if fragment.wrapper().prefix.is_empty() { 2 } else { 0 }
    }

    fn editor(&'static self, _: &SplitOptions) -> Box<dyn Editor> {
        Box::<JsonEditor>::default()
    }
}

/// Whether a fragment is a batch of top-level values that each have a record separator before them.
pub(crate) fn is_sequence(wrapper: &Wrapper) -> bool {
    is_json_lines(wrapper) && !wrapper.prefix.is_empty()
}

/// Whether a fragment is a batch of top-level values.
pub(crate) fn is_json_lines(wrapper: &Wrapper) -> bool {
    wrapper.batched && wrapper.parent == Parent::None
}
