//! Finds time zones by the names that Java knows.

use jiff::tz::{Offset, TimeZone};

use super::dates::digits;
use crate::error::Result;
use crate::value::bad_record;

/// The three-letter names of Java's `ZoneId.SHORT_IDS`. Most stand for a region, with its summer time.
const SHORT_IDS: &str = "ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo \
    AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns CST=America/Chicago \
    CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=Europe/Paris EST=-05:00 HST=-10:00 IET=America/Indiana/Indianapolis \
    IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia MST=-07:00 NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi \
    PNT=America/Phoenix PRT=America/Puerto_Rico PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh";

/// The abbreviations that follow a time in mail and logs. Those with several meanings, as `IST` and `BST`, are left out.
/// As in Java, the name of a standard time stands for its region all year.
const ABBREVIATIONS: &str = "EST=America/New_York CST=America/Chicago MST=America/Denver PST=America/Los_Angeles \
    AKST=America/Juneau AEST=Australia/Sydney NZST=Pacific/Auckland HST=-10:00 JST=Asia/Tokyo KST=Asia/Seoul \
    HKT=Asia/Hong_Kong SGT=Asia/Singapore MSK=Europe/Moscow SAST=Africa/Johannesburg EDT=-04:00 CDT=-05:00 MDT=-06:00 \
    PDT=-07:00 AKDT=-08:00 AEDT=+11:00 NZDT=+13:00 WEST=+01:00 CEST=+02:00 EEST=+03:00";

/// The zone that an argument names: `Europe/Paris`, `PST`, or an offset such as `+02:00` or `GMT+2`.
pub(super) fn named(name: &str) -> Result<TimeZone> {
    let zone = look_up(SHORT_IDS, name).map_or_else(|| in_text(name), region_or_offset);
    zone.ok_or_else(|| bad_record(format!("there is no time zone {name:?}")))
}

/// The zone that the text of a date names.
pub(super) fn in_text(name: &str) -> Option<TimeZone> {
    region_or_offset(look_up(ABBREVIATIONS, name).unwrap_or(name))
}

fn look_up(table: &'static str, name: &str) -> Option<&'static str> {
    table.split(' ').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='))
}

fn region_or_offset(name: &str) -> Option<TimeZone> {
    let mut rest = ["GMT", "UTC"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let fixed = if rest.is_empty() { Some(Offset::UTC) } else { offset(&mut rest).filter(|_| rest.is_empty()) };
    fixed.map(Offset::to_time_zone).or_else(|| TimeZone::get(name).ok()).filter(|_| !name.is_empty())
}

/// Takes an offset: `Z`, `+2`, `-0530` or `+05:30`.
pub(super) fn offset(rest: &mut &str) -> Option<Offset> {
    let (mark, after) = rest.split_at_checked(1)?;
    *rest = after;
    let sign = match mark {
        "Z" => return Some(Offset::UTC),
        "+" => 1,
        "-" => -1,
        _ => return None,
    };
    let hours = digits(rest, 1, 2)?;
    let mut after = rest.strip_prefix(':').unwrap_or(rest);
    let minutes = digits(&mut after, 2, 2);
    if minutes.is_some() {
        *rest = after;
    }
    let minutes = minutes.unwrap_or(0);
    Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok().filter(|_| minutes < 60)
}
