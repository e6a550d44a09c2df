//! Finds the members of a key with bit masks.

use crate::simd::{Simd, ones};
use crate::value::json;
use crate::value::key::{FindKey, before_first, encode_value};

/// The members' names, in their quotes.
pub(super) struct KeyMembers(pub Vec<Vec<u8>>);

impl FindKey for KeyMembers {
    #[inline(always)]
    fn encode(&self, simd: impl Simd, bytes: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()> {
        for name in &self.0 {
            // The value is read from a copy, since the bytes of a mapping can change after they are checked.
            json::with_first_value(member(simd, bytes, len, name)?, |value| encode_value(value, out))?;
        }
        Some(())
    }
}

/// What follows the first member called `quoted` in the object that `bytes` start with, if no escape comes before it.
#[inline(always)]
fn member<'b>(simd: impl Simd, bytes: &'b [u8], len: usize, quoted: &[u8]) -> Option<&'b [u8]> {
    let (mut base, mut depth, mut in_string) = (0, 0u32, 0u64);
    while base < len {
        let (block, next) = (bytes[base..].first_chunk()?, bytes.get(base + 1..)?.first_chunk()?);
        let (quotes, escapes) = (simd.equal(block, b'"'), simd.equal(block, b'\\'));
        let mut inside = quotes;
        for by in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << by;
        }
        inside ^= in_string;
        // Arrays need no counting, as a name in one is in an object of its own.
        let (opens, closes) = (simd.equal(block, b'{') & !inside, simd.equal(block, b'}') & !inside);
        let depth_after = |part: u64| (depth + (opens & part).count_ones()).wrapping_sub((closes & part).count_ones());
        for at in ones(quotes & inside & simd.equal(next, quoted[1]) & before_first(escapes)) {
            match bytes.get(base + at..len)?.strip_prefix(quoted).filter(|_| depth_after((1 << at) - 1) == 1) {
                Some([b':', value @ ..]) => return (bytes[0] == b'{').then_some(value),
                Some([..=b' ', ..]) => return None,
                _ => {}
            }
        }
        (base, depth, in_string) = (base + 64, depth_after(u64::MAX), (inside >> 63).wrapping_neg());
        if escapes != 0 || depth > i32::MAX as u32 {
            break;
        }
    }
    None
}
