//! The formats of frames: one for each [`Prefix`], with the rules that any user's format has.

use super::Prefix;
use crate::fragment::{Format, FormatRules};

/// In the order of [`Prefix`].
pub(super) static PREFIXES: [Prefix; 8] = {
    use Prefix::{U8, U16Be, U16Le, U32Be, U32Le, U64Be, U64Le, Varint};
    [U8, U16Be, U16Le, U32Be, U32Le, U64Be, U64Le, Varint]
};

pub(crate) struct FramesRules;

impl FormatRules for FramesRules {
    fn name(&self) -> &'static str {
        "frames"
    }

    fn variant(&self, name: &str) -> Option<Format> {
        PREFIXES.iter().map(|prefix| Format::new(prefix)).find(|format| format.name() == name)
    }
}
