//! An XML element as a record: its attributes and its children by their local names, and repeated ones as arrays.
//!
//! The splitter has validated the element, so it is read where it lies. One that needs its DOCTYPE or its namespaces
//! to be understood is parsed with its ancestors, as a document.

mod reader;

use std::borrow::Cow;

use encoding_rs::Encoding;
use foldhash::{HashMap, HashSet};
use roxmltree::{Document, Node, ParsingOptions};

use self::reader::Reader;
use super::Xml;
use super::walk::declared_encoding;
use crate::content::Source;
use crate::error::{Error, Message, Result};
use crate::fragment::{Table, Wrapper};
use crate::split::Stream;
use crate::value::read::{RecordReader, RecordSource};
use crate::value::text::one_line_end;
use crate::value::write::{Copier, CopyStyle, Frame, Frames};
use crate::value::{Fields, MAX_DEPTH, Value, Wanted, bad_record, too_deep, utf8};

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";
/// A level of repeated elements is two levels of values.
const MOST_LEVELS: usize = MAX_DEPTH / 2;
/// Up to this many names are looked through, and more are looked up.
const FEW: usize = 24;

pub(crate) struct XmlRecords {
    stream: Stream,
}

impl XmlRecords {
    pub fn open(splitter: Xml, source: Source) -> Result<Self> {
        // A batch, even of one, comes with its ancestors' tags.
        Ok(Self { stream: splitter.batch(1).stream(source)? })
    }
}

impl RecordSource for XmlRecords {
    fn next_table(&mut self) -> Result<Option<Table>> {
        self.stream.next_table().transpose()
    }

    fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        self.stream.producer.place(table, error.at(table.rows.bodies.start(row)))
    }

    fn position(&self) -> u64 {
        self.stream.source_position()
    }

    fn notes(&self) -> Vec<Message> {
        self.stream.notes()
    }

    fn reader(&self, wanted: Wanted, _: bool) -> Box<dyn RecordReader> {
        Box::new(XmlReader(wanted))
    }

    fn copier(&self, _: CopyStyle) -> Copier {
        Copier { frames: Frames::by_wrapper(frame), respell: None }
    }
}

struct XmlReader(Wanted);

impl RecordReader for XmlReader {
    fn read<'a>(&'a self, element: &'a [u8], wrapper: &Wrapper, fields: Fields<'a>) -> Result<Value<'a>> {
        read(wrapper, element, &self.0, fields)
    }
}

fn frame(wrapper: &Wrapper) -> Frame {
    let starts: Vec<_> = ancestor_starts(wrapper).collect();
    let (head, open) = wrapper.prefix.split_at(starts.iter().rev().nth(1).map_or(wrapper.prefix.len(), |&at| at));
    let (close, tail) = wrapper.suffix.split_at(memchr::memrchr(b'<', &wrapper.suffix).unwrap_or(0));
    let (head, open, close, tail) = (head.into(), open.into(), close.into(), [tail.trim_ascii_end(), b"\n"].concat());
    Frame { head, open, separator: b"\n", close, tail, is_single: starts.is_empty(), ..Frame::default() }
}

/// Where the ancestors' start tags are in the wrapper's prefix, from the innermost out. No attribute holds a `<`.
fn ancestor_starts(wrapper: &Wrapper) -> impl Iterator<Item = usize> {
    memchr::memrchr_iter(b'<', &wrapper.prefix).take(memchr::memchr_iter(b'<', &wrapper.suffix).count())
}

fn read<'a>(wrapper: &Wrapper, element: &'a [u8], wanted: &Wanted, fields: Fields<'a>) -> Result<Value<'a>> {
    let read = match decode(&wrapper.prefix, element)? {
        Cow::Borrowed(text) => Reader::new(text).root(wanted, fields),
        Cow::Owned(text) => Reader::new(&text).root(wanted, Vec::new()).map(Value::into_owned),
    };
    Ok(match read.map_or_else(|| read_as_document(wrapper, element), Ok)? {
        Value::Null => Value::Record(Vec::new()),
        text @ Value::Text(_) => Value::Record(vec![("value".into(), text)]),
        record => record,
    })
}

/// A fragment's prefix declares its encoding only if that is not UTF-8.
fn decode<'a>(prefix: &[u8], bytes: &'a [u8]) -> Result<Cow<'a, str>> {
    let label = declared_encoding(prefix);
    let text = match label.as_ref().map(|label| Encoding::for_label_no_replacement(label.as_bytes())) {
        None => utf8(bytes).map(Cow::from),
        Some(encoding) => encoding.and_then(|known| known.decode_without_bom_handling_and_without_replacement(bytes)),
    };
    text.ok_or_else(|| bad_record(format!("the element is not valid {}", label.as_deref().unwrap_or("UTF-8"))))
}

/// An element's value. `fields` are its attributes, of which there are `attributes`, and then its children.
fn assemble<'a>(mut fields: Fields<'a>, attributes: usize, text: Cow<'a, str>) -> Value<'a> {
    if fields.is_empty() {
        return if text.is_empty() { Value::Null } else { Value::Text(text) };
    }
    let repeats = |(at, (name, _)): (usize, &(Cow<str>, _))| fields[..at].iter().any(|(earlier, _)| earlier == name);
    if fields.len() > FEW || fields.iter().enumerate().any(repeats) {
        fields = join_repeats(fields, attributes);
    }
    if !text.trim_ascii().is_empty() {
        let is_taken = fields.iter().any(|(name, _)| name == "value");
        fields.push((if is_taken { "#text" } else { "value" }.into(), Value::Text(text)));
    }
    Value::Record(fields)
}

fn join_repeats(mut fields: Fields<'_>, attributes: usize) -> Fields<'_> {
    if let (attributes @ [_, ..], children) = fields.split_at_mut(attributes) {
        let is_child: HashSet<_> = children.iter().map(|(name, _)| name).collect();
        attributes
            .iter_mut()
            .filter(|(name, _)| is_child.contains(name))
            .for_each(|(name, _)| name.to_mut().insert(0, '@'));
    }
    let (mut joined, mut places) = (Fields::new(), HashMap::default());
    for (name, value) in fields {
        let place = joined.iter().take(FEW).position(|(own, _)| *own == name).or_else(|| places.get(&name).copied());
        match place.map(|place| &mut joined[place].1) {
            Some(Value::Array(items)) => items.push(value),
            Some(first) => *first = Value::Array(vec![std::mem::take(first), value]),
            None => {
                places.extend((joined.len() >= FEW).then(|| (name.clone(), joined.len())));
                joined.push((name, value));
            }
        }
    }
    joined
}

fn read_as_document(wrapper: &Wrapper, element: &[u8]) -> Result<Value<'static>> {
    fn value<'a>(element: Node<'a, '_>, depth: usize) -> Result<Value<'a>> {
        if depth > MOST_LEVELS {
            return Err(too_deep());
        }
        let attributes = element.attributes().filter(|a| (a.name(), a.namespace()) != ("nil", Some(SCHEMA_INSTANCE)));
        let mut fields: Fields = attributes.map(|a| (a.name().into(), Value::text_of(a.value()))).collect();
        let attributes = fields.len();
        for child in element.children().filter(Node::is_element) {
            fields.push((child.tag_name().name().into(), value(child, depth + 1)?));
        }
        Ok(assemble(fields, attributes, element.children().filter(Node::is_text).filter_map(|t| t.text()).collect()))
    }
    let whole = wrapper.around(element).concat();
    // The library keeps a CR that comes just before a reference.
    let text = one_line_end(&decode(&wrapper.prefix, &whole)?).into_owned();
    let document = Document::parse_with_options(&text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })
        .map_err(|error| bad_record(format!("the element cannot be read as a record: {error}")))?;
    let record =
        ancestor_starts(wrapper).fold(document.root_element(), |node, _| node.first_element_child().unwrap_or(node));
    value(record, 0).map(Value::into_owned)
}
