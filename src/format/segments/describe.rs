//! Recognises binary data, which can only be cut into segments.

use crate::content::decode::Compression;
use crate::error::Result;
use crate::format::sniff::{Describer, Description, Head};
use crate::fragment::Format;

pub(crate) struct BinaryDescriber;

impl Describer for BinaryDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        let start = &head.text()[..head.text().len().min(8192)];
        let controls = start.iter().filter(|byte| byte.is_ascii_control() && !b"\t\n\r\x1B".contains(byte)).count();
        let is_compressed_twice = Compression::of(&head.bytes).is_some();
        Ok((20 * controls > start.len() || is_compressed_twice).then_some("binary"))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let options = vec![("size", Some(if head.is_whole { "1MB" } else { "100MB" }.into()))];
        Ok(Description { options, ..Description::new(Format::Segments, "binary data") })
    }
}
