//! Finds where lines end, for splitting and for the positions of errors.
//!
//! A CR that closes a window is held back: only the next byte tells whether it is half of a CRLF.

use std::ops::Range;

use super::{Items, Scout, UTF8_MARK, Window};
use crate::simd::{Bits, Isa, Kernel, Offsets, Simd, last_block, ones};

/// The bytes whose masks are made in one go.
const PAGE: usize = 2048;

/// What ends a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Newline {
    /// LF, CRLF or CR.
    #[default]
    Any,
    /// LF alone: a CR is text.
    Lf,
}

/// The line ends in one chunk. Finding them needs no state, so a scout's work always counts.
pub(crate) struct LineEnds {
    isa: Isa,
    newline: Newline,
    /// What was searched: the chunk, less a CR that is held back.
    pub searched: Range<u64>,
    /// The offset past each line end, from the start of `searched`.
    pub ends: Offsets,
}

impl LineEnds {
    #[inline]
    pub fn new(isa: Isa, newline: Newline) -> Self {
        Self { isa, newline, searched: 0..0, ends: Offsets::default() }
    }

    pub fn fresh(&self) -> Self {
        Self::new(self.isa, self.newline)
    }
}

impl Scout for LineEnds {
    fn scan(&mut self, window: Window, mut chunk: Range<u64>) {
        if self.newline == Newline::Any && chunk.end == window.end() && window.get(chunk.clone()).ends_with(b"\r") {
            chunk.end -= 1;
        }
        let ends = &mut self.ends;
        ends.truncate(0);
        let (bytes, len) = (window.from(chunk.start), (chunk.end - chunk.start) as usize);
        self.isa.run(Search { bytes, len, newline: self.newline, sink: ends });
        self.searched = chunk;
    }
}

/// Takes masks of the last bytes of lines, for a page that starts at `offset`.
trait Sink {
    fn take(&mut self, offset: usize, masks: &[u64]);
}

impl Sink for Offsets {
    #[inline(always)]
    fn take(&mut self, offset: usize, masks: &[u64]) {
        self.extend(offset as u32 + 1, masks);
    }
}

/// Searches the first `len` bytes, and looks at the next if there is one.
struct Search<'a, T> {
    bytes: &'a [u8],
    len: usize,
    newline: Newline,
    sink: &'a mut T,
}

impl<T: Sink> Kernel for Search<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut masks = [0; PAGE / 64];
        for (number, page) in self.bytes[..self.len].chunks(PAGE).enumerate() {
            let (blocks, rest) = page.as_chunks::<64>();
            let masks = &mut masks[..page.len().div_ceil(64)];
            // Most text has no CR, and asking that of a whole page costs far less than a second mask.
            let mut crs = simd.splat(0);
            for (at, (block, mask)) in blocks.iter().zip(&mut *masks).enumerate() {
                if at % 4 == 0 {
                    simd.read_ahead::<PAGE>(page, at / 4, 0..4);
                }
                *mask = simd.equal(block, b'\n');
                crs = crs | simd.has(block, b'\r');
            }
            let mut last_crs = 0;
            if let Some(mask) = masks.get_mut(blocks.len()) {
                let last = last_block(page);
                let unwanted = 64 - rest.len();
                (*mask, last_crs) = (simd.equal(&last, b'\n') >> unwanted, simd.equal(&last, b'\r') >> unwanted);
            }
            if self.newline == Newline::Any && (crs.any() || last_crs != 0) {
                let next_is_lf = self.bytes.get(PAGE * number + page.len()) == Some(&b'\n');
                let mut before_lf = u64::from(next_is_lf) << ((page.len() - 1) % 64);
                for (at, mask) in masks.iter_mut().enumerate().rev() {
                    let (lf, cr) =
                        (*mask, if let Some(block) = blocks.get(at) { simd.equal(block, b'\r') } else { last_crs });
                    *mask |= lone_crs(cr, lf, before_lf);
                    before_lf = lf << 63;
                }
            }
            self.sink.take(PAGE * number, masks);
        }
    }
}

/// The CRs of a block that no LF follows. `before_lf` marks the block's last byte if the byte after it is an LF.
#[inline(always)]
fn lone_crs(cr: u64, lf: u64, before_lf: u64) -> u64 {
    cr & !(before_lf | lf >> 1)
}

/// Makes an item of each line of a whole message. It takes a block at a time, as a page of masks does not pay there.
pub(crate) struct MessageLines<'a> {
    pub bytes: &'a [u8],
    pub newline: Newline,
    pub items: &'a mut Items,
}

impl Kernel for MessageLines<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { bytes, newline, items } = self;
        let start = if bytes.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
        let ends = items.ranges().restart_spaced(start as u64, 0);
        let (blocks, rest) = bytes.as_chunks::<64>();
        for (number, block) in blocks.iter().enumerate() {
            push_ends(ends, 64 * number, ends_in(simd, newline, block, bytes, 64 * (number + 1)));
        }
        if !rest.is_empty() {
            let mask = ends_in(simd, newline, &last_block(bytes), bytes, bytes.len());
            push_ends(ends, 64 * blocks.len(), mask >> (64 - rest.len()));
        }
        if ends.last().map_or(start, |&end| end as usize) < bytes.len() {
            ends.push(bytes.len() as u64);
        }
    }
}

/// Marks the last byte of each line of a whole message, which has 1 to 256 bytes and no byte order mark.
pub(crate) struct MessageMarks<'a> {
    pub bytes: &'a [u8],
    pub newline: Newline,
}

impl Kernel for MessageMarks<'_> {
    type Output = [u64; 4];

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> [u64; 4] {
        let Self { bytes, newline } = self;
        // The message's end is also the end of a line.
        let whole = (bytes.len() - 1) / 64;
        let last = (ends_in(simd, newline, &last_block(bytes), bytes, bytes.len()) | 1 << 63)
            >> (64 * (whole + 1) - bytes.len());
        let mut marks = [0; 4];
        for (number, word) in marks.iter_mut().enumerate() {
            if number == whole {
                *word = last;
                break;
            }
            let end = 64 * (number + 1);
            *word = ends_in(simd, newline, &last_block(&bytes[..end]), bytes, end);
        }
        marks
    }
}

/// Marks the last byte of each line in the block that ends at `end` of `bytes`.
#[inline(always)]
fn ends_in(simd: impl Simd, newline: Newline, block: &[u8; 64], bytes: &[u8], end: usize) -> u64 {
    let (lf, cr) = (simd.equal(block, b'\n'), simd.equal(block, b'\r'));
    if cr == 0 || newline == Newline::Lf {
        return lf;
    }
    lf | lone_crs(cr, lf, u64::from(bytes.get(end) == Some(&b'\n')) << 63)
}

#[inline(always)]
fn push_ends(ends: &mut Vec<u64>, offset: usize, mask: u64) {
    for at in ones(mask) {
        ends.push((offset + at + 1) as u64);
    }
}

/// Follows the line number through content that passes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LineCounter {
    /// Everything before this is counted.
    offset: u64,
    lines_ended: u64,
    line_start: u64,
    /// Whether the last byte was a CR, which counts as a line end until an LF shows otherwise.
    after_cr: bool,
}

impl LineCounter {
    /// Counts on to `until`. The window must start where counting stopped, or earlier.
    pub fn advance(&mut self, isa: Isa, window: Window, until: u64) {
        let bytes = window.get(self.offset..until);
        let Some(&last) = bytes.last() else { return };
        self.lines_ended -= u64::from(self.after_cr && bytes[0] == b'\n');
        isa.run(Search { bytes, len: bytes.len(), newline: Newline::Any, sink: self });
        (self.offset, self.after_cr) = (until, last == b'\r');
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The line and the column of the byte at which counting stopped, from 1.
    pub fn line_and_column(&self) -> (u64, u64) {
        (self.lines_ended + 1, self.offset - self.line_start + 1)
    }
}

impl Sink for LineCounter {
    #[inline(always)]
    fn take(&mut self, offset: usize, masks: &[u64]) {
        self.lines_ended += masks.iter().map(|mask| u64::from(mask.count_ones())).sum::<u64>();
        if let Some(word) = masks.iter().rposition(|&mask| mask != 0) {
            self.line_start = self.offset + (offset + 64 * word) as u64 + u64::from(masks[word].ilog2()) + 1;
        }
    }
}
