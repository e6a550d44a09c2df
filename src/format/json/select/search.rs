//! Finds the items inside a run of whole values, by jumping from one wanted key to the next.
//!
//! It runs the same automaton as the [`Selector`](super::Selector), but visits no value that it need not. Between two
//! wanted keys, only wildcards and `..` can apply, and what they do follows from the depth alone. Where a step needs
//! each child (a filter, an index, or a wildcard at the end), it walks over the children instead.
//!
//! The result depends only on the run and its [`Context`]. So a scout can search ahead on a guess of the context.

use std::ops::Range;

use crate::format::json::exact::tokens::skip_whitespace;
use crate::format::json::fast::keys::MOST_NAMES;
use crate::format::json::fast::tree::{Child, IndexedNode, Run, Siblings, Tree, Value};
use crate::format::json::path::{Path, Place, Test};
use crate::fragment::Parent;
use crate::simd::{Kernel, Simd, ones};

/// A walk recurses. Beyond this depth it gives up, and the exact scanner reads the run.
const DEEPEST: usize = 64;

/// The state of the selector in the container of a run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Context {
    pub parent: Parent,
    pub steps: u64,
    pub takes_all: bool,
    /// The index of the run's first value, if a step depends on it, and otherwise 0.
    pub first_index: u64,
    /// Whether an array that matches stands for its elements.
    pub unpacks: bool,
    pub is_batched: bool,
    /// The steps for which it must be found out whether they apply to any object.
    pub untried: u64,
}

pub(super) struct Match {
    /// Where its key starts, or its value if it has no key.
    pub head: u32,
    pub start: u32,
    pub end: u32,
    pub parent: Parent,
    /// Whether it is the next sibling of the last item, or else the run's first value. Only batches need to know.
    pub is_next: bool,
}

/// What a search has found in one run.
#[derive(Default)]
pub(crate) struct Matches {
    /// The run and the context that were searched. `None` if the search gave up.
    pub searched: Option<(Run, Context)>,
    pub(super) items: Vec<Match>,
    /// For each name, the steps that applied to it where it was a key.
    pub(super) steps_by_name: Vec<u64>,
    /// The steps that were applied to an object, and those that any value got.
    pub(super) tried: u64,
    pub(super) reached: u64,
    /// The length of the longest value or member that a filter was applied to.
    pub(super) longest_filtered: usize,
    /// The number of values in the run if they were walked, and otherwise 1.
    pub(super) values: u64,
}

pub(crate) struct Search<'a> {
    pub path: &'a Path,
    pub tree: &'a Tree<'a>,
    pub run: Run,
    pub context: Context,
    pub matches: &'a mut Matches,
}

impl Kernel for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { path, tree, run, context, matches } = self;
        (matches.tried, matches.reached, matches.longest_filtered) = (0, 0, 0);
        matches.items.clear();
        let mut searcher = Searcher::new(path, tree, context, matches, run.start);
        let siblings = tree.siblings(run, context.parent);
        let values = searcher.visit(simd, siblings, context.steps, context.takes_all, context.first_index);
        let Searcher { items, steps_by_name, .. } = searcher;
        matches.steps_by_name.clear();
        matches.steps_by_name.extend(steps_by_name);
        (matches.searched, matches.items, matches.values) =
            (values.map(|_| (run, context)), items, values.unwrap_or(0));
    }
}

/// A container that the search has entered by its key.
#[derive(Clone, Copy)]
struct Scope {
    /// The rank of its closing bracket.
    last_rank: usize,
    /// The depth of its children.
    depth: i32,
    steps: u64,
}

struct Searcher<'a> {
    path: &'a Path,
    tree: &'a Tree<'a>,
    matches: &'a mut Matches,
    unpacks: bool,
    is_batched: bool,
    // These are sets of steps, as bits.
    matched: u64,
    descending: u64,
    wildcards: u64,
    filters: u64,
    indexes: u64,
    untried: u64,
    /// The steps under which every child must be visited.
    walked: u64,
    /// For each name, the steps that list it.
    listing: [u64; MOST_NAMES],
    steps_by_name: [u64; MOST_NAMES],
    items: Vec<Match>,
    scopes: Vec<Scope>,
    recursions: usize,
    /// Where the sibling after the last item starts.
    next_sibling: usize,
}

impl<'a> Searcher<'a> {
    fn new(path: &'a Path, tree: &'a Tree<'a>, context: Context, matches: &'a mut Matches, start: usize) -> Self {
        let mut listing = [0; MOST_NAMES];
        for (number, step) in path.steps.iter().enumerate() {
            for name in step.test.names() {
                listing[name.number] |= 1 << number;
            }
        }
        let mut searcher = Self {
            path,
            tree,
            items: std::mem::take(&mut matches.items),
            steps_by_name: [0; MOST_NAMES],
            matches,
            unpacks: context.unpacks,
            is_batched: context.is_batched,
            matched: 1 << path.steps.len(),
            descending: path.steps_where(|step| step.descends),
            wildcards: path.steps_where(|step| matches!(step.test, Test::Any)),
            filters: path.steps_where(|step| matches!(step.test, Test::Filter(_))),
            indexes: path.steps_where(|step| step.test.needs_index()),
            untried: 0,
            walked: 0,
            listing,
            scopes: Vec::new(),
            recursions: 0,
            next_sibling: start,
        };
        searcher.set_untried(context.untried);
        searcher
    }

    fn set_untried(&mut self, untried: u64) {
        self.untried = untried;
        self.walked = self.filters | self.indexes | (self.descending & untried);
        // A wildcard can be jumped over only if the step after it waits for a key.
        for number in (0..self.path.steps.len()).rev() {
            self.walked |= self.wildcards & (self.walked | self.matched | untried) >> 1 & 1 << number;
        }
    }

    /// The steps of a child that no name, index or filter picks.
    #[inline(always)]
    fn steps_of_other(&self, steps: u64) -> u64 {
        (steps & self.descending) | (steps & self.wildcards) << 1
    }

    /// The steps that a child gets by its name.
    #[inline(always)]
    fn steps_of_name(&mut self, steps: u64, name: usize) -> u64 {
        let name = name % MOST_NAMES;
        self.steps_by_name[name] |= steps;
        (steps & self.listing[name]) << 1
    }

    /// Notes that `steps` apply to an object.
    #[inline(always)]
    fn try_on_object(&mut self, steps: u64) {
        if steps & self.untried != 0 {
            self.matches.tried |= steps;
            self.set_untried(self.untried & !steps);
        }
    }

    /// Finds the items among `siblings` and inside them. Returns their number if they were walked, and otherwise 1.
    #[inline(always)]
    fn visit<S: Simd>(
        &mut self,
        simd: S,
        siblings: Siblings<'a>,
        steps: u64,
        takes_all: bool,
        first_index: u64,
    ) -> Option<u64> {
        if siblings.parent == Parent::Object {
            self.try_on_object(steps);
        }
        // Top-level values get their steps directly, so it takes a walk to see whether any of them is an object.
        let walked = if siblings.parent == Parent::None { self.walked | self.untried } else { self.walked };
        self.recursions += 1;
        let values = if self.recursions > DEEPEST {
            None
        } else if takes_all || steps & walked != 0 {
            simd.run(Walk { searcher: self, siblings, steps, takes_all, first_index })
        } else {
            simd.run(Jump { searcher: self, siblings, steps }).map(|()| 1)
        };
        self.recursions -= 1;
        values
    }

    #[inline(always)]
    fn walk<S: Simd>(
        &mut self,
        simd: S,
        mut siblings: Siblings<'a>,
        steps: u64,
        takes_all: bool,
        first_index: u64,
    ) -> Option<u64> {
        let parent = siblings.parent;
        let (others, filters) = match parent {
            Parent::None => (steps, 0),
            _ => (self.steps_of_other(steps), steps & self.filters),
        };
        let indexes = if parent == Parent::Array { steps & self.indexes } else { 0 };
        let mut index = first_index;
        while let Some(Child { head, name, value }) = siblings.next(simd) {
            index += 1;
            if takes_all {
                self.push(head, value.place.run.start..value.place.run.end, parent);
                continue;
            }
            let mut next = others;
            if let Some(name) = name {
                next |= self.steps_of_name(steps, name);
            }
            for number in ones(indexes) {
                next |= u64::from(self.path.steps[number].test.accepts(Place::Index(index - 1))) << (number + 1);
            }
            for number in ones(if next & self.matched == 0 { filters } else { 0 }) {
                let Test::Filter(filter) = &self.path.steps[number].test else { continue };
                self.matches.longest_filtered = self.matches.longest_filtered.max(value.place.run.end - head);
                next |= u64::from(filter.accepts(&IndexedNode(simd, value)).ok()?) << (number + 1);
            }
            if next != 0 {
                self.take(simd, head, &value, parent, next)?;
            }
        }
        // The siblings stop early only if the context was guessed wrong, or the bytes have changed.
        (siblings.run.start >= siblings.run.end).then_some(index - first_index)
    }

    #[inline(always)]
    fn jump<S: Simd>(&mut self, simd: S, mut siblings: Siblings<'a>, steps: u64) -> Option<()> {
        let tree = *self.tree;
        let depth = siblings.run.depth + i32::from(siblings.parent == Parent::None);
        let (mut scope, outer_scopes) = (Scope { last_rank: usize::MAX, depth, steps }, self.scopes.len());
        while let [key, later @ ..] = siblings.keys
            && (key.head as usize) < siblings.run.end
        {
            siblings.keys = later;
            while key.rank as usize > scope.last_rank {
                scope = self.scopes.pop()?;
            }
            // The containers between the scope and the key were not picked by name.
            let mut steps = scope.steps;
            for _ in scope.depth..key.depth {
                let inner = self.steps_of_other(steps);
                if inner == steps {
                    break;
                }
                steps = inner;
            }
            let by_name = self.steps_of_name(steps, key.name as usize);
            if by_name == 0 {
                continue;
            }
            let next = self.steps_of_other(steps) | by_name;
            let (head, start) = (key.head as usize, key.value as usize);
            let first = *tree.bytes.get(start)?;
            // The commonest item is a string or a number.
            if next & self.matched != 0 && first < b'[' {
                self.matches.reached |= next;
                self.push(head, start..tree.scalar_end(start).max(start), Parent::Object);
                continue;
            }
            if next & (self.matched | self.walked) != 0 {
                let value = siblings.value_of(simd, key, later)?;
                self.take(simd, head, &value, Parent::Object, next)?;
                siblings.skip_keys_before(value.place.run.end);
                continue;
            }
            self.matches.reached |= next;
            if matches!(first, b'[' | b'{') {
                if first == b'{' {
                    self.try_on_object(next);
                }
                let last_rank = tree.closing_rank(key.rank as usize + 1)?;
                self.scopes.push(std::mem::replace(&mut scope, Scope { last_rank, depth: key.depth + 1, steps: next }));
            }
        }
        self.scopes.truncate(outer_scopes);
        Some(())
    }

    /// Makes an item of a value that has these steps, or else looks inside it.
    #[inline(always)]
    fn take<S: Simd>(&mut self, simd: S, head: usize, value: &Value<'a>, parent: Parent, steps: u64) -> Option<()> {
        let (first, is_match) = (value.first_byte(), steps & self.matched != 0);
        if is_match && self.unpacks && first == b'n' {
            return Some(());
        }
        self.matches.reached |= steps;
        if is_match && !(self.unpacks && first == b'[') {
            self.push(head, value.place.run.start..value.place.run.end, parent);
        } else if matches!(first, b'[' | b'{') {
            self.visit(simd, value.inside(), steps, is_match, 0)?;
        }
        Some(())
    }

    #[inline(always)]
    fn push(&mut self, head: usize, Range { start, end }: Range<usize>, parent: Parent) {
        let is_next = head == self.next_sibling;
        self.items.push(Match { head: head as u32, start: start as u32, end: end as u32, parent, is_next });
        if self.is_batched {
            let (bytes, after) = (self.tree.bytes, skip_whitespace(self.tree.bytes, end));
            self.next_sibling =
                if bytes.get(after) == Some(&b',') { skip_whitespace(bytes, after + 1) } else { usize::MAX };
        }
    }
}

/// [`Searcher::walk`] and [`Searcher::jump`] as kernels. They call each other, so neither can be inlined into the other,
/// and a closure would be left out of line without the instruction set.
struct Walk<'a, 'b> {
    searcher: &'b mut Searcher<'a>,
    siblings: Siblings<'a>,
    steps: u64,
    takes_all: bool,
    first_index: u64,
}

impl Kernel for Walk<'_, '_> {
    type Output = Option<u64>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Option<u64> {
        self.searcher.walk(simd, self.siblings, self.steps, self.takes_all, self.first_index)
    }
}

struct Jump<'a, 'b> {
    searcher: &'b mut Searcher<'a>,
    siblings: Siblings<'a>,
    steps: u64,
}

impl Kernel for Jump<'_, '_> {
    type Output = Option<()>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Option<()> {
        self.searcher.jump(simd, self.siblings, self.steps)
    }
}
