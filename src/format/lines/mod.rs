//! The options of [`Lines`].

pub(crate) mod edit;
mod record_start;
pub(super) mod rules;
mod scan;

use bytes::Bytes;

use self::record_start::RecordStart;
use self::scan::{Header, LinesScanner};
use crate::content::Content;
use crate::error::{Error, Result, message};
use crate::fragment::Format;
use crate::split::driver::Setup;
use crate::split::options::{Common, item_options, splitter_methods};
use crate::split::plan::Seek;
use crate::split::scanner::Newline;

/// Splits text into lines, with their ends. A byte order mark is a gap.
///
/// ```
/// let parts = fragmenta::Lines::new().header_lines(1).batch(2).split(&"h\n1\n2\n3\n".into())?;
/// assert!(parts.iter().map(|part| part.to_bytes()).eq(["h\n1\n2\n", "h\n3\n"]));
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Lines {
    header_lines: u64,
    header_prefix: Option<Bytes>,
    trim: bool,
    newline: Newline,
    record_start: Option<RecordStart>,
    common: Common,
}

impl Lines {
    /// One fragment for each line.
    pub fn new() -> Self {
        Self::default()
    }

    /// Repeats this many leading lines in each fragment. Input that has lines, but fewer, is an error.
    #[must_use]
    pub fn header_lines(mut self, lines: u64) -> Self {
        self.header_lines = lines;
        self
    }

    /// Repeats the leading lines that start with `prefix` in each fragment.
    #[must_use]
    pub fn header_prefix(mut self, prefix: impl AsRef<[u8]>) -> Self {
        self.header_prefix = Some(Bytes::copy_from_slice(prefix.as_ref()));
        self
    }

    /// Drops each fragment's final line ends, and the fragments that this leaves empty.
    #[must_use]
    pub fn trim(mut self, trim: bool) -> Self {
        self.trim = trim;
        self
    }

    /// What ends a line. By default LF, CRLF and CR all do.
    #[must_use]
    pub fn newline(mut self, newline: Newline) -> Self {
        self.newline = newline;
        self
    }

    /// Makes items of records, each of which begins at a line in which the regular expression matches. The line is
    /// searched without its end. Lines before the first match are a record too.
    ///
    /// # Errors
    /// If `pattern` is not a regular expression in the syntax of the `regex` crate.
    pub fn record_start(mut self, pattern: &str) -> Result<Self> {
        self.record_start = Some(RecordStart::new(pattern)?);
        Ok(self)
    }

    item_options!();
    // A trimmed range lacks the end of its last line, which may change what `record_start` makes of that line.
    splitter_methods!(|lines| (!lines.trim || lines.record_start.is_none()).then_some(Seek::Lines(lines)));

    #[inline(always)]
    pub(crate) fn prepare(&self, _: Option<&Content>) -> Result<Setup> {
        let header = match (self.header_lines, &self.header_prefix) {
            (0, None) => Header::None,
            (lines, None) => Header::Lines(lines),
            (0, Some(prefix)) if prefix.is_empty() => return Err(Error::option("header_prefix", "must not be empty")),
            (0, Some(prefix)) => Header::Prefix(prefix.clone()),
            (_, Some(_)) => {
                return Err(Error::option("header_prefix", message!("cannot be combined with `header_lines`")));
            }
        };
        self.prepare_with(self.scanner(header)?)
    }

    /// For bytes from inside the content.
    pub(crate) fn prepare_body(&self) -> Result<Setup> {
        self.prepare_with(self.scanner(Header::None)?.past_header())
    }

    #[inline(always)]
    fn scanner(&self, header: Header) -> Result<LinesScanner> {
        Ok(LinesScanner::new(self.common.isa()?, self.newline, header, self.record_start.clone()))
    }

    #[inline(always)]
    fn prepare_with(&self, scanner: LinesScanner) -> Result<Setup> {
        Ok(Setup { trim: self.trim, is_uniform: true, ..Setup::new(scanner, Format::Lines, &self.common)? })
    }
}
