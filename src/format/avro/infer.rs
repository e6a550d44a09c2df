//! Works out the fields and types of records that come without a schema.

use foldhash::{HashMap, HashSet};
use serde_json::{Value as Json, json};

use super::schema::Schema;
use crate::error::{Error, ErrorKind, Result};
use crate::value::Value;
use crate::value::number::fits_double;

/// A nested object with more names than this, over all records, has data for names, and becomes a map.
const MOST_NESTED_FIELDS: usize = 500;

/// The kinds of value that have been seen in one place.
#[derive(Debug, Default)]
pub(crate) struct Shape {
    has_bool: bool,
    has_long: bool,
    /// A long that a double would round.
    has_wide_long: bool,
    has_double: bool,
    /// A number that neither a long nor a double holds.
    has_wide_number: bool,
    has_text: bool,
    items: Option<Box<Shape>>,
    object: Option<Object>,
}

#[derive(Debug)]
enum Object {
    /// The fields in order of first appearance, and their places.
    Record(Vec<(String, Shape)>, HashMap<String, usize>),
    Map(Box<Shape>),
}

impl Shape {
    /// That of records with these fields, and no values.
    pub fn of_names<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut shape = Self::default();
        names.for_each(|name| _ = shape.field(name, 0, usize::MAX));
        shape
    }

    /// Takes in a record. Where `names_only`, its fields' values are not looked at.
    pub fn add_record(&mut self, record: &Value, names_only: bool) {
        let Value::Record(fields) = record else { return };
        self.object.get_or_insert_with(Object::new);
        for (place, (name, value)) in fields.iter().enumerate() {
            let shape = self.field(name, place, usize::MAX);
            if !names_only {
                shape.add(value);
            }
        }
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Null => {}
            Value::Bool(_) => self.has_bool = true,
            Value::Number(text) => match text.parse::<i64>() {
                Ok(long) if long.unsigned_abs() > 1 << 53 => self.has_wide_long = true,
                Ok(_) => self.has_long = true,
                Err(_) if text.contains(['.', 'e', 'E']) && fits_double(text) => self.has_double = true,
                Err(_) => self.has_wide_number = true,
            },
            Value::Text(_) | Value::Bytes(_) | Value::Instant(_) => self.has_text = true,
            Value::Array(items) => {
                let shape = self.items.get_or_insert_default();
                items.iter().for_each(|item| shape.add(item));
            }
            Value::Record(fields) => {
                self.object.get_or_insert_with(Object::new);
                for (place, (name, value)) in fields.iter().enumerate() {
                    self.field(name, place, MOST_NESTED_FIELDS).add(value);
                }
            }
        }
    }

    /// `likely` is where the field is if the records agree in order.
    fn field(&mut self, name: &str, likely: usize, most: usize) -> &mut Shape {
        if let Some(Object::Record(fields, places)) = &self.object
            && fields.len() >= most
            && !places.contains_key(name)
        {
            self.values();
        }
        match self.object.get_or_insert_with(Object::new) {
            Object::Map(values) => values,
            Object::Record(fields, places) => {
                let is_likely = fields.get(likely).is_some_and(|(known, _)| known == name);
                let place = is_likely.then_some(likely).or_else(|| places.get(name).copied()).unwrap_or_else(|| {
                    places.insert(name.into(), fields.len());
                    fields.push((name.into(), Shape::default()));
                    fields.len() - 1
                });
                &mut fields[place].1
            }
        }
    }

    /// Makes the object a map, and gives the shape of its values.
    fn values(&mut self) -> &mut Shape {
        let values = match self.object.take().unwrap_or_else(Object::new) {
            Object::Map(values) => values,
            Object::Record(fields, _) => {
                let mut values = Box::<Shape>::default();
                fields.into_iter().for_each(|(_, shape)| values.merge(shape, MOST_NESTED_FIELDS));
                values
            }
        };
        self.object = Some(Object::Map(values));
        self.field("", 0, 0)
    }

    /// Takes in the shape of the records that follow.
    pub fn merge_records(&mut self, later: Self) {
        self.merge(later, usize::MAX);
    }

    fn merge(&mut self, later: Self, most: usize) {
        self.has_bool |= later.has_bool;
        self.has_long |= later.has_long;
        self.has_wide_long |= later.has_wide_long;
        self.has_double |= later.has_double;
        self.has_wide_number |= later.has_wide_number;
        self.has_text |= later.has_text;
        if let Some(items) = later.items {
            self.items.get_or_insert_default().merge(*items, MOST_NESTED_FIELDS);
        }
        match later.object {
            None => {}
            Some(Object::Map(values)) => self.values().merge(*values, MOST_NESTED_FIELDS),
            Some(Object::Record(fields, _)) => {
                self.object.get_or_insert_with(Object::new);
                for (place, (name, shape)) in fields.into_iter().enumerate() {
                    self.field(&name, place, most).merge(shape, MOST_NESTED_FIELDS);
                }
            }
        }
    }

    /// The fields of the records, in order of first appearance.
    pub fn field_names(&self) -> impl ExactSizeIterator<Item = &str> {
        let fields = if let Some(Object::Record(fields, _)) = &self.object { &fields[..] } else { &[] };
        fields.iter().map(|(name, _)| name.as_str())
    }

    /// An Avro schema that every record fits. Everything in it may be null.
    pub fn schema(&self) -> Result<Schema> {
        let json = self.object.as_ref().unwrap_or(&Object::new()).schema(&mut 0);
        Schema::parse(&json.to_string())
            .map_err(|_| Error::new(ErrorKind::Limit, "the records are nested too deeply for an Avro schema"))
    }

    fn union(&self, records: &mut usize) -> Json {
        let has_longs = self.has_wide_long || (self.has_long && !self.has_double);
        let scalars = [
            ("null", true),
            ("boolean", self.has_bool),
            ("long", has_longs && !self.has_wide_number),
            ("double", self.has_double && !self.has_wide_number),
            ("string", self.has_text || self.has_wide_number),
        ];
        let mut branches: Vec<Json> = scalars.iter().filter(|(_, is_seen)| *is_seen).map(|(n, _)| json!(n)).collect();
        branches.extend(self.items.as_ref().map(|items| json!({"type": "array", "items": items.union(records)})));
        branches.extend(self.object.as_ref().map(|object| object.schema(records)));
        branches.extend((branches.len() == 1).then(|| json!("string")));
        branches.into()
    }
}

impl Object {
    fn new() -> Self {
        Self::Record(Vec::new(), HashMap::default())
    }

    /// `records` counts the record types, which need names of their own.
    fn schema(&self, records: &mut usize) -> Json {
        let (fields, places) = match self {
            Self::Map(values) => return json!({"type": "map", "values": values.union(records)}),
            Self::Record(fields, places) => (fields, places),
        };
        let name = if *records == 0 { "Record".into() } else { format!("Record{records}") };
        *records += 1;
        let mut taken: HashSet<String> = places.keys().cloned().collect();
        let mut numbers = HashMap::default();
        let field = |(name, shape): &(String, Shape)| {
            let mut field = json!({"name": name, "type": shape.union(records), "default": null});
            let valid = valid_name(name);
            if valid != *name {
                let numbered = numbers.entry(valid.clone()).or_insert(2..).map(|number| format!("{valid}_{number}"));
                field["name"] = json!([valid.clone()].into_iter().chain(numbered).find(|n| taken.insert(n.clone())));
                field["aliases"] = json!([name]);
            }
            field
        };
        json!({"type": "record", "name": name, "fields": fields.iter().map(field).collect::<Vec<_>>()})
    }
}

/// Avro's names have only ASCII letters, digits and `_`, and start with no digit.
fn valid_name(name: &str) -> String {
    let lead = name.chars().next().is_none_or(|first| first.is_ascii_digit()).then_some('_');
    lead.into_iter().chain(name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })).collect()
}
