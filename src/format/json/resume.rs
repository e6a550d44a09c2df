//! Starts a scan of JSON at any item. The context is the open brackets with their keys, as in `{"orders":[`.
//! For a JSON sequence, a record separator stands before them.

use std::sync::Arc;

use bytes::Bytes;

use super::Json;
use super::exact::tokens::{RECORD_SEPARATOR, skip_whitespace};
use super::path::{Path, Test};
use crate::error::Result;
use crate::fragment::Wrapper;
use crate::split::Scanned;
use crate::split::plan::{ContextTracker, Resumable, Resumed};

const VALUE_STARTS: &[u8] = b"{[\"-0123456789tfn";

impl Json {
    /// Whether the context is all that the scanner knows at an item. It does not tell an index, or what a filter has
    /// made of a value around the item. Bad lines must be reported once and in order, and only valid text has a context.
    pub(super) fn can_resume(&self) -> bool {
        let needs_no_more = |path: &Arc<Path>| {
            path.steps.iter().enumerate().all(|(number, step)| match &step.test {
                // An item shows that a single name occurs, but only a whole scan shows that each name of a list does.
                Test::Names(names) => names.len() == 1 || self.options.rules.allow_unmatched,
                Test::Any => true,
                Test::Filter(_) => number + 1 == path.steps.len() && path.steps.iter().all(|step| !step.descends),
                Test::Index(_) | Test::Slice { .. } => false,
            })
        };
        let options = &self.options;
        options.rules.validate
            && !options.envelope
            && options.rejects.is_none()
            && options.path.iter().all(needs_no_more)
    }
}

impl Resumable for Json {
    fn resume(&self, context: Option<&Bytes>) -> Result<Resumed> {
        // Among top-level items, an array is one more item and not a root array.
        let is_top_level = context.is_some_and(|context| matches!(context[..], [] | [RECORD_SEPARATOR]));
        let setup = if is_top_level { self.clone().multiple(true).setup(None) } else { self.setup(None) };
        Ok(Resumed::after_text(setup?, context, OpenBrackets::default()))
    }

    fn guess_item_start(&self, context: &[u8], bytes: &[u8]) -> Option<usize> {
        let ([one, other], first_bytes): (_, &[u8]) = match context.last() {
            Some(&RECORD_SEPARATOR) => ([RECORD_SEPARATOR; 2], VALUE_STARTS),
            None => (*b"\n}", VALUE_STARTS),
            Some(b'{') => (*b",,", b"\""),
            Some(b':') => (*b"::", VALUE_STARTS),
            Some(_) => (*b",,", VALUE_STARTS),
        };
        let mut from = 0;
        loop {
            from = skip_whitespace(bytes, from + memchr::memchr2(one, other, &bytes[from..])? + 1);
            if first_bytes.contains(bytes.get(from)?) {
                return Some(from);
            }
        }
    }

    fn terminator(&self) -> &[u8] {
        b"\n,"
    }
}

#[derive(Default)]
struct OpenBrackets {
    text: Vec<u8>,
    /// Where each open bracket is in `text`.
    brackets: Vec<usize>,
    string: Option<StringKind>,
    is_escaped: bool,
    /// Whether a record separator stands before the first value. `None` until that value.
    is_sequence: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum StringKind {
    Key,
    Value,
}

impl ContextTracker for OpenBrackets {
    fn pass_gap(&mut self, gap: &[u8]) {
        for &byte in gap {
            if let Some(kind) = self.string {
                if kind == StringKind::Key {
                    self.text.push(byte);
                }
                if byte == b'"' && !self.is_escaped {
                    self.string = None;
                }
                self.is_escaped = byte == b'\\' && !self.is_escaped;
                continue;
            }
            if byte == RECORD_SEPARATOR || byte.is_ascii_graphic() {
                self.is_sequence.get_or_insert(byte == RECORD_SEPARATOR);
            }
            match byte {
                b'"' if self.text.ends_with(b"{") => {
                    self.text.push(byte);
                    self.string = Some(StringKind::Key);
                }
                b'"' => self.string = Some(StringKind::Value),
                b':' => self.text.push(byte),
                b'[' | b'{' => {
                    self.brackets.push(self.text.len());
                    self.text.push(byte);
                }
                b',' => self.text.truncate(self.brackets.last().map_or(0, |bracket| bracket + 1)),
                b']' | b'}' => self.text.truncate(self.brackets.pop().unwrap_or(0)),
                _ => {}
            }
        }
    }

    fn pass_item(&mut self) {
        self.is_sequence.get_or_insert(false);
    }

    fn context(&self, _: Option<&Arc<Wrapper>>) -> Vec<u8> {
        let separator: &[u8] = if self.is_sequence == Some(true) { &[RECORD_SEPARATOR] } else { &[] };
        [separator, &self.text].concat()
    }
}
