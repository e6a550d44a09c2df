use fragmenta::{Content, ErrorKind, Json, merge};

use crate::examples::{at, parts};

const MAP: &str = "\u{feff}{\"bbox\": [0, 1], \"features\": [{\"k\":1}, {\"k\":2}, {\"k\":1}], \"name\": \"n\"}\n";

#[test]
fn each_part_is_the_whole_document_with_its_own_items() {
    let splitter = at("$.features").envelope(true).batch(2);
    assert_eq!(
        parts(splitter.clone(), MAP),
        [
            "{\"bbox\": [0, 1], \"features\": [{\"k\":1}, {\"k\":2}], \"name\": \"n\"}\n",
            "{\"bbox\": [0, 1], \"features\": [{\"k\":1}], \"name\": \"n\"}\n",
        ]
    );
    assert_eq!(merge(splitter.split(&MAP.into()).unwrap()).unwrap().to_bytes(), MAP);
}

#[test]
fn omitted_members_go_with_their_commas() {
    let splitter = at("$.features[?@.k == 1]").envelope(true).omit("$.bbox").unwrap().omit("$.name").unwrap();
    assert_eq!(
        parts(splitter.clone(), MAP),
        ["{\"features\": [{\"k\":1}, {\"k\":2}]}\n", "{\"features\": [{\"k\":2}, {\"k\":1}]}\n"]
    );
    assert_eq!(parts(splitter.omit("$.features[*]").unwrap(), MAP), ["{\"features\": [{\"k\":1}]}\n"; 2]);
}

#[test]
fn other_runs_of_items_are_not_part_of_the_envelope() {
    let text = r#"[{"id":1,"v":{"a":1,"b":2}},{"id":2,"v":{"c":3}}]"#;
    assert_eq!(
        parts(at("$[*].v.*").envelope(true).batch(9), text),
        [r#"[{"id":1,"v":{"a":1,"b":2}},{"id":2,"v":{}}]"#, r#"[{"id":1,"v":{}},{"id":2,"v":{"c":3}}]"#]
    );
    assert_eq!(parts(Json::new().envelope(true), "{\"a\":1}\n2\n"), ["{\"a\":1}\n", "2\n"]);
}

#[test]
fn the_cap_counts_the_envelope() {
    let sizes: Vec<usize> = parts(at("$.features").envelope(true).max_size(61), MAP).iter().map(String::len).collect();
    assert_eq!(sizes, [53; 3]);
}

#[test]
fn what_has_no_envelope_is_refused() {
    let refusal = |splitter: Json, text: &'static str| splitter.envelope(true).split(&Content::from(text)).unwrap_err();
    assert!(refusal(at("$.features").omit("$.features").unwrap(), MAP).message().contains("holds the items"));
    assert!(refusal(at("$.features").omit("$.box").unwrap(), MAP).message().contains("leads to nothing"));
    assert_eq!(refusal(at("$.a"), "{\"a\":[1]}\n{\"a\":[2]}").kind(), ErrorKind::Unsupported);
    assert!(Json::new().envelope(true).feeder().unwrap_err().message().contains("twice"));
}

#[test]
fn items_in_too_many_places_are_refused_at_once() {
    let split = |places: usize| {
        let text = format!("[{}]", vec![r#"{"r":[1]}"#; places].join(","));
        Json::new().path("$[*].r[*]").unwrap().envelope(true).split(&text.into())
    };
    assert_eq!(split(300).unwrap().len(), 300);
    assert_eq!(split(10_000).unwrap_err().kind(), fragmenta::ErrorKind::Limit);
}
