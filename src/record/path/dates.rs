//! Reads and writes dates by the patterns of Java's `DateTimeFormatter`, in English.

use std::fmt::Write;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};

use super::zones;
use crate::error::Result;
use crate::value::bad_record;

const LETTERS: &str = "yuYQMLwdDEaHkhKmsSXxZzV";
const QUARTERS: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

#[derive(Clone, Debug)]
pub(super) struct DatePattern {
    pub text: String,
    tokens: Vec<Token>,
}

#[derive(Clone, Debug)]
enum Token {
    Literal(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    /// A part in square brackets, which input may lack.
    Optional(Vec<Token>),
}

/// What the text has said so far.
#[derive(Clone, Default)]
struct Parsed {
    year: Option<i32>,
    month: Option<i32>,
    day: Option<i32>,
    day_of_year: Option<i32>,
    hour: i32,
    is_afternoon: bool,
    minute: i32,
    second: i32,
    nanosecond: i32,
    zone: Option<TimeZone>,
    /// Whether the zone's name, as `PST`, picks the second of the two times that the clock shows alike in autumn.
    is_standard_time: bool,
}

/// Takes from `fewest` to `most` digits.
pub(super) fn digits(rest: &mut &str, fewest: usize, most: usize) -> Option<i32> {
    let len = rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
    let number = rest[..len].parse().ok().filter(|_| len >= fewest)?;
    *rest = &rest[len..];
    Some(number)
}

/// How often a letter may be repeated. Java's `zzzz`, the full name of a zone, needs tables that are not at hand.
fn counts(letter: char) -> RangeInclusive<usize> {
    match letter {
        'V' => 2..=2,
        'w' | 'd' | 'H' | 'k' | 'h' | 'K' | 'm' | 's' => 1..=2,
        'D' | 'z' | 'a' => 1..=3,
        'y' | 'u' | 'Y' | 'S' => 1..=9,
        _ => 1..=5,
    }
}

/// Takes one of `names` or its first three letters, and gives its place from 1.
fn name(rest: &mut &str, names: &[&str]) -> Option<i32> {
    names.iter().zip(1..).find_map(|(name, place)| {
        let is_next = |form: &&str| rest.get(..form.len()).is_some_and(|text| text.eq_ignore_ascii_case(form));
        let form = [name, &name[..name.len().min(3)]].into_iter().find(is_next)?;
        *rest = &rest[form.len()..];
        Some(place)
    })
}

impl DatePattern {
    pub fn new(text: &str) -> Result<Self> {
        let (mut tokens, mut outer, mut is_quoted) = (Vec::new(), Vec::new(), false);
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '\'' if characters.next_if_eq(&'\'').is_some() => tokens.push(Token::Literal('\'')),
                '\'' => is_quoted = !is_quoted,
                _ if is_quoted => tokens.push(Token::Literal(character)),
                '[' if outer.len() < 10 => outer.push(std::mem::take(&mut tokens)),
                ']' if !outer.is_empty() => {
                    let optional = std::mem::replace(&mut tokens, outer.pop().unwrap_or_default());
                    tokens.push(Token::Optional(optional));
                }
                _ if LETTERS.contains(character) => {
                    let count = 1 + std::iter::from_fn(|| characters.next_if_eq(&character)).count();
                    if !counts(character).contains(&count) {
                        let field = character.to_string().repeat(count);
                        return Err(bad_record(format!("a date pattern has no {field}")));
                    }
                    tokens.push(Token::Field(character, count));
                }
                'a'..='z' | 'A'..='Z' | '[' | ']' | '#' | '{' | '}' => {
                    return Err(bad_record(format!("a date pattern has no {character}; text goes in single quotes")));
                }
                _ => tokens.push(Token::Literal(character)),
            }
        }
        if is_quoted || !outer.is_empty() {
            return Err(bad_record("a quote or a bracket in the date pattern is never closed"));
        }
        Ok(Self { text: text.into(), tokens })
    }

    /// `zone` counts where the text names none. What the pattern leaves out is as at the start of 1970.
    pub fn parse(&self, text: &str, zone: &TimeZone) -> Option<Timestamp> {
        let (mut parsed, mut rest) = (Parsed::default(), text.trim_ascii());
        parsed.read(&self.tokens, &mut rest).filter(|()| rest.is_empty())?;
        let small = |number: i32| i8::try_from(number).ok();
        let year = i16::try_from(parsed.year.unwrap_or(1970)).ok()?;
        let mut date = Date::new(year, small(parsed.month.unwrap_or(1))?, small(parsed.day.unwrap_or(1))?).ok()?;
        if let Some(day) = parsed.day_of_year {
            date = date.with().day_of_year(day.try_into().ok()?).build().ok()?;
        }
        let hour = parsed.hour + if parsed.is_afternoon && parsed.hour < 12 { 12 } else { 0 };
        let time = Time::new(small(hour)?, small(parsed.minute)?, small(parsed.second)?, parsed.nanosecond).ok()?;
        let local = parsed.zone.as_ref().unwrap_or(zone).to_ambiguous_timestamp(date.to_datetime(time));
        if parsed.is_standard_time { local.later().ok() } else { local.compatible().ok() }
    }

    pub fn format(&self, instant: Timestamp, zone: &TimeZone) -> String {
        let mut out = String::new();
        write_tokens(&self.tokens, instant, zone, &mut out);
        out
    }
}

impl Parsed {
    fn read(&mut self, tokens: &[Token], rest: &mut &str) -> Option<()> {
        for token in tokens {
            match token {
                Token::Literal(character) => *rest = rest.strip_prefix(*character)?,
                Token::Field(letter, count) => self.read_field(*letter, *count, rest)?,
                Token::Optional(tokens) => {
                    let (mut with, mut after) = (self.clone(), *rest);
                    if with.read(tokens, &mut after).is_some() {
                        (*self, *rest) = (with, after);
                    }
                }
            }
        }
        Some(())
    }

    fn read_field(&mut self, letter: char, count: usize, rest: &mut &str) -> Option<()> {
        let mut number = |usual: usize| digits(rest, count, count.max(usual));
        match letter {
            'y' | 'u' | 'Y' if count == 2 => self.year = Some(2000 + number(2)?),
            'y' | 'u' | 'Y' => self.year = Some(number(4)?),
            'M' | 'L' if count < 3 => self.month = Some(number(2)?),
            'M' | 'L' => self.month = Some(name(rest, &MONTHS)?),
            'd' => self.day = Some(number(2)?),
            'D' => self.day_of_year = Some(number(3)?),
            'E' => _ = name(rest, &WEEKDAYS)?,
            'a' => self.is_afternoon = name(rest, &["AM", "PM"])? == 2,
            'H' | 'K' => self.hour = number(2)?,
            'k' => self.hour = number(2).filter(|&hour| hour <= 24)? % 24,
            'h' => self.hour = number(2).filter(|&hour| hour <= 12)? % 12,
            'm' => self.minute = number(2)?,
            's' => self.second = number(2)?,
            'S' => {
                let before = rest.len();
                self.nanosecond = digits(rest, 1, 9)? * 10i32.pow((9 + rest.len() - before) as u32);
            }
            'X' | 'x' | 'Z' if (letter, count) != ('Z', 4) => self.zone = Some(zones::offset(rest)?.to_time_zone()),
            'z' | 'V' | 'Z' => {
                let len =
                    rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte)).count();
                self.zone = Some(zones::in_text(&rest[..len])?);
                self.is_standard_time = len <= 4 && rest[..len].ends_with("ST");
                *rest = &rest[len..];
            }
            // A week or a quarter does not name a day.
            _ => return None,
        }
        Some(())
    }
}

fn write_tokens(tokens: &[Token], instant: Timestamp, zone: &TimeZone, out: &mut String) {
    let local = zone.to_datetime(instant);
    for token in tokens {
        let (letter, count) = match *token {
            Token::Field(letter, count) => (letter, count),
            Token::Literal(character) => {
                out.push(character);
                continue;
            }
            Token::Optional(ref tokens) => {
                write_tokens(tokens, instant, zone, out);
                continue;
            }
        };
        let mut number = |number: i32| _ = write!(out, "{number:0count$}");
        let year = |year: i16| i32::from(if count == 2 { year.rem_euclid(100) } else { year });
        let shortened = |name: &'static str| match count {
            4 => name,
            5 => &name[..1],
            _ => &name[..3],
        };
        let quarter = (i32::from(local.month()) + 2) / 3;
        let hour = i32::from(local.hour());
        match letter {
            'y' | 'u' => number(year(local.year())),
            'Y' => number(year(local.iso_week_date().year())),
            'Q' if count < 3 => number(quarter),
            'Q' if count == 3 => _ = write!(out, "Q{quarter}"),
            'Q' => out.push_str(shortened(QUARTERS[quarter as usize - 1])),
            'M' | 'L' if count < 3 => number(local.month().into()),
            'M' | 'L' => out.push_str(shortened(MONTHS[local.month() as usize - 1])),
            'w' => number(local.iso_week_date().week().into()),
            'd' => number(local.day().into()),
            'D' => number(local.day_of_year().into()),
            'E' => out.push_str(shortened(WEEKDAYS[local.weekday().to_monday_zero_offset() as usize])),
            'a' => out.push_str(if hour < 12 { "AM" } else { "PM" }),
            'H' => number(hour),
            'k' => number((hour + 23) % 24 + 1),
            'h' => number((hour + 11) % 12 + 1),
            'K' => number(hour % 12),
            'm' => number(local.minute().into()),
            's' => number(local.second().into()),
            'S' => number(local.subsec_nanosecond() / 10i32.pow(9 - count as u32)),
            'z' => out.push_str(zone.to_offset_info(instant).abbreviation()),
            'V' if zone.iana_name().is_some() => out.push_str(zone.iana_name().unwrap_or_default()),
            _ => write_offset(zone.to_offset(instant), letter, count, out),
        }
    }
}

fn write_offset(offset: Offset, letter: char, count: usize, out: &mut String) {
    let (total, is_localized) = (offset.seconds().abs(), (letter, count) == ('Z', 4));
    if is_localized {
        out.push_str("GMT");
    }
    let has_colon = letter == 'V' || is_localized || count == 5 || (count == 3 && letter != 'Z');
    if total == 0 && (letter == 'X' || (letter != 'x' && has_colon)) {
        return out.push_str(if is_localized { "" } else { "Z" });
    }
    let (hours, minutes, seconds, colon) =
        (total / 3600, total / 60 % 60, total % 60, if has_colon { ":" } else { "" });
    let _ = write!(out, "{}{hours:02}", if offset.is_negative() { '-' } else { '+' });
    if letter == 'Z' || count > 1 || minutes != 0 {
        let _ = write!(out, "{colon}{minutes:02}");
    }
    if count > 3 && seconds != 0 {
        let _ = write!(out, "{colon}{seconds:02}");
    }
}
