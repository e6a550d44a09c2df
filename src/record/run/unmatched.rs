//! Catches a path that matches no record, so that a typo cannot put everything in the null group.

use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result, message};
use crate::fragment::Table;
use crate::record::input::Input;
use crate::record::key::Key;
use crate::record::options::Partition;
use crate::value::tape::{NAME_FIELD, Syntax, Tape};
use crate::value::{Value, Wanted};

const SAMPLED_RECORDS: usize = 50;
const MOST_FIELDS: usize = 60;

pub(super) struct Matches {
    options: Arc<Partition>,
    /// For each of the options' paths, the bits of its parts that have matched.
    bits: Vec<u64>,
    /// The paths that the first records have.
    fields: Vec<String>,
    /// Why one of the first records could not be read whole, which may be why a path is not found.
    unreadable: Option<Error>,
}

impl Matches {
    pub fn new(options: Arc<Partition>) -> Self {
        Self { bits: vec![0; options.paths().count()], options, fields: Vec::new(), unreadable: None }
    }

    /// Notes the first records' fields. For the only input, it fails at once on a field that the header, the schema or
    /// the pattern lacks.
    pub fn sample(&mut self, input: &Input, table: &Table, is_only_input: bool) -> Result<()> {
        if !self.fields.is_empty() || self.options.allow_unmatched || self.bits.is_empty() {
            return Ok(());
        }
        let (mut reader, mut tape) = (input.records.reader(Wanted::All), Tape::default());
        for row in (0..table.len().min(SAMPLED_RECORDS)).filter(|&row| table.body(row).len() < 1 << 20) {
            let read = reader.read(table, row, &mut tape);
            let read = read.and_then(|()| if tape.syntax == Syntax::Elements { tape.arrange(None) } else { Ok(()) });
            match read.and_then(|()| tape.root().to_value()) {
                Ok(record) => self.list(&record, ""),
                Err(error) => self.unreadable = Some(error),
            }
        }
        let is_lacking =
            |key: &&Key| is_only_input && key.names.iter().flatten().take(1).any(|name| input.records.lacks(name));
        self.options.paths().find(is_lacking).map_or(Ok(()), |key| Err(self.error(key, 0)))
    }

    fn list(&mut self, value: &Value, path: &str) {
        match value {
            _ if self.fields.len() > MOST_FIELDS => {}
            Value::Mixed(mixed) => [&mixed.written, &mixed.parts].into_iter().for_each(|form| self.list(form, path)),
            Value::Array(items) if !items.is_empty() => self.list(&items[0], &format!("{path}[*]")),
            Value::Record(fields) if !fields.is_empty() => fields.iter().for_each(|(name, value)| {
                let is_bare = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-@#".contains(c));
                self.list(
                    value,
                    &if is_bare { format!("{path}/{name}") } else { format!("{path}/'{}'", name.escape_debug()) },
                );
            }),
            _ if path.is_empty() || self.fields.iter().any(|known| known == path) => {}
            _ => self.fields.push(path.into()),
        }
    }

    pub fn add(&mut self, matched: &[u64]) {
        self.bits.iter_mut().zip(matched).for_each(|(bits, more)| *bits |= more);
    }

    /// The names of the keys that have matched nothing, and the paths within them, where that is allowed or there was
    /// nothing to match.
    pub fn finish(&self, has_records: bool) -> Result<(Vec<String>, Vec<String>)> {
        let unmatched = self.options.paths().zip(&self.bits).filter(|(key, bits)| !key.path.is_matched(**bits));
        match unmatched.clone().next() {
            Some((key, &bits)) if has_records && !self.options.allow_unmatched => Err(self.error(key, bits)),
            _ => {
                let paths = unmatched.clone().flat_map(|(key, &bits)| key.path.unmatched(bits)).map(String::from);
                Ok((unmatched.map(|(key, _)| key.name.clone()).collect(), paths.collect()))
            }
        }
    }

    fn error(&self, key: &Key, bits: u64) -> Error {
        let path = key.path.unmatched(bits).next().unwrap_or_default();
        if let Some(error) = self.unreadable.clone().filter(|_| self.fields.is_empty()) {
            return error.prefixed(key.lead() + format!("no record has {path}, and "));
        }
        let listed = self.fields[..self.fields.len().min(MOST_FIELDS)].join(", ");
        let more = if self.fields.len() > MOST_FIELDS { ", ..." } else { "" };
        let fields = if listed.is_empty() { String::new() } else { format!("; the first records have {listed}{more}") };
        let error = Error::new(ErrorKind::Format, key.lead() + format!("no record has {path}{fields}"));
        let is_loosely =
            |field: &&String| field.replace(['\'', ' '], "").eq_ignore_ascii_case(&path.replace(['\'', ' '], ""));
        match self.fields.iter().find(is_loosely) {
            Some(near) if key.option != "by" => error.with_hint(format!("case and spaces count: write {near}")),
            Some(near) => error.with_hint(format!("case and spaces count: group by \"{}={near}\"", key.name)),
            None if path.contains(NAME_FIELD) => error.with_hint("the path for a record's own name is fieldName(.)"),
            None if path.starts_with("..") => {
                error.with_hint("each .. is one object or element above the record, and arrays do not count")
            }
            None if listed.starts_with('[') => {
                error.with_hint(message!("each record is an array: if their elements are the records, set `path=$[*]`"))
            }
            None => match self.fields.iter().find_map(|field| field.strip_suffix(&*path)?.strip_suffix("[*]")) {
                Some(array) => error.with_hint(message!(
                    "if the records are those in {}, set `path` for JSON, or `element` for XML",
                    array
                )),
                None => error,
            },
        }
    }
}
