//! The first document, with the content of each other's root added to its own.

use bytes::Bytes;

use super::namespaces::Scope;
use super::walk::{Kind, Token, tokens};
use super::{Xml, walk};
use crate::content::Source;
use crate::error::Result;
use crate::fragment::Table;
use crate::merge::edit::misfit;
use crate::merge::join::Documents;
use crate::split::Stream;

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
}

/// The DOCTYPE, if it declares anything itself, and the root's start tag.
fn prolog(opening: &[u8]) -> Result<(Option<&[u8]>, Token<'_>)> {
    let doctype = tokens(opening).next().filter(|first| first.kind == Kind::Doctype && first.bytes.contains(&b'['));
    let root = tokens(opening).find(|token| token.kind == Kind::Start).ok_or_else(|| misfit("it has no root"))?;
    Ok((doctype.map(|doctype| doctype.bytes), root))
}

impl OneRoot {
    pub fn new(splitter: Xml) -> Self {
        Self { splitter: splitter.restorable(true), ..Self::default() }
    }

    /// Takes the prolog and the root's start tag off the first gap.
    fn begin(&mut self, gap: &mut Bytes, out: &mut Vec<Bytes>) -> Result<Current> {
        let opening = gap.split_to(prolog(gap)?.1.range.end);
        let (doctype, root) = prolog(&opening)?;
        let (mut scope, encoding) = (Scope::default(), walk::declared_encoding(&opening));
        scope.declare(root.attributes());
        let is_empty_tag = root.bytes.ends_with(b"/>");
        let Some(first) = &self.first else {
            // The output is UTF-8, which needs no declaration.
            let is_decoded = encoding.as_ref().is_some_and(|name| name.starts_with("UTF-16"));
            let start = walk::declaration(&opening).filter(|_| is_decoded).map_or(0, |(_, end)| end);
            out.extend([opening.slice(start..opening.len() - 1 - usize::from(is_empty_tag)), Bytes::from_static(b">")]);
            self.first = Some(First { opening: Bytes::copy_from_slice(&opening), scope, encoding: encoding.clone() });
            return Ok(Current { lacking: Scope::default(), encoding, is_empty_tag });
        };
        let (first_doctype, first_root) = prolog(&first.opening)?;
        if let Some(difference) = root.difference(&first_root) {
            return Err(misfit(format!("its root differs from the first file's: {difference}"))
                .with_hint("to keep each root, join the files under a header and a footer"));
        }
        if doctype.is_some() && doctype != first_doctype {
            return Err(misfit("its DOCTYPE declares other things than the first file's"));
        }
        Ok(Current { lacking: scope.lacking_in(&first.scope), encoding, is_empty_tag })
    }

    /// Takes the root's end tag, and what follows it, off the last gap.
    fn end(&mut self, gap: &mut Bytes, is_empty_tag: bool) -> Result<()> {
        let end = tokens(gap).find(|token| token.kind == Kind::End).map_or(0, |token| token.range.start);
        let rest = gap.split_off(end);
        self.indent = Bytes::copy_from_slice(&gap.split_off(gap.trim_ascii_end().len()));
        if let (None, Some(first)) = (&self.closing, &self.first) {
            let end_tag = [b"</", prolog(&first.opening)?.1.name(), b">"].concat();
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
        }
        self.current = Some(current);
        Ok(())
    }

    fn closing(&self) -> Result<Vec<Bytes>> {
        let closing = self.closing.clone().ok_or_else(|| misfit("there is no document to take the root from"))?;
        Ok(vec![self.indent.clone(), closing])
    }
}
