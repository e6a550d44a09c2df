//! The first bytes of an input choose the options. The rest is the content, as it would be in a file.

use fragmenta::Compression;

use crate::support::{Cuts, Grouping};

const LEN: usize = 20;

/// Zeros choose the defaults.
pub struct Choices<'a>(std::slice::Iter<'a, u8>);

impl<'a> Choices<'a> {
    pub fn take(data: &'a [u8]) -> (Self, &'a [u8]) {
        let (choices, content) = data.split_at(LEN.min(data.len()));
        (Self(choices.iter()), content)
    }

    pub fn byte(&mut self) -> u8 {
        self.0.next().copied().unwrap_or(0)
    }

    pub fn flag(&mut self) -> bool {
        self.byte() % 2 == 1
    }

    pub fn among<T: Clone>(&mut self, values: &[T]) -> T {
        values[usize::from(self.byte()) % values.len()].clone()
    }

    /// A small number, or more often none.
    pub fn limit(&mut self) -> Option<u64> {
        Some(self.byte().into()).filter(|limit| (1..100).contains(limit))
    }

    pub fn cuts(&mut self) -> Cuts {
        let threads = self.among(&[1, 1, 1, 1, 1, 1, 2, 3]);
        let chunk = self.among(&[4096, 1, 7, 63, 64, 65, 130, 257, 600]);
        let feeds = vec![self.among(&[4096, 1, 3, 63, 64, 200]), usize::from(self.byte()) + 1];
        Cuts { threads, chunk, window: (chunk * 8).max(200), feeds }
    }

    pub fn grouping(&mut self) -> Grouping {
        Grouping {
            batch: self.among(&[None, None, Some(1), Some(2), Some(5)]),
            max_size: self.limit().map(|size| size * 3),
            allow_oversize: self.flag(),
            max_item: self.limit().map(|size| size * 3),
        }
    }
}

/// An input that has this content, and each of these choices first.
pub fn seed(choices: &[u8], content: &[u8]) -> Vec<u8> {
    [choices, &[0; LEN][choices.len()..], content].concat()
}

/// Whether a splitter would decode this first. The `decode` target takes those.
pub fn is_encoded(content: &[u8]) -> bool {
    Compression::of(content).is_some() || matches!(content, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
}
