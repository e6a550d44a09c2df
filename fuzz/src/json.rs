//! `Json` has one answer, its fragments are JSON, and its verdict is that of serde_json.

use fragmenta::{ErrorKind, Json};
use serde::de::IgnoredAny;

use crate::choices::{Choices, is_encoded, stretched_seeds};
use crate::samples::{JSON, JSON_LINES, cases};
use crate::support::{grouped, outcome_of};

const PATHS: [&str; 12] = [
    "$",
    "$.a",
    "$.*",
    "$..b",
    "$[*].*",
    "$[1::2]",
    "$.a[0].b",
    "$.a[?@.b]",
    "$..[?@ > 1]",
    "$[*].b",
    "$..['a','b']",
    "$[?@.b < 0].c[*]",
];

pub fn seeds() -> Vec<Vec<u8>> {
    let item = r#"{"b": -1.5e3, "c": ["é\n\\", true, null]},"#;
    let long = [["[", item, "{\"b\": [0]}]"], ["", "{\"a\": [1, \"x\"], \"b\": {}}\n", "7"]];
    [cases("json", &[JSON, JSON_LINES]), stretched_seeds(10, long[0]), stretched_seeds(10, long[1])].concat()
}

pub(crate) fn is_json(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
}

pub fn check(data: &[u8]) {
    let (mut choices, ref input) = Choices::take_stretched(data);
    if is_encoded(input) {
        return;
    }
    let json = match (choices.flag(), choices.among(&PATHS)) {
        (true, path) => Json::new().path(path).unwrap(),
        (false, _) => Json::new(),
    };
    let grouping = choices.grouping();
    let (allow_nan, validate) = (choices.flag(), choices.among(&[true, true, true, false]));
    let json = json.multiple(choices.flag()).allow_nan(allow_nan).validate(validate);
    let json = json.max_depth(choices.limit().map_or(1024, |depth| depth as usize));
    let splitter = grouped!(json, grouping);
    let outcome = outcome_of(&splitter, input);
    choices.assert_answer(&splitter, input, &outcome);
    if validate && !allow_nan && !grouping.is_batched() {
        assert!(outcome.pieces.iter().all(|(_, bytes)| is_json(bytes)));
    }

    let values = Json::new().multiple(true).split(&input.to_vec().into());
    if values.as_ref().err().is_none_or(|error| error.kind() != ErrorKind::Limit) {
        let text = input.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(input);
        // Byte order marks and record separators may stand between values, which serde_json does not know.
        let may_have_marks = text.contains(&0x1E) || text.windows(3).any(|bytes| bytes == "\u{FEFF}".as_bytes());
        let is_one_value = values.is_ok_and(|values| values.len() == 1);
        assert!(is_one_value == is_json(text) || (is_one_value && may_have_marks));
    }
}
