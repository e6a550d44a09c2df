//! Deflates a zip's entries, in chunks that threads can share.
//!
//! A chunk starts with the 32 KiB before it as its dictionary and ends on a whole byte, so the chunks of an entry join
//! into one deflate stream.

use flate2::{Compress, Compression, FlushCompress, Status};

use super::ArchiveWriter;
use crate::content::Content;
use crate::error::Result;
use crate::interrupt;
use crate::threads::{thread_count, try_in_order};

const CHUNK: usize = 256 << 10;
const DICTIONARY: usize = 32 << 10;
/// A larger entry is shared among the threads. Smaller ones are deflated side by side.
const LARGEST_FOR_ONE_THREAD: usize = 4 * CHUNK;
const STORED_BLOCK: usize = u16::MAX as usize;

/// The most that `size` bytes deflate to. What does not compress goes in stored blocks, each with a header of 5 bytes.
pub(super) fn most_bytes(size: usize) -> usize {
    size + 5 * (size / STORED_BLOCK + size / CHUNK + 1)
}

/// Part of a deflate stream, and the checksum of what it inflates to.
#[derive(Default)]
pub(super) struct Deflated {
    pub bytes: Vec<u8>,
    pub crc: crc32fast::Hasher,
}

/// One thread's compressor.
#[derive(Default)]
pub(super) struct Deflater(Option<Compress>);

impl Deflater {
    /// All of `content`, unless it is large enough to share.
    pub fn if_small(&mut self, content: &[u8], level: u32) -> Option<Deflated> {
        (content.len() <= LARGEST_FOR_ONE_THREAD).then(|| {
            let mut deflated = Deflated::default();
            self.add(&[], content, true, level, &mut deflated);
            deflated
        })
    }

    fn add(&mut self, before: &[u8], chunk: &[u8], is_last: bool, level: u32, out: &mut Deflated) {
        out.crc.update(chunk);
        out.bytes.clear();
        if self.compress(before, chunk, is_last, level, &mut out.bytes) {
            return;
        }
        out.bytes.clear();
        let blocks = chunk.len().div_ceil(STORED_BLOCK).max(1);
        for block in 0..blocks {
            let bytes = &chunk[block * STORED_BLOCK..chunk.len().min((block + 1) * STORED_BLOCK)];
            let len = bytes.len() as u16;
            out.bytes.push((is_last && block + 1 == blocks).into());
            out.bytes.extend([len.to_le_bytes(), (!len).to_le_bytes()].as_flattened());
            out.bytes.extend_from_slice(bytes);
        }
    }

    /// Compresses a chunk into `out`. Returns false if storing it would take less room.
    fn compress(&mut self, before: &[u8], chunk: &[u8], is_last: bool, level: u32, out: &mut Vec<u8>) -> bool {
        // The library's level 1 uses fixed codes, and its 2 is what other programs call 1.
        let compress = self.0.get_or_insert_with(|| Compress::new(Compression::new(level.max(2)), false));
        compress.reset();
        if !before.is_empty() && compress.set_dictionary(before).is_err() {
            return false;
        }
        out.reserve(chunk.len() + 64);
        let status =
            compress.compress_vec(chunk, out, if is_last { FlushCompress::Finish } else { FlushCompress::Sync });
        let is_done = if is_last { matches!(status, Ok(Status::StreamEnd)) } else { status.is_ok() };
        is_done && compress.total_in() >= chunk.len() as u64 && out.len() <= chunk.len() + 5
    }
}

/// Gives `put` the deflate stream in order, and returns the content's checksum.
pub(super) fn on_threads(
    content: &Content,
    options: &ArchiveWriter,
    mut put: impl FnMut(Vec<u8>) -> Result<()> + Send,
) -> Result<u32> {
    let (threads, chunks) = (thread_count(options.threads), content.len().div_ceil(CHUNK));
    let work = |chunk: usize, (deflater, deflated): &mut (Deflater, Deflated)| {
        let start = chunk * CHUNK;
        let bytes = content.passing(start.saturating_sub(DICTIONARY)..content.len().min(start + CHUNK));
        let (before, bytes) = bytes.split_at(start.min(DICTIONARY));
        deflated.crc.reset();
        deflater.add(before, bytes, chunk + 1 == chunks, options.level, deflated);
        Ok(())
    };
    let mut crc = crc32fast::Hasher::new();
    try_in_order(threads, chunks, work, |_, (_, part)| {
        crc.combine(&part.crc);
        interrupt::check()?;
        put(part.bytes.clone())
    })?;
    Ok(crc.finalize())
}
