//! Edits of bytes that have no syntax.

use bytes::Bytes;

use crate::error::Result;
use crate::fragment::Wrapper;
use crate::merge::edit::{Editor, misfit};
use crate::merge::restorer::Part;

/// Keeps every gap.
pub(crate) struct Plain {
    /// Whether the gaps state the bodies' sizes, as an archive's headers do.
    pub has_fixed_sizes: bool,
}

impl Editor for Plain {
    fn push(&mut self, gap: Bytes, _: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        out.push(gap);
        match part {
            Part::Unchanged(body) => out.push(body),
            _ if self.has_fixed_sizes => return Err(misfit("an entry cannot be changed inside its archive")),
            Part::Edited { whole, .. } => out.push(whole),
            Part::Skipped => {}
        }
        Ok(())
    }

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) {
        out.push(gap);
    }
}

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
