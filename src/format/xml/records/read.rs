//! Reads an element that the scanner has validated onto a tape: its attributes, and then its children or its text.

use std::ops::Range;

use super::ancestors::Ancestors;
use crate::format::xml::walk::{Cursor, Piece, reference};
use crate::simd::short;
use crate::value::tape::{Entry, Kind, Role, Span, Tape};
use crate::value::text::one_line_end;
use crate::value::{MAX_DEPTH, SOLE_FIELD};

const SCHEMA_INSTANCE: &[u8] = b"http://www.w3.org/2001/XMLSchema-instance";
/// A level of repeated elements is two levels of values.
const MOST_LEVELS: usize = MAX_DEPTH / 2;

/// Why an element was not read.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    /// It refers to an entity that XML does not predefine.
    Entity,
    TooDeep,
    TooManyNamespaces,
    /// It is not what the scanner saw.
    Changed,
}

/// Reads onto an empty tape. `wanted` has the local names of the children to read, unless all are wanted.
pub(super) fn read(xml: &[u8], ancestors: &Ancestors, wanted: Option<&[Vec<u8>]>, tape: &mut Tape) -> Result<(), Stop> {
    tape.add_text(xml);
    let content_name = tape.add_text(SOLE_FIELD.as_bytes());
    let mut reader = Reader {
        xml,
        tape,
        ancestors,
        wanted,
        declared: Vec::new(),
        default_uri: b"",
        content_name,
        stop: Stop::Changed,
    };
    reader.element(1, 0, 0).ok_or(reader.stop)?;
    tape.name = Some(tape.entries[0].name);
    Ok(())
}

/// The methods take a position in `xml`, and return the position after what they have read.
struct Reader<'a> {
    /// The tape's text starts with a copy of this, so a position means the same in both.
    xml: &'a [u8],
    tape: &'a mut Tape,
    ancestors: &'a Ancestors,
    wanted: Option<&'a [Vec<u8>]>,
    /// The prefixes and URIs that the open elements of the record declare.
    declared: Vec<(&'a [u8], &'a [u8])>,
    /// The default namespace of the record's own element.
    default_uri: &'a [u8],
    content_name: Span,
    stop: Stop,
}

impl<'a> Reader<'a> {
    fn stop<T>(&mut self, stop: Stop) -> Option<T> {
        self.stop = stop;
        None
    }

    /// The local part of the name at `start`.
    #[inline(always)]
    fn name(&self, start: usize) -> Option<Range<usize>> {
        let end = short::find(self.xml, start..self.xml.len(), [b'>', b'/', b'=', b':'], b' ' + 1);
        if *self.xml.get(end)? != b':' {
            return Some(start..end);
        }
        Some(end + 1..short::find(self.xml, end + 1..self.xml.len(), [b'>', b'/', b'='], b' ' + 1))
    }

    #[inline(always)]
    fn skip_spaces(&self, mut at: usize) -> Option<(usize, u8)> {
        loop {
            match *self.xml.get(at)? {
                ..=b' ' => at += 1,
                byte => return Some((at, byte)),
            }
        }
    }

    /// `start` is where the element's name starts, and `namespace` is that of a name with no prefix.
    fn element(&mut self, start: usize, depth: usize, mut namespace: u16) -> Option<usize> {
        if depth > MOST_LEVELS {
            return self.stop(Stop::TooDeep);
        }
        let (name, declared_before) = (self.name(start)?, self.declared.len());
        let element = self.tape.entries.len();
        self.tape
            .entries
            .push(Entry { role: Role::Element, ..Entry::new(Kind::Record, Span::of(name.clone()), Span::EMPTY) });
        let (mut at, has_prefixes) =
            if *self.xml.get(name.end)? == b'>' { (name.end, false) } else { self.attributes(name.end)? };
        if depth == 0 {
            self.default_uri = self.uri(b"");
        } else if self.declared.len() > declared_before {
            namespace = self.element_namespace(b"")?;
        }
        if has_prefixes {
            self.resolve_attributes(element + 1)?;
        }
        self.tape.entries[element].namespace = if name.start == start || depth == 0 {
            namespace
        } else {
            self.element_namespace(&self.xml[start..name.start - 1])?
        };

        let (mut kind, mut text) = (Kind::Null, Span::EMPTY);
        if self.xml[at] == b'/' {
            at += 2;
        } else {
            let (content_start, text_len) = (at + 1, self.tape.text.len());
            (text, at) = self.text(content_start)?;
            if *self.xml.get(at + 1)? != b'/' {
                let has_words = self.forget_text(text, text_len);
                let (end, has_more_words) = self.children(at, depth, namespace)?;
                (at, text) = (end, Span::of(content_start..end));
                kind = if has_words || has_more_words { Kind::Markup } else { Kind::Record };
            } else if text.len > 0 {
                kind = Kind::Text;
            }
            // The end tag has the same name.
            at = self.skip_spaces(at + 2 + name.end - start)?.0 + 1;
        }
        self.declared.truncate(declared_before);
        if kind == Kind::Null {
            // No two elements have their text at one position, so that tells them apart once they have been renamed.
            text = Span::of(name.start..name.start);
        }
        self.finish(element, kind, text, depth == 0);
        Some(at)
    }

    /// Gives an element its content, which is of this `kind`. With attributes, or as the record, it is an object.
    #[inline(always)]
    fn finish(&mut self, element: usize, kind: Kind, text: Span, is_record: bool) {
        let entries = &mut self.tape.entries;
        entries[element].text = text;
        if kind == Kind::Markup {
            return self.finish_mixed(element, text, is_record);
        } else if entries.len() == element + 1 && kind != Kind::Record && !is_record {
            entries[element].kind = kind;
            return;
        } else if kind == Kind::Text {
            entries.push(Entry { role: Role::Content, ..Entry::new(kind, self.content_name, text) });
        }
        self.tape.close(element);
    }

    /// The same for text mixed with elements. The children go under the text, as [`Kind::Markup`] describes.
    fn finish_mixed(&mut self, element: usize, text: Span, is_record: bool) {
        let entries = &mut self.tape.entries;
        let content = Entry { role: Role::Content, ..Entry::new(Kind::Markup, self.content_name, text) };
        let attributes = entries[element + 1..].iter().take_while(|entry| entry.role == Role::Attribute).count();
        entries.push(content);
        if attributes == 0 && !is_record {
            entries[element].kind = Kind::Markup;
        } else {
            // The object's own fields are a copy of the attributes, and then the text with all the rest under it.
            entries.extend_from_within(element + 1..element + 1 + attributes);
            entries.push(content);
            entries[element + 1..].rotate_right(attributes + 1);
            self.tape.close(element + 1 + attributes);
        }
        self.tape.close(element);
    }

    /// Reads up to the `>` or `/>` of a start tag. Also returns whether an attribute has a prefix.
    #[inline(always)]
    fn attributes(&mut self, mut at: usize) -> Option<(usize, bool)> {
        let (xml, mut has_prefixes) = (self.xml, false);
        loop {
            let (start, first) = self.skip_spaces(at)?;
            if matches!(first, b'>' | b'/') {
                return Some((start, has_prefixes));
            }
            let name = self.name(start)?;
            let (open, quote) = self.skip_spaces(self.skip_spaces(name.end)?.0 + 1)?;
            let mut end = short::find(xml, open + 1..xml.len(), [quote, b'&'], b' ');
            let mut value = Span::of(open + 1..end);
            if *xml.get(end)? != quote {
                end = short::find(xml, end..xml.len(), [quote], 0);
                value = self.attribute_value(open + 1..end)?;
            }
            match &xml[start..name.end] {
                b"xmlns" => self.declared.push((b"", &xml[open + 1..end])),
                [b'x', b'm', b'l', b'n', b's', b':', prefix @ ..] => self.declared.push((prefix, &xml[open + 1..end])),
                _ => {
                    has_prefixes |= name.start > start;
                    self.tape
                        .entries
                        .push(Entry { role: Role::Attribute, ..Entry::new(Kind::Text, Span::of(name), value) });
                }
            }
            at = end + 1;
        }
    }

    /// Adds a value to the tape, with its references and its white space replaced as XML 1.0 asks.
    fn attribute_value(&mut self, mut rest: Range<usize>) -> Option<Span> {
        let start = self.tape.text.len();
        loop {
            let special = short::find(self.xml, rest.clone(), [b'&'], b' ');
            short::append(self.xml, rest.start..special, &mut self.tape.text);
            rest.start = match self.xml.get(special..rest.end)? {
                [] => return Some(Span::of(start..self.tape.text.len())),
                [b'&', ..] => self.reference(special)?,
                [b'\r', b'\n', ..] => special + 1,
                _ => {
                    self.tape.text.push(b' ');
                    special + 1
                }
            };
        }
    }

    /// Adds the character for the reference at `at` to the tape.
    #[inline]
    fn reference(&mut self, at: usize) -> Option<usize> {
        let Some((character, rest)) = reference(&self.xml[at + 1..]) else { return self.stop(Stop::Entity) };
        self.tape.text.extend(character.encode_utf8(&mut [0; 4]).bytes());
        Some(self.xml.len() - rest.len())
    }

    /// The text from `start` up to the next start tag or end tag, and the position of that tag.
    #[inline(always)]
    fn text(&mut self, start: usize) -> Option<(Span, usize)> {
        let end = short::find(self.xml, start..self.xml.len(), [b'<', b'&', b'\r'], 0);
        match self.xml.get(end..)? {
            [b'<', next, ..] if !matches!(next, b'!' | b'?') => Some((Span::of(start..end), end)),
            _ => self.decode_text(start..end),
        }
    }

    /// The same, where the text has to be put together. `plain` is the part that can be taken as it is.
    fn decode_text(&mut self, mut plain: Range<usize>) -> Option<(Span, usize)> {
        let (xml, start) = (self.xml, self.tape.text.len());
        loop {
            let special = plain.end;
            short::append(xml, plain, &mut self.tape.text);
            let next = match xml.get(special..)? {
                [b'&', ..] => self.reference(special)?,
                [b'\r', b'\n', ..] => special + 1,
                [b'\r', ..] => {
                    self.tape.text.push(b'\n');
                    special + 1
                }
                [b'<', b'!' | b'?', ..] => {
                    let mut cursor = Cursor { text: xml, at: special };
                    if let Piece::Cdata(section) = cursor.step()? {
                        let section = &xml[section];
                        match memchr::memchr(b'\r', section) {
                            None => self.tape.text.extend_from_slice(section),
                            Some(_) => self.tape.text.extend(one_line_end(&String::from_utf8_lossy(section)).bytes()),
                        }
                    }
                    cursor.at
                }
                [] => return None,
                _ => return Some((Span::of(start..self.tape.text.len()), special)),
            };
            plain = next..short::find(xml, next..xml.len(), [b'<', b'&', b'\r'], 0);
        }
    }

    /// Takes text beside children off the tape, which had `text_len` bytes before. Returns whether it had words.
    #[inline(always)]
    fn forget_text(&mut self, text: Span, text_len: usize) -> bool {
        let has_words = self.tape.slice(text).iter().any(|&byte| byte > b' ');
        self.tape.text.truncate(text_len);
        has_words
    }

    /// Reads from a child's start tag up to the parent's end tag. Also returns whether there are words between them.
    #[inline(always)]
    fn children(&mut self, mut at: usize, depth: usize, namespace: u16) -> Option<(usize, bool)> {
        let mut has_words = false;
        while *self.xml.get(at + 1)? != b'/' {
            at = match self.wanted.filter(|_| depth == 0) {
                Some(wanted)
                    if !self
                        .name(at + 1)
                        .is_some_and(|name| wanted.iter().any(|own| *own == self.xml[name.clone()])) =>
                {
                    let mut cursor = Cursor { text: self.xml, at: at + 1 };
                    cursor.skip_element().map(|()| cursor.at)?
                }
                _ => self.element(at + 1, depth + 1, namespace)?,
            };
            at = self.skip_spaces(at)?.0;
            if self.xml[at] != b'<' || matches!(self.xml.get(at + 1)?, b'!' | b'?') {
                let (text, text_len);
                (text_len, (text, at)) = (self.tape.text.len(), self.text(at)?);
                has_words |= self.forget_text(text, text_len);
            }
        }
        Some((at, has_words))
    }

    fn uri(&self, prefix: &[u8]) -> &'a [u8] {
        let declared = self.declared.iter().rfind(|(own, _)| short::equal(own, prefix));
        declared.map_or_else(|| self.ancestors.uri(prefix), |&(_, uri)| uri)
    }

    fn element_namespace(&mut self, prefix: &[u8]) -> Option<u16> {
        let uri = self.uri(prefix);
        if uri == self.default_uri { Some(0) } else { self.namespace(prefix, uri) }
    }

    /// The number that the tape has for a namespace.
    fn namespace(&mut self, prefix: &[u8], uri: &[u8]) -> Option<u16> {
        let tape = &mut *self.tape;
        let known = tape
            .namespaces
            .iter()
            .rposition(|own| short::equal(tape.slice(own[0]), prefix) && tape.slice(own[1]) == uri);
        let place = known.unwrap_or_else(|| {
            let spans = [tape.add_text(prefix), tape.add_text(uri)];
            tape.namespaces.push(spans);
            tape.namespaces.len() - 1
        });
        u16::try_from(place + 1).ok().or_else(|| self.stop(Stop::TooManyNamespaces))
    }

    /// Gives the attributes from the entry `first` on their namespaces, which the same tag may declare after them.
    fn resolve_attributes(&mut self, first: usize) -> Option<()> {
        let (xml, mut nil) = (self.xml, None);
        for at in first..self.tape.entries.len() {
            let name = self.tape.entries[at].name.range();
            if let Some(before) = xml[..name.start].strip_suffix(b":") {
                let prefix = &before[before.iter().rposition(|&byte| byte <= b' ')? + 1..];
                match self.uri(prefix) {
                    uri if xml[name] == *b"nil" && uri == SCHEMA_INSTANCE => nil = Some(at),
                    uri => self.tape.entries[at].namespace = self.namespace(prefix, uri)?,
                }
            }
        }
        if let Some(at) = nil {
            self.tape.entries.remove(at);
        }
        Some(())
    }
}
