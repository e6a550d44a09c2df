//! JSON text to values and back. Every format needs it, since JSON is how a nested value is spelled as text.

mod read;
mod write;

pub(crate) use self::read::{items, read};
pub(crate) use self::write::write;
use super::tape::{Span, Tape};
use super::{Value, Wanted, bad_record};
use crate::error::Result;

/// Reads text that nothing has validated.
pub(crate) fn parse_to_tape(text: &[u8]) -> Result<Tape> {
    serde_json::from_slice::<serde::de::IgnoredAny>(text).map_err(|error| bad_record(format!("not JSON: {error}")))?;
    let mut tape = Tape::default();
    read(text, &Wanted::All, &mut tape).map(|()| tape)
}

/// The same, as a [`Value`].
pub(crate) fn parse(text: &str) -> Result<Value<'static>> {
    parse_to_tape(text.as_bytes())?.root().to_value().map(Value::into_owned)
}

pub(crate) fn to_text(value: &Value) -> String {
    let (mut tape, mut text) = (Tape::default(), Vec::new());
    tape.push_value(Span::EMPTY, value);
    write(tape.root(), &mut text);
    String::from_utf8(text).expect("JSON is made of text")
}
