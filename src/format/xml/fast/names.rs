//! Interns short names, so that a set of prefixes can be one word.

/// The longest name that fits a [`Key`].
pub(super) const LONGEST_KEY: usize = 16;

/// A name's bytes, and zeros after them.
pub(super) type Key = u128;

/// The key of the name of `len` bytes at `at`, or of its start if it is longer.
#[inline(always)]
pub(super) fn key(bytes: &[u8], at: usize, len: usize) -> Key {
    const MASKS: [Key; LONGEST_KEY + 1] = {
        let (mut masks, mut len) = ([0; LONGEST_KEY + 1], 1);
        while len <= LONGEST_KEY {
            masks[len] = masks[len - 1] << 8 | 0xFF;
            len += 1;
        }
        masks
    };
    let word = bytes[at..at + LONGEST_KEY].try_into().expect("as long as a key");
    Key::from_le_bytes(word) & (&MASKS)[len.min(LONGEST_KEY)]
}

/// The eight bytes at `at`.
#[inline(always)]
pub(super) fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("as long as a word"))
}

pub(super) const fn key_of(name: &[u8]) -> Key {
    match name {
        [] => 0,
        [first, rest @ ..] => *first as Key | key_of(rest) << 8,
    }
}

/// The top bits are the ones to use.
#[inline(always)]
fn hash(key: Key) -> u64 {
    (key as u64 ^ ((key >> 64) as u64).rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

/// Numbers a few names in the order in which they are first seen.
pub(crate) struct Names {
    /// The entries from `len` on hold a key that no name has.
    keys: [Key; 256],
    len: usize,
    /// For each hash, the number of the last name that had it.
    recent: [u8; 256],
}

impl Default for Names {
    fn default() -> Self {
        Self { keys: [Key::MAX; 256], len: 0, recent: [0; 256] }
    }
}

impl Names {
    pub(super) fn clear(&mut self) {
        self.keys[..std::mem::take(&mut self.len)].fill(Key::MAX);
    }

    /// The number of a name, if one look in the cache finds it.
    #[inline(always)]
    pub(super) fn recent(&self, key: Key) -> Option<usize> {
        Some(self.recent[(hash(key) >> 56) as usize].into()).filter(|&guess: &usize| self.keys[guess] == key)
    }

    /// `None` if the name is new and there are `most` already, which must be 256 at most.
    #[inline(always)]
    pub(super) fn number(&mut self, key: Key, most: usize) -> Option<usize> {
        self.recent(key).filter(|&number| number < self.len).or_else(|| self.search(key, most))
    }

    #[cold]
    fn search(&mut self, key: Key, most: usize) -> Option<usize> {
        let number = self.keys[..self.len].iter().position(|&known| known == key).unwrap_or(self.len);
        *self.keys[..most].get_mut(number)? = key;
        (self.len, self.recent[(hash(key) >> 56) as usize]) = (self.len.max(number + 1), number as u8);
        Some(number)
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Calls `read` with the name that has this number.
    pub fn with<T>(&self, number: usize, read: impl FnOnce(&[u8]) -> T) -> T {
        let key = self.keys[number];
        read(&key.to_le_bytes()[..LONGEST_KEY - key.leading_zeros() as usize / 8])
    }
}
