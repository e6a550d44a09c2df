//! The one cursor over XML that the scanner has already found well-formed, and the tokens that it gives.
//!
//! Text that is not well-formed gives some answer, and never a panic.

use std::ops::Range;

use memchr::memmem;

use super::exact::declaration::is_utf16;
use crate::error::Result;
use crate::merge::edit::{misfit, quoted};
use crate::split::scanner::UTF8_MARK;

/// A position in a text. Each method returns `None` if the text ends too soon.
#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

/// What [`Cursor::step`] has stepped over.
#[cfg_attr(not(feature = "record"), expect(dead_code, reason = "only records read the text"))]
pub(crate) enum Piece {
    /// The `<` of a start tag. Go on with `name`, `attribute` and `close_tag`, or with `skip_element`.
    StartTag,
    EndTag,
    /// Character data as it is written, with its references.
    Text(Range<usize>),
    /// The content of a CDATA section.
    Cdata(Range<usize>),
    CommentOrInstruction,
    Doctype,
}

/// The name of an element or an attribute.
pub(crate) struct Name {
    /// The prefix with its colon. It is empty if the name has none.
    pub prefix: Range<usize>,
    pub local: Range<usize>,
}

impl Cursor<'_> {
    /// Steps over the next piece of content. The cursor must be outside markup.
    #[inline(always)]
    pub fn step(&mut self) -> Option<Piece> {
        let start = self.at;
        Some(match self.text.get(start..)? {
            [] => return None,
            [b'<', b'/', ..] => self.through(b'>').map(|_| Piece::EndTag)?,
            [b'<', b'!' | b'?', ..] => self.step_over_section()?,
            [b'<', ..] => {
                self.at += 1;
                Piece::StartTag
            }
            text => {
                self.at += memchr::memchr(b'<', text).unwrap_or(text.len());
                Piece::Text(start..self.at)
            }
        })
    }

    /// Steps over markup that starts with `<!` or `<?`.
    fn step_over_section(&mut self) -> Option<Piece> {
        const CDATA: &[u8] = b"<![CDATA[";
        let (start, rest) = (self.at, self.text.get(self.at..)?);
        let (piece, len) = match rest {
            [b'<', b'!', b'[', ..] => {
                let len = len_through(rest, CDATA.len(), b"]]>")?;
                (Piece::Cdata(start + CDATA.len()..start + len - b"]]>".len()), len)
            }
            [b'<', b'!', b'-', ..] | [b'<', b'?', ..] => {
                (Piece::CommentOrInstruction, comment_or_instruction_len(rest)?)
            }
            _ => (Piece::Doctype, doctype_len(rest)?),
        };
        self.at += len;
        Some(piece)
    }

    /// Steps past the next `byte`, and returns the range before it.
    #[inline(always)]
    fn through(&mut self, byte: u8) -> Option<Range<usize>> {
        let before = self.at..self.at + memchr::memchr(byte, self.text.get(self.at..)?)?;
        self.at = before.end + 1;
        Some(before)
    }

    #[inline(always)]
    pub fn name(&mut self) -> Option<Name> {
        let (start, mut local) = (self.at, self.at);
        loop {
            match self.text.get(self.at)? {
                0..=b' ' | b'/' | b'>' | b'=' => return Some(Name { prefix: start..local, local: local..self.at }),
                b':' => local = self.at + 1,
                _ => {}
            }
            self.at += 1;
        }
    }

    /// The next attribute of the tag, if it has one more: its name, and its value without the quotes.
    #[inline(always)]
    pub fn attribute(&mut self) -> Option<(Name, Range<usize>)> {
        let rest = self.text.get(self.at..)?.trim_ascii_start();
        self.at = self.text.len() - rest.len();
        if matches!(rest.first()?, b'>' | b'/' | b'?') {
            return None;
        }
        let name = self.name()?;
        self.at += self.text[self.at..].iter().position(|byte| matches!(byte, b'"' | b'\''))? + 1;
        Some((name, self.through(self.text[self.at - 1])?))
    }

    /// Steps over the rest of a start tag. Returns whether content and an end tag follow, as they do unless it ends in `/>`.
    #[inline(always)]
    pub fn close_tag(&mut self) -> Option<bool> {
        loop {
            let rest = self.text.get(self.at..)?;
            let found = if rest.starts_with(b">") { 0 } else { memchr::memchr3(b'>', b'"', b'\'', rest)? };
            self.at += found + 1;
            if rest[found] == b'>' {
                return Some(!rest[..found].ends_with(b"/"));
            }
            self.through(rest[found])?;
        }
    }

    /// Steps from inside a start tag to the end of its element.
    pub fn skip_element(&mut self) -> Option<()> {
        let mut depth = usize::from(self.close_tag()?);
        while depth > 0 {
            self.through(b'<')?;
            match self.text.get(self.at)? {
                b'/' if depth == 1 => return self.through(b'>').map(drop),
                b'/' => depth -= 1,
                b'!' | b'?' => {
                    self.at -= 1;
                    self.step_over_section()?;
                }
                _ => depth += usize::from(self.close_tag()?),
            }
        }
        Some(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Start,
    /// An empty-element tag gives a `Start`, and then an `End` of no bytes.
    End,
    /// Character data that is more than whitespace, or a CDATA section.
    Text,
    Doctype,
}

/// The tags and text of XML that starts outside markup. Comments and processing instructions are passed over.
#[derive(Clone)]
pub(crate) struct Tokens<'a> {
    cursor: Cursor<'a>,
    /// Whether the last token was an empty-element tag.
    owes_end: bool,
}

#[derive(Clone)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub range: Range<usize>,
    pub bytes: &'a [u8],
}

pub(crate) fn tokens(text: &[u8]) -> Tokens<'_> {
    Tokens { cursor: Cursor { text, at: marks_len(text) }, owes_end: false }
}

/// The length of the byte order marks that `text` starts with.
pub(crate) fn marks_len(text: &[u8]) -> usize {
    text.chunks(UTF8_MARK.len()).take_while(|&start| start == UTF8_MARK).count() * UTF8_MARK.len()
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let Self { cursor, owes_end } = self;
        if std::mem::take(owes_end) {
            return Some(Token { kind: Kind::End, range: cursor.at..cursor.at, bytes: b"" });
        }
        loop {
            cursor.at = cursor.text.len() - cursor.text[cursor.at..].trim_ascii_start().len();
            let start = cursor.at;
            let kind = match cursor.step()? {
                Piece::StartTag => {
                    *owes_end = !cursor.close_tag()?;
                    Kind::Start
                }
                Piece::EndTag => Kind::End,
                Piece::Text(_) | Piece::Cdata(_) => Kind::Text,
                Piece::Doctype => Kind::Doctype,
                Piece::CommentOrInstruction => continue,
            };
            let bytes = cursor.text[start..cursor.at].trim_ascii_end();
            cursor.at = start + bytes.len();
            return Some(Token { kind, range: start..cursor.at, bytes });
        }
    }
}

fn len_through(text: &[u8], from: usize, closing: &[u8]) -> Option<usize> {
    Some(from + memmem::find(text.get(from..)?, closing)? + closing.len())
}

fn comment_or_instruction_len(text: &[u8]) -> Option<usize> {
    if text.starts_with(b"<?") { len_through(text, 2, b"?>") } else { len_through(text, 4, b"-->") }
}

/// The length of a DOCTYPE, with the declarations inside it.
fn doctype_len(text: &[u8]) -> Option<usize> {
    let (mut len, mut open) = (1, 1_usize);
    while open > 0 {
        len += match text.get(len..)? {
            [] => return None,
            rest @ [quote @ (b'"' | b'\''), ..] => 2 + memchr::memchr(*quote, &rest[1..])?,
            rest @ ([b'<', b'!', b'-', ..] | [b'<', b'?', ..]) => comment_or_instruction_len(rest)?,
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
        if first.kind == Kind::Start {
            (ahead.cursor.at, ahead.owes_end) = (first.range.start + 1, false);
            ahead.cursor.skip_element()?;
        }
        *self = ahead;
        Some(first.range.start..self.cursor.at)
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
pub(crate) fn attributes(tag: &[u8], at: usize) -> impl Iterator<Item = Attribute<'_>> {
    let mut cursor = Cursor { text: tag, at };
    std::iter::from_fn(move || {
        let start = cursor.at;
        let (name, value) = cursor.attribute()?;
        let (name, value) = (&tag[name.prefix.start..name.local.end], &tag[value.start - 1..cursor.at]);
        Some(Attribute { name, value, range: start..cursor.at })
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
    let rest = &document[marks_len(document)..];
    rest.strip_prefix(b"<?xml")?.first().filter(|byte| byte.is_ascii_whitespace())?;
    let len = comment_or_instruction_len(rest)?;
    Some((&rest[..len], document.len() - rest.len() + len))
}

/// Where a byte order mark, a declaration or a DOCTYPE begins a document, with only comments, processing instructions
/// and whitespace before it.
pub(crate) fn document_start(text: &[u8]) -> Option<usize> {
    let mut rest = text.trim_ascii_start();
    while !rest.starts_with(UTF8_MARK) && !rest.starts_with(b"<!D") && declaration(rest).is_none() {
        let is_skipped = rest.starts_with(b"<?") || rest.starts_with(b"<!-");
        rest = rest[is_skipped.then(|| comment_or_instruction_len(rest))??..].trim_ascii_start();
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
