//! Turns a file that shrinks under its mapping into an error.
//!
//! Reading a page past the file's new end raises SIGBUS. If the page is in one of our mappings, the handler notes that
//! and puts zeros there, so the read goes on. Whoever read mapped bytes then calls [`check_mapped`] before trusting them.
//!
//! The rest of the page in which the file now ends reads as zeros with no signal. So each mapping remembers the last
//! byte of its last page that is not zero. Any cut that changes a byte makes that one fault or read zero.

use std::path::PathBuf;
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};

use crate::error::{Error, ErrorKind, Result};

/// No system has smaller pages, so this much of a mapping's end is in its last page.
const SMALLEST_PAGE: usize = 4096;

/// A list that only grows, so that the handler can walk it at any moment. Its entries are used again.
static ENTRIES: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());

/// One mapping, or none. Every access is `SeqCst`, so the fields change in the order written, for all threads.
#[derive(Default)]
pub(super) struct Entry {
    next: AtomicPtr<Entry>,
    is_taken: AtomicBool,
    /// Odd while the entry describes a mapping. The other fields change only while it is even, `is_cut` aside.
    version: AtomicUsize,
    start: AtomicUsize,
    end: AtomicUsize,
    witness: AtomicUsize,
    witness_value: AtomicU8,
    path: AtomicPtr<PathBuf>,
    is_cut: AtomicBool,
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

/// Whether any mapping is known to be cut, or `faults` at its last byte. It takes no lock and does not allocate.
#[cfg(unix)]
pub(super) fn any_cut(faults: impl Fn(usize) -> bool) -> bool {
    // The mark comes before the zeros, so it is read after them.
    entries().any(|entry| entry.range().is_some_and(|range| faults(range.end - 1) || entry.is_cut.load(SeqCst)))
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

    /// An entry that changes meanwhile is passed over: nobody can be reading its mapping.
    fn range(&self) -> Option<std::ops::Range<usize>> {
        let version = self.version.load(SeqCst);
        let range = self.start.load(SeqCst)..self.end.load(SeqCst);
        (version % 2 == 1 && self.version.load(SeqCst) == version).then_some(range)
    }

    pub fn mark_cut(&self) {
        self.is_cut.store(true, SeqCst);
    }
}

/// Keeps a mapping in the list. It must be dropped before the mapping is.
pub(super) struct Watch(&'static Entry);

impl Watch {
    /// `mapped` is a whole mapping, and not empty.
    pub fn new(mapped: &[u8], path: PathBuf) -> Self {
        let entry = Entry::claim();
        let start = mapped.as_ptr().expose_provenance();
        entry.start.store(start, SeqCst);
        entry.end.store(start + mapped.len(), SeqCst);
        entry.path.store(Box::into_raw(Box::new(path)), SeqCst);
        entry.is_cut.store(false, SeqCst);
        entry.version.fetch_add(1, SeqCst);
        // Only now may the mapping be read. Nobody else has its bytes yet, so nobody looks at the witness.
        let last_page = (mapped.len() - 1) / SMALLEST_PAGE * SMALLEST_PAGE;
        let witness = last_page + mapped[last_page..].iter().rposition(|&byte| byte != 0).unwrap_or(0);
        entry.witness.store(start + witness, SeqCst);
        entry.witness_value.store(mapped[witness], SeqCst);
        Self(entry)
    }

    /// # Safety
    /// The mapping must stay alive during the call.
    unsafe fn check_entry(entry: &Entry) -> Result<()> {
        // SAFETY: the witness is a byte of the mapping, which is alive.
        let value = unsafe { ptr::with_exposed_provenance::<u8>(entry.witness.load(SeqCst)).read_volatile() };
        if value == 0 && entry.witness_value.load(SeqCst) != 0 {
            entry.mark_cut();
        }
        // The read above may have run the handler, on this thread.
        std::sync::atomic::compiler_fence(SeqCst);
        if !entry.is_cut.load(SeqCst) {
            return Ok(());
        }
        // SAFETY: the path is freed when the watch is dropped, along with the mapping.
        Err(truncated().in_file(unsafe { &*entry.path.load(SeqCst) }))
    }

    pub fn check(&self) -> Result<()> {
        // SAFETY: a watch is dropped before its mapping.
        unsafe { Self::check_entry(self.0) }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.version.fetch_add(1, SeqCst);
        // SAFETY: `new` made the box, and only those who hold bytes of the mapping read it.
        drop(unsafe { Box::from_raw(self.0.path.load(SeqCst)) });
        self.0.is_taken.store(false, SeqCst);
    }
}

#[cold]
pub(super) fn truncated() -> Error {
    Error::new(ErrorKind::Io, "the file was truncated, or its storage failed, while it was being read")
        .with_hint("if another program rewrites or rotates it, split a copy")
}

/// Says whether `bytes` have been true to their file. Call it after using them, since a mapped file that has been
/// truncated reads as zeros. Bytes that are not mapped always pass. It takes no lock and makes no system call.
///
/// The library's calls that return a `Result` do this themselves.
///
/// # Errors
/// If the bytes are part of a file that this library mapped, and the file has been truncated since.
pub fn check_mapped(bytes: &[u8]) -> Result<()> {
    match bytes.first().and_then(|first| find(ptr::from_ref(first).addr())) {
        // SAFETY: `bytes` is borrowed from the mapping, and so keeps it alive.
        Some((entry, _)) => unsafe { Watch::check_entry(entry) },
        None => Ok(()),
    }
}

/// [`check_mapped`] for many slices, in time that goes with their number. It looks at none if no file is mapped.
///
/// # Errors
/// As for [`check_mapped`].
pub fn check_all_mapped<'a>(slices: impl IntoIterator<Item = &'a [u8]>) -> Result<()> {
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
            check_mapped(slice)?;
            (*is_checked, unchecked) = (true, unchecked - 1);
        }
    }
    Ok(())
}
