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
        let text = head.trimmed();
        let is_xml = head.is_named(&["xml"])
            || text.starts_with(b"<?xml")
            || (text.starts_with(b"<")
                && !is_row_of_names(text)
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
        let mut min_count = 2;
        if multiple {
            // Elements with no root around them, as in an event log, are the records. Only where each is plainly a
            // document, or a list, are the records inside.
            let roots = Level::read(head, 0, true)?;
            min_count += roots.groups.iter().map(|group| group.count).sum::<u64>().saturating_sub(1);
            if !document.starts_with(b"<?xml") && 2 * best.repeated_bytes(min_count) <= document.len() as u64 {
                best = roots;
            }
        }
        for depth in 2..=DEEPEST {
            if best.depth == 0 || 2 * best.repeated_bytes(min_count) > document.len() as u64 {
                break;
            }
            let level = Level::read(head, depth, multiple)?;
            if level.repeated_bytes(min_count) > best.repeated_bytes(min_count) {
                best = level;
            }
        }
        if multiple && best.repeated_bytes(min_count) == 0 {
            best = Level::read(head, 0, true)?;
        }
        if !head.is_whole && best.depth > 1 {
            found.note_unread_part();
        }
        found.options.extend(best.options(head.is_whole));
        Ok(Description { encoding: Some(head.encoding(declared_encoding(document))), groups: best.groups, ..found })
    }
}

/// Whether the text starts as tables of stock prices do, `<TICKER>,<DATE>`, and closes no element.
fn is_row_of_names(text: &[u8]) -> bool {
    let after_first = text.splitn(2, |&byte| byte == b'>').nth(1).unwrap_or_default();
    matches!(after_first, [b',' | b';' | b'\t' | b'|', b'<', ..]) && !text.windows(2).any(|pair| pair == b"</")
}

impl Level {
    fn read(head: &Head, depth: usize, multiple: bool) -> Result<Self> {
        let mut by_name = BTreeMap::<String, Group>::new();
        let problem =
            head.scan(&mut Xml::new().depth(depth).allow_unmatched(true).multiple(multiple).feeder()?, |found| {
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

    /// The bytes of the elements whose name occurs at least `min_count` times.
    fn repeated_bytes(&self, min_count: u64) -> u64 {
        self.groups.iter().filter(|group| group.count >= min_count).map(|group| group.bytes).sum()
    }

    /// Picks by name where one name repeats. The root's unseen children may have others, as a map's ways follow its
    /// nodes, so those are all taken.
    fn options(&self, is_whole: bool) -> Vec<(&'static str, Option<String>)> {
        let is_one_name = self.repeated().count() == 1 && !self.groups[0].name.contains(char::REPLACEMENT_CHARACTER);
        match self.depth {
            0 => vec![("depth", Some("0".into()))],
            1 if !is_one_name || !is_whole || self.groups.len() == 1 => Vec::new(),
            _ if is_one_name => vec![("element", Some(self.groups[0].name.clone()))],
            depth => vec![("depth", Some(depth.to_string()))],
        }
    }
}
