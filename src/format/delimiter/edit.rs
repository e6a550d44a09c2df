//! Edits and joins of delimited pieces.

use bytes::Bytes;

use super::{Delimiter, Keep};
use crate::error::Result;
use crate::fragment::{Editor, Fragment, Part, Resplitter, SplitOptions, Wrapper, flags_of};
use crate::merge::join::{as_neighbours, cannot_join};
use crate::split::{Scanned, item_finder};

const KEEPS_LEADING: u8 = 1;
const KEEPS_TRAILING: u8 = 1 << 1;
const SKIPS_EMPTY: u8 = 1 << 2;

pub(super) fn flags(keep: Keep, skip_empty: bool) -> u8 {
    flags_of([
        (KEEPS_LEADING, keep == Keep::Leading),
        (KEEPS_TRAILING, keep == Keep::Trailing),
        (SKIPS_EMPTY, skip_empty),
    ])
}

fn keep_of(options: &SplitOptions) -> Keep {
    if options.has(KEEPS_LEADING) {
        Keep::Leading
    } else if options.has(KEEPS_TRAILING) {
        Keep::Trailing
    } else {
        Keep::None
    }
}

/// Whether a piece has the delimiter that `keep` leaves with it. The first or the last piece of a source may not.
pub(super) fn has_delimiter(piece: &[u8], options: &SplitOptions) -> bool {
    match keep_of(options) {
        Keep::None => false,
        Keep::Leading => piece.starts_with(&options.pattern),
        Keep::Trailing => piece.ends_with(&options.pattern),
    }
}

/// A skipped piece takes one delimiter with it, so that no empty piece stands in its place.
#[derive(Default)]
pub(super) struct Delimited {
    options: SplitOptions,
    /// The first gap since the last piece that was kept, or since the start.
    separator: Option<Bytes>,
    /// `None` until a piece is kept.
    last_is_empty: Option<bool>,
}

impl Delimited {
    pub fn new(options: &SplitOptions) -> Self {
        Self { options: options.clone(), ..Self::default() }
    }

    /// Puts back the delimiter that an edit has lost.
    fn mend(&self, piece: Bytes) -> Bytes {
        let delimiter = &self.options.pattern[..];
        match keep_of(&self.options) {
            _ if piece.is_empty() || has_delimiter(&piece, &self.options) => piece,
            Keep::Leading => [delimiter, &piece].concat().into(),
            Keep::Trailing | Keep::None => [&piece, delimiter].concat().into(),
        }
    }
}

impl Editor for Delimited {
    fn push(&mut self, gap: Bytes, _: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        self.separator.get_or_insert(gap);
        let piece = match part {
            Part::Edited { body, shape, .. } if shape.is_flagged() => self.mend(body),
            Part::Unchanged(body) | Part::Edited { body, .. } => body,
            Part::Skipped => return Ok(()),
        };
        self.last_is_empty = Some(piece.is_empty());
        out.extend(self.separator.take());
        out.push(piece);
        Ok(())
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) -> Result<()> {
        match (self.separator.take(), self.last_is_empty) {
            (Some(_), None) => {}
            // An empty piece at the very end exists only by the delimiter after it.
            (Some(separator), Some(true)) => out.push(separator),
            _ => out.push(gap),
        }
        Ok(())
    }

    fn has_resplitter(&self) -> bool {
        self.options.flags.is_some()
    }

    fn resplitter(&self, _: &Wrapper) -> Result<Option<Resplitter>> {
        let options = &self.options;
        let splitter = Delimiter::new(&options.pattern).keep(keep_of(options)).skip_empty(options.has(SKIPS_EMPTY));
        Ok(Some(Resplitter { items: item_finder(splitter.setup(None)?), lead: None, starts_at_item: true }))
    }
}

/// The pieces with one delimiter between each two.
pub(super) fn join(pieces: &[Fragment]) -> Result<Option<Vec<Bytes>>> {
    let (options, last) = (pieces[0].options(), pieces.len() - 1);
    let is_other =
        |piece: &&Fragment| piece.options().pattern != options.pattern || piece.options().flags != options.flags;
    if let Some(other) = pieces.iter().find(is_other) {
        return Err(cannot_join(other, "it was split at another delimiter than the first, or with other options"));
    }
    if options.flags.is_none() {
        let unknown = pieces.iter().find(|piece| piece.needs_gaps());
        return unknown.map_or(Ok(None), |piece| Err(cannot_join(piece, "it was stored without its delimiter")));
    }
    let delimiter_if = |is_due: bool| if is_due { options.pattern.clone() } else { Bytes::new() };
    let seam = |position: usize, piece: &Fragment| match keep_of(options) {
        Keep::None => (delimiter_if(position > 0), piece.shape()),
        Keep::Leading if position > 0 => (Bytes::new(), piece.shape().flagged()),
        Keep::Trailing if position < last => (Bytes::new(), piece.shape().flagged()),
        _ => (Bytes::new(), piece.shape()),
    };
    as_neighbours(pieces, seam, delimiter_if(keep_of(options) == Keep::None && pieces[last].is_empty())).map(Some)
}
