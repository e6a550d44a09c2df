//! A range as JSON. `docs/plans.md` has the layout, which released versions never change.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde_json::{Value, json};

use super::decoded::AccessPoint;
use super::range::{Method, Numbers, Set, SourceRange};
use super::replay::{Replay, ReplayAndList};
use super::resume::Checkpoint;
use super::rows::Row;
use super::seek::FreshScan;
use crate::content::decode::Compression;
use crate::content::decode::seek::Place;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Format, Rows, Wrapper};

const KIND: &str = "fragmenta.range";
/// The latest version. A range is written in the earliest version that can hold it.
const VERSION: u64 = 2;

impl SourceRange {
    /// The range as one line of JSON, which every later release can read.
    pub fn to_json(&self) -> String {
        let Set { source_len, content_len, source_version, identifier, attributes, format, has_gaps } = &*self.set;
        let mut value = json!({
            KIND: 1,
            "start": self.bytes().start,
            "end": self.bytes().end,
            "source": { "size": source_len, "version": source_version },
            "identifier": &**identifier,
            "attributes": attributes.iter().collect::<Value>(),
            "format": format.name(),
            "has_gaps": has_gaps,
        });
        if let Some(Numbers { first, count, total }) = self.numbers {
            value["fragments"] = json!({ "first": first, "count": count, "total": total });
        }
        if let Some((AccessPoint { compression, place, offset }, _)) = self.compressed {
            value["compressed"] =
                json!({ "format": compression.name(), "stream": place.stream, "bit": place.bit, "offset": offset });
            value["content"] = json!({ "start": self.bytes.start, "end": self.bytes.end, "size": content_len });
        }
        match &self.method {
            Method::Whole => {}
            Method::Resume(Checkpoint { offset, context }) => {
                value[KIND] = 2.into();
                value["resume"] = json!({ "context": STANDARD.encode(context), "first_body": offset });
            }
            Method::Scan(FreshScan { first_body, wrapper }) => {
                value["scan"] = json!({ "first_body": first_body, "wrapper": wrapper.as_deref().map(wrapper_text) });
            }
            Method::Replay(ReplayAndList { replay, listed }) => {
                if let Some(Replay { context, first_body, count, digest }) = replay {
                    let context = STANDARD.encode(context);
                    value["replay"] =
                        json!({ "context": context, "first_body": first_body, "count": count, "digest": digest });
                }
                value["listed"] = list(listed, self.bytes.start);
            }
        }
        value.to_string()
    }

    /// The range that [`to_json`](Self::to_json) made this text of.
    ///
    /// # Errors
    /// If the text is not such a range, or is from a later release.
    pub fn from_json(text: &str) -> Result<Self> {
        let value: Value = serde_json::from_str(text).unwrap_or_default();
        match value[KIND].as_u64() {
            None => Err(Error::new(ErrorKind::Format, "this is not a planned range")),
            Some(1..=VERSION) => {
                read(&value).ok_or_else(|| Error::new(ErrorKind::Format, "the planned range is damaged"))
            }
            Some(version) => {
                let problem =
                    format!("the planned range has version {version}, and this release reads up to {VERSION}");
                Err(Error::new(ErrorKind::Unsupported, problem).with_hint("upgrade fragmenta"))
            }
        }
    }
}

fn wrapper_text(wrapper: &Wrapper) -> String {
    let mut wire = Vec::new();
    wrapper.write_wire(&mut wire);
    STANDARD.encode(wire)
}

fn list(rows: &Rows, mut end: u64) -> Value {
    let bodies = Row::all(rows)
        .flat_map(|Row { body, .. }| [body.start - std::mem::replace(&mut end, body.end), end - body.start]);
    let (mut wrappers, mut numbers, mut runs) = (Vec::new(), HashMap::new(), Vec::new());
    for run in &rows.runs {
        let number = numbers.entry(wrapper_text(&run.wrapper)).or_insert_with_key(|text| {
            wrappers.push(text.clone());
            wrappers.len() - 1
        });
        runs.extend([run.first, *number]);
    }
    json!({ "bodies": bodies.collect::<Value>(), "items": rows.item_counts, "wrappers": wrappers, "runs": runs })
}

fn read(value: &Value) -> Option<SourceRange> {
    let attributes = value["attributes"].as_object()?.iter().map(|(name, value)| Some((name, value.as_str()?)));
    let set = Set {
        source_len: value["source"]["size"].as_u64()?,
        content_len: value.get("content").unwrap_or(&value["source"])["size"].as_u64()?,
        source_version: value["source"]["version"].as_str()?.into(),
        identifier: value["identifier"].as_str()?.into(),
        attributes: attributes.collect::<Option<_>>()?,
        format: Format::stored(value["format"].as_str()?),
        has_gaps: value["has_gaps"].as_bool()?,
    };
    let span = |value: &Value, len: u64| {
        Some(value["start"].as_u64()?..value["end"].as_u64()?).filter(|span| span.start <= span.end && span.end <= len)
    };
    let to_read = span(value, set.source_len)?;
    let bytes = span(value.get("content").unwrap_or(value), set.content_len)?;
    let compressed = optional(&value["compressed"], |compressed| {
        let byte = |name: &str| u8::try_from(compressed[name].as_u64()?).ok();
        let place = Place { offset: to_read.start, stream: byte("stream")?, bit: byte("bit").filter(|&bit| bit < 8)? };
        let offset = compressed["offset"].as_u64().filter(|&offset| offset <= bytes.start)?;
        Some((
            AccessPoint { compression: Compression::named(compressed["format"].as_str()?)?, place, offset },
            to_read.end,
        ))
    })?;
    if compressed.is_some() != value.get("content").is_some() {
        return None;
    }
    let numbers = optional(&value["fragments"], |numbers| {
        let [first, count, total] =
            [numbers["first"].as_u64()?, numbers["count"].as_u64()?, numbers["total"].as_u64()?];
        (first.checked_add(count)? <= total).then_some(Numbers { first, count, total })
    })?;
    let first_body = |method: &Value| method["first_body"].as_u64().filter(|at| (bytes.start..=bytes.end).contains(at));
    let method = if let Some(scan) = value.get("scan") {
        Method::Scan(FreshScan { first_body: first_body(scan)?, wrapper: optional(&scan["wrapper"], read_wrapper)? })
    } else if let Some(resume) = value.get("resume") {
        Method::Resume(Checkpoint { offset: first_body(resume)?, context: read_bytes(&resume["context"])? })
    } else if let Some(listed) = value.get("listed") {
        let replay = optional(&value["replay"], |replay| {
            let (count, digest) = (replay["count"].as_u64()?, replay["digest"].as_u64()?.try_into().ok()?);
            Some(Replay { context: read_bytes(&replay["context"])?, first_body: first_body(replay)?, count, digest })
        })?;
        Method::Replay(ReplayAndList { replay, listed: read_list(listed, &bytes)? })
    } else {
        (bytes == (0..set.source_len)).then_some(Method::Whole)?
    };
    Some(SourceRange { set: Arc::new(set), bytes, compressed, numbers, method })
}

/// `None` if the value is there and `read` refuses it.
fn optional<T>(value: &Value, read: impl FnOnce(&Value) -> Option<T>) -> Option<Option<T>> {
    if value.is_null() { Some(None) } else { read(value).map(Some) }
}

fn read_bytes(value: &Value) -> Option<Bytes> {
    STANDARD.decode(value.as_str()?).ok().map(Into::into)
}

fn read_wrapper(value: &Value) -> Option<Arc<Wrapper>> {
    Wrapper::read_wire(&mut read_bytes(value)?).map(Arc::new)
}

fn read_list(value: &Value, place: &Range<u64>) -> Option<Rows> {
    let numbers = |name: &str| value[name].as_array()?.iter().map(Value::as_u64).collect::<Option<Vec<_>>>();
    let wrappers = value["wrappers"].as_array()?.iter().map(read_wrapper).collect::<Option<Vec<_>>>()?;
    let (bodies, runs) = (numbers("bodies")?, numbers("runs")?);
    let ((bodies, []), (runs, [])) = (bodies.as_chunks(), runs.as_chunks()) else { return None };
    let (mut rows, mut runs, mut end) = (Rows::default(), runs.iter().peekable(), place.start);
    for (row, &[gap, len]) in (0..).zip(bodies) {
        if let Some(&[_, wrapper]) = runs.next_if(|&&[first, _]| first == row) {
            rows.wrap(wrappers.get(usize::try_from(wrapper).ok()?)?);
        }
        let start = end.checked_add(gap)?;
        end = start.checked_add(len).filter(|&end| end <= place.end)?;
        rows.bodies.push(start..end);
    }
    rows.item_counts = numbers("items").filter(|items| items.is_empty() || items.len() == bodies.len())?;
    runs.next().is_none().then_some(rows)
}
