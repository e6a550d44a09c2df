//! Avro: schemas, the binary encoding and container files.
//!
//! Partitioning needs each record's range of its block, and merging needs blocks as they are stored, so this works
//! below the level at which Avro libraries offer values.

#[cfg(feature = "arrow")]
mod columns;
mod container;
mod decode;
pub(crate) mod describe;
mod encode;
mod infer;
mod logical;
mod merge;
pub(crate) mod records;
mod resolve;
mod schema;
mod writer;

#[cfg(feature = "arrow")]
pub(crate) use self::columns::time_count;
pub(crate) use self::container::{Block, Container, MAGIC};
pub(crate) use self::decode::Decoder;
pub use self::merge::merge_avro;
pub(crate) use self::schema::Schema;
pub(crate) use self::writer::AvroWriter;
