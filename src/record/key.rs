//! A path to group by.

use super::path::{Evaluator, RecordPath};
use crate::error::Result;
use crate::value::Value;
pub(super) use crate::value::key::*;
use crate::value::tape::{Syntax, Tape};

#[derive(Clone, Debug)]
pub(super) struct Key {
    pub name: String,
    pub path: RecordPath,
    /// The path as a chain of names, which needs no evaluator.
    pub names: Option<Vec<String>>,
}

impl Key {
    pub fn new(name: &str, path: RecordPath) -> Self {
        Self { name: name.into(), names: path.names(), path }
    }

    /// Appends the value for a `record`, which is from `tape`. Gives the bits of the paths that have matched.
    #[inline]
    pub fn encode(&self, record: &Value, tape: &Tape, out: &mut Vec<u8>) -> Result<u64> {
        let Some(names) = self.names.as_ref().filter(|names| names.len() < 2 || tape.syntax != Syntax::Elements) else {
            return self.evaluate(record, tape, out);
        };
        let found = names.iter().try_fold(record, |value, name| value.field(name));
        encode_value(found.unwrap_or(&Value::Null), out);
        Ok(found.is_some().into())
    }

    fn evaluate(&self, record: &Value, tape: &Tape, out: &mut Vec<u8>) -> Result<u64> {
        let mut evaluator = Evaluator::on_tape(record, tape);
        encode_values(&evaluator.values(&self.path)?, out);
        Ok(evaluator.matched)
    }
}
