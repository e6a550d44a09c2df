//! Measures the most memory that is allocated at once. What C libraries allocate for themselves is not seen.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

// Plain counters: they guard no other data.
static LIVE: AtomicU64 = AtomicU64::new(0);
static PEAK: AtomicU64 = AtomicU64::new(0);

/// An allocation past this fails, as it would on a small machine.
const CAP: u64 = 1_000_000_000;

struct Capped;

// SAFETY: every call is passed on to the system's allocator, or fails with null.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = layout.size() as u64;
        let wanted = LIVE.load(Relaxed) + size;
        PEAK.fetch_max(wanted, Relaxed);
        if wanted > CAP {
            return std::ptr::null_mut();
        }
        LIVE.fetch_add(size, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size() as u64, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Capped = Capped;

/// The result of `work`, and the most that it had asked for at once. One piece of work is measured at a time.
pub fn peak_of<T>(work: impl FnOnce() -> T) -> (T, u64) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    (work(), PEAK.load(Relaxed).saturating_sub(before))
}

#[test]
fn a_freed_allocation_is_seen() {
    assert!(peak_of(|| drop(std::hint::black_box(vec![1_u8; 8 << 20]))).1 > 4 << 20);
}
