//! What a format provides so that edited fragments take their places, and skipped ones leave no hole.

use bytes::Bytes;

use super::{Shape, Wrapper};
use crate::error::Result;

/// What became of a fragment.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    /// The body as it was split, without its wrapper. It may run on through the bodies and gaps of unchanged fragments.
    Unchanged(Bytes),
    /// The whole new fragment, and the shape of the body that it replaces.
    Edited {
        whole: Bytes,
        shape: Shape,
    },
    Skipped,
}

/// Adds the restored content to `out`. Where nothing is edited or skipped, that is every gap and body as it stands.
pub(crate) trait Editor: Send {
    /// Looks at as many of the set's gaps as it needs, before the first push.
    fn preview(&mut self, _gaps: &mut dyn Iterator<Item = Bytes>) {}

    /// Whether a set with edits must come one fragment at a time, and not in runs of unchanged ones.
    fn reads_every_gap(&self) -> bool {
        false
    }

    fn push(&mut self, gap: Bytes, wrapper: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()>;

    fn finish(&mut self, gap: Bytes, out: &mut Vec<Bytes>) {
        out.push(gap);
    }
}

/// Keeps every gap, and takes any edit as it is.
pub(crate) struct Verbatim;

impl Editor for Verbatim {
    fn push(&mut self, gap: Bytes, _: &Wrapper, part: Part, out: &mut Vec<Bytes>) -> Result<()> {
        out.push(gap);
        if let Part::Unchanged(bytes) | Part::Edited { whole: bytes, .. } = part {
            out.push(bytes);
        }
        Ok(())
    }
}
