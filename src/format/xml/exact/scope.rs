//! The namespace declarations in force.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::chars::quoted;
use crate::error::{Error, Result};

pub(crate) const XML_NAMESPACE: &[u8] = b"http://www.w3.org/XML/1998/namespace";
pub(crate) const XMLNS_NAMESPACE: &[u8] = b"http://www.w3.org/2000/xmlns/";

struct Binding {
    prefix: Arc<[u8]>,
    uri: Vec<u8>,
    /// The value as it was written, in its quotes.
    literal: Vec<u8>,
    /// The binding of the same prefix that this one hides.
    hides: Option<usize>,
    serial: u64,
}

/// A stack of bindings. The default namespace has the empty prefix.
#[derive(Default)]
pub(crate) struct Scope {
    bindings: Vec<Binding>,
    visible: BTreeMap<Arc<[u8]>, usize>,
    made: u64,
}

impl Scope {
    #[inline]
    pub fn len(&self) -> usize {
        self.bindings.len()
    }

    /// A number that no other stack of bindings has had, for the first `len` of them.
    #[inline]
    pub fn identity(&self, len: usize) -> u64 {
        self.bindings[..len].last().map_or(0, |binding| binding.serial)
    }

    pub fn bind(&mut self, prefix: &[u8], uri: Vec<u8>, literal: &[u8], at: u64) -> Result<()> {
        if prefix == b"xmlns" || uri == XMLNS_NAMESPACE || (prefix == b"xml") != (uri == XML_NAMESPACE) {
            return Err(Error::format(at, "the prefixes 'xml' and 'xmlns' and their namespaces cannot be bound anew"));
        }
        if uri.is_empty() && !prefix.is_empty() {
            return Err(Error::format(at, format!("the prefix {} is bound to an empty namespace", quoted(prefix))));
        }
        let prefix = Arc::<[u8]>::from(prefix);
        let hides = self.visible.insert(prefix.clone(), self.bindings.len());
        self.made += 1;
        self.bindings.push(Binding { prefix, uri, literal: literal.into(), hides, serial: self.made });
        Ok(())
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        while self.len() > len
            && let Some(Binding { prefix, hides, .. }) = self.bindings.pop()
        {
            match hides {
                Some(hidden) => self.visible.insert(prefix, hidden),
                None => self.visible.remove(&prefix),
            };
        }
    }

    /// The namespace of an element with this prefix. `None` if the prefix is not declared.
    pub fn uri(&self, prefix: &[u8]) -> Option<&[u8]> {
        match self.visible.get(prefix) {
            Some(&binding) => Some(&self.bindings[binding].uri),
            None if prefix == b"xml" => Some(XML_NAMESPACE),
            None => prefix.is_empty().then_some(b""),
        }
    }

    /// The number of the binding in force for a prefix.
    pub fn binding(&self, prefix: &[u8]) -> Option<usize> {
        self.visible.get(prefix).copied()
    }

    /// The numbers of those of the first `len` bindings that the later ones hide, in order.
    #[inline]
    pub fn hidden(&self, len: usize) -> Vec<usize> {
        let mut hidden: Vec<_> = self.bindings[len..].iter().filter_map(|binding| binding.hides).collect();
        hidden.sort_unstable();
        hidden
    }

    /// Those of the first `len` bindings that are in force and not `hidden`, as attributes.
    pub fn attributes(&self, len: usize, hidden: &[usize]) -> Vec<u8> {
        let mut text = Vec::new();
        let shown = self.visible.values().filter(|binding| hidden.binary_search(binding).is_err());
        for binding in shown.filter_map(|&binding| self.bindings[..len].get(binding)) {
            let colon: &[u8] = if binding.prefix.is_empty() { b"" } else { b":" };
            if !binding.uri.is_empty() {
                [b" xmlns", colon, &binding.prefix, b"=", &binding.literal].iter().for_each(|part| text.extend(*part));
            }
        }
        text
    }
}
