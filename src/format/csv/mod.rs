//! The options of [`Csv`].

pub(crate) mod describe;
mod detect;
pub(crate) mod dialect;
pub(crate) mod edit;
mod exact;
mod fast;
pub(crate) mod join;
#[cfg(feature = "record")]
pub(crate) mod records;
mod resume;
mod rows;
pub(super) mod rules;
pub(crate) mod scanner;

use self::dialect::Dialect;
use self::scanner::{CsvScanner, LayoutSlot, scan_plain_table};
use crate::content::Content;
use crate::error::{Error, Result, message};
use crate::fragment::Format;
use crate::options::{Options, Table, options};
use crate::split::driver::Setup;
use crate::split::plan::Resumable;
use crate::split::scanner::Items;
use crate::split::{ByName, FindsItems, Scanned, SplitterOf, scan_message, text_options};

/// Splits CSV into rows, with their ends. Each fragment repeats the header, with any byte order mark.
///
/// A quote opens only at a field's start, and only spaces may follow its closing one. Blank lines are not rows. The
/// first 100 rows decide the delimiter, and whether a title stands above the header, unless options do.
///
/// ```
/// let parts = fragmenta::Csv::new().batch(2).split(&"id;note\n1;\"two\nlines\"\n2;b\n3;c\n".into())?;
/// assert!(parts.iter().map(|part| part.to_bytes()).eq(["id;note\n1;\"two\nlines\"\n2;b\n", "id;note\n3;c\n"]));
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub type Csv = SplitterOf<CsvOptions>;

/// The options that only [`Csv`] has.
#[derive(Clone, Debug, Default)]
pub struct CsvOptions {
    reading: scanner::Options,
    slot: Option<LayoutSlot>,
}

impl FindsItems for CsvOptions {}

impl Csv {
    /// One fragment for each row, under one header row.
    pub fn new() -> Self {
        Self::default()
    }

    /// Repeats this many rows in each fragment. The default is 1. With 0 there is no header, and no title is looked
    /// for. Input that has rows, but fewer, is an error. So is a first row that looks like data, unless this is set.
    #[must_use]
    pub fn header_rows(mut self, rows: u64) -> Self {
        self.options.reading.header_rows = Some(rows);
        self
    }

    /// The byte between fields. By default it is detected: comma, semicolon, tab or bar.
    #[must_use]
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.options.reading.delimiter = Some(delimiter);
        self
    }

    /// The byte around a field that holds delimiters or line ends. The default is `"`. With `None` nothing is quoted.
    #[must_use]
    pub fn quote(mut self, quote: impl Into<Option<u8>>) -> Self {
        self.options.reading.quote = quote.into();
        self
    }

    /// A byte that makes the next one text, inside quotes or outside. By default there is none. A doubled quote is
    /// text either way.
    #[must_use]
    pub fn escape(mut self, escape: u8) -> Self {
        self.options.reading.escape = Some(escape);
        self
    }

    /// Passes over this many rows above the header; blank lines do not count. By default a title is detected, which
    /// any number turns off.
    #[must_use]
    pub fn skip_rows(mut self, rows: u64) -> Self {
        self.options.reading.skip_rows = Some(rows);
        self
    }

    /// Passes over the rows whose fields have only whitespace, such as `,,,`, which is how spreadsheets save a blank
    /// row. Like blank lines, they are then gaps, or stay uncounted inside a batch. By default they are rows.
    #[must_use]
    pub fn skip_empty(mut self, skip: bool) -> Self {
        self.options.reading.skip_empty = skip;
        self
    }

    /// A splitter that guesses nothing, and to which every row is an item.
    pub(crate) fn of_dialect(Dialect { delimiter, quote, escape, skips_spaces }: Dialect) -> Self {
        let mut csv = Self::new().delimiter(delimiter).quote(quote).skip_rows(0).header_rows(0).max_item(u64::MAX);
        (csv.options.reading.escape, csv.options.reading.skips_spaces) = (escape, Some(skips_spaces));
        csv
    }

    /// A splitter for one content, and the place where it will put the dialect and the header that it finds.
    pub(crate) fn observed(&self) -> (Self, LayoutSlot) {
        let slot = LayoutSlot::default();
        let mut observed = self.clone();
        observed.options.slot = Some(slot.clone());
        (observed, slot)
    }

    #[inline(always)]
    fn scanner(&self) -> Result<CsvScanner> {
        let options = self.checked_options()?;
        Ok(CsvScanner::new(self.common.isa()?, options, self.options.slot.clone()))
    }

    #[inline(never)]
    fn scan_any_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        scan_message(self.scanner().ok()?, bytes, items)
    }

    #[inline(always)]
    fn checked_options(&self) -> Result<scanner::Options> {
        let scanner::Options { delimiter, quote, escape, .. } = self.options.reading;
        // To name the quote as its own escape, as PostgreSQL does, is to ask for doubling.
        let escape = escape.filter(|_| escape != quote);
        for (name, byte) in [("delimiter", delimiter), ("quote", quote), ("escape", escape)] {
            if matches!(byte, Some(b'\r' | b'\n')) {
                return Err(Error::option(name, "must not be a line end"));
            }
        }
        if delimiter.is_some() && [quote, escape].contains(&delimiter) {
            return Err(Error::option("delimiter", message!("must differ from `quote` and `escape`")));
        }
        Ok(scanner::Options { escape, ..self.options.reading })
    }
}

impl Scanned for Csv {
    fn resumable(&self) -> Option<&dyn Resumable> {
        Some(self)
    }

    #[inline(always)]
    fn setup(&self, _: Option<&Content>) -> Result<Setup> {
        let scanner = self.scanner()?;
        let flags = crate::fragment::flags_of([(edit::SKIPS_EMPTY, self.options.reading.skip_empty)]);
        Ok(Setup { is_uniform: true, ..Setup::new(scanner, Format::Csv, &self.common)? }
            .cutting_by(flags, Default::default()))
    }

    #[inline]
    fn scan_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        if scan_plain_table(self.common.isa().ok()?, self.checked_options().ok()?, bytes, items).is_some() {
            return Some(());
        }
        self.scan_any_message(bytes, items)
    }
}

impl Csv {
    /// The options that say how CSV is written, which joining and partitioning take too.
    pub(crate) fn own_options() -> Table<Self> {
        options!(|csv: Self| {
            /// The number of rows in the header. With 0 there is none. The default is 1, unless the first row looks like data.
            header_rows: u64;
            /// The byte between fields, such as a semicolon. By default the first rows decide.
            delimiter: u8;
            /// The byte that encloses a field. With empty text, nothing is quoted.
            quote: Option<u8> = "\"" [rare()];
            /// A byte that makes the next one plain text, such as a backslash.
            escape: u8 [rare()];
            /// Pass over this many rows above the header. By default the first rows tell whether there is a title.
            skip_rows: u64;
            /// Pass over rows whose cells are all empty, as spreadsheets save them.
            skip_empty: bool [rare()];
        })
    }
}

impl Options for Csv {
    fn table() -> Table<Self> {
        Self::own_options().and(text_options())
    }
}

impl ByName for Csv {
    const SUMMARY: &str = "CSV rows, each fragment with the header";
    const EXAMPLES: &[&str] = &["sales.csv `batch=1000000`", r"export.txt `delimiter=\t` `quote=` `max_size=100MB`"];

    fn unconfigured() -> Self {
        Self::new()
    }
}
