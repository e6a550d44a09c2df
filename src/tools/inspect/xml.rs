//! Finds the elements that repeat in an XML document, by splitting it one level deeper at a time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::head::{Head, gets_further};
use super::{Findings, Group};
use crate::error::{Error, Result};
use crate::format::xml::Xml;
use crate::format::xml::walk::declared_encoding;
use crate::fragment::Format;

const DEEPEST: usize = 6;

/// The elements at one depth, by name, with the best to split at first.
struct Level {
    depth: usize,
    groups: Vec<Group>,
    problem: Option<Error>,
}

pub(super) fn examine(head: &Head) -> Result<Option<Findings>> {
    let document = head.trimmed();
    if !document.starts_with(b"<") {
        return Ok(None);
    }
    let mut options = Vec::new();
    let (mut best, mut multiple) = (Level::read(head, 1, false)?, false);
    if best.problem.is_some()
        && let joined = Level::read(head, 1, true)?
        && gets_further(joined.problem.as_ref(), best.problem.as_ref())
    {
        (best, multiple) = (joined, true);
        options.push(("multiple", None));
    }
    if head.is_ruled_out_by(best.problem.as_ref()) && !document.starts_with(b"<?xml") && !head.is_named(&["xml"]) {
        return Ok(None);
    }
    let problem = best.problem.clone();
    for depth in 2..=DEEPEST {
        if 2 * best.repeated_bytes() > document.len() as u64 {
            break;
        }
        let level = Level::read(head, depth, multiple)?;
        if level.repeated_bytes() > best.repeated_bytes() {
            best = level;
        }
    }
    options.extend(best.options(head.is_whole));
    let description = if multiple { "XML documents, joined end to end" } else { "XML" }.into();
    let (groups, declared_encoding) = (best.groups, declared_encoding(document));
    Ok(Some(Findings {
        format: Format::Xml,
        description,
        declared_encoding,
        groups,
        problem,
        options,
        ..Findings::default()
    }))
}

impl Level {
    fn read(head: &Head, depth: usize, multiple: bool) -> Result<Self> {
        let mut by_name = BTreeMap::<String, Group>::new();
        let problem = head.scan(&mut Xml::new().depth(depth).multiple(multiple).feeder()?, |found| {
            for element in found.bodies() {
                let name = element[1..].split(|byte| b" \t\r\n/>".contains(byte)).next().unwrap_or_default();
                let name = String::from_utf8_lossy(name);
                match by_name.get_mut(&*name) {
                    Some(group) => group.add(element),
                    None => by_name.entry(name.to_string()).or_insert(Group::named(name)).add(element),
                }
            }
        })?;
        let mut groups: Vec<Group> = by_name.into_values().collect();
        groups.sort_by_key(|group| Reverse(group.merit()));
        Ok(Self { depth, groups, problem })
    }

    fn repeated(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.count > 1)
    }

    fn repeated_bytes(&self) -> u64 {
        self.repeated().map(|group| group.bytes).sum()
    }

    /// Picks by name where one name repeats. The root's unseen children may have others, as a map's ways follow its
    /// nodes, so those are all taken.
    fn options(&self, is_whole: bool) -> Vec<(&'static str, Option<String>)> {
        let is_one_name = self.repeated().count() == 1 && !self.groups[0].name.contains(char::REPLACEMENT_CHARACTER);
        match self.depth {
            1 if !is_one_name || !is_whole || self.groups.len() == 1 => Vec::new(),
            _ if is_one_name => vec![("element", Some(self.groups[0].name.clone()))],
            depth => vec![("depth", Some(depth.to_string()))],
        }
    }
}
