//! One output as it grows: records, and what makes them a document.

use std::sync::Arc;

use crate::format::avro::{BLOCK_OVERHEAD, Header, SYNC_LEN, frame_block};
use crate::format::xml::records::ancestor_starts;
use crate::fragment::{Table, Wrapper};
use crate::record::format::RecordFormat;
use crate::record::read::Syntax;

const AVRO_BLOCK: usize = 64 << 10;

/// A document is `head`, `open`, records with `separator` between them, `close` and `tail`.
#[derive(Debug, Default, PartialEq)]
pub(in crate::record) struct Frame {
    head: Vec<u8>,
    /// With `close`, the XML ancestors below the root, which may change within a document.
    open: Vec<u8>,
    separator: &'static [u8],
    /// Follows a record that has no line end.
    line_end: &'static [u8],
    close: Vec<u8>,
    tail: Vec<u8>,
    /// Whether records go in Avro blocks, whose marker is the end of `head`.
    has_blocks: bool,
    /// Whether a record is a whole document.
    is_single: bool,
}

impl Frame {
    pub(super) fn lines(header: &[u8]) -> Self {
        let line_end = [&b"\r\n"[..], b"\r"].into_iter().find(|end| header.ends_with(end)).unwrap_or(b"\n");
        Self { head: header.into(), line_end, ..Self::default() }
    }

    pub(super) fn json(format: RecordFormat) -> Self {
        if format == RecordFormat::JsonLines {
            return Self::lines(b"");
        }
        Self { head: b"[\n".into(), separator: b",\n", tail: b"\n]\n".into(), ..Self::default() }
    }

    pub(super) fn avro(header: &Header) -> Self {
        Self { head: header.uncompressed().to_bytes(), has_blocks: true, ..Self::default() }
    }

    fn xml(wrapper: &Wrapper) -> Self {
        let starts: Vec<_> = ancestor_starts(wrapper).collect();
        let (head, open) = wrapper.prefix.split_at(starts.iter().rev().nth(1).map_or(wrapper.prefix.len(), |&at| at));
        let (close, tail) = wrapper.suffix.split_at(memchr::memrchr(b'<', &wrapper.suffix).unwrap_or(0));
        let (head, open, close, tail) =
            (head.into(), open.into(), close.into(), [tail.trim_ascii_end(), b"\n"].concat());
        Self { head, open, separator: b"\n", close, tail, is_single: starts.is_empty(), ..Self::default() }
    }

    #[inline]
    fn ending(&self, record: &[u8]) -> &'static [u8] {
        if matches!(record.last(), Some(b'\n' | b'\r')) { b"" } else { self.line_end }
    }
}

/// The frame for each record of a source.
pub(in crate::record) enum Frames {
    Fixed(Arc<Frame>),
    /// That of the last wrapper.
    Xml(Arc<Wrapper>, Arc<Frame>),
}

impl Frames {
    /// For records that keep their bytes. `to` chooses between the forms of JSON.
    pub fn keeping(syntax: &Syntax, to: RecordFormat, first: Option<&Table>) -> Self {
        Self::Fixed(Arc::new(match syntax {
            Syntax::Csv(_) => Frame::lines(first.map_or(b"", |table| &table.wrapper(0).prefix)),
            Syntax::Log(_) => Frame::lines(b""),
            Syntax::Json { .. } => Frame::json(to),
            Syntax::Avro(header) => Frame::avro(header),
            Syntax::Xml => return Self::Xml(Arc::default(), Frame::xml(&Wrapper::NONE).into()),
        }))
    }

    #[inline]
    pub fn of(&mut self, table: &Table, row: usize) -> &Arc<Frame> {
        match self {
            Self::Fixed(frame) => frame,
            Self::Xml(last, frame) => {
                if let Some(wrapper) = table.rows.wrapper(row).filter(|wrapper| !Arc::ptr_eq(wrapper, last)) {
                    if wrapper != last {
                        *frame = Frame::xml(wrapper).into();
                    }
                    *last = wrapper.clone();
                }
                frame
            }
        }
    }
}

pub(super) struct Part {
    frame: Arc<Frame>,
    /// The bytes that have not been taken.
    pub buffer: Vec<u8>,
    taken: u64,
    pub records: u64,
    /// Where in `buffer` the open Avro block starts, and its records.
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
        let ending = frame.close.len() + frame.tail.len() + if frame.has_blocks { BLOCK_OVERHEAD as usize } else { 0 };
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
        if frame.has_blocks {
            self.block.1 += 1;
            if self.buffer.len() - self.block.0 >= AVRO_BLOCK || self.block.1 >= AVRO_BLOCK as u64 / 2 {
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
        if let (start, count @ 1..) = self.block {
            frame_block(&mut self.buffer, start, count, &self.frame.head[self.frame.head.len() - SYNC_LEN..]);
        }
        self.block = (self.buffer.len(), 0);
    }

    /// Gives the bytes so far, with their offset in the document, and goes on in `empty`.
    pub fn take(&mut self, empty: Vec<u8>) -> (u64, Vec<u8>) {
        self.close_block();
        let (offset, bytes) = (self.taken, std::mem::replace(&mut self.buffer, empty));
        (self.taken, self.block) = (offset + bytes.len() as u64, (0, 0));
        (offset, bytes)
    }

    /// Ends the document, and gives the bytes that have not been taken, with their offset.
    pub fn finish(mut self) -> (u64, Vec<u8>) {
        self.close_block();
        self.buffer.extend_from_slice(&self.frame.close);
        self.buffer.extend_from_slice(&self.frame.tail);
        (self.taken, self.buffer)
    }
}
