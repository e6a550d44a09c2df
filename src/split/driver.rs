//! Takes any scanner through windows of content, on all cores, and cuts what it finds into tables.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::collect::{Collector, Holding};
use super::options::Common;
use super::parts::Pass;
use super::scanner::{LineCounter, Scanner, Scout, Window};
use crate::content::Encoding;
use crate::content::decode::Decoding;
use crate::error::{Error, Message, Result};
use crate::fragment::{Format, Origin, Rows, SplitOptions, Table, Wrapper};
use crate::threads::{in_order, thread_count};

/// With fewer chunks, starting a thread takes longer than the work that it would do.
const FEWEST_CHUNKS_FOR_THREADS: u64 = 4;
/// A scout is tied up until its chunk's turn has come, so a thread needs more than one to keep busy.
const SCOUTS_PER_THREAD: usize = 3;
/// A stream yields once it has this many rows, so that tiny items cannot fill memory.
const MOST_ROWS_PER_STEP: usize = 1 << 19;

/// A splitter, ready for one content.
pub(crate) struct Setup {
    pub scanner: Box<dyn AnyScanner>,
    pub format: Format,
    pub common: Common,
    /// What the fragments remember.
    pub options: SplitOptions,
    /// Whether fragments lose their final line ends.
    pub trim: bool,
    /// Whether all items are chosen by one rule in one parent, so that a scan which agrees with the whole one on some
    /// items goes on agreeing. It lets planning scan once and not twice.
    pub is_uniform: bool,
    pub decoding: Decoding,
    /// `None` without the option `parts`.
    pub pass: Option<Box<Pass>>,
}

impl Setup {
    #[inline(always)]
    pub fn new(scanner: impl Scanner + 'static, format: Format, common: &Common) -> Result<Self> {
        let scanner = Box::new(Scouted { scanner, scouts: Vec::new() });
        common.check()?;
        Ok(Self {
            scanner,
            format,
            common: common.clone(),
            options: common.remembered(),
            trim: false,
            is_uniform: false,
            decoding: if common.decompress == Some(false) { Decoding::Utf16 } else { Decoding::Text },
            pass: None,
        })
    }

    /// Has the fragments remember the options that decide where items end.
    #[inline(always)]
    pub fn cutting_by(mut self, flags: u8, pattern: Bytes) -> Self {
        (self.options.flags, self.options.pattern) = (Some(flags), pattern);
        self
    }

    /// For a format that is not text: nothing is decoded, unless it is asked to decompress.
    pub fn of_bytes(self) -> Self {
        let decompress = self.common.decompress == Some(true);
        Self { decoding: if decompress { Decoding::Compression } else { Decoding::Nothing }, ..self }
    }

    pub fn has_lines(&self) -> bool {
        self.format.rules().has_lines()
    }
}

/// A [`Scanner`] without its types.
pub(crate) trait AnyScanner: Send {
    /// Scans from the start of the step, which it moves on, until its end or enough rows.
    fn advance(&mut self, step: &mut Step) -> Result<()>;
    fn finish(&mut self, step: &mut Step) -> Result<()>;
    fn set_utf16(&mut self);
    fn mute(&mut self);
    fn hold(&self) -> u64;
    fn has_gaps(&self) -> bool;
    fn notes(&self) -> Vec<Message>;
}

pub(crate) struct Step<'a> {
    window: Window<'a>,
    left: Range<u64>,
    common: &'a Common,
    collector: &'a mut Collector,
    enough_rows: usize,
}

impl Step<'_> {
    fn is_done(&mut self) -> bool {
        self.left.is_empty() || self.collector.rows().bodies.len() >= self.enough_rows
    }

    fn scan_chunk<S: Scanner>(&mut self, scanner: &mut S, scouted: Option<&mut S::Scout>) -> Result<()> {
        let until = self.left.end.min(self.left.start + u64::from(self.common.tuning.chunk));
        let scanned = scanner.scan(self.window, until, scouted, &mut self.collector.items);
        self.left.start = until;
        self.collector.settle(scanner, self.window, until, scanned)
    }

    fn scan_on_threads<S: Scanner>(&mut self, scanner: &mut S, threads: usize, scouts: &mut [S::Scout]) -> Result<()> {
        let (window, Range { start, end }, chunk) =
            (self.window, self.left.clone(), u64::from(self.common.tuning.chunk));
        let scout = |job: usize, scout: &mut &mut S::Scout| {
            let from = start + job as u64 * chunk;
            scout.scan(window, from..end.min(from + chunk));
        };
        // Stops with an error, or with none once there are enough rows.
        let commit = |_, scout: &mut &mut S::Scout| {
            self.scan_chunk(scanner, Some(scout))?;
            if self.is_done() { Err(None) } else { Ok(()) }
        };
        let stop =
            in_order(threads, (end - start).div_ceil(chunk) as usize, scouts.iter_mut().collect(), scout, commit);
        stop.err().flatten().map_or(Ok(()), Err)
    }
}

/// A scanner and its scouts. Those are kept from window to window, for their buffers and for what they have learnt.
struct Scouted<S: Scanner> {
    scanner: S,
    scouts: Vec<S::Scout>,
}

impl<S: Scanner + 'static> AnyScanner for Scouted<S> {
    fn advance(&mut self, step: &mut Step) -> Result<()> {
        let Self { scanner, scouts } = self;
        // The first chunk tells the scanner what to guess, so it is never scouted.
        while !step.is_done() {
            let (len, chunk) = (step.left.end - step.left.start, u64::from(step.common.tuning.chunk));
            if step.left.start > 0 && len >= FEWEST_CHUNKS_FOR_THREADS * chunk {
                let threads = thread_count(step.common.threads).min((len / chunk / 2) as usize);
                if threads > 1 {
                    scouts.extend((scouts.len()..SCOUTS_PER_THREAD * threads).map_while(|_| scanner.scout()));
                    if !scouts.is_empty() {
                        return step.scan_on_threads(scanner, threads, scouts);
                    }
                }
            }
            step.scan_chunk(scanner, None)?;
        }
        Ok(())
    }

    fn finish(&mut self, step: &mut Step) -> Result<()> {
        let scanned = self.scanner.finish(step.window, &mut step.collector.items);
        step.collector.settle(&self.scanner, step.window, step.window.end(), scanned)?;
        step.collector.finish(step.window)
    }

    fn set_utf16(&mut self) {
        self.scanner.set_utf16();
    }

    fn mute(&mut self) {
        self.scanner.mute();
    }

    fn hold(&self) -> u64 {
        self.scanner.hold()
    }

    fn has_gaps(&self) -> bool {
        self.scanner.has_gaps()
    }

    fn notes(&self) -> Vec<Message> {
        self.scanner.notes()
    }
}

/// The state of one split.
pub(super) struct Driver {
    pub setup: Setup,
    collector: Collector,
    holding: Holding,
    pub scanned: u64,
    /// The content before this is in tables that have been handed out.
    pub released: u64,
    next_index: u64,
    encoding: Encoding,
}

impl Driver {
    #[inline(always)]
    pub fn new(mut setup: Setup, holding: Holding) -> Self {
        let collector = Collector::new(&setup.common, setup.trim, setup.pass.take(), holding);
        Self { setup, collector, holding, scanned: 0, released: 0, next_index: 0, encoding: Encoding::Unchanged }
    }

    /// Says what the content was decoded from, before any of it is scanned.
    pub fn set_encoding(&mut self, encoding: Encoding) {
        if std::mem::replace(&mut self.encoding, encoding) != encoding {
            self.setup.scanner.set_utf16();
        }
    }

    /// Adds the line and the column, for formats that have lines. `lines` goes on counting from inside the window.
    #[cold]
    pub fn place(&self, error: Error, window: Window, lines: &mut LineCounter) -> Error {
        match (error.offset(), self.setup.common.isa()) {
            (Some(offset), Ok(isa)) if self.setup.has_lines() && (lines.offset()..=window.end()).contains(&offset) => {
                lines.advance(isa, window, offset);
                let (line, column) = lines.line_and_column();
                error.on_line(line, column)
            }
            _ => error,
        }
    }

    /// Scans some more of the window. Gives whether that was the end of the content, which `is_last` allows.
    pub fn advance(&mut self, window: Window, is_last: bool) -> Result<bool> {
        let Setup { scanner, common, .. } = &mut self.setup;
        let mut step = Step {
            window,
            left: self.scanned..window.end().min(self.scanned + u64::from(common.tuning.window)),
            common,
            collector: &mut self.collector,
            enough_rows: if self.holding == Holding::Nothing { usize::MAX } else { MOST_ROWS_PER_STEP },
        };
        let outcome = scanner.advance(&mut step);
        self.scanned = step.left.start;
        outcome?;
        let is_end = is_last && self.scanned == window.end();
        if is_end {
            scanner.finish(&mut step)?;
        }
        Ok(is_end)
    }

    /// Makes room for the rows of `len` bytes, from the density so far.
    pub fn forecast(&mut self, len: u64) {
        let bodies = &mut self.collector.rows().bodies;
        bodies.expect((1.1 * bodies.len() as f64 * len as f64 / self.scanned.max(1) as f64) as usize);
    }

    /// Gives the items this wrapper, for a scanner that starts after the header.
    pub fn set_wrapper(&mut self, wrapper: Option<Arc<Wrapper>>) {
        if let Some(wrapper) = wrapper {
            self.collector.items.found.wrap(&wrapper);
        }
    }

    /// All that has been found in `window`, also after an error.
    pub fn into_rows(mut self, window: Window) -> Rows {
        self.collector.close_batch(window);
        std::mem::take(self.collector.rows())
    }

    /// Adds what the scan has shown.
    #[inline(always)]
    fn describe(&self, origin: Origin) -> Origin {
        let has_gaps = self.setup.trim || self.setup.scanner.has_gaps() || self.encoding != Encoding::Unchanged;
        Origin { encoding: self.encoding, options: self.setup.options.clone(), has_gaps, ..origin }
    }

    /// The one table of content that has been scanned to its end.
    #[inline(always)]
    pub fn whole_table(&mut self, origin: Origin, bytes: Bytes) -> Table {
        let (origin, rows) = (self.describe(origin), std::mem::take(self.collector.rows()));
        Table { origin, bytes, base: 0, first_index: 0, count: Some(rows.bodies.len() as u64), restorable: true, rows }
    }

    /// The rows that are complete, in a table that starts where the last one ended. `take` gives the bytes of a range.
    pub fn release(&mut self, origin: Origin, is_end: bool, take: impl FnOnce(Range<u64>) -> Bytes) -> Option<Table> {
        let restorable = self.holding != Holding::NeededGaps;
        let end = match self.collector.rows().bodies.ends() {
            _ if is_end => self.scanned,
            [.., end, _] if restorable => *end,
            _ if restorable => return None,
            ends => {
                let (has_rows, last_end) = (!ends.is_empty(), ends.last().map_or(self.released, |&end| end));
                let unneeded = self.setup.scanner.hold().min(self.collector.hold().unwrap_or(self.scanned));
                Some(unneeded.max(last_end)).filter(|&end| has_rows || end > self.released)?
            }
        };
        let rows = self.collector.take_rows(restorable && !is_end);
        let (base, first_index) = (self.released, self.next_index);
        (self.released, self.next_index) = (end, first_index + rows.bodies.len() as u64);
        // A scanner may have gone past `until`, and no chunk may start in bytes that have left.
        self.scanned = self.scanned.max(end);
        let count = is_end.then_some(self.next_index);
        Some(Table {
            origin: self.describe(origin),
            bytes: take(base..end),
            base,
            first_index,
            count,
            restorable,
            rows,
        })
    }
}
