//! Pushes many fragments in order, with their cache misses overlapped.
//!
//! A push follows five pointers: to the fragment's parts, its identifier, a branch's slot, a bucket and the set. Here
//! they are the stages of a pipeline. Each starts a fetch for one fragment, which the next stage uses some pushes later.

use super::outcome::Pushed;
use super::push::{Merger, Pusher};
use super::set::prefetch_parts;
use super::sets::Sets;
use super::sync::{pin, prefetch};
use crate::fragment::Fragment;

/// How many fragments are pushed under one pin.
const BATCH: usize = 256;
/// How many pushes lie between two stages. Together they should take longer than a fetch from memory.
const LAG: usize = 6;
const STAGES: usize = 5;
/// Room for the fragments that are in the pipeline.
const RING: usize = (STAGES * LAG).next_power_of_two();

impl Sets {
    /// Returns each answer but pending and retry.
    pub fn push_many(&self, fragments: impl IntoIterator<Item = Fragment>, merger: &dyn Merger) -> Vec<Pushed> {
        let mut fragments = fragments.into_iter().fuse();
        let (mut batch, mut answers) = (Vec::new(), Vec::new());
        loop {
            // The caller's iterator may wait for input, so it never runs pinned.
            batch.extend(fragments.by_ref().take(BATCH));
            if batch.is_empty() {
                return answers;
            }
            let (guard, answered) = (&pin(), answers.len());
            Pusher { sets: self, merger, guard, resumed: None }.push_batch(&mut batch, &mut answers);
            // The collector runs once in so many pins, which is too seldom when one pin closes many sets.
            if answers.len() > answered + 1 {
                guard.flush();
            }
        }
    }
}

impl Pusher<'_> {
    fn push_batch(&self, batch: &mut Vec<Fragment>, answers: &mut Vec<Pushed>) {
        let Self { sets, guard, .. } = *self;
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
                hashes[at] = sets.hash(fragment.set().as_bytes());
                sets.directory.prefetch(hashes[at]);
            }
            if let Some((_, at)) = in_stage(3) {
                sets.directory.leaf(hashes[at], guard).prefetch();
            }
            if let Some((fragment, at)) = in_stage(4) {
                guesses[at] = self.guess(fragment, hashes[at]);
            }
            if step >= STAGES * LAG
                && let Some(fragment) = waiting.next()
            {
                match self.push(fragment, hashes[pushed % RING], guesses[pushed % RING]) {
                    Pushed::Pending | Pushed::Retry => {}
                    answer => answers.push(answer),
                }
            }
        }
    }
}
