//! Lets a scout judge values ahead. A verdict depends on a value's bytes alone, so a wrong guess only wastes time.

use std::collections::VecDeque;
use std::ops::Range;

use crate::format::json::exact::tokens::{skip_whitespace, trim_whitespace};
use crate::format::json::path::filter::Filter;
use crate::split::scanner::Window;

/// Of one filter, in the order of the values.
#[derive(Default)]
pub(crate) struct Verdicts(VecDeque<(Range<u64>, bool)>);

impl Verdicts {
    /// Judges what lies between each two commas among the structurals of the span at `start`.
    pub fn judge(&mut self, filter: &Filter, window: Window, start: u64, structurals: &[u32]) {
        let bytes = window.from(start);
        self.0.clear();
        for pair in structurals.windows(2) {
            let (before, after) = (pair[0] as usize, pair[1] as usize);
            let value = skip_whitespace(bytes, before + 1)..trim_whitespace(bytes, after);
            if (bytes[before], bytes[after]) == (b',', b',')
                && let Some(Ok(accepts)) = bytes.get(value.clone()).map(|value| filter.accepts(value))
            {
                self.0.push_back((start + value.start as u64..start + value.end as u64, accepts));
            }
        }
    }

    pub(super) fn take(&mut self, value: Range<u64>) -> Option<bool> {
        while self.0.front()?.0.start < value.start {
            self.0.pop_front();
        }
        self.0.front().filter(|(judged, _)| *judged == value).map(|&(_, accepts)| accepts)
    }
}
