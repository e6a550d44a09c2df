//! Values to Avro's binary encoding. This is also where a record is made to fit a schema, for every writer.

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::logical::Logical;
use super::schema::{Field, Schema, Type};
use crate::error::{Error, Message, message};
use crate::simd::short;
use crate::value::number::{Number, exact_double, exact_float};
use crate::value::tape::{Kind, Node, Role, Span, Tape, as_str};
use crate::value::{MAX_DEPTH, SOLE_FIELD, bad_record, json};
use crate::varint::put_number;

const MOST_RETRIES: usize = 1 << 20;

#[inline]
pub(super) fn write_long(long: i64, out: &mut Vec<u8>) {
    put_number(out, ((long << 1) ^ (long >> 63)) as u64);
}

pub(super) fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    write_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}

/// What does not fit, and the steps to it from the inside out.
pub(super) struct Misfit(Box<Details>);

struct Details {
    problem: String,
    steps: Vec<String>,
    hint: Option<Message>,
}

impl Misfit {
    #[cold]
    pub fn new(problem: impl Into<String>) -> Self {
        Self(Box::new(Details { problem: problem.into(), steps: Vec::new(), hint: None }))
    }

    pub fn twice() -> Self {
        Self::new("is there twice")
    }

    pub fn unknown() -> Self {
        let mut misfit = Self::new("is not in the schema, and no field is dropped");
        misfit.0.hint = Some(message!("`unknown_fields=drop` leaves out what the schema lacks"));
        misfit
    }

    pub fn within(mut self, step: String) -> Self {
        self.0.steps.push(step);
        self
    }

    pub fn into_error(self) -> Error {
        let Details { problem, steps, hint } = *self.0;
        let path: String = steps.into_iter().rev().collect();
        let path = if path.is_empty() { "it" } else { &path };
        let error = bad_record(format!("the record does not fit the schema: {path} {problem}"));
        if let Some(hint) = hint { error.with_hint(hint) } else { error }
    }
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Self {
        Self::new(format!("cannot be read: {}", error.message()))
    }
}

/// Appends a value, or part of it and a misfit.
pub(super) struct Encoder<'a> {
    pub schema: &'a Schema,
    /// Whether the reader, as for CSV and XML, gives nothing but text, and null for what is empty.
    is_untyped: bool,
    pub drops_unknown: bool,
    pub out: &'a mut Vec<u8>,
    /// The unions that have been met.
    unions: usize,
    /// How often a branch has failed that had a union in it. In a recursive type that can double at each level.
    retries: usize,
}

/// The order in which a union's branches are tried: those of the value's own kind first.
fn preference(value: Kind, of: &Type) -> u8 {
    match (value, of) {
        (Kind::Null, Type::Null)
        | (Kind::Bool, Type::Boolean)
        | (Kind::Number, Type::Int(Logical::None) | Type::Long(Logical::None))
        | (Kind::NotFinite, Type::Float | Type::Double)
        | (Kind::Text | Kind::Markup, Type::String | Type::Enum(_))
        | (Kind::Bytes, Type::Bytes(_) | Type::Fixed(..))
        | (Kind::Instant, Type::Long(Logical::Instant(_)))
        | (Kind::Array | Kind::LongArray, Type::Array(_))
        | (Kind::Record, Type::Record(..) | Type::Map(_)) => 0,
        (Kind::Number, Type::Double | Type::Bytes(Logical::Decimal { .. })) => 1,
        (Kind::Number, Type::Float | Type::Fixed(_, Logical::Decimal { .. })) => 2,
        (Kind::Number, Type::String) => 3,
        (_, Type::String) => 5,
        _ => 4,
    }
}

impl<'a> Encoder<'a> {
    pub fn new(schema: &'a Schema, is_untyped: bool, drops_unknown: bool, out: &'a mut Vec<u8>) -> Self {
        Self { schema, is_untyped, drops_unknown, out, unions: 0, retries: 0 }
    }

    /// In text that has no types, `""` is null wherever it is not a string.
    fn is_null(&self, value: Node) -> bool {
        value.kind() == Kind::Null || (self.is_untyped && value.kind() == Kind::Text && value.text().is_empty())
    }

    pub fn value(&mut self, of: usize, value: Node, depth: usize) -> Result<(), Misfit> {
        if depth > 2 * MAX_DEPTH + 2 {
            return Err(Misfit::new("is nested too deeply"));
        }
        match (&self.schema.types[of], value.kind()) {
            (Type::Union(branches), _) => self.union(branches, value, depth),
            (Type::Record(listed, places), Kind::Record) => self.record(listed, places, value, depth),
            (Type::Record(listed, places), Kind::Markup) if value.mixed_parts().is_some() => {
                self.record(listed, places, value, depth)
            }
            (Type::Array(of), Kind::Array | Kind::LongArray) => {
                let mut place = 0;
                self.begin_items(value.item_count());
                value.try_items(|item| {
                    place += 1;
                    self.value(*of, item, depth + 1).map_err(|misfit| misfit.within(format!("[{}]", place - 1)))
                })?;
                self.out.push(0);
                Ok(())
            }
            (Type::Map(of), Kind::Record) => {
                self.begin_items(value.children().count());
                for entry in value.children() {
                    write_bytes(entry.name(), self.out);
                    self.value(*of, entry, depth + 1)
                        .map_err(|misfit| misfit.within(format!("/{}", as_str(entry.name()))))?;
                }
                self.out.push(0);
                Ok(())
            }
            (Type::Array(_) | Type::Map(_) | Type::Record(..), _) if self.is_untyped => self.nest(of, value, depth),
            (kind, _) => self.scalar(kind, value).ok_or_else(|| self.misfit(value, &[of])),
        }
    }

    fn begin_items(&mut self, count: usize) {
        if count > 0 {
            write_long(count as i64, self.out);
        }
    }

    /// Gives structure to what came without: JSON in a cell, an empty element, or one element for a list.
    fn nest(&mut self, of: usize, value: Node, depth: usize) -> Result<(), Misfit> {
        let (kind, text) = (&self.schema.types[of], if value.is_nested() { b"" } else { value.text().trim_ascii() });
        let opening = if let Type::Array(_) = kind { b"[" } else { b"{" };
        if let Some(Ok(parsed)) = text.starts_with(opening).then(|| json::parse_to_tape(text)) {
            return self.value(of, parsed.root(), depth + 1);
        }
        let mut nested = Tape::default();
        nested.push(if let Type::Array(_) = kind { Kind::Array } else { Kind::Record }, Span::EMPTY, Span::EMPTY);
        match kind {
            _ if text.is_empty() && !value.is_nested() => {}
            Type::Array(item) => {
                self.begin_items(1);
                self.value(*item, value, depth + 1).map_err(|misfit| misfit.within("[0]".into()))?;
                self.out.push(0);
                return Ok(());
            }
            // An XML element that has only text, where others have attributes too.
            Type::Record(_, places) if !value.is_nested() && places.contains_key(SOLE_FIELD.as_bytes()) => {
                let name = nested.add_text(SOLE_FIELD.as_bytes());
                nested.push_text(Kind::Text, name, value.text());
                nested.close(0);
            }
            _ => return Err(self.misfit(value, &[of])),
        }
        self.value(of, nested.root(), depth + 1)
    }

    #[inline]
    fn union(&mut self, branches: &[usize], value: Node, depth: usize) -> Result<(), Misfit> {
        let (start, types) = (self.out.len(), &self.schema.types);
        // Most unions only let one type be null.
        if let &[first, second] = branches
            && matches!(types[first], Type::Null)
        {
            match (&types[second], value.kind()) {
                (_, Kind::Null) => {
                    self.out.push(0);
                    return Ok(());
                }
                (Type::String, Kind::Text) => {
                    write_long(1, self.out);
                    write_long(value.entry().text.len.into(), self.out);
                    short::append(&value.tape.text, value.entry().text.range(), self.out);
                    return Ok(());
                }
                (_, Kind::Record | Kind::Array | Kind::LongArray) => {}
                (only, _) => {
                    write_long(1, self.out);
                    if self.scalar(only, value).is_some() {
                        return Ok(());
                    }
                    self.out.truncate(start);
                }
            }
        }
        self.try_branches(branches, value, depth)
    }

    fn try_branches(&mut self, branches: &[usize], value: Node, depth: usize) -> Result<(), Misfit> {
        let (start, types) = (self.out.len(), &self.schema.types);
        if let Some((place, inner)) = self.tagged(branches, value) {
            write_long(place as i64, self.out);
            return self.value(branches[place], inner, depth + 1);
        }
        let is_null = self.is_null(value);
        let mut order: SmallVec<[_; 8]> =
            (0..branches.len()).filter(|&place| is_null || !matches!(types[branches[place]], Type::Null)).collect();
        order.sort_by_key(|&place| match &types[branches[place]] {
            Type::Null if value.kind() != Kind::Null => 1,
            kind => preference(value.kind(), kind),
        });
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
                            if !misfit.0.steps.is_empty() {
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

    /// Reads Avro's own JSON for a union, such as `{"long": 5}`: the branch that the one field names, and its value.
    /// An object that a map or a record of the union can have as it stands is not that.
    fn tagged<'t>(&self, branches: &[usize], value: Node<'t>) -> Option<(usize, Node<'t>)> {
        let mut fields = (value.kind() == Kind::Record && !self.schema.is_inferred).then(|| value.children())?;
        let (inner, None) = (fields.next()?, fields.next()) else { return None };
        let place = branches.iter().position(|&of| self.schema.is_called(of, &as_str(inner.name())))?;
        let takes_it = |&of: &usize| match &self.schema.types[of] {
            Type::Record(_, places) => places.contains_key(inner.name()),
            Type::Map(_) => !(of == branches[place] && inner.kind() == Kind::Record),
            _ => false,
        };
        (!branches.iter().any(takes_it)).then_some((place, inner))
    }

    fn record(
        &mut self,
        listed: &[Field],
        places: &HashMap<Vec<u8>, usize>,
        record: Node,
        depth: usize,
    ) -> Result<(), Misfit> {
        let mut given: SmallVec<[_; 32]> = smallvec![None; listed.len()];
        let parts = record.mixed_parts();
        // The children of mixed content are also in its text, so only that text is lost if the schema lacks it.
        let is_in_text = |value: Node| parts.is_some() && value.entry().role == Role::Element;
        let added = parts.into_iter().flat_map(|_| record.children().filter(|field| field.entry().role == Role::Named));
        for (likely, value) in added.chain(parts.unwrap_or(record).children()).enumerate() {
            let is_likely =
                matches!(listed.get(likely), Some(field) if short::equal(field.name.as_bytes(), value.name()));
            let problem = match if is_likely { Some(&likely) } else { places.get(value.name()) } {
                Some(&place) if given[place].replace(value).is_some() => Misfit::twice(),
                None if !self.is_null(value) && !self.drops_unknown && !is_in_text(value) => Misfit::unknown(),
                _ => continue,
            };
            return Err(problem.within(format!("/{}", as_str(value.name()))));
        }
        for (field, value) in listed.iter().zip(&given) {
            let outcome = match *value {
                Some(value) => self.value(field.of, value, depth + 1),
                None => self.absent(field, depth + 1),
            };
            outcome.map_err(|misfit| misfit.within(format!("/{}", field.name)))?;
        }
        Ok(())
    }

    /// Writes a field that the record lacks: its default, or else null, or for untyped text an empty array.
    pub fn absent(&mut self, field: &Field, depth: usize) -> Result<(), Misfit> {
        let types = &self.schema.types;
        match (&field.default, &types[field.of]) {
            (Some(default), _) => return self.value(field.of, default.root(), depth),
            (_, Type::Null) => {}
            (_, Type::Array(_)) if self.is_untyped => self.out.push(0),
            (_, kind) => {
                let branches = if let Type::Union(branches) = kind { &branches[..] } else { &[] };
                let null = branches.iter().position(|&of| types[of] == Type::Null);
                write_long(null.ok_or_else(|| Misfit::new("is missing"))? as i64, self.out);
            }
        }
        Ok(())
    }

    #[inline]
    fn scalar(&mut self, of: &Type, value: Node) -> Option<()> {
        let (is_null, kind) = (self.is_null(value), value.kind());
        let (out, text) = (&mut *self.out, || str::from_utf8(value.text()).ok());
        let bytes = || text().map(|text| text.chars().map(|character| character as u8).collect::<Vec<_>>());
        let integer = |logical: &Logical| match Number::parse(value.text()) {
            Some(Number::Integer(integer)) if *logical == Logical::None => Some(integer),
            _ if kind != Kind::Number && logical.could_misread(text()?) => None,
            _ => logical.to_integer(text()?),
        };
        match (of, kind) {
            (Type::Null, _) => return is_null.then_some(()),
            (Type::String, Kind::Null) if self.is_untyped => out.push(0),
            (_, Kind::Null) => return None,
            (Type::String, _) => write_bytes(&value.text_or_json(), out),
            (_, Kind::Array | Kind::LongArray | Kind::Record) => return None,
            (Type::Boolean, _) => out.push(match value.text().trim_ascii() {
                word if word.eq_ignore_ascii_case(b"true") || (self.is_untyped && word == b"1") => 1,
                word if word.eq_ignore_ascii_case(b"false") || (self.is_untyped && word == b"0") => 0,
                _ => return None,
            }),
            (Type::Int(logical), _) => write_long(i32::try_from(integer(logical)?).ok()?.into(), out),
            (Type::Long(logical), _) => write_long(integer(logical)?, out),
            (Type::Float, _) => out.extend(exact_float(text()?.trim())?.to_le_bytes()),
            (Type::Double, _) => out.extend(match Number::parse(value.text()) {
                Some(Number::Float(double)) => double.to_le_bytes(),
                _ => exact_double(text()?.trim())?.to_le_bytes(),
            }),
            (Type::Enum(symbols), Kind::Text) => {
                write_long(symbols.iter().position(|symbol| symbol.as_bytes() == value.text())? as i64, out);
            }
            (Type::Bytes(_), Kind::Bytes) => write_bytes(&bytes()?, out),
            (Type::Bytes(logical), _) => write_bytes(&logical.to_bytes(text()?, 0)?, out),
            (Type::Fixed(size, logical), _) => {
                let bytes = if kind == Kind::Bytes { bytes() } else { logical.to_bytes(text()?, *size) };
                out.extend(bytes.filter(|bytes| bytes.len() == *size)?);
            }
            _ => return None,
        }
        Some(())
    }

    #[cold]
    fn misfit(&self, value: Node, expected: &[usize]) -> Misfit {
        let names: Vec<_> = expected.iter().map(|&of| describe(&self.schema.types[of])).collect();
        Misfit::new(format!("is {}, and should be {}", value.shown(), names.join(" or ")))
    }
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
        Type::Float => "a number that a float holds exactly",
        Type::Double => "a number that a double holds exactly",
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
