//! Makes the next thing on the caller's thread while another thread takes the last one.

use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread;

use super::thread_count;
use crate::error::Result;

/// Gives `take` all that `next` makes, in order, until either fails. `next` also says whether the job has grown large
/// enough to be worth a thread. From then on `take` runs on one, unless `threads` is 1.
pub(crate) fn overlap<T: Send>(
    threads: usize,
    mut next: impl FnMut() -> Result<Option<(T, bool)>>,
    mut take: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let first = loop {
        match next()? {
            None => return Ok(()),
            Some((made, true)) if thread_count(threads) > 1 => break made,
            Some((made, _)) => take(made)?,
        }
    };
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(0);
        let take_all = move || [first].into_iter().chain(receiver).try_for_each(take);
        let taker = thread::Builder::new().spawn_scoped(scope, take_all)?;
        let made = loop {
            match next().map(|made| made.map(|(made, _)| sender.send(made))) {
                Ok(Some(Ok(()))) => {}
                // There is no more, or one side has failed.
                ending => break ending.map(drop),
            }
        };
        drop(sender);
        taker.join().unwrap_or_else(|panic| resume_unwind(panic)).and(made)
    })
}
