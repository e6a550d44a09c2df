//! `Csv` against a plain reference and the `csv` crate, and on files as people save them.

#[path = "../support/mod.rs"]
mod support;

mod awkward;
mod detection;
mod rows;

use proptest::prelude::*;

/// Text made of the given bits, with runs long enough to cross blocks, and at times several pages of it.
fn text_of(bits: &'static [&'static [u8]]) -> impl Strategy<Value = Vec<u8>> {
    use proptest::collection::vec;
    let run = (proptest::sample::select(bits), prop_oneof![12 => Just(1), 3 => 1..4usize, 1 => 55..70usize]);
    prop_oneof![vec(run.clone(), 0..12), vec(run.clone(), 0..100), vec(run, 0..900)]
        .prop_map(|runs| runs.into_iter().flat_map(|(bit, times)| bit.repeat(times)).collect())
}
