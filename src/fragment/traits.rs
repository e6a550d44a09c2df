//! How a fragment meets the standard library: comparing and reading.

use std::io::BufRead;

use bytes::Buf;

use super::Fragment;

impl Fragment {
    /// Reads the whole fragment, wrapper included, without a copy of it.
    ///
    /// ```
    /// let batch = fragmenta::Json::new().batch(2).split(&"[1, 2, 3]".into())?.get(0).unwrap();
    /// assert_eq!(std::io::read_to_string(batch.reader())?, "[1, 2]");
    /// assert_eq!(batch, "[1, 2]");
    /// # Ok::<(), fragmenta::Error>(())
    /// ```
    pub fn reader(&self) -> impl BufRead {
        let [prefix, head, insertion, tail, suffix] = self.slices();
        prefix.chain(head).chain(insertion).chain(tail).chain(suffix).reader()
    }
}

/// Two fragments are equal if they have the same place in the same set, and the same whole bytes.
impl PartialEq for Fragment {
    fn eq(&self, other: &Self) -> bool {
        (self.index(), self.is_skipped(), self.identifier()) == (other.index(), other.is_skipped(), other.identifier())
            && *self == *other.to_bytes()
    }
}

impl Eq for Fragment {}

/// Compares the whole fragment, wrapper included.
impl PartialEq<[u8]> for Fragment {
    fn eq(&self, bytes: &[u8]) -> bool {
        let rest = self.slices().into_iter().try_fold(bytes, |rest, slice| rest.strip_prefix(slice));
        rest.is_some_and(<[u8]>::is_empty)
    }
}

impl<T: AsRef<[u8]> + ?Sized> PartialEq<&T> for Fragment {
    fn eq(&self, bytes: &&T) -> bool {
        *self == *bytes.as_ref()
    }
}
