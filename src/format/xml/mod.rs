//! The options of [`Xml`].

pub(crate) mod describe;
pub(crate) mod edit;
mod exact;
mod fast;
pub(crate) mod join;
mod namespaces;
#[cfg(feature = "record")]
pub(crate) mod records;
mod resume;
pub(super) mod rules;
mod scanner;
mod select;
pub(crate) mod walk;

use self::scanner::XmlScanner;
use self::select::envelope::{Recorder, Recording};
use self::select::target::{Pattern, Target};
use self::select::wrappers::Shape;
use crate::content::Content;
use crate::error::{Error, Result, message};
use crate::fragment::{Format, SplitOptions, flags_of};
use crate::options::{Options, Table, Text, options};
use crate::split::driver::Setup;
use crate::split::options::{Common, at_least_one};
use crate::split::plan::Resumable;
use crate::split::scanner::Items;
use crate::split::{ByName, FindsItems, Scanned, SplitterOf, Stream, read_twice, scan_message, text_options};

/// Splits XML into elements, and checks that it is well-formed. Each fragment is a document of its own.
///
/// ```
/// let parts = fragmenta::Xml::new().split(&r#"<shop xmlns="urn:s"><item>1</item><item/></shop>"#.into())?;
/// assert!(parts.iter().map(|part| part.to_bytes()).eq([r#"<item xmlns="urn:s">1</item>"#, r#"<item xmlns="urn:s"/>"#]));
/// # Ok::<(), fragmenta::Error>(())
/// ```
pub type Xml = SplitterOf<XmlOptions>;

/// The options that only [`Xml`] has.
#[derive(Clone, Debug)]
pub struct XmlOptions {
    depth: Option<usize>,
    element: Option<Pattern>,
    multiple: bool,
    envelope: bool,
    allow_unmatched: bool,
    max_depth: usize,
}

impl FindsItems for XmlOptions {}

impl Default for XmlOptions {
    fn default() -> Self {
        Self { depth: None, element: None, multiple: false, envelope: false, allow_unmatched: false, max_depth: 1024 }
    }
}

impl Xml {
    /// One fragment for each child of the root.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the elements at this depth: 0 is the root, and 1, the default, its children.
    #[must_use]
    pub fn depth(mut self, depth: usize) -> Self {
        self.options.depth = Some(depth);
        self
    }

    /// Takes the outermost elements of this name, at any depth: a local name, `prefix:name` or `{uri}name`.
    ///
    /// # Errors
    /// If `name` has none of these forms.
    pub fn element(mut self, name: &str) -> Result<Self> {
        self.options.element = Some(Pattern::new(name)?);
        Ok(self)
    }

    /// Allows `element` or `depth` to find nothing. Without this that is an error, unless the root has no child elements.
    #[must_use]
    pub fn allow_unmatched(mut self, allow_unmatched: bool) -> Self {
        self.options.allow_unmatched = allow_unmatched;
        self
    }

    /// Takes any number of documents, joined end to end.
    #[must_use]
    pub fn multiple(mut self, multiple: bool) -> Self {
        self.options.multiple = multiple;
        self
    }

    /// Wraps each fragment in the whole document less its items. This reads the source twice, so it refuses a reader
    /// and a feeder, and bad input is an error before the first fragment.
    #[must_use]
    pub fn envelope(mut self, envelope: bool) -> Self {
        self.options.envelope = envelope;
        self
    }

    /// Refuses more elements than this that are open at once. The default is 1,024.
    #[must_use]
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.options.max_depth = depth;
        self
    }

    #[inline(always)]
    fn scanner(&self, shape: Shape) -> Result<XmlScanner> {
        at_least_one("max_depth", self.options.max_depth as u64)?;
        let target = match (self.options.depth, &self.options.element) {
            (depth, None) => Target::Depth(depth.unwrap_or(1)),
            (None, Some(pattern)) => Target::Element(pattern.clone()),
            (Some(_), Some(_)) => return Err(Error::option("element", message!("cannot be combined with `depth`"))),
        };
        Ok(XmlScanner::new(
            self.common.isa()?,
            target,
            self.options.multiple,
            self.options.allow_unmatched,
            self.options.max_depth,
            shape,
        ))
    }

    #[inline(always)]
    fn setup_with(&self, shape: Shape, common: &Common) -> Result<Setup> {
        let XmlOptions { depth, element, multiple, .. } = &self.options;
        let is_uniform = matches!(depth, None | Some(1)) && element.is_none() && !multiple;
        Ok(Setup { is_uniform, options: self.remembered()?, ..Setup::new(self.scanner(shape)?, Format::Xml, common)? })
    }

    /// The first pass of `envelope`.
    fn record(&self, content: &Content) -> Result<Recording> {
        let recording = Recording::default();
        let common = Common { batch: None, max_size: None, parts: None, restorable: false, ..self.common.clone() };
        // Were there no items, the whole input would be held as the envelope before the error came.
        Stream::scanning(self.setup_with(Shape::Alone, &common)?, content.into()).next().transpose()?;
        let shape = Shape::Recording(Recorder::new(recording.clone(), common.max_item));
        let mut stream = Stream::scanning(self.setup_with(shape, &common)?, content.into());
        while stream.next_table().transpose()?.is_some() {}
        Ok(recording)
    }
}

impl Scanned for Xml {
    fn resumable(&self) -> Option<&dyn Resumable> {
        (!self.options.envelope).then_some(self)
    }

    #[inline]
    fn remembered(&self) -> Result<SplitOptions> {
        let flags = Some(flags_of([(edit::HAS_MANY_DOCUMENTS, self.options.multiple)]));
        Ok(SplitOptions { flags, ..self.common.remembered() })
    }

    #[inline(always)]
    fn setup(&self, content: Option<&Content>) -> Result<Setup> {
        self.common.check()?;
        let shape = match content {
            Some(content) if self.options.envelope => Shape::InEnvelope(self.record(content)?.envelopes()),
            None if self.options.envelope => return Err(read_twice("envelope")),
            _ if self.common.is_batched() => Shape::UnderAncestors,
            _ => Shape::Alone,
        };
        self.setup_with(shape, &self.common)
    }

    #[inline]
    fn scan_message(&self, bytes: &[u8], items: &mut Items) -> Option<()> {
        if self.options.envelope {
            return None;
        }
        scan_message(self.scanner(Shape::Alone).ok()?, bytes, items)
    }
}

impl Options for Xml {
    fn table() -> Table<Self> {
        options!(|xml: Self| {
            /// Take the outermost XML elements of this name: local, prefix:name or {uri}name.
            element: Text [positional(), label("NAME")];
            /// Take the XML elements this far below the root. By default they are the root's children, at depth 1.
            depth: usize;
            /// Accept documents that are joined end to end.
            multiple: bool;
            /// Wrap each fragment in the whole document less its items.
            envelope: bool;
            /// Accept an element or a depth that finds nothing, where that is otherwise an error.
            allow_unmatched: bool [rare()];
            /// Refuse deeper nesting.
            max_depth: usize = 1024 [rare(), under("Limits")];
        })
        .and(text_options())
    }
}

impl ByName for Xml {
    const SUMMARY: &str = "XML elements, by depth or by name";
    const EXAMPLES: &[&str] =
        &["pages.xml.bz2 `element=page` `batch=10000`", "feed.xml `depth=2` `envelope` `max_size=10MB`"];

    fn unconfigured() -> Self {
        Self::new()
    }
}
