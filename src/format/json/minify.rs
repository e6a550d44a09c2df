//! Takes the whitespace out from between the tokens of valid JSON.

use crate::error::Result;
use crate::simd::{ByteSet, Isa, Kernel, Simd, ones};

const BLOCK: usize = 64;
const WHITESPACE: ByteSet = ByteSet::of(b" \t\r\n");

/// For each 8-bit mask, the positions of its ones: the shuffle that moves the bytes to keep to the front.
static PLACES: [[u8; 8]; 256] = {
    let (mut places, mut at) = ([[0; 8]; 256], 0);
    while at < 256 * 8 {
        let (mask, bit) = (at / 8_usize, at % 8);
        // What a zero bit writes here, the next one bit overwrites.
        places[mask][(mask % (1 << bit)).count_ones() as usize] = bit as u8;
        at += 1;
    }
    places
};

/// Appends `json`, which must start and end outside a string, without its whitespace.
pub(crate) fn minify(isa: Isa, json: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + json.len() + BLOCK, 0);
    let len = isa.run(Minify { json, out: &mut out[start..] });
    out.truncate(start + len);
}

pub(crate) fn minified(json: &[u8]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    minify(Isa::chosen()?, json, &mut out);
    Ok(out)
}

struct Minify<'a> {
    json: &'a [u8],
    out: &'a mut [u8],
}

impl Kernel for Minify<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        let (mut strings, mut len) = (Strings::default(), 0);
        let (blocks, rest) = self.json.as_chunks::<BLOCK>();
        let mut last = [0; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        for number in 0..=blocks.len() {
            let (block, real) =
                blocks.get(number).map_or((&last, !(u64::MAX << rest.len())), |block| (block, u64::MAX));
            //   bytes    { "a b": 1 }
            //   inside   ..1111......
            //   keep     1.111111.1.1
            let inside = strings.next(simd.equal(block, b'"'), simd.equal(block, b'\\'));
            let keep = (inside | !simd.one_of(block, &WHITESPACE)) & real;
            let out: &mut [u8; BLOCK] = self.out[len..].first_chunk_mut().expect("there is room for one more");
            let mut at = 0;
            for (&bytes, mask) in block.as_chunks::<8>().0.iter().zip(keep.to_le_bytes()) {
                out[at..at + 8].copy_from_slice(&simd.pick(bytes, PLACES[usize::from(mask)]));
                at += mask.count_ones() as usize;
            }
            len += at;
        }
        len
    }
}

/// The state of strings that one block carries to the next.
#[derive(Default)]
struct Strings {
    /// All ones where the next block starts in a string.
    inside: u64,
    /// 1 where its first byte is escaped.
    escaped: u64,
}

impl Strings {
    /// Marks the bytes from each opening quote up to its closing one.
    #[inline(always)]
    fn next(&mut self, quotes: u64, backslashes: u64) -> u64 {
        let mut escaped = std::mem::take(&mut self.escaped);
        for at in ones(backslashes) {
            let escaping = !escaped & 1 << at;
            escaped |= escaping << 1;
            self.escaped = escaping >> 63;
        }
        let inside = [1, 2, 4, 8, 16, 32].iter().fold(quotes & !escaped, |marks, by| marks ^ marks << by) ^ self.inside;
        self.inside = (inside >> 63).wrapping_neg();
        inside
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_serde_json_wherever_the_blocks_end() {
        let strings = ["", " a b ", "\\", "\" \"", "\\\" \\\\ ", "\n\t é", &"x ".repeat(70), &"\\".repeat(67)];
        for (isa, shift) in Isa::available().into_iter().flat_map(|isa| (0..2 * BLOCK).map(move |shift| (isa, shift))) {
            let value = serde_json::json!(["y".repeat(shift), strings, { " k ": [1, {}, null] }, strings]);
            let mut out = b"kept".to_vec();
            minify(isa, format!("{value:#}").replace("\n  ", "\r\n\t").as_bytes(), &mut out);
            assert_eq!(String::from_utf8(out).unwrap(), format!("kept{value}"));
        }
    }
}
