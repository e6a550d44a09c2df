//! What part a character plays in Unicode's rules for sentences (UAX #29).
//!
//! The segmentation library reads some tens of megabytes a second, so it is shown only the few characters around a
//! possible boundary. These classes say which those are. The library does not export its own, so each character is put
//! into a few short sentences once, and the library's answers are kept. The two thus always agree.

use std::sync::atomic::{AtomicU8, Ordering};

use unicode_segmentation::UnicodeSegmentation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// Can end a sentence, as `.`, `。` and a line end do.
    Terminator,
    /// No rule for sentences or words looks past a letter, in either direction.
    Letter,
    Space,
    /// A bracket or a quotation mark.
    Close,
    /// A combining mark or an invisible character, which the rules pass over.
    Extend,
    Other,
}

impl Class {
    const ALL: [Self; 6] = [Self::Terminator, Self::Letter, Self::Space, Self::Close, Self::Extend, Self::Other];

    #[inline]
    pub fn of(character: char) -> Self {
        // 0 until a character is first met, and then its class plus 1. Only the pages that are used take memory.
        static KNOWN: [AtomicU8; char::MAX as usize + 1] = [const { AtomicU8::new(0) }; char::MAX as usize + 1];
        let known = &KNOWN[character as usize];
        // Relaxed: threads that race here store the same value, and it guards nothing else.
        Self::ALL.get(usize::from(known.load(Ordering::Relaxed)).wrapping_sub(1)).copied().unwrap_or_else(|| {
            let class = Self::ask_library(character);
            known.store(class as u8 + 1, Ordering::Relaxed);
            class
        })
    }

    #[cold]
    fn ask_library(c: char) -> Self {
        // The number of characters in the first sentence, if there is a second.
        let first_sentence =
            |text: String| text.split_sentence_bound_indices().nth(1).map(|(second, _)| text[..second].chars().count());
        if first_sentence(format!("a{c} A")).is_some() {
            return Self::Terminator;
        }
        // After a full stop, the next letter decides: the sentence goes on only if it is in lower case (rule SB8).
        if first_sentence(format!("a. 1{c}a")).is_some() || first_sentence(format!("a. 1{c}")).is_none() {
            return Self::Letter;
        }
        // A sentence takes in the brackets after its terminator, and then the spaces (SB9 to SB11).
        match first_sentence(format!("!{c})A")) {
            Some(2) => Self::Space,
            Some(3) if first_sentence(format!("! {c}")).is_some() => Self::Close,
            Some(3) => Self::Extend,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Class;

    #[test]
    fn classes_are_those_of_the_standard() {
        let samples = [
            (Class::Terminator, ".!?。！।\n\r\u{85}\u{2029}"),
            (Class::Letter, "aZéß日カאก"),
            (Class::Space, " \t\u{a0}\u{3000}"),
            (Class::Close, ")(\"'”」"),
            (Class::Extend, "\u{301}\u{200d}\u{ad}\u{93e}"),
            (Class::Other, "1,:-_，👩🇩\0"),
        ];
        for (class, characters) in samples {
            for character in characters.chars().chain(characters.chars()) {
                assert_eq!(Class::of(character), class, "{character:?}");
            }
        }
    }
}
