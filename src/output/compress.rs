//! Compresses output, at the level that each format's usual program has by default.

use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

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

/// Compresses a file as its name says. Content that is compressed already, as that of a splitter of plain bytes may be,
/// passes as it is.
pub(super) struct ByName {
    compression: Compression,
    state: State,
}

enum State {
    /// The first bytes, until there are enough to recognise a compression by.
    Undecided(Vec<u8>),
    Passing,
    Compressing(Compressor<'static>),
}

impl ByName {
    pub fn of(path: &Path) -> Option<Self> {
        let compression = Compression::split_suffix(&path.to_string_lossy()).1?;
        Some(Self { compression, state: State::Undecided(Vec::new()) })
    }

    pub fn write(&mut self, mut file: &File, bytes: &[u8]) -> io::Result<()> {
        match &mut self.state {
            State::Passing => file.write_all(bytes),
            State::Compressing(compressor) => compressor.write_all(bytes),
            State::Undecided(start) => {
                let (first, rest) = bytes.split_at(bytes.len().min(Compression::LONGEST_SIGNATURE - start.len()));
                start.extend_from_slice(first);
                if rest.is_empty() { Ok(()) } else { self.decide(file).and_then(|()| self.write(file, rest)) }
            }
        }
    }

    fn decide(&mut self, file: &File) -> io::Result<()> {
        let State::Undecided(start) = &self.state else { return Ok(()) };
        let start = start.clone();
        self.state = match Compression::of(&start) {
            Some(_) => State::Passing,
            None => State::Compressing(Compressor::new(self.compression, file.try_clone()?, None)?),
        };
        self.write(file, &start)
    }

    pub fn finish(mut self, file: &File) -> io::Result<()> {
        self.decide(file)?;
        if let State::Compressing(compressor) = self.state { compressor.finish() } else { Ok(()) }
    }
}

impl fmt::Debug for ByName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.compression.fmt(f)
    }
}
