//! Finds a source's records, a table at a time, and reads the values of one.

use std::borrow::Cow;
use std::sync::Arc;

use super::format::RecordFormat;
use super::options::{Partition, Rejects};
use super::summary::Progress;
use crate::content::{Label, Source};
use crate::error::{Error, Message, Result, message};
use crate::format::avro::{Container, Decoder, Header, records as avro};
use crate::format::csv::records as csv;
use crate::format::json::records as bad_lines;
use crate::format::json::records::BadLines;
use crate::format::lines::Lines;
use crate::format::log::{Grok, entries as log};
use crate::format::xml::records as xml;
use crate::fragment::{Parent, Table};
use crate::split::Stream;
use crate::threads::thread_count;
use crate::value::text::decode;
use crate::value::{Fields, Value, Wanted, json};

/// The records of a source.
pub(super) struct Input {
    tables: Tables,
    pub label: Label,
    /// Taken early, since the first records tell how to read them all.
    first: Option<Table>,
    bad_lines: bad_lines::Inbox,
    pub syntax: Syntax,
}

#[expect(clippy::large_enum_variant, reason = "there is one, for the whole run")]
enum Tables {
    Split(Stream),
    Log(log::Entries),
    Avro(avro::Blocks),
}

/// How a record's bytes become values.
#[derive(Clone)]
pub(super) enum Syntax {
    Csv(csv::Columns),
    Json { is_lines: bool },
    Xml,
    Log(Arc<Grok>),
    Avro(Header),
}

impl Input {
    pub fn open(options: &Partition, format: RecordFormat, grok: Option<&Arc<Grok>>, source: Source) -> Result<Self> {
        macro_rules! stream {
            ($splitter:expr) => {
                $splitter.max_item(options.max_item).threads(options.threads).tuning(options.tuning).stream(source)?
            };
        }
        let label = source.label().clone();
        let bad_lines = bad_lines::Inbox::default();
        let (csv, layout) = options.csv.observed();
        let (tables, syntax) = match (format, grok) {
            (RecordFormat::Csv, _) => (Tables::Split(stream!(csv)), Syntax::Csv(csv::Columns::default())),
            (RecordFormat::Json | RecordFormat::JsonLines, _) => {
                let is_lines = format == RecordFormat::JsonLines;
                let json = options.json.clone().multiple(options.multiple || is_lines);
                let goes_on = is_lines && !matches!(options.rejects, Rejects::Fail);
                (
                    Tables::Split(stream!(if goes_on { bad_lines.connect(json) } else { json })),
                    Syntax::Json { is_lines },
                )
            }
            // A batch, even of one, comes with its ancestors' tags.
            (RecordFormat::Xml, _) => {
                (Tables::Split(stream!(options.xml.clone().multiple(options.multiple).batch(1))), Syntax::Xml)
            }
            (RecordFormat::Log, Some(grok)) => {
                let entries = log::Entries::new(stream!(Lines::new()), grok.clone(), options.max_item);
                (Tables::Log(entries), Syntax::Log(grok.clone()))
            }
            (RecordFormat::Log, None) => {
                let hint = message!(
                    "name the parts of a line, as in `grok={}`",
                    "%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} %{GREEDYDATA:message}"
                );
                return Err(Error::option("grok", "a log needs a pattern").with_hint(hint));
            }
            (RecordFormat::Avro, _) => {
                let container = Container::open(source, options.max_item).map_err(|error| label.add_path(error))?;
                let syntax = Syntax::Avro(container.header.clone());
                (
                    Tables::Avro(avro::Blocks::new(
                        container,
                        options.tuning.window as usize,
                        thread_count(options.threads),
                    )),
                    syntax,
                )
            }
        };
        let mut input = Self { tables, label, first: None, bad_lines, syntax };
        input.first = input.next_table()?;
        match (&mut input.syntax, &input.first, layout.get()) {
            (Syntax::Csv(columns), _, Some(layout)) => *columns = csv::Columns::new(layout),
            (Syntax::Json { is_lines }, Some(table), _) => *is_lines |= table.wrapper(0).parent == Parent::None,
            _ => {}
        }
        Ok(input)
    }

    /// The next records. There are none only where there are [bad lines](Self::bad_lines) instead.
    pub fn next_table(&mut self) -> Result<Option<Table>> {
        if let Some(first) = self.first.take() {
            return Ok(Some(first));
        }
        loop {
            crate::interrupt::check()?;
            let table = match &mut self.tables {
                Tables::Split(stream) => stream.next_table().transpose(),
                Tables::Log(entries) => entries.next_table(),
                Tables::Avro(blocks) => blocks.next_table(),
            };
            match table.map_err(|error| self.label.add_path(error))? {
                Some(table) if table.len() == 0 && self.bad_lines.is_empty() => {}
                table => return Ok(table),
            }
        }
    }

    /// The lines that did not parse, up to the end of the table that was given last.
    pub fn bad_lines(&self) -> BadLines {
        self.bad_lines.take()
    }

    /// Places an error at a record of the table that was given last, which is not before one that was placed earlier.
    #[cold]
    pub fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        let offset = table.rows.bodies.start(row);
        self.label.add_path(match &mut self.tables {
            Tables::Split(stream) => stream.producer.place(table, error.at(offset)),
            Tables::Log(entries) => error.at(offset).on_line(entries.line(row), 1),
            Tables::Avro(blocks) => blocks.place(table, row, &error),
        })
    }

    pub fn progress(&self, records: u64, is_first_pass: bool) -> Progress {
        let read = match &self.tables {
            Tables::Split(stream) => stream.source_position(),
            Tables::Log(entries) => entries.lines.source_position(),
            Tables::Avro(blocks) => blocks.position(),
        };
        Progress { read, records, is_first_pass }
    }

    pub fn notes(&self) -> Vec<Message> {
        if let Tables::Split(stream) = &self.tables { stream.notes() } else { Vec::new() }
    }
}

impl Syntax {
    pub fn format(&self) -> RecordFormat {
        match self {
            Self::Csv(_) => RecordFormat::Csv,
            Self::Json { is_lines: false } => RecordFormat::Json,
            Self::Json { is_lines: true } => RecordFormat::JsonLines,
            Self::Xml => RecordFormat::Xml,
            Self::Log(_) => RecordFormat::Log,
            Self::Avro(_) => RecordFormat::Avro,
        }
    }

    /// Whether it is plain before any record is read that none has this field.
    pub fn lacks(&self, name: &str) -> bool {
        match self {
            Self::Csv(columns) => columns.position(name).is_none(),
            Self::Log(grok) => grok.field_names().all(|own| own != name),
            Self::Avro(header) => header.schema.field_names().is_some_and(|names| names.iter().all(|own| own != name)),
            Self::Json { .. } | Self::Xml => false,
        }
    }
}

/// Reads the wanted fields of records.
pub(super) struct Reader {
    syntax: Syntax,
    wanted: Wanted,
    /// The wanted columns of CSV, in order.
    picked: Option<Vec<(usize, String)>>,
    /// Whether the values are only for keys, so that text may be in any encoding.
    is_for_keys: bool,
}

impl Reader {
    pub fn new(syntax: &Syntax, wanted: Wanted, is_for_keys: bool) -> Self {
        let picked = match (syntax, &wanted) {
            (Syntax::Csv(columns), Wanted::Only(names)) => Some(columns.pick(names)),
            _ => None,
        };
        Self { syntax: syntax.clone(), wanted, picked, is_for_keys }
    }

    /// `fields` is empty, and lends its memory.
    #[inline]
    pub fn read<'a>(&'a self, table: &'a Table, row: usize, fields: Fields<'a>) -> Result<Value<'a>> {
        let bytes = &table.bytes[table.body(row)];
        match (&self.syntax, &self.picked) {
            (Syntax::Csv(columns), Some(picked)) => columns.read_picked(bytes, picked, fields),
            (Syntax::Csv(columns), None) => columns.read(bytes, self.is_for_keys, fields),
            (Syntax::Json { .. }, _) if self.is_for_keys => json::read(bytes, &self.wanted, fields),
            (Syntax::Json { .. }, _) => {
                json::check_surrogates(bytes).and_then(|()| json::read(bytes, &self.wanted, fields))
            }
            (Syntax::Xml, _) => xml::read(table.wrapper(row), bytes, &self.wanted, fields),
            (Syntax::Log(grok), _) => match decode(bytes.into(), self.is_for_keys)? {
                Cow::Borrowed(entry) => grok.read(entry, fields),
                Cow::Owned(entry) => grok.read(&entry, Vec::new()).map(Value::into_owned),
            },
            (Syntax::Avro(header), _) => Decoder::new(&header.schema, bytes).record(&self.wanted, fields),
        }
    }
}
