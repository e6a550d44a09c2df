//! `Text` against its plain rules, and on any bytes against itself.

#[path = "../../tests/split/text_reference.rs"]
mod reference;

use self::reference::{Chunking, Unit};
use crate::choices::{Choices, is_encoded, stretched_seeds};
use crate::support::outcome_of;

pub fn seeds() -> Vec<Vec<u8>> {
    let middle = "One (etc.) 3.14 can't. \"Two!\"  Three\r\n \n日本語。é\u{301} 👩\u{200d}👧🇩🇪 ";
    stretched_seeds(8, ["\u{feff}Start. ", middle, "end"])
}

pub fn check(data: &[u8]) {
    let (mut choices, ref input) = Choices::take_stretched(data);
    let max_size = u64::from(choices.byte()) + 1;
    let chunking = Chunking {
        max_size,
        overlap: u64::from(choices.byte()) % max_size,
        unit: choices.among(&[Unit::Bytes, Unit::Characters, Unit::Words]),
        by_function: choices.flag(),
        allow_oversize: choices.flag(),
    };
    if is_encoded(input) {
        return;
    }
    // The reference is slow, and holds only where letters are close enough for the splitter's lookahead.
    let has_letters = input.split(u8::is_ascii_alphabetic).all(|between| between.len() < 240);
    let expected = match str::from_utf8(input) {
        Ok(text) if has_letters && text.len() < 2000 => chunking.apply(text),
        _ => outcome_of(&chunking.splitter(), input),
    };
    assert!(expected.error.is_some() || str::from_utf8(input).is_ok());
    choices.assert_answer(&chunking.splitter(), input, &expected);
}
