//! The formats of records, and how one is told from a file's name or its first bytes.

use std::io::{Cursor, Read};

use crate::attributes::Attributes;
use crate::content::decode::{Decoder, Decoding};
use crate::content::{Source, SourceKind};
use crate::error::Result;
use crate::format::avro;
use crate::split::scanner::UTF8_MARK;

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

    /// The source's format, and the source again. What is `given` counts most, then the extension, and then the first
    /// bytes. JSON that is plainly JSON Lines is taken as that, so that a bad line does not end it.
    pub(super) fn of(source: Source, given: Option<Self>) -> Result<(Self, Source)> {
        let named = given.or_else(|| Self::named(&extension(source.label().attributes.get(Attributes::FILENAME))?));
        if let Some(format) = named.filter(|&format| format != Self::Json) {
            return Ok((format, source));
        }
        let (start, source) = peek(source)?;
        let text = start.strip_prefix(UTF8_MARK).unwrap_or(&start).trim_ascii_start();
        let format = match text {
            // Within one value, a comma would come between two objects.
            [b'{', ..] if has_object_lines(text) => Self::JsonLines,
            [b'[' | b'{', ..] => Self::Json,
            _ if named.is_some() => Self::Json,
            _ if text.starts_with(avro::MAGIC) => Self::Avro,
            [b'<', ..] => Self::Xml,
            _ => Self::Csv,
        };
        Ok((format, source))
    }
}

/// Whether two lines in a row each hold one object.
fn has_object_lines(text: &[u8]) -> bool {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    let mut pairs = lines.clone().zip(lines.skip(1));
    pairs.any(|pair| matches!(pair, ([b'{', .., b'}'], [b'{', .., b'}'])))
}

/// The start of the source's text, and the source again.
fn peek(source: Source) -> Result<(Vec<u8>, Source)> {
    let decode = |stored: &[u8]| {
        let mut text = Vec::new();
        // What is wrong with the input is for its reader to say.
        let _ = Decoder::new(stored, Decoding::Text).take(PEEKED / 16).read_to_end(&mut text);
        text
    };
    if let Some(content) = source.content() {
        return Ok((decode(content), source));
    }
    let (mut reader, label) = source.into_reader();
    let mut stored = Vec::new();
    reader.by_ref().take(PEEKED).read_to_end(&mut stored).map_err(|error| label.add_path(error.into()))?;
    Ok((decode(&stored), Source(SourceKind::Reader(Box::new(Cursor::new(stored).chain(reader)), label))))
}

/// A file's extension in lower case, before any of a compression.
pub(super) fn extension(filename: Option<&str>) -> Option<String> {
    let name = filename?.to_ascii_lowercase();
    Some(crate::store::folder::without_suffix(&name).rsplit_once('.')?.1.into())
}
