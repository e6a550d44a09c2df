//! Decimal numbers as text, compared and respelled exactly whatever their size.

use std::borrow::Cow;
use std::cmp::Ordering;

/// Past this many added zeros, a number is spelled with an exponent.
const MOST_ZEROS: i64 = 40;

/// `0.digits` times ten to the power of `point`. Zero has no digits and no sign.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Decimal {
    pub is_negative: bool,
    /// With no zero at either end.
    pub digits: String,
    pub point: i64,
}

impl Decimal {
    /// Takes JSON's numbers, and also `+1`, `007`, `.5`, `5.` and spaces around them.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Some(Self::default());
        }
        let point = significant.len() as i64 - fraction.len() as i64 + i64::from(exponent);
        Some(Self { is_negative: text.starts_with('-'), digits: significant.trim_end_matches('0').into(), point })
    }

    /// The digits of this number times ten to the power of `scale`, if that is whole and has at most `most` digits.
    pub fn scaled_digits(&self, scale: u32, most: u32) -> Option<String> {
        if self.digits.is_empty() {
            return Some("0".into());
        }
        let len = usize::try_from(self.point + i64::from(scale)).ok().filter(|&len| len <= most as usize)?;
        Some(self.digits.clone() + &"0".repeat(len.checked_sub(self.digits.len())?))
    }

    pub fn to_integer(&self) -> Option<i128> {
        let magnitude: i128 = self.scaled_digits(0, 39)?.parse().ok()?;
        Some(if self.is_negative { -magnitude } else { magnitude })
    }

    pub fn spelled(&self) -> String {
        let (digits, point, len) = (&self.digits, self.point, self.digits.len() as i64);
        let sign = if self.is_negative { "-" } else { "" };
        match point {
            _ if len == 0 => "0".into(),
            _ if point > len + MOST_ZEROS || point < -MOST_ZEROS => format!("{sign}{digits}e{}", point - len),
            ..=0 => format!("{sign}0.{}{digits}", "0".repeat(-point as usize)),
            _ if point >= len => format!("{sign}{digits}{}", "0".repeat((point - len) as usize)),
            _ => format!("{sign}{}.{}", &digits[..point as usize], &digits[point as usize..]),
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let sign = |number: &Self| if number.is_negative { -1 } else { i8::from(!number.digits.is_empty()) };
        let magnitude = (self.point, &self.digits).cmp(&(other.point, &other.digits));
        sign(self).cmp(&sign(other)).then(if self.is_negative { magnitude.reverse() } else { magnitude })
    }
}

/// One spelling for `1`, `1.0` and `10e-1`.
#[inline]
pub(crate) fn canonical(text: &str) -> Cow<'_, str> {
    if text.len() <= MOST_ZEROS as usize && !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.into();
    }
    Decimal::parse(text).map_or(text.into(), |number| number.spelled().into())
}

/// Whether a double holds the number to its last digit.
pub(crate) fn fits_double(text: &str) -> bool {
    // Any 15 digits survive, and without an exponent they are in range.
    if text.len() <= 15 && !text.contains(['e', 'E']) {
        return true;
    }
    let (Some(number), Ok(double)) = (Decimal::parse(text), text.parse::<f64>()) else { return false };
    let decimals = number.digits.len().saturating_sub(1);
    let spells = |text: String| Decimal::parse(&text).as_ref() == Some(&number);
    // The shortest digits of a double, which programs print, are not always the nearest.
    decimals < 17 && (spells(format!("{double:e}")) || spells(format!("{double:.decimals$e}")))
}
