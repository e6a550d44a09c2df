//! The extension module `fragmenta._native`. It converts arguments and errors, and the library does the work.
//!
//! Fragments and splitting are called directly. What takes many options has a typed front in `python/fragmenta`, which
//! passes them here by name. Doc comments on what Python sees are its docstrings.

mod arrow;
mod buffer;
mod call;
mod declarations;
mod error;
mod files;
mod fragment;
mod fragments;
mod io;
mod map;
mod merged;
mod mergers;
mod plan;
mod record;
mod source;
mod splitter;
mod stream;
mod table;
mod text;

// Python aligns its objects to no more than this, and PyO3 does not check.
const _: () = assert!(
    align_of::<(
        (files::AttributeFile, files::Folder, stream::Feeder, stream::Stream, splitter::Splitter),
        (
            fragment::Fragment,
            fragments::Fragments,
            fragments::FragmentsIterator,
            plan::Planning,
            plan::RangeSource,
            plan::SourceRange
        ),
        (merged::Merged, merged::Partial, merged::PartialDocument, record::Partition, record::RecordPath),
        (map::Restorer, mergers::BinPacker, mergers::Defragmenter, mergers::DocumentMerger, mergers::Reassembler),
    )>() <= 16
);

/// The compiled part of fragmenta. Import its names from `fragmenta`.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::declarations::{declarations, formats};
    #[pymodule_export]
    use crate::files::{AttributeFile, Folder, compact, inspect, join_files, write_archive, write_folder};
    #[pymodule_export]
    use crate::fragment::Fragment;
    #[pymodule_export]
    use crate::fragments::{Fragments, FragmentsIterator};
    #[pymodule_export]
    use crate::map::Restorer;
    #[pymodule_export]
    use crate::merged::{Merged, Partial, PartialDocument, join, merge};
    #[pymodule_export]
    use crate::mergers::{BinPacker, Defragmenter, DocumentMerger, Reassembler, route};
    #[pymodule_export]
    use crate::plan::{Planning, RangeSource, SourceRange};
    #[pymodule_export]
    use crate::record::{Partition, RecordPath};
    #[pymodule_export]
    use crate::splitter::{Splitter, parse_size};
    #[pymodule_export]
    use crate::stream::{Feeder, Stream};
    #[pymodule_export]
    use crate::table::Records;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command, and gives its exit status. It takes over the process's signals.
    #[pyfunction]
    fn run(py: Python<'_>, args: Vec<OsString>) -> u8 {
        py.detach(|| fragmenta_cli::run(args))
    }
}
