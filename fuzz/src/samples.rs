//! Content to start from: the inputs of the tests.

use std::path::Path;
use std::{env, fs};

use fragmenta::{Content, Csv, Delimiter, Fragments, Json, Lines, Splitter, Xml};
use serde_json::Value;

use crate::choices::seed;

pub const JSON: &str = r#"{"a": [{"b": 1.10, "c": "x\"é"}, [true, null], "y", -2e3], "b": {"a": [], "b": 0}}"#;
pub const XML: &str =
    r#"<?xml version="1.0"?><r xmlns="u" xmlns:p="v"><e a="1">&lt;</e> <!--c--><p:e><e/></p:e><e/></r>"#;
pub const CSV: &str = "\u{FEFF}a,b\r\n1,\"x\r\n\"\"y\"\r\n\r\n2,z\r\n3,w";
pub const JSON_LINES: &str = "{\"a\": 1, \"b\": {\"c\": [1.5, null]}}\n{\"a\": \"x\"}\n\n{\"a\": 1, \"d\": true}\n";

/// Writes the seeds into the folder that `FUZZ_CORPUS` names, if it is set.
pub fn sow(seeds: fn() -> Vec<Vec<u8>>) {
    let Some(folder) = env::var_os("FUZZ_CORPUS") else { return };
    for (number, seed) in seeds().iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed-{number}")), seed).unwrap();
    }
}

/// The inputs of the shared cases for this splitter, and `more`, each with a few choices.
pub fn cases(splitter: &str, more: &[&str]) -> Vec<Vec<u8>> {
    let cases = include_str!("../../tests/data/cases.jsonl").lines().map(|line| line.parse::<Value>().unwrap());
    let cases: Vec<Value> = cases.filter(|case| case["args"][0] == splitter).collect();
    let inputs = cases.iter().filter_map(|case| case["input"].as_str()).chain(more.iter().copied());
    inputs.flat_map(|input| (0..3).map(move |choice| seed(&[choice; 5], input.as_bytes()))).collect()
}

/// One way to split, with content that suits it.
#[derive(Clone, Copy)]
pub struct Way {
    pub sample: &'static str,
    pub splitter: fn() -> Box<dyn Splitter>,
}

pub const WAYS: [Way; 12] = [
    Way { sample: JSON, splitter: || Box::new(Json::new().path("$.a").unwrap()) },
    Way { sample: JSON, splitter: || Box::new(Json::new().path("$.a").unwrap().batch(2)) },
    Way { sample: JSON, splitter: || Box::new(Json::new().path("$.*.*").unwrap()) },
    Way { sample: JSON, splitter: || Box::new(Json::new().path("$..b").unwrap().batch(2)) },
    Way { sample: JSON, splitter: || Box::new(Json::new().path("$.a").unwrap().envelope(true)) },
    Way { sample: JSON_LINES, splitter: || Box::new(Json::new().multiple(true)) },
    Way { sample: XML, splitter: || Box::new(Xml::new()) },
    Way { sample: XML, splitter: || Box::new(Xml::new().element("e").unwrap().batch(2)) },
    Way { sample: XML, splitter: || Box::new(Xml::new().envelope(true)) },
    Way { sample: CSV, splitter: || Box::new(Csv::new().batch(2)) },
    Way { sample: CSV, splitter: || Box::new(Lines::new().header_lines(1).trim(true)) },
    Way { sample: CSV, splitter: || Box::new(Delimiter::new(",")) },
];

impl Way {
    pub fn fragments(self) -> Fragments {
        (self.splitter)().split(&Content::from(self.sample).with_identifier("set")).unwrap()
    }
}
