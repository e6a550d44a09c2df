//! Names for sets of fragments.

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once, OnceLock};

use uuid::Uuid;
use uuid::fmt::Hyphenated;

/// The name of a set. Most splits are never asked for theirs, so a random one is spelled out only on demand.
#[derive(Clone, Debug)]
pub(crate) enum Identifier {
    Given(Arc<str>),
    Random(Seed, OnceLock<[u8; Hyphenated::LENGTH]>),
}

/// What a random identifier follows from. It is fixed at the split, so that the clones of a fragment agree, and so do
/// the processes that inherit it through a fork.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Seed {
    /// Asking the system for random bytes takes longer than a small split does, so each thread asks once.
    thread: Uuid,
    serial: u64,
}

impl Identifier {
    /// A version 4 UUID.
    #[inline]
    pub fn random() -> Self {
        thread_local! {
            static LAST: Cell<Option<(u64, Seed)>> = const { Cell::new(None) };
        }
        let forks = forks();
        let seed = match LAST.get() {
            Some((then, last)) if then == forks => Seed { serial: last.serial + 1, ..last },
            // A forked child must not give out what its parent still will.
            _ => Seed { thread: Uuid::new_v4(), serial: 0 },
        };
        LAST.set(Some((forks, seed)));
        Self::Random(seed, OnceLock::new())
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Given(text) => text.as_bytes(),
            Self::Random(seed, text) => text.get_or_init(|| seed.spell()),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Given(text) => text,
            Self::Random(..) => str::from_utf8(self.as_bytes()).expect("a UUID is ASCII"),
        }
    }
}

impl PartialEq for Identifier {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Random(seed, _), Self::Random(other, _)) => seed == other,
            _ => self.as_bytes() == other.as_bytes(),
        }
    }
}

impl Seed {
    fn spell(self) -> [u8; Hyphenated::LENGTH] {
        let half = |which: u8| {
            let mut hasher = DefaultHasher::new();
            (self, which).hash(&mut hasher);
            hasher.finish()
        };
        let bits = Uuid::from_u64_pair(half(0), half(1)).into_bytes();
        let mut text = [0; Hyphenated::LENGTH];
        uuid::Builder::from_random_bytes(bits).into_uuid().hyphenated().encode_lower(&mut text);
        text
    }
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
    fn identifiers_are_uuids_with_122_random_bits() {
        let parse =
            |id: Identifier| uuid::Uuid::try_parse(id.as_str()).ok().filter(|uuid| uuid.to_string() == id.as_str());
        let uuids: Vec<_> = (0..1000).map(|_| parse(Identifier::random()).unwrap()).collect();
        assert!(uuids.iter().all(|uuid| uuid.get_version_num() == 4 && uuid.get_variant() == uuid::Variant::RFC4122));
        // Each free bit takes a course of its own.
        let course = |bit: u32| uuids.iter().map(|uuid| uuid.as_u128() >> bit & 1).collect::<Vec<_>>();
        let courses: std::collections::BTreeSet<_> = (0..128).map(course).collect();
        assert_eq!(courses.len(), 122 + 2);
    }

    #[test]
    fn a_forked_child_keeps_the_identifiers_that_it_inherits_and_makes_other_new_ones() {
        let first = Identifier::random();
        let (mut reader, mut writer) = std::io::pipe().unwrap();
        // SAFETY: the child makes an identifier, which allocates nothing, writes it and exits.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let _ = writer.write_all(Identifier::random().as_bytes()).and(writer.write_all(first.as_bytes()));
            // SAFETY: `_exit` may always be called.
            unsafe { libc::_exit(0) };
        }
        let [mut childs, mut inherited] = [[0; 36]; 2];
        reader.read_exact(&mut childs).and(reader.read_exact(&mut inherited)).unwrap();
        assert_eq!([&inherited, first.clone().as_bytes()], [first.as_bytes(); 2]);
        let second = Identifier::random();
        assert!(childs != second.as_bytes() && first.as_bytes() != second.as_bytes());
        assert_eq!(uuid::Uuid::try_parse_ascii(&childs).unwrap().get_version_num(), 4);
    }
}
