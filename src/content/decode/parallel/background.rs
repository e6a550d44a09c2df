//! The threads of a parallel decompressor: workers that decode pieces, and one that reads a pipe.
//!
//! They start when they are first needed. All of them report to one channel, so that the decompressor can wait for
//! "a piece is done, or more input has come". Nobody waits for them to end, as a read may block for ever.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use bytes::Bytes;

use super::Parallelism;
use crate::content::ForkGuard;
use crate::content::decode::Compression;
use crate::content::decode::whole::{Output, WholeDecoder};
use crate::interrupt::{self, interruptible};
use crate::threads::{keep_library_loaded, move_away};

const READ_LEN: usize = 1 << 20;
const BETWEEN_CHECKS: Duration = Duration::from_millis(20);

pub(super) type JobId = u64;
type Reader = Box<dyn Read + Send>;

struct Job {
    id: JobId,
    compression: Compression,
    file: Vec<u8>,
    largest: usize,
}

pub(super) enum Outcome {
    Decoded(Bytes),
    Failed,
}

enum Event {
    Done(JobId, Outcome),
    /// The bytes of one read, and its outcome.
    Input(Vec<u8>, thread::Result<io::Result<usize>>),
}

struct Shared {
    jobs: Mutex<Receiver<Job>>,
    /// Jobs with a lower number are not wanted, and `u64::MAX` ends the threads. It only saves work, so it is relaxed.
    first_wanted: AtomicU64,
    /// Buffers whose pages are in memory already.
    spare: Arc<Mutex<Vec<Vec<u8>>>>,
}

/// It reads as the input does, whichever thread has that.
pub(super) struct Background {
    settings: Parallelism,
    /// `None` once a thread has it.
    reader: Option<Reader>,
    /// What has been read and not yet taken, and then any error.
    arrived: Cursor<Vec<u8>>,
    error: Option<io::Error>,
    has_ended: bool,
    is_reading: bool,
    /// `None` until there is a job or a thread.
    channels: Option<Channels>,
    workers: usize,
    next_job: JobId,
    results: HashMap<JobId, Outcome>,
    process: ForkGuard,
}

struct Channels {
    shared: Arc<Shared>,
    jobs: Sender<Job>,
    /// Asks the reading thread to fill a buffer.
    reads: Option<Sender<Vec<u8>>>,
    reporter: Sender<Event>,
    events: Receiver<Event>,
}

impl Background {
    pub fn new(reader: Reader, settings: Parallelism) -> Self {
        Self {
            settings,
            reader: Some(reader),
            arrived: Cursor::default(),
            error: None,
            has_ended: false,
            is_reading: false,
            channels: None,
            workers: 0,
            next_job: 0,
            results: HashMap::new(),
            process: ForkGuard::default(),
        }
    }

    fn channels(&mut self) -> &mut Channels {
        self.channels.get_or_insert_with(|| {
            let _ = self.process.check();
            let ((jobs, waiting), (reporter, events)) = (mpsc::channel(), mpsc::channel());
            let shared = Arc::new(Shared { jobs: waiting.into(), first_wanted: 0.into(), spare: Arc::default() });
            Channels { shared, jobs, reads: None, reporter, events }
        })
    }

    /// Whether any thread has been started.
    pub fn is_busy(&self) -> bool {
        self.workers > 0 || self.reader.is_none()
    }

    /// Starts to decode a whole compressed file. Unless it is worth a thread, or one is there, that is done at once.
    pub fn decode(
        &mut self,
        compression: Compression,
        file: Vec<u8>,
        largest: usize,
        is_worth_a_thread: bool,
    ) -> JobId {
        let job = Job { id: self.next_job, compression, file, largest };
        self.next_job += 1;
        let (shared, reporter) = (self.channels().shared.clone(), self.channels().reporter.clone());
        if is_worth_a_thread && self.workers < self.settings.threads {
            let shared = shared.clone();
            if let Some(worker) = spawn("fragmenta-decode", move || shared.work(&reporter)) {
                self.workers += 1;
                // The last worker shares a core with this thread, which has little to do.
                if self.workers < self.settings.threads {
                    move_away(&worker);
                }
            }
        }
        if self.workers == 0 {
            self.results.insert(job.id, shared.decode(&job, &mut None));
        } else {
            self.channels().jobs.send(job).expect("`shared` keeps the receiver");
        }
        self.next_job - 1
    }

    /// `None` while the job is under way.
    pub fn take_outcome(&mut self, job: JobId) -> Option<Outcome> {
        self.take_events();
        self.results.remove(&job)
    }

    pub fn cancel_jobs(&mut self) {
        let next = self.next_job;
        self.channels().shared.first_wanted.store(next, Relaxed);
        self.results.clear();
    }

    /// Whether a read would return without waiting for another program. If not, the input is asked for more.
    pub fn has_input(&mut self) -> bool {
        if !self.settings.is_pipe || (self.reader.is_some() && !self.start_reader()) {
            return true;
        }
        self.take_events();
        let has_input = self.has_arrived() || self.error.is_some() || self.has_ended;
        if !has_input && !mem::replace(&mut self.is_reading, true) {
            let buffer = mem::take(&mut self.arrived).into_inner();
            // The thread ends only when this sender is dropped.
            let _ = self.channels().reads.as_ref().map(|reads| reads.send(buffer));
        }
        has_input
    }

    fn has_arrived(&self) -> bool {
        self.arrived.position() < self.arrived.get_ref().len() as u64
    }

    /// Makes the next read fail with this error.
    pub fn put_back(&mut self, error: io::Error) {
        self.error = Some(error);
    }

    /// Waits for a thread to report. Returns false if none has within `patience`.
    pub fn wait(&mut self, patience: Duration) -> io::Result<bool> {
        self.process.check()?;
        interrupt::check()?;
        let Ok(event) = self.channels().events.recv_timeout(patience) else { return Ok(false) };
        self.take(event);
        Ok(true)
    }

    fn take_events(&mut self) {
        while let Ok(event) = self.channels().events.try_recv() {
            self.take(event);
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Done(job, _) if job < self.channels().shared.first_wanted.load(Relaxed) => {}
            Event::Done(job, decoded) => _ = self.results.insert(job, decoded),
            Event::Input(buffer, outcome) => {
                self.is_reading = false;
                match outcome.unwrap_or_else(|payload| panic::resume_unwind(payload)) {
                    Ok(0) => self.has_ended = true,
                    Ok(_) => self.arrived = Cursor::new(buffer),
                    Err(error) => self.error = Some(error),
                }
            }
        }
    }

    /// Moves the reader to a thread of its own, unless the system has none to give.
    fn start_reader(&mut self) -> bool {
        let ((reads, requests), (handover, reader)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel::<Reader>());
        let (shared, reporter) = (self.channels().shared.clone(), self.channels().reporter.clone());
        let read_on_request = move || {
            let (Ok(mut reader), mut space) = (reader.recv(), vec![0; READ_LEN]) else { return };
            for mut buffer in requests {
                let outcome = panic::catch_unwind(AssertUnwindSafe(|| reader.read(&mut space)));
                // A pipe's reads are mostly short, so copying them costs less than clearing a whole buffer for each.
                buffer.clear();
                if let Ok(Ok(len)) = outcome {
                    buffer.extend_from_slice(&space[..len]);
                }
                let _ = reporter.send(Event::Input(buffer, outcome));
            }
        };
        let is_dropped = move || shared.first_wanted.load(Relaxed) == u64::MAX;
        if spawn("fragmenta-input", move || interruptible(is_dropped, read_on_request)).is_none() {
            return false;
        }
        let _ = self.reader.take().map(|reader| handover.send(reader));
        self.channels().reads = Some(reads);
        true
    }
}

impl Read for Background {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        while self.reader.is_none() && !self.has_input() {
            self.wait(BETWEEN_CHECKS)?;
        }
        if self.has_arrived() {
            return self.arrived.read(output);
        }
        match (self.error.take(), &mut self.reader) {
            (Some(error), _) => Err(error),
            (None, Some(reader)) => reader.read(output),
            (None, None) => Ok(0),
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let Some(channels) = self.channels.take() else { return };
        channels.shared.first_wanted.store(u64::MAX, Relaxed);
        // A fork may have copied a channel's lock while a thread held it.
        if self.process.check().is_err() {
            mem::forget(channels);
        }
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Option<thread::JoinHandle<()>> {
    keep_library_loaded();
    thread::Builder::new().name(name.into()).spawn(work).ok()
}

impl Shared {
    fn work(&self, reporter: &Sender<Event>) {
        let next = || self.jobs.lock().unwrap_or_else(PoisonError::into_inner).recv();
        let mut decoder = None;
        while let Ok(job) = next() {
            // The serial decoder will run into the same panic, on a thread where somebody sees it.
            let decoded =
                panic::catch_unwind(AssertUnwindSafe(|| self.decode(&job, &mut decoder))).unwrap_or(Outcome::Failed);
            let _ = reporter.send(Event::Done(job.id, decoded));
        }
    }

    /// `kept` has the decoder of the last job, whose buffers can be used again.
    fn decode(&self, job: &Job, kept: &mut Option<WholeDecoder>) -> Outcome {
        let is_wanted = || job.id >= self.first_wanted.load(Relaxed);
        let buffer = self.spare.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        let mut output = Output { buffer, len: 0, most: job.largest };
        match kept.get_or_insert_with(|| WholeDecoder::new(job.compression)).decode(&job.file, &mut output, is_wanted) {
            Some(()) => Outcome::Decoded(Bytes::from_owner(Lent { output, spare: self.spare.clone() })),
            None => Outcome::Failed,
        }
    }
}

/// Decoded bytes, whose buffer goes back to the workers once nobody needs them.
struct Lent {
    output: Output,
    spare: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.output.buffer[..self.output.len]
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        // It must not wait: a fork may have copied the lock while a thread held it.
        if let Ok(mut spare) = self.spare.try_lock() {
            spare.push(mem::take(&mut self.output.buffer));
        }
    }
}
