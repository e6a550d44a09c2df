//! `Delimiter` against a plain search, and `Segments` against plain chunks.

use fragmenta::{Delimiter, Keep, Segments};

use crate::choices::{Choices, stretched_seeds};
use crate::support::{Outcome, Siblings, grouped};

pub fn seeds() -> Vec<Vec<u8>> {
    let long = stretched_seeds(8, ["", "some text,and more of it,,abababa,", "ab,"]);
    [crate::samples::cases("delimiter", &[&"abababa".repeat(30)]), long].concat()
}

pub fn check(data: &[u8]) {
    let (mut choices, ref input) = Choices::take_stretched(data);
    let len = usize::from(choices.byte()) + 1;
    if input.is_empty() {
        return;
    }
    if choices.byte() == 1 {
        let piece = |(start, bytes): (u64, &[u8])| (start..start + bytes.len() as u64, bytes.to_vec());
        let pieces = (0..).step_by(len).zip(input.chunks(len)).map(piece).collect();
        return choices.assert_answer(&Segments::new(len as u64), input, &Outcome { pieces, error: None });
    }
    // A sequence from the content's own end is sure to occur.
    let sequence = &input[input.len().saturating_sub(len)..];
    let (keep, skip_empty) = (choices.among(&[Keep::None, Keep::Leading, Keep::Trailing]), choices.flag());
    let (mut items, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(distance) = input[at..].windows(sequence.len()).position(|window| window == sequence) {
        let found = at + distance;
        at = found + sequence.len();
        items.push(start..if keep == Keep::Trailing { at } else { found });
        start = if keep == Keep::Leading { found } else { at };
    }
    items.extend(Some(start..input.len()).filter(|last| !last.is_empty()));
    items.retain(|item| !(item.is_empty() && (skip_empty || keep == Keep::Leading)));

    let grouping = choices.grouping();
    let expected = grouping.apply(input, &[Siblings { items, ..Siblings::default() }]);
    let splitter = grouped!(Delimiter::new(sequence).keep(keep).skip_empty(skip_empty), grouping);
    choices.assert_answer(&splitter, input, &expected);
}
