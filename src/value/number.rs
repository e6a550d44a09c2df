//! Decimal numbers as text, compared and respelled exactly whatever their size.

use std::borrow::Cow;
use std::cmp::Ordering;

/// Past this many added zeros, a number is spelled with an exponent.
const MOST_ZEROS: i64 = 40;

/// C prints a double with 17 digits so that it reads back the same, and NumPy with 19.
const MOST_PRINTED_DIGITS: usize = 19;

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

/// A number that one of the machine's types holds to its last digit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    /// Takes only JSON's spelling, so `007` and `+1` are not numbers.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        const POWERS: [f64; 16] =
            [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
        let (sign, digits) = if let [b'-', digits @ ..] = text { (-1, digits) } else { (1, text) };
        if !matches!(digits, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.' | b'e' | b'E', ..]) {
            return None;
        } else if digits.len() > 15 {
            return Self::parse_long(text);
        }
        let (mut mantissa, mut point) = (0i64, None);
        for (at, &byte) in digits.iter().enumerate() {
            match byte {
                b'0'..=b'9' => mantissa = mantissa * 10 + i64::from(byte - b'0'),
                b'.' if point.is_none() => point = Some(at),
                b'e' | b'E' => return Self::parse_long(text),
                _ => return None,
            }
        }
        match point.map(|at| digits.len() - 1 - at) {
            None => Some(Self::Integer(sign * mantissa)),
            Some(0) => None,
            // Both sides are exact, so the quotient is rounded once, as it should be.
            Some(decimals) => Some(Self::Float(sign as f64 * mantissa as f64 / POWERS[decimals])),
        }
    }

    fn parse_long(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?;
        if !text.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E')) {
            return text.parse().ok().map(Self::Integer);
        }
        let has_bare_point =
            text.split_once('.').is_some_and(|(_, after)| !after.starts_with(|c: char| c.is_ascii_digit()));
        exact_double(text).filter(|_| !has_bare_point).map(Self::Float)
    }
}

/// The double for a number, if it holds the number to its last digit.
pub(crate) fn exact_double(text: &str) -> Option<f64> {
    let double: f64 = text.parse().ok()?;
    // Any 15 digits survive, and without an exponent they are in range.
    let is_short = text.len() <= 15 && !text.contains(['e', 'E']);
    (is_short || is_spelling_of(text, double)).then_some(double)
}

/// The same for a float of 32 bits.
pub(crate) fn exact_float(text: &str) -> Option<f32> {
    let float: f32 = text.parse().ok()?;
    (is_spelling_of(text, float) || text.parse() == Ok(f64::from(float)) && exact_double(text).is_some())
        .then_some(float)
}

/// Whether `text` is how programs print `float`: with its shortest digits, or rounded to some number of them.
fn is_spelling_of(text: &str, float: impl zmij::Float + std::fmt::LowerExp + Copy) -> bool {
    let mut shortest = zmij::Buffer::new();
    let shortest = shortest.format(float);
    if shortest == text {
        return true;
    }
    let Some(number) = Decimal::parse(text) else { return !text.contains(|c: char| c.is_ascii_digit()) };
    let (decimals, spells) =
        (number.digits.len().saturating_sub(1), |text: &str| Decimal::parse(text).as_ref() == Some(&number));
    spells(shortest) || (decimals < MOST_PRINTED_DIGITS && spells(&format!("{float:.decimals$e}")))
}
