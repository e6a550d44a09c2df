//! Tells numbers and dates from other text, in any of the ways that people and programs write them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Empty,
    Number,
    /// A date, a time or both.
    Date,
    Text,
}

const MONTHS: &str = "january february march april may june july august september october november december";
const TIME_WORDS: [&str; 6] = ["t", "z", "am", "pm", "utc", "gmt"];
/// No number or date is longer.
const MAX_LEN: usize = 64;

#[inline]
pub(super) fn kind(cell: &[u8]) -> Kind {
    let cell = cell.trim_ascii();
    if cell.is_empty() {
        return Kind::Empty;
    }
    match cell.iter().position(u8::is_ascii_digit).filter(|_| cell.len() <= MAX_LEN) {
        None => Kind::Text,
        Some(0) if cell.iter().all(u8::is_ascii_digit) => Kind::Number,
        Some(_) => kind_with_digit(cell),
    }
}

fn kind_with_digit(cell: &[u8]) -> Kind {
    match str::from_utf8(cell) {
        Ok(text) if is_number(text) => Kind::Number,
        Ok(text) if is_date(text) => Kind::Date,
        _ => Kind::Text,
    }
}

/// `-3.5`, `1e-9`, `1.234,50 €`, `(12)` and `5%` are numbers.
fn is_number(text: &str) -> bool {
    let digits = text.trim_matches(|sign| "+-−$€£¥%() \u{A0}".contains(sign));
    let mut groups = digits.split(['.', ',', '\'', '\u{A0}', '\u{202F}']);
    // Only the last of several marks is a decimal one, so the groups between them are thousands.
    let mut inner = groups.clone().rev().skip(1).take(groups.clone().count().saturating_sub(2));
    digits.parse::<f64>().is_ok()
        || (inner.all(|group| group.len() == 3) && groups.all(|group| group.bytes().all(|byte| byte.is_ascii_digit())))
}

/// `2026-01-02T10:00Z`, `02.01.2026`, `5 May 2026` and `9:30 PM` are dates.
fn is_date(text: &str) -> bool {
    let is_month = |word: &str| {
        let starts = |month: &str| month.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        word.len() >= 3 && MONTHS.split(' ').any(starts)
    };
    let is_time_word = |word: &str| TIME_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word));
    let words = text.split(|c: char| c.is_ascii_digit() || "-/.:,+ ".contains(c)).filter(|word| !word.is_empty());
    words.clone().all(|word| is_month(word) || is_time_word(word))
        && (words.clone().any(is_month)
            || (text.starts_with(|c: char| c.is_ascii_digit()) && text.contains(['-', '/', '.', ':'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_have_their_kinds() {
        let kinds = [
            (Kind::Number, "7|-3.50|-3,50|1e-9|1.234.567,5|$1,200|12 €|(12)|5%|007"),
            (Kind::Date, "2026-01-02|02.01.2026|1/2/26|2026-01-02T10:00:00+01:00|May 5, 2026|5-Sep-26|9:30 PM|2020-01"),
            (Kind::Text, "id|t1|z|nan|inf|Q1 2020|may|1st|E1|-|3 kg"),
        ];
        for (expected, cells) in kinds {
            cells.split('|').for_each(|cell| assert_eq!(kind(cell.as_bytes()), expected, "{cell}"));
        }
    }
}
