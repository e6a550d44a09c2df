//! What a DOCTYPE declares, and the checks of references to its entities.
//!
//! Nothing is fetched. An entity's text is checked at its first use, and only in a namespace name is it expanded.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::chars::{Charset, is_space, quoted};
use super::cursor::{Cursor, Reference};
use super::declaration::Declaration;
use super::lexer::{Lexer, Token};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::split::scanner::Window;

const DEEPEST_ENTITY: usize = 40;
pub(crate) const LONGEST_NAMESPACE: usize = 4096;

/// Empty for a document that has no DOCTYPE.
#[derive(Default)]
pub(crate) struct Doctype {
    pub declaration: Declaration,
    pub entities: BTreeMap<Vec<u8>, Entity>,
    /// For each element, the attributes that can bind or use a prefix.
    pub attributes: BTreeMap<Vec<u8>, Vec<NamespaceAttribute>>,
    /// Whether entities may be declared where a parser need not look.
    pub is_open_ended: bool,
    /// Whether the document could read differently without it.
    pub matters: bool,
    /// The entities whose text is being read.
    reading: Vec<Arc<[u8]>>,
}

pub(crate) enum Entity {
    Internal { text: Arc<[u8]>, fits_attributes: bool, as_content: Option<Arc<Expansion>> },
    External,
    Unparsed,
}

pub(crate) struct NamespaceAttribute {
    pub name: Vec<u8>,
    /// In its quotes.
    pub default: Option<Vec<u8>>,
    /// Whether its type has the spaces in its value tidied.
    pub is_token: bool,
}

/// What an entity would put in its place.
#[derive(Default)]
pub(crate) struct Expansion {
    may_have_elements: bool,
    free_prefixes: Vec<Vec<u8>>,
}

impl Doctype {
    #[inline]
    pub fn charset(&self) -> Charset {
        self.declaration.charset
    }

    pub fn namespace_attributes(&self, element: &[u8]) -> &[NamespaceAttribute] {
        self.attributes.get(element).map_or(&[], Vec::as_slice)
    }

    fn allows_undeclared(&self) -> bool {
        self.is_open_ended && !self.declaration.is_standalone
    }

    /// Whether a reference to this entity is good anywhere, with no further check.
    pub fn is_plain_text(&self, name: &[u8]) -> bool {
        match self.entities.get(name) {
            Some(Entity::Internal { text, .. }) => text.len() < 1024 && !text.iter().any(|byte| b"<&]".contains(byte)),
            Some(_) => false,
            None => self.allows_undeclared(),
        }
    }

    fn undeclared(&self, name: &[u8], at: u64) -> Result<()> {
        if self.allows_undeclared() {
            return Ok(());
        }
        let hint = "XML itself has only &lt; &gt; &amp; &quot; and &apos;; other characters are written as in &#160;";
        Err(Error::format(at, format!("the entity {} is not declared", quoted(name))).with_hint(hint))
    }

    /// Runs `read` on an entity's text. Its errors are placed at the reference.
    pub fn within<T>(
        &mut self,
        (name, text): (&[u8], &Arc<[u8]>),
        at: u64,
        read: impl FnOnce(&mut Self, Cursor) -> Result<T>,
    ) -> Result<T> {
        if self.reading.iter().any(|outer| Arc::ptr_eq(outer, text)) {
            return Err(Error::format(at, format!("the entity {} refers to itself", quoted(name))));
        }
        if self.reading.len() == DEEPEST_ENTITY {
            return Err(Error::limit(at, format!("entities are nested more than {DEEPEST_ENTITY} deep")));
        }
        self.reading.push(text.clone());
        let outcome = read(self, Cursor::new(text, 0, self.charset()));
        self.reading.pop();
        outcome.map_err(|error| match self.reading.len() {
            0 => Error::new(error.kind(), format!("in the entity {}: {}", quoted(name), error.message())).at(at),
            _ => error,
        })
    }

    /// Checks an attribute's value, and gives it in its quotes.
    #[inline]
    pub fn attribute_value<'a>(&mut self, cursor: &mut Cursor<'a>) -> Result<&'a [u8]> {
        let start = *cursor;
        let quote = cursor.quote()?;
        self.attribute_text(cursor, Some(quote))?;
        cursor.take(1);
        Ok(cursor.since(start))
    }

    fn attribute_text(&mut self, cursor: &mut Cursor, end: Option<u8>) -> Result<()> {
        loop {
            cursor.run([end.unwrap_or(b'<'), b'<', b'&']);
            let at = cursor.at;
            match cursor.peek() {
                next if next == end => return Ok(()),
                Some(b'&') => {
                    if let Reference::Entity(name) = cursor.reference()? {
                        self.entity_in_attribute(name, at)?;
                    }
                }
                Some(b'<') => {
                    let hint = "write it as &lt;, or look for a missing quote before it";
                    return Err(cursor.error("'<' is not allowed in an attribute's value").with_hint(hint));
                }
                _ => return Err(cursor.expected("the closing quote")),
            }
        }
    }

    fn entity_in_attribute(&mut self, name: &[u8], at: u64) -> Result<()> {
        let text = match self.entities.get(name) {
            None => return self.undeclared(name, at),
            Some(Entity::Internal { fits_attributes: true, .. }) => return Ok(()),
            Some(Entity::Internal { text, .. }) => text.clone(),
            Some(_) => {
                return Err(Error::format(at, format!("an attribute refers to the external entity {}", quoted(name))));
            }
        };
        self.within((name, &text), at, |doctype, mut text| doctype.attribute_text(&mut text, None))?;
        if let Some(Entity::Internal { fits_attributes, .. }) = self.entities.get_mut(name) {
            *fits_attributes = true;
        }
        Ok(())
    }

    /// Checks a reference among the elements of `tree`. Returns whether it may stand for elements.
    pub fn reference_in_content(&mut self, mut reference: Cursor, tree: &mut Tree) -> Result<bool> {
        let at = reference.at;
        let Reference::Entity(name) = reference.reference()? else { return Ok(false) };
        let expansion = match self.entities.get(name) {
            None => return self.undeclared(name, at).map(|()| false),
            Some(Entity::External) => return Ok(true),
            Some(Entity::Unparsed) => {
                return Err(Error::format(
                    at,
                    format!("the entity {} is not XML, and cannot be used here", quoted(name)),
                ));
            }
            Some(Entity::Internal { as_content: Some(expansion), .. }) => expansion.clone(),
            Some(Entity::Internal { text, .. }) => {
                let expansion = Arc::new(self.within((name, &text.clone()), at, Self::expansion)?);
                if let Some(Entity::Internal { as_content, .. }) = self.entities.get_mut(name) {
                    *as_content = Some(expansion.clone());
                }
                expansion
            }
        };
        expansion.free_prefixes.iter().try_for_each(|prefix| tree.require(prefix, at))?;
        Ok(expansion.may_have_elements)
    }

    fn expansion(&mut self, text: Cursor) -> Result<Expansion> {
        // The space settles a last ']'.
        let window = Window { bytes: &[text.rest, b" "].concat(), base: 0 };
        let (mut lexer, mut tree, mut may_have_elements) = (Lexer::default(), Tree::for_entity(), false);
        while let Some((token, cursor)) = lexer.next(window, window.end(), text.charset)? {
            match token {
                Token::Text | Token::CdataStart | Token::SectionPiece => {}
                Token::Reference => may_have_elements |= self.reference_in_content(cursor, &mut tree)?,
                Token::StartTag => {
                    may_have_elements = true;
                    if let (_, true) = tree.start(cursor, self)? {
                        tree.close();
                    }
                }
                Token::EndTag => tree.check_end(cursor).map(|()| tree.close())?,
                Token::Declaration | Token::Doctype => return Err(cursor.error("a declaration is not allowed here")),
            }
        }
        match lexer.unfinished(window).or(tree.innermost().map(|_| "an element")) {
            Some(what) => Err(text.error(format!("its text ends inside {what}"))),
            None => Ok(Expansion { may_have_elements, free_prefixes: tree.free_prefixes.unwrap_or_default() }),
        }
    }

    /// The namespace that an attribute's value names. `literal` has been checked, and is in its quotes.
    pub fn namespace(&self, literal: &[u8], is_token: bool, at: u64) -> Result<Vec<u8>> {
        let (mut uri, mut budget) = (Vec::with_capacity(literal.len()), LONGEST_NAMESPACE);
        if self.expand(&literal[1..literal.len() - 1], &mut uri, &mut budget, 0).is_none() {
            return Err(Error::limit(at, format!("this namespace name is longer than {LONGEST_NAMESPACE} bytes")));
        }
        if is_token {
            uri = uri.split(|&byte| byte == b' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(&b' ');
        }
        Ok(uri)
    }

    fn expand(&self, text: &[u8], value: &mut Vec<u8>, budget: &mut usize, depth: usize) -> Option<()> {
        *budget = budget.checked_sub(text.len()).filter(|_| depth <= DEEPEST_ENTITY)?;
        let mut cursor = Cursor::new(text, 0, self.charset());
        while let Some(byte) = cursor.peek() {
            let start = cursor;
            if byte != b'&' {
                cursor.take(if cursor.rest.starts_with(b"\r\n") { 2 } else { 1 });
                value.push(if is_space(byte) { b' ' } else { byte });
                continue;
            }
            match cursor.reference().ok()? {
                Reference::Char(char) => self.charset().encode(char, value),
                Reference::Entity(name) => match self.entities.get(name) {
                    Some(Entity::Internal { text, .. }) => self.expand(text, value, budget, depth + 1)?,
                    _ => value.extend(cursor.since(start)),
                },
            }
        }
        Some(())
    }
}
