use fragmenta::Content;
use fragmenta::folder::Writer;
use fragmenta::record::{Partition, RecordFormat, RecordPath};

use crate::{assert_refused, endless, numbered};

pub fn by(path: &str) -> Partition {
    Partition::new().from(RecordFormat::JsonLines).by("key", path).unwrap()
}

pub fn long(number: u64) -> Vec<u8> {
    let (mut bytes, mut rest) = (Vec::new(), number << 1);
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    [bytes, vec![rest as u8]].concat()
}

/// An Avro container with one block, which claims this count and length.
pub fn avro(schema: &str, count: u64, length: u64, records: &[u8]) -> Content {
    let head = [&b"Obj\x01\x02\x16avro.schema"[..], &long(schema.len() as u64), schema.as_bytes(), &[0; 17]].concat();
    [&head[..], &long(count), &long(length), records, &[0; 16]].concat().into()
}

#[test]
fn groups_and_fields() {
    let keys = numbered("", |number| format!("{{\"a\":{number}}}\n").into());
    assert_refused("max_partitions", || by("/a").max_partitions(1000).split(keys));
    let names: String = (0..20_001).map(|number| format!("{{\"a\":1,\"f{number}\":1}}\n")).collect();
    for to in [RecordFormat::Csv, RecordFormat::Avro] {
        assert_refused("20000 different fields", || by("/a").to(to).split(Content::from(names.clone())));
    }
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
fn grok_patterns_within_patterns() {
    let nested = |levels: u32| {
        let patterns: String = (0..levels).map(|level| format!("P{} %{{P{level}}}\n", level + 1)).collect();
        let logs = Partition::new().grok_patterns(&format!("P0 x\n{patterns}"))?;
        logs.grok(&format!("%{{P{levels}:a}}")).split(Content::from("x\n"))
    };
    assert_eq!(nested(49).unwrap().fragments.len(), 1);
    assert_refused("grok", || nested(50));
}

#[test]
fn names_of_keys_files_and_folders() {
    assert_refused("60 bytes", || Partition::new().by(&"k".repeat(61), "/a"));
    assert_refused("200 letters", || by("/a").prefix(&"p".repeat(201)).check());
    let (scratch, long) = (tempfile::tempdir().unwrap(), "v".repeat(300));
    let records = Content::from(format!("{{\"a\":\"{long}1\"}}\n{{\"a\":\"{long}2\"}}\n"));
    by("/a").prefix(&"p".repeat(200)).write(records, &Writer::new(scratch.path().join("out"))).unwrap();
    let names = std::fs::read_dir(scratch.path().join("out")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.as_encoded_bytes().starts_with(b"key=vvv")).count(), 2);
}

#[test]
fn an_avro_decimal_with_too_many_digits_stays_bytes() {
    for (digits, expected) in [(1000, "{\"d\":65}\n"), (1001, "{\"d\":\"A\"}\n")] {
        let decimal = format!(r#"{{"type":"bytes","logicalType":"decimal","precision":{digits},"scale":0}}"#);
        let schema = format!(r#"{{"type":"record","name":"r","fields":[{{"name":"d","type":{decimal}}}]}}"#);
        let converted = Partition::new().to(RecordFormat::JsonLines).split(avro(&schema, 1, 2, b"\x02A")).unwrap();
        assert_eq!(converted.fragments.get(0).unwrap().to_bytes(), expected);
    }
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
