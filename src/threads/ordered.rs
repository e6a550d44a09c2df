//! Runs numbered jobs on several threads, and commits them in order.
//!
//! No thread is set aside for the in-order step. Whoever finds the next job ready commits it, which is mostly the
//! thread that has just done it and has it in cache.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

struct Board<W, C, E> {
    idle: Vec<W>,
    ready: BTreeMap<usize, W>,
    /// `None` while a thread is using it.
    commit: Option<C>,
    next_to_start: usize,
    next_to_commit: usize,
    stopped: bool,
    outcome: Result<(), E>,
    waiting: usize,
}

struct Shared<W, C, E> {
    board: Mutex<Board<W, C, E>>,
    changed: Condvar,
    jobs: usize,
}

/// Calls `work` for each of `0..jobs` on up to `threads` threads, the caller's included, and then `commit` for each in
/// order, until it fails. Each job has one of `workspaces` to itself from its work to its commit.
pub(crate) fn in_order<W: Send, E: Send>(
    threads: usize,
    jobs: usize,
    workspaces: Vec<W>,
    work: impl Fn(usize, &mut W) + Sync,
    commit: impl FnMut(usize, &mut W) -> Result<(), E> + Send,
) -> Result<(), E> {
    let board = Board {
        idle: workspaces,
        ready: BTreeMap::new(),
        commit: Some(commit),
        next_to_start: 0,
        next_to_commit: 0,
        stopped: false,
        outcome: Ok(()),
        waiting: 0,
    };
    let shared = Shared { board: Mutex::new(board), changed: Condvar::new(), jobs };
    thread::scope(|scope| {
        for _ in 1..threads.min(jobs) {
            // Where the system has no thread to give, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, || shared.serve(&work));
        }
        shared.serve(&work);
    });
    shared.board.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

/// [`in_order`] for jobs that can fail. It ends at the first error in their order.
#[cfg(any(feature = "archive", feature = "record"))]
pub(crate) fn try_in_order<W: Default + Send>(
    threads: usize,
    jobs: usize,
    work: impl Fn(usize, &mut W) -> crate::Result<()> + Sync,
    mut commit: impl FnMut(usize, &mut W) -> crate::Result<()> + Send,
) -> crate::Result<()> {
    let workspaces = (0..jobs.min(4 * threads - 3)).map(|_| (W::default(), Ok(()))).collect();
    in_order(
        threads,
        jobs,
        workspaces,
        |job, (workspace, worked)| *worked = work(job, workspace),
        |job, (workspace, worked)| worked.clone().and_then(|()| commit(job, workspace)),
    )
}

impl<W, C, E> Shared<W, C, E> {
    fn lock(&self) -> MutexGuard<'_, Board<W, C, E>> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<W, C: FnMut(usize, &mut W) -> Result<(), E>, E> Shared<W, C, E> {
    fn serve(&self, work: &impl Fn(usize, &mut W)) {
        let _stop_on_panic = StopOnPanic(self);
        let mut board = self.lock();
        while !board.stopped {
            let job = board.next_to_commit;
            if board.ready.contains_key(&job)
                && let Some(mut commit) = board.commit.take()
                && let Some(mut workspace) = board.ready.remove(&job)
            {
                drop(board);
                let outcome = commit(job, &mut workspace);
                board = self.lock();
                board.commit = Some(commit);
                board.idle.push(workspace);
                board.next_to_commit += 1;
                board.stopped |= outcome.is_err();
                board.outcome = outcome;
                if board.waiting > 0 {
                    self.changed.notify_all();
                }
            } else if board.next_to_start == self.jobs {
                // What is left is in other threads' hands, and the last of them commits it.
                return;
            } else if let Some(mut workspace) = board.idle.pop() {
                let job = board.next_to_start;
                board.next_to_start += 1;
                drop(board);
                work(job, &mut workspace);
                board = self.lock();
                board.ready.insert(job, workspace);
            } else {
                board.waiting += 1;
                board = self.changed.wait(board).unwrap_or_else(PoisonError::into_inner);
                board.waiting -= 1;
            }
        }
    }
}

/// Keeps the other threads from waiting for one that has died.
struct StopOnPanic<'a, W, C, E>(&'a Shared<W, C, E>);

impl<W, C, E> Drop for StopOnPanic<'_, W, C, E> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.lock().stopped = true;
            self.0.changed.notify_all();
        }
    }
}
