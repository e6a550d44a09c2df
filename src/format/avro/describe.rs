//! Recognises an Avro container.

use super::MAGIC;
use crate::error::{Result, message};
use crate::format::segments::describe::BinaryDescriber;
use crate::format::sniff::{Describer, Description, Head};

pub(crate) struct AvroDescriber;

impl Describer for AvroDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        Ok((head.bytes.starts_with(MAGIC) || head.is_named(&["avro"])).then_some("avro"))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let notes = vec![message!("to cut it into whole containers, partition it with `batch` or `max_size`")];
        Ok(Description { words: "Avro container".into(), notes, ..BinaryDescriber.describe(head)? })
    }
}
