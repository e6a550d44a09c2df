//! Checks the characters beyond ASCII.

use crate::format::xml::exact::chars::{Charset, Decoded, is_name_char, is_name_start};
use crate::simd::{Bits, Planes, Simd, Utf8Carry, ones};

pub(super) struct NonAscii<B> {
    /// Whether the last stride may have ended inside a character.
    pub may_be_open: bool,
    utf8: Utf8Carry<B>,
    last_ef: B,
    last_bf: B,
    is_second_due: u64,
}

impl<B: Bits> NonAscii<B> {
    #[inline(always)]
    pub fn new(none: B) -> Self {
        Self { may_be_open: false, utf8: Utf8Carry::new(none), last_ef: none, last_bf: none, is_second_due: 0 }
    }

    /// Marks the bad bytes. The second byte of a pair gets its high bit set, so that it does not pass for ASCII.
    #[inline(always)]
    pub fn check(&mut self, simd: impl Simd<Bits = B>, planes: &mut Planes<B>, charset: Charset) -> B {
        let [_, _, _, _, _, b5, b6, b7] = planes.0;
        let firsts = match charset {
            Charset::Utf8 => {
                // U+FFFE and U+FFFF.
                let (ef, bf) = (planes.is(0xEF), planes.is(0xBF));
                let after_ef_bf =
                    ef.shifted(std::mem::replace(&mut self.last_ef, ef), 2) & bf.advance(&mut self.last_bf);
                return planes.bad_utf8(&mut self.utf8) | (after_ef_bf & (bf | planes.is(0xBE)));
            }
            Charset::Latin1 | Charset::Extended(_) => return simd.splat(0),
            Charset::Ascii => return b7,
            Charset::Paired(_) => b7,
            Charset::ShiftJis => (b7 & !(b6 ^ b5)) | planes.is(0xA0),
        };
        let seconds = simd.bits(seconds((firsts & !planes.is(0x80)).words(), &mut self.is_second_due));
        let bad = seconds & !(b7 | b6 | planes.digit());
        planes.0[7] = b7 | seconds;
        bad
    }
}

/// Marks the second bytes of two-byte characters. `firsts` has the bytes that could be first ones by their value.
/// In a run of those, every other one really is, as with backslashes in JSON.
///
/// ```text
/// firsts   .111..11.
/// active   .1.1..1..
/// result   ..1.1..1.
/// ```
#[inline(never)]
fn seconds(firsts: [u64; 4], carry: &mut u64) -> [u64; 4] {
    const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    firsts.map(|firsts| {
        let firsts = firsts & !*carry;
        let active = ((firsts << 1 | ODD).wrapping_sub(firsts) ^ ODD) & firsts;
        active << 1 | std::mem::replace(carry, active >> 63)
    })
}

/// The first bytes of the characters that a name might not allow. Cyrillic, Arabic and most of CJK need no closer look.
#[inline(always)]
pub(super) fn unsure_in_names<B: Bits>(planes: &Planes<B>, charset: Charset) -> B {
    let [_, _, b2, b3, _, _, b6, b7] = planes.0;
    match charset {
        Charset::Utf8 => b7 & b6 & !(planes.high(0xD0) | (planes.high(0xE0) & (b2 ^ b3))),
        Charset::Latin1 => b7,
        _ => b7 & !b7,
    }
}

/// Decodes each character that `unsure` marks, and lists those that are not allowed at their place in a name.
#[inline(never)]
pub(super) fn check_names(bytes: &[u8], base: usize, unsure: [u64; 4], charset: Charset, unverified: &mut Vec<u32>) {
    for at in (0..4).flat_map(|word| ones(unsure[word]).map(move |bit| base + 64 * word + bit)) {
        let is_inner = !matches!(bytes[at - 1], b'<' | b'/' | b':' | ..=b' ');
        let fits = |char| is_name_start(char) || (is_inner && is_name_char(char));
        if !matches!(charset.decode(&bytes[at..]), Decoded::Char(char, _) if fits(char)) {
            unverified.push(at as u32);
        }
    }
}
