//! What every reader gives and every writer takes. Text borrows from the record's bytes where it can.

pub(crate) mod bad_lines;
pub(crate) mod json;
pub(crate) mod key;
pub(crate) mod number;
pub(crate) mod read;
pub(crate) mod text;
pub(crate) mod write;

use std::borrow::Cow;

use jiff::Timestamp;

use crate::error::{Error, ErrorKind, Message};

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

    /// The first field of this name.
    #[inline]
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Record(fields) = self else { return None };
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
        }
    }

    /// A record's memory, for the next to use.
    #[inline]
    pub fn into_spare(self) -> Fields<'a> {
        let Self::Record(mut fields) = self else { return Vec::new() };
        fields.clear();
        fields
    }

    /// The start of the value, for a message.
    pub fn shown(&self) -> String {
        let text = json::to_text(self);
        text.char_indices().nth(60).map_or_else(|| text.clone(), |(cut, _)| format!("{}...", &text[..cut]))
    }
}

/// The field that holds a record which is not an object.
pub(crate) const SOLE_FIELD: &str = "value";

/// Columns and inferred schemas need fields, so a record that has none becomes one.
pub(crate) fn as_record<'v>(value: &'v Value<'v>) -> Cow<'v, Value<'v>> {
    match value {
        Value::Record(_) => Cow::Borrowed(value),
        _ => Cow::Owned(Value::Record(vec![(SOLE_FIELD.into(), value.clone())])),
    }
}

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
    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::Only(names) => names.iter().any(|wanted| wanted == name),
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

/// As `str::from_utf8`, with vectors for a whole record.
#[inline]
pub(crate) fn utf8(bytes: &[u8]) -> Option<&str> {
    match encoding_rs::UTF_8.decode_without_bom_handling_and_without_replacement(bytes)? {
        Cow::Borrowed(text) => Some(text),
        Cow::Owned(_) => None,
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
