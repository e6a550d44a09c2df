//! Recognises an Avro container, and counts its records.

use super::records::AvroRecords;
use super::{Container, MAGIC};
use crate::content::Content;
use crate::error::{Error, Result};
use crate::format::sniff::{Describer, Description, Group, Head, fault_of};
use crate::fragment::Format;
use crate::value::read::RecordSource;

const MAX_BLOCK_LEN: u64 = 1 << 30;

pub(crate) struct AvroDescriber;

impl Describer for AvroDescriber {
    fn recognise(&self, head: &Head) -> Result<Option<&'static str>> {
        Ok((head.bytes.starts_with(MAGIC) || head.is_named(&["avro"])).then_some("avro"))
    }

    fn describe(&self, head: &Head) -> Result<Description> {
        let mut found = Description { needs_partition: true, ..Description::new(Format::Segments, "Avro container") };
        let mut records = Group::named("records");
        let mut count = || -> Result<()> {
            let container = Container::open(Content::from(head.bytes.clone()).into(), MAX_BLOCK_LEN)?;
            found.notes.extend(
                container.header.schema.field_names().map(|names| format!("fields: {}", names.join(", ")).into()),
            );
            // A table of one block at a time, so that the blocks before a cut are counted.
            let mut tables = AvroRecords::new(container, 0, 1);
            while let Some(table) = tables.next_table()? {
                (0..table.len()).for_each(|row| records.add(&table.bytes[table.body(row)]));
            }
            Ok(())
        };
        let is_cut_by_head = |problem: &Error| !head.is_whole && problem.offset() == Some(head.bytes.len() as u64);
        let problem = fault_of(count())?.filter(|problem| !is_cut_by_head(problem));
        Ok(Description { groups: vec![records], problem, ..found })
    }
}
