//! Any path is compiled or refused, and picks what serde_json_path picks from a tree.

use fragmenta::Json;
use serde_json::Value;
use serde_json_path::JsonPath;

/// The keys are in order, as they are in a `Value`.
const DOCUMENT: &str =
    r#"{"": 7, "a": [{"b": 1, "c": "x"}, [2, {"b": [3]}], "y", 4, false], "b": {"a": 5, "b'\"": 6}, "é": 8}"#;

pub fn seeds() -> Vec<Vec<u8>> {
    let paths = ["$.a[0].b", "$..b", "$.*[1:4:2]", r#"$['b']["b'\""]"#, r"$['\u00e9']", "$.a[?@.b == 1 || !@.c]"];
    paths
        .into_iter()
        .chain(["$..[?length(@) > 0 && match(@.c, 'x')]", "$.a[?count(@.*) > 1].*"])
        .map(Vec::from)
        .collect()
}

pub fn check(data: &[u8]) {
    let Ok(path) = str::from_utf8(data) else { return };
    let Ok(json) = Json::new().path(path) else { return };
    let ours: Vec<Value> = match json.split(&DOCUMENT.into()) {
        Ok(items) => items.bodies().map(|body| serde_json::from_slice(body).unwrap()).collect(),
        Err(_) => Vec::new(),
    };
    if misleads_the_library(path) {
        return;
    }
    let Ok(path) = JsonPath::parse(path) else { return assert!(is_beyond_the_library(path)) };
    let tree = DOCUMENT.parse::<Value>().unwrap();
    let mut found: Vec<_> = path.query_located(&tree).into_iter().map(|it| (pointer(&it), it.node())).collect();
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found.dedup_by(|inner, outer| inner.0.starts_with(&outer.0));
    let outermost: Vec<&Value> = found.iter().map(|(_, value)| *value).collect();
    // A path of names and indexes gives the elements of the array that it ends at.
    let is_opened = matches!(outermost[..], [Value::Array(elements)] if *elements == ours);
    assert!(is_opened || ours.iter().eq(outermost.iter().copied()), "{ours:?} is not {outermost:?}");
}

/// serde_json_path orders values of any kind under `>` and `<=`, rounds long integers, and misses negative indexes.
fn misleads_the_library(path: &str) -> bool {
    let tight: String = path.split_whitespace().collect();
    let has_long_number = tight.split(|letter: char| !letter.is_ascii_digit()).any(|digits| digits.len() > 15);
    has_long_number || [">", "<=", "[-"].iter().any(|token| tight.contains(token))
}

/// serde_json_path alone refuses surrogates in lower case, whitespace before `..`, and numbers beyond `f64`.
fn is_beyond_the_library(path: &str) -> bool {
    let is_large = |after: &str| after.trim_start_matches('+').bytes().take_while(u8::is_ascii_digit).count() > 2;
    let path = path.to_lowercase().replace(['\t', '\n', '\r'], " ");
    path.contains(r"\ud") || path.contains(" ..") || path.split('e').skip(1).any(is_large)
}

fn pointer(node: &serde_json_path::LocatedNode) -> Vec<String> {
    node.location().iter().map(ToString::to_string).collect()
}
