//! Cuts one chunk after another.
//!
//! How much text a cut looks at depends only on the content and the options. The scanner waits until all of that has
//! come, so a pipe gives the same chunks and the same error as a file.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use unicode_segmentation::UnicodeSegmentation;

use super::boundaries::Boundaries;
use super::cut::{self, Function, count_characters, is_continuation, skip_characters};
use super::search::{Sample, Search};
use super::{Measure, TextOptions};
use crate::error::{Error, Result, message};
use crate::fragment::Wrapper;
use crate::split::Oversize;
use crate::split::scanner::{Items, Scanner, Window};

/// The bytes past a chunk's longest possible end that may decide whether there is a boundary. In `etc. 12 more`, only
/// the `m` shows that the sentence goes on.
const LOOKAHEAD: usize = 256;
/// The first guess for a function's unit, which suits tokens of English.
const BYTES_PER_UNIT: usize = 5;

pub(super) struct TextScanner {
    options: TextOptions,
    max_size: u64,
    oversize: Oversize,
    /// The length of the byte order mark, once that is known.
    mark: Option<u64>,
    /// Where the next body starts.
    start: u64,
    text: Copied,
    /// How many bytes of body to try next, where a function measures or a grapheme is over `max_size`.
    reach: usize,
    /// What a function has said of the next chunk so far.
    search: Search,
    is_in_long_grapheme: bool,
    /// There is nothing to do before the window goes past this offset.
    wait_for: u64,
}

/// The next chunk's overlap, and the text after it. It is a copy, as a `str` must stay valid and mapped bytes can change.
#[derive(Default)]
struct Copied {
    bytes: Vec<u8>,
    overlap: usize,
}

/// The content from the start of the next body, as far as it has come.
#[derive(Clone, Copy)]
struct Rest<'a> {
    bytes: &'a [u8],
    offset: u64,
    is_all: bool,
}

/// What came of trying to cut one chunk. Lengths are those of the body.
enum Step {
    /// With the offset in the copied text at which the next overlap starts, if there is to be one.
    Chunk {
        len: usize,
        next_overlap: Option<usize>,
    },
    /// More than this many bytes are needed.
    Wait(usize),
    /// The chunk is longer than this, and the scanner is ready to look further.
    Longer(usize),
    NothingFits,
}

impl Copied {
    /// The overlap, and up to `len` bytes of the rest in whole characters. `None` if those have not all come.
    fn read(&mut self, rest: Rest, len: usize) -> Result<Option<&str>> {
        let end = match rest.bytes.get(len) {
            Some(_) => (len.saturating_sub(3)..=len).rfind(|&at| !is_continuation(rest.bytes[at])).unwrap_or(len),
            None if rest.is_all => rest.bytes.len(),
            None => return Ok(None),
        };
        self.bytes.truncate(self.overlap);
        self.bytes.extend_from_slice(&rest.bytes[..end]);
        let invalid_at = |valid: usize| utf8_error(rest.offset + (valid - self.overlap) as u64);
        simdutf8::compat::from_utf8(&self.bytes).map(Some).map_err(|error| invalid_at(error.valid_up_to()))
    }

    fn keep_as_overlap(&mut self, range: Range<usize>) {
        self.overlap = range.len();
        self.bytes.copy_within(range, 0);
    }
}

pub(super) fn utf8_error(offset: u64) -> Error {
    Error::format(offset, "the text is not UTF-8")
}

impl TextScanner {
    pub fn new(options: TextOptions, max_size: u64, oversize: Oversize) -> Self {
        Self {
            options,
            max_size,
            oversize,
            mark: None,
            start: 0,
            text: Copied::default(),
            reach: to_usize(max_size).saturating_mul(BYTES_PER_UNIT),
            search: Search { max_size, samples: Vec::new() },
            is_in_long_grapheme: false,
            wait_for: 0,
        }
    }

    fn advance(&mut self, window: Window, until: u64, is_all: bool, items: &mut Items) -> Result<()> {
        if self.mark.is_none() {
            self.mark = window.mark_len(is_all);
            self.start = self.mark.unwrap_or(0);
        }
        let function = self.options.function.clone();
        while self.mark.is_some() && self.start < until && (is_all || window.end() > self.wait_for) {
            let rest = Rest { bytes: window.from(self.start), offset: self.start, is_all };
            let step = match &function {
                _ if self.is_in_long_grapheme => self.cut_long_grapheme(rest)?,
                Some(function) => self.cut_measured(rest, &**function)?,
                None => self.cut_counted(rest)?,
            };
            match step {
                Step::Chunk { len, next_overlap } => self.push(len, next_overlap, items)?,
                Step::Wait(len) => self.wait_for = self.start.saturating_add(len as u64),
                Step::Longer(len) => items.check_size("item", self.start..self.start + len as u64)?,
                Step::NothingFits => self.make_room()?,
            }
        }
        Ok(())
    }

    fn push(&mut self, len: usize, next_overlap: Option<usize>, items: &mut Items) -> Result<()> {
        if self.options.overlap > 0 {
            let prefix = Bytes::copy_from_slice(&self.text.bytes[..self.text.overlap]);
            items.begin_run(&Arc::new(Wrapper { prefix, ..Wrapper::NONE }), self.start)?;
        }
        items.push(self.start..self.start + len as u64);
        self.start += len as u64;
        self.text.keep_as_overlap(next_overlap.map_or(0..0, |start| start..self.text.overlap + len));
        self.search.samples.clear();
        self.is_in_long_grapheme = false;
        Ok(())
    }

    /// Follows a cut at which not even one grapheme fitted.
    fn make_room(&mut self) -> Result<()> {
        if self.text.overlap > 0 {
            self.text.overlap = 0;
            self.search.samples.clear();
        } else if self.oversize == Oversize::Allow {
            (self.is_in_long_grapheme, self.reach) = (true, LOOKAHEAD);
        } else {
            let problem = message!("this grapheme alone is over `max_size` {}", self.max_size);
            return Err(
                Error::limit(self.start, problem).with_hint(message!("raise `max_size`, or give `oversize=allow`"))
            );
        }
        Ok(())
    }

    fn cut_counted(&mut self, rest: Rest) -> Result<Step> {
        let TextOptions { measure, overlap, .. } = self.options;
        let (body, max_size) = (self.text.overlap, to_usize(self.max_size));
        let used = match measure {
            Measure::Bytes => body,
            Measure::Characters => count_characters(&self.text.bytes[..body]),
        };
        let to_half = max_size.div_ceil(2).saturating_sub(used);
        let to_full = max_size - used - to_half;
        let half_and_full = match measure {
            Measure::Bytes => Ok((to_half, to_half + to_full)),
            Measure::Characters => skip_characters(rest.bytes, to_half)
                .and_then(|half| Ok((half, half + skip_characters(&rest.bytes[half..], to_full)?))),
        };
        let (half, full) = match half_and_full {
            Ok(lengths) => lengths,
            Err(_) if rest.is_all => (rest.bytes.len(), rest.bytes.len()),
            Err(lacking) => return Ok(Step::Wait(rest.bytes.len().saturating_add(lacking))),
        };

        let wanted = full.saturating_add(LOOKAHEAD);
        let Some(text) = self.text.read(rest, wanted)? else { return Ok(Step::Wait(wanted)) };
        if rest.bytes.len() <= full {
            return Ok(Step::Chunk { len: rest.bytes.len(), next_overlap: None });
        }
        let Some(end) = cut::counted(text, body, body + half..=body + full) else { return Ok(Step::NothingFits) };
        let next_overlap = (overlap > 0).then(|| cut::counted_overlap(&text[..end], overlap, measure));
        Ok(Step::Chunk { len: end - body, next_overlap })
    }

    fn cut_measured(&mut self, rest: Rest, function: Function) -> Result<Step> {
        let (body, reach, overlap) = (self.text.overlap, self.reach, self.options.overlap);
        let wanted = reach.saturating_add(LOOKAHEAD);
        let Some(text) = self.text.read(rest, wanted)? else { return Ok(Step::Wait(wanted)) };
        let len = Boundaries(text).floor(body.saturating_add(reach));
        let size = function(&text[..len])?;
        self.search.samples.push(Sample { len, size });
        if size <= self.max_size {
            if rest.bytes.len() <= reach {
                return Ok(Step::Chunk { len: rest.bytes.len(), next_overlap: None });
            }
            self.reach = reach.saturating_mul(2);
            return Ok(Step::Longer(len - body));
        }

        let Some(chunk) = cut::measured(text, body, len, &mut self.search, function)? else {
            return Ok(Step::NothingFits);
        };
        // The next first try should be a little too long. The cap keeps one odd chunk from making it far too long.
        let growth = (1.2 * self.max_size as f64 / chunk.size.max(1) as f64).min(2.5);
        self.reach = ((chunk.len as f64 * growth) as usize).saturating_sub(body).saturating_add(8);
        let next_overlap =
            (overlap > 0).then(|| cut::measured_overlap(&text[..chunk.len], chunk.size, overlap, function));
        Ok(Step::Chunk { len: chunk.len - body, next_overlap: next_overlap.transpose()? })
    }

    /// Makes a chunk of one grapheme. Each try reads twice as much as the last, which keeps the time linear.
    fn cut_long_grapheme(&mut self, rest: Rest) -> Result<Step> {
        let reach = self.reach;
        let Some(text) = self.text.read(rest, reach)? else { return Ok(Step::Wait(reach)) };
        let len = text.graphemes(true).next().map_or(0, str::len);
        if len < text.len() || rest.bytes.len() <= reach {
            self.reach = LOOKAHEAD;
            return Ok(Step::Chunk { len, next_overlap: None });
        }
        self.reach = reach.saturating_mul(2);
        Ok(Step::Longer(len))
    }
}

fn to_usize(size: u64) -> usize {
    size.try_into().unwrap_or(usize::MAX)
}

impl Scanner for TextScanner {
    type Scout = ();

    fn scan(&mut self, window: Window, until: u64, _: Option<&mut ()>, items: &mut Items) -> Result<()> {
        self.advance(window, until, false, items)
    }

    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()> {
        self.advance(window, window.end(), true, items)
    }

    fn scout(&self) -> Option<()> {
        None
    }

    fn hold(&self) -> u64 {
        self.start
    }

    fn open_item(&self) -> Option<Range<u64>> {
        Some(self.start..self.start)
    }

    fn has_gaps(&self) -> bool {
        self.options.overlap > 0 || self.mark != Some(0)
    }
}
