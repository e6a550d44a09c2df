//! Finds the line ends that are neither quoted nor escaped, a page of masks at a time.
//!
//! Where every quote opens or closes a field, their parity says what is quoted. A page with a bare quote, which is text
//! as in `3" pipe`, is done again one quote at a time.
//!
//! A CR that closes a window is held back: only the next byte tells whether it is half of a CRLF.

pub(super) mod scout;

use std::ops::Range;

use super::dialect::Dialect;
use crate::simd::{Bits, Carry, Isa, Kernel, Offsets, Simd, apart, last_block};
use crate::split::scanner::Window;

/// The blocks in a page of a small input.
const SMALL_PAGE: usize = 4;

const ABOVE_SPACE: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0);
    while byte <= b' ' as usize {
        table[byte] = false;
        byte += 1;
    }
    table
};

/// What a search carries from one byte to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct State {
    pub is_quoted: bool,
    /// Whether a quote here would open: at a field's start, or right after a closing quote.
    pub may_open: bool,
    /// Whether a space here would be padding: the dialect skips spaces, and only they have come since a separator.
    pub is_in_padding: bool,
    pub is_escaped: bool,
}

impl State {
    pub fn row_start(dialect: Dialect) -> Self {
        Self { is_quoted: false, may_open: true, is_in_padding: dialect.skips_spaces, is_escaped: false }
    }
}

/// A resumable search, and what its last step found.
pub(crate) struct RowEnds {
    pub isa: Isa,
    pub dialect: Dialect,
    /// What the last step searched. The next goes on from its end, in `state`.
    pub searched: Range<u64>,
    pub state: State,
    /// The offset past each line end, from the start of `searched`.
    pub ends: Offsets,
    /// Whether a line after the first may be blank, or a row with no text.
    pub may_have_blank: bool,
    /// Whether a closing quote may have something other than a delimiter or a line end after it.
    pub may_be_misquoted: bool,
}

impl RowEnds {
    #[inline]
    pub fn new(isa: Isa, dialect: Dialect, start: u64) -> Self {
        let (searched, state) = (start..start, State::row_start(dialect));
        Self { isa, dialect, searched, state, ends: Offsets::default(), may_have_blank: false, may_be_misquoted: false }
    }

    /// Searches on to `until`, if it is not there yet.
    #[inline(always)]
    pub fn advance(&mut self, window: Window, until: u64) {
        let start = self.searched.end;
        let mut end = until.max(start);
        end -= u64::from(end == window.end() && window.get(start..end).ends_with(b"\r"));
        self.searched = start..end;
        self.ends.truncate(0);
        self.may_be_misquoted = false;
        if start < end {
            self.isa.run(Search { bytes: window.from(start), len: (end - start) as usize, found: self });
        }
    }

    /// The offset past each line end that the last step found.
    pub fn offsets(&self) -> impl Iterator<Item = u64> {
        self.ends.as_slice().iter().map(|&end| self.searched.start + u64::from(end))
    }
}

/// Searches the first `len` bytes, and looks at the next if there is one.
struct Search<'a> {
    bytes: &'a [u8],
    len: usize,
    found: &'a mut RowEnds,
}

impl Kernel for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        // Clearing the masks of a whole page would be much of a small input's time.
        if self.len <= 512 { self.by_pages::<SMALL_PAGE>(simd) } else { apart!(simd, self.by_pages::<64>(simd)) }
    }
}

impl Search<'_> {
    #[inline(always)]
    fn by_pages<const BLOCKS: usize>(self, simd: impl Simd) {
        let RowEnds { dialect, state, ends, may_have_blank, may_be_misquoted, .. } = self.found;
        let special = [Some(dialect.delimiter), dialect.quote, dialect.escape].map(Option::unwrap_or_default);
        // A table saves time on each row, but a small input has too few rows to pay for making it.
        let table = (BLOCKS > SMALL_PAGE).then(|| {
            let mut is_text = ABOVE_SPACE;
            special.iter().for_each(|&byte| is_text[usize::from(byte)] = false);
            is_text
        });
        let is_text = |&byte: &u8| match &table {
            Some(is_text) => is_text[usize::from(byte)],
            None => byte > b' ' && special.iter().all(|&special| special != byte),
        };
        let mut masks = Masks::<BLOCKS>::EMPTY;
        let mut all_start_with_text = true;
        for (number, bytes) in self.bytes[..self.len].chunks(64 * BLOCKS).enumerate() {
            let (start, page, known) = (64 * BLOCKS * number, Page::new(bytes), ends.as_slice().len());
            let next = self.bytes.get(start + bytes.len()).copied();
            *may_be_misquoted |= masks.find_ends(simd, *dialect, &page, state, next);
            ends.extend(start as u32 + 1, &masks.ends[..page.words()]);
            let firsts = ends.as_slice()[known..].iter().filter_map(|&end| self.bytes.get(end as usize));
            all_start_with_text = all_start_with_text && firsts.fold(true, |all, first| all & is_text(first));
        }
        let has_text = |pair: &[u32]| self.bytes[pair[0] as usize..pair[1] as usize].iter().any(is_text);
        *may_have_blank = !all_start_with_text && !ends.as_slice().windows(2).all(has_text);
    }
}

/// The bytes whose masks are made in one go. There is at least one.
struct Page<'a> {
    bytes: &'a [u8],
    blocks: &'a [[u8; 64]],
    /// The last 64 bytes, if some are left over after the whole blocks.
    last: [u8; 64],
}

impl<'a> Page<'a> {
    #[inline(always)]
    fn new(bytes: &'a [u8]) -> Self {
        let (blocks, rest) = bytes.as_chunks();
        Self { bytes, blocks, last: if rest.is_empty() { [0; 64] } else { last_block(bytes) } }
    }

    #[inline(always)]
    fn words(&self) -> usize {
        self.bytes.len().div_ceil(64)
    }

    #[inline(always)]
    fn mark(&self, simd: impl Simd, byte: u8, masks: &mut [u64]) {
        for (block, mask) in self.blocks.iter().zip(&mut *masks) {
            *mask = simd.equal(block, byte);
        }
        self.mark_rest(simd, byte, masks);
    }

    #[inline(always)]
    fn mark_rest(&self, simd: impl Simd, byte: u8, masks: &mut [u64]) {
        if let len @ 1.. = self.bytes.len() % 64 {
            masks[self.blocks.len()] = simd.equal(&self.last, byte) >> (64 - len);
        }
    }

    #[inline(always)]
    fn is_last_marked(&self, masks: &[u64]) -> bool {
        let last = self.bytes.len() - 1;
        masks[last / 64] >> (last % 64) & 1 != 0
    }
}

/// The masks of the page under way, with one bit for each byte.
struct Masks<const BLOCKS: usize> {
    quotes: [u64; BLOCKS],
    /// The bytes that a field starts after, unless they are quoted.
    separators: [u64; BLOCKS],
    cr: [u64; BLOCKS],
    /// First for the escapes, then for the spaces, and last for the bytes that are quoted.
    scratch: [u64; BLOCKS],
    /// First the LFs, and then the result: the last byte of each line.
    ends: [u64; BLOCKS],
}

impl<const BLOCKS: usize> Masks<BLOCKS> {
    const EMPTY: Self = Self { quotes: [0; _], separators: [0; _], cr: [0; _], scratch: [0; _], ends: [0; _] };

    /// Fills `ends`, and moves `state` past the page. Says whether text may follow a closing quote. `next` is the byte
    /// after the page, if it is at hand.
    #[inline(always)]
    fn find_ends(
        &mut self,
        simd: impl Simd,
        dialect: Dialect,
        page: &Page,
        state: &mut State,
        next: Option<u8>,
    ) -> bool {
        let (len, words, before) = (page.bytes.len(), page.words(), *state);
        self.mark_bytes(simd, dialect, page);
        // A CR ends a line only where no LF follows it.
        //
        //   bytes   a␍␊b␍c␊
        //   LFs     ..1...1
        //   CRs     .1..1..
        //   ends    ..1.1.1
        if self.cr[..words].iter().fold(0, |any, cr| any | cr) != 0 {
            self.separators[..words].iter_mut().zip(&self.cr).for_each(|(separators, cr)| *separators |= cr);
            for (cr, lf) in self.cr.iter_mut().zip(self.ends[..words].windows(2)) {
                *cr &= !(lf[0] >> 1 | lf[1] << 63);
            }
            self.cr[words - 1] &= !(self.ends[words - 1] >> 1 | u64::from(next == Some(b'\n')) << ((len - 1) % 64));
            self.ends[..words].iter_mut().zip(&self.cr).for_each(|(ends, cr)| *ends |= cr);
        }

        if let Some(escape) = dialect.escape {
            state.is_escaped = self.drop_escaped(simd, escape, page, before.is_escaped);
        }
        self.separators[..words].iter_mut().zip(&self.ends).for_each(|(separators, ends)| *separators |= ends);
        if dialect.skips_spaces {
            self.add_padding(simd, page, before.is_in_padding);
        }
        state.may_open = page.is_last_marked(&self.separators);
        state.is_in_padding = dialect.skips_spaces && state.may_open;
        let mut may_be_misquoted = false;
        if dialect.quote.is_some() && self.quotes[..words].iter().fold(0, |any, quotes| any | quotes) != 0 {
            may_be_misquoted = self.drop_quoted(simd, page, before);
            state.is_quoted = page.is_last_marked(&self.scratch);
            if page.is_last_marked(&self.quotes) && !state.is_quoted {
                state.may_open = true;
                may_be_misquoted |= !next.is_some_and(|byte| dialect.separates(byte) || Some(byte) == dialect.quote);
            }
        } else if before.is_quoted {
            self.ends = [0; BLOCKS];
        }
        state.may_open &= !state.is_quoted;
        may_be_misquoted
    }

    /// Adds the spaces that follow a separator to the separators, so that a quote may open after them.
    ///
    /// ```text
    /// bytes        a b,  "c"
    /// spaces       .1..11...
    /// firsts       ....1....    adding these to the spaces clears each run that they start
    /// padding      ....11...
    /// ```
    #[inline(always)]
    fn add_padding(&mut self, simd: impl Simd, page: &Page, is_in_padding: bool) {
        page.mark(simd, b' ', &mut self.scratch);
        let mut carry = u64::from(is_in_padding);
        for (separators, spaces) in self.separators[..page.words()].iter_mut().zip(self.scratch) {
            let firsts = (*separators << 1 | carry) & spaces;
            *separators |= spaces & !spaces.wrapping_add(firsts);
            carry = *separators >> 63;
        }
    }

    /// This loop waits for memory, so the delimiters cost little even where no quote needs them.
    #[inline(always)]
    fn mark_bytes(&mut self, simd: impl Simd, dialect: Dialect, page: &Page) {
        let quote = dialect.quote.unwrap_or_default();
        for (word, block) in page.blocks.iter().take(BLOCKS).enumerate() {
            simd.prefetch(block, 64 * BLOCKS);
            self.quotes[word] = simd.equal(block, quote);
            self.separators[word] = simd.equal(block, dialect.delimiter);
            self.ends[word] = simd.equal(block, b'\n');
            self.cr[word] = simd.equal(block, b'\r');
        }
        page.mark_rest(simd, quote, &mut self.quotes);
        page.mark_rest(simd, dialect.delimiter, &mut self.separators);
        page.mark_rest(simd, b'\n', &mut self.ends);
        page.mark_rest(simd, b'\r', &mut self.cr);
    }

    /// Takes the escaped bytes out of the masks. Gives whether the next byte is escaped.
    #[inline(always)]
    fn drop_escaped(&mut self, simd: impl Simd, escape: u8, page: &Page, is_escaped: bool) -> bool {
        const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        page.mark(simd, escape, &mut self.scratch);
        let (mut carry, mut active) = (u64::from(is_escaped), 0);
        for word in 0..page.words() {
            // In a run of escapes the first, the third and so on are active. Subtracting the run from alternating bits
            // flips those bits within it if it starts at an odd place, which picks the right ones either way.
            //
            //   bytes     a\\\,b\\,
            //   escapes   .111..11.
            //   active    .1.1..1..
            //   free      11.1.11.1    the first comma is text, and the second is a delimiter
            let escapes = self.scratch[word] & !carry;
            active = ((escapes << 1 | ODD).wrapping_sub(escapes) ^ ODD) & escapes;
            let free = !(active << 1 | carry);
            self.quotes[word] &= free;
            self.separators[word] &= free;
            self.ends[word] &= free;
            carry = active >> 63;
        }
        active >> ((page.bytes.len() - 1) % 64) & 1 != 0
    }

    /// Takes the quoted line ends out of `ends`, and the bare quotes out of `quotes`. Says whether text may follow a
    /// closing quote within the page.
    #[inline(always)]
    fn drop_quoted(&mut self, simd: impl Simd, page: &Page, before: State) -> bool {
        let (words, Self { quotes, separators, scratch: quoted, ends, .. }) = (page.words(), self);
        let is_regular = words == BLOCKS && quoted_by_parity(simd, quotes, separators, before, quoted);
        let may_be_misquoted = !is_regular && quoted_one_by_one(&mut quotes[..words], separators, before, quoted);
        ends[..words].iter_mut().zip(&*quoted).for_each(|(ends, quoted)| *ends &= !quoted);
        may_be_misquoted
    }
}

/// Marks from each opening quote up to its closing one. Gives false, and maybe wrong marks, if a quote is irregular.
///
/// The running XOR of the quotes marks what is inside. An opening quote must follow an edge, which is a separator or
/// another quote, and an edge must follow a closing quote:
///
/// ```text
/// bytes           1,"a"x,3" pipe
/// edges           .11.1.1.1.....
/// inside          ..11....111111
/// after_edge      1.11.1.1.1....
/// after_closing   .....1........
/// irregular       .....1..1.....    text after a closing quote, and a bare quote
/// ```
#[inline(always)]
fn quoted_by_parity(simd: impl Simd, quotes: &[u64], separators: &[u64], before: State, quoted: &mut [u64]) -> bool {
    let mut parity = Carry::from(before.is_quoted);
    let mut previous_edges = simd.splat(u64::from(before.may_open) << 63);
    let (mut previous_closing, mut irregular) = (simd.splat(0), simd.splat(0));
    let strides = quotes.as_chunks::<4>().0.iter().zip(separators.as_chunks::<4>().0);
    for ((&quotes, &separators), quoted) in strides.zip(quoted.as_chunks_mut::<4>().0) {
        let quotes = simd.bits(quotes);
        let (inside, edges) = (quotes.prefix_xor(&mut parity), simd.bits(separators) | quotes);
        let after_edge = edges.advance(&mut previous_edges);
        let after_closing = (quotes & !inside).advance(&mut previous_closing);
        irregular = irregular | (quotes & inside & !after_edge) | (after_closing & !edges);
        *quoted = inside.words();
    }
    !irregular.any()
}

/// Marks from each opening quote up to its closing one, and takes the bare quotes out. Says whether a closing quote has
/// something other than a separator or a quote after it.
#[inline(always)]
pub(super) fn quoted_one_by_one(quotes: &mut [u64], separators: &[u64], before: State, quoted: &mut [u64]) -> bool {
    let (mut inside, mut carry) = (u64::from(before.is_quoted) << 63, u64::from(before.may_open));
    let (mut previous_closing, mut misplaced) = (0, 0);
    for ((quotes, separators), quoted) in quotes.iter_mut().zip(separators).zip(quoted) {
        // All ones if the word before ended inside quotes.
        inside = (inside >> 63).wrapping_neg();
        let (mut left, mut may_open) = (std::mem::take(quotes), separators << 1 | carry);
        while left != 0 {
            // The lowest quote that is left counts if it closes or may open. It then flips every bit from itself upwards.
            let toggle = left & left.wrapping_neg() & (inside | may_open);
            inside ^= toggle.wrapping_neg();
            may_open |= toggle << 1;
            *quotes |= toggle;
            left &= left - 1;
        }
        let (closing, edges) = (*quotes & !inside, separators | *quotes);
        misplaced |= (closing << 1 | previous_closing >> 63) & !edges;
        (*quoted, carry, previous_closing) = (inside, edges >> 63, closing);
    }
    misplaced != 0
}
