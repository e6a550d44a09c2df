//! Recognises XML, and finds the elements that repeat by splitting one level deeper at a time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Xml;
use super::walk::declared_encoding;
use crate::error::{Error, Result};
use crate::format::sniff::{Describer, Description, Group, Head, gets_further};
use crate::fragment::Format;

const DEEPEST: usize = 6;

/// The elements at one depth, by name, with the best to split at first.
struct Level {
    depth: usize,
    groups: Vec<Group>,
    problem: Option<Error>,
}

pub(crate) struct XmlDescriber;

impl Describer for XmlDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        let head = head.start()?;
        let is_xml = head.is_named(&["xml"])
            || head.trimmed().starts_with(b"<?xml")
            || (head.trimmed().starts_with(b"<")
                && !head.is_ruled_out_by(Level::read(&head, 1, true)?.problem.as_ref()));
        Ok(is_xml.then_some("xml"))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let document = head.trimmed();
        let mut found = Description::new(Format::Xml, "XML");
        let (mut best, mut multiple) = (Level::read(head, 1, false)?, false);
        if best.problem.is_some()
            && let joined = Level::read(head, 1, true)?
            && gets_further(joined.problem.as_ref(), best.problem.as_ref())
        {
            (best, multiple) = (joined, true);
            found.words = "XML documents, joined end to end".into();
            found.options.push(("multiple", None));
        }
        found.problem = best.problem.clone();
        for depth in 2..=DEEPEST {
            if 2 * best.repeated_bytes() > document.len() as u64 {
                break;
            }
            let level = Level::read(head, depth, multiple)?;
            if level.repeated_bytes() > best.repeated_bytes() {
                best = level;
            }
        }
        found.options.extend(best.options(head.is_whole));
        Ok(Description { encoding: Some(head.encoding(declared_encoding(document))), groups: best.groups, ..found })
    }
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
        groups.sort_by_key(|group| Reverse(group.rank()));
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
