//! The options of [`Segments`].

pub(crate) mod describe;
pub(super) mod rules;
mod scanner;

use self::scanner::SegmentsScanner;
use crate::content::Content;
use crate::error::Result;
use crate::fragment::Format;
use crate::options::{Options, Size, Table, options};
use crate::split::driver::Setup;
use crate::split::options::{Common, at_least_one};
use crate::split::plan::Seek;
use crate::split::scanner::Items;
use crate::split::{ByName, Scanned, SplitterOf, scan_message, splitter_options};

/// Splits into byte ranges of one size, the last one shorter. Empty content gives one empty fragment.
/// Its streams are always restorable.
///
/// ```
/// let segments = fragmenta::Segments::new(4).split(&"0123456789".into())?;
/// assert_eq!(segments.lengths(), [4, 4, 2]);
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub type Segments = SplitterOf<SegmentsOptions>;

/// The options that only [`Segments`] has.
#[derive(Clone, Debug)]
pub struct SegmentsOptions {
    size: u64,
}

impl Segments {
    /// Segments of `size` bytes.
    pub fn new(size: u64) -> Self {
        let common = Common { restorable: true, max_item: u64::MAX, ..Common::default() };
        Self { options: SegmentsOptions { size }, common }
    }
}

impl Scanned for Segments {
    fn setup(&self, _: Option<&Content>) -> Result<Setup> {
        at_least_one("size", self.options.size)?;
        Ok(Setup::new(SegmentsScanner::new(self.options.size), Format::Segments, &self.common)?.of_bytes())
    }

    #[inline]
    fn scan_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        let size = Some(self.options.size).filter(|&size| size > 0)?;
        scan_message(SegmentsScanner::new(size), bytes, items)
    }

    fn seek(&self) -> Option<Seek<'_>> {
        Some(Seek::Segments(self.options.size))
    }
}

impl Options for Segments {
    fn table() -> Table<Self> {
        options!(|segments: Self| {
            /// The size of each segment, such as 100MB.
            size: Size [required()] => Self { options: SegmentsOptions { size }, ..segments };
            /// Undo gzip, zstd, bzip2 or xz first. By default the bytes are taken as they are.
            decompress: bool;
        })
        .and(splitter_options())
    }
}

impl ByName for Segments {
    const SUMMARY: &str = "Byte ranges of one size";
    const EXAMPLES: &[&str] = &["disk.img `size=100MB`"];

    fn unconfigured() -> Self {
        Self::new(0)
    }
}
