//! The fragments of one set, as plain lists.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use super::outcome::missing_ranges;
use crate::error::Result;
use crate::fragment::{Fragment, Piece};

/// What a set held, in order of index.
#[derive(Clone)]
pub(crate) struct Contents {
    pub fragments: Vec<Fragment>,
    pub strays: Vec<Fragment>,
    pub count: Option<u64>,
    /// The pieces of the fragments that came in several messages. Where all pieces of a fragment are here, a clone of
    /// one of them stands in for it among `fragments` or `strays`, until [`assemble`](Self::assemble) is called.
    pub(super) pieces: Vec<Fragment>,
}

impl Contents {
    pub fn missing(&self) -> Vec<Range<u64>> {
        missing_ranges(self.fragments.iter().map(|held| held.index()..held.index() + 1), self.count)
    }

    /// Every fragment and piece that was pushed, without the stand-ins.
    pub(super) fn into_pushed(self) -> impl Iterator<Item = Fragment> {
        self.fragments.into_iter().chain(self.strays).filter(|held| held.piece().is_none()).chain(self.pieces)
    }

    /// Replaces each stand-in by the fragment that its pieces make. The pieces that make none become strays.
    ///
    /// # Errors
    /// If all the pieces of a fragment are there, and do not fit together. Its index is then missing.
    pub(super) fn assemble(&mut self) -> Result<()> {
        if self.pieces.is_empty() {
            return Ok(());
        }
        let mut messages = BTreeMap::<_, Vec<_>>::new();
        for piece in mem::take(&mut self.pieces) {
            messages.entry((piece.index(), piece.piece().map(|piece| piece.message))).or_default().push(piece);
        }
        let mut result = Ok(());
        let mut assemble = |held: &mut Fragment| {
            let Some(piece) = held.piece() else { return true };
            let key = (held.index(), Some(piece.message));
            match Piece::assemble(held, messages.get(&key).map_or(&[], Vec::as_slice)) {
                Ok(whole) => {
                    messages.remove(&key);
                    *held = whole;
                    true
                }
                Err(error) => {
                    result = Err(error);
                    false
                }
            }
        };
        self.fragments.retain_mut(&mut assemble);
        self.strays.retain_mut(&mut assemble);
        self.strays.extend(messages.into_values().flatten());
        result
    }
}
