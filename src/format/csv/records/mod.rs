//! Reads and writes the records of CSV.

mod columns;
mod keys;
mod repeats;
mod write;

use std::sync::Arc;

use bytes::Bytes;

use self::columns::{Columns, CsvReader};
use self::keys::KeyColumns;
use self::repeats::RepeatedHeaders;
pub(crate) use self::write::CsvWriter;
use self::write::write_with_commas;
use super::Csv;
use super::describe::table_notes;
use super::dialect::Dialect;
use super::scanner::LayoutSlot;
use crate::content::Source;
use crate::error::{Error, Message, Result};
use crate::fragment::Table;
use crate::split::Stream;
use crate::value::Wanted;
use crate::value::key::KeyFinder;
use crate::value::read::{RecordReader, RecordSource};
use crate::value::write::{Copier, CopyStyle, Frame, Written};

/// The rows whose fields are counted, for a note. To count those of all would slow a copy down.
const CHECKED_ROWS: u64 = 1000;

pub(crate) struct CsvRecords {
    stream: Stream,
    /// Where the splitter puts the dialect and the header, until they have been taken.
    layout: Option<LayoutSlot>,
    columns: Arc<Columns>,
    /// The header as it is written, with any byte order mark.
    header: Bytes,
    repeats: RepeatedHeaders,
    checked_rows: u64,
    ragged_rows: u64,
    /// Whether rows that are written with commas get a `'` before a formula.
    guards_formulas: bool,
}

impl CsvRecords {
    pub fn open(splitter: &Csv, guards_formulas: bool, source: Source) -> Result<Self> {
        let (splitter, layout) = splitter.observed();
        Ok(Self {
            stream: splitter.stream(source)?,
            layout: Some(layout),
            columns: Arc::default(),
            header: Bytes::new(),
            repeats: RepeatedHeaders::default(),
            checked_rows: 0,
            ragged_rows: 0,
            guards_formulas,
        })
    }
}

impl RecordSource for CsvRecords {
    fn next_table(&mut self) -> Result<Option<Table>> {
        let mut table = self.stream.next_table().transpose()?;
        if table.as_ref().is_none_or(|table| table.len() > 0)
            && let Some(layout) = self.layout.take().as_ref().and_then(|slot| slot.get())
        {
            self.columns = Columns::new(layout).into();
            self.header = table.as_ref().map_or_else(|| layout.header.clone(), |table| table.wrapper(0).prefix.clone());
            self.repeats = RepeatedHeaders::new(&self.columns.header, self.columns.width);
        }
        if let Some(table) = &mut table {
            self.repeats.remove_from(table);
            let Columns { dialect, names, width, .. } = &*self.columns;
            for row in
                (0..table.len()).take(if names.is_empty() { 0 } else { (CHECKED_ROWS - self.checked_rows) as usize })
            {
                self.checked_rows += 1;
                self.ragged_rows += u64::from(dialect.fields(&table.bytes[table.body(row)]).count() != *width);
            }
        }
        Ok(table)
    }

    fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        self.stream.place_at_row(table, row, error)
    }

    fn position(&self) -> u64 {
        self.stream.source_position()
    }

    fn notes(&self) -> Vec<Message> {
        let mut notes = self.stream.notes();
        notes.extend(table_notes(&self.columns.names, self.ragged_rows, self.checked_rows));
        match self.repeats.count {
            0 => {}
            1 => notes.push("the header comes once more among the rows, and was passed over there".into()),
            count => notes
                .push(format!("the header comes {count} more times among the rows, and was passed over there").into()),
        }
        notes
    }

    fn reader(&self, wanted: Wanted) -> Box<dyn RecordReader> {
        Box::new(CsvReader::new(self.columns.clone(), &wanted))
    }

    fn copier(&self, style: CopyStyle) -> Copier {
        let (dialect, guards_formulas) = (self.columns.dialect, self.guards_formulas);
        if style == CopyStyle::AsFound || dialect == Dialect::default() {
            return Frame::lines(&self.header).into();
        }
        let respell = move |row: &[u8], out: &mut Written| {
            write_with_commas(dialect, row, guards_formulas, out);
            true
        };
        let mut header = Written::default();
        self.columns.header.iter().for_each(|row| write_with_commas(dialect, row, guards_formulas, &mut header));
        let frame = Frame { formulas: header.formulas, ..Frame::lines(&header.bytes) };
        Copier { respell: Some(Box::new(respell)), ..frame.into() }
    }

    fn field_names(&self) -> Option<Vec<String>> {
        Some(self.columns.names.clone()).filter(|names| !names.is_empty())
    }

    fn record_overhead(&self) -> usize {
        self.columns.names.iter().map(|name| name.len() + 4).sum()
    }

    fn piece_options(&self) -> Vec<(&'static str, Vec<u8>)> {
        let header_rows = self.columns.header.len().to_string();
        vec![("delimiter", vec![self.columns.dialect.delimiter]), ("header_rows", header_rows.into())]
    }

    fn dialect(&self) -> Option<String> {
        let Dialect { delimiter, quote, escape, .. } = self.columns.dialect;
        let shown = |(name, byte): (&str, Option<u8>)| Some(format!("{name} {:?}", char::from(byte?)));
        let parts = [("delimiter", Some(delimiter)), ("quote", quote), ("escape", escape)];
        Some(parts.into_iter().filter_map(shown).collect::<Vec<_>>().join(", "))
    }

    fn key_finder(&self, names: &[&str]) -> Option<Box<dyn KeyFinder>> {
        let positions = names.iter().map(|name| self.columns.names.iter().position(|own| own == name));
        let dialect = Some(self.columns.dialect).filter(|dialect| !dialect.skips_spaces)?;
        Some(Box::new(KeyColumns { dialect, positions: positions.collect::<Option<_>>()? }))
    }

    fn lacks(&self, name: &str) -> bool {
        self.columns.position(name).is_none()
    }
}
