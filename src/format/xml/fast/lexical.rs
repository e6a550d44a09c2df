//! The first stage: checks the characters and the grammar of tags on bit planes, and marks what the later stages visit.

use super::masks::Masks;
use super::non_ascii::{NonAscii, check_names, unsure_in_names};
use super::sections::Sections;
use super::tags::Tags;
use crate::format::xml::exact::chars::Charset;
use crate::simd::{Bits, Kernel, STRIDE, Simd};

/// Returns the number of bytes in the strides before the first fault.
pub(super) struct Lexical<'a, 'b> {
    pub bytes: &'a [u8],
    pub charset: Charset,
    pub sections: &'a mut Sections<'b>,
    pub masks: &'a mut Masks,
    pub unverified: &'a mut Vec<u32>,
}

impl Kernel for Lexical<'_, '_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        let Self { bytes, charset, sections, masks, unverified } = self;
        let strides = bytes.as_chunks::<STRIDE>().0;
        let (len, none) = (strides.len(), simd.splat(0));
        masks.make_room(len);
        let (events, ampersands, closers) =
            (&mut masks.events[..len], &mut masks.ampersands[..len], &mut masks.closers[..len]);
        let (not_text, not_names) = (&mut masks.not_text[..len], &mut masks.not_names[..len]);
        let (mut tags, mut non_ascii) = (Tags::new(none), NonAscii::new(none));
        let (mut last_lt, mut last_bracket, mut at) = (none, none, 0);
        while at < len {
            let stride = &strides[at];
            for line in 0..4 {
                simd.prefetch(stride, 2048 + 64 * line);
            }
            let mut planes = simd.planes(stride);
            let has_non_ascii = planes.0[7].any();
            if has_non_ascii | non_ascii.may_be_open {
                if non_ascii.check(simd, &mut planes, charset).any() {
                    break;
                }
                non_ascii.may_be_open = has_non_ascii;
            }
            let (lt, gt, bracket) = (planes.is(b'<'), planes.is(b'>'), planes.is(b']'));
            let mut bad = planes.control() & !planes.whitespace();

            // Inside a section, `<` and `&` mean nothing.
            //
            //   bytes        <a><!--<b>--></a>
            //   in_section   ....111111111....
            //   first        .1............1..    the byte after each `<` that starts a tag
            let (mut first, mut markup, mut ampersand) = (lt.advance(&mut last_lt), lt, planes.is(b'&'));
            let openers = first & (planes.is(b'!') | planes.is(b'?'));
            if sections.reach_past(STRIDE * at) || openers.any() {
                let stops = [planes.is(b'-').words(), bracket.words(), planes.is(b'?').words()];
                let in_section = simd.bits(sections.mark(STRIDE * at, openers.words(), &stops, unverified));
                (first, ampersand, markup) = (first & !in_section, ampersand & !in_section, markup | in_section);
            }
            if tags.in_tag != 0 || first.any() {
                let found = tags.check(simd, &planes, stride, first);
                (bad, markup) = (bad | found.bad, markup | found.tags);
                (events[at], closers[at]) = (found.events.words(), found.close.words());
                not_names[at] = (!found.names).words().map(u64::to_le_bytes);
                if has_non_ascii {
                    let unsure = found.names & unsure_in_names(&planes, charset);
                    if unsure.any() {
                        check_names(bytes, STRIDE * at, unsure.words(), charset, unverified);
                    }
                }
            } else {
                (events[at], closers[at], not_names[at]) = ([0; 4], [0; 4], [[0xFF; 8]; 4]);
            }
            // Text may not contain `]]>`.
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
