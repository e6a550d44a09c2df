//! Recognises dates and times in the one spelling that nobody can misread: that of ISO 8601, with its separators.

const MICROSECONDS_PER_DAY: i64 = 86_400_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
    /// Days since 1970.
    Date(i64),
    /// Microseconds since midnight.
    Time(i64),
    /// Microseconds since 1970, on a clock with no zone.
    Local(i64),
    /// Microseconds since 1970 in UTC.
    Instant(i64),
}

impl Moment {
    /// Gives `None` also where something would be lost: a digit past the microseconds, or an offset other than zero.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        if text.get(2) == Some(&b':') {
            // "12:30" alone may as well be a score or a duration.
            return time(text).filter(|(_, rest)| rest.is_empty() && text.len() >= 8).map(|(time, _)| Self::Time(time));
        }
        let (&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2], rest) = text.split_first_chunk()? else { return None };
        let days = days(two_digits(y1, y2)? * 100 + two_digits(y3, y4)?, two_digits(m1, m2)?, two_digits(d1, d2)?)?;
        let (time, zone) = match rest {
            [] => return Some(Self::Date(days)),
            [b'T' | b' ', rest @ ..] => time(rest)?,
            _ => return None,
        };
        match zone {
            b"" => Some(Self::Local(days * MICROSECONDS_PER_DAY + time)),
            b"Z" | b"+00" | b"+0000" | b"+00:00" => Some(Self::Instant(days * MICROSECONDS_PER_DAY + time)),
            _ => None,
        }
    }
}

#[inline(always)]
fn two_digits(tens: u8, ones: u8) -> Option<i64> {
    let [tens, ones] = [tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0')];
    (tens < 10 && ones < 10).then(|| i64::from(tens) * 10 + i64::from(ones))
}

#[inline(always)]
fn days(year: i64, month: i64, day: i64) -> Option<i64> {
    const EPOCH: jiff::civil::Date = jiff::civil::date(1970, 1, 1);
    let date = jiff::civil::Date::new(year as i16, month as i8, day as i8).ok().filter(|_| year > 0)?;
    Some(date.duration_since(EPOCH).as_secs() / 86_400)
}

/// The microseconds of `HH:MM`, `HH:MM:SS` or `HH:MM:SS.fff`, and the text after it.
#[inline(always)]
fn time(text: &[u8]) -> Option<(i64, &[u8])> {
    let (&[h1, h2, b':', m1, m2], mut rest) = text.split_first_chunk()? else { return None };
    let (hours, minutes, mut seconds, mut fraction) = (two_digits(h1, h2)?, two_digits(m1, m2)?, 0, 0);
    if let [b':', s1, s2, after @ ..] = rest {
        (seconds, rest) = (two_digits(*s1, *s2)?, after);
        if let [b'.', b'0'..=b'9', ..] = rest {
            let mut unit = 1_000_000;
            rest = &rest[1..];
            while let [digit @ b'0'..=b'9', after @ ..] = rest {
                unit /= 10;
                (unit > 0 || *digit == b'0').then_some(())?;
                (fraction, rest) = (fraction + unit * i64::from(digit - b'0'), after);
            }
        }
    }
    (hours < 24 && minutes < 60 && seconds < 60)
        .then_some((((hours * 60 + minutes) * 60 + seconds) * 1_000_000 + fraction, rest))
}
