//! Reads and decodes a source in blocks: at first on the caller's thread, and then, if it is large, ahead on another.

mod ahead;

use std::io::{self, Read};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;

use self::ahead::ReadAhead;
use super::options::Common;
use crate::content::decode::{Decoder, Decoding, ParallelDecompressor, Parallelism};
use crate::content::{Encoding, Label, Source};
use crate::error::Result;
use crate::interrupt;
use crate::threads::thread_count;

const SMALLEST_BLOCK: usize = 4 << 10;
/// A source shorter than this many chunks starts no thread.
const CHUNKS_BEFORE_THREAD: u64 = 2;

/// `None` while the source goes on.
pub(super) type End = Option<Result<()>>;

/// Some of the bytes that one read has brought.
pub(super) enum Arrival<'a> {
    /// They must be copied, and so must this many more after them.
    Short(&'a [u8], usize),
    /// They can be kept, and are the last of this read.
    Piece(&'a Bytes),
}

impl Arrival<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Short(bytes, _) => bytes,
            Self::Piece(piece) => piece,
        }
    }
}

/// A buffer to read into, which grows to a chunk while reads fill it.
#[derive(Default)]
pub(super) struct Block {
    buffer: Vec<u8>,
    len: usize,
    /// Bytes that a decoding thread has lent, in place of those in `buffer`.
    lent: Option<Bytes>,
}

impl Block {
    pub fn bytes(&self) -> &[u8] {
        self.lent.as_deref().unwrap_or_else(|| &self.buffer[..self.len])
    }

    /// The bytes, if they are lent and enough to keep `threads` busy. They are then scanned where they lie.
    fn large_piece(&self, chunk: usize, threads: usize) -> Option<&Bytes> {
        self.lent.as_ref().filter(|piece| piece.len() >= chunk * threads.min(16))
    }

    /// As [`read`](Self::read), without a copy where the decoder can lend its bytes.
    fn read_decoded(&mut self, decoder: &mut Decoder<ParallelDecompressor>, largest: usize) -> End {
        self.lent = None;
        match decoder.read_shared() {
            Ok(None) => return self.read(decoder, largest),
            Ok(Some(bytes)) => (self.len, self.lent) = (bytes.len(), Some(bytes)),
            Err(error) => {
                self.len = 0;
                return Some(Err(error.into()));
            }
        }
        None
    }

    /// Reads once. A reader that was interrupted gives no bytes, and no end.
    pub fn read(&mut self, reader: &mut impl Read, largest: usize) -> End {
        if mem::take(&mut self.len) == self.buffer.len() {
            self.buffer.resize((4 * self.buffer.len()).max(SMALLEST_BLOCK).min(largest), 0);
        }
        match reader.read(&mut self.buffer) {
            Ok(0) => return Some(Ok(())),
            Ok(len) => self.len = len,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Some(Err(error.into())),
        }
        None
    }
}

struct Counted {
    reader: Box<dyn Read + Send>,
    total: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        // A stream of empty members would otherwise go on without a check.
        interrupt::check()?;
        // Relaxed: the figure is for a progress bar, and guards nothing.
        self.reader.read(output).inspect(|&len| _ = self.total.fetch_add(len as u64, Ordering::Relaxed))
    }
}

pub(super) struct BlockReader {
    /// `None` once the thread has it.
    decoder: Option<Box<Decoder<ParallelDecompressor>>>,
    block: Block,
    block_size: usize,
    threads: usize,
    /// The bytes to read before the thread starts. `None` if it must not.
    until_thread: Option<u64>,
    ahead: Option<ReadAhead>,
    encoding: Encoding,
    source_position: Arc<AtomicU64>,
}

impl BlockReader {
    /// Also gives the source's label back.
    pub fn new(source: Source, decoding: Decoding, common: &Common) -> (Self, Label) {
        let source_position = Arc::<AtomicU64>::default();
        let (chunk, threads) = (common.tuning.chunk, thread_count(common.threads));
        let settings = Parallelism { threads, chunk: chunk as usize, is_pipe: source.is_pipe() };
        let (reader, label) = source.into_reader();
        let decoder =
            Decoder::parallel(Box::new(Counted { reader, total: source_position.clone() }), decoding, settings);
        let reader = Self {
            decoder: Some(Box::new(decoder.max_decoded(common.max_decoded))),
            block: Block::default(),
            block_size: chunk as usize,
            threads,
            until_thread: (threads > 1).then_some(CHUNKS_BEFORE_THREAD * u64::from(chunk)),
            ahead: None,
            encoding: Encoding::Unchanged,
            source_position,
        };
        (reader, label)
    }

    /// Known once `take` has had bytes.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The bytes that have been read from the source, before decoding.
    pub fn source_position(&self) -> u64 {
        self.source_position.load(Ordering::Relaxed)
    }

    /// The threads that the bytes of the last `read` should be scanned with. Until the scan falls behind, one core is
    /// left to the thread that reads.
    pub fn scan_threads(&self) -> usize {
        self.threads - usize::from(self.ahead.as_ref().is_some_and(|ahead| !ahead.was_behind))
    }

    /// Waits for bytes, and gives `take` those that have come.
    pub fn read(&mut self, mut take: impl FnMut(Arrival)) -> End {
        if let Err(error) = interrupt::check() {
            return Some(Err(error));
        }
        if self.until_thread.take_if(|left| *left == 0).is_some() {
            self.ahead = ReadAhead::start(&mut self.decoder, self.block_size);
        }
        let Some(decoder) = &mut self.decoder else { return self.ahead.as_mut()?.read(self.threads, take) };
        let end = self.block.read_decoded(decoder, self.block_size);
        self.encoding = decoder.encoding();
        self.until_thread = self.until_thread.map(|left| left.saturating_sub(self.block.len as u64));
        let piece = self.block.large_piece(self.block_size, self.threads);
        take(piece.map_or_else(|| Arrival::Short(self.block.bytes(), 0), Arrival::Piece));
        self.block.lent = None;
        end
    }
}
