//! One output as it grows: records, and what makes them a document.

use std::sync::Arc;

use crate::value::write::Frame;

const BLOCK_SIZE: usize = 64 << 10;

pub(super) struct Part {
    frame: Arc<Frame>,
    /// The bytes that have not been taken.
    pub buffer: Vec<u8>,
    taken: u64,
    pub records: u64,
    /// Where in `buffer` the open block starts, and its records.
    block: (usize, u64),
}

impl Part {
    pub fn new(frame: &Arc<Frame>) -> Self {
        let buffer = [&frame.head[..], &frame.open].concat();
        Self { frame: frame.clone(), block: (buffer.len(), 0), buffer, taken: 0, records: 0 }
    }

    /// Whether the document can go on with a record of this frame.
    #[inline]
    pub fn accepts(&self, frame: &Arc<Frame>) -> bool {
        !frame.is_single && (Arc::ptr_eq(frame, &self.frame) || frame.head == self.frame.head)
    }

    /// The most that the finished document would have, with this record as its last.
    #[inline]
    pub fn size_with(&self, frame: &Arc<Frame>, record: &[u8]) -> u64 {
        let reopening = if self.must_reopen(frame) { self.frame.close.len() + frame.open.len() } else { 0 };
        let separator = if self.records > 0 { frame.separator.len() } else { 0 };
        let added = reopening + separator + record.len() + frame.ending(record).len();
        let ending = frame.close.len() + frame.tail.len() + frame.blocks.map_or(0, |blocks| blocks.overhead);
        self.taken + (self.buffer.len() + added + ending) as u64
    }

    #[inline]
    fn must_reopen(&self, frame: &Arc<Frame>) -> bool {
        !Arc::ptr_eq(frame, &self.frame) && frame.open != self.frame.open
    }

    #[inline(always)]
    pub fn push(&mut self, frame: &Arc<Frame>, record: &[u8]) {
        if self.must_reopen(frame) {
            self.reopen(frame);
        } else if !frame.separator.is_empty() && self.records > 0 {
            self.buffer.extend_from_slice(frame.separator);
        }
        self.buffer.extend_from_slice(record);
        if let ending @ [_, ..] = frame.ending(record) {
            self.buffer.extend_from_slice(ending);
        }
        self.records += 1;
        if frame.blocks.is_some() {
            self.block.1 += 1;
            if self.buffer.len() - self.block.0 >= BLOCK_SIZE || self.block.1 >= BLOCK_SIZE as u64 / 2 {
                self.close_block();
            }
        }
    }

    #[cold]
    fn reopen(&mut self, frame: &Arc<Frame>) {
        self.buffer.extend([&self.frame.close, frame.separator, &frame.open].concat());
        self.frame = frame.clone();
    }

    fn close_block(&mut self) {
        if let (Some(blocks), (start, count @ 1..)) = (self.frame.blocks, self.block) {
            (blocks.close)(&mut self.buffer, start, count, &self.frame.head);
        }
        self.block = (self.buffer.len(), 0);
    }

    /// Gives the bytes so far, and goes on in `empty`.
    pub fn take(&mut self, empty: Vec<u8>) -> Vec<u8> {
        self.close_block();
        (self.taken, self.block) = (self.taken + self.buffer.len() as u64, (0, 0));
        std::mem::replace(&mut self.buffer, empty)
    }

    pub fn has_blocks(&self) -> bool {
        self.frame.blocks.is_some()
    }

    /// Ends the document, and gives the bytes that have not been taken.
    pub fn finish(mut self) -> Vec<u8> {
        self.close_block();
        self.buffer.extend_from_slice(&self.frame.close);
        self.buffer.extend_from_slice(&self.frame.tail);
        self.buffer
    }
}
