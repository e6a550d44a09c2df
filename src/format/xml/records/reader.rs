//! Reads an element that the splitter has validated, where it lies.

use std::borrow::Cow;

use super::{MOST_LEVELS, assemble};
use crate::format::xml::walk::{Cursor, Piece, reference};
use crate::value::text::one_line_end;
use crate::value::{Fields, Value, Wanted};

/// Each method gives `None` where it takes more than the element to go on.
pub(super) struct Reader<'a> {
    text: &'a str,
    cursor: Cursor<'a>,
}

impl<'a> Reader<'a> {
    pub fn new(element: &'a str) -> Self {
        Self { text: element, cursor: Cursor { text: element.as_bytes(), at: 0 } }
    }

    pub fn root(&mut self, wanted: &Wanted, fields: Fields<'a>) -> Option<Value<'a>> {
        let Piece::StartTag = self.cursor.step()? else { return None };
        self.cursor.name()?;
        self.element(wanted, fields, 0)
    }

    /// What follows the name in an element's start tag.
    fn element(&mut self, wanted: &Wanted, mut fields: Fields<'a>, depth: usize) -> Option<Value<'a>> {
        if depth > MOST_LEVELS {
            return None;
        }
        let source = self.text;
        while let Some((name, value)) = self.cursor.attribute() {
            match (source.get(name.prefix)?, source.get(name.local)?) {
                ("", "xmlns") | ("xmlns:", _) | ("xsi:", "nil") => {}
                (prefix, "nil") if !prefix.is_empty() => return None,
                (_, name) => fields.push((name.into(), Value::Text(unescape(source.get(value)?, true)?))),
            }
        }
        let (attributes, mut text) = (fields.len(), Cow::default());
        if !self.cursor.close_tag()? {
            return Some(assemble(fields, attributes, text));
        }
        loop {
            match self.cursor.step()? {
                Piece::EndTag => return Some(assemble(fields, attributes, text)),
                Piece::Text(range) => text += unescape(source.get(range)?, false)?,
                Piece::Cdata(range) => text += one_line_end(source.get(range)?),
                Piece::CommentOrInstruction | Piece::Doctype => {}
                Piece::StartTag => {
                    let name = source.get(self.cursor.name()?.local)?;
                    let value = if wanted.has(name) && !matches!(wanted, Wanted::Names) {
                        self.element(&Wanted::All, Vec::new(), depth + 1)?
                    } else {
                        self.cursor.skip_element().map(|()| Value::Null)?
                    };
                    fields.push((name.into(), value));
                }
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
