use fragmenta::Segments;
use proptest::prelude::*;

use crate::support::{Outcome, assert_one_answer, cuts, seeded};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn segments_are_the_chunks(input in crate::text_of(&[b"a", b"\n", b"\xFF"]), size in 1..300usize, cuts in cuts()) {
        let starts = (0..input.len().max(1)).step_by(size);
        let ranges = starts.map(|start| start..input.len().min(start + size));
        let pieces = ranges.map(|range| (range.start as u64..range.end as u64, input[range].to_vec())).collect();
        assert_one_answer(&Segments::new(size as u64), &input, &cuts, &Outcome { pieces, error: None });
    }
}
