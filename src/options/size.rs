//! Sizes as people write them.

use crate::error::{Error, ErrorKind, Result};

/// Reads a number of bytes: `10MB` is decimal, and `10MiB` and `10M` are binary. A fraction of a byte is dropped.
///
/// ```
/// assert_eq!(fragmenta::parse_size("1.5kB")?, 1500);
/// assert_eq!(fragmenta::parse_size("10M")?, 10 << 20);
/// assert_eq!(fragmenta::parse_size("2 GiB")?, 2 << 30);
/// assert!(fragmenta::parse_size("10 parsecs").is_err());
/// # Ok::<(), fragmenta::Error>(())
/// ```
///
/// # Errors
/// If the text is not a size, or the size does not fit in 64 bits.
pub fn parse_size(text: &str) -> Result<u64> {
    let parse = || {
        let text = text.trim().to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let power = unit.chars().next().and_then(|prefix| "kmgtp".find(prefix)).map_or(0, |at| at as u32 + 1);
        let base: u128 = match (power, &unit[power.min(1) as usize..]) {
            (_, "b") => 1000,
            (_, "") | (1.., "ib") => 1024,
            _ => return None,
        };
        let (whole, fraction) = number.trim_end().split_once('.').unwrap_or((number.trim_end(), ""));
        let digits: u128 = [whole, fraction].concat().parse().ok()?;
        let scale = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
        u64::try_from(digits.checked_mul(base.pow(power))? / scale).ok()
    };
    parse().ok_or_else(|| {
        Error::new(ErrorKind::InvalidOption, format!("{text:?} is not a size, such as 4096, 10MB or 10MiB"))
    })
}
