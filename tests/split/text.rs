use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fragmenta::{Error, ErrorKind, Fragment, Measure, Oversize, RangeSource, Text, merge};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{assert_one_answer, cuts, outcome_of, piece, seeded};
use crate::text_reference::{Chunking, Unit};

#[rustfmt::skip]
const BITS: &[&str] = &[
    "a", "word", "Word", "word ", "word ", "can't", " ", " ", "\t", ". ", ". ", ".", "! ", "?", "etc. ", "3.14", "1", ",", ":",
    ")", "\"", "\n", "\n\n", "\r", "\r\n", "\u{2029}", "日本語", "。", "」", "カナ", "é", "\u{301}", "\u{200d}", "\u{ad}", "👩", "🏽",
    "🇩", "🇩🇪", "क्षि", "ำ", "\u{600}", "א", "\u{feff}",
];

const JUNK: &[&[u8]] = &[b"\xFF", b"\xE6\x97", b"\x80\x80\x80\x80\x80\x80"];

/// Text whose letters are never far apart, as the reference needs.
fn text() -> impl Strategy<Value = String> {
    let run = (select(BITS), prop_oneof![12 => Just(1), 2 => 2..4usize, 1 => 10..20usize]);
    prop::collection::vec(run, 0..160).prop_map(|runs| {
        let mut text = String::new();
        for (bit, times) in runs {
            if text.len() - text.rfind(|letter: char| letter.is_ascii_alphabetic()).unwrap_or(0) > 60 {
                text.push('x');
            }
            text.push_str(&bit.repeat(times));
        }
        text
    })
}

fn chunking() -> impl Strategy<Value = Chunking> {
    let unit = select(&[Unit::Bytes, Unit::Characters, Unit::Words][..]);
    let overlap = prop_oneof![Just(0.0), 0.0..0.4, 0.0..0.9];
    (prop_oneof![1..12u64, 10..200u64], overlap, unit, prop::bool::weighted(0.3), prop::bool::weighted(0.8)).prop_map(
        |(size, overlap, unit, by_function, allow_oversize)| {
            let max_size = if unit == Unit::Words { size.div_ceil(8) } else { size };
            Chunking { max_size, overlap: (max_size as f64 * overlap) as u64, unit, by_function, allow_oversize }
        },
    )
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn chunks_are_those_of_the_plain_rules(input in text(), chunking in chunking(), cuts in cuts()) {
        assert_one_answer(&chunking.splitter(), input.as_bytes(), &cuts, &chunking.apply(&input));
    }

    #[test]
    fn the_first_invalid_byte_is_the_error_on_every_route(
        input in text(),
        (place, junk) in (any::<prop::sample::Index>(), select(JUNK)),
        chunking in chunking(),
        cuts in cuts(),
    ) {
        let mut input = format!("..{input}").into_bytes();
        let at = 2 + place.index(input.len() - 1);
        input.splice(at..at, junk.iter().copied());
        let splitter = chunking.splitter().oversize(Oversize::Allow);
        let outcome = outcome_of(&splitter, &input);
        prop_assert_eq!(outcome.error, str::from_utf8(&input).err().map(|error| (ErrorKind::Format, error.valid_up_to() as u64)));
        assert_one_answer(&splitter, &input, &cuts, &outcome);
    }

    #[test]
    fn no_chunk_is_too_large_even_for_an_erratic_function(input in text(), max_size in 20..100u64, overlap in 0..15u64, cuts in cuts()) {
        let size = |text: &str| text.len() as u64 / 2 + u64::from(crc32fast::hash(text.as_bytes()) % 8);
        let splitter = Text::new(max_size).overlap(overlap).measure_with(move |text| Ok(size(text)));
        let outcome = outcome_of(&splitter, input.as_bytes());
        prop_assert!(outcome.pieces.iter().all(|(_, chunk)| size(str::from_utf8(chunk).unwrap()) <= max_size));
        assert_one_answer(&splitter, input.as_bytes(), &cuts, &outcome);
    }
}

fn chunks(splitter: &Text, text: &str) -> Vec<String> {
    splitter.split(&text.to_owned().into()).unwrap().iter().map(|chunk| chunk.text().unwrap().into()).collect()
}

fn prose(sentences: usize) -> String {
    let word = |n: usize| ["a", "river", "of", "international", "signals", "between"][n * n % 11 % 6];
    let sentence = |n: usize| {
        let words: Vec<_> = (n..n + 3 + n * 7 % 23).map(word).collect();
        format!("The {}.{}", words.join(" "), if n * n % 13 == 3 { "\n\n" } else { " " })
    };
    (0..sentences).map(sentence).collect()
}

#[test]
fn the_largest_boundary_that_half_fills_the_chunk_wins() {
    assert_eq!(chunks(&Text::new(20), "One two.\n\nA.\nB. C d efghijk"), ["One two.\n\n", "A.\nB. C d efghijk"]);
    assert_eq!(chunks(&Text::new(20), "One.\n\nTwo.\nB. C d efghijk"), ["One.\n\nTwo.\n", "B. C d efghijk"]);
    assert_eq!(chunks(&Text::new(20), "Pi is 3.14. It etc. is long"), ["Pi is 3.14. ", "It etc. is long"]);
    assert_eq!(chunks(&Text::new(5).measure(Measure::Characters), "你好。世界很大"), ["你好。", "世界很大"]);
    assert_eq!(chunks(&Text::new(13).overlap(5), "one two three four"), ["one two three", "three four"]);
    assert!(chunks(&Text::new(5), "").is_empty());
}

#[test]
fn a_function_is_called_a_few_times_for_each_chunk() {
    let text = prose(3000);
    for (text, overlap, most) in [(&text, 0, 5), (&text, 30, 9), (&text.replace(['.', '\n'], " "), 0, 8)] {
        let counts = Arc::new([0, 0].map(AtomicUsize::new));
        let noted = counts.clone();
        let tokens = move |text: &str| {
            noted[0].fetch_add(1, Relaxed);
            noted[1].fetch_add(text.len(), Relaxed);
            Ok(text.split_whitespace().map(|word| word.len().div_ceil(4) as u64).sum())
        };
        let chunks = chunks(&Text::new(256).overlap(overlap).measure_with(tokens), text).len();
        let [calls, bytes] = [0, 1].map(|at| counts[at].load(Relaxed));
        assert!(calls <= most * chunks && bytes <= most * text.len(), "{calls} calls, {bytes} bytes, {chunks} chunks");
    }
}

/// In quadratic time, any of these would take hours.
#[test]
fn text_without_boundaries_takes_linear_time() {
    let long = |bit: &str| format!("a.{}", bit.repeat(400_000 / bit.len()));
    for input in ["a", "\u{301}", " ", ")", ". ", "1.1", "🇩", "👩\u{200d}", "日", "\n"].map(long) {
        let by_function = Text::new(150_000).measure_with(|text| Ok(text.len() as u64));
        for splitter in [Text::new(2000), Text::new(150_000).measure(Measure::Characters), by_function] {
            let mut feeder = splitter.overlap(100).oversize(Oversize::Allow).feeder().unwrap();
            let mut bodies = Vec::new();
            for piece in input.as_bytes().chunks(50) {
                bodies.extend(feeder.feed(piece).map(|chunk| chunk.unwrap().body_bytes()));
            }
            bodies.extend(feeder.finish().map(|chunk| chunk.unwrap().body_bytes()));
            assert!(bodies.concat() == input.as_bytes());
        }
    }
}

#[test]
fn what_never_ends_a_chunk_stops_at_max_item() {
    let endless = |bit: &'static str| std::iter::repeat_n(bit.repeat(1000), 1000);
    let weightless = Text::new(10).measure_with(|_| Ok(0));
    for (splitter, bit) in [(Text::new(10).oversize(Oversize::Allow), "\u{301}"), (weightless, " ")] {
        let mut feeder = splitter.max_item(10_000).feeder().unwrap();
        let error = endless(bit).take(30).find_map(|piece| feeder.feed(piece.as_bytes()).next()).unwrap().unwrap_err();
        assert_eq!((error.kind(), error.offset()), (ErrorKind::Limit, Some(0)));
    }
}

#[test]
fn edits_leave_the_overlap_to_the_chunk_before() {
    let chunks = Text::new(14).overlap(6).split(&"\u{feff}one two three four five".into()).unwrap();
    let with_second = |edit: fn(Fragment) -> Fragment| {
        let edited = chunks.iter().map(|chunk| if chunk.index() == 1 { edit(chunk) } else { chunk });
        merge(edited.map(|chunk| Fragment::unpack(chunk.pack().unwrap()).unwrap())).map(|merged| merged.to_bytes())
    };
    assert_eq!(chunks.get(1).unwrap().to_bytes(), "three four ");
    assert_eq!(with_second(|chunk| chunk.replace_body("4 ")).unwrap(), "\u{feff}one two three 4 five");
    assert_eq!(with_second(|chunk| chunk.skip()).unwrap(), "\u{feff}one two three five");
    assert!(with_second(|chunk| chunk.replace("3 4 ")).unwrap_err().to_string().contains("replace_body"));
    assert!(with_second(|chunk| chunk.replace(&b"three \xFF"[..])).unwrap_err().to_string().contains("not UTF-8"));
}

#[test]
fn the_ranges_of_a_plan_have_the_chunks_of_a_split() {
    let (text, splitter) = (prose(400), Text::new(300).overlap(40));
    let source = RangeSource::from(fragmenta::Content::from(text.clone()));
    let ranges = splitter.plan(&source, 5000).unwrap();
    let planned = ranges.iter().flat_map(|range| splitter.split_range(&source, range).unwrap());
    assert!(ranges.len() > 3);
    assert!(planned.map(|chunk| piece(&chunk)).eq(outcome_of(&splitter, text.as_bytes()).pieces));
}

#[test]
fn bad_options_and_a_failing_function_are_errors() {
    for splitter in [Text::new(0), Text::new(5).overlap(5), Text::new(5).batch(2), Text::new(5).parts(2)] {
        assert_eq!(splitter.split(&"text".into()).unwrap_err().kind(), ErrorKind::InvalidOption);
    }
    let failing = Text::new(5).measure_with(|_| Err(Error::new(ErrorKind::Io, "no tokenizer")));
    assert_eq!(failing.split(&"text".into()).unwrap_err().message(), "no tokenizer");
    for unbounded in [Text::new(u64::MAX), Text::new(u64::MAX).measure(Measure::Characters).overlap(u64::MAX - 1)] {
        assert_eq!(chunks(&unbounded, "text"), ["text"]);
    }
}

#[test]
fn map_changes_the_bodies_of_overlapping_chunks() {
    let (text, mut loud) = (prose(300), Vec::new());
    let shout = |chunk: &Fragment| Ok(chunk.replace_body(chunk.body().to_ascii_uppercase()));
    let mapped = Text::new(200).overlap(30).map(fragmenta::Content::from(text.clone()), &mut loud, shout).unwrap();
    assert_eq!((loud, mapped.edited), (text.to_uppercase().into_bytes(), mapped.fragments));
}
