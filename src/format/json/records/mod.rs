//! Reads and writes the records of JSON and JSON Lines.

mod keys;

use std::sync::{Arc, Mutex, PoisonError};

use self::keys::KeyMembers;
use super::Json;
use super::minify::minify;
use crate::content::Source;
use crate::error::{Error, Message, Result};
use crate::fragment::{Parent, Table, Wrapper};
use crate::simd::Isa;
use crate::split::Stream;
use crate::value::bad_lines::BadLines;
use crate::value::key::KeyFinder;
use crate::value::read::{RecordReader, RecordSource};
use crate::value::write::{Copier, CopyStyle, Frame, Frames, RecordWriter, Respell};
use crate::value::{Fields, Value, Wanted, json};

pub(crate) struct JsonRecords {
    stream: Stream,
    isa: Isa,
    /// The splitter adds to these from any thread.
    bad_lines: Arc<Mutex<BadLines>>,
    /// Whether the records are top-level values. Unless the input is known to be JSON Lines, the first record tells.
    is_sequence: Option<bool>,
}

impl JsonRecords {
    /// With `keeps_bad_lines`, a line of JSON Lines that does not parse is a bad record, and does not end the input.
    pub fn open(mut splitter: Json, is_lines: bool, keeps_bad_lines: bool, source: Source) -> Result<Self> {
        let bad_lines = Arc::<Mutex<BadLines>>::default();
        if is_lines {
            splitter = splitter.multiple(true);
        }
        if is_lines && keeps_bad_lines {
            let shared = bad_lines.clone();
            splitter = splitter.rejects(move |line| {
                shared.lock().unwrap_or_else(PoisonError::into_inner).push(line.offset, line.bytes, line.error);
                Ok(())
            });
        }
        let (stream, isa) = (splitter.stream(source)?, splitter.common.isa()?);
        Ok(Self { stream, isa, bad_lines, is_sequence: is_lines.then_some(true) })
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
        self.stream.producer.place(table, error.at(table.rows.bodies.start(row)))
    }

    fn position(&self) -> u64 {
        self.stream.source_position()
    }

    fn notes(&self) -> Vec<Message> {
        self.stream.notes()
    }

    fn reader(&self, wanted: Wanted, is_for_keys: bool) -> Box<dyn RecordReader> {
        Box::new(JsonReader { wanted, is_for_keys })
    }

    fn copier(&self, style: CopyStyle) -> Copier {
        let is_lines = style == CopyStyle::Lines || (style == CopyStyle::AsFound && self.is_sequence());
        let isa = self.isa;
        let one_line: Respell = Box::new(move |record, out| {
            let spans_lines = memchr::memchr2(b'\n', b'\r', record).is_some();
            if spans_lines {
                minify(isa, record, out);
            }
            spans_lines
        });
        Copier { frames: Frames::Fixed(JsonWriter { is_lines }.frame().into()), respell: is_lines.then_some(one_line) }
    }

    fn key_finder(&self, names: &[&str]) -> Option<Box<dyn KeyFinder>> {
        let quoted = names.iter().map(|name| (!name.contains(['"', '\\'])).then(|| format!("\"{name}\"").into()));
        Some(Box::new(KeyMembers(quoted.collect::<Option<_>>()?)))
    }

    fn is_sequence(&self) -> bool {
        self.is_sequence == Some(true)
    }
}

struct JsonReader {
    wanted: Wanted,
    is_for_keys: bool,
}

impl RecordReader for JsonReader {
    fn read<'a>(&'a self, record: &'a [u8], _: &Wrapper, fields: Fields<'a>) -> Result<Value<'a>> {
        if !self.is_for_keys {
            json::check_surrogates(record)?;
        }
        json::read(record, &self.wanted, fields)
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

    fn write<'v>(&self, record: &'v Value<'v>, out: &mut Vec<u8>) -> Result<()> {
        json::write(record, out);
        Ok(())
    }
}
