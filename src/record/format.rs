//! The formats of records, and how one is told from a file's name or its first bytes.

use std::io::{Cursor, Read};

use super::avro;
use crate::attributes::Attributes;
use crate::content::{Source, Supply};
use crate::decode::{Decoder, Decoding};
use crate::error::Result;
use crate::scan::UTF8_MARK;

/// Enough for a whole bzip2 block.
const PEEKED: u64 = 1 << 20;

/// A way to store records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RecordFormat {
    /// Rows under a header.
    Csv,
    /// Read as [`Json`](crate::Json) splits it, and written as one array.
    Json,
    /// One JSON value on each line.
    JsonLines,
    /// Elements. Only XML can be written as XML.
    Xml,
    /// An Avro container file.
    Avro,
    /// Log entries that a Grok pattern takes apart. Only a log can be written as a log.
    Log,
}

impl RecordFormat {
    /// Every format.
    pub const ALL: [Self; 6] = [Self::Csv, Self::Json, Self::JsonLines, Self::Xml, Self::Avro, Self::Log];

    /// The name on the command line, which is also the extension of its files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Json => "json",
            Self::JsonLines => "jsonl",
            Self::Xml => "xml",
            Self::Avro => "avro",
            Self::Log => "log",
        }
    }

    /// The format with this [`name`](Self::name). It also knows `tsv`, `ndjson` and `grok`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "tsv" => Some(Self::Csv),
            "ndjson" => Some(Self::JsonLines),
            "grok" => Some(Self::Log),
            _ => Self::ALL.into_iter().find(|format| format.name() == name),
        }
    }

    /// The value of `mime.type`.
    pub fn mime_type(self) -> &'static str {
        match self {
            Self::Csv => "text/csv",
            Self::Json => "application/json",
            Self::JsonLines => "application/x-ndjson",
            Self::Xml => "application/xml",
            Self::Avro => "application/avro-binary",
            Self::Log => "text/plain",
        }
    }

    pub(super) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::JsonLines)
    }

    /// The source's format by its extension, or else by its first bytes, and the source again.
    pub(super) fn of(source: Source) -> Result<(Self, Source)> {
        if let Some(format) =
            extension(source.label().attributes.get(Attributes::FILENAME)).and_then(|e| Self::named(&e))
        {
            return Ok((format, source));
        }
        if let Some(content) = source.content() {
            return Ok((Self::starting_with(content), source));
        }
        let (mut reader, label) = source.into_reader();
        let mut start = Vec::new();
        reader.by_ref().take(PEEKED).read_to_end(&mut start).map_err(|error| label.blame(error.into()))?;
        Ok((Self::starting_with(&start), Source(Supply::Reader(Box::new(Cursor::new(start).chain(reader)), label))))
    }

    fn starting_with(stored: &[u8]) -> Self {
        let mut start = Vec::new();
        // What is wrong with the input is for its reader to say.
        let _ = Decoder::new(stored, Decoding::Text).take(4096).read_to_end(&mut start);
        match start.strip_prefix(UTF8_MARK).unwrap_or(&start).trim_ascii_start() {
            text if text.starts_with(avro::MAGIC) => Self::Avro,
            [b'[' | b'{', ..] => Self::Json,
            [b'<', ..] => Self::Xml,
            _ => Self::Csv,
        }
    }
}

/// A file's extension in lower case, before any of a compression.
pub(super) fn extension(filename: Option<&str>) -> Option<String> {
    let name = filename?.to_ascii_lowercase();
    let name = [".gz", ".zst", ".bz2", ".xz"].iter().find_map(|packed| name.strip_suffix(packed)).unwrap_or(&name);
    Some(name.rsplit_once('.')?.1.into())
}
