//! Guesses where a span can start or end, from the bytes nearby: before a comma or after a closing bracket, outside strings.
//!
//! A wrong guess only costs time, because a span is used only if the in-order scan arrives exactly at its start.

use std::ops::Range;

use crate::format::json::exact::tokens::{ends_scalar, trim_whitespace};
use crate::split::scanner::Window;

/// If this many bytes do not show whether they are in a string, they are taken to be numbers outside one.
const MOST_UNDECIDED: usize = 256;
/// The search gives up after this many steps. The input is then a giant number, or top-level scalars.
const MOST_STEPS: usize = 4096;

/// A boundary at or soon after `target` or, failing that, one shortly before it and after `floor`.
pub(crate) fn near(window: Window, floor: u64, target: u64) -> Option<u64> {
    let len = target - floor;
    if let Some(end) = first(window, target..window.end().min(target + len)) {
        return Some(end);
    }
    let before = window.get(floor..target);
    let last = trim_whitespace(before, before.len());
    if matches!(before[..last], [.., b']' | b'}']) {
        return Some(floor + last as u64);
    }
    let distances = std::iter::successors(Some(64), |distance| Some(distance * 4));
    distances.take_while(|&distance| distance < len).find_map(|distance| first(window, target - distance..target))
}

fn is_in_scalars(byte: u8) -> bool {
    byte.is_ascii_digit() || matches!(byte, b'.' | b'+' | b'-' | b'E' | b'a' | b'e' | b'f' | b'l' | b'n' | b'r'..=b'u')
}

/// The first boundary in `range`.
pub(crate) fn first(window: Window, range: Range<u64>) -> Option<u64> {
    let bytes = window.get(range.clone());
    // Start after a byte that is no backslash, so that no escape is cut in two.
    let mut at = 1 + bytes.iter().position(|&byte| byte != b'\\')?;
    // Two cases are followed at once: the range starts outside a string (0), or inside one (1). `outside` is the case
    // in which `at` is now outside. The first byte that is possible in only one case, such as a `z`, settles it.
    let (mut outside, mut settled) = (0, None);
    let mut ends = [None; 2];
    for _ in 0..MOST_STEPS {
        let Some(&byte) = bytes.get(at) else { break };
        let (in_string, not_in_string) = (Some(1 - outside), Some(outside));
        let evidence = match byte {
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
        settled = settled.or(evidence).or((at > MOST_UNDECIDED).then_some(0));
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
