//! The first stage: checks the characters and the grammar of tags on bit planes, and marks what the others visit.

use super::masks::Masks;
use super::sections::Sections;
use super::tags::Tags;
use super::wide::{Wide, check_names, unsure_in_names};
use crate::format::xml::exact::chars::Charset;
use crate::simd::{Bits, Kernel, STRIDE, Simd};

/// Gives the length of the strides before the first fault.
pub(super) struct Lexical<'a, 'b> {
    pub bytes: &'a [u8],
    pub charset: Charset,
    pub sections: &'a mut Sections<'b>,
    pub masks: &'a mut Masks,
    pub doubts: &'a mut Vec<u32>,
}

impl Kernel for Lexical<'_, '_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        let Self { bytes, charset, sections, masks, doubts } = self;
        let strides = bytes.as_chunks::<STRIDE>().0;
        let (len, none) = (strides.len(), simd.splat(0));
        masks.make_room(len);
        let (events, ampersands, closers) =
            (&mut masks.events[..len], &mut masks.ampersands[..len], &mut masks.closers[..len]);
        let (not_text, not_names) = (&mut masks.not_text[..len], &mut masks.not_names[..len]);
        let (mut tags, mut wide) = (Tags::new(none), Wide::new(none));
        let (mut last_lt, mut last_bracket, mut at) = (none, none, 0);
        while at < len {
            let stride = &strides[at];
            for line in 0..4 {
                simd.prefetch(stride, 2048 + 64 * line);
            }
            let mut planes = simd.planes(stride);
            let has_wide = planes.0[7].any();
            if has_wide | wide.may_be_open {
                if wide.check(simd, &mut planes, charset).any() {
                    break;
                }
                wide.may_be_open = has_wide;
            }
            let (lt, gt, bracket) = (planes.is(b'<'), planes.is(b'>'), planes.is(b']'));
            let mut bad = planes.control() & !planes.whitespace();

            let (mut first, mut markup, mut ampersand) = (lt.advance(&mut last_lt), lt, planes.is(b'&'));
            let openers = first & (planes.is(b'!') | planes.is(b'?'));
            if sections.reach_past(STRIDE * at) || openers.any() {
                let stops = [planes.is(b'-').words(), bracket.words(), planes.is(b'?').words()];
                let aside = simd.bits(sections.mark(STRIDE * at, openers.words(), &stops, doubts));
                (first, ampersand, markup) = (first & !aside, ampersand & !aside, markup | aside);
            }
            if tags.in_tag != 0 || first.any() {
                let found = tags.check(simd, &planes, stride, first);
                (bad, markup) = (bad | found.bad, markup | found.tags);
                (events[at], closers[at]) = (found.events.words(), found.close.words());
                not_names[at] = (!found.names).words().map(u64::to_le_bytes);
                if has_wide {
                    let unsure = found.names & unsure_in_names(&planes, charset);
                    if unsure.any() {
                        check_names(bytes, STRIDE * at, unsure.words(), charset, doubts);
                    }
                }
            } else {
                (events[at], closers[at], not_names[at]) = ([0; 4], [0; 4], [[0xFF; 8]; 4]);
            }
            bad = bad | (gt & !markup & bracket.shifted(last_bracket, 1) & bracket.shifted(last_bracket, 2));
            last_bracket = bracket;
            if bad.any() {
                break;
            }
            (ampersands[at], not_text[at]) = (ampersand.words(), markup.words());
            at += 1;
        }
        masks.not_names[at] = [[0xFF; 8]; 4];
        STRIDE * at
    }
}
