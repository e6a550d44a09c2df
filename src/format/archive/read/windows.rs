//! Keeps memory flat while a mapped archive is read: its pages are given back once they have been passed.

use std::ops::Range;

use bytes::Bytes;

use crate::content::Content;

/// Mapped pages are given back in windows of this size.
const WINDOW: usize = 8 << 20;

/// Cuts slices from content that is passed from front to back.
pub(super) struct Windows {
    pub content: Content,
    start: usize,
    window: Bytes,
}

impl Windows {
    pub fn new(content: Content) -> Self {
        Self { content, start: 0, window: Bytes::new() }
    }

    /// Moves the window up to `offset`. Call it where headers are read and no slice is cut, so their pages go too.
    pub fn reach(&mut self, offset: usize) {
        if offset >= self.start + self.window.len() {
            self.slice(offset..self.content.len().min(offset + 1));
        }
    }

    pub fn slice(&mut self, range: Range<usize>) -> Bytes {
        if range.is_empty() {
            return Bytes::new();
        }
        if range.start < self.start || range.end > self.start + self.window.len() {
            let end = range.end.max(self.content.len().min(range.start + WINDOW));
            (self.start, self.window) = (range.start, self.content.passing(range.start..end));
        }
        self.window.slice(range.start - self.start..range.end - self.start)
    }
}
