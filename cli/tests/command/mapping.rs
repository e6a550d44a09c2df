//! `fragmenta map`.

use std::process::{Child, Output};

use crate::support::{Scratch, failed, mentions, succeeded};

/// Starts `map` with a shell script as its command.
fn start(scratch: &Scratch, line: &str, script: &str) -> Child {
    scratch.command(&format!("map {line} -- sh -c")).arg(script).spawn().unwrap()
}

/// The output ends only once every process that has inherited it is gone.
fn run(scratch: &Scratch, line: &str, script: &str) -> Output {
    start(scratch, line, script).wait_with_output().unwrap()
}

#[test]
fn items_are_set_and_deleted_also_in_place_and_compressed() {
    let scratch = Scratch::with(&[("u.json", r#"[{"a": 1.10, "s": "x"}, {"s": [2]}]"#), ("t.csv", "n,m\r\nx,y\r\n")]);
    assert_eq!(scratch.ok("map json u.json --path $..s --set -1"), r#"[{"a": 1.10, "s": -1}, {"s": -1}]"#);
    assert_eq!(scratch.ok("map csv t.csv --set p,q"), "n,m\r\np,q\r\n");
    mentions(scratch.fails(1, "map json u.json --path $..s --set oops -o out"), &["u.json:1:19: edited fragment 0"]);
    mentions(scratch.fails(1, "map json u.json --delete -o u.json"), &["--force"]);
    scratch.fails(2, "map json u.json");

    scratch.ok("map json u.json --path $..s --delete -o u.json.gz");
    let in_place = scratch.command("map json u.json.gz --path $..a --set 0 -o u.json.gz --force").output().unwrap();
    assert_eq!(in_place.stderr, b"1 fragment: 1 edited, 0 removed\n");
    assert!(std::fs::read(scratch.path("u.json.gz")).unwrap().starts_with(b"\x1F\x8B"));
    assert_eq!(scratch.ok("map json u.json.gz -- cat"), r#"[{"a": 0}, {}]"#);
    assert_eq!(scratch.list("."), ["t.csv", "u.json", "u.json.gz"]);

    scratch.ok("split json u.json.gz -o parts");
    scratch.ok("merge parts -o u.json.gz --force");
    assert!(std::fs::read(scratch.path("u.json.gz")).unwrap().starts_with(b"\x1F\x8B"));
    assert_eq!(scratch.ok("map json u.json.gz -- cat"), r#"[{"a": 0}, {}]"#);
}

#[test]
fn a_command_gets_batches_and_their_place() {
    let scratch = Scratch::with(&[("l.txt", &format!("{}\n", "x".repeat(999)).repeat(9000))]);
    let places = succeeded(run(&scratch, "lines l.txt", "echo $FRAGMENTA_INDEX $FRAGMENTA_OFFSET $(wc -l)"));
    assert_eq!(places, b"0 0 4000\n1 4000000 4000\n2 8000000 1000\n");
    assert_eq!(succeeded(run(&scratch, "lines l.txt", "head -c 1")), b"x\nx\nx\n");
}

#[test]
fn empty_output_removes_only_lines() {
    let scratch = Scratch::with(&[("a.jsonl", "1\n2\n3\n"), ("a.json", "[1,2]")]);
    assert_eq!(succeeded(run(&scratch, "json a.jsonl --batch 1", "sed /2/d")), b"1\n3\n");
    mentions(failed(1, run(&scratch, "json a.json", "sed d")), &["a.json:1:2", "printed nothing"]);
    mentions(failed(1, run(&scratch, "json a.jsonl", "true")), &["read nothing"]);
    mentions(scratch.fails(1, "map json a.json -- ./absent"), &["./absent", "cannot be run"]);
}

#[test]
fn a_failure_ends_the_other_commands_and_leaves_nothing() {
    let scratch = Scratch::with(&[("l.txt", "a\nb\nc\n")]);
    let script = "test $FRAGMENTA_INDEX = 1 && exit 7; sleep 600; cat";
    mentions(failed(1, run(&scratch, "lines l.txt --batch 1 --jobs 3 -o out", script)), &["l.txt:2:1", "status 7"]);
    assert_eq!(scratch.list("."), ["l.txt"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_ends_the_commands_and_leaves_nothing() {
    use std::os::unix::process::ExitStatusExt;
    for jobs in [1, 2] {
        let scratch = Scratch::with(&[("l.txt", "a\nb\n")]);
        let child =
            start(&scratch, &format!("lines l.txt --batch 1 --jobs {jobs} -o out"), ": > started; sleep 600; cat");
        while !scratch.path("started").exists() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        // SAFETY: `kill` has no requirements, and the child has not been waited for, so the number is still its own.
        unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
        assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(libc::SIGTERM));
        assert_eq!(scratch.list("."), ["l.txt", "started"]);
    }
}
