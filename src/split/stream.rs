//! A feeder that reads its own input.

use std::fmt;

use super::driver::Setup;
use super::feeder::Feeder;
use super::inflow::Inflow;
use crate::content::decode::Decoding;
use crate::content::{Content, Source, SourceKind};
use crate::error::{Message, Result};
use crate::fragment::{Fragment, Fragments, Table};

/// The fragments of a source, each as soon as it is complete. It needs memory for the largest fragment, whatever the
/// source's size. After an error it ends.
///
/// Unless `threads` is 1, a large reader or compressed source is read a few megabytes ahead on another thread.
/// Dropping the stream does not wait for that thread, which drops the reader once its current read returns.
pub struct Stream {
    feeder: Feeder,
    /// `None` for content that is scanned where it lies.
    inflow: Option<Inflow>,
    source_len: Option<u64>,
}

impl Stream {
    pub(crate) fn new(setup: Setup, source: Source) -> Self {
        let source_len = source.content().map(|content| content.len() as u64);
        // A file that fails its check is not read, and fails again at the first step.
        let is_coded =
            |content: &Content| content.check().is_ok() && setup.decoding.applies_to(content, true) == Some(true);
        let (reader, label) = match source.0 {
            SourceKind::Content(content) if !is_coded(&content) => {
                return Self { feeder: Feeder::over(setup, content), inflow: None, source_len };
            }
            supply => Source(supply).into_reader(),
        };
        let inflow = Some(Inflow::new(reader, setup.decoding, &setup.common));
        Self { feeder: Feeder::new(Setup { decoding: Decoding::Nothing, ..setup }, label), inflow, source_len }
    }

    /// Many fragments at once, which costs less than one at a time. Never empty.
    pub fn next_many(&mut self) -> Option<Result<Fragments>> {
        self.pull(Feeder::next_many)
    }

    /// What a person should be told about the content so far, such as a title above a CSV header.
    pub fn notes(&self) -> Vec<Message> {
        self.feeder.notes()
    }

    /// The number of bytes that have been scanned, after decoding.
    pub fn position(&self) -> u64 {
        self.feeder.position()
    }

    /// The number of bytes that have been taken from the source, before decoding. It suits a progress bar.
    pub fn source_position(&self) -> u64 {
        self.inflow.as_ref().map_or_else(|| self.position(), Inflow::source_position)
    }

    /// Where [`source_position`](Self::source_position) will end, unless the source is a reader.
    pub fn source_len(&self) -> Option<u64> {
        self.source_len
    }

    /// The next stretch of the content. The tables tile it, so some hold only a gap, and the last has the count.
    pub(crate) fn next_table(&mut self) -> Option<Result<Table>> {
        self.pull(Feeder::next_table)
    }

    /// Adds the file, the line and the column to an error whose offset is in `table`, the last that was given.
    /// It must not be before one that was placed earlier.
    #[cold]
    #[cfg(feature = "record")]
    pub(crate) fn place(&mut self, table: &Table, error: crate::Error) -> crate::Error {
        self.feeder.place(table, error)
    }

    /// Whether the tables are copies on the heap, and not slices of content that is at hand.
    pub(crate) fn copies(&self) -> bool {
        self.inflow.is_some()
    }

    pub(crate) fn provenance(&self) -> crate::Provenance {
        self.feeder.label().provenance
    }

    #[inline]
    fn pull<T>(&mut self, next: impl Fn(&mut Feeder) -> Option<T>) -> Option<T> {
        loop {
            if let Some(found) = next(&mut self.feeder) {
                return Some(found);
            }
            let (inflow, intake) = self.inflow.as_mut().zip(self.feeder.open_intake())?;
            let end = inflow.pour(|bytes, to_come| intake.append(bytes, to_come));
            intake.end = intake.end.take().or(end);
            intake.encoding = inflow.encoding();
            self.feeder.set_threads(inflow.scan_threads());
        }
    }
}

impl Iterator for Stream {
    type Item = Result<Fragment>;

    #[inline]
    fn next(&mut self) -> Option<Result<Fragment>> {
        self.pull(Feeder::next)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("position", &self.position()).finish_non_exhaustive()
    }
}
