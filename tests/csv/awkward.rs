//! Input on which a scan that goes back over its bytes would never end. The benchmark times the same kinds.

use fragmenta::Csv;
use fragmenta::internal::Tuning;

const SIZE: usize = 2 << 20;

/// Counts the rows on several threads.
fn count(input: String) -> usize {
    let tuning = Tuning { chunk: 16 << 10, ..Tuning::default() };
    Csv::new().threads(3).tuning(tuning).split(&input.into()).unwrap().len()
}

#[test]
fn only_quotes() {
    assert_eq!(count(format!("k\n{}", "\"".repeat(SIZE))), 1);
}

#[test]
fn bare_quotes_everywhere() {
    assert_eq!(count(format!("k,v\n{}", "1\",2\"\"\" x\"\n".repeat(SIZE / 12))), SIZE / 12);
}

#[test]
fn one_giant_field() {
    assert_eq!(count(format!("k,v\n1,\"{}\"\n2,x\n", "a,b\n".repeat(SIZE / 4))), 2);
}

#[test]
fn no_quote_tells_a_thread_where_it_is() {
    // Each quote has a line end on both sides, and the fields are as long as the chunks.
    let (rows, lines) = (SIZE / (32 << 10), "1,2\n".repeat(4096));
    assert_eq!(count(format!("k,v\n{}", format!("\"\n{lines}\"\n{lines}").repeat(rows))), rows * 4097);
}

#[test]
fn a_feed_of_single_bytes_through_a_long_sample() {
    let input = format!("{};b,c\n{}1;\"{}\"\n2;3\n", "a".repeat(20_000), "\n".repeat(20_000), "x\n".repeat(10_000));
    let mut feeder = Csv::new().feeder().unwrap();
    let early: usize = input.as_bytes().chunks(1).map(|byte| feeder.feed(byte).count()).sum();
    assert_eq!((early, feeder.finish().count()), (0, 2));
}

#[test]
fn a_quote_that_a_wrong_delimiter_never_closes_does_not_hold_a_stream_up() {
    let input = format!("a;b,c\n1;2,\"3\n{}", "4;5\n".repeat(SIZE / 4));
    assert_eq!(Csv::new().batch(1024).feeder().unwrap().feed(input.as_bytes()).count(), SIZE / 4 / 1024);
}
