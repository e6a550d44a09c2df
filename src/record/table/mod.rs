//! Records as typed columns: Arrow batches, and Parquet files.
//!
//! `columns` builds a batch from records, and `batches` does that for a pass, on all cores. `stream` hands them to the
//! caller, and `parquet` writes them to a file. `parts` makes the files of a partitioning.

mod batches;
mod columns;
mod parquet;
mod parts;
mod stream;

use std::sync::{Arc, PoisonError};

use arrow_schema::{ArrowError, SchemaRef};
use bytes::Bytes;

use self::batches::write_one_file;
use self::columns::Columns;
use self::parts::{Omitted, write_parts};
pub use self::stream::Records;
use super::options::Partition;
use super::run::{Pass, Plan, route};
use super::summary::PartitionSummary;
use super::write::{Queue, Spool, Store};
use crate::error::{Error, ErrorKind, Result};
use crate::fragment::Table;
use crate::value::column_type::ColumnType;

/// The usual size of a job, in the chunks that a scanner takes.
const CHUNKS_PER_BATCH: usize = 4;
/// There must be enough batches at once to be worth the threads.
const BATCHES_AT_ONCE: usize = 16;
const BYTES_PER_ARRAY: usize = 1 << 10;
const BYTES_PER_NULL: usize = 8;

/// As [`route`], for Parquet. With no `store`, the files stay in memory.
pub(super) fn write(
    pass: &mut Pass,
    store: Option<Store>,
    failed_table: &mut Option<Table>,
) -> Result<(PartitionSummary, Vec<Bytes>)> {
    let (options, plan) = (pass.options.clone(), pass.plan.clone());
    parquet::codec(options.compress)?;
    let spool = match store {
        Some(Store::Stream(out)) => {
            let summary = write_one_file(pass, out.into_inner().unwrap_or_else(PoisonError::into_inner), failed_table)?;
            return Ok((summary, Vec::new()));
        }
        Some(Store::Files(disk) | Store::Spooled(disk, _)) => Some((disk, Spool::new(disk.scratch())?)),
        None => None,
    };
    let spool = spool.as_ref().map(|(disk, spool)| (*disk, spool));
    let omitted =
        if spool.is_some() && options.name.is_none() { Omitted::new(&options, &plan)? } else { Omitted::default() };
    let queue = spool.map(|(disk, spool)| Queue::new(Store::Spooled(disk, spool), None));
    let (mut summary, mut bodies) = route(pass, queue.as_ref(), &|key| omitted.check(key), failed_table)?;
    drop(queue);
    write_parts((&options, &plan), omitted, &mut summary.listing, spool, &mut bodies)?;
    summary.outputs = summary.listing.entries.len() as u64;
    Ok((summary, bodies))
}

/// The columns of a table.
pub(super) struct Layout {
    columns: Vec<(String, ColumnType)>,
    /// Whether they are the fields of the records. If not, each record is the value of the one column.
    are_fields: bool,
    /// Fields that the records have, and that are not written.
    omitted: Vec<String>,
    schema: SchemaRef,
}

impl Layout {
    pub fn of(plan: &Plan) -> Self {
        let (columns, are_fields) = match (plan.schema.as_ref().or(plan.stored_schema.as_ref()), &plan.shape) {
            (Some(schema), _) => schema.columns(),
            (None, shape) => {
                (ColumnType::of_records(&shape.clone().unwrap_or_default().root, plan.selected.as_deref()), true)
            }
        };
        Self { schema: Arc::new(columns::schema(&columns)), columns, are_fields, omitted: Vec::new() }
    }

    fn without(mut self, omitted: Vec<String>) -> Self {
        self.columns.retain(|(name, _)| !omitted.contains(name));
        Self { schema: Arc::new(columns::schema(&self.columns)), omitted, ..self }
    }

    /// The size of a job that makes one batch, and how many of those are worked on together. Each array of a batch has a
    /// fixed cost, so a wide table has larger batches, and fewer at once.
    fn batching(&self, options: &Partition) -> (usize, usize) {
        let usual = CHUNKS_PER_BATCH * options.tuning.chunk as usize;
        let size = usual.max(BYTES_PER_ARRAY * self.leaf_count());
        (size, (BATCHES_AT_ONCE * usual / size).max(1))
    }

    /// What a record takes even if all its values are null.
    fn record_overhead(&self) -> usize {
        BYTES_PER_NULL * self.leaf_count()
    }

    fn leaf_count(&self) -> usize {
        self.columns.iter().map(|(_, column)| column.leaf_count()).sum()
    }
}

/// For what the Arrow and Parquet libraries report. An error of the output is given back as it was.
fn library_error(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let error = match error.into().downcast::<::parquet::errors::ParquetError>().map(|error| *error) {
        Ok(::parquet::errors::ParquetError::External(inner)) => inner,
        Ok(other) => other.into(),
        Err(other) => other,
    };
    match error.downcast::<std::io::Error>() {
        Ok(error) => (*error).into(),
        Err(error) => Error::new(ErrorKind::Unsupported, format!("the records cannot be made a table: {error}")),
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(error.into())
    }
}
