//! What segments need once they are split.

use crate::fragment::FormatRules;

pub(crate) struct SegmentsRules;

impl FormatRules for SegmentsRules {
    fn name(&self) -> &'static str {
        "segments"
    }

    fn is_byte_ranges(&self) -> bool {
        true
    }
}
