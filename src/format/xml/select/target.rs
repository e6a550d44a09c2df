//! Which elements are items.

use crate::error::{Error, Result, message};
use crate::format::xml::exact::chars::{Charset, quoted};
use crate::format::xml::exact::cursor::{Cursor, Name};
use crate::format::xml::exact::scope::Scope;

#[derive(Clone, Debug)]
pub(crate) enum Target {
    /// The elements that have this many ancestors.
    Depth(usize),
    Element(Pattern),
}

/// A local name, `prefix:name` or `{uri}name`.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    text: String,
    /// The charset of `uri` and `name`.
    charset: Charset,
    uri: Option<Vec<u8>>,
    name: Vec<u8>,
    local_start: usize,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let pattern = Self::in_charset(text.into(), Charset::Utf8);
        let mut cursor = Cursor::new(&pattern.name, 0, Charset::Utf8);
        if cursor.name().is_ok() && cursor.rest.is_empty() && (pattern.uri.is_none() || pattern.local_start == 0) {
            return Ok(pattern);
        }
        Err(Error::option("element", format!("{text:?} is not a name such as item, shop:item or {{urn:shop}}item")))
    }

    fn in_charset(text: String, charset: Charset) -> Self {
        let encode = |text: &str| {
            let mut bytes = Vec::new();
            text.chars().for_each(|char| charset.encode(char, &mut bytes));
            bytes
        };
        let (uri, name) = match text.strip_prefix('{').and_then(|rest| rest.rsplit_once('}')) {
            Some((uri, name)) => (Some(encode(uri)), encode(name)),
            None => (None, encode(&text)),
        };
        Self { local_start: Name::of(&name).local_start, text, charset, uri, name }
    }

    pub(crate) fn has_uri(&self) -> bool {
        self.uri.is_some()
    }

    /// Whether an element with this name matches, in some namespace.
    #[inline]
    pub(crate) fn may_match(&self, name: &[u8]) -> bool {
        let Some(start) = name.len().checked_sub(self.name.len()) else { return false };
        // Names are short, and most differ at once.
        name[start..].iter().eq(&self.name) && (start == 0 || (name[start - 1] == b':' && self.local_start == 0))
    }

    #[inline]
    pub(crate) fn matches(&self, name: &[u8], scope: &Scope) -> bool {
        self.may_match(name) && self.uri.as_ref().is_none_or(|uri| scope.uri(Name::of(name).prefix()) == Some(uri))
    }
}

impl Target {
    pub(crate) fn set_charset(&mut self, charset: Charset) {
        if let Self::Element(pattern) = self
            && pattern.charset != charset
        {
            *pattern = Pattern::in_charset(std::mem::take(&mut pattern.text), charset);
        }
    }
}

/// The first names in a document, for the error that no element matches.
#[derive(Default)]
pub(crate) struct NameSample {
    names: Vec<String>,
    tags: usize,
    pub has_children: bool,
}

impl NameSample {
    const TAGS: usize = 500;
    const NAMES: usize = 12;

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.tags >= Self::TAGS
    }

    pub fn add(&mut self, name: Name, depth: usize, scope: &Scope, target: &Target) {
        self.has_children |= depth > 0;
        if self.is_complete() {
            return;
        }
        self.tags += 1;
        if self.names.len() == Self::NAMES {
            return;
        }
        let shown = match (target, scope.uri(name.prefix())) {
            (Target::Depth(_), _) => format!("{} at depth {depth}", quoted(name.whole)),
            (Target::Element(pattern), Some(uri)) if pattern.has_uri() => {
                quoted(&[b"{", uri, b"}", name.local()].concat())
            }
            _ => quoted(name.whole),
        };
        if !self.names.contains(&shown) {
            self.names.push(shown);
        }
    }

    pub fn absence(&self, target: &Target, at: u64) -> Error {
        let wanted = match target {
            Target::Depth(depth) => format!("at depth {depth}"),
            Target::Element(pattern) => format!("'{}'", pattern.text),
        };
        Error::format(at, format!("there is no element {wanted}; among those that occur are {}", self.names.join(", ")))
            .with_hint(message!("if there may be none, set `allow_unmatched`"))
    }
}
