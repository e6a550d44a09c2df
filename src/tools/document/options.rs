//! The options of a [`DocumentMerger`].

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use encoding_rs::Encoding;

use super::DocumentMerger;
use crate::error::{Error, Result};
use crate::fragment::Fragment;
use crate::merge::defragment::Limits;

/// The names that the document and its fragments use.
#[derive(Clone, Debug)]
pub(super) struct Keys {
    pub container_attribute: String,
    pub id: String,
    pub representations: String,
    pub metadata: String,
    pub data: String,
    pub encoding: String,
    pub metadata_key: Option<String>,
}

impl Keys {
    /// The member of a container that derived content goes into.
    pub fn target(&self) -> &str {
        if self.metadata_key.is_some() { &self.metadata } else { &self.representations }
    }
}

type Include = Arc<dyn Fn(&Fragment) -> bool + Send + Sync>;

/// Makes a [`DocumentMerger`] with other key names, another character set, or limits.
#[derive(Clone)]
pub struct DocumentOptions {
    pub(super) keys: Keys,
    pub(super) charset: &'static Encoding,
    pub(super) binary: Option<bool>,
    include: Option<Include>,
    limits: Limits,
}

impl Default for DocumentOptions {
    fn default() -> Self {
        let keys = Keys {
            container_attribute: "container.id".into(),
            id: "id".into(),
            representations: "representations".into(),
            metadata: "metadata".into(),
            data: "data".into(),
            encoding: "encoding".into(),
            metadata_key: None,
        };
        Self { keys, charset: encoding_rs::UTF_8, binary: None, include: None, limits: Limits::default() }
    }
}

macro_rules! key_name {
    ($setter:ident, $field:ident, $doc:literal) => {
        #[doc = $doc]
        #[must_use]
        pub fn $setter(mut self, name: impl Into<String>) -> Self {
            self.keys.$field = name.into();
            self
        }
    };
}

impl DocumentOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    key_name!(container_attribute, container_attribute, "The attribute that names a container: `container.id`.");
    key_name!(id_field, id, "The member that makes an object a container: `id`.");
    key_name!(representations_field, representations, "The array that content is appended to: `representations`.");
    key_name!(metadata_field, metadata, "The object that `metadata_key` is set in: `metadata`.");
    key_name!(data_field, data, "The member that holds the content: `data`.");
    key_name!(encoding_field, encoding, "The member that marks base64: `encoding`.");

    /// Sets the content under this key of its container's metadata, and does not append it to the representations.
    #[must_use]
    pub fn metadata_key(mut self, key: impl Into<String>) -> Self {
        self.keys.metadata_key = Some(key.into());
        self
    }

    /// The character set of derived text, by a label of the WHATWG Encoding Standard. The default is UTF-8. One that a
    /// fragment's `mime.type` names overrules it, and a byte order mark overrules both.
    ///
    /// # Errors
    /// If the label is unknown.
    pub fn charset(mut self, label: &str) -> Result<Self> {
        self.charset = Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| Error::option("charset", format!("{label:?} is not a known character set")))?;
        Ok(self)
    }

    /// Takes all derived content as binary, or all as text. By default it is binary where its `mime.type` says so.
    #[must_use]
    pub fn binary(mut self, binary: bool) -> Self {
        self.binary = Some(binary);
        self
    }

    /// Leaves out the derived fragments that fail this test, though they count as arrived. It runs as their set closes.
    #[must_use]
    pub fn include(mut self, test: impl Fn(&Fragment) -> bool + Send + Sync + 'static) -> Self {
        self.include = Some(Arc::new(test));
        self
    }

    /// The age, from its first fragment's arrival, at which `expire` hands a set over. By default none expires.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.limits.timeout = Some(timeout);
        self
    }

    /// The most sets that may be open at once: one more forces the oldest out. By default there is no limit.
    #[must_use]
    pub fn max_bins(mut self, sets: u64) -> Self {
        self.limits.max_sets = Some(sets);
        self
    }

    /// As [`DefragmenterOptions::remember`](crate::DefragmenterOptions::remember).
    #[must_use]
    pub fn remember(mut self, sets: u64) -> Self {
        self.limits.remember = sets;
        self
    }

    /// An empty merger.
    ///
    /// # Errors
    /// If `max_bins` is 0, or two members of one object are given the same name.
    pub fn build(&self) -> Result<DocumentMerger> {
        let keys = &self.keys;
        if keys.id == keys.target() {
            return Err(Error::option("id_field", format!("{:?} is also where the content goes", keys.id)));
        }
        if keys.data == keys.encoding {
            return Err(Error::option("data_field", format!("{:?} is also the encoding_field", keys.data)));
        }
        Ok(DocumentMerger { sets: self.limits.start("max_bins")?, options: self.clone() })
    }

    pub(super) fn includes(&self, fragment: &Fragment) -> bool {
        self.include.as_ref().is_none_or(|test| test(fragment))
    }
}

impl fmt::Debug for DocumentOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { keys, charset, limits, .. } = self;
        let mut options = f.debug_struct("DocumentOptions");
        options.field("keys", keys).field("charset", charset).field("limits", limits).finish_non_exhaustive()
    }
}
