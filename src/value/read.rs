//! What a format provides so that its records can be read.

use bytes::Bytes;

use super::bad_lines::BadLines;
use super::key::KeyFinder;
use super::write::{Copier, CopyStyle};
use super::{Fields, Value, Wanted};
use crate::content::Label;
use crate::error::{Error, Message, Result};
use crate::fragment::{Format, Origin, Rows, Table, Wrapper};

/// The records of one input, a table at a time.
///
/// The first records tell how to read them all, so the methods from [`reader`](Self::reader) on are called only after
/// the first table with records has been taken.
pub(crate) trait RecordSource: Send {
    /// The next records, with one in each row. A table may be empty.
    fn next_table(&mut self) -> Result<Option<Table>>;

    /// Takes the lines that did not parse, up to the end of the table that was given last.
    fn take_bad_lines(&mut self) -> BadLines {
        BadLines::default()
    }

    /// Places an error at a record of the table that was given last, which is not before one that was placed earlier.
    fn place(&mut self, table: &Table, row: usize, error: Error) -> Error;

    /// The bytes that have been taken from the input, before decoding.
    fn position(&self) -> u64;

    /// What a person should be told about the input.
    fn notes(&self) -> Vec<Message> {
        Vec::new()
    }

    /// `is_for_keys` says that the values only group the records, so that text may be in any encoding.
    fn reader(&self, wanted: Wanted, is_for_keys: bool) -> Box<dyn RecordReader>;

    /// How records that stay in this format are copied.
    fn copier(&self, style: CopyStyle) -> Copier;

    /// A shortcut to the fields of these names, if the format has one.
    fn key_finder(&self, _names: &[&str]) -> Option<Box<dyn KeyFinder>> {
        None
    }

    /// The fields of every record, where a schema or a pattern fixes them.
    fn field_names(&self) -> Option<Vec<String>> {
        None
    }

    /// Whether it is plain before any record is read that none has this field.
    fn lacks(&self, name: &str) -> bool {
        self.field_names().is_some_and(|names| names.iter().all(|own| own != name))
    }

    /// Whether the records are values that follow each other with nothing around them, as in JSON Lines.
    fn is_sequence(&self) -> bool {
        false
    }
}

/// Turns a record's bytes into values.
pub(crate) trait RecordReader: Send + Sync {
    /// The values borrow text from `record`, so it must be a copy: mapped or foreign bytes can change after they have
    /// been checked as UTF-8. `fields` is empty, and lends its memory.
    fn read<'a>(&'a self, record: &'a [u8], wrapper: &Wrapper, fields: Fields<'a>) -> Result<Value<'a>>;

    /// Whether the record may have a field that the first record lacks.
    fn may_add_fields(&self, _record: &[u8]) -> bool {
        true
    }
}

/// A table of records that no splitter has found.
pub(crate) fn table_of(bytes: Bytes, base: u64, first_index: u64, rows: Rows) -> Table {
    let origin = Origin::new(&Label::default(), Format::Bytes);
    Table { origin, bytes, base, first_index, count: None, restorable: false, rows }
}
