//! `split`, `inspect`, and the command's manners.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::{Scratch, mentions, succeeded};

const ORDERS: &str = "{\"orders\": [\n  {\n    \"note\": \"a \\\" b\"\n  },\n  \"x\\ty\", [1, 2]\n]}";

#[test]
fn with_no_output_flag_it_only_counts() {
    let scratch = Scratch::with(&[("a.txt", "one\nthree\n")]);
    let summary = scratch.ok("split lines a.txt");
    assert!(summary.starts_with("2 fragments\nsizes: 4 B to 6 B, 5 B on average, 10 B in all\nspeed: "), "{summary}");
    assert_eq!(scratch.list("."), ["a.txt"]);
}

#[test]
fn printed_json_is_json_lines() {
    let scratch = Scratch::with(&[("a.json", ORDERS), ("b.json", "{\n\"a\": 1}\r\n\r\n2 3\n4")]);
    let print = |flags| scratch.ok(&format!("split json a.json --path $.orders --print {flags}"));
    assert_eq!(print(""), "{\"note\":\"a \\\" b\"}\n\"x\\ty\"\n[1, 2]\n");
    assert_eq!(print("--raw"), "{\"note\":\"a \\\" b\"}\nx\ty\n[1, 2]\n");
    assert_eq!(print("--batch 2"), "[{\"note\":\"a \\\" b\"},\"x\\ty\"]\n[[1, 2]]\n");
    assert_eq!(scratch.ok("split json b.json --batch 3 --print"), "{\"a\":1}\n2\n3\n4\n");
}

#[test]
fn printing_keeps_the_order_on_any_number_of_threads() {
    let items: Vec<_> = (0..60_000).map(|id| serde_json::json!({ "id": id, "note": "x ".repeat(id % 20) })).collect();
    let scratch = Scratch::with(&[("a.json", &serde_json::to_string_pretty(&items).unwrap())]);
    let expected: String = items.iter().map(|item| format!("{item}\n")).collect();
    for flags in ["--threads 1", "--threads 5", "--no-map"] {
        assert!(scratch.ok(&format!("split json a.json --print {flags}")) == expected, "{flags}");
    }
}

#[test]
fn ranges_and_escapes() {
    let scratch = Scratch::with(&[("a", "a\t\0\\-bc")]);
    let expected = "{\"index\":0,\"offset\":0,\"length\":1}\n{\"index\":1,\"offset\":5,\"length\":2}\n";
    assert_eq!(scratch.ok(r"split delimiter a --sequence \t\0\\\x2d --ranges"), expected);
    assert_eq!(scratch.ok("split delimiter a --hex 09005c2D --ranges"), expected);
}

#[test]
fn a_live_pipe_is_printed_as_it_comes() {
    let scratch = Scratch::with(&[]);
    let mut child = scratch.command("split json - --print").stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    input.write_all(b"[{\"a\":1}, ").unwrap();
    assert_eq!(output.next().unwrap().unwrap(), "{\"a\":1}");
    input.write_all(b"2]").unwrap();
    drop(input);
    assert_eq!(output.next().unwrap().unwrap(), "2");
    assert!(child.wait().unwrap().success());
}

#[test]
fn notes_go_to_standard_error_and_data_does_not() {
    let scratch = Scratch::with(&[("a.csv", "Sales;;\n\nid;n;x\n1;2;3\n4;5;6\n")]);
    for (flags, data) in [("--print", "id;n;x\n1;2;3\n4;5;6\n"), ("-o parts", "")] {
        let output = scratch.command(&format!("split csv a.csv {flags}")).output().unwrap();
        mentions(String::from_utf8_lossy(&output.stderr), &["note: ", "title"]);
        assert_eq!(succeeded(output), data.as_bytes());
    }
}

#[test]
fn a_document_that_is_one_fragment_gets_a_pointer_to_path() {
    let scratch = Scratch::with(&[("a.json", ORDERS)]);
    let said = |flags| scratch.command(&format!("split json a.json {flags}")).output().unwrap().stderr;
    mentions(String::from_utf8_lossy(&said("")), &["note: ", "--path"]);
    assert_eq!(said("--path $.orders[0]"), b"");
}

#[test]
fn empty_rows_of_a_spreadsheet_can_be_passed_over() {
    let scratch = Scratch::with(&[("a.csv", "id;n\n1;2\n;\n")]);
    assert_eq!(scratch.ok("split csv a.csv --skip-empty --print"), "id;n\n1;2\n");
}

#[test]
fn bad_lines_go_to_the_rejects_and_are_counted() {
    let scratch = Scratch::with(&[("a.jsonl", "1\n{bad\n3\n")]);
    scratch.fails(1, "split json a.jsonl");
    mentions(scratch.ok("split json a.jsonl --rejects bad"), &["2 fragments", "note: 1 "]);
    let reject: serde_json::Value = serde_json::from_str(&scratch.read("bad")).unwrap();
    assert_eq!((&reject["line"], &reject["text"]), (&2.into(), &"{bad".into()));
    mentions(scratch.fails(1, "split json a.jsonl --rejects bad"), &["--force"]);
    assert_eq!(scratch.ok("split json a.jsonl --rejects bad --force --print"), "1\n3\n");
    assert!(scratch.read("bad").ends_with("}\n"));
}

#[test]
fn a_run_that_rejects_everything_fails_and_keeps_its_rejects() {
    let scratch = Scratch::with(&[("a.jsonl", "{bad\n\n{worse\n")]);
    mentions(scratch.fails(1, "split json a.jsonl --rejects bad -o parts"), &["every line was rejected"]);
    assert_eq!(scratch.list("."), ["a.jsonl", "bad"]);
    mentions(scratch.read("bad"), &["{bad", "{worse"]);
}

#[test]
fn bad_input_has_status_1_and_its_place() {
    let scratch = Scratch::with(&[("a.json", "[1,\n2 3]")]);
    assert!(scratch.fails(1, "split json a.json -o parts").starts_with("a.json:2:3: "));
    assert!(scratch.fails(1, "split json absent.json").starts_with("absent.json: "));
    mentions(scratch.fails(1, "split lines a.json --max-files 1 -o parts"), &["--max-files", "--batch"]);
    assert_eq!(scratch.list("."), ["a.json"]);
}

#[cfg(unix)]
#[test]
fn printing_into_the_input_is_refused() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let input = std::fs::File::options().append(true).open(scratch.path("a")).unwrap();
    let output = scratch.command("split lines a --print").stdout(input).output().unwrap();
    mentions(crate::support::failed(2, output), &["would replace the input"]);
    assert_eq!(scratch.read("a"), "1\n");
}

#[test]
fn bad_usage_has_status_2() {
    let scratch = Scratch::with(&[("a", "1")]);
    for (line, word) in [
        ("split lines", "<FILE>"),
        ("split a", "fragmenta inspect"),
        ("split lines a --print -o parts", "cannot be used with"),
        ("split lines a --batch 0", "--batch: "),
        ("split lines a --max-size big", "--max-size: "),
        ("split json a --rejects parts/bad -o parts", "beside the folder"),
        ("split lines a --compress gzip", "--output"),
        ("split lines a --compress gzip --print", "--compress"),
        ("split segments a --size 1parsec", "not a size"),
        (r"split delimiter a --sequence \q", "backslash"),
        ("split delimiter a --hex abc", "pairs"),
        ("split csv a --delimiter ab", "one byte"),
        ("split json a --path orders[", "path"),
        ("split json a --raw", "--print"),
        ("merge a a", "--format"),
        ("merge a --format json --header x", "concat"),
        ("merge a --format json --edited", "--edited"),
    ] {
        mentions(scratch.fails(2, line), &[word]);
    }
}

#[test]
fn attributes_and_the_identifier_reach_the_manifest() {
    let scratch = Scratch::with(&[("a", "1"), ("schema.avsc", "\"long\"\n")]);
    scratch.ok("split lines a --identifier set-1 --attribute team=a=b --attribute avro.schema=@schema.avsc -o parts");
    let fragment = fragmenta::folder::Folder::open(scratch.path("parts")).unwrap().fragments().next().unwrap().unwrap();
    let attributes = fragment.attributes();
    assert_eq!(fragment.identifier(), "set-1");
    assert_eq!((attributes.get("team"), attributes.get("avro.schema")), (Some("a=b"), Some("\"long\"\n")));
}

#[cfg(target_os = "linux")]
#[test]
fn paths_need_not_be_utf8() {
    let [file, folder] =
        [&b"caf\xE9 \n.log"[..], b"\xFF"].map(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes);
    let scratch = Scratch::with(&[]);
    scratch.write(file, "a\nb");
    succeeded(scratch.command("split lines -o").args([folder, file]).output().unwrap());
    assert_eq!(succeeded(scratch.command("merge").arg(folder).output().unwrap()), b"a\nb");
}

#[test]
fn what_inspect_suggests_runs() {
    let scratch = Scratch::with(&[("a.json", ORDERS), ("cut.json", &ORDERS[..30])]);
    let report = scratch.ok("inspect a.json");
    let suggested = report.lines().find_map(|line| line.split_once("fragmenta ")).unwrap().1;
    scratch.ok(&suggested.replace('\'', ""));
    assert_eq!(scratch.parts("parts").len(), 3);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&scratch.ok("inspect a.json --json")).unwrap()["format"],
        "json"
    );
    scratch.fails(1, "inspect cut.json");
}

#[test]
fn short_help_fits_a_screen_and_long_help_has_examples() {
    let scratch = Scratch::with(&[]);
    let splitters =
        ["segments", "delimiter", "lines", "json", "xml", "csv", "archive"].map(|name| format!("split {name}"));
    for command in splitters.iter().map(String::as_str).chain(["", "merge", "partition"]) {
        let help = scratch.ok(&format!("{command} -h"));
        assert!(help.lines().count() <= 32 && !help.contains('\x1B'), "{help}");
        mentions(scratch.ok(&format!("{command} --help")), &[&format!("  fragmenta {command}")]);
    }
    mentions(scratch.ok("completions bash"), &["--max-size"]);
    mentions(scratch.ok("manual"), &[".TH fragmenta 1"]);
    scratch.ok("manual -o man");
    mentions(scratch.read("man/fragmenta-split-json.1"), &["JSONPath", "for trusted input"]);
}
