use fragmenta::{Content, Json};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::seeded;
use crate::{KEEP, SKIP, assert_refused, assert_reversible, edited, merge_changed, try_edits};

const PATHS: &[&str] = &[
    "$.items",
    "$.*",
    "$.items[*].x",
    "$.items[*].*",
    "$.items[*][*]",
    "$.items[::2]",
    "$.items[1:3]",
    "$.items[?@.x]",
    "$..x",
];

fn value() -> impl Strategy<Value = Value> {
    let leaf = proptest::sample::select(vec![json!(1), json!(true), json!("old"), json!("old\\\",]}:")]);
    leaf.prop_recursive(3, 12, 4, |inner| {
        let members = btree_map("x|y|z\"|,\\\\", inner.clone(), 0..4).prop_map(Value::from_iter);
        prop_oneof![vec(inner, 0..4).prop_map(Value::from), members]
    })
}

fn without_holes(value: &mut Value) {
    match value {
        Value::Array(items) => items.retain_mut(|item| (without_holes(item), *item != "hole").1),
        Value::Object(members) => members.retain(|_, item| (without_holes(item), *item != "hole").1),
        _ => {}
    }
}

proptest! {
    #![proptest_config(seeded(800))]

    #[test]
    fn edits_and_skips_agree_with_a_tree(
        items in vec(value(), 0..6),
        (pretty, envelope) in any::<(bool, bool)>(),
        path in proptest::sample::select(PATHS),
        batch in 0..4_u64,
        actions in vec(0..4_usize, 1..8),
    ) {
        let document = json!({"a": "old", "items": items, "x": [1.0, "old"]});
        let text = if pretty { format!("{document:#}\n") } else { document.to_string() };
        let (content, json) = (Content::from(text.clone()), Json::new().path(path).unwrap().allow_unmatched(true));
        let single = json.split(&content).unwrap();
        let json = if batch > 0 { json.batch(batch) } else { json };
        let parts = json.envelope(envelope).split(&content).unwrap();
        assert_reversible(&parts, text.as_bytes());
        if parts.is_empty() {
            return Ok(());
        }

        let action = |index: usize| actions[index % actions.len()];
        let merged = merge_changed(&parts, |part| {
            let [prefix, body, _, _, suffix] = part.slices().map(|slice| str::from_utf8(slice).unwrap());
            let changed: Value = serde_json::from_str(&[prefix, &body.replace("old", "new"), suffix].concat()).unwrap();
            match action(part.index() as usize) {
                0 => part,
                1 => part.replace(format!("\u{FEFF}{changed:#}\r\n")),
                _ => part.skip(),
            }
        });

        let mut model = text.clone();
        for item in single.ranges().rev() {
            let owner = parts.ranges().position(|range| range.contains(&item.start)).unwrap();
            let item = item.start as usize..item.end as usize;
            match action(owner) {
                0 => {}
                1 => model.replace_range(item.clone(), &text[item].replace("old", "new")),
                _ => model.replace_range(item, "\"hole\""),
            }
        }
        let mut model: Value = serde_json::from_str(&model).unwrap();
        without_holes(&mut model);
        prop_assert_eq!(serde_json::from_slice::<Value>(&merged.unwrap()).unwrap(), model);
    }
}

#[test]
fn skips_keep_the_layout() {
    let parts = || Json::new().split(&"[\n  1,\n  2,\n  3\n]\n".into());
    assert_eq!(edited(parts(), &[SKIP, KEEP, KEEP]), "[\n  2,\n  3\n]\n");
    assert_eq!(edited(parts(), &[KEEP, SKIP, KEEP]), "[\n  1,\n  3\n]\n");
    assert_eq!(edited(parts(), &[SKIP, KEEP, SKIP]), "[\n  2\n]\n");
    assert_eq!(edited(parts(), &[SKIP, SKIP, SKIP]), "[\n]\n");
}

#[test]
fn a_batch_may_gain_and_lose_items() {
    let parts = || Json::new().batch(2).split(&"[1,2,3,4,5]".into());
    assert_eq!(edited(parts(), &["[ ]", "[3, 3.50, 4]\n", "[]"]), "[3, 3.50, 4]");
    let members = Json::new().path("$.*").unwrap().batch(1).split(&r#"{"a":1,"b":2}"#.into());
    assert_eq!(edited(members, &["{}", r#"{"c":3,"d":4}"#]), r#"{"c":3,"d":4}"#);
}

#[test]
fn json_lines_stay_lines() {
    let content = "{\"a\": 1}\r\n2\r\n[3]\r\n".into();
    let pretty = "{\n  \"a\": \"x y\"\n}\n";
    assert_eq!(edited(Json::new().split(&content), &[pretty, SKIP, KEEP]), "{\"a\":\"x y\"}\r\n[3]\r\n");
    assert_eq!(edited(Json::new().batch(2).split(&content), &["1\n[\n2\n]", KEEP]), "1\n[2]\r\n[3]\r\n");
    assert_eq!(edited(Json::new().split(&"{\n}\n".into()), &[pretty]), pretty);
}

#[test]
fn top_level_values_do_not_run_together() {
    let parts = || Json::new().split(&"{}{}{}".into());
    assert_eq!(edited(parts(), &["1", "2", "3"]), "1\n2\n3");
    assert_eq!(edited(parts(), &["1", SKIP, "3"]), "1\n3");
}

#[test]
fn what_does_not_fit_is_refused() {
    let parts = || Json::new().split(&"[1,2]".into());
    let error = try_edits(parts(), &[KEEP, "{\n  \"a\" 1}"]).unwrap_err();
    assert_eq!((error.offset(), error.line(), error.column()), (Some(8), Some(2), Some(7)));
    assert_refused(Err::<(), _>(error), "edited fragment 1");
    assert_refused(try_edits(parts(), &["1 2", KEEP]), "2 values");
    assert_refused(try_edits(parts(), &["\n", KEEP]), "it is empty");
    assert_refused(try_edits(parts(), &["NaN", KEEP]), "fragment 0");
    assert_eq!(edited(Json::new().allow_nan(true).split(&"[1,2]".into()), &["NaN", KEEP]), "[NaN,2]");
    assert_refused(try_edits(Json::new().batch(2).split(&"[1,2]".into()), &["{}"]), "an array is expected");
}

#[test]
fn an_envelope_may_be_rewritten_but_not_changed() {
    let content = r#"{"type":"C","bbox":[1.0],"big":0,"features":[1,2]}"#.into();
    let parts = || Json::new().path("$.features").unwrap().envelope(true).omit("$.big").unwrap().split(&content);
    let rewritten = r#"{"bbox": [1], "features": [7, 8], "type": "\u0043"}"#;
    assert_eq!(edited(parts(), &[rewritten, SKIP]), r#"{"type":"C","bbox":[1.0],"big":0,"features":[7, 8]}"#);
    assert_refused(try_edits(parts(), &[KEEP, &rewritten.replace("[1]", "[2]")]), "around its items has changed");
}

#[test]
fn json_lines_stay_lines_under_a_path() {
    let split = |text: &'static str| Json::new().path("$.a").unwrap().split(&text.into());
    let pretty = "{\n  \"x\": \"y z\"\n}\n";
    let lines = split("\n{\"a\":[1]}\r\n{\"a\":[2,3]}\r\n");
    let expected = "\n{\"a\":[{\"x\":\"y z\"}]}\r\n{\"a\":[2,[4, 5]]}\r\n";
    assert_eq!(edited(lines, &[pretty, KEEP, "[4, 5]"]), expected);
    assert_eq!(edited(split("{\"a\":1}\n{}"), &["[\n]"]), "{\"a\":[]}\n{}");
    // One document, and several that are laid out over lines, take the edit as it is.
    assert_eq!(edited(split("{\"a\":1}\n"), &["[\n]"]), "{\"a\":[\n]}\n");
    assert_eq!(edited(split("{\n\"a\":1}\n{}"), &["[\n]"]), "{\n\"a\":[\n]}\n{}");
}

#[test]
fn keys_may_be_sorted_around_and_between_the_items() {
    let content = r#"{"z":0,"d":{"k":1},"a":{"k":2},"b":0,"c":{"k":3}}"#.into();
    let parts = || Json::new().path("$[?@.k]").unwrap().envelope(true).batch(9).split(&content);
    let sorted = r#"{"a": {"k": 5}, "b": 0, "d": {"k": 6}, "z": 0}"#;
    let expected = r#"{"z":0,"a": {"k": 5},"d": {"k": 6},"b":0,"c":7}"#;
    assert_eq!(edited(parts(), &[sorted, r#"{"b":0,"c":7,"z":0}"#]), expected);
    for changed in [r#"{"b":1,"c":7,"z":0}"#, r#"{"c":7,"z":0}"#] {
        assert_refused(try_edits(parts(), &[KEEP, changed]), "around its items has changed");
    }
}
