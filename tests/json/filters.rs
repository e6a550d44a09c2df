//! Filters, against the examples of RFC 9535 and against another implementation.

use fragmenta::{ErrorKind, Json};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::seeded;

fn passes(filter: &str, value: &str) -> bool {
    let splitter = Json::new().path(&format!("$[?{filter}]")).unwrap().allow_nan(true);
    !splitter.split(&format!("[{value}]").into()).unwrap().is_empty()
}

#[test]
fn comparisons_are_those_of_the_standard() {
    let value =
        r#"{"obj":{"x":"y"},"arr":[2,3],"same":[2.0, 3e0],"yes":true,"ab":{"a":1,"b":2},"ba":{"b":2,"\u0061":1}}"#;
    let holding = [
        "@.absent1 == @.absent2",
        "@.absent1 <= @.absent2",
        "@.absent != 'g'",
        "@.obj != @.arr",
        "@.arr <= @.arr",
        "@.arr == @.same",
        "@.ab == @.ba",
        "@.yes >= true",
        "@.arr[-1] == 3",
        "count(@.arr[::-1]) == 2",
    ];
    let failing = ["13 == '13'", "@.obj <= @.arr", "1 >= @.arr", "@.yes > false", "@.yes >= false", "@.obj > @.ab"];
    holding.iter().for_each(|filter| assert!(passes(filter, value), "{filter}"));
    failing.iter().for_each(|filter| assert!(!passes(filter, value), "{filter}"));
}

#[test]
fn numbers_of_any_size_are_compared() {
    assert!(passes("@ == 505874924095815681", "505874924095815681"));
    assert!(!passes("@ == 505874924095815681", "505874924095815680"));
    assert!(passes("@ > 1e300", "1e999") && passes("@ < 0", "-Infinity"));
    assert!(!passes("@ == @", "NaN"));
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    assert!(passes("@.a == 2", r#"{"a":1,"b":{"a":3},"a":2}"#));
    assert!(passes("@.a == 2", r#"{"a":1,"\u0061":2}"#));
    assert!(passes("@['/'] == 2", r#"{"/":1,"\/":2}"#));
}

#[test]
fn what_would_overflow_the_stack_is_refused() {
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    for path in ["$[?@..a]", "$[?@ == @]"] {
        assert_eq!(
            Json::new().path(path).unwrap().split(&deep.clone().into()).unwrap_err().kind(),
            ErrorKind::Unsupported
        );
    }
    for opener in ["(", "@[?", "length("] {
        assert!(Json::new().path(&format!("$[?{}", opener.repeat(100_000))).is_err());
    }
}

fn value() -> impl Strategy<Value = String> {
    select(&["1", "2.5", "-3", "\"a\"", r#""b\"]""#, "\"é\"", "null", "true"][..])
        .prop_map(String::from)
        .prop_recursive(3, 20, 3, |inner| {
            let object = proptest::collection::btree_map(select(&["a", "b", "c"][..]), inner.clone(), 0..4);
            prop_oneof![
                proptest::collection::vec(inner, 0..4).prop_map(|values| format!("[ {}]", values.join(" ,"))),
                object.prop_map(|members| {
                    format!(
                        "{{{}\n}}",
                        members
                            .iter()
                            .map(|(key, value)| format!("\"{key}\" : {value}"))
                            .collect::<Vec<_>>()
                            .join(", ")
                    )
                }),
            ]
        })
}

const SEGMENTS: &[&str] = &[".a", "['b']", "[0]", ".*", "..a", "[1:]", "[-2::-1]", "[0,'a',0]", "[?@ > 1]", "..[::2]"];
const TESTS: &[&str] = &[
    "!@#",
    "count(@#) > 1",
    "value(@#) == 1",
    "length(value(@#)) >= 2",
    "search(value(@#), 'a|é')",
    "@# && @.b || @[1]",
];

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn queries_pick_what_a_library_picks(
        value in value(),
        segments in proptest::collection::vec(select(SEGMENTS), 0..3),
        test in select(TESTS),
    ) {
        let filter = test.replace('#', &segments.concat());
        let tree = serde_json::from_str(&format!("[{value}]")).unwrap();
        let theirs = serde_json_path::JsonPath::parse(&format!("$[?{filter}]")).unwrap().query(&tree);
        prop_assert_eq!(passes(&filter, &value), !theirs.is_empty(), "{}", filter);
    }
}

#[test]
fn a_regex_cannot_close_the_group_that_anchors_it() {
    assert!(!passes(r#"match(@, "a)|(b")"#, r#""axx""#));
    assert!(passes(r#"match(@, "(a)|(b)")"#, r#""b""#));
}
