//! The options that all splitters share.

use crate::error::{Error, Result, message};
use crate::fragment::{GapSharing, SplitOptions};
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
    pub parts: Option<u64>,
    pub oversize: Oversize,
    pub max_item: u64,
    pub max_decoded: Option<u64>,
    /// By default text is decompressed, and other formats are not.
    pub decompress: Option<bool>,
    pub tuning: Tuning,
}

impl Default for Common {
    fn default() -> Self {
        Self {
            threads: 0,
            restorable: false,
            batch: None,
            max_size: None,
            parts: None,
            oversize: Oversize::Error,
            max_item: 1 << 30,
            max_decoded: None,
            decompress: None,
            tuning: Tuning::default(),
        }
    }
}

impl Common {
    #[inline(always)]
    pub fn isa(&self) -> Result<Isa> {
        match self.tuning.isa {
            Some(isa) => Ok(isa),
            None => Isa::chosen(),
        }
    }

    /// What the fragments of any format remember.
    #[inline]
    pub fn remembered(&self) -> SplitOptions {
        let gaps = if self.restorable { GapSharing::Anywhere } else { GapSharing::FoldersOnly };
        SplitOptions { gaps, ..SplitOptions::NONE }
    }

    #[inline]
    pub fn is_batched(&self) -> bool {
        self.batch.is_some() || self.max_size.is_some() || self.parts.is_some()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        at_least_one("batch", self.batch.unwrap_or(1))?;
        at_least_one("max_size", self.max_size.filter(|_| self.oversize == Oversize::Error).unwrap_or(1))?;
        at_least_one("parts", self.parts.unwrap_or(1))?;
        if self.parts.is_some() && (self.batch.is_some() || self.max_size.is_some()) {
            return Err(Error::option("parts", message!("cannot be combined with `batch` or `max_size`")));
        }
        at_least_one("max_item", self.max_item)
    }
}

#[inline]
pub(crate) fn at_least_one(option: &str, value: u64) -> Result<()> {
    if value == 0 { Err(Error::option(option, "must be at least 1")) } else { Ok(()) }
}
