//! Groups records by key, and converts them between CSV, JSON, XML, Avro and logs.
//!
//! ```
//! use fragmenta::record::{Partition, RecordFormat};
//!
//! let sales = fragmenta::Content::from("id,state\n1,NY\n2,CA\n3,NY\n");
//! let groups = Partition::new().from(RecordFormat::Csv).by("state", "/state")?.split(sales)?.fragments;
//! let first = groups.get(0).unwrap();
//! assert_eq!(first.body(), b"id,state\n1,NY\n3,NY\n");
//! assert_eq!(first.attributes().get("state"), Some("NY"));
//! # Ok::<(), fragmenta::Error>(())
//! ```

// A module uses only those above it.

mod format;
mod path;

mod formats;
mod input;
mod key;
mod options;
mod parents;
mod selection;
mod settings;
mod sources;
mod summary;
mod write;

mod run;
#[cfg(feature = "arrow")]
mod table;

#[cfg(feature = "arrow")]
pub use {arrow_array, arrow_schema};

pub use self::format::RecordFormat;
pub use self::options::{BadRecords, Formulas, Partition, UnknownFields};
pub use self::path::RecordPath;
pub use self::run::Reading;
pub use self::sources::Sources;
pub use self::summary::{PartitionSummary, Partitioned, Progress};
#[cfg(feature = "arrow")]
pub use self::table::Records;
pub use crate::format::avro::merge_avro;
