//! A fragment, and the fragments of a split.
//!
//! A split gives one [`Table`] of columns, and its fragments are rows of it. A fragment that is made by hand, unpacked
//! or changed has [`Parts`] of its own.

mod container;
mod edit;
mod format;
mod fragments;
mod held;
mod identifier;
mod options;
mod piece;
mod print;
mod ranges;
mod replace;
pub(crate) mod shape;
mod table;
mod traits;
pub(crate) mod wire;
mod word;
mod wrapper;

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;

pub use self::container::Container;
pub(crate) use self::edit::{Editor, ItemFinder, Part, Replacement, Resplitter, Verbatim};
pub use self::format::Format;
pub(crate) use self::format::{BulkCheck, FormatRules};
pub use self::fragments::{Fragments, FragmentsIter};
pub(crate) use self::identifier::Identifier;
pub(crate) use self::options::{GapSharing, SplitOptions, flags_of};
pub(crate) use self::piece::{Piece, Unpack};
pub(crate) use self::print::{PrintStyle, is_long_line, push_line};
pub(crate) use self::ranges::Ranges;
pub(crate) use self::replace::{Mistake, OldBody};
pub(crate) use self::shape::Shape;
pub(crate) use self::table::{Origin, Rows, Table};
pub(crate) use self::wrapper::{Parent, Syntax, Wrapper};
use crate::attributes::Attributes;
use crate::content::{Content, Encoding, Label, Provenance};
use crate::error::{Error, ErrorKind, Result};

/// One item or a batch of items, with its place in a set. Clones share the bytes.
#[derive(Clone)]
pub struct Fragment(Repr);

#[derive(Clone)]
enum Repr {
    Row(Arc<Table>, usize),
    Own(Arc<Parts>),
}

/// Everything about one fragment, outside any table.
#[derive(Clone, Debug)]
pub(crate) struct Parts {
    pub identifier: Identifier,
    pub index: u64,
    pub count: Option<u64>,
    pub body: Bytes,
    /// All but identifier, index and count.
    pub attributes: Attributes,
    /// `None` for a fragment made by hand and not edited.
    pub frame: Option<Box<Frame>>,
    pub provenance: Provenance,
}

/// How a fragment sits in its source, and what was done to it since.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    pub format: Format,
    pub encoding: Encoding,
    pub options: SplitOptions,
    pub offset: u64,
    pub wrapper: Arc<Wrapper>,
    /// `None` where a stream dropped them.
    pub gaps: Option<Gaps<Bytes>>,
    pub edit: Option<Edit>,
    /// All that is left of the old body, where an edit or a skip was stored without it.
    pub lost_body: Option<Shape>,
    pub mistake: Option<Mistake>,
}

/// The source's bytes since the previous body and, for the last fragment of a set, those after its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Gaps<B> {
    pub before: B,
    pub after: B,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Edit {
    /// The whole new fragment, wrapper included.
    Replaced(Bytes),
    Skipped,
}

impl Fragment {
    /// A fragment made by hand. At least one fragment of a set needs [`with_count`](Self::with_count).
    pub fn new(body: impl Into<Bytes>, identifier: impl Into<Arc<str>>, index: u64) -> Self {
        let identifier = Identifier::Given(identifier.into());
        Parts {
            identifier,
            index,
            count: None,
            body: body.into(),
            attributes: Attributes::new(),
            frame: None,
            provenance: Provenance::default(),
        }
        .into()
    }

    /// A fragment that `fragment.identifier`, `fragment.index` and perhaps `fragment.count` describe.
    /// `first_index` is 1 for those of NiFi's splitters that count from 1, and otherwise 0.
    ///
    /// # Errors
    /// If the identifier or the index is missing, or a number is not one.
    pub fn from_attributes(body: impl Into<Bytes>, mut attributes: Attributes, first_index: u64) -> Result<Self> {
        let invalid = |name, problem: &str| Error::new(ErrorKind::Merge, format!("the attribute {name} {problem}"));
        let identifier =
            attributes.remove(Attributes::IDENTIFIER).ok_or_else(|| invalid(Attributes::IDENTIFIER, "is missing"))?;
        let mut number = |name| {
            let parse = |text: String| {
                let digits = text.bytes().all(|byte| byte.is_ascii_digit());
                let number = text.parse::<u64>().ok().filter(|_| digits);
                number.ok_or_else(|| invalid(name, &format!("is not a whole number: {text:?}")))
            };
            attributes.remove(name).map(parse).transpose()
        };
        let index = number(Attributes::INDEX)?.ok_or_else(|| invalid(Attributes::INDEX, "is missing"))?;
        let index = index
            .checked_sub(first_index)
            .ok_or_else(|| invalid(Attributes::INDEX, &format!("is {index}, below first_index {first_index}")))?;
        let count = number(Attributes::COUNT)?;
        let identifier = Identifier::Given(identifier.into());
        Ok(Parts {
            identifier,
            index,
            count,
            body: body.into(),
            attributes,
            frame: None,
            provenance: Provenance::default(),
        }
        .into())
    }

    /// Says how many fragments the set has.
    #[must_use]
    pub fn with_count(self, count: u64) -> Self {
        self.changed(|parts| {
            // The true last fragment of a split knows its count. Any other lacks the bytes that close the content.
            if let Some(frame) = &mut parts.frame
                && parts.count != Some(count)
                && parts.index.checked_add(1) == Some(count)
            {
                frame.gaps = None;
            }
            parts.count = Some(count);
        })
    }

    /// Sets attributes. Identifier, index and count are not changed this way.
    #[must_use]
    pub fn with_attributes<K: Into<String>, V: Into<String>>(
        self,
        attributes: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        self.changed(|parts| {
            parts.attributes.extend(attributes);
            for derived in [Attributes::IDENTIFIER, Attributes::INDEX, Attributes::COUNT] {
                parts.attributes.remove(derived);
            }
        })
    }

    fn changed(self, change: impl FnOnce(&mut Parts)) -> Self {
        let mut parts = match self.0 {
            Repr::Own(parts) => parts,
            Repr::Row(..) => Arc::new(self.parts().into_owned()),
        };
        change(Arc::make_mut(&mut parts));
        Self(Repr::Own(parts))
    }

    /// What the fragments of one set have in common.
    pub fn identifier(&self) -> &str {
        self.set().as_str()
    }

    #[inline]
    pub(crate) fn set(&self) -> &Identifier {
        match &self.0 {
            Repr::Row(table, _) => &table.origin.identifier,
            Repr::Own(parts) => &parts.identifier,
        }
    }

    /// The place in the set, from 0.
    #[inline]
    pub fn index(&self) -> u64 {
        match &self.0 {
            Repr::Row(table, row) => table.first_index + *row as u64,
            Repr::Own(parts) => parts.index,
        }
    }

    /// The number of fragments in the set. Of a restorable stream only the last fragment knows it, and of any other
    /// stream none does.
    #[inline]
    pub fn count(&self) -> Option<u64> {
        match &self.0 {
            Repr::Row(table, _) => table.count.filter(|_| table.restorable),
            Repr::Own(parts) => parts.count,
        }
    }

    /// The body's offset in the source, after decoding. It is 0 for a fragment made by hand.
    #[inline]
    pub fn offset(&self) -> u64 {
        match &self.0 {
            Repr::Row(table, row) => table.rows.bodies.start(*row),
            Repr::Own(_) => self.frame().map_or(0, |frame| frame.offset),
        }
    }

    /// The fragment's one range of the source, without the wrapper. For an edited fragment, its new bytes.
    #[inline]
    pub fn body(&self) -> &[u8] {
        match self.edit() {
            None => self.original_body(),
            Some(Edit::Replaced(bytes)) => bytes,
            Some(Edit::Skipped) => &[],
        }
    }

    /// [`body`](Self::body), as a handle that keeps the source alive.
    pub fn body_bytes(&self) -> Bytes {
        match self.edit() {
            Some(Edit::Replaced(bytes)) => bytes.clone(),
            Some(Edit::Skipped) => Bytes::new(),
            None => self.original_body_bytes(),
        }
    }

    pub(crate) fn original_body_bytes(&self) -> Bytes {
        match &self.0 {
            Repr::Row(table, row) => table.bytes.slice(table.body(*row)),
            Repr::Own(parts) => parts.body.clone(),
        }
    }

    /// The whole fragment, in order: the body and its wrapper. Some of the slices may be empty.
    #[inline]
    pub fn slices(&self) -> [&[u8]; 5] {
        if self.edit().is_some() { [&[], self.body(), &[], &[], &[]] } else { self.wrapper().around(self.body()) }
    }

    /// The length of the whole fragment.
    #[inline]
    pub fn len(&self) -> usize {
        self.body().len() + if self.edit().is_some() { 0 } else { self.wrapper().len() }
    }

    /// Whether the whole fragment is empty.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The whole fragment. It is copied only if it has a wrapper.
    pub fn to_bytes(&self) -> Bytes {
        if self.len() == self.body().len() { self.body_bytes() } else { self.slices().concat().into() }
    }

    /// A copy of the whole fragment as text. A JSON string gives its value, without quotes or escapes.
    ///
    /// # Errors
    /// If the fragment is not UTF-8.
    pub fn text(&self) -> Result<Cow<'_, str>> {
        // A `str` must stay valid, and mapped or foreign bytes can change. So it is the copy that is checked.
        let copy = self.slices().concat();
        if let Err(error) = simdutf8::compat::from_utf8(&copy) {
            let problem = format!("fragment {} is not UTF-8 after {} bytes", self.index(), error.valid_up_to());
            return Err(Error::new(ErrorKind::Format, problem));
        }
        // SAFETY: the copy has just been checked, and nothing else can change it.
        let text = unsafe { String::from_utf8_unchecked(copy) };
        Ok(self.format().rules().unquote(&text).unwrap_or(text).into())
    }

    /// The whole fragment as content to split further, with its attributes.
    pub fn to_content(&self) -> Content {
        Content::labelled(
            self.to_bytes(),
            Label { attributes: self.attributes(), provenance: self.provenance(), ..Label::default() },
        )
    }

    /// The inherited attributes and the fragment's own, such as `fragment.index`.
    pub fn attributes(&self) -> Attributes {
        let mut attributes = match &self.0 {
            Repr::Row(table, row) => table.attributes(*row),
            Repr::Own(parts) => parts.attributes.clone(),
        };
        attributes.insert(Attributes::IDENTIFIER, self.identifier());
        attributes.insert(Attributes::INDEX, self.index().to_string());
        attributes.extend(self.count().map(|count| (Attributes::COUNT, count.to_string())));
        attributes
    }

    /// The kind of split that the fragment comes from.
    #[inline]
    pub fn format(&self) -> Format {
        match &self.0 {
            Repr::Row(table, _) => table.origin.format,
            Repr::Own(_) => self.frame().map_or(Format::Bytes, |frame| frame.format),
        }
    }

    #[doc(hidden)]
    pub fn provenance(&self) -> Provenance {
        match &self.0 {
            Repr::Row(table, _) => table.origin.provenance,
            Repr::Own(parts) => parts.provenance,
        }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_provenance(self, provenance: Provenance) -> Self {
        self.changed(|parts| parts.provenance = provenance)
    }

    /// Whether [`skip`](Self::skip) made this fragment.
    pub fn is_skipped(&self) -> bool {
        self.edit() == Some(&Edit::Skipped)
    }

    /// The table and the row, for code that handles neighbouring rows at once.
    #[inline]
    pub(crate) fn row(&self) -> Option<(&Arc<Table>, usize)> {
        match &self.0 {
            Repr::Row(table, row) => Some((table, *row)),
            Repr::Own(_) => None,
        }
    }

    /// The parts of a fragment that is not a row.
    #[inline]
    pub(crate) fn own_parts(&self) -> Option<&Parts> {
        match &self.0 {
            Repr::Row(..) => None,
            Repr::Own(parts) => Some(parts),
        }
    }

    #[inline]
    fn frame(&self) -> Option<&Frame> {
        self.own_parts()?.frame.as_deref()
    }

    #[inline]
    pub(crate) fn edit(&self) -> Option<&Edit> {
        self.frame()?.edit.as_ref()
    }

    /// The body before any edit.
    #[inline]
    pub(crate) fn original_body(&self) -> &[u8] {
        match &self.0 {
            Repr::Row(table, row) => &table.bytes[table.body(*row)],
            Repr::Own(parts) => &parts.body,
        }
    }

    #[inline]
    pub(crate) fn wrapper(&self) -> &Wrapper {
        static NONE: Wrapper = Wrapper::NONE;
        match &self.0 {
            Repr::Row(table, row) => table.wrapper(*row),
            Repr::Own(_) => self.frame().map_or(&NONE, |frame| &frame.wrapper),
        }
    }

    pub(crate) fn options(&self) -> &SplitOptions {
        static NONE: SplitOptions = SplitOptions::NONE;
        match &self.0 {
            Repr::Row(table, _) => &table.origin.options,
            Repr::Own(_) => self.frame().map_or(&NONE, |frame| &frame.options),
        }
    }

    pub(crate) fn encoding(&self) -> Encoding {
        match &self.0 {
            Repr::Row(table, _) => table.origin.encoding,
            Repr::Own(_) => self.frame().map_or(Encoding::Unchanged, |frame| frame.encoding),
        }
    }

    /// Whether the source is more than its fragments end to end.
    pub(crate) fn needs_gaps(&self) -> bool {
        match &self.0 {
            Repr::Row(table, _) => table.origin.has_gaps,
            Repr::Own(parts) => parts.attributes.get(Attributes::FORMAT).is_some(),
        }
    }

    pub(crate) fn gaps(&self) -> Option<Gaps<Bytes>> {
        let Some((table, row)) = self.row() else { return self.frame()?.gaps.clone() };
        table.restorable.then(|| Gaps {
            before: table.bytes.slice(table.gap(row)),
            after: if row + 1 == table.len() { table.bytes.slice(table.gap(row + 1)) } else { Bytes::new() },
        })
    }

    /// Everything about the fragment. For a row of a table, this makes its attributes.
    pub(crate) fn parts(&self) -> Cow<'_, Parts> {
        static NO_WRAPPER: LazyLock<Arc<Wrapper>> = LazyLock::new(Arc::default);
        let (table, row) = match &self.0 {
            Repr::Own(parts) => return Cow::Borrowed(parts),
            Repr::Row(table, row) => (table, *row),
        };
        let (gaps, offset) = (self.gaps(), self.offset());
        let Origin { ref identifier, format, encoding, ref options, .. } = table.origin;
        let wrapper = table.rows.wrapper(row).unwrap_or(&NO_WRAPPER).clone();
        Cow::Owned(Parts {
            identifier: identifier.clone(),
            index: self.index(),
            count: self.count(),
            body: self.body_bytes(),
            attributes: table.attributes(row),
            frame: Some(Box::new(Frame {
                format,
                encoding,
                options: options.clone(),
                offset,
                wrapper,
                gaps,
                ..Frame::default()
            })),
            provenance: table.origin.provenance,
        })
    }
}

impl From<Parts> for Fragment {
    fn from(parts: Parts) -> Self {
        Self(Repr::Own(Arc::new(parts)))
    }
}

impl fmt::Debug for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fragment")
            .field("identifier", &self.identifier())
            .field("index", &self.index())
            .field("count", &self.count())
            .field("offset", &self.offset())
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
