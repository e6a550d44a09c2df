//! Turns a file that shrinks under its mapping into an error.
//!
//! Reading a page past the file's new end raises SIGBUS. If the page is in one of our mappings, the handler notes that
//! and puts zeros there, so the read goes on. Whoever read mapped bytes then calls [`check_mapped`] before trusting them.
//!
//! The rest of the page in which the file now ends reads as zeros with no signal. So each mapping remembers the last
//! byte of its last page that is not zero, its sentinel. A truncation that changes any byte makes that one fault or
//! read zero.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};

use super::provenance::FileId;
use super::snapshot::{Snapshot, hash_samples, truncated};
use crate::error::Result;

/// No system has smaller pages, so this much of a mapping's end is in its last page.
const SMALLEST_PAGE: usize = 4096;

/// A list that only grows, so that the handler can walk it at any moment. Its entries are used again.
static ENTRIES: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());

/// One mapping, or none. Every access is `SeqCst`, so the fields change in the order written, for all threads.
#[derive(Default)]
pub(super) struct Entry {
    next: AtomicPtr<Entry>,
    is_taken: AtomicBool,
    /// Odd while the entry describes a mapping. The other fields change only while it is even, `is_truncated` aside.
    version: AtomicUsize,
    start: AtomicUsize,
    end: AtomicUsize,
    sentinel: AtomicUsize,
    sentinel_value: AtomicU8,
    file: AtomicPtr<MappedFile>,
    is_truncated: AtomicBool,
}

fn entries() -> impl Iterator<Item = &'static Entry> {
    // SAFETY: each pointer in the list is null or comes from a leaked box.
    let follow = |link: &AtomicPtr<Entry>| unsafe { link.load(SeqCst).as_ref::<'static>() };
    std::iter::successors(follow(&ENTRIES), move |entry| follow(&entry.next))
}

/// The entry of the mapping that holds `address`. It takes no lock and does not allocate.
pub(super) fn find(address: usize) -> Option<(&'static Entry, usize)> {
    entries().find_map(|entry| entry.range().filter(|range| range.contains(&address)).map(|range| (entry, range.end)))
}

/// Whether any mapping is known to be truncated, or `faults` at its last byte. It takes no lock and does not allocate.
#[cfg(unix)]
pub(super) fn any_truncated(faults: impl Fn(usize) -> bool) -> bool {
    // The handler sets the flag before it puts zeros in, so a mapping that no longer faults has the flag by now.
    entries().any(|entry| entry.range().is_some_and(|range| faults(range.end - 1) || entry.is_truncated.load(SeqCst)))
}

impl Entry {
    fn claim() -> &'static Self {
        if let Some(free) = entries().find(|entry| !entry.is_taken.load(SeqCst) && !entry.is_taken.swap(true, SeqCst)) {
            return free;
        }
        let entry: &Self = Box::leak(Box::new(Self { is_taken: true.into(), ..Self::default() }));
        let _ = ENTRIES.fetch_update(SeqCst, SeqCst, |first| {
            entry.next.store(first, SeqCst);
            Some(ptr::from_ref(entry).cast_mut())
        });
        entry
    }

    /// `None` also if the entry changes meanwhile: its mapping is then being made or dropped, so nobody is reading it.
    fn range(&self) -> Option<std::ops::Range<usize>> {
        let version = self.version.load(SeqCst);
        let range = self.start.load(SeqCst)..self.end.load(SeqCst);
        (version % 2 == 1 && self.version.load(SeqCst) == version).then_some(range)
    }

    pub fn mark_truncated(&self) {
        self.is_truncated.store(true, SeqCst);
    }
}

/// Keeps a mapping in the list. It must be dropped before the mapping is.
pub(super) struct Watch(&'static Entry);

impl Watch {
    /// `mapped` is a whole mapping, and not empty. `describe` is called once it is safe to read.
    pub fn new(mapped: &[u8], describe: impl FnOnce() -> MappedFile) -> Self {
        let entry = Entry::claim();
        let start = mapped.as_ptr().expose_provenance();
        entry.start.store(start, SeqCst);
        entry.end.store(start + mapped.len(), SeqCst);
        entry.is_truncated.store(false, SeqCst);
        entry.version.fetch_add(1, SeqCst);
        // Only now may the mapping be read. Nobody else has its bytes yet, so nobody looks at the fields below.
        entry.file.store(Box::into_raw(Box::new(describe())), SeqCst);
        let last_page = (mapped.len() - 1) / SMALLEST_PAGE * SMALLEST_PAGE;
        let sentinel = last_page + mapped[last_page..].iter().rposition(|&byte| byte != 0).unwrap_or(0);
        entry.sentinel.store(start + sentinel, SeqCst);
        entry.sentinel_value.store(mapped[sentinel], SeqCst);
        Self(entry)
    }

    /// With `is_thorough` it also asks the system whether the file has been rewritten.
    ///
    /// # Safety
    /// The mapping must stay alive during the call.
    unsafe fn check_entry(entry: &Entry, is_thorough: bool) -> Result<()> {
        // SAFETY: the sentinel is a byte of the mapping, which is alive.
        let value = unsafe { ptr::with_exposed_provenance::<u8>(entry.sentinel.load(SeqCst)).read_volatile() };
        if value == 0 && entry.sentinel_value.load(SeqCst) != 0 {
            entry.mark_truncated();
        }
        // The read above may have run the handler, on this thread.
        std::sync::atomic::compiler_fence(SeqCst);
        // SAFETY: the box is freed when the watch is dropped, along with the mapping.
        let file = unsafe { &*entry.file.load(SeqCst) };
        let outcome = if entry.is_truncated.load(SeqCst) {
            Err(truncated())
        } else if is_thorough {
            let (start, end) = (entry.start.load(SeqCst), entry.end.load(SeqCst));
            // SAFETY: this is the whole mapping, which is alive.
            let mapped = unsafe { std::slice::from_raw_parts(ptr::with_exposed_provenance(start), end - start) };
            file.snapshot.check(|| file.metadata(), || samples(mapped))
        } else {
            Ok(())
        };
        outcome.map_err(|error| error.in_file(&file.name))
    }

    pub fn check(&self, is_thorough: bool) -> Result<()> {
        // SAFETY: a watch is dropped before its mapping.
        unsafe { Self::check_entry(self.0, is_thorough) }
    }
}

/// The file behind a mapping.
pub(super) struct MappedFile {
    /// What errors call it.
    name: PathBuf,
    id: FileId,
    handle: Handle,
    snapshot: Snapshot,
}

/// How a mapped file is looked at again. A path is preferred, since a program may map more files than it may keep open.
enum Handle {
    Path(PathBuf),
    Open(Option<File>),
}

impl MappedFile {
    pub fn new(file: &File, metadata: &Metadata, path: Option<&Path>, mapped: &[u8]) -> Self {
        let handle = match path.and_then(|path| std::path::absolute(path).ok()) {
            Some(path) => Handle::Path(path),
            // Nobody else can reach a temporary file.
            None => Handle::Open(has_name(metadata).then(|| file.try_clone().ok()).flatten()),
        };
        let name = path.unwrap_or(Path::new("standard input")).into();
        Self { name, id: FileId::of(metadata), handle, snapshot: Snapshot::new(metadata, Some(samples(mapped))) }
    }

    /// `None` if the path now leads to another file, or to none. The mapping keeps the old file's bytes then.
    fn metadata(&self) -> Option<Metadata> {
        let metadata = match &self.handle {
            Handle::Path(path) => path.metadata(),
            Handle::Open(file) => file.as_ref()?.metadata(),
        };
        metadata.ok().filter(|metadata| FileId::of(metadata) == self.id)
    }
}

#[cfg_attr(not(unix), allow(unused_variables))]
fn has_name(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(metadata) > 0;
    #[cfg(not(unix))]
    false
}

fn samples(mapped: &[u8]) -> u64 {
    hash_samples(mapped.len() as u64, |range, hasher| hasher.write(&mapped[range.start as usize..range.end as usize]))
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.version.fetch_add(1, SeqCst);
        // SAFETY: `new` made the box, and only those who hold bytes of the mapping read it.
        drop(unsafe { Box::from_raw(self.0.file.load(SeqCst)) });
        self.0.is_taken.store(false, SeqCst);
    }
}

/// Checks that the file behind `bytes` has not been truncated. Call it after using them, since a mapped file that has been
/// truncated reads as zeros. Bytes that are not mapped always pass. It takes no lock and makes no system call.
///
/// The library's calls that return a `Result` do this themselves.
///
/// # Errors
/// If the bytes are part of a file that this library mapped, and the file has been truncated since.
pub fn check_mapped(bytes: &[u8]) -> Result<()> {
    check_slice(bytes, false)
}

#[inline]
fn check_slice(bytes: &[u8], is_thorough: bool) -> Result<()> {
    match bytes.first().and_then(|first| find(ptr::from_ref(first).addr())) {
        // SAFETY: `bytes` is borrowed from the mapping, and so keeps it alive.
        Some((entry, _)) => unsafe { Watch::check_entry(entry, is_thorough) },
        None => Ok(()),
    }
}

/// Lets the pages of `bytes` stop counting as the process's memory, if they are of a file that this library mapped.
pub(crate) fn release_pages(bytes: &[u8]) {
    #[cfg(unix)]
    if !bytes.is_empty() && find(bytes.as_ptr().addr()).is_some() {
        // SAFETY: `sysconf` has no requirements.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.max(1) as usize;
        let into_page = bytes.as_ptr().addr() % page;
        // SAFETY: a mapping starts on a page, so the range lies in the one that `bytes` keeps alive. That is shared and
        // read-only, so a dropped page comes back from the file as it was. The advice only saves memory, so it may fail.
        unsafe {
            libc::madvise(bytes.as_ptr().sub(into_page).cast_mut().cast(), into_page + bytes.len(), libc::MADV_DONTNEED)
        };
    }
    #[cfg(not(unix))]
    let _ = bytes;
}

/// [`check_mapped`] for many slices, in time that goes with their number. It looks at none if no file is mapped.
///
/// # Errors
/// As for [`check_mapped`].
pub fn check_all_mapped<'a>(slices: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
    check_slices(slices, false)
}

/// [`check_all_mapped`] that also finds a file that was rewritten in place. It makes a system call for each file, so it
/// belongs at the end of a job.
pub(crate) fn check_unchanged<'a>(slices: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
    check_slices(slices, true)
}

fn check_slices<'a>(slices: impl IntoIterator<Item = &'a [u8]>, is_thorough: bool) -> Result<()> {
    let mut mappings: Vec<_> = entries().filter_map(Entry::range).map(|range| (range, false)).collect();
    mappings.sort_unstable_by_key(|(range, _)| range.start);
    let (mut slices, mut unchecked) = (slices.into_iter().filter(|slice| !slice.is_empty()), mappings.len());
    while unchecked > 0
        && let Some(slice) = slices.next()
    {
        let address = slice.as_ptr().addr();
        let before = mappings.partition_point(|(range, _)| range.start <= address);
        if let [.., (range, is_checked @ false)] = &mut mappings[..before]
            && range.contains(&address)
        {
            check_slice(slice, is_thorough)?;
            (*is_checked, unchecked) = (true, unchecked - 1);
        }
    }
    Ok(())
}
