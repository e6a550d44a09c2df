//! The ways in which fragments leave a [`Defragmenter`](super::Defragmenter).

use std::fmt;
use std::ops::Range;

use super::contents::Contents;
use super::oldest::Closed;
use crate::attributes::Attributes;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Fragment;
use crate::merge::{MergeOptions, Merged};

pub(crate) const EVICTION_REASON: &str = "eviction.reason";
pub(crate) const EVICTION_EXPLANATION: &str = "eviction.explanation";

/// NiFi's name for why a set has left, where `None` is that it was complete.
#[inline]
pub(crate) fn reason_name(reason: Option<EvictionReason>) -> &'static str {
    reason.map_or("MAX_ENTRIES_THRESHOLD_REACHED", EvictionReason::name)
}

/// The answer to a push.
#[derive(Debug)]
#[must_use = "it may hold a merged set, or fragments that are handed back"]
pub enum Pushed {
    /// The fragment is held until its set is complete.
    Pending,
    /// The same bytes are held at that index already, and this copy was dropped.
    Retry,
    /// The set is complete.
    Merged(Merged),
    /// The fragment was not taken. Its set goes on.
    Rejected(Rejected),
    /// The set is complete, but cannot be merged.
    Failed(Unmerged),
}

impl Pushed {
    /// The merged set, if this push completed one, for callers to whom all that is handed back is an error.
    ///
    /// # Errors
    /// If the answer is [`Rejected`](Self::Rejected) or [`Failed`](Self::Failed). Its fragments are dropped.
    pub fn merged(self) -> Result<Option<Merged>> {
        match self {
            Self::Pending | Self::Retry => Ok(None),
            Self::Merged(merged) => Ok(Some(merged)),
            Self::Rejected(rejected) => Err(rejected.into()),
            Self::Failed(unmerged) => Err(unmerged.error),
        }
    }
}

/// Why a fragment is handed back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RejectReason {
    /// Its index is not below the count.
    OutOfRange,
    /// Its count is not that of its set.
    CountMismatch,
    /// Other bytes are held at its index.
    Conflict,
    /// Its set has been merged.
    Late,
    /// Other sets take the room that it needs under `max_sets` or `max_bytes`. Evict one, and push it again.
    Full,
    /// It has no place in the file that is being reassembled.
    Misfit,
    /// With it, its own set would pass `max_bytes` and still be incomplete. Evicting other sets does not help.
    TooLarge,
}

impl RejectReason {
    /// The name in the bindings and in logs, such as `out_of_range`.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfRange => "out_of_range",
            Self::CountMismatch => "count_mismatch",
            Self::Conflict => "conflict",
            Self::Late => "late",
            Self::Full => "full",
            Self::Misfit => "misfit",
            Self::TooLarge => "too_large",
        }
    }
}

/// A fragment that was not taken.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rejected {
    /// The fragment, as it was given.
    pub fragment: Fragment,
    /// Why it was not taken.
    pub reason: RejectReason,
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let problem = match self.reason {
            RejectReason::OutOfRange => "has an index that is not below the count (indexes start at 0)",
            RejectReason::CountMismatch => "has another count than the rest of its set",
            RejectReason::Conflict => "has other bytes than the one that arrived before it",
            RejectReason::Late => "came after its set was merged",
            RejectReason::Full => "finds no room under max_sets or max_bytes",
            RejectReason::TooLarge => "would make its set larger than max_bytes",
            RejectReason::Misfit => "is not a segment of this file: its set, format, offset or length does not fit",
        };
        write!(f, "fragment {} of set {:?} {problem}", self.fragment.index(), self.fragment.identifier())
    }
}

impl std::error::Error for Rejected {}

impl From<Rejected> for Error {
    fn from(rejected: Rejected) -> Self {
        Self::new(ErrorKind::Merge, rejected.to_string())
    }
}

/// A set that could not be merged, as when an edit does not parse. This is all that it held, and it can be sent again.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Unmerged {
    /// What stood in the way.
    pub error: Error,
    /// The fragments as they were given, in order.
    pub fragments: Vec<Fragment>,
    /// Fragments that a late count put out of range, and pieces that make no whole fragment.
    pub strays: Vec<Fragment>,
    /// Why the set was closed, if it was not complete.
    pub reason: Option<EvictionReason>,
}

impl Unmerged {
    /// `eviction.reason`, and the error as `eviction.explanation`.
    pub fn attributes(&self) -> Attributes {
        let explanation = self.error.to_string();
        [(EVICTION_REASON, reason_name(self.reason)), (EVICTION_EXPLANATION, &explanation)].into_iter().collect()
    }
}

/// Why a set was handed over before it was complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EvictionReason {
    /// `expire` found it older than the timeout.
    Timeout,
    /// `evict` found it the oldest.
    Evicted,
    /// `drain` took all.
    Drained,
}

impl EvictionReason {
    /// The value of the attribute `eviction.reason`. The first two are NiFi's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Timeout => "TIMEOUT",
            Self::Evicted => "BIN_MANAGER_FULL",
            Self::Drained => "DRAINED",
        }
    }
}

/// What had arrived of a set that was closed before it was complete.
#[derive(Clone, Debug)]
pub struct Partial {
    /// The set's identifier.
    pub identifier: String,
    /// The size of the whole set, if a fragment told it.
    pub count: Option<u64>,
    /// What arrived, in order.
    pub fragments: Vec<Fragment>,
    /// Fragments that a late count put out of range, and pieces that make no whole fragment.
    pub strays: Vec<Fragment>,
    /// The indexes that did not arrive: never none. Without a count, the last range ends at `u64::MAX`.
    pub missing: Vec<Range<u64>>,
    /// Why the set was closed.
    pub reason: EvictionReason,
    options: MergeOptions,
}

impl Partial {
    pub(crate) fn new(closed: Closed, options: &MergeOptions) -> Self {
        let missing = closed.contents.missing();
        let Closed { contents: Contents { fragments, strays, count, .. }, reason } = closed;
        let identifier = fragments.iter().chain(&strays).next().map_or("", Fragment::identifier).into();
        Self { identifier, count, fragments, strays, missing, reason, options: options.clone() }
    }

    /// The attributes that a merge of what arrived would have, with `eviction.reason`.
    pub fn attributes(&self) -> Attributes {
        self.marked(Merged::of_slices(self.fragments.clone(), Vec::new(), &self.options)).attributes()
    }

    /// Joins what arrived, under the defragmenter's framing. Nothing in the bytes marks the holes; the result has the
    /// attribute `eviction.reason`.
    ///
    /// # Errors
    /// If there is no framing and the fragments need their gaps, as the JSON items `1` and `3` are not `13`.
    pub fn join(&self) -> Result<Merged> {
        let needs_gaps = |fragment: &Fragment| fragment.attributes().get(Attributes::FORMAT).is_some();
        if self.options.restores() && self.fragments.first().is_some_and(needs_gaps) {
            let problem = format!("set {:?} is incomplete, and cannot be restored", self.identifier);
            return Err(Error::new(ErrorKind::Merge, problem).with_hint("join its fragments with a demarcator"));
        }
        Ok(self.marked(self.options.join(self.fragments.clone())?))
    }

    /// Marks content that was made of this set as incomplete.
    fn marked(&self, mut merged: Merged) -> Merged {
        merged.set_attribute(EVICTION_REASON, self.reason.name());
        merged.set_strays(self.strays.clone());
        merged
    }
}

/// The ranges of indexes below `count` that are not among `arrived`, which must be in ascending order.
pub(super) fn missing_ranges(arrived: impl Iterator<Item = Range<u64>>, count: Option<u64>) -> Vec<Range<u64>> {
    let end = count.unwrap_or(u64::MAX);
    let (mut missing, mut next) = (Vec::new(), 0);
    for run in arrived.take_while(|run| run.start < end).chain(std::iter::once(end..end)) {
        if next < run.start {
            missing.push(next..run.start);
        }
        next = run.end;
    }
    missing
}
