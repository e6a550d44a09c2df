//! Avro: schemas, the binary encoding and container files.
//!
//! Partitioning needs each record's range of its block, and merging needs blocks as they are stored, so this works
//! below the level at which Avro libraries offer values.

mod container;
mod decode;
mod encode;
mod infer;
mod logical;
mod merge;
mod schema;

pub(super) use self::container::{BLOCK_OVERHEAD, Block, Container, Header, MAGIC, SYNC_LEN, frame_block};
pub(super) use self::decode::Decoder;
pub(super) use self::encode::encode;
pub(super) use self::infer::Shape;
pub use self::merge::merge_avro;
pub(super) use self::schema::Schema;
