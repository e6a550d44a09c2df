//! Checks edits in bulk, and has what the editors of all formats need to check one.

use bytes::Bytes;

use crate::content::Content;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::{Format, Fragments, Part, Replacement, SplitOptions};

/// Starting a splitter costs about as much as scanning a few kilobytes, so shorter edits are checked together.
const LONGEST_IN_BULK: usize = 4 << 10;
const FEWEST_IN_BULK: usize = 4;

/// Checks edits and takes their wrappers off. Each has a result of its own, so that errors can come in order.
pub(crate) fn unwrap_all(format: Format, options: &SplitOptions, mut edits: Vec<Replacement>) -> Vec<Result<Part>> {
    // `map` with one text for all items gives the same bytes again and again.
    let is_same = |one: &Replacement, other: &Replacement| {
        std::ptr::eq(&*one.whole, &*other.whole) && std::ptr::eq(one.wrapper, other.wrapper) && one.shape == other.shape
    };
    let mut repeats = Vec::with_capacity(edits.len());
    repeats.extend(edits.chunk_by(is_same).map(<[_]>::len));
    let mut parts = Vec::with_capacity(edits.len());
    edits.dedup_by(|edit, earlier| is_same(edit, earlier));
    find_items_in_bulk(format, &mut edits);
    for (edit, repeats) in edits.into_iter().zip(repeats) {
        parts.extend(std::iter::repeat_n(format.rules().unwrap(edit, options), repeats));
    }
    parts
}

/// Splits the short edits of single items in one go. If that gives each exactly one item, each is told where it is.
/// Otherwise they are all left to be checked alone, which finds the error.
fn find_items_in_bulk(format: Format, edits: &mut [Replacement]) -> Option<()> {
    let mut short: Vec<_> =
        edits.iter_mut().filter(|edit| !edit.wrapper.batched && edit.whole.len() <= LONGEST_IN_BULK).collect();
    let wrapper = short.get(FEWEST_IN_BULK - 1)?.wrapper;
    let check = format.rules().bulk_check(wrapper)?;
    let mut joined = Vec::with_capacity(short.iter().map(|edit| edit.whole.len() + 1).sum());
    for edit in &short {
        joined.extend_from_slice(&edit.whole);
        joined.push(b'\n');
    }
    let joined = Bytes::from(joined);
    let items = check(joined.clone(), wrapper).ok()?;
    // If the first edit was compressed or UTF-16, the items lie in other bytes.
    let mut is_one_each = items.len() == short.len() && decoded(&items).as_ptr() == joined.as_ptr();
    let mut start = 0;
    for (edit, item) in short.iter_mut().zip(items.ranges()) {
        let item = (item.start as usize).wrapping_sub(start)..(item.end as usize).wrapping_sub(start);
        is_one_each &= item.start < item.end && item.end <= edit.whole.len();
        (edit.item, start) = (Some(item), start + edit.whole.len() + 1);
    }
    if !is_one_each {
        short.iter_mut().for_each(|edit| edit.item = None);
    }
    Some(())
}

/// The threads to check an edit with. Edits are checked side by side, so only a huge one starts any of its own.
pub(crate) fn threads_for(edit: &[u8]) -> usize {
    usize::from(edit.len() < 32 << 20)
}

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
