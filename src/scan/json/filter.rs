//! Has a JSONPath library judge one value, of which it builds only the members that the filter names.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use super::path::{parse_with_library, structure};
use super::tokens::string_is;

#[derive(Debug)]
pub(super) struct Filter {
    /// The filter, applied to an array of one.
    query: JsonPath,
    /// The members that it can look at, if each `@` has a plain name after it.
    members: Option<Vec<String>>,
}

impl Filter {
    /// `selector` starts with its `?`. The error names what is unsupported.
    pub fn parse(selector: &str) -> Result<Self, &'static str> {
        if structure(selector).any(|(_, byte, _)| byte == b'$') {
            return Err("a filter that looks at the root");
        }
        let member = |(at, ..): (usize, u8, usize)| {
            let rest = selector[at..].strip_prefix("@.")?;
            let is_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_' || !letter.is_ascii();
            rest.split(|letter| !is_name(letter)).next().filter(|name| !name.is_empty()).map(String::from)
        };
        let members = structure(selector).filter(|&(_, byte, _)| byte == b'@').map(member).collect();
        Ok(Self { query: parse_with_library(&format!("$[{selector}]")).map_err(|_| "a bad filter")?, members })
    }

    pub fn accepts(&self, value: &[u8]) -> serde_json::Result<bool> {
        let value = match (&self.members, value.first()) {
            (Some(members), Some(b'{')) => {
                serde_json::Deserializer::from_slice(value).deserialize_map(Only(members))?
            }
            // What is no object has none of the members.
            (Some(_), _) => Value::Null,
            (None, _) => serde_json::from_slice(value)?,
        };
        Ok(!self.query.query(&Value::Array(vec![value])).is_empty())
    }
}

struct Only<'a>(&'a [String]);

impl<'de> Visitor<'de> for Only<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut kept = Map::new();
        while let Some((key, value)) = members.next_entry::<&RawValue, &RawValue>()? {
            if let Some(name) = self.0.iter().find(|name| string_is(key.get().as_bytes(), name)) {
                kept.insert(name.clone(), serde_json::from_str(value.get()).map_err(A::Error::custom)?);
            }
        }
        Ok(Value::Object(kept))
    }
}
