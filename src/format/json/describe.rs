//! Recognises JSON and JSON Lines, and finds the lists in a document that are worth splitting at.

use std::cmp::Reverse;

use super::Json;
use super::exact::tokens::RECORD_SEPARATOR;
use super::path::step_to;
use super::walk::children;
use crate::error::{Error, Result};
use crate::format::sniff::{Describer, Description, Group, Head, gets_further};
use crate::fragment::Format;

const MAX_DEPTH: usize = 8;
/// An object with this many members is a map of items, not a record of fields.
const MIN_MAP_MEMBERS: u64 = 100;
/// Documents may have their own keys, so the paths found in many of them need a limit.
const MAX_LISTS: usize = 1000;

pub(crate) struct JsonDescriber;

impl Describer for JsonDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        let head = head.start()?;
        let text = head.trimmed();
        let is_open_array = text.split(|&byte| byte == b'\n').next().is_some_and(|line| line.trim_ascii_end() == b"[");
        if (head.is_named(&["jsonl", "ndjson"]) && !is_open_array)
            || matches!(text, [RECORD_SEPARATOR, b'{' | b'[', ..])
        {
            return Ok(Some("jsonl"));
        }
        let is_json = head.is_named(&["json", "geojson"])
            || match text {
                [b'{' | b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'"' | b'{', ..]) => true,
                [b'{' | b'[', ..] => !head.is_ruled_out_by(TopLevel::read(&head, true)?.problem.as_ref()),
                _ => false,
            };
        Ok(is_json.then(|| if has_object_lines(text) { "jsonl" } else { "json" }))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let text = head.trimmed();
        let mut found = Description { encoding: Some(head.encoding(None)), ..Description::new(Format::Json, "JSON") };
        let (mut top, mut allows_nan) = (TopLevel::read(head, false)?, false);
        if top.problem.is_some()
            && let lenient = TopLevel::read(head, true)?
            && gets_further(lenient.problem.as_ref(), top.problem.as_ref())
        {
            (top, allows_nan) = (lenient, true);
            found.options.push(("allow_nan", None));
        }
        let TopLevel { values, spans_lines, problem } = top;
        let has_more = (values.bytes as usize) < text.trim_ascii_end().len();
        if values.count == 0 && !text.is_empty() || (values.count == 1 && !has_more) {
            let valid_len = problem.as_ref().and_then(Error::offset).map_or(text.len(), |offset| {
                (offset as usize).saturating_sub(head.text().len() - text.len()).min(text.len())
            });
            let mut lists = ListFinder::default();
            lists.add_document(&text[..valid_len], values.count == 1);
            found.groups = lists.ranked().into_iter().map(|list| list.group).collect();
            if let Some(best) = found.groups.first().filter(|best| best.name != "$") {
                found.options.push(("path", Some(best.name.clone())));
            }
            if !head.is_whole && text.starts_with(b"{") {
                found.note_unread_part();
            }
            return Ok(Description { problem, ..found });
        }

        let is_joined = spans_lines
            || text.starts_with(b"[{")
            || (text.starts_with(b"{") && !has_object_lines(text) && values.count > 1);
        found.words = match text.first() {
            Some(&RECORD_SEPARATOR) => "JSON text sequence",
            _ if is_joined => "JSON documents, joined end to end",
            _ => "JSON Lines",
        }
        .into();
        let mut lists = ListFinder::default();
        if is_joined {
            let mut feeder = Json::new().multiple(true).allow_nan(allows_nan).feeder()?;
            head.scan(&mut feeder, |documents| documents.bodies().for_each(|text| lists.add_document(text, true)))?;
        }
        // Each document is a page of records, rather than one record.
        let is_page =
            |list: &List| list.has_objects && list.group.count > values.count && 2 * list.len as u64 > values.bytes;
        if let Some(List { mut group, .. }) = lists.ranked().into_iter().next().filter(is_page) {
            if group.name == "$" {
                group.name = "$[*]".into();
            }
            found.options.extend([("multiple", None), ("path", Some(group.name.clone()))]);
            found.groups.push(group);
        } else if matches!(text, [] | [b'[', ..] | [RECORD_SEPARATOR, b'[', ..]) {
            found.options.push(("multiple", None));
        }
        found.groups.push(values);
        Ok(Description { problem, ..found })
    }
}

/// Whether the text starts with an object, and two lines in a row each hold one. Within a single value, a comma would
/// come between them.
pub(crate) fn has_object_lines(text: &[u8]) -> bool {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    let mut pairs = lines.clone().zip(lines.skip(1));
    text.starts_with(b"{") && pairs.any(|pair| matches!(pair, ([b'{', .., b'}'], [b'{', .., b'}'])))
}

/// The complete values at the top level.
struct TopLevel {
    values: Group,
    /// Whether the first has a line end in it.
    spans_lines: bool,
    problem: Option<Error>,
}

impl TopLevel {
    fn read(head: &Head, allow_nan: bool) -> Result<Self> {
        let (mut values, mut spans_lines) = (Group::named("values"), false);
        let mut feeder = Json::new().multiple(true).allow_nan(allow_nan).feeder()?;
        let problem = head.scan(&mut feeder, |found| {
            for value in found.bodies() {
                spans_lines |= values.count == 0 && value.contains(&b'\n');
                values.add(value);
            }
        })?;
        Ok(Self { values, spans_lines, problem })
    }
}

/// The paths of the arrays in a document, of which only the start may be there. The best to split at comes first.
pub(super) fn array_paths(document: &[u8]) -> impl Iterator<Item = String> {
    let mut lists = ListFinder::default();
    lists.visit(document, false, &Place::root());
    lists.ranked().into_iter().map(|list| list.group.name).filter(|path| !path.ends_with(".*"))
}

/// An array, or an object that is a map of items.
struct List {
    group: Group,
    has_objects: bool,
    /// Whether it has several items, or one record with no larger list of records inside.
    is_worth_splitting: bool,
    /// Its bytes, with those of an item that is cut off.
    len: usize,
}

#[derive(Default)]
struct ListFinder {
    /// A value with fewer bytes is too small a part of its document to mention.
    min_len: usize,
    lists: Vec<List>,
}

struct Place {
    path: String,
    has_wildcard: bool,
    depth: usize,
}

impl Place {
    fn root() -> Self {
        Self { path: "$".into(), has_wildcard: false, depth: 0 }
    }

    fn child(&self, step: &str) -> Self {
        let has_wildcard = self.has_wildcard || step == "[*]";
        Self { path: format!("{}{step}", self.path), has_wildcard, depth: self.depth + 1 }
    }
}

impl ListFinder {
    fn add_document(&mut self, text: &[u8], is_whole: bool) {
        self.min_len = text.len() / 100;
        self.visit(text, is_whole, &Place::root());
    }

    /// The best list to split at comes first.
    fn ranked(mut self) -> Vec<List> {
        self.lists.sort_by_key(|list| Reverse((list.is_worth_splitting, list.len)));
        self.lists
    }

    /// Lists what repeats in `value`, of which only the start may be there.
    fn visit(&mut self, value: &[u8], is_whole: bool, place: &Place) {
        let is_array = value.starts_with(b"[");
        if !(is_array || value.starts_with(b"{")) || value.len() < self.min_len || place.depth > MAX_DEPTH {
            return;
        }
        let selector = match (is_array, place.has_wildcard) {
            (false, _) => ".*",
            (true, true) => "[*]",
            (true, false) => "",
        };
        let mut group = Group::named(format!("{}{selector}", place.path));
        let is_complete = |end: usize| is_whole || end < value.len();
        let (mut has_objects, mut firsts) = (false, Vec::new());
        for child in children(value, 0) {
            has_objects |= child.value.starts_with(b"{");
            if is_complete(child.range.end) {
                group.add(child.value);
            }
            if group.count < MIN_MAP_MEMBERS {
                firsts.push(child);
            }
        }
        let (is_long, known) = (group.count >= if is_array { 2 } else { MIN_MAP_MEMBERS }, self.lists.len());
        for child in firsts.iter().filter(|_| !is_long) {
            let key = child.key.map(|key| serde_json::from_slice::<String>(key).map(|key| step_to(&key)));
            if let Ok(step) = key.unwrap_or_else(|| Ok("[*]".into())) {
                self.visit(child.value, is_complete(child.range.end), &place.child(&step));
            }
        }
        let is_last_resort = place.depth == 0 && self.lists.is_empty();
        if !(is_long || is_last_resort || (is_array && (group.count > 0 || !is_whole))) {
            return;
        }
        // The one feature of a map is a record, and its coordinates are not. The one page of a result is no record.
        let holds_records = |inner: &List| inner.has_objects && inner.is_worth_splitting && 2 * inner.len > value.len();
        let is_one_record = is_array && has_objects && !self.lists[known..].iter().any(holds_records);
        let list = List { is_worth_splitting: group.count > 1 || is_one_record, group, has_objects, len: value.len() };
        // A wildcard, a repeated key or another document leads to one path more than once.
        if let Some(same) = self.lists.iter_mut().find(|same| same.group.name == list.group.name) {
            same.group.add_all(list.group.count, list.group.bytes, list.group.largest);
            same.len += list.len;
            same.has_objects |= list.has_objects;
            same.is_worth_splitting |= list.is_worth_splitting;
        } else if self.lists.len() < MAX_LISTS {
            self.lists.insert(known, list);
        }
    }
}
