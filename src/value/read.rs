//! What a format provides so that its records can be read.

use bytes::Bytes;

use super::Wanted;
use super::bad_lines::BadLines;
use super::key::KeyFinder;
use super::parents::GapWalker;
use super::tape::Tape;
use super::write::{Copier, CopyStyle};
use crate::content::Label;
use crate::error::{Error, Message, Result};
use crate::fragment::{Format, Origin, Rows, Table};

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

    fn reader(&self, wanted: Wanted) -> Box<dyn RecordReader>;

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

    /// The Avro schema that the records are stored in.
    fn avro_schema(&self) -> Option<&str> {
        None
    }

    /// The bytes that a record's values have beyond its own, such as the names in a header.
    fn record_overhead(&self) -> usize {
        0
    }

    /// What finds the records' parents, if they can have any.
    fn gap_walker(&self) -> Option<Box<dyn GapWalker>> {
        None
    }

    /// Whether each record is to be written with its own name, as a member that a wildcard picks is.
    fn has_named_records(&self) -> bool {
        false
    }

    /// Says how the input was read, where that had to be found out.
    fn dialect(&self) -> Option<String> {
        None
    }

    /// The options that a piece of the input needs, in place of what was found out from its start.
    fn piece_options(&self) -> Vec<(&'static str, Vec<u8>)> {
        Vec::new()
    }

    /// The error to give if the table's first record is all that the input has, since it looks like a list of records
    /// and no option says what the records are.
    fn other_reading(&self, _table: &Table) -> Option<Error> {
        None
    }
}

/// Reads the values of records. Each thread has its own.
pub(crate) trait RecordReader: Send + Sync {
    /// Empties `tape`, and puts the record on it.
    fn read(&mut self, table: &Table, row: usize, tape: &mut Tape) -> Result<()>;

    /// As `read`, for the `text` that the format's [`GapWalker`] has stored of one of the record's parents.
    fn read_parent(&mut self, _text: &[u8], _table: &Table, _row: usize, _tape: &mut Tape) -> Result<()> {
        unreachable!("only a format with a walker has parents")
    }

    /// Another reader like this one.
    fn fork(&self) -> Box<dyn RecordReader>;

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
