//! Finds the items in an edited XML fragment by matching its wrapper, and refuses a change to that wrapper.
//!
//! The source's own wrapper is what is restored, so any change to it would be lost.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::format::xml::namespaces::Scope;
use crate::format::xml::walk::{self, Cursor, Kind, Piece, Token, tokens};
use crate::fragment::Wrapper;
use crate::merge::edit::{misfit, quoted};

pub(super) struct Found {
    /// The elements, and any text between them.
    pub nodes: Vec<Range<usize>>,
    /// The nodes with the comments around them.
    pub span: Range<usize>,
    /// The namespaces that the items inherit in the edited fragment, and in the wrapper.
    pub scope: Scope,
    pub target: Scope,
}

/// The one element of a fragment that is not a batch.
pub(super) fn find_item(text: &[u8], root: Range<usize>, wrapper: &Wrapper) -> Result<Found> {
    let nodes = vec![root];
    let span = without_wrappers_comments(text, prolog_end(text)..text.len(), &nodes, wrapper)?;
    Ok(Found { nodes, span, scope: Scope::default(), target: Scope::default() })
}

/// The items are what is left once the tags and text of the wrapper are matched at both ends.
pub(super) fn find_items(text: &[u8], wrapper: &Wrapper) -> Result<Found> {
    let is_content = |token: &Token| token.kind != Kind::Doctype;
    let mut edited = tokens(text);
    let (mut ancestors, mut opening_end) = (Vec::new(), prolog_end(text));
    for expected in tokens(&wrapper.prefix).filter(is_content) {
        let found = matching(edited.find(is_content), &expected)?;
        opening_end = found.range.end;
        match found.kind {
            Kind::Start => ancestors.push((found, expected)),
            Kind::End => drop(ancestors.pop()),
            _ => {}
        }
    }
    let (mut scope, mut target) = (Scope::default(), Scope::default());
    for (found, expected) in ancestors {
        scope.declare(found.attributes());
        target.declare(expected.attributes());
        if scope.namespace_of(found.name()) != target.namespace_of(expected.name()) {
            return Err(changed(&format!("the namespace of {} differs", quoted(found.name()))));
        }
    }

    let mut nodes: Vec<_> = std::iter::from_fn(|| edited.node()).collect();
    let mut suffix = tokens(&wrapper.suffix);
    let later_siblings = std::iter::from_fn(|| suffix.node()).count();
    let first_later = nodes.len().checked_sub(later_siblings).ok_or_else(|| changed("an element is missing"))?;
    let after_items = edited.clone().next().map(|end| end.range.start);
    let after_items = nodes.get(first_later).map(|node| node.start).or(after_items);
    let mut rest = if later_siblings == 0 { edited } else { tokens(&text[nodes[first_later].start..]) };
    nodes.truncate(first_later);
    tokens(&wrapper.suffix).try_for_each(|expected| matching(rest.next(), &expected).map(drop))?;

    let span = without_wrappers_comments(text, opening_end..after_items.unwrap_or(text.len()), &nodes, wrapper)?;
    Ok(Found { nodes, span, scope, target })
}

/// Checks that the wrapper's comments are all there. `inner` is what lies between the wrapper's tags, and this gives
/// the part of it that belongs to the items.
fn without_wrappers_comments(
    text: &[u8],
    mut inner: Range<usize>,
    nodes: &[Range<usize>],
    wrapper: &Wrapper,
) -> Result<Range<usize>> {
    let [before, after] = [&wrapper.prefix, &wrapper.suffix]
        .map(|part| comments(part, 0..part.len()).into_iter().map(|comment| &part[comment]).collect::<Vec<_>>());
    let is_same = |found: &[Range<usize>], expected: &[&[u8]]| {
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(found, expected)| words(&text[found.clone()]).eq(words(expected)))
    };
    let mut found = comments(text, 0..inner.start);
    let nearer = comments(text, inner.start..nodes.first().map_or(inner.end, |first| first.start));
    for comment in nearer.into_iter().take(before.len().saturating_sub(found.len())) {
        inner.start = comment.end;
        found.push(comment);
    }
    let mut later = comments(text, inner.end..text.len());
    let mut nearer = comments(text, nodes.last().map_or(inner.start, |last| last.end)..inner.end);
    nearer.drain(..nearer.len().saturating_sub(after.len().saturating_sub(later.len())));
    inner.end = nearer.first().map_or(inner.end, |comment| comment.start);
    later.splice(..0, nearer);
    if !(is_same(&found, &before) && is_same(&later, &after)) {
        return Err(changed("a comment or a processing instruction differs"));
    }
    let rest = text[inner.clone()].trim_ascii_start();
    Ok(inner.end - rest.len()..inner.end - rest.len() + rest.trim_ascii_end().len())
}

/// The comments and processing instructions in a range that starts outside markup.
fn comments(text: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let (mut cursor, mut found) = (Cursor { text: &text[..range.end], at: range.start }, Vec::new());
    loop {
        let start = cursor.at;
        match cursor.step() {
            None => return found,
            Some(Piece::StartTag) => drop(cursor.close_tag()),
            Some(Piece::CommentOrInstruction) if walk::declaration(&text[start..]).is_none() => {
                found.push(start..cursor.at)
            }
            Some(_) => {}
        }
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

pub(crate) fn doctype_of(document: &[u8]) -> Option<&[u8]> {
    tokens(document).next().filter(|first| first.kind == Kind::Doctype).map(|doctype| doctype.bytes)
}

/// Many tools drop a DOCTYPE that only names a DTD, or add one that only names the root. Neither is an edit.
pub(super) fn check_doctype(text: &[u8], wrapper: &Wrapper) -> Result<()> {
    match (doctype_of(text), doctype_of(&wrapper.prefix)) {
        (None, None) => Ok(()),
        (None, Some(old)) if !old.contains(&b'[') => Ok(()),
        (Some(new), None) if !new.iter().any(|byte| b"[\"'".contains(byte)) => Ok(()),
        (Some(new), Some(old)) if same_doctype(new, old) => Ok(()),
        (None, Some(_)) => Err(changed("its DOCTYPE is gone").with_hint("to give only the items, use replace_body")),
        (Some(_), _) => Err(changed("its DOCTYPE differs")),
    }
}

/// Whether two DOCTYPEs differ only in layout, in their kind of quotes, and in the name that they give the root.
pub(crate) fn same_doctype(one: &[u8], other: &[u8]) -> bool {
    let spelled_plainly = |doctype: &[u8]| {
        let named = doctype[b"<!DOCTYPE".len().min(doctype.len())..].trim_ascii_start();
        let after_name = named.iter().skip_while(|byte| !byte.is_ascii_whitespace() && !b"[>".contains(byte));
        let (mut plain, mut open_quote) = (Vec::new(), None);
        for &byte in after_name {
            match (byte, open_quote) {
                (b'"' | b'\'', None) => open_quote = Some(byte),
                _ if open_quote == Some(byte) => open_quote = None,
                (_, None) if byte.is_ascii_whitespace() => {}
                _ => plain.push((byte, open_quote.is_some())),
            }
        }
        plain
    };
    one == other || spelled_plainly(one) == spelled_plainly(other)
}

/// Where the byte order mark, the declaration and the DOCTYPE end.
fn prolog_end(document: &[u8]) -> usize {
    let doctype_end = tokens(document).next().filter(|first| first.kind == Kind::Doctype).map(|first| first.range.end);
    doctype_end.or(walk::declaration(document).map(|(_, end)| end)).unwrap_or(walk::marks_len(document))
}

fn matching<'a>(found: Option<Token<'a>>, expected: &Token) -> Result<Token<'a>> {
    let found = found.ok_or_else(|| changed("an element is missing"))?;
    found.difference(expected).map_or(Ok(found), |difference| Err(changed(&difference)))
}

fn changed(difference: &str) -> Error {
    misfit(format!("the document around its items has changed: {difference}"))
        .with_hint("only the items can be edited, not the elements around them")
}
