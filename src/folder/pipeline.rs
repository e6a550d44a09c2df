//! Does jobs on other threads while the caller makes the next ones, and hands the results over in order.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::error::Result;
use crate::interrupt;

/// What a job should count for each file, besides its bytes: opening one takes about as long as copying this much.
pub(super) const FILE_COST: u64 = 16 << 10;
/// The size to aim at for a job.
pub(super) const JOB_BYTES: u64 = 1 << 20;
/// Less work than this is done by the caller.
const FEWEST_BYTES: u64 = 1 << 20;
/// Jobs wait for a thread only while all that are under way hold less than this.
const QUEUED_BYTES: u64 = 32 << 20;
/// No job is added to ones that hold this much, however many threads are idle.
const MOST_BYTES: u64 = 1 << 30;

/// Calls `work` on up to `threads` threads for each job that `next` gives, and `commit` with each result. A job comes
/// with the bytes that it holds. The first error in job order ends it.
pub(super) fn run<J: Send, R: Send>(
    threads: usize,
    mut next: impl FnMut() -> Result<Option<(J, u64)>>,
    work: impl Fn(J) -> Result<R> + Sync,
    mut commit: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let (sender, jobs) = mpsc::channel::<(J, SyncSender<Result<R>>)>();
    let jobs = Mutex::new(jobs);
    let take = || jobs.lock().unwrap_or_else(PoisonError::into_inner).recv();
    let serve = || {
        while let Ok((job, reply)) = take() {
            // Nobody listens once an earlier job has failed.
            let _ = reply.send(work(job));
        }
    };
    thread::scope(|scope| {
        // Dropped on the way out, which ends the workers.
        let sender = sender;
        let mut under_way = VecDeque::<(Receiver<Result<R>>, u64)>::new();
        let (mut workers, mut held, mut seen) = (0, 0, 0_u64);
        let ending = loop {
            let (job, bytes) = match interrupt::check().and_then(|()| next()) {
                Ok(Some(job)) => job,
                ending => break ending.map(|_| ()),
            };
            seen = seen.saturating_add(bytes);
            if workers < threads.min(under_way.len() + 1) && threads > 1 && seen >= FEWEST_BYTES {
                workers += usize::from(thread::Builder::new().spawn_scoped(scope, serve).is_ok());
            }
            if workers == 0 {
                commit(work(job)?)?;
                continue;
            }
            let (reply, result) = mpsc::sync_channel(1);
            sender.send((job, reply)).expect("the receiver outlives the scope");
            under_way.push_back((result, bytes));
            held += bytes;
            while under_way.len() > 16 * threads
                || (under_way.len() > threads && held > QUEUED_BYTES)
                || (under_way.len() > 1 && held > MOST_BYTES)
            {
                let (result, bytes) = under_way.pop_front().expect("some are under way");
                held -= bytes;
                commit(result.recv().expect("a worker has panicked")?)?;
            }
        };
        under_way.into_iter().try_for_each(|(result, _)| commit(result.recv().expect("a worker has panicked")?))?;
        ending
    })
}
