//! Bad records, typos and bad options.

use fragmenta::internal::Tuning;
use fragmenta::record::RecordFormat::{self, Avro, Csv, Json, JsonLines, Log, Xml};
use fragmenta::record::{BadRecords, Partition};
use fragmenta::{ErrorKind, OutputOptions, Oversize, Source};
use proptest::prelude::*;

use crate::avro::{container, string};
use crate::support::{Trickle, cuts, seeded};
use crate::{by, content, failure, texts};

#[test]
fn a_path_that_matches_nothing_lists_the_fields() {
    let json = r#"{"state": null, "at": {"zip code": 1}, "items": [{"n": 1}]}"#;
    for (path, input, expected) in [
        ("stat", "id,state\n1,NY\n", "/stat; the first records have /id, /state"),
        ("trim(/stat)", "id,state\n1,NY\n", "/stat; the first records have /id, /state"),
        ("concat(/state, /at/zip)", json, "/at/zip; the first records have /state, /at/'zip code', /items[*]/n"),
        ("coalesce(/a, /b, 'x')", "<r><i c='1'/></r>", "/a or /b; the first records have /c"),
        ("/items/n > 1", json, "/items/n; the first records have /state, /at/'zip code', /items[*]/n"),
    ] {
        assert_eq!(failure(&by(path), input).to_string(), format!("by k: no record has {expected}"));
        assert_eq!(by(path).allow_unmatched(true).split(content(input)).unwrap().summary.unmatched, ["k"]);
    }
    for path in ["state", "coalesce(/none, /state)", "/items[*][isEmpty(./none)]/n"] {
        assert_eq!(texts(&by(path), json).len(), 1);
    }
    assert!(failure(&by("state"), "id, State,x\n1,NY,2\n").hint().unwrap().ends_with("\"k=/' State'\""));
    let array = format!("[{json}]");
    assert!(failure(&by("state").from(JsonLines), &array).hint().unwrap().contains("path=$[*]"));
    assert_eq!(texts(&by("state").from(JsonLines).path("$[*]").unwrap(), &array).len(), 1);
    assert_eq!(texts(&by("late"), "{}\n".repeat(100_000) + "{\"late\":1}").len(), 2);
    assert!(texts(&by("stat"), "id,state\n").is_empty() && texts(&by("a"), "[]").is_empty());
}

#[test]
fn a_bad_record_has_its_position_or_is_set_aside_as_it_was() {
    let number = || by("toNumber(/n)");
    for (partition, input, position, rejects) in [
        (number(), "n,m\r\n1,a\r\nx,\"b\r\n\"\r\n1,c", (3, 1, 10), "n,m\r\nx,\"b\r\n\"\r\n"),
        (number(), "[{\"n\":1},\n {\"n\":\"x\"},{\"n\":1}]", (2, 2, 11), "[\n{\"n\":\"x\"}\n]\n"),
        (number(), "{\"n\":1}\n{\"n\":1}\n{\"n\":}\n", (3, 6, 21), "{\"n\":}\n"),
        (number().from(JsonLines).to(Csv), "{\"n\"\n{\"n\":1}\n{\"n\":1}", (2, 1, 5), "{\"n\"\n"),
        (number(), "<a><r n='1'/>\n<r n='x'/><r n='1'/></a>", (2, 1, 14), "<a><r n='x'/></a>\n"),
        (by("n").grok("^%{INT:n}"), "1\n\tat a\n\nwhat\n more\n1\n", (4, 1, 9), "what\n more\n"),
    ] {
        for source in [content(input).into(), Trickle::source(input.as_bytes(), &[3])] {
            let error = partition.split(Source::with_name(source, "in")).unwrap_err();
            assert_eq!((error.line().unwrap(), error.column().unwrap(), error.offset().unwrap()), position, "{error}");
            assert!(error.to_string().starts_with("in:"), "{error}");
        }
        let summary = partition.rejects(BadRecords::Keep).split(content(input)).unwrap().summary;
        assert_eq!((summary.records_in, summary.records_out, summary.rejected), (3, 2, 1), "{input}");
        assert_eq!((summary.rejects, summary.reasons.len()), (rejects.into(), 1));
    }
}

#[test]
fn avro_rejects_go_to_a_container() {
    let input = container(r#""string""#, &[&[string("1")], &[string("2"), string("x")]]);
    let error = failure(&by("toNumber(.)"), &input);
    assert_eq!((error.message(), error.offset()), ("record 3: toNumber: \"x\" is not a number", Some(63)));
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("bad.avro");
    by("toNumber(.)").rejects(BadRecords::File(file.clone(), OutputOptions::new())).split(content(input)).unwrap();
    assert_eq!(texts(&Partition::new().to(JsonLines), std::fs::read(file).unwrap()), ["\"x\"\n"]);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn every_line_is_written_or_rejected_in_order(kinds in prop::collection::vec(0..3u8, 0..80), cuts in cuts()) {
        let line = |(id, kind): (usize, &u8)| format!("{{\"id\":{id},\"n\":{}}}\n", ["1", "\"x\"", "[oops"][*kind as usize]);
        let lines = |keep: fn(u8) -> bool| kinds.iter().enumerate().filter(|(_, kind)| keep(**kind)).map(line).collect::<String>();
        let tuning = Tuning { chunk: cuts.chunk, window: cuts.window, ..Tuning::default() };
        let partition = by("toNumber(/n)").from(JsonLines).rejects(BadRecords::Keep).threads(cuts.threads).tuning(tuning);
        let result = partition.split(Trickle::source(lines(|_| true).as_bytes(), &cuts.feeds)).unwrap();
        prop_assert_eq!(result.fragments.bodies().collect::<Vec<_>>().concat(), lines(|kind| kind == 0).into_bytes());
        prop_assert_eq!(&result.summary.rejects, &lines(|kind| kind > 0));
        prop_assert_eq!(result.summary.records_in, kinds.len() as u64);
        let bad = (1..).zip(&kinds).filter(|(_, kind)| **kind > 0).map(|(line, _)| Some(line));
        prop_assert!(result.summary.reasons.iter().map(|reason| reason.line()).eq(bad));
    }
}

#[test]
fn limits_are_clear_refusals() {
    let capped = Partition::new().max_size(8);
    let error = failure(&capped, "a,b\n1,2\n11,22\n");
    assert_eq!((error.kind(), error.line()), (ErrorKind::Limit, Some(3)));
    assert_eq!(
        texts(&capped.oversize(Oversize::Allow), "a,b\n1,2\n11,22\n3,4\n"),
        ["a,b\n1,2\n", "a,b\n11,22\n", "a,b\n3,4\n"]
    );

    let nested = |levels| format!("{{\"k\":1,\"v\":{}{}}}", "[".repeat(levels), "]".repeat(levels));
    assert_eq!(texts(&by("k"), nested(1000)).len(), 1);
    assert_eq!(texts(&by("//*").to(Csv), nested(199)).len(), 1);
    assert_eq!(failure(&by("v"), nested(1000)).kind(), ErrorKind::Limit);
    assert_eq!(
        texts(&Partition::new().to(JsonLines), &crate::bodies(&by("k").to(Avro), nested(199))[0]),
        [nested(199) + "\n"]
    );
    assert_eq!(failure(&by("a"), "<a>".repeat(1000) + &"</a>".repeat(1000)).kind(), ErrorKind::Limit);
    let own_names: String = (0..30_000).map(|id| format!("{{\"f{id}\":1}}\n")).collect();
    assert_eq!(failure(&Partition::new().to(Csv), own_names).kind(), ErrorKind::Limit);
}

#[test]
fn options_that_cannot_work_are_refused() {
    let reading = |from: RecordFormat| Partition::new().from(from);
    for (partition, problem) in [
        (reading(Csv).to(Xml), "to: only xml can be written as xml"),
        (reading(Xml).schema("\"int\"").unwrap(), "to: xml cannot follow a schema"),
        (reading(Json).delimiter(b';'), "delimiter: is for csv, and the input is json"),
        (reading(Log), "grok: a log needs a pattern"),
        (reading(Log).grok("%{NOPE:x}"), "grok: there is no pattern NOPE"),
        (reading(Log).grok("%{INT}"), "grok: the pattern names no field"),
        (reading(Log).grok("%{A:x}").grok_patterns("A %{A}").unwrap(), "grok: a pattern is defined by itself"),
        (reading(Csv).batch(0), "batch: must be at least 1"),
    ] {
        let error = failure(&partition, "");
        assert!(error.kind() == ErrorKind::InvalidOption && error.message().starts_with(problem), "{error}");
    }
    assert!(by("a").by("k", "b").is_err() && by("a").by("record.count", "b").is_err());
    assert!(Partition::new().schema(r#"{"type": "record", "name": "R"}"#).is_err());
}

#[test]
fn each_reject_has_its_reason_in_a_file_beside_them() {
    let numbers = || (0..300).map(|number| if number % 3 == 0 { "x".into() } else { number.to_string() });
    for (partition, head, line, tail) in [
        (by("toNumber(/n)"), "n,m\n", "@,1\r\n", ""),
        (by("toNumber(/n)").from(JsonLines), "\n", "{\"n\":@}\n", ""),
        (by("toNumber(/n)"), "<a>\n", "<r n='@'/>\n", "</a>"),
        (by("n").grok("^%{INT:n}"), "\n", "@\n", ""),
    ] {
        let input = format!("{head}{}{tail}", numbers().map(|n| line.replace('@', &n)).collect::<String>());
        for source in [content(&input).into(), Trickle::source(input.as_bytes(), &[70])] {
            let scratch = tempfile::tempdir().unwrap();
            let rejects = BadRecords::File(scratch.path().join("bad"), OutputOptions::new());
            let tuning = Tuning { chunk: 64, window: 256, ..Tuning::default() };
            let summary = partition.clone().rejects(rejects).tuning(tuning).split(source).unwrap().summary;
            assert_eq!((summary.rejected, summary.reasons.len()), (100, 10));
            assert!(summary.to_string().contains("bad.reasons has the reason for each"));
            let reasons = std::fs::read_to_string(scratch.path().join("bad.reasons")).unwrap();
            let line_of = |reason| serde_json::from_str::<serde_json::Value>(reason).unwrap()["line"].as_u64().unwrap();
            assert!(reasons.lines().map(line_of).eq((2..302).step_by(3)), "{reasons}");
        }
    }
}
