//! The first file as it is, and the rows of each other, whose header must be the same.

use bytes::Bytes;

use super::Csv;
use super::scanner::{Layout, LayoutSlot};
use crate::content::Source;
use crate::error::Result;
use crate::format::csv::edit::header_difference;
use crate::fragment::Table;
use crate::fragment::shape::line_end;
use crate::merge::edit::misfit;
use crate::merge::join::{Documents, items};
use crate::split::Stream;
use crate::split::scanner::UTF8_MARK;

#[derive(Default)]
pub(crate) struct OneHeader {
    splitter: Csv,
    first: Option<Start>,
    current: LayoutSlot,
    /// Whether the current file has come as far as its header.
    is_in_body: bool,
    /// Whether the last row that was written lacks its line end.
    is_row_open: bool,
}

impl OneHeader {
    pub fn new(splitter: Csv) -> Self {
        Self { splitter: splitter.restorable(true), ..Self::default() }
    }

    fn put(&mut self, rows: Bytes, out: &mut Vec<Bytes>) {
        if rows.is_empty() {
            return;
        }
        if self.is_row_open {
            let own = self.first.as_ref().map(|first| line_end(&first.layout.header)).filter(|end| !end.is_empty());
            out.push(own.unwrap_or(b"\n").into());
        }
        self.is_row_open = line_end(&rows).is_empty();
        out.push(rows);
    }
}

impl Documents for OneHeader {
    fn open(&mut self, source: Source, _: &mut Vec<Bytes>) -> Result<Stream> {
        let (csv, layout) = self.splitter.observed();
        (self.current, self.is_in_body) = (layout, false);
        csv.stream(source)
    }

    fn take(&mut self, table: &Table, out: &mut Vec<Bytes>) -> Result<()> {
        let Some(layout) = self.current.get().cloned() else { return Ok(()) };
        if !std::mem::replace(&mut self.is_in_body, true) {
            let row =
                if layout.header.is_empty() && table.len() > 0 { &table.bytes[table.body(0)] } else { &layout.header };
            let start = Start { has_columns: layout.dialect.fields(row).nth(1).is_some(), layout };
            match &self.first {
                Some(first) => start.check(first)?,
                None => {
                    self.first = Some(start);
                    self.put(table.bytes.slice(table.gap(0)), out);
                    self.is_row_open &= table.bytes[table.gap(0)] != *UTF8_MARK;
                }
            }
        }
        self.put(items(table), out);
        Ok(())
    }

    fn was_empty(&self) -> bool {
        !self.is_in_body
    }

    fn closing(&self) -> Result<Vec<Bytes>> {
        Ok(Vec::new())
    }
}

/// How a file starts.
struct Start {
    layout: Layout,
    /// Whether its first row shows a delimiter.
    has_columns: bool,
}

impl Start {
    fn check(&self, first: &Self) -> Result<()> {
        let [delimiter, expected] = [self, first].map(|start| char::from(start.layout.dialect.delimiter));
        if delimiter != expected && self.has_columns && first.has_columns {
            return Err(misfit(format!("its delimiter is {delimiter:?}, and that of the first file {expected:?}")));
        }
        let dialect = if first.has_columns { first } else { self }.layout.dialect;
        header_difference(dialect, &self.layout.header, &first.layout.header)
            .map_or(Ok(()), |difference| Err(misfit(format!("its header differs from the first file's: {difference}"))))
    }
}
