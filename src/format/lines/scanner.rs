//! Makes items of lines or of records of lines, and a wrapper of the header lines.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::record_start::{ChunkLines, Matcher, RecordStart};
use crate::error::{Error, Result};
use crate::fragment::{Syntax, Wrapper};
use crate::simd::Isa;
use crate::split::scanner::line_ends::{LineEnds, Newline};
use crate::split::scanner::{Items, Scanner, Scout, Window};

/// Which leading lines each fragment repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Header {
    #[default]
    None,
    Lines(u64),
    Prefix(Bytes),
}

pub(crate) struct LinesScanner {
    chunk: ChunkLines,
    lines: LineSorter,
}

/// Sorts lines into the header and the items. This is the part of the scan that has to run in order.
struct LineSorter {
    header: Header,
    phase: Phase,
    /// This lies before `line_start` only while a record of several lines is open.
    item_start: u64,
    line_start: u64,
    searched: u64,
    has_gaps: bool,
}

#[derive(Clone, Copy)]
enum Phase {
    /// It is not known yet whether the content starts with a byte order mark.
    Start,
    Header {
        start: u64,
        lines: u64,
    },
    Body,
}

impl LinesScanner {
    #[inline(always)]
    pub fn new(isa: Isa, newline: Newline, header: Header, record_start: Option<RecordStart>) -> Self {
        let lines =
            LineSorter { header, phase: Phase::Start, item_start: 0, line_start: 0, searched: 0, has_gaps: false };
        let matcher = record_start.map(|start| Matcher::new(start, newline));
        Self { chunk: ChunkLines::new(LineEnds::new(isa, newline), matcher), lines }
    }

    /// For bytes from inside the content, where no byte order mark and no header can be.
    pub fn past_header(mut self) -> Self {
        self.lines.phase = Phase::Body;
        self
    }
}

impl LineSorter {
    fn skip_byte_order_mark(&mut self, window: Window, is_whole: bool) {
        if let Phase::Start = self.phase
            && let Some(start) = window.mark_len(is_whole)
        {
            self.phase = if self.header == Header::None { Phase::Body } else { Phase::Header { start, lines: 0 } };
            (self.item_start, self.line_start, self.has_gaps) = (start, start, start > 0);
        }
    }

    fn take_all(&mut self, window: Window, found: &mut ChunkLines, items: &mut Items) -> Result<()> {
        let ChunkLines { line_ends: LineEnds { searched, ends, .. }, matcher, record_starts } = found;
        let (base, mut ends) = (searched.start, ends.as_slice());
        // Most lines are added in bulk, below. These are taken one by one: header lines; the chunk's first line, which
        // began in the chunk before and so has not been matched; and lines of a record that may pass `max_item`.
        let has_records = matcher.is_some();
        let is_near_limit = searched.end.saturating_sub(self.item_start) > items.max_item;
        let mut is_first = true;
        while let [end, rest @ ..] = ends
            && (matches!(self.phase, Phase::Header { .. }) || (has_records && (is_first || is_near_limit)))
        {
            self.take(window, base + u64::from(*end), matcher.as_deref_mut(), items)?;
            (ends, is_first) = (rest, false);
        }
        let item_ends = if has_records {
            let starts = record_starts.as_slice();
            let is_taken = |&start: &u32| base + u64::from(start) < self.line_start.max(self.item_start + 1);
            &starts[starts.partition_point(is_taken)..]
        } else {
            ends
        };
        items.ranges().extend_spaced(self.item_start, 0, base, item_ends);
        self.item_start = item_ends.last().map_or(self.item_start, |&end| base + u64::from(end));
        self.line_start = ends.last().map_or(self.line_start, |&end| base + u64::from(end));
        self.searched = searched.end;
        if has_records { items.check_size("item", self.line_start..self.searched) } else { Ok(()) }
    }

    fn take(&mut self, window: Window, end: u64, matcher: Option<&mut Matcher>, items: &mut Items) -> Result<()> {
        let line = self.line_start..end;
        self.searched = end;
        if let Phase::Header { start, lines } = self.phase {
            items.check_size("item", line.clone())?;
            if matches!(&self.header, Header::Prefix(prefix) if !window.get(line.clone()).starts_with(prefix)) {
                self.close_header(window, start, items)?;
            } else {
                (self.item_start, self.line_start, self.phase) = (end, end, Phase::Header { start, lines: lines + 1 });
                let is_complete = self.header == Header::Lines(lines + 1);
                return if is_complete { self.close_header(window, start, items) } else { Ok(()) };
            }
        }
        if let Some(matcher) = matcher {
            // Which record a line belongs to shows only at its end, so one that is too long is refused on its own.
            items.check_size("item", line.clone())?;
            if matcher.begins_record(window.get(line)) {
                self.close_item(items);
            }
            self.line_start = end;
        } else {
            self.line_start = end;
            self.close_item(items);
        }
        Ok(())
    }

    fn close_item(&mut self, items: &mut Items) {
        if self.item_start < self.line_start {
            items.push(self.item_start..self.line_start);
            self.item_start = self.line_start;
        }
    }

    fn close_header(&mut self, window: Window, start: u64, items: &mut Items) -> Result<()> {
        let prefix = Bytes::copy_from_slice(window.get(start..self.line_start));
        self.has_gaps |= !prefix.is_empty();
        let syntax = match &self.header {
            Header::Prefix(sign) if prefix.starts_with(sign) => Syntax::HeaderPrefix(sign.len() as u64),
            _ => Syntax::Standard,
        };
        items.begin_run(&Arc::new(Wrapper { prefix, syntax, ..Wrapper::NONE }), start)?;
        self.phase = Phase::Body;
        Ok(())
    }
}

impl Scanner for LinesScanner {
    type Scout = ChunkLines;

    fn scan(&mut self, window: Window, until: u64, scouted: Option<&mut ChunkLines>, items: &mut Items) -> Result<()> {
        self.lines.skip_byte_order_mark(window, false);
        let searched = self.lines.searched;
        self.chunk.scan(window, searched..scouted.as_ref().map_or(until, |scout| scout.line_ends.searched.start));
        self.lines.take_all(window, &mut self.chunk, items)?;
        scouted.map_or(Ok(()), |scout| self.lines.take_all(window, scout, items))
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        let lines = &mut self.lines;
        lines.skip_byte_order_mark(window, true);
        if lines.line_start < window.end() {
            lines.take(window, window.end(), self.chunk.matcher.as_deref_mut(), items)?;
        }
        lines.close_item(items);
        match (lines.phase, &lines.header) {
            (Phase::Header { lines: found @ 1.., .. }, Header::Lines(wanted)) => {
                Err(Error::format(window.end(), format!("the input ends after {found} of {wanted} header lines")))
            }
            (Phase::Header { start, .. }, _) => lines.close_header(window, start, items),
            _ => Ok(()),
        }
    }

    fn scout(&self) -> Option<ChunkLines> {
        Some(self.chunk.fresh())
    }

    fn hold(&self) -> u64 {
        match self.lines.phase {
            Phase::Header { start, .. } => start,
            Phase::Start | Phase::Body => self.lines.item_start,
        }
    }

    fn open_item(&self) -> Option<Range<u64>> {
        let LineSorter { phase, item_start, line_start, searched, .. } = self.lines;
        // After a record's lines, an unfinished one may begin the next record.
        let end = if item_start < line_start { line_start } else { searched };
        (!matches!(phase, Phase::Start)).then_some(item_start..end)
    }

    fn has_gaps(&self) -> bool {
        self.lines.has_gaps
    }
}
