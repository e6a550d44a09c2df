//! Files as people save them give the items and groups of a clean one, or a message that names the cause.

use std::ffi::OsStr;

use crate::support::{Scratch, failed, mentions, succeeded};

const CSV: &str = "id,city\n1,Zürich\n2,Paris\n3,Zürich\n";
const JSON: &str = "[\n{\"city\": \"Zürich\"},\n{\"city\": \"Paris\"},\n{\"city\": \"Zürich\"}\n]\n";
const JSON_LINES: &str = "{\"city\": \"Zürich\"}\n{\"city\": \"Paris\"}\n{\"city\": \"Zürich\"}\n";
const XML: &str = "<r>\n<e><city>Zürich</city></e>\n<e><city>Paris</city></e>\n<e><city>Zürich</city></e>\n</r>\n";
const LOG: &str = "at Zürich it rains\nat Paris it is fine\nat Zürich it snows\n";

fn windows_1252(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}

/// Checks the items, the restored bytes, the suggested splitter and the groups.
fn assert_clean(splitter: &str, name: impl AsRef<OsStr>, bytes: impl AsRef<[u8]>) {
    let (scratch, name) = (Scratch::with(&[]), name.as_ref());
    scratch.write(name, &bytes);
    let run = |line: &str| succeeded(scratch.command(line).arg("--").arg(name).output().unwrap());
    run(&format!("split {splitter} -o parts"));
    let has_paris = scratch.parts("parts").into_iter().map(|part| String::from_utf8_lossy(&part).contains("Paris"));
    assert_eq!(has_paris.collect::<Vec<_>>(), [false, true, false]);
    assert_eq!(succeeded(scratch.command("merge parts").output().unwrap()), bytes.as_ref());
    mentions(String::from_utf8(run("inspect")).unwrap(), &[&format!("fragmenta split {splitter}")]);
    let pattern = if splitter == "lines" { r"--grok ^at\s%{NOTSPACE:city}" } else { "" };
    let is_undeclared = splitter != "xml" && bytes.as_ref().windows(2).any(|pair| pair == b"Z\xFC");
    let encoding = if is_undeclared { "--encoding windows-1252" } else { "" };
    run(&format!("partition {pattern} {encoding} --by city=/city -o groups"));
    let groups: Vec<_> = scratch.list("groups").into_iter().filter(|name| !name.starts_with("_manifest")).collect();
    assert_eq!(groups, ["city=Paris", "city=Zürich"]);
}

#[test]
fn marks_utf16_line_ends_and_blank_lines() {
    for (splitter, name, text) in [
        ("csv", "a.csv", CSV),
        ("json", "a.json", JSON),
        ("json", "a.jsonl", JSON_LINES),
        ("xml", "a.xml", XML),
        ("lines", "a.log", LOG),
    ] {
        let marked = format!("\u{FEFF}{text}");
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_clean(splitter, name, marked.encode_utf16().flat_map(unit).collect::<Vec<_>>());
        }
        assert_clean(splitter, name, marked);
        assert_clean(splitter, name, text.trim_end());
        // A blank line is a line.
        for end in ["\r\n", "\r"].into_iter().chain((splitter != "lines").then_some("\n\n")) {
            assert_clean(splitter, name, text.replace('\n', end));
        }
    }
}

#[test]
fn delimiters_and_titles() {
    let semicolons = CSV.replace(',', ";");
    for title in ["", "sep=;\n", "Cities;\n", "Cities\n\n", "# exported\n"] {
        assert_clean("csv", "a.csv", format!("{title}{semicolons}"));
    }
    assert_clean("csv", "a.csv", CSV.replace(',', "\t"));
}

#[test]
fn windows_1252_is_read_or_named() {
    assert_clean("csv", "a.csv", windows_1252(CSV));
    assert_clean("lines", "a.log", windows_1252(LOG));
    assert_clean("xml", "a.xml", windows_1252(&format!("<?xml version='1.0' encoding='windows-1252'?>{XML}")));
    for (splitter, text) in [("json", JSON), ("xml", XML)] {
        let scratch = Scratch::with(&[]);
        scratch.write("input", windows_1252(text));
        let output = scratch.command(&format!("split {splitter} input")).output().unwrap();
        mentions(failed(1, output), &["input:2:", "UTF-8"]);
    }
}

#[test]
fn odd_file_names() {
    for name in ["A.CSV", "q1 sales (copy).csv", "Городá.csv", "-x.csv", "it's $5 & 100%.csv", ".csv.csv"] {
        assert_clean("csv", name, CSV);
    }
    #[cfg(target_os = "linux")]
    for name in [&b"Z\xFCrich.csv"[..], b"two\nlines.csv", &[b'n'; 255]] {
        assert_clean("csv", <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name), CSV);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn fifos_process_substitution_and_proc_are_read_whole() {
    let scratch = Scratch::with(&[("a", &LOG.repeat(10_000))]);
    for (line, source) in [
        ("mkfifo fifo; cat a > fifo & $0 split lines fifo --print", "a"),
        ("$0 split lines <(cat a) --print", "a"),
        ("$0 merge <(head -n 7 a) <(tail -n +8 a) --format concat", "a"),
        ("$0 split lines /proc/version --print", "/proc/version"),
    ] {
        let mut shell = std::process::Command::new("bash");
        shell.args(["-c", line, env!("CARGO_BIN_EXE_fragmenta")]).current_dir(scratch.path("."));
        assert!(succeeded(shell.output().unwrap()) == scratch.read(source).as_bytes(), "{line}");
    }
}

#[test]
fn a_slip_gets_a_message_that_names_it() {
    let scratch = Scratch::with(&[]);
    scratch.write("book.xlsx", b"PK\x03\x04\x14\0\x06\0");
    scratch.write("open.jsonl", "{\"a\":1}\n{\"a\":[2,\n{\"a\":3}\n");
    scratch.write("orders.json", r#"{"orders": [{"state": "NY"}]}"#);
    scratch.write("a.avro", b"Obj\x01\0");
    mentions(scratch.fails(1, "split csv book.xlsx"), &["Excel workbook"]);
    mentions(
        scratch.fails(1, "split json open.jsonl"),
        &["an earlier line is not closed (1 above this one)", "--rejects"],
    );
    mentions(scratch.fails(1, "partition orders.json --by state -o groups"), &["those in /orders", "--path"]);
    mentions(scratch.fails(2, "partition orders.json -o -"), &["./-"]);
    mentions(scratch.fails(2, "partition --by state orders.json -o groups"), &["put the file before it"]);
    mentions(scratch.fails(2, "partition orders.json -o o --rejects o/_manifest.tree"), &["manifest"]);
    mentions(scratch.fails(1, "merge . --format json"), &["is a folder", "no --format"]);
    mentions(scratch.fails(2, "merge orders.json --format json --level 3"), &["--level: is only for an archive"]);
    mentions(scratch.fails(1, "inspect a.avro"), &["Avro"]);
}

#[test]
fn an_xml_declaration_may_have_any_whitespace() {
    let text = format!("<?xml\tversion='1.0'\nencoding='ISO-8859-1'?>{XML}");
    let scratch = Scratch::with(&[]);
    scratch.write("a.xml", windows_1252(&text));
    succeeded(scratch.command("partition a.xml --by city -o groups").output().unwrap());
    assert!(scratch.list("groups").iter().any(|name| name == "city=Zürich"));
}
