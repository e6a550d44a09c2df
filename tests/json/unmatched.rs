//! Paths that would silently match nothing, or something other than was meant.

use fragmenta::{Content, ErrorKind, Json, RangeSource};

use crate::examples::{at, parts};

const ORDERS: &str = r#"{"orders": [{"amount": 1, "card": "4111"}, {"card": "5500"}]}"#;

fn problem(splitter: Json, text: &'static str) -> String {
    splitter.split(&text.into()).unwrap_err().message().to_string()
}

#[test]
fn a_misspelt_name_lists_the_names_with_the_nearest_first() {
    assert_eq!(
        problem(at("$.orders[*].crad"), ORDERS),
        r#"no object has the name "crad" of the path $.orders[*].crad; the names there are "card", "amount""#
    );
    for path in ["$..crad", "$..['card','crad']", "$.orders[?@.amount].crad", "$.orders[0]['card','crad']"] {
        assert!(problem(at(path), ORDERS).starts_with(r#"no object has the name "crad""#), "{path}");
    }
    assert!(problem(at("$.orders").envelope(true).omit("$..crad").unwrap(), ORDERS).contains("$..crad"));
}

#[test]
fn allow_unmatched_accepts_any_absent_name() {
    assert_eq!(parts(at("$..['card','iban']").allow_unmatched(true), ORDERS), [r#""4111""#, r#""5500""#]);
    assert!(parts(at("$.refunds[*].card").allow_unmatched(true), ORDERS).is_empty());
}

#[test]
fn it_is_no_error_to_have_nothing_to_look_in() {
    assert!(parts(at("$.orders[*].card"), r#"{"orders": [1, null, []]}"#).is_empty());
    assert!(parts(at("$.orders[?@.amount > 5].card"), ORDERS).is_empty());
    assert_eq!(parts(at("$..['user','email']"), r#"{"user": {"email": 1}}"#), [r#"{"email": 1}"#]);
}

#[test]
fn a_list_of_names_gives_each_member_once_in_document_order() {
    assert_eq!(parts(at("$.orders[*]['card','amount','card']"), ORDERS), ["1", r#""4111""#, r#""5500""#]);
    assert_eq!(Json::new().path("$['a',0]").unwrap_err().kind(), ErrorKind::InvalidOption);
}

#[test]
fn a_name_need_not_occur_in_every_range_of_a_plan() {
    let text = "{\"a\":1}\n".repeat(2000) + "{\"b\":2}\n";
    let (source, splitter) = (RangeSource::from(Content::from(text)), at("$..['a','b']"));
    let ranges = splitter.plan(&source, 2000).unwrap();
    let counts: Vec<_> = ranges.iter().map(|range| splitter.split_range(&source, range).unwrap().len()).collect();
    assert!(counts.len() > 4 && counts.iter().sum::<usize>() == 2001, "{counts:?}");
    assert!(at("$..['a','c']").plan(&source, 2000).is_err());
}

#[test]
fn a_leading_filter_on_json_lines_needs_multiple() {
    const LINES: &str = "{\"id\":1,\"user\":{\"id\":9}}\n{\"id\":7,\"user\":{\"id\":1}}\n";
    let error = at("$[?@.id==1]").split(&LINES.into()).unwrap_err();
    assert_eq!((error.line(), error.hint().unwrap().contains("multiple")), (Some(2), true));
    assert_eq!(parts(at("$[?@.id==1]").multiple(true), LINES), [r#"{"id":1}"#]);
}

#[test]
fn a_large_regex_matches_or_is_refused() {
    assert_eq!(parts(at(r#"$[?match(@, "\\p{L}{1,255}")]"#), r#"["Ada", "4"]"#), [r#""Ada""#]);
    let from_input = at("$[?match(@.text, @.regex)]").split(&r#"[{"text": "a", "regex": "\\p{L}{1,9999}"}]"#.into());
    assert_eq!(from_input.unwrap_err().kind(), ErrorKind::Unsupported);
}

#[test]
fn an_envelope_is_not_collected_for_a_misspelt_path() {
    // An envelope over `max_item` would be refused, so this error shows that none was collected.
    let text = format!(r#"{{"orders": [{}1]}}"#, "1,".repeat(100_000));
    let error = at("$.odrers").envelope(true).max_item(1000).split(&text.into()).unwrap_err();
    assert_eq!(error.hint(), Some("there are arrays at $.orders"));
}
