//! Asks a user's format for one item after another.

use std::ops::Range;
use std::sync::Arc;

use super::{ItemFormat, Next};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Wrapper;
use crate::split::scanner::{Items, Scanner, Window};

/// A format reads an unfinished item from its start each time that it is asked. Once the item is longer than this, the
/// format is asked again only when the item has grown by a quarter, which keeps the time linear.
const LONG_ITEM: u64 = 64 << 10;

pub(super) struct CustomScanner {
    format: &'static dyn ItemFormat,
    /// Where the last item or gap ended.
    start: u64,
    /// An item whose place is known, and whose bytes have not all come.
    open: Option<Range<u64>>,
    /// The format is not asked again before the window reaches this offset.
    ask_at: u64,
    /// The bytes before this offset were not enough for an answer.
    asked_until: u64,
    has_begun: bool,
}

impl CustomScanner {
    pub fn new(format: &'static dyn ItemFormat) -> Self {
        Self { format, start: 0, open: None, ask_at: 0, asked_until: 0, has_begun: false }
    }

    fn advance(&mut self, window: Window, until: u64, is_end: bool, items: &mut Items) -> Result<()> {
        if items.batching && !std::mem::replace(&mut self.has_begun, true) {
            items.begin_run(&Arc::new(Wrapper { batched: true, ..Wrapper::NONE }), 0)?;
        }
        while self.start < until {
            if let Some(item) = self.open.take_if(|item| item.end <= window.end()) {
                self.start = item.end;
                items.push(item);
                continue;
            }
            if self.open.is_some() || (window.end() < self.ask_at && !is_end) {
                break;
            }
            let (start, bytes) = (self.start, window.from(self.start));
            match ask(self.format, bytes, is_end).map_err(|error| error.shifted(start))? {
                Next::Item(item) => {
                    let prefix = if items.batching { 0 } else { item.start };
                    let item = start + prefix..start.saturating_add(item.end);
                    items.check_size("item", item.clone())?;
                    self.open = Some(item);
                }
                Next::Gap(len) => self.start += len as u64,
                Next::More => {
                    let len = bytes.len() as u64;
                    self.asked_until = window.end();
                    self.ask_at = window.end() + if len > LONG_ITEM { len / 4 } else { 1 };
                    break;
                }
            }
        }
        Ok(())
    }
}

/// The format's answer, once it is known to move the scan on.
pub(super) fn ask(format: &dyn ItemFormat, bytes: &[u8], is_end: bool) -> Result<Next> {
    let next = format.next_item(bytes, is_end).map_err(|error| match error.offset() {
        Some(_) => error,
        None => error.at(0),
    })?;
    let is_possible = match &next {
        Next::Item(item) => item.end > 0 && item.start <= item.end && item.start <= bytes.len() as u64,
        Next::Gap(len) => (1..=bytes.len()).contains(len),
        Next::More => true,
    };
    if !is_possible {
        let problem =
            format!("the format {} answers {next:?} for {} bytes, which cannot be", format.name(), bytes.len());
        return Err(Error::new(ErrorKind::Unsupported, problem).at(0));
    }
    Ok(next)
}

impl Scanner for CustomScanner {
    type Scout = ();

    fn scan(&mut self, window: Window, until: u64, _: Option<&mut ()>, items: &mut Items) -> Result<()> {
        self.advance(window, until, false, items)
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        self.advance(window, window.end(), true, items)?;
        if self.start < window.end() {
            let problem = format!("the input ends inside the item that starts at byte {}", self.start);
            return Err(Error::format(window.end(), problem).with_hint("the input may be cut off"));
        }
        Ok(())
    }

    fn scout(&self) -> Option<()> {
        None
    }

    fn hold(&self) -> u64 {
        self.start
    }

    fn open_item(&self) -> Option<Range<u64>> {
        // A short stretch without an answer may still turn out to be a prefix or a gap.
        self.open.clone().or(Some(self.start..self.asked_until.saturating_sub(LONG_ITEM)))
    }

    fn has_gaps(&self) -> bool {
        true
    }
}
