//! The pass that finds the records' parents, and how each thread reads those of a record.

use std::io::{self, BufReader, Read};

use super::input::Input;
use crate::content::Source;
use crate::content::decode::{Decoder, Decoding};
use crate::error::Result;
use crate::fragment::Table;
use crate::value::parents::{GapWalker, Nesting, Parent, ParentNeeds, Parents};
use crate::value::read::RecordReader;
use crate::value::tape::as_str;

const READ_LEN: usize = 64 << 10;

/// `source` is the same input once more. It gives the text between the records, which may be too long for a table.
pub(super) fn find(mut input: Input, source: Source, needs: ParentNeeds, max_item: u64) -> Result<Option<Parents>> {
    let Some(walker) = input.records.gap_walker() else { return Ok(None) };
    let text = BufReader::with_capacity(READ_LEN, Decoder::new(source.into_reader().0, Decoding::Text));
    let mut gaps = Gaps { text, offset: 0, pending: Vec::new(), walker, nesting: Nesting::new(needs, max_item) };
    while let Some((table, _)) = input.next_table()? {
        for row in 0..table.len() {
            let record = table.rows.bodies.get(row);
            gaps.walk_to(record.start).map_err(|error| input.label.add_path(error))?;
            gaps.nesting.record();
            gaps.offset += io::copy(&mut gaps.text.by_ref().take(record.end - record.start), &mut io::sink())?;
        }
    }
    gaps.walk_to(u64::MAX).map_err(|error| input.label.add_path(error))?;
    gaps.nesting.finish().map(Some)
}

struct Gaps<R> {
    text: R,
    /// The offset of the next byte of `text`.
    offset: u64,
    /// The start of a token whose end has not been read yet.
    pending: Vec<u8>,
    walker: Box<dyn GapWalker>,
    nesting: Nesting,
}

impl<R: Read> Gaps<R> {
    fn walk_to(&mut self, end: u64) -> Result<()> {
        loop {
            // A long token is walked again after each read, so the reads grow with it.
            let wanted = (READ_LEN.max(self.pending.len()) as u64).min(end - self.offset);
            let len = self.text.by_ref().take(wanted).read_to_end(&mut self.pending)? as u64;
            self.offset += len;
            let (start, is_last) = (self.offset - self.pending.len() as u64, len < wanted || self.offset == end);
            let walked = self.walker.walk(&self.pending, start, is_last, &mut self.nesting)?;
            if is_last {
                self.pending.clear();
                return Ok(());
            }
            self.pending.drain(..walked);
            self.nesting.check_len(self.pending.len())?;
            crate::interrupt::check()?;
        }
    }
}

/// The parents of the record that a thread has read last. Most records have those of the one before.
#[derive(Default)]
pub(super) struct LastParents {
    pub list: Vec<Parent>,
}

impl LastParents {
    pub fn update(&mut self, all: &Parents, reader: &mut dyn RecordReader, table: &Table, row: usize) -> Result<()> {
        let mut levels = 0;
        for stored in all.of(table.rows.bodies.start(row)) {
            if self.list.get(levels).is_none_or(|known| known.start != stored.start) {
                let mut tape = self.list.get_mut(levels).map(|old| std::mem::take(&mut old.tape)).unwrap_or_default();
                reader.read_parent(stored.text, table, row, &mut tape).inspect_err(|_| self.list.clear())?;
                let name = (!stored.name.is_empty()).then(|| as_str(&Vec::from(stored.name)).into_owned());
                let parent = Parent { start: stored.start, name, fields: tape.root().to_value()?.into_owned(), tape };
                match self.list.get_mut(levels) {
                    Some(known) => *known = parent,
                    None => self.list.push(parent),
                }
            }
            levels += 1;
        }
        self.list.truncate(levels);
        Ok(())
    }
}
