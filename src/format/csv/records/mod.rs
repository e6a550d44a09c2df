//! Reads and writes the records of CSV.

mod columns;
mod keys;
mod write;

use std::sync::Arc;

use bytes::Bytes;

use self::columns::Columns;
use self::keys::KeyColumns;
pub(crate) use self::write::CsvWriter;
use self::write::write_with_commas;
use super::Csv;
use super::dialect::Dialect;
use super::scanner::LayoutSlot;
use crate::content::Source;
use crate::error::{Error, Message, Result};
use crate::fragment::{Table, Wrapper};
use crate::split::Stream;
use crate::value::key::KeyFinder;
use crate::value::read::{RecordReader, RecordSource};
use crate::value::write::{Copier, CopyStyle, Frame};
use crate::value::{Fields, Value, Wanted};

pub(crate) struct CsvRecords {
    stream: Stream,
    /// Where the splitter puts the dialect and the header, until they have been taken.
    layout: Option<LayoutSlot>,
    columns: Arc<Columns>,
    /// The header as it is written, with any byte order mark.
    header: Bytes,
}

impl CsvRecords {
    pub fn open(splitter: &Csv, source: Source) -> Result<Self> {
        let (splitter, layout) = splitter.observed();
        Ok(Self {
            stream: splitter.stream(source)?,
            layout: Some(layout),
            columns: Arc::default(),
            header: Bytes::new(),
        })
    }
}

impl RecordSource for CsvRecords {
    fn next_table(&mut self) -> Result<Option<Table>> {
        let table = self.stream.next_table().transpose()?;
        if table.as_ref().is_none_or(|table| table.len() > 0)
            && let Some(layout) = self.layout.take().as_ref().and_then(|slot| slot.get())
        {
            self.columns = Columns::new(layout).into();
            self.header = table.as_ref().map(|table| table.wrapper(0).prefix.clone()).unwrap_or_default();
        }
        Ok(table)
    }

    fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        self.stream.producer.place(table, error.at(table.rows.bodies.start(row)))
    }

    fn position(&self) -> u64 {
        self.stream.source_position()
    }

    fn notes(&self) -> Vec<Message> {
        self.stream.notes()
    }

    fn reader(&self, wanted: Wanted, is_for_keys: bool) -> Box<dyn RecordReader> {
        let picked = if let Wanted::Only(names) = &wanted { Some(self.columns.pick(names)) } else { None };
        Box::new(CsvReader { columns: self.columns.clone(), picked, is_for_keys })
    }

    fn copier(&self, style: CopyStyle) -> Copier {
        let dialect = self.columns.dialect;
        if style == CopyStyle::AsFound || dialect == Dialect::default() {
            return Frame::lines(&self.header).into();
        }
        let respell = move |row: &[u8], out: &mut Vec<u8>| {
            write_with_commas(dialect, row, out);
            true
        };
        let mut header = Vec::new();
        self.columns.header.iter().for_each(|row| write_with_commas(dialect, row, &mut header));
        Copier { respell: Some(Box::new(respell)), ..Frame::lines(&header).into() }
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

struct CsvReader {
    columns: Arc<Columns>,
    /// The wanted columns in order, unless all are wanted.
    picked: Option<Vec<(usize, String)>>,
    is_for_keys: bool,
}

impl RecordReader for CsvReader {
    fn read<'a>(&'a self, row: &'a [u8], _: &Wrapper, fields: Fields<'a>) -> Result<Value<'a>> {
        match &self.picked {
            Some(picked) => self.columns.read_picked(row, picked, fields),
            None => self.columns.read(row, self.is_for_keys, fields),
        }
    }

    fn may_add_fields(&self, row: &[u8]) -> bool {
        self.columns.may_be_long(row)
    }
}
