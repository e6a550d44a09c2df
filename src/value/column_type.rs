//! The type of a column in a table, for Arrow and Parquet. Every column may have nulls.

use super::SOLE_FIELD;
use super::shape::{Shape, seen};

/// Readers of Parquet refuse deep schemas, so what is nested further is JSON text.
pub(crate) const DEEPEST_COLUMN: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ColumnType {
    Bool,
    Int32,
    Int64,
    Float32,
    Float64,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Text,
    /// Text that is each value's JSON, for values that share no type.
    Json,
    Bytes,
    Date,
    /// In microseconds.
    Time,
    /// `unit` is in nanoseconds.
    Timestamp {
        unit: i64,
        is_utc: bool,
    },
    List(Box<Self>),
    Map(Box<Self>),
    /// It has at least one field.
    Struct(Vec<(String, Self)>),
}

impl ColumnType {
    /// The columns for records of a shape that has been settled for types. Where no record has a field, they are those
    /// that were `selected`, so that a query on an empty result still finds them. A table needs at least one.
    pub fn of_records(shape: &Shape, selected: Option<&[String]>) -> Vec<(String, Self)> {
        match (Self::of_fields(shape, 0), selected) {
            (columns, _) if !columns.is_empty() => columns,
            (_, Some(names)) => names.iter().map(|name| (name.clone(), Self::Text)).collect(),
            (_, None) => vec![(SOLE_FIELD.into(), Self::Text)],
        }
    }

    fn of_fields(shape: &Shape, depth: usize) -> Vec<(String, Self)> {
        let fields = shape.fields.iter().flat_map(|fields| &fields.list);
        fields.map(|field| (field.name.clone(), Self::of(&field.shape, depth + 1))).collect()
    }

    fn of(shape: &Shape, depth: usize) -> Self {
        match (shape.scalars, &shape.items, &shape.values) {
            (seen::BOOL, ..) => Self::Bool,
            (seen::INTEGER, ..) => Self::Int64,
            (seen::FLOAT, ..) => Self::Float64,
            (seen::TEXT, ..) => Self::Text,
            (seen::BYTES, ..) => Self::Bytes,
            (seen::DATE, ..) => Self::Date,
            (seen::TIME, ..) => Self::Time,
            (seen::LOCAL_TIMESTAMP | seen::INSTANT, ..) => {
                Self::Timestamp { unit: 1000, is_utc: shape.scalars == seen::INSTANT }
            }
            _ if shape.scalars != 0 || depth >= DEEPEST_COLUMN => Self::Json,
            (_, Some(items), _) => Self::List(Self::of(items, depth + 1).into()),
            (_, _, Some(values)) => Self::Map(Self::of(values, depth + 1).into()),
            _ => Self::structure(Self::of_fields(shape, depth)),
        }
    }

    /// Parquet has no struct without fields.
    pub fn structure(fields: Vec<(String, Self)>) -> Self {
        if fields.is_empty() { Self::Json } else { Self::Struct(fields) }
    }

    /// The number of columns that Parquet stores it in.
    pub fn leaf_count(&self) -> usize {
        match self {
            Self::List(items) => items.leaf_count(),
            Self::Map(values) => 1 + values.leaf_count(),
            Self::Struct(fields) => fields.iter().map(|(_, field)| field.leaf_count()).sum(),
            _ => 1,
        }
    }
}
