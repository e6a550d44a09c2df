//! One set: a slot for each index, and the rules for filling and closing them.
//!
//! A slot goes from empty to a fragment or to sealed, once. The count goes from unknown to a number, once. The set
//! owns the fragments in its slots until one thread claims it; from then on the slots only say what was there.

use std::alloc::Layout;
use std::mem::{ManuallyDrop, offset_of};
use std::ptr::NonNull;
use std::slice;

use super::pages::{Pages, SEALED, is_filled, seal};
use super::spares;
use super::sync::{EMPTY, Guard, Number, Slot, TINY, Word, prefetch, prefetch_to_write};
use crate::fragment::{Fragment, Parts};

/// The largest set that has all its slots beside its header, and the slots that any other has there.
const MOST_NEAR: u64 = if TINY { 3 } else { 32 };
const USUAL_NEAR: u64 = if TINY { 1 } else { 8 };

/// In the state: pushes that start from now on are late.
const CLOSED: u64 = 1;
/// In the state: one thread has taken the fragments.
const CLAIMED: u64 = 2;
/// The rest of the state counts the threads that are cloning a held fragment, in units of this.
const READER: u64 = 4;

/// The count while no fragment has told it. No set has this many.
const UNKNOWN: u64 = 0;

const CACHE_LINE: usize = 64;
const LINE_SLOTS: usize = if TINY { 2 } else { CACHE_LINE / size_of::<Slot>() };

/// One allocation holds this, the identifier and the near slots. A cache line starts at `state`, and has all that a push
/// only reads, a UUID included. The slots start another, so that threads that fill them fight over nothing else.
#[repr(C)]
struct Header {
    hash: u64,
    born: u64,
    /// Every index below this has arrived. It may lag, and only spares the next look its start.
    filled: Number,
    /// The slots from `near_len` on.
    far: Pages,
    state: Number,
    count: Number,
    identifier_len: usize,
    near_len: u8,
    /// Whether the first fragment had the count, in which case there can be no strays.
    born_counted: bool,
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
fn near_start(identifier_len: usize) -> usize {
    LINE_START + (IDENTIFIER_START - LINE_START + identifier_len).next_multiple_of(CACHE_LINE)
}

/// The whole allocation. It has room to align the set in, as allocators are slow to do that.
#[inline]
fn layout(identifier_len: usize, near_len: u8) -> Layout {
    let size =
        CACHE_LINE - align_of::<Header>() + near_start(identifier_len) + usize::from(near_len) * size_of::<Slot>();
    Layout::from_size_align(size, align_of::<Header>()).expect("the identifier fits in memory")
}

impl<'g> Set<'g> {
    /// A set whose slot holds `first`. The caller forgets that fragment once it has shared the set.
    pub fn new(first: &Fragment, hash: u64, born: u64, guard: &'g Guard) -> Self {
        let (identifier, index, count) = (first.set().as_bytes(), first.index(), first.count());
        let near_len = count.filter(|&count| count <= MOST_NEAR).unwrap_or(USUAL_NEAR) as u8;
        // SAFETY: the layout is not empty.
        let memory = unsafe { spares::allocate(layout(identifier.len(), near_len)) };
        let padding = (memory.addr().get() + LINE_START).wrapping_neg() % CACHE_LINE;
        let header = Header {
            hash,
            state: Number::new(0),
            count: Number::new(count.unwrap_or(UNKNOWN)),
            filled: Number::new(0),
            far: Pages::default(),
            born,
            identifier_len: identifier.len(),
            near_len,
            born_counted: count.is_some(),
            padding: padding as u8,
            identifier: [],
        };
        // SAFETY: past the padding, the layout has aligned room for the three things that are written, in that order.
        let set = unsafe {
            let (memory, start) = (memory.add(padding), near_start(identifier.len()));
            memory.cast().write(header);
            memory.add(IDENTIFIER_START).as_ptr().copy_from_nonoverlapping(identifier.as_ptr(), identifier.len());
            (0..near_len.into()).for_each(|at| memory.add(start).cast().add(at).write(Slot::default()));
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
            spares::free(memory, layout(header.identifier_len, header.near_len));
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
    fn near(self) -> &'g [Slot] {
        let Header { identifier_len, near_len, .. } = *self.header();
        let start = near_start(identifier_len);
        // SAFETY: `new` wrote this many slots there.
        unsafe { slice::from_raw_parts(self.header.byte_add(start).cast().as_ptr(), near_len.into()) }
    }

    /// Starts to fetch what a push of the fragment will touch, if this is its set.
    #[inline]
    pub fn prefetch(self, fragment: &Fragment) {
        let (start, near) = (self.word().cast::<u8>(), near_start(fragment.set().as_bytes().len()));
        prefetch(start.wrapping_add(LINE_START));
        prefetch(start.wrapping_add(near - 1));
        prefetch_to_write(
            start.wrapping_add(near).cast::<Slot>().wrapping_add((fragment.index() % MOST_NEAR) as usize),
        );
    }

    #[inline]
    pub fn hash(self) -> u64 {
        self.header().hash
    }

    pub fn born(self) -> u64 {
        self.header().born
    }

    #[inline]
    pub fn is_open(self) -> bool {
        self.header().state.get() & CLOSED == 0
    }

    #[inline]
    pub fn count(self) -> Option<u64> {
        Some(self.header().count.get()).filter(|&count| count != UNKNOWN)
    }

    /// The count that the set's first fragment had.
    pub fn first_count(self) -> Option<u64> {
        self.count().filter(|_| self.header().born_counted)
    }

    /// Sets the count if it is unknown. Gives whether it is now this one.
    pub fn agree_on(self, count: u64) -> bool {
        self.header().count.replace(UNKNOWN, count).err().is_none_or(|known| known == count)
    }

    /// The slot at `index`, and those that lie right after it.
    #[inline]
    fn run(self, index: u64, grow: bool) -> Option<&'g [Slot]> {
        let near = self.near();
        if index < near.len() as u64 {
            return Some(&near[index as usize..]);
        }
        self.header().far.run(index, grow, self.guard)
    }

    /// What the slot holds.
    pub fn get(self, index: u64) -> Word {
        self.run(index, false).map_or(EMPTY, |run| run[0].get())
    }

    /// Puts the fragment in its slot, after which the caller must forget it, or gives what is there.
    #[inline]
    pub fn place(self, fragment: &Fragment, index: u64) -> Result<Word, Word> {
        self.run(index, true).ok_or(SEALED)?[0].replace(EMPTY, fragment.as_word())
    }

    /// A clone of the fragment at `index`, unless there is none or the set has been claimed.
    pub fn held(self, index: u64) -> Option<Fragment> {
        let state = &self.header().state;
        let word = if state.add(READER) & CLAIMED == 0 { self.get(index) } else { EMPTY };
        // SAFETY: the set owned the fragment when this thread became a reader, and whoever claims the set while it has
        // readers keeps that reference alive until they are no longer pinned. It is not dropped here.
        let held = is_filled(word).then(|| ManuallyDrop::new(unsafe { Fragment::from_word(word, index) }));
        let clone = held.as_deref().cloned();
        state.subtract(READER);
        clone
    }

    /// Whether every index below `count` has arrived. The cache line of `index` is at hand, and mostly tells.
    #[inline]
    fn has_all(self, count: u64, index: u64) -> bool {
        let near = self.near();
        if count > near.len() as u64 {
            return self.has_all_far(count);
        }
        let near = &near[..count as usize];
        // With no branch for each slot, as none could be predicted.
        let is_full = |line: &[Slot]| line.iter().fold(true, |is_full, slot| is_full & is_filled(slot.get()));
        near.chunks(LINE_SLOTS).nth(index as usize / LINE_SLOTS).is_none_or(is_full) && is_full(near)
    }

    /// All calls together look at each slot about once.
    fn has_all_far(self, count: u64) -> bool {
        let start = self.header().filled.get();
        let mut next = start;
        while next < count
            && let Some(run) = self.run(next, false)
        {
            let filled = run.iter().take_while(|slot| is_filled(slot.get())).count();
            next += filled as u64;
            if filled < run.len() {
                break;
            }
        }
        if start < next && next < count {
            self.header().filled.raise(next);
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
        if !self.header().born_counted {
            self.seal();
        }
        Some(self.take(self.count(), has_readers))
    }

    /// Closes the set and takes the fragments out, unless another thread was first. A set that proves complete is left
    /// to the push that completed it.
    pub fn take_if_incomplete(self) -> Option<Contents> {
        self.header().state.set_bits(CLOSED);
        self.seal();
        let count = self.count();
        if count.is_some_and(|count| self.has_all(count, 0)) {
            return None;
        }
        Some(self.take(count, self.claim()?))
    }

    /// The one step that decides who closes the set. It tells the winner whether there are readers.
    fn claim(self) -> Option<bool> {
        let before = self.header().state.set_bits(CLOSED | CLAIMED);
        (before & CLAIMED == 0).then_some(before >= READER)
    }

    fn slots(self, read: fn(&Slot) -> Word) -> impl Iterator<Item = (u64, &'g Slot)> {
        (0..).zip(self.near()).chain(self.header().far.slots(read, self.guard))
    }

    /// Ends all change, even by pushes that found the set open.
    fn seal(self) {
        self.slots(seal).for_each(|(_, slot)| _ = seal(slot));
    }

    /// The indexes that have arrived, in order.
    pub fn arrived(self) -> impl Iterator<Item = u64> {
        self.slots(Slot::get).filter(|(_, slot)| is_filled(slot.get())).map(|(index, _)| index)
    }

    /// For the thread that claimed the set, once no slot can be filled any more.
    fn take(self, count: Option<u64>, has_readers: bool) -> Contents {
        let mut fragments = Vec::with_capacity(self.near().len());
        let mut strays = Vec::new();
        let mut take_out = |(index, slot): (u64, &Slot)| {
            let word = slot.get();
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
        (0..).zip(self.near()).for_each(&mut take_out);
        let far = &self.header().far;
        if !far.is_empty() {
            far.slots(Slot::get, self.guard).for_each(take_out);
            far.retire(self.guard);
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
