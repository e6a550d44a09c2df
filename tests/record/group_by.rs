//! Every reader against a plain group-by, in memory and on disk, however the work is cut up.

use std::fs;

use fragmenta::Source;
use fragmenta::folder::Writer;
use fragmenta::internal::Tuning;
use fragmenta::record::{Partition, RecordFormat};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::avro::{container, long, string};
use crate::support::{Cuts, Trickle, cuts, seeded};
use crate::{by, content, texts};

const GROK: &str = r"^%{INT:id} \[(?:%{DATA:key}!)?\] %{GREEDYDATA:note}";
const SCHEMA: &str = r#"{"type": "record", "name": "R", "fields": [{"name": "id", "type": "string"},
    {"name": "key", "type": ["null", "string"]}, {"name": "note", "type": "string"}]}"#;

#[derive(Clone, Debug)]
struct Record {
    id: usize,
    key: Option<&'static str>,
    note: String,
    /// Whether the key is spelled in the format's other way.
    is_respelled: bool,
}

fn records() -> impl Strategy<Value = Vec<Record>> {
    let key = prop::option::of(prop::sample::select(&["NY", "ny", "a,b", "é", "../x", "<\"&>", "1", "1.0"][..]));
    let records = prop::collection::vec((key, "x[a-z ,\"<é]{0,30}", any::<bool>()), 1..60);
    let record = |(id, (key, note, is_respelled))| Record { id, key, note, is_respelled };
    records.prop_map(move |records| records.into_iter().enumerate().map(record).collect())
}

/// The record as the format stores it.
fn stored(format: RecordFormat, record: &Record) -> Vec<u8> {
    let Record { id, key, note, is_respelled } = record;
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
    let each = |key: &str, spell: fn(u32) -> String| key.chars().map(|c| spell(c.into())).collect::<String>();
    match (format, *key) {
        (RecordFormat::Csv, _) => {
            let spelled = |key: &str| if *is_respelled || key.contains([',', '"']) { quoted(key) } else { key.into() };
            let key = key.map(spelled).unwrap_or_default();
            format!("{id},{key},{}\r\n", quoted(note))
        }
        (RecordFormat::Json | RecordFormat::JsonLines, _) => {
            let key = match (key, is_respelled) {
                (None, true) => String::new(),
                (Some(key), true) => format!(r#""\u006bey" : "{}", "#, each(key, |c| format!("\\u{c:04x}"))),
                (_, false) => format!(r#""key":{},"#, json!(key)),
            };
            format!(r#"{{"note": {},{key}"id":"{id}"}}"#, json!(note))
        }
        (RecordFormat::Xml, _) => {
            let spelled = key.map(|key| if *is_respelled { each(key, |c| format!("&#{c};")) } else { escaped(key) });
            format!("<r id='{id}'><key>{}</key><note>{}</note></r>", spelled.unwrap_or_default(), escaped(note))
        }
        (RecordFormat::Avro, _) => {
            let key = key.map_or(long(0), |key| [long(1), string(key)].concat());
            return [string(id.to_string()), key, string(note)].concat();
        }
        (_, key) => {
            let trace = if *is_respelled { "java.io.IOException: no\n\tat a.B.c(B.java:1)\n" } else { "" };
            format!("{id} [{}] {note}\n{trace}", key.map(|key| format!("{key}!")).unwrap_or_default())
        }
    }
    .into()
}

fn document(format: RecordFormat, records: &[Record]) -> Vec<u8> {
    let stored: Vec<_> = records.iter().map(|record| stored(format, record)).collect();
    let (head, between, tail) = match format {
        RecordFormat::Avro => return container(SCHEMA, &stored.chunks(7).collect::<Vec<_>>()),
        RecordFormat::Csv => ("id,key,note\r\n", "", ""),
        RecordFormat::Json => ("[\n", ",\n", "\n]\n"),
        RecordFormat::JsonLines => ("", "\n", "\n"),
        RecordFormat::Xml => ("<all xmlns='urn:a'>", "\n", "</all>\n"),
        _ => ("", "", ""),
    };
    [head.as_bytes(), &stored.join(between.as_bytes()), tail.as_bytes()].concat()
}

fn reading(partition: Partition, format: RecordFormat) -> Partition {
    if format == RecordFormat::Log { partition.grok(GROK) } else { partition.from(format) }
}

/// The id, the key and the note of each record in an output.
fn read_back(format: RecordFormat, output: &[u8]) -> Vec<Value> {
    let lines = texts(&reading(Partition::new(), format).to(RecordFormat::JsonLines), output).concat();
    let fields = |record: Value| json!([record["id"], record["key"], record["note"]]);
    lines.lines().map(|line| fields(serde_json::from_str(line).unwrap())).collect()
}

fn check(from: RecordFormat, to: Option<RecordFormat>, records: &[Record], batch: usize, cuts: &Cuts) {
    let mut groups: Vec<Vec<Record>> = Vec::new();
    for record in records {
        match groups.iter_mut().find(|group| group[0].key == record.key) {
            Some(group) => group.push(record.clone()),
            None => groups.push(vec![record.clone()]),
        }
    }
    let expected: Vec<_> = groups.iter().flat_map(|group| group.chunks(batch)).collect();
    let tuning = Tuning { chunk: cuts.chunk, window: cuts.window, ..Tuning::default() };
    let partition = reading(by("key"), from).batch(batch as u64).allow_unmatched(true).threads(cuts.threads);
    let partition = to.into_iter().fold(partition.tuning(tuning), Partition::to);
    let (input, to) = (document(from, records), to.unwrap_or(from));

    let fragments = partition.split(content(&input)).unwrap().fragments;
    let scratch = tempfile::tempdir().unwrap();
    let piped: Source = Trickle::source(&input, &cuts.feeds);
    let summary = partition.write(piped, &Writer::new(scratch.path().join("out"))).unwrap();
    assert_eq!((summary.records_in, summary.records_out), (records.len() as u64, records.len() as u64));
    assert_eq!((summary.partitions, summary.outputs), (groups.len() as u64, expected.len() as u64));
    assert_eq!((fragments.len(), summary.files().count()), (expected.len(), expected.len()));

    for (index, ((fragment, (path, on_disk)), group)) in
        fragments.iter().zip(summary.files()).zip(&expected).enumerate()
    {
        let file = fs::read(scratch.path().join("out").join(path)).unwrap();
        for (output, attributes) in [(fragment.body(), fragment.attributes()), (&file, on_disk)] {
            assert_eq!(attributes.get("k"), group[0].key);
            assert_eq!(attributes.get("mime.type"), Some(to.mime_type()));
            for (name, count) in
                [("record.count", group.len()), ("fragment.index", index), ("fragment.count", expected.len())]
            {
                assert_eq!(attributes.get(name), Some(&*count.to_string()), "{name}");
            }
            if to == from && to != RecordFormat::Avro {
                assert_eq!(String::from_utf8_lossy(output), String::from_utf8_lossy(&document(from, group)));
            } else {
                let fields: Vec<_> =
                    group.iter().map(|record| json!([record.id.to_string(), record.key, record.note])).collect();
                assert_eq!(read_back(to, output), fields);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn records_keep_their_bytes(from in prop::sample::select(&RecordFormat::ALL[..6]), records in records(), batch in 1..30usize, cuts in cuts()) {
        check(from, None, &records, batch, &cuts);
    }

    #[test]
    fn converted_records_keep_their_values(
        from in prop::sample::select(&RecordFormat::ALL[..6]),
        to in prop::sample::select(&[RecordFormat::Csv, RecordFormat::Json, RecordFormat::JsonLines, RecordFormat::Avro][..]),
        records in records(),
        cuts in cuts(),
    ) {
        check(from, Some(to), &records, 20, &cuts);
    }

    #[test]
    fn max_size_is_a_hard_cap(from in prop::sample::select(&RecordFormat::ALL[..6]), records in records(), cap in 400..900usize) {
        let input = document(from, &records);
        let outputs = crate::bodies(&reading(Partition::new(), from).max_size(cap as u64), &input);
        prop_assert!(outputs.iter().all(|output| output.len() <= cap));
        prop_assert!(outputs.iter().rev().skip(1).all(|output| output.len() + 260 > cap));
        let read: Vec<_> = outputs.iter().flat_map(|output| read_back(from, output)).collect();
        prop_assert_eq!(read, read_back(from, &input));
    }
}

const CELL: &str = r#"|[ab]|é|x{20,90}|"[aé]?" ?|"a,\r?\n"|"a""b"|"x{50,70}("")?,"|x{50,70}"|a"b|\\,"#;

fn counts(path: &str, values: &str) -> Vec<(Option<String>, String)> {
    let input: String = values.split(' ').map(|value| format!("{{\"v\":{value}}}\n")).collect();
    let fragments = by(path).split(content(input).with_attributes([("k", "inherited")])).unwrap().fragments;
    let own = |fragment: &fragmenta::Fragment, name| fragment.attributes().get(name).unwrap().to_owned();
    fragments.iter().map(|f| (Some(own(&f, "k")).filter(|k| k != "inherited"), own(&f, "record.count"))).collect()
}

#[test]
fn keys_compare_by_value_and_type() {
    let expect = |groups: &[(Option<&str>, u8)]| -> Vec<_> {
        groups.iter().map(|(key, count)| (key.map(String::from), count.to_string())).collect()
    };
    let numbers = r#"1 1.0 10e-1 "1" -0 0.0 1e400 10E399 9007199254740993 9007199254740992"#;
    let (odd, even) = (Some("9007199254740993"), Some("9007199254740992"));
    assert_eq!(
        counts("v", numbers),
        expect(&[(Some("1"), 3), (Some("1"), 1), (Some("0"), 2), (Some("1e400"), 2), (odd, 1), (even, 1)])
    );
    let others = r#"null "" {"a":1,"b":2} {"b":2.0,"a":1} [1] [2] true "true""#;
    let (nested, truth) = ((None, 1), (Some("true"), 1));
    assert_eq!(counts("v", others), expect(&[(None, 1), (Some(""), 1), (None, 2), nested, nested, truth, truth]));
    assert_eq!(counts("/v[*]", "[1,2] [1] [1,2] [[1,2]] []"), expect(&[(None, 2), (Some("1"), 1), nested, nested]));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_plain_member_groups_as_any_path_does(
        records in prop::collection::vec(prop::collection::vec(
            (r#""(k|k|kk|j|\\u006b|\{)" ?: ?"#, r#"1|1\.0|null|"(k|\}|\\"k\\":2|x{40,70}|)"|\{"k":[34]\}|\["k",\n?\{"k":5\}\]"#), 0..5,
        ), 1..30),
    ) {
        let object = |members: &Vec<(String, String)>| members.iter().map(|(name, value)| format!("{name}{value}")).collect::<Vec<_>>().join(",");
        let input: String = records.iter().map(|members| format!("{{{}}}\n[{{\"k\":9}}]\n", object(members))).collect();
        let groups = |path| texts(&by(path).from(RecordFormat::JsonLines).allow_unmatched(true), &input);
        prop_assert_eq!(groups("k"), groups("coalesce(/k)"));
    }

    /// A function around a column takes the key from the general reader.
    #[test]
    fn a_plain_column_groups_as_any_path_does(
        rows in prop::collection::vec(prop::collection::vec(CELL, 2..6), 1..30),
        end in "\n|\r\n|\r",
        column in 0..5usize,
    ) {
        let input = format!("c0,c1,c2,c3,c4{end}") + &rows.iter().map(|row| row.join(",")).collect::<Vec<_>>().join(&end);
        let groups = |path: String| texts(&by(&path).delimiter(b',').escape(b'\\').skip_rows(0).allow_unmatched(true), &input);
        prop_assert_eq!(groups(format!("c{column}")), groups(format!("coalesce(/c{column})")));
    }
}

#[test]
fn xml_keeps_each_records_ancestors() {
    let input = "<a><b xmlns:p='urn:1'><r k='1'><p:x/></r><r k='2'/></b><c><r k='1'/></c></a>";
    let expected = [
        "<a><b xmlns:p='urn:1'><r k='1'><p:x/></r></b>\n<c><r k='1'/></c></a>\n",
        "<a><b xmlns:p='urn:1'><r k='2'/></b></a>\n",
    ];
    assert_eq!(texts(&by("k").element("r").unwrap(), input), expected);
    assert_eq!(texts(&Partition::new().depth(0).multiple(true), "<a/><a/>"), ["<a/>\n", "<a/>\n"]);
    assert_eq!(texts(&by("/i[0]/n"), "<a><r><i n='1'/></r><r><i n='1'/><i n='2'/></r></a>").len(), 1);
}
