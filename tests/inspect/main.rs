//! What `inspect` says of each kind of file, and that the options which it suggests give what it counted.

use std::io::{Read, Write};

use fragmenta::inspect::Report;
use fragmenta::{Compression, Content, ErrorKind, Format, Json, Source, Xml};

fn report(input: impl Into<Vec<u8>>) -> Report {
    Report::of(Content::from(input.into())).unwrap()
}

fn counts(report: &Report) -> Vec<(&str, u64)> {
    report.groups.iter().map(|group| (group.name.as_str(), group.count)).collect()
}

/// The command, less its start and its output.
fn advice(report: &Report) -> String {
    report.command().strip_prefix("fragmenta split ").unwrap().strip_suffix(" -o parts").unwrap().into()
}

fn gzip(input: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(input).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// A source that never ends.
fn endless(start: &'static str, item: String) -> Source {
    struct Cycle(Vec<u8>, usize);
    impl Read for Cycle {
        fn read(&mut self, output: &mut [u8]) -> std::io::Result<usize> {
            let len = (&self.0[self.1..]).read(output)?;
            self.1 = (self.1 + len) % self.0.len();
            Ok(len)
        }
    }
    Source::reader(start.as_bytes().chain(Cycle(item.into_bytes(), 0)))
}

#[test]
fn each_json_path_gives_what_was_counted() {
    let map = (0..120).map(|key| format!(r#""{key}":[1]"#)).collect::<Vec<_>>().join(",");
    let documents = [
        (r#"[1, [2, 3], 4]"#.into(), "$", 3),
        (
            r#"{"tags": [1, 2, 3], "data": {"it's \"x\"\n": ["a long text", "another"]}}"#.into(),
            r#"$.data["it's \"x\"\n"]"#,
            2,
        ),
        (r#"{"features": [{"rings": [[1, 2], [3, 4], [5, 6]]}]}"#.into(), "$.features", 1),
        (r#"{"pages": [{"rows": [{"id": 1}, {"id": 2}, {"id": 3}]}]}"#.into(), "$.pages[*].rows[*]", 3),
        (r#"{"columns": [{"a": 1}], "rows": [[1, 2], [3, 4], [5, 6]]}"#.into(), "$.rows", 3),
        (r#"{"a": 1, "b": {"c": []}}"#.into(), "$.*", 2),
        (format!(r#"{{"events": {{{map}}}}}"#), "$.events.*", 120),
    ];
    for (document, path, count) in documents {
        let report = report(document.clone());
        assert_eq!(counts(&report)[0], (path, count));
        assert_eq!(report.arguments().iter().any(|word| word == path), path != "$");
        for group in &report.groups {
            let items = Json::new().path(&group.name).unwrap().split(&document.clone().into()).unwrap();
            let lengths = || items.bodies().map(|item| item.len() as u64);
            assert_eq!(
                (items.len() as u64, lengths().sum(), lengths().max().unwrap()),
                (group.count, group.bytes, group.largest)
            );
        }
    }
}

#[test]
fn json_options_are_suggested_where_they_are_needed() {
    assert_eq!(advice(&report("{\"a\":[1,2]}\n{\"a\":[3]}\n")), "json -");
    assert_eq!(advice(&report("[1,2]\n[3]\n")), "json - --multiple");
    assert_eq!(advice(&report("[1, NaN]")), "json - --allow-nan");
    assert_eq!(advice(&report("{}\n".repeat(1001))), "json - --batch 1000");
}

#[test]
fn joined_documents_are_split_at_their_records() {
    let joined = [
        ("{\n\"rows\": [{\"id\": 1}, {\"id\": 2}]\n}\n{\n\"rows\": [{\"id\": 3}]\n}\n", "$.rows"),
        ("[{\"id\": 1}, {\"id\": 2}]\n[{\"id\": 3}]\n", "$[*]"),
    ];
    for (text, path) in joined {
        let report = report(text);
        assert_eq!((advice(&report), counts(&report)[0]), (format!("json - --multiple --path '{path}'"), (path, 3)));
        assert_eq!(Json::new().multiple(true).path(path).unwrap().split(&text.into()).unwrap().len(), 3);
    }
    let records = report("{\n\"id\": 1\n}\n{\n\"id\": 2\n}\n");
    assert_eq!((&*records.description, advice(&records)), ("JSON documents, joined end to end", "json -".into()));
}

#[test]
fn a_larger_list_past_the_start_is_noted_and_found_by_reading_on() {
    let list = |items: usize| vec![format!("{{\"t\":\"{}\"}}", "x".repeat(1000)); items].join(",");
    let document = format!("{{\"users\":[{}],\"posts\":[{}]}}", list(9000), list(10_000));
    let start = report(document.clone());
    assert_eq!((counts(&start)[0].0, start.notes[0].options().next()), ("$.users", Some("all")));
    for stored in [gzip(document.as_bytes()), document.into_bytes()] {
        let all = Report::of_all(Content::from(stored)).unwrap();
        assert_eq!((counts(&all), all.is_whole), (vec![("$.posts", 10_000), ("$.users", 9000)], true));
        assert!(all.notes.is_empty());
    }
}

#[test]
fn nuls_and_a_doubled_mark_do_not_hide_the_format() {
    for hole in [100, 100_000] {
        let log = report(format!("{}10:00 started\n{}10:01 stopped\n", "\0".repeat(hole), "\0".repeat(64)));
        assert_eq!((counts(&log), log.notes[0].contains("NUL")), (vec![("lines", 2)], true));
    }
    assert_eq!(report(vec![0; 4096]).format, Format::Segments);
    for (text, format) in
        [("{\"a\": [1, 2]}", Format::Json), ("<?xml version='1.0'?><r/>", Format::Xml), ("a,b\n1,2\n", Format::Csv)]
    {
        let report = report(format!("\u{FEFF}\u{FEFF}{text}"));
        assert_eq!((report.format, report.notes.last().unwrap().contains("two byte order marks")), (format, true));
    }
}

#[cfg(feature = "record")]
#[test]
fn avro_is_counted_and_partitioned() {
    use fragmenta::record::{Partition, RecordFormat};
    let rows = Content::from(format!("id,name\n{}", "1,a\n".repeat(1500)));
    let avro = Partition::new().to(RecordFormat::Avro).split(rows).unwrap().fragments.get(0).unwrap().to_bytes();
    let whole = report(avro.clone());
    assert_eq!((counts(&whole), &*whole.notes[0]), (vec![("records", 1500)], "fields: id, name"));
    assert_eq!(whole.command(), "fragmenta partition - --batch 1000 -o parts");
    assert!(report(&avro[..avro.len() - 1]).problem.unwrap().message().contains("cut off"));
}

#[cfg(feature = "record")]
#[test]
fn records_are_read_in_the_format_that_inspect_names() {
    use fragmenta::record::Partition;
    let format_of = |partition: Partition, name: &str, text: &'static str| {
        partition.split(Content::from(text).with_name(name)).map(|done| done.summary.format.name())
    };
    let known = [
        ("app.log", "{\"a\":1}\n{\"a\":2}\n", Format::Json, "jsonl"),
        ("a.json.csv", "[id],[name]\n1,a\n", Format::Csv, "csv"),
        ("a.txt", "<id>,<name>\n1,a\n", Format::Csv, "csv"),
        ("a.txt", "id,name,note\n1,a\n2\n3,c,d\n", Format::Csv, "csv"),
        ("a.jsonl", "[\n{\"a\":1}\n]\n", Format::Json, "json"),
        ("a.csv", "<r><a/></r>", Format::Xml, "xml"),
    ];
    for (name, text, format, read_as) in known {
        assert_eq!(Report::of(Content::from(text).with_name(name)).unwrap().format, format, "{text}");
        assert_eq!(format_of(Partition::new(), name, text).unwrap(), read_as);
    }
    let unknown = format_of(Partition::new(), "a.js", "window.data = [\n {\"id\": 1},\n {\"id\": 2}\n]\n").unwrap_err();
    assert!(unknown.hint().unwrap().contains("from=csv"), "{unknown}");
    assert_eq!(format_of(Partition::new().by("k", "k").unwrap(), "a.txt", "k\na\n").unwrap(), "csv");
    let other = format_of(Partition::new().delimiter(b';'), "a.xml", "<r><a/></r>").unwrap_err();
    assert_eq!(other.option_name(), Some("delimiter"));
}

#[test]
fn of_an_endless_source_only_the_start_is_read() {
    let text = "x".repeat(1000);
    let json = Report::of(endless(r#"{"version": [1, 2], "result": {"rows": ["#, format!("\"{text}\","))).unwrap();
    assert_eq!((json.is_whole, json.examined, json.size), (false, 8 << 20, None));
    assert_eq!(counts(&json), [("$.result.rows", ((8 << 20) - 40) / 1003)]);
    assert_eq!(advice(&json), "json - --path '$.result.rows' --max-size 100MB");
    assert!(json.problem.is_none() && json.to_string().contains("only the first 8.4 MB"), "{json}");

    let xml = Report::of(endless("<rss><channel><title/>", format!("<item>{text}</item>"))).unwrap();
    assert_eq!(advice(&xml), "xml - --element item --max-size 100MB");
    let map = Report::of(endless("<osm><bounds/>", format!("<node>{text}</node>"))).unwrap();
    assert_eq!(advice(&map), "xml - --max-size 100MB");
}

#[test]
fn xml_is_split_where_elements_repeat() {
    let documents = [
        ("<r><a/><a/></r>", "xml -", vec![("a", 2)]),
        ("<r><site/><page>1</page><page>2</page></r>", "xml - --element page", vec![("page", 2), ("site", 1)]),
        ("<r><l><a>text</a><a/><b/><b/></l></r>", "xml - --depth 2", vec![("a", 2), ("b", 2)]),
        ("<r><a>text</a><a>text</a></r>\n<r><a>text</a></r>", "xml - --multiple", vec![("a", 3)]),
        ("<e><id>1</id></e>\n<e><id>2</id></e>", "xml - --multiple --depth 0", vec![("e", 2)]),
        ("<e><l><d>some text</d><d>some text</d></l></e><e/>", "xml - --multiple --depth 0", vec![("e", 2)]),
    ];
    for (document, command, groups) in documents {
        let report = report(document);
        assert_eq!((advice(&report).as_str(), counts(&report)), (command, groups));
    }
    let document = r#"<r xmlns:s="urn:s"><l><s:a>1</s:a><s:a>2</s:a></l></r>"#;
    let name = &report(document).groups[0].name;
    assert_eq!(Xml::new().element(name).unwrap().split(&document.into()).unwrap().len(), 2);
}

#[test]
fn a_table_is_described() {
    let report = report("Harvest;;\n\nfield;\"the \"\"crop\"\"\";tons\nA;rye;4,5\nB;\"oats\nlate\";3\n");
    let table = report.table.as_ref().unwrap();
    assert_eq!((table.delimiter, table.title_rows), (b';', 1));
    assert_eq!(table.columns, ["field", "the \"crop\"", "tons"]);
    assert_eq!((advice(&report).as_str(), counts(&report)), ("csv -", vec![("rows", 2)]));
    assert!(report.notes[0].contains("Harvest"));
}

#[test]
fn a_backslash_is_an_escape_only_where_the_rows_need_it() {
    assert_eq!(advice(&report("id,t\n1,\"a \\\", b\"\n2,c\n")), r"csv - --escape '\\'");
    assert_eq!(advice(&report("id\tt\n1\t\"Hello\" world\n")), "csv - --quote ''");
    assert_eq!(advice(&report("id,t\n1,\"C:\\\"\n2,c\n")), "csv -");
}

#[test]
fn other_text_is_lines() {
    let logs = [
        "[2024-05-01 10:00] started\n[2024-05-01 10:01] stopped\n",
        "<13>May  1 10:00:00 host started\n",
        "2024-05-01 10:00:00,123 INFO the server started\n2024-05-01 10:00:01,456 INFO the server stopped\n",
        "Dear reader,\nthis is, after all, prose\nand no table\n",
        "",
    ];
    for log in logs {
        let report = report(log);
        assert_eq!(
            (report.format, counts(&report)),
            (Format::Lines, vec![("lines", log.lines().count() as u64)]),
            "{log}"
        );
    }
}

#[test]
fn binary_data_is_segments() {
    assert_eq!(report("id,note\n1,a stray \0 is not binary data\n").format, Format::Csv);
    let report = report(*b"\x7FELF\0\0\n,");
    assert_eq!((advice(&report).as_str(), report.encoding), ("segments - --size 1MB", None));
}

#[cfg(feature = "archive")]
#[test]
fn an_archive_is_recognised_under_compression() {
    use fragmenta::archive::{ArchiveFormat, ArchiveWriter};
    let file = fragmenta::Fragment::new("hello", "set", 0).with_attributes([("filename", "a.txt")]);
    let mut tar = Vec::new();
    ArchiveWriter::new(ArchiveFormat::Tar).write([Ok(file)], &mut tar).unwrap();
    let report = report(gzip(&tar));
    assert_eq!((report.description.as_str(), advice(&report).as_str()), ("tar archive", "archive -"));
}

#[test]
fn compression_and_encodings_are_named() {
    let packed = report(gzip(&utf16(r#"<?xml version="1.0" encoding="UTF-16"?><r><é/><é/></r>"#)));
    assert_eq!((packed.compression, packed.encoding.as_deref()), (Some(Compression::Gzip), Some("UTF-16LE")));
    assert_eq!((counts(&packed), packed.problem.is_none()), (vec![("é", 2)], true));
    assert_eq!(counts(&report(utf16(r#"{"é": [1, 2]}"#))), [("$.é", 2)]);
    let encoding = |input: &[u8]| report(input).encoding.unwrap();
    assert_eq!(encoding(b"<?xml\nversion='1.0' encoding='iso-8859-1'?><r>\xE9</r>"), "ISO-8859-1");
    assert_eq!(encoding(b"\xEF\xBB\xBFa,b\n1,2\n"), "UTF-8 with a byte order mark");
    assert!(encoding(b"a,b\n1,caf\xE9\n").starts_with("not UTF-8"));
}

#[test]
fn broken_input_has_a_problem_with_its_place() {
    let cut_off = report("{\"rows\": [1, 2,\n3");
    assert_eq!((cut_off.format, cut_off.problem.unwrap().line()), (Format::Json, Some(2)));
    let packed = gzip("a,b\n1,2\n".repeat(100).as_bytes());
    let damaged = report(&packed[..packed.len() - 4]);
    assert_eq!(
        (damaged.format, damaged.is_whole, damaged.problem.unwrap().kind()),
        (Format::Csv, false, ErrorKind::Format)
    );
    let unclear = Report::of(Content::from("price\n4,5\n3,25\n").with_name("prices.csv")).unwrap();
    assert!(unclear.to_string().contains("prices.csv:1:1: this is either a title"), "{unclear}");
}

#[test]
fn a_report_prints_for_people_and_for_programs() {
    let report = report("id,\u{1B}[2Jname\n1,ash\n22,beech\n");
    let expected = "\
format       CSV
encoding     UTF-8
size         27 B
read         all 27 B
dialect      delimiter ',', quote '\"'
columns      2: id | \\u{1b}[2Jname
items        rows  2 in 15 B; mean 7 B, largest 9 B

fragmenta split csv - -o parts";
    assert_eq!(report.to_string(), expected);
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!((&json["table"]["columns"][1], &json["groups"][0]["largest"]), (&"\u{1B}[2Jname".into(), &9.into()));
}

#[cfg(unix)]
#[test]
fn a_shell_reads_the_command_as_its_arguments() {
    use std::os::unix::ffi::OsStrExt;
    for name in [&b"plain.json"[..], b"-it's $HOME *.json", b"new\nline\xFF1", b"~x"] {
        let content = Content::from(r#"{"a'b $c\\": [1, 2]}"#).with_name(std::ffi::OsStr::from_bytes(name));
        let report = Report::of(content).unwrap();
        let script = format!(r#"fragmenta() {{ printf '%s\0' "$@"; }}; {}"#, report.command());
        let printed = std::process::Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
        let arguments = report.arguments();
        assert_eq!(printed, arguments.iter().flat_map(|word| [word.as_bytes(), b"\0"].concat()).collect::<Vec<_>>());
        assert!(arguments[2].as_bytes().ends_with(name) && !arguments[2].as_bytes().starts_with(b"-"));
    }
}

#[cfg(feature = "record")]
#[test]
fn a_conversion_notes_what_inspect_notes() {
    let table = "Harvest;;\n\nfield;2020;2021\nA;1;2\nB;3\n;;\n";
    let summary = fragmenta::record::Partition::new().convert(Content::from(table), Vec::new()).unwrap();
    assert_eq!((summary.notes.len(), summary.notes), (4, report(table).notes));
}

#[test]
fn a_json_text_sequence_is_recognised() {
    let report = report("\u{1E}{\"id\":1}\n\u{1E}{\"id\":2}\n");
    assert_eq!((&*report.description, counts(&report)), ("JSON text sequence", vec![("values", 2)]));
}
