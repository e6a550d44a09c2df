//! The records of one input, whatever its format.

use std::sync::Arc;

use super::format::RecordFormat;
use super::formats;
use super::options::Partition;
use crate::content::{Label, Source};
use crate::error::{Error, Result};
use crate::fragment::Table;
use crate::value::bad_lines::BadLines;
use crate::value::parents::Parents;
use crate::value::read::RecordSource;

pub(super) struct Input {
    pub records: Box<dyn RecordSource>,
    pub format: RecordFormat,
    pub label: Label,
    /// What encloses the records, where a path looks at that.
    pub parents: Option<Arc<Parents>>,
    /// Taken early, since the first records tell how to read them all.
    first: Option<(Table, BadLines)>,
    /// The error to give at the end, as long as there has been one record, which looks like a list of them.
    misreading: Option<Error>,
}

impl Input {
    pub fn open(options: &Partition, format: RecordFormat, source: Source) -> Result<Self> {
        let label = source.label().clone();
        let mut input = Self {
            records: formats::open(options, format, source)?,
            format,
            label,
            parents: None,
            first: None,
            misreading: None,
        };
        input.first = input.next_table()?;
        if let Some((table, _)) = input.first.as_ref().filter(|(table, _)| table.len() == 1 && !options.is_piece) {
            input.misreading = input.records.other_reading(table).map(|error| input.label.add_path(error));
            input.misreading.clone().filter(|_| table.count == Some(1)).map_or(Ok(()), Err)?;
        }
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
                return self.misreading.take().map_or(Ok(None), Err);
            };
            let bad_lines = self.records.take_bad_lines();
            if table.len() > 0 || !bad_lines.is_empty() {
                self.misreading = None;
                return Ok(Some((table, bad_lines)));
            }
        }
    }

    /// As [`RecordSource::place`], with the file's name.
    #[cold]
    pub fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        self.label.add_path(self.records.place(table, row, error))
    }

    /// Whether the input will be an error if it has no second record.
    pub fn may_be_misread(&self) -> bool {
        self.misreading.is_some()
    }
}
