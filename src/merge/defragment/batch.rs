//! Pushes many fragments in order, with their cache misses overlapped.
//!
//! A push follows five pointers: to the fragment's parts, its identifier, a branch's slot, a bucket and the set. Here
//! they are the stages of a pipeline. Each starts a fetch for one fragment, which the next stage uses some pushes later.

use super::set::prefetch_parts;
use super::sets::{Sets, Sorted};
use super::sync::{Guard, pin, prefetch};
use crate::fragment::Fragment;

/// How many fragments are pushed under one pin.
const BATCH: usize = 256;
/// How many pushes lie between two stages. Together they should take longer than a fetch from memory.
const LAG: usize = 6;
const STAGES: usize = 5;
/// Room for the fragments that are in the pipeline.
const RING: usize = (STAGES * LAG).next_power_of_two();

impl Sets {
    /// Gives `answer` each result but pending and retry.
    pub fn push_many(&self, fragments: impl IntoIterator<Item = Fragment>, mut answer: impl FnMut(Sorted)) {
        let mut fragments = fragments.into_iter().fuse();
        let (mut batch, mut answers) = (Vec::new(), Vec::new());
        loop {
            // The caller's code, which may be slow, never runs pinned.
            batch.extend(fragments.by_ref().take(BATCH));
            if batch.is_empty() {
                return;
            }
            let guard = pin();
            self.push_batch(&mut batch, &mut answers, &guard);
            // The collector runs once in so many pins, which is too seldom when one pin closes many sets.
            if answers.len() > 1 {
                guard.flush();
            }
            drop(guard);
            answers.drain(..).for_each(&mut answer);
        }
    }

    fn push_batch(&self, batch: &mut Vec<Fragment>, answers: &mut Vec<Sorted>, guard: &Guard) {
        let (mut hashes, mut guesses) = ([0; RING], [None; RING]);
        let steps = batch.len() + STAGES * LAG;
        let mut waiting = batch.drain(..);
        for step in 0..steps {
            let pushed = step.saturating_sub(STAGES * LAG);
            let in_stage = |stage: usize| {
                let position = step.checked_sub(stage * LAG)?;
                Some((waiting.as_slice().get(position - pushed)?, position % RING))
            };
            if let Some((fragment, _)) = in_stage(0) {
                prefetch_parts(fragment);
            }
            if let Some((fragment, _)) = in_stage(1) {
                let identifier = fragment.set().as_bytes().as_ptr_range();
                prefetch(identifier.start);
                prefetch(identifier.end);
            }
            if let Some((fragment, at)) = in_stage(2) {
                hashes[at] = self.hash(fragment.set().as_bytes());
                self.directory.prefetch(hashes[at]);
            }
            if let Some((_, at)) = in_stage(3) {
                self.directory.leaf(hashes[at], guard).prefetch();
            }
            if let Some((fragment, at)) = in_stage(4) {
                guesses[at] = self.guess(fragment, hashes[at], guard);
            }
            if step >= STAGES * LAG
                && let Some(fragment) = waiting.next()
            {
                match self.sort(fragment, hashes[pushed % RING], guesses[pushed % RING], guard) {
                    Sorted::Pending | Sorted::Retry => {}
                    sorted => answers.push(sorted),
                }
            }
        }
    }
}
