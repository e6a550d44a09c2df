//! One set in memory: a header, its identifier, and a slot for each index.
//!
//! A slot goes from empty to a fragment or to sealed, once. The count goes from unknown to a number, once. Who owns the
//! fragments in the slots, and who may read them, is the subject of `state`.

use std::alloc::Layout;
use std::mem::offset_of;
use std::ptr::NonNull;
use std::slice;

use super::pages::{Pages, is_filled};
use super::pool;
use super::sync::{AtomicPtr, AtomicU64, EMPTY, Guard, TINY, Word, prefetch, prefetch_to_write};
use crate::fragment::{Fragment, Parts, Piece};

/// A set of up to this many fragments has all its slots inline, in its own allocation.
const MAX_INLINE: u64 = if TINY { 3 } else { 32 };
/// The inline slots of a larger set, or of one whose count is not known yet. The others are in pages.
const DEFAULT_INLINE: u64 = if TINY { 1 } else { 8 };

/// The count while no fragment has told it. No set has this many.
pub(super) const UNKNOWN: u64 = 0;

const CACHE_LINE: usize = 64;
const LINE_SLOTS: usize = if TINY { 2 } else { CACHE_LINE / size_of::<AtomicPtr>() };

/// The start of a set's allocation, which is laid out by cache lines:
///
/// ```text
/// ... hash .. kept | state .. identifier | inline slots | more slots
///     seldom used    only read by a push   written by each push
/// ```
///
/// The middle line has room for a UUID. Threads that fill the slots thus contend for nothing else.
#[repr(C)]
pub(super) struct Header {
    hash: u64,
    /// The clock's time when the first fragment came.
    created: u64,
    /// Every index below this has arrived. It may lag behind, and only says where the next search can start.
    filled: AtomicU64,
    /// The slots from `inline_len` on.
    pub pages: Pages,
    /// The slots for pieces, by [`Piece::key`].
    pub pieces: Pages,
    /// The bytes that the set has reserved under `max_bytes`.
    pub charged: AtomicU64,
    /// Null, or boxed clones of the fragments, for threads that were reading them when they were taken out.
    pub kept: AtomicPtr,
    pub state: AtomicU64,
    pub count: AtomicU64,
    identifier_len: usize,
    inline_len: u8,
    /// Whether the set counts towards `max_sets`.
    pub takes_room: bool,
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
    pub guard: &'g Guard,
}

/// Names one slot of a set.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Index(u64),
    Piece(u64),
}

/// Starts to fetch a fragment's parts.
#[inline]
pub(super) fn prefetch_parts(fragment: &Fragment) {
    let start = fragment.as_word().cast::<u8>();
    for line in 0..=size_of::<Parts>().div_ceil(CACHE_LINE) {
        prefetch(start.wrapping_add((line * CACHE_LINE).min(size_of::<Parts>() - 1)));
    }
}

#[inline]
fn inline_start(identifier_len: usize) -> usize {
    LINE_START + (IDENTIFIER_START - LINE_START + identifier_len).next_multiple_of(CACHE_LINE)
}

/// The whole allocation. It has spare room to align the set in, as allocators are slow to do that.
#[inline]
fn layout(identifier_len: usize, inline_len: u8) -> Layout {
    let slots = usize::from(inline_len) * size_of::<AtomicPtr>();
    let size = CACHE_LINE - align_of::<Header>() + inline_start(identifier_len) + slots;
    Layout::from_size_align(size, align_of::<Header>()).expect("the identifier fits in memory")
}

/// What a set starts with.
pub(super) struct NewSet<'a> {
    pub identifier: &'a [u8],
    pub hash: u64,
    pub count: Option<u64>,
    pub created: u64,
    pub state: u64,
    pub charged: u64,
    pub takes_room: bool,
}

impl<'g> Set<'g> {
    /// Allocates a set with empty slots, which the caller shares or frees.
    #[inline]
    pub fn allocate(new: NewSet, guard: &'g Guard) -> Self {
        let identifier = new.identifier;
        let inline_len = new.count.filter(|&count| count <= MAX_INLINE).unwrap_or(DEFAULT_INLINE) as u8;
        // SAFETY: the layout is not empty.
        let memory = unsafe { pool::allocate(layout(identifier.len(), inline_len)) };
        let padding = (memory.addr().get() + LINE_START).wrapping_neg() % CACHE_LINE;
        let header = Header {
            hash: new.hash,
            created: new.created,
            filled: AtomicU64::new(0),
            pages: Pages::default(),
            pieces: Pages::default(),
            charged: AtomicU64::new(new.charged),
            kept: AtomicPtr::default(),
            state: AtomicU64::new(new.state),
            count: AtomicU64::new(new.count.unwrap_or(UNKNOWN)),
            identifier_len: identifier.len(),
            inline_len,
            takes_room: new.takes_room,
            padding: padding as u8,
            identifier: [],
        };
        // SAFETY: past the padding, the layout has aligned room for the three things that are written, in that order.
        unsafe {
            let (memory, start) = (memory.add(padding), inline_start(identifier.len()));
            memory.cast().write(header);
            memory.add(IDENTIFIER_START).as_ptr().copy_from_nonoverlapping(identifier.as_ptr(), identifier.len());
            (0..inline_len.into()).for_each(|at| memory.add(start).cast().add(at).write(AtomicPtr::default()));
            Self { header: memory.cast(), guard }
        }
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
        // SAFETY: `allocate` wrote the header, and allocated it with this layout. Slots need no dropping.
        unsafe {
            let header = word.cast::<Header>().read();
            let memory = NonNull::new_unchecked(word.cast::<u8>()).sub(header.padding.into());
            pool::free(memory, layout(header.identifier_len, header.inline_len));
        }
    }

    #[inline]
    pub fn header(self) -> &'g Header {
        // SAFETY: the set lives as long as the guard.
        unsafe { self.header.as_ref() }
    }

    #[inline]
    pub fn identifier(self) -> &'g [u8] {
        // SAFETY: `allocate` copied this many bytes there.
        unsafe {
            slice::from_raw_parts(self.header.byte_add(IDENTIFIER_START).cast().as_ptr(), self.header().identifier_len)
        }
    }

    #[inline]
    pub fn inline_slots(self) -> &'g [AtomicPtr] {
        let Header { identifier_len, inline_len, .. } = *self.header();
        let start = inline_start(identifier_len);
        // SAFETY: `allocate` wrote this many slots there.
        unsafe { slice::from_raw_parts(self.header.byte_add(start).cast().as_ptr(), inline_len.into()) }
    }

    /// Starts to fetch what a push of the fragment will touch, if this is its set.
    #[inline]
    pub fn prefetch(self, fragment: &Fragment) {
        let (start, slots) = (self.word().cast::<u8>(), inline_start(fragment.set().as_bytes().len()));
        prefetch(start.wrapping_add(LINE_START));
        prefetch(start.wrapping_add(slots - 1));
        prefetch_to_write(
            start.wrapping_add(slots).cast::<AtomicPtr>().wrapping_add((fragment.index() % MAX_INLINE) as usize),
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
    pub fn count(self) -> Option<u64> {
        Some(self.header().count.load()).filter(|&count| count != UNKNOWN)
    }

    /// Sets the count if it is unknown. Returns whether it is now this one.
    pub fn set_count(self, count: u64) -> bool {
        self.header().count.compare_exchange(UNKNOWN, count).err().is_none_or(|known| known == count)
    }

    /// The slot with this key, and those that lie right after it in memory. With `grow`, a missing page is added.
    #[inline(always)]
    fn slots_from(self, key: Key, grow: bool) -> Option<&'g [AtomicPtr]> {
        let inline = self.inline_slots();
        match key {
            Key::Index(index) if index < inline.len() as u64 => Some(&inline[index as usize..]),
            Key::Index(index) => self.header().pages.run(index, grow, self.guard),
            Key::Piece(key) => self.header().pieces.run(key, grow, self.guard),
        }
    }

    /// What the slot holds.
    pub fn get(self, key: Key) -> Word {
        self.slots_from(key, false).map_or(EMPTY, |slots| slots[0].load())
    }

    /// Puts the fragment in the slot if that is empty. If this returns true, the caller must forget the fragment.
    #[inline(always)]
    pub fn place(self, fragment: &Fragment, key: Key) -> bool {
        self.slots_from(key, true).is_some_and(|slots| slots[0].compare_exchange(EMPTY, fragment.as_word()).is_ok())
    }

    /// The slots for indexes, in order. `read` is as for [`Pages::slots`].
    pub fn slots(self, read: fn(&AtomicPtr) -> Word) -> impl Iterator<Item = (u64, &'g AtomicPtr)> {
        (0..).zip(self.inline_slots()).chain(self.header().pages.slots(read, self.guard))
    }

    /// The indexes that have arrived, in order.
    pub fn arrived(self) -> impl Iterator<Item = u64> {
        self.slots(AtomicPtr::load).filter(|(_, slot)| is_filled(slot.load())).map(|(index, _)| index)
    }

    /// Whether every index below the count has arrived. The slots beside `index` are in the cache, so they are read first.
    #[inline(always)]
    pub fn is_complete(self, index: u64) -> bool {
        let Some(count) = self.count() else { return false };
        let inline = self.inline_slots();
        if count > inline.len() as u64 {
            return self.first_missing(count) >= count;
        }
        let inline = &inline[..count as usize];
        // The lowest word tells, without a branch for each slot, which the processor could not predict.
        let is_full = |slots: &[AtomicPtr]| slots.iter().map(AtomicPtr::load).min().is_none_or(is_filled);
        let (lines, _) = inline.as_chunks::<LINE_SLOTS>();
        lines.get(index as usize / LINE_SLOTS).is_none_or(|line| is_full(line)) && is_full(inline)
    }

    /// Whether `index` is the only one below `count` that has not arrived.
    pub fn lacks_only(self, index: u64, count: u64) -> bool {
        self.first_missing(count) == index && self.next_missing(index + 1, count) >= count
    }

    /// The first index that has not arrived, or at least `count`. All calls together read each slot about once.
    #[inline(never)]
    fn first_missing(self, count: u64) -> u64 {
        let start = self.header().filled.load();
        let missing = self.next_missing(start, count);
        if start < missing && missing < count {
            self.header().filled.fetch_max(missing);
        }
        missing
    }

    fn next_missing(self, mut index: u64, count: u64) -> u64 {
        while index < count
            && let Some(slots) = self.slots_from(Key::Index(index), false)
        {
            let filled = slots.iter().take_while(|slot| is_filled(slot.load())).count();
            index += filled as u64;
            if filled < slots.len() {
                break;
            }
        }
        index
    }

    /// Whether all the other pieces of this one's message have arrived.
    ///
    /// The search goes outwards in both directions and stops at the nearest hole. In any order of arrival, n pieces
    /// thus take O(n log n) steps together.
    pub fn has_other_pieces(self, piece: &Piece) -> bool {
        let has = |number| is_filled(self.get(Key::Piece(Piece { number, ..*piece }.key())));
        let (mut before, mut after) = ((0..piece.number).rev(), piece.number + 1..piece.count);
        loop {
            match (before.next(), after.next()) {
                (None, None) => return true,
                (before, after) if before.is_none_or(has) && after.is_none_or(has) => {}
                _ => return false,
            }
        }
    }
}
