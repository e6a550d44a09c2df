//! The formats of records, and how one is told from a file's name or its first bytes.

use super::options::Partition;
use crate::content::Source;
use crate::error::{Error, ErrorKind, Result, message};
use crate::format::json::describe::has_object_lines;
use crate::format::sniff::{Head, sniff};
use crate::value::Wanted;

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
    /// Typed columns. It can be written, with the cargo feature `arrow`, and not read.
    Parquet,
}

impl RecordFormat {
    /// Every format.
    pub const ALL: [Self; 7] =
        [Self::Csv, Self::Json, Self::JsonLines, Self::Xml, Self::Avro, Self::Log, Self::Parquet];

    /// The name on the command line, which is also the extension of its files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Csv => "csv",
            Self::Json => "json",
            Self::JsonLines => "jsonl",
            Self::Xml => "xml",
            Self::Avro => "avro",
            Self::Log => "log",
            Self::Parquet => "parquet",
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
            Self::Parquet => "application/vnd.apache.parquet",
        }
    }

    pub(super) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::JsonLines)
    }

    /// The source's format, and the source again. `from` counts most. Otherwise the sniffer and the options that belong
    /// to one format must agree, and either is enough. JSON that is plainly JSON Lines is taken as that, so that a bad
    /// line does not end it.
    pub(super) fn of(source: Source, implied: Option<Self>, options: &Partition) -> Result<(Self, Source)> {
        // A pattern can take apart any text, and says so where it does not match.
        let given = options.from.or(implied.filter(|&format| format == Self::Log));
        if let Some(format) = given.filter(|&format| format != Self::Json) {
            return Ok((format, source));
        }
        let (head, source) = Head::peek(source)?;
        if given.is_some() {
            return Ok((if has_object_lines(head.trimmed()) { Self::JsonLines } else { Self::Json }, source));
        }
        let kind = sniff(&head)?.0;
        let format = match (Self::named(kind), implied) {
            (Some(found), None) => Ok(found),
            (Some(found), Some(implied)) if found == implied || (found.is_json() && implied.is_json()) => Ok(found),
            (None | Some(Self::Log), Some(implied)) => Ok(implied),
            (Some(found), Some(implied)) => {
                let problem = format!("is for {}, and the input is {}", implied.name(), found.name());
                let hint = message!(
                    "leave it out, or if the input is {} after all, set `from={}`",
                    implied.name(),
                    implied.name()
                );
                Err(Error::option(options.implied[0].0, problem).with_hint(hint))
            }
            (None, None)
                if head.trimmed().is_empty() || head.fault.is_some() || names_a_field(head.trimmed(), options) =>
            {
                Ok(Self::Csv)
            }
            (None, None) => {
                let what = if kind == "text" { "text of no known format".into() } else { format!("{kind} data") };
                let hint = message!("name its format, as in `from=csv` for a single column, or give `grok` for a log");
                Err(Error::new(ErrorKind::Format, format!("this is {what}, so its records cannot be found"))
                    .with_hint(hint))
            }
        };
        match format {
            Ok(format) => Ok((format, source)),
            Err(error) => Err(source.label().add_path(error)),
        }
    }
}

/// Whether the first line is a field that a path or the schema needs, which shows that the text is one column of CSV.
fn names_a_field(text: &[u8], options: &Partition) -> bool {
    let line = text.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let Ok(name) = str::from_utf8(line) else { return false };
    let mut wanted = Wanted::Only(options.schema.as_ref().and_then(|schema| schema.field_names()).unwrap_or_default());
    options.paths().for_each(|key| key.path.want(&mut wanted));
    wanted.has(name.as_bytes())
}

/// A file's extension in lower case, before any of a compression.
pub(super) fn extension(filename: Option<&str>) -> Option<String> {
    let name = filename?.to_ascii_lowercase();
    Some(crate::content::decode::Compression::split_suffix(&name).0.rsplit_once('.')?.1.into())
}
