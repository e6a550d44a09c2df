//! Finds the containers in a JSON document, and the places in them where something can be added.

use std::borrow::Cow;
use std::ops::Range;

use super::options::Keys;
use crate::format::json::text::unquote;
use crate::format::json::walk::Cursor;

/// A JSON value, by its place in the document.
#[derive(Clone, Default)]
pub(super) struct Value {
    pub span: Range<usize>,
    /// In an array or an object that is not empty, the end of its last value.
    pub last_end: Option<usize>,
    /// In an object, the value of the member that `metadata_key` names.
    pub entry: Option<Range<usize>>,
}

/// An object with an identifier.
pub(super) struct Container {
    pub object: Value,
    /// Its representations or, with `metadata_key`, its metadata.
    pub target: Option<Value>,
}

/// An array or an object whose end is still to come.
#[derive(Default)]
struct Open<'a> {
    value: Value,
    is_object: bool,
    /// The key of the value that comes next.
    key: Option<Cow<'a, str>>,
    id: Option<Range<usize>>,
    target: Option<Value>,
}

/// Gives `found` each container in the valid JSON value at `span`, with its identifier: a string's text, or a number as
/// it is written. Of members with one name the last counts, as in most parsers.
pub(super) fn find_containers(json: &[u8], span: Range<usize>, keys: &Keys, mut found: impl FnMut(&str, Container)) {
    let mut stack = Vec::<Open>::new();
    for Range { start, end: next } in (Cursor { text: &json[..span.end], at: span.start }) {
        let value = match json[start] {
            b',' | b':' => continue,
            bracket @ (b'{' | b'[') => {
                let value = Value { span: start..next, ..Value::default() };
                stack.push(Open { value, is_object: bracket == b'{', ..Open::default() });
                continue;
            }
            b'}' | b']' => {
                let Open { mut value, id, target, .. } = stack.pop().unwrap_or_default();
                value.span.end = next;
                if let Some(id) = id.and_then(|id| identifier(&json[id])) {
                    found(&id, Container { object: value.clone(), target });
                }
                value
            }
            _ => Value { span: start..next, ..Value::default() },
        };
        let Some(parent) = stack.last_mut() else { continue };
        if parent.is_object && parent.key.is_none() {
            parent.key = unquote(&json[value.span]);
            continue;
        }
        parent.value.last_end = Some(next);
        let Some(key) = parent.key.take() else { continue };
        if keys.metadata_key.as_deref() == Some(&key) {
            parent.value.entry = Some(value.span.clone());
        }
        if key == keys.id {
            parent.id = Some(value.span);
        } else if key == keys.target() {
            parent.target = Some(value);
        }
    }
}

fn identifier(value: &[u8]) -> Option<Cow<'_, str>> {
    match value.first()? {
        b'"' => unquote(value),
        b'-' | b'0'..=b'9' => str::from_utf8(value).ok().map(Cow::Borrowed),
        _ => None,
    }
}
