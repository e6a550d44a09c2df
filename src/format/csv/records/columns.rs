//! A CSV row as a record. Every value is text, and an empty one is null.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::error::Result;
use crate::format::csv::Csv;
use crate::format::csv::dialect::Dialect;
use crate::format::csv::scanner::Layout;
use crate::value::text::{decode, not_utf8};
use crate::value::{Fields, Value, utf8};

/// What a column with no name is called, before its number from 1.
const UNNAMED: &str = "column_";

#[derive(Clone, Default)]
pub(crate) struct Columns {
    pub dialect: Dialect,
    /// The header's rows, as they are written.
    pub header: Vec<Vec<u8>>,
    /// No two are the same.
    pub names: Vec<String>,
    /// The same, to look up.
    taken: HashSet<String>,
    /// Whether the header is not UTF-8, so that the names are only good for keys.
    are_guessed: bool,
}

impl Columns {
    pub fn new(layout: &Layout) -> Self {
        let Layout { dialect, header, .. } = layout.clone();
        let rows = Csv::of_dialect(dialect).split(&header.into()).ok();
        let header: Vec<_> = rows.iter().flat_map(|rows| rows.bodies().map(Vec::from)).collect();
        let written = header.iter().take(1).flat_map(|row| dialect.fields(row));
        let written: Vec<_> = written.map(|name| dialect.unquote(name)).collect();
        let are_guessed = written.iter().any(|name| str::from_utf8(name).is_err());
        let given: Vec<_> = written.into_iter().map(|name| decode(name, true).unwrap_or_default()).collect();
        let mut taken: HashSet<String> = given.iter().map(|name| name.to_string()).collect();
        let mut seen = HashSet::default();
        let name = |(name, number): (&Cow<str>, usize)| {
            if !name.is_empty() && seen.insert(name.to_string()) {
                return name.to_string();
            }
            let mut made = if name.is_empty() { format!("{UNNAMED}{number}") } else { format!("{name}_{number}") };
            while !taken.insert(made.clone()) {
                made.push('_');
            }
            made
        };
        let names = given.iter().zip(1..).map(name).collect();
        Self { dialect, header, names, taken, are_guessed }
    }

    /// The name of a cell past the header's last, by its number from 1.
    fn name_beyond(&self, number: usize) -> String {
        let mut name = format!("{UNNAMED}{number}");
        while self.taken.contains(&name) {
            name.push('_');
        }
        name
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        let beyond = || {
            let number = name.strip_prefix(UNNAMED)?.trim_end_matches('_').parse::<usize>().ok()?;
            (number > self.names.len() && self.name_beyond(number) == name).then(|| number - 1)
        };
        self.names.iter().position(|own| own == name).or_else(beyond)
    }

    /// The positions of `names`, in order.
    pub fn pick(&self, names: &[String]) -> Vec<(usize, String)> {
        let mut picked: Vec<_> = names.iter().filter_map(|name| Some((self.position(name)?, name.clone()))).collect();
        picked.sort();
        picked.dedup_by_key(|(position, _)| *position);
        picked
    }

    #[inline]
    fn value<'a>(&self, written: &'a [u8], is_for_keys: bool) -> Result<Value<'a>> {
        let text = decode(self.dialect.unquote(written), is_for_keys)?;
        Ok(if text.is_empty() { Value::Null } else { Value::Text(text) })
    }

    #[inline]
    pub fn read_picked<'a>(
        &self,
        row: &'a [u8],
        picked: &'a [(usize, String)],
        mut fields: Fields<'a>,
    ) -> Result<Value<'a>> {
        let (mut cells, mut next) = (self.dialect.fields(row), 0);
        for (position, name) in picked {
            let Some(written) = cells.nth(position - next) else { break };
            fields.push((name.into(), self.value(written, true)?));
            next = position + 1;
        }
        Ok(Value::Record(fields))
    }

    /// Whether the row may have a cell that the header has no name for.
    pub fn may_be_long(&self, row: &[u8]) -> bool {
        memchr::memchr_iter(self.dialect.delimiter, row).count() >= self.names.len()
    }

    /// A short row has null for the rest. An empty cell past the header's last is no field.
    pub fn read<'a>(&'a self, row: &'a [u8], is_for_keys: bool, mut fields: Fields<'a>) -> Result<Value<'a>> {
        if self.are_guessed && !is_for_keys {
            return Err(not_utf8("header"));
        }
        let (mut cells, text) = (self.dialect.fields(row), utf8(row).unwrap_or_default());
        for name in &self.names {
            let written = cells.next().unwrap_or_default();
            // The row has been checked as a whole, which is quicker than cell by cell.
            let start = written.as_ptr().addr().wrapping_sub(row.as_ptr().addr());
            let is_plain = self.dialect.escape.is_none()
                && written.first().is_some_and(|&first| Some(first) != self.dialect.quote);
            match is_plain.then(|| text.get(start..start + written.len())).flatten() {
                Some(cell) => fields.push((name.into(), Value::text_of(cell))),
                None => fields.push((name.into(), self.value(written, is_for_keys)?)),
            }
        }
        for (written, number) in cells.zip(self.names.len() + 1..) {
            let value = self.value(written, is_for_keys)?;
            if self.names.is_empty() || !value.is_null() {
                fields.push((self.name_beyond(number).into(), value));
            }
        }
        Ok(Value::Record(fields))
    }
}
