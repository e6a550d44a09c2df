//! `merge`, of folders and of files.

use std::fs;
use std::io::Read;

use crate::support::{Scratch, failed, mentions};

#[test]
fn changed_and_missing_parts_are_named_and_can_be_accepted() {
    let scratch = Scratch::with(&[("a.json", "{\"n\": [1, 2, 3]}\n")]);
    scratch.ok("split json a.json --path $.n -o parts");
    scratch.write("parts/part-000001.json", "7");
    mentions(scratch.fails(1, "merge parts -o out"), &["part-000001.json", "--edited"]);
    assert_eq!(scratch.ok("merge parts --edited"), "{\"n\": [1, 7, 3]}\n");
    scratch.write("parts/part-000001.json", "{");
    mentions(scratch.fails(1, "merge parts --edited -o out"), &["part-000001.json"]);
    fs::remove_file(scratch.path("parts/part-000001.json")).unwrap();
    mentions(scratch.fails(1, "merge parts --edited -o out"), &["part-000001.json", "missing"]);
    assert_eq!(scratch.ok("merge parts --skip-missing"), "{\"n\": [1, 3]}\n");
    assert_eq!(scratch.list("."), ["a.json", "parts"]);
}

#[test]
fn a_column_added_to_every_part_merges_under_one_header() {
    let scratch = Scratch::with(&[("a.csv", "id;note\n1;a,b\n2;c\n")]);
    scratch.ok("split csv a.csv -o parts");
    scratch.write("parts/part-000000.csv", "id;note;n\n1;a,b;3\n");
    scratch.write("parts/part-000001.csv", "id;note;n\n2;c;1");
    assert_eq!(scratch.ok("merge parts --edited"), "id;note;n\n1;a,b;3\n2;c;1\n");
}

#[test]
fn framing_joins_a_folder_or_files() {
    let scratch = Scratch::with(&[("a", "1 2"), ("b", "3")]);
    scratch.ok(r"split delimiter a --sequence \x20 -o parts");
    assert_eq!(scratch.ok(r"merge parts --header [ --demarcator ,\n --footer ]"), "[1,\n2]");
    assert_eq!(scratch.ok("merge a b --demarcator --"), "1 2--3");
    assert_eq!(scratch.ok("merge a b --format concat"), "1 23");
    mentions(scratch.fails(1, "merge parts/_manifest.json parts/part-000000.txt --format concat"), &["merge parts"]);
}

#[test]
fn documents_join_under_one_wrapper() {
    let tables = [("1.csv", "a,b\n1,2"), ("2.csv", "a,b\n3,4\n"), ("3.csv", "a,c\n5,6\n")];
    let scratch =
        Scratch::with(&[&tables[..], &[("1.json", "[1,2]"), ("2.json", "[3]"), ("1.xml", "<r><a/></r>")]].concat());
    assert_eq!(scratch.ok("merge 1.csv 2.csv --format csv"), "a,b\n1,2\n3,4\n");
    mentions(scratch.fails(1, "merge 1.csv 3.csv --format csv"), &["3.csv"]);
    assert_eq!(serde_json::from_str::<Vec<u8>>(&scratch.ok("merge 1.json 2.json --format json")).unwrap(), [1, 2, 3]);
    assert_eq!(scratch.ok("merge 1.xml 1.xml --format xml").replace('\n', ""), "<r><a/><a/></r>");
}

#[test]
fn a_file_is_replaced_only_with_force_and_never_if_it_is_an_input() {
    let scratch = Scratch::with(&[("a", "x\n"), ("b", "old")]);
    mentions(scratch.fails(1, "merge a a --format concat -o b"), &["--force"]);
    scratch.ok("merge a a --format concat -o b --force --sync");
    scratch.ok("split lines b -o parts");
    fs::hard_link(scratch.path("b"), scratch.path("c")).unwrap();
    for line in
        ["merge a b --format concat -o b", "merge a b --format tar -o c", "merge parts -o parts/part-000000.txt"]
    {
        mentions(scratch.fails(2, &format!("{line} --force")), &["would replace the input"]);
    }
    for _ in 0..2 {
        scratch.ok("merge parts -o parts/merged.txt --force");
    }
    assert_eq!([scratch.read("c"), scratch.read("parts/merged.txt")], ["x\nx\n"; 2]);
}

#[test]
fn compressed_parts_are_ordinary_files_and_merge() {
    let scratch = Scratch::with(&[("a.csv", "a,b\n1,2\n3,4\n")]);
    for format in ["gzip", "zstd", "bzip2", "xz"] {
        scratch.ok(&format!("split csv a.csv --compress {format} -o {format}"));
        assert_eq!(scratch.ok(&format!("merge {format}")), scratch.read("a.csv"));
    }
    let (part, mut text) = (fs::File::open(scratch.path("gzip/part-000001.csv.gz")).unwrap(), String::new());
    flate2::read::GzDecoder::new(part).read_to_string(&mut text).unwrap();
    assert_eq!(text, "a,b\n3,4\n");
}

#[test]
fn an_archive_comes_back_with_its_entries() {
    let scratch = Scratch::with(&[("site/a.html", "A"), ("site/img/b", "B")]);
    fs::create_dir_all(scratch.path("site/void")).unwrap();
    for format in ["tar", "zip"] {
        scratch.ok(&format!("merge site --format {format} -o packed --force"));
        scratch.ok("split archive packed -o parts --force");
        assert!(scratch.list("parts").ends_with(&["part-000000.html".into(), "part-000001.bin".into()]));
        scratch.write("parts/part-000001.bin", "edited");
        scratch.ok("merge parts --edited -o again --force");
        scratch.ok("split archive again --keep-path -o tree --force");
        assert_eq!(scratch.list("tree/site"), ["a.html", "img", "void"]);
        assert_eq!(scratch.read("tree/site/img/b"), "edited");
        assert_eq!(scratch.ok("split archive again --filter html$ --print"), "A\n");
    }
    scratch.ok("merge site/void --format tar -o void.tar");
    scratch.ok("split archive void.tar -o none");
    scratch.ok("merge none -o void-again.tar");
    scratch.ok("split archive void-again.tar --keep-path -o tree --force");
    assert_eq!(scratch.list("tree/site"), ["void"]);
}

#[test]
fn small_files_are_compacted_under_a_cap() {
    let scratch = Scratch::with(&[("1", "a,b\n1,2\n"), ("2", "a,b\n3,4\n"), ("3", "a,b\n5,6\n")]);
    scratch.ok("merge 1 2 3 --format csv --max-size 12 -o few");
    assert_eq!(scratch.parts("few"), [&b"a,b\n1,2\n3,4\n"[..], b"a,b\n5,6\n"]);
    mentions(scratch.fails(2, "merge 1 2 --format csv --max-size 16"), &["--output"]);
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_a_shell_sends_into_an_input_is_refused() {
    let scratch = Scratch::with(&[("d/a", "1\n"), ("b", "2\n")]);
    let append_to = |name| fs::File::options().append(true).open(scratch.path(name)).unwrap();
    for line in ["b d/a --format concat", "d/a --format json -o /dev/stdout", "- --footer x", "d --format tar"] {
        let mut command = scratch.command(&format!("merge {line}"));
        command.stdin(fs::File::open(scratch.path("d/a")).unwrap()).stdout(append_to("d/a"));
        mentions(failed(2, command.output().unwrap()), &["would replace the input"]);
        assert_eq!(scratch.read("d/a"), "1\n");
    }
    assert!(scratch.command("merge d/a --format concat").stdout(append_to("b")).status().unwrap().success());
    assert_eq!(scratch.read("b"), "2\n1\n");
}

#[test]
fn parts_join_with_the_options_that_split_them() {
    let cases = [
        ("json", "--allow-nan", "[NaN,1]\n", "[NaN,1]\n"),
        ("json", "--multiple", "[1]\n[2,3]\n[4]\n", "[[1],[2,3],[4]]\n"),
        ("csv", "--delimiter ;", "name\nLi, A\nWu, B\nNg, C\n", "name\nLi, A\nWu, B\nNg, C\n"),
    ];
    for (format, flag, text, joined) in cases {
        let scratch = Scratch::with(&[("in", text)]);
        scratch.ok(&format!("split {format} in {flag} --batch 2 -o p"));
        let parts =
            scratch.list("p").into_iter().filter(|name| name.starts_with("part")).map(|name| format!(" p/{name}"));
        let line = format!("merge {} --format {format}", parts.collect::<String>());
        mentions(scratch.fails(1, &line), &[flag.split(' ').next().unwrap()]);
        assert_eq!(scratch.ok(&format!("{line} {flag}")), joined);
    }
}
