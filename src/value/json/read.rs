//! Reads JSON onto a tape. Numbers keep their spelling, and fields that nobody wants are stepped over.
//!
//! The text has been validated. Bytes that changed since then give an error or a wrong value, never a panic.

use std::ops::Range;

use foldhash::HashMap;

use crate::error::Result;
use crate::simd::{ones, short};
use crate::value::tape::{Kind, Span, Tape};
use crate::value::{MAX_DEPTH, Wanted, bad_record, changed, too_deep};

/// An array with more entries than this stays text, so that a huge record needs little more memory than its bytes.
const LONG_ARRAY: usize = 1 << 14;
/// Up to this many names of an object are compared with each other, and more are looked up.
const FEW_NAMES: usize = 128;

/// Reads a valid value onto an empty tape. Of a repeated key it keeps the last value.
#[inline]
pub(crate) fn read(json: &[u8], wanted: &Wanted, tape: &mut Tape) -> Result<()> {
    tape.add_text(json);
    let mut parser = Parser { json, tape, is_too_deep: false };
    let end = match skip_spaces(json, 0) {
        Some((at, b'{')) if !matches!(wanted, Wanted::All) => parser.some_fields(at, wanted),
        _ => parser.value(0, Span::EMPTY, 0),
    };
    end.map(drop).ok_or_else(|| if parser.is_too_deep { too_deep() } else { changed() })
}

/// The text of each item of a valid array.
pub(crate) fn items(array: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (comma, _) = skip_spaces(array, at).filter(|&(_, byte)| byte != b']')?;
        let (start, _) = skip_spaces(array, comma + 1).filter(|&(_, byte)| byte != b']')?;
        at = skip_value(array, start)?.0;
        Some(&array[start..at])
    })
}

/// The first byte from `at` on that is not white space, after its position.
#[inline(always)]
fn skip_spaces(json: &[u8], mut at: usize) -> Option<(usize, u8)> {
    loop {
        match *json.get(at)? {
            ..=b' ' => at += 1,
            byte => return Some((at, byte)),
        }
    }
}

#[inline(always)]
fn quote_or_escape(json: &[u8], from: usize) -> usize {
    short::find(json, from..json.len(), [b'"', b'\\'], 0)
}

#[inline(always)]
fn word_end(json: &[u8], start: usize) -> usize {
    short::find(json, start..json.len(), [b',', b']', b'}'], b' ' + 1)
}

/// The end of the value at `at`, and whether [`write`](super::write) would spell that value the same.
#[inline]
fn skip_value(json: &[u8], mut at: usize) -> Option<(usize, bool)> {
    match json.get(at)? {
        b'[' | b'{' => skip_container(json, at),
        b'"' => {
            let mut is_plain = true;
            loop {
                at = quote_or_escape(json, at + 1);
                if *json.get(at)? == b'"' {
                    return Some((at + 1, is_plain));
                }
                (at, is_plain) = (at + 1, false);
            }
        }
        _ => Some((word_end(json, at), true)),
    }
}

/// The same for an array or an object. It goes 16 bytes at a time, and visits only the brackets outside strings.
fn skip_container(json: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let (mut depth, mut is_plain, mut in_string, mut escaped) = (0_isize, true, 0, 0);
    loop {
        let block = &short::block(json, at)?;
        let backslashes = short::marks(block, [b'\\'], 0);
        for bit in ones(backslashes) {
            escaped |= (!escaped & 1 << bit) << 1;
        }
        let quotes = short::marks(block, [b'"'], 0) & !escaped;
        let inside = short::running_xor(quotes) ^ in_string;
        let respelled = backslashes | short::marks(block, [b'N', b'I'], b' ' + 1) & !inside;
        let opens = short::marks(block, [b'[', b'{'], 0);
        for bit in ones((opens | short::marks(block, [b']', b'}'], 0)) & !inside) {
            depth += 2 * (opens >> bit & 1) as isize - 1;
            if depth == 0 {
                return Some((at + bit + 1, is_plain && respelled.trailing_zeros() as usize > bit));
            }
        }
        is_plain &= respelled == 0;
        (at, in_string, escaped) = (at + 16, (inside >> 15 & 1).wrapping_neg(), escaped >> 16);
    }
}

/// The methods take a position in `json`, and return the position after what they have read.
struct Parser<'a> {
    /// The tape's text starts with a copy of this, so a position means the same in both.
    json: &'a [u8],
    tape: &'a mut Tape,
    is_too_deep: bool,
}

impl Parser<'_> {
    #[inline(always)]
    fn value(&mut self, at: usize, name: Span, depth: usize) -> Option<usize> {
        let (at, first) = skip_spaces(self.json, at)?;
        let (kind, end) = match first {
            b'"' => {
                let (text, end) = self.string(at)?;
                self.tape.push(Kind::Text, name, text);
                return Some(end);
            }
            b'[' | b'{' if depth >= MAX_DEPTH => {
                self.is_too_deep = true;
                return None;
            }
            b'{' => return self.object(at, name, depth + 1),
            b'[' => return self.array(at, name, depth + 1),
            b'n' => (Kind::Null, at + 4),
            b't' => (Kind::Bool, at + 4),
            b'f' => (Kind::Bool, at + 5),
            b'0'..=b'9' => (Kind::Number, word_end(self.json, at)),
            b'-' if self.json.get(at + 1) != Some(&b'I') => (Kind::Number, word_end(self.json, at)),
            _ => (Kind::NotFinite, word_end(self.json, at)),
        };
        (end <= self.json.len()).then_some(())?;
        self.tape.push(kind, name, Span::of(at..end));
        Some(end)
    }

    #[inline(always)]
    fn string(&mut self, quote: usize) -> Option<(Span, usize)> {
        let end = quote_or_escape(self.json, quote + 1);
        if *self.json.get(end)? == b'"' {
            Some((Span::of(quote + 1..end), end + 1))
        } else {
            self.unescape(quote + 1..end)
        }
    }

    /// Adds a string's text to the tape. `plain` is the part before its first escape.
    fn unescape(&mut self, mut plain: Range<usize>) -> Option<(Span, usize)> {
        let (json, start) = (self.json, self.tape.text.len());
        loop {
            let special = plain.end;
            short::append(json, plain, &mut self.tape.text);
            if *json.get(special)? == b'"' {
                return Some((Span::of(start..self.tape.text.len()), special + 1));
            }
            let (character, len) = match *json.get(special + 1)? {
                b'u' => self.unicode_escape(&json[special..])?,
                b'b' => ('\u{8}', 2),
                b'f' => ('\u{C}', 2),
                b'n' => ('\n', 2),
                b'r' => ('\r', 2),
                b't' => ('\t', 2),
                byte => (byte.into(), 2),
            };
            self.tape.text.extend(character.encode_utf8(&mut [0; 4]).bytes());
            plain = special + len..quote_or_escape(json, special + len);
        }
    }

    /// The character that `escape` starts with, and the length of its spelling.
    fn unicode_escape(&mut self, escape: &[u8]) -> Option<(char, usize)> {
        let unit = |escape: &[u8]| {
            let digits = escape.strip_prefix(br"\u")?.get(..4)?;
            digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
        };
        let first = unit(escape)?;
        if let Some(character) = char::from_u32(first.into()) {
            return Some((character, 6));
        } else if let Some(Ok(character)) = char::decode_utf16([first, unit(&escape[6..]).unwrap_or(0)]).next() {
            return Some((character, 12));
        }
        let problem = || bad_record(format!("\\u{first:04x} is half a surrogate pair, so it cannot be converted"));
        self.tape.flaw.get_or_insert_with(problem);
        Some((char::REPLACEMENT_CHARACTER, 6))
    }

    fn array(&mut self, open: usize, name: Span, depth: usize) -> Option<usize> {
        let (array, text_len) = (self.tape.push(Kind::Array, name, Span::EMPTY), self.tape.text.len());
        let (mut at, mut byte) = skip_spaces(self.json, open + 1)?;
        let mut limit = array + LONG_ARRAY;
        while byte != b']' {
            let end = self.value(at, Span::EMPTY, depth)?;
            (at, byte) = skip_spaces(self.json, end)?;
            at += usize::from(byte != b']');
            // The items of a long array are still read, to find what is wrong with them, and then forgotten.
            if self.tape.entries.len() > limit {
                self.tape.entries.truncate(array + 1);
                self.tape.text.truncate(text_len);
                limit = array;
            }
        }
        if limit == array {
            (self.tape.entries[array].kind, self.tape.entries[array].text) = (Kind::LongArray, Span::of(open..at + 1));
        }
        self.tape.close(array);
        Some(at + 1)
    }

    fn object(&mut self, open: usize, name: Span, depth: usize) -> Option<usize> {
        self.fields(
            open,
            name,
            #[inline(always)]
            |parser, at, name| parser.value(at, name, depth),
        )
    }

    /// The record's own object, where not all of it is wanted.
    fn some_fields(&mut self, open: usize, wanted: &Wanted) -> Option<usize> {
        self.fields(open, Span::EMPTY, |parser, at, name| {
            let (at, first) = skip_spaces(parser.json, at)?;
            match wanted {
                Wanted::Only(_) if !wanted.has(parser.tape.slice(name)) => return Some(skip_value(parser.json, at)?.0),
                Wanted::Names => {
                    parser.tape.push(Kind::Null, name, Span::EMPTY);
                    return Some(skip_value(parser.json, at)?.0);
                }
                Wanted::Flat(whole) if matches!(first, b'[' | b'{') => {
                    let is_whole = whole.iter().any(|own| own.as_bytes() == parser.tape.slice(name));
                    if !is_whole && let (end, true) = skip_value(parser.json, at)? {
                        parser.tape.push(Kind::Text, name, Span::of(at..end));
                        return Some(end);
                    }
                }
                _ => {}
            }
            parser.value(at, name, 1)
        })
    }

    /// Reads an object. `value` is given the position of each value, and its name.
    #[inline(always)]
    fn fields(
        &mut self,
        open: usize,
        name: Span,
        mut value: impl FnMut(&mut Self, usize, Span) -> Option<usize>,
    ) -> Option<usize> {
        let (record, hashes_start) = (self.tape.push(Kind::Record, name, Span::EMPTY), self.tape.stack.len());
        let (mut at, mut byte) = skip_spaces(self.json, open + 1)?;
        // Each name sets one bit of `seen` by its hash. Only a name whose bit is set already can be a repeat.
        let (mut seen, mut may_repeat) = (0u64, false);
        while byte != b'}' {
            let (name, end) = self.string(at)?;
            let hash = hash(self.tape.slice(name));
            if seen >> (hash >> 58) & 1 != 0 {
                let earlier = &self.tape.stack[hashes_start..];
                may_repeat |= earlier.len() > FEW_NAMES || earlier.contains(&hash);
            }
            seen |= 1 << (hash >> 58);
            self.tape.stack.push(hash);
            let end = value(self, skip_spaces(self.json, end)?.0 + 1, name)?;
            (at, byte) = skip_spaces(self.json, end)?;
            if byte != b'}' {
                (at, byte) = skip_spaces(self.json, at + 1)?;
            }
        }
        self.tape.stack.truncate(hashes_start);
        self.tape.close(record);
        if may_repeat {
            drop_repeats(self.tape, record);
        }
        Some(at + 1)
    }
}

/// A hash of a name's length and its two ends.
#[inline(always)]
fn hash(name: &[u8]) -> u64 {
    let ends = if let (Some(first), Some(last)) = (name.first_chunk(), name.last_chunk()) {
        u64::from_le_bytes(*first).rotate_left(29) ^ u64::from_le_bytes(*last)
    } else if let (Some(first), Some(last)) = (name.first_chunk(), name.last_chunk()) {
        u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last))
    } else {
        name.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    };
    (ends ^ (name.len() as u64) << 27).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Leaves one field for each name in the tape's last object: the last of them, in the place of the first.
#[cold]
fn drop_repeats(tape: &mut Tape, record: usize) {
    let (mut places, mut kept, mut count) = (HashMap::default(), Vec::new(), 0);
    for field in tape.node(record).children() {
        let place = *places.entry(field.name()).or_insert(kept.len());
        kept.resize(kept.len().max(place + 1), 0..0);
        kept[place] = field.at..field.at + field.entry().size as usize;
        count += 1;
    }
    if kept.len() < count {
        let entries: Vec<_> = kept.into_iter().flat_map(|field| &tape.entries[field]).copied().collect();
        tape.entries.splice(record + 1.., entries);
        tape.close(record);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_is_skipped_wherever_its_parts_fall_in_a_block() {
        let plain = [r#""]}{""#, r#"[[1],{"N I":null}]"#, r#""a long string that has [ in its second block""#];
        let respelled = [r#""\"]""#, r#""\\""#, r#""\\\"}\\""#, "[1, 2]", "[NaN]", "-Infinity", "\n1"];
        for (values, is_plain) in [(&plain[..], true), (&respelled[..], false)] {
            for (value, digits) in values.iter().flat_map(|value| (1..40).map(move |digits| (value, digits))) {
                let array = format!("[{},{value}]", "1".repeat(digits));
                for after in ["", r#", "\\" ]]] NaN, and more than a block of other text"#] {
                    let text = format!("{array}{after}");
                    assert_eq!(skip_value(text.as_bytes(), 0), Some((array.len(), is_plain)), "{text}");
                }
                assert_eq!(skip_value(&array.as_bytes()[..array.len() - 1], 0), None);
            }
        }
    }
}
