//! Fragments on their way out, from any splitter, counted as they pass.

use std::iter::Peekable;
use std::panic::resume_unwind;
use std::sync::mpsc;
use std::time::Instant;
use std::{fmt, thread};

use super::summary::Summary;
use crate::content::Provenance;
use crate::error::{Error, Result};
#[cfg(feature = "archive")]
use crate::format::archive::ArchiveStream;
use crate::fragment::{Fragment, Fragments, Table};
use crate::interrupt;
use crate::split::Stream;
use crate::threads::thread_count;

/// Loose fragments are handed on in groups of at most this many, or about this size.
const GROUP: (usize, usize) = (256, 1 << 20);
/// Less content than this is not worth a thread to write it.
const FEWEST_OVERLAPPED: u64 = 1 << 20;

/// The fragments of one split, to be counted, printed or written to a [folder](crate::store::folder::Writer).
/// Make one from a [`Stream`] or an archive's stream, from [`Fragments`], or with [`Feed::loose`].
pub struct Feed {
    supply: Supply,
    summary: Summary,
    started: Instant,
    has_begun: bool,
    progress: Option<Box<Progress>>,
    pub(super) threads: usize,
}

type Progress = dyn FnMut(&Summary) + Send;

enum Supply {
    Stream(Box<Stream>),
    #[cfg(feature = "archive")]
    Archive(Box<ArchiveStream>),
    /// The rows of one table, which is all of its content.
    Whole(Fragments),
    /// The error waits until the fragments before it have been handed on.
    Loose(Peekable<Box<dyn Iterator<Item = Result<Fragment>> + Send>>, Option<Error>),
}

impl Feed {
    fn new(supply: Supply) -> Self {
        Self {
            supply,
            summary: Summary::default(),
            started: Instant::now(),
            has_begun: false,
            progress: None,
            threads: 0,
        }
    }

    /// Any fragments. A folder keeps their whole bytes and their attributes, and numbers them in this order.
    pub fn loose(fragments: impl Iterator<Item = Result<Fragment>> + Send + 'static) -> Self {
        let fragments: Box<dyn Iterator<Item = _> + Send> = Box::new(fragments.fuse());
        Self::new(Supply::Loose(fragments.peekable(), None))
    }

    /// Calls `progress` with the figures so far, after each stretch of the content.
    #[must_use]
    pub fn on_progress(mut self, progress: impl FnMut(&Summary) + Send + 'static) -> Self {
        self.progress = Some(Box::new(progress));
        self
    }

    /// The most threads to print with. The default, 0, is the available cores.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = threads;
        self
    }

    /// Checks the content and counts the fragments, and writes nothing.
    ///
    /// # Errors
    /// If the content is broken, passes a limit or cannot be read.
    pub fn dry_run(mut self) -> Result<Summary> {
        while self.next_stretch()?.is_some() {}
        Ok(self.finish())
    }

    /// Gives `take` each stretch. Once there is enough content, it runs on another thread while the next is scanned.
    pub(super) fn for_each(mut self, mut take: impl FnMut(&Fragments) -> Result<()> + Send) -> Result<Summary> {
        while self.summary.scanned < FEWEST_OVERLAPPED || thread_count(self.threads) == 1 {
            let Some(stretch) = self.next_stretch()? else { return Ok(self.finish()) };
            take(&stretch)?;
        }
        thread::scope(|scope| {
            let (sender, stretches) = mpsc::sync_channel(0);
            let take_all = move || stretches.iter().try_for_each(|stretch| take(&stretch));
            let taker = thread::Builder::new().spawn_scoped(scope, take_all)?;
            let scanned = loop {
                match self.next_stretch().map(|stretch| stretch.map(|stretch| sender.send(stretch))) {
                    Ok(Some(Ok(()))) => {}
                    // The content has ended, or one side has failed.
                    ending => break ending.map(drop),
                }
            };
            drop(sender);
            taker.join().unwrap_or_else(|panic| resume_unwind(panic)).and(scanned)
        })?;
        Ok(self.finish())
    }

    /// The next fragments. Where they are a table's, there may be none: the tables tile the content.
    pub(crate) fn next_stretch(&mut self) -> Result<Option<Fragments>> {
        interrupt::check()?;
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let stretch = match &mut self.supply {
            Supply::Stream(stream) => stream.next_table().transpose()?.map(Fragments::from),
            #[cfg(feature = "archive")]
            Supply::Archive(stream) => match stream.next_many().transpose()? {
                None if is_first => Some(only_gap(stream.remains()?)),
                stretch => stretch,
            },
            Supply::Whole(fragments) if is_first => Some(fragments.clone()),
            Supply::Whole(fragments) => check_mapped(fragments).map(|()| None)?,
            Supply::Loose(fragments, failure) => next_group(fragments, failure)?,
        };
        let Some(stretch) = stretch else { return Ok(None) };
        match stretch.table() {
            Some(table) if table.rows.runs.iter().all(|run| run.first == 0) => {
                let (bodies, wrapper) = (&table.rows.bodies, table.wrapper(0).len() as u64);
                self.summary.add(bodies.ends().iter().enumerate().map(|(row, end)| end - bodies.start(row) + wrapper));
            }
            _ => self.summary.add(stretch.slices().map(|slices| size(slices) as u64)),
        }
        (self.summary.scanned, self.summary.read) = match &self.supply {
            Supply::Stream(stream) => (Stream::position(stream), stream.source_position()),
            #[cfg(feature = "archive")]
            Supply::Archive(stream) => (ArchiveStream::position(stream), ArchiveStream::position(stream)),
            Supply::Whole(_) | Supply::Loose(..) => (self.summary.bytes, self.summary.bytes),
        };
        if let Some(progress) = &mut self.progress {
            self.summary.elapsed = self.started.elapsed();
            progress(&self.summary);
        }
        Ok(Some(stretch))
    }

    /// Whether the fragments take up the heap until they are dropped.
    pub(crate) fn copies(&self) -> bool {
        matches!(&self.supply, Supply::Stream(stream) if stream.copies())
    }

    /// Who may read the source. Of loose fragments it is the next one's, which is fetched.
    pub fn provenance(&mut self) -> Provenance {
        match &mut self.supply {
            Supply::Stream(stream) => stream.provenance(),
            #[cfg(feature = "archive")]
            Supply::Archive(stream) => stream.label().provenance,
            Supply::Whole(fragments) => fragments.table().iter().map(|table| table.origin.provenance).collect(),
            Supply::Loose(fragments, _) => fragments.peek().into_iter().flatten().map(Fragment::provenance).collect(),
        }
    }

    pub(crate) fn is_loose(&self) -> bool {
        matches!(self.supply, Supply::Loose(..))
    }

    pub(crate) fn finish(self) -> Summary {
        let notes = if let Supply::Stream(stream) = &self.supply { stream.notes() } else { Vec::new() };
        Summary { elapsed: self.started.elapsed(), notes, ..self.summary }
    }
}

fn next_group(
    fragments: &mut dyn Iterator<Item = Result<Fragment>>,
    failure: &mut Option<Error>,
) -> Result<Option<Fragments>> {
    let (mut group, mut bytes) = (Vec::new(), 0);
    while failure.is_none() && group.len() < GROUP.0 && bytes < GROUP.1 {
        match fragments.next() {
            Some(Ok(fragment)) => {
                bytes += fragment.len();
                group.push(fragment);
            }
            Some(Err(error)) => *failure = Some(error),
            None => break,
        }
    }
    if group.is_empty() { failure.take().map_or(Ok(None), Err) } else { Ok(Some(group.into_iter().collect())) }
}

#[inline]
fn size(slices: [&[u8]; 5]) -> usize {
    slices.iter().map(|slice| slice.len()).sum()
}

/// Where a share of the work ends that starts at `start`: after `most` fragments, or once it has about `bytes`.
pub(crate) fn stretch_end(fragments: &Fragments, start: usize, most: usize, bytes: u64) -> usize {
    let end = fragments.len().min(start.saturating_add(most));
    let within = match fragments.table() {
        Some(table) if table.rows.runs.len() <= 1 && is_bare(table) => {
            let limit = table.rows.bodies.start(start) + bytes;
            table.rows.bodies.ends()[start..end].partition_point(|&end| end < limit)
        }
        _ => {
            let mut total = 0;
            let fits = |slices: &[&[u8]; 5]| {
                total += size(*slices) as u64;
                total < bytes
            };
            fragments.slice(start..end).slices().take_while(fits).count()
        }
    };
    end.min(start + within + 1)
}

fn is_bare(table: &Table) -> bool {
    table.rows.runs.iter().all(|run| run.wrapper.len() == 0)
}

/// Call it after using the fragments: a mapped file that has been truncated reads as zeros.
pub(super) fn check_mapped(fragments: &Fragments) -> Result<()> {
    match fragments.table() {
        Some(table) => crate::check_mapped(&table.bytes),
        None => crate::check_all_mapped(fragments.bodies()),
    }
}

/// What is left of an archive that has no files.
#[cfg(feature = "archive")]
fn only_gap(bytes: bytes::Bytes) -> Fragments {
    let origin = crate::fragment::Origin::new(&Default::default(), crate::Format::Archive);
    Table { origin, bytes, base: 0, first_index: 0, count: Some(0), restorable: true, rows: Default::default() }.into()
}

/// For a folder that merges, the stream must be `restorable`.
#[cfg(feature = "archive")]
impl From<ArchiveStream> for Feed {
    fn from(stream: ArchiveStream) -> Self {
        Self::new(Supply::Archive(Box::new(stream)))
    }
}

impl From<Stream> for Feed {
    fn from(stream: Stream) -> Self {
        Self::new(Supply::Stream(Box::new(stream)))
    }
}

impl From<Fragments> for Feed {
    fn from(fragments: Fragments) -> Self {
        match fragments.table() {
            Some(table) if table.base == 0 && table.count.is_some() => Self::new(Supply::Whole(fragments)),
            _ => Self::loose(fragments.into_iter().map(Ok)),
        }
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("summary", &self.summary).finish_non_exhaustive()
    }
}
