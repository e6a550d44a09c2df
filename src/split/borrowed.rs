//! Splits bytes that the caller only lends. A small message is scanned with none of a split's set-up.

use std::cell::Cell;
use std::fmt;

use super::options::Common;
use super::scanner::{Items, Scanner, Window};
use super::{Scanned, whole};
use crate::content::decode::Decoding;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Ranges;

/// A longer input takes the way of any split, whose set-up then no longer matters.
const LONGEST_MESSAGE: usize = 16 << 10;

thread_local! {
    /// The list that the last message's items were in, so that the next message allocates none.
    static SPARE: Cell<Option<Box<Items>>> = const { Cell::new(None) };
}

/// The items of borrowed bytes, as slices of them. [`Splitter::items`](super::Splitter::items) makes it.
pub struct BorrowedItems<'a> {
    bytes: &'a [u8],
    /// `None` only while the iterator is dropped.
    items: Option<Box<Items>>,
    /// The number of the next item, and where it starts.
    row: usize,
    start: u64,
}

impl<'a> BorrowedItems<'a> {
    #[inline(always)]
    pub(super) fn of(splitter: &impl Scanned, common: &Common, bytes: &'a [u8]) -> Result<Self> {
        let mut items = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(new_list);
        items.ranges().clear();
        let is_plain_message = bytes.len() <= LONGEST_MESSAGE
            && (bytes.len() as u64) < common.max_item
            && !common.is_batched()
            && Decoding::Text.applies_to(bytes, true) == Some(false);
        if !is_plain_message || splitter.scan_message(bytes, &mut items).is_none() {
            split_borrowed(splitter, bytes, items.ranges())?;
        }
        Ok(Self { bytes, row: 0, start: items.ranges().start(0), items: Some(items) })
    }
}

#[cold]
fn new_list() -> Box<Items> {
    Box::new(Items { bodies_only: true, ..Items::unlimited() })
}

/// Runs a scanner over a whole message. After a fault it gives `None`, and leaves the error to a real split.
#[inline(always)]
pub(crate) fn scan_message(mut scanner: impl Scanner, bytes: &[u8], items: &mut Items) -> Option<()> {
    let window = Window { bytes, base: 0 };
    scanner.scan(window, window.end(), None, items).ok()?;
    scanner.finish(window, items).ok()
}

#[cold]
fn split_borrowed(splitter: &dyn Scanned, bytes: &[u8], bodies: &mut Ranges) -> Result<()> {
    // An option that takes a first pass needs content, which must own its bytes.
    let setup = splitter.prepare(None).or_else(|_| splitter.prepare(Some(&bytes.to_vec().into())))?;
    if setup.decoding.applies_to(bytes, true) == Some(true) {
        let problem = "the input is compressed or UTF-16, so its items are not slices of it";
        return Err(Error::new(ErrorKind::Unsupported, problem).with_hint("use split or stream"));
    }
    *bodies = whole::rows_of_content(setup, bytes)?.bodies;
    Ok(())
}

impl<'a> Iterator for BorrowedItems<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (end, next_start) = self.items.as_ref()?.found.bodies.end_and_next_start(self.row)?;
        let start = std::mem::replace(&mut self.start, next_start);
        self.row += 1;
        Some(&self.bytes[start as usize..end as usize])
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.items.as_ref().map_or(0, |items| items.found.bodies.len() - self.row);
        (left, Some(left))
    }
}

impl ExactSizeIterator for BorrowedItems<'_> {}

impl Drop for BorrowedItems<'_> {
    #[inline]
    fn drop(&mut self) {
        keep_list(self.items.take(), self.bytes.len());
    }
}

/// This stays out of line, so that a loop over the items is small enough to be inlined.
#[inline(never)]
fn keep_list(items: Option<Box<Items>>, message_len: usize) {
    if message_len > LONGEST_MESSAGE {
        return drop_list(items);
    }
    if let Ok(other @ Some(_)) = SPARE.try_with(|spare| spare.replace(items)) {
        drop_list(other);
    }
}

#[cold]
#[inline(never)]
fn drop_list(_: Option<Box<Items>>) {}

impl fmt::Debug for BorrowedItems<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BorrowedItems").field("len", &self.len()).finish_non_exhaustive()
    }
}
