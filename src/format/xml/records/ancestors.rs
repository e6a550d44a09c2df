//! What a record needs of the document around it: the encoding, the namespaces and the entities. Records that follow
//! each other share it, so it is worked out once for all of them.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use foldhash::HashMap;

use crate::error::{Error, ErrorKind, Result};
use crate::format::xml::exact::chars::Charset;
use crate::format::xml::exact::doctype::{Doctype, Entity};
use crate::format::xml::exact::{cursor, subset};
use crate::format::xml::walk::{self, Cursor, Piece, attributes, declared_encoding, reference};
use crate::fragment::Wrapper;
use crate::value::{bad_record, changed};

/// Entities may make a record this many times as long, and add the length of their DOCTYPE and `SPARE` bytes.
const MOST_GROWTH: usize = 32;
const SPARE: usize = 64 << 10;
const DEEPEST_ENTITY: usize = 40;

/// Where the ancestors' start tags are in the wrapper's prefix, from the innermost out. No attribute holds a `<`.
pub(super) fn ancestor_starts(wrapper: &Wrapper) -> impl Iterator<Item = usize> {
    memchr::memrchr_iter(b'<', &wrapper.prefix).take(memchr::memchr_iter(b'<', &wrapper.suffix).count())
}

#[derive(Clone, Default)]
pub(super) struct Ancestors {
    /// The prefix of the wrapper that all this is about.
    prefix: Bytes,
    /// The part of it before the root element.
    prolog: Bytes,
    /// A prolog declares its encoding only if that is not UTF-8.
    encoding: Option<String>,
    default_uri: Vec<u8>,
    uris: HashMap<Vec<u8>, Vec<u8>>,
    /// The text of each entity, or `None` for an external one. They are read when the first is needed.
    entities: Option<Arc<Entities>>,
}

type Entities = HashMap<Vec<u8>, Option<Arc<[u8]>>>;

impl Ancestors {
    #[inline]
    pub fn update(&mut self, wrapper: &Wrapper) -> Result<()> {
        // The clone keeps the old prefix's memory from being used for another.
        if std::ptr::eq(&*wrapper.prefix, &*self.prefix) { Ok(()) } else { self.read(wrapper) }
    }

    fn read(&mut self, wrapper: &Wrapper) -> Result<()> {
        let prolog = wrapper.prefix.slice(..ancestor_starts(wrapper).last().unwrap_or(wrapper.prefix.len()));
        if prolog != self.prolog {
            (self.encoding, self.entities, self.prolog) = (declared_encoding(&prolog), None, prolog);
        }
        self.uris.clear();
        let tags = self.decode(&wrapper.prefix[self.prolog.len()..])?;
        for tag in walk::tokens(&tags).filter(|token| token.kind == walk::Kind::Start) {
            for declaration in attributes(tag.bytes, 1 + tag.name().len()).filter(walk::Attribute::declares_namespace) {
                let (prefix, quoted) = (declaration.name.get("xmlns:".len()..).unwrap_or_default(), declaration.value);
                self.uris.insert(prefix.into(), quoted[1..quoted.len() - 1].into());
            }
        }
        self.default_uri = self.uris.remove(&b""[..]).unwrap_or_default();
        self.prefix = wrapper.prefix.clone();
        Ok(())
    }

    #[inline]
    pub fn uri(&self, prefix: &[u8]) -> &[u8] {
        match prefix {
            b"" => &self.default_uri,
            b"xml" => b"http://www.w3.org/XML/1998/namespace",
            _ => self.uris.get(prefix).map_or(b"", Vec::as_slice),
        }
    }

    /// Part of the document as UTF-8.
    #[inline]
    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let Some(label) = &self.encoding else { return Ok(bytes.into()) };
        let text = match Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(encoding) if encoding == UTF_8 || bytes.is_ascii() => return Ok(bytes.into()),
            known => known.and_then(|known| known.decode_without_bom_handling_and_without_replacement(bytes)),
        };
        Ok(text
            .ok_or_else(|| bad_record(format!("the element is not valid {label}")))?
            .into_owned()
            .into_bytes()
            .into())
    }

    /// The element with the text of each entity in the place of its reference.
    pub fn expand(&mut self, element: &[u8]) -> Result<Vec<u8>> {
        let entities = match &self.entities {
            Some(entities) => entities.clone(),
            None => self.entities.insert(declared_entities(&self.decode(&self.prolog)?)?.into()).clone(),
        };
        let budget = MOST_GROWTH * element.len() + self.prolog.len() + SPARE;
        let mut expansion = Expansion { entities: &entities, out: Vec::with_capacity(element.len()), budget };
        expansion.content(element, 0).map(|()| expansion.out)
    }
}

fn declared_entities(prolog: &[u8]) -> Result<Entities> {
    let mut doctype = Doctype::default();
    if let Some(token) = walk::tokens(prolog).find(|token| token.kind == walk::Kind::Doctype) {
        subset::read(cursor::Cursor::new(token.bytes, 0, Charset::Utf8), &mut doctype)?;
    }
    let text = |entity| if let Entity::Internal { text, .. } = entity { Some(text) } else { None };
    Ok(doctype.entities.into_iter().map(|(name, entity)| (name, text(entity))).collect())
}

struct Expansion<'a> {
    entities: &'a Entities,
    out: Vec<u8>,
    /// The bytes of entities that may still be read.
    budget: usize,
}

impl Expansion<'_> {
    fn content(&mut self, xml: &[u8], depth: usize) -> Result<()> {
        let mut cursor = Cursor { text: xml, at: 0 };
        while cursor.at < xml.len() {
            let start = cursor.at;
            match cursor.step().ok_or_else(changed)? {
                Piece::Text(text) => self.text(&xml[text], false, depth)?,
                Piece::StartTag => {
                    cursor.close_tag().ok_or_else(changed)?;
                    self.text(&xml[start..cursor.at], true, depth)?;
                }
                _ => self.out.extend_from_slice(&xml[start..cursor.at]),
            }
        }
        Ok(())
    }

    /// In a tag, only an attribute's value can have a reference.
    fn text(&mut self, mut text: &[u8], is_in_tag: bool, depth: usize) -> Result<()> {
        while let Some(start) = memchr::memchr(b'&', text) {
            let end = start + memchr::memchr(b';', &text[start..]).ok_or_else(changed)?;
            if reference(&text[start + 1..]).is_some() {
                self.out.extend_from_slice(&text[..=end]);
            } else {
                self.out.extend_from_slice(&text[..start]);
                self.entity(&text[start + 1..end], is_in_tag, depth)?;
            }
            text = &text[end + 1..];
        }
        self.out.extend_from_slice(text);
        Ok(())
    }

    fn entity(&mut self, name: &[u8], is_in_tag: bool, depth: usize) -> Result<()> {
        let missing =
            |why| bad_record(format!("the entity &{}; {why}, and nothing is fetched", String::from_utf8_lossy(name)));
        let text = match self.entities.get(name) {
            Some(Some(text)) => text,
            Some(None) => return Err(missing("is in another file")),
            None => {
                let place = html_escape::NAMED_ENTITIES.binary_search_by_key(&name, |&(known, _)| known);
                let (_, text) = html_escape::NAMED_ENTITIES
                    [place.map_err(|_| missing("is neither declared here nor one of HTML's"))?];
                self.escape(text.as_bytes(), b"<&\"'");
                return Ok(());
            }
        };
        let too_much = || Error::new(ErrorKind::Limit, "the record's entities expand to far more text than it has");
        self.budget =
            self.budget.checked_sub(text.len() + 1).filter(|_| depth < DEEPEST_ENTITY).ok_or_else(too_much)?;
        if !is_in_tag {
            return self.content(text, depth + 1);
        }
        // A quote in the entity does not end the attribute's value.
        let start = self.out.len();
        self.text(text, true, depth + 1)?;
        let value = self.out.split_off(start);
        self.escape(&value, b"\"'");
        Ok(())
    }

    fn escape(&mut self, text: &[u8], special: &[u8]) {
        for byte in text {
            match special.contains(byte) {
                true => self.out.extend(format!("&#{byte};").bytes()),
                false => self.out.push(*byte),
            }
        }
    }
}
