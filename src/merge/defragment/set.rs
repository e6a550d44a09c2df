//! One set: a slot for each index, and the rules for filling and closing them.
//!
//! A slot goes from empty to a fragment or to sealed, once. The count goes from unknown to a number, once. The set
//! owns the fragments in its slots until one thread claims it; from then on the slots only say what was there.

use std::alloc::Layout;
use std::mem::{ManuallyDrop, offset_of};
use std::ptr::NonNull;
use std::slice;

use super::pages::{Pages, SEALED, is_filled, seal};
use super::pool;
use super::sync::{AtomicPtr, AtomicU64, EMPTY, Guard, TINY, Word, prefetch, prefetch_to_write};
use crate::fragment::{Fragment, Parts};

/// The largest set that has all its slots beside its header, and the slots that any other has there.
const MAX_INLINE: u64 = if TINY { 3 } else { 32 };
const DEFAULT_INLINE: u64 = if TINY { 1 } else { 8 };

/// In the state: pushes that start from now on are late.
const CLOSED: u64 = 1;
/// In the state: one thread has taken the fragments.
const CLAIMED: u64 = 2;
/// The rest of the state counts the threads that are cloning a held fragment, in units of this.
const READER: u64 = 4;

/// The count while no fragment has told it. No set has this many.
const UNKNOWN: u64 = 0;

const CACHE_LINE: usize = 64;
const LINE_SLOTS: usize = if TINY { 2 } else { CACHE_LINE / size_of::<AtomicPtr>() };

/// One allocation holds this, the identifier and the inline slots. A cache line starts at `state`, and has all that a push
/// only reads, a UUID included. The slots start another, so that threads that fill them fight over nothing else.
#[repr(C)]
struct Header {
    hash: u64,
    created: u64,
    /// Every index below this has arrived. It may lag, and only spares the next look its start.
    filled: AtomicU64,
    /// The slots from `inline_len` on.
    pages: Pages,
    state: AtomicU64,
    count: AtomicU64,
    identifier_len: usize,
    inline_len: u8,
    /// Whether the first fragment had the count, in which case there can be no strays.
    created_with_count: bool,
    /// The bytes of the allocation that come before the header.
    padding: u8,
    identifier: [u8; 0],
}

const LINE_START: usize = offset_of!(Header, state);
const IDENTIFIER_START: usize = offset_of!(Header, identifier);

/// A set, lent for as long as the guard.
#[derive(Clone, Copy)]
pub(super) struct Set<'g> {
    header: NonNull<Header>,
    guard: &'g Guard,
}

/// What a closed set held, in order of index.
pub(crate) struct Contents {
    pub fragments: Vec<Fragment>,
    pub strays: Vec<Fragment>,
    pub count: Option<u64>,
}

/// Starts to fetch a fragment's parts.
#[inline]
pub(super) fn prefetch_parts(fragment: &Fragment) {
    let start = fragment.as_word().cast::<u8>();
    (0..size_of::<Parts>())
        .step_by(CACHE_LINE)
        .chain([size_of::<Parts>() - 1])
        .for_each(|at| prefetch(start.wrapping_add(at)));
}

#[inline]
fn inline_start(identifier_len: usize) -> usize {
    LINE_START + (IDENTIFIER_START - LINE_START + identifier_len).next_multiple_of(CACHE_LINE)
}

/// The whole allocation. It has room to align the set in, as allocators are slow to do that.
#[inline]
fn layout(identifier_len: usize, inline_len: u8) -> Layout {
    let size = CACHE_LINE - align_of::<Header>()
        + inline_start(identifier_len)
        + usize::from(inline_len) * size_of::<AtomicPtr>();
    Layout::from_size_align(size, align_of::<Header>()).expect("the identifier fits in memory")
}

impl<'g> Set<'g> {
    /// A set whose slot holds `first`. The caller forgets that fragment once it has shared the set.
    pub fn new(first: &Fragment, hash: u64, created: u64, guard: &'g Guard) -> Self {
        let (identifier, index, count) = (first.set().as_bytes(), first.index(), first.count());
        let inline_len = count.filter(|&count| count <= MAX_INLINE).unwrap_or(DEFAULT_INLINE) as u8;
        // SAFETY: the layout is not empty.
        let memory = unsafe { pool::allocate(layout(identifier.len(), inline_len)) };
        let padding = (memory.addr().get() + LINE_START).wrapping_neg() % CACHE_LINE;
        let header = Header {
            hash,
            state: AtomicU64::new(0),
            count: AtomicU64::new(count.unwrap_or(UNKNOWN)),
            filled: AtomicU64::new(0),
            pages: Pages::default(),
            created,
            identifier_len: identifier.len(),
            inline_len,
            created_with_count: count.is_some(),
            padding: padding as u8,
            identifier: [],
        };
        // SAFETY: past the padding, the layout has aligned room for the three things that are written, in that order.
        let set = unsafe {
            let (memory, start) = (memory.add(padding), inline_start(identifier.len()));
            memory.cast().write(header);
            memory.add(IDENTIFIER_START).as_ptr().copy_from_nonoverlapping(identifier.as_ptr(), identifier.len());
            (0..inline_len.into()).for_each(|at| memory.add(start).cast().add(at).write(AtomicPtr::default()));
            Self { header: memory.cast(), guard }
        };
        set.place(first, index).expect("a new set is empty");
        set
    }

    /// # Safety
    /// `word` is the [`word`](Self::word) of a set that was not yet retired when `guard` was pinned.
    #[inline]
    pub unsafe fn at(word: Word, guard: &'g Guard) -> Self {
        // SAFETY: a set's address is not null.
        Self { header: unsafe { NonNull::new_unchecked(word.cast()) }, guard }
    }

    #[inline]
    pub fn word(self) -> Word {
        self.header.as_ptr().cast()
    }

    /// Frees a set, but no fragment.
    ///
    /// # Safety
    /// `word` is a set that nobody uses afterwards.
    pub unsafe fn free(word: Word) {
        // SAFETY: `new` wrote the header, and allocated it with this layout. Slots need no dropping.
        unsafe {
            let header = word.cast::<Header>().read();
            let memory = NonNull::new_unchecked(word.cast::<u8>()).sub(header.padding.into());
            pool::free(memory, layout(header.identifier_len, header.inline_len));
        }
    }

    #[inline]
    fn header(self) -> &'g Header {
        // SAFETY: the set lives as long as the guard.
        unsafe { self.header.as_ref() }
    }

    #[inline]
    pub fn identifier(self) -> &'g [u8] {
        // SAFETY: `new` copied this many bytes there.
        unsafe {
            slice::from_raw_parts(self.header.byte_add(IDENTIFIER_START).cast().as_ptr(), self.header().identifier_len)
        }
    }

    #[inline]
    fn inline(self) -> &'g [AtomicPtr] {
        let Header { identifier_len, inline_len, .. } = *self.header();
        let start = inline_start(identifier_len);
        // SAFETY: `new` wrote this many slots there.
        unsafe { slice::from_raw_parts(self.header.byte_add(start).cast().as_ptr(), inline_len.into()) }
    }

    /// Starts to fetch what a push of the fragment will touch, if this is its set.
    #[inline]
    pub fn prefetch(self, fragment: &Fragment) {
        let (start, inline) = (self.word().cast::<u8>(), inline_start(fragment.set().as_bytes().len()));
        prefetch(start.wrapping_add(LINE_START));
        prefetch(start.wrapping_add(inline - 1));
        prefetch_to_write(
            start.wrapping_add(inline).cast::<AtomicPtr>().wrapping_add((fragment.index() % MAX_INLINE) as usize),
        );
    }

    #[inline]
    pub fn hash(self) -> u64 {
        self.header().hash
    }

    pub fn created(self) -> u64 {
        self.header().created
    }

    #[inline]
    pub fn is_open(self) -> bool {
        self.header().state.load() & CLOSED == 0
    }

    #[inline]
    pub fn count(self) -> Option<u64> {
        Some(self.header().count.load()).filter(|&count| count != UNKNOWN)
    }

    /// The count that the set's first fragment had.
    pub fn first_count(self) -> Option<u64> {
        self.count().filter(|_| self.header().created_with_count)
    }

    /// Sets the count if it is unknown. Gives whether it is now this one.
    pub fn set_count(self, count: u64) -> bool {
        self.header().count.compare_exchange(UNKNOWN, count).err().is_none_or(|known| known == count)
    }

    /// The slot at `index`, and those that lie right after it.
    #[inline]
    fn run(self, index: u64, grow: bool) -> Option<&'g [AtomicPtr]> {
        let inline = self.inline();
        if index < inline.len() as u64 {
            return Some(&inline[index as usize..]);
        }
        self.header().pages.run(index, grow, self.guard)
    }

    /// What the slot holds.
    pub fn get(self, index: u64) -> Word {
        self.run(index, false).map_or(EMPTY, |run| run[0].load())
    }

    /// Puts the fragment in its slot, after which the caller must forget it, or gives what is there.
    #[inline]
    pub fn place(self, fragment: &Fragment, index: u64) -> Result<Word, Word> {
        self.run(index, true).ok_or(SEALED)?[0].compare_exchange(EMPTY, fragment.as_word())
    }

    /// A clone of the fragment at `index`, unless there is none or the set has been claimed.
    pub fn held(self, index: u64) -> Option<Fragment> {
        let state = &self.header().state;
        let word = if state.fetch_add(READER) & CLAIMED == 0 { self.get(index) } else { EMPTY };
        // SAFETY: the set owned the fragment when this thread became a reader, and whoever claims the set while it has
        // readers keeps that reference alive until they are no longer pinned. It is not dropped here.
        let held = is_filled(word).then(|| ManuallyDrop::new(unsafe { Fragment::from_word(word, index) }));
        let clone = held.as_deref().cloned();
        state.fetch_sub(READER);
        clone
    }

    /// Whether every index below `count` has arrived. The cache line of `index` is at hand, and mostly tells.
    #[inline]
    fn has_all(self, count: u64, index: u64) -> bool {
        let inline = self.inline();
        if count > inline.len() as u64 {
            return self.has_all_paged(count);
        }
        let inline = &inline[..count as usize];
        // With no branch for each slot, as none could be predicted.
        let is_full = |line: &[AtomicPtr]| line.iter().fold(true, |is_full, slot| is_full & is_filled(slot.load()));
        inline.chunks(LINE_SLOTS).nth(index as usize / LINE_SLOTS).is_none_or(is_full) && is_full(inline)
    }

    /// All calls together look at each slot about once.
    fn has_all_paged(self, count: u64) -> bool {
        let start = self.header().filled.load();
        let mut next = start;
        while next < count
            && let Some(run) = self.run(next, false)
        {
            let filled = run.iter().take_while(|slot| is_filled(slot.load())).count();
            next += filled as u64;
            if filled < run.len() {
                break;
            }
        }
        if start < next && next < count {
            self.header().filled.fetch_max(next);
        }
        next >= count
    }

    /// Whether the set is complete, after a push at `index`.
    #[inline]
    pub fn is_complete(self, index: u64) -> bool {
        self.count().is_some_and(|count| self.has_all(count, index))
    }

    /// Takes the fragments out of a complete set, unless another thread was first.
    pub fn take_complete(self) -> Option<Contents> {
        let has_readers = self.claim()?;
        if !self.header().created_with_count {
            self.seal();
        }
        Some(self.take(self.count(), has_readers))
    }

    /// Closes the set and takes the fragments out, unless another thread was first. A set that proves complete is left
    /// to the push that completed it.
    pub fn take_if_incomplete(self) -> Option<Contents> {
        self.header().state.fetch_or(CLOSED);
        self.seal();
        let count = self.count();
        if count.is_some_and(|count| self.has_all(count, 0)) {
            return None;
        }
        Some(self.take(count, self.claim()?))
    }

    /// The one step that decides who closes the set. It tells the winner whether there are readers.
    fn claim(self) -> Option<bool> {
        let before = self.header().state.fetch_or(CLOSED | CLAIMED);
        (before & CLAIMED == 0).then_some(before >= READER)
    }

    fn slots(self, read: fn(&AtomicPtr) -> Word) -> impl Iterator<Item = (u64, &'g AtomicPtr)> {
        (0..).zip(self.inline()).chain(self.header().pages.slots(read, self.guard))
    }

    /// Ends all change, even by pushes that found the set open.
    fn seal(self) {
        self.slots(seal).for_each(|(_, slot)| _ = seal(slot));
    }

    /// The indexes that have arrived, in order.
    pub fn arrived(self) -> impl Iterator<Item = u64> {
        self.slots(AtomicPtr::load).filter(|(_, slot)| is_filled(slot.load())).map(|(index, _)| index)
    }

    /// For the thread that claimed the set, once no slot can be filled any more.
    fn take(self, count: Option<u64>, has_readers: bool) -> Contents {
        let mut fragments = Vec::with_capacity(self.inline().len());
        let mut strays = Vec::new();
        let mut take_out = |(index, slot): (u64, &AtomicPtr)| {
            let word = slot.load();
            if is_filled(word) {
                let list = if count.is_none_or(|count| index < count) { &mut fragments } else { &mut strays };
                // SAFETY: the slot's fragment was forgotten by its push, and only this thread takes it over.
                let fragment = unsafe { Fragment::from_word(word, index) };
                // The merge reads the parts, and dropping it writes the reference count that lies before them.
                prefetch_parts(&fragment);
                prefetch_to_write(word.wrapping_byte_sub(2 * size_of::<usize>()));
                list.push(fragment);
            }
        };
        (0..).zip(self.inline()).for_each(&mut take_out);
        let pages = &self.header().pages;
        if !pages.is_empty() {
            pages.slots(AtomicPtr::load, self.guard).for_each(take_out);
            pages.retire(self.guard);
        }
        if has_readers {
            let kept = (fragments.clone(), strays.clone());
            // SAFETY: fragments may be dropped on any thread, at any time.
            unsafe { self.guard.defer_unchecked(move || drop(kept)) };
            self.guard.flush();
        }
        Contents { fragments, strays, count }
    }
}
