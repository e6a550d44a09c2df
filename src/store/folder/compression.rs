//! Compressed parts. Each is a whole file of its format, at the level that the format's usual program has by default.

use std::io::{self, Read, Write};

use crate::content::decode::{Compression, Decompressor};

const ALL: [Compression; 4] = [Compression::Gzip, Compression::Zstd, Compression::Bzip2, Compression::Xz];

pub(super) fn named(name: &str) -> Option<Compression> {
    ALL.into_iter().find(|compression| compression.name() == name)
}

pub(super) fn suffix(compression: Compression) -> &'static str {
    match compression {
        Compression::Gzip => ".gz",
        Compression::Zstd => ".zst",
        Compression::Bzip2 => ".bz2",
        Compression::Xz => ".xz",
    }
}

/// The compression that the end of a file's name stands for.
#[cfg(feature = "record")]
pub(crate) fn compression_of(name: &str) -> Option<Compression> {
    ALL.into_iter().find(|&compression| name.ends_with(suffix(compression)))
}

/// A file's name less the end that says it is compressed.
pub(crate) fn without_suffix(name: &str) -> &str {
    ALL.into_iter().find_map(|compression| name.strip_suffix(suffix(compression))).unwrap_or(name)
}

/// Compresses the `len` bytes that `fill` writes.
pub(crate) fn compress(
    compression: Compression,
    out: impl Write,
    len: u64,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    match compression {
        Compression::Gzip => {
            let mut encoder = flate2::write::GzEncoder::new(out, flate2::Compression::default());
            fill(&mut encoder).and_then(|()| encoder.try_finish())
        }
        Compression::Zstd => {
            let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            // Knowing the size, zstd sets up only as much memory as a small part needs.
            encoder.set_pledged_src_size(Some(len))?;
            encoder.include_checksum(true)?;
            fill(&mut encoder).and_then(|()| encoder.do_finish())
        }
        Compression::Bzip2 => {
            let mut encoder = bzip2::write::BzEncoder::new(out, bzip2::Compression::best());
            fill(&mut encoder).and_then(|()| encoder.try_finish())
        }
        Compression::Xz => {
            let mut encoder = liblzma::write::XzEncoder::new(out, 6);
            fill(&mut encoder).and_then(|()| encoder.try_finish())
        }
    }
}

/// The first `most` bytes of what `packed` holds.
pub(super) fn decompress(packed: &[u8], most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Decompressor::new(packed).take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}
