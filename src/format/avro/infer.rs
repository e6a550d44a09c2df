//! Makes an Avro schema for records that come without one.

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::schema::Schema;
use crate::error::Result;
use crate::value::shape::{Fields, Shape, seen};

impl Schema {
    /// A schema that every record of this settled shape fits. Everything in it may be null.
    pub fn of_shape(shape: &Shape) -> Result<Self> {
        let mut writer = SchemaWriter::default();
        writer.record(shape.fields.as_deref().unwrap_or(&Fields::default()));
        Ok(Self { is_inferred: true, ..Self::parse(&writer.text)? })
    }
}

#[derive(Default)]
struct SchemaWriter {
    text: String,
    /// The number of record types, which need names of their own.
    records: usize,
}

impl SchemaWriter {
    fn union(&mut self, shape: &Shape) {
        let has = |kinds: u16| shape.scalars & kinds != 0;
        let scalars = [
            ("boolean", has(seen::BOOL)),
            ("long", has(seen::INTEGER | seen::WIDE_INTEGER) && !has(seen::WIDE_NUMBER)),
            ("double", has(seen::FLOAT) && !has(seen::WIDE_NUMBER)),
            ("bytes", has(seen::BYTES)),
            ("string", has(seen::TEXT | seen::INSTANT | seen::WIDE_NUMBER) || *shape == Shape::default()),
        ];
        self.text += r#"["null""#;
        for (name, _) in scalars.into_iter().filter(|&(_, is_seen)| is_seen) {
            self.text += &format!(r#","{name}""#);
        }
        let inner = [(r#",{"type":"array","items":"#, &shape.items), (r#",{"type":"map","values":"#, &shape.values)];
        for (start, shape) in inner {
            if let Some(shape) = shape {
                self.text += start;
                self.union(shape);
                self.text += "}";
            }
        }
        if let Some(fields) = &shape.fields {
            self.text += ",";
            self.record(fields);
        }
        self.text += "]";
    }

    fn record(&mut self, fields: &Fields) {
        let number = if self.records == 0 { String::new() } else { self.records.to_string() };
        self.records += 1;
        self.text += &format!(r#"{{"type":"record","name":"Record{number}","fields":["#);
        let mut taken: HashSet<String> = fields.list.iter().map(|field| field.name.clone()).collect();
        let mut numbers = HashMap::default();
        for (place, field) in fields.list.iter().enumerate() {
            self.text += if place == 0 { "{" } else { ",{" };
            let mut name = valid_name(&field.name);
            if name != field.name {
                let (valid, numbers) = (name.clone(), numbers.entry(name.clone()).or_insert(1));
                while !taken.insert(name.clone()) {
                    *numbers += 1;
                    name = format!("{valid}_{numbers}");
                }
                self.text += &format!(r#""aliases":[{}],"#, Json::from(&*field.name));
            }
            self.text += &format!(r#""name":"{name}","default":null,"type":"#);
            self.union(&field.shape);
            self.text += "}";
        }
        self.text += "]}";
    }
}

/// Avro's names have only ASCII letters, digits and `_`, and start with no digit.
fn valid_name(name: &str) -> String {
    let lead = name.chars().next().is_none_or(|first| first.is_ascii_digit()).then_some('_');
    lead.into_iter().chain(name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })).collect()
}
