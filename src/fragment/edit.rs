//! What a format provides so that edited fragments take their places, and skipped ones leave no hole.
//!
//! An edit is restored in three steps:
//!
//! 1. [`FormatRules::unwrap`](super::FormatRules::unwrap) checks it alone and takes its wrapper off, on any thread.
//! 2. An [`Editor`] puts it between the gaps, in order, and mends what has only one repair, such as a lost line end.
//! 3. The result is split again, by the editor's [`Resplitter`], to see that no fragment has run into its neighbour.

use std::ops::Range;

use bytes::Bytes;

use super::{Fragments, Shape, Wrapper};
use crate::error::Result;

/// The new bytes of a fragment, before they are checked.
#[derive(Clone, Debug)]
pub(crate) struct Replacement<'a> {
    /// With the wrapper.
    pub whole: Bytes,
    /// Of the body that is replaced.
    pub shape: Shape,
    pub wrapper: &'a Wrapper,
    /// Where the one item lies in `whole`, if many edits were checked at once and this one had exactly one.
    pub item: Option<Range<usize>>,
}

impl Replacement<'_> {
    /// The part that puts `body` in the fragment's place.
    pub fn with_body(&self, body: Bytes) -> Part {
        Part::Edited { body, header: None, shape: self.shape }
    }
}

/// What became of a fragment.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    /// The body as it was split, without its wrapper. It may run on through the bodies and gaps of unchanged fragments.
    Unchanged(Bytes),
    Edited {
        body: Bytes,
        /// What was taken off the edit, where the editor must still compare it with something, such as a CSV header.
        header: Option<Bytes>,
        /// Of the body that is replaced.
        shape: Shape,
    },
    Skipped,
}

/// Adds the restored content to `out`. Where nothing is edited or skipped, that is every gap and body as it stands.
pub(crate) trait Editor: Send {
    /// Whether a set with edits must come one fragment at a time, and not in runs of unchanged ones.
    fn reads_every_gap(&self) -> bool {
        false
    }

    /// Takes a fragment and the gap before it. An editor that has a resplitter adds the body as its last slice.
    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()>;

    /// Takes as much off the front of a long gap as no later edit can affect. The rest comes again, with more after it.
    fn pass(&mut self, _gap: &mut Bytes, _out: &mut Vec<Bytes>) -> Result<()> {
        Ok(())
    }

    /// Takes the gap after the last fragment.
    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) -> Result<()> {
        out.push(gap);
        Ok(())
    }

    /// Whether the result has to be split again. It need not be if an edit that is valid alone cannot move the ends of
    /// its neighbours.
    fn has_resplitter(&self) -> bool {
        false
    }

    /// What splits the result again. It is asked for after the first fragment that is not skipped.
    fn resplitter(&self, _wrapper: &Wrapper) -> Result<Option<Resplitter>> {
        Ok(None)
    }
}

/// A splitter with the options of the source, which gives single items.
pub(crate) struct Resplitter {
    pub items: Box<dyn ItemFinder>,
    /// What it is fed in place of all that comes before the first body.
    pub lead: Option<&'static [u8]>,
    /// Whether each body starts with an item. A batch of trimmed lines may start with a blank one.
    pub starts_at_item: bool,
}

/// The methods of a `Feeder`, which is defined in a later module.
pub(crate) trait ItemFinder: Send {
    fn feed(&mut self, bytes: &[u8]);

    fn finish(&mut self);

    fn next_many(&mut self) -> Option<Result<Fragments>>;
}

/// Keeps every gap, and takes any edit as it is.
pub(crate) struct Verbatim;

impl Editor for Verbatim {
    fn push(&mut self, gap: Bytes, _: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        out.push(gap);
        if let Part::Unchanged(body) | Part::Edited { body, .. } = part {
            out.push(body);
        }
        Ok(())
    }

    fn pass(&mut self, gap: &mut Bytes, out: &mut Vec<Bytes>) -> Result<()> {
        out.push(std::mem::take(gap));
        Ok(())
    }
}
