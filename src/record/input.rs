//! The records of one input, whatever its format.

use std::ops::Range;

use super::format::RecordFormat;
use super::formats;
use super::options::Partition;
use super::summary::Progress;
use crate::content::{Label, Source};
use crate::error::{Error, Result};
use crate::fragment::Table;
use crate::value::bad_lines::BadLines;
use crate::value::read::RecordSource;

pub(super) struct Input {
    pub records: Box<dyn RecordSource>,
    pub format: RecordFormat,
    pub label: Label,
    /// Taken early, since the first records tell how to read them all.
    first: Option<(Table, BadLines)>,
}

impl Input {
    pub fn open(options: &Partition, format: RecordFormat, source: Source) -> Result<Self> {
        let label = source.label().clone();
        let mut input = Self { records: formats::open(options, format, source)?, format, label, first: None };
        input.first = input.next_table()?;
        if input.records.is_sequence() {
            input.format = RecordFormat::JsonLines;
        }
        Ok(input)
    }

    /// The next records, and the lines among them that did not parse. There is at least one of either.
    pub fn next_table(&mut self) -> Result<Option<(Table, BadLines)>> {
        if let Some(first) = self.first.take() {
            return Ok(Some(first));
        }
        loop {
            crate::interrupt::check()?;
            let Some(table) = self.records.next_table().map_err(|error| self.label.add_path(error))? else {
                return Ok(None);
            };
            let bad_lines = self.records.take_bad_lines();
            if table.len() > 0 || !bad_lines.is_empty() {
                return Ok(Some((table, bad_lines)));
            }
        }
    }

    /// As [`RecordSource::place`], with the file's name.
    #[cold]
    pub fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        self.label.add_path(self.records.place(table, row, error))
    }

    pub fn progress(&self, records: u64, is_first_pass: bool) -> Progress {
        Progress { read: self.records.position(), records, is_first_pass }
    }
}

/// Copies the records in `rows`, and returns a function that gives each of them from the copy.
pub(super) fn copy_rows<'a>(
    table: &'a Table,
    rows: &Range<usize>,
    copy: &'a mut Vec<u8>,
) -> impl Fn(usize) -> &'a [u8] + use<'a> {
    let start = table.body(rows.start).start;
    copy.clear();
    copy.extend_from_slice(&table.bytes[start..table.body(rows.end - 1).end]);
    let copy = &*copy;
    move |row| &copy[table.body(row).start - start..table.body(row).end - start]
}
