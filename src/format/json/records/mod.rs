//! Reads and writes the records of JSON and JSON Lines.

mod keys;
mod parents;

use std::sync::{Arc, Mutex, PoisonError};

use self::keys::KeyMembers;
use self::parents::JsonWalker;
use super::Json;
use super::minify::minify;
use super::path::{Test, step_to};
use super::text::{last_string, unquote};
use super::walk::children;
use crate::content::Source;
use crate::error::{Error, Message, Result, message};
use crate::fragment::{Parent, Table};
use crate::simd::Isa;
use crate::split::Stream;
use crate::value::bad_lines::BadLines;
use crate::value::key::KeyFinder;
use crate::value::parents::GapWalker;
use crate::value::read::{RecordReader, RecordSource};
use crate::value::tape::{Node, Syntax, Tape};
use crate::value::write::{Copier, CopyStyle, Frame, Frames, RecordWriter, Respell, Written};
use crate::value::{Wanted, bad_record, json};

/// How far down a list is looked for, in an input that is one record.
const DEEPEST_LIST: usize = 16;

pub(crate) struct JsonRecords {
    stream: Stream,
    isa: Isa,
    /// The splitter adds to these from any thread.
    bad_lines: Arc<Mutex<BadLines>>,
    /// Whether the records are top-level values. Unless the input is known to be JSON Lines, the first record tells.
    is_sequence: Option<bool>,
    /// Whether no option says what the records are.
    is_by_default: bool,
    has_named_records: bool,
    has_bad_lines: bool,
}

impl JsonRecords {
    /// With `keeps_bad_lines`, a line of JSON Lines that does not parse is a bad record, and does not end the input.
    pub fn open(mut splitter: Json, is_lines: bool, keeps_bad_lines: bool, source: Source) -> Result<Self> {
        let bad_lines = Arc::<Mutex<BadLines>>::default();
        if is_lines {
            splitter = splitter.of_lines();
        }
        if is_lines && keeps_bad_lines {
            splitter.options.may_reject_all = true;
            let shared = bad_lines.clone();
            splitter = splitter.rejects(move |line| {
                shared.lock().unwrap_or_else(PoisonError::into_inner).push(line.offset, line.bytes, line.error);
                Ok(())
            });
        }
        let (stream, isa) = (splitter.stream(source)?, splitter.common.isa()?);
        let last_step = splitter.options.path.as_ref().and_then(|path| path.steps.last());
        let has_named_records = last_step.is_some_and(|step| matches!(step.test, Test::Any | Test::Filter(_)));
        let is_by_default = splitter.options.path.is_none() && !splitter.options.rules.multiple;
        Ok(Self {
            stream,
            isa,
            bad_lines,
            is_sequence: is_lines.then_some(true),
            is_by_default,
            has_named_records,
            has_bad_lines: is_lines && keeps_bad_lines,
        })
    }
}

impl RecordSource for JsonRecords {
    fn next_table(&mut self) -> Result<Option<Table>> {
        let table = self.stream.next_table().transpose()?;
        if let Some(table) = table.as_ref().filter(|table| table.len() > 0) {
            self.is_sequence.get_or_insert(table.wrapper(0).parent == Parent::None);
        }
        Ok(table)
    }

    fn take_bad_lines(&mut self) -> BadLines {
        std::mem::take(&mut self.bad_lines.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn place(&mut self, table: &Table, row: usize, error: Error) -> Error {
        self.stream.place_at_row(table, row, error)
    }

    fn position(&self) -> u64 {
        self.stream.source_position()
    }

    fn notes(&self) -> Vec<Message> {
        self.stream.notes()
    }

    fn reader(&self, wanted: Wanted) -> Box<dyn RecordReader> {
        Box::new(JsonReader(wanted))
    }

    fn copier(&self, style: CopyStyle) -> Copier {
        let is_lines = style == CopyStyle::Lines || (style == CopyStyle::AsFound && self.is_sequence());
        let isa = self.isa;
        let one_line: Respell = Box::new(move |record, out| {
            let spans_lines = memchr::memchr2(b'\n', b'\r', record).is_some();
            if spans_lines {
                minify(isa, record, &mut out.bytes);
            }
            spans_lines
        });
        Copier { frames: Frames::Fixed(JsonWriter { is_lines }.frame().into()), respell: is_lines.then_some(one_line) }
    }

    fn key_finder(&self, names: &[&str]) -> Option<Box<dyn KeyFinder>> {
        Some(Box::new(KeyMembers::new(names)?))
    }

    fn is_sequence(&self) -> bool {
        self.is_sequence == Some(true)
    }

    fn gap_walker(&self) -> Option<Box<dyn GapWalker>> {
        Some(Box::new(JsonWalker::new(self.has_bad_lines)))
    }

    fn piece_options(&self) -> Vec<(&'static str, Vec<u8>)> {
        if self.has_named_records { vec![("path", "$.*".into())] } else { Vec::new() }
    }

    fn has_named_records(&self) -> bool {
        self.has_named_records
    }

    fn other_reading(&self, table: &Table) -> Option<Error> {
        let record = &table.bytes[table.body(0)];
        let (own_path, mut path) = if self.is_sequence() { ("$", String::from("$")) } else { ("$[*]", "$[0]".into()) };
        let mut value = self.is_by_default.then_some(record)?;
        for _ in 0..DEEPEST_LIST {
            if value.starts_with(b"[")
                && children(value, 0).filter(|item| item.value.starts_with(b"{")).nth(1).is_some()
            {
                let hint = message!(
                    "for the objects in that list set `path={}`, and for the one record `path={}`",
                    path,
                    own_path
                );
                return Some(
                    bad_record(format!("the whole input is one record, and most of it is the list {path}"))
                        .with_hint(hint),
                );
            }
            let (index, child) =
                children(value, 0).enumerate().find(|(_, child)| 2 * child.range.len() > record.len())?;
            path += &child.key.and_then(unquote).map_or_else(|| format!("[{index}]"), |name| step_to(&name));
            value = child.value;
        }
        None
    }
}

#[derive(Clone)]
struct JsonReader(Wanted);

impl RecordReader for JsonReader {
    fn read(&mut self, table: &Table, row: usize, tape: &mut Tape) -> Result<()> {
        tape.start(Syntax::Typed);
        json::read(&table.bytes[table.body(row)], &self.0, tape)?;
        if table.wrapper(row).parent == Parent::Object {
            let gap = table.bytes[table.gap(row)].to_vec();
            tape.name = last_string(&gap).and_then(|key| unquote(&gap[key])).map(|name| tape.add_text(name.as_bytes()));
        }
        Ok(())
    }

    fn read_parent(&mut self, text: &[u8], _: &Table, _: usize, tape: &mut Tape) -> Result<()> {
        tape.start(Syntax::Typed);
        json::read(text, &Wanted::All, tape)
    }

    fn fork(&self) -> Box<dyn RecordReader> {
        Box::new(self.clone())
    }
}

/// Writes one array, or JSON Lines.
pub(crate) struct JsonWriter {
    pub is_lines: bool,
}

impl RecordWriter for JsonWriter {
    fn frame(&self) -> Frame {
        if self.is_lines {
            return Frame::lines(b"");
        }
        Frame { head: b"[\n".into(), separator: b",\n", tail: b"\n]\n".into(), ..Frame::default() }
    }

    fn write(&self, record: Node, _: &[u8], out: &mut Written) -> Result<()> {
        json::write(record, &mut out.bytes);
        Ok(())
    }
}
