//! Gives the driver its windows, from content at hand or from bytes that are fed, and places its errors.

use std::fmt;

use bytes::{Bytes, BytesMut};

use super::collect::Holding;
use super::driver::{Driver, Plan};
use crate::content::{Content, Label, label_setters};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Format, Fragment, Fragments, FragmentsIter, Origin, Table};
use crate::interrupt;
use crate::scan::{LineCounter, Window};

/// Splits all of `content` into one table.
pub(super) fn split(plan: Plan, content: &Content) -> Result<Fragments> {
    let mut driver = Driver::new(plan, Holding::Nothing);
    let window = Window { bytes: content, base: 0 };
    // A short first step shows how many rows to expect, before growing the columns becomes costly.
    let sample = Window { bytes: &content[..content.len().min(driver.plan.common.tuning.chunk as usize)], base: 0 };
    let mut outcome = driver.advance(sample, sample.end() == window.end());
    if let Ok(false) = outcome {
        driver.forecast(window.end());
    }
    while let Ok(false) = outcome {
        outcome = interrupt::check().and_then(|()| driver.advance(window, true));
    }
    outcome.map_err(|error| content.label.blame(place(error, &driver.plan, window, LineCounter::default())))?;
    let origin = Origin::new(&content.label, driver.plan.format);
    Ok(driver.release(origin, true, |_| content.bytes.clone()).expect("the end always gives a table").into())
}

/// Adds the line and the column, for formats that have lines. `lines` has counted up to the window.
#[cold]
fn place(error: Error, plan: &Plan, window: Window, mut lines: LineCounter) -> Error {
    match (error.offset(), plan.common.isa()) {
        (Some(offset), Ok(isa)) if has_lines(plan.format) && (window.base..=window.end()).contains(&offset) => {
            lines.advance(isa, window, offset);
            let (line, column) = lines.line_and_column();
            error.on_line(line, column)
        }
        _ => error,
    }
}

fn has_lines(format: Format) -> bool {
    !matches!(format, Format::Segments | Format::Delimiter)
}

/// Splits bytes that arrive in pieces. It does no I/O, so it suits sockets and async code.
///
/// It is an iterator over the fragments that are complete, and gives `None` when it needs more bytes. Bad input gives
/// the fragments before it, and then its error at each `feed` and `finish`.
///
/// ```
/// let mut feeder = fragmenta::Lines::new().feeder()?;
/// assert_eq!(feeder.feed(b"one\ntw").count(), 1);
/// assert_eq!(feeder.feed(b"o").count(), 0);
/// assert_eq!(feeder.finish().next().unwrap()?.body(), b"two");
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub struct Feeder {
    driver: Driver,
    label: Label,
    /// Made at the first table, since the label may change until then.
    origin: Option<Origin>,
    input: Input,
    has_all_input: bool,
    state: State,
    ready: Option<FragmentsIter>,
}

enum Input {
    Whole(Content),
    /// The bytes since the last table, and the lines before them.
    Fed(BytesMut, LineCounter),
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
            Self::Fed(buffer, _) => Window { bytes: buffer, base: released },
        }
    }
}

impl Feeder {
    pub(super) fn new(plan: Plan, label: Label) -> Self {
        let holding = if plan.common.restorable { Holding::AllGaps } else { Holding::NeededGaps };
        Self {
            driver: Driver::new(plan, holding),
            label,
            origin: None,
            input: Input::Fed(BytesMut::new(), LineCounter::default()),
            has_all_input: false,
            state: State::Scanning,
            ready: None,
        }
    }

    /// A feeder that has been fed all of `content`, without a copy.
    pub(super) fn over(plan: Plan, content: Content) -> Self {
        let feeder = Self::new(plan, content.label.clone());
        Self { input: Input::Whole(content), has_all_input: true, ..feeder }
    }

    label_setters!();

    fn label_mut(&mut self) -> &mut Label {
        &mut self.label
    }

    /// Copies the next bytes in. Iterate over the result for the fragments that they complete.
    pub fn feed(&mut self, bytes: &[u8]) -> &mut Self {
        match (&mut self.state, &mut self.input) {
            (State::Failed { is_reported, .. }, _) => *is_reported = false,
            (_, Input::Fed(buffer, _)) if !self.has_all_input => buffer.extend_from_slice(bytes),
            _ => self.fail(Error::new(ErrorKind::InvalidOption, "this feeder is finished, and takes no more bytes")),
        }
        self
    }

    /// Says that there are no more bytes. Iterate over the result for the last fragments, or the error of input that
    /// is cut off.
    pub fn finish(&mut self) -> &mut Self {
        self.has_all_input = true;
        if let State::Failed { is_reported, .. } = &mut self.state {
            *is_reported = false;
        }
        self
    }

    /// Many fragments at once, which costs less than one at a time. Never empty.
    pub fn next_many(&mut self) -> Option<Result<Fragments>> {
        loop {
            if let Some(rest) = self.ready.take().map(|ready| ready.rest()).filter(|rest| !rest.is_empty()) {
                return Some(Ok(rest));
            }
            match self.next_table()? {
                Ok(table) => self.ready = Some(Fragments::from(table).into_iter()),
                Err(error) => return Some(Err(error)),
            }
        }
    }

    /// What a person should be told about the content so far, such as a title above a CSV header.
    pub fn notes(&self) -> Vec<String> {
        self.driver.plan.scanner.notes()
    }

    /// The number of bytes that have been scanned.
    pub fn position(&self) -> u64 {
        self.driver.scanned
    }

    pub(super) fn wants_input(&self) -> bool {
        !self.has_all_input && matches!(self.state, State::Scanning)
    }

    pub(super) fn fail(&mut self, error: Error) {
        self.state = State::Failed { error: self.label.blame(error), is_reported: false };
    }

    /// The next stretch of the content. The tables tile it, so some hold only a gap, and the last has the count.
    pub(super) fn next_table(&mut self) -> Option<Result<Table>> {
        while let State::Scanning = self.state {
            let window = self.input.window(self.driver.released);
            if self.driver.scanned == window.end() && !self.has_all_input {
                return None;
            }
            match interrupt::check().and_then(|()| self.driver.advance(window, self.has_all_input)) {
                Ok(false) => {}
                Ok(true) => self.state = State::Ended,
                Err(error) => {
                    let lines = if let Input::Fed(_, lines) = self.input { lines } else { LineCounter::default() };
                    self.fail(place(error, &self.driver.plan, window, lines));
                }
            }
            if let Some(table) = self.release() {
                return Some(Ok(table));
            }
        }
        let State::Failed { error, is_reported } = &mut self.state else { return None };
        (!std::mem::replace(is_reported, true)).then(|| Err(error.clone()))
    }

    fn release(&mut self) -> Option<Table> {
        let Plan { format, common, .. } = &self.driver.plan;
        let counts_with = common.isa().ok().filter(|_| has_lines(*format));
        let origin = self.origin.get_or_insert_with(|| Origin::new(&self.label, *format)).clone();
        self.driver.release(origin, matches!(self.state, State::Ended), |range| match &mut self.input {
            Input::Whole(_) if range.is_empty() => Bytes::new(),
            Input::Whole(content) => content.passing(range.start as usize..range.end as usize),
            Input::Fed(buffer, lines) => {
                let bytes = buffer.split_to((range.end - range.start) as usize).freeze();
                if let Some(isa) = counts_with {
                    lines.advance(isa, Window { bytes: &bytes, base: range.start }, range.end);
                }
                bytes
            }
        })
    }
}

impl Iterator for Feeder {
    type Item = Result<Fragment>;

    #[inline]
    fn next(&mut self) -> Option<Result<Fragment>> {
        loop {
            if let Some(fragment) = self.ready.as_mut().and_then(Iterator::next) {
                return Some(Ok(fragment));
            }
            match self.next_many()? {
                Ok(fragments) => self.ready = Some(fragments.into_iter()),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

impl fmt::Debug for Feeder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feeder").field("position", &self.position()).finish_non_exhaustive()
    }
}
