//! `Lines` has one answer, and its plain lines are those of a loop over bytes.

use fragmenta::{Lines, Newline};

use crate::choices::{Choices, is_encoded, stretched_seeds};
use crate::samples::{CSV, cases};
use crate::support::{grouped, outcome_of};

pub fn seeds() -> Vec<Vec<u8>> {
    let long = stretched_seeds(8, ["# title\n", "x first\n  and some more text\rx second\r\n\n", "x last"]);
    [cases("lines", &[CSV]), long].concat()
}

pub fn check(data: &[u8]) {
    let (mut choices, ref input) = Choices::take_stretched(data);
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
    let grouping = choices.grouping();
    let splitter = grouped!(lines, grouping);
    choices.assert_answer(&splitter, input, &outcome_of(&splitter, input));

    let text = input.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(input);
    let expected = text.chunk_by(|&byte, &next| byte != b'\n' && (byte != b'\r' || next == b'\n'));
    assert!(Lines::new().split(&input.to_vec().into()).unwrap().bodies().eq(expected));
}
