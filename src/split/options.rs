//! The options that splitters share, and the methods that every splitter gets from them.

use crate::error::{Error, Result};
use crate::simd::Isa;

/// What to do with an item that does not fit in `max_size` on its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Oversize {
    /// Fail, with the item's position.
    #[default]
    Error,
    /// Give it a fragment of its own, over the cap.
    Allow,
}

/// How the work is cut up, which changes its speed and never its result. For tests and benchmarks.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// `None` is [`Isa::chosen`].
    pub isa: Option<Isa>,
    /// The bytes that one thread scans at a time. They should stay in its second-level cache.
    pub chunk: u32,
    /// The bytes that threads are started for, and that a stream scans before it yields.
    pub window: u32,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { isa: None, chunk: 256 << 10, window: 32 << 20 }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Common {
    pub threads: usize,
    pub restorable: bool,
    pub batch: Option<u64>,
    pub max_size: Option<u64>,
    pub oversize: Oversize,
    pub max_item: u64,
    pub max_decoded: u64,
    pub tuning: Tuning,
}

impl Default for Common {
    fn default() -> Self {
        Self {
            threads: 0,
            restorable: false,
            batch: None,
            max_size: None,
            oversize: Oversize::Error,
            max_item: 1 << 30,
            max_decoded: 4 << 30,
            tuning: Tuning::default(),
        }
    }
}

impl Common {
    #[inline]
    pub fn isa(&self) -> Result<Isa> {
        self.tuning.isa.map_or_else(Isa::chosen, Ok)
    }

    pub fn is_batched(&self) -> bool {
        self.batch.is_some() || self.max_size.is_some()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        at_least_one("batch", self.batch.unwrap_or(1))?;
        at_least_one("max_size", self.max_size.filter(|_| self.oversize == Oversize::Error).unwrap_or(1))?;
        at_least_one("max_item", self.max_item)
    }
}

#[inline]
pub(crate) fn at_least_one(option: &str, value: u64) -> Result<()> {
    if value == 0 { Err(Error::option(option, "must be at least 1")) } else { Ok(()) }
}

/// Gives a splitter, which has a field `common` and a method `prepare`, its shared methods. `prepare` is given the
/// content where it can be read twice. The argument tells how a source is planned by seeking, if it can be.
macro_rules! splitter_methods {
    () => {
        splitter_methods!(|_splitter| None);
    };
    (|$splitter:ident| $seek:expr) => {
        /// Splits content that is at hand.
        ///
        /// # Errors
        /// If an option is bad, or the content is broken or passes a limit.
        pub fn split(&self, content: &$crate::Content) -> $crate::Result<$crate::Fragments> {
            $crate::split::whole::split(self.prepare(Some(content))?, content)
        }

        /// Splits a source of any size, and yields each fragment once it is complete.
        ///
        /// # Errors
        /// If an option is bad. Bad input is an error of the stream, after the fragments that come before it.
        pub fn stream(&self, source: impl Into<$crate::Source>) -> $crate::Result<$crate::Stream> {
            let source = source.into();
            Ok($crate::Stream::new(self.prepare(source.content())?, source))
        }

        /// Splits bytes that the caller feeds in pieces, and does no I/O.
        ///
        /// # Errors
        /// If an option is bad.
        pub fn feeder(&self) -> $crate::Result<$crate::Feeder> {
            Ok($crate::Feeder::new(self.prepare(None)?, Default::default()))
        }

        /// Cuts a source into ranges of about `size` bytes, which workers split alone with
        /// [`split_range`](Self::split_range). A source that is small, compressed or UTF-16 is one range.
        ///
        /// # Errors
        /// If an option is bad, or the source cannot be read, or has to be scanned and is broken.
        pub fn plan(&self, source: &$crate::RangeSource, size: u64) -> $crate::Result<Vec<$crate::SourceRange>> {
            self.planning(|planner| planner.plan(source, size))
        }

        /// The number of fragments in one range of a plan, for [`SourceRange::number`](crate::SourceRange::number).
        ///
        /// # Errors
        /// If the source has changed since the plan, cannot be read, or passes a limit.
        pub fn count_range(&self, source: &$crate::RangeSource, range: &$crate::SourceRange) -> $crate::Result<u64> {
            self.planning(|planner| planner.count(source, range))
        }

        /// The fragments that a split of the whole source has in one range of a plan. It reads only that range. The
        /// splitter must have the options of the one that made the plan.
        ///
        /// # Errors
        /// If the range still needs its count, or the source has changed since the plan, cannot be read, or is broken.
        pub fn split_range(
            &self,
            source: &$crate::RangeSource,
            range: &$crate::SourceRange,
        ) -> $crate::Result<$crate::Fragments> {
            self.planning(|planner| planner.split(source, range))
        }

        fn planning<T>(&self, work: impl FnOnce(&$crate::split::plan::Planner) -> T) -> T {
            let $splitter = self;
            work(&$crate::split::plan::Planner { prepare: &|content| self.prepare(content), seek: $seek })
        }

        /// The most threads to scan with. The default, 0, is the available cores. Small inputs start none.
        #[must_use]
        pub fn threads(mut self, threads: usize) -> Self {
            self.common.threads = threads;
            self
        }

        /// Refuses compressed or UTF-16 content that is longer than this once decoded, in `split`, which holds all of
        /// it. The default is 4 GiB. Streams and feeders have no such limit.
        #[must_use]
        pub fn max_decoded(mut self, bytes: u64) -> Self {
            self.common.max_decoded = bytes;
            self
        }

        #[doc(hidden)]
        #[must_use]
        pub fn tuning(mut self, tuning: $crate::Tuning) -> Self {
            self.common.tuning = tuning;
            self
        }
    };
}
pub(crate) use splitter_methods;

/// The further methods of a splitter that finds items.
macro_rules! item_options {
    () => {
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

        /// What to do with an item that is too big for `max_size`. By default it is an error.
        #[must_use]
        pub fn oversize(mut self, oversize: $crate::Oversize) -> Self {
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
        /// merging restores the content. The fragments of `split` are always restorable.
        #[must_use]
        pub fn restorable(mut self, restorable: bool) -> Self {
            self.common.restorable = restorable;
            self
        }
    };
}
pub(crate) use item_options;
