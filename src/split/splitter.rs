//! The [`Splitter`] trait, and the one type that implements it for every format that is scanned.

use std::any::Any;
use std::fmt;

use super::driver::Setup;
use super::options::{Common, Oversize, Tuning};
use super::plan::{Planner, Planning, Resumable, Seek};
use super::scan::Scan;
use super::scanner::Items;
use super::{BorrowedItems, EndMarks, Feeder, RangeSource, SourceRange, Stream, parts, whole};
use crate::content::{Content, Label, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Fragments, SplitOptions};

/// A way to cut content into fragments. Take `&impl Splitter` to accept any format, or `&dyn Splitter` to choose one at
/// run time. Each splitter also has these methods itself, so a plain call needs no import of the trait.
///
/// ```
/// use fragmenta::{Content, Json, Lines, Splitter};
///
/// fn count(splitter: &dyn Splitter, text: &'static str) -> fragmenta::Result<usize> {
///     Ok(splitter.split(&Content::from(text))?.len())
/// }
///
/// assert_eq!(count(&Json::new(), "[1,\n2, 3]")?, 3);
/// assert_eq!(count(&Lines::new(), "[1,\n2, 3]")?, 2);
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub trait Splitter: Any + fmt::Debug + Send + Sync {
    /// Splits content that is at hand.
    ///
    /// # Errors
    /// If an option is bad, or the content is broken or passes a limit.
    fn split(&self, content: &Content) -> Result<Fragments>;

    /// Splits a source of any size, and yields each fragment once it is complete.
    ///
    /// # Errors
    /// If an option is bad. Bad input is an error of the stream, after the fragments that come before it.
    fn stream(&self, source: Source) -> Result<Stream>;

    /// Splits bytes that the caller feeds in pieces, and does no I/O.
    ///
    /// # Errors
    /// If an option is bad.
    fn feeder(&self) -> Result<Feeder>;

    /// The bodies that [`split`](Self::split) would give, as slices of `bytes`. It checks all of `bytes` first.
    ///
    /// This suits many small messages. It makes no fragments, so there is nothing to merge, and with plain options it
    /// allocates nothing after a thread's first message.
    ///
    /// ```
    /// let message = br#"[{"id": 1}, {"id": 2}]"#.to_vec();
    /// assert!(fragmenta::Json::new().items(&message)?.eq([br#"{"id": 1}"#, br#"{"id": 2}"#]));
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `split`, or if the items are not slices of the bytes: those of an archive, or of compressed or UTF-16 text.
    fn items<'a>(&self, _bytes: &'a [u8]) -> Result<BorrowedItems<'a>> {
        Err(Error::new(ErrorKind::Unsupported, "this format cannot lend its items").with_hint("use split or stream"))
    }

    /// A copy of this splitter with the option `restorable` set, so that its streams can be merged back.
    fn to_restorable(&self) -> Box<dyn Splitter>;

    /// Cuts a source into ranges of about `size` bytes, which workers split alone with
    /// [`split_range`](Self::split_range). A source that is small, compressed or UTF-16 is one range.
    ///
    /// # Errors
    /// If an option is bad, the format has no ranges, or the source cannot be read, or has to be scanned and is broken.
    fn plan(&self, _source: &RangeSource, _size: u64) -> Result<Vec<SourceRange>> {
        Err(no_ranges())
    }

    /// Starts a plan that many workers make together, each by scanning blocks of `size` bytes. It reads nothing.
    ///
    /// # Errors
    /// If an option is bad, or the format has no ranges.
    fn planning(&self, _source: &RangeSource, _size: u64) -> Result<Planning> {
        Err(no_ranges())
    }

    /// Does one of a [`Planning`]'s tasks, and gives its summary. The splitter must have the options of the caller's.
    ///
    /// # Errors
    /// If the source has changed or cannot be read, or this task has met the first fault in it.
    fn run_task(&self, _source: &RangeSource, _task: &[u8]) -> Result<Vec<u8>> {
        Err(no_ranges())
    }

    /// The number of fragments in one range of a plan, for [`SourceRange::number`].
    ///
    /// # Errors
    /// If the source has changed since the plan, cannot be read, or passes a limit.
    fn count_range(&self, _source: &RangeSource, _range: &SourceRange) -> Result<u64> {
        Err(no_ranges())
    }

    /// The fragments that a split of the whole source has in one range of a plan. It reads only that range. The
    /// splitter must have the options of the one that made the plan.
    ///
    /// # Errors
    /// If the range still needs its count, or the source has changed since the plan, cannot be read, or is broken.
    fn split_range(&self, _source: &RangeSource, _range: &SourceRange) -> Result<Fragments> {
        Err(no_ranges())
    }

    /// A copy of this splitter that divides its work in another way, for tests and benchmarks.
    #[doc(hidden)]
    fn tuned(&self, threads: usize, tuning: Tuning) -> Box<dyn Splitter>;
}

/// The error of an option that takes a first pass, where the source can be read only once.
pub(crate) fn read_twice(option: &str) -> Error {
    Error::option(option, "reads the source twice, so it needs a mapped file or a buffer, not a pipe")
}

fn no_ranges() -> Error {
    Error::new(ErrorKind::Unsupported, "this format cannot be split in ranges").with_hint("use stream or split")
}

/// The splitter of one format: the format's own options `F`, and the options that all formats share.
///
/// [`Json`](crate::Json), [`Csv`](crate::Csv) and the other splitters are names for this type.
#[derive(Clone, Debug, Default)]
pub struct SplitterOf<F> {
    pub(crate) options: F,
    pub(crate) common: Common,
}

/// What a format supplies to become a [`Splitter`].
pub(crate) trait Scanned: fmt::Debug + Send + Sync + 'static {
    /// Checks the options, and makes the scanner for one content. `content` is given where it can be read twice.
    fn setup(&self, content: Option<&Content>) -> Result<Setup>;

    /// [`setup`](Self::setup), after the first pass that the option `parts` needs. Formats leave this as it is.
    #[inline(always)]
    fn prepare(&self, content: Option<&Content>) -> Result<Setup> {
        let mut setup = self.setup(content)?;
        if let Some(parts) = setup.common.parts {
            let content = content.ok_or_else(|| read_twice("parts"))?;
            setup.pass = Some(Box::new(parts::measure(self.setup(Some(content))?, content, parts)?));
        }
        Ok(setup)
    }

    /// Hands the format's scanner to [`scan_message`](super::scan_message), which spares a small message the boxing
    /// and the driver. With `None`, for whatever reason, the message takes the way of any split.
    fn scan_message(&self, _bytes: &[u8], _items: &mut Items) -> Option<()> {
        None
    }

    /// Is tried before `scan_message`, by a format whose scan is so quick that keeping a list would be much of the time.
    #[inline(always)]
    fn mark_message(&self, _bytes: &[u8]) -> Option<EndMarks> {
        None
    }

    /// The scanner for bytes from inside the content, where a header cannot be. Only a format with a `seek` is asked.
    fn setup_past_header(&self) -> Result<Setup> {
        self.setup(None)
    }

    /// How a scan starts at any item, which lets all workers plan. Without that, one worker makes the whole plan.
    fn resumable(&self) -> Option<&dyn Resumable> {
        None
    }

    /// What the fragments remember of the options. A format whose setup may need the content answers without one.
    fn remembered(&self) -> Result<SplitOptions> {
        Ok(self.setup(None)?.options)
    }

    /// How to find a boundary from the bytes around it. Without that, a plan scans the source.
    fn seek(&self) -> Option<Seek<'_>> {
        None
    }
}

/// Marks the formats that find items in the content, and so can batch them. Only `Segments` does not.
pub(crate) trait FindsItems {}

impl<F> Splitter for SplitterOf<F>
where
    Self: Scanned,
    F: Clone,
{
    fn split(&self, content: &Content) -> Result<Fragments> {
        whole::split(self.prepare(Some(content))?, content)
    }

    fn stream(&self, source: Source) -> Result<Stream> {
        Ok(Stream::scanning(self.prepare(source.content())?, source))
    }

    fn feeder(&self) -> Result<Feeder> {
        Ok(Feeder::new(Scan::new(self.prepare(None)?, Label::default())))
    }

    fn items<'a>(&self, bytes: &'a [u8]) -> Result<BorrowedItems<'a>> {
        BorrowedItems::of(self, &self.common, bytes)
    }

    fn to_restorable(&self) -> Box<dyn Splitter> {
        let common = Common { restorable: true, ..self.common.clone() };
        Box::new(Self { options: self.options.clone(), common })
    }

    fn plan(&self, source: &RangeSource, size: u64) -> Result<Vec<SourceRange>> {
        Planner::new(self).plan(source, size)
    }

    fn planning(&self, source: &RangeSource, size: u64) -> Result<Planning> {
        Planning::new(&Planner::new(self), source, size)
    }

    fn run_task(&self, source: &RangeSource, task: &[u8]) -> Result<Vec<u8>> {
        Planner::new(self).run_task(source, task)
    }

    fn count_range(&self, source: &RangeSource, range: &SourceRange) -> Result<u64> {
        Planner::new(self).count(source, range)
    }

    fn split_range(&self, source: &RangeSource, range: &SourceRange) -> Result<Fragments> {
        Planner::new(self).split(source, range)
    }

    fn tuned(&self, threads: usize, tuning: Tuning) -> Box<dyn Splitter> {
        let common = Common { threads, tuning, ..self.common.clone() };
        Box::new(Self { options: self.options.clone(), common })
    }
}

impl<F> SplitterOf<F>
where
    Self: Splitter,
{
    /// As [`Splitter::split`], with its errors.
    pub fn split(&self, content: &Content) -> Result<Fragments> {
        Splitter::split(self, content)
    }

    /// As [`Splitter::stream`], with its errors.
    pub fn stream(&self, source: impl Into<Source>) -> Result<Stream> {
        Splitter::stream(self, source.into())
    }

    /// As [`Splitter::feeder`], with its errors.
    pub fn feeder(&self) -> Result<Feeder> {
        Splitter::feeder(self)
    }

    /// As [`Splitter::items`], with its errors.
    pub fn items<'a>(&self, bytes: &'a (impl AsRef<[u8]> + ?Sized)) -> Result<BorrowedItems<'a>> {
        Splitter::items(self, bytes.as_ref())
    }

    /// As [`Splitter::plan`], with its errors.
    pub fn plan(&self, source: &RangeSource, size: u64) -> Result<Vec<SourceRange>> {
        Splitter::plan(self, source, size)
    }

    /// As [`Splitter::planning`], with its errors.
    pub fn planning(&self, source: &RangeSource, size: u64) -> Result<Planning> {
        Splitter::planning(self, source, size)
    }

    /// As [`Splitter::run_task`], with its errors.
    pub fn run_task(&self, source: &RangeSource, task: &[u8]) -> Result<Vec<u8>> {
        Splitter::run_task(self, source, task)
    }

    /// As [`Splitter::count_range`], with its errors.
    pub fn count_range(&self, source: &RangeSource, range: &SourceRange) -> Result<u64> {
        Splitter::count_range(self, source, range)
    }

    /// As [`Splitter::split_range`], with its errors.
    pub fn split_range(&self, source: &RangeSource, range: &SourceRange) -> Result<Fragments> {
        Splitter::split_range(self, source, range)
    }
}

impl<F> SplitterOf<F> {
    pub(crate) fn with_options(options: F) -> Self {
        Self { options, common: Common::default() }
    }

    /// The most threads to work with. The default, 0, is the available cores. Small inputs start none.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.common.threads = threads;
        self
    }

    /// Whether gzip, zstd, bzip2 or xz is undone first, if the content starts like one of them. By default the formats
    /// of text do that, and the formats of bytes, such as [`Segments`](crate::Segments), do not.
    #[must_use]
    pub fn decompress(mut self, decompress: bool) -> Self {
        self.common.decompress = Some(decompress);
        self
    }

    /// Refuses compressed or UTF-16 content that is longer than this once decoded. By default `split`, which holds all
    /// of it, allows 4 GiB, and streams and feeders have no limit.
    #[must_use]
    pub fn max_decoded(mut self, bytes: u64) -> Self {
        self.common.max_decoded = Some(bytes);
        self
    }

    #[doc(hidden)]
    #[must_use]
    pub fn tuning(mut self, tuning: Tuning) -> Self {
        self.common.tuning = tuning;
        self
    }
}

#[expect(private_bounds, reason = "only the crate decides which formats have these options")]
impl<F: FindsItems> SplitterOf<F> {
    /// Puts up to this many items in each fragment.
    #[must_use]
    pub fn batch(mut self, items: u64) -> Self {
        self.common.batch = Some(items);
        self
    }

    /// Fills each fragment with items up to this many bytes, its wrapper included.
    #[must_use]
    pub fn max_size(mut self, bytes: u64) -> Self {
        self.common.max_size = Some(bytes);
        self
    }

    /// Makes exactly this many fragments, as even in bytes as the items allow, or fewer if there are fewer items. It
    /// reads the source twice, so it refuses a reader and a feeder.
    #[must_use]
    pub fn parts(mut self, parts: u64) -> Self {
        self.common.parts = Some(parts);
        self
    }

    /// What to do with an item that is too big for `max_size`. By default it is an error.
    #[must_use]
    pub fn oversize(mut self, oversize: Oversize) -> Self {
        self.common.oversize = oversize;
        self
    }

    /// Refuses a longer item, or a longer gap that a stream must hold. The default is 1 GiB.
    #[must_use]
    pub fn max_item(mut self, bytes: u64) -> Self {
        self.common.max_item = bytes;
        self
    }

    /// Makes streams and feeders keep the gaps and hold one fragment back, so that the last knows the count and
    /// merging restores the content. The fragments of `split` always have their gaps in memory.
    ///
    /// It also lets gaps that hold unselected data into [packed](crate::Fragment::pack) fragments, and into the folder
    /// of a JSONPath filter.
    #[must_use]
    pub fn restorable(mut self, restorable: bool) -> Self {
        self.common.restorable = restorable;
        self
    }
}
