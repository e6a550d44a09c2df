//! Edits of bytes that have no syntax.

use bytes::Bytes;

use crate::error::Result;
use crate::fragment::{Editor, Part, Wrapper};

/// A skipped piece takes one delimiter with it, so that no empty piece stands in its place.
#[derive(Default)]
pub(crate) struct Delimited {
    /// The first gap since the last piece that was kept, or since the start.
    separator: Option<Bytes>,
    /// `None` until a piece is kept.
    last_is_empty: Option<bool>,
}

impl Editor for Delimited {
    fn push(&mut self, gap: Bytes, _: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        self.separator.get_or_insert(gap);
        if let Part::Unchanged(piece) | Part::Edited { whole: piece, .. } = part {
            self.last_is_empty = Some(piece.is_empty());
            out.extend(self.separator.take());
            out.push(piece);
        }
        Ok(())
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) {
        match (self.separator.take(), self.last_is_empty) {
            (Some(_), None) => {}
            // An empty piece at the very end exists only by the delimiter after it.
            (Some(separator), Some(true)) => out.push(separator),
            _ => out.push(gap),
        }
    }
}
