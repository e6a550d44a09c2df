//! The options of a [`BinPacker`], which say when a bin is released.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::packer::BinPacker;
use crate::error::{Error, Result};
use crate::fragment::{Container, Fragment};
use crate::merge::{AttributeStrategy, Framing, MergeOptions};
use crate::split::Oversize;

/// Where a fragment goes that ends its group's bins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Last in the bin that it ends.
    #[default]
    Last,
    /// First in the next bin.
    First,
    /// In a bin of its own, which leaves at once.
    Alone,
}

#[derive(Clone)]
pub(super) struct Predicate(pub Arc<dyn Fn(&Fragment) -> bool + Send + Sync>);

impl fmt::Debug for Predicate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Predicate")
    }
}

/// The options of a [`BinPacker`]. The defaults are NiFi's.
#[derive(Clone, Debug)]
pub struct BinPackerOptions {
    pub(super) correlation: Option<String>,
    pub(super) min_entries: u64,
    pub(super) max_entries: u64,
    pub(super) min_size: u64,
    pub(super) max_size: u64,
    pub(super) oversize: Oversize,
    pub(super) max_age: Option<Duration>,
    pub(super) max_bins: u64,
    pub(super) end: Option<(Predicate, Ending)>,
    pub(super) merging: MergeOptions,
}

impl Default for BinPackerOptions {
    fn default() -> Self {
        Self {
            correlation: None,
            min_entries: 1,
            max_entries: 1000,
            min_size: 0,
            max_size: u64::MAX,
            oversize: Oversize::Allow,
            max_age: None,
            max_bins: 5,
            end: None,
            merging: MergeOptions::new(),
        }
    }
}

impl BinPackerOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets only fragments with the same value of this attribute share a bin. Those without it are one group.
    #[must_use]
    pub fn correlation(self, attribute: impl Into<String>) -> Self {
        Self { correlation: Some(attribute.into()), ..self }
    }

    /// The fewest fragments in a bin that `poll` releases before it is too old. The default is 1.
    #[must_use]
    pub fn min_entries(self, min_entries: u64) -> Self {
        Self { min_entries, ..self }
    }

    /// The most fragments in a bin. The default is 1,000.
    #[must_use]
    pub fn max_entries(self, max_entries: u64) -> Self {
        Self { max_entries, ..self }
    }

    /// The fewest bytes of fragments in a bin that `poll` releases before it is too old.
    #[must_use]
    pub fn min_size(self, min_size: u64) -> Self {
        Self { min_size, ..self }
    }

    /// The most bytes in a merged bin, with its framing or its container's headers.
    #[must_use]
    pub fn max_size(self, max_size: u64) -> Self {
        Self { max_size, ..self }
    }

    /// What to do with a fragment that is too big for `max_size`. By default it is merged alone, over the cap; with
    /// [`Oversize::Error`] it is handed back.
    #[must_use]
    pub fn oversize(self, oversize: Oversize) -> Self {
        Self { oversize, ..self }
    }

    /// Makes `poll` release a bin this long after its first fragment came, whatever it has.
    #[must_use]
    pub fn max_age(self, age: Duration) -> Self {
        Self { max_age: Some(age), ..self }
    }

    /// The most open bins. One more forces the oldest out. The default is 5.
    #[must_use]
    pub fn max_bins(self, max_bins: u64) -> Self {
        Self { max_bins, ..self }
    }

    /// Makes a fragment that passes `test` end its group's bins.
    #[must_use]
    pub fn end_when(self, test: impl Fn(&Fragment) -> bool + Send + Sync + 'static, ending: Ending) -> Self {
        Self { end: Some((Predicate(Arc::new(test)), ending)), ..self }
    }

    /// [`end_when`](Self::end_when) the fragment's `attribute` is `value`.
    #[must_use]
    pub fn end_on(self, attribute: impl Into<String>, value: impl Into<String>, ending: Ending) -> Self {
        let (attribute, value) = (attribute.into(), value.into());
        self.end_when(move |fragment| fragment.attributes().get(&attribute) == Some(&value), ending)
    }

    /// As [`MergeOptions::framing`].
    #[must_use]
    pub fn framing(self, framing: Framing) -> Self {
        Self { merging: self.merging.framing(framing), ..self }
    }

    /// As [`MergeOptions::container`].
    #[must_use]
    pub fn container(self, container: impl Container + 'static) -> Self {
        Self { merging: self.merging.container(container), ..self }
    }

    /// As [`MergeOptions::attribute_strategy`].
    #[must_use]
    pub fn attribute_strategy(self, strategy: AttributeStrategy) -> Self {
        Self { merging: self.merging.attribute_strategy(strategy), ..self }
    }

    /// Sets the framing or the container, and the attribute strategy, at once.
    #[must_use]
    pub fn merge_options(self, merging: MergeOptions) -> Self {
        Self { merging, ..self }
    }

    /// Makes the bin packer.
    ///
    /// # Errors
    /// If a maximum is 0 or below its minimum, or the framing alone is over `max_size`.
    pub fn build(&self) -> Result<BinPacker> {
        let rules = [
            ("max_bins", self.max_bins >= 1, "must be at least 1"),
            (
                "max_entries",
                self.max_entries >= self.min_entries.max(1),
                "must be at least 1, and at least min_entries",
            ),
            ("max_size", self.max_size >= self.min_size.max(1), "must be at least 1, and at least min_size"),
            ("max_size", self.max_size >= self.fixed_size(), "is less than the framing of an empty bin"),
        ];
        match rules.into_iter().find(|(_, holds, _)| !holds) {
            Some((option, _, problem)) => Err(Error::option(option, problem)),
            None => Ok(BinPacker::with(self.clone())),
        }
    }

    /// The bytes of a bin before any fragment is in it.
    pub(super) fn fixed_size(&self) -> u64 {
        let container = self.merging.container.as_ref().map_or(0, |container| container.trailer_bound());
        container + self.merging.framing.as_deref().map_or(0, Framing::fixed_size)
    }

    /// The bytes between two fragments.
    pub(super) fn spacing(&self) -> u64 {
        self.merging.framing.as_deref().map_or(0, Framing::spacing)
    }

    /// The most bytes that `fragment` takes in a bin.
    pub(super) fn size_of(&self, fragment: &Fragment) -> u64 {
        match (&self.merging.container, &self.merging.framing) {
            (Some(container), _) => container.size_bound(fragment),
            (None, Some(_)) => fragment.len() as u64,
            (None, None) => (fragment.len() + fragment.format().rules().join_overhead(fragment)) as u64,
        }
    }
}
