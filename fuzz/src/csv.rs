//! `Csv` has one answer, and its rows are the records of the `csv` crate.

use csv::{ByteRecord, ReaderBuilder};
use fragmenta::Csv;

use crate::choices::{Choices, is_encoded, stretched_seeds};
use crate::samples::{CSV, cases};
use crate::support::{grouped, outcome_of};

pub fn seeds() -> Vec<Vec<u8>> {
    let titled = ["sep=;\nSales;;\n\na;b;c\n1;\"2,\n\";3\n", "# note\na\tb\n1\t'x\\'\n'\n"];
    let long = stretched_seeds(9, ["a,b,c\r\n", "1,\"x,\n\"\"y\"\"\",5\" disk\r\n2,plain text,é\n", "3,\"\",z"]);
    [cases("csv", &[CSV, titled[0], titled[1]]), long].concat()
}

fn records(input: &[u8]) -> Vec<ByteRecord> {
    // The crate drops a byte order mark at the very start, where one may be a row's own text.
    let input = [b"\n", input].concat();
    let reader = ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&input[..]);
    reader.into_byte_records().map(Result::unwrap).collect()
}

pub fn check(data: &[u8]) {
    let (mut choices, ref input) = Choices::take_stretched(data);
    if is_encoded(input) {
        return;
    }
    let csv = Csv::new().header_rows(choices.among(&[1, 0, 2]));
    let csv = choices.among(&[None, None, Some(b','), Some(0)]).into_iter().fold(csv, Csv::delimiter);
    let csv = choices.among(&[None, None, Some(0), Some(2)]).into_iter().fold(csv, Csv::skip_rows);
    let csv = choices.among(&[None, None, Some(b'\\')]).into_iter().fold(csv, Csv::escape);
    let csv = csv.quote(choices.among(&[Some(b'"'), Some(b'"'), Some(b'\''), None]));
    let grouping = choices.grouping();
    let splitter = grouped!(csv, grouping);
    choices.assert_answer(&splitter, input, &outcome_of(&splitter, input));
    // The crate takes longer to make a reader than the rest takes to run.
    if choices.byte().is_multiple_of(4) {
        agree_with_the_crate(input);
    }
}

fn agree_with_the_crate(input: &[u8]) {
    let rows = Csv::new().delimiter(b',').header_rows(0).skip_rows(0).split(&input.to_vec().into());
    // The crate takes an open quote in silence, but shows it by swallowing a further row.
    let text = input.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(input);
    let (mut expected, end) = (records(&[text, b"\nend"].concat()), ByteRecord::from(vec!["end"]));
    // It also takes text after a closing quote.
    let is_misquoted = rows.as_ref().is_err_and(|error| error.message().contains("follows the closing quote"));
    assert_eq!(rows.is_ok(), expected.pop().unwrap() == end && !is_misquoted, "{rows:?}");
    if let Ok(rows) = rows {
        // A row of its own after each of ours shows that ours ends where a record does.
        let marked: Vec<u8> = rows.bodies().flat_map(|row| [row, b"\nend\n"].concat()).collect();
        let expected: Vec<_> = expected.into_iter().flat_map(|record| [record, end.clone()]).collect();
        assert_eq!(records(&marked), expected);
    }
}
