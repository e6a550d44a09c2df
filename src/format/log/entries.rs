//! Joins a log's lines into entries: a line, and the stack trace that follows it.

use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;
use regex_automata::meta::Regex;

use super::grok::Grok;
use crate::error::{Error, Result, message};
use crate::fragment::{Rows, Table};
use crate::split::Stream;
use crate::value::read::table_of;

/// The lines that are not indented and show a stack trace of Java, .NET, JavaScript, Python, Go, PHP, Ruby or Rust.
static TRACE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u) \A (?:
        Caused\ by: | Suppressed: | Exception\ in\ thread | ---\ End\ of | at\ [\w$<>./]+ \ ?\( | \.\.\.\ \d+\x20
        | Traceback\ \( | During\ handling\ of | The\ above\ exception
        | panic:\  | goroutine\ \d+\ \[ | [Ss]tack\ (?:back)?trace: | \#\d+\  | thread\ '[\ -~]*\ panicked\ at | [!-~]+\.rb:\d+:in\x20
        | (?: (?:[A-Za-z_][\w$]*\.)+ [A-Z][\w$]* | [\w$.]* (?:Exception|Error|Warning|Interrupt|Exit|Iteration) ) (?: :\ | :?[\r\n] | \z )
    )";
    Regex::new(pattern).expect("the pattern is valid")
});

pub(crate) struct Entries {
    pub lines: Stream,
    starts: Starts,
    max_item: u64,
    /// A copy of the last entry so far, which the next lines may go on with.
    open: Option<Open>,
    /// The entries that come after the one that was open, and the line on which each starts.
    ready: Option<(Table, Vec<u64>)>,
    /// The same lines, for the table that was given last.
    numbers: Vec<u64>,
}

struct Open {
    bytes: Vec<u8>,
    offset: u64,
    line: u64,
}

impl Open {
    fn close(self) -> (Table, Vec<u64>) {
        let mut rows = Rows::default();
        rows.bodies.push(self.offset..self.offset + self.bytes.len() as u64);
        (table_of(self.bytes.into(), self.offset, 0, rows), vec![self.line])
    }
}

/// Is given each line in turn, and tells those that start an entry.
struct Starts {
    grok: Arc<Grok>,
    exception: Finder<'static>,
    has_entry: bool,
    /// Whether the entry has a trace, whose messages may have any lines.
    is_in_trace: bool,
}

impl Starts {
    fn is_start(&mut self, line: &[u8]) -> bool {
        let is_indented = line.first().is_some_and(u8::is_ascii_whitespace);
        let shows_trace = !is_indented && TRACE_LINE.is_match(line);
        let is_start = if line.trim_ascii().is_empty() {
            false
        } else if !self.has_entry {
            true
        } else if is_indented || shows_trace {
            [line].into_iter().chain(unpadded(line)).any(|line| self.grok.matches_start(line))
        } else {
            !self.is_in_trace || self.grok.matches(line)
        };
        self.has_entry |= is_start;
        self.is_in_trace = if is_start { self.exception.find(line).is_some() } else { self.is_in_trace || shows_trace };
        is_start
    }
}

/// The line without its spaces, if they may only align a number or a level, as in ` INFO`.
fn unpadded(line: &[u8]) -> Option<&[u8]> {
    let rest = &line[line.iter().position(|&byte| byte != b' ').filter(|&spaces| spaces > 0)?..];
    matches!(rest, [b'0'..=b'9', ..] | [b'A'..=b'Z', b'A'..=b'Z', ..]).then_some(rest)
}

impl Entries {
    pub fn new(lines: Stream, grok: Arc<Grok>, max_item: u64) -> Self {
        let starts = Starts { grok, exception: Finder::new("Exception: "), has_entry: false, is_in_trace: false };
        Self { lines, starts, max_item, open: None, ready: None, numbers: Vec::new() }
    }

    /// The line on which an entry of the last table starts, from 1.
    pub fn line(&self, row: usize) -> u64 {
        self.numbers[row]
    }

    pub fn next_table(&mut self) -> Result<Option<Table>> {
        let mut next = self.ready.take();
        while next.is_none()
            && let Some(lines) = self.lines.next_table().transpose()?
        {
            next = self.join(lines)?.map(Open::close).or_else(|| self.ready.take());
        }
        let Some((table, numbers)) = next.or_else(|| self.open.take().map(Open::close)) else { return Ok(None) };
        self.numbers = numbers;
        Ok(Some(table))
    }

    /// Makes the entries that end within `lines` ready. Gives the one that was open before, if it is among them.
    fn join(&mut self, lines: Table) -> Result<Option<Open>> {
        let starts: Vec<_> =
            (0..lines.len()).filter(|&row| self.starts.is_start(&lines.bytes[lines.body(row)])).collect();
        let text = |first: usize, end: usize| &lines.bytes[lines.body(first).start..lines.body(end - 1).end];
        if let (Some(open), end @ 1..) = (&mut self.open, starts.first().map_or(lines.len(), |&row| row)) {
            let (more, refused) = (text(0, end), |problem| Error::limit(open.offset, problem).on_line(open.line, 1));
            if (open.bytes.len() + more.len()) as u64 > self.max_item {
                return Err(refused(message!("this entry is longer than `max_item`, {} bytes", self.max_item)));
            }
            // Doubling could ask for twice `max_item`.
            if open.bytes.spare_capacity_mut().len() < more.len() {
                let room = open.bytes.try_reserve_exact(more.len().max(open.bytes.len() / 4));
                room.map_err(|_| refused("this entry does not fit in memory".into()))?;
            }
            open.bytes.extend_from_slice(more);
        }
        let Some(&last) = starts.last() else { return Ok(None) };
        let (offset, number) = (|row| lines.rows.bodies.start(row), |row: usize| lines.first_index + row as u64 + 1);
        let open = Open { bytes: text(last, lines.len()).into(), offset: offset(last), line: number(last) };
        let mut rows = Rows::default();
        starts.windows(2).for_each(|pair| rows.bodies.push(offset(pair[0])..offset(pair[1])));
        let numbers = starts.into_iter().map(number).collect();
        self.ready = Some((table_of(lines.bytes, lines.base, 0, rows), numbers));
        Ok(self.open.replace(open))
    }
}
