//! Compresses output, at the level that each format's usual program has by default.

use std::io::{self, Write};

use crate::content::decode::Compression;
use crate::error::Result;

/// Writes one whole compressed file. It is complete only after [`finish`](Self::finish).
pub(crate) struct Compressor<'a>(Box<dyn Encoder + Send + 'a>);

trait Encoder: Write {
    fn finish(&mut self) -> io::Result<()>;
}

macro_rules! encoders {
    ($($feature:literal $encoder:ty, $finish:ident;)*) => {$(
        #[cfg(feature = $feature)]
        impl<W: Write> Encoder for $encoder {
            fn finish(&mut self) -> io::Result<()> {
                self.$finish()?;
                self.get_mut().flush()
            }
        }
    )*};
}
encoders! {
    "gzip" flate2::write::GzEncoder<W>, try_finish;
    "zstd" zstd::Encoder<'static, W>, do_finish;
    "bzip2" bzip2::write::BzEncoder<W>, try_finish;
    "xz" liblzma::write::XzEncoder<W>, try_finish;
}

impl<'a> Compressor<'a> {
    /// `len` is the number of bytes that will be written, if that is known.
    #[allow(unused_variables, reason = "which arguments are used depends on the features")]
    pub fn new(compression: Compression, out: impl Write + Send + 'a, len: Option<u64>) -> Result<Self> {
        match compression {
            #[cfg(feature = "gzip")]
            Compression::Gzip => Ok(Self(Box::new(flate2::write::GzEncoder::new(out, flate2::Compression::default())))),
            #[cfg(feature = "zstd")]
            Compression::Zstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                // Knowing the size, zstd sets up only as much memory as a small file needs.
                encoder.set_pledged_src_size(len)?;
                encoder.include_checksum(true)?;
                Ok(Self(Box::new(encoder)))
            }
            #[cfg(feature = "bzip2")]
            Compression::Bzip2 => Ok(Self(Box::new(bzip2::write::BzEncoder::new(out, bzip2::Compression::best())))),
            #[cfg(feature = "xz")]
            Compression::Xz => Ok(Self(Box::new(liblzma::write::XzEncoder::new(out, 6)))),
            #[allow(unreachable_patterns, reason = "every codec may be on")]
            off => Err(off.feature_is_off()),
        }
    }

    /// Writes the end of the compressed file, and flushes the writer.
    pub fn finish(mut self) -> io::Result<()> {
        self.0.finish()
    }
}

impl Write for Compressor<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    /// Does nothing, as flushing an encoder would end a block and so change the bytes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
