//! Splits bytes that the caller only lends. A small message is scanned with none of a split's set-up.

use std::cell::Cell;
use std::fmt;
use std::hint::black_box;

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
    /// Where the next item starts.
    start: usize,
    /// The items' list. A message that has `marks` needs none.
    items: Option<Box<Items>>,
    /// With a list, the number of the next item. Otherwise the offset of the first word of `marks`.
    place: usize,
    marks: EndMarks,
}

/// A mark on the last byte of each item of a very short message, whose items have no gaps between them.
pub(crate) type EndMarks = [u64; 4];

impl<'a> BorrowedItems<'a> {
    #[inline(always)]
    pub(super) fn of(splitter: &impl Scanned, common: &Common, bytes: &'a [u8]) -> Result<Self> {
        let is_plain_message = bytes.len() <= LONGEST_MESSAGE
            && (bytes.len() as u64) < common.max_item
            && !common.is_batched()
            && Decoding::Text.applies_to(bytes, true) == Some(false);
        if is_plain_message && let Some([a, b, c, d]) = splitter.mark_message(bytes) {
            // The words were stored one by one, and a wider load would wait for those stores to finish.
            let marks = [black_box(a), black_box(b), black_box(c), black_box(d)];
            return Ok(Self { bytes, start: 0, items: None, place: 0, marks });
        }
        let mut items = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(new_list);
        items.ranges().clear();
        if !is_plain_message || splitter.scan_message(bytes, &mut items).is_none() {
            split_borrowed(splitter, bytes, items.ranges())?;
        }
        Ok(Self { bytes, start: items.ranges().start(0) as usize, items: Some(items), place: 0, marks: [0; 4] })
    }

    /// The end of the next item, and the start of the one after it.
    #[inline(always)]
    fn advance(&mut self) -> Option<(usize, usize)> {
        if let Some(items) = &self.items {
            let (end, next_start) = items.found.bodies.end_and_next_start(self.place)?;
            self.place += 1;
            return Some((end as usize, next_start as usize));
        }
        while let [0, second, third, fourth] = self.marks {
            if second | third | fourth == 0 {
                return None;
            }
            (self.marks, self.place) = ([second, third, fourth, 0], self.place + 64);
        }
        let end = self.place + self.marks[0].trailing_zeros() as usize + 1;
        self.marks[0] &= self.marks[0] - 1;
        Some((end, end))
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

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (end, next_start) = self.advance()?;
        Some(&self.bytes[std::mem::replace(&mut self.start, next_start)..end])
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = match &self.items {
            Some(items) => items.found.bodies.len() - self.place,
            None => self.marks.iter().map(|word| word.count_ones() as usize).sum(),
        };
        (left, Some(left))
    }
}

impl ExactSizeIterator for BorrowedItems<'_> {}

impl Drop for BorrowedItems<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let items @ Some(_) = self.items.take() {
            keep_list(items, self.bytes.len());
        }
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
