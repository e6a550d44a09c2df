//! Random JSON, and damage to it.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

fn blank() -> impl Strategy<Value = String> + Clone {
    prop_oneof![12 => Just(String::new()), 4 => "[ \t\r\n]{1,3}", 1 => (60..300usize).prop_map(|len| " ".repeat(len))]
}

fn string() -> impl Strategy<Value = String> {
    const BITS: &[&str] = &[
        "a",
        "word",
        "1",
        " ",
        ",",
        ":",
        "]",
        "}",
        "[{",
        "\\\"",
        "\\\\",
        "\\/",
        "\\n",
        "\\u00e9",
        "\\uD83D\\ude00",
        "é",
        "東",
        "🙂",
        "\u{7f}",
        "\u{800}",
        "\u{d7ff}",
        "\u{10ffff}",
        "true",
    ];
    let run = (select(BITS), prop_oneof![30 => Just(1), 1 => 2..140usize]);
    vec(run, 0..6)
        .prop_map(|runs| format!("\"{}\"", runs.iter().map(|(bit, times)| bit.repeat(*times)).collect::<String>()))
}

fn scalar() -> impl Strategy<Value = String> {
    prop_oneof![
        6 => string(),
        4 => "-?(0|[1-9][0-9]{0,3})(\\.[0-9]{1,4})?",
        1 => "-?(0|[1-9][0-9]{0,70})(\\.[0-9]{1,70})?([eE][+-]?[0-9]{1,2})?",
        3 => select(&["true", "false", "null"][..]).prop_map(String::from),
    ]
}

pub fn value() -> impl Strategy<Value = String> {
    scalar().prop_recursive(5, 120, 7, |inner| {
        let padded = (blank(), inner.clone(), blank()).prop_map(|(before, value, after)| before + &value + &after);
        let key = prop_oneof![4 => select(&["\"a\"", "\"b\"", "\"\\u0061\""][..]).prop_map(String::from), 1 => string()];
        let member = (blank(), key, blank(), padded.clone()).prop_map(|(a, key, b, value)| format!("{a}{key}{b}:{value}"));
        prop_oneof![
            12 => (vec(padded, 0..8), blank()).prop_map(|(values, end)| format!("[{}{end}]", values.join(","))),
            12 => (vec(member, 0..6), blank()).prop_map(|(members, end)| format!("{{{}{end}}}", members.join(","))),
            1 => (vec(any::<bool>(), 1..90), inner).prop_map(|(kinds, value)| {
                kinds.iter().fold(value, |value, &object| if object { format!("{{\"a\":{value}}}") } else { format!("[{value}]") })
            }),
        ]
    })
}

/// One value, a long array, or a sequence.
pub fn document() -> impl Strategy<Value = Vec<u8>> {
    let body = prop_oneof![
        value(),
        vec(value(), 1..14).prop_map(|values| format!("[{}]", values.join(","))),
        vec(value(), 1..14).prop_map(|values| values.iter().map(|value| format!("{{\"a\":{value}}}\n")).collect()),
        vec(value(), 0..6).prop_map(|values| values.join("\r\n")),
        vec(value(), 1..14).prop_map(|values| values
            .iter()
            .map(|value| format!("\x1E[{value}]\n"))
            .collect::<String>()
            .replacen('[', "{}\x1E[", 1)),
        vec((select(&["", "", "\x1E", "\u{feff}", "\x1E \x1E"][..]), value()), 1..9)
            .prop_map(|values| values.iter().map(|(separator, value)| format!("{separator}{value}\n")).collect()),
    ];
    (proptest::bool::weighted(0.1), blank(), body, blank()).prop_map(|(mark, before, body, after)| {
        format!("{}{before}{body}{after}", if mark { "\u{feff}" } else { "" }).into_bytes()
    })
}

pub fn damaged() -> impl Strategy<Value = Vec<u8>> {
    const BITS: &[&[u8]] = &[
        b"",
        b",",
        b":",
        b"[",
        b"]",
        b"{",
        b"}",
        b"\"",
        b"\\",
        b" ",
        b"\n",
        b"\0",
        b"0",
        b"1",
        b".",
        b"-",
        b"+",
        b"e",
        b"E",
        b"t",
        b"u",
        b"x",
        b"\x80",
        b"\xC0",
        b"\xE0",
        b"\xED",
        b"\xF4",
        b"\"a\"",
        b"\"a\":",
        b",1",
        b",\"a\":1",
        b"[]",
        b"{}",
        b"null",
        b"NaN",
        b"Infinity",
        b"-Infinity",
        b"\\u12",
        b"\x0B",
        b"\x1E",
        b"\xEF\xBB\xBF",
        b"\xEF",
    ];
    let harm = (
        any::<Index>(),
        any::<bool>(),
        prop_oneof![8 => 0..2usize, 1 => 2..9usize, 1 => Just(usize::MAX)],
        select(BITS),
    );
    (document(), vec(harm, 1..3)).prop_map(|(mut text, harms)| {
        for (place, at_structure, removed, inserted) in harms {
            let from = place.index(text.len() + 1);
            let to_structure = text[from..].iter().position(|byte| b",:[]{}".contains(byte)).filter(|_| at_structure);
            let at = from + to_structure.unwrap_or(0);
            text.splice(at..text.len().min(at.saturating_add(removed)), inserted.iter().copied());
        }
        text
    })
}
