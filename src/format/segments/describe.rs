//! Recognises binary data, which can only be cut into segments.

use crate::content::decode::Compression;
use crate::error::Result;
use crate::format::sniff::{Describer, Description, Head};
use crate::fragment::Format;

const SAMPLED_LEN: usize = 8192;
const MIN_HOLE_LEN: usize = 16;
/// White space, the start of a terminal's colour codes, and the record separator of JSON text sequences.
const TEXT_CONTROLS: &[u8] = b"\t\n\r\x0C\x1B\x1E";

pub(crate) struct BinaryDescriber;

impl Describer for BinaryDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        let (mut sampled, mut controls, mut has_line_end) = (0, 0, false);
        // A crash or a rotation leaves long runs of NULs in a log. They say nothing about the rest of it.
        let runs = head.text().chunk_by(|&byte, &next| byte == 0 && next == 0).filter(|run| run.len() < MIN_HOLE_LEN);
        for run in runs.take(SAMPLED_LEN) {
            sampled += run.len();
            controls += run.iter().filter(|byte| byte.is_ascii_control() && !TEXT_CONTROLS.contains(byte)).count();
            has_line_end |= run == b"\n";
        }
        let is_mostly_holes = !has_line_end && 2 * sampled < head.text().len().min(SAMPLED_LEN);
        let is_compressed_twice = Compression::of(&head.bytes).is_some();
        Ok((20 * controls > sampled || is_mostly_holes || is_compressed_twice).then_some("binary"))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let options = vec![("size", Some(if head.is_whole { "1MB" } else { "100MB" }.into()))];
        Ok(Description { options, ..Description::new(Format::Segments, "binary data") })
    }
}
