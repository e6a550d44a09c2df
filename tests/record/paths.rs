//! RecordPath: the manual's examples, the corners, and the errors.

use fragmenta::ErrorKind;
use fragmenta::record::RecordPath;
use proptest::prelude::*;

use crate::support::seeded;

const MANUAL: &str = include_str!("../../docs/record-path.md");

fn values(path: &str, record: &str) -> String {
    RecordPath::new(path).and_then(|path| path.evaluate(record)).unwrap_or_else(|e| panic!("{path}: {e}")).join(", ")
}

fn manual_examples() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = MANUAL.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` | `"));
    rows.map(|(path, rest)| (path, rest.split_once("` |").unwrap().0))
}

#[test]
fn the_manuals_examples_hold_and_cover_every_function() {
    let record = MANUAL.split_once("```json").unwrap().1.split_once("```").unwrap().0;
    for (path, expected) in manual_examples() {
        assert_eq!(values(path, record), expected, "{path}");
    }
    let unknown = RecordPath::new("nope(/a)").unwrap_err();
    let functions: Vec<_> = unknown.hint().unwrap().strip_prefix("the functions are ").unwrap().split(", ").collect();
    assert_eq!(functions.len(), 47);
    for name in functions {
        assert!(manual_examples().any(|(path, _)| path.contains(&format!("{name}("))), "{name} has no example");
    }
}

#[test]
fn corners() {
    let record = r#"{"v":[1,2,3],"n":5,"a.b":1,"m":{"x":1,"y":{"n":7}},"big":12345678901234567890123,"s":"añb"}"#;
    for (path, expected) in [
        ("/v[-4]", ""),
        ("/v[3]", ""),
        ("/v[-3..-1]", "1, 2, 3"),
        ("/v[1..9000000000]", "2, 3"),
        ("/v/x", "null"),
        ("//n", "5, 7"),
        ("/m//*", r#"1, {"n":7}, 7"#),
        ("/m[*]", r#"1, {"n":7}"#),
        ("/n!=4", "true"),
        ("/n = 5 or /n = 6 and /n = 7", "true"),
        ("(/n = 5 OR /n = 6) and /n = 7", "false"),
        ("/n = 5 or toNumber(/s) = 1", "true"),
        ("/v[*][. = 1 or . > 2 and not(. = 4)]", "1, 3"),
        ("..", ""),
        ("/n = '5'", "true"),
        ("/n > '4.5'", "true"),
        ("/s > 4", "false"),
        ("-0.5 < -0.25", "true"),
        ("/a.b", "1"),
        ("./n", "5"),
        ("/v[*][. < /m/y/n][. != 2]", "1, 3"),
        ("/v[*]/../n", "5"),
        ("/big > 12345678901234567890122", "true"),
        ("add(/big, 1)", "12345678901234567890124"),
        ("divide(/n, 2.0)", "2.5"),
        ("substring(/s, 1, 2)", r#""ñ""#),
        ("substring(/s, 5, 2)", r#""""#),
        ("substringAfter(/s, 'z')", r#""añb""#),
        ("toUpperCase(/none)", "null"),
        ("count(/none)", "0"),
        ("matchesRegex(/s, 'a|añb')", "true"),
        ("replaceRegex(/s, '(?<=a)(?<x>.)', '\\$${x}')", r#""a$ñb""#),
        ("replaceRegex(/s, '(a)', '$10')", r#""a0ñb""#),
        ("base64Decode('YQ')", r#""a""#),
        ("-0 >= 0.0", "true"),
        ("containsRegex('xay', substring(/s, 0, 1))", "true"),
        ("hash('abc', 'SHA-1')", r#""a9993e364706816aba3e25717850c26c9cd0d89d""#),
        ("hash('abc', 'sha-256')", r#""ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad""#),
        ("base64Encode(toBytes('é', 'ISO-8859-1'))", r#""6Q==""#),
        ("toDate('10/Oct/2000:13:55:36 -0700', 'dd/MMM/yyyy:HH:mm:ss Z')", r#""2000-10-10T20:55:36Z""#),
        ("toDate('20240229', 'yyyyMMdd')", r#""2024-02-29T00:00:00Z""#),
        ("toDate('12:05 am EDT', 'hh:mm a z')", r#""1970-01-01T04:05:00Z""#),
        ("toDate('2024-061 00:00:01.25', 'yyyy-DDD HH:mm[:ss[.SSS]]')", r#""2024-03-01T00:00:01.25Z""#),
        ("toDate('2024', 'yyyy') < toDate('2025', 'yyyy')", "true"),
        ("format('2024-12-30', 'Q YYYY ww MMMM kk X Z', 'GMT+5:30')", r#""4 2025 01 December 24 +0530 +0530""#),
        ("format(1720078200123, 'HH:mm', 'PST')", r#""00:30""#),
        ("format(1720078200123, 'HH:mm', 'JST')", r#""16:30""#),
        ("format(1720078200123, 'QQQ, QQQQ, MMMMM, ZZZZ', 'EST')", r#""Q3, 3rd quarter, J, GMT-05:00""#),
        ("toDate('2024-07-04 00:30 PST', 'yyyy-MM-dd HH:mm z')", r#""2024-07-04T07:30:00Z""#),
        ("toDate('2024-11-03 01:30 PST', 'yyyy-MM-dd HH:mm z')", r#""2024-11-03T09:30:00Z""#),
        ("toDate('2024 GMT+02:00', 'yyyy ZZZZ')", r#""2023-12-31T22:00:00Z""#),
        (r"replaceRegex('a+$«b', '\p{Punct}', '')", r#""a«b""#),
        (r"replaceRegex('<a.b> c-d', '\<\Qa.b\E\>\h[\w-.]+', 'x')", r#""x""#),
        ("format(-1, 'yy HH:mm:ss.SSS XXX xx')", r#""69 23:59:59.999 Z +0000""#),
    ] {
        assert_eq!(values(path, record), expected, "{path}");
    }
}

#[test]
fn a_value_that_a_function_cannot_take_is_an_error() {
    for (path, expected) in [
        ("toDate('2023-02-29', 'yyyy-MM-dd')", r#"toDate: "2023-02-29" is not a date like yyyy-MM-dd"#),
        ("toNumber('1,5')", r#"toNumber: "1,5" is not a number"#),
        ("replaceRegex('a', 'a', '$1')", r#"replaceRegex: "$1" names a group that the regex lacks"#),
        ("replaceRegex('a', '(?<x>a)', '${y}')", r#"replaceRegex: "${y}" names a group that the regex lacks"#),
        (
            "replaceRegex('a', '(?<x>a)', '$x')",
            r#"replaceRegex: "$x" has a $ with no group after it; write \$ for the sign"#,
        ),
        ("toBytes('é', 'US-ASCII')", r#"toBytes: "é" is not within US-ASCII"#),
        ("divide(1, 0)", "divide: no result for 1 and 0"),
        ("padLeft('a', 9999999999)", "padLeft: a width of 9999999999 is over the limit of 1048576"),
    ] {
        assert_eq!(RecordPath::new(path).unwrap().evaluate("{}").unwrap_err().message(), expected);
    }
}

#[test]
fn errors_point_into_the_expression() {
    let error = RecordPath::new("substring(/é 0)").unwrap_err();
    assert_eq!(
        error.to_string(),
        "expected ',' or ')', at character 14 of the path\n  substring(/é 0)\n               ^"
    );
    for (path, problem, character) in [
        ("", "expected a path", 1),
        ("/a/", "expected a field's name", 4),
        ("/a[0", "never closed", 3),
        ("/a[./b]", "expected indexes", 4),
        ("/a[. = 'x]", "never closed", 8),
        ("/unit price", "expected an operator", 7),
        ("/a = NY", "expected a path or a quoted string", 6),
        ("/a > 'x'", "only numbers and dates", 6),
        ("trim(upper(/a))", "no function upper", 6),
        ("substring(/a, 1)", "expected substring(text, from, to)", 1),
        ("matchesRegex(/a, '(')", "bad regex", 18),
        ("format(/a, 'yyyy-MM-ddTHH')", "has no T", 12),
        ("format(/a, 'zzzz')", "has no zzzz", 12),
        ("format(/a, 'yyyy', 'Mars/Olympus')", "no time zone", 20),
        ("hash(/a, 'CRC')", "expected MD5", 10),
        (&"not(".repeat(10_000), "levels", 201),
    ] {
        let error = RecordPath::new(path).unwrap_err();
        let is_right =
            error.message().contains(problem) && error.message().contains(&format!("character {character} "));
        assert!(is_right && error.kind() == ErrorKind::InvalidOption, "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_damaged_example_never_panics(pick: prop::sample::Index, at: prop::sample::Index, len in 0..4usize, with in "[-/.*,'()=<é\\[\\]0-9a\\\\]{0,3}") {
        let examples: Vec<_> = manual_examples().collect();
        let mut path: Vec<char> = pick.get(&examples).0.chars().collect();
        let at = at.index(path.len());
        path.splice(at..path.len().min(at + len), with.chars());
        let record = MANUAL.split_once("```json").unwrap().1.split_once("```").unwrap().0;
        match RecordPath::new(&path.into_iter().collect::<String>()) {
            Ok(path) => prop_assert!(path.evaluate(record).err().is_none_or(|error| error.kind() == ErrorKind::Format)),
            Err(error) => prop_assert!(error.message().ends_with('^')),
        }
    }
}

#[test]
fn a_lazy_repeat_stays_lazy_and_a_look_behind_may_vary() {
    assert_eq!(values(r"replaceRegex(/s, 'id\s*.*?\s*(\d+)', '$1')", r#"{"s": "id 123"}"#), r#""123""#);
    assert_eq!(values("replaceRegex(/s, '(?<=a{1,3})b', '-')", r#"{"s": "baab"}"#), r#""baa-""#);
}
