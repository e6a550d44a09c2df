//! One resumable scanner for each format. A scanner takes windows of bytes and gives item ranges. It does no I/O and
//! starts no threads.
//!
//! What a scanner reports must not depend on where its windows and chunks end. So it reports an item as soon as the
//! bytes that it has been asked to scan settle it, and an error only after every item that ends before it.

mod items;
pub(crate) mod line_ends;

use std::ops::Range;

pub(crate) use self::items::Items;
pub(crate) use self::line_ends::LineCounter;
pub use self::line_ends::Newline;
use crate::error::{Message, Result};

pub(crate) const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The part of the content that is at hand. Offsets are always those of the whole content.
#[derive(Clone, Copy)]
pub(crate) struct Window<'a> {
    pub bytes: &'a [u8],
    /// The offset of the first byte.
    pub base: u64,
}

impl<'a> Window<'a> {
    #[inline]
    pub fn end(self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    #[inline]
    pub fn get(self, range: Range<u64>) -> &'a [u8] {
        &self.bytes[(range.start - self.base) as usize..(range.end - self.base) as usize]
    }

    #[inline]
    pub fn from(self, offset: u64) -> &'a [u8] {
        &self.bytes[(offset - self.base) as usize..]
    }

    /// This window as if the content ended at `end`.
    pub fn until(self, end: u64) -> Self {
        Self { bytes: self.get(self.base..end), base: self.base }
    }

    /// The length of the UTF-8 byte order mark that the content starts with: 0 or 3. `None` until that is known.
    #[inline]
    pub fn mark_len(self, is_whole: bool) -> Option<u64> {
        match self.from(0) {
            start if start.starts_with(UTF8_MARK) => Some(UTF8_MARK.len() as u64),
            start if UTF8_MARK.starts_with(start) && !is_whole => None,
            _ => Some(0),
        }
    }
}

/// The in-order scan of one content.
pub(crate) trait Scanner: Send {
    type Scout: Scout;

    /// Is called before the first byte if the content was UTF-16.
    fn set_utf16(&mut self) {}

    /// Is called before the first byte if the content has been scanned before, so that no caller is told of it twice.
    fn mute(&mut self) {}

    /// Scans from where it stopped to about `until`: it may stop short of a token that the window cuts, and may go
    /// on to the window's end. Each call's `until` is at most a chunk past the last.
    ///
    /// `scouted` has scanned the same chunk from a guessed state. Its work may be used only if this scan arrives in
    /// that very state. The scout then goes on to another chunk, so this is also the time to correct its guess.
    fn scan(&mut self, window: Window, until: u64, scouted: Option<&mut Self::Scout>, items: &mut Items) -> Result<()>;

    /// The content ends with `window`, and `scan` has been called up to there.
    fn finish(&mut self, window: Window, items: &mut Items) -> Result<()>;

    /// A scout for the chunks to come, unless there is nothing to guess from yet.
    fn scout(&self) -> Option<Self::Scout>;

    /// The first offset that the scanner may still read, put in an item, or name in an error. It never decreases.
    fn hold(&self) -> u64;

    /// The bytes that are sure to be in the item under way: after an error, those up to where it was noticed.
    fn open_item(&self) -> Option<Range<u64>>;

    /// Whether joining the fragments may give something other than the content. Must not change after the first item.
    fn has_gaps(&self) -> bool;

    /// What a person should be told about the content, such as a title that was passed over.
    fn notes(&self) -> Vec<Message> {
        Vec::new()
    }
}

/// Scans a chunk ahead of the in-order scan, on any thread. It reports no errors.
pub(crate) trait Scout: Send {
    fn scan(&mut self, window: Window, chunk: Range<u64>);
}

/// For a scanner that has no use for threads.
impl Scout for () {
    fn scan(&mut self, _: Window, _: Range<u64>) {}
}
