//! Gives the driver its windows, from content at hand or from bytes that are fed, and places its errors.

use std::sync::Arc;

use bytes::Bytes;

use super::buffer::InputBuffer;
use super::collect::Holding;
use super::driver::{Driver, Setup};
use super::feeder::{FedProducer, fed_after_finish};
use super::locator::Locator;
use super::scanner::{LineCounter, Window};
use super::stream::{Producer, Stretch};
use crate::content::{Content, Inputs, Label};
use crate::error::{Error, Message, Result};
use crate::fragment::{Origin, Table, Wrapper};
use crate::interrupt;
use crate::threads::thread_count;

/// A mapping's pages count as the process's memory until their table is dropped, so its windows are kept small.
const WINDOW_PER_THREAD: usize = 8 << 20;

/// A scan that goes step by step, and hands out a table after each.
pub(super) struct Scan {
    driver: Driver,
    label: Label,
    /// Made at the first table, since the label may change until then.
    origin: Option<Origin>,
    input: Input,
    is_finished: bool,
    state: State,
    /// The lines before the last table, or before the last error that was placed since.
    lines_before_table: LineCounter,
}

enum Input {
    Whole(Content),
    /// The bytes since the last table, and the lines before them.
    Fed(InputBuffer, LineCounter),
}

enum State {
    Scanning,
    Ended,
    Failed { error: Error, is_reported: bool },
}

impl Input {
    fn window(&self, released: u64) -> Window<'_> {
        match self {
            Self::Whole(content) => Window { bytes: content, base: 0 },
            Self::Fed(fed, _) => Window { bytes: fed.bytes(), base: released },
        }
    }

    /// What comes after the window.
    fn end(&self) -> Option<Result<(), &Error>> {
        match self {
            Self::Whole(_) => Some(Ok(())),
            Self::Fed(fed, _) => fed.end.as_ref().map(|end| end.as_ref().copied()),
        }
    }
}

impl Scan {
    pub(super) fn new(setup: Setup, label: Label) -> Self {
        let holding = if setup.common.restorable { Holding::AllGaps } else { Holding::NeededGaps };
        Self {
            input: Input::Fed(InputBuffer::new(setup.decoding, setup.common.max_decoded), LineCounter::default()),
            driver: Driver::new(setup, holding),
            label,
            origin: None,
            is_finished: false,
            state: State::Scanning,
            lines_before_table: LineCounter::default(),
        }
    }

    /// A scan that has been fed all of `content`, which needs no decoding, without a copy.
    pub(super) fn over(mut setup: Setup, content: Content) -> Self {
        // Counting the cores takes longer than a small input does.
        if content.len() > WINDOW_PER_THREAD {
            let most = WINDOW_PER_THREAD.saturating_mul(thread_count(setup.common.threads));
            setup.common.tuning.window = most.min(setup.common.tuning.window as usize) as u32;
        }
        let feeder = Self::new(setup, content.label.clone());
        Self { input: Input::Whole(content), is_finished: true, ..feeder }
    }

    pub(super) fn place(&mut self, table: &Table, error: Error) -> Error {
        let window = match &self.input {
            Input::Whole(content) => Window { bytes: content, base: 0 },
            Input::Fed(..) => Window { bytes: &table.bytes, base: table.base },
        };
        self.label.add_path(self.driver.place(error, window, &mut self.lines_before_table))
    }

    pub(super) fn set_wrapper(&mut self, wrapper: Option<Arc<Wrapper>>) {
        self.driver.set_wrapper(wrapper);
    }

    /// For the table that was given last.
    pub(super) fn locator(&self, table: &Table) -> Locator {
        let (bytes, base) = match &self.input {
            Input::Whole(content) => (content.bytes.clone(), 0),
            Input::Fed(..) => (table.bytes.clone(), table.base),
        };
        let isa = self.driver.setup.common.isa().ok().filter(|_| self.driver.setup.has_lines());
        Locator { label: self.label.clone(), bytes, base, lines: isa.map(|isa| (isa, self.lines_before_table)) }
    }

    pub(super) fn set_threads(&mut self, threads: usize) {
        self.driver.setup.common.threads = threads;
    }

    /// Where a stream puts its bytes, while more are wanted.
    pub(super) fn open_buffer(&mut self) -> Option<&mut InputBuffer> {
        match (&self.state, &mut self.input) {
            (State::Scanning, Input::Fed(fed, _)) if fed.end.is_none() => Some(fed),
            _ => None,
        }
    }

    fn fail(&mut self, error: Error) {
        self.state = State::Failed { error: self.label.add_path(error), is_reported: false };
    }

    /// The next stretch of the content. The tables tile it, so some hold only a gap, and the last has the count.
    pub(super) fn next_table(&mut self) -> Option<Result<Table>> {
        while let State::Scanning = self.state {
            if let Input::Fed(fed, _) = &mut self.input {
                let is_scanned =
                    |fed: &InputBuffer| self.driver.scanned == self.driver.released + fed.bytes().len() as u64;
                if is_scanned(fed) {
                    fed.refill(self.driver.setup.common.tuning.chunk as usize);
                }
                if is_scanned(fed) && fed.end.is_none() {
                    return None;
                }
                self.driver.set_encoding(fed.encoding);
            }
            let outcome = match &self.input {
                Input::Whole(content) => content.guarded(|| Ok(advance(&mut self.driver, &self.input))),
                Input::Fed(..) => Ok(advance(&mut self.driver, &self.input)),
            };
            match outcome {
                Ok(Ok(false)) => {}
                Ok(Ok(true)) => self.state = State::Ended,
                Ok(Err(error)) => self.fail(error),
                // What was found in a truncated file may be made of zeros.
                Err(truncated) => {
                    self.fail(truncated);
                    break;
                }
            }
            if let Some(table) = self.release() {
                return Some(Ok(table));
            }
        }
        // The caller has read the last fragments by now, so a stream that ends well gave true bytes throughout.
        if let (State::Ended, Input::Whole(content)) = (&self.state, &self.input)
            && let Err(truncated) = content.check()
        {
            self.fail(truncated);
        }
        let State::Failed { error, is_reported } = &mut self.state else { return None };
        (!std::mem::replace(is_reported, true)).then(|| Err(error.clone()))
    }

    fn release(&mut self) -> Option<Table> {
        let setup = &self.driver.setup;
        let counts_with = setup.common.isa().ok().filter(|_| setup.has_lines());
        let origin = self.origin.get_or_insert_with(|| Origin::new(&self.label, setup.format)).clone();
        self.driver.release(origin, matches!(self.state, State::Ended), |range| match &mut self.input {
            Input::Whole(_) if range.is_empty() => Bytes::new(),
            Input::Whole(content) => content.passing(range.start as usize..range.end as usize),
            Input::Fed(fed, lines) => {
                let bytes = fed.take((range.end - range.start) as usize);
                self.lines_before_table = *lines;
                if let Some(isa) = counts_with {
                    lines.advance(isa, Window { bytes: &bytes, base: range.start }, range.end);
                }
                bytes
            }
        })
    }
}

/// Scans one step. An input that failed gives its error only after all that it supplied has been scanned.
fn advance(driver: &mut Driver, input: &Input) -> Result<bool> {
    let window = input.window(driver.released);
    let outcome = match input.end() {
        Some(Err(error)) if driver.scanned == window.end() => Err(error.clone()),
        end => interrupt::check().and_then(|()| driver.advance(window, matches!(end, Some(Ok(()))))),
    };
    let mut lines = if let Input::Fed(_, lines) = input { *lines } else { LineCounter::default() };
    outcome.map_err(|error| driver.place(error, window, &mut lines))
}

impl Producer for Scan {
    fn next_stretch(&mut self) -> Option<Result<Stretch>> {
        self.next_table().map(|table| table.map(Stretch::Table))
    }

    fn position(&self) -> u64 {
        self.driver.scanned
    }

    fn notes(&self) -> Vec<Message> {
        self.driver.setup.scanner.notes()
    }

    fn inputs(&mut self) -> Inputs {
        self.label.provenance.into()
    }
}

impl FedProducer for Scan {
    fn feed(&mut self, bytes: &[u8]) {
        match (&mut self.state, &mut self.input) {
            (State::Failed { is_reported, .. }, _) => *is_reported = false,
            (_, Input::Fed(fed, _)) if !self.is_finished => fed.feed(bytes),
            _ => self.fail(fed_after_finish()),
        }
    }

    fn finish(&mut self) {
        self.is_finished = true;
        if let Input::Fed(fed, _) = &mut self.input {
            fed.finish();
        }
        if let State::Failed { is_reported, .. } = &mut self.state {
            *is_reported = false;
        }
    }

    fn label_mut(&mut self) -> &mut Label {
        &mut self.label
    }
}
