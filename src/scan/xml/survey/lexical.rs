//! The first stage: checks the characters and the grammar of tags on bit planes, and marks what the others visit.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::needs::DOUBT;
use super::tags::Tags;
use crate::scan::xml::chars::{Charset, Decoded, is_name_char, is_name_start};
use crate::scan::xml::cursor::Cursor;
use crate::simd::{Bits, Kernel, Planes, STRIDE, Simd, Utf8Carry, ones};

/// One element for each stride. They only grow, so that they need not be cleared.
#[derive(Default)]
pub(super) struct Masks {
    /// The first byte of a start tag's name or an attribute's, and the `/` of an end tag or an empty element.
    pub events: Vec<[u64; 4]>,
    pub ampersands: Vec<[u64; 4]>,
    /// The bytes of names, less the colons. As bytes, to be loaded from any place; a stride of zeros follows.
    pub names: Vec<[[u8; 8]; 4]>,
    /// Markup, and the references that are in doubt.
    pub not_text: Vec<[u64; 4]>,
    /// The `>` that end tags.
    pub closers: Vec<[u64; 4]>,
}

impl Masks {
    fn make_room(&mut self, strides: usize) {
        let len = self.names.len().max(strides);
        self.names.resize(len, [[0; 8]; 4]);
        for mask in [&mut self.events, &mut self.ampersands, &mut self.not_text, &mut self.closers] {
            mask.resize(len, [0; 4]);
        }
    }
}

/// Gives the length of the strides before the first fault.
pub(super) struct Lexical<'a> {
    pub bytes: &'a [u8],
    pub charset: Charset,
    pub masks: &'a mut Masks,
    pub doubts: &'a mut Vec<(u32, u64)>,
}

impl Kernel for Lexical<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        let Self { bytes, charset, masks, doubts } = self;
        let strides = bytes.as_chunks::<STRIDE>().0;
        masks.make_room(strides.len() + 1);
        let Masks { events, ampersands, names, not_text, closers } = masks;
        let none = simd.splat(0);
        let (mut tags, mut wide) = (Tags::new(none), Wide::new(none));
        let (mut last_lt, mut last_bracket, mut aside_end, mut done) = (none, none, 0, 0);
        let outputs = events.iter_mut().zip(ampersands).zip(names.iter_mut()).zip(not_text).zip(closers);
        for (stride, ((((events, ampersands), names), not_text), closers)) in strides.iter().zip(outputs) {
            for line in 0..4 {
                simd.prefetch(stride, 2048 + 64 * line);
            }
            let planes = simd.planes(stride);
            let (lt, gt, space) = (planes.is(b'<'), planes.is(b'>'), planes.whitespace());
            let mut bad = planes.control() & !space;
            let has_wide = planes.0[7].any();
            if has_wide | wide.may_be_open {
                bad = bad | wide.check(&planes, charset);
                wide.may_be_open = has_wide;
            }

            let (mut first, mut markup) = (lt.advance(&mut last_lt), lt);
            let mut ampersand = planes.is(b'&');
            let openers = first & (planes.is(b'!') | planes.is(b'?'));
            if aside_end > done || openers.any() {
                let aside = simd.bits(asides(bytes, done, openers.words(), &mut aside_end, charset, doubts));
                (first, ampersand, markup) = (first & !aside, ampersand & !aside, markup | aside);
            }
            if tags.in_tag != 0 || first.any() {
                let found = tags.check(simd, &planes, stride, first);
                (bad, markup) = (bad | found.bad, markup | found.tags);
                (*events, *names) = (found.events.words(), found.names.words().map(u64::to_le_bytes));
                *closers = found.close.words();
                if has_wide {
                    let unsure = found.names & unsure_in_names(&planes, charset);
                    if unsure.any() {
                        check_name_chars(bytes, done, unsure.words(), charset, doubts);
                    }
                }
            } else {
                (*events, *names, *closers) = ([0; 4], [[0; 8]; 4], [0; 4]);
            }
            let bracket = planes.is(b']');
            bad = bad | (gt & !markup & bracket.shifted(last_bracket, 1) & bracket.shifted(last_bracket, 2));
            last_bracket = bracket;
            if bad.any() {
                break;
            }
            (*ampersands, *not_text) = (ampersand.words(), markup.words());
            done += STRIDE;
        }
        names[done / STRIDE] = [[0; 8]; 4];
        done
    }
}

/// The check of the bytes from 128 up.
struct Wide<B> {
    /// Whether the last stride may have ended inside a character.
    may_be_open: bool,
    utf8: Utf8Carry<B>,
    last_ef: B,
    last_bf: B,
}

impl<B: Bits> Wide<B> {
    #[inline(always)]
    fn new(none: B) -> Self {
        Self { may_be_open: false, utf8: Utf8Carry([none; 5]), last_ef: none, last_bf: none }
    }

    #[inline(always)]
    fn check(&mut self, planes: &Planes<B>, charset: Charset) -> B {
        let is_wide = planes.0[7];
        match charset {
            Charset::Utf8 => {
                let (ef, bf) = (planes.is(0xEF), planes.is(0xBF));
                let after_ef_bf =
                    ef.shifted(std::mem::replace(&mut self.last_ef, ef), 2) & bf.advance(&mut self.last_bf);
                planes.bad_utf8(&mut self.utf8) | (after_ef_bf & (bf | planes.is(0xBE)))
            }
            Charset::Latin1 | Charset::Extended(_) => is_wide & !is_wide,
            Charset::Ascii | Charset::Paired(_) | Charset::ShiftJis => is_wide,
        }
    }
}

/// The first bytes of the characters that may not be letters. All of Cyrillic, Arabic and most of CJK are.
#[inline(always)]
fn unsure_in_names<B: Bits>(planes: &Planes<B>, charset: Charset) -> B {
    let [_, _, b2, b3, _, _, b6, b7] = planes.0;
    if let Charset::Utf8 = charset { b7 & b6 & !(planes.high(0xD0) | (planes.high(0xE0) & (b2 ^ b3))) } else { b7 }
}

#[inline(always)]
fn places(words: [u64; 4]) -> impl Iterator<Item = usize> {
    (0..4).flat_map(move |word| ones(words[word]).map(move |bit| 64 * word + bit))
}

#[inline(never)]
fn check_name_chars(bytes: &[u8], base: usize, marks: [u64; 4], charset: Charset, doubts: &mut Vec<(u32, u64)>) {
    for at in places(marks).map(|place| base + place) {
        let is_inner = !matches!(bytes[at - 1], b'<' | b'/' | b':' | ..=b' ');
        let fits = |char| is_name_start(char) || (is_inner && is_name_char(char));
        if !matches!(charset.decode(&bytes[at..]), Decoded::Char(char, _) if fits(char)) {
            doubts.push((at as u32, DOUBT));
        }
    }
}

/// Marks the comments, CDATA and instructions in the stride at `base`, less their `<`. `end` is that of the last one.
#[inline(never)]
fn asides(
    bytes: &[u8],
    base: usize,
    openers: [u64; 4],
    end: &mut usize,
    charset: Charset,
    doubts: &mut Vec<(u32, u64)>,
) -> [u64; 4] {
    let before = |at: usize, word: usize| {
        let bits = at.saturating_sub(base + 64 * word);
        if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
    };
    let mut marks = std::array::from_fn(|word| before(*end, word));
    for start in places(openers).map(|place| base + place) {
        if start >= *end {
            let (len, is_good) = aside_len(&bytes[start - 1..], charset).unwrap_or((bytes.len(), false));
            *end = start - 1 + len;
            doubts.extend((!is_good).then_some((start as u32, DOUBT)));
            (0..4).for_each(|word| marks[word] |= before(*end, word) & !before(start, word));
        }
    }
    marks
}

/// The length of what starts with `<!` or `<?`, and whether it is allowed in an element.
fn aside_len(rest: &[u8], charset: Charset) -> Option<(usize, bool)> {
    static CLOSERS: LazyLock<[Finder; 3]> = LazyLock::new(|| ["--", "]]>", "?>"].map(Finder::new));
    let after =
        |skipped: usize, closer: &Finder| Some(skipped + closer.find(&rest[skipped..])? + closer.needle().len());
    let [dashes, cdata_end, instruction_end] = &*CLOSERS;
    if rest.starts_with(b"<![CDATA[") {
        Some((after(9, cdata_end)?, true))
    } else if rest.starts_with(b"<!--") {
        after(4, dashes).map(|len| (len + 1, rest.get(len) == Some(&b'>')))
    } else if rest.starts_with(b"<?") {
        let len = after(2, instruction_end)?;
        let is_declaration = rest.starts_with(b"<?xml ");
        Some((len, !is_declaration && Cursor::new(&rest[..len], 0, charset).instruction_target().is_ok()))
    } else {
        Some((2, false))
    }
}
