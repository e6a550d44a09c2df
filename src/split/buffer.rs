//! Holds the bytes of a stream from their arrival until a table takes them, and decodes those that are fed.
//!
//! A scan needs its bytes in one slice, so they are usually copied together. A large piece that a decoding thread lends is
//! copied only until the item that began before it has left. The rest of it is scanned where it lies.
//!
//! ```text
//! owned    ..an open item, its end, and
//! piece                    its end, and more items, which need no copy..
//! ```

use std::collections::VecDeque;
use std::io::{self, Read};
use std::mem;

use bytes::{Buf, Bytes, BytesMut};

use super::reader::{Arrival, Block, End};
use crate::content::Encoding;
use crate::content::decode::{Decoder, Decoding, Decompressor};
use crate::error::{Error, Result, message};

/// The most that is decoded before it is scanned, in chunks. It keeps memory flat however well the input compresses.
const CHUNKS_PER_STEP: usize = 4;

/// Enough for a table that is being written, one that waits for that, and one that has just been scanned.
const MOST_RETIRED: usize = 3;
/// An allocation that has grown past this for a large fragment is freed with it.
const LARGEST_RETIRED: usize = 8 << 20;

/// Only a large fragment makes a table this long.
const LONG_TABLE: usize = 32 << 20;

pub(super) struct InputBuffer {
    /// The decoded bytes that are in no table yet, unless `lent` has them. One of the two is empty.
    bytes: BytesMut,
    lent: Bytes,
    /// A piece whose first bytes have been copied to the end of `bytes`, and their number.
    entered: Option<(Bytes, usize)>,
    /// The allocations that `bytes` had before, oldest first. One is used again once its tables have been dropped.
    retired: VecDeque<BytesMut>,
    /// The most that `bytes` has been asked to hold since it was last replaced.
    most_held: usize,
    /// The offset of `bytes`.
    base: u64,
    /// What comes after `bytes`. Once it is set, no more bytes are taken in.
    pub end: End,
    pub encoding: Encoding,
    route: Route,
    max_decoded: Option<u64>,
}

enum Route {
    /// The first bytes, until they show whether there is anything to decode.
    Unknown(Decoding, BytesMut),
    Direct,
    Decoded(Box<Decoder<Decompressor<Fed>>>, Block),
}

/// Bytes that wait to be decoded.
struct Fed {
    bytes: BytesMut,
    is_finished: bool,
}

impl Read for Fed {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.bytes.is_empty() && !self.is_finished {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let len = output.len().min(self.bytes.len());
        self.bytes.copy_to_slice(&mut output[..len]);
        Ok(len)
    }
}

impl InputBuffer {
    pub fn new(decoding: Decoding, max_decoded: Option<u64>) -> Self {
        let route =
            if decoding == Decoding::Nothing { Route::Direct } else { Route::Unknown(decoding, BytesMut::new()) };
        Self {
            bytes: BytesMut::new(),
            lent: Bytes::new(),
            entered: None,
            retired: VecDeque::new(),
            most_held: 0,
            base: 0,
            end: None,
            encoding: Encoding::Unchanged,
            route,
            max_decoded,
        }
    }

    /// The decoded bytes that are in no table yet.
    pub fn bytes(&self) -> &[u8] {
        if self.lent.is_empty() { &self.bytes } else { &self.lent }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let buffer = match &mut self.route {
            Route::Unknown(_, start) => start,
            Route::Direct => &mut self.bytes,
            Route::Decoded(decoder, _) => &mut decoder.input_mut().bytes,
        };
        extend(buffer, bytes, self.base, &mut self.end);
        self.choose_route(false);
    }

    pub fn finish(&mut self) {
        self.choose_route(true);
        match &mut self.route {
            Route::Decoded(decoder, _) => decoder.input_mut().is_finished = true,
            _ => _ = self.end.get_or_insert(Ok(())),
        }
    }

    /// Copies what is left of a lent piece, so that its buffer can be filled again while the next piece is awaited.
    pub fn give_back_piece(&mut self) {
        let open = mem::take(&mut self.lent);
        self.append(&open, 0);
    }

    /// Adds decoded bytes. The last piece must have been [given back](Self::give_back_piece).
    pub fn receive(&mut self, arrival: Arrival) {
        match arrival {
            Arrival::Short(bytes, to_come) => self.append(bytes, to_come),
            Arrival::Piece(piece) => self.entered = Some((piece.clone(), 0)),
        }
    }

    /// Takes in more of a piece, or decodes more of what has been fed. Call it once all the bytes have been scanned.
    pub fn refill(&mut self, chunk: usize) {
        let Some((piece, copied)) = self.entered.take() else { return self.decode(chunk) };
        if let Some(start) = copied.checked_sub(self.bytes.len()) {
            self.bytes.clear();
            self.lent = piece.slice(start..);
            return;
        }
        let until = piece.len().min(copied + (chunk / 8).max(copied / 2).max(1));
        self.append(&piece[copied..until], 0);
        self.entered = (until < piece.len()).then_some((piece, until));
    }

    /// Adds decoded bytes, with room for `to_come` more. Tables keep whole allocations alive, so these are made to
    /// measure: left to itself, the buffer doubles what it has already given away.
    fn append(&mut self, bytes: &[u8], to_come: usize) {
        let (held, wanted) = (self.bytes.len(), bytes.len() + to_come);
        if held < LONG_TABLE && !self.bytes.try_reclaim(wanted) {
            let mut buffer = self.allocate(held + wanted.max(held));
            buffer.extend_from_slice(&self.bytes);
            let mut last = mem::replace(&mut self.bytes, buffer);
            last.clear();
            if mem::take(&mut self.most_held) <= LARGEST_RETIRED {
                self.retired.push_back(last);
            }
        }
        self.most_held = self.most_held.max(held + wanted.max(held));
        extend(&mut self.bytes, bytes, self.base, &mut self.end);
    }

    /// An empty buffer. The pages of a new one would have to be faulted in, which takes longer than scanning them.
    fn allocate(&mut self, capacity: usize) -> BytesMut {
        let free = self.retired.iter_mut().position(|buffer| buffer.try_reclaim(capacity));
        if let Some(buffer) = free.and_then(|at| self.retired.remove(at)) {
            return buffer;
        }
        if self.retired.len() >= MOST_RETIRED {
            self.retired.pop_front();
        }
        BytesMut::with_capacity(capacity)
    }

    /// Takes the first `len` bytes out, for a table.
    pub fn take(&mut self, len: usize) -> Bytes {
        self.base += len as u64;
        if !self.lent.is_empty() {
            return self.lent.split_to(len);
        }
        let bytes = self.bytes.split_to(len).freeze();
        // More bytes in the same allocation would add to the memory that the table keeps alive.
        if len >= LONG_TABLE && self.bytes.len() <= 2 * len {
            self.bytes = BytesMut::from(&self.bytes[..]);
        }
        bytes
    }

    fn choose_route(&mut self, is_whole: bool) {
        let Route::Unknown(decoding, start) = &mut self.route else { return };
        match decoding.applies_to(start, is_whole) {
            None => {}
            Some(false) => (self.bytes, self.route) = (mem::take(start), Route::Direct),
            Some(true) => {
                let fed = Fed { bytes: mem::take(start), is_finished: false };
                self.route = Route::Decoded(
                    Box::new(Decoder::new(fed, *decoding).max_decoded(self.max_decoded)),
                    Block::default(),
                );
            }
        }
    }

    /// Decodes some more of what has been fed.
    fn decode(&mut self, chunk: usize) {
        let Route::Decoded(decoder, block) = &mut self.route else { return };
        let enough = self.bytes.len() + CHUNKS_PER_STEP * chunk;
        while self.end.is_none() && self.bytes.len() < enough {
            let end = block.read(decoder, chunk);
            self.encoding = decoder.encoding();
            extend(&mut self.bytes, block.bytes(), self.base, &mut self.end);
            if self.end.is_some() || end.as_ref().is_some_and(wants_more) {
                return;
            }
            self.end = end;
        }
    }
}

/// Appends to a buffer that may come to hold `max_item`. Where memory runs out first, that is the input's `end`.
#[inline]
fn extend(buffer: &mut BytesMut, bytes: &[u8], base: u64, end: &mut End) {
    if end.is_some() {
        return;
    }
    if buffer.len() + bytes.len() < LONG_TABLE || buffer.try_reclaim(bytes.len()) || grow(buffer, bytes.len()) {
        return buffer.extend_from_slice(bytes);
    }
    let problem =
        format!("the {} bytes from here on, which must be held, do not fit in memory", buffer.len() + bytes.len());
    let hint = message!("an item may lack its end; lower `max_item` to find such items sooner");
    *end = Some(Err(Error::limit(base, problem).with_hint(hint)));
}

/// Makes room by way of a vector, since `BytesMut` aborts where there is none. Small steps leave little unused, and
/// a still smaller one may fit beside the decoder's buffers where the usual one does not.
#[cold]
fn grow(buffer: &mut BytesMut, wanted: usize) -> bool {
    let mut vector = Vec::from(mem::take(buffer));
    let steps = [vector.len() / 4, vector.len() / 64];
    let has_grown = steps.into_iter().any(|step| vector.try_reserve_exact(wanted.max(step)).is_ok());
    *buffer = Bytes::from(vector).into();
    has_grown
}

fn wants_more(end: &Result<()>) -> bool {
    matches!(end, Err(error) if error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::WouldBlock))
}
