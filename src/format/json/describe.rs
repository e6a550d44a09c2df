//! Recognises JSON and JSON Lines, and finds the arrays of a document by splitting each large object into its members.

use std::cmp::Reverse;
use std::ops::Range;

use super::Json;
use super::arrays::step_to;
use crate::error::{Error, Result};
use crate::format::sniff::{Describer, Description, Group, Head, gets_further, scan};
use crate::fragment::Format;

const DEEPEST: usize = 8;
/// An object with this many members is a map of items, not a record of fields.
const FEWEST_MEMBERS_OF_A_MAP: u64 = 100;

pub(crate) struct JsonDescriber;

impl Describer for JsonDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        if head.is_named(&["jsonl", "ndjson"]) {
            return Ok(Some("jsonl"));
        }
        let head = head.start()?;
        let is_json = head.is_named(&["json", "geojson"])
            || match head.trimmed() {
                [b'{' | b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'"' | b'{', ..]) => true,
                [b'{' | b'[', ..] => !head.is_ruled_out_by(top_level_values(&head, true)?.1.as_ref()),
                _ => false,
            };
        Ok(is_json.then(|| if has_object_lines(head.trimmed()) { "jsonl" } else { "json" }))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let document = head.trimmed();
        let mut found = Description::new(Format::Json, "JSON");
        let (mut values, mut problem) = top_level_values(head, false)?;
        if problem.is_some()
            && let lenient = top_level_values(head, true)?
            && gets_further(lenient.1.as_ref(), problem.as_ref())
        {
            (values, problem) = lenient;
            found.options.push(("allow_nan", None));
        }
        let has_more = (values.bytes as usize) < document.trim_ascii_end().len();
        if values.count > 1 || (values.count == 1 && has_more) || document.is_empty() {
            found.words = "JSON Lines".into();
            found.options.extend(matches!(document, [] | [b'[', ..]).then_some(("multiple", None)));
            found.groups = vec![values];
        } else {
            let mut lists = ListFinder { least: document.len() / 100, groups: Vec::new() };
            lists.visit(document, values.count == 1, &Place { path: "$".into(), has_wildcard: false, depth: 0 })?;
            found.groups = lists.groups;
            found.groups.sort_by_key(|group| Reverse(group.rank()));
            if let Some(best) = found.groups.first().filter(|best| best.name != "$") {
                found.options.push(("path", Some(best.name.clone())));
            }
        }
        Ok(Description { problem, encoding: Some(head.encoding(None)), ..found })
    }
}

/// Whether the text starts with an object, and two lines in a row each hold one. Within a single value, a comma would
/// come between them.
pub(crate) fn has_object_lines(text: &[u8]) -> bool {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    let mut pairs = lines.clone().zip(lines.skip(1));
    text.starts_with(b"{") && pairs.any(|pair| matches!(pair, ([b'{', .., b'}'], [b'{', .., b'}'])))
}

fn top_level_values(head: &Head, allow_nan: bool) -> Result<(Group, Option<Error>)> {
    let mut values = Group::named("values");
    let mut feeder = Json::new().multiple(true).allow_nan(allow_nan).feeder()?;
    let problem = head.scan(&mut feeder, |found| found.bodies().for_each(|value| values.add(value)))?;
    Ok((values, problem))
}

struct ListFinder {
    /// A value with fewer bytes is too small a part of the document to mention.
    least: usize,
    groups: Vec<Group>,
}

struct Place {
    path: String,
    has_wildcard: bool,
    depth: usize,
}

impl Place {
    fn child(&self, step: &str) -> Self {
        let has_wildcard = self.has_wildcard || step == "[*]";
        Self { path: format!("{}{step}", self.path), has_wildcard, depth: self.depth + 1 }
    }
}

impl ListFinder {
    /// Lists what repeats in `value`, of which only the start may be there.
    fn visit(&mut self, value: &[u8], is_whole: bool, place: &Place) -> Result<()> {
        let is_array = value.starts_with(b"[");
        if !(is_array || value.starts_with(b"{")) || value.len() < self.least || place.depth > DEEPEST {
            return Ok(());
        }
        let selector = if !is_array {
            ".*"
        } else if place.has_wildcard {
            "[*]"
        } else {
            ""
        };
        let mut group = Group::named(format!("{}{selector}", place.path));
        let mut children: Vec<Range<usize>> = Vec::new();
        // Faults have been noted for the document as a whole.
        scan(&mut Json::new().path("$.*")?.allow_nan(true).feeder()?, value, is_whole, |found| {
            found.bodies().for_each(|child| group.add(child));
            let room = FEWEST_MEMBERS_OF_A_MAP as usize - children.len();
            children.extend(found.ranges().take(room).map(|range| range.start as usize..range.end as usize));
        })?;
        let (count, listed) = (group.count, self.groups.len());
        if count < if is_array { 2 } else { FEWEST_MEMBERS_OF_A_MAP } {
            // A child comes after the bracket or the child before it, and the last may be cut off.
            let starts = std::iter::once(1).chain(children.iter().map(|child| child.end));
            let ends = children.iter().map(|child| Some(child.end)).chain((!is_whole).then_some(None));
            for (start, end) in starts.zip(ends) {
                if let Some((step, child)) = step_and_value(&value[start..end.unwrap_or(value.len())], is_array) {
                    self.visit(child, end.is_some(), &place.child(&step))?;
                }
            }
        }
        let is_last_resort = place.depth == 0 && self.groups.is_empty();
        if (is_array && (count > 0 || !is_whole)) || count >= FEWEST_MEMBERS_OF_A_MAP || is_last_resort {
            // A wildcard, or a key that is repeated, leads to one path more than once.
            match self.groups.iter_mut().find(|known| known.name == group.name) {
                Some(known) => known.add_all(count, group.bytes, group.largest),
                None => self.groups.insert(listed, group),
            }
        }
        Ok(())
    }
}

/// Takes apart `, "key": value`, or `, value` in an array. The comma may be absent.
fn step_and_value(written: &[u8], is_in_array: bool) -> Option<(String, &[u8])> {
    let written = written.trim_ascii_start();
    let written = written.strip_prefix(b",").unwrap_or(written).trim_ascii_start();
    if is_in_array {
        return Some(("[*]".into(), written));
    }
    let mut strings = serde_json::Deserializer::from_slice(written).into_iter::<String>();
    let key = strings.next()?.ok()?;
    let value = written[strings.byte_offset()..].trim_ascii_start().strip_prefix(b":")?;
    Some((step_to(&key), value.trim_ascii_start()))
}
