//! Input on which a careless scanner takes quadratic or exponential time. These tests check the results.
//! The benchmark `awkward` measures how the time grows.

use fragmenta::internal::Tuning;
use fragmenta::{Content, Xml};

fn numbered(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// Documents of about `len` bytes, each with its number of items.
fn documents(len: usize) -> Vec<(String, usize)> {
    let fill = |unit: &str| unit.repeat(len / unit.len());
    let in_item = |content: String| (format!("<r><e>{content}</e></r>"), 1);
    let laughs = numbered(30, |level| format!("<!ENTITY e{} '{}'>", level + 1, format!("&e{level};").repeat(10)));
    let declarations = numbered((len / 32).min(90_000), |n| format!(" xmlns:p{n}='{n}'"));
    vec![
        in_item(fill("]é")),
        in_item(format!("<!--{}-->", fill("<a b='- "))),
        in_item(format!("<![CDATA[{}]]>", fill("<!-- ]] <a>"))),
        in_item(format!("<?{} {}?>", fill("t"), fill("?"))),
        in_item(format!("<a b='{}'/>", fill("\">&lt;"))),
        in_item(format!("<{0}{1}></{0}{1}>", fill("n"), fill(" "))),
        in_item(format!("&#{}65;", fill("0"))),
        in_item(format!("<a{}/>", numbered((len / 12).min(90_000), |n| format!(" a{n}=''")))),
        (format!("<r{declarations}>{}</r>", "<p7:e p1:a='' p2:a=''/>".repeat(len / 48)), len / 48),
        (format!("<r>{}</r>", "<e a='\">' b=\"'\"><![CDATA[<x y=\"]]></e>".repeat(len / 40)), len / 40),
        (format!("<!DOCTYPE r [<!ENTITY e0 'ha'>{laughs}]><r><e a='&e30;'>{}</e></r>", fill("&e30;")), 1),
        (format!("<!DOCTYPE r [<!--{}--><!ELEMENT r {}a{}>]><r/>", fill("-<"), fill("("), fill(")")), 0),
    ]
}

fn check(len: usize) {
    for (document, items) in documents(len) {
        let (mut feeder, start) = (Xml::new().feeder().unwrap(), document.chars().take(20).collect::<String>());
        let fed: usize = document.as_bytes().chunks(1).map(|byte| feeder.feed(byte).map(Result::unwrap).count()).sum();
        assert_eq!(fed + feeder.finish().map(Result::unwrap).count(), items, "{start}");
        let threaded = Xml::new().threads(2).tuning(Tuning { chunk: 4096, ..Tuning::default() });
        assert_eq!(threaded.split(&Content::from(document)).unwrap().len(), items, "{start}");
    }
}

#[test]
fn awkward_input_is_split() {
    check(40_000);
}

#[test]
#[ignore = "slow"]
fn slow_large_awkward_input_is_split() {
    check(500_000);
}
