//! Detects the dialect and the title, by reading the first rows with each likely delimiter.
//!
//! The answer must not depend on how the content arrives, so it is given at one of three fixed places: after the first
//! row or two if those are conclusive, after the 100th row, or at the end of the content or of its first MiB.

mod cells;
mod header;
mod plain;
mod sample;
mod score;
mod title;

use std::ops::Range;

use self::plain::PlainWidth;
use self::sample::Sample;
use super::dialect::{Dialect, is_blank_line};
use super::fast::RowEnds;
use super::scanner::Options;
use crate::error::Result;
use crate::simd::Isa;
use crate::split::scanner::Window;

/// The delimiters that are detected. The first is for a file of one column.
const DELIMITERS: [u8; 4] = *b",;\t|";
const MAX_ROWS: usize = 100;
/// With a wrong delimiter a quote may never close, so rows alone do not bound the sample.
const MAX_BYTES: usize = 1 << 20;

#[inline(always)]
fn is_delimiter(byte: &u8) -> bool {
    DELIMITERS.iter().any(|delimiter| delimiter == byte)
}

pub(super) struct Detected {
    pub dialect: Dialect,
    pub title_rows: u64,
}

pub(super) struct Detector {
    options: Options,
    candidates: Vec<Candidate>,
}

/// The rows that one delimiter has given so far.
struct Candidate {
    search: RowEnds,
    line_start: u64,
    rows_to_skip: u64,
    rows: Vec<Range<u64>>,
}

impl Detector {
    /// The first row starts at `start`, or after blank lines there.
    pub fn new(isa: Isa, options: Options, start: u64) -> Self {
        let Options { delimiter, quote, escape, skip_rows, .. } = options;
        let delimiters = if delimiter.is_some() { delimiter.as_slice() } else { &DELIMITERS };
        let candidates = delimiters.iter().filter(|&&byte| ![quote, escape].contains(&Some(byte))).map(|&delimiter| {
            // Until the header shows whether spaces are padding, a quote may open after them.
            let skips_spaces = options.skips_spaces.unwrap_or(options.header_rows() > 0 && delimiter != b' ');
            let search = RowEnds::new(isa, Dialect { delimiter, quote, escape, skips_spaces }, start);
            Candidate { search, line_start: start, rows_to_skip: skip_rows.unwrap_or(0), rows: Vec::new() }
        });
        Self { options, candidates: candidates.collect() }
    }

    /// Gives `None` until there are enough bytes. The window starts where the content does.
    pub fn detect(&mut self, window: Window, is_whole: bool) -> Result<Option<Detected>> {
        let is_whole = is_whole || window.bytes.len() >= MAX_BYTES;
        let window = Window { bytes: &window.bytes[..window.bytes.len().min(MAX_BYTES)], ..window };
        let (options, conclusive_rows) = (self.options, conclusive_rows(self.options));
        for candidate in &mut self.candidates {
            // Rows are judged once, however small the pieces that the content comes in.
            let is_new = conclusive_rows == 0 || candidate.rows.len() < conclusive_rows;
            if is_new && candidate.read(window, is_whole, conclusive_rows) {
                let sample = candidate.sample(window, conclusive_rows);
                if sample.is_conclusive(options, None) {
                    return Ok(Some(sample.detected(0, options)));
                }
            }
        }
        if !self.candidates.iter_mut().all(|candidate| candidate.read(window, is_whole, MAX_ROWS) || is_whole) {
            return Ok(None);
        }
        let samples: Vec<_> = self.candidates.iter().map(|candidate| candidate.sample(window, MAX_ROWS)).collect();
        let (sample, title_rows) = score::choose(&samples, options)?;
        header::check(sample, title_rows, options)?;
        Ok(Some(sample.detected(title_rows, options)))
    }
}

/// How many rows can be conclusive. Where the options leave only the padding open, the header alone settles it.
fn conclusive_rows(options: Options) -> usize {
    if options.delimiter.is_none() || options.header_rows.is_none() || options.may_have_title() {
        2
    } else {
        usize::from(options.header_rows() > 0 && options.skips_spaces.is_none())
    }
}

/// The first step of a shortcut that spares a plain table the [`Detector`]. Only the first delimiter outside quotes can
/// be conclusive, so this gives the dialect with that one.
#[inline(always)]
pub(super) fn likely_dialect(options: Options, bytes: &[u8]) -> Option<Dialect> {
    let Options { delimiter, quote, escape, skip_rows: None | Some(0), .. } = options else { return None };
    let dialect = Dialect { delimiter: 0, quote, escape, skips_spaces: options.skips_spaces == Some(true) };
    let is_likely = |byte: &u8| is_delimiter(byte) && ![quote, escape].contains(&Some(*byte));
    let delimiter = delimiter.or_else(|| bytes[dialect.quoted_len(bytes)?..].iter().copied().find(is_likely))?;
    Some(Dialect { delimiter, ..dialect })
}

/// The second step: whether the first rows that a search has found in the likely dialect are conclusive. If they are, the
/// scan goes on from that search.
#[inline(always)]
pub(super) fn is_plain_table(options: Options, window: Window, search: &RowEnds) -> bool {
    let start = search.searched.start;
    let mut rows = [start..start, start..start];
    let (rows, mut end) = (&mut rows[..conclusive_rows(options)], start);
    for (row, next_end) in rows.iter_mut().zip(search.offsets()) {
        *row = std::mem::replace(&mut end, next_end)..next_end;
    }
    let is_row = |row: &Range<u64>| row.end <= MAX_BYTES as u64 && !is_blank_line(window.get(row.clone()));
    let sample = Sample { dialect: search.dialect, window, rows };
    if !rows.iter().all(is_row) {
        return false;
    }
    let plain_width = search.isa.run(PlainWidth { dialect: search.dialect, window, rows });
    // A field that starts with a space may be padded, which only the detector allows for.
    sample.is_conclusive(options, plain_width) && (plain_width.is_some() || !sample.has_leading_space())
}

impl Candidate {
    /// Reads on, and says whether there are `wanted` rows now.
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

    fn sample<'a>(&'a self, window: Window<'a>, most_rows: usize) -> Sample<'a> {
        Sample { dialect: self.search.dialect, window, rows: &self.rows[..self.rows.len().min(most_rows)] }
    }
}
