//! Guesses where a value ends, from the bytes nearby: before a comma or after a closing bracket, outside strings.
//!
//! A wrong guess costs time and nothing else, as an outline counts only between two real ends.

use std::ops::Range;

use crate::format::json::exact::tokens::{ends_scalar, trim_whitespace};
use crate::split::scanner::Window;

/// With no sign either way for this long, the bytes are taken for numbers and not for the inside of a string.
const PATIENCE: usize = 256;
/// After looking at this many bytes one by one, it is a giant number, or values that are not in any container.
const MOST_STEPS: usize = 4096;

/// An end at or soon after `target` or, failing that, the last one between `floor` and it.
pub(crate) fn near(window: Window, floor: u64, target: u64) -> Option<u64> {
    let span = target - floor;
    if let Some(end) = first(window, target..window.end().min(target + span)) {
        return Some(end);
    }
    let before = window.get(floor..target);
    let last = trim_whitespace(before, before.len());
    if matches!(before[..last], [.., b']' | b'}']) {
        return Some(floor + last as u64);
    }
    let distances = std::iter::successors(Some(64), |distance| Some(distance * 4));
    distances.take_while(|&distance| distance < span).find_map(|distance| first(window, target - distance..target))
}

fn is_in_scalars(byte: u8) -> bool {
    byte.is_ascii_digit() || matches!(byte, b'.' | b'+' | b'-' | b'E' | b'a' | b'e' | b'f' | b'l' | b'n' | b'r'..=b'u')
}

/// The first end in `range`.
pub(crate) fn first(window: Window, range: Range<u64>) -> Option<u64> {
    let bytes = window.get(range.clone());
    // Start after a byte that is no backslash, so that no escape is cut in two.
    let mut at = 1 + bytes.iter().position(|&byte| byte != b'\\')?;
    // The range starts outside a string or inside one. `outside` is the case in which `at` is outside.
    let (mut outside, mut settled) = (0, None);
    let mut ends = [None; 2];
    for _ in 0..MOST_STEPS {
        let Some(&byte) = bytes.get(at) else { break };
        let (in_string, not_in_string) = (Some(1 - outside), Some(outside));
        let sign = match byte {
            b'"' => {
                outside = 1 - outside;
                in_string.filter(|_| !ends_scalar(bytes[at - 1]))
            }
            b',' | b']' | b'}' => {
                ends[outside].get_or_insert(at + usize::from(byte != b','));
                None
            }
            b'\n' => not_in_string,
            b'\\' => {
                at += 1;
                in_string
            }
            _ => in_string.filter(|_| !ends_scalar(byte) && !is_in_scalars(byte)),
        };
        at += 1;
        settled = settled.or(sign).or((at > PATIENCE).then_some(0));
        if let Some(case) = settled {
            if ends[case].is_some() {
                break;
            }
            if case != outside {
                at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
            }
        }
    }
    ends[settled.unwrap_or(0)].map(|end| range.start + end as u64)
}
