//! How a fragment points to the rules of its format, so that the code which handles fragments names no format.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::edit::{Editor, Verbatim};
use super::print::{PrintStyle, push_fragments};
use super::{Container, Fragment, Fragments, OldBody, Part, Replacement, Shape, SplitOptions, Table, Wrapper};
use crate::error::{Error, ErrorKind, Result, message};

/// The kind of split that a fragment comes from, such as [`Format::Json`].
#[derive(Clone, Copy)]
pub struct Format(&'static dyn FormatRules);

/// What is needed of a format once its content has been split. The defaults suit bytes that have no syntax.
pub(crate) trait FormatRules: Sync + std::panic::RefUnwindSafe {
    /// The name in attributes and stored forms. No two formats share one.
    fn name(&self) -> &'static str;

    /// For a splitter whose options choose among several formats: the one with this name.
    fn variant(&self, _name: &str) -> Option<Format> {
        None
    }

    /// The `mime.type` of a fragment with this wrapper.
    fn mime_type(&self, _wrapper: &Wrapper) -> Option<&'static str> {
        None
    }

    /// The extension of a fragment's file, given that of the source's.
    fn extension<'a>(&self, _wrapper: &Wrapper, _of_source: Option<&'a str>) -> &'a str {
        "bin"
    }

    /// Whether an error's place is given as a line and a column.
    fn has_lines(&self) -> bool {
        false
    }

    /// Whether fragments are plain ranges of bytes, which hold no records and can be written at their offsets.
    fn is_byte_ranges(&self) -> bool {
        false
    }

    /// An attribute that the gap before a body gives, such as the key of a JSON member.
    fn attribute_in_gap(&self, _gap: &[u8], _wrapper: &Wrapper) -> Option<(&'static str, String)> {
        None
    }

    /// The text that a whole fragment stands for, where that differs from its bytes.
    fn unquote(&self, _whole: &str) -> Option<String> {
        None
    }

    /// Whether a gap holds nothing but the format's punctuation, and so may travel with a packed fragment.
    fn is_separator(&self, gap: &[u8], _wrapper: &Wrapper) -> bool {
        gap.trim_ascii().is_empty()
    }

    /// Adds these rows of a table to `text`, as `Stream::print` shows them. It may return the last of the bytes and not
    /// add them, which saves a copy.
    fn print<'t>(&self, table: &'t Table, rows: Range<usize>, _style: PrintStyle, text: &mut Vec<u8>) -> &'t [u8] {
        push_fragments(table, rows, text)
    }

    /// One fact about a body, which the format needs once an edit has replaced that body.
    fn flags_body(&self, _body: &[u8], _wrapper: &Wrapper, _options: &SplitOptions) -> bool {
        false
    }

    /// Whether a command that prints nothing for a fragment means to remove its items.
    fn may_be_emptied(&self, _wrapper: &Wrapper, _shape: Shape) -> bool {
        false
    }

    /// The whole fragment that has a new body.
    fn wrap(&self, body: &[u8], wrapper: &Wrapper) -> Bytes {
        wrapper.around(body).concat().into()
    }

    /// Checks an edit on its own, and takes its wrapper off.
    fn unwrap(&self, edit: Replacement, _options: &SplitOptions) -> Result<Part> {
        Ok(Part::Edited { body: edit.whole, header: None, shape: edit.shape })
    }

    /// What checks many edits of single items at once, when they are joined by line ends, and gives their items.
    fn bulk_check(&self, _wrapper: &Wrapper) -> Option<BulkCheck> {
        None
    }

    /// What an edit has been given by mistake, where only the old body shows that.
    fn mistake_in(&self, _whole: &[u8], _wrapper: &Wrapper, _old_body: OldBody) -> Option<&'static str> {
        None
    }

    /// What restores one set of fragments with its edits and skips.
    fn editor(&'static self, _options: &SplitOptions) -> Box<dyn Editor> {
        Box::new(Verbatim)
    }

    /// One document of any fragments of this format, of which none is skipped and there is at least one. `None` means
    /// that their bytes go end to end.
    fn join(&'static self, _fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        Ok(None)
    }

    /// The most bytes that [`join`](Self::join) adds for one fragment.
    fn join_overhead(&self, _fragment: &Fragment) -> usize {
        0
    }

    /// The container to write anew, for a format whose fragments are restored as entries and not between gaps.
    fn container(&self, _entry: &Fragment) -> Result<Option<Arc<dyn Container>>> {
        Ok(None)
    }

    /// For the format of the pieces that `pack_within` makes: what turns them into their fragment again.
    fn unpack_pieces(&self) -> Option<super::Unpack> {
        None
    }
}

pub(crate) type BulkCheck = fn(Bytes, &Wrapper) -> Result<Fragments>;

struct Unstructured;

impl FormatRules for Unstructured {
    fn name(&self) -> &'static str {
        "bytes"
    }

    /// Items that were rebuilt from their attributes have lost what would keep them apart: `1` and `2` would be `12`.
    fn join(&'static self, fragments: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
        let Some(item) = fragments.iter().find(|fragment| fragment.needs_gaps()) else { return Ok(None) };
        let problem =
            format!("fragment {} was made from its attributes, and cannot be joined in its format", item.index());
        Err(Error::new(ErrorKind::Merge, problem)
            .with_hint(message!("send fragments with pack(), or give a `header`, `demarcator` or `footer`")))
    }
}

#[allow(non_upper_case_globals)]
impl Format {
    /// Bytes with no structure: a fragment made by hand.
    pub const Bytes: Self = Self::new(&Unstructured);

    pub(crate) const fn new(rules: &'static dyn FormatRules) -> Self {
        Self(rules)
    }

    /// The name in the attribute `fragment.format`, in manifests and on the command line.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    #[inline]
    pub(crate) fn rules(self) -> &'static dyn FormatRules {
        self.0
    }
}

impl Default for Format {
    fn default() -> Self {
        Self::Bytes
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Format {}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
