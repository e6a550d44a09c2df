//! One range of a plan.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::RangeSource;
use super::decoded::AccessPoint;
use super::replay::ReplayAndList;
use super::resume::Checkpoint;
use super::seek::FreshScan;
use crate::attributes::Attributes;
use crate::error::{Error, Result};
use crate::fragment::{Format, Origin};

/// A stretch of a source, with what a worker needs to split it alone. The ranges of a plan tile its content.
#[derive(Clone)]
pub struct SourceRange {
    pub(super) set: Arc<Set>,
    /// The offsets of the range in the content.
    pub(super) bytes: Range<u64>,
    /// Inside a compressed source: where decoding starts, and where in the file the bytes that it needs end.
    pub(super) compressed: Option<(AccessPoint, u64)>,
    pub(super) numbers: Option<Numbers>,
    pub(super) method: Method,
}

/// What the ranges of one plan have in common.
#[derive(Clone, PartialEq)]
pub(super) struct Set {
    pub source_len: u64,
    /// After decoding, for a source that is cut inside its compression. Otherwise it is `source_len`.
    pub content_len: u64,
    pub source_version: String,
    pub identifier: Arc<str>,
    pub attributes: Attributes,
    pub format: Format,
    pub has_gaps: bool,
}

impl Set {
    /// Draws the identifier, unless the source has one.
    pub fn new(source: &RangeSource, format: Format) -> Self {
        let Origin { identifier, inherited, .. } = Origin::new(&source.label, format);
        Self {
            source_len: source.len(),
            content_len: source.len(),
            source_version: source.version().into(),
            identifier: identifier.as_str().into(),
            attributes: inherited,
            format,
            has_gaps: false,
        }
    }
}

/// Of fragments: those before the range, those in it, and those of the whole source.
#[derive(Clone, Copy)]
pub(super) struct Numbers {
    pub first: u64,
    pub count: u64,
    pub total: u64,
}

/// How a worker finds the fragments in the range's bytes.
#[derive(Clone)]
pub(super) enum Method {
    /// The range is the source, and is split like any other.
    Whole,
    Scan(FreshScan),
    Replay(ReplayAndList),
    /// A scan that resumes at the first body finds them all.
    Resume(Checkpoint),
}

impl SourceRange {
    /// The bytes of the source that a worker reads. Those of a compressed source overlap, as its blocks hold several items.
    pub fn bytes(&self) -> Range<u64> {
        self.compressed.map_or(self.bytes.clone(), |(start, end)| start.place.offset..end)
    }

    /// The identifier of the fragments.
    pub fn identifier(&self) -> &str {
        &self.set.identifier
    }

    /// Whether this is its plan's only range, as for a small or a compressed source. A large one is better streamed,
    /// since `split_range` holds all that it decodes.
    pub fn is_whole(&self) -> bool {
        matches!(self.method, Method::Whole)
    }

    /// Whether the range was found by seeking, and waits for [`number`](Self::number).
    pub fn needs_count(&self) -> bool {
        self.numbers.is_none() && !self.is_whole()
    }

    /// The indexes of the range's fragments. Unknown for a whole source, and before counting.
    pub fn indexes(&self) -> Option<Range<u64>> {
        self.numbers.map(|Numbers { first, count, .. }| first..first + count)
    }

    /// Gives all the ranges of one plan their indexes, from what `count_range` found in each.
    ///
    /// # Errors
    /// If the ranges are not one whole plan in order, or there is not one count for each.
    pub fn number(ranges: &mut [Self], counts: &[u64]) -> Result<()> {
        let follows = |pair: &[Self]| pair[0].bytes.end == pair[1].bytes.start && pair[0].set == pair[1].set;
        if !ranges.windows(2).all(follows)
            || ranges.first().is_none_or(|first| first.bytes.start > 0)
            || ranges.last().is_none_or(|last| last.bytes.end < last.set.content_len)
        {
            return Err(Error::option("ranges", "must be all the ranges of one plan, in order"));
        }
        let total = counts.iter().try_fold(0, |total: u64, &count| total.checked_add(count));
        let Some(total) = total.filter(|_| counts.len() == ranges.len()) else {
            return Err(Error::option("counts", format!("must be one for each of the {} ranges", ranges.len())));
        };
        let mut first = 0;
        for (range, &count) in ranges.iter_mut().zip(counts) {
            range.numbers = Some(Numbers { first, count, total });
            first += count;
        }
        Ok(())
    }
}

impl fmt::Debug for SourceRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SourceRange")
            .field("bytes", &self.bytes())
            .field("indexes", &self.indexes())
            .finish_non_exhaustive()
    }
}
