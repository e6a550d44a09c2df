//! Splits bytes that the caller only lends. A small message is scanned with none of a split's set-up.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;

use super::options::Common;
use super::scanner::{Items, Scanner, Window};
use super::{Scanned, whole};
use crate::content::decode::Decoding;
use crate::error::{Error, ErrorKind, Result};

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
    rows: Range<usize>,
}

impl<'a> BorrowedItems<'a> {
    #[inline(always)]
    pub(super) fn of(splitter: &impl Scanned, common: &Common, bytes: &'a [u8]) -> Result<Self> {
        let mut items = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(|| Box::new(Items::unlimited()));
        let is_plain_message = bytes.len() <= LONGEST_MESSAGE
            && (bytes.len() as u64) < common.max_item
            && !common.is_batched()
            && Decoding::Text.applies_to(bytes, true) == Some(false);
        if !is_plain_message || splitter.scan_message(bytes, &mut items).is_none() {
            *items = split_borrowed(splitter, bytes)?;
        }
        Ok(Self { bytes, rows: 0..items.found.bodies.len(), items: Some(items) })
    }
}

/// Runs a scanner over a whole message. After a fault it gives `None`, and leaves the error to a real split.
#[inline(always)]
pub(crate) fn scan_message(mut scanner: impl Scanner, bytes: &[u8], items: &mut Items) -> Option<()> {
    let window = Window { bytes, base: 0 };
    scanner.scan(window, window.end(), None, items).ok()?;
    scanner.finish(window, items).ok()
}

#[cold]
fn split_borrowed(splitter: &dyn Scanned, bytes: &[u8]) -> Result<Items> {
    // An option that takes a first pass needs content, which must own its bytes.
    let setup = splitter.prepare(None).or_else(|_| splitter.prepare(Some(&bytes.to_vec().into())))?;
    if setup.decoding.applies_to(bytes, true) == Some(true) {
        let problem = "the input is compressed or UTF-16, so its items are not slices of it";
        return Err(Error::new(ErrorKind::Unsupported, problem).with_hint("use split or stream"));
    }
    Ok(Items { found: whole::rows_of_content(setup, bytes)?, ..Items::unlimited() })
}

impl<'a> Iterator for BorrowedItems<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let Range { start, end } = self.items.as_ref()?.found.bodies.get(self.rows.next()?);
        Some(&self.bytes[start as usize..end as usize])
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rows.size_hint()
    }
}

impl ExactSizeIterator for BorrowedItems<'_> {}

impl Drop for BorrowedItems<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(mut items) = self.items.take().filter(|_| self.bytes.len() <= LONGEST_MESSAGE) {
            items.found.clear();
            let _ = SPARE.try_with(|spare| spare.set(Some(items)));
        }
    }
}

impl fmt::Debug for BorrowedItems<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BorrowedItems").field("len", &self.rows.len()).finish_non_exhaustive()
    }
}
