//! The list of the formats' readers and writers. The rest of this module knows them only through their traits.

use std::io::{Cursor, Read};
use std::sync::Arc;

use super::format::RecordFormat;
use super::options::{BadRecords, Formulas, Partition, UnknownFields};
use super::run::Pass;
use crate::content::decode::Decoder;
use crate::content::{Source, SourceKind};
use crate::error::{Error, Result, message};
use crate::format::avro::records::AvroRecords;
use crate::format::avro::{AvroWriter, Container, Schema};
use crate::format::csv::records::{CsvRecords, CsvWriter};
use crate::format::json::records::{JsonRecords, JsonWriter};
use crate::format::lines::Lines;
use crate::format::log::Grok;
use crate::format::log::records::LogRecords;
use crate::format::xml::records::{XmlRecords, declaring_utf8};
use crate::threads::thread_count;
use crate::value::read::RecordSource;
use crate::value::write::RecordWriter;

/// Enough for any XML declaration that people write.
const XML_DECLARATION_LEN: u64 = 256;

pub(super) fn open(options: &Partition, format: RecordFormat, source: Source) -> Result<Box<dyn RecordSource>> {
    macro_rules! limited {
        ($splitter:expr) => {
            $splitter.clone().max_item(options.max_item).threads(options.threads).tuning(options.tuning)
        };
    }
    Ok(match format {
        RecordFormat::Csv => {
            Box::new(CsvRecords::open(&limited!(options.csv), options.formulas == Formulas::Escape, source)?)
        }
        RecordFormat::Json | RecordFormat::JsonLines => {
            let keeps_bad_lines = !matches!(options.rejects, BadRecords::Fail);
            Box::new(JsonRecords::open(
                limited!(options.json).allow_unmatched(options.allow_unmatched),
                format == RecordFormat::JsonLines,
                keeps_bad_lines,
                source,
            )?)
        }
        RecordFormat::Xml => {
            Box::new(XmlRecords::open(limited!(options.xml).allow_unmatched(options.allow_unmatched), source)?)
        }
        RecordFormat::Log => {
            let grok = Grok::new(
                options.grok.as_ref().ok_or_else(no_pattern)?,
                &options.grok_definitions,
                options.record_start.clone(),
            )?;
            Box::new(LogRecords::new(limited!(Lines::new()).stream(source)?, grok.into(), options.max_item))
        }
        RecordFormat::Parquet => {
            return Err(source
                .label()
                .add_path(Error::new(crate::error::ErrorKind::Unsupported, "Parquet can be written, and not read")));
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

/// The source with its text as UTF-8, where an option names its encoding.
pub(super) fn decoded(options: &Partition, source: Source) -> Result<Source> {
    let Some(encoding) = options.encoding.filter(|&encoding| encoding != encoding_rs::UTF_8) else { return Ok(source) };
    let (stored, label) = source.into_reader();
    let (mut text, mut start) = (Decoder::of_encoding(stored, encoding), Vec::new());
    // A fault in these first bytes comes again with the next read, which can say where it is.
    let _ = text.by_ref().take(XML_DECLARATION_LEN).read_to_end(&mut start);
    Ok(Source(SourceKind::Reader(Box::new(Cursor::new(declaring_utf8(start)).chain(text)), label)))
}

/// What makes the records of the pass's input fit the schema, if there is one.
pub(super) fn fitter(pass: &Pass) -> Result<Option<AvroWriter>> {
    let Some(schema) = pass.plan.schema.clone() else { return Ok(None) };
    let stored_in = pass
        .input
        .records
        .avro_schema()
        .filter(|_| pass.options.selected.is_empty())
        .map(Schema::parse)
        .transpose()?
        .map(Arc::new);
    Ok(Some(AvroWriter { schema, stored_in, drops_unknown: pass.options.unknown_fields == UnknownFields::Drop }))
}

pub(super) fn writer(pass: &Pass, to: RecordFormat) -> Result<Box<dyn RecordWriter>> {
    let shape = pass.plan.shape.clone().unwrap_or_default();
    Ok(match to {
        RecordFormat::Avro => Box::new(match fitter(pass)? {
            Some(writer) => writer,
            None => AvroWriter { schema: Schema::of_shape(&shape.root)?.into(), stored_in: None, drops_unknown: false },
        }),
        RecordFormat::Csv => {
            let columns = match &pass.plan.schema {
                Some(schema) => schema.field_names(),
                None if !pass.options.selected.is_empty() => pass.options.selected_names(),
                None if pass.plan.shape.is_some() => Some(shape.field_names()),
                None => pass.input.records.field_names(),
            };
            Box::new(CsvWriter::new(columns.unwrap_or_default(), pass.options.formulas == Formulas::Escape))
        }
        // Records that are grouped for Parquet wait as JSON Lines.
        _ => Box::new(JsonWriter { is_lines: to != RecordFormat::Json }),
    })
}
