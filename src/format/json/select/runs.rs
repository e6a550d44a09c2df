//! Lets the selector take a run of whole values at once, from what a search has found in it.

use super::search::{Context, Match, Matches};
use super::{Selector, Wrappers};
use crate::error::Result;
use crate::format::json::fast::tree::Run;
use crate::format::json::path::Test;
use crate::fragment::Parent;
use crate::split::scanner::{Items, Window};

impl Selector {
    /// Whether the first span should be searched by its keys. Otherwise [`follow`](Self::follow) takes its structurals.
    pub fn starts_with_search(&self) -> bool {
        let goes_inside = match &self.path.steps[self.path.leading_steps()..] {
            [] => false,
            [last] => last.descends || !matches!(last.test, Test::Any),
            _ => true,
        };
        goes_inside && self.path.patterns.is_some()
    }

    /// Whether the next span should be searched. The last one had the `lowest` depth, and gave the items from `first` on.
    ///
    /// Following the structurals is quicker in long arrays of items, and inside a value that is of no interest.
    pub fn prefers_search(&self, lowest: usize, first: usize, items: &Items) -> bool {
        /// So many of the last items tell whether the arrays are long.
        const SAMPLE: usize = 64;
        /// Between siblings there is only a comma and some indentation.
        const WIDEST_SEPARATOR: u64 = 40;
        if self.path.patterns.is_none() || self.deepest_level == usize::MAX {
            return self.path.patterns.is_some();
        }
        let stays_inside = lowest > self.outer.len() || (lowest == self.outer.len() && self.frame.takes_all);
        let takes_arrays = self.unpacks || self.path.steps.last().is_some_and(|last| matches!(last.test, Test::Any));
        let bodies = &items.found.bodies;
        let sample = (first + 1).max(bodies.len().saturating_sub(SAMPLE))..bodies.len();
        let wide_gaps = sample.clone().filter(|&row| bodies.start(row) > bodies.ends()[row - 1] + WIDEST_SEPARATOR);
        !(stays_inside || (takes_arrays && 16 * wide_gaps.count() < sample.len()))
    }

    /// The context of the values that come next, inside `depth` containers. `None` if the path does not lead there.
    pub fn context(&self, depth: usize, items: &Items) -> Option<Context> {
        let counts = self.frame.kind == Parent::Array
            && self.frame.steps & self.path.steps_where(|step| step.test.needs_index()) != 0;
        (depth == self.outer.len()).then_some(Context {
            parent: self.frame.kind,
            steps: self.frame.steps,
            takes_all: self.frame.takes_all,
            first_index: if counts { self.frame.next_index } else { 0 },
            unpacks: self.unpacks,
            is_batched: items.batching,
            untried: self.missing.steps & !self.missing.tried,
        })
    }

    /// Takes the matches in a run of the span at `base`. Returns false, and takes nothing, if the run may hold an error.
    pub fn take_run(
        &mut self,
        window: Window,
        base: u64,
        run: Run,
        matches: &Matches,
        items: &mut Items,
    ) -> Result<bool> {
        let has_second_value = self.frame.kind == Parent::None && self.frame.next_index + matches.values > 1;
        if matches.longest_filtered as u64 > items.max_item || (has_second_value && self.refuses_lines()) {
            return Ok(false);
        }
        self.frame.next_index += matches.values;
        self.has_found_path |= matches.reached & self.after_leading != 0;
        if self.missing.steps != 0 {
            self.missing.tried |= matches.tried;
            self.missing.note_names(&self.path, &matches.steps_by_name);
            for found in &matches.items {
                if self.missing.steps == 0 {
                    break;
                }
                self.missing
                    .note_item(&self.path, window.get(base + u64::from(found.start)..base + u64::from(found.end)));
            }
        }
        if matches!(self.wrappers, Wrappers::Bare) && !items.batching {
            self.push_bare(base, &matches.items, items)?;
        } else {
            self.push_runs(base, &matches.items, items)?;
        }
        if matches.items.last().is_none_or(|last| last.end as usize != run.end) {
            self.end_run(items);
        }
        Ok(true)
    }

    /// Without batches it does not matter which items are siblings, and only the kind of parent changes the wrapper.
    fn push_bare(&mut self, base: u64, matches: &[Match], items: &mut Items) -> Result<()> {
        let range = |found: &Match| base + u64::from(found.start)..base + u64::from(found.end);
        for alike in matches.chunk_by(|one, next| one.parent == next.parent) {
            let start = range(&alike[0]).start;
            items.begin_run(&self.wrappers.around(alike[0].parent, self.rules, start), start)?;
            items.ranges().extend_uneven(alike.iter().map(range));
            self.in_run = true;
        }
        Ok(())
    }

    fn push_runs(&mut self, base: u64, matches: &[Match], items: &mut Items) -> Result<()> {
        // The parent of the last run that was started here, if every run in such a parent has the same wrapper.
        let mut wrapped_parent = None;
        for &Match { head, start, end, parent, is_next } in matches {
            let start = base + u64::from(if matches!(self.wrappers, Wrappers::Bare) { start } else { head });
            let starts_run = !(is_next && self.in_run);
            if starts_run && wrapped_parent == Some(parent) {
                items.end_run();
            } else if starts_run {
                items.begin_run(&self.wrappers.around(parent, self.rules, start), start)?;
                self.in_run = true;
                wrapped_parent = (!matches!(self.wrappers, Wrappers::Custom(_))).then_some(parent);
            }
            items.push(start..base + u64::from(end));
        }
        Ok(())
    }
}
