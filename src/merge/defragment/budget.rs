//! The room under `max_sets` or `max_bytes`.

use super::sync::{AtomicU64, CachePadded};

/// A total with a cap. With no cap nothing is counted, so that threads have no counter to contend for.
pub(super) struct Budget {
    pub cap: Option<u64>,
    used: CachePadded<AtomicU64>,
}

impl Budget {
    pub fn new(cap: Option<u64>) -> Self {
        Self { cap, used: CachePadded::default() }
    }

    /// What has been reserved and not released, if it is counted.
    pub fn used(&self) -> Option<u64> {
        self.cap.map(|_| self.used.0.load())
    }

    /// Reserves `amount` if the total then stays within the cap, or with `past_cap` in any case.
    #[inline]
    pub fn reserve(&self, amount: u64, past_cap: bool) -> bool {
        let Some(cap) = self.cap.filter(|_| amount > 0) else { return true };
        let mut used = self.used.0.load();
        while past_cap || amount <= cap.saturating_sub(used) {
            match self.used.0.compare_exchange(used, used + amount) {
                Ok(_) => return true,
                Err(now) => used = now,
            }
        }
        false
    }

    #[inline]
    pub fn release(&self, amount: u64) {
        if self.cap.is_some() && amount > 0 {
            self.used.0.fetch_sub(amount);
        }
    }
}
