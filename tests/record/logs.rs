//! Grok patterns as NiFi reads them, and which lines make an entry.

use fragmenta::internal::Tuning;
use fragmenta::record::{BadRecords, Partition, RecordFormat};

use crate::{content, failure, texts};

fn to_json(pattern: &str) -> Partition {
    Partition::new().grok(pattern).to(RecordFormat::JsonLines)
}

#[test]
fn patterns_are_written_as_for_java() {
    let pattern = r"\<%{POSINT:@pri:int}\>%{LOGLEVEL:cs(User-Agent)} %{OWN:[a][b]}";
    let grok = to_json(pattern).grok_patterns(r"OWN \<\p{Punct}+\>").unwrap();
    for level in ["FINE", "FINER", "FINEST", "CONFIG", "INFO"] {
        let expected = format!(r#"{{"@pri":34,"cs(User-Agent)":"{level}","[a][b]":"<+$>","stackTrace":null}}"#);
        assert_eq!(texts(&grok, format!("<34>{level} <+$>\n")), [expected + "\n"]);
    }
    for malformed in ["%{INT:", "%{INT:}", "%{INT:n:date}", "%{NONE:n}"] {
        assert_eq!(failure(&to_json(malformed), "1\n").option_name(), Some("grok"), "{malformed}");
    }
}

#[test]
fn a_trace_takes_only_the_lines_that_look_like_part_of_one() {
    let entries = [
        ("1 a\njava.io.IOException: no\n\tat a.B.c(B.java:1)\n", true),
        ("*** restarted ***\n", false),
        ("2 b IOException: with no frames\n", true),
        ("first stray\n", false),
        ("second stray\njava.io.IOException: its own\n\tat a.B.c(B.java:1)\n", false),
        ("3 c\nthread 'main' panicked at x.rs:1:1:\nno luck\nnote: run with `RUST_BACKTRACE=1` for more\n", true),
        ("4 d\nTraceback (most recent call last):\n  File \"x.py\", line 1\n    from a import b\nKeyError: 1\n", true),
        ("last stray\n", false),
    ];
    let pick =
        |is_good: bool| entries.iter().filter(|entry| entry.1 == is_good).map(|entry| entry.0).collect::<String>();
    let log: String = entries.iter().map(|entry| entry.0).collect();
    for window in [16, 50, 1 << 20] {
        let tuning = Tuning { window, chunk: 16, ..Tuning::default() };
        let grok = Partition::new().grok("^%{INT:n} %{GREEDYDATA:message}").rejects(BadRecords::Keep).tuning(tuning);
        let done = grok.split(content(&log)).unwrap();
        assert_eq!(done.fragments.get(0).unwrap().to_bytes(), pick(true));
        assert_eq!(done.summary.rejects, pick(false));
        let lines: Vec<_> = done.summary.reasons.iter().map(|reason| reason.line().unwrap()).collect();
        assert_eq!(lines, [4, 6, 7, 19]);
    }
}

#[test]
fn record_start_gives_the_pattern_all_the_lines_of_an_entry() {
    let log = "10:00 LOG select (\r\n10 rows\r\n) x\r\n10:01 LOG done\r\n";
    let read = |pattern: &str| texts(&to_json(pattern).record_start(r"^\d\d:").unwrap(), log).concat();
    assert_eq!(
        read("%{NOTSPACE:t} LOG %{GREEDYDATA:m}"),
        r#"{"t":"10:00","m":"select (\n10 rows\n) x","stackTrace":null}
{"t":"10:01","m":"done","stackTrace":null}
"#
    );
    assert!(read("LOG %{WORD:m}").starts_with(r#"{"m":"select","stackTrace":"10 rows\n) x"}"#));
    // A match must not pass over the first line, and a start that is never found must not make the log one entry.
    assert_eq!(failure(&to_json("%{INT:n} rows").record_start(r"^\d\d:").unwrap(), log).line(), Some(1));
    assert_eq!(texts(&to_json("%{GREEDYDATA:m}").record_start("^never").unwrap().batch(1), log).len(), 4);
}

#[test]
fn nuls_before_a_line_are_not_part_of_it() {
    let expected = "{\"n\":\"1\",\"stackTrace\":null}\n".repeat(2);
    assert_eq!(texts(&to_json("^%{INT:n}"), "\0\0\x001\n\0\x001\n"), [expected]);
}
