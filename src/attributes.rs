//! Text that travels with content and fragments, under NiFi's names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// A sorted map of names to text. Clones share it until one of them changes.
#[derive(Clone, Default)]
pub struct Attributes(Option<Arc<BTreeMap<String, String>>>);

impl Attributes {
    /// The name of the content's file, without its folder.
    pub const FILENAME: &str = "filename";
    /// What the fragments of one set have in common.
    pub const IDENTIFIER: &str = "fragment.identifier";
    /// A fragment's place in its set, from 0.
    pub const INDEX: &str = "fragment.index";
    /// The number of fragments in the set.
    pub const COUNT: &str = "fragment.count";
    /// Set where restoring needs a fragment's gaps and wrapper, and not only its bytes.
    pub const FORMAT: &str = "fragment.format";
    /// The `filename` of the content that was split.
    pub const ORIGINAL_FILENAME: &str = "segment.original.filename";
    /// The number of items in a fragment.
    pub const RECORD_COUNT: &str = "record.count";
    /// The media type of a fragment or a merge.
    pub const MIME_TYPE: &str = "mime.type";
    /// The key of a fragment that is a member of a JSON object.
    pub const JSON_KEY: &str = "json.key";

    /// No attributes.
    pub const fn new() -> Self {
        Self(None)
    }

    /// The value of `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.as_ref()?.get(name).map(String::as_str)
    }

    /// Sets `name`, over any value that it had.
    pub fn insert(&mut self, name: impl Into<String>, value: impl Into<String>) {
        Arc::make_mut(self.0.get_or_insert_default()).insert(name.into(), value.into());
    }

    /// Takes `name` out, and gives its value.
    pub fn remove(&mut self, name: &str) -> Option<String> {
        self.0.as_mut().filter(|map| map.contains_key(name)).and_then(|map| Arc::make_mut(map).remove(name))
    }

    /// The names and values, in order of name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|map| map.iter()).map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The number of attributes.
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |map| map.len())
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl PartialEq for Attributes {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || (self.is_empty() && other.is_empty())
    }
}

impl Eq for Attributes {}

impl<K: Into<String>, V: Into<String>> Extend<(K, V)> for Attributes {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        for (name, value) in pairs {
            self.insert(name, value);
        }
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Attributes {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut attributes = Self::new();
        attributes.extend(pairs);
        attributes
    }
}

impl fmt::Debug for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
