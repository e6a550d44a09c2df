//! Joins documents or fragments into one array.

use std::collections::HashSet;

use bytes::Bytes;

use super::Json;
use super::edit::{check_in_bulk, same_value};
use super::rules::is_sequence;
use super::text::unquote;
use super::walk::children;
use crate::content::Source;
use crate::error::Result;
use crate::fragment::{Fragment, Parent, Table, Wrapper};
use crate::merge::edit::{misfit, quoted};
use crate::merge::join::{self, Documents, Envelopes, cannot_join, checked_body};
use crate::split::Stream;
use crate::split::scanner::UTF8_MARK;

/// Takes the elements of each root array, and each other top-level value.
#[derive(Default)]
pub(crate) struct OneArray {
    splitter: Json,
    is_open: bool,
    /// Whether the current document has shown a value, if only an empty array.
    has_value: bool,
}

impl OneArray {
    pub fn new(splitter: Json) -> Self {
        // An empty file is JSON Lines with no lines.
        Self { splitter: splitter.may_be_empty().restorable(true), ..Self::default() }
    }

    fn separator(&mut self) -> Bytes {
        Bytes::from_static(if std::mem::replace(&mut self.is_open, true) { b"," } else { b"[" })
    }
}

impl Documents for OneArray {
    fn open(&mut self, source: Source, _: &mut Vec<Bytes>) -> Result<Stream> {
        self.has_value = false;
        self.splitter.stream(source)
    }

    fn take(&mut self, table: &Table, out: &mut Vec<Bytes>) -> Result<()> {
        self.has_value |= table.len() > 0 || table.bytes.contains(&b'[');
        if table.len() > 0 && table.wrapper(0).parent == Parent::Array {
            out.extend((table.first_index == 0).then(|| self.separator()));
            out.push(join::items(table));
            return Ok(());
        }
        let mut values = Vec::with_capacity(table.bytes.len() + table.len());
        for row in 0..table.len() {
            values.extend_from_slice(&self.separator());
            values.extend_from_slice(&table.bytes[table.body(row)]);
        }
        out.push(values.into());
        Ok(())
    }

    fn was_empty(&self) -> bool {
        !self.has_value
    }

    fn closing(&self) -> Result<Vec<Bytes>> {
        Ok(vec![Bytes::from_static(if self.is_open { b"]\n" } else { b"[]\n" })])
    }
}

/// The documents around the items at a path, such as the features of GeoJSON.
pub(crate) struct JsonEnvelopes(pub Json);

impl Envelopes for JsonEnvelopes {
    fn open(&self, source: Source) -> Result<Stream> {
        self.0.clone().restorable(true).stream(source)
    }

    fn check_between(&self, gap: &[u8]) -> Result<()> {
        if gap.trim_ascii() == b"," { Ok(()) } else { Err(misfit("its items are not all in one array")) }
    }

    fn separator(&mut self, wrapper: &Wrapper, _: &[u8], _: &[u8]) -> Result<Bytes> {
        if wrapper.parent == Parent::Array { Ok(",".into()) } else { Err(misfit("its items are not in an array")) }
    }

    fn difference(&self, first: [&[u8]; 2], other: [&[u8]; 2]) -> Result<()> {
        let [first, other] = [first, other]
            .map(|[opening, closing]| [opening.strip_prefix(UTF8_MARK).unwrap_or(opening), b"0", closing].concat());
        let is_one_value =
            |text: &Vec<u8>| check_in_bulk(text.clone().into(), &Wrapper::NONE).is_ok_and(|all| all.len() == 1);
        if first == other
            || (is_one_value(&first) && is_one_value(&other) && same_value(first.trim_ascii(), other.trim_ascii()))
        {
            return Ok(());
        }
        Err(misfit("the document around its items differs from the first file's, and would be lost"))
    }
}

/// JSON Lines of fragments that are all top-level values. Any others go into one array, or into the object or the
/// envelope that they all have.
pub(super) fn items(fragments: &[Fragment]) -> Result<Vec<Bytes>> {
    let is_top_level =
        |wrapper: &Wrapper| wrapper.parent == Parent::None && (wrapper.prefix.is_empty() || is_sequence(wrapper));
    let are_lines = fragments.iter().all(|fragment| is_top_level(fragment.wrapper()));
    let brackets = |fragment: &Fragment| match fragment.wrapper() {
        wrapper if wrapper.prefix.is_empty() || is_sequence(wrapper) => [Bytes::from("["), Bytes::from("]")],
        wrapper => [wrapper.prefix.clone(), wrapper.suffix.clone()],
    };
    let (outer, mut keys, mut out) = (brackets(&fragments[0]), HashSet::new(), Vec::new());
    for (position, fragment) in fragments.iter().enumerate() {
        let (body, wrapper) = (checked_body(fragment)?, fragment.wrapper());
        if are_lines {
            out.extend(is_sequence(wrapper).then(|| wrapper.prefix.clone()));
            out.extend([body, "\n".into()]);
            continue;
        }
        let holds_one_value = !wrapper.prefix.is_empty() && !wrapper.batched;
        if brackets(fragment) != outer || (holds_one_value && position > 0) {
            return Err(cannot_join(fragment, "its items cannot share the first fragment's array, object or envelope"));
        }
        if wrapper.batched && wrapper.parent == Parent::Object {
            let object = [b"{", &body[..], b"}"].concat();
            let names = children(&object, 0).filter_map(|member| unquote(member.key?)).map(String::from);
            if let Some(name) = names.collect::<HashSet<_>>().into_iter().filter_map(|name| keys.replace(name)).min() {
                return Err(cannot_join(
                    fragment,
                    format!("an earlier fragment has its key {}", quoted(name.as_bytes())),
                ));
            }
        }
        if wrapper.batched && is_top_level(wrapper) {
            let values = check_in_bulk(body, wrapper)?;
            out.extend(values.iter().flat_map(|value| [",".into(), value.body_bytes()]));
        } else if !body.is_empty() {
            out.extend([",".into(), body]);
        }
    }
    if !are_lines {
        let [opening, closing] = outer;
        out.splice(..out.len().min(1), [opening]);
        out.push(closing);
    }
    Ok(out)
}
