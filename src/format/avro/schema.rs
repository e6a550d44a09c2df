//! Parses an Avro schema into a table of types, which refer to each other by their places in it.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::logical::Logical;
use crate::error::Result;
use crate::value::tape::{Span, Tape};
use crate::value::{MAX_DEPTH, Value, bad_record, json};

/// Each level of values can take four levels of JSON: a record, its list of fields, a field and a union.
const DEEPEST_JSON: usize = 4 * MAX_DEPTH + 4;

#[derive(Debug)]
pub(crate) struct Schema {
    pub text: String,
    /// The first is the schema's own.
    pub(super) types: Vec<Type>,
    pub(super) names: HashMap<String, usize>,
    /// The records, enums and fixed types, by their places.
    pub(super) named: HashMap<usize, Named>,
    /// Whether it was made for the records, and not given by the user.
    pub(super) is_inferred: bool,
}

#[derive(Debug)]
pub(super) struct Named {
    pub full: String,
    aliases: Vec<String>,
    /// The symbol of an enum that stands for those that it lacks.
    pub default: Option<String>,
}

impl Named {
    /// Whether this is the type that another schema calls `name`. Namespaces do not count.
    pub fn answers_to(&self, name: &str) -> bool {
        let is_it = |own: &String| own.rsplit('.').next() == name.rsplit('.').next();
        is_it(&self.full) || self.aliases.iter().any(is_it)
    }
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
    Record(Vec<Field>, foldhash::HashMap<Vec<u8>, usize>),
}

#[derive(Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub of: usize,
    pub default: Option<Tape>,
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

/// The text with spaces for its comments, which Java's parser allows. It also refuses nesting that is too deep to parse.
fn without_comments(text: &str) -> Result<String> {
    let (mut plain, mut rest, mut depth) = (String::with_capacity(text.len()), text, 0usize);
    while let Some(first) = rest.chars().next() {
        let (len, is_comment) = match rest.as_bytes() {
            [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), true),
            [b'/', b'*', ..] => {
                (4 + rest[2..].find("*/").ok_or_else(|| bad_record("a comment is never closed"))?, true)
            }
            [b'"', string @ ..] => {
                let mut at = 0;
                while at < string.len() && string[at] != b'"' {
                    at += if string[at] == b'\\' { 2 } else { 1 };
                }
                (rest.len().min(at + 2), false)
            }
            _ => (first.len_utf8(), false),
        };
        depth = (depth + usize::from(matches!(first, '[' | '{'))).saturating_sub(matches!(first, ']' | '}').into());
        if depth > DEEPEST_JSON {
            return Err(bad_record(format!("it is nested more than {MAX_DEPTH} levels deep")));
        } else if is_comment {
            plain.extend(rest[..len].chars().map(|c| if c == '\n' { c } else { ' ' }));
        } else {
            plain += &rest[..len];
        }
        rest = &rest[len..];
    }
    Ok(plain)
}

impl Schema {
    /// Parses a schema as it is found in a file of records.
    pub fn parse(text: &str) -> Result<Self> {
        let text = without_comments(text.trim_start_matches('\u{FEFF}'))?;
        let mut parser = serde_json::Deserializer::from_str(&text);
        parser.disable_recursion_limit();
        let json = Json::deserialize(&mut parser).and_then(|json| parser.end().map(|()| json));
        let json = json.map_err(|error| bad_record(format!("not JSON: {error}")))?;
        let (names, named) = Default::default();
        let mut schema = Self { text: text.trim().into(), types: Vec::new(), names, named, is_inferred: false };
        schema.add(&json, "")?;
        Ok(schema)
    }

    /// Parses a schema that is to be written. Java's readers refuse a union that has a type twice, so this does too.
    pub fn parse_strictly(text: &str) -> Result<Self> {
        let schema = Self::parse(text)?;
        for kind in &schema.types {
            let (Type::Union(branches), mut names) = (kind, std::collections::HashSet::new()) else { continue };
            if let Some(&twice) =
                branches.iter().find(|&&of| !names.insert((schema.named.contains_key(&of), schema.name_of(of))))
            {
                return Err(bad_record(format!("a union has the type {:?} twice", schema.name_of(twice))));
            }
        }
        Ok(schema)
    }

    /// The name that a type has as a branch of a union.
    fn name_of(&self, of: usize) -> &str {
        match self.types[of] {
            Type::Null => "null",
            Type::Boolean => "boolean",
            Type::Int(_) => "int",
            Type::Long(_) => "long",
            Type::Float => "float",
            Type::Double => "double",
            Type::String => "string",
            Type::Bytes(_) => "bytes",
            Type::Array(_) => "array",
            Type::Map(_) => "map",
            Type::Union(_) => "union",
            Type::Fixed(..) | Type::Enum(_) | Type::Record(..) => &self.named[&of].full,
        }
    }

    /// Whether `name` is that name, with or without its namespace.
    pub(super) fn is_called(&self, of: usize, name: &str) -> bool {
        self.name_of(of) == name || self.name_of(of).rsplit('.').next() == Some(name)
    }

    /// Whether a record has a field of this name or alias.
    pub fn has_field(&self, name: &str) -> bool {
        matches!(&self.types[0], Type::Record(_, places) if places.contains_key(name.as_bytes()))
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
        let aliases = json.get("aliases").and_then(texts).unwrap_or_default();
        let default = json.get("default").and_then(Json::as_str).map(String::from);
        self.named.insert(place, Named { full: String::clone(&full_name), aliases, default });
        match self.names.insert(full_name, place) {
            None => Ok(namespace.into()),
            Some(_) => Err(bad_record(format!("the type {name:?} is defined twice"))),
        }
    }

    fn record(&mut self, listed: &[Json], namespace: &str) -> Result<Type> {
        let (mut fields, mut places) = (Vec::new(), foldhash::HashMap::default());
        for json in listed {
            let name = property(json, "name", Json::as_str)?.to_owned();
            if places.insert(name.clone().into_bytes(), fields.len()).is_some() {
                return Err(bad_record(format!("the field {name:?} is defined twice")));
            }
            let of = self.add(property(json, "type", Some)?, namespace)?;
            let default = json.get("default").map(|default| self.default(default, of)).transpose()?;
            let default = default.map(|value| {
                let mut tape = Tape::default();
                tape.push_value(Span::EMPTY, &value);
                tape
            });
            fields.push(Field { name, of, default });
        }
        for (place, json) in listed.iter().enumerate() {
            for alias in json.get("aliases").and_then(texts).unwrap_or_default() {
                places.entry(alias.into_bytes()).or_insert(place);
            }
        }
        Ok(Type::Record(fields, places))
    }

    fn default(&self, json: &Json, of: usize) -> Result<Value<'static>> {
        let plain = || json::parse(&json.to_string());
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
