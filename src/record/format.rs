//! The formats of records, and how one is told from a file's name or its first bytes.

use crate::content::Source;
use crate::error::Result;
use crate::format::json::describe::has_object_lines;
use crate::format::sniff::{Head, sniff};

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

    /// The source's format, and the source again. It is sniffed unless it is `given`. JSON that is plainly JSON Lines is
    /// taken as that either way, so that a bad line does not end it.
    pub(super) fn of(source: Source, given: Option<Self>) -> Result<(Self, Source)> {
        if let Some(format) = given.filter(|&format| format != Self::Json) {
            return Ok((format, source));
        }
        let (head, source) = Head::peek(source)?;
        let format = match given {
            Some(_) if has_object_lines(head.trimmed()) => Self::JsonLines,
            Some(format) => format,
            None => Self::named(sniff(&head)?.0).unwrap_or(Self::Csv),
        };
        Ok((format, source))
    }
}

/// A file's extension in lower case, before any of a compression.
pub(super) fn extension(filename: Option<&str>) -> Option<String> {
    let name = filename?.to_ascii_lowercase();
    Some(crate::content::decode::Compression::split_suffix(&name).0.rsplit_once('.')?.1.into())
}
