//! `Segments`, `Delimiter`, `Lines`, `Text`, `Frames` and users' formats against plain references.

#[path = "../support/mod.rs"]
mod support;

mod custom;
mod delimiter;
mod frames;
mod lines;
mod parts;
mod segments;
mod splitter;
mod text;
mod text_reference;

/// Text made of the given bits, with runs long enough to cross blocks.
fn text_of(bits: &'static [&'static [u8]]) -> impl proptest::strategy::Strategy<Value = Vec<u8>> {
    use proptest::prelude::*;
    let run = (proptest::sample::select(bits), prop_oneof![8 => Just(1), 2 => 1..4usize, 1 => 55..70usize]);
    prop_oneof![proptest::collection::vec(run.clone(), 0..12), proptest::collection::vec(run, 0..700)]
        .prop_map(|runs| runs.into_iter().flat_map(|(bit, times)| bit.repeat(times)).collect())
}
