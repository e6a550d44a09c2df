//! The CSV scanner, which makes items of the rows and a wrapper of the header.
//!
//! It works in three steps. `detect` finds the delimiter and any title from the first rows, `fast` finds the line ends
//! that lie outside quotes, and `rows` sorts those lines into title, header, blank lines and items. Where `fast` sees
//! a doubtful quote, `exact` checks the rows.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::detect::{Detected, Detector, is_plain_table, likely_dialect};
use super::dialect::{Dialect, is_blank_line};
use super::fast::RowEnds;
use super::fast::scout::CsvScout;
use super::rows::RowSorter;
use crate::error::{Error, Message, Result};
use crate::simd::Isa;
use crate::split::scanner::{Items, Scanner, Window};

/// What the user has said about the file. `None` leaves a thing to be detected, but turns a quote or an escape off.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub delimiter: Option<u8>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub header_rows: Option<u64>,
    pub skip_rows: Option<u64>,
    pub skip_empty: bool,
    pub skips_spaces: Option<bool>,
}

impl Default for Options {
    fn default() -> Self {
        let Dialect { quote, escape, .. } = Dialect::default();
        Self {
            delimiter: None,
            quote,
            escape,
            header_rows: None,
            skip_rows: None,
            skip_empty: false,
            skips_spaces: None,
        }
    }
}

impl Options {
    pub fn header_rows(self) -> u64 {
        self.header_rows.unwrap_or(1)
    }

    /// Without a header, a short first row is more likely data than a title.
    pub fn may_have_title(self) -> bool {
        self.skip_rows.is_none() && self.header_rows() > 0
    }
}

/// What a scan has found above the first row.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub dialect: Dialect,
    /// The rows above the header, whether detected or given as `skip_rows`.
    pub title_rows: u64,
    /// The header rows with their ends, without the byte order mark.
    pub header: Bytes,
}

/// Filled once the header is complete, which is before the first fragment.
pub(crate) type LayoutSlot = Arc<OnceLock<Layout>>;

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

pub(crate) struct CsvScanner {
    isa: Isa,
    options: Options,
    slot: Option<LayoutSlot>,
    detector: Option<Detector>,
    /// `None` until the dialect is known.
    table: Option<(RowEnds, RowSorter)>,
}

impl CsvScanner {
    #[inline(always)]
    pub fn new(isa: Isa, options: Options, slot: Option<LayoutSlot>) -> Self {
        Self { isa, options, slot, detector: None, table: None }
    }

    #[inline(always)]
    fn search_plain_table(&self, dialect: Dialect, window: Window, range: Range<u64>) -> Option<RowEnds> {
        let mut search = RowEnds::new(self.isa, dialect, range.start);
        search.advance(window, range.end);
        is_plain_table(self.options, window, &search).then_some(search)
    }

    /// Sets `table` once there are enough bytes to know the dialect. It may take the rows up to `until` as well.
    fn detect(&mut self, window: Window, until: u64, is_whole: bool, items: &mut Items) -> Result<()> {
        match window.from(0) {
            _ if self.options.delimiter.is_some() => {}
            start if start.starts_with(ZIP_SIGNATURE) => {
                let hint = "save a workbook as CSV, or take the files out of a zip with the archive splitter";
                return Err(Error::format(0, "this is a zip or an Excel workbook, and not CSV").with_hint(hint));
            }
            start if ZIP_SIGNATURE.starts_with(start) && !is_whole => return Ok(()),
            _ => {}
        }
        let Some(start) = window.mark_len(is_whole) else { return Ok(()) };
        let (search, detected) = if self.detector.is_none()
            && let Some(dialect) = likely_dialect(self.options, window.get(start..until.max(start)))
            && let Some(search) = self.search_plain_table(dialect, window, start..until)
        {
            (search, Detected { dialect, title_rows: 0 })
        } else {
            let detector = self.detector.get_or_insert_with(|| Detector::new(self.isa, self.options, start));
            let Some(detected) = detector.detect(window, is_whole)? else { return Ok(()) };
            self.detector = None;
            (RowEnds::new(self.isa, detected.dialect, start), detected)
        };
        let (search, rows) =
            self.table.insert((search, RowSorter::new(detected, self.options, start, self.slot.take())));
        rows.begin_body_if_due(window, items)?;
        rows.take_all(window, search, items)
    }
}

/// Pushes the rows of a small message that is a plain table: one header row, no blank line and no doubtful quote. That
/// leaves nothing to sort. For any other message it pushes nothing and gives `None`.
#[inline(always)]
pub(super) fn scan_plain_table(isa: Isa, options: Options, bytes: &[u8], items: &mut Items) -> Option<()> {
    if options.header_rows() != 1 || options.skip_empty || bytes.starts_with(ZIP_SIGNATURE) {
        return None;
    }
    let window = Window { bytes, base: 0 };
    let (start, end) = (window.mark_len(true)?, window.end());
    let mut search = RowEnds::new(isa, likely_dialect(options, window.from(start))?, start);
    search.advance(window, end);
    let is_doubtful = search.may_have_blank || search.may_be_misquoted || search.state.is_quoted;
    let (&header_end, ends) = search.ends.as_slice().split_first()?;
    if is_doubtful
        || search.searched.end < end
        || is_blank_line(window.from(start))
        || !is_plain_table(options, window, &search)
    {
        return None;
    }
    let first_row = start + u64::from(header_end);
    let row_ends = items.ranges().restart_spaced(first_row, 0);
    row_ends.extend(ends.iter().map(|&end| start + u64::from(end)));
    if *row_ends.last().unwrap_or(&first_row) < end {
        row_ends.push(end);
    }
    Some(())
}

impl Scanner for CsvScanner {
    type Scout = CsvScout;

    fn scan(&mut self, window: Window, until: u64, scouted: Option<&mut CsvScout>, items: &mut Items) -> Result<()> {
        if self.table.is_none() {
            self.detect(window, until, false, items)?;
        }
        let Some((search, rows)) = &mut self.table else { return Ok(()) };
        if let Some(scout) = scouted {
            search.advance(window, scout.found.searched.start);
            rows.take_all(window, search, items)?;
            if search.searched.end == scout.found.searched.start && search.state == scout.assumed {
                (search.searched.end, search.state) = (scout.found.searched.end, scout.found.state);
                return rows.take_all(window, &scout.found, items);
            }
            scout.correct(search.state);
        }
        if search.searched.end >= until {
            return Ok(());
        }
        search.advance(window, until);
        rows.take_all(window, search, items)
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        if self.table.is_none() {
            self.detect(window, 0, true, items)?;
        }
        if self.table.as_ref().is_some_and(|(search, _)| search.searched.end < window.end()) {
            self.scan(window, window.end(), None, items)?;
        }
        let (search, rows) = self.table.as_mut().expect("the whole content settles the dialect");
        rows.finish(window, search.state.is_quoted, items)
    }

    fn scout(&self) -> Option<CsvScout> {
        self.table.as_ref().map(|(search, _)| CsvScout::new(search))
    }

    fn hold(&self) -> u64 {
        self.table.as_ref().map_or(0, |(_, rows)| rows.hold())
    }

    fn open_item(&self) -> Option<Range<u64>> {
        // The bytes that the detector holds have a limit of their own, so they must not count as a gap.
        Some(self.table.as_ref().map_or(0..0, |(_, rows)| rows.line_start..rows.searched))
    }

    /// A blank line may turn up after any number of rows.
    fn has_gaps(&self) -> bool {
        true
    }

    fn notes(&self) -> Vec<Message> {
        self.table.as_ref().map(|(_, rows)| rows.notes()).unwrap_or_default()
    }
}

pub(super) fn count_rows(rows: u64) -> String {
    if rows == 1 { "1 row".into() } else { format!("{rows} rows") }
}
