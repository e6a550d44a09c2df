//! A quick loop over top-level strings, numbers and literals. The bit-plane scanner takes only arrays and objects there.

use std::ops::Range;

use crate::format::json::exact::tokens::{StringRead, is_whitespace, read_string, scalar_end, skip_whitespace};
use crate::format::json::scanner::Rules;
use crate::split::scanner::Window;

/// Calls `take` with each such value in `range`, until anything else comes. Returns where the last one ends.
#[inline]
pub(crate) fn take_each(window: Window, range: Range<u64>, rules: Rules, mut take: impl FnMut(Range<u64>)) -> u64 {
    let (bytes, mut at) = (window.get(range.clone()), 0);
    loop {
        let start = skip_whitespace(bytes, at);
        let end = match bytes.get(start) {
            Some(b'"') => match read_string(bytes, start + 1, bytes.len(), rules.validate) {
                StringRead::Closed(end) => Some(end),
                _ => None,
            },
            _ => scalar_end(bytes, start, rules.allow_nan)
                .filter(|&end| bytes.get(end).is_some_and(|&next| is_whitespace(next))),
        };
        let Some(end) = end else { return range.start + at as u64 };
        take(range.start + start as u64..range.start + end as u64);
        at = end;
    }
}

/// What a scout finds on the guess that the first whole line of its chunk starts at the top level.
#[derive(Default)]
pub(crate) struct Lines(pub Vec<Range<u64>>);

impl Lines {
    /// Returns the range that the values fill, if that is more than half of the chunk.
    pub fn find(&mut self, window: Window, chunk: Range<u64>, rules: Rules) -> Option<Range<u64>> {
        self.0.clear();
        let start = chunk.start + memchr::memchr(b'\n', window.get(chunk.clone()))? as u64 + 1;
        let end = take_each(window, start..chunk.end, rules, |value| self.0.push(value));
        if end - start <= chunk.end - end {
            self.0.clear();
        }
        (!self.0.is_empty()).then_some(start..end)
    }
}
