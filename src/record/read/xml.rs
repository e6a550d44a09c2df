//! An XML element as a record: its attributes and its children by their local names, and repeated ones as arrays.

use std::borrow::Cow;

use encoding_rs::Encoding;
use foldhash::HashMap;
use roxmltree::{Document, Node, ParsingOptions};

use crate::error::Result;
use crate::fragment::Wrapper;
use crate::record::value::{Fields, MAX_DEPTH, Value, Wanted, bad_record, too_deep};

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// Where the ancestors' start tags are in the wrapper's prefix, from the innermost out. No attribute holds a `<`.
pub(in crate::record) fn ancestor_starts(wrapper: &Wrapper) -> impl Iterator<Item = usize> {
    memchr::memrchr_iter(b'<', &wrapper.prefix).take(memchr::memchr_iter(b'<', &wrapper.suffix).count())
}

pub(super) fn read(wrapper: &Wrapper, element: &[u8], wanted: &Wanted) -> Result<Value<'static>> {
    let whole = wrapper.around(element).concat();
    let text = decode(&whole)?;
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(&text, options)
        .map_err(|error| bad_record(format!("the element cannot be read as a record: {error}")))?;
    let record =
        ancestor_starts(wrapper).fold(document.root_element(), |node, _| node.first_element_child().unwrap_or(node));
    Ok(match value(record, wanted, 0)? {
        Value::Null => Value::Record(Vec::new()),
        text @ Value::Text(_) => Value::Record(vec![("value".into(), text)]),
        record => record,
    })
}

/// A fragment declares its encoding only if that is not UTF-8.
fn decode(document: &[u8]) -> Result<Cow<'_, str>> {
    let declaration = document.strip_prefix(b"<?xml ").and_then(|rest| rest.split(|&byte| byte == b'>').next());
    let label = declaration.and_then(|declaration| {
        let name = memchr::memmem::find(declaration, b"encoding")?;
        declaration[name..].split(|byte| matches!(byte, b'"' | b'\'')).nth(1)
    });
    let encoding = label.map_or(Some(encoding_rs::UTF_8), Encoding::for_label_no_replacement);
    let text = encoding.and_then(|encoding| encoding.decode_without_bom_handling_and_without_replacement(document));
    text.ok_or_else(|| bad_record(format!("the element is not valid {}", label.unwrap_or(b"UTF-8").escape_ascii())))
}

fn value(element: Node, wanted: &Wanted, depth: usize) -> Result<Value<'static>> {
    // A level of repeated elements is two levels of values.
    if depth > MAX_DEPTH / 2 {
        return Err(too_deep());
    }
    let text: String = element.children().filter(Node::is_text).filter_map(|text| text.text()).collect();
    let attributes = element.attributes().filter(|a| !(a.name() == "nil" && a.namespace() == Some(SCHEMA_INSTANCE)));
    let children = element.children().filter(Node::is_element);
    if attributes.clone().next().is_none() && children.clone().next().is_none() {
        return Ok(if text.is_empty() { Value::Null } else { Value::text_of(text) });
    }
    let is_child: foldhash::HashSet<_> = children.clone().map(|child| child.tag_name().name()).collect();
    let mut record = Record::default();
    for attribute in attributes {
        let name = if is_child.contains(attribute.name()) {
            format!("@{}", attribute.name())
        } else {
            attribute.name().into()
        };
        record.add(name, Value::text_of(attribute.value().to_owned()));
    }
    for child in children.filter(|child| wanted.has(child.tag_name().name())) {
        record.add(child.tag_name().name().into(), value(child, &Wanted::All, depth + 1)?);
    }
    if !text.trim_ascii().is_empty() {
        let is_taken = is_child.contains("value") || record.places.contains_key("value");
        record.add(if is_taken { "#text" } else { "value" }.into(), Value::text_of(text));
    }
    Ok(Value::Record(record.fields))
}

#[derive(Default)]
struct Record {
    fields: Fields<'static>,
    places: HashMap<String, usize>,
}

impl Record {
    fn add(&mut self, name: String, value: Value<'static>) {
        match self.places.get(&name).map(|&place| &mut self.fields[place].1) {
            Some(Value::Array(items)) => items.push(value),
            Some(first) => *first = Value::Array(vec![std::mem::take(first), value]),
            None => {
                self.places.insert(name.clone(), self.fields.len());
                self.fields.push((name.into(), value));
            }
        }
    }
}
