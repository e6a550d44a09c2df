//! A record's values, and the traits that read and write them.
//!
//! Readers and writers meet on a [`Tape`](tape::Tape), which is flat and costs no allocation. A [`Value`] is a tree, for
//! RecordPath to pick from and compute with.

mod arrange;
pub(crate) mod bad_lines;
#[cfg(feature = "arrow")]
pub(crate) mod column_type;
pub(crate) mod json;
pub(crate) mod key;
pub(crate) mod number;
pub(crate) mod parents;
pub(crate) mod read;
pub(crate) mod select;
pub(crate) mod shape;
pub(crate) mod tape;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod write;

use std::borrow::Cow;

use jiff::Timestamp;

use crate::error::{Error, ErrorKind, Message};
use crate::simd::short;

/// Values are walked by recursion, so their nesting has a limit well within a thread's stack.
pub(crate) const MAX_DEPTH: usize = 200;

/// The fields of a record or the entries of a map, in their own order.
pub(crate) type Fields<'a> = Vec<(Cow<'a, str>, Value<'a>)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    /// As JSON spells it, so that `1.10` and integers of any size stay as they are.
    Number(Cow<'a, str>),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
    Instant(Timestamp),
    Array(Vec<Value<'a>>),
    Record(Fields<'a>),
    Mixed(Box<Mixed<'a>>),
}

/// An XML element that has text mixed with elements. A path that ends at it gives `written`, and one that goes on finds
/// `parts`. For `<a>Do <b>not</b></a>` those are `"Do <b>not</b>"` and `{"b": "not", "value": "Do <b>not</b>"}`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mixed<'a> {
    pub written: Value<'a>,
    pub parts: Value<'a>,
}

impl<'a> Value<'a> {
    pub fn text_of(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn integer(integer: i64) -> Self {
        Self::Number(integer.to_string().into())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The value for a path that ends here.
    #[inline]
    pub fn written(&self) -> &Self {
        if let Self::Mixed(mixed) = self { &mixed.written } else { self }
    }

    /// The value for a path that goes on into it.
    #[inline]
    pub fn parts(&self) -> &Self {
        if let Self::Mixed(mixed) = self { &mixed.parts } else { self }
    }

    /// The first field of this name.
    #[inline]
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Record(fields) = self.parts() else { return None };
        fields.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// A scalar as text, and an array or a record as JSON. Each byte of binary data is one character, as in Avro's JSON.
    #[inline]
    pub fn text(&self) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Null => return None,
            Self::Bool(truth) => if *truth { "true" } else { "false" }.into(),
            Self::Number(text) | Self::Text(text) => Cow::Borrowed(text),
            Self::Bytes(bytes) => encoding_rs::mem::decode_latin1(bytes),
            Self::Instant(instant) => instant.to_string().into(),
            Self::Array(_) | Self::Record(_) => json::to_text(self).into(),
            Self::Mixed(mixed) => return mixed.written.text(),
        })
    }

    /// The one spelling of all the values that equal this one.
    pub fn canonical(&self) -> Value<'_> {
        match self {
            Self::Number(text) => Value::Number(number::canonical(text)),
            Self::Array(items) => Value::Array(items.iter().map(Self::canonical).collect()),
            Self::Record(fields) => {
                let mut fields: Fields = fields.iter().map(|(name, v)| (Cow::from(&**name), v.canonical())).collect();
                fields.sort_by(|a, b| a.0.cmp(&b.0));
                Value::Record(fields)
            }
            Self::Mixed(mixed) => mixed.written.canonical(),
            other => other.clone(),
        }
    }

    pub fn into_owned(self) -> Value<'static> {
        let own = |text: Cow<str>| Cow::Owned(text.into_owned());
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(truth),
            Self::Number(text) => Value::Number(own(text)),
            Self::Text(text) => Value::Text(own(text)),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
            Self::Instant(instant) => Value::Instant(instant),
            Self::Array(items) => Value::Array(items.into_iter().map(Self::into_owned).collect()),
            Self::Record(fields) => Value::Record(fields.into_iter().map(|(n, v)| (own(n), v.into_owned())).collect()),
            Self::Mixed(mixed) => {
                Value::Mixed(Box::new(Mixed { written: mixed.written.into_owned(), parts: mixed.parts.into_owned() }))
            }
        }
    }

    /// The start of the value, for a message.
    pub fn shown(&self) -> String {
        shortened(&json::to_text(self))
    }
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(60).map_or_else(|| text.into(), |(cut, _)| format!("{}...", &text[..cut]))
}

/// The field that holds a record which is not an object.
pub(crate) const SOLE_FIELD: &str = "value";

/// What a reader must give of a record's own fields. It may give more.
#[derive(Clone, Debug)]
pub(crate) enum Wanted {
    All,
    /// All, but an array or a record may be its JSON text unless it is one of these.
    Flat(Vec<String>),
    /// All the names, with any values.
    Names,
    Only(Vec<String>),
}

impl Wanted {
    #[inline]
    pub fn has(&self, name: &[u8]) -> bool {
        match self {
            Self::Only(names) => names.iter().any(|wanted| short::equal(wanted.as_bytes(), name)),
            _ => true,
        }
    }

    pub fn add(&mut self, name: &str) {
        if let Self::Only(names) | Self::Flat(names) = self
            && !names.iter().any(|wanted| wanted == name)
        {
            names.push(name.into());
        }
    }
}

#[cold]
pub(crate) fn changed() -> Error {
    bad_record("the input changed while it was read")
}

/// What is wrong with one record. The caller knows where the record is.
#[cold]
pub(crate) fn bad_record(problem: impl Into<Message>) -> Error {
    Error::new(ErrorKind::Format, problem)
}

#[cold]
pub(crate) fn too_deep() -> Error {
    Error::new(ErrorKind::Limit, format!("the record is nested more than {MAX_DEPTH} levels deep"))
}
