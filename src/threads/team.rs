//! Runs one function on several threads that live for only a few milliseconds.
//!
//! In a virtual machine, Linux tends to queue a new thread on its creator's core even though another core is idle, and
//! moves it only after some milliseconds. A thread that scans one window would be done by then. So each new thread is
//! moved to another core at once. It is not pinned there.

use std::panic::resume_unwind;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, JoinHandle};

/// Calls `work` on the caller's thread and on `others` more, and returns once all have. If the system has fewer threads
/// to give, there are fewer calls.
pub(super) fn run(others: usize, work: impl Fn() + Sync) {
    // Relaxed, since the flags only decide where a thread runs.
    let started: Vec<_> = (0..others).map(|_| AtomicBool::new(false)).collect();
    let (mut team, work) = (Team(Vec::with_capacity(others)), &work);
    for has_started in &started {
        let call = move || {
            has_started.store(true, Relaxed);
            work();
        };
        // SAFETY: `call` borrows `started` and `work`. Both outlive `team`, which joins the thread even in a panic.
        let Ok(thread) = (unsafe { thread::Builder::new().spawn_unchecked(call) }) else { break };
        move_away(&thread);
        team.0.push(thread);
    }
    work();
    // A thread that has still not run is waiting behind another program, while the caller's core is about to be free.
    for (thread, _) in team.0.iter().zip(&started).filter(|(_, has_started)| !has_started.load(Relaxed)) {
        move_to(thread, Core::Own);
    }
    while let Some(thread) = team.0.pop() {
        thread.join().unwrap_or_else(|panic| resume_unwind(panic));
    }
}

/// Moves a thread that the caller has just started to another core than its own.
pub(crate) fn move_away(thread: &JoinHandle<()>) {
    move_to(thread, Core::Other);
}

/// Dropping it waits for the threads.
struct Team(Vec<JoinHandle<()>>);

impl Drop for Team {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| _ = thread.join());
    }
}

/// As seen from the calling thread.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Core {
    Own,
    Other,
}

/// Narrows the thread's cores, which moves it, and widens them again. This only saves time, so it may fail.
#[cfg(all(target_os = "linux", not(miri)))]
fn move_to(thread: &JoinHandle<()>, core: Core) {
    use std::os::unix::thread::JoinHandleExt;

    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeros is an empty set, each pointer is to a set of `SIZE` bytes, and `own` is checked to be within
    // one. The thread has not been joined, so its handle is valid. If it has ended, the calls reach the caller's own
    // thread, which the last one leaves as it was.
    unsafe {
        // A sandbox's filter may end the process at a call that it does not expect.
        if libc::prctl(libc::PR_GET_SECCOMP) != 0 {
            return;
        }
        let (own, mut allowed) = (libc::sched_getcpu() as usize, std::mem::zeroed());
        if own >= 8 * SIZE || libc::sched_getaffinity(0, SIZE, &mut allowed) != 0 {
            return;
        }
        let mut wanted = allowed;
        if core == Core::Own {
            libc::CPU_ZERO(&mut wanted);
            libc::CPU_SET(own, &mut wanted);
        } else {
            libc::CPU_CLR(own, &mut wanted);
        }
        for cores in [wanted, allowed] {
            libc::pthread_setaffinity_np(thread.as_pthread_t() as libc::pthread_t, SIZE, &cores);
        }
    }
}

#[cfg(not(all(target_os = "linux", not(miri))))]
fn move_to(_: &JoinHandle<()>, _: Core) {}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::panic::catch_unwind;
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn each_thread_works_once_and_the_caller_keeps_its_cores() {
        let cores = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
        };
        let (before, calls) = (cores(), AtomicUsize::new(0));
        (0..200).for_each(|_| run(3, || _ = calls.fetch_add(1, Relaxed)));
        assert_eq!((calls.into_inner(), cores()), (800, before));
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller_after_all_have_ended() {
        let caller = thread::current().id();
        for is_callers in [true, false] {
            let ended = AtomicUsize::new(0);
            let work = || {
                ended.fetch_add(1, Relaxed);
                assert!((thread::current().id() == caller) != is_callers, "meant to fail");
            };
            assert!(catch_unwind(|| run(2, work)).is_err());
            assert_eq!(ended.into_inner(), 3);
        }
    }
}
