//! Writes and reads one file of a folder.

use std::fs::{File, Metadata};
use std::hash::Hasher;
use std::io::{self, Read, Write};
use std::path::Path;

use bytes::Bytes;
use twox_hash::XxHash3_64;

use super::manifest::checksum;
use crate::content::decode::{Compression, Decompressor};
use crate::content::{Label, Source};
use crate::error::{Error, ErrorKind, InFile, Result};
use crate::output::{Compressor, preallocate_whole};

/// Bytes are hashed and then written in steps of this size, so that they are still in the cache.
const STEP: usize = 256 << 10;
/// A part up to this size is put together in memory, so that it takes one call to write.
const SMALL: usize = 32 << 10;
/// Below this size, reading a part costs less than mapping it.
const SMALLEST_MAPPED: u64 = 256 << 10;

/// Passes bytes on, and computes their checksum.
pub(super) struct Hashing<W> {
    pub out: W,
    sum: XxHash3_64,
}

impl<W> Hashing<W> {
    pub fn new(out: W) -> Self {
        Self { out, sum: XxHash3_64::new() }
    }

    pub fn checksum(&self) -> u64 {
        self.sum.finish()
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        crate::interrupt::check()?;
        let step = &bytes[..bytes.len().min(STEP)];
        self.sum.write(step);
        self.out.write_all(step)?;
        Ok(step.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Writes a whole fragment, and gives its checksum.
pub(super) fn write(file: &File, slices: [&[u8]; 5], compression: Option<Compression>) -> io::Result<u64> {
    let len: usize = slices.iter().map(|slice| slice.len()).sum();
    let mut sum = 0;
    let mut fill = |out: &mut dyn Write| {
        if len <= SMALL {
            let whole = slices.concat();
            sum = checksum(&whole);
            return out.write_all(&whole);
        }
        let mut out = Hashing::new(out);
        slices.iter().try_for_each(|slice| out.write_all(slice))?;
        sum = out.checksum();
        Ok(())
    };
    match compression {
        Some(compression) => {
            let mut compressor = Compressor::new(compression, file, Some(len as u64))?;
            fill(&mut compressor)?;
            compressor.finish()?;
        }
        None => {
            preallocate_whole(file, len);
            fill(&mut { file })?;
        }
    }
    Ok(sum)
}

/// The first `most` bytes of what a compressed part holds.
pub(super) fn decompress(packed: &[u8], most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    Decompressor::new(packed).take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The bytes of a plain file.
pub(super) fn read_inside(path: &Path, map: bool) -> Result<Bytes> {
    let (mut file, len) = open_plain(path)?;
    if len >= SMALLEST_MAPPED {
        // Opening the path again could reach another file than the one that was checked.
        return Ok(Source::of_file(file, Label::of_file(path, map)).in_file(path)?.into_content()?.bytes);
    }
    let mut bytes = vec![0; len as usize];
    file.read_exact(&mut bytes).in_file(path)?;
    Ok(bytes.into())
}

/// A file and its length. A link could lead out of the folder, and a FIFO could keep us waiting for ever.
pub(super) fn open_plain(path: &Path) -> Result<(File, u64)> {
    let not_plain = || {
        let error = Error::new(ErrorKind::Merge, "this is not a plain file").in_file(path);
        error.with_hint("links are not followed out of a folder of fragments: put a copy in its place")
    };
    let mut open = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut open, libc::O_NOFOLLOW | libc::O_NONBLOCK | libc::O_NOCTTY);
    let opened = open.read(true).open(path);
    if (cfg!(not(unix)) || opened.is_err()) && path.is_symlink() {
        return Err(not_plain());
    }
    let file = opened.in_file(path)?;
    let len = Some(file.metadata().in_file(path)?).filter(Metadata::is_file).ok_or_else(not_plain)?.len();
    Ok((file, len))
}
