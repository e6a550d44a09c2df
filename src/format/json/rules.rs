//! What JSON values need once they are split.

use std::ops::Range;

use super::edit::JsonEditor;
use super::print::Printer;
use super::text::{has_value_over_lines, last_string, unquote};
use crate::attributes::Attributes;
use crate::fragment::{Editor, FormatRules, Parent, PrintStyle, Table, Wrapper};

pub(crate) struct JsonRules;

impl FormatRules for JsonRules {
    fn name(&self) -> &'static str {
        "json"
    }

    fn mime_type(&self, wrapper: &Wrapper) -> Option<&'static str> {
        Some(if is_json_lines(wrapper) { "application/x-ndjson" } else { "application/json" })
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

    fn spans_lines(&self, body: &[u8], wrapper: &Wrapper) -> bool {
        wrapper.parent == Parent::None && has_value_over_lines(body)
    }

    fn print(&self, table: &Table, rows: Range<usize>, style: PrintStyle, text: &mut Vec<u8>) {
        Printer(style).print(table, rows, text);
    }

    fn editor(&self) -> Box<dyn Editor> {
        Box::<JsonEditor>::default()
    }
}

/// Whether a fragment is a batch of top-level values.
pub(crate) fn is_json_lines(wrapper: &Wrapper) -> bool {
    wrapper.batched && wrapper.parent == Parent::None
}
