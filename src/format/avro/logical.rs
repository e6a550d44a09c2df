//! Avro's logical types: dates, times, decimals and UUIDs, to and from what people write.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;
use uuid::Uuid;

use crate::value::Value;
use crate::value::number::Decimal;

const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;
const NANOSECONDS_PER_DAY: i128 = 86_400 * NANOSECONDS_PER_SECOND;
/// Times are counted from here as civil ones, since a `Timestamp` ends before 9999-12-31, the usual "never".
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// Changing a number's base takes quadratic time, so longer decimals stay bytes.
const MOST_DIGITS: u32 = 1000;

/// A time type has its unit in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Logical {
    None,
    Date,
    Time(i128),
    Instant(i128),
    LocalInstant(i128),
    Decimal { precision: u32, scale: u32 },
    Uuid,
}

impl Logical {
    /// One that is unknown or invalid is ignored, as the specification asks.
    pub fn of(json: &Json, kind: &str) -> Self {
        let number = |name| json.get(name).map_or(Some(0), |n| u32::try_from(n.as_u64()?).ok());
        let name = json.get("logicalType").and_then(Json::as_str).unwrap_or_default();
        let (family, unit) = match name.rsplit_once('-') {
            Some((family, "millis")) => (family, 1_000_000),
            Some((family, "micros")) => (family, 1_000),
            Some((family, "nanos")) => (family, 1),
            _ => (name, 0),
        };
        match (kind, family, unit) {
            ("int", "date", 0) => Self::Date,
            ("int", "time", 1_000_000) | ("long", "time", 1_000) => Self::Time(unit),
            ("long", "timestamp", 1..) => Self::Instant(unit),
            ("long", "local-timestamp", 1..) => Self::LocalInstant(unit),
            ("fixed", "uuid", 0) => Self::Uuid,
            ("bytes" | "fixed", "decimal", 0) => match (number("precision"), number("scale")) {
                (Some(precision @ 1..=MOST_DIGITS), Some(scale)) if scale <= precision => {
                    Self::Decimal { precision, scale }
                }
                _ => Self::None,
            },
            _ => Self::None,
        }
    }

    /// What an integer stands for. One that is out of the type's range stays a number.
    pub fn read_integer(self, integer: i64) -> Value<'static> {
        let local = |unit: i128| {
            let nanoseconds = i128::from(integer) * unit;
            let seconds = (nanoseconds / NANOSECONDS_PER_SECOND).try_into().ok()?;
            EPOCH.checked_add(SignedDuration::new(seconds, (nanoseconds % NANOSECONDS_PER_SECOND) as i32)).ok()
        };
        let meaning = match self {
            Self::Instant(unit) => local(unit).map(|local| {
                let instant = Timestamp::from_duration(local.duration_since(EPOCH));
                instant.map_or_else(|_| Value::text_of(format!("{local}Z")), Value::Instant)
            }),
            Self::LocalInstant(unit) => local(unit).map(|local| Value::text_of(local.to_string())),
            Self::Date => local(NANOSECONDS_PER_DAY).map(|local| Value::text_of(local.date().to_string())),
            Self::Time(unit) if (0..NANOSECONDS_PER_DAY / unit).contains(&integer.into()) => {
                local(unit).map(|local| Value::text_of(local.time().to_string()))
            }
            _ => None,
        };
        meaning.unwrap_or_else(|| Value::integer(integer))
    }

    /// Whether text is digits that people write for a date or a time, such as `2024` or `1230`, and so is not to be taken
    /// as the type's own count of days or milliseconds.
    pub fn could_misread(self, text: &str) -> bool {
        let digits = text.trim_ascii();
        digits.bytes().all(|byte| byte.is_ascii_digit())
            && match (self, digits.len()) {
                (Self::Date, 4) => digits.starts_with(['1', '2']),
                (Self::Date, 6) | (Self::Time(_), 4 | 6) => true,
                (Self::Instant(_) | Self::LocalInstant(_), 4 | 6 | 8) => true,
                _ => false,
            }
    }

    /// The integer for a whole number or for ISO 8601 text, if nothing is cut off.
    pub fn to_integer(self, text: &str) -> Option<i64> {
        let text = text.trim_ascii();
        let is_calendar = matches!(self, Self::Date | Self::Time(_));
        // No date is 20240131 days from 1970, so that is read as ISO 8601.
        let integer = text.parse().ok().or_else(|| Decimal::parse(text)?.to_integer()?.try_into().ok());
        let is_in_range = |&integer: &i64| !is_calendar || matches!(self.read_integer(integer), Value::Text(_));
        if let Some(integer) = integer.filter(is_in_range) {
            return Some(integer);
        }
        let zoneless = || read_date_time(text).filter(|(_, offset)| offset.is_none()).map(|(local, _)| local);
        let (since, unit) = match self {
            Self::Instant(unit) => {
                let (local, offset) = read_date_time(text)?;
                (local.duration_since(EPOCH) - SignedDuration::from_secs(offset.unwrap_or(0).into()), unit)
            }
            Self::LocalInstant(unit) => (zoneless()?.duration_since(EPOCH), unit),
            Self::Date => (zoneless()?.duration_since(EPOCH), NANOSECONDS_PER_DAY),
            // The parser would pass over a date and an offset.
            Self::Time(unit) if !text.contains(['-', '+', '[']) && text.parse::<Date>().is_err() => {
                (text.parse::<Time>().ok()?.duration_since(Time::midnight()), unit)
            }
            _ => return None,
        };
        (since.as_nanos() / unit).try_into().ok().filter(|_| since.as_nanos() % unit == 0)
    }

    pub fn read_bytes(self, bytes: &[u8]) -> Value<'_> {
        match (self, Uuid::from_slice(bytes)) {
            (Self::Uuid, Ok(uuid)) => Value::text_of(uuid.to_string()),
            (Self::Decimal { scale, .. }, _) if bytes.len() <= MOST_DIGITS as usize => {
                Value::Number(decimal_text(bytes, scale as usize).into())
            }
            _ => Value::Bytes(bytes.into()),
        }
    }

    /// The bytes for text. A decimal is widened to `size`.
    pub fn to_bytes(self, text: &str, size: usize) -> Option<Vec<u8>> {
        match self {
            Self::Uuid => Some(Uuid::parse_str(text).ok()?.into_bytes().into()),
            Self::Decimal { precision, scale } => {
                let number = Decimal::parse(text)?;
                let size = size.min(MOST_DIGITS as usize);
                Some(twos_complement(&number.scaled_digits(scale, precision)?, number.is_negative, size))
            }
            _ => text.chars().map(|character| u8::try_from(character).ok()).collect(),
        }
    }
}

/// ISO 8601 text as it reads, and its seconds ahead of UTC if it has an offset or a zone.
fn read_date_time(text: &str) -> Option<(DateTime, Option<i32>)> {
    let pieces = Pieces::parse(text).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    if let Some(offset) = pieces.to_numeric_offset() {
        return Some((local, Some(offset.seconds())));
    }
    let Some(zone) = pieces.to_time_zone().ok()? else { return Some((local, None)) };
    let ahead = local.duration_since(EPOCH) - zone.to_timestamp(local).ok()?.as_duration();
    Some((local, Some(ahead.as_secs() as i32)))
}

/// Multiplies little-endian digits in `base` by `factor`, and adds `carry`.
fn multiply_add(digits: &mut Vec<u8>, base: u32, factor: u32, mut carry: u32) {
    for digit in digits.iter_mut() {
        carry += u32::from(*digit) * factor;
        (*digit, carry) = ((carry % base) as u8, carry / base);
    }
    while carry > 0 {
        digits.push((carry % base) as u8);
        carry /= base;
    }
}

fn decimal_text(bytes: &[u8], scale: usize) -> String {
    let is_negative = bytes.first().is_some_and(|&first| first >= 0x80);
    let mut digits = Vec::new();
    for &byte in bytes {
        multiply_add(&mut digits, 10, 256, if is_negative { !byte } else { byte }.into());
    }
    multiply_add(&mut digits, 10, 1, is_negative.into());
    digits.resize(digits.len().max(scale + 1), 0);
    let digits: String = digits.iter().rev().map(|digit| char::from(b'0' + digit)).collect();
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    format!("{}{whole}{}{fraction}", if is_negative { "-" } else { "" }, if scale > 0 { "." } else { "" })
}

/// Big-endian, in as few bytes as it takes, and at least `size`.
fn twos_complement(digits: &str, is_negative: bool, size: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    digits.bytes().for_each(|digit| multiply_add(&mut bytes, 256, 10, (digit - b'0').into()));
    let sign = if is_negative { 0xFF } else { 0 };
    bytes.iter_mut().for_each(|byte| *byte ^= sign);
    multiply_add(&mut bytes, 256, 1, is_negative.into());
    let shows_sign = bytes.last().is_some_and(|top| (top ^ sign) < 0x80);
    bytes.resize(size.max(bytes.len() + usize::from(!shows_sign)), sign);
    bytes.reverse();
    bytes
}
