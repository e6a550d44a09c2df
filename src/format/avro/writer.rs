//! Writes records as Avro, and makes them fit an Avro schema for any other writer.

use std::sync::Arc;

use super::container::{BLOCK_OVERHEAD, Header, SYNC_LEN, frame_block};
use super::decode::Decoder;
use super::encode::{Encoder, Misfit};
use super::resolve::Resolver;
use super::schema::Schema;
use crate::error::Result;
use crate::value::Wanted;
use crate::value::tape::{Node, Syntax, Tape};
use crate::value::write::{Blocks, Frame, RecordWriter, Written};

pub(super) fn frame(header: &Header) -> Frame {
    let blocks = Blocks {
        overhead: BLOCK_OVERHEAD as usize,
        close: |out, start, count, head| frame_block(out, start, count, &head[head.len() - SYNC_LEN..]),
    };
    Frame { head: header.uncompressed().to_bytes(), blocks: Some(blocks), ..Frame::default() }
}

#[derive(Clone)]
pub(crate) struct AvroWriter {
    pub schema: Arc<Schema>,
    /// The schema of the records' original bytes, where those are Avro and are to be resolved against `schema`.
    pub stored_in: Option<Arc<Schema>>,
    /// Whether a field that the schema lacks is left out, and does not make a bad record.
    pub drops_unknown: bool,
}

impl AvroWriter {
    fn encode(&self, record: Node, original: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let is_untyped = record.tape.syntax != Syntax::Typed;
        let mut encoder = Encoder::new(&self.schema, is_untyped, self.drops_unknown, out);
        let outcome = match &self.stored_in {
            Some(own) => Resolver { own, decoder: Decoder::new(own, original).with_repeats(), encoder }.value(0, 0, 0),
            None => encoder.value(0, record, 0),
        };
        outcome.map_err(Misfit::into_error)
    }

    /// Gives the record on `tape` the fields and types of the schema. It fits as Avro has it fit, so it goes through Avro.
    pub fn fit(&self, tape: &mut Tape, original: &[u8], buffer: &mut Vec<u8>) -> Result<()> {
        buffer.clear();
        self.encode(tape.root(), original, buffer)?;
        Decoder::new(&self.schema, buffer).record(&Wanted::All, tape)
    }
}

impl RecordWriter for AvroWriter {
    fn frame(&self) -> Frame {
        frame(&Header::new(self.schema.clone()))
    }

    fn wanted(&self) -> Wanted {
        if self.stored_in.is_some() { Wanted::Only(Vec::new()) } else { Wanted::All }
    }

    fn write(&self, record: Node, original: &[u8], out: &mut Written) -> Result<()> {
        self.encode(record, original, &mut out.bytes)
    }
}
