//! The first pass, for a writer that must know the shape of all the records before it writes the first.

use super::pass::Pass;
use super::pipeline::{Pipeline, Scratch};
use super::plan::Plan;
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Table;
use crate::value::shape::RecordShape;

/// Every row has every column, so records whose names are data would take space that grows with their square.
const MOST_FIELDS: usize = 20_000;
/// JSON has only the fields that are there, so this only bounds the memory of the shape itself.
const MOST_FIELDS_FOR_JSON: usize = 250_000;

/// Adds the records of `table` and of the rest of the pass to `shape`, up to about `limit` bytes of them. Returns whether
/// it came to the end. Bad records are passed over, since the pass that writes deals with them.
pub(super) fn find_shape(
    pass: &mut Pass,
    mut table: Option<Table>,
    mut limit: u64,
    shape: &mut RecordShape,
) -> Result<bool> {
    pass.is_first = true;
    let (options, plan) = (pass.options.clone(), pass.plan.clone());
    while let Some(table) = table.take().map_or_else(|| pass.next_table(), |table| Ok(Some(table)))? {
        let pipeline = Pipeline::for_shape(pass);
        let mut jobs = pass.jobs(&table, 0, options.tuning.chunk.into());
        let allowed = usize::try_from(limit / u64::from(options.tuning.chunk)).unwrap_or(usize::MAX).max(1);
        let is_cut = jobs.len() > allowed;
        jobs.truncate(allowed);
        limit = limit.saturating_sub(jobs.len() as u64 * u64::from(options.tuning.chunk));
        super::in_parallel(
            &options,
            &table,
            &jobs,
            |rows, scratch: &mut Scratch| {
                pipeline.find_shape(&table, rows, scratch);
                Ok(())
            },
            |_, scratch| match scratch.new_shape() {
                Some(found) => {
                    shape.merge(found);
                    check_size(&plan, shape)
                }
                None => Ok(()),
            },
        )?;
        if is_cut {
            return Ok(false);
        }
    }
    // With no records, a header still says which columns there are.
    if shape.root.fields.is_none()
        && plan.selected.is_none()
        && let Some(names) = pass.input.records.field_names()
    {
        *shape = RecordShape::of_names(&names);
    }
    Ok(true)
}

pub(super) fn check_size(plan: &Plan, shape: &RecordShape) -> Result<()> {
    let (most, hint) = match plan.to.is_json() {
        true => (MOST_FIELDS_FOR_JSON, "give a schema with a map"),
        false => (MOST_FIELDS, "write them as jsonl, or give a schema with a map"),
    };
    if shape.root.field_count() <= most {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Limit, format!("the records have more than {most} different fields")).with_hint(hint))
}
