//! Files as people really have them give the right records, or an error that names the cause.

use fragmenta::internal::Tuning;
use fragmenta::record::RecordFormat::{self, Avro, Csv, JsonLines};
use fragmenta::record::{BadRecords, Formulas, Partition, Sources};
use fragmenta::{Error, ErrorKind, OutputOptions};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::{Trickle, cuts, seeded};
use crate::{by, content, failure, texts};

fn try_convert(partition: &Partition, input: impl AsRef<[u8]>) -> Result<String, Error> {
    let mut out = Vec::new();
    partition.convert(content(input), &mut out).map(|_| String::from_utf8(out).unwrap())
}

fn records(partition: &Partition, input: impl AsRef<[u8]>) -> Value {
    let lines = try_convert(partition, input).unwrap_or_else(|error| panic!("{error}"));
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

fn plain(input: impl AsRef<[u8]>) -> Value {
    records(&Partition::new(), input)
}

fn to(format: RecordFormat) -> Partition {
    Partition::new().to(format)
}

/// The value of a path in each record, as its key shows it.
fn keys(path: &str, partition: Partition, input: impl AsRef<[u8]>) -> Vec<String> {
    let fragments = partition.by("k", path).unwrap().batch(1).split(content(input)).unwrap().fragments;
    fragments.iter().map(|fragment| fragment.attributes().get("k").unwrap_or("-").into()).collect()
}

#[test]
fn empty_text_and_null_stay_apart_in_csv() {
    assert_eq!(plain("a,b,c\n\"\",,x\n"), json!([{"a": "", "b": null, "c": "x"}]));
    let escaped = records(&Partition::new().escape(b'\\'), "a,b,c\n\\N,\"\\N\",1\\n\\r\\t\\0\\\\n\n");
    assert_eq!(escaped, json!([{"a": null, "b": "N", "c": "1\n\r\t\0\\n"}]));
    let schema = r#"{"type": "record", "name": "R", "fields": [{"name": "n", "type": ["null", "long"]},
        {"name": "t", "type": ["null", "string"]}]}"#;
    assert_eq!(records(&Partition::new().schema(schema).unwrap(), "n,t\n\"\",\"\"\n"), json!([{"n": null, "t": ""}]));
}

#[test]
fn header_rows_are_joined_and_a_header_that_comes_again_is_no_record() {
    let two = Partition::new().header_rows(2);
    let expected = json!([{"mass kg": "1", "len": "2", "m": "3"}, {"mass kg": "4", "len": "5", "m": "6"}]);
    assert_eq!(records(&two, "mass,len,\nkg,,m\n1,2,3\nmass,len,\nkg,,m\n4,5,6\n"), expected);

    let joined = "\u{FEFF}day,v\r\nmon,x\r\n\u{FEFF}day,v\r\ntue,y\nday,v\nday,w\nday,v";
    let result = Partition::new().split(content(joined)).unwrap();
    assert_eq!(result.fragments.get(0).unwrap().body(), "\u{FEFF}day,v\r\nmon,x\r\ntue,y\nday,w\n".as_bytes());
    assert_eq!((result.summary.records_in, result.summary.dialect.unwrap()), (3, "delimiter ',', quote '\"'".into()));
    assert!(result.summary.notes[0].contains("3 more times"));
    assert_eq!(records(&Partition::new().from(Csv), "name\nname\n"), json!([{"name": "name"}]));
}

#[test]
fn an_encoding_is_named_and_never_guessed() {
    let encoded = |name| Partition::new().encoding(name).unwrap();
    // The second byte of the first character is a bar.
    assert_eq!(records(&encoded("Shift-JIS"), b"name|kind\n\x83\x7C|a\n"), json!([{"name": "ポ", "kind": "a"}]));
    assert_eq!(records(&encoded("latin_1"), b"{\"a\": \"\xE9\"}"), json!([{"a": "é"}]));
    assert_eq!(
        records(&encoded("cp1251"), b"<?xml version='1.0' encoding='latin1'?><r><a>\xE9</a></r>"),
        json!([{"value": "й"}])
    );
    assert_eq!(try_convert(&encoded("euc-jp"), b"a,b\nx,y\nx,\xFF\n").unwrap_err().line(), Some(3));
    assert!(Partition::new().encoding("klingon").is_err());

    let input = b"id,city\nx,Z\xFCrich\n";
    assert_eq!(crate::bodies(&by("id"), input), [input]);
    let log = || Partition::new().grok("%{WORD:id} %{GREEDYDATA:city}");
    assert_eq!(keys("id", log(), b"x Z\xFCrich\n"), ["x"]);
    for (partition, input) in [
        (by("city"), &input[..]),
        (to(JsonLines), input),
        (to(JsonLines), b"id,Stra\xDFe\nx,y\n"),
        (by("Straße"), b"id,Stra\xDFe\nx,y\n"),
        (log().by("k", "city").unwrap(), b"x Z\xFCrich\n"),
    ] {
        assert!(failure(&partition, input).hint().unwrap().contains("encoding"));
    }
}

#[test]
fn text_that_a_spreadsheet_would_run_is_escaped() {
    let runs = ["=1+1", "\t=A1", "@SUM(A1)", "-2+3+cmd|' /C calc'!A0", "+log10(5)", "=HYPERLINK(\"a\",\"b\")"];
    let stays = ["-3.5", "@ada", "+1 (555) 0100", "- one (two)", "a=1", "-"];
    let input: String = runs.iter().chain(&stays).map(|text| format!("{}\n", json!({"=a": text, "b": -1}))).collect();
    let mut csv = Vec::new();
    let summary = to(Csv).convert(content(&input), &mut csv).unwrap();
    let expected = runs.map(|text| format!("'{text}")).into_iter().chain(stays.map(String::from));
    assert_eq!(plain(&csv), expected.map(|text| json!({"'=a": text, "b": "-1"})).collect::<Value>());
    assert!(summary.notes[0].contains(": 7;"), "{summary}");
    assert!(!try_convert(&to(Csv).formulas(Formulas::Keep), &input).unwrap().contains("'="));
    assert_eq!(try_convert(&to(Csv), "a;b\n=1;x\n").unwrap(), "a,b\n'=1,x\n");
    assert_eq!(try_convert(&to(Csv), "a,b\n=1,x\n").unwrap(), "a,b\n=1,x\n");
}

#[test]
fn a_repeated_key_has_its_last_value() {
    assert_eq!(
        try_convert(&to(Csv), r#"{"a": 1, "b": {"c": 1, "c": [2]}, "a": 2}"#).unwrap(),
        "a,b\n2,\"{\"\"c\"\":[2]}\"\n"
    );
    let pad = "x".repeat(70);
    for rest in
        [r#""k":"b""#, r#""\u006b" : "b""#, r#""k":"b","o":{"k":"c"}"#, r#""t":"\\","k":"b","u":"\",\"k\":\"c""#]
    {
        let line = format!("{{\"k\":\"a\",\"p\":\"{pad}\",{rest}}}\n");
        assert_eq!(keys("k", Partition::new(), line.repeat(4)), ["b"; 4], "{rest}");
    }
    let wide: String = (0..300).map(|number| format!("\"f{}\":{number},", number % 299)).collect();
    assert_eq!(keys("toNumber(/f0)", Partition::new(), format!("{{{wide}\"z\":0}}")), ["299"]);
}

#[test]
fn records_keep_their_own_names() {
    let members = || Partition::new().path("$.*").unwrap();
    let input = r#"{"u1": {"n": "Al"}, "u\u0032": 5}"#;
    assert_eq!(try_convert(&members().to(Csv), input).unwrap(), "#name,n,value\nu1,Al,\nu2,,5\n");
    assert_eq!(records(&members(), input), json!([{"n": "Al"}, 5]));
    assert_eq!(keys("fieldName(.)", members(), input), ["u1", "u2"]);
    let own = r###"{"u1": {"#name": "x", "##name": "y", "a#name": "z"}, "u2": {}}"###;
    assert_eq!(try_convert(&members().to(Csv), own).unwrap(), "#name,##name,###name,a#name\nu1,x,y,z\nu2,,,\n");
    let changes = "<r><add id='1'/><delete id='1'/></r>";
    assert_eq!(try_convert(&to(Csv), changes).unwrap(), "#name,id\nadd,1\ndelete,1\n");
    assert_eq!(keys("fieldName(.)", Partition::new(), changes), ["add", "delete"]);
}

#[test]
fn one_record_that_is_mostly_a_list_is_an_error_with_both_readings() {
    let rss = "<rss><channel><title>T</title><item><t>1</t></item><item><t>2</t></item></channel></rss>";
    let page = r#"{"result": {"the rows": [{"id": 1}, {"id": 2}, {"id": 3}]}, "next": null}"#;
    for (input, list, whole) in [
        (rss, "element=item", "element=channel"),
        (page, r#"path=$.result["the rows"]"#, "path=$"),
        (r#"[{"a": [{"id": 1}, {"id": 2}]}]"#, "path=$[0].a", "path=$[*]"),
    ] {
        let (mut out, pipe) = (Vec::new(), Trickle::source(input.as_bytes(), &[3]));
        let error = Partition::new().convert(pipe, &mut out).unwrap_err();
        assert!(
            error.hint().unwrap().contains(list) && error.hint().unwrap().ends_with(whole) && out.is_empty(),
            "{error}"
        );
        let [list, whole] = [list, whole].map(|option| match option.split_once('=').unwrap() {
            ("path", path) => records(&Partition::new().path(path).unwrap(), input),
            (_, name) => records(&Partition::new().element(name).unwrap(), input),
        });
        assert!(list.as_array().unwrap().len() > 1 && whole.as_array().unwrap().len() == 1);
    }
    assert_eq!(plain(format!("{page}\n{page}")).as_array().unwrap().len(), 2);
    assert_eq!(records(&Partition::new().from(JsonLines), page).as_array().unwrap().len(), 1);
    assert_eq!(plain(r#"{"numbers": [1, 2, 3, 4, 5]}"#), json!([{"numbers": [1, 2, 3, 4, 5]}]));
}

#[test]
fn xml_has_one_shape_in_all_records() {
    let input = "<r xmlns:c='urn:c' xmlns:d='urn:c' xmlns:e='urn:e'>
        <o><i>a</i><p>1</p><t>Do <b>not</b> &lt;it&gt;</t><c:x>1</c:x><l>\n</l></o>
        <o><i>b</i><p cur='EUR'>2</p><i/><t><b>All</b></t><e:x>2</e:x><d:x>3</d:x><l><m>4</m></l></o></r>";
    let expected = json!([
        {"i": ["a"], "p": {"value": "1"}, "t": "Do <b>not</b> &lt;it&gt;", "c:x": "1", "l": null},
        {"i": ["b", null], "p": {"cur": "EUR", "value": "2"}, "t": "<b>All</b>", "c:x": "3", "l": {"m": "4"}, "e:x": "2"},
    ]);
    assert_eq!(plain(input), expected);
    assert_eq!(keys("text(/t)", Partition::new(), input), ["Do not <it>", "All"]);
    assert_eq!(keys("xml(/p)", Partition::new(), input), ["<p>1</p>", "<p cur='EUR'>2</p>"]);
    assert_eq!(keys("/p/value", Partition::new(), input), ["1", "2"]);
    assert_eq!(keys("join('', xml(/i), xml(/e:x))", Partition::new(), input), ["<i>a</i>", "<i>b</i><i/><e:x>2</e:x>"]);

    let unprefixed = "<r><o lang='a' xml:lang='b'><x xmlns='urn:1'>1</x><x>2</x></o></r>";
    assert_eq!(
        records(&Partition::new().depth(1), unprefixed),
        json!([{"lang": "a", "xml:lang": "b", "{urn:1}x": "1", "x": "2"}])
    );
    assert_eq!(
        plain("<r><p n='1'>a <b>b</b></p><p><c>d</c></p></r>"),
        json!([{"n": "1", "value": "a <b>b</b>"}, {"c": "d"}])
    );
}

#[test]
fn entities_come_from_the_document_or_from_html_and_are_never_fetched() {
    let doctype =
        "<!DOCTYPE r SYSTEM 'r.dtd' [<!ENTITY q '\"&ouml;\"'><!ENTITY e '<b>&q;</b>'><!ENTITY f SYSTEM 'f.txt'>]>";
    let read = |record: &str| try_convert(&Partition::new(), format!("{doctype}<r>{record}</r>"));
    let expected = r#"{"a":"\"ö\"","b":"\"ö\"","c":"<⃒&q;"}"#;
    assert_eq!(read("<o a=\"&q;\">&e;<c>&nvlt;<![CDATA[&q;]]></c></o>").unwrap().trim_end(), expected);
    for record in ["<o>&f;</o>", "<o>&unheard;</o>"] {
        assert!(read(record).unwrap_err().message().contains("nothing is fetched"));
    }
    let doubling: String = (0..30).map(|level| format!("<!ENTITY e{} '&e{level};&e{level};'>", level + 1)).collect();
    let laughs = format!("<!DOCTYPE r [<!ENTITY e0 'ha'>{doubling}]><r><o>&e30;</o></r>");
    assert_eq!(try_convert(&Partition::new(), laughs).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_run_fails_if_all_or_too_many_records_are_rejected_and_still_writes_them() {
    let scratch = tempfile::tempdir().unwrap();
    for (input, most, problem, rejects) in [
        ("n,m\nx,a\ny,b\n", 5, "every record", "n,m\nx,a\ny,b\n"),
        ("n,m\nx,a\n1,b\ny,c\n", 1, "max_rejects", "n,m\nx,a\ny,c\n"),
    ] {
        let out = scratch.path().join(problem);
        let partition =
            by("toNumber(/n)").rejects(BadRecords::File(out.join("bad.csv"), OutputOptions::new())).max_rejects(most);
        let error = partition.write(content(input), &fragmenta::folder::Writer::new(&out)).unwrap_err();
        assert!(error.message().contains(problem), "{error}");
        assert_eq!(std::fs::read_to_string(out.join("bad.csv")).unwrap(), rejects);
        assert_eq!(std::fs::read_dir(&out).unwrap().count(), 2);
        assert_eq!(
            partition.rejects(BadRecords::Keep).is_piece(true).split(content(input)).unwrap().summary.rejected,
            2
        );
    }
}

#[test]
fn rejects_outlast_a_closed_pipe() {
    struct Closed;
    impl std::io::Write for Closed {
        fn write(&mut self, _: &[u8]) -> std::io::Result<usize> {
            Err(std::io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let scratch = tempfile::tempdir().unwrap();
    let partition =
        Partition::new().from(JsonLines).rejects(BadRecords::File(scratch.path().join("bad"), OutputOptions::new()));
    assert_eq!(partition.convert(content("{oops\n{}\n"), Closed).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(std::fs::read_to_string(scratch.path().join("bad")).unwrap(), "{oops\n");
}

#[test]
fn several_inputs_become_one_table() {
    let convert = |partition: Partition, inputs: &[&str]| {
        let (mut out, pipes) = (Vec::new(), inputs.iter().map(|input| Trickle::source(input.as_bytes(), &[5])));
        partition.convert(pipes.collect::<Sources>(), &mut out).map(|_| String::from_utf8(out).unwrap())
    };
    assert_eq!(convert(to(Csv), &["x,y\n\"a\",b", "x,y\nc,d\n"]).unwrap(), "x,y\n\"a\",b\nc,d\n");
    assert_eq!(convert(to(Csv), &["x,y\na,b\n", "[]", r#"{"z": [1], "y": 2}"#]).unwrap(), "x,y,z\na,b,\n,2,[1]\n");
    assert_eq!(
        convert(to(JsonLines), &["[{\"a\": 1.0}]", "a,b\nx,y\n"]).unwrap(),
        "{\"a\": 1.0}\n{\"a\":\"x\",\"b\":\"y\"}\n"
    );
    assert_eq!(
        convert(to(JsonLines), &["<r><o a='1'/></r>", "<r><p a='2'/></r>"]).unwrap().matches("#name").count(),
        2
    );
    assert_eq!(convert(to(Csv), &["<r><o a='1'/></r>", "{}"]).unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(convert(to(Csv), &["x,y\n"]).unwrap(), "x,y\n");
}

#[test]
fn a_long_array_is_read_an_item_at_a_time() {
    let items: Vec<_> = (0..30_000).map(|number| json!({"n": number, "t": "a\nb"})).collect();
    let record = json!({"a": [items, []], "b": 1});
    let avro = crate::bodies(&to(Avro).from(JsonLines), record.to_string()).remove(0);
    assert_eq!(plain(avro), json!([record]));
    assert_eq!(keys("/a[0][-1]/n", Partition::new().from(JsonLines), record.to_string()), ["29999"]);
}

pub fn json_records() -> impl Strategy<Value = String> {
    let scalar =
        prop::sample::select(&["null", "true", "1", "2.5", "9007199254740993", "1e999", "\"x\"", "\"\\u00e9\\n\""][..]);
    let object = |inner: BoxedStrategy<String>| {
        prop::collection::vec(("[a-d]", inner), 0..4).prop_map(|fields| {
            format!(
                "{{{}}}",
                fields.iter().map(|(name, value)| format!("\"{name}\":{value}")).collect::<Vec<_>>().join(",")
            )
        })
    };
    let value = scalar.prop_map(String::from).prop_recursive(2, 8, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(|items| format!("[{}]", items.join(","))),
            object(inner)
        ]
    });
    prop::collection::vec(object(value.boxed()), 2..12).prop_map(|lines| lines.join("\n"))
}

pub fn xml_records() -> impl Strategy<Value = String> {
    let attributes =
        r#"( a="(x|>|'|/|&lt;|&#10;|\r\n|\t|é){1,3}")?( p:a = '"')?( value="v")?( xmlns="urn:d")?( xsi:nil="true")? ?"#;
    let tag = move || ("a|b|p:a|value|é", attributes);
    let text = r"x|é| |\r\n|&amp;|&#233;|&own;|>|<!--[a<>]{0,2}-->|<\?p [<>]\?>|<!\[CDATA\[(</a>|&|\r\n|\]){0,2}\]\]>";
    let leaf =
        prop_oneof![text.prop_map(String::from), tag().prop_map(|(name, attributes)| format!("<{name}{attributes}/>"))];
    let content = leaf.prop_recursive(3, 20, 4, move |inner| {
        (tag(), prop::collection::vec(inner, 0..4))
            .prop_map(|((name, attributes), children)| format!("<{name}{attributes}>{}</{name} >", children.concat()))
    });
    prop::collection::vec(prop::collection::vec(content, 0..4), 2..8).prop_map(|records| {
        let root =
            "<!DOCTYPE d [<!ENTITY own 'o'>]><d xmlns:p='urn:p' xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'>";
        format!(
            "{root}{}</d>",
            records.iter().map(|children| format!("<r>{}</r>", children.concat())).collect::<String>()
        )
    })
}

/// Each text and attribute of an element that is not blank, as roxmltree finds them.
fn texts_of(element: roxmltree::Node) -> Vec<String> {
    let attributes = element.descendants().flat_map(|node| node.attributes()).filter(|found| found.name() != "nil");
    let own_text = |parent: roxmltree::Node| {
        parent.children().filter(|node| node.is_text()).filter_map(|node| node.text()).collect()
    };
    let texts = element.descendants().map(own_text);
    attributes.map(|found| found.value().to_owned()).chain(texts).filter(|text| !text.trim().is_empty()).collect()
}

/// The strings in a value, and for those that are markup the texts within them too.
fn strings_of(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) => {
            let whole = format!("<d xmlns:p='urn:p' xmlns:xsi='urn:x'>{text}</d>");
            found.extend(roxmltree::Document::parse(&whole).iter().flat_map(|markup| texts_of(markup.root_element())));
            found.push(text.clone());
        }
        Value::Array(items) => items.iter().for_each(|item| strings_of(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| strings_of(field, found)),
        _ => {}
    }
}

fn kinds_by_path(
    value: &Value,
    path: &str,
    kinds: &mut std::collections::HashMap<String, std::mem::Discriminant<Value>>,
) {
    if !value.is_null() {
        assert_eq!(
            *kinds.entry(path.into()).or_insert(std::mem::discriminant(value)),
            std::mem::discriminant(value),
            "{path}"
        );
    }
    value.as_array().into_iter().flatten().for_each(|item| kinds_by_path(item, &format!("{path}[]"), kinds));
    value
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(name, field)| kinds_by_path(field, &format!("{path}/{name}"), kinds));
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn xml_loses_no_text_and_gives_each_field_one_kind(input in xml_records()) {
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let normalised = input.replace("\r\n", "\n");
        let document = roxmltree::Document::parse_with_options(&normalised, options).unwrap();
        let converted = plain(&input);
        kinds_by_path(&converted, "", &mut Default::default());
        for (element, record) in document.root_element().children().zip(converted.as_array().unwrap()) {
            let mut found = Vec::new();
            strings_of(record, &mut found);
            for text in texts_of(element) {
                let place = found.iter().position(|own| *own == text);
                prop_assert!(place.is_some(), "{text:?} is not in {record}");
                found.swap_remove(place.unwrap());
            }
        }
    }

    /// Memory takes a guess from the first records, a stream takes a first pass, and pieces are given the shape.
    #[test]
    fn a_guessed_shape_gives_what_a_first_pass_gives(
        input in prop_oneof![json_records(), xml_records()],
        format in prop::sample::select(&[Csv, Avro, JsonLines][..]),
        cuts in cuts(),
    ) {
        let mut expected = Vec::new();
        to(format).convert(content(&input), &mut expected).unwrap();
        let tuned = to(format).threads(cuts.threads).tuning(Tuning { chunk: cuts.chunk, window: cuts.window, ..Tuning::default() });
        let guessed = tuned.split(Trickle::source(input.as_bytes(), &cuts.feeds)).unwrap().fragments;
        prop_assert_eq!(guessed.get(0).unwrap().to_bytes(), &expected);
        if let Some(shape) = tuned.find_shape(content(&input)).unwrap() {
            prop_assert_eq!(crate::bodies(&to(format).shape(&shape).unwrap(), &input), [expected]);
        }
    }
}

#[test]
fn a_conversion_has_one_output() {
    assert_eq!(try_convert(&by("a"), "{}").unwrap_err().option_name(), Some("by"));
    assert_eq!(texts(&to(JsonLines), "[]").len(), 0);
    assert_eq!(records(&to(JsonLines), "[]"), json!([]));
    assert_eq!(try_convert(&to(Csv), "[]").unwrap(), "");
}

#[test]
fn a_delimiter_that_closes_every_row_makes_no_column() {
    assert_eq!(plain("a,b,\n1,x,\n2,,\n"), json!([{"a": "1", "b": "x"}, {"a": "2", "b": null}]));
    let mut csv = Vec::new();
    let summary = to(Csv).convert(
        [content("a;b;;\n1;x;;\n2;y;z;\n"), content("{}")]
            .map(fragmenta::Source::from)
            .into_iter()
            .collect::<Sources>(),
        &mut csv,
    );
    assert_eq!((&csv[..], summary.unwrap().notes.len()), (&b"a,b,column_3\n1,x,\n2,y,z\n,,\n"[..], 0));
}
