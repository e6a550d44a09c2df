//! Puts the derived fragments of one set into its document, and leaves every other byte as it is.

use std::collections::HashMap;
use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use encoding_rs::Encoding;

use super::containers::{Container, Value, find_containers};
use super::options::{DocumentOptions, Keys};
use crate::attributes::Attributes;
use crate::error::{Error, ErrorKind, Result};
use crate::format::json::Json;
use crate::fragment::Fragment;

/// The derived content for one container.
struct Addition {
    id: String,
    /// The first fragment that names the container.
    index: u64,
    /// JSON values, with commas between them.
    values: String,
    container: Option<Container>,
    is_ambiguous: bool,
}

/// Text that takes the place of a range of the document, which is mostly empty.
type Splice = (Range<usize>, String);

fn refusal(problem: String) -> Error {
    Error::new(ErrorKind::Merge, problem)
}

/// The document's attributes, and the slices of the merged document.
pub(super) fn splice(fragments: &[Fragment], options: &DocumentOptions) -> Result<(Attributes, Vec<Bytes>)> {
    let keys = &options.keys;
    let (mut documents, mut additions, mut by_id) = (Vec::new(), Vec::<Addition>::new(), HashMap::new());
    for fragment in fragments.iter().filter(|fragment| !fragment.is_skipped()) {
        let (attributes, index) = (fragment.attributes(), fragment.index());
        let Some(id) = attributes.get(&keys.container_attribute) else {
            documents.push(fragment);
            continue;
        };
        if !options.includes(fragment) {
            continue;
        }
        let values = value_of(fragment, &attributes, options)?;
        let position = *by_id.entry(id.to_owned()).or_insert(additions.len());
        match (additions.get_mut(position), &keys.metadata_key) {
            (None, _) => {
                additions.push(Addition { id: id.into(), index, values, container: None, is_ambiguous: false })
            }
            (Some(addition), None) => addition.values.extend([",", &values]),
            (Some(Addition { index: first, .. }), Some(key)) => {
                return Err(refusal(format!("fragments {first} and {index} would both set {key:?} of {id:?}")));
            }
        }
    }
    let document = the_document(documents, options)?;
    let json = document.to_bytes();
    find_containers(&json, root_of(&json, document.index())?, keys, |id, container| {
        if let Some(addition) = by_id.get(id).map(|&position| &mut additions[position]) {
            addition.is_ambiguous |= addition.container.replace(container).is_some();
        }
    });
    let splices = additions.into_iter().map(|addition| addition.into_splice(&json, keys)).collect::<Result<_>>()?;
    Ok((document.attributes(), apply(&json, splices)?))
}

/// Picks from the fragments that name no container.
fn the_document<'a>(mut candidates: Vec<&'a Fragment>, options: &DocumentOptions) -> Result<&'a Fragment> {
    if candidates.len() > 1 {
        candidates.retain(|fragment| options.includes(fragment));
    }
    let attribute = &options.keys.container_attribute;
    match candidates[..] {
        [document] => Ok(document),
        [] => Err(refusal(format!("the set has no document, which is the fragment without {attribute}"))),
        [one, other, ..] => Err(refusal(format!(
            "fragments {} and {} both lack {attribute}, as only the document may",
            one.index(),
            other.index()
        ))),
    }
}

/// Validates the document, and gives the place of its one value.
fn root_of(json: &Bytes, index: u64) -> Result<Range<usize>> {
    let name = format!("the document (fragment {index})");
    let splitter = Json::new().multiple(true).max_item(u64::MAX).threads(1);
    let values = splitter.split(&json.clone().into()).map_err(|error| error.in_file(&name))?;
    let spans: Vec<_> = values.ranges().take(2).map(|span| span.start as usize..span.end as usize).collect();
    let error = match &spans[..] {
        [] => Error::format(0, "is empty"),
        [_, second, ..] => Error::format(second.start as u64, "has more than one JSON value"),
        [root] if json.get(root.clone()) == values.bodies().next() => return Ok(root.clone()),
        [_] => Error::new(ErrorKind::Unsupported, "is compressed or UTF-16, and only plain UTF-8 can be spliced"),
    };
    Err(error.in_file(name))
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("any text is a JSON string")
}

/// The JSON value that stands for a derived fragment.
fn value_of(fragment: &Fragment, attributes: &Attributes, options: &DocumentOptions) -> Result<String> {
    let (bytes, keys) = (fragment.to_bytes(), &options.keys);
    let data = quoted(&keys.data);
    let mime_type = attributes.get(Attributes::MIME_TYPE).unwrap_or_default().to_ascii_lowercase();
    let mut parts = mime_type.split(';').map(str::trim);
    let (essence, label) = (parts.next().unwrap_or_default(), parts.find_map(|part| part.strip_prefix("charset=")));
    if options.binary.unwrap_or(label.is_none() && is_binary(essence)) {
        return Ok(format!(r#"{{{data}:"{}",{}:"base64"}}"#, STANDARD.encode(&bytes), quoted(&keys.encoding)));
    }
    let named = label.and_then(|label| Encoding::for_label_no_replacement(label.trim_matches('"').as_bytes()));
    let (charset, mark) = Encoding::for_bom(&bytes).unwrap_or((named.unwrap_or(options.charset), 0));
    let text = charset.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).ok_or_else(|| {
        Error::new(ErrorKind::Format, format!("fragment {} is not {} text", fragment.index(), charset.name()))
            .with_hint("give its charset, or mark it as binary with a mime.type such as image/png")
    })?;
    Ok(if keys.metadata_key.is_some() { quoted(&text) } else { format!("{{{data}:{}}}", quoted(&text)) })
}

/// Takes a media type in lower case, without its parameters.
fn is_binary(essence: &str) -> bool {
    let is_text = essence.starts_with("text/")
        || ["json", "xml", "yaml", "javascript"].iter().any(|syntax| essence.ends_with(syntax));
    !is_text && !essence.is_empty()
}

impl Addition {
    fn into_splice(self, json: &[u8], keys: &Keys) -> Result<Splice> {
        let Self { id, index, values, container, is_ambiguous } = self;
        let unusable = |problem: &str| refusal(format!("fragment {index} names the container {id:?}, {problem}"));
        if is_ambiguous {
            return Err(unusable("but several objects have that identifier"));
        }
        let Container { object, target } = container.ok_or_else(|| unusable("which is not in the document"))?;
        let (open, close, kind, inner) = match &keys.metadata_key {
            None => ('[', ']', "array", values.clone()),
            Some(key) => ('{', '}', "object", format!("{}:{values}", quoted(key))),
        };
        let Some(target) = target else {
            return Ok(append(&object, format!("{}:{open}{inner}{close}", quoted(keys.target()))));
        };
        match json[target.span.start] {
            b'n' => Ok((target.span, format!("{open}{inner}{close}"))),
            first if char::from(first) != open => Err(unusable(&format!("whose {:?} is not an {kind}", keys.target()))),
            _ => Ok(target.entry.clone().map_or_else(|| append(&target, inner), |entry| (entry, values))),
        }
    }
}

/// Adds an element or a member right after the last one, and so before the whitespace that precedes the bracket.
fn append(parent: &Value, text: String) -> Splice {
    match parent.last_end {
        Some(end) => (end..end, format!(",{text}")),
        None => (parent.span.start + 1..parent.span.start + 1, text),
    }
}

fn apply(json: &Bytes, mut splices: Vec<Splice>) -> Result<Vec<Bytes>> {
    splices.sort_by_key(|(range, _)| range.start);
    let (mut slices, mut done) = (Vec::new(), 0);
    for (range, text) in splices {
        if range.start < done {
            return Err(
                refusal("a container lies inside a metadata value that is replaced".into()).at(range.start as u64)
            );
        }
        slices.extend([json.slice(done..range.start), text.into()]);
        done = range.end;
    }
    slices.push(json.slice(done..));
    Ok(slices)
}
