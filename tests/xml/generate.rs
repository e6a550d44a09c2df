//! Random documents that are well-formed, and damage to them.

use proptest::prelude::*;
use proptest::test_runner::TestRng;

const NAMES: &[&str] = &[
    "a",
    "b",
    "item",
    "item",
    "items",
    "p:item",
    "q:item",
    "_x-1.z",
    "é",
    "товар·2",
    "名前",
    "p:ßeta",
    "sixteen-bytes-ok",
    "seventeen-bytes-x",
    "the-longest-prefix-of-all:a",
    "p:A-name-that-is-longer-than-the-bits-that-one-load-of-a-mask-gives-us",
];
const ATTRIBUTES: &[&str] =
    &["id", "n", "p:id", "q:n", "xml:lang", "ü", "data-of-some-length-1", "data-of-some-length-2", "r:own"];
const TEXTS: &[&str] = &[
    "text",
    " ",
    "\r\n\t",
    "a > b",
    "]",
    "]] >",
    "it's \"so\"",
    "/>",
    "=",
    "&amp;",
    "&lt;&gt;&quot;&apos;",
    "&#65;&#x10FFFF;",
    "&sign;",
    "çà 日本 😀\u{FFFD}",
    "a longer stretch of words, which takes the markup to another part of the stride, or even to the next one",
];
const ASIDES: &[&str] = &[
    "<!-- <item> - ' -->",
    "<!---->",
    "<?note <item a=\" ? ?>",
    "<?xml-style?>",
    "<![CDATA[<item>&]]]>",
    "<![CDATA[<!-- </a> <b x='>]]>",
];
const DAMAGE: &[&str] = &[
    "<",
    ">",
    "/",
    "&",
    ";",
    "\"",
    "'",
    "=",
    " ",
    ":",
    "-",
    "1",
    "x",
    "?",
    "!",
    "]]>",
    "--",
    "<a>",
    "</a>",
    "<a/>",
    "\0",
    "\x0C",
    "×",
    "·",
    "\u{FFFE}",
    "\u{FFFF}",
    "&#0;",
    "&#xD800;",
    "&nope;",
    " id='1'",
    " q:id='1'",
    " z:a='1'",
    "z:",
    "xmlns:",
    " xmlns:p=''",
    " xmlns:q='urn:p'",
    " xmlns:xml='urn:x'",
    " xmlns='http://www.w3.org/2000/xmlns/'",
    "<?xml version='1.0'?>",
    "<!DOCTYPE a>",
    "<!--",
    "<![CDATA[",
];

struct Writer {
    rng: TestRng,
    text: String,
    /// Whether to keep to one kind of quote and to no space around `=`, as most programs do.
    is_tidy: bool,
}

impl Writer {
    fn chance(&mut self, one_in: usize) -> bool {
        self.rng.random_range(0..one_in) == 0
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.random_range(0..choices.len())]
    }

    fn some_space(&mut self) {
        if !self.is_tidy && self.chance(4) {
            let space = self.pick(&[" ", "\n", "\t \r\n"]);
            self.text += space;
        }
    }

    fn attribute(&mut self, name: &str, value: &str) {
        let quote = if self.is_tidy || self.chance(2) { "\"" } else { "'" };
        self.text += &format!(" {name}");
        self.some_space();
        self.text += "=";
        self.some_space();
        self.text += &format!("{quote}{}{quote}", value.replace(quote, ""));
    }

    fn element(&mut self, depth: usize) {
        let name = self.pick(NAMES);
        self.text += &format!("<{name}");
        for declared in ["xmlns", "xmlns:p", "xmlns:q", "xmlns:the-longest-prefix-of-all"] {
            if depth == 0 || self.chance(20) {
                let uri = self.pick(&["urn:p", "urn:q", "urn:&#112;"]);
                self.attribute(declared, uri);
            }
        }
        for name in ATTRIBUTES {
            if self.chance(8) {
                let value = self.pick(TEXTS);
                self.attribute(name, value);
                if name.starts_with("r:") {
                    self.attribute("xmlns:r", "urn:r");
                }
            }
        }
        self.some_space();
        if depth > 0 && self.chance(4) {
            return self.text += "/>";
        }
        self.text += ">";
        for _ in 0..self.rng.random_range(0..[24, 6, 4, 3, 1][depth]) {
            match self.rng.random_range(0..10) {
                0..6 => self.element(depth + 1),
                kind => {
                    let piece = self.pick(if kind == 6 { ASIDES } else { TEXTS });
                    self.text += piece;
                }
            }
        }
        self.text += &format!("</{name}");
        self.some_space();
        self.text += ">";
    }
}

pub const DOCTYPE: &str = "<!DOCTYPE a [<!-- ]> ' --><!ENTITY sign 'a>b'>]>";

pub fn document() -> impl Strategy<Value = String> {
    any::<bool>().prop_perturb(|is_tidy, rng| {
        let mut writer = Writer { rng, text: String::new(), is_tidy };
        let start = writer.pick(&["", "\u{FEFF}", "<?xml version=\"1.0\" encoding='utf-8' ?>\r\n", "\n<!-- a -->"]);
        writer.text = format!("{start}{DOCTYPE}");
        writer.element(0);
        let end = writer.pick(&["", "\n", "<!-- z --> "]);
        writer.text + end
    })
}

/// A document with one or two edits after its DOCTYPE, which may leave it well-formed.
pub fn damaged() -> impl Strategy<Value = Vec<u8>> {
    document().prop_perturb(|text, mut rng| {
        let root = text.find(DOCTYPE).unwrap() + DOCTYPE.len();
        let mut bytes = text.into_bytes();
        for _ in 0..rng.random_range(2..5) / 2 {
            let mut at = rng.random_range(root..=bytes.len());
            // Half of the edits go to the edges of markup, where the grammar is.
            if rng.random() {
                at += bytes[at..].iter().position(|byte| b"<>=:/\"".contains(byte)).map_or(0, |found| found + at % 2);
            }
            let end = bytes.len().min(at + rng.random_range(0..3));
            match rng.random_range(0..20) {
                0 => bytes.truncate(at),
                1 => _ = bytes.splice(at..end, [rng.random()]),
                2..5 => _ = bytes.drain(at..end),
                5..8 => _ = bytes.splice(at..end, DAMAGE[rng.random_range(0..DAMAGE.len())].bytes()),
                _ => _ = bytes.splice(at..at, DAMAGE[rng.random_range(0..DAMAGE.len())].bytes()),
            }
        }
        bytes
    })
}
