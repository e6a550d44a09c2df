use std::ops::Range;

use fragmenta::{ErrorKind, Lines, Newline};
use proptest::prelude::*;

use crate::support::{Grouping, Outcome, Siblings, assert_one_answer, cuts, grouped, grouping, seeded};

#[derive(Clone, Debug)]
enum Header {
    Lines(usize),
    Prefix,
}

fn plain_lines(input: &[u8], newline: Newline) -> Vec<Range<usize>> {
    let first = if input.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let (mut start, mut lines) = (first, Vec::new());
    for at in first..input.len() {
        let is_lone_cr = input[at] == b'\r' && input.get(at + 1) != Some(&b'\n');
        if input[at] == b'\n' || (is_lone_cr && newline == Newline::Any) || at + 1 == input.len() {
            lines.push(start..at + 1);
            start = at + 1;
        }
    }
    lines
}

/// A pattern, and what it says of a line without its end.
type RecordStart = (&'static str, fn(&[u8]) -> bool);

const RECORD_STARTS: [RecordStart; 3] =
    [("^x", |text| text.starts_with(b"x")), ("note$", |text| text.ends_with(b"note")), ("^$", <[u8]>::is_empty)];

/// The records, and the start of the line or record that stops them by being too long.
fn plain_records(
    input: &[u8],
    lines: &[Range<usize>],
    newline: Newline,
    begins: fn(&[u8]) -> bool,
    max_item: Option<u64>,
) -> (Vec<Range<usize>>, Option<usize>) {
    let mut records: Vec<Range<usize>> = Vec::new();
    let is_long = |range: &Range<usize>| max_item.is_some_and(|limit| range.len() as u64 > limit);
    for line in lines {
        if is_long(line) {
            records.pop();
            return (records, Some(line.start));
        }
        let mut text = input[line.clone()].to_vec();
        text.pop_if(|byte| *byte == b'\n');
        text.pop_if(|byte| *byte == b'\r' && newline == Newline::Any);
        match records.last_mut() {
            Some(record) if !begins(&text) => record.end = line.end,
            _ => records.push(line.clone()),
        }
        if let Some(long) = records.pop_if(|record| is_long(record)) {
            return (records, Some(long.start));
        }
    }
    (records, None)
}

fn reference(
    input: &[u8],
    newline: Newline,
    header: &Header,
    record_start: Option<RecordStart>,
    trim: bool,
    grouping: &Grouping,
) -> Outcome {
    let lines = plain_lines(input, newline);
    let wanted = match header {
        Header::Lines(count) => *count,
        Header::Prefix => lines.iter().take_while(|line| input[line.start] == b'#').count(),
    };
    let (header_lines, items) = lines.split_at(wanted.min(lines.len()));
    let failure = |kind, offset: usize| Outcome { pieces: Vec::new(), error: Some((kind, offset as u64)) };
    // With a prefix, the line after the header is read before the header is known to be complete.
    let read = &lines[..lines.len().min(wanted + usize::from(matches!(header, Header::Prefix)))];
    if let Some(long) = read.iter().find(|line| grouping.max_item.is_some_and(|limit| line.len() as u64 > limit)) {
        return failure(ErrorKind::Limit, long.start);
    }
    if !lines.is_empty() && lines.len() < wanted {
        return failure(ErrorKind::Format, input.len());
    }
    let prefix: Vec<u8> = header_lines.iter().flat_map(|line| input[line.clone()].to_vec()).collect();
    let offset = lines.first().map_or(0, |line| line.start);
    let (mut items, too_long) = match record_start {
        Some((_, begins)) => plain_records(input, items, newline, begins, grouping.max_item),
        None => (items.to_vec(), None),
    };
    items.extend(too_long.map(|start| start..input.len()));
    let mut outcome = grouping.apply(input, &[Siblings { items, prefix, offset, suffix: Vec::new() }]);
    outcome.pieces.retain_mut(|(body, bytes)| {
        while trim && !body.is_empty() && bytes.pop_if(|byte| b"\r\n".contains(byte)).is_some() {
            body.end -= 1;
        }
        !body.is_empty()
    });
    outcome
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn lines_are_those_of_a_plain_loop(
        mark in proptest::sample::select(vec![&b""[..], b"", b"\xEF\xBB\xBF", b"\xEF\xBB"]),
        text in crate::text_of(&[b"x", b"word ", b"\n", b"\r", b"\r\n", b"#", b"# note\n"]),
        newline in prop_oneof![Just(Newline::Any), Just(Newline::Lf)],
        header in prop_oneof![Just(Header::Lines(0)), (0..4usize).prop_map(Header::Lines), Just(Header::Prefix)],
        record_start in proptest::option::of(proptest::sample::select(&RECORD_STARTS[..])),
        trim: bool,
        grouping in grouping(),
        cuts in cuts(),
    ) {
        let input = [mark, &text].concat();
        let splitter = match header {
            Header::Lines(count) => Lines::new().header_lines(count as u64),
            Header::Prefix => Lines::new().header_prefix("#"),
        };
        let splitter = record_start.iter().fold(splitter, |splitter, start| splitter.record_start(start.0).unwrap());
        let splitter = grouped!(splitter.newline(newline).trim(trim), grouping);
        assert_one_answer(&splitter, &input, &cuts, &reference(&input, newline, &header, record_start, trim, &grouping));
    }
}
