//! Finds a long sequence in bytes that come a few at a time, by Knuth, Morris and Pratt's method.
//!
//! A search from scratch costs the sequence's length, however few bytes are new. This one reads only the new bytes.

use crate::split::scanner::Window;

#[derive(Default)]
pub(super) struct Kmp {
    /// For each prefix of the sequence, the longest shorter prefix that it ends with.
    borders: Vec<usize>,
    /// The offset of the first byte that has not been read.
    seen: u64,
    /// The longest prefix that the bytes before `seen` end with.
    matched: usize,
}

impl Kmp {
    /// Gives the start of each match in `window`, from its base. No match may start before that, and none that an
    /// earlier call gave may reach into it.
    pub fn search(&mut self, sequence: &[u8], window: Window, mut found: impl FnMut(usize)) {
        if self.borders.is_empty() {
            self.borders.push(0);
            for &byte in &sequence[1..] {
                self.borders.push(self.extend(sequence, self.borders[self.borders.len() - 1], byte));
            }
        }
        // Another search has gone past the bytes that were matched.
        if self.seen - (self.matched as u64) < window.base {
            (self.seen, self.matched) = (window.base, 0);
        }
        for (at, &byte) in window.bytes.iter().enumerate().skip((self.seen - window.base) as usize) {
            self.matched = self.extend(sequence, self.matched, byte);
            if self.matched == sequence.len() {
                found(at + 1 - sequence.len());
                self.matched = 0;
            }
        }
        self.seen = self.seen.max(window.end());
    }

    fn extend(&self, sequence: &[u8], mut matched: usize, byte: u8) -> usize {
        while matched > 0 && sequence[matched] != byte {
            matched = self.borders[matched - 1];
        }
        matched + usize::from(sequence[matched] == byte)
    }
}
