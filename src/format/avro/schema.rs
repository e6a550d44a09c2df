//! Parses an Avro schema into a table of types, which refer to each other by their places in it.

use std::collections::HashMap;

use serde_json::Value as Json;

use super::logical::Logical;
use crate::error::Result;
use crate::value::{Value, bad_record, json};

#[derive(Debug)]
pub(crate) struct Schema {
    pub text: String,
    /// The first is the schema's own.
    pub(super) types: Vec<Type>,
    names: HashMap<String, usize>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Type {
    Null,
    Boolean,
    Int(Logical),
    Long(Logical),
    Float,
    Double,
    String,
    Bytes(Logical),
    Fixed(usize, Logical),
    Enum(Vec<String>),
    Array(usize),
    Map(usize),
    Union(Vec<usize>),
    /// The fields, and the place among them of each name and alias.
    Record(Vec<Field>, foldhash::HashMap<String, usize>),
}

#[derive(Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub of: usize,
    pub default: Option<Value<'static>>,
}

/// Spacing, the order of properties and documentation make no difference.
impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.types == other.types && self.names == other.names
    }
}

fn property<'j, T>(json: &'j Json, name: &str, as_type: impl Fn(&'j Json) -> Option<T>) -> Result<T> {
    json.get(name).and_then(as_type).ok_or_else(|| bad_record(format!("{json} needs a valid \"{name}\"")))
}

fn texts(json: &Json) -> Option<Vec<String>> {
    json.as_array()?.iter().map(|text| text.as_str().map(String::from)).collect()
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{FEFF}').trim();
        let json = serde_json::from_str(text).map_err(|error| bad_record(format!("not JSON: {error}")))?;
        let mut schema = Self { text: text.into(), types: Vec::new(), names: HashMap::new() };
        schema.add(&json, "")?;
        Ok(schema)
    }

    /// The names of the fields, if the schema is of a record.
    pub fn field_names(&self) -> Option<Vec<String>> {
        let Type::Record(fields, _) = &self.types[0] else { return None };
        Some(fields.iter().map(|field| field.name.clone()).collect())
    }

    fn add(&mut self, json: &Json, namespace: &str) -> Result<usize> {
        let kind = match json {
            Json::String(name) => name,
            Json::Array(_) => "",
            _ => match property(json, "type", Some)? {
                Json::String(name) => name,
                nested => return self.add(nested, namespace),
            },
        };
        // A type may be called `array` or `map`, so in an object those are no names.
        let is_kind = json.is_object() && ["record", "error", "enum", "fixed", "array", "map"].contains(&kind);
        let relative = self.names.get(&format!("{namespace}.{kind}")).filter(|_| !kind.contains('.'));
        if let Some(&known) = relative.or_else(|| self.names.get(kind)).filter(|_| !is_kind && !json.is_array()) {
            return Ok(known);
        }
        let place = self.types.len();
        self.types.push(Type::Null);
        self.types[place] = match (json, kind) {
            (Json::Array(branches), _) => {
                if branches.iter().any(Json::is_array) {
                    return Err(bad_record("a union cannot hold a union"));
                }
                Type::Union(branches.iter().map(|branch| self.add(branch, namespace)).collect::<Result<_>>()?)
            }
            (_, "null") => Type::Null,
            (_, "boolean") => Type::Boolean,
            (_, "int") => Type::Int(Logical::of(json, kind)),
            (_, "long") => Type::Long(Logical::of(json, kind)),
            (_, "float") => Type::Float,
            (_, "double") => Type::Double,
            (_, "string") => Type::String,
            (_, "bytes") => Type::Bytes(Logical::of(json, kind)),
            (_, "array") => Type::Array(self.add(property(json, "items", Some)?, namespace)?),
            (_, "map") => Type::Map(self.add(property(json, "values", Some)?, namespace)?),
            (_, "fixed") => {
                self.name(json, namespace, place)?;
                let size = property(json, "size", |size| u32::try_from(size.as_u64()?).ok())?;
                Type::Fixed(size as usize, Logical::of(json, kind))
            }
            (_, "enum") => {
                self.name(json, namespace, place)?;
                Type::Enum(property(json, "symbols", texts)?)
            }
            (_, "record" | "error") => {
                let namespace = self.name(json, namespace, place)?;
                self.record(property(json, "fields", Json::as_array)?, &namespace)?
            }
            _ => return Err(bad_record(format!("there is no type {kind:?}"))),
        };
        Ok(place)
    }

    /// Registers a named type, and gives its namespace.
    fn name(&mut self, json: &Json, outer: &str, place: usize) -> Result<String> {
        let name = property(json, "name", Json::as_str)?;
        let given = json.get("namespace").and_then(Json::as_str).unwrap_or(outer);
        let (namespace, name) = name.rsplit_once('.').unwrap_or((given, name));
        let full_name = if namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") };
        match self.names.insert(full_name, place) {
            None => Ok(namespace.into()),
            Some(_) => Err(bad_record(format!("the type {name:?} is defined twice"))),
        }
    }

    fn record(&mut self, listed: &[Json], namespace: &str) -> Result<Type> {
        let (mut fields, mut places) = (Vec::new(), foldhash::HashMap::default());
        for json in listed {
            let name = property(json, "name", Json::as_str)?.to_owned();
            if places.insert(name.clone(), fields.len()).is_some() {
                return Err(bad_record(format!("the field {name:?} is defined twice")));
            }
            let of = self.add(property(json, "type", Some)?, namespace)?;
            let default = json.get("default").map(|default| self.default(default, of)).transpose()?;
            fields.push(Field { name, of, default });
        }
        for (place, json) in listed.iter().enumerate() {
            for alias in json.get("aliases").and_then(texts).unwrap_or_default() {
                places.entry(alias).or_insert(place);
            }
        }
        Ok(Type::Record(fields, places))
    }

    fn default(&self, json: &Json, of: usize) -> Result<Value<'static>> {
        let plain = || -> Result<_> { Ok(json::parse(&json.to_string())?.into_owned()) };
        Ok(match (json, &self.types[of]) {
            (Json::Null, _) => Value::Null,
            (_, Type::Union(branches)) => match branches.iter().find(|&&of| self.types[of] != Type::Null) {
                Some(&first) => self.default(json, first)?,
                None => plain()?,
            },
            // Each character is a byte, also where those stand for a decimal.
            (Json::String(text), Type::Bytes(_) | Type::Fixed(..)) if text.chars().all(|c| c <= '\u{FF}') => {
                Value::Bytes(text.chars().map(|character| character as u8).collect())
            }
            (Json::Array(items), Type::Array(of)) => {
                Value::Array(items.iter().map(|item| self.default(item, *of)).collect::<Result<_>>()?)
            }
            _ => plain()?,
        })
    }
}
