//! `Lines` has one answer, and its plain lines are those of a loop over bytes.

use fragmenta::{Lines, Newline};

use crate::choices::{Choices, is_encoded};
use crate::samples::{CSV, cases};
use crate::support::{assert_one_answer, grouped, outcome_of, ways};

ways!(Lines);

pub fn seeds() -> Vec<Vec<u8>> {
    cases("lines", &[CSV, "# title\nx first\n  more\rx second\r\n\n"])
}

pub fn check(data: &[u8]) {
    let (mut choices, input) = Choices::take(data);
    if is_encoded(input) {
        return;
    }
    let lines = match choices.among(&[0, 1, 2, 3]) {
        3 => Lines::new().header_prefix("#"),
        count => Lines::new().header_lines(count),
    };
    let lines = lines.trim(choices.flag()).newline(choices.among(&[Newline::Any, Newline::Lf]));
    let start = choices.among(&[None, None, None, None, None, None, Some("^x"), Some("^$")]);
    let lines = start.into_iter().fold(lines, |lines, start| lines.record_start(start).unwrap());
    let (grouping, cuts) = (choices.grouping(), choices.cuts());
    let splitter = grouped!(lines, grouping);
    assert_one_answer(&splitter, input, &cuts, &outcome_of(&splitter, input));

    let text = input.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(input);
    let expected = text.chunk_by(|&byte, &next| byte != b'\n' && (byte != b'\r' || next == b'\n'));
    assert!(Lines::new().split(&input.to_vec().into()).unwrap().bodies().eq(expected));
}
