//! Pieces of outputs that wait to be compressed and written. The thread that orders the records only adds to the queue,
//! and any thread takes from it.

use std::collections::{BTreeMap, VecDeque};
use std::io::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::disk::Disk;
use crate::content::decode::Compression;
use crate::error::Result;
use crate::interrupt;
use crate::output::Compressor;

const MOST_SPARE_BUFFERS: usize = 64;

/// Where the pieces go.
pub(in crate::record) enum Store<'a> {
    Files(&'a Disk),
    /// For files that are made later from what is in the spool.
    #[cfg(feature = "arrow")]
    Spooled(&'a Disk, &'a super::Spool),
    /// One output, which takes its bytes in order.
    Stream(Mutex<&'a mut (dyn Write + Send)>),
}

pub(in crate::record) struct Queue<'a> {
    pub store: Store<'a>,
    /// Each piece becomes a member of its own, so that pieces are compressed on all cores.
    pub compression: Option<Compression>,
    waiting: Mutex<Waiting>,
}

#[derive(Default)]
struct Waiting {
    pieces: VecDeque<(Arc<Target>, u64, Vec<u8>)>,
    spare: Vec<Vec<u8>>,
    /// The capacity of the buffers that are worth keeping.
    spare_size: usize,
}

/// One output.
#[derive(Default)]
pub(super) struct Target {
    pub name: String,
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    serial: usize,
    /// Its file is made by the first thread to write to it.
    pub made: OnceLock<Result<()>>,
    /// The bytes that have been queued. One thread at a time queues, so this orders nothing.
    queued: AtomicU64,
    turn: Mutex<Turn>,
}

/// Keeps the order where a piece cannot be written until those before it have been.
#[derive(Default)]
struct Turn {
    /// The offset of the next piece, before compression and after it.
    next: u64,
    stored: u64,
    /// The pieces that came early, by offset, with their lengths before compression.
    early: BTreeMap<u64, (u64, Vec<u8>)>,
}

impl Target {
    pub fn named(name: String, serial: usize) -> Arc<Self> {
        Arc::new(Self { name, serial, ..Self::default() })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Queue<'a> {
    pub fn new(store: Store<'a>, compression: Option<Compression>) -> Self {
        Self { store, compression, waiting: Mutex::default() }
    }

    pub fn disk(&self) -> Option<&'a Disk> {
        match self.store {
            Store::Files(disk) => Some(disk),
            #[cfg(feature = "arrow")]
            Store::Spooled(disk, _) => Some(disk),
            Store::Stream(_) => None,
        }
    }

    /// An empty piece counts only as the first, so that even a compressed output with no bytes is a valid file.
    pub(super) fn push(&self, target: Arc<Target>, bytes: Vec<u8>, is_last: bool) {
        let offset = target.queued.fetch_add(bytes.len() as u64, Relaxed);
        if !bytes.is_empty() || (is_last && offset == 0) {
            lock(&self.waiting).pieces.push_back((target, offset, bytes));
        }
    }

    /// An empty buffer whose pages are already in memory, if there is one.
    pub(super) fn buffer(&self, capacity: usize) -> Vec<u8> {
        let mut waiting = lock(&self.waiting);
        waiting.spare_size = capacity;
        waiting.spare.pop().unwrap_or_else(|| Vec::with_capacity(capacity))
    }

    /// Writes pieces until there are none.
    pub fn drain(&self) -> Result<()> {
        loop {
            let Some((target, offset, mut bytes)) = lock(&self.waiting).pieces.pop_front() else { return Ok(()) };
            interrupt::check()?;
            let len = bytes.len() as u64;
            match (self.compression, &self.store) {
                (None, Store::Files(disk)) => disk.write(&target, offset, &bytes)?,
                #[cfg(feature = "arrow")]
                (None, Store::Spooled(_, spool)) => spool.write(target.serial, offset, &bytes)?,
                (None, Store::Stream(_)) => self.write_in_turn(&target, offset, len, &mut bytes)?,
                (Some(compression), _) => {
                    let mut member = Vec::new();
                    let mut compressor = Compressor::new(compression, &mut member, Some(len))?;
                    compressor.write_all(&bytes)?;
                    compressor.finish()?;
                    self.write_in_turn(&target, offset, len, &mut member)?;
                }
            }
            bytes.clear();
            let mut waiting = lock(&self.waiting);
            if bytes.capacity() == waiting.spare_size && waiting.spare.len() < MOST_SPARE_BUFFERS {
                waiting.spare.push(bytes);
            }
        }
    }

    /// Writes a piece and any that waited for it, or else takes `bytes` to wait for their turn.
    fn write_in_turn(&self, target: &Target, offset: u64, len: u64, bytes: &mut Vec<u8>) -> Result<()> {
        let turn = &mut *lock(&target.turn);
        turn.early.insert(offset, (len, std::mem::take(bytes)));
        while let Some((len, piece)) = turn.early.remove(&turn.next) {
            match &self.store {
                Store::Files(disk) => disk.write(target, turn.stored, &piece)?,
                #[cfg(feature = "arrow")]
                Store::Spooled(_, spool) => spool.write(target.serial, turn.stored, &piece)?,
                Store::Stream(out) => lock(out).write_all(&piece)?,
            }
            (turn.next, turn.stored) = (turn.next + len, turn.stored + piece.len() as u64);
            *bytes = piece;
        }
        Ok(())
    }

    pub fn flush(&self) -> Result<()> {
        if let Store::Stream(out) = &self.store {
            lock(out).flush()?;
        }
        Ok(())
    }
}
