//! Keeps the meaning of an element's names when it moves into another document.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use super::walk::{Attribute, Kind, Token, tokens, value_of};

/// The namespace declarations in force: attribute names, and values with their quotes.
#[derive(Clone, Default)]
pub(crate) struct Scope(BTreeMap<Vec<u8>, Vec<u8>>);

impl Scope {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn declare<'a>(&mut self, attributes: impl Iterator<Item = Attribute<'a>>) {
        let declarations = attributes.filter(Attribute::declares_namespace);
        self.0.extend(declarations.map(|attribute| (attribute.name.into(), attribute.value.into())));
    }

    /// Whether this very declaration is in force.
    pub fn states(&self, name: &[u8], value: &[u8]) -> bool {
        self.0.get(name).is_some_and(|own| value_of(own) == value_of(value))
    }

    /// The namespace of an element with this name. It is empty for none.
    pub fn namespace_of(&self, name: &[u8]) -> Vec<u8> {
        let declaration = match memchr::memchr(b':', name) {
            Some(colon) => [b"xmlns:", &name[..colon]].concat(),
            None => b"xmlns".into(),
        };
        self.0.get(&declaration).map(|value| value_of(value)).unwrap_or_default()
    }

    /// The declarations that an element from this scope may need in `target`.
    pub fn lacking_in(&self, target: &Self) -> Self {
        if self.is_empty() && target.is_empty() {
            return Self::default();
        }
        let mut lacking = self.0.clone();
        lacking.entry(b"xmlns".into()).or_insert_with(|| b"\"\"".into());
        lacking.retain(|name, value| !target.states(name, value) && (value.len() > 2 || target.0.contains_key(name)));
        Self(lacking)
    }

    /// Adds `element` to `out`, with those of these declarations that it uses and does not make itself.
    pub fn carry(&self, mut element: Bytes, out: &mut Vec<Bytes>) {
        let is_lacking =
            |first: &Token| first.attributes().filter(|own| self.0.contains_key(own.name)).count() < self.0.len();
        let Some(first) = tokens(&element).next().filter(|first| first.kind == Kind::Start && is_lacking(first)) else {
            return out.push(element);
        };
        // A prefix may also be used in a value, as in `xsi:type="p:name"`, so any word before a colon counts.
        let ends_word = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte);
        let prefixes = memchr::memchr_iter(b':', &element).filter_map(|at| element[..at].rsplit(ends_word).next());
        let mut used: BTreeSet<_> = prefixes.map(|prefix| [b"xmlns:", prefix].concat()).collect();
        if tokens(&element).any(|token| token.kind == Kind::Start && !token.name().contains(&b':')) {
            used.insert(b"xmlns".into());
        }
        for own in first.attributes() {
            used.remove(own.name);
        }
        let needed = used.iter().filter_map(|name| self.0.get_key_value(name));
        let added = needed.flat_map(|(name, value)| [b" ", &name[..], b"=", &value[..]].concat()).collect();
        let name_end = first.range.start + 1 + first.name().len();
        out.extend([element.split_to(name_end), added, element]);
    }
}
