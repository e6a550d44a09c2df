//! Cuts a source into byte ranges that workers split alone, into the very fragments of a whole split.
//!
//! A range runs from the end of one fragment's body to the end of a later one's, so each gap stays with the fragment
//! that restores it. `seek` finds such ends by reading a few bytes, where the format allows; `replay` scans for them on
//! one machine; and `parallel` on many, for the formats whose scan can `resume` at any item.

mod decoded;
mod json;
mod parallel;
mod range;
mod replay;
mod resume;
mod rows;
mod seek;
mod source;

use std::sync::Arc;

use bytes::Bytes;

pub use self::parallel::Planning;
pub use self::range::SourceRange;
use self::range::{Method, Set};
pub(crate) use self::resume::{ContextTracker, Resumable, Resumed};
pub(crate) use self::seek::Seek;
pub use self::source::RangeSource;
use super::driver::Setup;
use super::options::at_least_one;
use super::{Scanned, whole};
use crate::content::{Content, Label};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Format, Fragments, Origin, Rows, Table};

/// Enough to recognise any compression or byte order mark.
const SIGNATURE: u64 = 16;

/// Makes and follows the plans of one splitter.
pub(crate) struct Planner<'a> {
    splitter: &'a dyn Scanned,
    /// Whether the scanners keep quiet about bad lines, because another pass will tell of them.
    is_muted: bool,
    /// `None` where the source has to be scanned.
    seek: Option<Seek<'a>>,
}

/// Where a source is cut.
#[derive(Clone, Default)]
struct Cuts {
    /// The end of each range, its number of fragments if that is known, and how to find them.
    ranges: Vec<(u64, Option<u64>, Method)>,
    has_gaps: bool,
}

impl Cuts {
    fn into_ranges(mut self, mut set: Set) -> Result<Vec<SourceRange>> {
        if self.ranges.len() < 2 {
            set.content_len = set.source_len;
            self.ranges = vec![(set.source_len, None, Method::Whole)];
        }
        let counts: Option<Vec<u64>> = self.ranges.iter().map(|&(_, count, _)| count).collect();
        let (set, mut start) = (Arc::new(Set { has_gaps: self.has_gaps, ..set }), 0);
        let range = |(end, _, method)| SourceRange {
            set: set.clone(),
            bytes: std::mem::replace(&mut start, end)..end,
            compressed: None,
            numbers: None,
            method,
        };
        let mut ranges: Vec<_> = self.ranges.into_iter().map(range).collect();
        if let Some(counts) = counts {
            SourceRange::number(&mut ranges, &counts)?;
        }
        Ok(ranges)
    }
}

impl<'a> Planner<'a> {
    pub fn new(splitter: &'a dyn Scanned) -> Self {
        Self { splitter, is_muted: false, seek: splitter.seek() }
    }

    fn setup(&self, content: Option<&Content>) -> Result<Setup> {
        let mut setup = self.splitter.prepare(content)?;
        if self.is_muted {
            setup.scanner.mute();
        }
        Ok(setup)
    }

    pub fn plan(&self, source: &RangeSource, size: u64) -> Result<Vec<SourceRange>> {
        at_least_one("size", size)?;
        let setup = self.setup(source.content())?;
        let format = setup.format;
        source.guarded(|| self.cut(setup, source, size))?.into_ranges(Set::new(source, format))
    }

    /// `None` where planning in blocks cannot work. Trimming drops a batch's last line ends, so its size is not that of
    /// its items.
    fn resumable(&self) -> Option<&'a dyn Resumable> {
        let needs_one_pass = |setup: Setup| setup.common.parts.is_some() || (setup.trim && setup.common.is_batched());
        self.splitter.resumable().filter(|_| !self.splitter.setup(None).is_ok_and(needs_one_pass))
    }

    pub fn run_task(&self, source: &RangeSource, task: &[u8]) -> Result<Vec<u8>> {
        parallel::run(self, source, task)
    }

    fn cut(&self, setup: Setup, source: &RangeSource, size: u64) -> Result<Cuts> {
        if source.len() <= size || setup.decoding.applies_to(&source.read(0..SIGNATURE)?, true) == Some(true) {
            return Ok(Cuts::default());
        }
        match &self.seek {
            Some(seek) if !setup.common.is_batched() => seek::cut(self, seek, setup, source, size),
            _ => replay::cut(self, setup, source, size),
        }
    }

    pub fn count(&self, source: &RangeSource, range: &SourceRange) -> Result<u64> {
        // The range will be split too, and that is when its bad lines are told of.
        Ok(Planner { is_muted: true, ..*self }.table(source, range)?.len() as u64)
    }

    pub fn split(&self, source: &RangeSource, range: &SourceRange) -> Result<Fragments> {
        if range.needs_count() {
            let hint = "run count_range on each range of the plan, and give the counts to SourceRange::number";
            return Err(Error::option("range", "has no first index yet").with_hint(hint));
        }
        let table = self.table(source, range)?;
        if range.numbers.is_some_and(|numbers| numbers.count != table.len() as u64) {
            return Err(source.label.add_path(other_fragments()));
        }
        Ok(table.into())
    }

    fn table(&self, source: &RangeSource, range: &SourceRange) -> Result<Table> {
        let SourceRange { set, bytes: place, compressed, numbers, method } = range;
        source.guarded(|| {
            source.expect(set.source_len, &set.source_version)?;
            let mut bytes = source.read(range.bytes())?;
            if let Some((start, _)) = compressed {
                bytes = start.decode(&bytes, place.clone())?;
            }
            let (identifier, attributes) = (Some(set.identifier.clone()), set.attributes.clone());
            let label = Label { identifier, attributes, ..source.label.clone() };
            let rows = match (method, &self.seek) {
                (Method::Whole, _) => return self.whole(label, set.format, bytes),
                (Method::Scan(scan), Some(_)) => scan.rows(expect_format(set.format, self.resume()?)?, place, &bytes),
                (Method::Scan(_), None) => Err(other_fragments()),
                (Method::Replay(replay), _) => replay.rows(self, place, &bytes),
                (Method::Resume(first), _) => {
                    expect_format(set.format, self.setup(None)?)?;
                    first.rows(
                        self.resumable().ok_or_else(other_fragments)?,
                        place,
                        &bytes,
                        place.end == set.content_len,
                    )
                }
            };
            let (rows, options): (Rows, _) = (rows?, self.splitter.remembered()?);
            let origin = Origin { has_gaps: set.has_gaps, options, ..Origin::new(&label, set.format) };
            let (first_index, count) = numbers.map_or((0, None), |numbers| (numbers.first, Some(numbers.total)));
            Ok(Table { origin, bytes, base: place.start, first_index, count, restorable: true, rows })
        })
    }

    fn whole(&self, label: Label, format: Format, bytes: Bytes) -> Result<Table> {
        let content = Content::labelled(bytes, label);
        whole::split(expect_format(format, self.setup(Some(&content))?)?, &content)
    }
}

fn expect_format(format: Format, setup: Setup) -> Result<Setup> {
    if setup.format == format { Ok(setup) } else { Err(other_fragments()) }
}

#[cold]
fn other_fragments() -> Error {
    Error::new(ErrorKind::Format, "the range does not hold the fragments that were planned")
        .with_hint("the source has changed, or the splitter is not the one that made the plan")
}
