use fragmenta::Content;
use fragmenta::record::{Partition, RecordFormat, RecordPath};

use crate::{assert_refused, endless, numbered};

fn by(path: &str) -> Partition {
    Partition::new().from(RecordFormat::JsonLines).by("key", path).unwrap()
}

fn long(number: u64) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), number << 1);
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    [bytes, vec![rest as u8]].concat()
}

/// An Avro container with one block, which claims this count and length.
fn avro(schema: &str, count: u64, length: u64, records: &[u8]) -> Content {
    let head = [&b"Obj\x01\x02\x16avro.schema"[..], &long(schema.len() as u64), schema.as_bytes(), &[0; 17]].concat();
    [&head[..], &long(count), &long(length), records, &[0; 16]].concat().into()
}

#[test]
fn groups_and_fields() {
    let keys = numbered("", |number| format!("{{\"a\":{number}}}\n").into());
    assert_refused("max_partitions", || by("/a").max_partitions(1000).split(keys));
    let names: String = (0..20_001).map(|number| format!("{{\"a\":1,\"f{number}\":1}}\n")).collect();
    assert_refused("20000 different fields", || by("/a").to(RecordFormat::Csv).split(Content::from(names)));
}

#[test]
fn a_record_that_is_deep_or_never_ends() {
    let deep = format!("{{\"a\":{}{}}}", "[".repeat(900), "]".repeat(900));
    assert_refused("200 levels", || by("//b").split(Content::from(deep)));
    assert_refused("max_item", || by("/a").max_item(100_000).split(endless("{\"a\":\"", "x")));
}

#[test]
fn record_paths() {
    assert_refused("50 levels", || RecordPath::new(&"trim(".repeat(100_000)));
    assert_refused("over the limit", || RecordPath::new("padLeft(/a, 9999999999)")?.evaluate(r#"{"a": "x"}"#));
}

#[test]
fn grok_patterns_that_double() {
    let levels: String = (0..40).map(|level| format!("P{} %{{P{level}}}%{{P{level}}}\n", level + 1)).collect();
    let logs = Partition::new().grok_patterns(&format!("P0 x\n{levels}")).unwrap().grok("%{P40:a}");
    assert_refused("grok", || logs.split(Content::from("x\n")));
}

#[test]
fn avro_counts_and_lengths() {
    let convert =
        |content: Content| Partition::new().from(RecordFormat::Avro).to(RecordFormat::JsonLines).split(content);
    assert_refused("max_item", || convert(avro(r#""int""#, 1, 1 << 60, b"\0")));
    assert_refused("cut off", || convert(avro(r#""int""#, 1, 1 << 29, b"\0")));
    assert_refused("Avro", || convert(avro(r#""null""#, 1 << 60, 0, b"")));
    let nulls = [long(1 << 60), long(0)].concat();
    assert_refused("far more values", || {
        convert(avro(r#"{"type":"array","items":"null"}"#, 1, nulls.len() as u64, &nulls))
    });
}
