//! Where rows end, once the dialect is known.

use std::ops::Range;

use fragmenta::{Csv, ErrorKind};
use proptest::prelude::*;

use crate::support::{Grouping, Outcome, Siblings, assert_one_answer, cuts, grouped, grouping, seeded};
use crate::text_of;

const MARK: &[u8] = b"\xEF\xBB\xBF";
const ANYTHING: &[&[u8]] = &[b"x", b"word ", b",", b",", b"\"", b"'", b"\\", b"\0", b"\n", b"\r", b"\r\n", b",\"q\","];
const WELL_QUOTED: &[&[u8]] = &[b"x,", b"\"a\r\n\"\"b\",", b"\"\",", b"\"\n\"\n", b"y\n", b"\"z,\"\r\n", b"\"\\\\\","];
const ANY_SPACES: &[&[u8]] = &[b"x", b" ", b" ", b",", b", \"", b"\" ,", b"\"\n", b"\\", b"\r\n"];
const WELL_PADDED: &[&[u8]] = &[b" ", b"x,", b"\"a\n\"\"b\" ,", b"\"\"\r\n", b"3\" x,", b"y\n"];

#[derive(Clone, Copy, Debug)]
struct Options {
    delimiter: u8,
    quote: Option<u8>,
    escape: Option<u8>,
    skip_rows: usize,
    header_rows: usize,
}

impl Options {
    fn splitter(self) -> Csv {
        let csv = Csv::new().delimiter(self.delimiter).quote(self.quote);
        let csv = csv.skip_rows(self.skip_rows as u64).header_rows(self.header_rows as u64);
        self.escape.into_iter().fold(csv, Csv::escape)
    }
}

fn options() -> impl Strategy<Value = Options> {
    let delimiter = prop_oneof![6 => Just(b','), 1 => Just(0)];
    let quote = prop_oneof![6 => Just(Some(b'"')), 1 => Just(Some(b'\'')), 1 => Just(None)];
    let escape = proptest::option::weighted(0.3, Just(b'\\'));
    (delimiter, quote, escape, prop_oneof![Just(0), 0..3usize], 0..3usize).prop_map(
        |(delimiter, quote, escape, skip_rows, header_rows)| Options {
            delimiter,
            quote,
            escape,
            skip_rows,
            header_rows,
        },
    )
}

/// The rows, a byte at a time. With a fault in its quotes, a row is the last, and the fault's place is given. Text after
/// a closing quote is no fault in the rows that are skipped.
fn plain_rows(
    input: &[u8],
    mut start: usize,
    options: Options,
    skips_spaces: bool,
) -> (Vec<Range<usize>>, Option<usize>) {
    #[derive(Clone, Copy, PartialEq)]
    enum In {
        FieldStart,
        Text,
        Quotes,
        AfterQuotes,
        SpacesAfterQuotes,
    }
    let is_row = |row: &Range<usize>| input[row.clone()].iter().any(|byte| !b"\r\n".contains(byte));
    let (mut rows, mut state, mut opening, mut at) = (Vec::new(), In::FieldStart, 0, start);
    let mut stray_text = None;
    while let Some(&byte) = input.get(at) {
        let is_quote = Some(byte) == options.quote;
        let is_closed = matches!(state, In::AfterQuotes | In::SpacesAfterQuotes);
        let may_follow =
            b" \r\n".contains(&byte) || byte == options.delimiter || (is_quote && state == In::AfterQuotes);
        if is_closed && !may_follow {
            stray_text.get_or_insert(at);
        }
        at += 1;
        state = match state {
            _ if Some(byte) == options.escape => {
                at += 1;
                if state == In::Quotes { In::Quotes } else { In::Text }
            }
            In::Quotes if is_quote => In::AfterQuotes,
            In::Quotes => In::Quotes,
            In::AfterQuotes if is_quote => In::Quotes,
            In::FieldStart if is_quote => {
                opening = at - 1;
                In::Quotes
            }
            In::FieldStart if skips_spaces && byte == b' ' => In::FieldStart,
            _ if is_closed && byte == b' ' => In::SpacesAfterQuotes,
            _ if byte == options.delimiter => In::FieldStart,
            _ if byte == b'\n' || (byte == b'\r' && input.get(at) != Some(&b'\n')) => {
                rows.extend(Some(std::mem::replace(&mut start, at)..at).filter(is_row));
                if let Some(place) = stray_text.take().filter(|_| rows.len() > options.skip_rows) {
                    return (rows, Some(place));
                }
                In::FieldStart
            }
            _ => In::Text,
        };
    }
    rows.extend(Some(start..input.len()).filter(is_row));
    let is_open = state == In::Quotes;
    let stray_text = stray_text.filter(|_| is_open || rows.len() > options.skip_rows);
    (rows, stray_text.or(is_open.then_some(opening)))
}

fn reference(input: &[u8], options: Options, grouping: &Grouping, skips_spaces: bool) -> Outcome {
    let mark = if input.starts_with(MARK) { MARK } else { b"" };
    let (mut rows, opening) = plain_rows(input, mark.len(), options, skips_spaces);
    let is_too_long = |row: &Range<usize>| grouping.max_item.is_some_and(|limit| row.len() as u64 > limit);
    let cut_off = opening.zip(opening.and_then(|_| rows.pop())).map(|(opening, row)| match is_too_long(&row) {
        true => (ErrorKind::Limit, row.start as u64),
        false => (ErrorKind::Format, opening as u64),
    });
    let due = options.skip_rows + options.header_rows;
    if let Some(long) = rows.iter().take(due).find(|row| is_too_long(row)) {
        return Outcome { pieces: Vec::new(), error: Some((ErrorKind::Limit, long.start as u64)) };
    }
    if rows.len() < due {
        let too_short = (!rows.is_empty()).then_some((ErrorKind::Format, input.len() as u64));
        return Outcome { pieces: Vec::new(), error: cut_off.or(too_short) };
    }
    let end = rows[..due].last().map_or(mark.len(), |row| row.end);
    let offset = rows[options.skip_rows..due].first().map_or(end, |row| row.start);
    let mut siblings = Siblings {
        items: rows.split_off(due),
        prefix: [mark, &input[offset..end]].concat(),
        offset,
        suffix: Vec::new(),
    };
    let whole = grouping.apply(input, std::slice::from_ref(&siblings));
    if whole.error.is_some() || cut_off.is_none() {
        return whole;
    }
    // An error loses the batch that is not full yet, as an item over `max_item` does.
    siblings.items.push(0..usize::MAX);
    let failing = Grouping { max_item: Some(input.len() as u64), ..grouping.clone() };
    Outcome { error: cut_off, ..failing.apply(input, &[siblings]) }
}

fn records(input: &[u8]) -> Vec<csv::ByteRecord> {
    let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).buffer_capacity(256).from_reader(input);
    reader.into_byte_records().map(Result::unwrap).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn rows_are_those_of_a_plain_loop(
        mark in proptest::sample::select(vec![&b""[..], b"", MARK, b"\xEF\xBB"]),
        text in prop_oneof![text_of(ANYTHING), text_of(WELL_QUOTED)],
        options in options(),
        grouping in grouping(),
        cuts in cuts(),
    ) {
        let input = [mark, &text].concat();
        let splitter = grouped!(options.splitter(), grouping);
        assert_one_answer(&splitter, &input, &cuts, &reference(&input, options, &grouping, false));
    }

    #[test]
    fn padded_rows_are_those_of_a_plain_loop(
        text in prop_oneof![text_of(ANY_SPACES), text_of(WELL_PADDED)],
        escape in proptest::option::of(Just(b'\\')),
        skips_spaces: bool,
        grouping in grouping(),
        cuts in cuts(),
    ) {
        let options = Options { delimiter: b',', quote: Some(b'"'), escape, skip_rows: 0, header_rows: 1 };
        let input = [if skips_spaces { &b"a, \"b,c\", d\n"[..] } else { b"a, b,c\n" }, &text].concat();
        let splitter = grouped!(options.splitter(), grouping);
        assert_one_answer(&splitter, &input, &cuts, &reference(&input, options, &grouping, skips_spaces));
    }

    #[test]
    fn rows_of_mutated_input_are_those_of_the_csv_crate(
        mut input in text_of(WELL_QUOTED),
        mutations in proptest::collection::vec(
            (any::<proptest::sample::Index>(), proptest::sample::select(&b"\"\",\r\nx"[..])),
            0..5,
        ),
    ) {
        for (place, byte) in mutations {
            input.insert(place.index(input.len() + 1), byte);
        }
        // The crate takes an open quote in silence, but shows it by swallowing a further row.
        let is_cut_off = records(&[&input, &b"\nend"[..]].concat()).last().unwrap() != vec!["end"];
        let result = Csv::new().delimiter(b',').header_rows(0).split(&input.clone().into());
        // It also takes text after a closing quote.
        let is_misquoted = result.as_ref().is_err_and(|error| error.message().contains("follows the closing quote"));
        prop_assert_eq!(result.is_err(), is_cut_off || is_misquoted);
        if let Ok(rows) = result {
            // A row of its own after each of ours shows that ours ends where a record does.
            let marked: Vec<u8> = rows.iter().flat_map(|row| [row.body(), b"\nend\n"].concat()).collect();
            let end = csv::ByteRecord::from(vec!["end"]);
            let expected: Vec<_> = records(&input).into_iter().flat_map(|record| [record, end.clone()]).collect();
            prop_assert_eq!(records(&marked), expected);
        }
    }
}

#[test]
fn every_state_crosses_the_edge_of_a_page() {
    let options = Options { delimiter: b',', quote: Some(b'"'), escape: Some(b'\\'), skip_rows: 0, header_rows: 0 };
    let grouping = Grouping { batch: None, max_size: None, allow_oversize: false, max_item: None };
    let tricky = "\"a\"\"\r\n\\\"\",\\,\"b\r\n\"c\" ,d\"\r\\\\\n\"e\n\"\r\n";
    for cuts in [4096, 5000].map(|chunk| crate::support::Cuts { threads: 1, chunk, window: 9000, feeds: vec![4096] }) {
        for shift in 0..=tricky.len() {
            let input = format!("{},{tricky}{}\n", "x".repeat(4095 - shift), "y".repeat(4096)).into_bytes();
            assert_one_answer(&options.splitter(), &input, &cuts, &reference(&input, options, &grouping, false));
        }
    }
}

#[test]
fn an_open_quote_is_reported_where_it_opens() {
    let error = Csv::new().split(&"k,v\n1,fine\n\"2\",\"never \"\"closed\n3,swallowed\n".into()).unwrap_err();
    assert_eq!((error.message(), error.line(), error.column()), ("quoted field is never closed", Some(3), Some(5)));
}

#[test]
fn text_after_a_closing_quote_is_found_at_every_place_in_a_page() {
    let rows = "1,\"a\"\n".repeat(2000);
    for shift in 0..70 {
        let before = format!("k,{}\n{}2,\"b\"", "v".repeat(shift + 1), &rows[..6 * 1355]);
        let error = Csv::new().split(&format!("{before}c\n{rows}").into()).unwrap_err();
        assert_eq!(error.offset(), Some(before.len() as u64));
    }
}

#[test]
fn a_stray_quote_does_not_swallow_rows() {
    let input = "id\ttitle\n1\t\"Open end\n2\tPlain\n3\tThe 12\" single\n".into();
    let error = Csv::new().split(&input).unwrap_err();
    assert_eq!((error.kind(), error.line(), error.column()), (ErrorKind::Format, Some(4), Some(11)));
    assert!(["quote", "escape"].iter().all(|option| error.hint().unwrap().contains(option)), "{error}");
    assert_eq!(Csv::new().quote(None).split(&input).unwrap().len(), 3);
}

#[test]
fn options_that_clash_are_refused() {
    let clashing = [Csv::new().delimiter(b'"'), Csv::new().quote(b'\n'), Csv::new().delimiter(b'x').escape(b'x')];
    for splitter in clashing {
        assert_eq!(splitter.feeder().unwrap_err().kind(), ErrorKind::InvalidOption);
    }
}

#[test]
fn a_quote_as_its_own_escape_means_doubling() {
    assert_eq!(Csv::new().escape(b'"').split(&"k\n\"a\"\"\nb\"\n\"c\"\n".into()).unwrap().len(), 2);
}
