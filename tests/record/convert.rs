//! What each reader makes of a record, and each writer of its values, with and without a schema.

use fragmenta::record::Partition;
use fragmenta::record::RecordFormat::{self, Avro, Csv, Json, JsonLines};

use crate::{bodies, by, content, failure, texts};

fn to(format: RecordFormat) -> Partition {
    Partition::new().to(format)
}

fn schema(fields: &str) -> String {
    format!(r#"{{"type": "record", "name": "R", "fields": [{fields}]}}"#)
}

#[test]
fn csv_has_the_union_of_the_fields_and_numbers_as_spelled() {
    let input = r#"[{"a": 1.10, "b": "x,\"y"}, {"c": {"n": [1e3, null]}, "a": 12345678901234567890123}, {"b": ""}, 7]"#;
    let expected =
        "a,b,c,value\n1.10,\"x,\"\"y\",,\n12345678901234567890123,,\"{\"\"n\"\":[1e3,null]}\",\n,\"\",,\n,,,7\n";
    assert_eq!(texts(&to(Csv), input), [expected]);
    assert_eq!(texts(&to(Csv), r#"[{"a": null}, {}, {"a": "x;y"}]"#), ["a\n\"\"\n\"\"\n\"x;y\"\n"]);
}

#[test]
fn no_csv_cell_is_dropped() {
    let expected = r#"{"a":"007","column_2":"2","a_3":null}
{"a":"1","column_2":null,"a_3":null}
{"a":"1","column_2":"2","a_3":"3","column_4":"4"}
"#;
    assert_eq!(texts(&to(JsonLines), "\u{FEFF}a;;a\r\n007;2;\r\n\r\n1\r\n1;2;3;4"), [expected]);
    assert_eq!(texts(&to(JsonLines), "a,column_3\n1,2,3"), ["{\"a\":\"1\",\"column_3\":\"2\",\"column_3_\":\"3\"}\n"]);
    assert_eq!(texts(&by("a").skip_empty(true), "a,b\n1,2\n,\n1,3\n"), ["a,b\n1,2\n1,3\n"]);
    assert_eq!(texts(&by("column_3_"), "a,column_3\n1,2,3\n1,2,4").len(), 2);
    assert_eq!(texts(&by("column_2").header_rows(0), "1,x\n2,y\n3,x"), ["1,x\n3,x\n", "2,y\n"]);
}

#[test]
fn json_changes_form_and_keeps_its_tokens() {
    assert_eq!(texts(&to(JsonLines), "[{\n \"a\" : \"\\u0041 b\"\n}, [1, 2]]"), ["{\"a\":\"\\u0041 b\"}\n[1, 2]\n"]);
    assert_eq!(texts(&to(Json).from(JsonLines), "[1]\n[2]"), ["[\n[1],\n[2]\n]\n"]);
    assert_eq!(texts(&by("a").path("$.x").unwrap(), r#"{"x": [{"a": 1}]}"#), ["[\n{\"a\": 1}\n]\n"]);
}

#[test]
fn xml_gives_attributes_children_lists_and_text() {
    let input = b"<?xml version='1.0' encoding='ISO-8859-1'?><!DOCTYPE a [<!ENTITY e 'E'>]><a xmlns:p='urn:p'>
        <r id='1' n='2'><n>\xE9&e;<!-- c --><![CDATA[<]]></n><p:t>1</p:t><t>2</t><price cur='x'>3</price><none/></r>
        <r>bare</r></a>";
    let expected = r#"{"id":"1","@n":"2","n":"éE<","p:t":"1","t":"2","price":{"cur":"x","value":"3"},"none":null}
{"value":"bare"}
"#;
    assert_eq!(texts(&to(JsonLines), input), [expected]);
}

#[test]
fn a_schema_sets_the_fields_their_order_and_types() {
    let schema = schema(
        r#"{"name": "n", "type": "int"}, {"name": "id", "type": "string", "aliases": ["code"]},
        {"name": "tags", "type": {"type": "array", "items": "long"}}, {"name": "ok", "type": ["null", "boolean"]},
        {"name": "unit", "type": "string", "default": "kg"}"#,
    );
    let xml = "<a><r code='07'><n> 5 </n><tags>1</tags><ok>TRUE</ok></r><r code=''><n>6.0</n></r></a>";
    let csv = "n,id,tags,ok,unit\n5,07,[1],true,kg\n6,\"\",[],,kg\n";
    assert_eq!(texts(&to(Csv).schema(&schema).unwrap(), xml), [csv]);
    let lines = to(JsonLines).split(content(csv).with_attributes([("avro.schema", &schema)])).unwrap().fragments;
    let expected = r#"{"n":5,"id":"07","tags":[1],"ok":true,"unit":"kg"}
{"n":6,"id":"","tags":[],"ok":null,"unit":"kg"}
"#;
    assert_eq!(lines.get(0).unwrap().text().unwrap(), expected);

    for (record, problem) in [
        (r#"{"n": 1.5, "id": "", "tags": []}"#, "/n is 1.5, and should be an int"),
        (r#"{"n": 2147483648, "id": "", "tags": []}"#, "/n is 2147483648, and should be an int"),
        (r#"{"n": 1, "id": "", "tags": [1, "x"]}"#, r#"/tags[1] is "x", and should be a long"#),
        (r#"{"n": 1, "id": null, "tags": []}"#, "/id is null, and should be a string"),
        (r#"{"n": 1, "tags": []}"#, "/id is missing"),
        (r#"{"n": 1, "id": "", "tags": [], "more": 1}"#, "/more is not in the schema, and no field is dropped"),
    ] {
        for format in [Csv, Json, Avro] {
            let error = failure(&to(format).schema(&schema).unwrap(), record);
            assert_eq!(error.message(), format!("the record does not fit the schema: {problem}"));
        }
    }
}

#[test]
fn inferred_avro_loses_no_value() {
    let input = r#"{"id":9007199254740993,"x":1.5,"big":123456789012345678901234567890,"a b":[1,"s",[null]],"o":{"p":true}}
{"id":0.25,"x":2,"big":1,"a_b":"t","o":{"q":{}}}"#;
    let expected = r#"{"id":9007199254740993,"x":1.5,"big":"123456789012345678901234567890","a_b_2":[1,"s",[null]],"o":{"p":true,"q":null},"a_b":null}
{"id":0.25,"x":2.0,"big":"1","a_b_2":null,"o":{"p":null,"q":{}},"a_b":"t"}
"#;
    assert_eq!(texts(&to(JsonLines), &bodies(&to(Avro), input)[0]), [expected]);

    let keyed_by_data: String = (0..2000).map(|id| format!("{{\"m\":{{\"user {id}\":{id}}}}}\n")).collect();
    assert_eq!(texts(&to(JsonLines), &bodies(&to(Avro), &keyed_by_data)[0]), [keyed_by_data]);
}

#[test]
fn grok_gives_fields_in_order_and_keeps_stack_traces() {
    let log = "\n2024-01-02 10:00:00,123 ERROR t-1 took 05 it broke\r\njava.lang.IllegalStateException: no\r\n\tat a.B.c(B.java:1)\r\n\
        Caused by: x.Y\r\n\t... 3 more\r\n\r\n2024-01-02 10:00:01,000 INFO t-2 fine";
    let pattern = "%{TIMESTAMP_ISO8601:time} %{LOGLEVEL:level} %{THREAD:thread} (took %{INT:ms:int} )?(?<message>.*)";
    let grok = to(JsonLines).grok(pattern).grok_patterns("# ours\nTHREAD t-%{INT}\n").unwrap();
    let expected = r#"{"time":"2024-01-02 10:00:00,123","level":"ERROR","thread":"t-1","ms":5,"message":"it broke","stackTrace":"java.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)\nCaused by: x.Y\n\t... 3 more"}
{"time":"2024-01-02 10:00:01,000","level":"INFO","thread":"t-2","ms":null,"message":"fine","stackTrace":null}
"#;
    assert_eq!(texts(&grok, log), [expected]);

    let python =
        "INFO a\nTraceback (most recent call last):\n  File \"x.py\", line 1\nValueError: bad INFO here\nINFO b\n";
    assert_eq!(texts(&Partition::new().grok("%{LOGLEVEL:level} %{WORD:what}").batch(1), python).len(), 2);
    let access = r#"127.0.0.1 - al [10/Oct/2000:13:55:36 -0700] "GET /a.gif HTTP/1.0" 200 2326 "-" "curl/8""#;
    let groups = by("response").grok("%{COMBINEDAPACHELOG}").split(content(access)).unwrap().fragments;
    assert_eq!(groups.get(0).unwrap().attributes().get("k"), Some("200"));
}

#[test]
fn every_usual_grok_pattern_compiles() {
    let failures: Vec<_> = grok::patterns()
        .iter()
        .filter(|(_, definition)| !definition.contains("%{"))
        .filter_map(|(name, _)| {
            Some((name, Partition::new().grok(&format!("%{{{name}:x}}")).split(content("")).err()?))
        })
        .collect();
    assert!(failures.is_empty(), "{failures:?}");
}

#[test]
fn dates_fit_a_schema_whole_or_not_at_all() {
    for (kind, logical, given, expected) in [
        ("int", "date", "9999-12-31", Some("9999-12-31")),
        ("int", "date", "20240131", Some("2024-01-31")),
        ("int", "date", "19753", Some("2024-01-31")),
        ("int", "date", "1706695200", None),
        ("int", "date", "2024-01-31T00:00:00+02:00", None),
        ("long", "timestamp-micros", "9999-12-31T23:59:59.999999Z", Some("9999-12-31T23:59:59.999999Z")),
        ("long", "timestamp-millis", "1969-12-31 23:59:59.5", Some("1969-12-31T23:59:59.5Z")),
        ("long", "timestamp-millis", "2024-01-31 10:00:00+02:00", Some("2024-01-31T08:00:00Z")),
        ("long", "timestamp-millis", "2024-01-31T10:00[America/New_York]", Some("2024-01-31T15:00:00Z")),
        ("long", "local-timestamp-millis", "9999-12-31T10:00", Some("9999-12-31T10:00:00")),
        ("long", "local-timestamp-millis", "2024-01-31T10:00+02:00", None),
        ("int", "time-millis", "10:00:00.25", Some("10:00:00.25")),
        ("int", "time-millis", "2024-01-31T10:00", None),
        ("int", "time-millis", "10:00+02:00", None),
        ("int", "time-millis", "86400000", None),
    ] {
        let field = format!(r#"{{"name": "d", "type": {{"type": "{kind}", "logicalType": "{logical}"}}}}"#);
        let (partition, input) = (to(Csv).schema(&schema(&field)).unwrap(), format!("d\n{given}\n"));
        match expected {
            Some(expected) => assert_eq!(texts(&partition, input), [format!("d\n{expected}\n")]),
            None => assert!(failure(&partition, input).message().contains("does not fit"), "{given}"),
        }
    }
    let hours = by("format(/d, 'HH')").split(content("d\n2024-01-31T10:00[America/New_York]\n")).unwrap().fragments;
    assert_eq!(hours.get(0).unwrap().attributes().get("k"), Some("15"));
}

#[test]
fn half_a_surrogate_pair_is_kept_or_refused_and_never_replaced() {
    for text in [r"\ud83d", r"\uDE00", r"\ud83dx", r"\ud83d\u0041", r"\\\ud83d\ud83d\ude00"] {
        let line = format!("{{\"k\":1,\"v\":\"{text}\"}}\n");
        assert_eq!(texts(&by("k"), &line), [line.as_str()]);
        assert!(failure(&to(Csv), &line).message().contains("surrogate"), "{text}");
    }
    assert_eq!(texts(&to(Csv), r#"{"v":"\ud83d\uDE00 \\ud83d"}"#), ["v\n😀 \\ud83d\n"]);
}

#[test]
fn every_double_as_programs_print_it_stays_a_number() {
    // The shortest digits of a power of two may not be the nearest.
    let input = "{\"x\":5.684341886080802e-14}\n{\"x\":0.30000000000000004}\n";
    assert_eq!(texts(&to(JsonLines), &bodies(&to(Avro), input)[0]), [input]);
}

#[test]
fn a_padded_level_or_number_starts_an_entry() {
    let log = "ERROR a\n    at b\n INFO c\n  File d\n  42 e\n   7\n";
    let entries = texts(&Partition::new().grok("%{WORD:level} %{WORD:what}").batch(1), log);
    assert_eq!(entries, ["ERROR a\n    at b\n", " INFO c\n  File d\n", "  42 e\n   7\n"]);
}

#[test]
fn csv_that_is_asked_for_has_commas() {
    let tabs = b"a\tb,c\r\nkg\tm\r\n1,5\t\"x\ty\"\r\n\xE9\t\"\"\r\n\t\"\"\"\"";
    assert_eq!(bodies(&to(Csv).header_rows(2), tabs), [b"a,\"b,c\"\nkg,m\n\"1,5\",x\ty\n\xE9,\"\"\n,\"\"\"\"\n"]);
    assert_eq!(texts(&by("a").to(Csv), "a;b\n1;2\n"), ["a,b\n1,2\n"]);
    assert_eq!(texts(&by("a"), "a;b\n1;2\n"), ["a;b\n1;2\n"]);
    assert_eq!(texts(&to(Csv), "a,b\r\n\"1\",2\r\n"), ["a,b\r\n\"1\",2\r\n"]);
}

#[test]
fn a_trace_goes_on_until_the_next_entry() {
    let entries = [
        "1 a\norg.x.SqlException: ERROR: no\nDetail: Key (id)=(1)\nPosition: 15\n\tat a.B.c(B.java:1)\n",
        "2 b java.io.IOException: two\nlines\n\tat a.B.c(B.java:1)\n",
        "3 c\nat a.B.c(B.java:1)\n... 3 more\n",
        "4 d\npanic: no\n\ngoroutine 1 [running]:\nmain.main()\n\t/x.go:3 +0x1d\nexit status 2\n",
        "5 e\nTraceback (most recent call last):\n  File \"x.py\", line 1\nrequests.exceptions.timeout: a\n",
        "6 f\nStack trace:\n#0 {main}\n",
        "7 g\n",
    ];
    let grok = Partition::new().grok("^%{INT:n} %{GREEDYDATA:message}").batch(1);
    assert_eq!(texts(&grok, entries.concat()), entries);
    assert_eq!(failure(&grok, entries.concat() + "stray\n").line(), Some(entries.concat().lines().count() as u64 + 1));
}

#[test]
fn a_nested_cell_is_the_same_however_it_was_spelled() {
    let expected = "a\n\"{\"\"b\"\":[1.0,\"\"é N\"\"]}\"\n";
    for nested in [r#"{"b":[1.0,"é N"]}"#, r#"{"b": [1.0,"é N"]}"#, r#"{"b":[1.0,"\u00e9 N"]}"#] {
        assert_eq!(texts(&to(Csv), format!("{{\"a\": {nested}}}")), [expected]);
    }
    assert_eq!(texts(&by("/a/b").to(Csv), r#"{"a":{"b":1}}{"a":{"b":2}}"#).len(), 2);
}
