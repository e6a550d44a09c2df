//! Reads a log's entries as records.

use std::sync::Arc;

use super::Grok;
use super::entries::Entries;
use crate::error::{Error, Result};
use crate::fragment::Table;
use crate::split::Stream;
use crate::value::Wanted;
use crate::value::read::{RecordReader, RecordSource};
use crate::value::tape::{Span, Syntax, Tape};
use crate::value::text::not_utf8;
use crate::value::write::{Copier, CopyStyle, Frame};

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

    fn reader(&self, wanted: Wanted) -> Box<dyn RecordReader> {
        Box::new(LogReader { grok: self.grok.clone(), wanted })
    }

    fn copier(&self, _: CopyStyle) -> Copier {
        Frame::lines(b"").into()
    }

    fn field_names(&self) -> Option<Vec<String>> {
        Some(self.grok.field_names().map(String::from).collect())
    }
}

#[derive(Clone)]
struct LogReader {
    grok: Arc<Grok>,
    wanted: Wanted,
}

impl RecordReader for LogReader {
    fn read(&mut self, table: &Table, row: usize, tape: &mut Tape) -> Result<()> {
        // The text is checked as a copy, since the bytes of a mapping can change.
        let entry = String::from_utf8(table.bytes[table.body(row)].into());
        let is_broken = entry.is_err();
        let entry = entry.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        tape.start(Syntax::Typed);
        tape.push_value(Span::EMPTY, &self.grok.read(&entry, Vec::with_capacity(16))?);
        let mut needed = tape.root().children().filter(|field| self.wanted.has(field.name()));
        if is_broken
            && needed.any(|field| String::from_utf8_lossy(&field.text_or_json()).contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(not_utf8("entry"));
        }
        Ok(())
    }

    fn fork(&self) -> Box<dyn RecordReader> {
        Box::new(self.clone())
    }
}
