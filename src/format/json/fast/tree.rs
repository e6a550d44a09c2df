//! Moves through a validated span by its index: to the end of a value, to the next sibling, or to a key.
//!
//! The brackets that have no partner within the span cut it into *runs* of whole siblings:
//!
//! ```text
//! bytes       ,"n":2},{"id":1},{"id":[2]},{"id":3,"a":[4
//! unmatched   ......1.....................1...........1.
//! runs        .11111..1111111111111111111..111111......1
//! ```
//!
//! Offsets and depths count from the start of the span. The *rank* of an offset is the number of brackets before it.

use super::keys::Key;
use super::masks::Masks;
use super::structurals::{SHALLOW, SLOPES};
use crate::format::json::exact::tokens::{skip_separators, skip_whitespace, trim_whitespace};
use crate::format::json::path::Name;
use crate::format::json::path::filter::Node;
use crate::format::json::walk::read_key;
use crate::fragment::Parent;
use crate::simd::Simd;

#[derive(Clone, Copy)]
pub(crate) struct Tree<'a> {
    pub bytes: &'a [u8],
    pub(super) masks: &'a Masks,
    pub(super) keys: &'a [Key],
    pub runs: &'a [Run],
}

/// Some whole values or members that follow each other, from the first byte of the first to the last byte of the last.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Run {
    pub start: usize,
    pub end: usize,
    /// The rank of `start`.
    pub rank: usize,
    pub depth: i32,
}

/// What is left of a run, whose values are taken one by one.
#[derive(Clone, Copy)]
pub(crate) struct Siblings<'a> {
    tree: &'a Tree<'a>,
    pub run: Run,
    pub parent: Parent,
    /// The wanted keys from the start of the run to the end of the span.
    pub keys: &'a [Key],
}

#[derive(Clone, Copy)]
pub(crate) struct Value<'a> {
    /// The value as a run of one.
    pub place: Siblings<'a>,
    /// The rank of its end.
    end_rank: usize,
}

pub(crate) struct Child<'a> {
    /// Where its key starts, or its value if it has no key.
    pub head: usize,
    /// The number of its name, if that is a wanted one.
    pub name: Option<usize>,
    pub value: Value<'a>,
}

impl<'a> Tree<'a> {
    #[inline(always)]
    pub fn siblings(&'a self, run: Run, parent: Parent) -> Siblings<'a> {
        let keys = &self.keys[self.keys.partition_point(|key| (key.head as usize) < run.start)..];
        Siblings { tree: self, run, parent, keys }
    }

    pub fn longest_run(&self) -> Option<Run> {
        self.runs.iter().max_by_key(|run| run.end - run.start).copied()
    }

    /// The rank of the bracket that closes the container which is open after `rank` brackets.
    #[inline(always)]
    pub fn closing_rank(&self, mut rank: usize) -> Option<usize> {
        let (opens, count, mut depth) = (&self.masks.opens, self.masks.bracket_count, 1);
        while rank < count {
            let eight = usize::from(u16::from_le_bytes(*opens[rank / 8..].first_chunk()?) >> (rank % 8)) & 0xFF;
            let [fall, _, change, _] = SLOPES[eight];
            if depth + i64::from(fall) <= 0 {
                let closing = rank + SHALLOW[depth as usize + 8][eight].trailing_zeros() as usize;
                return (closing < count).then_some(closing);
            }
            (rank, depth) = (rank + 8, depth + i64::from(change));
        }
        None
    }

    /// The end of the string, number or literal at `start`: the next comma or bracket, less any whitespace.
    #[inline(always)]
    pub fn scalar_end(&self, start: usize) -> usize {
        let (mut word, last) = (start / 64, self.bytes.len() / 64);
        let mut marks = self.masks.structurals(word) & u64::MAX << (start % 64);
        while marks == 0 && word < last {
            word += 1;
            marks = self.masks.structurals(word);
        }
        trim_whitespace(self.bytes, self.bytes.len().min(64 * word + marks.trailing_zeros() as usize))
    }

    /// The end of the last whole value before the bracket at `open`, or else some offset that is not after `floor`.
    fn end_before(&self, floor: usize, open: usize) -> usize {
        let mut word = open / 64;
        let mut marks = self.masks.structurals(word) & ((1 << (open % 64)) - 1);
        while marks == 0 && word > floor / 64 {
            word -= 1;
            marks = self.masks.structurals(word);
        }
        match marks.checked_ilog2().map(|bit| 64 * word + bit as usize) {
            Some(comma) if self.bytes[comma] == b',' => comma,
            // Top-level values have no commas between them.
            Some(bracket) => bracket + 1,
            None => floor,
        }
    }

    /// The ranks of the opening brackets that nothing closes, the last first. `lowest` is the lowest depth in the span.
    #[inline(always)]
    fn unclosed(&self, lowest: i32) -> Vec<usize> {
        let (opens, mut rank) = (&self.masks.opens, self.masks.bracket_count);
        let opened: u32 = opens[..rank.div_ceil(8)].iter().map(|eight| eight.count_ones()).sum();
        let count = (2 * opened as i32 - rank as i32 - lowest) as usize;
        let (mut unclosed, mut closers) = (Vec::new(), 0);
        while unclosed.len() < count {
            let [fall, _, change, _] = SLOPES[usize::from(opens[(rank - 1) / 8])].map(i64::from);
            // Eight brackets leave `change - fall` containers open. If later ones close them all, they can be skipped.
            if rank.is_multiple_of(8) && change - fall <= closers {
                (rank, closers) = (rank - 8, closers - change);
                continue;
            }
            rank -= 1;
            match opens[rank / 8] >> (rank % 8) & 1 {
                0 => closers += 1,
                _ if closers > 0 => closers -= 1,
                _ => unclosed.push(rank),
            }
        }
        unclosed
    }

    #[inline(always)]
    pub(super) fn find_runs<S: Simd>(&self, simd: S, runs: &mut Vec<Run>) {
        let mut add = |run: Run, end: usize| {
            let start = skip_separators(self.bytes, run.start);
            let start =
                if self.bytes.get(start) == Some(&b',') { skip_whitespace(self.bytes, start + 1) } else { start };
            let end = trim_whitespace(self.bytes, end);
            if start < end {
                runs.push(Run { start, end, ..run });
            }
        };
        let mut run = Run { start: 0, end: 0, rank: 0, depth: 0 };
        while let Some(rank) = self.closing_rank(run.rank) {
            let close = self.masks.select(simd, rank, run.start);
            add(run, close);
            run = Run { start: close + 1, end: 0, rank: rank + 1, depth: run.depth - 1 };
        }
        for rank in self.unclosed(run.depth).into_iter().rev() {
            let open = self.masks.select(simd, rank, run.start);
            add(run, self.end_before(run.start, open));
            run = Run { start: open + 1, end: 0, rank: rank + 1, depth: run.depth + 1 };
        }
        add(run, self.bytes.len());
    }
}

impl<'a> Siblings<'a> {
    /// The value of a key inside these siblings. `later` are the keys after it.
    #[inline(always)]
    pub fn value_of(&self, simd: impl Simd, key: &Key, later: &'a [Key]) -> Option<Value<'a>> {
        self.value_at(simd, key.value as usize, key.rank as usize, key.depth, later)
    }

    #[inline(always)]
    fn value_at(&self, simd: impl Simd, start: usize, rank: usize, depth: i32, keys: &'a [Key]) -> Option<Value<'a>> {
        let (end, end_rank) = if matches!(self.tree.bytes.get(start)?, b'[' | b'{') {
            let closing = self.tree.closing_rank(rank + 1)?;
            (self.tree.masks.select(simd, closing, start) + 1, closing + 1)
        } else {
            (self.tree.scalar_end(start), rank)
        };
        let place = Siblings { run: Run { start, end, rank, depth }, keys, ..*self };
        (start < end).then_some(Value { place, end_rank })
    }

    #[inline(always)]
    pub fn skip_keys_before(&mut self, end: usize) {
        while let [key, later @ ..] = self.keys
            && (key.head as usize) < end
        {
            self.keys = later;
        }
    }

    #[inline(always)]
    pub fn next(&mut self, simd: impl Simd) -> Option<Child<'a>> {
        let (bytes, Run { start: head, end, rank, depth }) = (self.tree.bytes, self.run);
        if head >= end {
            return None;
        }
        self.skip_keys_before(head);
        let (name, start, keys) = match self.keys {
            [key, later @ ..] if key.head as usize == head => (Some(key.name as usize), key.value as usize, later),
            keys if self.parent == Parent::Object => (None, read_key(bytes, head)?.1, keys),
            keys => (None, head, keys),
        };
        let value = self.value_at(simd, start, rank, depth, keys)?;
        let after = skip_whitespace(bytes, value.place.run.end);
        self.run.rank = value.end_rank;
        self.run.start = match bytes.get(after) {
            Some(b',') => skip_whitespace(bytes, after + 1),
            _ if self.parent == Parent::None => skip_separators(bytes, after),
            _ => end,
        };
        Some(Child { head, name, value })
    }
}

impl<'a> Value<'a> {
    #[inline(always)]
    pub fn first_byte(&self) -> u8 {
        self.place.tree.bytes[self.place.run.start]
    }

    /// The children of an array or an object. Any other value has none.
    #[inline(always)]
    pub fn inside(&self) -> Siblings<'a> {
        let Run { start, end, rank, depth } = self.place.run;
        let (parent, start) = match self.first_byte() {
            b'{' => (Parent::Object, skip_whitespace(self.place.tree.bytes, start + 1)),
            b'[' => (Parent::Array, skip_whitespace(self.place.tree.bytes, start + 1)),
            _ => (Parent::Array, end),
        };
        Siblings { run: Run { start, end: end - 1, rank: rank + 1, depth: depth + 1 }, parent, ..self.place }
    }
}

/// A value for a filter to look at.
#[derive(Clone, Copy)]
pub(crate) struct IndexedNode<'a, S>(pub S, pub Value<'a>);

impl<'a, S: Simd> Node<'a> for IndexedNode<'a, S> {
    #[inline(always)]
    fn text(&self) -> &'a [u8] {
        let Siblings { tree, run, .. } = self.1.place;
        &tree.bytes[run.start..run.end]
    }

    #[inline(always)]
    fn member(&self, name: &Name) -> Option<Self> {
        let Self(simd, Value { place, .. }) = *self;
        let (mut keys, mut last) = (place.keys, None);
        while let [key, later @ ..] = keys
            && (key.head as usize) < place.run.end
        {
            keys = later;
            if (key.name as usize, key.depth) == (name.number, place.run.depth + 1) {
                last = Some((key, later));
            }
        }
        let (key, later) = last?;
        Some(Self(simd, place.value_of(simd, key, later)?))
    }

    fn children(&self) -> impl Iterator<Item = Self> {
        let (simd, mut siblings) = (self.0, self.1.inside());
        std::iter::from_fn(move || siblings.next(simd).map(|child| Self(simd, child.value)))
    }
}
