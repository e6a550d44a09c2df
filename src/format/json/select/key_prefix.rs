//! Rules out most keys by comparing one word with the name that a path wants.

use crate::format::json::path::{Name, Path};

/// The first eight bytes of the wanted key, with its quotes.
#[derive(Clone, Copy)]
pub(super) struct KeyPrefix {
    start: u64,
    /// The mask of the bytes in `start`, of which a short key has fewer than eight.
    covered: u64,
    /// The steps of a value with another key.
    pub steps_of_others: u64,
}

impl KeyPrefix {
    pub fn of(path: &Path, steps: u64) -> Option<Self> {
        let step = path.steps.get(steps.trailing_zeros() as usize).filter(|_| steps.is_power_of_two())?;
        let [Name { text: name, .. }] = step.test.names() else { return None };
        let (mut start, mut covered) = (0, 0);
        for (at, &byte) in [b"\"", name.as_bytes(), b"\""].into_iter().flatten().take(8).enumerate() {
            (start, covered) = (start | u64::from(byte) << (8 * at), covered | 0xFF << (8 * at));
        }
        let is_plain = !name.bytes().take(7).any(|byte| matches!(byte, b'"' | b'\\'));
        is_plain.then_some(Self { start, covered, steps_of_others: if step.descends { steps } else { 0 } })
    }

    /// Whether `member` starts with a key that is surely not the wanted one. A key with an escape may still be it.
    #[inline]
    pub fn is_not(self, member: &[u8]) -> bool {
        let start = member.first_chunk().map_or_else(
            || member.iter().rev().fold(0, |start, &byte| start << 8 | u64::from(byte)),
            |&start| u64::from_le_bytes(start),
        );
        let differs_at = ((start ^ self.start) & self.covered).trailing_zeros() & !7;
        (8..64).contains(&differs_at) && (start >> differs_at) as u8 != b'\\'
    }
}
