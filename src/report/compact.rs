//! Takes the whitespace out from between the tokens of valid JSON.

use crate::simd::{Isa, Kernel, Simd, ones};

const BLOCK: usize = 64;
/// Runs of bytes to keep are copied this many at a time, whatever their length.
const COPY: usize = 32;
/// So many that the loop's end is seldom mispredicted. Those past the last run land where the next block will write.
const RUNS_PER_ROUND: usize = 8;

/// Appends `json`, which must start and end outside a string, without its whitespace.
pub(crate) fn compact(isa: Isa, json: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + json.len() + 2 * BLOCK, 0);
    let len = isa.run(Compact { json, out: &mut out[start..] });
    out.truncate(start + len);
}

struct Compact<'a> {
    json: &'a [u8],
    out: &'a mut [u8],
}

impl Kernel for Compact<'_> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        let (mut strings, mut len, mut padded) = (Strings::default(), 0, [0; 2 * BLOCK]);
        for start in (0..self.json.len()).step_by(BLOCK) {
            let rest = &self.json[start..];
            let ahead = rest.first_chunk::<{ 2 * BLOCK }>().unwrap_or_else(|| {
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            });
            let block = ahead.first_chunk().expect("it has two blocks");
            let blank = simd.equal(block, b' ')
                | simd.equal(block, b'\n')
                | simd.equal(block, b'\r')
                | simd.equal(block, b'\t');
            let inside = strings.next(simd.equal(block, b'"'), simd.equal(block, b'\\'));
            let keep = (inside | !blank) & u64::MAX >> BLOCK.saturating_sub(rest.len());
            let out: &mut [u8; 2 * BLOCK] = self.out[len..].first_chunk_mut().expect("there is room for two more");
            let (mut firsts, mut lasts, mut at) = (keep & !(keep << 1), keep & !(keep >> 1), 0);
            while firsts != 0 {
                for _ in 0..RUNS_PER_ROUND {
                    let (first, to) = (firsts.trailing_zeros() as usize, at.min(BLOCK));
                    let run = lasts.trailing_zeros() as usize + 1 - first;
                    out[to..to + COPY].copy_from_slice(&ahead[first..first + COPY]);
                    if run > COPY {
                        out[to + COPY..to + BLOCK].copy_from_slice(&ahead[first + COPY..first + BLOCK]);
                    }
                    (firsts, lasts, at) = (firsts & firsts.wrapping_sub(1), lasts & lasts.wrapping_sub(1), at + run);
                }
            }
            len += keep.count_ones() as usize;
        }
        len
    }
}

/// What one block tells the next.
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
            compact(isa, format!("{value:#}").replace("\n  ", "\r\n\t").as_bytes(), &mut out);
            assert_eq!(String::from_utf8(out).unwrap(), format!("kept{value}"));
        }
    }
}
