//! Record separators (RFC 7464) and byte order marks between top-level values.

use fragmenta::{Fragment, Json};

use crate::examples::{at, parts};

const SEQUENCE: &str = "\x1E{\"id\":1}\n\x1E{\"id\":2}\n\x1E3\n";

fn edited(splitter: Json, text: &'static str, edit: impl Fn(Fragment) -> Fragment) -> String {
    let fragments: Vec<_> = splitter.split(&text.into()).unwrap().iter().map(edit).collect();
    String::from_utf8(fragmenta::merge(fragments).unwrap().to_bytes().into()).unwrap()
}

#[test]
fn a_batch_of_a_sequence_is_a_sequence() {
    assert_eq!(parts(Json::new(), SEQUENCE), ["{\"id\":1}", "{\"id\":2}", "3"]);
    assert_eq!(parts(Json::new().batch(2), SEQUENCE), ["\x1E{\"id\":1}\n\x1E{\"id\":2}\n", "\x1E3\n"]);
}

#[test]
fn a_batch_ends_at_a_byte_order_mark() {
    assert_eq!(parts(Json::new().batch(9), "\u{feff}1\n2\n\u{feff}3\n"), ["1\n2\n", "3\n"]);
}

#[test]
fn a_number_that_touches_a_separator_may_be_cut_off() {
    assert_eq!(Json::new().split(&"\x1E12\x1E3\n".into()).unwrap_err().offset(), Some(1));
    assert_eq!(Json::new().split(&"[1,\x1E2]".into()).unwrap_err().offset(), Some(3));
}

#[test]
fn a_skipped_value_takes_its_separator_along() {
    let without = |index| edited(Json::new(), SEQUENCE, |part| if part.index() == index { part.skip() } else { part });
    assert_eq!(without(0), "\x1E{\"id\":2}\n\x1E3\n");
    assert_eq!(without(2), "\x1E{\"id\":1}\n\x1E{\"id\":2}\n");
}

#[test]
fn an_edited_batch_gets_its_separators_back() {
    let as_lines =
        edited(Json::new().batch(2), SEQUENCE, |part| if part.index() == 0 { part.replace("7\n8\n") } else { part });
    assert_eq!(as_lines, "\x1E7\n\x1E8\n\x1E3\n");
    assert_eq!(edited(at("$.id"), "\x1E{\"id\":1}\n\x1E{}\n", |id| id.replace("[\n0]")), "\x1E{\"id\":[0]}\n\x1E{}\n");
}

#[test]
fn joined_batches_are_one_sequence() {
    let batches = Json::new().batch(2).split(&SEQUENCE.into()).unwrap();
    assert_eq!(fragmenta::MergeOptions::new().join(batches.iter()).unwrap().to_bytes(), SEQUENCE);
}
