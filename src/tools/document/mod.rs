//! Puts content that was derived from parts of a JSON document back into that document.

mod containers;
mod options;
mod splice;

use std::fmt;
use std::ops::Range;
use std::time::Instant;

pub use self::options::DocumentOptions;
use crate::attributes::Attributes;
use crate::fragment::Fragment;
use crate::merge::defragment::{
    Closed, Contents, EVICTION_EXPLANATION, EVICTION_REASON, Limits, Merger, Sets, reason_name,
};
use crate::merge::{EvictionReason, MergeOptions, Merged, Pushed, RejectReason, Rejected, Unmerged};

/// What leaves a [`DocumentMerger`].
#[derive(Debug)]
pub enum DocumentOutcome {
    /// The document of a complete set, with the derived content in it.
    Merged(Merged),
    /// The document of a set that was closed early, with what had arrived.
    Partial(PartialDocument),
    /// The original fragments of a set with no document, an unknown container or bad text.
    Failed(Unmerged),
    /// A fragment that was not taken. Its set goes on.
    Rejected(Rejected),
}

/// A document that lacks some of its derived content.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartialDocument {
    /// The document, with what had arrived.
    pub document: Merged,
    /// The indexes that did not arrive. Without a count, the last range ends at `u64::MAX`.
    pub missing: Vec<Range<u64>>,
    /// Why the set was closed.
    pub reason: EvictionReason,
}

/// Collects sets of one JSON document and fragments derived from it, and splices those into the document.
///
/// A derived fragment names its container, an object with an `id`, in the attribute `container.id`. The document is the
/// fragment without that attribute. Sets are collected as by a [`Defragmenter`](crate::Defragmenter), from any threads.
///
/// ```
/// use fragmenta::{DocumentMerger, DocumentOutcome, Fragment};
///
/// let merger = DocumentMerger::new();
/// assert!(merger.push(Fragment::new(r#"[{"id": "t1", "x": 1.10}]"#, "doc", 0).with_count(2)).is_empty());
/// let text = Fragment::new("a table", "doc", 1).with_attributes([("container.id", "t1")]);
/// let [DocumentOutcome::Merged(merged)] = &merger.push(text)[..] else { panic!() };
/// assert_eq!(merged.to_bytes(), r#"[{"id": "t1", "x": 1.10,"representations":[{"data":"a table"}]}]"#);
/// ```
pub struct DocumentMerger {
    sets: Sets,
    options: DocumentOptions,
}

impl DocumentMerger {
    /// A merger with the usual key names and no limits. [`DocumentOptions`] makes others.
    pub fn new() -> Self {
        Self { sets: Sets::new(Limits::default()), options: DocumentOptions::new() }
    }

    /// Adds a fragment to its set. Gives the sets that it forced out under `max_bins`, and then its own set if that is
    /// complete, or itself if it is handed back. An identical retry gives nothing.
    #[must_use = "they hold the merged documents, and the fragments that are handed back"]
    pub fn push(&self, mut fragment: Fragment) -> Vec<DocumentOutcome> {
        let (mut outcomes, mut may_have_room) = (Vec::new(), true);
        loop {
            match self.sets.push(fragment, &self.options) {
                Pushed::Pending | Pushed::Retry => {}
                Pushed::Merged(merged) => outcomes.push(DocumentOutcome::Merged(merged)),
                Pushed::Failed(unmerged) => outcomes.push(DocumentOutcome::Failed(unmerged)),
                // If none is open, others have just made room, or have reserved all of it and are not waited for.
                Pushed::Rejected(full) if full.reason == RejectReason::Full && may_have_room => {
                    let oldest = self.evict();
                    (fragment, may_have_room) = (full.fragment, oldest.is_some());
                    outcomes.extend(oldest);
                    continue;
                }
                Pushed::Rejected(rejected) => outcomes.push(DocumentOutcome::Rejected(rejected)),
            }
            return outcomes;
        }
    }

    /// As [`Defragmenter::missing`](crate::Defragmenter::missing).
    pub fn missing(&self, identifier: &str) -> Option<Vec<Range<u64>>> {
        self.sets.missing(identifier)
    }

    /// The identifiers of the open sets, oldest first.
    pub fn identifiers(&self) -> Vec<String> {
        self.sets.identifiers()
    }

    /// Closes the sets that have reached the `timeout` by `now`, oldest first.
    #[must_use = "they hold the sets' fragments"]
    pub fn expire(&self, now: Instant) -> Vec<DocumentOutcome> {
        self.sets.expire(now).into_iter().map(|closed| self.merge_early(closed)).collect()
    }

    /// Closes the oldest set.
    #[must_use = "it holds the set's fragments"]
    pub fn evict(&self) -> Option<DocumentOutcome> {
        self.sets.evict().map(|closed| self.merge_early(closed))
    }

    /// Closes all open sets, oldest first.
    #[must_use = "they hold the sets' fragments"]
    pub fn drain(&self) -> Vec<DocumentOutcome> {
        self.sets.drain().into_iter().map(|closed| self.merge_early(closed)).collect()
    }

    fn merge_early(&self, Closed { contents, reason }: Closed) -> DocumentOutcome {
        let missing = contents.missing();
        match merge_document(contents, Some(reason), &self.options) {
            Ok(document) => DocumentOutcome::Partial(PartialDocument { document, missing, reason }),
            Err(unmerged) => DocumentOutcome::Failed(unmerged),
        }
    }
}

impl Merger for DocumentOptions {
    /// The same text for another container is other content. A piece has no attributes to tell by.
    fn is_same_use(&self, held: &Fragment, new: &Fragment) -> bool {
        let container = |fragment: &Fragment| fragment.attributes().remove(&self.keys.container_attribute);
        held.piece().is_some() || new.piece().is_some() || container(held) == container(new)
    }

    fn merge(&self, contents: Contents) -> Pushed {
        merge_document(contents, None, self).map_or_else(Pushed::Failed, Pushed::Merged)
    }
}

/// `reason` says why the set was closed, if it is not complete.
fn merge_document(
    Contents { fragments, strays, count, .. }: Contents,
    reason: Option<EvictionReason>,
    options: &DocumentOptions,
) -> Result<Merged, Unmerged> {
    let spliced = splice::splice(&fragments, options);
    let (attributes, slices) = match crate::content::check_all_mapped(fragments.iter().map(Fragment::body)).and(spliced)
    {
        Ok(spliced) => spliced,
        Err(error) => return Err(Unmerged { error, fragments, strays, reason }),
    };
    let explanation = explain(fragments.len(), count, reason);
    let mut document = Merged::of_slices(fragments, slices, &MergeOptions::new());
    let own = [
        (Attributes::MIME_TYPE, "application/json"),
        (EVICTION_REASON, reason_name(reason)),
        (EVICTION_EXPLANATION, &explanation),
    ];
    let inherited = attributes.iter().filter(|(name, _)| ![Attributes::INDEX, Attributes::FORMAT].contains(name));
    inherited.chain(own).for_each(|(name, value)| document.set_attribute(name, value));
    document.set_strays(strays);
    Ok(document)
}

fn explain(arrived: usize, count: Option<u64>, reason: Option<EvictionReason>) -> String {
    let cause = match reason {
        None => "the set is complete",
        Some(EvictionReason::Timeout) => "the set timed out",
        Some(EvictionReason::Evicted) => "the set was the oldest when room was needed",
        Some(EvictionReason::Drained) => "the merger was drained",
    };
    let count = count.map_or("an unknown number of".into(), |count| count.to_string());
    format!("{cause}, with {arrived} of {count} fragments")
}

impl Default for DocumentMerger {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for DocumentMerger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DocumentMerger").field("options", &self.options).finish_non_exhaustive()
    }
}
