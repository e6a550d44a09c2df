//! Does jobs on other threads while the caller makes the next ones, and hands the results over in order.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::thread_count;
use crate::error::Result;
use crate::interrupt::{self, interruptible};

/// What a job should count for each file, besides its bytes: opening one takes about as long as copying this much.
pub(crate) const FILE_COST: u64 = 16 << 10;
/// The size to aim at for a job.
pub(crate) const JOB_BYTES: u64 = 1 << 20;
/// Less work than this is done by the caller.
const FEWEST_BYTES: u64 = 1 << 20;
/// Jobs wait for a thread only while all that are under way hold less than this.
const QUEUED_BYTES: u64 = 8 << 20;
/// The usual budget. It is large enough for every thread to have a large job.
pub(crate) const MOST_BYTES: u64 = 1 << 30;
/// The budget for quick jobs whose bytes are on the heap. With it, a large job is finished before the next is made.
pub(crate) const MOST_COPIED_BYTES: u64 = 24 << 20;
const BETWEEN_CHECKS: Duration = Duration::from_millis(20);

/// Calls `work` for each job that `next` gives, on up to `threads` threads (0 means the cores), and then `commit` for each
/// result in order.
///
/// `next` also says how many bytes a job holds. It is not called while the jobs under way hold more than `budget`. The
/// first error ends the run, and interrupts the work under way.
pub(crate) fn run<J: Send, R: Send>(
    threads: usize,
    budget: u64,
    mut next: impl FnMut() -> Result<Option<(J, u64)>>,
    work: impl Fn(J) -> Result<R> + Sync,
    mut commit: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let (sender, jobs) = mpsc::channel::<(J, SyncSender<Result<R>>)>();
    let (jobs, has_ended) = (Mutex::new(jobs), Arc::new(AtomicBool::new(false)));
    let take = || jobs.lock().unwrap_or_else(PoisonError::into_inner).recv();
    let serve = || {
        let has_ended = has_ended.clone();
        interruptible(
            move || has_ended.load(Relaxed),
            || {
                while let Ok((job, reply)) = take() {
                    // Nobody listens once an earlier job has failed.
                    let _ = reply.send(interrupt::check().and_then(|()| work(job)));
                }
            },
        );
    };
    thread::scope(|scope| {
        let mut queue = Queue { sender, under_way: VecDeque::new(), held: 0, has_ended: &has_ended };
        let (mut workers, mut seen) = (0, 0_u64);
        while let Some((job, bytes)) = interrupt::check().and_then(|()| next())? {
            seen = seen.saturating_add(bytes);
            // Counting the cores takes longer than a small job does.
            let threads = if seen < FEWEST_BYTES { 1 } else { thread_count(threads) };
            if workers < threads.min(queue.under_way.len() + 1) && threads > 1 {
                workers += usize::from(thread::Builder::new().spawn_scoped(scope, serve).is_ok());
            }
            if workers == 0 {
                commit(work(job)?)?;
                continue;
            }
            queue.push(job, bytes.min(MOST_BYTES));
            while queue.is_full(threads, budget)
                && let Some(result) = queue.pop()?
            {
                commit(result)?;
            }
        }
        while let Some(result) = queue.pop()? {
            commit(result)?;
        }
        Ok(())
    })
}

/// The jobs that are with the workers. Dropping it ends them.
struct Queue<'a, J, R> {
    sender: Sender<(J, SyncSender<Result<R>>)>,
    under_way: VecDeque<(Receiver<Result<R>>, u64)>,
    held: u64,
    /// Relaxed, since it only saves the workers time.
    has_ended: &'a AtomicBool,
}

impl<J, R> Queue<'_, J, R> {
    fn push(&mut self, job: J, bytes: u64) {
        let (reply, result) = mpsc::sync_channel(1);
        self.sender.send((job, reply)).expect("the receiver outlives the queue");
        self.under_way.push_back((result, bytes));
        self.held += bytes;
    }

    fn is_full(&self, threads: usize, budget: u64) -> bool {
        (self.under_way.len() > threads && self.held > QUEUED_BYTES) || self.held > budget
    }

    /// Waits for the oldest job.
    fn pop(&mut self) -> Result<Option<R>> {
        let Some((result, bytes)) = self.under_way.pop_front() else { return Ok(None) };
        self.held -= bytes;
        loop {
            match result.recv_timeout(BETWEEN_CHECKS) {
                Ok(result) => return result.map(Some),
                Err(RecvTimeoutError::Timeout) => interrupt::check()?,
                Err(RecvTimeoutError::Disconnected) => panic!("a thread that reads or writes parts has panicked"),
            }
        }
    }
}

impl<J, R> Drop for Queue<'_, J, R> {
    fn drop(&mut self) {
        self.has_ended.store(true, Relaxed);
    }
}
