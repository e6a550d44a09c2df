//! Tells the selector of a stretch through the landmarks of its outline, as the plain reader would token by token.

use super::Selector;
use super::sought::Sought;
use crate::error::Result;
use crate::format::json::exact::Listener;
use crate::format::json::exact::tokens::{skip_whitespace, trim_whitespace};
use crate::fragment::Parent;
use crate::split::scanner::{Items, Window};

impl Selector {
    /// The stretch starts at `start` and `depth`.
    pub fn follow(
        &mut self,
        window: Window,
        start: u64,
        mut landmarks: &[u32],
        depth: usize,
        items: &mut Items,
    ) -> Result<()> {
        if self.deepest_level == 0 {
            return self.follow_top_level(window, start, landmarks, depth, items);
        }
        let bytes = window.from(start);
        let mut depth = depth.min(self.deepest_level);
        while let Some(&at) = landmarks.split_off_first() {
            let offset = start + u64::from(at);
            match bytes[at as usize] {
                b',' if self.ignored > 0 => {}
                b',' => {
                    self.end(window, offset, items)?;
                    let elements = match self.frame.sought {
                        Some(sought) => self.pass_over(sought, bytes, at, landmarks),
                        None => self.take_elements(bytes, start, at, landmarks, items),
                    };
                    if elements > 0 && self.frame.sought.is_some() {
                        self.end_run(items);
                    }
                    let last_comma = landmarks.split_off(..elements).and_then(<[u32]>::last).unwrap_or(&at);
                    self.begin(window, start + u64::from(*last_comma) + 1, items)?;
                }
                bracket @ (b'[' | b'{') => {
                    if depth == 0 {
                        self.end(window, offset, items)?;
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
                }
            }
        }
        Ok(())
    }

    /// The short way through an array of items: takes those between `comma` and the commas that `landmarks` starts with.
    #[inline]
    fn take_elements(&self, bytes: &[u8], start: u64, mut comma: u32, landmarks: &[u32], items: &mut Items) -> usize {
        if !(self.frame.takes_all && self.frame.kind == Parent::Array && self.in_run) {
            return 0;
        }
        let mut taken = 0;
        while let Some(&next) = landmarks.get(taken) {
            let (first, end) = (skip_whitespace(bytes, comma as usize + 1), trim_whitespace(bytes, next as usize));
            if bytes.get(next as usize) != Some(&b',') || first >= end {
                break;
            }
            items.push(start + first as u64..start + end as u64);
            taken += 1;
            // The array is long enough to be worth it.
            if taken == 4 {
                taken += take_evenly_spaced(bytes, start, next, &landmarks[taken..], items);
            }
            comma = landmarks[taken - 1];
        }
        taken
    }

    /// The short way past other keys: counts the values between `comma` and the commas that `landmarks` starts with.
    #[inline]
    fn pass_over(&self, sought: Sought, bytes: &[u8], mut comma: u32, landmarks: &[u32]) -> usize {
        let is_other = |&&next: &&u32| {
            let head = skip_whitespace(bytes, std::mem::replace(&mut comma, next) as usize + 1);
            bytes.get(next as usize) == Some(&b',') && self.is_other(sought, &bytes[head..])
        };
        landmarks.iter().take_while(is_other).count()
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
fn take_evenly_spaced(bytes: &[u8], start: u64, comma: u32, landmarks: &[u32], items: &mut Items) -> usize {
    let around = |at: u32| bytes.get((at as usize).wrapping_sub(1)..)?.first_chunk().copied().map(u64::from_le_bytes);
    let spacing = skip_whitespace(bytes, comma as usize + 1) - comma as usize;
    let Some(first) = around(comma).filter(|_| spacing <= 6) else { return 0 };
    let (separator, next_value) = (((1 << (8 * spacing)) - 1) << 8, 8 * (spacing + 1));
    // Unvalidated, a second comma may follow.
    let is_even = |word: u64| {
        let (before, after) = (word as u8, (word >> next_value) as u8);
        ((word ^ first) & separator == 0) & (before > b' ') & (after > b' ') & (after != b',')
    };
    let count = landmarks.iter().take_while(|&&at| is_even(first) && around(at).is_some_and(is_even)).count();
    items.ranges().extend_spaced(start + u64::from(comma) + spacing as u64, spacing as u64, start, &landmarks[..count]);
    count
}
