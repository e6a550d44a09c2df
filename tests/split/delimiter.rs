use std::ops::Range;

use fragmenta::{Delimiter, Keep};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Siblings, assert_one_answer, cuts, grouped, grouping, seeded};

fn reference(input: &[u8], sequence: &[u8], keep: Keep, skip_empty: bool) -> Vec<Range<usize>> {
    let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
    while at < input.len() {
        if !input[at..].starts_with(sequence) {
            at += 1;
            continue;
        }
        let after = at + sequence.len();
        pieces.push(start..if keep == Keep::Trailing { after } else { at });
        (start, at) = (if keep == Keep::Leading { at } else { after }, after);
    }
    pieces.extend(Some(start..input.len()).filter(|last| !last.is_empty()));
    pieces.retain(|piece| !(piece.is_empty() && (skip_empty || keep == Keep::Leading)));
    pieces
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn pieces_are_those_of_a_plain_search(
        input in crate::text_of(&[b"a", b"b", b"ab", b"aab", b"x", b"\0", b"abababab"]),
        sequence in select(&["a", "\0", "aa", "ab", "aba", "aab\0", "abababababababab", "aaaaaaaaaaaaaaaaaaaa", "abababababababababaab"][..]),
        keep in select(&[Keep::None, Keep::Leading, Keep::Trailing][..]),
        skip_empty: bool,
        grouping in grouping(),
        cuts in cuts(),
    ) {
        let items = reference(&input, sequence.as_bytes(), keep, skip_empty);
        let expected = grouping.apply(&input, &[Siblings { items, ..Siblings::default() }]);
        let splitter = grouped!(Delimiter::new(sequence).keep(keep).skip_empty(skip_empty), grouping);
        assert_one_answer(&splitter, &input, &cuts, &expected);
    }
}

/// A search that began anew with each byte would take the sequence's length each time, and never end.
#[test]
fn a_long_sequence_is_found_in_a_feed_of_single_bytes() {
    let run = "a".repeat(30_000);
    let input = format!("{run}{run}{run}{run}b{run}");
    let mut feeder = Delimiter::new(format!("{run}b{run}")).feeder().unwrap();
    let pieces: Vec<_> = input.as_bytes().chunks(1).filter_map(|byte| feeder.feed(byte).next()).collect();
    assert!(matches!(&pieces[..], [Ok(piece)] if piece.len() == 3 * run.len()));
}
