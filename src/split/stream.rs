//! [`Stream`]: the one type that supplies fragments as they come, whatever produces them.

use std::fmt;

use super::summary::{Progress, Summary, Tally};
use crate::content::Inputs;
use crate::error::{Error, Message, Result};
use crate::fragment::{Fragment, Fragments, FragmentsIter, Table};

/// What is behind a stream or a feeder: a scan, an archive's reader, or fragments that exist already.
pub(crate) trait Producer: Send {
    fn next_stretch(&mut self) -> Option<Result<Stretch>>;

    /// The number of bytes that have been scanned, after decoding.
    fn position(&self) -> u64;

    /// The number of bytes that have been taken from the source, before decoding.
    fn source_position(&self) -> u64 {
        self.position()
    }

    fn notes(&self) -> Vec<Message> {
        Vec::new()
    }

    /// The files that the fragments come from. To find out, a producer may have to fetch its first fragment.
    fn inputs(&mut self) -> Inputs;

    /// Whether the fragments are copies on the heap, and not slices of content that is at hand.
    fn copies(&self) -> bool {
        false
    }

    /// Whether the fragments are a caller's own, and not those of one split.
    fn is_loose(&self) -> bool {
        false
    }

    /// Adds the file, the line and the column to an error whose offset is in `table`, the last that was given.
    /// The offset must not be before one that was placed earlier.
    #[cfg_attr(not(feature = "record"), expect(dead_code))]
    fn place(&mut self, _table: &Table, error: Error) -> Error {
        error
    }

    /// What does the same for the last table that was given, at any later time.
    fn locator(&self, _table: &Table) -> super::Locator {
        super::Locator::default()
    }
}

/// The fragments that one step of a producer gives.
#[expect(clippy::large_enum_variant, reason = "a stretch is unpacked as soon as it is returned")]
pub(crate) enum Stretch {
    /// The tables of a scan tile its content, so some hold only a gap, and the last has the count.
    Table(Table),
    List(Fragments),
}

impl From<Stretch> for Fragments {
    fn from(stretch: Stretch) -> Self {
        match stretch {
            Stretch::Table(table) => table.into(),
            Stretch::List(fragments) => fragments,
        }
    }
}

/// The fragments of the last stretch that the caller has not taken yet.
#[derive(Default)]
pub(super) struct Pending {
    rest: Option<FragmentsIter>,
    /// All of a restorable source that had no items, which no fragment carries.
    pub without_items: Option<Fragments>,
}

impl Pending {
    fn take(&mut self) -> Option<Fragments> {
        self.rest.take().map(|pending| pending.rest()).filter(|rest| !rest.is_empty())
    }

    pub fn next_many(&mut self, producer: &mut dyn Producer) -> Option<Result<Fragments>> {
        if let Some(rest) = self.take() {
            return Some(Ok(rest));
        }
        loop {
            match producer.next_stretch()?.map(Fragments::from) {
                Ok(none) if none.is_empty() => {
                    let is_whole = none.table().is_some_and(|table| table.restorable && table.count == Some(0));
                    self.without_items = is_whole.then_some(none);
                }
                stretch => return Some(stretch),
            }
        }
    }

    #[inline]
    pub fn next(&mut self, producer: &mut dyn Producer) -> Option<Result<Fragment>> {
        loop {
            if let Some(fragment) = self.rest.as_mut().and_then(Iterator::next) {
                return Some(Ok(fragment));
            }
            match self.next_many(producer)? {
                Ok(fragments) => self.rest = Some(fragments.into_iter()),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

/// The fragments of a source, each as soon as it is complete. It needs memory for the largest fragment, whatever the
/// source's size. After an error it ends.
///
/// Iterate over it, [count](Self::dry_run) or [print](Self::print) it, or write it to a
/// [folder](crate::folder::Writer). [`Fragments`] convert into a stream too.
///
/// ```
/// let stream = fragmenta::Delimiter::new(",").stream(fragmenta::Content::from("a,b"))?;
/// let mut printed = Vec::new();
/// let summary = stream.print(&mut printed)?;
/// assert_eq!((printed.as_slice(), summary.fragments), (&b"a\nb\n"[..], 2));
/// # Ok::<(), fragmenta::Error>(())
/// ```
///
/// Unless `threads` is 1, a large reader or compressed source is read a few megabytes ahead on another thread.
/// Dropping the stream does not wait for that thread, which drops the reader once its current read returns.
pub struct Stream {
    pub(crate) producer: Box<dyn Producer>,
    pending: Pending,
    source_len: Option<u64>,
    /// The splitter's option, which printing obeys too.
    pub(crate) threads: usize,
    pub(super) progress: Option<Box<Progress>>,
}

impl Stream {
    pub(crate) fn new(producer: impl Producer + 'static, source_len: Option<u64>, threads: usize) -> Self {
        Self { producer: Box::new(producer), pending: Pending::default(), source_len, threads, progress: None }
    }

    /// Many fragments at once, which costs less than one at a time. Never empty.
    pub fn next_many(&mut self) -> Option<Result<Fragments>> {
        self.pending.next_many(&mut *self.producer)
    }

    /// What a person should be told about the content so far, such as a title above a CSV header.
    pub fn notes(&self) -> Vec<Message> {
        self.producer.notes()
    }

    /// Once it has ended: the whole content, if it was restorable and had no items.
    #[doc(hidden)]
    pub fn without_items(&self) -> Option<Fragments> {
        self.pending.without_items.clone()
    }

    /// The number of bytes that have been scanned, after decoding.
    pub fn position(&self) -> u64 {
        self.producer.position()
    }

    /// The number of bytes that have been taken from the source, before decoding. It suits a progress bar.
    pub fn source_position(&self) -> u64 {
        self.producer.source_position()
    }

    /// Where [`source_position`](Self::source_position) will end, unless the source is a reader.
    pub fn source_len(&self) -> Option<u64> {
        self.source_len
    }

    /// Calls `progress` now and then with the figures so far, while the stream is counted, printed or written.
    #[must_use]
    pub fn on_progress(mut self, progress: impl FnMut(&Summary) + Send + 'static) -> Self {
        self.progress = Some(Box::new(progress));
        self
    }

    /// Checks the content and counts the fragments, and writes nothing.
    ///
    /// # Errors
    /// If the content is broken, passes a limit or cannot be read.
    pub fn dry_run(self) -> Result<Summary> {
        let mut tally = Tally::new(self);
        while tally.next_stretch()?.is_some() {}
        Ok(tally.finish())
    }

    #[doc(hidden)]
    pub fn inputs(&mut self) -> Inputs {
        self.producer.inputs()
    }

    /// The next fragments. Unlike [`next_many`](Self::next_many), it also gives the tables that hold only a gap.
    pub(crate) fn next_stretch(&mut self) -> Option<Result<Fragments>> {
        self.pending.take().map(Ok).or_else(|| Some(self.producer.next_stretch()?.map(Fragments::from)))
    }

    /// The next table of a stream that a scanned format has made.
    pub(crate) fn next_table(&mut self) -> Option<Result<Table>> {
        Some(self.producer.next_stretch()?.map(|stretch| match stretch {
            Stretch::Table(table) => table,
            Stretch::List(_) => unreachable!("a scan gives only tables"),
        }))
    }

    /// Gives an error the place of a row of `table`, which is the last that [`next_table`](Self::next_table) gave.
    #[cfg(feature = "record")]
    pub(crate) fn place_at_row(&mut self, table: &Table, row: usize, error: Error) -> Error {
        self.producer.place(table, error.at(table.rows.bodies.start(row)))
    }
}

impl Iterator for Stream {
    type Item = Result<Fragment>;

    #[inline]
    fn next(&mut self) -> Option<Result<Fragment>> {
        self.pending.next(&mut *self.producer)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("position", &self.position()).finish_non_exhaustive()
    }
}
