//! Compressed parts.

use std::io::{self, Read, Write};

/// How parts are compressed. Each is a whole file of that format, at the format's usual level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// Names end in `.gz`.
    Gzip,
    /// Names end in `.zst`.
    Zstd,
}

impl Compression {
    /// The name in manifests and on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }

    /// The compression with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        [Self::Gzip, Self::Zstd].into_iter().find(|compression| compression.name() == name)
    }

    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
        }
    }

    /// Compresses the `len` bytes that `fill` writes.
    pub(super) fn compress(
        self,
        out: impl Write,
        len: u64,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(out, flate2::Compression::default());
                fill(&mut encoder)?;
                encoder.try_finish()
            }
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                // Knowing the size, zstd sets up only as much memory as a small part needs.
                encoder.set_pledged_src_size(Some(len))?;
                encoder.include_checksum(true)?;
                fill(&mut encoder)?;
                encoder.do_finish()
            }
        }
    }

    /// The first `most` bytes of what `packed` holds.
    pub(super) fn decompress(self, packed: &[u8], most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self {
            Self::Gzip => flate2::bufread::MultiGzDecoder::new(packed).take(most).read_to_end(&mut bytes),
            Self::Zstd => zstd::Decoder::with_buffer(packed)?.take(most).read_to_end(&mut bytes),
        }?;
        Ok(bytes)
    }
}
