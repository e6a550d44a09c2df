//! How fragments are merged.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::attributes::AttributeStrategy;
use super::merged::Merged;
use super::set::FragmentSet;
use crate::content::Content;
use crate::error::Result;
use crate::fragment::{Container, Fragment};

/// Bytes to put before, between and after whole fragments. Giving any of them, even empty, leaves the gaps out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Framing {
    header: Option<Bytes>,
    demarcator: Option<Bytes>,
    footer: Option<Bytes>,
}

macro_rules! framing_part {
    ($name:ident, $from_file:ident, $place:literal) => {
        #[doc = concat!("Puts these bytes ", $place, ".")]
        #[must_use]
        pub fn $name(mut self, bytes: impl AsRef<[u8]>) -> Self {
            self.$name = Some(Bytes::copy_from_slice(bytes.as_ref()));
            self
        }

        #[doc = concat!("Reads a file now, and puts its bytes ", $place, ".")]
        ///
        /// # Errors
        /// If the file cannot be read.
        pub fn $from_file(mut self, path: impl AsRef<Path>) -> Result<Self> {
            self.$name = Some(Content::read(path)?.bytes);
            Ok(self)
        }
    };
}

impl Framing {
    /// No framing.
    pub fn new() -> Self {
        Self::default()
    }

    framing_part!(header, header_file, "before the first fragment");
    framing_part!(demarcator, demarcator_file, "between fragments");
    framing_part!(footer, footer_file, "after the last fragment");

    /// Whether a header, a demarcator or a footer was given.
    pub fn is_given(&self) -> bool {
        self.header.is_some() || self.demarcator.is_some() || self.footer.is_some()
    }

    /// Starts one framed output.
    pub(crate) fn framer(&self) -> Framer {
        Framer { framing: self.clone(), has_begun: false }
    }

    /// The bytes of the header and the footer.
    pub(crate) fn fixed_size(&self) -> u64 {
        self.header.iter().chain(&self.footer).map(|part| part.len() as u64).sum()
    }

    /// The bytes between two fragments.
    pub(crate) fn spacing(&self) -> u64 {
        self.demarcator.as_ref().map_or(0, |part| part.len() as u64)
    }
}

/// Says what a [`Framing`] puts where, for one output.
pub(crate) struct Framer {
    framing: Framing,
    has_begun: bool,
}

impl Framer {
    /// What goes before the next fragment: the header the first time, and then the demarcator.
    pub fn before_next(&mut self) -> Bytes {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if is_first { &self.framing.header } else { &self.framing.demarcator }.clone().unwrap_or_default()
    }

    /// What ends the output. If it has no fragment, that includes the header.
    pub fn closing(&self) -> impl Iterator<Item = Bytes> {
        self.framing.header.iter().filter(|_| !self.has_begun).chain(&self.framing.footer).cloned()
    }
}

/// The framing and the attribute strategy of a merge. The default restores, and keeps the common attributes.
///
/// ```
/// use fragmenta::{Delimiter, Framing, MergeOptions};
///
/// let parts = Delimiter::new(" ").split(&"1 2 3".into())?;
/// let options = MergeOptions::new().framing(Framing::new().header("[").demarcator(",").footer("]"));
/// assert_eq!(options.merge(&parts)?.to_bytes(), "[1,2,3]");
/// # Ok::<(), fragmenta::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct MergeOptions {
    /// `None` unless some part of it was given.
    pub(crate) framing: Option<Arc<Framing>>,
    /// Never given together with a framing.
    pub(crate) container: Option<Arc<dyn Container>>,
    pub(crate) strategy: AttributeStrategy,
}

impl MergeOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Joins whole fragments under this framing, if any part of it is given, and does not restore.
    #[must_use]
    pub fn framing(mut self, framing: Framing) -> Self {
        self.framing = framing.is_given().then(|| Arc::new(framing));
        self.container.take_if(|_| self.framing.is_some());
        self
    }

    /// Makes each fragment an entry of a container, such as a tar archive. The last given of this and a framing counts.
    #[must_use]
    pub fn container(mut self, container: impl Container + 'static) -> Self {
        self.framing = None;
        self.container = Some(Arc::new(container));
        self
    }

    #[inline]
    pub(crate) fn restores(&self) -> bool {
        self.framing.is_none() && self.container.is_none()
    }

    /// Which attributes the result keeps.
    #[must_use]
    pub fn attribute_strategy(mut self, strategy: AttributeStrategy) -> Self {
        self.strategy = strategy;
        self
    }

    /// [`merge`](crate::merge()), with these options.
    ///
    /// # Errors
    /// As for [`merge`](crate::merge()).
    pub fn merge<Kind>(&self, fragments: impl FragmentSet<Kind>) -> Result<Merged> {
        super::set::merge_set(fragments.into_fragments()?, self)
    }

    /// Joins any whole fragments in the order given. They need not be a set, and gaps are left out. Without a framing
    /// or a container, the result is one document of their format: one array, one root or one header.
    ///
    /// # Errors
    /// If the fragments do not make one document, or one cannot be an entry of the container.
    pub fn join(&self, fragments: impl IntoIterator<Item = Fragment>) -> Result<Merged> {
        Merged::joined(fragments.into_iter().collect(), self).map_err(|(error, _)| error)
    }
}
