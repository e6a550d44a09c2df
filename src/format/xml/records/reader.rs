//! Reads an element that the splitter has validated, where it lies.

use std::borrow::Cow;

use super::{MOST_LEVELS, assemble};
use crate::format::xml::walk::reference;
use crate::value::text::one_line_end;
use crate::value::{Fields, Value, Wanted};

/// The rest of a valid element. Each method gives `None` where it takes more than the element to go on.
pub(super) struct Reader<'a>(pub &'a str);

impl<'a> Reader<'a> {
    pub fn root(&mut self, wanted: &Wanted, fields: Fields<'a>) -> Option<Value<'a>> {
        self.eat("<").then(|| self.name())?;
        self.element(wanted, fields, 0)
    }

    #[inline(always)]
    fn eat(&mut self, token: &str) -> bool {
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    /// The text up to `end`, which is taken too.
    #[inline(always)]
    fn until(&mut self, end: u8) -> Option<&'a str> {
        let at = memchr::memchr(end, self.0.as_bytes())?;
        let text = self.0.get(..at);
        self.0 = self.0.get(at + 1..)?;
        text
    }

    fn until_text(&mut self, end: &str) -> Option<&'a str> {
        let text;
        (text, self.0) = self.0.split_once(end)?;
        Some(text)
    }

    /// A name's prefix and its local part.
    #[inline(always)]
    fn name(&mut self) -> Option<(&'a str, &'a str)> {
        let mut local = 0;
        let len = self.0.bytes().enumerate().position(|(at, byte)| {
            local = if byte == b':' { at + 1 } else { local };
            matches!(byte, 0..=b' ' | b'/' | b'>' | b'=')
        })?;
        let name;
        (name, self.0) = self.0.split_at_checked(len)?;
        name.split_at_checked(local)
    }

    /// What follows the name in an element's start tag.
    fn element(&mut self, wanted: &Wanted, mut fields: Fields<'a>, depth: usize) -> Option<Value<'a>> {
        if depth > MOST_LEVELS {
            return None;
        }
        loop {
            self.0 = self.0.trim_ascii_start();
            if self.eat(">") {
                break;
            } else if self.eat("/>") {
                let attributes = fields.len();
                return Some(assemble(fields, attributes, Cow::default()));
            }
            let name = self.name()?;
            let quote = self.0.bytes().find(|byte| matches!(byte, b'"' | b'\''))?;
            let value = self.until(quote).and_then(|_| self.until(quote))?;
            match name {
                ("", "xmlns") | ("xmlns:", _) | ("xsi:", "nil") => {}
                (prefix, "nil") if !prefix.is_empty() => return None,
                (_, name) => fields.push((name.into(), Value::Text(unescape(value, true)?))),
            }
        }
        let (attributes, mut text) = (fields.len(), Cow::default());
        loop {
            if !self.eat("<") {
                text += unescape(self.until(b'<')?, false)?;
            }
            match self.0.as_bytes().first()? {
                b'/' => return self.until(b'>').map(|_| assemble(fields, attributes, text)),
                b'?' => _ = self.until_text("?>")?,
                b'!' if self.eat("![CDATA[") => text += one_line_end(self.until_text("]]>")?),
                b'!' => _ = self.eat("!--").then(|| self.until_text("-->"))??,
                _ => {
                    let (_, name) = self.name()?;
                    let is_read = wanted.has(name) && !matches!(wanted, Wanted::Names);
                    let value = if is_read { self.element(&Wanted::All, Vec::new(), depth + 1) } else { self.skip() };
                    fields.push((name.into(), value?));
                }
            }
        }
    }

    /// Steps over the rest of an element.
    fn skip(&mut self) -> Option<Value<'a>> {
        let mut open = 0;
        loop {
            loop {
                let at = memchr::memchr3(b'>', b'"', b'\'', self.0.as_bytes())?;
                let (tag, mark) = (self.0.get(..at)?, self.0.as_bytes()[at]);
                self.0 = self.0.get(at + 1..)?;
                if mark == b'>' {
                    open += usize::from(!tag.ends_with('/'));
                    break;
                }
                self.until(mark)?;
            }
            while open > 0 {
                self.until(b'<')?;
                match self.0.as_bytes().first()? {
                    b'/' => open -= 1,
                    b'?' => _ = self.until_text("?>")?,
                    b'!' if self.eat("!--") => _ = self.until_text("-->")?,
                    b'!' => _ = self.until_text("]]>")?,
                    _ => break,
                }
                if open == 0 {
                    self.until(b'>')?;
                }
            }
            if open == 0 {
                return Some(Value::Null);
            }
        }
    }
}

/// Replaces references, and white space as XML 1.0 asks. `None` for an entity of the document's own.
#[inline]
fn unescape(written: &str, is_attribute: bool) -> Option<Cow<'_, str>> {
    let is_special = |byte| (byte == b'&') | (byte == b'\r') | (is_attribute & (byte < b' '));
    if !written.bytes().fold(false, |has, byte| has | is_special(byte)) {
        return Some(written.into());
    }
    let mut written = one_line_end(written);
    if is_attribute {
        written = written.replace(['\n', '\t'], " ").into();
    }
    let mut pieces = written.split('&');
    let mut text = String::with_capacity(written.len()) + pieces.next()?;
    for piece in pieces {
        let (character, rest) = reference(piece.as_bytes())?;
        text.push(character);
        text += &piece[piece.len() - rest.len()..];
    }
    Some(text.into())
}
