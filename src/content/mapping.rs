//! Files as memory, and advice to the kernel about pages.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use memmap2::Mmap;

/// A read-only mapping of a whole file.
#[derive(Clone)]
pub(super) struct Mapping(Arc<Mmap>);

impl Mapping {
    pub fn of(file: &File) -> io::Result<Self> {
        // SAFETY: another process may change the file. No `unsafe` code in this crate trusts a byte of content to
        // read the same twice, so that gives wrong fragments at worst.
        Ok(Self(Arc::new(unsafe { Mmap::map(file) }?)))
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
        &self.0
    }
}

/// A range whose pages stop counting as the process's memory once nobody holds it.
struct Passing {
    mapping: Mapping,
    range: Range<usize>,
}

impl AsRef<[u8]> for Passing {
    fn as_ref(&self) -> &[u8] {
        &self.mapping.0[self.range.clone()]
    }
}

#[cfg(unix)]
impl Drop for Passing {
    fn drop(&mut self) {
        let advice = memmap2::UncheckedAdvice::DontNeed;
        // SAFETY: the mapping is shared and read-only, so a dropped page comes back from the file as it was.
        // The advice only saves memory, so its failure is no fault.
        let _ = unsafe { self.mapping.0.unchecked_advise_range(advice, self.range.start, self.range.len()) };
    }
}

/// Asks for huge pages under the spare capacity of a large column: faulting it in 4 KiB at a time takes longer than
/// the scan that fills it.
pub(crate) fn prefer_huge_pages<T>(column: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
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
