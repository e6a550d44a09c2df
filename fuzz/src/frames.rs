//! `Frames` against a plain reader of lengths.

use fragmenta::{ErrorKind, Frames, Prefix};

use crate::choices::{Choices, stretched_seeds};
use crate::support::Outcome;

pub fn seeds() -> Vec<Vec<u8>> {
    [["", "\x02hi\0", "\x01x"], ["", "\0\0\0\x02hi", "\0\0"], ["", "\x02\0\0\0\0\0\0\0hi", ""]]
        .into_iter()
        .flat_map(|parts| stretched_seeds(8, parts))
        .collect()
}

/// The size of the prefix that the bytes start with, and its length. `None` if it is cut off.
fn read(prefix: Prefix, width: usize, bytes: &[u8]) -> Option<(usize, u128)> {
    let digit = |number: u128, &byte: &u8| number * 256 + u128::from(byte);
    match prefix {
        Prefix::U16Be | Prefix::U32Be | Prefix::U64Be => Some((width, bytes.get(..width)?.iter().fold(0, digit))),
        Prefix::Varint => {
            let last = bytes.iter().enumerate().position(|(at, &byte)| byte < 128 || at == 9)?;
            let higher = |number, &byte: &u8| number * 128 + u128::from(byte % 128);
            Some((last + 1, bytes[..last].iter().rfold(bytes[last].into(), higher)))
        }
        _ => Some((width, bytes.get(..width)?.iter().rfold(0, digit))),
    }
}

pub fn check(data: &[u8]) {
    use Prefix::{U8, U16Be, U16Le, U32Be, U32Le, U64Be, U64Le, Varint};
    let (mut choices, ref input) = Choices::take_stretched(data);
    let widths = [(Varint, 0), (U8, 1), (U16Be, 2), (U16Le, 2), (U32Be, 4), (U32Le, 4), (U64Be, 8), (U64Le, 8)];
    let ((prefix, width), max_item) = (choices.among(&widths), choices.limit().unwrap_or(1 << 30));
    let (mut expected, mut at) = (Outcome::default(), 0);
    while at < input.len() && expected.error.is_none() {
        match read(prefix, width, &input[at..]).map(|(size, length)| (at + size, length)) {
            Some((_, length)) if length > u64::MAX.into() => expected.error = Some((ErrorKind::Format, at as u64)),
            Some((start, length)) if length > max_item.into() => {
                expected.error = Some((ErrorKind::Limit, start as u64))
            }
            Some((start, length)) if length as usize <= input.len() - start => {
                at = start + length as usize;
                expected.pieces.push((start as u64..at as u64, input[start..at].to_vec()));
            }
            _ => expected.error = Some((ErrorKind::Format, input.len() as u64)),
        }
    }
    choices.assert_answer(&Frames::new(prefix).max_item(max_item), input, &expected);
}
