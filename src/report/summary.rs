//! The figures of a split.

use std::fmt;
use std::time::Duration;

use crate::error::Message;

/// What a split has found. It prints as `3 fragments`, and then sizes, speed and notes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The number of fragments.
    pub fragments: u64,
    /// The size of all fragments, wrappers included.
    pub bytes: u64,
    /// The size of the smallest fragment.
    pub smallest: u64,
    /// The size of the largest fragment.
    pub largest: u64,
    /// The bytes of content that were scanned, after decoding.
    pub scanned: u64,
    /// The bytes that were taken from the source, before decoding.
    pub read: u64,
    /// The time since the start.
    pub elapsed: Duration,
    /// What a person should be told about the content, such as a title above a CSV header.
    pub notes: Vec<Message>,
}

impl Summary {
    pub(super) fn add(&mut self, sizes: impl ExactSizeIterator<Item = u64>) {
        let mut smallest = if self.fragments == 0 && sizes.len() > 0 { u64::MAX } else { self.smallest };
        let (mut largest, mut bytes) = (self.largest, self.bytes);
        self.fragments += sizes.len() as u64;
        for size in sizes {
            (smallest, largest, bytes) = (smallest.min(size), largest.max(size), bytes + size);
        }
        (self.smallest, self.largest, self.bytes) = (smallest, largest, bytes);
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} fragment{}", self.fragments, if self.fragments == 1 { "" } else { "s" })?;
        if let Some(mean) = self.bytes.checked_div(self.fragments) {
            let [smallest, mean, largest, total] = [self.smallest, mean, self.largest, self.bytes].map(Size);
            writeln!(f, "sizes: {smallest} to {largest}, {mean} on average, {total} in all")?;
        }
        let seconds = self.elapsed.as_secs_f64().max(1e-6);
        let speed = Size((self.scanned as f64 / seconds) as u64);
        write!(f, "speed: {} in {seconds:.3} s, {speed}/s", Size(self.scanned))?;
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}

/// Bytes in decimal units.
struct Size(u64);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.max(1).ilog10() / 3 {
            0 => write!(f, "{} B", self.0),
            power => {
                let unit = ["kB", "MB", "GB", "TB", "PB", "EB"][power as usize - 1];
                write!(f, "{:.1} {unit}", self.0 as f64 / 1000_f64.powi(power as i32))
            }
        }
    }
}
