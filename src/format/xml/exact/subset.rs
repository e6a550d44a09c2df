//! The grammar of the DOCTYPE and of the declarations in its internal subset.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::chars::quoted;
use super::cursor::{Cursor, Reference};
use super::doctype::{Doctype, Entity, NamespaceAttribute};
use super::lexer::Section;
use crate::error::{Error, Result};

/// Each tag of the element has these applied again.
const MOST_NAMESPACE_ATTRIBUTES: usize = 64;

#[derive(Default)]
struct Subset {
    parameters: BTreeMap<Vec<u8>, Parameter>,
    /// Set after a reference to text that is not at hand, which may have declared the same names first.
    ignores_declarations: bool,
}

enum Parameter {
    Internal(Arc<[u8]>),
    /// The first declaration of a name holds, so to read this again would add nothing.
    Included,
    External,
}

/// Checks a DOCTYPE, and puts what it declares in `doctype`.
pub(crate) fn read(mut cursor: Cursor, doctype: &mut Doctype) -> Result<()> {
    cursor.expect("<!DOCTYPE")?;
    cursor.expect_space()?;
    cursor.name()?;
    if cursor.eat_space() && !matches!(cursor.peek(), Some(b'[' | b'>')) {
        external_id(&mut cursor, false)?;
        (doctype.is_open_ended, doctype.matters) = (true, true);
        cursor.eat_space();
    }
    if cursor.eat("[") {
        Subset::default().declarations(&mut cursor, doctype, Some(b']'))?;
        cursor.take(1);
    }
    close(&mut cursor)
}

impl Subset {
    fn declarations(&mut self, cursor: &mut Cursor, doctype: &mut Doctype, end: Option<u8>) -> Result<()> {
        loop {
            cursor.eat_space();
            if cursor.peek() == end {
                return Ok(());
            } else if cursor.peek() == Some(b'%') {
                self.include(cursor, doctype)?;
            } else if cursor.eat("<!--") {
                section(cursor, Section::Comment)?;
            } else if cursor.rest.starts_with(b"<?") {
                cursor.instruction_target()?;
                section(cursor, Section::Instruction)?;
            } else {
                let keyword =
                    ["<!ELEMENT", "<!ATTLIST", "<!ENTITY", "<!NOTATION"].into_iter().find(|word| cursor.eat(word));
                let keyword = keyword.ok_or_else(|| cursor.expected("a declaration or ']'"))?;
                cursor.expect_space()?;
                match keyword {
                    "<!ELEMENT" => element(cursor)?,
                    "<!ATTLIST" => self.attribute_list(cursor, doctype)?,
                    "<!ENTITY" => self.entity(cursor, doctype)?,
                    _ => notation(cursor)?,
                }
                close(cursor)?;
            }
        }
    }

    fn include(&mut self, cursor: &mut Cursor, doctype: &mut Doctype) -> Result<()> {
        let at = cursor.at;
        cursor.take(1);
        let name = cursor.plain_name()?;
        cursor.expect(";")?;
        (doctype.is_open_ended, doctype.matters) = (true, true);
        match self.parameters.get(name) {
            Some(Parameter::Internal(text)) => {
                let text = text.clone();
                doctype.within((name, &text), at, |doctype, mut text| self.declarations(&mut text, doctype, None))?;
                self.parameters.insert(name.into(), Parameter::Included);
            }
            Some(Parameter::Included) => {}
            None if doctype.declaration.is_standalone => {
                return Err(Error::format(at, format!("the parameter entity {} is not declared", quoted(name))));
            }
            None | Some(Parameter::External) => self.ignores_declarations = !doctype.declaration.is_standalone,
        }
        Ok(())
    }

    fn entity(&mut self, cursor: &mut Cursor, doctype: &mut Doctype) -> Result<()> {
        let is_parameter = cursor.eat("%");
        if is_parameter {
            cursor.expect_space()?;
        }
        let name = cursor.plain_name()?.to_vec();
        cursor.expect_space()?;
        let text = match cursor.peek() {
            Some(b'"' | b'\'') => Some(replacement_text(cursor.literal()?)?),
            _ => external_id(cursor, false).map(|()| None)?,
        };
        let is_unparsed = text.is_none() && !is_parameter && cursor.eat_space() && cursor.eat("NDATA");
        if is_unparsed {
            cursor.expect_space()?;
            cursor.plain_name()?;
        }
        if self.ignores_declarations {
            return Ok(());
        }
        if is_parameter {
            self.parameters.entry(name).or_insert(text.map_or(Parameter::External, Parameter::Internal));
        } else {
            doctype.matters = true;
            doctype.entities.entry(name).or_insert(match text {
                Some(text) => Entity::Internal { text, fits_attributes: false, as_content: None },
                None if is_unparsed => Entity::Unparsed,
                None => Entity::External,
            });
        }
        Ok(())
    }

    fn attribute_list(&mut self, cursor: &mut Cursor, doctype: &mut Doctype) -> Result<()> {
        let element = cursor.name()?.whole;
        while cursor.eat_space() && cursor.peek() != Some(b'>') {
            let (at, name) = (cursor.at, cursor.name()?);
            cursor.expect_space()?;
            let is_token = !cursor.eat("CDATA");
            if is_token {
                token_type(cursor)?;
            }
            cursor.expect_space()?;
            let has_default = !(cursor.eat("#REQUIRED") || cursor.eat("#IMPLIED"));
            if has_default && cursor.eat("#FIXED") {
                cursor.expect_space()?;
            }
            let default = has_default.then(|| doctype.attribute_value(cursor)).transpose()?;
            doctype.matters |= has_default;
            let has_prefix = !matches!(name.prefix(), b"" | b"xml");
            if self.ignores_declarations || !(has_prefix || name.whole == b"xmlns") {
                continue;
            }
            let known = doctype.attributes.entry(element.into()).or_default();
            if known.iter().all(|known| known.name != name.whole) {
                known.push(NamespaceAttribute { name: name.whole.into(), default: default.map(Into::into), is_token });
            }
            if known.len() > MOST_NAMESPACE_ATTRIBUTES {
                let problem = format!("more than {MOST_NAMESPACE_ATTRIBUTES} attributes with a prefix for one element");
                return Err(Error::limit(at, problem));
            }
        }
        Ok(())
    }
}

fn close(cursor: &mut Cursor) -> Result<()> {
    cursor.eat_space();
    cursor.expect(">")
}

fn section(cursor: &mut Cursor, section: Section) -> Result<()> {
    if section.pass(cursor)? { Ok(()) } else { cursor.expect(section.closers().1) }
}

/// An entity's text: the literal with its character references replaced.
fn replacement_text(mut literal: Cursor) -> Result<Arc<[u8]>> {
    let mut text = Vec::new();
    loop {
        text.extend(literal.run(*b"&%%"));
        let start = literal;
        match literal.peek() {
            None => return Ok(text.into()),
            Some(b'%') => return Err(literal.error("'%' is not allowed in an entity's value; it is written &#37;")),
            _ => match literal.reference()? {
                Reference::Char(char) if start.rest.starts_with(b"&#") => literal.charset.encode(char, &mut text),
                _ => text.extend(literal.since(start)),
            },
        }
    }
}

fn external_id(cursor: &mut Cursor, public_is_enough: bool) -> Result<()> {
    if cursor.eat("PUBLIC") {
        cursor.expect_space()?;
        let mut id = cursor.literal()?;
        let is_allowed = |byte: &&u8| byte.is_ascii_alphanumeric() || b" \r\n-'()+,./:=?;!*#@$_%".contains(byte);
        id.take(id.rest.iter().take_while(is_allowed).count());
        if !id.rest.is_empty() {
            return Err(id.error("this character is not allowed in a public identifier"));
        }
        let mut ahead = *cursor;
        ahead.eat_space();
        if public_is_enough && ahead.peek() == Some(b'>') {
            return Ok(());
        }
    } else if !cursor.eat("SYSTEM") {
        return Err(cursor.expected("'SYSTEM' or 'PUBLIC'"));
    }
    cursor.expect_space()?;
    cursor.literal().map(drop)
}

fn notation(cursor: &mut Cursor) -> Result<()> {
    cursor.plain_name()?;
    cursor.expect_space()?;
    external_id(cursor, true)
}

/// Any type of attribute but `CDATA`.
fn token_type(cursor: &mut Cursor) -> Result<()> {
    if ["IDREFS", "IDREF", "ID", "ENTITY", "ENTITIES", "NMTOKENS", "NMTOKEN"].iter().any(|word| cursor.eat(word)) {
        return Ok(());
    }
    let of_notations = cursor.eat("NOTATION");
    if of_notations {
        cursor.expect_space()?;
    }
    if !cursor.eat("(") {
        return Err(cursor.expected("the attribute's type"));
    }
    loop {
        cursor.eat_space();
        let start = cursor.at;
        if of_notations {
            cursor.plain_name()?;
        }
        cursor.name_chars();
        while cursor.eat(":") {
            cursor.name_chars();
        }
        if cursor.at == start {
            return Err(cursor.expected("a name"));
        }
        cursor.eat_space();
        if !cursor.eat("|") {
            return cursor.expect(")");
        }
    }
}

fn element(cursor: &mut Cursor) -> Result<()> {
    cursor.name()?;
    cursor.expect_space()?;
    if cursor.eat("EMPTY") || cursor.eat("ANY") {
        return Ok(());
    }
    cursor.expect("(")?;
    cursor.eat_space();
    if cursor.eat("#PCDATA") { mixed_content(cursor) } else { children(cursor) }
}

fn mixed_content(cursor: &mut Cursor) -> Result<()> {
    let mut has_names = false;
    cursor.eat_space();
    while cursor.eat("|") {
        cursor.eat_space();
        cursor.name()?;
        cursor.eat_space();
        has_names = true;
    }
    if cursor.eat(")*") { Ok(()) } else { cursor.expect(if has_names { ")*" } else { ")" }) }
}

/// A content model, from after its first `(`. It keeps its own stack, so that no nesting can overflow the thread's.
fn children(cursor: &mut Cursor) -> Result<()> {
    let repetition = |cursor: &mut Cursor| _ = cursor.eat("?") || cursor.eat("*") || cursor.eat("+");
    let mut separators = vec![None];
    loop {
        cursor.eat_space();
        if cursor.eat("(") {
            separators.push(None);
            continue;
        }
        cursor.name()?;
        loop {
            repetition(cursor);
            let Some(separator) = separators.last_mut() else { return Ok(()) };
            cursor.eat_space();
            match cursor.peek() {
                Some(b')') => separators.pop(),
                Some(next @ (b'|' | b',')) if *separator.get_or_insert(next) == next => break,
                _ => return Err(cursor.expected("')', or the group's ',' or '|'")),
            };
            cursor.take(1);
        }
        cursor.take(1);
    }
}
