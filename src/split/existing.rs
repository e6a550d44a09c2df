//! Streams of fragments that exist already, so that they can be printed and written as those of a source are.

use std::iter::Peekable;

use super::stream::{Producer, Stream, Stretch};
use crate::content::{Inputs, Provenance, check_unchanged};
use crate::error::Result;
use crate::fragment::{Fragment, Fragments};

/// Loose fragments are handed on in groups of at most this many, or of about `GROUP_BYTES`.
const GROUP_LEN: usize = 256;
const GROUP_BYTES: usize = 1 << 20;

impl Stream {
    /// A stream of any fragments. A folder keeps their whole bytes and their attributes, and numbers them in this
    /// order.
    pub fn loose(fragments: impl Iterator<Item = Result<Fragment>> + Send + 'static) -> Self {
        Self::new(Loose { fragments: fragments.fuse().peekable(), position: 0, inputs: Inputs::open_ended() }, None, 0)
    }
}

impl From<Fragments> for Stream {
    fn from(fragments: Fragments) -> Self {
        match fragments.table() {
            Some(table) if table.base == 0 && table.count.is_some() => {
                let (len, provenance) = (table.bytes.len() as u64, table.origin.provenance);
                Self::new(WholeSplit { fragments, len, provenance, steps: 0 }, Some(len), 0)
            }
            _ => Self::loose(fragments.into_iter().map(Ok)),
        }
    }
}

/// All the fragments of one split, whose table has the gaps too.
struct WholeSplit {
    fragments: Fragments,
    len: u64,
    provenance: Provenance,
    steps: usize,
}

impl Producer for WholeSplit {
    fn next_stretch(&mut self) -> Option<Result<Stretch>> {
        self.steps += 1;
        match self.steps {
            1 => Some(Ok(Stretch::List(self.fragments.clone()))),
            // The caller has read the fragments by now, and must learn whether their file has changed meanwhile.
            2 => check_unchanged(self.fragments.table().map(|table| &table.bytes[..])).err().map(Err),
            _ => None,
        }
    }

    fn position(&self) -> u64 {
        if self.steps == 0 { 0 } else { self.len }
    }

    fn inputs(&mut self) -> Inputs {
        self.provenance.into()
    }
}

struct Loose<I: Iterator> {
    fragments: Peekable<I>,
    position: u64,
    inputs: Inputs,
}

impl<I: Iterator<Item = Result<Fragment>> + Send> Producer for Loose<I> {
    fn next_stretch(&mut self) -> Option<Result<Stretch>> {
        let first = match self.fragments.next()? {
            Ok(first) => first,
            Err(error) => return Some(Err(error)),
        };
        let (mut bytes, mut group) = (first.len(), vec![first]);
        // An error waits until the fragments before it have been handed on.
        while group.len() < GROUP_LEN
            && bytes < GROUP_BYTES
            && let Some(Ok(fragment)) = self.fragments.next_if(Result::is_ok)
        {
            bytes += fragment.len();
            group.push(fragment);
        }
        self.position += bytes as u64;
        group.iter().for_each(|fragment| self.inputs.add_late(fragment.provenance()));
        Some(Ok(Stretch::List(group.into_iter().collect())))
    }

    fn position(&self) -> u64 {
        self.position
    }

    fn inputs(&mut self) -> Inputs {
        let first = self.fragments.peek().and_then(|first| first.as_ref().ok());
        self.inputs.clone().with(first.map(Fragment::provenance).unwrap_or_default())
    }

    fn is_loose(&self) -> bool {
        true
    }
}
