use fragmenta::{ErrorKind, Json};

pub fn parts(splitter: Json, text: &'static str) -> Vec<String> {
    splitter
        .split(&text.into())
        .unwrap()
        .iter()
        .map(|part| String::from_utf8(part.to_bytes().into()).unwrap())
        .collect()
}

pub fn at(path: &str) -> Json {
    Json::new().path(path).unwrap()
}

#[test]
fn an_error_says_where_and_what() {
    let content = fragmenta::Content::from("[\n{\"a\":1},\n{\"a\":2} {\"a\":3}\n]").with_name("orders.json");
    let error = Json::new().split(&content).unwrap_err();
    assert_eq!(error.to_string(), "orders.json:3:9: expected ',' or ']', found '{' (byte 19)");
}

#[test]
fn an_absent_path_lists_the_arrays() {
    let error = at("$.items").split(&r#"{"data":{"items":[{"x":[2]}]},"odd key":[1]}"#.into()).unwrap_err();
    assert_eq!(error.hint(), Some(r#"there are arrays at $.data.items, $.data.items[*].x[*], $["odd key"]"#));
}

#[test]
fn members_carry_their_keys_in_streams_too() {
    let mut feeder = at("$.*").feeder().unwrap();
    let mut keys = Vec::new();
    for byte in br#"{"a\"b" : 1, "\u00e9":[2], "\ud800\\":"x\ny"}"# {
        for member in feeder.feed(&[*byte]).map(Result::unwrap) {
            keys.push((member.attributes().get("json.key").unwrap().to_owned(), member.text().unwrap().into_owned()));
        }
    }
    assert_eq!(
        keys,
        [("a\"b", "1"), ("é", "[2]"), ("\u{fffd}\\", "x\ny")].map(|(key, text)| (key.into(), text.into()))
    );
}

#[test]
fn a_feeder_yields_an_item_with_its_last_byte() {
    let mut feeder = Json::new().feeder().unwrap();
    assert_eq!(feeder.feed(br#"[{"a":1}"#).count(), 1);
    assert_eq!(feeder.feed(b",12").count(), 0);
    assert_eq!(feeder.finish().next().unwrap().unwrap_err().offset(), Some(11));
}

#[test]
fn filters_see_values_and_may_stand_anywhere() {
    let text = r#"{"o":[{"p":5,"n":"a"},{"p":12.0,"n":"b","big":1e999},7,{"\u0070":40,"n":"c"}]}"#;
    assert_eq!(parts(at("$.o[?@.p > 10].n"), text), [r#""b""#, r#""c""#]);
    assert_eq!(parts(at("$.o[?match(@.n, '[ab]')].p"), text), ["5", "12.0"]);
    assert_eq!(parts(at("$[?@ > 1]").batch(9), "[1,2,3,0,4]"), ["[2,3]", "[4]"]);
}

#[test]
fn what_one_pass_cannot_follow_is_refused_by_name() {
    let cases = [("$[-1]", "negative index"), ("$[0,1]", "list"), ("$[::-1]", "backward"), ("$[?@.a == $.b]", "root")];
    for (path, name) in cases {
        let error = Json::new().path(path).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidOption && error.message().contains(name), "{error}");
    }
}

#[test]
fn escapes_in_a_path_may_have_either_case_and_may_be_cut_off() {
    let content = r#"{"😀": {"\\ud": "😀"}}"#.into();
    for path in [r"$['\ud83d\ude00']['\\ud']", r"$['\uD83D\uDe00'][?@ == '\ud83d\ude00']"] {
        assert_eq!(Json::new().path(path).unwrap().split(&content).unwrap().get(0).unwrap().text().unwrap(), "😀");
        for end in path.match_indices(['u', 'd', 'D', '0']).map(|(at, _)| at + 1) {
            assert_eq!(Json::new().path(&path[..end]).unwrap_err().kind(), ErrorKind::InvalidOption);
        }
    }
}

#[test]
fn nesting_is_refused_where_it_passes_the_limit() {
    let nested = |depth| fragmenta::Content::from("[".repeat(depth) + &"]".repeat(depth));
    assert_eq!(Json::new().split(&nested(1024)).unwrap().len(), 1);
    let error = Json::new().split(&nested(1025)).unwrap_err();
    assert_eq!((error.kind(), error.offset()), (ErrorKind::Limit, Some(1024)));
}

/// Each selector is refused if invalid, and otherwise refused by name or in agreement with the suite.
#[test]
#[ignore = "needs FRAGMENTA_SUITES"]
fn jsonpath_compliance_suite() {
    use serde_json::Value;
    let file = std::path::Path::new(&std::env::var_os("FRAGMENTA_SUITES").unwrap()).join("jsonpath-cts.json");
    let suite: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let (mut agreed, mut faults) = (0, Vec::new());
    for case in suite["tests"].as_array().unwrap() {
        let selector = case["selector"].as_str().unwrap();
        let splitter = match (Json::new().path(selector), case["invalid_selector"] == true) {
            (Err(_), true) => continue,
            (Err(error), false) if error.message().contains("unsupported") => continue,
            (Ok(splitter), false) => splitter,
            (other, _) => {
                faults.push(format!("{selector:?}: {:?}", other.map(drop)));
                continue;
            }
        };
        let paths = case.get("result_paths").unwrap_or_else(|| &case["results_paths"][0]).as_array().unwrap();
        let values = case.get("result").unwrap_or_else(|| &case["results"][0]).as_array().unwrap();
        let mut matches: Vec<(&str, &Value)> = paths.iter().map(|path| path.as_str().unwrap()).zip(values).collect();
        matches.sort_by_key(|(path, _)| *path);
        matches.dedup_by(|(inner, _), (outer, _)| inner.starts_with(*outer));
        let mut expected: Vec<&Value> = matches.into_iter().map(|(_, value)| value).collect();
        // Only a path of names and indexes is valid where a filter wants a single value.
        let is_definite = serde_json_path::JsonPath::parse(&format!("$[?{selector} == 1]")).is_ok();
        if let (true, &[only]) = (is_definite, &expected[..]) {
            expected = only
                .as_array()
                .map_or_else(|| Vec::from_iter(Some(only).filter(|only| !only.is_null())), |all| all.iter().collect());
        }
        let found = match splitter.split(&case["document"].to_string().into()) {
            Ok(items) => {
                items.bodies().map(|body| serde_json::from_slice::<Value>(body).unwrap().to_string()).collect()
            }
            Err(error) if error.message().contains("leads to nothing") => Vec::new(),
            Err(error) => vec![error.to_string()],
        };
        let sorted = |mut texts: Vec<String>| {
            texts.sort();
            texts
        };
        let (found, expected) = (sorted(found), sorted(expected.iter().map(|value| value.to_string()).collect()));
        if found == expected { agreed += 1 } else { faults.push(format!("{selector:?}: {found:?}, not {expected:?}")) }
    }
    assert!(faults.is_empty() && agreed > 350, "{agreed} agreed, and not:\n{}", faults.join("\n"));
}

#[test]
fn a_name_matches_its_key_however_that_is_spelled_and_no_other() {
    let names = ["", "a", "ab", "abcdef", "abcdefg", "abcdefgh", "abcdefgi", "a\"", "a\\", "a\\b", "é", "éa"];
    let escaped = |name: &str| name.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
    let spellings = |name: &str| {
        let (first, rest) = name.split_at(name.chars().next().map_or(0, char::len_utf8));
        [
            serde_json::to_string(name).unwrap(),
            format!("\"{}\"", escaped(name)),
            format!("\"{first}{}\"", escaped(rest)),
        ]
    };
    let members = names.iter().enumerate().flat_map(|(at, name)| spellings(name).map(|key| format!("{key}:{at}")));
    let text = format!("[{{{}}}]", members.collect::<Vec<_>>().join(",")).leak();
    for (number, name) in names.iter().enumerate() {
        for start in ["$[*]", "$.."] {
            let path = format!("{start}[{}]", serde_json::to_string(name).unwrap());
            assert_eq!(parts(at(&path), text), vec![number.to_string(); 3], "{path}");
        }
    }
}

#[test]
fn a_search_finds_each_spelling_of_a_key_and_no_other_string() {
    let long = "n".repeat(62);
    let names = [
        ("id", r"i\u0064"),
        ("", ""),
        ("a/b", r"a\/b"),
        ("q\"", r#"q\""#),
        ("é", r"\u00e9"),
        (&long, &long),
        ("nine byte", "nine byte"),
    ];
    for (name, spelling) in names {
        let key = serde_json::Value::from(name);
        let decoys = format!(
            r#""x\"{spelling}":0,"{spelling}x":{key} ,"text":"{}""#,
            key.to_string().replace('\\', "").replace('"', "\\\"")
        );
        // The padding moves the keys across every edge of a word, a stride and a block.
        let record = |pad: usize| format!(r#"{{{decoys},{:pad$}{key}:1,"in":{{"{spelling}" :2}}}}"#, "");
        let text = format!("[{}]", (0..300).map(record).collect::<Vec<_>>().join(","));
        for (path, expected) in
            [(format!("$[*][{key}]"), "1"), (format!("$..[{key}]"), "12"), (format!("$[?@[{key}]==1].in.*"), "2")]
        {
            let found = at(&path).split(&text.clone().into()).unwrap();
            assert_eq!(
                found.bodies().flatten().copied().collect::<Vec<_>>(),
                expected.repeat(300).as_bytes(),
                "{path}"
            );
        }
    }
}
