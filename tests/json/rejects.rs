use std::sync::{Arc, Mutex};

use fragmenta::Json;
use fragmenta::internal::Tuning;
use proptest::prelude::*;

use crate::documents::{damaged, value};
use crate::reference::parse;
use crate::support::{Outcome, assert_one_answer, cuts, seeded};

fn logging(splitter: Json) -> (Json, Arc<Mutex<Vec<String>>>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let sink = log.clone();
    let splitter = splitter.rejects(move |reject| {
        sink.lock().unwrap().push(reject.to_json_line());
        Ok(())
    });
    (splitter, log)
}

#[test]
fn a_bad_line_is_logged_with_its_place_and_ends_a_batch() {
    let (splitter, log) = logging(Json::new().batch(9));
    let mut stream = splitter.stream(fragmenta::Content::from(&b"[1]\r\n{\"a\":[2,\r\n3\n4\n\"\xFF\""[..])).unwrap();
    assert!(stream.by_ref().map(|batch| batch.unwrap().to_bytes()).eq(["[1]\n", "3\n4\n"]));
    assert_eq!(stream.notes(), ["2 bad lines were set aside"]);
    assert_eq!(
        log.lock().unwrap().concat(),
        r#"{"line":2,"column":9,"offset":5,"error":"the input ends inside an array","text":"{\"a\":[2,"}
{"line":5,"column":1,"offset":19,"error":"this string has bytes that are not UTF-8, 1 bytes in","hex":"22ff22"}
"#
    );
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn each_line_gives_its_values_or_is_rejected(
        lines in proptest::collection::vec(prop_oneof![
            8 => value().prop_map(|text| text.replace(['\r', '\n'], " ").into_bytes()),
            1 => damaged().prop_map(|mut text| { text.truncate(400); text }),
        ], 0..20),
        cuts in cuts(),
    ) {
        let text = lines.join(&b'\n');
        let (mut pieces, mut bad, mut start) = (Vec::new(), Vec::new(), 0);
        for line in text.split(|byte| b"\r\n".contains(byte)) {
            match parse(line, false).ok() {
                Some(values) => pieces.extend(values.into_iter().map(|value| {
                    ((start + value.range.start) as u64..(start + value.range.end) as u64, line[value.range].to_vec())
                })),
                None => bad.push(start as u64),
            }
            start += line.len() + 1;
        }
        let error = (pieces.is_empty() && !bad.is_empty()).then_some((fragmenta::ErrorKind::Format, text.len() as u64));
        assert_one_answer(&Json::new().rejects(|_| Ok(())), &text, &cuts, &Outcome { pieces, error });

        let (splitter, log) = logging(Json::new().threads(cuts.threads).tuning(Tuning { chunk: cuts.chunk, ..Tuning::default() }));
        prop_assert_eq!(splitter.split(&text.into()).is_err(), error.is_some());
        let offset = |entry: &String| serde_json::from_str::<serde_json::Value>(entry).unwrap()["offset"].as_u64().unwrap();
        prop_assert_eq!(log.lock().unwrap().iter().map(offset).collect::<Vec<_>>(), bad);
    }
}
