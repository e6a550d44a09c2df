//! All that the defragmenter shares between threads goes through here, so that tests can run the real code: loom
//! swaps in its atomics, and the unit tests stop a thread before any step.
//!
//! Every access is sequentially consistent. A push writes its slot and then reads the others, and of two such pushes
//! one must see both; release and acquire do not promise that. On x86-64 it costs nothing.
//!
//! Loom weakens such loads to acquire, and skips some orders of a load and another thread's write. So under loom a load
//! is a write of the same value, which always reads the latest and is tried in every order.

#[cfg(not(loom))]
use std::sync::atomic;
use std::sync::atomic::Ordering::SeqCst;

#[cfg(loom)]
use loom::sync::atomic;

#[cfg(loom)]
pub(super) use self::model::{Clock, Guard, pin, reclaim};
#[cfg(not(loom))]
pub(super) use self::real::{Clock, Guard, pin};

/// Under test the tables are tiny, so that a handful of fragments reaches every path.
pub(super) const TINY: bool = cfg!(any(test, loom));

/// The unit tests stop a thread here.
#[inline(always)]
fn step() {
    #[cfg(all(test, not(loom)))]
    super::tests::step();
}

/// The standard atomic integer, with every access sequentially consistent.
#[derive(Default)]
pub(super) struct AtomicU64(atomic::AtomicU64);

impl AtomicU64 {
    #[inline]
    pub fn new(value: u64) -> Self {
        Self(atomic::AtomicU64::new(value))
    }

    #[inline]
    pub fn load(&self) -> u64 {
        step();
        if cfg!(loom) { self.0.fetch_add(0, SeqCst) } else { self.0.load(SeqCst) }
    }

    #[inline]
    pub fn compare_exchange(&self, old: u64, new: u64) -> Result<u64, u64> {
        step();
        self.0.compare_exchange(old, new, SeqCst, SeqCst)
    }

    #[inline]
    pub fn fetch_add(&self, amount: u64) -> u64 {
        step();
        self.0.fetch_add(amount, SeqCst)
    }

    #[inline]
    pub fn fetch_sub(&self, amount: u64) -> u64 {
        self.fetch_add(amount.wrapping_neg())
    }

    #[inline]
    pub fn fetch_max(&self, value: u64) -> u64 {
        step();
        self.0.fetch_max(value, SeqCst)
    }

    #[inline]
    pub fn fetch_or(&self, bits: u64) -> u64 {
        step();
        self.0.fetch_or(bits, SeqCst)
    }
}

/// A value on cache lines of its own, so that writing it slows no reader of its neighbours.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct CachePadded<T>(pub T);

/// An untyped pointer, perhaps with a tag in its low bits. The field that holds it says what it points to.
pub(super) type Word = *mut ();

pub(super) const EMPTY: Word = std::ptr::null_mut();

/// The standard atomic pointer, with every access sequentially consistent. It is [`EMPTY`] by default.
#[derive(Default)]
pub(super) struct AtomicPtr(atomic::AtomicPtr<()>);

impl AtomicPtr {
    #[inline]
    pub fn new(word: Word) -> Self {
        Self(atomic::AtomicPtr::new(word))
    }

    #[inline]
    pub fn load(&self) -> Word {
        step();
        if cfg!(loom) {
            self.0.compare_exchange(EMPTY, EMPTY, SeqCst, SeqCst).unwrap_or_else(|word| word)
        } else {
            self.0.load(SeqCst)
        }
    }

    #[inline]
    pub fn compare_exchange(&self, old: Word, new: Word) -> Result<Word, Word> {
        step();
        self.0.compare_exchange(old, new, SeqCst, SeqCst)
    }

    #[inline]
    pub fn swap(&self, new: Word) -> Word {
        step();
        self.0.swap(new, SeqCst)
    }
}

/// Starts to fetch the cache line at `address`, which need not be valid.
#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(all(target_arch = "aarch64", not(miri)))]
    // SAFETY: a prefetch never faults, and changes no memory and no register.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// As [`prefetch`], and takes the line from other cores.
#[inline(always)]
pub(super) fn prefetch_to_write<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch never faults, and changes no memory and no register. A processor without this one skips it.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nostack, nomem, preserves_flags));
    }
    #[cfg(not(all(target_arch = "x86_64", not(miri))))]
    prefetch(address);
}

/// Over a century of nanoseconds, so that a set from a checkpoint can be older than the clock.
const CLOCK_START: u64 = 1 << 62;

#[cfg(not(loom))]
mod real {
    use std::sync::LazyLock;
    use std::time::Instant;

    pub use crossbeam_epoch::Guard;
    use crossbeam_epoch::{Collector, LocalHandle};

    use super::CLOCK_START;

    /// Pinning also destroys the garbage of everyone who shares the collector. With crossbeam's global one, another
    /// library's `pin()` would do our work, and a push would run that library's destructors.
    static COLLECTOR: LazyLock<Collector> = LazyLock::new(Collector::new);

    thread_local! {
        static HANDLE: LocalHandle = COLLECTOR.register();
    }

    /// Keeps all that is retired from now on alive until the guard is dropped.
    #[inline(always)]
    pub fn pin() -> Guard {
        HANDLE.try_with(LocalHandle::pin).unwrap_or_else(|_| pin_while_exiting())
    }

    /// For a thread whose thread-locals have been dropped already.
    #[cold]
    fn pin_while_exiting() -> Guard {
        COLLECTOR.register().pin()
    }

    /// Tells the time in nanoseconds. It starts at [`CLOCK_START`].
    pub struct Clock(Instant);

    impl Clock {
        pub fn new() -> Self {
            // Made here, so that no push waits for another thread to make it.
            LazyLock::force(&COLLECTOR);
            Self(Instant::now())
        }

        #[inline]
        pub fn now(&self) -> u64 {
            CLOCK_START + self.0.elapsed().as_nanos() as u64
        }

        pub fn at(&self, moment: Instant) -> u128 {
            let (after, before) = (moment.saturating_duration_since(self.0), self.0.saturating_duration_since(moment));
            (u128::from(CLOCK_START) + after.as_nanos()).saturating_sub(before.as_nanos())
        }
    }
}

/// A model must repeat exactly, so its clock counts calls. What is retired lives until the model ends.
#[cfg(loom)]
mod model {
    use std::cell::RefCell;
    use std::sync::atomic::{AtomicU64, Ordering};

    thread_local! {
        static RETIRED: RefCell<Vec<Box<dyn FnOnce()>>> = RefCell::default();
    }

    pub struct Guard;

    pub fn pin() -> Guard {
        Guard
    }

    pub fn reclaim() {
        RETIRED.take().into_iter().for_each(|free| free());
    }

    impl Guard {
        pub unsafe fn defer_unchecked(&self, free: impl FnOnce() + 'static) {
            RETIRED.with_borrow_mut(|retired| retired.push(Box::new(free)));
        }

        pub fn flush(&self) {}
    }

    pub struct Clock(AtomicU64);

    impl Clock {
        pub fn new() -> Self {
            Self(AtomicU64::new(super::CLOCK_START))
        }

        pub fn now(&self) -> u64 {
            self.0.fetch_add(1, Ordering::Relaxed)
        }

        pub fn at(&self, _: std::time::Instant) -> u128 {
            u128::MAX
        }
    }
}
