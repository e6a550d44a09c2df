//! Names for sets of fragments.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};

/// The name of a set. A UUID is kept in place, so that a small split allocates nothing for it.
#[derive(Clone, Debug)]
pub(crate) enum Identifier {
    Given(Arc<str>),
    Random([u8; uuid::fmt::Hyphenated::LENGTH]),
}

impl Identifier {
    pub fn random() -> Self {
        let mut text = [0; uuid::fmt::Hyphenated::LENGTH];
        uuid::Builder::from_random_bytes(random_bytes()).into_uuid().hyphenated().encode_lower(&mut text);
        Self::Random(text)
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Given(text) => text.as_bytes(),
            Self::Random(text) => text,
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Given(text) => text,
            Self::Random(text) => str::from_utf8(text).expect("a UUID is ASCII"),
        }
    }
}

/// Asking the system takes longer than a small split does, so each thread asks for many UUIDs' worth at once.
fn random_bytes() -> [u8; 16] {
    struct Pool {
        bytes: [[u8; 16]; 32],
        left: usize,
        forks: u64,
    }
    thread_local! {
        static POOL: RefCell<Pool> = const { RefCell::new(Pool { bytes: [[0; 16]; 32], left: 0, forks: 0 }) };
    }
    let forks = forks();
    POOL.with_borrow_mut(|pool| {
        // A child must not give out what its parent still will.
        if pool.left == 0 || pool.forks != forks {
            getrandom::fill(pool.bytes.as_flattened_mut()).expect("the system gives random bytes");
            (pool.left, pool.forks) = (pool.bytes.len(), forks);
        }
        pool.left -= 1;
        pool.bytes[pool.left]
    })
}

/// A number that is greater in a forked child than in its parent.
fn forks() -> u64 {
    // Relaxed: it changes only in a new child, on the one thread that the child has.
    static FORKS: AtomicU64 = AtomicU64::new(0);
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        #[cfg(unix)]
        {
            extern "C" fn in_child() {
                FORKS.fetch_add(1, Ordering::Relaxed);
            }
            // SAFETY: the handler only adds to an atomic, which a child may do right after the fork.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        }
    });
    FORKS.load(Ordering::Relaxed)
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn a_forked_child_gives_other_identifiers_than_its_parent() {
        let first = Identifier::random();
        let (mut reader, mut writer) = std::io::pipe().unwrap();
        // SAFETY: the child makes an identifier, which allocates nothing, writes it and exits.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let _ = writer.write_all(Identifier::random().as_bytes());
            // SAFETY: `_exit` may always be called.
            unsafe { libc::_exit(0) };
        }
        let mut childs = [0; 36];
        reader.read_exact(&mut childs).unwrap();
        let second = Identifier::random();
        assert!(childs != second.as_bytes() && first.as_bytes() != second.as_bytes());
        assert_eq!(uuid::Uuid::try_parse_ascii(&childs).unwrap().get_version_num(), 4);
    }
}
