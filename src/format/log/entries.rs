//! Joins a log's lines into entries: a line, and the stack trace that follows it.

use std::sync::Arc;

use super::grok::Grok;
use super::starts::{Position, Starts};
use crate::error::{Error, Result, message};
use crate::fragment::{Rows, Table};
use crate::split::Stream;
use crate::value::read::table_of;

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

impl Entries {
    pub fn new(lines: Stream, grok: Arc<Grok>, max_item: u64) -> Self {
        let starts = Starts::new(grok);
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
        if next.is_none() {
            self.starts.end_message();
            next = self.open.take().map(Open::close);
        }
        let Some((table, numbers)) = next else { return Ok(None) };
        self.numbers = numbers;
        Ok(Some(self.cut_at_late_starts(table)))
    }

    fn cut_at_late_starts(&mut self, table: Table) -> Table {
        let end = table.rows.bodies.ends().last().copied().unwrap_or(0);
        let within = self.starts.late_starts.partition_point(|start| start.offset < end);
        if within == 0 {
            return table;
        }
        let known =
            (0..table.len()).map(|row| Position { offset: table.rows.bodies.start(row), line: self.numbers[row] });
        let mut starts: Vec<Position> = known.chain(self.starts.late_starts.drain(..within)).collect();
        starts.sort_by_key(|start| start.offset);
        let mut rows = Rows::default();
        let ends = starts[1..].iter().map(|next| next.offset).chain([end]);
        starts.iter().zip(ends).for_each(|(start, end)| rows.bodies.push(start.offset..end));
        self.numbers = starts.iter().map(|start| start.line).collect();
        Table { rows, ..table }
    }

    /// Makes the entries that end within `lines` ready. Gives the one that was open before, if it is among them.
    fn join(&mut self, lines: Table) -> Result<Option<Open>> {
        let (offset, number) = (|row| lines.rows.bodies.start(row), |row: usize| lines.first_index + row as u64 + 1);
        let is_start = |&row: &usize| {
            self.starts.is_start(&lines.bytes[lines.body(row)], Position { offset: offset(row), line: number(row) })
        };
        let starts: Vec<_> = (0..lines.len()).filter(is_start).collect();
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
        let open = Open { bytes: text(last, lines.len()).into(), offset: offset(last), line: number(last) };
        let mut rows = Rows::default();
        starts.windows(2).for_each(|pair| rows.bodies.push(offset(pair[0])..offset(pair[1])));
        let numbers = starts.into_iter().map(number).collect();
        self.ready = Some((table_of(lines.bytes, lines.base, 0, rows), numbers));
        Ok(self.open.replace(open))
    }
}
