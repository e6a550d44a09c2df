//! The figures of a split, and their counting.

use std::fmt;
use std::time::{Duration, Instant};

use super::Stream;
use crate::attributes::Attributes;
use crate::error::{Message, Result};
use crate::fragment::{Fragment, Fragments};
use crate::interrupt;

/// What a split has found. It prints as `3 fragments, 250 records`, and then sizes, speed and notes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The number of fragments.
    pub fragments: u64,
    /// The number of items in them, such as rows or JSON values. It is more than `fragments` where they are batches.
    pub records: u64,
    /// The size of all fragments, wrappers included.
    pub bytes: u64,
    /// The size of the smallest fragment.
    pub smallest: u64,
    /// The size of the largest fragment.
    pub largest: u64,
    /// The bytes between the fragments that a folder keeps beside its parts, in order to restore the source.
    pub gaps: u64,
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
    fn add(&mut self, count: usize, sizes: impl Iterator<Item = u64>) {
        let smallest = if self.fragments == 0 && count > 0 { u64::MAX } else { self.smallest };
        let take =
            |(smallest, largest, bytes): (u64, u64, u64), size| (smallest.min(size), largest.max(size), bytes + size);
        (self.smallest, self.largest, self.bytes) = sizes.fold((smallest, self.largest, self.bytes), take);
        self.fragments += count as u64;
    }
}

pub(super) type Progress = dyn FnMut(&Summary) + Send;

/// Takes a stream to its end, and counts what passes.
pub(crate) struct Tally {
    pub stream: Stream,
    pub summary: Summary,
    started: Instant,
}

impl Tally {
    pub fn new(stream: Stream) -> Self {
        Self { stream, summary: Summary::default(), started: Instant::now() }
    }

    /// The next fragments. There may be none, where a table holds only a gap.
    pub fn next_stretch(&mut self) -> Result<Option<Fragments>> {
        interrupt::check()?;
        let Some(stretch) = self.stream.next_stretch().transpose()? else { return Ok(None) };
        match stretch.table() {
            Some(table) if table.rows.runs.iter().all(|run| run.first == 0) => {
                let wrapper = table.wrapper(0).len() as u64;
                self.summary.add(table.len(), table.rows.bodies.lens().map(|len| len + wrapper));
            }
            _ => self.summary.add(stretch.len(), stretch.sizes()),
        }
        self.summary.records = self.summary.records.saturating_add(count_records(&stretch));
        (self.summary.scanned, self.summary.read) = (Stream::position(&self.stream), self.stream.source_position());
        if let Some(progress) = &mut self.stream.progress {
            self.summary.elapsed = self.started.elapsed();
            progress(&self.summary);
        }
        Ok(Some(stretch))
    }

    pub fn finish(self) -> Summary {
        let notes = [self.stream.notes(), self.summary.notes].concat();
        Summary { elapsed: self.started.elapsed(), notes, ..self.summary }
    }
}

fn count_records(fragments: &Fragments) -> u64 {
    let stated = |fragment: Fragment| fragment.parts().attributes.get(Attributes::RECORD_COUNT)?.parse::<u64>().ok();
    match fragments.table() {
        Some(table) if table.rows.item_counts.is_empty() => table.len() as u64,
        Some(table) => table.rows.item_counts.iter().sum(),
        None => fragments.iter().map(|fragment| stated(fragment).unwrap_or(1)).fold(0, u64::saturating_add),
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} fragment{}", self.fragments, if self.fragments == 1 { "" } else { "s" })?;
        if self.records > self.fragments {
            write!(f, ", {} records", self.records)?;
        }
        writeln!(f)?;
        if let Some(mean) = self.bytes.checked_div(self.fragments) {
            let [smallest, mean, largest, total] = [self.smallest, mean, self.largest, self.bytes].map(Size);
            writeln!(f, "sizes: {smallest} to {largest}, {mean} on average, {total} in all")?;
        }
        if self.gaps > 0 {
            writeln!(f, "gaps: {} of the source, outside the fragments, are kept in the manifest", Size(self.gaps))?;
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
