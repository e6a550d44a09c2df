//! Allocates a file's blocks before writing to them. On ext4, doing so page by page is a third of a write's time.

use std::fs::File;
use std::io::Seek;

/// For fewer bytes, the call costs more than it saves.
const FEWEST_BYTES: usize = 128 << 10;

/// Preallocates for each large write to one file, as long as that works and is faster.
#[derive(Debug, Default)]
pub(super) struct Preallocator {
    /// Found out at the first large write.
    is_faster: Option<bool>,
}

impl Preallocator {
    pub fn before_write(&mut self, mut file: &File, len: usize) {
        if len >= FEWEST_BYTES && *self.is_faster.get_or_insert_with(|| is_faster(file)) {
            self.is_faster = Some(file.stream_position().is_ok_and(|start| preallocate(file, start, len)));
        }
    }
}

/// For a new file whose size is known.
pub(crate) fn preallocate_whole(file: &File, len: usize) {
    if len >= FEWEST_BYTES && is_faster(file) {
        preallocate(file, 0, len);
    }
}

/// Other file systems may pay for it: btrfs does not compress preallocated space.
#[cfg(target_os = "linux")]
fn is_faster(file: &File) -> bool {
    const EXT4: rustix::fs::FsWord = 0xEF53;
    rustix::fs::fstatfs(file).is_ok_and(|system| system.f_type == EXT4)
}

/// This may fail: if the disk is full, the write says so.
#[cfg(target_os = "linux")]
fn preallocate(file: &File, start: u64, len: usize) -> bool {
    rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, start, len as u64).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn is_faster(_: &File) -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
fn preallocate(_: &File, _: u64, _: usize) -> bool {
    false
}
