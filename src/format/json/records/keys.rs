//! Finds the members of a key with bit masks.

use std::ops::Range;

use crate::simd::{Simd, ones, short};
use crate::value::Value;
use crate::value::key::{FindKey, encode_text, encode_value};

/// The members' names, in their quotes.
pub(super) struct KeyMembers(Vec<Vec<u8>>);

impl KeyMembers {
    /// `None` if a name has a character that JSON may spell with a short escape, such as `\/`.
    pub fn new(names: &[&str]) -> Option<Self> {
        let is_plain = |name: &&str| !name.contains(|c: char| c < ' ' || matches!(c, '"' | '\\' | '/'));
        names.iter().all(is_plain).then(|| Self(names.iter().map(|name| format!("\"{name}\"").into()).collect()))
    }
}

impl FindKey for KeyMembers {
    #[inline(always)]
    fn encode(&self, simd: impl Simd, bytes: &[u8], len: usize, out: &mut Vec<u8>) -> Option<()> {
        for name in &self.0 {
            encode_scalar(last_member(simd, bytes, len, name)?.trim_ascii_start(), out)?;
        }
        Some(())
    }
}

/// Appends the value that `json` starts with, if it is a short word or a string with no escape.
#[inline(always)]
fn encode_scalar(json: &[u8], out: &mut Vec<u8>) -> Option<()> {
    if json.first() == Some(&b'"') {
        let end = short::find(json, 1..json.len(), [b'"', b'\\'], 0);
        return (*json.get(end)? == b'"' && encode_text(&json[1..end], out)).then_some(());
    }
    // The word is checked as a copy, since the bytes of a mapping can change.
    let (len, mut copy) = (short::find(json, 0..json.len(), [b',', b'}'], b' ' + 1), [0; 32]);
    copy.get_mut(..len)?.copy_from_slice(&json[..len]);
    let value = match &copy[..len] {
        b"null" => Value::Null,
        b"true" => Value::Bool(true),
        b"false" => Value::Bool(false),
        word @ ([b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]) => Value::Number(str::from_utf8(word).ok()?.into()),
        _ => return None,
    };
    encode_value(&value, out);
    Some(())
}

/// What follows the colon of the last member called `quoted`, in the object that is the first `len` of `bytes`.
#[inline(always)]
fn last_member<'b>(simd: impl Simd, bytes: &'b [u8], len: usize, quoted: &[u8]) -> Option<&'b [u8]> {
    let (mut depth, mut in_string, mut is_first_escaped, mut found) = (0u32, 0u64, false, None);
    let mut has_looked_ahead = false;
    (bytes.first() == Some(&b'{')).then_some(())?;
    for base in (0..len).step_by(64) {
        let (block, next) = (bytes[base..].first_chunk()?, bytes.get(base + 1..)?.first_chunk()?);
        let in_record = u64::MAX >> (base + 64).saturating_sub(len);
        let mut escaped = u64::from(std::mem::take(&mut is_first_escaped));
        for at in ones(simd.equal(block, b'\\') & in_record) {
            if escaped >> at & 1 == 0 {
                (!may_spell(&bytes[base + at..len], quoted)).then_some(())?;
                (escaped, is_first_escaped) = (escaped | (1 << at) << 1, at == 63);
            }
        }
        let quotes = simd.equal(block, b'"') & !escaped;
        let inside = short::running_xor(quotes) ^ in_string;
        // Arrays need no counting, as a name in one is in an object of its own.
        let (opens, closes) = (simd.equal(block, b'{') & !inside, simd.equal(block, b'}') & !inside);
        let depth_after =
            |part: u64| depth.wrapping_add((opens & part).count_ones()).wrapping_sub((closes & part).count_ones());
        for at in ones(quotes & inside & simd.equal(next, quoted[1]) & in_record) {
            let (name, rest) = bytes[base + at..len].split_at_checked(quoted.len()).unwrap_or_default();
            if short::equal(name, quoted)
                && depth_after((1 << at) - 1) == 1
                && let [b':', value @ ..] = rest.trim_ascii_start()
            {
                found = Some(value);
            }
        }
        (depth, in_string) = (depth_after(u64::MAX), (inside >> 63).wrapping_neg());
        if found.is_some()
            && !std::mem::replace(&mut has_looked_ahead, true)
            && !may_have(simd, bytes, base + 64..len, quoted)?
        {
            break;
        }
    }
    found
}

/// Whether `quoted` may start within `range`, in any spelling and at any depth. This costs less than following the strings.
#[inline(always)]
fn may_have(simd: impl Simd, bytes: &[u8], range: Range<usize>, quoted: &[u8]) -> Option<bool> {
    let last = quoted.len() - 1;
    for base in range.clone().step_by(64) {
        let block_at = |offset: usize| bytes.get(base + offset..)?.first_chunk();
        let (block, next) = (block_at(0)?, block_at(1)?);
        let names = simd.all_equal([block, next, block_at(last)?], [b'"', quoted[1], b'"']);
        let escapes = simd.all_equal([block, next, next], *b"\\uu");
        for at in ones((names | escapes) & (u64::MAX >> (base + 64).saturating_sub(range.end))) {
            if bytes[base + at..].starts_with(quoted)
                || (escapes >> at & 1 != 0 && may_spell(&bytes[base + at..], quoted))
            {
                return Some(true);
            }
        }
    }
    Some(false)
}

/// Whether `escape` starts with `\u` and a character that may be in `name`, which could then be spelled another way.
#[inline(always)]
fn may_spell(escape: &[u8], name: &[u8]) -> bool {
    match escape {
        [_, b'u', b'0', b'0', high @ b'0'..=b'7', low, ..] => {
            name.contains(&((high - b'0') << 4 | char::from(*low).to_digit(16).unwrap_or(0) as u8))
        }
        [_, b'u', ..] => !name.is_ascii(),
        _ => false,
    }
}
