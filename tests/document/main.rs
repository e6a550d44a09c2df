//! Document merge: the splice, by example and against a tree, and its three outcomes.

#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use fragmenta::{Bytes, DocumentOptions, DocumentOutcome, ErrorKind, EvictionReason, Fragment, Result};
use proptest::prelude::*;
use serde_json::{Value, json};

fn derived(container: &str, content: impl Into<Bytes>) -> Fragment {
    Fragment::new(content, "", 0).with_attributes([("container.id", container)])
}

/// Sends the document and the derived fragments as one set, backwards.
fn merge(options: &DocumentOptions, document: impl Into<Bytes>, derived: &[Fragment]) -> Result<String> {
    let all: Vec<_> = [Fragment::new(document, "", 0)].into_iter().chain(derived.to_vec()).collect();
    let merger = options.build()?;
    let numbered = |(index, fragment): (usize, &Fragment)| {
        Fragment::new(fragment.to_bytes(), "set", index as u64)
            .with_count(all.len() as u64)
            .with_attributes(fragment.attributes().iter())
    };
    match &all.iter().enumerate().rev().flat_map(|fragment| merger.push(numbered(fragment))).collect::<Vec<_>>()[..] {
        [DocumentOutcome::Merged(merged)] => Ok(String::from_utf8(merged.to_bytes().into()).unwrap()),
        [DocumentOutcome::Failed(unmerged)] => {
            assert!(unmerged.fragments.iter().map(Fragment::body).eq(all.iter().map(Fragment::body)));
            Err(unmerged.error.clone())
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn content_is_appended_and_every_other_byte_stays() {
    let cases = [
        (r#"{"id":"a"}"#, r#"{"id":"a","representations":[{"data":"t"}]}"#),
        (r#"{"representations":[ ],"id":"\u0061"}"#, r#"{"representations":[{"data":"t"} ],"id":"\u0061"}"#),
        (r#"{"id":"a","representations":null}"#, r#"{"id":"a","representations":[{"data":"t"}]}"#),
        (r#"{"id":"a","representations":[1.10 ]}"#, r#"{"id":"a","representations":[1.10,{"data":"t"} ]}"#),
        (r#"["\"id\":\"a\\",{"i\u0064":"a"}]"#, r#"["\"id\":\"a\\",{"i\u0064":"a","representations":[{"data":"t"}]}]"#),
        (
            "\u{feff}{\r\n \"id\": \"a\"\r\n}\r\n",
            "\u{feff}{\r\n \"id\": \"a\",\"representations\":[{\"data\":\"t\"}]\r\n}\r\n",
        ),
    ];
    for (document, expected) in cases {
        assert_eq!(merge(&DocumentOptions::new(), document, &[derived("a", "t")]).unwrap(), expected);
    }
}

#[test]
fn a_metadata_key_is_set() {
    let options = DocumentOptions::new().metadata_key("k");
    let cases = [
        (r#"{"id":17}"#, r#"{"id":17,"metadata":{"k":"t"}}"#),
        (r#"{"id":17,"metadata":{}}"#, r#"{"id":17,"metadata":{"k":"t"}}"#),
        (r#"{"id":17,"metadata":{"x":{"k":1}}}"#, r#"{"id":17,"metadata":{"x":{"k":1},"k":"t"}}"#),
        (r#"{"id":17,"metadata":{"k": [1], "y":2}}"#, r#"{"id":17,"metadata":{"k": "t", "y":2}}"#),
    ];
    for (document, expected) in cases {
        assert_eq!(merge(&options, document, &[derived("17", "t")]).unwrap(), expected);
    }
    let twice = merge(&options, r#"{"id":17}"#, &[derived("17", "t"), derived("17", "u")]);
    assert_eq!(twice.unwrap_err().message(), r#"fragments 1 and 2 would both set "k" of "17""#);
    let buried = merge(&options, r#"{"id":1,"metadata":{"k":{"id":2}}}"#, &[derived("1", "t"), derived("2", "u")]);
    assert!(buried.unwrap_err().message().contains("is replaced"));
}

#[test]
fn text_is_decoded_and_binary_is_base64() {
    let options = DocumentOptions::new().container_attribute("of").id_field("n").representations_field("r");
    let options = options.data_field("d").encoding_field("e");
    let value = |options: &DocumentOptions, content: &'static [u8], mime_type: &str| {
        let fragment = Fragment::new(content, "", 0).with_attributes([("of", "a"), ("mime.type", mime_type)]);
        let merged = merge(options, r#"{"n":"a"}"#, &[fragment]).unwrap();
        merged.strip_prefix(r#"{"n":"a","r":["#).unwrap().strip_suffix("]}").unwrap().to_owned()
    };
    assert_eq!(value(&options, "é\"\n".as_bytes(), "application/ld+json"), r#"{"d":"é\"\n"}"#);
    assert_eq!(value(&options.clone().charset("latin1").unwrap(), b"\xe9", "text/plain"), r#"{"d":"é"}"#);
    assert_eq!(value(&options, b"\xff\xfe\xe9\x00", "Text/CSV; header=present"), r#"{"d":"é"}"#);
    assert_eq!(value(&options, b"\xe9", "application/sql; Charset=\"ISO-8859-1\""), r#"{"d":"é"}"#);
    assert_eq!(value(&options, b"\x89PNG", "image/png"), r#"{"d":"iVBORw==","e":"base64"}"#);
    assert_eq!(value(&options.clone().binary(true), b"hi", "text/plain"), r#"{"d":"aGk=","e":"base64"}"#);
    assert_eq!(value(&options.clone().binary(false), b"hi", "image/png"), r#"{"d":"hi"}"#);
    assert_eq!(options.clone().charset("klingon").unwrap_err().kind(), ErrorKind::InvalidOption);
    assert_eq!(options.id_field("r").build().unwrap_err().kind(), ErrorKind::InvalidOption);
}

#[test]
fn fragments_that_are_left_out_count_as_arrived() {
    let options = DocumentOptions::new().include(|fragment| fragment.body() != b"no");
    let fragments = [derived("nowhere", "no"), derived("a", "yes"), Fragment::new("no", "", 0)];
    assert_eq!(
        merge(&options, r#"{"id":"a"}"#, &fragments).unwrap(),
        r#"{"id":"a","representations":[{"data":"yes"}]}"#
    );
}

#[test]
fn a_failure_names_its_cause_and_hands_everything_back() {
    let utf16: Vec<u8> = "\u{feff}{\"id\":\"a\"}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Bytes, Fragment, &str); 9] = [
        (
            r#"{"id":"b"}"#.into(),
            derived("a", "t"),
            r#"fragment 1 names the container "a", which is not in the document"#,
        ),
        (r#"[{"id":"a"},{"id":"a"}]"#.into(), derived("a", "t"), "several objects have that identifier"),
        (r#"{"id":"a","representations":{}}"#.into(), derived("a", "t"), r#"whose "representations" is not an array"#),
        (r#"{"id":"a"}"#.into(), derived("a", &b"\xff"[..]), "fragment 1 is not UTF-8 text"),
        (r#"{"id":"a"}"#.into(), Fragment::new("{}", "", 0), "fragments 0 and 1 both lack container.id"),
        ("{\"id\":\"a\",\n]".into(), derived("a", "t"), "the document (fragment 0):2:1: "),
        (r#"{"id":"a"} {}"#.into(), derived("a", "t"), "has more than one JSON value (byte 11)"),
        ("".into(), derived("a", "t"), "is empty"),
        (utf16.into(), derived("a", "t"), "UTF-16"),
    ];
    for (document, fragment, expected) in cases {
        let error = merge(&DocumentOptions::new(), document, &[fragment]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn each_outcome_says_why_it_left() {
    let merger = DocumentOptions::new().max_bins(1).timeout(Duration::ZERO).build().unwrap();
    let document =
        |set, count| Fragment::new(r#"{"id":"a"}"#, set, 0).with_count(count).with_attributes([("filename", "d.json")]);
    let text = |set| Fragment::new("t", set, 1).with_attributes([("container.id", "a"), ("mime.type", "text/plain")]);

    assert!(merger.push(document("whole", 2)).is_empty());
    let [DocumentOutcome::Merged(merged)] = &merger.push(text("whole"))[..] else { panic!() };
    let attributes = merged.attributes();
    assert_eq!(
        ["mime.type", "filename", "eviction.reason", "eviction.explanation", "fragment.index"]
            .map(|name| attributes.get(name)),
        [
            Some("application/json"),
            Some("d.json"),
            Some("MAX_ENTRIES_THRESHOLD_REACHED"),
            Some("the set is complete, with 2 of 2 fragments"),
            None
        ]
    );

    assert!(merger.push(document("short", 3)).is_empty() && merger.push(text("short")).is_empty());
    let [DocumentOutcome::Partial(partial)] = &merger.push(text("headless"))[..] else { panic!() };
    assert_eq!(partial.document.to_bytes(), merged.to_bytes());
    assert_eq!((partial.missing.first(), partial.reason), (Some(&(2..3)), EvictionReason::Evicted));
    assert_eq!(partial.document.attributes().get("eviction.reason"), Some("BIN_MANAGER_FULL"));

    let [DocumentOutcome::Failed(unmerged)] = &merger.expire(Instant::now())[..] else { panic!() };
    assert_eq!(unmerged.attributes().get("eviction.reason"), Some("TIMEOUT"));
    assert!(unmerged.attributes().get("eviction.explanation").unwrap().contains("no document"));
}

#[test]
fn every_fragment_comes_back_exactly_once() {
    let merger = DocumentOptions::new().max_bins(4).timeout(Duration::ZERO).build().unwrap();
    // Every body differs, so that repeats are conflicts, and nothing may be dropped.
    let fragment = |n: u64| {
        let (set, index) = (n / 5, n % 5 % 4);
        let fragment = Fragment::new(format!(r#"{{"id":"a","n":{n}}}"#), set.to_string(), index)
            .with_count(4 + u64::from(set % 7 == 0));
        fragment.with_attributes((index > 0).then_some(("container.id", if n.is_multiple_of(61) { "b" } else { "a" })))
    };
    let next = std::sync::atomic::AtomicU64::new(0);
    let work = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
            .take_while(|&n| n < 20_000);
        let expired = |n| if n % 500 == 0 { merger.expire(Instant::now()) } else { Vec::new() };
        turns.flat_map(|n| merger.push(fragment(n ^ 6)).into_iter().chain(expired(n))).collect::<Vec<_>>()
    };
    let outcomes = std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(work)).map(|worker| worker.join().unwrap()));
    let (mut back, mut kinds) = (Vec::new(), [0; 4]);
    for outcome in outcomes.into_iter().flatten().chain(merger.drain()) {
        let spliced = |merged: fragmenta::Merged| {
            let document: Value = serde_json::from_slice(&merged.to_bytes()).unwrap();
            assert_eq!(document["representations"].as_array().map_or(0, Vec::len), merged.count() - 1);
            merged.fragments().collect()
        };
        let (kind, fragments) = match outcome {
            DocumentOutcome::Merged(merged) => (0, spliced(merged)),
            DocumentOutcome::Partial(partial) => (1, spliced(partial.document)),
            DocumentOutcome::Failed(unmerged) => (2, unmerged.fragments),
            DocumentOutcome::Rejected(rejected) => (3, vec![rejected.fragment]),
        };
        kinds[kind] += 1;
        back.extend(
            fragments.iter().map(|one| serde_json::from_slice::<Value>(one.body()).unwrap()["n"].as_u64().unwrap()),
        );
    }
    back.sort_unstable();
    assert!(back.into_iter().eq(0..20_000));
    assert!(!kinds.contains(&0), "{kinds:?}");
}

fn tree() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i32>().prop_map(Value::from),
        r#"[\\"{}\[\],:é]{0,4}"#.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 40, 4, |inner| {
        let key = prop::sample::select(vec!["id", "metadata", "representations", "k", "x"]).prop_map(String::from);
        prop_oneof![
            proptest::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            proptest::collection::vec((key, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Numbers the containers, and makes in `expected` the change that a fragment for each of those that can take one does.
fn plant(document: &mut Value, expected: &mut Value, in_metadata: bool, fragments: &mut Vec<Fragment>) {
    if let (Value::Array(ours), Value::Array(theirs)) = (&mut *document, &mut *expected) {
        ours.iter_mut().zip(theirs).for_each(|(one, other)| plant(one, other, in_metadata, fragments));
    }
    let Some(members) = document.as_object_mut() else { return };
    for (key, value) in members.iter_mut().filter(|(key, _)| !["id", "k"].contains(&key.as_str())) {
        plant(value, &mut expected[key], in_metadata, fragments);
    }
    if members.contains_key("id") {
        let id = format!("c\"{}", fragments.len());
        (document["id"], expected["id"]) = (json!(id), json!(id));
        match (in_metadata, &expected["metadata"], &expected["representations"]) {
            (true, Value::Null | Value::Object(_), _) => expected["metadata"]["k"] = json!("t"),
            (false, _, Value::Null) => expected["representations"] = json!([{"data": "t"}]),
            (false, _, Value::Array(_)) => {
                expected["representations"].as_array_mut().unwrap().push(json!({"data": "t"}))
            }
            _ => return (document["id"], expected["id"]) = (Value::Null, Value::Null),
        }
        fragments.push(derived(&id, "t"));
    }
}

proptest! {
    #![proptest_config(support::seeded(1000))]

    #[test]
    fn splicing_agrees_with_editing_a_tree(mut document in tree(), in_metadata: bool, pretty: bool) {
        let (mut expected, mut fragments) = (document.clone(), Vec::new());
        plant(&mut document, &mut expected, in_metadata, &mut fragments);
        let options = if in_metadata { DocumentOptions::new().metadata_key("k") } else { DocumentOptions::new() };
        let text = if pretty { format!("{document:#}") } else { document.to_string() };
        prop_assert_eq!(merge(&options, text, &fragments).unwrap().parse::<Value>().unwrap(), expected);
    }
}
