//! Writes records as Avro, and makes them fit an Avro schema for any other writer.

use std::sync::Arc;

use super::container::{BLOCK_OVERHEAD, Header, SYNC_LEN, frame_block};
use super::decode::Decoder;
use super::encode::encode;
use super::schema::Schema;
use crate::error::Result;
use crate::value::write::{Blocks, Frame, RecordWriter};
use crate::value::{Value, Wanted, as_record};

pub(super) fn frame(header: &Header) -> Frame {
    let blocks = Blocks {
        overhead: BLOCK_OVERHEAD as usize,
        close: |out, start, count, head| frame_block(out, start, count, &head[head.len() - SYNC_LEN..]),
    };
    Frame { head: header.uncompressed().to_bytes(), blocks: Some(blocks), ..Frame::default() }
}

pub(crate) struct AvroWriter {
    pub schema: Arc<Schema>,
    /// Whether the schema was inferred from the records.
    pub is_inferred: bool,
    /// Whether the reader gives nothing but text.
    pub is_untyped: bool,
    /// The writer that gets the records once they fit, where the output is not Avro.
    pub then: Option<Box<dyn RecordWriter>>,
}

impl RecordWriter for AvroWriter {
    fn frame(&self) -> Frame {
        self.then.as_ref().map_or_else(|| frame(&Header::new(self.schema.clone())), |writer| writer.frame())
    }

    fn write<'v>(&self, record: &'v Value<'v>, out: &mut Vec<u8>) -> Result<()> {
        match &self.then {
            None if self.is_inferred => encode(&self.schema, &as_record(record), false, out),
            None => encode(&self.schema, record, self.is_untyped, out),
            Some(writer) => {
                let mut fitted = Vec::with_capacity(1 << 9);
                encode(&self.schema, record, self.is_untyped, &mut fitted)?;
                writer.write(&Decoder::new(&self.schema, &fitted).record(&Wanted::All, Vec::new())?, out)
            }
        }
    }
}
