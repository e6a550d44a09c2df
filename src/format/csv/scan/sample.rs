//! Reads the first rows with each likely delimiter, until they settle the delimiter and the title.
//!
//! The answer depends on the content alone. It is given at one of three places: after a first row or two that leave no
//! doubt, after the 100th row, or where the content or the sample ends.

use std::ops::Range;

use super::dialect::{Dialect, is_blank_line};
use super::row_ends::RowEnds;
use super::shape::{DELIMITERS, Reading, Verdict};
use super::{Options, shape};
use crate::error::Result;
use crate::simd::Isa;
use crate::split::scanner::Window;

const MOST_ROWS: usize = 100;
/// With a wrong delimiter a quote may never close, so rows alone do not bound the sample.
const MOST_BYTES: usize = 1 << 20;

pub(super) struct Sample {
    options: Options,
    candidates: Vec<Candidate>,
}

struct Candidate {
    search: RowEnds,
    line_start: u64,
    rows_to_skip: u64,
    rows: Vec<Range<u64>>,
}

impl Sample {
    /// The first row starts at `start`, or after blank lines there.
    pub fn new(isa: Isa, options: Options, start: u64) -> Self {
        let Options { delimiter, quote, escape, skip_rows, .. } = options;
        let delimiters = if delimiter.is_some() { delimiter.as_slice() } else { &DELIMITERS };
        let candidates = delimiters.iter().filter(|&&byte| ![quote, escape].contains(&Some(byte))).map(|&delimiter| {
            let search = RowEnds::new(isa, Dialect { delimiter, quote, escape }, start);
            Candidate { search, line_start: start, rows_to_skip: skip_rows.unwrap_or(0), rows: Vec::new() }
        });
        Self { options, candidates: candidates.collect() }
    }

    /// `None` until there are bytes enough. The window starts where the content does.
    pub fn decide(&mut self, window: Window, is_whole: bool) -> Result<Option<Verdict>> {
        let is_whole = is_whole || window.bytes.len() >= MOST_BYTES;
        let window = Window { bytes: &window.bytes[..window.bytes.len().min(MOST_BYTES)], ..window };
        let (options, telling_rows) = (self.options, telling_rows(self.options));
        for candidate in &mut self.candidates {
            // Rows are judged once, however small the pieces that the content comes in.
            let is_new = telling_rows == 0 || candidate.rows.len() < telling_rows;
            if is_new && candidate.read(window, is_whole, telling_rows) {
                let reading = candidate.reading(window, telling_rows);
                if reading.leaves_no_doubt() {
                    return Ok(Some(Verdict { dialect: reading.dialect, title_rows: 0 }));
                }
            }
        }
        if !self.candidates.iter_mut().all(|candidate| candidate.read(window, is_whole, MOST_ROWS) || is_whole) {
            return Ok(None);
        }
        let readings: Vec<_> = self.candidates.iter().map(|candidate| candidate.reading(window, MOST_ROWS)).collect();
        shape::judge(&readings, options).map(Some)
    }
}

/// The rows that can leave no doubt: two where the delimiter is in question, and one where only a title is.
fn telling_rows(options: Options) -> usize {
    if options.delimiter.is_none() { 2 } else { usize::from(options.may_have_title()) }
}

/// The short way for a plain table: searches from `start` to `until` with the first delimiter that is not quoted, which
/// is the only one that can leave no doubt. Gives the search if it does.
#[inline]
pub(super) fn glance(isa: Isa, options: Options, window: Window, start: u64, until: u64) -> Option<RowEnds> {
    let Options { delimiter, quote, escape, skip_rows: None | Some(0), .. } = options else { return None };
    let (dialect, bytes) = (Dialect { delimiter: 0, quote, escape }, window.get(start..until.max(start)));
    let is_likely = |byte: &u8| DELIMITERS.contains(byte) && ![quote, escape].contains(&Some(*byte));
    let delimiter = delimiter.or_else(|| bytes[dialect.quoted_len(bytes)?..].iter().copied().find(is_likely))?;
    let mut search = RowEnds::new(isa, Dialect { delimiter, ..dialect }, start);
    search.advance(window, until);
    let mut rows = [start..start, start..start];
    let (rows, mut end) = (&mut rows[..telling_rows(options)], start);
    for (row, next_end) in rows.iter_mut().zip(search.offsets()) {
        *row = std::mem::replace(&mut end, next_end)..next_end;
    }
    let is_row = |row: &Range<u64>| row.end <= MOST_BYTES as u64 && !is_blank_line(window.get(row.clone()));
    (rows.iter().all(is_row) && Reading { dialect: search.dialect, window, rows }.leaves_no_doubt()).then_some(search)
}

impl Candidate {
    /// Gives whether it has `wanted` rows now.
    fn read(&mut self, window: Window, is_whole: bool, wanted: usize) -> bool {
        let mut step = 256;
        while self.rows.len() < wanted {
            let until = window.end().min(self.search.searched.end + step);
            self.search.advance(window, until);
            let last_end = Some(window.end()).filter(|&end| is_whole && end == until);
            for end in self.search.offsets().chain(last_end) {
                let line = std::mem::replace(&mut self.line_start, end)..end;
                if !is_blank_line(window.get(line.clone())) {
                    match self.rows_to_skip {
                        0 => self.rows.push(line),
                        _ => self.rows_to_skip -= 1,
                    }
                }
            }
            if until == window.end() {
                break;
            }
            step = (2 * step).min(4096);
        }
        self.rows.len() >= wanted
    }

    fn reading<'a>(&'a self, window: Window<'a>, most_rows: usize) -> Reading<'a> {
        Reading { dialect: self.search.dialect, window, rows: &self.rows[..self.rows.len().min(most_rows)] }
    }
}
