//! The options of [`Delimiter`].

pub(crate) mod edit;
mod kmp;
pub(super) mod rules;
mod scan;

use bytes::Bytes;

use self::scan::DelimiterScanner;
pub use self::scan::Keep;
use crate::content::Content;
use crate::error::{Error, Result};
use crate::fragment::Format;
use crate::split::driver::Setup;
use crate::split::options::{Common, item_options, splitter_methods};
use crate::split::plan::Seek;

/// Splits at the leftmost matches of a byte sequence that do not overlap. Empty pieces stay, except one at the very
/// end or, with [`Keep::Leading`], at the very start.
///
/// ```
/// let pieces = fragmenta::Delimiter::new("--").split(&"a--b----c--".into())?;
/// assert!(pieces.bodies().eq([&b"a"[..], b"b", b"", b"c"]));
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Delimiter {
    pub(crate) sequence: Bytes,
    keep: Keep,
    skip_empty: bool,
    decompress: bool,
    common: Common,
}

impl Delimiter {
    /// Splits at `sequence`.
    pub fn new(sequence: impl AsRef<[u8]>) -> Self {
        let sequence = Bytes::copy_from_slice(sequence.as_ref());
        Self { sequence, keep: Keep::None, skip_empty: false, decompress: false, common: Common::default() }
    }

    /// Which piece the sequence stays with. By default neither.
    #[must_use]
    pub fn keep(mut self, keep: Keep) -> Self {
        self.keep = keep;
        self
    }

    /// Makes no item of an empty piece, as NiFi does.
    #[must_use]
    pub fn skip_empty(mut self, skip_empty: bool) -> Self {
        self.skip_empty = skip_empty;
        self
    }

    /// Undoes gzip, zstd, bzip2 or xz first, if the content starts like one of them. By default bytes are taken as
    /// they are.
    #[must_use]
    pub fn decompress(mut self, decompress: bool) -> Self {
        self.decompress = decompress;
        self
    }

    item_options!();
    splitter_methods!(|delimiter| Some(Seek::Delimiter(&delimiter.sequence)));

    #[inline(always)]
    pub(super) fn prepare(&self, _: Option<&Content>) -> Result<Setup> {
        if self.sequence.is_empty() {
            return Err(Error::option("sequence", "must not be empty"));
        }
        let scanner = DelimiterScanner::new(self.common.isa()?, self.sequence.clone(), self.keep, self.skip_empty);
        Ok(Setup { is_uniform: true, ..Setup::new(scanner, Format::Delimiter, &self.common)? }
            .of_bytes(self.decompress))
    }
}
