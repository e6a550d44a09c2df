//! A CSV row as a record. Every value is text, and an empty cell is null, unless it is written `""`.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashSet;

use crate::error::Result;
use crate::format::csv::Csv;
use crate::format::csv::dialect::Dialect;
use crate::format::csv::scanner::Layout;
use crate::fragment::Table;
use crate::simd::short;
use crate::value::Wanted;
use crate::value::read::RecordReader;
use crate::value::tape::{Kind, Span, Syntax, Tape};
use crate::value::text::{is_utf8, not_utf8};

/// What a column with no name is called, before its number from 1.
const UNNAMED: &str = "column_";

#[derive(Clone, Default)]
pub(crate) struct Columns {
    pub dialect: Dialect,
    /// The header's rows, as they are written.
    pub header: Vec<Vec<u8>>,
    /// No two are the same. Empty cells at the header's end, as a closing delimiter makes one, are left out.
    pub names: Vec<String>,
    /// The number of the header's cells.
    pub width: usize,
    /// The same, to look up.
    taken: HashSet<String>,
    /// Whether the header is not UTF-8, so that some names cannot be written.
    is_broken: bool,
}

impl Columns {
    pub fn new(layout: &Layout) -> Self {
        let Layout { dialect, header, .. } = layout.clone();
        let rows = Csv::of_dialect(dialect).split(&header.into()).ok();
        let header: Vec<_> = rows.iter().flat_map(|rows| rows.bodies().map(Vec::from)).collect();
        // The cells of a column in several header rows make one name.
        let mut written: Vec<Vec<u8>> = Vec::new();
        for (column, cell) in header.iter().flat_map(|row| dialect.fields(row).enumerate()) {
            written.resize(written.len().max(column + 1), Vec::new());
            let (name, cell) = (&mut written[column], dialect.unquote(cell));
            name.extend((!name.is_empty() && !cell.is_empty()).then_some(b' '));
            name.extend_from_slice(&cell);
        }
        let width = written.len();
        written.truncate(written.iter().rposition(|name| !name.is_empty()).map_or(width, |last| last + 1));
        let is_utf8 = written.iter().all(|name| is_utf8(name));
        let given: Vec<_> = written.iter().map(|name| String::from_utf8_lossy(name)).collect();
        let mut taken: HashSet<String> = given.iter().map(|name| name.to_string()).collect();
        let mut seen = HashSet::default();
        let name = |(name, number): (&Cow<str>, usize)| {
            if !name.is_empty() && seen.insert(name.to_string()) {
                return name.to_string();
            }
            let mut made = if name.is_empty() { format!("{UNNAMED}{number}") } else { format!("{name}_{number}") };
            while !taken.insert(made.clone()) {
                made.push('_');
            }
            made
        };
        let names = given.iter().zip(1..).map(name).collect();
        Self { dialect, header, names, width, taken, is_broken: !is_utf8 }
    }

    /// The name of a cell past the header's last, by its number from 1.
    fn name_beyond(&self, number: usize) -> String {
        let mut name = format!("{UNNAMED}{number}");
        while self.taken.contains(&name) {
            name.push('_');
        }
        name
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        let beyond = || {
            let number = name.strip_prefix(UNNAMED)?.trim_end_matches('_').parse::<usize>().ok()?;
            (number > self.names.len() && self.name_beyond(number) == name).then(|| number - 1)
        };
        self.names.iter().position(|own| own == name).or_else(beyond)
    }
}

/// Whether a cell, as it is written, is null. Databases write null as `\N`.
#[inline(always)]
pub(super) fn is_null(dialect: Dialect, written: &[u8]) -> bool {
    written.is_empty() || dialect.escape.is_some_and(|escape| written == [escape, b'N'])
}

#[derive(Clone)]
pub(super) struct CsvReader {
    columns: Arc<Columns>,
    /// The names of the wanted columns, end to end. Each record's tape starts with a copy.
    names: Arc<[u8]>,
    /// The position of each wanted column, and its name within `names`.
    picked: Arc<[(usize, Span)]>,
    wants_all: bool,
}

impl CsvReader {
    pub fn new(columns: Arc<Columns>, wanted: &Wanted) -> Self {
        let (mut listed, wants_all): (Vec<_>, _) = match wanted {
            Wanted::Only(names) => {
                (names.iter().filter_map(|name| Some((columns.position(name)?, name))).collect(), false)
            }
            _ => (columns.names.iter().enumerate().collect(), true),
        };
        listed.sort();
        listed.dedup();
        let mut names = Tape::default();
        let picked = listed.into_iter().map(|(position, name)| (position, names.add_text(name.as_bytes()))).collect();
        Self { names: names.text.into(), picked, wants_all, columns }
    }

    /// Adds a cell of `row`, which is on the tape after the names.
    #[inline(always)]
    fn push(&self, name: Span, written: &[u8], row: &[u8], tape: &mut Tape) {
        let dialect = self.columns.dialect;
        if is_null(dialect, written) {
            tape.push(Kind::Null, name, Span::EMPTY);
            return;
        }
        let text = match dialect.unquote(written) {
            Cow::Borrowed(text) => {
                let start = self.names.len() + (text.as_ptr().addr() - row.as_ptr().addr());
                Span::of(start..start + text.len())
            }
            Cow::Owned(text) => tape.add_text(&text),
        };
        tape.push(Kind::Text, name, text);
    }
}

impl CsvReader {
    /// Adds the first cells, for as long as they have no quotes and end in a delimiter. Returns where the next starts,
    /// and how many there were.
    #[inline(always)]
    fn push_plain_cells(&self, row: &[u8], tape: &mut Tape) -> (usize, usize) {
        let Dialect { delimiter, quote, escape: None, skips_spaces: false } = self.columns.dialect else {
            return (0, 0);
        };
        let (mut start, offset) = (0, self.names.len());
        for (count, &(_, name)) in self.picked.iter().enumerate() {
            let end = short::find(row, start..row.len(), [delimiter, quote.unwrap_or(delimiter)], 0);
            if row.get(end) != Some(&delimiter) {
                return (start, count);
            }
            tape.push(if end == start { Kind::Null } else { Kind::Text }, name, Span::of(offset + start..offset + end));
            start = end + 1;
        }
        (start, self.picked.len())
    }
}

impl RecordReader for CsvReader {
    /// A short row has null for the rest. An empty cell past the header's last is no field.
    fn read(&mut self, table: &Table, row: usize, tape: &mut Tape) -> Result<()> {
        let (row, columns) = (&table.bytes[table.body(row)], &*self.columns);
        tape.start(Syntax::Text);
        tape.add_text(&self.names);
        let copy = tape.add_text(row);
        tape.push(Kind::Record, Span::EMPTY, Span::EMPTY);
        let (start, mut next) = if self.wants_all { self.push_plain_cells(row, tape) } else { (0, 0) };
        let mut cells = columns.dialect.fields(&row[start..]);
        for &(position, name) in &self.picked[next..] {
            let written = if position == next { cells.next() } else { cells.nth(position - next) };
            if written.is_some() || position < columns.names.len() {
                self.push(name, written.unwrap_or_default(), row, tape);
            }
            next = position + 1;
        }
        if self.wants_all {
            for (written, number) in cells.zip(next + 1..) {
                if columns.names.is_empty()
                    || !(is_null(columns.dialect, written) || columns.dialect.unquote(written).is_empty())
                {
                    let name = tape.add_text(columns.name_beyond(number).as_bytes());
                    self.push(name, written, row, tape);
                }
            }
        }
        tape.close(0);
        match self.wants_all {
            true if columns.is_broken => Err(not_utf8("header")),
            true if !is_utf8(tape.slice(copy)) => Err(not_utf8("record")),
            false if !tape.root().children().all(|cell| is_utf8(cell.text())) => Err(not_utf8("cell that is needed")),
            _ => Ok(()),
        }
    }

    fn fork(&self) -> Box<dyn RecordReader> {
        Box::new(self.clone())
    }

    /// Only a row with text in a cell past the header's last has a new field.
    fn may_add_fields(&self, row: &[u8]) -> bool {
        let delimiter = self.columns.dialect.delimiter;
        let end = row.iter().rposition(|&byte| ![delimiter, b'\r', b'\n'].contains(&byte)).unwrap_or(0);
        memchr::memchr_iter(delimiter, &row[..end]).count() >= self.columns.names.len()
    }
}
