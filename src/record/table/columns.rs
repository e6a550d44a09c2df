//! Builds Arrow arrays from records. The records are known to fit the columns, so each value goes straight to its buffer.

use std::sync::Arc;

use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    Time64MicrosecondType, TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
};
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, ListArray, MapArray, PrimitiveArray, RecordBatch, StringArray, StructArray,
};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, TimeUnit};
use foldhash::HashMap;

use super::{Layout, library_error};
use crate::error::Result;
use crate::format::avro::time_count;
use crate::simd::short;
use crate::value::column_type::ColumnType;
use crate::value::number::{Decimal, Number};
use crate::value::tape::{Kind, Node, as_str};
use crate::value::time::Moment;
use crate::value::{bad_record, json};

pub(super) fn schema(columns: &[(String, ColumnType)]) -> Schema {
    Schema::new(fields(columns))
}

fn fields(columns: &[(String, ColumnType)]) -> Fields {
    columns.iter().map(|(name, column)| Field::new(name, data_type(column), true)).collect()
}

fn data_type(column: &ColumnType) -> DataType {
    match *column {
        ColumnType::Bool => DataType::Boolean,
        ColumnType::Int32 => DataType::Int32,
        ColumnType::Int64 => DataType::Int64,
        ColumnType::Float32 => DataType::Float32,
        ColumnType::Float64 => DataType::Float64,
        ColumnType::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
        ColumnType::Text | ColumnType::Json => DataType::Utf8,
        ColumnType::Bytes => DataType::Binary,
        ColumnType::Date => DataType::Date32,
        ColumnType::Time => DataType::Time64(TimeUnit::Microsecond),
        ColumnType::Timestamp { unit, is_utc } => {
            let unit = match unit {
                1 => TimeUnit::Nanosecond,
                1000 => TimeUnit::Microsecond,
                _ => TimeUnit::Millisecond,
            };
            DataType::Timestamp(unit, is_utc.then(|| "UTC".into()))
        }
        ColumnType::List(ref items) => DataType::new_list(data_type(items), true),
        ColumnType::Map(ref values) => {
            let pair = vec![Field::new("key", DataType::Utf8, false), Field::new("value", data_type(values), true)];
            DataType::Map(Field::new_struct("entries", pair, false).into(), false)
        }
        ColumnType::Struct(ref columns) => DataType::Struct(fields(columns)),
    }
}

/// The columns of one batch, as they grow.
pub(super) struct Columns {
    layout: Arc<Layout>,
    fields: Struct,
    rows: usize,
}

impl Columns {
    pub fn new(layout: Arc<Layout>) -> Self {
        let mut fields = Struct::new(&layout.columns);
        fields.places.extend(layout.omitted.iter().map(|name| (name.clone().into(), None)));
        Self { layout, fields, rows: 0 }
    }

    /// After an error the columns are of different lengths, and so of no more use.
    #[inline]
    pub fn push(&mut self, record: Node) -> Result<()> {
        let pushed = if self.layout.are_fields {
            self.fields.push(record, self.rows)
        } else {
            self.fields.columns[0].push(record)
        };
        self.rows += 1;
        pushed.ok_or_else(|| {
            bad_record(format!("{} does not fit the table's columns, or the input changed", record.shown()))
        })
    }

    /// Takes the rows so far.
    pub fn finish(&mut self) -> Result<RecordBatch> {
        self.rows = 0;
        let arrays = self.fields.finish(self.layout.schema.fields()).map_err(library_error)?;
        RecordBatch::try_new(self.layout.schema.clone(), arrays).map_err(library_error)
    }
}

struct Struct {
    names: Vec<Vec<u8>>,
    columns: Vec<Column>,
    /// The position of each field, or `None` for one that is left out.
    places: HashMap<Vec<u8>, Option<usize>>,
}

struct Column {
    values: Values,
    nulls: NullBufferBuilder,
    len: usize,
}

enum Values {
    Bool(BooleanBufferBuilder),
    Integer(Vec<i64>),
    Float32(Vec<f32>),
    Float64(Vec<f64>),
    Decimal(Vec<i128>, u8, u8),
    /// Dates and times, as counts of their type's unit.
    Time(Vec<i64>, ColumnType),
    Text(Texts),
    Json(Texts),
    Bytes(Texts),
    List(Vec<i32>, Box<Column>),
    Map(Vec<i32>, Texts, Box<Column>),
    Struct(Struct),
}

/// Strings end to end, and where each ends, after a first 0.
struct Texts {
    bytes: Vec<u8>,
    ends: Vec<i32>,
}

/// Takes a buffer, and leaves room for the next batch, which is likely to be of much the same size.
fn take<T>(buffer: &mut Vec<T>) -> Vec<T> {
    std::mem::replace(buffer, Vec::with_capacity((buffer.len() + buffer.len() / 8).min(1 << 20) + 16))
}

fn take_offsets(ends: &mut Vec<i32>) -> OffsetBuffer<i32> {
    let offsets = OffsetBuffer::new(take(ends).into());
    ends.push(0);
    offsets
}

impl Texts {
    fn new() -> Self {
        Self { bytes: Vec::new(), ends: vec![0] }
    }

    #[inline(always)]
    fn end(&mut self) -> Option<()> {
        self.ends.push(self.bytes.len().try_into().ok()?);
        Some(())
    }

    /// This checks the text once more, as Arrow's consumers trust it.
    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef, ArrowError> {
        Ok(Arc::new(StringArray::try_new(take_offsets(&mut self.ends), take(&mut self.bytes).into(), nulls)?))
    }
}

impl Struct {
    fn new(columns: &[(String, ColumnType)]) -> Self {
        let names: Vec<Vec<u8>> = columns.iter().map(|(name, _)| name.clone().into()).collect();
        let places = names.iter().cloned().zip((0..).map(Some)).collect();
        Self { names, columns: columns.iter().map(|(_, column)| Column::new(column)).collect(), places }
    }

    /// Adds the row after the first `rows`.
    #[inline(always)]
    fn push(&mut self, record: Node, rows: usize) -> Option<()> {
        let (mut next, mut filled) = (0, 0);
        for field in record.children() {
            if !matches!(self.names.get(next), Some(name) if short::equal(name, field.name())) {
                let Some(place) = *self.places.get(field.name())? else { continue };
                next = place;
            }
            self.columns[next].push(field)?;
            (next, filled) = (next + 1, filled + 1);
        }
        if filled < self.columns.len() {
            self.columns.iter_mut().filter(|column| column.len == rows).for_each(Column::push_null);
        }
        Some(())
    }

    fn finish(&mut self, fields: &Fields) -> Result<Vec<ArrayRef>, ArrowError> {
        self.columns.iter_mut().zip(fields).map(|(column, field)| column.finish(field.data_type())).collect()
    }
}

impl Column {
    fn new(of: &ColumnType) -> Self {
        let values = match of {
            ColumnType::Bool => Values::Bool(BooleanBufferBuilder::new(0)),
            ColumnType::Int32 | ColumnType::Int64 => Values::Integer(Vec::new()),
            ColumnType::Float32 => Values::Float32(Vec::new()),
            ColumnType::Float64 => Values::Float64(Vec::new()),
            &ColumnType::Decimal { precision, scale } => Values::Decimal(Vec::new(), precision, scale),
            ColumnType::Date | ColumnType::Time | ColumnType::Timestamp { .. } => Values::Time(Vec::new(), of.clone()),
            ColumnType::Text => Values::Text(Texts::new()),
            ColumnType::Json => Values::Json(Texts::new()),
            ColumnType::Bytes => Values::Bytes(Texts::new()),
            ColumnType::List(items) => Values::List(vec![0], Self::new(items).into()),
            ColumnType::Map(values) => Values::Map(vec![0], Texts::new(), Self::new(values).into()),
            ColumnType::Struct(columns) => Values::Struct(Struct::new(columns)),
        };
        Self { values, nulls: NullBufferBuilder::new(0), len: 0 }
    }

    /// `None` if the value does not fit.
    #[inline(always)]
    fn push(&mut self, node: Node) -> Option<()> {
        let entry = node.entry();
        match (&mut self.values, entry.kind) {
            (_, Kind::Null) => {
                self.push_null();
                return Some(());
            }
            (Values::Text(texts), Kind::Text | Kind::Markup) => {
                short::append(&node.tape.text, entry.text.range(), &mut texts.bytes);
                texts.end()?;
            }
            (Values::Integer(integers), Kind::Number | Kind::Text) if entry.text.len > 0 => {
                let Number::Integer(integer) = Number::parse(node.text())? else { return None };
                integers.push(integer);
            }
            (Values::Float64(floats), Kind::Number | Kind::Text | Kind::NotFinite) if entry.text.len > 0 => {
                floats.push(to_double(node.text())?);
            }
            _ => return self.push_other(node),
        }
        self.nulls.append_non_null();
        self.len += 1;
        Some(())
    }

    fn push_other(&mut self, node: Node) -> Option<()> {
        match &mut self.values {
            Values::Struct(fields) if node.kind() == Kind::Record => fields.push(node, self.len)?,
            Values::List(ends, items) if node.is_array() => {
                node.try_items(|item| items.push(item).ok_or(())).ok()?;
                ends.push(items.len.try_into().ok()?);
            }
            Values::Map(ends, keys, values) if node.kind() == Kind::Record => {
                for entry in node.children() {
                    keys.bytes.extend_from_slice(entry.name());
                    keys.end()?;
                    values.push(entry)?;
                }
                ends.push(values.len.try_into().ok()?);
            }
            Values::Json(texts) => {
                json::write(node, &mut texts.bytes);
                texts.end()?;
            }
            _ if node.is_nested() => return None,
            Values::Text(texts) => {
                texts.bytes.extend_from_slice(node.text());
                texts.end()?;
            }
            Values::Bytes(texts) => {
                texts.bytes.extend(as_str(node.text()).chars().map(|character| character as u8));
                texts.end()?;
            }
            // Empty text is null in a column that is not text.
            _ if node.text().is_empty() => {
                self.push_null();
                return Some(());
            }
            Values::Bool(truths) => truths.append(matches!(node.text(), [b't' | b'T', ..])),
            Values::Time(counts, of) => counts.push(to_count(of, node.text())?),
            Values::Float32(floats) => floats.push(str::from_utf8(node.text()).ok()?.parse().ok()?),
            Values::Decimal(numbers, precision, scale) => {
                let number = Decimal::parse(str::from_utf8(node.text()).ok()?)?;
                let magnitude: i128 = number.scaled_digits((*scale).into(), (*precision).into())?.parse().ok()?;
                numbers.push(if number.is_negative { -magnitude } else { magnitude });
            }
            _ => return None,
        }
        self.nulls.append_non_null();
        self.len += 1;
        Some(())
    }

    fn push_null(&mut self) {
        self.nulls.append_null();
        self.len += 1;
        match &mut self.values {
            Values::Bool(truths) => truths.append(false),
            Values::Integer(integers) | Values::Time(integers, _) => integers.push(0),
            Values::Float32(floats) => floats.push(0.0),
            Values::Float64(floats) => floats.push(0.0),
            Values::Decimal(numbers, ..) => numbers.push(0),
            Values::Text(Texts { ends, .. })
            | Values::Json(Texts { ends, .. })
            | Values::Bytes(Texts { ends, .. })
            | Values::List(ends, _)
            | Values::Map(ends, ..) => ends.push(ends[ends.len() - 1]),
            Values::Struct(fields) => fields.columns.iter_mut().for_each(Self::push_null),
        }
    }

    fn finish(&mut self, of: &DataType) -> Result<ArrayRef, ArrowError> {
        fn array<T: ArrowPrimitiveType>(values: Vec<T::Native>, nulls: Option<NullBuffer>, of: &DataType) -> ArrayRef {
            Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(of.clone()))
        }
        let nulls = self.nulls.finish();
        self.len = 0;
        Ok(match (&mut self.values, of) {
            (Values::Bool(truths), _) => Arc::new(BooleanArray::new(truths.finish(), nulls)),
            (Values::Integer(counts) | Values::Time(counts, _), _) => {
                let (counts, narrowed) =
                    (take(counts), |counts: Vec<i64>| counts.into_iter().map(|count| count as i32).collect());
                match of {
                    DataType::Int32 => array::<Int32Type>(narrowed(counts), nulls, of),
                    DataType::Date32 => array::<Date32Type>(narrowed(counts), nulls, of),
                    DataType::Time64(_) => array::<Time64MicrosecondType>(counts, nulls, of),
                    DataType::Timestamp(TimeUnit::Millisecond, _) => {
                        array::<TimestampMillisecondType>(counts, nulls, of)
                    }
                    DataType::Timestamp(TimeUnit::Microsecond, _) => {
                        array::<TimestampMicrosecondType>(counts, nulls, of)
                    }
                    DataType::Timestamp(..) => array::<TimestampNanosecondType>(counts, nulls, of),
                    _ => array::<Int64Type>(counts, nulls, of),
                }
            }
            (Values::Float32(floats), _) => array::<Float32Type>(take(floats), nulls, of),
            (Values::Float64(floats), _) => array::<Float64Type>(take(floats), nulls, of),
            (Values::Decimal(numbers, ..), _) => array::<Decimal128Type>(take(numbers), nulls, of),
            (Values::Text(texts) | Values::Json(texts), _) => texts.finish(nulls)?,
            (Values::Bytes(Texts { bytes, ends }), _) => {
                Arc::new(BinaryArray::try_new(take_offsets(ends), take(bytes).into(), nulls)?)
            }
            (Values::List(ends, items), DataType::List(item)) => {
                Arc::new(ListArray::try_new(item.clone(), take_offsets(ends), items.finish(item.data_type())?, nulls)?)
            }
            (Values::Map(ends, keys, values), DataType::Map(entries, _)) => {
                let DataType::Struct(pair) = entries.data_type() else { unreachable!("a map's entries are pairs") };
                let pairs = StructArray::try_new(
                    pair.clone(),
                    vec![keys.finish(None)?, values.finish(pair[1].data_type())?],
                    None,
                )?;
                Arc::new(MapArray::try_new(entries.clone(), take_offsets(ends), pairs, nulls, false)?)
            }
            (Values::Struct(columns), DataType::Struct(fields)) => {
                Arc::new(StructArray::try_new(fields.clone(), columns.finish(fields)?, nulls)?)
            }
            _ => unreachable!("a column and its data type come from one column type"),
        })
    }
}

#[inline(always)]
fn to_double(text: &[u8]) -> Option<f64> {
    // A long number has been checked already, which costs more than to parse it.
    match if text.len() <= 15 { Number::parse(text) } else { None } {
        Some(Number::Float(float)) => Some(float),
        Some(Number::Integer(integer)) => Some(integer as f64),
        None => str::from_utf8(text).ok()?.parse().ok(),
    }
}

#[inline]
fn to_count(of: &ColumnType, text: &[u8]) -> Option<i64> {
    match (of, Moment::parse(text)) {
        (ColumnType::Date, Some(Moment::Date(count)))
        | (ColumnType::Time, Some(Moment::Time(count)))
        | (ColumnType::Timestamp { unit: 1000, .. }, Some(Moment::Local(count) | Moment::Instant(count))) => {
            Some(count)
        }
        _ => time_count(of, str::from_utf8(text).ok()?),
    }
}
