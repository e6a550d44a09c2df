//! Joins a log's lines into entries: a line, and the stack trace that follows it.
//!
//! A table of entries has the number of the first line as its first index, and each entry's lines as its items.

use std::sync::{Arc, LazyLock};

use regex_automata::meta::Regex;

use super::grok::Grok;
use super::table_of;
use crate::error::{Error, Result};
use crate::fragment::{Rows, Table};
use crate::split::Stream;

/// The lines of a Java, .NET, JavaScript or Python stack trace that are not indented.
static TRACE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u) \A (?:
        Caused\ by: | Suppressed: | Exception\ in\ thread | ---\ End\ of
        | Traceback\ \( | During\ handling\ of | The\ above\ exception
        | (?: (?:[A-Za-z_][\w$]*\.)+ [A-Z][\w$]* | [\w$]* (?:Exception|Error|Warning|Interrupt|Exit|Iteration) ) (?: :\ | [\r\n] | \z )
    )";
    Regex::new(pattern).expect("the pattern is valid")
});

pub(super) struct Entries {
    lines: Stream,
    grok: Arc<Grok>,
    max_item: u64,
    /// A copy of the last entry so far, which the next lines may go on with.
    open: Option<Open>,
    ready: Option<Table>,
}

struct Open {
    bytes: Vec<u8>,
    offset: u64,
    first_line: u64,
}

impl Open {
    fn into_table(self) -> Table {
        let mut rows = Rows::default();
        rows.bodies.push(self.offset..self.offset + self.bytes.len() as u64);
        table_of(self.bytes.into(), self.offset, self.first_line, rows)
    }
}

/// The line without its spaces, if they may only align a number or a level, as in ` INFO`.
fn unpadded(line: &[u8]) -> Option<&[u8]> {
    let rest = &line[line.iter().position(|&byte| byte != b' ').filter(|&spaces| spaces > 0)?..];
    matches!(rest, [b'0'..=b'9', ..] | [b'A'..=b'Z', b'A'..=b'Z', ..]).then_some(rest)
}

/// The line on which an entry starts, from 1.
pub(super) fn line(table: &Table, row: usize) -> u64 {
    1 + table.first_index + table.rows.item_counts.iter().take(row).sum::<u64>()
}

impl Entries {
    pub fn new(lines: Stream, grok: Arc<Grok>, max_item: u64) -> Self {
        Self { lines, grok, max_item, open: None, ready: None }
    }

    fn starts_entry(&self, line: &[u8]) -> bool {
        let looks_like_trace = line.first().is_some_and(u8::is_ascii_whitespace) || TRACE_LINE.is_match(line);
        !looks_like_trace
            || (!line.trim_ascii().is_empty() && self.grok.matches_start(line))
            || unpadded(line).is_some_and(|line| self.grok.matches_start(line))
    }

    pub fn next_table(&mut self) -> Result<Option<Table>> {
        while self.ready.is_none() {
            let Some(table) = self.lines.next_table().transpose()? else {
                return Ok(self.open.take().map(Open::into_table));
            };
            if let Some(closed) = self.join(table)? {
                return Ok(Some(closed.into_table()));
            }
        }
        Ok(self.ready.take())
    }

    /// Makes the entries that end within `lines` ready. Gives the one that was open before, if it is among them.
    fn join(&mut self, lines: Table) -> Result<Option<Open>> {
        let body = |row| &lines.bytes[lines.body(row)];
        let mut first = 0;
        while first < lines.len() {
            let is_start =
                if self.open.is_some() { self.starts_entry(body(first)) } else { !body(first).trim_ascii().is_empty() };
            if is_start {
                break;
            }
            if let Some(open) = &mut self.open {
                open.bytes.extend_from_slice(body(first));
                if open.bytes.len() as u64 > self.max_item {
                    let problem = format!("this entry is longer than max_item, {} bytes", self.max_item);
                    return Err(Error::limit(open.offset, problem).on_line(open.first_line + 1, 1));
                }
            }
            first += 1;
        }
        if first == lines.len() {
            return Ok(None);
        }
        let (mut rows, mut start) = (Rows::default(), first);
        for next in (first + 1..lines.len()).filter(|&row| self.starts_entry(body(row))) {
            rows.bodies.push(lines.rows.bodies.start(start)..lines.rows.bodies.start(next));
            rows.item_counts.push((next - start) as u64);
            start = next;
        }
        let last = Open {
            bytes: lines.bytes[lines.body(start).start..lines.body(lines.len() - 1).end].into(),
            offset: lines.rows.bodies.start(start),
            first_line: lines.first_index + start as u64,
        };
        self.ready = Some(table_of(lines.bytes, lines.base, lines.first_index + first as u64, rows));
        Ok(self.open.replace(last))
    }
}
