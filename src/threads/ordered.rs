//! Runs numbered jobs on several threads, and commits them in order.
//!
//! No thread is set aside for committing. Any thread that finds the next job ready commits it. That is usually the
//! thread that has just done the job, and still has its data in the cache.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use super::team;

struct State<W, C, E> {
    /// The workspaces that no job has.
    idle: Vec<W>,
    /// The jobs that are done and wait for their commit, by number.
    ready: BTreeMap<usize, W>,
    /// `None` while a thread is using it.
    commit: Option<C>,
    next_to_start: usize,
    next_to_commit: usize,
    stopped: bool,
    outcome: Result<(), E>,
    /// The number of threads that wait for a workspace.
    waiting: usize,
}

struct Shared<W, C, E> {
    state: Mutex<State<W, C, E>>,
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
    let state = State {
        idle: workspaces,
        ready: BTreeMap::new(),
        commit: Some(commit),
        next_to_start: 0,
        next_to_commit: 0,
        stopped: false,
        outcome: Ok(()),
        waiting: 0,
    };
    let shared = Shared { state: Mutex::new(state), changed: Condvar::new(), jobs };
    // If a thread cannot be started, the others do its share.
    team::run(threads.min(jobs).saturating_sub(1), || shared.run_jobs(&work));
    shared.state.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

/// [`in_order`] for jobs that can fail. It ends at the first error in their order.
#[cfg(any(feature = "archive", feature = "record"))]
pub(crate) fn try_in_order<W: Default + Send>(
    threads: usize,
    jobs: usize,
    work: impl Fn(usize, &mut W) -> crate::error::Result<()> + Sync,
    mut commit: impl FnMut(usize, &mut W) -> crate::error::Result<()> + Send,
) -> crate::error::Result<()> {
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
    fn lock(&self) -> MutexGuard<'_, State<W, C, E>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<W, C: FnMut(usize, &mut W) -> Result<(), E>, E> Shared<W, C, E> {
    fn run_jobs(&self, work: &impl Fn(usize, &mut W)) {
        let _stop_on_panic = StopOnPanic(self);
        let mut state = self.lock();
        while !state.stopped {
            let job = state.next_to_commit;
            if state.ready.contains_key(&job)
                && let Some(mut commit) = state.commit.take()
                && let Some(mut workspace) = state.ready.remove(&job)
            {
                drop(state);
                let outcome = commit(job, &mut workspace);
                state = self.lock();
                state.commit = Some(commit);
                state.idle.push(workspace);
                state.next_to_commit += 1;
                state.stopped |= outcome.is_err();
                state.outcome = outcome;
                if state.waiting > 0 {
                    self.changed.notify_all();
                }
            } else if state.next_to_start == self.jobs {
                // Other threads are doing the remaining jobs, and will commit them.
                return;
            } else if let Some(mut workspace) = state.idle.pop() {
                let job = state.next_to_start;
                state.next_to_start += 1;
                drop(state);
                work(job, &mut workspace);
                state = self.lock();
                state.ready.insert(job, workspace);
            } else {
                state.waiting += 1;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.waiting -= 1;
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
