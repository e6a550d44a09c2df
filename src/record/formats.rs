//! The list of the formats' readers and writers. The rest of this module knows them only through their traits.

use std::sync::Arc;

use super::format::RecordFormat;
use super::options::{BadRecords, Partition};
use crate::content::Source;
use crate::error::{Error, Result, message};
use crate::format::avro::records::AvroRecords;
use crate::format::avro::{AvroWriter, Container, Schema, Shape};
use crate::format::csv::records::{CsvRecords, CsvWriter};
use crate::format::json::records::{JsonRecords, JsonWriter};
use crate::format::lines::Lines;
use crate::format::log::Grok;
use crate::format::log::records::LogRecords;
use crate::format::xml::records::XmlRecords;
use crate::threads::thread_count;
use crate::value::read::RecordSource;
use crate::value::write::RecordWriter;

pub(super) fn open(options: &Partition, format: RecordFormat, source: Source) -> Result<Box<dyn RecordSource>> {
    macro_rules! limited {
        ($splitter:expr) => {
            $splitter.clone().max_item(options.max_item).threads(options.threads).tuning(options.tuning)
        };
    }
    Ok(match format {
        RecordFormat::Csv => Box::new(CsvRecords::open(&limited!(options.csv), source)?),
        RecordFormat::Json | RecordFormat::JsonLines => {
            let keeps_bad_lines = !matches!(options.rejects, BadRecords::Fail);
            Box::new(JsonRecords::open(
                limited!(options.json),
                format == RecordFormat::JsonLines,
                keeps_bad_lines,
                source,
            )?)
        }
        RecordFormat::Xml => Box::new(XmlRecords::open(limited!(options.xml), source)?),
        RecordFormat::Log => {
            let grok = Grok::new(
                options.grok.as_ref().ok_or_else(no_pattern)?,
                &options.grok_definitions,
                options.record_start.clone(),
            )?;
            Box::new(LogRecords::new(limited!(Lines::new()).stream(source)?, grok.into(), options.max_item))
        }
        RecordFormat::Avro => {
            let label = source.label().clone();
            let container = Container::open(source, options.max_item).map_err(|error| label.add_path(error))?;
            Box::new(AvroRecords::new(container, options.tuning.window as usize, thread_count(options.threads)))
        }
    })
}

fn no_pattern() -> Error {
    let hint = message!(
        "name the parts of a line, as in `grok={}`",
        "%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} %{GREEDYDATA:message}"
    );
    Error::option("grok", "a log needs a pattern").with_hint(hint)
}

/// CSV and Avro need the records' `shape`, unless there is a `schema`.
pub(super) fn writer(
    from: RecordFormat,
    to: RecordFormat,
    schema: Option<Arc<Schema>>,
    shape: &Shape,
) -> Result<Box<dyn RecordWriter>> {
    let text: Option<Box<dyn RecordWriter>> = match to {
        RecordFormat::Avro => None,
        RecordFormat::Csv => {
            let given = schema.as_ref().and_then(|schema| schema.field_names());
            Some(Box::new(CsvWriter::new(given.unwrap_or_else(|| shape.field_names().map(String::from).collect()))))
        }
        _ => Some(Box::new(JsonWriter { is_lines: to == RecordFormat::JsonLines })),
    };
    let is_untyped = matches!(from, RecordFormat::Csv | RecordFormat::Xml);
    Ok(match (schema, text) {
        (None, Some(text)) => text,
        (None, None) => {
            Box::new(AvroWriter { schema: shape.schema()?.into(), is_inferred: true, is_untyped, then: None })
        }
        (Some(schema), then) => Box::new(AvroWriter { schema, is_inferred: false, is_untyped, then }),
    })
}
