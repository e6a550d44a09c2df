//! Single tokens, read without vectors: strings, numbers and literals.

use crate::format::json::text::unquote;
use crate::split::scanner::UTF8_MARK;

/// It stands before each value of a JSON text sequence (RFC 7464).
pub(crate) const RECORD_SEPARATOR: u8 = 0x1E;

#[inline(always)]
pub(crate) fn is_whitespace(byte: u8) -> bool {
    byte <= b' ' && matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// Whether a number or a literal stops at this byte.
#[inline(always)]
pub(crate) fn ends_scalar(byte: u8) -> bool {
    static ENDS: [bool; 256] = {
        let (mut table, mut ends) = ([false; 256], b" \t\n\r,:[]{}\"".as_slice());
        while let [byte, rest @ ..] = ends {
            table[*byte as usize] = true;
            ends = rest;
        }
        table
    };
    ENDS[usize::from(byte)]
}

/// The first place from `at` on that is not whitespace.
#[inline(always)]
pub(crate) fn skip_whitespace(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| is_whitespace(byte)) {
        at += 1;
    }
    at
}

/// The first place from `at` on that is not one of the things allowed between top-level values: whitespace, a record
/// separator, or the byte order mark of a file that was appended to another.
#[inline]
pub(crate) fn skip_separators(bytes: &[u8], mut at: usize) -> usize {
    loop {
        at = skip_whitespace(bytes, at);
        match bytes.get(at..) {
            Some([RECORD_SEPARATOR, ..]) => at += 1,
            Some(rest) if rest.starts_with(UTF8_MARK) => at += UTF8_MARK.len(),
            _ => return at,
        }
    }
}

/// The end of what comes before `end`, less any whitespace.
#[inline(always)]
pub(crate) fn trim_whitespace(bytes: &[u8], mut end: usize) -> usize {
    while bytes.get(end.wrapping_sub(1)).is_some_and(|&byte| is_whitespace(byte)) {
        end -= 1;
    }
    end
}

/// How far reading a string got.
pub(crate) enum StringRead {
    /// Just past its closing quote.
    Closed(usize),
    /// To a place between two characters.
    Open(usize),
    Bad(usize, &'static str),
}

/// Reads a string on from `at`, which is between two of its characters, until `limit` or just past it.
#[inline]
pub(crate) fn read_string(bytes: &[u8], mut at: usize, limit: usize, validate: bool) -> StringRead {
    while at < limit {
        if let Some(&eight) = bytes[at..].first_chunk() {
            let plain = plain_prefix(eight, validate);
            at += plain;
            if plain == 8 {
                continue;
            }
        }
        at += match bytes[at..] {
            [b'"', ..] => return StringRead::Closed(at + 1),
            [b'\\'] => break,
            [b'\\', ..] if !validate => 2,
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', ref digits @ ..] => {
                match digits.iter().take(4).position(|digit| !digit.is_ascii_hexdigit()) {
                    Some(_) => return StringRead::Bad(at, "a \\u without four hex digits"),
                    None if digits.len() < 4 => break,
                    None => 6,
                }
            }
            [b'\\', ..] => return StringRead::Bad(at, "an unknown escape"),
            _ if !validate => 1,
            [b'\n' | b'\r', ..] => return StringRead::Bad(at, "a line end that is not escaped"),
            [..b' ', ..] => return StringRead::Bad(at, "a control character that is not escaped"),
            [0x80..=0xFF, ..] => {
                let ahead = &bytes[at..bytes.len().min(at + 64)];
                let run = ahead.iter().position(u8::is_ascii).map_or(ahead.len(), |ascii| ascii + 1);
                match str::from_utf8(&ahead[..run]) {
                    Ok(_) => run - usize::from(ahead[run - 1].is_ascii()),
                    Err(error) if error.valid_up_to() > 0 => error.valid_up_to(),
                    Err(error) if error.error_len().is_none() => break,
                    Err(_) => return StringRead::Bad(at, NOT_UTF8),
                }
            }
            _ => 1,
        };
    }
    StringRead::Open(at)
}

pub(crate) const NOT_UTF8: &str = "bytes that are not UTF-8";

/// How many of eight bytes come before the first quote or backslash or, with `validate`, control or non-ASCII byte.
#[inline(always)]
fn plain_prefix(eight: [u8; 8], validate: bool) -> usize {
    let (word, each) = (u64::from_le_bytes(eight), |byte| u64::from_le_bytes([byte; 8]));
    // A borrow can mark a byte falsely, but only after one that is truly marked, so the first mark is right.
    let below = |word: u64, bound| word.wrapping_sub(each(bound)) & !word;
    let odd = if validate { below(word, b' ') | word } else { 0 };
    ((below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1) | odd) & each(0x80)).trailing_zeros() as usize / 8
}

/// Whether a string, given with its quotes, has this text.
#[inline]
pub(crate) fn string_is(string: &[u8], text: &str) -> bool {
    let inner = string.get(1..string.len().saturating_sub(1)).unwrap_or_default();
    // Only a string that agrees up to a backslash needs unescaping. An escape is longer than what it stands for.
    let same =
        inner.iter().zip(text.as_bytes()).take_while(|&(found, wanted)| found == wanted && *found != b'\\').count();
    match inner.get(same) {
        Some(b'\\') => inner.len() > text.len() && unquote(string).is_some_and(|found| found == text),
        next => next.is_none() && same == text.len(),
    }
}

/// What a run of bytes is, as a number or a literal.
#[derive(PartialEq, Eq)]
pub(crate) enum Scalar {
    Valid,
    /// More bytes could make it valid.
    Unfinished,
    Invalid,
}

pub(crate) const NAN_WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

fn words(allow_nan: bool) -> impl Iterator<Item = &'static [u8]> {
    [&b"true"[..], b"false", b"null"].into_iter().chain(NAN_WORDS.into_iter().filter(move |_| allow_nan))
}

pub(crate) fn classify_scalar(token: &[u8], allow_nan: bool) -> Scalar {
    match after_number(token) {
        Ok([]) => Scalar::Valid,
        Err(Scalar::Unfinished) => Scalar::Unfinished,
        _ => match words(allow_nan).find(|word| word.starts_with(token)) {
            Some(word) if word == token => Scalar::Valid,
            Some(_) => Scalar::Unfinished,
            None => Scalar::Invalid,
        },
    }
}

/// The end of the number or the literal that starts at `start`, whatever follows it.
#[inline]
pub(crate) fn scalar_end(bytes: &[u8], start: usize, allow_nan: bool) -> Option<usize> {
    let token = bytes.get(start..)?;
    let rest = after_number(token).ok().or_else(|| words(allow_nan).find_map(|word| token.strip_prefix(word)))?;
    Some(bytes.len() - rest.len())
}

/// What follows the number that `bytes` start with.
#[inline]
fn after_number(bytes: &[u8]) -> Result<&[u8], Scalar> {
    let unsigned = bytes.strip_prefix(b"-").unwrap_or(bytes);
    let mut rest = unsigned.strip_prefix(b"0").map_or_else(|| after_digits(unsigned), Ok)?;
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
        rest = after_digits(exponent)?;
    }
    Ok(rest)
}

/// What follows one or more digits.
#[inline]
fn after_digits(bytes: &[u8]) -> Result<&[u8], Scalar> {
    let mut len = 0;
    while let Some(&eight) = bytes[len..].first_chunk() {
        // This marks the bytes that are not digits. A carry can mark a byte falsely, but only after the first true mark.
        let word = u64::from_le_bytes(eight) ^ 0x3030_3030_3030_3030;
        let digits = ((word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080).trailing_zeros() / 8;
        len += digits as usize;
        if digits < 8 {
            break;
        }
    }
    match len + bytes[len..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => Err(if bytes.is_empty() { Scalar::Unfinished } else { Scalar::Invalid }),
        digits => Ok(&bytes[digits..]),
    }
}
