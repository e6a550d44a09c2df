//! One record's bytes in the outputs' format.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use super::csv::write_row;
use super::part::{Frame, Frames};
use crate::error::Result;
use crate::record::avro::{self, Decoder, Header, Schema};
use crate::record::format::RecordFormat;
use crate::record::json;
use crate::record::value::{Value, Wanted, bad_record};

/// The field that holds a record which is not an object.
const SOLE_FIELD: &str = "value";

/// Columns and inferred schemas need fields, so a record that has none becomes one.
pub(in crate::record) fn as_record<'v>(value: &'v Value<'v>) -> Cow<'v, Value<'v>> {
    match value {
        Value::Record(_) => Cow::Borrowed(value),
        _ => Cow::Owned(Value::Record(vec![(SOLE_FIELD.into(), value.clone())])),
    }
}

pub(in crate::record) struct Encoder {
    target: Target,
    /// The schema that the user gave.
    schema: Option<Arc<Schema>>,
    /// Whether the reader gives nothing but text.
    is_untyped: bool,
    frame: Arc<Frame>,
}

enum Target {
    /// The place of each column.
    Csv(HashMap<String, usize>),
    Json,
    Avro(Arc<Schema>),
}

impl Encoder {
    /// CSV needs `columns` and Avro `inferred`, unless there is a `schema`.
    pub fn new(
        (from, to): (RecordFormat, RecordFormat),
        schema: Option<Arc<Schema>>,
        mut columns: Vec<String>,
        inferred: Option<Arc<Schema>>,
    ) -> Self {
        let (target, frame) = match (to, schema.clone().or(inferred)) {
            (RecordFormat::Avro, Some(schema)) => (Target::Avro(schema.clone()), Frame::avro(&Header::new(schema))),
            (RecordFormat::Csv, schema) => {
                columns = schema.and_then(|schema| schema.field_names()).unwrap_or(columns);
                columns.extend(columns.is_empty().then(|| SOLE_FIELD.into()));
                let mut header = Vec::new();
                write_row(columns.iter().map(|name| Some(name.as_bytes().into())), &mut header);
                (Target::Csv(columns.into_iter().zip(0..).collect()), Frame::lines(&header))
            }
            _ => (Target::Json, Frame::json(to)),
        };
        let is_untyped = matches!(from, RecordFormat::Csv | RecordFormat::Xml);
        Self { target, schema, is_untyped, frame: frame.into() }
    }

    pub fn frames(&self) -> Frames {
        Frames::Fixed(self.frame.clone())
    }

    /// Appends the record, or part of it and an error.
    pub fn encode<'v>(&self, record: &'v Value<'v>, out: &mut Vec<u8>) -> Result<()> {
        match (&self.target, &self.schema) {
            (Target::Avro(schema), None) => avro::encode(schema, &as_record(record), false, out),
            (Target::Avro(schema), Some(_)) => avro::encode(schema, record, self.is_untyped, out),
            // A record fits a schema as Avro has it fit, so it goes through Avro.
            (_, Some(schema)) => {
                let mut fitted = Vec::new();
                avro::encode(schema, record, self.is_untyped, &mut fitted)?;
                self.write_text(&Decoder::new(schema, &fitted).record(&Wanted::All, Vec::new())?, out)
            }
            (_, None) => self.write_text(record, out),
        }
    }

    fn write_text<'v>(&self, record: &'v Value<'v>, out: &mut Vec<u8>) -> Result<()> {
        let Target::Csv(places) = &self.target else {
            json::write(record, out);
            return Ok(());
        };
        let (record, mut cells) = (as_record(record), vec![None; places.len()]);
        let Value::Record(fields) = &*record else { unreachable!("it was made a record") };
        for (name, value) in fields {
            let place = places.get(&**name).ok_or_else(|| bad_record("the input changed while it was read"))?;
            if cells[*place].replace(value).is_some() {
                return Err(bad_record(format!("the field {name:?} is there twice, and CSV has one column for it")));
            }
        }
        write_row(cells.into_iter().map(|cell| cell?.text().map(into_bytes)), out);
        Ok(())
    }
}

#[inline]
fn into_bytes(text: Cow<'_, str>) -> Cow<'_, [u8]> {
    match text {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    }
}
