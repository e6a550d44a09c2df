//! Files as memory, and advice to the kernel about pages.

use std::fs::{File, Metadata};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use memmap2::{Mmap, MmapOptions};

use super::guard::{MappedFile, Watch};
use crate::error::Result;

#[cfg(unix)]
const HUGE_PAGE: usize = 2 << 20;

/// A read-only mapping of a whole file, guarded against its truncation.
#[derive(Clone)]
pub(super) struct Mapping(Arc<Watched>);

/// The fields are dropped in this order, as the watch requires.
struct Watched {
    watch: Watch,
    map: Mmap,
}

impl Mapping {
    /// `metadata` is that of `file`, which must not be empty. Standard input and temporary files have no `path`.
    pub fn of(file: &File, metadata: &Metadata, path: Option<&Path>) -> io::Result<Self> {
        #[cfg(unix)]
        super::sigbus::install()?;
        // SAFETY: another process may change the file. No `unsafe` code in this crate trusts a byte of content to
        // read the same twice, so that gives wrong fragments at worst. The watch covers a file that shrinks.
        let map = unsafe { MmapOptions::new().len(metadata.len().try_into().map_err(io::Error::other)?).map(file) }?;
        let watch = Watch::new(&map, || MappedFile::new(file, metadata, path, &map));
        if file.metadata()?.len() < metadata.len() {
            return Err(io::Error::other("the file shrank while it was being mapped"));
        }
        Ok(Self(Arc::new(Watched { watch, map })))
    }

    /// Fails if the file has been truncated. Also takes SIGBUS back from any handler that has been installed since.
    pub fn check_length(&self) -> Result<()> {
        #[cfg(unix)]
        super::sigbus::install()?;
        self.0.watch.check(false)
    }

    /// Fails if the file has been truncated or rewritten.
    pub fn check_unchanged(&self) -> Result<()> {
        self.0.watch.check(true)
    }

    pub fn bytes(&self) -> Bytes {
        Bytes::from_owner(self.clone())
    }

    pub fn passing(&self, range: Range<usize>) -> Bytes {
        Bytes::from_owner(Passing { mapping: self.clone(), range })
    }
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.0.map
    }
}

/// A range of a mapping whose pages are given back to the system when it is dropped.
struct Passing {
    mapping: Mapping,
    range: Range<usize>,
}

impl AsRef<[u8]> for Passing {
    fn as_ref(&self) -> &[u8] {
        &self.mapping.0.map[self.range.clone()]
    }
}

#[cfg(unix)]
impl Drop for Passing {
    fn drop(&mut self) {
        // Reading the start of this range may have mapped a whole huge page, with the end of a range that had been given
        // back already. A short range leaves that alone, as its neighbours are likely still in use.
        let Range { start, end } = self.range;
        let start = if end - start < HUGE_PAGE / 4 { start } else { start / HUGE_PAGE * HUGE_PAGE };
        let advice = memmap2::UncheckedAdvice::DontNeed;
        // SAFETY: the mapping is shared and read-only, so a dropped page comes back from the file as it was.
        // The advice only saves memory, so it may fail.
        let _ = unsafe { self.mapping.0.map.unchecked_advise_range(advice, start, end - start) };
    }
}

/// Asks for huge pages under the spare capacity of a large column: faulting it in 4 KiB at a time takes longer than
/// the scan that fills it.
pub(crate) fn prefer_huge_pages<T>(column: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        let spare = column.spare_capacity_mut().as_mut_ptr_range();
        let (start, end) = (spare.start.addr().next_multiple_of(HUGE_PAGE), spare.end.addr() / HUGE_PAGE * HUGE_PAGE);
        if start < end {
            // SAFETY: the range is whole pages inside the vector's allocation, and this advice changes no byte.
            unsafe { libc::madvise(spare.start.with_addr(start).cast(), end - start, libc::MADV_HUGEPAGE) };
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = column;
}
