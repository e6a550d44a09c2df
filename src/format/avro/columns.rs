//! The columns of a table whose records have an Avro schema.

use super::logical::Logical;
use super::schema::{Field, Schema, Type};
use crate::value::SOLE_FIELD;
use crate::value::column_type::{ColumnType, DEEPEST_COLUMN};

/// Named types that each use the one before twice would double the columns at each level. The rest become JSON text.
const MOST_NESTED_COLUMNS: usize = 20_000;
const MOST_DECIMAL_DIGITS: u32 = 38;

impl Schema {
    /// The columns, and whether they are the fields of the records. If not, each record is the value of the one column.
    pub fn columns(&self) -> (Vec<(String, ColumnType)>, bool) {
        let mut mapping = Mapping { types: &self.types, open: Vec::new(), count: 0 };
        match mapping.column(0) {
            ColumnType::Struct(fields) if matches!(self.types[0], Type::Record(..)) => (fields, true),
            whole => (vec![(SOLE_FIELD.into(), whole)], false),
        }
    }
}

struct Mapping<'a> {
    types: &'a [Type],
    /// The types around the one that is being mapped.
    open: Vec<usize>,
    count: usize,
}

impl Mapping<'_> {
    fn column(&mut self, of: usize) -> ColumnType {
        self.count += 1;
        match self.types[of] {
            Type::Boolean => ColumnType::Bool,
            Type::Int(Logical::Date) => ColumnType::Date,
            Type::Int(Logical::Time(_)) | Type::Long(Logical::Time(_)) => ColumnType::Time,
            Type::Long(Logical::Instant(unit)) => ColumnType::Timestamp { unit: unit as i64, is_utc: true },
            Type::Long(Logical::LocalInstant(unit)) => ColumnType::Timestamp { unit: unit as i64, is_utc: false },
            Type::Int(_) => ColumnType::Int32,
            Type::Long(_) => ColumnType::Int64,
            Type::Float => ColumnType::Float32,
            Type::Double => ColumnType::Float64,
            Type::Bytes(Logical::Decimal { precision, scale })
            | Type::Fixed(_, Logical::Decimal { precision, scale }) => {
                let decimal = ColumnType::Decimal { precision: precision as u8, scale: scale as u8 };
                if precision <= MOST_DECIMAL_DIGITS { decimal } else { ColumnType::Text }
            }
            Type::Null | Type::String | Type::Enum(_) | Type::Fixed(16, Logical::Uuid) => ColumnType::Text,
            Type::Bytes(_) | Type::Fixed(..) => ColumnType::Bytes,
            Type::Union(ref branches) => {
                match branches.iter().filter(|&&branch| self.types[branch] != Type::Null).collect::<Vec<_>>()[..] {
                    [] => ColumnType::Text,
                    [&only] => self.column(only),
                    _ => ColumnType::Json,
                }
            }
            _ if self.open.contains(&of) || self.open.len() >= DEEPEST_COLUMN || self.count > MOST_NESTED_COLUMNS => {
                ColumnType::Json
            }
            Type::Array(items) => self.within(of, |mapping| ColumnType::List(mapping.column(items).into())),
            Type::Map(values) => self.within(of, |mapping| ColumnType::Map(mapping.column(values).into())),
            Type::Record(ref fields, _) => self.within(of, |mapping| {
                ColumnType::structure(
                    fields.iter().map(|Field { name, of, .. }| (name.clone(), mapping.column(*of))).collect(),
                )
            }),
        }
    }

    fn within(&mut self, of: usize, map: impl FnOnce(&mut Self) -> ColumnType) -> ColumnType {
        self.open.push(of);
        let column = map(self);
        self.open.pop();
        column
    }
}

/// The count of days or of `unit` that a column of dates or times has for any text or number that Avro takes for one.
pub(crate) fn time_count(column: &ColumnType, text: &str) -> Option<i64> {
    let logical = match *column {
        ColumnType::Date => Logical::Date,
        ColumnType::Timestamp { unit, is_utc: true } => Logical::Instant(unit.into()),
        ColumnType::Timestamp { unit, is_utc: false } => Logical::LocalInstant(unit.into()),
        _ => Logical::Time(1000),
    };
    logical.to_integer(text)
}
