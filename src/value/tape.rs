//! One record as a flat list of entries, which every reader fills and every writer walks. A tape is used again for the
//! next record, so reading allocates nothing.
//!
//! ```text
//! {"id":7,"tags":["a","b"]}     kind     name   text   size
//!                               Record                 5
//!                               Number   id     7      1
//!                               Array    tags          3
//!                               Text            a      1
//!                               Text            b      1
//! ```
//!
//! Names and scalars are spans of the tape's own copy of the record. So no `str` is ever lent over mapped or foreign
//! bytes, which can change after they have been checked.

use std::borrow::Cow;
use std::ops::Range;

use super::{Mixed, SOLE_FIELD, Value, Wanted, json};
use crate::error::{Error, Result};
use crate::simd::short;

/// The field for a record's own name: its element's, or its key in an object.
pub(crate) const NAME_FIELD: &str = "#name";

#[derive(Clone, Debug, Default)]
pub(crate) struct Tape {
    pub text: Vec<u8>,
    pub entries: Vec<Entry>,
    pub syntax: Syntax,
    /// The record's own name, if it has one.
    pub name: Option<Span>,
    /// The prefix and the URI for each [`Entry::namespace`] from 1.
    pub namespaces: Vec<[Span; 2]>,
    /// Why the record cannot be written anew, though it can be grouped.
    pub flaw: Option<Error>,
    /// Room to work in, for whoever fills or rearranges the tape.
    pub(super) spare_entries: Vec<Entry>,
    pub(super) stack: Vec<u64>,
}

/// How much a format's syntax says about its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Syntax {
    #[default]
    Typed,
    /// Every scalar is text, as in CSV.
    Text,
    /// Every scalar is text, and a list is a name that repeats, as in XML. [`Tape::arrange`] makes arrays of those.
    Elements,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub const EMPTY: Self = Self { start: 0, len: 0 };

    /// A position past 4 GiB wraps around, and so stays within the text. Whoever reads a record then refuses it.
    #[inline(always)]
    pub fn of(range: Range<usize>) -> Self {
        Self { start: range.start as u32, len: (range.end - range.start) as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// Every scalar is held as text, spelled as JSON spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Number,
    /// `NaN`, `Infinity` or `-Infinity`. JSON has no such numbers, so they are written there as text.
    NotFinite,
    Text,
    /// Text mixed with elements, as it is written. Writers take it as text. For paths and schemas, the entries under it
    /// are all the element's [parts](Node::mixed_parts): its attributes, its children, and last this text once more.
    Markup,
    /// Each byte is one character, as in Avro's JSON.
    Bytes,
    /// In ISO 8601.
    Instant,
    Array,
    /// An array with too many values to list. Its text is JSON, which is read an item at a time.
    LongArray,
    Record,
}

/// What a field is in its source. Fields of XML get their final names only once all their siblings are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Named,
    Element,
    Attribute,
    /// An element's text, beside its attributes.
    Content,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub role: Role,
    /// 0 for the record's default namespace, or none.
    pub namespace: u16,
    /// The number of entries in this value, with this one.
    pub size: u32,
    pub name: Span,
    /// For an element with children, its content as it is written.
    pub text: Span,
}

impl Entry {
    #[inline(always)]
    pub fn new(kind: Kind, name: Span, text: Span) -> Self {
        Self { kind, role: Role::Named, namespace: 0, size: 1, name, text }
    }
}

impl PartialEq for Tape {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.entries == other.entries
    }
}

impl Tape {
    /// Empties the tape for the next record.
    #[inline]
    pub fn start(&mut self, syntax: Syntax) {
        self.text.clear();
        self.entries.clear();
        self.namespaces.clear();
        self.stack.clear();
        (self.syntax, self.name, self.flaw) = (syntax, None, None);
    }

    #[inline(always)]
    pub fn add_text(&mut self, text: &[u8]) -> Span {
        let start = self.text.len();
        self.text.extend_from_slice(text);
        Span::of(start..self.text.len())
    }

    /// Adds a value, and returns its position. An array or a record must be [closed](Self::close) after its children.
    #[inline(always)]
    pub fn push(&mut self, kind: Kind, name: Span, text: Span) -> usize {
        self.entries.push(Entry::new(kind, name, text));
        self.entries.len() - 1
    }

    #[inline(always)]
    pub fn push_text(&mut self, kind: Kind, name: Span, text: &[u8]) {
        let text = self.add_text(text);
        self.push(kind, name, text);
    }

    #[inline(always)]
    pub fn close(&mut self, at: usize) {
        self.entries[at].size = (self.entries.len() - at) as u32;
    }

    pub fn push_value(&mut self, name: Span, value: &Value) {
        let kind = match value {
            Value::Null => Kind::Null,
            Value::Bool(_) => Kind::Bool,
            Value::Number(_) => Kind::Number,
            Value::Text(_) => Kind::Text,
            Value::Bytes(_) => Kind::Bytes,
            Value::Instant(_) => Kind::Instant,
            Value::Mixed(mixed) => return self.push_value(name, &mixed.written),
            Value::Array(items) => {
                let at = self.push(Kind::Array, name, Span::EMPTY);
                items.iter().for_each(|item| self.push_value(Span::EMPTY, item));
                return self.close(at);
            }
            Value::Record(fields) => {
                let at = self.push(Kind::Record, name, Span::EMPTY);
                for (name, value) in fields {
                    let name = self.add_text(name.as_bytes());
                    self.push_value(name, value);
                }
                return self.close(at);
            }
        };
        self.push_text(kind, name, value.text().unwrap_or_default().as_bytes());
    }

    /// Columns and inferred schemas need fields, so a record that is not an object becomes the one field of an object.
    #[inline]
    pub fn make_object(&mut self) {
        if self.entries[0].kind != Kind::Record {
            self.entries[0].name = self.add_text(SOLE_FIELD.as_bytes());
            self.entries.insert(0, Entry::new(Kind::Record, Span::EMPTY, Span::EMPTY));
            self.close(0);
        }
    }

    /// Makes the record's own name its first field, `#name`. A field that is called so already becomes `##name`, and
    /// so on, so that a name means the same in all records.
    pub fn show_name(&mut self) {
        let Some(text) = self.name else { return };
        self.make_object();
        let is_in_the_way = |field: &Node| {
            let marks = field.name().strip_suffix(NAME_FIELD.as_bytes());
            marks.is_some_and(|marks| marks.iter().all(|&byte| byte == b'#'))
        };
        let in_the_way: Vec<_> = self.root().children().filter(is_in_the_way).map(|field| field.at).collect();
        for at in in_the_way {
            self.entries[at].name = self.add_text(&[b"#", self.node(at).name()].concat());
        }
        let name = self.add_text(NAME_FIELD.as_bytes());
        self.entries.insert(1, Entry::new(Kind::Text, name, text));
        self.close(0);
    }

    #[inline(always)]
    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    #[inline(always)]
    pub(super) fn node(&self, at: usize) -> Node<'_> {
        Node { tape: self, at }
    }

    #[inline(always)]
    pub fn slice(&self, span: Span) -> &[u8] {
        &self.text[span.range()]
    }

    /// The record as a [`Value`], for RecordPath. Of an object it has only the `wanted` fields.
    pub fn to_value(&self, wanted: &Wanted) -> Result<Value<'_>> {
        if self.root().kind() != Kind::Record || self.root().mixed_parts().is_some() {
            return self.root().to_value();
        }
        let fields = self.root().children().filter(|field| wanted.has(field.name()));
        Ok(Value::Record(fields.map(|field| Ok((as_str(field.name()), field.to_value()?))).collect::<Result<_>>()?))
    }
}

/// Readers have checked their text, so it is invalid only if the input changed meanwhile.
#[inline]
pub(crate) fn as_str(text: &[u8]) -> Cow<'_, str> {
    str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::from)
}

/// One value on a tape.
#[derive(Clone, Copy)]
pub(crate) struct Node<'t> {
    pub tape: &'t Tape,
    pub(super) at: usize,
}

impl<'t> Node<'t> {
    #[inline(always)]
    pub fn entry(self) -> &'t Entry {
        &self.tape.entries[self.at]
    }

    #[inline(always)]
    pub fn kind(self) -> Kind {
        self.entry().kind
    }

    #[inline(always)]
    pub fn is_array(self) -> bool {
        matches!(self.kind(), Kind::Array | Kind::LongArray)
    }

    #[inline(always)]
    pub fn is_nested(self) -> bool {
        self.is_array() || self.kind() == Kind::Record
    }

    #[inline(always)]
    pub fn name(self) -> &'t [u8] {
        self.tape.slice(self.entry().name)
    }

    /// A scalar's text.
    #[inline(always)]
    pub fn text(self) -> &'t [u8] {
        self.tape.slice(self.entry().text)
    }

    /// The prefix and the URI of the name's namespace, unless that is the record's default.
    #[inline(always)]
    pub fn namespace(self) -> Option<[&'t [u8]; 2]> {
        let [prefix, uri] = self.tape.namespaces[usize::from(self.entry().namespace.checked_sub(1)?)];
        Some([self.tape.slice(prefix), self.tape.slice(uri)])
    }

    /// The fields of a record. For an array, use [`try_items`](Self::try_items).
    #[inline(always)]
    pub fn children(self) -> impl Iterator<Item = Node<'t>> + Clone {
        let (mut next, end) = (self.at + 1, self.at + self.entry().size as usize);
        std::iter::from_fn(move || {
            let child = (next < end).then(|| self.tape.node(next))?;
            next += child.entry().size as usize;
            Some(child)
        })
    }

    #[inline]
    pub fn field(self, name: &str) -> Option<Self> {
        (self.kind() == Kind::Record).then_some(())?;
        self.children().find(|field| short::equal(field.name(), name.as_bytes()))
    }

    /// For an element that has text mixed with elements: the node whose children are its attributes, its child elements
    /// and that text.
    #[inline]
    pub fn mixed_parts(self) -> Option<Self> {
        let text = match self.kind() {
            Kind::Markup => self,
            Kind::Record if self.tape.syntax == Syntax::Elements => {
                let content =
                    self.children().find(|child| !matches!(child.entry().role, Role::Attribute | Role::Named));
                content.filter(|child| child.entry().role == Role::Content)?
            }
            _ => return None,
        };
        (text.entry().size > 1).then_some(text)
    }

    /// Calls `visit` for each item of an array, until it fails.
    #[inline(always)]
    pub fn try_items<E>(self, mut visit: impl FnMut(Node) -> Result<(), E>) -> Result<(), E> {
        if self.kind() == Kind::LongArray {
            return self.try_long_items(&mut visit);
        }
        for item in self.children() {
            visit(item)?;
        }
        Ok(())
    }

    #[cold]
    fn try_long_items<E>(self, visit: &mut dyn FnMut(Node) -> Result<(), E>) -> Result<(), E> {
        let mut tape = Tape::default();
        for item in json::items(self.text()) {
            tape.start(self.tape.syntax);
            // The array has been read once already, so this fails only if the input changed while it was copied.
            if json::read(item, &Wanted::All, &mut tape).is_ok() {
                visit(tape.root())?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn for_items(self, mut visit: impl FnMut(Node)) {
        let Ok(()) = self.try_items(|item| {
            visit(item);
            Ok::<_, std::convert::Infallible>(())
        });
    }

    pub fn item_count(self) -> usize {
        if self.kind() == Kind::LongArray { json::items(self.text()).count() } else { self.children().count() }
    }

    #[inline]
    pub fn to_value(self) -> Result<Value<'t>> {
        let Some(parts) = self.mixed_parts().filter(|_| self.entry().role != Role::Content) else {
            return self.to_written_value();
        };
        Ok(Value::Mixed(Box::new(Mixed { written: self.to_written_value()?, parts: parts.children_to_record()? })))
    }

    fn children_to_record(self) -> Result<Value<'t>> {
        let fields = self.children().map(|field| Ok((as_str(field.name()), field.to_value()?)));
        fields.collect::<Result<_>>().map(Value::Record)
    }

    #[inline]
    fn to_written_value(self) -> Result<Value<'t>> {
        let text = || as_str(self.text());
        Ok(match self.kind() {
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(self.text() == b"true"),
            Kind::Number => Value::Number(text()),
            Kind::Text | Kind::Markup | Kind::NotFinite => Value::Text(text()),
            Kind::Bytes => Value::Bytes(text().chars().map(|character| character as u8).collect()),
            Kind::Instant => text().parse().map_or_else(|_| Value::Text(text()), Value::Instant),
            Kind::Array => Value::Array(self.children().map(Self::to_value).collect::<Result<_>>()?),
            Kind::LongArray => {
                let mut items = Vec::new();
                self.try_items(|item| item.to_value().map(|item| items.push(item.into_owned())))?;
                Value::Array(items)
            }
            Kind::Record => self.children_to_record()?,
        })
    }

    /// A scalar as text, and an array or a record as JSON.
    #[inline]
    pub fn text_or_json(self) -> Cow<'t, [u8]> {
        if !self.is_nested() {
            return self.text().into();
        }
        let mut text = Vec::new();
        json::write(self, &mut text);
        text.into()
    }

    /// The start of the value, for a message.
    pub fn shown(self) -> String {
        let mut text = Vec::new();
        json::write(self, &mut text);
        super::shortened(&as_str(&text))
    }
}
