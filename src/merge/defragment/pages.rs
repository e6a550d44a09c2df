//! A sparse array of slots with 64-bit indexes, which grows by one compare-and-swap and never moves a slot.
//!
//! Pages form a digital search tree: each sits at the first place that was free on the path that its number spells.
//! So a lone huge index costs one page, and ten million indexes are five or six pages deep.

use super::sync::{EMPTY, Guard, Slot, TINY, Word};

/// In a slot or in a page's place: it was empty, and stays so.
pub(super) const SEALED: Word = std::ptr::without_provenance_mut(1);

const PAGE_SLOTS: u64 = if TINY { 2 } else { 32 };
const CHILDREN: u64 = if TINY { 2 } else { 16 };

/// Whether the word is neither [`EMPTY`] nor [`SEALED`].
#[inline]
pub(super) fn is_filled(word: Word) -> bool {
    word.addr() > SEALED.addr()
}

/// Seals the slot if it is empty, and gives what it holds from now on.
pub(super) fn seal(slot: &Slot) -> Word {
    match slot.get() {
        EMPTY => slot.replace(EMPTY, SEALED).err().unwrap_or(SEALED),
        word => word,
    }
}

#[derive(Default)]
#[repr(C)]
struct Page {
    number: u64,
    children: [Slot; CHILDREN as usize],
    slots: [Slot; PAGE_SLOTS as usize],
}

/// Owns its pages, but not what their slots point to. As [`retire`](Self::retire) frees the pages once no thread is
/// pinned, a slot is lent only for as long as the guard.
#[derive(Default)]
pub(super) struct Pages(Slot);

impl Pages {
    /// The slot at `index` and those after it in its page, which is added if need be and `grow` says so.
    /// A sealed tree adds none.
    pub fn run<'g>(&'g self, index: u64, grow: bool, _: &'g Guard) -> Option<&'g [Slot]> {
        let number = index / PAGE_SLOTS;
        let (mut place, mut path) = (&self.0, number);
        loop {
            let mut word = place.get();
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

    /// Gives what is in the place afterwards, whoever put it there.
    #[cold]
    fn add(place: &Slot, number: u64) -> Word {
        let page = Box::into_raw(Box::new(Page { number, ..Page::default() }));
        let Err(winner) = place.replace(EMPTY, page.cast()) else { return page.cast() };
        // SAFETY: the box was never shared.
        drop(unsafe { Box::from_raw(page) });
        winner
    }

    /// Every slot with its index, in order. `read` reads a page's place: [`Slot::get`], or [`seal`] to end growth.
    pub fn slots<'g>(&'g self, read: fn(&Slot) -> Word, _: &'g Guard) -> impl Iterator<Item = (u64, &'g Slot)> {
        // SAFETY: the pages live as long as the tree and the guard.
        let mut pages: Vec<_> = self.all(read).into_iter().map(|page| unsafe { &*page }).collect();
        pages.sort_unstable_by_key(|page| page.number);
        pages.into_iter().flat_map(|page| (page.number * PAGE_SLOTS..=u64::MAX).zip(&page.slots))
    }

    /// The caller is pinned, or has the tree to itself.
    fn all(&self, read: fn(&Slot) -> Word) -> Vec<*mut Page> {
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
        !is_filled(self.0.get())
    }

    /// Leaves the tree empty and sealed.
    pub fn retire(&self, guard: &Guard) {
        let detached = Self(Slot::new(self.0.swap(SEALED)));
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
            self.all(Slot::get).into_iter().for_each(|page| drop(unsafe { Box::from_raw(page) }));
        }
    }
}
