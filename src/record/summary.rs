//! What a partitioning gives back.

use std::fmt;
use std::path::PathBuf;

use bytes::Bytes;

use super::format::RecordFormat;
use super::write::{Listing, SHOWN_REASONS};
use crate::attributes::Attributes;
use crate::error::{Error, Message};
use crate::fragment::Fragments;

/// How far a run has come. See [`Partition::on_progress`](super::Partition::on_progress).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes that this pass has taken from the source, before decoding.
    pub read: u64,
    /// The records that this pass has read.
    pub records: u64,
    /// Whether this is the pass that only finds the shape of the records.
    pub is_first_pass: bool,
}

/// The outputs of [`Partition::split`](super::Partition::split).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Partitioned {
    /// Each is a whole document, with an attribute for each path.
    pub fragments: Fragments,
    /// The counts, and the rejects.
    pub summary: PartitionSummary,
}

/// What became of the records. `records_in` is always `records_out` plus `rejected` plus `left_out`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PartitionSummary {
    /// The records that were read, good or bad.
    pub records_in: u64,
    /// The records in the outputs.
    pub records_out: u64,
    /// The bad records.
    pub rejected: u64,
    /// The records that `where` did not keep.
    pub left_out: u64,
    /// The groups.
    pub partitions: u64,
    /// The files or the fragments.
    pub outputs: u64,
    /// The outputs' format.
    pub format: RecordFormat,
    /// The bad records themselves, with [`BadRecords::Keep`](super::BadRecords::Keep).
    pub rejects: Bytes,
    /// Why each was rejected, with its position. With [`BadRecords::File`](super::BadRecords::File), only the first ten.
    pub reasons: Vec<Error>,
    /// The names of the paths that matched no record, with [`allow_unmatched`](super::Partition::allow_unmatched).
    pub unmatched: Vec<String>,
    /// The parts of those paths that matched none, such as `/b` of `/a = 1 or /b = 2`.
    pub unmatched_paths: Vec<String>,
    /// How CSV was read, as in `delimiter ';', quote '"'`. Of several inputs it is about the first.
    pub dialect: Option<String>,
    /// What a person should be told, such as that a title above a CSV header was passed over.
    pub notes: Vec<Message>,
    pub(super) is_conversion: bool,
    pub(super) listing: Listing,
}

impl PartitionSummary {
    /// Each file that was written, by its path within the folder, with its attributes.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, Attributes)> {
        let entries = self.listing.entries.iter().enumerate();
        entries.filter_map(|(index, entry)| Some((self.listing.path(entry)?.into(), self.listing.attributes(index))))
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for PartitionSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { records_in, records_out, rejected, partitions, outputs, .. } = *self;
        write!(f, "{} in, {records_out} out, {rejected} rejected", counted(records_in, "record"))?;
        if self.left_out > 0 {
            write!(f, ", {} left out", self.left_out)?;
        }
        if !self.is_conversion {
            let files = counted(outputs, &format!("{} file", self.format.name()));
            write!(f, "\n{}, {files}", counted(partitions, "partition"))?;
        }
        if let Some(dialect) = &self.dialect {
            write!(f, "\nread as CSV with {dialect}")?;
        }
        self.reasons
            .iter()
            .take(SHOWN_REASONS)
            .try_for_each(|reason| write!(f, "\nrejected: {}", reason.to_string().lines().next().unwrap_or("")))?;
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}
