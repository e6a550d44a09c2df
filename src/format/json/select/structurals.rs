//! Drives the selector from the structurals of a span, with the same events as the exact scanner would give.

use super::Selector;
use super::key_prefix::KeyPrefix;
use crate::error::Result;
use crate::format::json::exact::Listener;
use crate::format::json::exact::tokens::{skip_whitespace, trim_whitespace};
use crate::fragment::Parent;
use crate::split::scanner::{Items, Window};

impl Selector {
    /// Selects the items of the span that starts at the offset `start`, inside `depth` containers.
    pub fn follow(
        &mut self,
        window: Window,
        start: u64,
        mut structurals: &[u32],
        depth: usize,
        items: &mut Items,
    ) -> Result<()> {
        if self.deepest_level == 0 {
            return self.follow_top_level(window, start, structurals, depth, items);
        }
        let bytes = window.from(start);
        let mut depth = depth.min(self.deepest_level);
        while let Some(&at) = structurals.split_off_first() {
            let offset = start + u64::from(at);
            match bytes[at as usize] {
                b',' if self.ignored > 0 => {}
                b',' => {
                    self.end(window, offset, items)?;
                    let elements = match self.frame.key_prefix {
                        Some(key_prefix) => self.count_others(key_prefix, bytes, at, structurals),
                        None => self.take_elements(bytes, start, at, structurals, items),
                    };
                    if elements > 0 && self.frame.key_prefix.is_some() {
                        self.end_run(items);
                    }
                    let last_comma = structurals.split_off(..elements).and_then(<[u32]>::last).unwrap_or(&at);
                    self.begin(window, start + u64::from(*last_comma) + 1, items)?;
                }
                bracket @ (b'[' | b'{') => {
                    if depth == 0 {
                        self.begin(window, offset, items)?;
                    }
                    self.open(bracket == b'{');
                    depth += 1;
                    if !matches!(bytes.get(skip_whitespace(bytes, at as usize + 1)), Some(b']' | b'}')) {
                        self.begin(window, offset + 1, items)?;
                    }
                }
                _ => {
                    self.end(window, offset, items)?;
                    self.close(items);
                    depth = depth.saturating_sub(1);
                    if depth == 0 {
                        self.end(window, offset + 1, items)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// In an array of items, pushes the elements between `comma` and the next commas without any events.
    /// Returns how many structurals that used.
    #[inline]
    fn take_elements(&self, bytes: &[u8], start: u64, mut comma: u32, structurals: &[u32], items: &mut Items) -> usize {
        if !(self.frame.takes_all && self.frame.kind == Parent::Array && self.in_run) {
            return 0;
        }
        let mut taken = 0;
        while let Some(&next) = structurals.get(taken) {
            let (first, end) = (skip_whitespace(bytes, comma as usize + 1), trim_whitespace(bytes, next as usize));
            if bytes.get(next as usize) != Some(&b',') || first >= end {
                break;
            }
            items.push(start + first as u64..start + end as u64);
            taken += 1;
            // After four elements, the array is likely to be long enough for the quicker loop to pay.
            if taken == 4 {
                taken += take_evenly_spaced(bytes, start, next, &structurals[taken..], items);
            }
            comma = structurals[taken - 1];
        }
        taken
    }

    /// Counts the members after `comma` that have another key than the wanted one, and end at the next comma.
    #[inline]
    fn count_others(&self, key_prefix: KeyPrefix, bytes: &[u8], mut comma: u32, structurals: &[u32]) -> usize {
        let is_other = |&&next: &&u32| {
            let head = skip_whitespace(bytes, std::mem::replace(&mut comma, next) as usize + 1);
            bytes.get(next as usize) == Some(&b',') && self.is_other(key_prefix, &bytes[head..])
        };
        structurals.iter().take_while(is_other).count()
    }

    fn follow_top_level(
        &mut self,
        window: Window,
        start: u64,
        mut edges: &[u32],
        depth: usize,
        items: &mut Items,
    ) -> Result<()> {
        if depth > 0
            && let Some(&close) = edges.split_off_first()
        {
            self.end(window, start + u64::from(close) + 1, items)?;
        }
        for pair in edges.chunks(2) {
            let open = start + u64::from(pair[0]);
            match pair.get(1).map(|&close| start + u64::from(close) + 1) {
                Some(end) if self.in_run => items.push(open..end),
                end => {
                    self.begin(window, open, items)?;
                    end.map_or(Ok(()), |end| self.end(window, end, items))?;
                }
            }
        }
        Ok(())
    }
}

/// Takes elements for as long as the commas have no whitespace before them, and the same few bytes of it after them.
#[inline]
fn take_evenly_spaced(bytes: &[u8], start: u64, comma: u32, structurals: &[u32], items: &mut Items) -> usize {
    let around = |at: u32| bytes.get((at as usize).wrapping_sub(1)..)?.first_chunk().copied().map(u64::from_le_bytes);
    let spacing = skip_whitespace(bytes, comma as usize + 1) - comma as usize;
    let Some(first) = around(comma).filter(|_| spacing <= 6) else { return 0 };
    let (separator, next_value) = (((1 << (8 * spacing)) - 1) << 8, 8 * (spacing + 1));
    // One comparison checks the byte before a comma, the spacing and the byte after it. Without validation, a second comma may follow.
    let is_even = |word: u64| {
        let (before, after) = (word as u8, (word >> next_value) as u8);
        ((word ^ first) & separator == 0) & (before > b' ') & (after > b' ') & (after != b',')
    };
    let count = structurals.iter().take_while(|&&at| is_even(first) && around(at).is_some_and(is_even)).count();
    items.ranges().extend_spaced(
        start + u64::from(comma) + spacing as u64,
        spacing as u64,
        start,
        &structurals[..count],
    );
    count
}
