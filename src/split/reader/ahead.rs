//! The thread that reads and decodes ahead of the scan, and the queue of blocks between them.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, process, thread};

use super::{Arrival, Block, End};
use crate::content::decode::{Decoder, ParallelDecompressor};
use crate::error::{Error, ErrorKind, Result};
use crate::interrupt;
use crate::interrupt::interruptible;

/// How far reading may run ahead. When it is this far, the scan gets a window that is worth its threads.
const MOST_BLOCKS_AHEAD: usize = 24;
/// Waking a thread is a system call that the decoder would wait for. So while bytes flow the scan only
/// looks again after this long, and it asks to be woken when none have come.
const POLL: Duration = Duration::from_micros(500);
/// How often a wait asks whether it should stop.
const PATIENCE: Duration = Duration::from_millis(20);

/// The scan's handle on the thread. Dropping it does not wait: the thread ends once its read returns.
pub(super) struct ReadAhead {
    shared: Arc<Shared>,
    process: u32,
    block_size: usize,
    /// Whether the last `read` found the thread far ahead.
    pub was_behind: bool,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    /// Waits here for the thread, so that it is not lost if the thread cannot start.
    decoder: Option<Box<Decoder<ParallelDecompressor>>>,
    filled: VecDeque<Block>,
    spare: Vec<Block>,
    end: Option<thread::Result<Result<()>>>,
    /// Whether the scan waits to be woken, and whether the thread does.
    wants_bytes: bool,
    wants_room: bool,
    is_abandoned: bool,
}

impl Queue {
    /// A piece that a decoding thread has lent counts as the blocks that it would fill.
    fn blocks_ahead(&self, block_size: usize) -> usize {
        self.filled.iter().map(|block| block.len.div_ceil(block_size).max(1)).sum()
    }
}

impl ReadAhead {
    /// Takes the decoder, unless the system has no thread to give.
    pub fn start(decoder: &mut Option<Box<Decoder<ParallelDecompressor>>>, block_size: usize) -> Option<Self> {
        crate::threads::keep_library_loaded();
        let shared = Arc::<Shared>::default();
        shared.lock().decoder = decoder.take();
        let (theirs, watched) = (shared.clone(), shared.clone());
        let work = move || {
            let read = || interruptible(move || watched.lock().is_abandoned, || theirs.read_ahead(block_size));
            let end = panic::catch_unwind(AssertUnwindSafe(read));
            theirs.lock().end = Some(end);
            theirs.changed.notify_one();
        };
        let Ok(thread) = thread::Builder::new().name("fragmenta-read".into()).spawn(work) else {
            *decoder = shared.lock().decoder.take();
            return None;
        };
        crate::threads::move_away(&thread);
        Some(Self { shared, process: process::id(), block_size, was_behind: false })
    }

    pub fn read(&mut self, threads: usize, mut take: impl FnMut(Arrival)) -> End {
        let (mut queue, mut patience) = (self.shared.lock(), POLL);
        self.was_behind = queue.blocks_ahead(self.block_size) > MOST_BLOCKS_AHEAD / 2;
        while queue.filled.is_empty() && queue.end.is_none() {
            let (woken, wait) =
                self.shared.changed.wait_timeout(queue, patience).unwrap_or_else(PoisonError::into_inner);
            drop(woken);
            if let Err(error) = interrupt::check() {
                return Some(Err(error));
            }
            if wait.timed_out() && process::id() != self.process {
                return Some(Err(Error::new(ErrorKind::Unsupported, "a stream cannot go on in a forked process")));
            }
            (queue, patience) = (self.shared.lock(), PATIENCE);
            queue.wants_bytes = true;
        }
        queue.wants_bytes = false;
        let short = queue.filled.iter().take_while(|block| block.large_piece(self.block_size, threads).is_none());
        let (count, mut to_come) = short.fold((0, 0), |(count, len), block| (count + 1, len + block.len));
        let (blocks, piece): (Vec<_>, _) = (queue.filled.drain(..count).collect(), queue.filled.pop_front());
        // The end must wait until the piece has been scanned.
        let end = queue.end.take_if(|_| piece.is_none());
        let wants_room = mem::take(&mut queue.wants_room);
        drop(queue);
        if wants_room {
            self.shared.changed.notify_one();
        }
        for (number, block) in blocks.into_iter().chain(piece).enumerate() {
            match &block.lent {
                Some(piece) if number == count => take(Arrival::Piece(piece)),
                _ => {
                    to_come -= block.len;
                    take(Arrival::Short(block.bytes(), to_come));
                }
            }
            self.shared.lock().spare.push(Block { lent: None, ..block });
        }
        end.map(|end| end.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}

impl Drop for ReadAhead {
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
        let fresh = || Block { buffer: vec![0; block_size], ..Block::default() };
        let mut block = fresh();
        loop {
            if let Some(end) = block.read_decoded(&mut decoder, block_size) {
                return end;
            }
            let mut queue = self.lock();
            let before = queue.blocks_ahead(block_size);
            match queue.filled.back_mut() {
                // The scan is behind, so there is time to pack a pipe's short reads together.
                Some(last) if last.lent.is_none() && block.lent.is_none() && last.len + block.len <= block_size => {
                    last.buffer[last.len..][..block.len].copy_from_slice(block.bytes());
                    last.len += block.len;
                }
                _ => {
                    let next = queue.spare.pop().unwrap_or_else(fresh);
                    queue.filled.push_back(mem::replace(&mut block, next));
                }
            }
            let is_half_full = (before + 1..=queue.blocks_ahead(block_size)).contains(&(MOST_BLOCKS_AHEAD / 2));
            let is_awaited = mem::take(&mut queue.wants_bytes) || is_half_full;
            drop(queue);
            if is_awaited {
                self.changed.notify_one();
            }
            let is_full = |queue: &mut Queue| {
                queue.wants_room = queue.blocks_ahead(block_size) >= MOST_BLOCKS_AHEAD && !queue.is_abandoned;
                queue.wants_room
            };
            if self.changed.wait_while(self.lock(), is_full).unwrap_or_else(PoisonError::into_inner).is_abandoned {
                return Ok(());
            }
        }
    }
}
