//! Checks an edited XML fragment, takes its wrapper off, and keeps the meaning of its names.

use std::ops::Range;

use bytes::Bytes;

use super::envelope::{Found, check_doctype, find_item, find_items};
use crate::error::Result;
use crate::format::xml::Xml;
use crate::format::xml::namespaces::Scope;
use crate::format::xml::walk::{self, Kind, tokens};
use crate::fragment::{Fragments, Part, Replacement, Wrapper};
use crate::merge::edit::{decoded, emptied, threads_for, to_check};

/// Checks an edit. Where its items are not ASCII, the part's header is the edit's XML declaration.
pub(crate) fn unwrap(edit: Replacement) -> Result<Part> {
    let Replacement { whole, shape, wrapper, .. } = &edit;
    let (text, items) = match in_same_wrapper(&edit) {
        Some(items) => (whole.clone(), whole.slice_ref(items)),
        None => by_structure(whole, wrapper)?,
    };
    let declaration = || text.slice(..walk::declaration(&text).map_or(0, |(_, end)| end));
    let header = (!items.is_ascii()).then(declaration);
    Ok(Part::Edited { body: without_inherited(items, wrapper), header, shape: *shape })
}

pub(crate) fn check_in_bulk(edits: Bytes, _: &Wrapper) -> Result<Fragments> {
    Xml::new().depth(0).multiple(true).threads(1).split(&to_check(edits))
}

fn elements_at(depth: usize, document: &Bytes) -> Result<Fragments> {
    Xml::new().depth(depth).max_item(u64::MAX).threads(threads_for(document)).split(&to_check(document.clone()))
}

/// The items of a valid edit that has kept the very bytes of its wrapper. Nothing then needs to be walked.
fn in_same_wrapper<'a>(Replacement { whole, wrapper, item, .. }: &'a Replacement) -> Option<&'a [u8]> {
    let Wrapper { prefix, suffix, .. } = wrapper;
    let inner = whole.strip_prefix(&prefix[..])?;
    if !wrapper.batched {
        let root = &whole[item.clone()?];
        // An element that lacks the inherited namespaces may have to undeclare the default one.
        let has_insertion = root[wrapper.insertion_point(root)..].starts_with(&wrapper.insertion);
        return (has_insertion && root.len() == inner.trim_ascii().len()).then_some(root);
    }
    // Tools add a final newline or drop one.
    let inner = inner.trim_ascii_end().strip_suffix(suffix.trim_ascii_end())?;
    // The suffix must be read as it was, so nothing that the edit opens may be able to end in it.
    let has = |closing: &[u8]| memchr::memmem::find(suffix, closing).is_some();
    if !suffix.trim_ascii_start().starts_with(b"<") || has(b"-->") || has(b"]]>") || has(b"?>") {
        return None;
    }
    let count = |kind| tokens(suffix).filter(|token| token.kind == kind).count();
    let parents = elements_at(count(Kind::End).checked_sub(count(Kind::Start) + 1)?, whole).ok()?;
    // One element holds all that is between the prefix and the suffix, so that is balanced.
    let (start, end) = (prefix.len() as u64, (prefix.len() + inner.len()) as u64);
    parents.ranges().any(|parent| parent.start < start && parent.end > end).then(|| inner.trim_ascii())
}

/// The decoded edit and its items, however another tool has written the wrapper.
fn by_structure(whole: &Bytes, wrapper: &Wrapper) -> Result<(Bytes, Bytes)> {
    if whole.is_empty() {
        return Err(emptied());
    }
    // With the root as the only item, no entity can hide one.
    let roots = elements_at(0, whole)?;
    let (text, root) = (decoded(&roots), roots.ranges().next().ok_or_else(emptied)?);
    let root: Range<usize> = root.start as usize..root.end as usize;
    check_doctype(&text, wrapper)?;
    let Found { nodes, span, scope, mut target } =
        if wrapper.batched { find_items(&text, wrapper)? } else { find_item(&text, root, wrapper)? };
    target.declare(walk::attributes(&wrapper.insertion, 0));
    let lacking = scope.lacking_in(&target);
    if lacking.is_empty() {
        return Ok((text.clone(), text.slice(span)));
    }
    let (mut pieces, mut at) = (Vec::new(), span.start);
    for node in nodes {
        pieces.push(text.slice(at..node.start));
        at = node.end;
        lacking.carry(text.slice(node), &mut pieces);
    }
    pieces.push(text.slice(at..span.end));
    Ok((text, pieces.concat().into()))
}

/// `element` without the declarations that it was given to stand alone.
fn without_inherited(element: Bytes, wrapper: &Wrapper) -> Bytes {
    if wrapper.insertion.is_empty() {
        return element;
    }
    let (head, tail) = element.split_at(wrapper.insertion_point(&element));
    if let (Some(tail), [b'<', first, ..]) = (tail.strip_prefix(&wrapper.insertion[..]), head)
        && !b"!?".contains(first)
    {
        return [head, tail].concat().into();
    }
    let mut inherited = Scope::default();
    inherited.declare(walk::attributes(&wrapper.insertion, 0));
    let Some(tag) = tokens(&element).next().filter(|first| first.kind == Kind::Start) else { return element };
    let (mut kept, mut at) = (Vec::new(), 0);
    for attribute in tag.attributes().filter(|attribute| inherited.states(attribute.name, attribute.value)) {
        kept.extend_from_slice(&element[at..tag.range.start + attribute.range.start]);
        at = tag.range.start + attribute.range.end;
    }
    if at == 0 { element } else { [&kept, &element[at..]].concat().into() }
}
