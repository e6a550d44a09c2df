//! Takes a file's blocks before writing to them. On ext4, claiming them page by page is a third of a write's time.

use std::borrow::Borrow;
use std::fs::File;
use std::io::{self, IoSlice, Write};

/// For fewer bytes, the call costs more than it saves.
const FEWEST_BYTES: usize = 128 << 10;

/// Writes a file from start to end, and reserves the space for each large write where that is faster. Anything else,
/// such as a pipe, is written as it is.
#[derive(Debug)]
pub struct Preallocating<F> {
    file: F,
    is_faster: bool,
}

impl<F: Borrow<File>> Preallocating<F> {
    /// Writes to `file`, with no buffer.
    pub fn new(file: F) -> Self {
        Self { is_faster: is_faster(file.borrow()), file }
    }

    fn ready_for(&mut self, len: usize) -> &File {
        let file = self.file.borrow();
        if self.is_faster && len >= FEWEST_BYTES {
            self.is_faster = io::Seek::stream_position(&mut { file }).is_ok_and(|start| reserve(file, start, len));
        }
        file
    }
}

impl<F: Borrow<File>> Write for Preallocating<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.ready_for(bytes.len()).write(bytes)
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.ready_for(slices.iter().map(|slice| slice.len()).sum()).write_vectored(slices)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// For a new file whose size is known.
pub(crate) fn preallocate_whole(file: &File, len: usize) {
    if len >= FEWEST_BYTES && is_faster(file) {
        reserve(file, 0, len);
    }
}

/// Other file systems may pay for it: btrfs does not compress what was reserved.
#[cfg(target_os = "linux")]
fn is_faster(file: &File) -> bool {
    const EXT4: rustix::fs::FsWord = 0xEF53;
    rustix::fs::fstatfs(file).is_ok_and(|system| system.f_type == EXT4)
}

/// A failure is no fault: if the disk is full, the write says so.
#[cfg(target_os = "linux")]
fn reserve(file: &File, start: u64, len: usize) -> bool {
    rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, start, len as u64).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn is_faster(_: &File) -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
fn reserve(_: &File, _: u64, _: usize) -> bool {
    false
}
