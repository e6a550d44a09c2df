//! Avro containers: made by hand from the specification, broken, merged, and from Apache Avro's own tests.

use std::path::Path;

use fragmenta::record::RecordFormat::{Avro, JsonLines};
use fragmenta::record::{Partition, merge_avro};
use fragmenta::{ErrorKind, Result, Source};
use serde_json::Value;

use crate::{bodies, content, failure, texts};

pub fn long(long: i64) -> Vec<u8> {
    let bits = if long < 0 { 2 * (-1 - long) as u64 + 1 } else { 2 * long as u64 };
    let len = (1..10).find(|len| bits >> (7 * len) == 0).unwrap_or(10);
    (0..len).map(|at| (bits >> (7 * at)) as u8 & 0x7F | if at + 1 < len { 0x80 } else { 0 }).collect()
}

pub fn string(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&long(bytes.as_ref().len() as i64), bytes.as_ref()].concat()
}

pub fn container(schema: &str, blocks: &[&[Vec<u8>]]) -> Vec<u8> {
    let sync = b"0123456789abcdef".to_vec();
    let header = [b"Obj\x01".into(), long(1), string("avro.schema"), string(schema), long(0), sync.clone()].concat();
    let blocks = blocks.iter().flat_map(|block| [long(block.len() as i64), string(block.concat()), sync.clone()]);
    [header].into_iter().chain(blocks).flatten().collect()
}

fn as_lines(container: &[u8]) -> String {
    texts(&Partition::new().to(JsonLines), container).concat()
}

#[test]
fn every_type_is_read_and_written_as_specified() {
    let logical = |of: &str, name: &str| format!(r#"{{"type": "{of}", "name": "F", "logicalType": {name}}}"#);
    let decimal = r#""decimal", "precision": 30, "scale": 2"#;
    let list = r#"{"type": "record", "name": "n.L", "fields": [{"name": "next", "type": ["null", "L"]}]}"#;
    for (schema, stored, json) in [
        (r#""long""#.into(), long(i64::MIN), "-9223372036854775808"),
        (r#""boolean""#.into(), vec![1], "true"),
        (r#""float""#.into(), 0.1f32.to_le_bytes().into(), "0.1"),
        (r#""double""#.into(), f64::NEG_INFINITY.to_le_bytes().into(), r#""-Infinity""#),
        (r#""bytes""#.into(), string([0xFF, b'a']), r#""ÿa""#),
        (r#"{"type": "enum", "name": "E", "symbols": ["A", "B"]}"#.into(), long(1), r#""B""#),
        (
            r#"{"type": "map", "values": "int"}"#.into(),
            [long(1), string("k"), long(-3), long(0)].concat(),
            r#"{"k":-3}"#,
        ),
        (list.into(), vec![2, 0], r#"{"next":{"next":null}}"#),
        (logical("int", r#""date""#), long(-1), r#""1969-12-31""#),
        (logical("int", r#""time-millis""#), long(61_001), r#""00:01:01.001""#),
        (logical("long", r#""timestamp-micros""#), long(946_720_800_000_001), r#""2000-01-01T10:00:00.000001Z""#),
        (logical("long", r#""local-timestamp-millis""#), long(946_728_000_000), r#""2000-01-01T12:00:00""#),
        (logical("long", r#""timestamp-millis""#), long(i64::MAX), "9223372036854775807"),
        (logical("bytes", decimal), string([0]), "0.00"),
        (logical("bytes", decimal), string([0, 0x80]), "1.28"),
        (logical("bytes", decimal), string([0x80]), "-1.28"),
        (logical("bytes", decimal), string([0xFF, 0]), "-2.56"),
        (
            logical("bytes", decimal),
            string(&(-(10i128.pow(29) + 7)).to_be_bytes()[3..]),
            "-1000000000000000000000000000.07",
        ),
        (logical("fixed", r#""decimal", "precision": 4, "size": 3"#), vec![0xFF, 0xFF, 0xFE], "-2"),
        (logical("fixed", r#""uuid", "size": 16"#), vec![0xAB; 16], r#""abababab-abab-abab-abab-abababababab""#),
    ] {
        assert_eq!(as_lines(&container(&schema, &[std::slice::from_ref(&stored)])).trim_end(), json, "{schema}");
        let written = bodies(&Partition::new().from(JsonLines).to(Avro).schema(&schema).unwrap(), json).remove(0);
        assert!(written[..written.len() - 16].ends_with(&[long(1), string(&stored)].concat()), "{schema}: {json}");
    }
    let sized_block = [long(-2), long(2), long(1), long(2), long(0)].concat();
    assert_eq!(as_lines(&container(r#"{"type": "array", "items": "int"}"#, &[&[sized_block]])), "[1,2]\n");
}

#[test]
fn a_cut_or_damaged_container_is_an_error_and_never_a_panic() {
    let schema = r#"{"type": "array", "items": ["null", "string"]}"#;
    let record = [long(2), long(0), long(1), string("text"), long(0)].concat();
    let (whole, header) = (container(schema, &[&[record.clone(), record]]), container(schema, &[]));
    let partition = Partition::new().from(Avro).to(JsonLines);
    for len in (0..whole.len()).filter(|&len| len != header.len()) {
        assert_eq!(failure(&partition, &whole[..len]).kind(), ErrorKind::Format, "{len}");
    }
    for (at, byte) in (0..whole.len()).flat_map(|at| [0, 1, 0x7F, 0xFF].map(|byte| (at, byte))) {
        let damaged = [&whole[..at], &[byte], &whole[at + 1..]].concat();
        assert!(
            partition.split(content(damaged)).map_or_else(|e| e.offset().is_some(), |p| p.summary.records_out == 2)
        );
    }
    let endless = container(r#"{"type": "array", "items": "null"}"#, &[&[[long(i64::MAX), long(0)].concat()]]);
    assert!(failure(&partition, endless).message().contains("far more values"));
    let own_field =
        container(r#"{"type": "record", "name": "R", "fields": [{"name": "r", "type": "R"}]}"#, &[&[vec![]]]);
    assert_eq!(failure(&partition, own_field).kind(), ErrorKind::Limit);
}

fn merged(sources: impl IntoIterator<Item = Source>) -> Result<(u64, Vec<u8>)> {
    let mut out = Vec::new();
    Ok((merge_avro(sources.into_iter().map(Ok), &mut out)?, out))
}

#[test]
fn containers_of_one_schema_merge() {
    let of = |schema: &str, number| Source::from(content(container(schema, &[&[long(number)]])).with_name("in.avro"));
    let (records, bytes) = merged([of(r#""int""#, 1), of(r#"{ "doc": "the same", "type": "int" }"#, 2)]).unwrap();
    assert_eq!((records, as_lines(&bytes).as_str()), (2, "1\n2\n"));
    let error = merged([of(r#""int""#, 1), of(r#""long""#, 2)]).unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Merge, Some(Path::new("in.avro"))));
    assert_eq!(merged([]).unwrap_err().kind(), ErrorKind::Merge);
}

#[test]
#[ignore = "needs FRAGMENTA_SUITES"]
fn apache_avro_suite() {
    let folder = Path::new(&std::env::var_os("FRAGMENTA_SUITES").unwrap()).join("avro");
    let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert_eq!(cases.len(), 6);
    for case in &cases {
        let stored = std::fs::read(folder.join(case["file"].as_str().unwrap())).unwrap();
        let lines = as_lines(&stored);
        assert_eq!(lines.lines().count(), case["count"], "{case}");
        assert_eq!(serde_json::from_str::<Value>(lines.lines().next().unwrap()).unwrap(), case["first"]);
        assert_eq!(as_lines(&bodies(&Partition::new(), &stored)[0]), lines);
    }
    let mut weather = ["weather.avro", "weather-deflate.avro", "weather-snappy.avro", "weather-zstd.avro"];
    let once = as_lines(&std::fs::read(folder.join(weather[0])).unwrap());
    for _ in 0..weather.len() {
        weather.rotate_left(1);
        let (records, bytes) = merged(weather.map(|name| Source::open(folder.join(name)).unwrap())).unwrap();
        assert_eq!((records, as_lines(&bytes)), (20, once.repeat(4)));
    }
}

#[test]
fn names_and_defaults_are_resolved_as_specified() {
    let schema = r#"{"type": "record", "name": "R", "fields": [
        {"name": "a", "type": {"type": "enum", "name": "array", "symbols": ["A"]}},
        {"name": "b", "type": {"type": "array", "items": "array"}},
        {"name": "c", "type": {"type": "array", "name": "x", "items": {"type": "bytes", "logicalType": "decimal", "precision": 3}},
         "default": ["1"]}]}"#;
    let fitted = texts(&Partition::new().schema(schema).unwrap(), r#"{"a": "A", "b": ["A"]}"#);
    assert_eq!(fitted, ["{\"a\":\"A\",\"b\":[\"A\"],\"c\":[49]}\n"]);
}

#[test]
fn unions_that_double_at_each_level_are_refused() {
    let schema = r#"{"type": "record", "name": "A", "fields": [{"name": "n", "type": ["null", "A",
        {"type": "record", "name": "B", "fields": [{"name": "n", "type": ["null", "A", "B"]}]}]}]}"#;
    let record = format!("{}1{}", r#"{"n":"#.repeat(60), "}".repeat(60));
    assert!(failure(&Partition::new().schema(schema).unwrap(), record).message().contains("too many ways"));
}

fn record_of(kind: &str) -> String {
    format!(r#"{{"type": "record", "name": "R", "fields": [{{"name": "v", "type": {kind}}}]}}"#)
}

#[test]
fn a_schema_resolves_avro_as_specified() {
    let event =
        |name: &str| format!(r#"{{"type": "record", "name": "{name}", "fields": [{{"name": "id", "type": "long"}}]}}"#);
    let [made, gone] = ["Made", "Gone"].map(event);
    let union = |branches: &[&str]| format!("[{}]", branches.join(","));
    let symbols = |rest: &str| format!(r#"{{"type": "enum", "name": "E", "symbols": {rest}}}"#);
    let stamp = |unit: &str| format!(r#"{{"type": "long", "logicalType": "timestamp-{unit}"}}"#);
    let [text, bytes, int, double] = ["string", "bytes", "int", "double"].map(|name| format!("\"{name}\""));
    for (own, stored, other, expected) in [
        (union(&[&made, &gone]), vec![2, 14], union(&[&made, &gone]), Some(vec![2, 14])),
        (union(&[&made, &gone]), vec![2, 14], union(&[&gone, &made]), Some(vec![0, 14])),
        (union(&[&made, &gone]), vec![2, 14], union(&[&int, &made]), None),
        (union(&[&int, "\"long\""]), vec![2, 14], union(&[&int, "\"long\""]), Some(vec![2, 14])),
        (bytes.clone(), string("Zürich"), text.clone(), Some(string("Zürich"))),
        (text.clone(), string("東京"), union(&["\"null\"", &bytes]), Some([long(1), string("東京")].concat())),
        (bytes, string([0xFF]), text, None),
        ("\"float\"".into(), 0.1f32.to_le_bytes().into(), double.clone(), Some(f64::from(0.1f32).to_le_bytes().into())),
        (int.clone(), long(3), double.clone(), Some(3f64.to_le_bytes().into())),
        ("\"long\"".into(), long((1 << 53) + 1), double, None),
        (symbols(r#"["A", "B"]"#), long(1), symbols(r#"["B", "C"]"#), Some(long(0))),
        (symbols(r#"["A", "B"]"#), long(0), symbols(r#"["B", "C"], "default": "C""#), Some(long(1))),
        (symbols(r#"["A", "B"]"#), long(0), symbols(r#"["B", "C"]"#), None),
        (stamp("millis"), long(2024), stamp("micros"), Some(long(2_024_000))),
        (stamp("millis"), long(2024), "\"long\"".into(), Some(long(2024))),
    ] {
        let result = Partition::new()
            .schema(&record_of(&other))
            .unwrap()
            .split(content(container(&record_of(&own), &[&[stored]])));
        match expected {
            Some(expected) => {
                let written = result.unwrap().fragments.get(0).unwrap().to_bytes();
                assert!(
                    written[..written.len() - 16].ends_with(&[long(1), string(expected)].concat()),
                    "{own} to {other}"
                );
            }
            None => assert!(result.unwrap_err().message().contains("does not fit"), "{own} to {other}"),
        }
    }

    let own =
        r#"{"type": "record", "name": "R", "fields": [{"name": "old", "type": "int"}, {"name": "v", "type": "int"}]}"#;
    let (input, narrow) =
        (container(own, &[&[vec![2, 4]]]), Partition::new().to(JsonLines).schema(&record_of(&int)).unwrap());
    assert!(failure(&narrow, &input).message().contains("/old is not in the schema"));
    assert_eq!(texts(&narrow.unknown_fields(fragmenta::record::UnknownFields::Drop), &input), ["{\"v\":2}\n"]);
}

#[test]
fn a_value_fits_a_type_whole_or_not_at_all() {
    let (date, either) = (r#"{"type": "int", "logicalType": "date"}"#, r#"["null", "long", "string"]"#);
    for (kind, input, expected) in [
        ("\"double\"", r#"{"v": 9007199254740992}"#, Some("9007199254740992.0")),
        ("\"double\"", r#"{"v": 9007199254740993}"#, None),
        ("\"double\"", r#"{"v": 0.12345678901234567890123}"#, None),
        ("\"double\"", r#"{"v": 1e-999}"#, None),
        ("\"float\"", r#"{"v": 0.1}"#, Some("0.1")),
        ("\"float\"", r#"{"v": 16777217}"#, None),
        ("\"float\"", r#"{"v": 3.14159265358979}"#, None),
        (date, r#"{"v": "2024"}"#, None),
        (date, "<r><o v='202401'/></r>", None),
        ("\"boolean\"", "<r><o v='0'/></r>", Some("false")),
        ("\"boolean\"", r#"{"v": 1}"#, None),
        (either, r#"{"v": {"long": 5}}"#, Some("5")),
        (either, r#"{"v": {"string": "5"}}"#, Some("\"5\"")),
        (either, r#"{"v": {"long": "x"}}"#, None),
        (r#"["string", {"type": "map", "values": "string"}]"#, r#"{"v": {"string": "x"}}"#, Some(r#"{"string":"x"}"#)),
    ] {
        let partition = Partition::new().to(JsonLines).schema(&record_of(kind)).unwrap();
        match expected {
            Some(expected) => assert_eq!(texts(&partition, input), [format!("{{\"v\":{expected}}}\n")]),
            None => assert!(failure(&partition, input).message().contains("does not fit"), "{input}"),
        }
    }
}

#[test]
fn schemas_are_read_as_java_reads_them() {
    let commented =
        "// ours\n{\"type\": /* a \" */ \"enum\", \"name\": \"E\", \"doc\": \"\\\" // a\", \"symbols\": [\"A\"]}";
    let written = bodies(&Partition::new().from(JsonLines).to(Avro).schema(commented).unwrap(), "\"A\"").remove(0);
    let written = String::from_utf8_lossy(&written);
    assert!(written.contains("// a") && !written.contains("ours"));
    let array = r#"{"type": "array", "items": "int"}"#;
    for twice in [r#"["int", {"type": "int", "logicalType": "date"}]"#.into(), format!("[{array}, {array}]")] {
        assert!(Partition::new().schema(&twice).unwrap_err().message().contains("twice"));
    }
    let deep = |levels: usize| {
        let start =
            |level| format!(r#"{{"type": "record", "name": "R{level}", "fields": [{{"name": "v", "type": ["null", "#);
        format!("{}\"int\"{}", (0..levels).map(start).collect::<String>(), "]}]}".repeat(levels))
    };
    let expected = format!("{}1{}\n", "{\"v\":".repeat(199), "}".repeat(199));
    assert_eq!(as_lines(&container(&deep(199), &[&[vec![2; 200]]])), expected);
    assert!(Partition::new().schema(&deep(100_000)).unwrap_err().message().contains("levels deep"));
}

#[test]
fn a_block_may_have_any_number_of_empty_records() {
    let empty = container(r#"{"type": "record", "name": "R", "fields": []}"#, &[&vec![Vec::new(); 200_000]]);
    assert!(as_lines(&empty) == "{}\n".repeat(200_000));
}
