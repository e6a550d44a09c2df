//! The options of [`Delimiter`].

pub(crate) mod edit;
mod kmp;
mod probe;
pub(super) mod rules;
mod scanner;

use bytes::Bytes;

use self::probe::Probe;
pub use self::scanner::Keep;
use self::scanner::{DelimiterScanner, MessagePieces};
use crate::content::Content;
use crate::error::{Error, Result};
use crate::fragment::Format;
use crate::options::{Literal, Options, Table, choices, options};
use crate::split::driver::Setup;
use crate::split::plan::{Resumable, Resumed, Seek};
use crate::split::scanner::Items;
use crate::split::{ByName, FindsItems, Scanned, SplitterOf, item_options, scan_message};

/// Splits at the leftmost matches of a byte sequence that do not overlap. Empty pieces stay, except one at the very
/// end or, with [`Keep::Leading`], at the very start.
///
/// ```
/// let pieces = fragmenta::Delimiter::new("--").split(&"a--b----c--".into())?;
/// assert!(pieces.bodies().eq([&b"a"[..], b"b", b"", b"c"]));
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub type Delimiter = SplitterOf<DelimiterOptions>;

/// The options that only [`Delimiter`] has.
#[derive(Clone, Debug)]
pub struct DelimiterOptions {
    sequence: Bytes,
    /// `None` for a long sequence, which is searched for in another way.
    probe: Option<Probe>,
    keep: Keep,
    skip_empty: bool,
}

impl FindsItems for DelimiterOptions {}

impl Delimiter {
    /// Splits at `sequence`.
    pub fn new(sequence: impl AsRef<[u8]>) -> Self {
        let options = DelimiterOptions { sequence: Bytes::new(), probe: None, keep: Keep::None, skip_empty: false };
        Self::with_options(options).sequence(sequence.as_ref())
    }

    fn sequence(mut self, sequence: &[u8]) -> Self {
        self.options.sequence = Bytes::copy_from_slice(sequence);
        self.options.probe = Probe::new(sequence);
        self
    }

    /// Which piece the sequence stays with. By default neither.
    #[must_use]
    pub fn keep(mut self, keep: Keep) -> Self {
        self.options.keep = keep;
        self
    }

    /// Makes no item of an empty piece, as NiFi does.
    #[must_use]
    pub fn skip_empty(mut self, skip_empty: bool) -> Self {
        self.options.skip_empty = skip_empty;
        self
    }

    #[inline(never)]
    fn scan_any_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        scan_message(self.scanner().ok()?, bytes, items)
    }

    #[inline(always)]
    fn scanner(&self) -> Result<DelimiterScanner> {
        if self.options.sequence.is_empty() {
            return Err(Error::option("sequence", "must not be empty"));
        }
        Ok(DelimiterScanner::new(self.common.isa()?, &self.options))
    }
}

impl Resumable for Delimiter {
    fn resume(&self, context: Option<&Bytes>) -> Result<Resumed> {
        Resumed::with_wrapper(self.setup(None)?, context)
    }

    /// An empty piece counts only if a sequence follows it.
    fn terminator(&self) -> &[u8] {
        if self.options.keep == Keep::None { &self.options.sequence } else { b"" }
    }
}

impl Scanned for Delimiter {
    fn resumable(&self) -> Option<&dyn Resumable> {
        Some(self)
    }

    #[inline(always)]
    fn setup(&self, _: Option<&Content>) -> Result<Setup> {
        let scanner = self.scanner()?;
        Ok(Setup { is_uniform: true, ..Setup::new(scanner, Format::Delimiter, &self.common)? }
            .cutting_by(edit::flags(self.options.keep, self.options.skip_empty), self.options.sequence.clone())
            .of_bytes())
    }

    #[inline(always)]
    fn scan_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        let DelimiterOptions { probe: Some(probe), skip_empty: false, .. } = &self.options else {
            return self.scan_any_message(bytes, items);
        };
        self.common.isa().ok()?.run(MessagePieces { bytes, options: &self.options, probe, items });
        Some(())
    }

    fn seek(&self) -> Option<Seek<'_>> {
        Some(Seek::Delimiter(&self.options.sequence))
    }
}

choices!(Keep { "none" => None, "leading" => Leading, "trailing" => Trailing });

impl Options for Delimiter {
    fn table() -> Table<Self> {
        options!(|delimiter: Self| {
            /// The text to split at.
            sequence: Literal [required()] => delimiter.sequence(sequence);
            /// The end of a piece that keeps the sequence.
            keep: Keep = "none" [label("END")];
            /// Make no fragment of an empty piece. By default they stay, except one at the very end.
            skip_empty: bool;
            /// Undo gzip, zstd, bzip2 or xz first. By default the bytes are taken as they are.
            decompress: bool;
        })
        .and(item_options())
    }
}

impl ByName for Delimiter {
    const SUMMARY: &str = "The pieces between the matches of a byte sequence";
    const EXAMPLES: &[&str] =
        &[r"notes.txt `sequence=\n---\n`", r"inbox.mbox `sequence=\nFrom ` `keep=leading` `batch=500`"];

    fn unconfigured() -> Self {
        Self::new("")
    }
}
