//! Joins files or fragments: the first as it is, and the rows of each other, whose header must be the same.

use bytes::Bytes;

use super::Csv;
use super::dialect::Dialect;
use super::edit::dialect_of;
use super::scanner::{Layout, LayoutSlot};
use crate::content::Source;
use crate::error::Result;
use crate::format::csv::edit::header_difference;
use crate::fragment::shape::line_end;
use crate::fragment::{Fragment, Table};
use crate::merge::edit::{misfit, to_check};
use crate::merge::join::{Documents, cannot_join, items};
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
    /// Whether the last row that was written would take in the next one, as it does if it ends in an escape.
    does_row_run_on: bool,
    /// Of the files before the current one, and of that one so far.
    earlier_text: Text,
    current_text: Text,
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
        (self.current, self.is_in_body, self.current_text) = (layout, false, Text::Ascii);
        csv.stream(source)
    }

    fn take(&mut self, table: &Table, out: &mut Vec<Bytes>) -> Result<()> {
        let Some(layout) = self.current.get().cloned() else { return Ok(()) };
        let dialect = layout.dialect;
        if !std::mem::replace(&mut self.is_in_body, true) {
            self.current_text = Text::of(&layout.header);
            let row =
                if layout.header.is_empty() && table.len() > 0 { &table.bytes[table.body(0)] } else { &layout.header };
            let start = Start { has_columns: layout.dialect.fields(row).nth(1).is_some(), layout };
            match &self.first {
                Some(first) => start.check(first)?,
                None => {
                    self.first = Some(start);
                    // A byte order mark declares UTF-8.
                    self.current_text = Text::of(&table.bytes[table.gap(0)]);
                    self.put(table.bytes.slice(table.gap(0)), out);
                    self.is_row_open &= table.bytes[table.gap(0)] != *UTF8_MARK;
                }
            }
        }
        if let Some(last) = table.len().checked_sub(1) {
            if self.does_row_run_on && table.first_index == 0 {
                return Err(misfit("its first row would run into the last row before it, which ends in an escape"));
            }
            self.does_row_run_on = table.count.is_some() && runs_on(&table.bytes[table.body(last)], dialect);
        }
        self.current_text = self.current_text.max(Text::of(&items(table)));
        if table.count.is_some() {
            self.earlier_text = self.earlier_text.followed_by(self.current_text).map_err(misfit)?;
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

/// Whether another row could not follow this one, even after a line end.
fn runs_on(row: &[u8], dialect: Dialect) -> bool {
    let closing: &[u8] = if line_end(row).is_empty() { b"\n" } else { b"" };
    let two_rows = || Csv::of_dialect(dialect).split(&to_check([b"\n", row, closing, b"x"].concat().into()));
    dialect.escape.is_some() && !two_rows().is_ok_and(|rows| rows.len() == 2)
}

/// What the bytes of a file show of its encoding. A later kind outweighs an earlier one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Text {
    #[default]
    Ascii,
    Utf8,
    Other,
}

impl Text {
    fn of(bytes: &[u8]) -> Self {
        match bytes {
            _ if bytes.is_ascii() => Self::Ascii,
            _ if encoding_rs::Encoding::utf8_valid_up_to(bytes) == bytes.len() => Self::Utf8,
            _ => Self::Other,
        }
    }

    /// No reader could decode a file that is partly UTF-8 and partly something else.
    fn followed_by(self, next: Self) -> Result<Self, &'static str> {
        match (self, next) {
            (Self::Utf8, Self::Other) => Err("it is not UTF-8, and the rows before it are, so the encodings would mix"),
            (Self::Other, Self::Utf8) => Err("it is UTF-8, and the rows before it are not, so the encodings would mix"),
            _ => Ok(self.max(next)),
        }
    }
}

/// The rows of any fragments, under one header.
pub(super) fn rows(fragments: &[Fragment]) -> Result<Vec<Bytes>> {
    let (dialect, mut text) = (dialect_of(fragments[0].wrapper()), Text::Ascii);
    for fragment in fragments {
        if dialect_of(fragment.wrapper()) != dialect {
            return Err(cannot_join(fragment, "its delimiter, quote or escape differs from the first fragment's"));
        }
        let own = fragment.slices().map(Text::of).into_iter().max().unwrap_or_default();
        // One source may be of mixed encodings already.
        let is_same_source = fragment.set() == fragments[0].set();
        text = if is_same_source {
            text.max(own)
        } else {
            text.followed_by(own).map_err(|problem| cannot_join(fragment, problem))?
        };
    }
    crate::format::lines::edit::join(fragments)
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
