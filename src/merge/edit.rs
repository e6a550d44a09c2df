//! What the editors of all formats need to check an edit.

use bytes::Bytes;

use crate::content::Content;
use crate::error::{Error, ErrorKind};
use crate::fragment::Fragments;

pub(crate) fn misfit(problem: impl Into<crate::error::Message>) -> Error {
    Error::new(ErrorKind::Merge, problem)
}

/// An empty file is what a failed tool leaves, so it does not pass for a fragment without items.
pub(crate) fn emptied() -> Error {
    misfit("it is empty").with_hint("to leave a fragment out, skip it")
}

/// Edited bytes for a splitter to check. Naming them spares it a random identifier.
pub(crate) fn to_check(whole: Bytes) -> Content {
    Content::from(whole).with_identifier("")
}

/// The content of a split, after decoding.
pub(crate) fn decoded(split: &Fragments) -> Bytes {
    split.table().expect("a split of text is one table").bytes.clone()
}

/// A user's text for a message, cut to a readable length.
pub(crate) fn quoted(text: &[u8]) -> String {
    let shown = &text[..text.len().min(80)];
    format!("{:?}{}", String::from_utf8_lossy(shown), if shown.len() < text.len() { "..." } else { "" })
}
