//! A pool for each thread, which keeps the memory of a few freed sets for the thread's next ones.
//!
//! Sets are freed in bursts, long after they were last touched. That overflows the allocator's own cache, and sends it
//! through cold neighbours to merge and split them again.

use std::alloc::{Layout, alloc, dealloc, handle_alloc_error};
use std::cell::RefCell;
use std::ptr::NonNull;

use super::sync::{TINY, prefetch_to_write};

/// One run of the collector frees up to this many sets.
const MAX_BLOCKS: usize = if TINY { 1 } else { 512 };
const MAX_BLOCK_SIZE: usize = 512;

struct Block(NonNull<u8>, Layout);

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: a block owns memory that was allocated with its layout.
        unsafe { dealloc(self.0.as_ptr(), self.1) };
    }
}

thread_local! {
    static POOL: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

/// Takes a block from the pool, or allocates one, and starts to fetch the block that is next.
///
/// # Safety
/// The layout is not empty.
#[inline]
pub(super) unsafe fn allocate(layout: Layout) -> NonNull<u8> {
    let pooled = POOL.try_with(|pool| {
        let mut pool = pool.borrow_mut();
        let block = pool.pop();
        if let Some(Block(next, layout)) = pool.last() {
            (0..layout.size()).step_by(64).for_each(|at| prefetch_to_write(next.as_ptr().wrapping_add(at)));
        }
        block
    });
    match pooled.ok().flatten().filter(|block| block.1 == layout) {
        Some(block) => std::mem::ManuallyDrop::new(block).0,
        // SAFETY: the caller's promise.
        None => NonNull::new(unsafe { alloc(layout) }).unwrap_or_else(|| handle_alloc_error(layout)),
    }
}

/// # Safety
/// The memory came from [`allocate`] with this layout, and is not used again.
#[inline]
pub(super) unsafe fn free(memory: NonNull<u8>, layout: Layout) {
    let block = Block(memory, layout);
    // A thread that is ending has no pool, and then the block is dropped.
    _ = POOL.try_with(|pool| {
        let mut pool = pool.borrow_mut();
        if pool.len() < MAX_BLOCKS && layout.size() <= MAX_BLOCK_SIZE {
            pool.push(block);
        }
    });
}
