//! The cases that every interface shares.

use base64::Engine;
use serde_json::Value;

use crate::support::{Scratch, failed, mentions, succeeded};

fn decode(text: &Value) -> Vec<u8> {
    base64::engine::general_purpose::STANDARD.decode(text.as_str().unwrap()).unwrap()
}

fn plain(text: &Value) -> Vec<u8> {
    text.as_str().unwrap().into()
}

/// What XML says, whatever its prefixes, quotes and order of attributes.
fn meaning(xml: &[u8]) -> Vec<String> {
    let is_latin1 = str::from_utf8(xml).is_err();
    let text: String = if is_latin1 {
        xml.iter().map(|&byte| char::from(byte)).collect()
    } else {
        String::from_utf8_lossy(xml).into()
    };
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(&text, options).unwrap();
    let describe = |node: roxmltree::Node| {
        let mut attributes: Vec<_> = node.attributes().map(|it| (it.namespace(), it.name(), it.value())).collect();
        attributes.sort_unstable();
        let name = (node.tag_name().namespace().unwrap_or_default(), node.tag_name().name());
        format!("{} {name:?} {attributes:?} {:?}", node.ancestors().count(), node.text())
    };
    document.descendants().filter(|node| node.is_element() || node.is_text()).map(describe).collect()
}

fn check(case: &Value) {
    let (name, args) = (case["name"].as_str().unwrap(), case["args"].as_array().unwrap());
    let input = case.get("input").map_or_else(|| decode(&case["input_b64"]), plain);
    let scratch = Scratch::with(&[]);
    scratch.write(name, &input);
    let mut split = scratch.command("split");
    split.args(args.iter().map(|arg| arg.as_str().unwrap()));
    // What these leave out is in the folder only on request.
    let leaves_out = args.iter().filter_map(Value::as_str).any(|arg| arg.contains("[?") || arg == "--omit");
    let output = split.args(leaves_out.then_some("--restorable")).args([name, "-o", "parts"]).output().unwrap();
    if let Some(error) = case["error"].as_object() {
        let message = failed(1, output);
        error.get("line").inspect(|line| mentions(&message, &[&format!("{name}:{line}:")]));
        error.get("byte").inspect(|byte| mentions(&message, &[&format!("(byte {byte})")]));
        // In these patterns a dot stands for what differs between the interfaces: `_` or `-`.
        error.get("mentions").inspect(|word| mentions(&message, &[&word.as_str().unwrap().replace('.', "-")]));
        return assert_eq!(scratch.list("."), [name]);
    }
    succeeded(output);
    let parts = scratch.parts("parts");
    let key = ["fragments", "fragments_b64", "json", "xml"].into_iter().find(|key| case.get(key).is_some()).unwrap();
    let expected = case[key].as_array().unwrap();
    assert_eq!(parts.len(), expected.len());
    for (part, expected) in parts.iter().zip(expected) {
        assert!(part.len() as u64 <= case["max_size"].as_u64().unwrap_or(u64::MAX));
        match key {
            "fragments" => assert_eq!(*part, plain(expected)),
            "fragments_b64" => assert_eq!(*part, decode(expected)),
            "json" => assert_eq!(serde_json::from_slice::<Value>(part).unwrap(), *expected),
            _ => assert_eq!(meaning(part), meaning(&plain(expected))),
        }
    }
    if args[0] != "archive" {
        let restored = succeeded(scratch.command("merge parts").output().unwrap());
        assert_eq!(restored, case.get("decoded_b64").map_or(input, decode));
    }
}

#[test]
fn each_case_splits_as_it_says_and_merges_back() {
    let cases = include_str!("../../../tests/data/cases.jsonl").lines().map(|line| serde_json::from_str(line).unwrap());
    let cases: Vec<Value> = cases.collect();
    let failing = cases.iter().filter(|case| std::panic::catch_unwind(|| check(case)).is_err());
    assert_eq!(failing.map(|case| &case["id"]).collect::<Vec<_>>(), [] as [&Value; 0]);
}
