//! Sends the fragments of one set to one place.

use std::num::NonZero;

use twox_hash::XxHash3_64;

/// Which of `n` workers, queues or partitions, from 0, takes the set with this identifier.
///
/// It is XXH3-64, with the default secret and seed 0, of the identifier's UTF-8 bytes, as an unsigned number modulo
/// `n`. That is the same on every platform and in every release.
///
/// ```
/// use std::num::NonZero;
///
/// assert!(fragmenta::route("order-17", NonZero::new(12).unwrap()) < 12);
/// ```
pub fn route(identifier: &str, n: NonZero<u64>) -> u64 {
    XxHash3_64::oneshot(identifier.as_bytes()) % n
}
