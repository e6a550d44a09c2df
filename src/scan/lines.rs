//! Makes items of lines, and a wrapper of the header lines.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::line_ends::{LineEnds, Newline};
use super::{Items, Scanner, Scout, Window};
use crate::error::{Error, Result};
use crate::fragment::Wrapper;
use crate::simd::Isa;

/// Which leading lines each fragment repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Header {
    #[default]
    None,
    Lines(u64),
    Prefix(Bytes),
}

pub(crate) struct LinesScanner {
    line_ends: LineEnds,
    lines: Assembler,
}

/// The part of the scan that has to be in order.
struct Assembler {
    header: Header,
    phase: Phase,
    line_start: u64,
    searched: u64,
    has_gaps: bool,
}

#[derive(Clone, Copy)]
enum Phase {
    Mark,
    Header { start: u64, lines: u64 },
    Body,
}

impl LinesScanner {
    pub fn new(isa: Isa, newline: Newline, header: Header) -> Self {
        let lines = Assembler { header, phase: Phase::Mark, line_start: 0, searched: 0, has_gaps: false };
        Self { line_ends: LineEnds::new(isa, newline), lines }
    }
}

impl Assembler {
    fn pass_mark(&mut self, window: Window, is_whole: bool) {
        if let Phase::Mark = self.phase
            && let Some(start) = window.mark_len(is_whole)
        {
            self.phase = if self.header == Header::None { Phase::Body } else { Phase::Header { start, lines: 0 } };
            (self.line_start, self.has_gaps) = (start, start > 0);
        }
    }

    fn take_all(&mut self, window: Window, found: &LineEnds, items: &mut Items) -> Result<()> {
        let (base, mut ends) = (found.searched.start, found.ends.as_slice());
        while let (Phase::Header { .. }, [end, rest @ ..]) = (self.phase, ends) {
            self.take(window, base + u64::from(*end), items)?;
            ends = rest;
        }
        items.ranges().extend_spaced(self.line_start, base, ends);
        self.line_start = ends.last().map_or(self.line_start, |&end| base + u64::from(end));
        self.searched = found.searched.end;
        Ok(())
    }

    fn take(&mut self, window: Window, end: u64, items: &mut Items) -> Result<()> {
        let line = self.line_start..end;
        self.searched = end;
        if let Phase::Header { start, lines } = self.phase {
            items.check_size("item", line.clone())?;
            if matches!(&self.header, Header::Prefix(prefix) if !window.get(line.clone()).starts_with(prefix)) {
                self.close_header(window, start, items)?;
            } else {
                (self.line_start, self.phase) = (end, Phase::Header { start, lines: lines + 1 });
                let is_complete = self.header == Header::Lines(lines + 1);
                return if is_complete { self.close_header(window, start, items) } else { Ok(()) };
            }
        }
        items.push(line);
        self.line_start = end;
        Ok(())
    }

    fn close_header(&mut self, window: Window, start: u64, items: &mut Items) -> Result<()> {
        let prefix = Bytes::copy_from_slice(window.get(start..self.line_start));
        self.has_gaps |= !prefix.is_empty();
        items.begin_run(&Arc::new(Wrapper { prefix, ..Wrapper::NONE }), start)?;
        self.phase = Phase::Body;
        Ok(())
    }
}

impl Scanner for LinesScanner {
    type Scout = LineEnds;

    fn scan(&mut self, window: Window, until: u64, scouted: Option<&mut LineEnds>, items: &mut Items) -> Result<()> {
        self.lines.pass_mark(window, false);
        let searched = self.lines.searched;
        self.line_ends.scan(window, searched..scouted.as_ref().map_or(until, |scout| scout.searched.start));
        self.lines.take_all(window, &self.line_ends, items)?;
        scouted.map_or(Ok(()), |scout| self.lines.take_all(window, scout, items))
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        let lines = &mut self.lines;
        lines.pass_mark(window, true);
        if lines.line_start < window.end() {
            lines.take(window, window.end(), items)?;
        }
        match (lines.phase, &lines.header) {
            (Phase::Header { lines: found @ 1.., .. }, Header::Lines(wanted)) => {
                Err(Error::format(window.end(), format!("the input ends after {found} of {wanted} header lines")))
            }
            (Phase::Header { start, .. }, _) => lines.close_header(window, start, items),
            _ => Ok(()),
        }
    }

    fn scout(&self) -> Option<LineEnds> {
        Some(self.line_ends.fresh())
    }

    fn hold(&self) -> u64 {
        match self.lines.phase {
            Phase::Header { start, .. } => start,
            Phase::Mark | Phase::Body => self.lines.line_start,
        }
    }

    fn open_item(&self) -> Option<Range<u64>> {
        let Assembler { phase, line_start, searched, .. } = self.lines;
        (!matches!(phase, Phase::Mark)).then_some(line_start..searched)
    }

    fn has_gaps(&self) -> bool {
        self.lines.has_gaps
    }
}
