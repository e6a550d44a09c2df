//! Recognises tar, zip and FlowFile archives by their signatures.

use super::ArchiveFormat;
use crate::attributes::Attributes;
use crate::error::Result;
use crate::format::sniff::{Describer, Description, Head};
use crate::fragment::Format;

pub(crate) struct ArchiveDescriber;

impl Describer for ArchiveDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        // An empty tar starts with zeros, but so do many disk images.
        let format = ArchiveFormat::detect(&head.bytes, &Attributes::new()).filter(|_| head.bytes[0] != 0);
        Ok(format.map(ArchiveFormat::name))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        Ok(Description::new(Format::Archive, format!("{} archive", self.recognise(head)?.unwrap_or_default())))
    }
}
