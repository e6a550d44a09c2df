//! `select`, `where`, and paths that go above the record.

use fragmenta::Source;
use fragmenta::internal::Tuning;
use fragmenta::record::{BadRecords, Partition, RecordFormat};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::seeded;
use crate::{bodies, content, failure, texts};

/// Each field is `NAME=PATH`.
fn selecting(fields: &[&str]) -> Partition {
    let pairs = fields.iter().map(|field| field.split_once('=').unwrap());
    pairs.fold(Partition::new().to(RecordFormat::JsonLines), |so_far, (name, path)| so_far.select(name, path).unwrap())
}

fn records(partition: &Partition, input: impl AsRef<[u8]>) -> Value {
    texts(partition, input).concat().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

#[test]
fn a_record_becomes_the_selected_fields() {
    let input = r#"[{"a": {"b": 1.10, "c": [1]}, "t": [{"n": 1}], "s": "x"}, {"a": 2, "t": [], "s": "y"}]"#;
    let fields = selecting(&["b=/a/b", "up=toUpperCase(/s)", "a=a", "ns=/t[*]/n", "first=/t[0]/n"]);
    let expected = r#"{"b":1.10,"up":"X","a":{"b":1.10,"c":[1]},"ns":[1],"first":1}
{"b":null,"up":"Y","a":2,"ns":[],"first":null}
"#;
    assert_eq!(texts(&fields, input), [expected]);
    assert_eq!(Partition::new().select("a", "a").unwrap().select("a", "b").unwrap_err().option_name(), Some("select"));
}

#[test]
fn an_amount_equals_its_number_and_a_code_does_not() {
    let csv = "id,n\na,19.90\nb,019.9\nc,19.9\nd,20.00\ne,020\nf,2e1\ng,19.91\n";
    let found = |test| records(&selecting(&["id=id"]).r#where(test).unwrap(), csv);
    assert_eq!(found("/n = 19.9"), json!([{"id": "a"}, {"id": "c"}]));
    assert_eq!(found("/n = 20"), json!([{"id": "d"}]));
    assert_eq!(found("/n = '19.9'"), json!([{"id": "c"}]));
}

#[test]
fn every_reader_selects_for_every_writer() {
    let csv = "id,name,n\n1,Al,5\n2,Bo,7\n";
    let avro = bodies(&Partition::new().to(RecordFormat::Avro), csv).concat();
    let xml = "<r><o id='1'><name>Al</name><n>5</n></o><o id='2'><name>Bo</name><n>7</n></o></r>";
    let json = "{\"name\":\"Al\",\"n\":5}\n{\"name\":\"Bo\",\"n\":7}\n";
    let fields = selecting(&["who=name", "next=add(/n, 1)"]).r#where("/n > 5").unwrap();
    let log = fields.clone().grok("%{WORD:name} %{INT:n}");
    let inputs = [csv.as_bytes(), &avro, xml.as_bytes(), json.as_bytes()].map(|input| (&fields, input));
    for (fields, input) in inputs.into_iter().chain([(&log, &b"Al 5\nBo 7\n"[..])]) {
        assert_eq!(records(fields, input), json!([{"who": "Bo", "next": 8}]));
        assert_eq!(texts(&fields.clone().to(RecordFormat::Csv), input), ["who,next\nBo,8\n"]);
        let written = bodies(&fields.clone().to(RecordFormat::Avro), input).concat();
        assert_eq!(records(&Partition::new().to(RecordFormat::JsonLines), written), json!([{"who": "Bo", "next": 8}]));
        let schema =
            r#"{"type":"record","name":"r","fields":[{"name":"next","type":"string"},{"name":"who","type":"string"}]}"#;
        assert_eq!(records(&fields.clone().schema(schema).unwrap(), input), json!([{"who": "Bo", "next": "8"}]));
    }
}

#[test]
fn fields_that_are_not_asked_for_are_not_read() {
    assert_eq!(records(&selecting(&["id=id"]), b"id,name\n1,caf\xE9\n"), json!([{"id": "1"}]));
    let deep = format!(r#"[{{"id": 1, "deep": {}{}}}, {{"id": 2}}]"#, "[".repeat(500), "]".repeat(500));
    assert_eq!(records(&selecting(&["id=id"]), deep), json!([{"id": 1}, {"id": 2}]));
}

#[test]
fn selected_elements_have_one_shape_in_all_records() {
    let input = "<r><o><v><id>1</id></v><t>a <i>b</i></t><p>3</p></o>\
                 <o><v><id>2</id></v><v><id>3</id></v><t><i>c</i></t><p unit='kg'>4</p></o></r>";
    let expected = json!([
        {"ids": ["1"], "t": "a <i>b</i>", "p": {"value": "3"}, "amount": "3", "more": [2]},
        {"ids": ["2", "3"], "t": "<i>c</i>", "p": {"unit": "kg", "value": "4"}, "amount": "4", "more": [3, 4]},
    ]);
    assert_eq!(
        records(&selecting(&["ids=/v/id", "t=t", "p=p", "amount=/p/value", "more=add(/v/id, 1)"]), input),
        expected
    );
}

#[test]
fn where_keeps_the_bytes_and_counts_the_rest() {
    let kept = |test: &str, input: &str| texts(&Partition::new().r#where(test).unwrap(), input).concat();
    assert_eq!(kept("/n < 5 and /k = 'x'", "k;n\r\nx;1.50\r\ny;3\r\nx;9\r\n"), "k;n\r\nx;1.50\r\n");
    assert_eq!(kept("ok", "id,ok\n1,TRUE\n2,false\n3,\n"), "id,ok\n1,TRUE\n");
    assert_eq!(kept("/v/id = 3", "<r><o><v id='2'/><v id='3'/></o><o/></r>"), "<r><o><v id='2'/><v id='3'/></o></r>\n");
    let summary = Partition::new().r#where("/n > 1").unwrap().split(content("n\n1\n2\n3\n")).unwrap().summary;
    assert_eq!((summary.records_in, summary.records_out, summary.left_out), (3, 2, 1));
    assert!(failure(&Partition::new().r#where("n").unwrap(), "n\n1\n").message().contains("neither true nor false"));
}

#[test]
fn records_that_are_left_out_have_no_say_in_the_columns() {
    let to_csv = Partition::new().to(RecordFormat::Csv).r#where("/a = 1").unwrap();
    assert_eq!(texts(&to_csv, "{\"a\":2,\"b\":1}\n{\"a\":1}\n"), ["a\n1\n"]);
}

#[test]
fn only_a_path_that_no_record_has_is_a_typo() {
    let input = "{\"a\":1}\n{\"a\":2,\"b\":1}\n";
    for test in ["/a = 9 and /typo = 1", "/a > 0 or /typo = 1"] {
        assert!(failure(&Partition::new().r#where(test).unwrap(), input).message().contains("no record has /typo"));
    }
    assert_eq!(failure(&selecting(&["x=/typo"]), input).option_name(), Some("select"));
    assert!(texts(&Partition::new().r#where("/a = 9 and /b = 1").unwrap(), input).is_empty());
    let sparse = selecting(&["b=b", "c=trim(/b)"]).by("k", "b").unwrap().r#where("/a = 1").unwrap();
    assert_eq!(records(&sparse, input), json!([{"b": null, "c": null}]));
}

#[test]
fn a_key_may_name_a_selected_field() {
    let by_day = selecting(&["day=substring(/t, 0, 2)"]).by("day", "day").unwrap();
    let groups = by_day.split(content("t\n01 a\n02 b\n01 c\n")).unwrap().fragments;
    assert_eq!(
        groups.iter().map(|group| group.attributes().get("day").unwrap().to_owned()).collect::<Vec<_>>(),
        ["01", "02"]
    );
}

#[test]
fn parents_of_elements_have_their_attributes_and_children() {
    let input = "<!DOCTYPE s [<!ENTITY n 'North'>]><s xmlns:p='urn:p'><!-- <o> --><o id='1'><p:at><![CDATA[<x>]]></p:at><l>a</l><l>b</l></o>\
                 <o id='2'><ls><l>c</l></ls><p:at>late</p:at></o><shop>&n;</shop></s>";
    let fields =
        selecting(&["in=fieldName(..)", "id=coalesce(../id, ../../id)", "at=../at", "shop=../../shop", "l=value"]);
    let expected = json!([
        {"in": "o", "id": "1", "at": "<x>", "shop": "North", "l": "a"},
        {"in": "o", "id": "1", "at": "<x>", "shop": "North", "l": "b"},
        {"in": "ls", "id": "2", "at": null, "shop": null, "l": "c"},
    ]);
    let fields = fields.element("l").unwrap();
    assert_eq!(records(&fields, input), expected);
    let utf16: Vec<u8> = format!("\u{FEFF}{input}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(records(&fields, utf16), expected);
}

#[test]
fn a_parent_has_its_key_and_lacks_the_field_that_holds_the_records() {
    let input = r#"{"users": {"a\u006C": {"age": 3, "posts": [1], "tags": {"x": [2]}}, "bo": {"posts": [4]}}}"#;
    let fields = selecting(&["user=fieldName(..)", "parent=.."]).path("$.users.*.posts[*]").unwrap();
    let expected = json!([{"user": "al", "parent": {"age": 3, "tags": {"x": [2]}}}, {"user": "bo", "parent": {}}]);
    assert_eq!(records(&fields, input), expected);
    assert!(failure(&selecting(&["id=../id"]), "id,n\n1,2\n").message().contains("no record has ../id"));
}

#[test]
fn a_broken_line_does_not_lend_its_fields() {
    let input = "{\"l\":[1],\"id\":1}\n{\"id\":2,\"x\":{\"l\":\"open\n{\"l\":[3]}\n";
    let fields =
        selecting(&["id=../id", "up=coalesce(../../id, ../id)"]).path("$.l[*]").unwrap().from(RecordFormat::JsonLines);
    assert_eq!(
        records(&fields.rejects(BadRecords::Keep), input),
        json!([{"id": 1, "up": 1}, {"id": null, "up": null}])
    );
}

#[test]
fn many_parents_and_long_tokens_pass_through_a_pipe() {
    let (count, long) = (120_000, "\\\"}".repeat(100_000));
    let orders: Vec<_> = (0..count).map(|id| format!(r#"{{"l":[0],"id":{id}}}"#)).collect();
    let input = format!(r#"{{"skipped":"{long}","orders":[{}],"shop":"{long}!"}}"#, orders.join(","));
    let fields =
        selecting(&["id=../id"]).r#where("endsWith(../../shop, '}!')").unwrap().path("$.orders[*].l[*]").unwrap();
    let mut lines = Vec::new();
    fields.convert(Source::reader(std::io::Cursor::new(input)), &mut lines).unwrap();
    assert!(String::from_utf8(lines).unwrap().lines().eq((0..count).map(|id| format!(r#"{{"id":{id}}}"#))));
}

/// Objects whose members come in any order. The records are the numbers in the lists called `l`.
fn document() -> impl Strategy<Value = Value> {
    let object = |members: Vec<(String, Value)>| Value::Object(members.into_iter().collect());
    let id = ("id", prop_oneof!["[{}\"\\\\,a]{0,3}".prop_map(Value::from), Just(json!({"id": [1, {}]}))]);
    let leaf = prop_oneof![id, ("l", prop::collection::vec(0..9, 0..3).prop_map(Value::from))];
    let members = leaf.prop_recursive(4, 40, 4, move |inner| {
        let child = prop::collection::vec(inner, 0..4).prop_map(object);
        ("[a-kx-z]", prop_oneof![child.clone(), prop::collection::vec(child, 0..3).prop_map(Value::from)])
    });
    prop::collection::vec(members, 0..5).prop_map(object)
}

/// Writes the members in reverse at every other level, so that `id` comes both before and after `l`.
fn written(value: &Value, is_reversed: bool) -> String {
    let join = |mut parts: Vec<String>, is_reversed: bool| {
        if is_reversed {
            parts.reverse();
        }
        parts.join(", ")
    };
    match value {
        Value::Object(members) => {
            let members = members.iter().map(|(name, value)| format!("{name:?}: {}", written(value, !is_reversed)));
            format!("{{{}}}", join(members.collect(), is_reversed))
        }
        Value::Array(items) => {
            format!("[{}]", join(items.iter().map(|item| written(item, is_reversed)).collect(), false))
        }
        scalar => scalar.to_string(),
    }
}

fn expected(value: &Value, above: &Value, out: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| expected(item, above, out)),
        Value::Object(members) => {
            let numbers = value["l"].as_array().into_iter().flatten();
            out.extend(numbers.map(|n| json!({"n": n, "id": value["id"], "up": above["id"]}).to_string()));
            members.values().for_each(|member| expected(member, value, out));
        }
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn parents_are_those_of_a_tree(document in document(), window in 16..200u32) {
        let document = json!({"l": [0], "r": document});
        let fields = selecting(&["n=/", "id=../id", "up=../../id"]).path("$..l[*]").unwrap().allow_unmatched(true);
        let found = records(&fields.tuning(Tuning { window, chunk: 16, ..Tuning::default() }), written(&document, false));
        let (mut found, mut wanted): (Vec<_>, _) = (found.as_array().unwrap().iter().map(Value::to_string).collect(), Vec::new());
        expected(&document, &Value::Null, &mut wanted);
        found.sort();
        wanted.sort();
        prop_assert_eq!(found, wanted);
    }
}

#[test]
fn xml_text_is_found_whether_or_not_its_element_repeats_or_has_attributes() {
    let xml = r#"<r><o id="1"><t l="en">a</t></o><o id="2"><t>b</t><t>a</t></o><o id="3"><t>a</t></o><o id="4"><t>b</t></o></r>"#;
    for test in ["/t = 'a'", "startsWith(/t, 'a')", "toUpperCase(/t) = 'A'", "endsWith(concat(/t, '!'), 'a!')"] {
        let ids = fragmenta::record::Partition::new().r#where(test).unwrap().select("id", "/id").unwrap();
        assert_eq!(crate::texts(&ids.to(fragmenta::record::RecordFormat::Csv), xml), ["id\n1\n2\n3\n"], "{test}");
    }
}

#[test]
fn text_beside_children_does_not_hide_them_from_paths() {
    // Each `~` is left out, or is text that makes its element mixed content.
    let xml =
        "<r><m>~<v>9</v></m><o id='a'>~<id>1</id><p n='x'><q>2</q>~<q>3</q></p><s>~<t>4</t></s><value>5</value></o>
        <o id='b'><id>2</id>~<p><q>6</q></p><s><t>7</t></s></o></r>";
    let paths = ["id=id", "a=/'@id'", "n=/p/n", "q=/p/q", "t=/s/t", "v=value", "all=//t", "up=../m/v", "x=xml(/s/t)"];
    let expected = json!([{"id": "1", "a": "a", "n": "x", "q": ["2", "3"], "t": "4", "v": "5", "all": ["4"], "up": "9",
        "x": "<t>4</t>"}]);
    let schema = r#"{"type": "record", "name": "o", "fields": [{"name": "id", "type": "int"},
        {"name": "s", "type": {"type": "record", "name": "s", "fields": [{"name": "t", "type": "int"}]}}]}"#;
    for text in ["", "words"] {
        let xml = xml.replace('~', text);
        let chosen = selecting(&paths).element("o").unwrap().r#where("/p/q = 3 and /id = 1").unwrap();
        assert_eq!(records(&chosen, &xml), expected, "{text}");
        for (path, keys) in [("id", ["1", "2"]), ("/s/t", ["4", "7"])] {
            let groups = crate::by(path).element("o").unwrap().split(content(&xml)).unwrap().fragments;
            assert!(groups.iter().map(|group| group.attributes().get("k").unwrap().to_owned()).eq(keys), "{text}");
        }
        let fitted = selecting(&[]).element("o").unwrap().schema(schema).unwrap();
        let fitted = fitted.unknown_fields(fragmenta::record::UnknownFields::Drop);
        assert_eq!(records(&fitted, &xml), json!([{"id": 1, "s": {"t": 4}}, {"id": 2, "s": {"t": 7}}]), "{text}");
    }
}

#[test]
fn a_path_that_ends_at_mixed_content_gives_it_as_written() {
    let xml = "<r><o><a>Do <b>not</b></a><c n='1'>x<d>y</d></c><e>1<f/></e><e>2<f/></e></o></r>";
    let paths = ["a=a", "c=c", "first=coalesce(/c)", "up=toUpperCase(/c)", "words=text(/e)", "e=/e[*]"];
    let c = json!({"n": "1", "value": "x<d>y</d>"});
    let expected = json!([{"a": "Do <b>not</b>", "c": c, "first": c, "up": "X<D>Y</D>", "words": ["1", "2"],
        "e": ["1<f/>", "2<f/>"]}]);
    assert_eq!(records(&selecting(&paths).depth(1).r#where("/e = '2<f/>'").unwrap(), xml), expected);
}

#[test]
fn functions_see_the_elements_of_a_parent_and_text_beside_attributes() {
    let xml =
        "<r><g><t>A <b>b</b></t><o><p c='E'>1</p><p>2</p><n u='m'>3</n></o></g><g><o><n>4</n></o><t>C</t></g></r>";
    let paths = ["words=text(../t)", "source=xml(../t)", "joined=join('+', /p)", "sum=add(1, /n)"];
    let expected = json!([{"words": "A b", "source": "<t>A <b>b</b></t>", "joined": "1+2", "sum": 4},
        {"words": "C", "source": "<t>C</t>", "joined": "", "sum": 5}]);
    assert_eq!(records(&selecting(&paths).element("o").unwrap(), xml), expected);
    assert!(failure(&selecting(&["k=/'#name'"]).depth(1), xml).hint().unwrap().contains("fieldName(.)"));
}

#[test]
fn dates_in_iso_8601_have_an_order() {
    let csv = "id,due,done\na,2024-01-05,2024-01-04\nb,2024-01-05,2024-01-05 00:00:01\nc,2024-01-05,2024-01-05T01:00+02:00\n\
        d,2024-01-05T12:00:00Z,9999-12-31T23:59:59Z\ne,2024-01-05,soon\n";
    for test in ["/done > /due", "/done >= '2024-01-05'", "/done > toDate('5.1.2024', 'd.M.yyyy')"] {
        assert_eq!(
            records(&selecting(&["id=id"]).r#where(test).unwrap(), csv),
            json!([{"id": "b"}, {"id": "d"}]),
            "{test}"
        );
    }
}

#[test]
fn a_path_takes_each_element_that_repeats_as_it_takes_a_single_one() {
    let xml = "<r><o><i><n>1</n><s>a</s></i><i><n>4</n><s>b</s><s>c</s></i></o><o><i><n>5</n><s>d</s></i></o></r>";
    for (path, expected) in [
        ("/i[./n > 1]/s", json!([["b", "c"], ["d"]])),
        ("//s", json!([["a", "b", "c"], ["d"]])),
        ("/i/*", json!([["1", "a", "4", "b", "c"], ["5", "d"]])),
        ("/i['s', 'n']", json!([["a", "1", "b", "c", "4"], ["d", "5"]])),
        ("xml(/i/s)", json!([["<s>a</s>", "<s>b</s>", "<s>c</s>"], ["<s>d</s>"]])),
        ("'c' = /i/s", json!([true, false])),
        ("count(/i)", json!([2, 1])),
        ("count(//s)", json!([3, 1])),
    ] {
        let found = records(&selecting(&[]).depth(1).select("v", path).unwrap(), xml);
        assert_eq!(
            found.as_array().unwrap().iter().map(|record| record["v"].clone()).collect::<Value>(),
            expected,
            "{path}"
        );
    }
}
