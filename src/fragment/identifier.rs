//! Names for sets of fragments.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once};

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};

/// The name of a set. A UUID is kept in place, so that a small split allocates nothing for it.
#[derive(Clone, Debug)]
pub(crate) enum Identifier {
    Given(Arc<str>),
    Random([u8; 36]),
}

impl Identifier {
    /// A version 4 UUID. Its digits are made eight at a time, as a byte at a time is a tenth of a small split.
    #[inline]
    pub fn random() -> Self {
        let each = |byte| u64::from_ne_bytes([byte; 8]);
        let digits = |bits: u64| {
            let nibbles = bits & each(0x0F);
            let is_letter = (nibbles + each(6)) >> 4 & each(1);
            (nibbles + each(b'0') + is_letter * u64::from(b'a' - b'0' - 10)).to_le_bytes()
        };
        let [first, second] = random_words();
        let (middle, late) = (digits(first >> 4), digits(second));
        let mut text = *b"........-....-4...-....-............";
        text[..8].copy_from_slice(&digits(first));
        text[9..13].copy_from_slice(&middle[..4]);
        text[15..18].copy_from_slice(&middle[5..]);
        text[19..23].copy_from_slice(&late[..4]);
        text[19] = b"89ab"[second as usize % 4];
        text[24..28].copy_from_slice(&late[4..]);
        text[28..].copy_from_slice(&digits(second >> 4));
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

/// Asking the system takes longer than a small split does, so each thread asks it only for keys.
#[inline]
fn random_words() -> [u64; 2] {
    thread_local! {
        static GENERATOR: RefCell<Option<Generator>> = const { RefCell::new(None) };
    }
    let forks = forks();
    GENERATOR.with_borrow_mut(|slot| {
        let generator = match slot {
            // A child must not give out what its parent still will.
            Some(generator) if generator.forks == forks && generator.uses_left > 0 => generator,
            _ => slot.insert(Generator::new(forks)),
        };
        generator.uses_left -= 1;
        [generator.stream.next_u64(), generator.stream.next_u64()]
    })
}

struct Generator {
    stream: ChaCha8Rng,
    uses_left: u32,
    forks: u64,
}

impl Generator {
    #[cold]
    fn new(forks: u64) -> Self {
        let mut key = [0; 32];
        getrandom::fill(&mut key).expect("the system gives random bytes");
        Self { stream: ChaCha8Rng::from_seed(key), uses_left: 256, forks }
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
