//! A path with a name: one to group by, a field to select, or a test.

use std::borrow::Cow;

use super::path::{Evaluator, RecordPath, Subject};
use crate::error::{Message, Result};
use crate::value::Value;
pub(super) use crate::value::key::*;
use crate::value::tape::Syntax;

#[derive(Clone, Debug)]
pub(super) struct Key {
    /// The option that has given it.
    pub option: &'static str,
    pub name: String,
    /// The path as it was written.
    #[cfg_attr(not(feature = "arrow"), expect(dead_code))]
    pub text: String,
    pub path: RecordPath,
    /// The path as a chain of names, which needs no evaluator.
    pub names: Option<Vec<String>>,
}

impl Key {
    pub fn new(option: &'static str, name: &str, text: &str) -> Result<Self> {
        let path = RecordPath::new(text).map_err(|error| error.prefixed(lead(option, name)))?;
        Ok(Self { option, name: name.into(), text: text.into(), names: path.names(), path })
    }

    /// What an error about the path starts with.
    pub fn lead(&self) -> Message {
        lead(self.option, &self.name)
    }

    /// Appends the record's value, and adds the bits of the paths that have matched.
    #[inline]
    pub fn encode(&self, subject: Subject, matched: &mut u64, out: &mut Vec<u8>) -> Result<()> {
        match self.names.as_ref().filter(|names| names.len() < 2 || subject.tape.syntax != Syntax::Elements) {
            Some(names) => {
                let found = names.iter().try_fold(subject.record, |value, name| value.field(name));
                encode_value(found.unwrap_or(&Value::Null), out);
                *matched |= u64::from(found.is_some());
                Ok(())
            }
            None => self.evaluate(subject, matched, |values| {
                encode_values(values, out);
                Ok(())
            }),
        }
    }

    /// Gives the path's values to `take`, and adds the bits of the paths that have matched.
    pub fn evaluate<T>(
        &self,
        subject: Subject,
        matched: &mut u64,
        take: impl FnOnce(&[Cow<Value>]) -> Result<T>,
    ) -> Result<T> {
        let mut evaluator = Evaluator::of(subject, *matched);
        let values = evaluator.values(&self.path)?;
        *matched = evaluator.matched;
        take(&values)
    }
}

fn lead(option: &str, name: &str) -> Message {
    Message::option(option) + if option == "where" { ": ".into() } else { format!(" {name}: ") }
}
