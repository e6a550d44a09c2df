use fragmenta::{ErrorKind, Json};
use proptest::prelude::*;
use proptest::sample::select;
use serde::de::IgnoredAny;

use crate::documents::{damaged, document, value};
use crate::reference::{self, Node, Step, Test, spell};
use crate::support::{Cuts, Grouping, Outcome, assert_one_answer, cuts, grouped, grouping, outcome_of, seeded};

fn path() -> impl Strategy<Value = Vec<Step>> {
    use Test::{AOrB, Any, HasB, Index, Name, Odd};
    let test = select(vec![Name("a"), Name("a"), Name("b"), AOrB, Index(0), Index(1), Any, Any, Any, Odd, HasB]);
    proptest::collection::vec((proptest::bool::weighted(0.15), test), 0..4)
}

fn expected(text: &[u8], values: &[Node], path: Option<&[Step]>, grouping: &Grouping) -> Outcome {
    let is = |node: &Node, first: u8| text[node.range.start] == first;
    let at = |path: &[Step]| {
        let mut found = Vec::new();
        values.iter().for_each(|value| reference::matches(text, value, path, &mut found));
        found
    };
    let (mut picked, mut error) = (Vec::new(), values.is_empty().then_some(text.len()));
    match path {
        None if values.first().is_some_and(|first| is(first, b'[')) => {
            picked.extend(&values[0].children);
            error = values.get(1).map(|second| second.range.start);
        }
        None => picked.extend(values),
        Some(path) => {
            let leading =
                path.iter().take_while(|step| matches!(step, (false, Test::Name(_) | Test::Index(_)))).count();
            let mut led_to = at(&path[..leading]);
            if leading == path.len() {
                led_to.retain(|node| !is(node, b'n'));
                picked.extend(
                    led_to
                        .iter()
                        .flat_map(|&node| if is(node, b'[') { &node.children[..] } else { std::slice::from_ref(node) }),
                );
            } else {
                picked = at(path);
            }
            let is_unmatched = (leading > 0 && led_to.is_empty())
                || reference::has_unmatched_name(text, values, path, leading, &picked);
            error = error.or(is_unmatched.then_some(text.len()));
            if let ([(false, Test::HasB), ..], Some(second)) = (path, values.get(1)) {
                picked.retain(|node| node.range.start < second.range.start);
                error = Some(second.range.start);
            }
        }
    }
    let (picked, mut runs) = (picked.iter().map(|node| node.range.start).collect::<Vec<_>>(), Vec::new());
    reference::runs(text, values, None, &picked, grouping.is_batched(), &mut runs);
    let mut outcome = grouping.apply(text, &runs);
    outcome.error = outcome.error.or(error.map(|offset| (ErrorKind::Format, offset as u64)));
    outcome
}

fn splitter(path: Option<&[Step]>) -> Json {
    path.map_or_else(Json::new, |path| Json::new().path(&spell(path)).unwrap())
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn items_are_those_of_the_tree(
        text in document(),
        path in proptest::option::weighted(0.7, path()),
        validate in proptest::bool::weighted(0.7),
        mut grouping in grouping(),
        cuts in cuts(),
    ) {
        // A filter holds the values that it turns down too, so `max_item` is about more than items.
        if path.iter().flatten().any(|(_, test)| matches!(test, Test::HasB)) {
            grouping.max_item = None;
        }
        let expected = expected(&text, &reference::parse(&text, false).unwrap(), path.as_deref(), &grouping);
        assert_one_answer(&grouped!(splitter(path.as_deref()).validate(validate), grouping), &text, &cuts, &expected);
    }

    #[test]
    fn damaged_input_has_one_answer(
        text in damaged(),
        path in proptest::option::of(path()),
        validate: bool,
        max_depth in prop_oneof![3 => Just(1024), 1 => 1..70usize],
        grouping in grouping(),
        cuts in cuts(),
    ) {
        let splitter = grouped!(splitter(path.as_deref()).validate(validate).max_depth(max_depth), grouping);
        assert_one_answer(&splitter, &text, &cuts, &outcome_of(&splitter, &text));
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    /// Records that repeat make the scouts' guesses come true, so their searches are used.
    #[test]
    fn nested_paths_have_one_answer_on_many_records(
        records in proptest::collection::vec(value().prop_filter("short", |text| text.len() < 300), 1..6),
        is_lines: bool,
        mut path in path(),
        mut grouping in grouping(),
        (threads, chunk) in (2..4usize, 300..1500u32),
    ) {
        let record = |number: usize| format!(r#"{{"{}":{}}}"#, ["a", "b", "c"][number % 7 % 3], records[number % records.len()]);
        let all: Vec<_> = (0..200).map(record).collect();
        let text = if is_lines { all.join("\n") } else { format!("[{}]", all.join(",")) }.into_bytes();
        if !is_lines {
            path.insert(0, (false, Test::Any));
        }
        grouping.max_item = None;
        let cuts = Cuts { threads, chunk, window: 1 << 20, feeds: vec![20_000] };
        let expected = expected(&text, &reference::parse(&text, false).unwrap(), Some(&path), &grouping);
        assert_one_answer(&grouped!(splitter(Some(&path)), grouping), &text, &cuts, &expected);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn verdicts_agree_with_other_parsers(text in damaged(), allow_nan: bool, elements: bool) {
        let splitter = if elements { Json::new().path("$[*]").unwrap() } else { Json::new() };
        let error = splitter.multiple(true).allow_nan(allow_nan).split(&text.clone().into()).err();
        let parsed = reference::parse(&text, allow_nan);
        prop_assert_eq!(error.as_ref().map(|error| error.offset().unwrap() as usize), parsed.as_ref().err().copied());

        let unmarked = text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&text);
        let has_separators = unmarked.iter().any(|byte| matches!(byte, 0x1E | 0xEF));
        if !allow_nan && !has_separators && parsed.as_ref().map_or(true, |values| values.len() == 1) {
            let is_json = str::from_utf8(unmarked).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok());
            prop_assert_eq!(error.is_none(), is_json);
        }
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_filter_gives_one_answer_on_an_array_that_scouts_search(cuts in cuts(), mut grouping in grouping()) {
        let element = |number: usize| {
            [r#"{"a":[1,2]}"#, r#" {"b":"],"} "#, "7", r#"{"a":{"b":1}}"#, r#"{"b":0}"#][number * number % 7 % 5]
        };
        let text = format!("[{}]", (0..600).map(element).collect::<Vec<_>>().join(","));
        let (path, values) = ([(false, Test::HasB)], reference::parse(text.as_bytes(), false).unwrap());
        grouping.max_item = None;
        let expected = expected(text.as_bytes(), &values, Some(&path), &grouping);
        assert_one_answer(&grouped!(splitter(Some(&path)), grouping), text.as_bytes(), &cuts, &expected);
    }

    #[test]
    fn commas_count_towards_an_unvalidated_item_that_is_cut_off(cuts in cuts()) {
        let text = format!("[[1{}", ",".repeat(200));
        let expected = Outcome { pieces: Vec::new(), error: Some((ErrorKind::Limit, 1)) };
        assert_one_answer(&Json::new().validate(false).max_item(100), text.as_bytes(), &cuts, &expected);
    }

    #[test]
    fn lines_of_scalars_end_at_the_first_fault(cuts in cuts()) {
        let lines = "12345678901234567890\n\"é\\n\"\"\"-0.5e+10 true\r\nnull\t".repeat(20);
        for last in ["7", "{} 1", "01 ", "1.e ", "truex ", "1\"a\"", "NaN ", "\"\\x\"", "123456789: "] {
            let text = (lines.clone() + last).into_bytes();
            let outcome = outcome_of(&Json::new(), &text);
            assert_eq!(outcome.error.map(|(_, offset)| offset as usize), reference::parse(&text, false).err(), "{last}");
            assert_eq!(
                Json::new().stream(fragmenta::Content::from(text.clone())).unwrap().take(120).flatten().count(),
                120
            );
            assert_one_answer(&Json::new(), &text, &cuts, &outcome);
        }
    }
}
