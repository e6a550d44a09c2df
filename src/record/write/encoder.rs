//! One record's bytes in the outputs' format.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use super::csv::write_row;
use super::part::{Frame, Frames};
use crate::error::Result;
use crate::format::avro;
use crate::format::avro::{Decoder, Header, Schema, Shape};
use crate::record::format::RecordFormat;
use crate::value::{Value, Wanted, bad_record, changed, json};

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
    /// The columns, and the place of each.
    Csv(Vec<String>, HashMap<String, usize>),
    Json,
    Avro(Arc<Schema>),
}

impl Encoder {
    /// CSV and Avro need the records' `shape`, unless there is a `schema`.
    pub fn new(from: RecordFormat, to: RecordFormat, schema: Option<Arc<Schema>>, shape: &Shape) -> Result<Self> {
        let (target, frame) = match to {
            RecordFormat::Avro => {
                let schema = schema.clone().map_or_else(|| shape.schema().map(Arc::new), Ok)?;
                (Target::Avro(schema.clone()), Frame::avro(&Header::new(schema)))
            }
            RecordFormat::Csv => {
                let given = schema.as_ref().and_then(|schema| schema.field_names());
                let mut columns = given.unwrap_or_else(|| shape.field_names().map(String::from).collect());
                columns.extend(columns.is_empty().then(|| SOLE_FIELD.into()));
                let mut header = Vec::new();
                write_row(columns.iter().map(|name| Some(name.as_bytes().into())), &mut header);
                (Target::Csv(columns.clone(), columns.into_iter().zip(0..).collect()), Frame::lines(&header))
            }
            _ => (Target::Json, Frame::json(to)),
        };
        let is_untyped = matches!(from, RecordFormat::Csv | RecordFormat::Xml);
        Ok(Self { target, schema, is_untyped, frame: frame.into() })
    }

    pub fn frames(&self) -> Frames {
        Frames::Fixed(self.frame.clone())
    }

    pub fn wanted(&self) -> Wanted {
        // A cell holds a nested value as JSON text.
        if matches!((&self.target, &self.schema), (Target::Csv(..), None)) {
            Wanted::Flat(Vec::new())
        } else {
            Wanted::All
        }
    }

    /// Appends the record, or part of it and an error.
    pub fn encode<'v>(&self, record: &'v Value<'v>, out: &mut Vec<u8>) -> Result<()> {
        match (&self.target, &self.schema) {
            (Target::Avro(schema), None) => avro::encode(schema, &as_record(record), false, out),
            (Target::Avro(schema), Some(_)) => avro::encode(schema, record, self.is_untyped, out),
            // A record fits a schema as Avro has it fit, so it goes through Avro.
            (_, Some(schema)) => {
                let mut fitted = Vec::with_capacity(1 << 9);
                avro::encode(schema, record, self.is_untyped, &mut fitted)?;
                self.write_text(&Decoder::new(schema, &fitted).record(&Wanted::All, Vec::new())?, out)
            }
            (_, None) => self.write_text(record, out),
        }
    }

    fn write_text<'v>(&self, record: &'v Value<'v>, out: &mut Vec<u8>) -> Result<()> {
        let Target::Csv(columns, places) = &self.target else {
            json::write(record, out);
            return Ok(());
        };
        let record = as_record(record);
        let Value::Record(fields) = &*record else { unreachable!("it was made a record") };
        if fields.iter().map(|(name, _)| name).eq(columns) {
            write_row(fields.iter().map(|(_, value)| value.text().map(into_bytes)), out);
            return Ok(());
        }
        let mut cells = vec![None; places.len()];
        for (name, value) in fields {
            let place = places.get(&**name).ok_or_else(changed)?;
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
