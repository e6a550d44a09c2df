//! The options of [`Segments`].

pub(super) mod rules;
mod scan;

use self::scan::SegmentsScanner;
use crate::content::Content;
use crate::error::Result;
use crate::fragment::Format;
use crate::split::driver::Setup;
use crate::split::options::{Common, at_least_one, splitter_methods};
use crate::split::plan::Seek;

/// Splits into byte ranges of one size, the last one shorter. Empty content gives one empty fragment.
/// Its streams are always restorable.
///
/// ```
/// let segments = fragmenta::Segments::new(4).split(&"0123456789".into())?;
/// assert_eq!(segments.lengths(), [4, 4, 2]);
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Segments {
    pub(crate) size: u64,
    decompress: bool,
    common: Common,
}

impl Segments {
    /// Segments of `size` bytes.
    pub fn new(size: u64) -> Self {
        Self { size, decompress: false, common: Common { restorable: true, max_item: u64::MAX, ..Common::default() } }
    }

    /// Undoes gzip, zstd, bzip2 or xz first, if the content starts like one of them. By default bytes are taken as
    /// they are.
    #[must_use]
    pub fn decompress(mut self, decompress: bool) -> Self {
        self.decompress = decompress;
        self
    }

    splitter_methods!(|segments| Some(Seek::Segments(segments.size)));

    pub(super) fn prepare(&self, _: Option<&Content>) -> Result<Setup> {
        at_least_one("size", self.size)?;
        Ok(Setup::new(SegmentsScanner::new(self.size), Format::Segments, &self.common)?.of_bytes(self.decompress))
    }
}
