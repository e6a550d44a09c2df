//! Reads a log's entries as records.

use std::borrow::Cow;
use std::sync::Arc;

use super::Grok;
use super::entries::Entries;
use crate::error::{Error, Result};
use crate::fragment::{Table, Wrapper};
use crate::split::Stream;
use crate::value::read::{RecordReader, RecordSource};
use crate::value::text::decode;
use crate::value::write::{Copier, CopyStyle, Frame};
use crate::value::{Fields, Value, Wanted};

pub(crate) struct LogRecords {
    entries: Entries,
    grok: Arc<Grok>,
}

impl LogRecords {
    pub fn new(lines: Stream, grok: Arc<Grok>, max_item: u64) -> Self {
        Self { entries: Entries::new(lines, grok.clone(), max_item), grok }
    }
}

impl RecordSource for LogRecords {
    fn next_table(&mut self) -> Result<Option<Table>> {
        self.entries.next_table()
    }

    fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        error.at(table.rows.bodies.start(row)).on_line(self.entries.line(row), 1)
    }

    fn position(&self) -> u64 {
        self.entries.lines.source_position()
    }

    fn reader(&self, _: Wanted, is_for_keys: bool) -> Box<dyn RecordReader> {
        Box::new(LogReader { grok: self.grok.clone(), is_for_keys })
    }

    fn copier(&self, _: CopyStyle) -> Copier {
        Frame::lines(b"").into()
    }

    fn field_names(&self) -> Option<Vec<String>> {
        Some(self.grok.field_names().map(String::from).collect())
    }
}

struct LogReader {
    grok: Arc<Grok>,
    is_for_keys: bool,
}

impl RecordReader for LogReader {
    fn read<'a>(&'a self, entry: &'a [u8], _: &Wrapper, fields: Fields<'a>) -> Result<Value<'a>> {
        match decode(entry.into(), self.is_for_keys)? {
            Cow::Borrowed(entry) => self.grok.read(entry, fields),
            Cow::Owned(entry) => self.grok.read(&entry, Vec::new()).map(Value::into_owned),
        }
    }
}
