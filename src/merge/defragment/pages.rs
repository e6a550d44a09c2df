//! A sparse array of slots with 64-bit indexes, which grows by one compare-and-swap and never moves a slot.
//!
//! The slots lie in pages of 32, and the pages form a digital search tree. The hexadecimal digits of a page's number,
//! lowest first, pick a child at each level, and the page sits at the first place on that path that was free. Page 0x21
//! is the root, or else the root's child 1, or else that page's child 2. So a lone huge index costs one page, and ten
//! million indexes are five or six pages deep.

use super::sync::{AtomicPtr, EMPTY, Guard, TINY, Word};

/// Marks a slot, or the place for a page, that was empty when its set closed. Nothing can be put there any more.
pub(super) const SEALED: Word = std::ptr::without_provenance_mut(1);

const PAGE_SLOTS: u64 = if TINY { 2 } else { 32 };
const CHILDREN: u64 = if TINY { 2 } else { 16 };

/// Whether the word is neither [`EMPTY`] nor [`SEALED`].
#[inline]
pub(super) fn is_filled(word: Word) -> bool {
    word.addr() > SEALED.addr()
}

/// Seals the slot if it is empty, and gives what it holds from now on.
pub(super) fn seal(slot: &AtomicPtr) -> Word {
    match slot.load() {
        EMPTY => slot.compare_exchange(EMPTY, SEALED).err().unwrap_or(SEALED),
        word => word,
    }
}

#[derive(Default)]
#[repr(C)]
struct Page {
    number: u64,
    children: [AtomicPtr; CHILDREN as usize],
    slots: [AtomicPtr; PAGE_SLOTS as usize],
}

/// Owns its pages, but not what their slots point to. As [`retire`](Self::retire) frees the pages once no thread is
/// pinned, a slot is lent only for as long as the guard.
#[derive(Default)]
pub(super) struct Pages(AtomicPtr);

impl Pages {
    /// The slots from `index` to the end of its page. With `grow`, a missing page is added unless the tree is sealed.
    pub fn run<'g>(&'g self, index: u64, grow: bool, _: &'g Guard) -> Option<&'g [AtomicPtr]> {
        let number = index / PAGE_SLOTS;
        let (mut place, mut path) = (&self.0, number);
        loop {
            let mut word = place.load();
            if word == EMPTY && grow {
                word = Self::add(place, number);
            }
            // SAFETY: a filled place holds a page, which lives as long as the tree and the guard.
            let page = is_filled(word).then(|| unsafe { &*word.cast::<Page>() })?;
            if page.number == number {
                return Some(&page.slots[(index % PAGE_SLOTS) as usize..]);
            }
            (place, path) = (&page.children[(path % CHILDREN) as usize], path / CHILDREN);
        }
    }

    /// Tries to add a page at an empty place. Returns what the place holds afterwards, which may be another thread's page.
    #[cold]
    fn add(place: &AtomicPtr, number: u64) -> Word {
        let page = Box::into_raw(Box::new(Page { number, ..Page::default() }));
        let Err(winner) = place.compare_exchange(EMPTY, page.cast()) else { return page.cast() };
        // SAFETY: the box was never shared.
        drop(unsafe { Box::from_raw(page) });
        winner
    }

    /// Every slot with its index, in order. `read` reads a page's place: [`AtomicPtr::load`], or [`seal`] to end growth.
    pub fn slots<'g>(
        &'g self,
        read: fn(&AtomicPtr) -> Word,
        _: &'g Guard,
    ) -> impl Iterator<Item = (u64, &'g AtomicPtr)> {
        // SAFETY: the pages live as long as the tree and the guard.
        let mut pages: Vec<_> = self.all(read).into_iter().map(|page| unsafe { &*page }).collect();
        pages.sort_unstable_by_key(|page| page.number);
        pages.into_iter().flat_map(|page| (page.number * PAGE_SLOTS..=u64::MAX).zip(&page.slots))
    }

    /// The caller is pinned, or has the tree to itself.
    fn all(&self, read: fn(&AtomicPtr) -> Word) -> Vec<*mut Page> {
        let page_at = |place| Some(read(place)).filter(|&word| is_filled(word)).map(Word::cast::<Page>);
        let mut pages = Vec::from_iter(page_at(&self.0));
        let mut visited = 0;
        while let Some(&page) = pages.get(visited) {
            // SAFETY: a filled place holds a page, and none is freed during the call.
            pages.extend(unsafe { &(*page).children }.iter().filter_map(page_at));
            visited += 1;
        }
        pages
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !is_filled(self.0.load())
    }

    /// Leaves the tree empty and sealed.
    pub fn retire(&self, guard: &Guard) {
        let detached = Self(AtomicPtr::new(self.0.swap(SEALED)));
        // SAFETY: only threads that are pinned now can still reach the pages, and any thread may free them.
        unsafe { guard.defer_unchecked(move || drop(detached)) };
        guard.flush();
    }
}

impl Drop for Pages {
    #[inline]
    fn drop(&mut self) {
        if !self.is_empty() {
            // SAFETY: each page is a box in one place of this tree, which nobody else can reach.
            self.all(AtomicPtr::load).into_iter().for_each(|page| drop(unsafe { Box::from_raw(page) }));
        }
    }
}
