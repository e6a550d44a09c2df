//! Checks tags, and keeps the elements that are open.

use smallvec::SmallVec;

use super::chars::quoted;
use super::cursor::{Cursor, Name};
use super::doctype::Doctype;
use super::scope::{Scope, XMLNS_NAMESPACE};
use crate::error::{Error, Result};

const MOST_ATTRIBUTES: usize = 100_000;
/// Each reference to an entity has these looked up again.
const MOST_FREE_PREFIXES: usize = 64;

#[derive(Default)]
pub(crate) struct Tree {
    /// The names of the open elements, end to end.
    names: Vec<u8>,
    open: Vec<Open>,
    pub scope: Scope,
    /// In an entity's text: the prefixes that must be declared where it is referred to.
    pub free_prefixes: Option<Vec<Vec<u8>>>,
}

#[derive(Clone, Copy)]
struct Open {
    name_start: usize,
    inherited: usize,
}

struct Attribute<'a> {
    name: Name<'a>,
    /// In its quotes.
    literal: &'a [u8],
    at: u64,
}

/// Few tags have more attributes than fit in here without an allocation.
type Attributes<'a> = SmallVec<[Attribute<'a>; 8]>;

impl Tree {
    pub fn for_entity() -> Self {
        Self { free_prefixes: Some(Vec::new()), ..Self::default() }
    }

    /// The number of open elements.
    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The names of the open elements among the first `depth`, the innermost first.
    pub fn names(&self, depth: usize) -> impl Iterator<Item = &[u8]> {
        let start = |level: usize| self.open.get(level).map_or(self.names.len(), |open| open.name_start);
        (0..depth).rev().map(move |level| &self.names[start(level)..start(level + 1)])
    }

    /// The name of the innermost open element.
    pub fn innermost(&self) -> Option<&[u8]> {
        self.open.last().map(|open| &self.names[open.name_start..])
    }

    /// The number of bindings that an element inherits which has `depth` ancestors, be it open or the next to open.
    #[inline]
    pub fn inherited(&self, depth: usize) -> usize {
        self.open.get(depth).map_or(self.scope.len(), |open| open.inherited)
    }

    /// Checks a start tag and opens its element. Returns its name, and whether the tag also ends it.
    pub fn start<'a>(&mut self, mut tag: Cursor<'a>, doctype: &mut Doctype) -> Result<(Name<'a>, bool)> {
        let start = tag.at;
        tag.take(1);
        let name = tag.name().map_err(|error| match error.offset() {
            Some(offset) if offset == start + 1 && error.hint().is_none() => {
                error.with_hint("a plain '<' is written &lt;")
            }
            _ => error,
        })?;
        let mut attributes = Attributes::new();
        let is_empty = loop {
            let is_spaced = tag.eat_space();
            if tag.eat(">") {
                break false;
            } else if tag.eat("/>") {
                break true;
            } else if !is_spaced || matches!(tag.peek(), Some(b'<' | b'/')) {
                return Err(tag.expected(if is_spaced { "an attribute, '>' or '/>'" } else { "a space, '>' or '/>'" }));
            } else if attributes.len() == MOST_ATTRIBUTES {
                return Err(Error::limit(start, format!("this tag has more than {MOST_ATTRIBUTES} attributes")));
            }
            let (at, name) = (tag.at, tag.name()?);
            tag.equals()?;
            attributes.push(Attribute { name, literal: doctype.attribute_value(&mut tag)?, at });
        };
        self.open(name.whole);
        if name.local_start > 0 || !attributes.is_empty() || !doctype.attributes.is_empty() {
            self.apply_namespaces(name, &mut attributes, start, doctype)?;
        }
        Ok((name, is_empty))
    }

    /// Opens an element, with no check.
    #[inline]
    pub fn open(&mut self, name: &[u8]) {
        self.open.push(Open { name_start: self.names.len(), inherited: self.scope.len() });
        self.names.extend(name);
    }

    fn apply_namespaces<'a>(
        &mut self,
        element: Name,
        attributes: &mut Attributes<'a>,
        start: u64,
        doctype: &'a Doctype,
    ) -> Result<()> {
        let declared = doctype.namespace_attributes(element.whole);
        for (name, literal) in declared.iter().filter_map(|declared| Some((&declared.name, declared.default.as_ref()?)))
        {
            if attributes.iter().all(|given| given.name.whole != name) {
                attributes.push(Attribute { name: Name::of(name), literal, at: start });
            }
        }
        for &Attribute { name, literal, at } in attributes.iter() {
            if let Some(prefix) = name.declared_prefix() {
                let is_token = declared.iter().any(|declared| declared.name == name.whole && declared.is_token);
                self.scope.bind(prefix, doctype.namespace(literal, is_token, at)?, literal, at)?;
            }
        }
        self.require(element.prefix(), start + 1)?;
        for attribute in attributes.iter().filter(|attribute| attribute.name.declared_prefix().is_none()) {
            self.require(attribute.name.prefix(), attribute.at)?;
        }
        self.check_unique(attributes)
    }

    /// Checks that a prefix is declared.
    #[inline]
    pub fn require(&mut self, prefix: &[u8], at: u64) -> Result<()> {
        if prefix.is_empty() || self.scope.uri(prefix).is_some() {
            return Ok(());
        }
        match &mut self.free_prefixes {
            Some(free) if free.iter().any(|known| known == prefix) => {}
            Some(free) if free.len() < MOST_FREE_PREFIXES => free.push(prefix.into()),
            Some(_) => return Err(Error::limit(at, format!("more than {MOST_FREE_PREFIXES} prefixes are left open"))),
            None => return Err(Error::format(at, format!("the namespace prefix {} is not declared", quoted(prefix)))),
        }
        Ok(())
    }

    fn check_unique(&self, attributes: &mut [Attribute]) -> Result<()> {
        let namespace = |name: Name<'_>| match name.prefix() {
            b"" => Ok(b"".as_slice()),
            b"xmlns" => Ok(XMLNS_NAMESPACE),
            prefix => self.scope.uri(prefix).ok_or_else(|| prefix.to_vec()),
        };
        let order = |a: &Attribute, b: &Attribute| {
            a.name.local().cmp(b.name.local()).then_with(|| namespace(a.name).cmp(&namespace(b.name)))
        };
        attributes.sort_by(order);
        let repeats = attributes.windows(2).filter(|pair| order(&pair[0], &pair[1]).is_eq());
        repeats.map(|pair| &pair[1]).min_by_key(|repeat| repeat.at).map_or(Ok(()), |repeat| {
            Err(Error::format(repeat.at, format!("the attribute {} is given twice", quoted(repeat.name.whole))))
        })
    }

    /// Checks that an end tag is that of the innermost element, which stays open.
    pub fn check_end(&self, mut tag: Cursor) -> Result<()> {
        let start = tag;
        tag.take(2);
        if self.innermost().is_some_and(|open| tag.rest.strip_suffix(b">") == Some(open)) {
            return Ok(());
        }
        let name = tag.name()?.whole;
        match self.innermost() {
            Some(open) if open == name => {
                tag.eat_space();
                tag.expect(">")
            }
            Some(open) => {
                Err(start.error(format!("expected the end tag of {}, not of {}", quoted(open), quoted(name))))
            }
            None => Err(start.error(format!("the end tag of {} has no start tag", quoted(name)))),
        }
    }

    pub fn close(&mut self) {
        if let Some(Open { name_start, inherited }) = self.open.pop() {
            self.names.truncate(name_start);
            self.scope.truncate(inherited);
        }
    }
}
