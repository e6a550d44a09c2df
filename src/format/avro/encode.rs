//! Values to Avro's binary encoding. This is also where a record is made to fit a schema, for every writer.

use smallvec::SmallVec;

use super::logical::Logical;
use super::schema::{Field, Schema, Type};
use crate::error::{Error, Result};
use crate::value::{Fields, MAX_DEPTH, Value, bad_record, json, number};

const MOST_RETRIES: usize = 1 << 20;

#[inline]
pub(super) fn write_long(long: i64, out: &mut Vec<u8>) {
    let mut bits = ((long << 1) ^ (long >> 63)) as u64;
    while bits >= 0x80 {
        out.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    out.push(bits as u8);
}

pub(super) fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

/// Appends a record, or part of it and an error. `is_untyped` says that its reader, as for CSV and XML, gives
/// nothing but text, and null for what is empty.
pub(crate) fn encode(schema: &Schema, record: &Value, is_untyped: bool, out: &mut Vec<u8>) -> Result<()> {
    Encoder { types: &schema.types, is_untyped, out, unions: 0, retries: 0 }
        .value(0, record, 0)
        .map_err(Misfit::into_error)
}

/// What does not fit, and the steps to it from the inside out.
struct Misfit {
    problem: String,
    steps: Vec<String>,
}

impl Misfit {
    fn new(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), steps: Vec::new() }
    }

    fn within(mut self, step: String) -> Self {
        self.steps.push(step);
        self
    }

    fn into_error(self) -> Error {
        let path: String = self.steps.into_iter().rev().collect();
        let path = if path.is_empty() { "it" } else { &path };
        bad_record(format!("the record does not fit the schema: {path} {}", self.problem))
    }
}

struct Encoder<'a> {
    types: &'a [Type],
    is_untyped: bool,
    out: &'a mut Vec<u8>,
    /// The unions that have been met.
    unions: usize,
    /// How often a branch has failed that had a union in it. In a recursive type that can double at each level.
    retries: usize,
}

/// The order in which a union's branches are tried: those of the value's own kind first.
fn preference(value: &Value, of: &Type) -> u8 {
    match (value, of) {
        (Value::Number(text), Type::Float | Type::Double) if !number::fits_double(text) => 3,
        (Value::Null, Type::Null)
        | (Value::Bool(_), Type::Boolean)
        | (Value::Number(_), Type::Int(Logical::None) | Type::Long(Logical::None))
        | (Value::Text(_), Type::String | Type::Enum(_))
        | (Value::Bytes(_), Type::Bytes(_) | Type::Fixed(..))
        | (Value::Instant(_), Type::Long(Logical::Instant(_)))
        | (Value::Array(_), Type::Array(_))
        | (Value::Record(_), Type::Record(..) | Type::Map(_)) => 0,
        (Value::Number(_), Type::Double | Type::Bytes(Logical::Decimal { .. })) => 1,
        (Value::Number(_), Type::Float | Type::Fixed(_, Logical::Decimal { .. })) => 2,
        (Value::Number(_), Type::String) => 2,
        (_, Type::String) => 5,
        _ => 4,
    }
}

impl Encoder<'_> {
    fn value(&mut self, of: usize, value: &Value, depth: usize) -> Result<(), Misfit> {
        if depth > 2 * MAX_DEPTH {
            return Err(Misfit::new("is nested too deeply"));
        }
        let kind = &self.types[of];
        match (kind, value) {
            (Type::Union(branches), _) => self.union(branches, value, depth),
            (Type::Record(listed, places), Value::Record(fields)) => self.record(listed, places, fields, depth),
            (Type::Array(of), Value::Array(items)) => self.items(items, |encoder, place, item| {
                encoder.value(*of, item, depth + 1).map_err(|misfit| misfit.within(format!("[{place}]")))
            }),
            (Type::Map(of), Value::Record(entries)) => self.items(entries, |encoder, _, (name, value)| {
                write_bytes(name.as_bytes(), encoder.out);
                encoder.value(*of, value, depth + 1).map_err(|misfit| misfit.within(format!("/{name}")))
            }),
            (Type::Array(_) | Type::Map(_) | Type::Record(..), _) if self.is_untyped => self.nest(of, value, depth),
            _ => self.scalar(kind, value).ok_or_else(|| self.misfit(value, &[of])),
        }
    }

    /// Gives structure to what came without: JSON in a cell, an empty element, or one element for a list.
    fn nest(&mut self, of: usize, value: &Value, depth: usize) -> Result<(), Misfit> {
        let parsed = if let Value::Text(text) = value { json::parse(text).ok() } else { None };
        let nested = match (&self.types[of], parsed, value) {
            (Type::Array(_), Some(parsed @ Value::Array(_)), _) => parsed,
            (Type::Array(_), _, Value::Null) => Value::Array(Vec::new()),
            (Type::Array(_), _, _) => Value::Array(vec![value.clone()]),
            (_, Some(parsed @ Value::Record(_)), _) => parsed,
            (_, _, Value::Null) => Value::Record(Vec::new()),
            // An XML element that has only text, where others have attributes too.
            (Type::Record(_, places), _, Value::Text(_)) if places.contains_key("value") => {
                Value::Record(vec![("value".into(), value.clone())])
            }
            _ => return Err(self.misfit(value, &[of])),
        };
        self.value(of, &nested, depth + 1)
    }

    fn items<T>(
        &mut self,
        items: &[T],
        write: impl Fn(&mut Self, usize, &T) -> Result<(), Misfit>,
    ) -> Result<(), Misfit> {
        if !items.is_empty() {
            write_long(items.len() as i64, self.out);
        }
        items.iter().enumerate().try_for_each(|(place, item)| write(self, place, item))?;
        self.out.push(0);
        Ok(())
    }

    fn union(&mut self, branches: &[usize], value: &Value, depth: usize) -> Result<(), Misfit> {
        let (start, types) = (self.out.len(), self.types);
        let is_possible = |of: &Type| value.is_null() || !matches!(of, Type::Null);
        let mut order = SmallVec::<[usize; 8]>::new();
        (0..branches.len()).filter(|&place| is_possible(&types[branches[place]])).for_each(|place| order.push(place));
        order.sort_by_key(|&place| preference(value, &types[branches[place]]));
        let mut nested = None;
        self.unions += 1;
        for &place in &order {
            let (of, kind, unions) = (branches[place], &types[branches[place]], self.unions);
            write_long(place as i64, self.out);
            match kind {
                Type::Array(_) | Type::Map(_) | Type::Record(..) | Type::Union(_) => {
                    match self.value(of, value, depth + 1) {
                        Ok(()) => return Ok(()),
                        Err(misfit) => {
                            self.retries += usize::from(self.unions > unions);
                            if self.retries > MOST_RETRIES {
                                return Err(Misfit::new("has too many ways through its unions to try"));
                            }
                            if !misfit.steps.is_empty() {
                                nested.get_or_insert(misfit);
                            }
                        }
                    }
                }
                // A structure that has a branch of its own kind must fit it, and is not passed off as text.
                Type::String if nested.is_some() => {}
                _ if self.scalar(kind, value).is_some() => return Ok(()),
                _ => {}
            }
            self.out.truncate(start);
        }
        Err(nested.unwrap_or_else(|| self.misfit(value, branches)))
    }

    fn record(
        &mut self,
        listed: &[Field],
        places: &foldhash::HashMap<String, usize>,
        fields: &Fields,
        depth: usize,
    ) -> Result<(), Misfit> {
        let mut given: SmallVec<[_; 32]> = smallvec::smallvec![None; listed.len()];
        for (likely, (name, value)) in fields.iter().enumerate() {
            let is_likely = listed.get(likely).is_some_and(|field| field.name == *name);
            let problem = match if is_likely { Some(&likely) } else { places.get(&**name) } {
                Some(&place) if given[place].replace(value).is_some() => "is there twice",
                None if !value.is_null() => "is not in the schema, and no field is dropped",
                _ => continue,
            };
            return Err(Misfit::new(problem).within(format!("/{name}")));
        }
        for (field, value) in listed.iter().zip(given.iter().copied()) {
            let may_be_absent = || match &self.types[field.of] {
                Type::Union(branches) => branches.iter().any(|&of| self.types[of] == Type::Null),
                Type::Array(_) => self.is_untyped,
                other => *other == Type::Null,
            };
            match value.or(field.default.as_ref()) {
                Some(value) => self.value(field.of, value, depth + 1),
                None if may_be_absent() => self.value(field.of, &Value::Null, depth + 1),
                None => Err(Misfit::new("is missing")),
            }
            .map_err(|misfit| misfit.within(format!("/{}", field.name)))?;
        }
        Ok(())
    }

    fn scalar(&mut self, of: &Type, value: &Value) -> Option<()> {
        let out = &mut *self.out;
        match (of, value) {
            (Type::Null, _) => return value.is_null().then_some(()),
            (Type::String, Value::Null) if self.is_untyped => out.push(0),
            (Type::String, _) => write_bytes(value.text()?.as_bytes(), out),
            (_, Value::Array(_) | Value::Record(_)) => return None,
            (Type::Boolean, Value::Bool(truth)) => out.push((*truth).into()),
            (Type::Boolean, _) => out.push(value.text()?.trim().to_ascii_lowercase().parse::<bool>().ok()?.into()),
            (Type::Int(logical), _) => write_long(i32::try_from(logical.to_integer(&value.text()?)?).ok()?.into(), out),
            (Type::Long(logical), _) => write_long(logical.to_integer(&value.text()?)?, out),
            (Type::Float, _) => out.extend(fraction(&value.text()?, f32::is_finite)?.to_le_bytes()),
            (Type::Double, _) => out.extend(fraction(&value.text()?, f64::is_finite)?.to_le_bytes()),
            (Type::Enum(symbols), Value::Text(text)) => write_long(symbols.iter().position(|s| s == text)? as i64, out),
            (Type::Bytes(_), Value::Bytes(bytes)) => write_bytes(bytes, out),
            (Type::Bytes(logical), _) => write_bytes(&logical.to_bytes(&value.text()?, 0)?, out),
            (Type::Fixed(size, _), Value::Bytes(bytes)) => out.extend(Some(&**bytes).filter(|b| b.len() == *size)?),
            (Type::Fixed(size, logical), _) => {
                out.extend(logical.to_bytes(&value.text()?, *size).filter(|bytes| bytes.len() == *size)?);
            }
            _ => return None,
        }
        Some(())
    }

    #[cold]
    fn misfit(&self, value: &Value, expected: &[usize]) -> Misfit {
        let names: Vec<_> = expected.iter().map(|&of| describe(&self.types[of])).collect();
        Misfit::new(format!("is {}, and should be {}", value.shown(), names.join(" or ")))
    }
}

/// Rounds, as the type asks, but never to infinity.
fn fraction<F: std::str::FromStr + Copy>(text: &str, is_finite: fn(F) -> bool) -> Option<F> {
    text.trim().parse().ok().filter(|&number| is_finite(number) || !text.contains(|c: char| c.is_ascii_digit()))
}

fn describe(of: &Type) -> String {
    match of {
        Type::Null => "null",
        Type::Boolean => "a boolean",
        Type::Int(Logical::Date) => "a date such as 2024-12-31",
        Type::Int(Logical::Time(_)) | Type::Long(Logical::Time(_)) => {
            "a time such as 23:59:59, in the type's precision"
        }
        Type::Int(_) => "an int",
        Type::Long(Logical::None) => "a long",
        Type::Long(Logical::LocalInstant(_)) => "an ISO 8601 date and time with no zone, in the type's precision",
        Type::Long(_) => "an ISO 8601 date and time, in the type's precision",
        Type::Float => "a float",
        Type::Double => "a double",
        Type::String => "a string",
        Type::Bytes(Logical::Decimal { precision, scale }) | Type::Fixed(_, Logical::Decimal { precision, scale }) => {
            return format!("a decimal({precision}, {scale})");
        }
        Type::Bytes(_) => "bytes",
        Type::Fixed(_, Logical::Uuid) => "a UUID",
        Type::Fixed(size, _) => return format!("{size} bytes"),
        Type::Enum(symbols) => return format!("one of {}", symbols.join(", ")),
        Type::Array(_) => "an array",
        Type::Map(_) => "a map",
        Type::Union(_) => "a union",
        Type::Record(..) => "a record",
    }
    .into()
}
