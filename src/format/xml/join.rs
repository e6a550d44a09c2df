//! Joins documents or batches under one root.

use bytes::Bytes;

use super::edit::{doctype_of, same_doctype, unwrap};
use super::namespaces::Scope;
use super::walk::{Kind, Token, tokens};
use super::{Xml, walk};
use crate::content::Source;
use crate::error::{Result, message};
use crate::fragment::{Fragment, Part, Replacement, Shape, Table, Wrapper};
use crate::merge::edit::{misfit, to_check};
use crate::merge::join::{Documents, Envelopes, cannot_join, checked_body};
use crate::merge::splice::name_fragment;
use crate::split::Stream;

/// The first document, with the content of each other's root added to its own.
#[derive(Default)]
pub(crate) struct OneRoot {
    splitter: Xml,
    first: Option<First>,
    /// Known once the current document's root has opened.
    current: Option<Current>,
    /// The first root's end tag and what follows it, and the whitespace that the last document had before its own.
    closing: Option<Bytes>,
    indent: Bytes,
    /// Whether the content so far ends in `]`, which the next must not make into `]]>`.
    ends_in_bracket: bool,
}

struct First {
    /// Up to the end of the root's start tag.
    opening: Bytes,
    scope: Scope,
    encoding: Option<String>,
}

struct Current {
    lacking: Scope,
    encoding: Option<String>,
    is_empty_tag: bool,
    /// Whether it names a DTD that the first document does not, so that its entities would be undeclared.
    has_other_dtd: bool,
}

fn root_tag(opening: &[u8]) -> Result<Token<'_>> {
    tokens(opening).find(|token| token.kind == Kind::Start).ok_or_else(|| misfit("it has no root"))
}

/// The start of a document as it is written out. UTF-16 has become UTF-8, which needs no declaration.
fn as_output(opening: Bytes) -> Bytes {
    let is_decoded = walk::declared_encoding(&opening).is_some_and(|name| name.starts_with("UTF-16"));
    opening.slice(walk::declaration(&opening).filter(|_| is_decoded).map_or(0, |(_, end)| end)..)
}

/// Whether text refers to an entity that XML does not define itself. Looking inside comments too only errs safely.
fn has_own_entity(text: &[u8]) -> bool {
    memchr::memchr_iter(b'&', text).any(|at| walk::reference(&text[at + 1..text.len().min(at + 16)]).is_none())
}

impl OneRoot {
    pub fn new(splitter: Xml) -> Self {
        Self { splitter: splitter.restorable(true), ..Self::default() }
    }

    /// Takes the prolog and the root's start tag off the first gap.
    fn begin(&mut self, gap: &mut Bytes, out: &mut Vec<Bytes>) -> Result<Current> {
        let opening = gap.split_to(root_tag(gap)?.range.end);
        let root = root_tag(&opening)?;
        let (mut scope, encoding) = (Scope::default(), walk::declared_encoding(&opening));
        scope.declare(root.attributes());
        let is_empty_tag = root.bytes.ends_with(b"/>");
        let Some(first) = &self.first else {
            out.extend([
                as_output(opening.slice(..opening.len() - 1 - usize::from(is_empty_tag))),
                Bytes::from_static(b">"),
            ]);
            self.first = Some(First { opening: Bytes::copy_from_slice(&opening), scope, encoding: encoding.clone() });
            return Ok(Current { lacking: Scope::default(), encoding, is_empty_tag, has_other_dtd: false });
        };
        let first_root = root_tag(&first.opening)?;
        if let Some(difference) = root.difference(&first_root) {
            return Err(misfit(format!("its root differs from the first file's: {difference}"))
                .with_hint("to keep each root, join the files under a header and a footer"));
        }
        let is_first_doctype = |own: &&[u8]| doctype_of(&first.opening).is_some_and(|first| same_doctype(own, first));
        let other_doctype = doctype_of(&opening).filter(|own| !is_first_doctype(own));
        if other_doctype.is_some_and(|own| own.contains(&b'[')) {
            return Err(misfit("its DOCTYPE declares other things than the first file's"));
        }
        Ok(Current {
            lacking: scope.lacking_in(&first.scope),
            encoding,
            is_empty_tag,
            has_other_dtd: other_doctype.is_some(),
        })
    }

    /// Takes the root's end tag, and what follows it, off the last gap.
    fn end(&mut self, gap: &mut Bytes, is_empty_tag: bool) -> Result<()> {
        let end = tokens(gap).find(|token| token.kind == Kind::End).map_or(0, |token| token.range.start);
        let rest = gap.split_off(end);
        self.indent = Bytes::copy_from_slice(&gap.split_off(gap.trim_ascii_end().len()));
        if let (None, Some(first)) = (&self.closing, &self.first) {
            let end_tag = [b"</", root_tag(&first.opening)?.name(), b">"].concat();
            self.closing = Some([if is_empty_tag { &end_tag[..] } else { b"" }, &rest].concat().into());
        }
        Ok(())
    }
}

impl Documents for OneRoot {
    fn open(&mut self, source: Source, _: &mut Vec<Bytes>) -> Result<Stream> {
        self.current = None;
        self.splitter.stream(source)
    }

    fn take(&mut self, table: &Table, out: &mut Vec<Bytes>) -> Result<()> {
        let is_first_stretch = self.current.is_none();
        let mut first_gap = table.bytes.slice(table.gap(0));
        let current = match self.current.take() {
            Some(current) => current,
            None if table.len() == 0 && table.count.is_none() => return Ok(()),
            None => self.begin(&mut first_gap, out)?,
        };
        let content_start = out.len();
        let mut last_gap = if table.len() == 0 {
            first_gap
        } else {
            let mut at = table.gap(0).end - first_gap.len();
            for row in (0..table.len()).filter(|_| !current.lacking.is_empty()) {
                out.push(table.bytes.slice(at..table.body(row).start));
                current.lacking.carry(table.bytes.slice(table.body(row)), out);
                at = table.body(row).end;
            }
            out.push(table.bytes.slice(at..table.gap(table.len()).start));
            table.bytes.slice(table.gap(table.len()))
        };
        if table.count.is_some() {
            self.end(&mut last_gap, current.is_empty_tag)?;
        }
        out.push(last_gap);
        if is_first_stretch
            && self.ends_in_bracket
            && matches!(out[content_start..].iter().flatten().next(), Some(b']' | b'>'))
        {
            out.insert(content_start, Bytes::from_static(b"<!---->"));
        }
        if let Some(last) = out[content_start..].iter().rev().find_map(|bytes| bytes.last()) {
            self.ends_in_bracket = *last == b']';
        }
        let target = self.first.as_ref().and_then(|first| first.encoding.as_deref());
        for bytes in &out[content_start..] {
            walk::check_encoding(bytes, current.encoding.as_deref(), target)?;
            if current.has_other_dtd && has_own_entity(bytes) {
                return Err(misfit(
                    "it uses an entity of its DTD, and the first file's DOCTYPE does not name that DTD",
                ));
            }
        }
        self.current = Some(current);
        Ok(())
    }

    fn closing(&self) -> Result<Vec<Bytes>> {
        let closing = self.closing.clone().ok_or_else(|| misfit("there is no document to take the root from"))?;
        Ok(vec![self.indent.clone(), closing])
    }
}

/// The documents around the elements of one name, such as the items of RSS.
pub(crate) struct XmlEnvelopes(pub Xml);

/// The namespaces that are in force after `opening`.
fn scope_after(opening: &[u8]) -> Scope {
    let mut ancestors = Vec::new();
    for token in tokens(opening) {
        match token.kind {
            Kind::Start => ancestors.push(token),
            Kind::End => drop(ancestors.pop()),
            _ => {}
        }
    }
    let mut scope = Scope::default();
    ancestors.iter().for_each(|ancestor| scope.declare(ancestor.attributes()));
    scope
}

impl Envelopes for XmlEnvelopes {
    fn open(&self, source: Source) -> Result<Stream> {
        self.0.clone().restorable(true).stream(source)
    }

    fn check_between(&self, gap: &[u8]) -> Result<()> {
        let mut rest = tokens(gap);
        while rest.node().is_some() {}
        if rest.next().is_none() { Ok(()) } else { Err(misfit("its items do not all have one parent")) }
    }

    fn separator(&mut self, _: &Wrapper, opening: &[u8], first_opening: &[u8]) -> Result<Bytes> {
        if !tokens(opening).any(|token| token.kind == Kind::Start) {
            return Err(misfit("its item is its root, which cannot have siblings"));
        }
        if !scope_after(opening).lacking_in(&scope_after(first_opening)).is_empty() {
            return Err(misfit("its items inherit other namespaces than those of the first file"));
        }
        let [own, target] = [opening, first_opening].map(walk::declared_encoding);
        // The items have not come yet, so they are taken to be more than ASCII.
        walk::check_encoding(&[0x80], own.as_deref(), target.as_deref())?;
        Ok(Bytes::copy_from_slice(&opening[opening.trim_ascii_end().len()..]))
    }

    fn difference(&self, [prefix, suffix]: [&[u8]; 2], [opening, closing]: [&[u8]; 2]) -> Result<()> {
        if [prefix, suffix] == [opening, closing] {
            return Ok(());
        }
        let [prefix, suffix] = [prefix, suffix].map(Bytes::copy_from_slice);
        let wrapper = Wrapper { prefix, suffix, batched: true, ..Wrapper::NONE };
        let whole = as_output([opening, b"<_/>", closing].concat().into());
        match unwrap(Replacement { whole, shape: Shape::default(), wrapper: &wrapper, item: None }) {
            Ok(Part::Edited { body, .. }) if body == "<_/>" => Ok(()),
            _ => Err(misfit("the document around its items differs from the first file's, and would be lost")),
        }
    }

    fn start(&self, opening: Bytes) -> Bytes {
        as_output(opening)
    }
}

/// Batches under one root. Those that follow each other and have the same wrapper share all of it.
pub(super) fn batches(fragments: &[Fragment]) -> Result<Vec<Bytes>> {
    if let Some(lone) = fragments.iter().find(|fragment| tokens(&fragment.wrapper().suffix).next().is_none()) {
        let problem = message!("it is a lone element, with no root to share; split with `batch` to get one");
        return Err(name_fragment(lone.index(), "", misfit(problem)));
    }
    let (mut one_root, mut out) = (OneRoot::new(Xml::new().max_item(u64::MAX)), Vec::new());
    for group in fragments.chunk_by(|one, next| one.wrapper() == next.wrapper()) {
        let wrapper = group[0].wrapper();
        let bodies = group.iter().map(checked_body).collect::<Result<Vec<_>>>()?;
        let document: Vec<_> =
            [wrapper.prefix.clone()].into_iter().chain(bodies).chain([wrapper.suffix.clone()]).collect();
        if group.len() == fragments.len() && group.iter().all(|fragment| fragment.edit().is_none()) {
            return Ok(document);
        }
        let mut add = || {
            let mut stream = one_root.open(to_check(document.concat().into()).into(), &mut out)?;
            std::iter::from_fn(|| stream.next_table()).try_for_each(|table| one_root.take(&table?, &mut out))
        };
        add().map_err(|error| cannot_join(&group[0], error.message()))?;
    }
    out.extend(one_root.closing()?);
    Ok(out)
}
