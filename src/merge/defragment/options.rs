//! The options of a [`Defragmenter`].

use std::time::Duration;

use super::Defragmenter;
use super::sets::Sets;
use crate::error::{Error, Result};
use crate::merge::{AttributeStrategy, Framing, MergeOptions};

/// The limits on the age, number and size of open sets, and on how many merged sets are remembered.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub timeout: Option<Duration>,
    pub max_sets: Option<u64>,
    pub max_bytes: Option<u64>,
    pub remember: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { timeout: None, max_sets: None, max_bytes: None, remember: 1 << 16 }
    }
}

impl Limits {
    /// Checks the limits, and makes an empty collection of sets under them.
    pub fn start(self, name_of_max_sets: &str) -> Result<Sets> {
        match [(name_of_max_sets, self.max_sets), ("max_bytes", self.max_bytes)].iter().find(|(_, cap)| *cap == Some(0))
        {
            Some((option, _)) => Err(Error::option(option, "must be at least 1")),
            None => Ok(Sets::new(self)),
        }
    }
}

/// Makes a [`Defragmenter`] with a framing or with limits.
#[derive(Clone, Debug, Default)]
pub struct DefragmenterOptions {
    merge: MergeOptions,
    limits: Limits,
}

impl DefragmenterOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Joins each set's whole fragments under this framing, if any part of it is given, and does not restore.
    #[must_use]
    pub fn framing(self, framing: Framing) -> Self {
        Self { merge: self.merge.framing(framing), ..self }
    }

    /// Which attributes the results keep.
    #[must_use]
    pub fn attribute_strategy(self, strategy: AttributeStrategy) -> Self {
        Self { merge: self.merge.attribute_strategy(strategy), ..self }
    }

    /// Sets framing, attribute strategy and container at once.
    #[must_use]
    pub fn merge_options(self, merge: MergeOptions) -> Self {
        Self { merge, ..self }
    }

    /// The age, from its first fragment's arrival, at which `expire` hands a set over. By default none expires.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = Some(timeout);
        self
    }

    /// The most sets that may be open at once. A fragment that would open one more is handed back as
    /// [`Full`](super::RejectReason::Full). By default there is no limit.
    #[must_use]
    pub fn max_sets(mut self, sets: u64) -> Self {
        self.limits.max_sets = Some(sets);
        self
    }

    /// The earlier name of [`max_sets`](Self::max_sets).
    #[deprecated = "use `max_sets`: in the other mergers, `max_bins` forces the oldest out"]
    #[must_use]
    pub fn max_bins(self, sets: u64) -> Self {
        self.max_sets(sets)
    }

    /// The most that [`held_bytes`](Defragmenter::held_bytes) may be. By default there is no limit.
    #[must_use]
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.limits.max_bytes = Some(bytes);
        self
    }

    /// How many merged sets are remembered, so that their fragments are handed back as late and start no new set.
    /// The default is 65,536.
    #[must_use]
    pub fn remember(mut self, sets: u64) -> Self {
        self.limits.remember = sets;
        self
    }

    /// An empty defragmenter.
    ///
    /// # Errors
    /// If `max_sets` or `max_bytes` is 0.
    pub fn build(&self) -> Result<Defragmenter> {
        Ok(Defragmenter { sets: self.limits.start("max_sets")?, merge: self.merge.clone() })
    }
}
