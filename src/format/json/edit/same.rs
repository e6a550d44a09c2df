//! Tells a tool's way of writing a JSON value from a change to that value.

use crate::format::json::text::unquote;
use crate::format::json::walk::{Cursor, children};

/// Values that are nested deeper than this must have the same tokens. It bounds the recursion.
const MOST_LEVELS: usize = 128;

/// Whether two valid values differ only in layout, escapes, the order of keys, and the spelling of numbers.
pub(crate) fn same_value(old: &[u8], new: &[u8]) -> bool {
    is_same(old, new, MOST_LEVELS)
}

fn is_same(old: &[u8], new: &[u8], levels: usize) -> bool {
    if old == new || tokens(old).eq(tokens(new)) {
        return true;
    }
    match (old.first(), new.first()) {
        (Some(b'"'), Some(b'"')) => unquote(old) == unquote(new),
        (Some(bracket @ (b'[' | b'{')), Some(other)) if bracket == other && levels > 0 => {
            let [old, new] = [old, new].map(|value| {
                let mut all: Vec<_> =
                    children(value, 0).map(|child| (child.key.and_then(unquote), child.value)).collect();
                // The sort is stable, so elements and repeated keys keep their order.
                all.sort_by(|one, other| one.0.cmp(&other.0));
                all
            });
            old.len() == new.len()
                && old.iter().zip(&new).all(|(old, new)| old.0 == new.0 && is_same(old.1, new.1, levels - 1))
        }
        _ => is_same_number(&String::from_utf8_lossy(old), &String::from_utf8_lossy(new)),
    }
}

fn tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    Cursor { text, at: 0 }.map(|token| &text[token])
}

/// Tools write `1.0` as `1`, and a fraction in the fewest digits that give the same float. An integer is exact.
fn is_same_number(old: &str, new: &str) -> bool {
    let Some(new) = Decimal::parse(new) else { return false };
    let as_float = || Decimal::parse(&format!("{:e}", old.parse::<f64>().ok()?));
    Decimal::parse(old).is_some_and(|old| old == new || (old.exponent < 0 && as_float().as_ref() == Some(&new)))
}

/// The number `digits` × 10^`exponent`. The digits have no zeros at either end.
#[derive(Default, PartialEq)]
struct Decimal {
    is_negative: bool,
    digits: String,
    exponent: i64,
}

impl Decimal {
    fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole.trim_start_matches('-'), fraction].concat();
        let (significant, exponent) = (all.trim_end_matches('0'), exponent.parse::<i32>().ok()?);
        let exponent = i64::from(exponent) - fraction.len() as i64 + (all.len() - significant.len()) as i64;
        let digits = significant.trim_start_matches('0').to_owned();
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        Some(if digits.is_empty() {
            Self::default()
        } else {
            Self { is_negative: text.starts_with('-'), digits, exponent }
        })
    }
}
