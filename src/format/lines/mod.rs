//! The options of [`Lines`].

pub(crate) mod describe;
pub(crate) mod edit;
mod record_start;
pub(super) mod rules;
mod scanner;

use bytes::Bytes;

#[cfg(feature = "record")]
pub(crate) use self::record_start::Matcher;
pub(crate) use self::record_start::RecordStart;
use self::scanner::{Header, LinesScanner};
use crate::content::Content;
use crate::error::{Error, Result, message};
use crate::fragment::Format;
use crate::options::{Literal, Options, Pattern, Table, choices, options};
use crate::split::driver::Setup;
use crate::split::plan::{Resumable, Resumed, Seek};
use crate::split::scanner::line_ends::{MessageLines, MessageMarks};
use crate::split::scanner::{Items, Newline, UTF8_MARK};
use crate::split::{ByName, EndMarks, FindsItems, Scanned, SplitterOf, scan_message, text_options};

/// Splits text into lines, with their ends. A byte order mark is a gap.
///
/// ```
/// let parts = fragmenta::Lines::new().header_lines(1).batch(2).split(&"h\n1\n2\n3\n".into())?;
/// assert!(parts.iter().map(|part| part.to_bytes()).eq(["h\n1\n2\n", "h\n3\n"]));
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub type Lines = SplitterOf<LinesOptions>;

/// The options that only [`Lines`] has.
#[derive(Clone, Debug, Default)]
pub struct LinesOptions {
    header_lines: u64,
    header_prefix: Option<Bytes>,
    trim: bool,
    newline: Newline,
    record_start: Option<RecordStart>,
}

impl FindsItems for LinesOptions {}

impl Lines {
    /// One fragment for each line.
    pub fn new() -> Self {
        Self::default()
    }

    /// Repeats this many leading lines in each fragment. Input that has lines, but fewer, is an error.
    #[must_use]
    pub fn header_lines(mut self, lines: u64) -> Self {
        self.options.header_lines = lines;
        self
    }

    /// Repeats the leading lines that start with `prefix` in each fragment.
    #[must_use]
    pub fn header_prefix(mut self, prefix: impl AsRef<[u8]>) -> Self {
        self.options.header_prefix = Some(Bytes::copy_from_slice(prefix.as_ref()));
        self
    }

    /// Drops each fragment's final line ends, and the fragments that this leaves empty.
    #[must_use]
    pub fn trim(mut self, trim: bool) -> Self {
        self.options.trim = trim;
        self
    }

    /// What ends a line. By default LF, CRLF and CR all do.
    #[must_use]
    pub fn newline(mut self, newline: Newline) -> Self {
        self.options.newline = newline;
        self
    }

    /// Makes items of records, each of which begins at a line in which the regular expression matches. The line is
    /// searched without its end. Lines before the first match are a record too.
    ///
    /// # Errors
    /// If `pattern` is not a regular expression in the syntax of the `regex` crate.
    pub fn record_start(mut self, pattern: &str) -> Result<Self> {
        self.options.record_start = Some(RecordStart::new(pattern)?);
        Ok(self)
    }

    #[inline(always)]
    fn scanner(&self, header: Header) -> Result<LinesScanner> {
        Ok(LinesScanner::new(self.common.isa()?, self.options.newline, header, self.options.record_start.clone()))
    }

    #[inline(always)]
    fn setup_with(&self, scanner: LinesScanner) -> Result<Setup> {
        let LinesOptions { trim, newline, ref record_start, .. } = self.options;
        let pattern = record_start.as_ref().map(|start| start.pattern.clone()).unwrap_or_default();
        let setup = Setup { trim, is_uniform: true, ..Setup::new(scanner, Format::Lines, &self.common)? };
        Ok(setup.cutting_by(edit::flags(trim, newline, record_start.is_some()), pattern))
    }

    /// What ends a line, if each line is an item and no other option is set.
    #[inline(always)]
    fn only_newline(&self) -> Option<Newline> {
        let is_plain = matches!(
            self.options,
            LinesOptions { header_lines: 0, header_prefix: None, trim: false, record_start: None, .. }
        );
        is_plain.then_some(self.options.newline)
    }

    #[inline(never)]
    fn scan_message_with_options(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        if self.options.trim {
            return None;
        }
        scan_message(self.scanner(self.header().ok()?).ok()?, bytes, items)
    }

    #[inline(always)]
    fn header(&self) -> Result<Header> {
        Ok(match (self.options.header_lines, &self.options.header_prefix) {
            (0, None) => Header::None,
            (lines, None) => Header::Lines(lines),
            (0, Some(prefix)) if prefix.is_empty() => return Err(Error::option("header_prefix", "must not be empty")),
            (0, Some(prefix)) => Header::Prefix(prefix.clone()),
            (_, Some(_)) => {
                return Err(Error::option("header_prefix", message!("cannot be combined with `header_lines`")));
            }
        })
    }
}

impl Resumable for Lines {
    fn resume(&self, context: Option<&Bytes>) -> Result<Resumed> {
        Resumed::with_wrapper(if context.is_some() { self.setup_past_header() } else { self.setup(None) }?, context)
    }
}

impl Scanned for Lines {
    fn resumable(&self) -> Option<&dyn Resumable> {
        self.seek().map(|_| self as &dyn Resumable)
    }

    #[inline(always)]
    fn setup(&self, _: Option<&Content>) -> Result<Setup> {
        let header = self.header()?;
        self.setup_with(self.scanner(header)?)
    }

    #[inline(always)]
    fn scan_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        let Some(newline) = self.only_newline() else { return self.scan_message_with_options(bytes, items) };
        self.common.isa().ok()?.run(MessageLines { bytes, newline, items });
        Some(())
    }

    #[inline(always)]
    fn mark_message(&self, bytes: &[u8]) -> Option<EndMarks> {
        if !(1..=8 * size_of::<EndMarks>()).contains(&bytes.len()) || bytes[0] == UTF8_MARK[0] {
            return None;
        }
        Some(self.common.isa().ok()?.run(MessageMarks { bytes, newline: self.only_newline()? }))
    }

    fn seek(&self) -> Option<Seek<'_>> {
        // A trimmed range lacks the end of its last line, which may change what `record_start` makes of that line.
        (!self.options.trim || self.options.record_start.is_none()).then_some(Seek::Anywhere)
    }

    fn setup_past_header(&self) -> Result<Setup> {
        self.setup_with(self.scanner(Header::None)?.past_header())
    }
}

choices!(Newline { "any" => Any, "lf" => Lf });

impl Options for Lines {
    fn table() -> Table<Self> {
        options!(|lines: Self| {
            /// Repeat this many leading lines in each fragment.
            header_lines: u64;
            /// Repeat the leading lines that start with this text in each fragment.
            header_prefix: Literal;
            /// Drop each fragment's final line ends, and the fragments that this leaves empty.
            trim: bool;
            /// What ends a line: any of LF, CRLF and CR, or only LF.
            newline: Newline = "any" [label("KIND")];
            /// Make records of several lines, each from a line that this regex matches.
            record_start: Pattern;
        })
        .and(text_options())
    }
}

impl ByName for Lines {
    const SUMMARY: &str = "Lines, or records of several lines";
    const EXAMPLES: &[&str] = &[
        "app.log.gz `batch=100000`",
        "calls.vcf `header_prefix=#` `max_size=1GB`",
        "reads.fasta `record_start=^>` `batch=1000`",
    ];

    fn unconfigured() -> Self {
        Self::new()
    }
}
