//! Makes a [`Feeder`] a `tokio_util` decoder.

use bytes::BytesMut;
use tokio_util::codec::Decoder;

use super::Feeder;
use crate::error::{Error, Result};
use crate::fragment::Fragment;

/// With the feature `tokio`, `FramedRead::new(reader, splitter.feeder()?)` is an async stream of fragments.
/// `examples/tokio_body.rs` is a whole program.
impl Decoder for Feeder {
    type Item = Fragment;
    type Error = Error;

    fn decode(&mut self, bytes: &mut BytesMut) -> Result<Option<Fragment>> {
        if !bytes.is_empty() {
            self.feed(bytes);
            bytes.clear();
        }
        self.next().transpose()
    }

    fn decode_eof(&mut self, bytes: &mut BytesMut) -> Result<Option<Fragment>> {
        match self.decode(bytes)? {
            None => self.finish().next().transpose(),
            fragment => Ok(fragment),
        }
    }
}
