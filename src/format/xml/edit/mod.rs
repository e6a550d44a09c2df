//! Takes the wrapper off an edited XML fragment, by its structure, and keeps the meaning of its names.

mod documents;

use std::ops::Range;

use bytes::Bytes;

use self::documents::Documents;
use super::namespaces::Scope;
use super::walk::{Kind, Token, tokens};
use super::{Xml, walk};
use crate::error::{Error, Result};
use crate::fragment::{Editor, Part, Wrapper};
use crate::merge::edit::{decoded, emptied, misfit, to_check};
use crate::split::scanner::UTF8_MARK;

#[derive(Default)]
pub(crate) struct XmlEditor {
    /// What the current document declares, which its wrappers leave unsaid if it is ASCII.
    encoding: Option<String>,
    /// The elements that the gaps have left open.
    depth: usize,
    documents: Documents,
}

impl XmlEditor {
    /// Of documents that are joined end to end, each has its own encoding.
    fn follow_documents(&mut self, gap: &[u8]) {
        let encoding = |prolog: &[u8]| walk::declared_encoding(&prolog[walk::document_start(prolog)?..]);
        let mut after_root = 0;
        for token in tokens(gap) {
            if token.kind == Kind::End {
                (self.depth, after_root) = (self.depth.saturating_sub(1), token.range.end);
            } else if token.kind == Kind::Start {
                if self.depth == 0 {
                    self.encoding = encoding(&gap[after_root..token.range.start]);
                }
                self.depth += 1;
            }
        }
        if self.depth == 0 {
            self.encoding = encoding(&gap[after_root..]);
        }
    }
}

impl Editor for XmlEditor {
    /// The tags in the gaps tell the depth.
    fn reads_every_gap(&self) -> bool {
        true
    }

    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        self.follow_documents(&gap);
        let may_form_cdata_end = gap.ends_with(b"]");
        let items = match part {
            Part::Unchanged(body) => body,
            Part::Edited { whole, .. } => items_of(whole, wrapper, self.encoding.as_deref())?,
            Part::Skipped => Bytes::new(),
        };
        self.documents.push(gap, items.is_empty(), self.depth == 0, out);
        // The text on both sides of a hole must not join into `]]>`.
        out.push(if items.is_empty() && may_form_cdata_end { Bytes::from_static(b"<!---->") } else { items });
        Ok(())
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) {
        self.documents.finish(gap, out);
    }
}

/// The decoded text of a well-formed document, and the place of its root.
fn checked(document: Bytes) -> Result<(Bytes, Range<usize>)> {
    // With the root as the only item, no entity can hide one.
    let roots = Xml::new().depth(0).max_item(u64::MAX).split(&to_check(document))?;
    let root = roots.ranges().next().ok_or_else(emptied)?;
    Ok((decoded(&roots), root.start as usize..root.end as usize))
}

fn items_of(whole: Bytes, wrapper: &Wrapper, source_encoding: Option<&str>) -> Result<Bytes> {
    if whole.is_empty() {
        return Err(emptied());
    }
    let (text, root) = checked(whole)?;
    let Found { nodes, span, scope, mut target } = if wrapper.batched {
        find_items(&text, wrapper)?
    } else {
        let span = trimmed(&text, prolog_end(&text[..root.start])..text.len());
        Found { nodes: vec![root.clone()], span, scope: Scope::default(), target: Scope::default() }
    };
    let target_encoding = walk::declared_encoding(&wrapper.prefix);
    let target_encoding = target_encoding.as_deref().or(source_encoding);
    walk::check_encoding(&text[span.clone()], walk::declared_encoding(&text).as_deref(), target_encoding)?;

    let mut inherited = Scope::default();
    inherited.declare(walk::attributes(&wrapper.insertion, 0));
    target.declare(walk::attributes(&wrapper.insertion, 0));
    let lacking = scope.lacking_in(&target);
    let mut items = text.slice(span.clone());
    if !lacking.is_empty() {
        let (mut pieces, mut at) = (Vec::new(), span.start);
        for node in nodes {
            pieces.push(text.slice(at..node.start));
            at = node.end;
            lacking.carry(text.slice(node), &mut pieces);
        }
        pieces.push(text.slice(at..span.end));
        items = pieces.concat().into();
    }

    // Its own DOCTYPE may declare entities that the source lacks.
    if tokens(&text[..root.start]).next().is_some() {
        let in_place = [&wrapper.prefix[..], &items, &wrapper.suffix].concat();
        checked(in_place.into()).map_err(|error| misfit(format!("in the source, {}", error.message())))?;
    }
    Ok(without_inherited(items, &inherited))
}

struct Found {
    /// The elements, and any text between them.
    nodes: Vec<Range<usize>>,
    /// The nodes with the comments around them.
    span: Range<usize>,
    /// The namespaces that the items inherit in the edited fragment, and in the wrapper.
    scope: Scope,
    target: Scope,
}

/// The items are what is left once the tags and text of the wrapper are matched at both ends.
fn find_items(text: &[u8], wrapper: &Wrapper) -> Result<Found> {
    let is_content = |token: &Token| token.kind != Kind::Doctype;
    let mut edited = tokens(text);
    let (mut ancestors, mut opening_end, mut prefix_end) = (Vec::new(), None, 0);
    for expected in tokens(&wrapper.prefix).filter(is_content) {
        let found = matching(edited.find(is_content), &expected)?;
        (opening_end, prefix_end) = (Some(found.range.end), expected.range.end);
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

    let mut span = nodes.first().zip(nodes.last()).map_or(0..0, |(first, last)| first.start..last.end);
    // Comments next to the items belong to them, unless the wrapper has comments of its own there.
    let suffix_start = tokens(&wrapper.suffix).next().map_or(0, |first| first.range.start);
    if let Some((start, end)) = opening_end.zip(after_items)
        && wrapper.prefix[prefix_end..].trim_ascii().is_empty()
        && wrapper.suffix[..suffix_start].trim_ascii().is_empty()
    {
        span = trimmed(text, start..end);
    }
    Ok(Found { nodes, span, scope, target })
}

fn trimmed(text: &[u8], range: Range<usize>) -> Range<usize> {
    let inner = text[range.clone()].trim_ascii_start();
    range.end - inner.len()..range.end - inner.len() + inner.trim_ascii_end().len()
}

/// Where the byte order mark, the declaration and the DOCTYPE end.
fn prolog_end(document: &[u8]) -> usize {
    let doctype_end = tokens(document).next().filter(|first| first.kind == Kind::Doctype).map(|first| first.range.end);
    let mark_end = if document.starts_with(UTF8_MARK) { UTF8_MARK.len() } else { 0 };
    doctype_end.or(walk::declaration(document).map(|(_, end)| end)).unwrap_or(mark_end)
}

fn matching<'a>(found: Option<Token<'a>>, expected: &Token) -> Result<Token<'a>> {
    let found = found.ok_or_else(|| changed("an element is missing"))?;
    found.difference(expected).map_or(Ok(found), |difference| Err(changed(&difference)))
}

fn changed(difference: &str) -> Error {
    misfit(format!("the document around its items has changed: {difference}"))
        .with_hint("only the items can be edited, not the elements around them")
}

/// `element` without the declarations that it was given to stand alone.
fn without_inherited(element: Bytes, inherited: &Scope) -> Bytes {
    if inherited.is_empty() {
        return element;
    }
    let Some(tag) = tokens(&element).next().filter(|first| first.kind == Kind::Start) else { return element };
    let (mut kept, mut at) = (Vec::new(), 0);
    for attribute in tag.attributes().filter(|attribute| inherited.states(attribute.name, attribute.value)) {
        kept.extend_from_slice(&element[at..tag.range.start + attribute.range.start]);
        at = tag.range.start + attribute.range.end;
    }
    if at == 0 { element } else { [&kept, &element[at..]].concat().into() }
}
