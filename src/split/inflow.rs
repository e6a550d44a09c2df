//! Reads and decodes a source in blocks: at first on the caller's thread, and then, if it is large, ahead on another.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, process, thread};

use super::options::{Common, thread_count};
use crate::decode::{Decoder, Decoding};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Encoding;
use crate::interrupt::{self, interruptible};

const SMALLEST_BLOCK: usize = 4 << 10;
/// A source shorter than this many chunks starts no thread.
const CHUNKS_BEFORE_THREAD: u64 = 2;
/// How far reading may run ahead. When it is this far, the scan gets a window that is worth its threads.
const MOST_BLOCKS_AHEAD: usize = 32;
/// How often a wait asks whether it should stop.
const PATIENCE: Duration = Duration::from_millis(20);

/// `None` while the source goes on.
pub(super) type End = Option<Result<()>>;

/// A buffer to read into, which grows to a chunk while reads fill it.
#[derive(Default)]
pub(super) struct Block {
    buffer: Vec<u8>,
    len: usize,
}

impl Block {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.len]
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

pub(super) struct Inflow {
    /// `None` once the thread has it.
    decoder: Option<Box<Decoder<Counted>>>,
    block: Block,
    block_size: usize,
    /// The bytes to read before the thread starts. `None` if it must not.
    until_thread: Option<u64>,
    ahead: Option<Ahead>,
    encoding: Encoding,
    source_position: Arc<AtomicU64>,
}

impl Inflow {
    pub fn new(reader: Box<dyn Read + Send>, decoding: Decoding, common: &Common) -> Self {
        let source_position = Arc::<AtomicU64>::default();
        let chunk = common.tuning.chunk;
        Self {
            decoder: Some(Box::new(Decoder::new(Counted { reader, total: source_position.clone() }, decoding))),
            block: Block::default(),
            block_size: chunk as usize,
            until_thread: (thread_count(common.threads) > 1).then_some(CHUNKS_BEFORE_THREAD * u64::from(chunk)),
            ahead: None,
            encoding: Encoding::Unchanged,
            source_position,
        }
    }

    /// Known once `take` has had bytes.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The bytes that have been read from the source, before decoding.
    pub fn source_position(&self) -> u64 {
        self.source_position.load(Ordering::Relaxed)
    }

    /// Waits for bytes, and gives `take` all that have come.
    pub fn pour(&mut self, mut take: impl FnMut(&[u8])) -> End {
        if let Err(error) = interrupt::check() {
            return Some(Err(error));
        }
        if self.until_thread.take_if(|left| *left == 0).is_some() {
            self.ahead = Ahead::start(&mut self.decoder, self.block_size);
        }
        let Some(decoder) = &mut self.decoder else { return self.ahead.as_ref()?.pour(take) };
        let end = self.block.read(decoder, self.block_size);
        self.encoding = decoder.encoding();
        self.until_thread = self.until_thread.map(|left| left.saturating_sub(self.block.len as u64));
        take(self.block.bytes());
        end
    }
}

/// The near end of the thread. Dropping it does not wait: the thread ends once its read returns.
struct Ahead {
    shared: Arc<Shared>,
    process: u32,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Waits here for the thread, so that it is not lost if the thread cannot start.
    decoder: Option<Box<Decoder<Counted>>>,
    filled: VecDeque<Block>,
    spare: Vec<Block>,
    end: Option<thread::Result<Result<()>>>,
    is_abandoned: bool,
}

impl Ahead {
    /// Takes the decoder, unless the system has no thread to give.
    fn start(decoder: &mut Option<Box<Decoder<Counted>>>, block_size: usize) -> Option<Self> {
        let shared = Arc::<Shared>::default();
        shared.lock().decoder = decoder.take();
        let (theirs, watched) = (shared.clone(), shared.clone());
        let work = move || {
            let read = || interruptible(move || watched.lock().is_abandoned, || theirs.read_ahead(block_size));
            let end = panic::catch_unwind(AssertUnwindSafe(read));
            theirs.lock().end = Some(end);
            theirs.changed.notify_one();
        };
        if thread::Builder::new().name("fragmenta-read".into()).spawn(work).is_err() {
            *decoder = shared.lock().decoder.take();
            return None;
        }
        Some(Self { shared, process: process::id() })
    }

    fn pour(&self, mut take: impl FnMut(&[u8])) -> End {
        let mut queue = self.shared.lock();
        while queue.filled.is_empty() && queue.end.is_none() {
            let (woken, wait) =
                self.shared.changed.wait_timeout(queue, PATIENCE).unwrap_or_else(PoisonError::into_inner);
            drop(woken);
            if let Err(error) = interrupt::check() {
                return Some(Err(error));
            }
            if wait.timed_out() && process::id() != self.process {
                return Some(Err(Error::new(ErrorKind::Unsupported, "a stream cannot go on in a forked process")));
            }
            queue = self.shared.lock();
        }
        let (filled, end) = (mem::take(&mut queue.filled), queue.end.take());
        drop(queue);
        self.shared.changed.notify_one();
        for block in filled {
            take(block.bytes());
            self.shared.lock().spare.push(block);
        }
        end.map(|end| end.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}

impl Drop for Ahead {
    fn drop(&mut self) {
        // A fork may have copied the lock while the thread held it.
        if process::id() == self.process {
            self.shared.lock().is_abandoned = true;
            self.shared.changed.notify_one();
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_ahead(&self, block_size: usize) -> Result<()> {
        let mut decoder = self.lock().decoder.take().expect("`start` leaves it there");
        let fresh = || Block { buffer: vec![0; block_size], len: 0 };
        let mut block = fresh();
        loop {
            if let Some(end) = block.read(&mut decoder, block_size) {
                return end;
            }
            let is_full = |queue: &mut Queue| queue.filled.len() >= MOST_BLOCKS_AHEAD && !queue.is_abandoned;
            let mut queue = self.changed.wait_while(self.lock(), is_full).unwrap_or_else(PoisonError::into_inner);
            if queue.is_abandoned {
                return Ok(());
            }
            let was_empty = queue.filled.is_empty();
            match queue.filled.back_mut() {
                // The scan is behind, so there is time to pack a pipe's short reads together.
                Some(last) if last.len + block.len <= block_size => {
                    last.buffer[last.len..][..block.len].copy_from_slice(block.bytes());
                    last.len += block.len;
                }
                _ => {
                    let next = queue.spare.pop().unwrap_or_else(fresh);
                    queue.filled.push_back(mem::replace(&mut block, next));
                }
            }
            drop(queue);
            if was_empty {
                self.changed.notify_one();
            }
        }
    }
}
