//! The objects or elements that enclose the records, for paths that go above a record with `..`.
//!
//! A parent's field may stand after the records, so a pass of its own finds them. In that pass a format's [`GapWalker`]
//! goes through the text between the records, and tells a [`Nesting`] what opens and closes there. Each parent is stored
//! as a small document of its own, with only the wanted fields:
//!
//! ```text
//! {"lines": [RECORD, RECORD], "note": "...", "id": 2}     is stored for ../id as     {"id":2}
//! ```

use std::io::{BufWriter, Write};

use bytes::Bytes;

use super::tape::Tape;
use super::{Value, Wanted};
use crate::content::Spool;
use crate::error::{Error, ErrorKind, Result, message};

/// A store that grows past this goes to a temporary file.
const MAX_IN_MEMORY: u64 = 4 << 20;
/// A parent's start and end in the input, and the start of its name, that of its text and the end of both in the store.
type IndexEntry = [[u8; 8]; 5];

/// What some paths look at above the record.
#[derive(Clone, Debug)]
pub(crate) struct ParentNeeds {
    pub levels: usize,
    pub fields: Wanted,
}

/// Follows one format's structure through the text between its records.
pub(crate) trait GapWalker {
    /// Walks the whole tokens at the start of `text`, which lies at `offset`, and gives their length. With `is_last`, a
    /// record or the end of the input follows `text`.
    fn walk(&mut self, text: &[u8], offset: u64, is_last: bool, nesting: &mut Nesting) -> Result<usize>;
}

/// One parent, as a path sees it.
pub(crate) struct Parent {
    /// Where it starts in the input.
    pub start: u64,
    pub name: Option<String>,
    pub fields: Value<'static>,
    /// What `fields` was read from.
    pub tape: Tape,
}

/// One parent, as it is stored.
pub(crate) struct StoredParent<'a> {
    pub start: u64,
    pub name: &'a [u8],
    pub text: &'a [u8],
}

/// All the parents of one input.
pub(crate) struct Parents {
    levels: usize,
    /// For each depth, the entries of the parents there, in order.
    indexes: Vec<Bytes>,
    texts: Bytes,
}

impl Parents {
    /// The parents of the record at `offset`, the nearest first.
    pub fn of(&self, offset: u64) -> impl Iterator<Item = StoredParent<'_>> {
        let enclosing = self.indexes.iter().rev().filter_map(move |index| {
            let entries: &[IndexEntry] = index.as_chunks().0.as_chunks().0;
            let entry = entries.get(entries.partition_point(|entry| u64::from_le_bytes(entry[1]) <= offset))?;
            let [start, _, name, text, end] = entry.map(u64::from_le_bytes);
            let stored = |from: u64, to: u64| self.texts.get(from as usize..to as usize);
            (start < offset).then_some(StoredParent { start, name: stored(name, text)?, text: stored(text, end)? })
        });
        enclosing.take(self.levels)
    }
}

/// An object or an element that is open.
#[derive(Default)]
struct Level {
    start: u64,
    name: Vec<u8>,
    /// Its opening, and the wanted fields so far.
    text: Vec<u8>,
    has_fields: bool,
    /// Where the wanted field that is under way starts in [`Nesting::held`].
    field_start: Option<usize>,
    is_parent: bool,
}

/// The objects or elements that are open at one place of the input.
pub(crate) struct Nesting {
    needs: ParentNeeds,
    max_item: u64,
    /// The levels past `depth` are closed, and are kept for their memory.
    levels: Vec<Level>,
    depth: usize,
    /// The text of the wanted fields that are under way, and their number. One may lie within another.
    held: Vec<u8>,
    holding: usize,
    indexes: Vec<Store>,
    texts: Store,
}

impl Nesting {
    pub fn new(needs: ParentNeeds, max_item: u64) -> Self {
        let (levels, held, indexes) = (Vec::new(), Vec::new(), Vec::new());
        Self { needs, max_item, levels, depth: 0, held, holding: 0, indexes, texts: Store::new() }
    }

    /// An object or an element starts at `offset`. Its stored text starts with `opening`.
    pub fn open(&mut self, offset: u64, name: &[u8], opening: &[u8]) {
        if self.depth == self.levels.len() {
            self.levels.push(Level::default());
        }
        let level = &mut self.levels[self.depth];
        (level.start, level.has_fields, level.field_start, level.is_parent) = (offset, false, None, false);
        name.clone_into(&mut level.name);
        opening.clone_into(&mut level.text);
        self.depth += 1;
    }

    /// A field of the innermost level starts with the next bytes.
    pub fn begin_field(&mut self, name: &[u8]) {
        // In XML a field may be asked for as `p:id` or `{uri}id`.
        let is_named = |wanted: &String| {
            wanted.as_bytes() == name || wanted.rsplit([':', '}']).next().map(str::as_bytes) == Some(name)
        };
        let is_wanted = if let Wanted::Only(names) = &self.needs.fields { names.iter().any(is_named) } else { true };
        if let Some(level) =
            self.levels[..self.depth].last_mut().filter(|level| is_wanted && level.field_start.is_none())
        {
            level.field_start = Some(self.held.len());
            self.holding += 1;
        }
    }

    /// Takes each token in turn.
    #[inline]
    pub fn push(&mut self, token: &[u8]) -> Result<()> {
        if self.holding > 0 {
            self.held.extend_from_slice(token);
            return self.check_len(self.held.len());
        }
        Ok(())
    }

    pub fn end_field(&mut self, separator: &[u8]) -> Result<()> {
        let Some(level) = self.levels[..self.depth].last_mut() else { return Ok(()) };
        let Some(start) = level.field_start.take() else { return Ok(()) };
        if std::mem::replace(&mut level.has_fields, true) {
            level.text.extend_from_slice(separator);
        }
        level.text.extend_from_slice(&self.held[start..]);
        let len = level.text.len();
        self.holding -= 1;
        if self.holding == 0 {
            self.held.clear();
        }
        self.check_len(len)
    }

    /// The innermost level ends before `offset`.
    pub fn close(&mut self, offset: u64, closing: &[u8]) -> Result<()> {
        let Some(depth) = self.depth.checked_sub(1) else { return Ok(()) };
        self.depth = depth;
        let Level { start, name, text, is_parent: true, .. } = &self.levels[depth] else { return Ok(()) };
        let name_start = self.texts.len;
        [name, text, closing].into_iter().try_for_each(|bytes| self.texts.append(bytes))?;
        self.indexes.resize_with(self.indexes.len().max(depth + 1), Store::new);
        let entry: IndexEntry =
            [*start, offset, name_start, name_start + name.len() as u64, self.texts.len].map(u64::to_le_bytes);
        self.indexes[depth].append(entry.as_flattened())
    }

    /// A record lies here. A field that holds records is left out of its parent, since it could be of any size.
    pub fn record(&mut self) {
        for level in self.levels[..self.depth].iter_mut().rev().take(self.needs.levels) {
            level.is_parent = true;
        }
        if self.holding > 0 {
            self.levels.iter_mut().for_each(|level| level.field_start = None);
            self.held.clear();
            self.holding = 0;
        }
    }

    pub fn check_len(&self, len: usize) -> Result<()> {
        if len as u64 <= self.max_item {
            return Ok(());
        }
        let problem = message!("a value beside the records is longer than `max_item`, {} bytes", self.max_item);
        Err(Error::new(ErrorKind::Limit, problem).with_hint("name the parent's fields that are needed, as in ../id"))
    }

    pub fn finish(self) -> Result<Parents> {
        let indexes = self.indexes.into_iter().map(Store::finish).collect::<Result<_>>()?;
        Ok(Parents { levels: self.needs.levels, indexes, texts: self.texts.finish()? })
    }
}

struct Store {
    spool: BufWriter<Spool>,
    len: u64,
}

impl Store {
    fn new() -> Self {
        Self { spool: BufWriter::new(Spool::new(false)), len: 0 }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let before = self.len;
        self.len += bytes.len() as u64;
        if before <= MAX_IN_MEMORY && self.len > MAX_IN_MEMORY {
            self.spool.get_mut().file(None)?;
        }
        Ok(self.spool.write_all(bytes)?)
    }

    fn finish(self) -> Result<Bytes> {
        Ok(self.spool.into_inner().map_err(std::io::Error::from)?.into_content()?.bytes().clone())
    }
}
