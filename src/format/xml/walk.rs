//! Walks XML that the splitter has found well-formed, to move elements from one document into another.
//!
//! It counts on well-formedness for its answers, but not to stay in bounds.

use std::ops::Range;

use memchr::memmem;

use super::exact::declaration::is_utf16;
use crate::error::Result;
use crate::merge::edit::{misfit, quoted};
use crate::split::scanner::UTF8_MARK;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Start,
    /// An empty-element tag gives a `Start`, and then an `End` of no bytes.
    End,
    /// Character data that is more than whitespace, or a CDATA section.
    Text,
    Doctype,
}

/// The tags and text of a stretch that starts outside markup. Comments and processing instructions are passed over.
#[derive(Clone)]
pub(crate) struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
    owes_end: bool,
}

#[derive(Clone)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub range: Range<usize>,
    pub bytes: &'a [u8],
}

pub(crate) fn tokens(text: &[u8]) -> Tokens<'_> {
    Tokens { text, at: if text.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 }, owes_end: false }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        if std::mem::take(&mut self.owes_end) {
            return Some(Token { kind: Kind::End, range: self.at..self.at, bytes: b"" });
        }
        loop {
            let rest = self.text[self.at..].trim_ascii_start();
            let (kind, len) = match rest {
                [] => return None,
                [b'<', b'!', b'[', ..] => (Some(Kind::Text), len_through(rest, 3, b"]]>")?),
                [b'<', b'!', b'-', ..] | [b'<', b'?', ..] => (None, aside_len(rest)?),
                [b'<', b'!', ..] => (Some(Kind::Doctype), tag_len(rest)?),
                [b'<', b'/', ..] => (Some(Kind::End), tag_len(rest)?),
                [b'<', ..] => (Some(Kind::Start), tag_len(rest)?),
                _ => {
                    (Some(Kind::Text), rest[..memchr::memchr(b'<', rest).unwrap_or(rest.len())].trim_ascii_end().len())
                }
            };
            let (start, bytes) = (self.text.len() - rest.len(), &rest[..len.max(1)]);
            self.at = start + bytes.len();
            if let Some(kind) = kind {
                self.owes_end = kind == Kind::Start && bytes.ends_with(b"/>");
                return Some(Token { kind, range: start..self.at, bytes });
            }
        }
    }
}

fn len_through(text: &[u8], from: usize, closing: &[u8]) -> Option<usize> {
    Some(from + memmem::find(text.get(from..)?, closing)? + closing.len())
}

/// The length of a comment or a processing instruction.
fn aside_len(text: &[u8]) -> Option<usize> {
    if text.starts_with(b"<?") { len_through(text, 2, b"?>") } else { len_through(text, 4, b"-->") }
}

/// The length of a tag, or of a DOCTYPE with the declarations inside it.
fn tag_len(text: &[u8]) -> Option<usize> {
    let (mut len, mut open) = (1, 1_usize);
    while open > 0 {
        len += match text.get(len..)? {
            [] => return None,
            rest @ [quote @ (b'"' | b'\''), ..] => 2 + memchr::memchr(*quote, &rest[1..])?,
            rest @ ([b'<', b'!', b'-', ..] | [b'<', b'?', ..]) => aside_len(rest)?,
            [bracket @ (b'<' | b'>'), ..] => {
                open = if *bracket == b'<' { open + 1 } else { open - 1 };
                1
            }
            rest => rest.iter().position(|byte| matches!(byte, b'"' | b'\'' | b'<' | b'>'))?.max(1),
        };
    }
    Some(len)
}

impl<'a> Tokens<'a> {
    /// The next text or whole element, unless the parent ends first.
    pub fn node(&mut self) -> Option<Range<usize>> {
        let mut ahead = self.clone();
        let first = ahead.find(|token| token.kind != Kind::Doctype).filter(|token| token.kind != Kind::End)?;
        let mut depth = usize::from(first.kind == Kind::Start);
        while depth > 0 {
            let kind = ahead.next()?.kind;
            depth = depth + usize::from(kind == Kind::Start) - usize::from(kind == Kind::End);
        }
        *self = ahead;
        Some(first.range.start..self.at)
    }
}

pub(crate) struct Attribute<'a> {
    pub name: &'a [u8],
    /// With its quotes.
    pub value: &'a [u8],
    /// In the tag, with the whitespace before it.
    pub range: Range<usize>,
}

impl Attribute<'_> {
    pub fn declares_namespace(&self) -> bool {
        self.name == b"xmlns" || self.name.starts_with(b"xmlns:")
    }
}

/// The attributes in `tag` from `at` on.
pub(crate) fn attributes(tag: &[u8], mut at: usize) -> impl Iterator<Item = Attribute<'_>> {
    std::iter::from_fn(move || {
        let equals = at + memchr::memchr(b'=', tag.get(at..)?)?;
        let value = tag[equals + 1..].trim_ascii_start();
        let len = 2 + memchr::memchr(*value.first()?, &value[1..])?;
        let range = at..tag.len() - value.len() + len;
        at = range.end;
        Some(Attribute { name: tag[range.start..equals].trim_ascii(), value: &value[..len], range })
    })
}

impl<'a> Token<'a> {
    /// The name in a start tag.
    pub fn name(&self) -> &'a [u8] {
        self.bytes[1..].split(|byte| byte.is_ascii_whitespace() || b"/>".contains(byte)).next().unwrap_or_default()
    }

    pub fn attributes(&self) -> impl Iterator<Item = Attribute<'a>> + use<'a> {
        attributes(self.bytes, 1 + self.name().len())
    }

    /// How this differs from `expected` in more than spelling. Prefixes of names count as spelling.
    pub fn difference(&self, expected: &Token) -> Option<String> {
        let plain = || Some(format!("it has {} in place of {}", quoted(self.bytes), quoted(expected.bytes)));
        match (self.kind, expected.kind) {
            (Kind::End, Kind::End) => None,
            (Kind::Text, Kind::Text) if unescape(self.bytes) == unescape(expected.bytes) => None,
            (Kind::Start, Kind::Start) if local(self.name()) == local(expected.name()) => {
                let [own, other] = [self.values(), expected.values()];
                let lacked_by =
                    |values: &[(&[u8], Vec<u8>)], pair: &(&[u8], Vec<u8>)| values.binary_search(pair).is_err();
                let (name, _) = own
                    .iter()
                    .find(|pair| lacked_by(&other, pair))
                    .or(other.iter().find(|pair| lacked_by(&own, pair)))?;
                Some(format!("the attribute {} of {} differs", quoted(name), quoted(self.name())))
            }
            _ => plain(),
        }
    }

    fn values(&self) -> Vec<(&'a [u8], Vec<u8>)> {
        let plain = self.attributes().filter(|attribute| !attribute.declares_namespace());
        let mut values: Vec<_> = plain.map(|attribute| (local(attribute.name), value_of(attribute.value))).collect();
        values.sort_unstable();
        values
    }
}

fn local(name: &[u8]) -> &[u8] {
    name.rsplit(|&byte| byte == b':').next().unwrap_or(name)
}

pub(crate) fn value_of(quoted: &[u8]) -> Vec<u8> {
    unescape(quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default())
}

/// Text to compare: predefined and numeric references are resolved, and each run of whitespace is one space.
fn unescape(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    if let Some(section) = text.strip_prefix(b"<![CDATA[").and_then(|rest| rest.strip_suffix(b"]]>")) {
        plain.extend_from_slice(section);
    } else {
        let mut pieces = text.split(|&byte| byte == b'&');
        plain.extend_from_slice(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (character, rest) = reference(piece).unwrap_or(('&', piece));
            plain.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            plain.extend_from_slice(rest);
        }
    }
    plain.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(&b' ')
}

/// The character that the text after an ampersand names, and what follows the reference.
pub(crate) fn reference(text: &[u8]) -> Option<(char, &[u8])> {
    let end = memchr::memchr(b';', text)?;
    let number = |digits, radix| char::from_u32(u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?);
    let character = match &text[..end] {
        b"lt" => '<',
        b"gt" => '>',
        b"amp" => '&',
        b"quot" => '"',
        b"apos" => '\'',
        [b'#', b'x', digits @ ..] => number(digits, 16)?,
        [b'#', digits @ ..] => number(digits, 10)?,
        _ => return None,
    };
    Some((character, &text[end + 1..]))
}

/// A document's XML declaration, if it has one, and where that ends.
pub(crate) fn declaration(document: &[u8]) -> Option<(&[u8], usize)> {
    let rest = document.strip_prefix(UTF8_MARK).unwrap_or(document);
    rest.strip_prefix(b"<?xml")?.first().filter(|byte| byte.is_ascii_whitespace())?;
    let len = aside_len(rest)?;
    Some((&rest[..len], document.len() - rest.len() + len))
}

/// Where a byte order mark, a declaration or a DOCTYPE begins a document, with only comments, processing instructions
/// and whitespace before it.
pub(crate) fn document_start(text: &[u8]) -> Option<usize> {
    let mut rest = text.trim_ascii_start();
    while !rest.starts_with(UTF8_MARK) && !rest.starts_with(b"<!D") && declaration(rest).is_none() {
        let is_aside = rest.starts_with(b"<?") || rest.starts_with(b"<!-");
        rest = rest[is_aside.then(|| aside_len(rest))??..].trim_ascii_start();
    }
    Some(text.len() - rest.len())
}

/// The declared encoding, in capitals.
pub(crate) fn declared_encoding(document: &[u8]) -> Option<String> {
    let encoding = attributes(declaration(document)?.0, 5).find(|attribute| attribute.name == b"encoding")?;
    Some(String::from_utf8_lossy(&value_of(encoding.value)).to_ascii_uppercase())
}

/// Checks that `bytes`, from a document that declares `own`, mean the same in one that declares `target`.
pub(crate) fn check_encoding(bytes: &[u8], own: Option<&str>, target: Option<&str>) -> Result<()> {
    // UTF-16 has been decoded by now.
    let [own, target] = [own, target].map(|name| name.filter(|name| !is_utf16(name.as_bytes())).unwrap_or("UTF-8"));
    let letters = |name: &str| name.replace(['-', '_'], "");
    if own == target || letters(own) == letters(target) || bytes.is_ascii() {
        return Ok(());
    }
    Err(misfit(format!("it is in {own}, and the merged document in {target}"))
        .with_hint(format!("save it as {target}, or as ASCII with character references")))
}
